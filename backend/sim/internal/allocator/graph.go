package allocator

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// GraphMemory is the memory of an allocation node. It has its address for as long
// as anything holds it, and is live from a launch to a free.
type GraphMemory struct {
	*Allocation
	// holders counts graphs, executable graphs, launches, and its being live.
	holders int
	// live is in the order of submission.
	live bool
	// lastFree is the latest free, which the next allocation follows.
	lastFree *exec.Op
	// freedAt is the call behind that free, or nil before the first.
	freedAt *site.Site
	// graph has its allocation node, and freedBy has a free node for it.
	graph, freedBy *Graph
}

// Retain implements [simext.UserObject].
func (g *GraphMemory) Retain(n int) { g.holders += n }

// Release implements [simext.UserObject].
func (g *GraphMemory) Release(n int) {
	if g.holders -= n; g.holders == 0 {
		// The call that happens to let go of it last is not the one that freed it.
		if g.Allocation.Release(); g.freedAt != nil {
			*g.Freed = *g.freedAt
		}
	}
}

// TrimGraphs gives back what the device keeps for graphs and they do not use.
func (d *Device) TrimGraphs() { d.used -= d.Graphs.Trim() }

// Graph is what a graph that has allocation or free nodes knows of them.
type Graph struct {
	effect.Subject
	freed map[*GraphMemory]bool
}

// Alloc returns the memory of a new allocation node.
func (in *Graph) Alloc(dev *Device, p cu.AllocNode) (*GraphMemory, error) {
	if err := dev.Needs(true, cu.AttrMemoryPoolsSupported); err != nil {
		return nil, err
	}
	cards := dev.all.Cards
	switch {
	case p.Bytes < 1:
		return nil, errNoBytes(p.Bytes)
	case len(p.Grants) > len(cards):
		return nil, apierr.Invalid("%s for %s: a node takes at most one for each", effect.Count(len(p.Grants), "grant"), effect.Count(len(cards), "device"))
	case p.Bytes > dev.TotalMem:
		return nil, apierr.New(cu.ErrOutOfMemory, "asked for %d bytes, and %v has %d", p.Bytes, dev, dev.TotalMem)
	}
	granted, err := cards.CheckGrants(dev.Device, append(slices.Clone(p.Grants), cu.Grant{Location: cu.OnDevice(dev.Ordinal), Protection: cu.ProtReadWrite}))
	if err != nil {
		return nil, err
	}
	g := &GraphMemory{graph: in}
	if g.Allocation, err = dev.newMemory(vm.OfGraph, p.Bytes); err != nil {
		return nil, err
	}
	g.Grants, g.OfGraph = granted, g
	g.Track(nil)
	check.AwaitAlloc(&g.Region)
	return g, nil
}

// Free returns the memory of a new free node.
func (in *Graph) Free(m *Allocator, ptr cu.DevicePtr) (*GraphMemory, error) {
	p, err := m.Resolve(ptr)
	if err != nil {
		return nil, err
	}
	g := p.OfGraph
	switch {
	case g == nil || p.Offset != 0:
		return nil, apierr.Invalid("%v is not the address of an allocation node", p)
	case in.freed[g]:
		return nil, apierr.Invalid("%v frees %v already", in, p.Allocation)
	case g.freedBy != nil && (g.freedBy == g.graph || in == g.graph):
		return nil, apierr.Invalid("%v frees %v, and its own graph and another cannot both do so", g.freedBy, p.Allocation)
	}
	if in.freed == nil {
		in.freed = map[*GraphMemory]bool{}
	}
	in.freed[g], g.freedBy = true, in
	return g, nil
}

// Step is an allocation or free node of an executable graph.
type Step struct {
	// Node returns its name, which an update changes.
	Node   func() fmt.Stringer
	Memory *GraphMemory
	Frees  bool
}

// CheckLaunch returns what a launch of the steps, in that order, frees as it starts, or else why it could not run.
func CheckLaunch(steps []Step, flags cu.InstantiateFlags) (first Frees, err error) {
	if len(steps) == 0 {
		return nil, nil
	}
	changed, grown := map[*GraphMemory]bool{}, map[*Device]int{}
	for _, s := range steps {
		if g := s.Memory; g.live && !s.Frees && flags&cu.InstantiateAutoFree != 0 {
			first, changed[g], grown[g.Device] = append(first, g), true, grown[g.Device]-memory.Footprint(g.Size)
		}
	}
	for _, s := range steps {
		g := s.Memory
		dev, bytes := g.Device, memory.Footprint(g.Size)
		switch live := g.live != changed[g]; {
		case s.Frees && !live:
			return nil, apierr.Invalid("%v frees %v, which is not allocated at that point", s.Node(), g.Allocation)
		case s.Frees:
			bytes = -bytes
		case live:
			return nil, apierr.Invalid("%v of %v is still allocated from an earlier launch: free it, or instantiate with %v", g.Allocation, s.Node(), cu.InstantiateAutoFree)
		}
		changed[g], grown[dev] = !changed[g], grown[dev]+bytes
		if more := dev.Graphs.Lacks(grown[dev]); more > 0 {
			if err := dev.makeRoom(more); err != nil {
				return nil, apierr.Within(err, "%v", s.Node())
			}
		}
	}
	return first, nil
}

// Allocate is what an allocation node does as op, which is about to be submitted in c.
func (g *GraphMemory) Allocate(op *exec.Op, c *exec.Context) {
	op.Follow(g.lastFree)
	g.live, g.lastFree = true, nil
	g.Retain(1)
	d := g.Device
	if d.unfreed == nil {
		d.unfreed = map[*GraphMemory]*exec.Context{}
	}
	d.unfreed[g] = c
	d.used += d.Graphs.Alloc(memory.Footprint(g.Size))
}

// beginFree and endFree are what a free does as it is submitted, and once it has run.
func (g *GraphMemory) beginFree(op *exec.Op, at *site.Site) {
	g.live, g.lastFree, g.freedAt = false, op, at
	g.endArenas()
	g.Device.Graphs.BeginFree(memory.Footprint(g.Size))
	delete(g.Device.unfreed, g)
}

func (g *GraphMemory) endFree() {
	g.Device.all.Machine.Sched.Claim(&g.Region)
	g.Block.Reset()
	g.Device.Graphs.EndFree()
	g.Release(1)
}

// Frees is the memory of graphs that one operation frees.
type Frees []*GraphMemory

// Command returns what frees them.
func (f Frees) Command() command.Command {
	regions := make(command.Free, len(f))
	for i, g := range f {
		regions[i] = &g.Region
	}
	return regions
}

// Submitted notes that op has the Command.
func (f Frees) Submitted(op *exec.Op) {
	for _, g := range f {
		g.beginFree(op, &op.Site)
	}
	if len(f) > 0 {
		op.OnEnd(func() {
			for _, g := range f {
				g.endFree()
			}
		})
	}
}

func (g *GraphMemory) checkLive() error {
	if !g.live {
		return apierr.Invalid("%v belongs to %v, and is not allocated now: no launch has left it so", g.Allocation, g.graph)
	}
	return nil
}

func (g *GraphMemory) freeOn(op *exec.Op, submit Submit) error {
	f, err := Frees{g}, g.checkLive()
	if err == nil {
		err = submit(op, f.Command())
	}
	if err == nil {
		f.Submitted(op)
	}
	return err
}

func (g *GraphMemory) freeNow(call string) error {
	if err := g.checkLive(); err != nil {
		return err
	}
	g.beginFree(nil, &g.Device.all.Machine.HostAccess(call, effect.Free, &g.Region, nil).Site)
	g.endFree()
	return nil
}
