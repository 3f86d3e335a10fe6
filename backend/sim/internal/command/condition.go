package command

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Condition is the word that steers a conditional node. It is a region with no address, so
// the checks judge its uses as they do those of memory.
type Condition struct {
	effect.Region
	Handle  cu.Condition
	Context *vm.Context
	Config  cu.ConditionConfig
	Value   uint32

	all     *Conditions
	holders int
}

// Conditions is those of one simulator that a graph, an executable graph or a launch holds.
type Conditions struct {
	live map[cu.Condition]*Condition
	last cu.Condition
}

// firstHandle is far from any count or address that a kernel could be given by mistake.
const firstHandle cu.Condition = 0xC0DD << 48

// New returns a condition that nothing holds yet.
func (all *Conditions) New(c *vm.Context, config cu.ConditionConfig, made site.Site) *Condition {
	if all.last++; all.live == nil {
		all.live = map[cu.Condition]*Condition{}
	}
	cond := &Condition{Handle: firstHandle + all.last, Context: c, Config: config, all: all}
	cond.Region = effect.Region{Name: cond, Size: 4, Made: made}
	all.live[cond.Handle] = cond
	return cond
}

// Find returns the condition of a handle, or nil.
func (all *Conditions) Find(h cu.Condition) *Condition { return all.live[h] }

// Any reports whether there is one.
func (all *Conditions) Any() bool { return len(all.live) > 0 }

// Retain implements [simext.UserObject].
func (c *Condition) Retain(n int) { c.holders += n }

// Release implements [simext.UserObject].
func (c *Condition) Release(n int) {
	if c.holders -= n; c.holders == 0 {
		delete(c.all.live, c.Handle)
	}
}

func (c *Condition) String() string {
	return effect.Textf("condition %d", c.Handle-firstHandle).String()
}

// Labels implements [effect.Subject].
func (*Condition) Labels() []string { return nil }

// NameRange implements [effect.RangeNamer].
func (c *Condition) NameRange(int, int) effect.Text { return effect.Textf("the bytes of %v", c) }

// AdviseValue implements [effect.ValueAdviser].
func (*Condition) AdviseValue() string {
	return "set it in a kernel that the conditional node depends on, or give it a default (CU_GRAPH_COND_ASSIGN_DEFAULT): it keeps no value from launch to launch"
}

// Declare adds a plain access to c.
func (c *Condition) Declare(b *effect.Batch, access effect.AccessKind) {
	b.Add(effect.ThreadAccess, c.Span()).Access = access
}

// Span returns all of c.
func (c *Condition) Span() effect.Span { return effect.Line(&c.Region, 0, c.Size) }

// ResetConditions begins a launch of their graph. Those with no default become undefined.
type ResetConditions []*Condition

// Declare implements Command.
func (r ResetConditions) Declare(b *effect.Batch) {
	for _, c := range r {
		if c.Config.Reset {
			c.Declare(b, effect.Store)
		} else {
			b.Add(effect.Alloc, c.Span())
		}
	}
}

// Doing implements Command.
func (ResetConditions) Doing() string { return "is about to reset a graph's conditions" }

// Pieces implements Applier.
func (ResetConditions) Pieces() int { return 1 }

// Apply implements Applier.
func (r ResetConditions) Apply(int) {
	for _, c := range r {
		if c.Config.Reset {
			c.Value = c.Config.Default
		}
	}
}
