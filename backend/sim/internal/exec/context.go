package exec

import (
	"slices"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/hostfunc"
)

// Context is the part of a context that its work uses.
type Context struct {
	vm.Context
	Machine *Machine
	Group   sched.Group
	// Limits may be the card's own, so only SetLimit changes them.
	Limits map[cu.Limit]int
	// All holds every stream.
	All       Frontier
	HostFuncs hostfunc.Failure
	// Sticky is the error that has ended the context's work, or nil.
	Sticky error
	// Untold is what Sticky says, until a call has returned it or a finding has explained it.
	Untold *effect.Text

	identity effect.Context
	// printer and allocator name the first kernels launched that use printf and the heap.
	printer, allocator string
	// lost is set if the context was destroyed with work pending.
	lost bool
	// clock and grids go on from kernel to kernel. By due, the host's clock will have caught up with clock.
	clock, grids uint64
	due          time.Time
}

// NewContext adds a context on a device.
func (m *Machine) NewContext(dev *device.Device) *Context {
	c := &Context{
		Context: vm.Context{Card: dev}, Machine: m, Limits: dev.Limits, All: NewFrontier(0),
		identity: effect.Context{Device: dev, Ordinal: dev.Ordinal},
	}
	m.Contexts = append(m.Contexts, c)
	return c
}

// Destroy drops the context's work, and takes it from its machine.
func (c *Context) Destroy() {
	m := c.Machine
	c.lost, c.Ended = len(c.Group.Tails()) > 0, true
	m.Sched.Discard(&c.Group)
	m.Contexts = slices.DeleteFunc(m.Contexts, func(other *Context) bool { return other == c })
}

// Poison makes err the context's sticky error, unless it has one, and drops its work.
func (c *Context) Poison(err error) {
	if c.Sticky == nil {
		c.Sticky = err
		c.Machine.Host.Glimpse(nil) // the error tells the host that earlier work is over
		c.Machine.Sched.Fail(&c.Group)
	}
}

// fail is Poison for a failure that has no finding of its own.
func (c *Context) fail(code cu.Result, format string, args ...any) {
	if c.Sticky == nil {
		what := effect.Textf(format, args...)
		c.Untold = &what
		c.Poison(apierr.New(code, "%v", what))
	}
}

// Failure returns why work that has ended may not have run, if so.
func (c *Context) Failure() error {
	if c.lost {
		return apierr.New(cu.ErrInvalidHandle, "the context was closed before its work had run")
	}
	return c.Sticky
}

// CheckBudget reports whether who has just touched more memory than it may. Some of
// its writes are lost then, so the context cannot go on.
func (c *Context) CheckBudget(who effect.Subject) bool {
	return c.Machine.Budget.Exceeded() && c.failForBudget(who)
}

func (c *Context) failForBudget(who effect.Subject) bool {
	m := c.Machine
	m.Sched.Quiesce() // a slice may have lost writes too
	m.Budget.Acknowledge()
	c.fail(cu.ErrOutOfMemory, "%v touched more than %s, and its context cannot go on (see sim.WithTouchLimit and CUTWIN_TOUCH_LIMIT)", who, m.Bound())
	return true
}

// Rules returns what makes commands for c.
func (c *Context) Rules() command.Rules {
	return command.Rules{Context: &c.Context, Space: c.Machine.Space}
}
