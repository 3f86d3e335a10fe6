//go:build linux && cgo

package capi

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/process"
	"github.com/cutwin/cutwin/internal/simext"
)

// nodeParams is a node's parameters as C gave them, or why they cannot be read.
type nodeParams struct {
	simext.Placed
	packed bool
	kernel abi.Kernel
	err    error
}

func plain(params cu.NodeParams, err error) nodeParams {
	return nodeParams{Placed: simext.Placed{NodeParams: params}, err: err}
}

// in places the node in the context of h, or in the current one if that is 0.
func (c call) in(h abi.Context, p nodeParams) nodeParams {
	p.err = cmp.Or(p.err, c.onContext(h, func(live *liveContext) error {
		p.Context = live.Context
		return nil
	}))
	return p
}

func (c call) kernelParams(k *abi.KernelNode) nodeParams {
	// The context goes with the kernel's field, also if the function's holds a kernel.
	h, in := k.Function, abi.Context(0)
	if h == 0 {
		h, in = abi.Function(k.Kernel), k.Context
	}
	if kernels.Marks(uintptr(h)) {
		if err := c.onContext(in, func(live *liveContext) error { return kernelIn(live, &h, abi.Kernel(h)) }); err != nil {
			return plain(nil, err)
		}
	}
	node := cu.KernelNode{Config: cu.LaunchConfig{Grid: k.Grid.Get(), Block: k.Block.Get(), SharedBytes: int(k.Shared)}}
	err := functions.Use(h, func(f *function) (err error) {
		node.Function = f.Function
		node.Args, err = readArgs(f.Function, abi.At[uintptr](k.Params), abi.At[uintptr](k.Extra))
		return err
	})
	p := plain(node, err)
	if p.packed = k.Params == 0 && k.Extra != 0; k.Function == 0 {
		p.kernel = k.Kernel
	}
	return p
}

func (c call) copyParams(desc *abi.Memcpy3D) nodeParams {
	var node cu.CopyNode
	err := c.onBox(desc, func(dst, src simext.Side, size cu.Extent) error {
		node = cu.CopyNode{Dst: dst, Src: src, Size: size}
		return cmp.Or(checkPlaced("dst", desc.Dst), checkPlaced("src", desc.Src))
	})
	return plain(node, err)
}

// checkPlaced refuses a side of a copy node that must say where its managed memory is, and does not.
func checkPlaced(name string, s abi.Side3D) error {
	if s.Type != cu.MemoryUnified {
		return nil
	}
	if a, _ := ext.Find(s.Device); !a.Managed {
		return nil
	}
	for i, d := range devices {
		concurrent, err := d.Attribute(cu.AttrConcurrentManagedAccess)
		if err != nil {
			return err
		}
		if concurrent == 0 {
			return invalid("%sMemoryType cannot be %v for managed memory, because %v is 0 on device %d", name, s.Type, cu.AttrConcurrentManagedAccess, i)
		}
	}
	return nil
}

func fillParams(f *abi.FillNode) nodeParams {
	node, ok := f.Get()
	if !ok {
		return plain(nil, invalid("an element has 1, 2 or 4 bytes, not %d", f.Element))
	}
	return plain(node, nil)
}

func hostParams(h *abi.HostNode) nodeParams {
	callback := simext.Callback(*h)
	p := plain(cu.HostNode{Func: func() {
		if callback.Func != 0 {
			process.RunHostFunc(callback.Func, callback.Data)
		}
	}}, nil)
	p.Callback = callback
	return p
}

func childParams(h abi.Graph) nodeParams {
	var node cu.ChildNode
	err := given(graphs, h, func(g *graph) error {
		node.Graph = g.Graph
		return nil
	})
	return plain(node, err)
}

func nodeEvent(h abi.Event) (cu.Event, error) {
	if h == 0 {
		return nil, null("the event")
	}
	return findEvent(h)
}

func waitParams(h abi.Event) nodeParams {
	e, err := nodeEvent(h)
	return plain(cu.WaitNode{Event: e}, err)
}

func recordParams(h abi.Event) nodeParams {
	e, err := nodeEvent(h)
	return plain(cu.RecordNode{Event: e}, err)
}

func allocParams(a *abi.AllocNode) nodeParams {
	descs, err := listed("access descriptors", abi.At[abi.AccessDesc](a.Grants), abi.Uint32(a.GrantCount))
	p := plain(cu.AllocNode{Bytes: a.Bytes, Grants: abi.GrantsOf(descs)}, err)
	switch at := a.Pool.Location; {
	case a.Pool.Type != abi.AllocationPinned || at.Type != cu.LocationDevice || uint(at.ID) >= uint(len(devices)):
		p.err = invalid("a node allocates CU_MEM_ALLOCATION_TYPE_PINNED on a device, not type %d at %v", a.Pool.Type, at.Value())
	case a.Pool.Share != 0:
		p.err = fail(cu.ErrNotSupported, "a graph's memory cannot be shared with other processes")
	default:
		p.Device = devices[at.ID].Device
	}
	return p
}

func (c call) memOpsParams(m *abi.MemOpsNode) nodeParams {
	ops, err := readBatch(m.Count, abi.At[abi.MemOp](m.Ops), m.Flags)
	return c.in(m.Context, plain(cu.MemOpsNode{Ops: ops}, err))
}

// memberSizes holds how much of the union each type of node uses.
var memberSizes = map[cu.NodeType]uintptr{
	cu.NodeKernel: unsafe.Sizeof(abi.KernelNode{}),
	cu.NodeCopy:   unsafe.Sizeof(abi.CopyNode{}),
	cu.NodeFill:   unsafe.Sizeof(abi.PlacedFillNode{}),
	cu.NodeHost:   unsafe.Sizeof(abi.HostNode{}),
	cu.NodeChild:  unsafe.Sizeof(abi.ChildNode{}),
	cu.NodeEmpty:  0,
	cu.NodeWait:   unsafe.Sizeof(abi.Event(0)),
	cu.NodeRecord: unsafe.Sizeof(abi.Event(0)),
	cu.NodeAlloc:  unsafe.Sizeof(abi.AllocNode{}),
	cu.NodeFree:   unsafe.Sizeof(cu.DevicePtr(0)),
	cu.NodeMemOps: unsafe.Sizeof(abi.MemOpsNode{}),

	cu.NodeConditional: unsafe.Sizeof(abi.ConditionalNode{}),
}

func (c call) anyParams(n *abi.AnyNode) nodeParams {
	if n.Reserved0 != [3]int32{} || n.Reserved2 != 0 {
		return plain(nil, invalid("the reserved fields must be 0"))
	}
	if size, known := memberSizes[n.Type]; known && slices.ContainsFunc(n.Union[size/8:], func(word uint64) bool { return word != 0 }) {
		return plain(nil, invalid("a %v uses %d bytes of the union, and the rest must be 0", n.Type, size))
	}
	switch n.Type {
	case cu.NodeKernel:
		return c.kernelParams(abi.NodeMember[abi.KernelNode](n))
	case cu.NodeCopy:
		m := abi.NodeMember[abi.CopyNode](n)
		if m.Flags|m.Reserved != 0 {
			return plain(nil, invalid("a copy's flags and reserved field must be 0"))
		}
		return c.in(m.Context, c.copyParams(&m.Copy))
	case cu.NodeFill:
		return c.in(abi.NodeMember[abi.PlacedFillNode](n).Context, fillParams(abi.NodeMember[abi.FillNode](n)))
	case cu.NodeHost:
		return hostParams(abi.NodeMember[abi.HostNode](n))
	case cu.NodeChild:
		m := abi.NodeMember[abi.ChildNode](n)
		if m.Ownership != 0 {
			return plain(nil, c.unsupported("a child graph that is moved"))
		}
		return childParams(m.Graph)
	case cu.NodeEmpty:
		return plain(cu.EmptyNode{}, nil)
	case cu.NodeWait:
		return waitParams(*abi.NodeMember[abi.Event](n))
	case cu.NodeRecord:
		return recordParams(*abi.NodeMember[abi.Event](n))
	case cu.NodeAlloc:
		return allocParams(abi.NodeMember[abi.AllocNode](n))
	case cu.NodeFree:
		return plain(cu.FreeNode{Ptr: *abi.NodeMember[cu.DevicePtr](n)}, nil)
	case cu.NodeMemOps:
		return c.memOpsParams(abi.NodeMember[abi.MemOpsNode](n))
	case cu.NodeConditional:
		return c.conditionalParams(abi.NodeMember[abi.ConditionalNode](n))
	case abi.NodeSemaphoreSignal, abi.NodeSemaphoreWait:
		return plain(nil, c.unsupported("external semaphores"))
	default:
		return plain(nil, invalid("there is no %v", n.Type))
	}
}

// took notes that the node has new parameters.
func (n *node) took(p nodeParams) {
	known.Lock()
	defer known.Unlock()
	n.packed, n.kernel, n.lent = p.packed, p.kernel, nil
}

func (c call) addNode(out *abi.Node, h abi.Graph, deps *abi.Node, data *abi.EdgeData, count int, p nodeParams) error {
	return given(graphs, h, func(g *graph) error {
		after, err := c.readNodes(deps, nil, count)
		if err := cmp.Or(err, p.err); err != nil {
			return err
		}
		all := dataAt(data, count)
		for i := range all {
			if err := all.check(i, after[i], p.NodeType()); err != nil {
				return err
			}
		}
		added, err := g.Add(p.Placed, after...)
		if err == nil {
			for i := range all {
				ext.SetEdgeData(cu.Edge{From: after[i], To: added}, all.of(i))
			}
			n := nodeOf(added)
			n.took(p)
			*out = n.handle
		}
		return err
	})
}

// checkChange returns why p cannot replace a node's parameters. A new host node may have no function.
func (p nodeParams) checkChange() error {
	if p.err == nil && p.NodeType() == cu.NodeHost && p.Callback.Func == 0 {
		return null("fn")
	}
	return p.err
}

func setParams(h abi.Node, p nodeParams) error {
	return given(nodes, h, func(n *node) error {
		if err := p.checkChange(); err != nil {
			return err
		}
		err := n.SetParams(p.Placed)
		if err == nil {
			n.took(p)
		}
		return err
	})
}

func setExecParams(hx abi.GraphExec, hn abi.Node, p nodeParams) error {
	return onExecNode(hx, hn, func(x cu.GraphExec, n cu.Node) error {
		if err := p.checkChange(); err != nil {
			return err
		}
		return x.SetParams(n, p.Placed)
	})
}
