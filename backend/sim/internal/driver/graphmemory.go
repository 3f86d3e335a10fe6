package driver

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/cu"
)

// graphMemoryUse is what a graph knows of its allocation and free nodes.
type graphMemoryUse struct {
	allocator.Graph
	nodes int
	// exec is the one instantiation that such a graph may have.
	exec *graphExec
}

func (u *graphMemoryUse) any() bool { return u.nodes > 0 }

func (d *gpuDevice) GraphMemory() (cu.GraphMemory, error) {
	return get(d.drv, "cuDeviceGetGraphMemAttribute", func() (cu.GraphMemory, error) { return d.mem.Graphs.Usage(), nil })
}

func (d *gpuDevice) ResetGraphMemoryHigh() error {
	return d.drv.do("cuDeviceSetGraphMemAttribute", func() error {
		d.mem.Graphs.ResetHigh()
		return nil
	})
}

func (d *gpuDevice) TrimGraphMemory() error {
	return d.drv.do("cuDeviceGraphMemTrim", func() error {
		d.mem.TrimGraphs()
		return nil
	})
}

// takeMemory completes a, if it is for an allocation or free node of g.
func (g *gpuGraph) takeMemory(r *request, a *action) (err error) {
	switch g.memory.Subject = g; {
	case a.Kind != cu.NodeAlloc && a.Kind != cu.NodeFree:
		return nil
	case g.parent() != nil && !g.topology.IsBody: // a body takes one, and then cannot be instantiated
		return apierr.New(cu.ErrNotSupported, "%v is a child graph, which cannot have a %v", g, a.Kind)
	case a.Kind == cu.NodeFree:
		a.memory, err = g.memory.Free(&g.drv.mem, a.Params.(cu.FreeNode).Ptr)
	default:
		p, dev := a.Params.(cu.AllocNode), r.device
		if dev == nil {
			dev = a.context.core.dev.mem
		}
		if a.memory, err = g.memory.Alloc(dev, p); err == nil {
			a.Params = cu.AllocNode{Bytes: p.Bytes, Grants: slices.Clone(p.Grants), Ptr: a.memory.Addr}
		}
	}
	if err == nil {
		g.memory.nodes, a.Memory = g.memory.nodes+1, &a.memory.Region
		g.topology.Hold(a.memory, 1)
	}
	return err
}

// holdMemory notes the allocation and free nodes of g, from which x is made.
func (x *graphExec) holdMemory(g *gpuGraph) error {
	if !g.memory.any() {
		return nil
	}
	if other := g.memory.exec; other != nil && !other.closed {
		return apierr.New(cu.ErrNotSupported, "%v has allocation or free nodes, so it can have one executable graph at a time, and %v is open", g, other)
	}
	g.memory.exec = x
	for _, s := range x.plan.Order {
		if s.Action.memory != nil {
			x.memory = append(x.memory, allocator.Step{Node: func() fmt.Stringer { return s.Named }, Memory: s.Action.memory, Frees: s.Action.Kind == cu.NodeFree})
		}
	}
	return nil
}

// captureAlloc is Stream.Alloc in a capture.
func (s *stream) captureAlloc(op *exec.Op, from *allocator.Pool, bytes int) (cu.DevicePtr, error) {
	params, err := from.Node(bytes)
	if err != nil {
		return 0, err
	}
	n, err := s.captureNode(op, &request{params: params, device: from.Device})
	if err != nil {
		return 0, err
	}
	return n.Action.memory.Addr, nil
}
