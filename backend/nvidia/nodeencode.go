//go:build linux && cgo

package nvidia

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

// encoded is the parameters of a node in C's form, with the three calls that take them.
type encoded struct {
	op     string
	params cu.NodeParams
	owner  *gpuContext
	api    api
	pin    runtime.Pinner
	held   held

	add     func(out *abi.Node, g abi.Graph, deps *abi.Node, count int) status
	set     func(abi.Node) status
	setExec func(abi.GraphExec, abi.Node) status

	// attrs are a kernel's, and host is the function of a host node.
	attrs []*abi.LaunchAttr
	host  *abi.HostNode
	// bodies is where the driver puts those of a conditional node.
	bodies *abi.ConditionalNode
}

// withParams is withNodes for a call that also takes a node's parameters.
func (c *gpuContext) withParams(h *handle, op string, params cu.NodeParams, nodes []cu.Node, body func(*encoded, []abi.Node) error) error {
	return h.guard(op, func() error {
		p := &encoded{op: op, params: params, owner: c, api: c.api}
		defer p.done()
		bad := p.encode()
		return h.withNodes(op, nodes, func(raws []abi.Node) error {
			if bad != nil {
				return bad
			}
			for _, arg := range p.held {
				if err := arg.intact(op); err != nil {
					return err
				}
			}
			return body(p, raws)
		})
	})
}

func (g *graph) withParams(op string, params cu.NodeParams, nodes []cu.Node, body func(*encoded, []abi.Node) error) error {
	return g.owner.withParams(&g.handle, op, params, nodes, body)
}

func (p *encoded) String() string { return fmt.Sprintf("a %T", p.params) }

func (p *encoded) done() {
	p.pin.Unpin()
	p.held.release()
}

// keep holds a handle among the parameters until the call is done.
func keep[T own](p *encoded, arg cu.Handle, kind string) (T, error) {
	return holdIn[T](&p.held, &p.owner.handle, p.op, arg, kind)
}

// lent returns the address of a slice, which stays put until the call is done.
func lent[T any](p *encoded, s []T) uintptr {
	if len(s) == 0 {
		return 0
	}
	p.pin.Pin(&s[0])
	return abi.Addr(&s[0])
}

// calls sets the three calls, for the types whose parameters are one last argument.
func calls[T any](p *encoded, arg T, add func(*abi.Node, abi.Graph, *abi.Node, int, T) status,
	set func(abi.Node, T) status, setExec func(abi.GraphExec, abi.Node, T) status,
) {
	p.add = func(out *abi.Node, g abi.Graph, deps *abi.Node, count int) status {
		return add(out, g, deps, count, arg)
	}
	if set != nil {
		p.set = func(n abi.Node) status { return set(n, arg) }
	}
	if setExec != nil {
		p.setExec = func(x abi.GraphExec, n abi.Node) status { return setExec(x, n, arg) }
	}
}

// placedCalls is calls for the types that name their context.
func placedCalls[T any](p *encoded, arg T, add func(*abi.Node, abi.Graph, *abi.Node, int, T, abi.Context) status,
	set func(abi.Node, T) status, setExec func(abi.GraphExec, abi.Node, T, abi.Context) status,
) {
	p.add = func(out *abi.Node, g abi.Graph, deps *abi.Node, count int) status {
		return add(out, g, deps, count, arg, p.api.context)
	}
	p.set = func(n abi.Node) status { return set(n, arg) }
	p.setExec = func(x abi.GraphExec, n abi.Node) status { return setExec(x, n, arg, p.api.context) }
}

func (p *encoded) encode() error {
	a := p.api
	// The types that have no function of their own to set them use these two, of CUDA 12.2.
	general := new(abi.AnyNode)
	p.set = func(n abi.Node) status { return a.cuGraphNodeSetParams(n, general) }
	p.setExec = func(x abi.GraphExec, n abi.Node) status { return a.cuGraphExecNodeSetParams(x, n, general) }
	switch v := p.params.(type) {
	case cu.KernelNode:
		return p.kernel(v)
	case cu.CopyNode:
		return p.copy(v)
	case cu.FillNode:
		fill := abi.FillNodeOf(v)
		placedCalls(p, &fill, a.cuGraphAddMemsetNode, a.cuGraphMemsetNodeSetParams, a.cuGraphExecMemsetNodeSetParams)
		return checkSize(p.op, v.Width, v.Height)
	case cu.HostNode:
		if v.Func == nil {
			return errorf(p.op, cu.ErrInvalidValue, "the function is nil")
		}
		p.host = &abi.HostNode{Func: hostFuncEntry()}
		calls(p, p.host, a.cuGraphAddHostNode, a.cuGraphHostNodeSetParams, a.cuGraphExecHostNodeSetParams)
	case cu.ChildNode:
		child, err := keep[*graph](p, v.Graph, "child graph")
		if err != nil {
			return err
		}
		general.Type, abi.NodeMember[abi.ChildNode](general).Graph = cu.NodeChild, child.raw
		calls(p, child.raw, a.cuGraphAddChildGraphNode, nil, a.cuGraphExecChildGraphNodeSetParams)
	case cu.EmptyNode:
		general.Type, p.add = cu.NodeEmpty, a.cuGraphAddEmptyNode
	case cu.WaitNode:
		e, err := keep[*event](p, v.Event, "event")
		if err != nil {
			return err
		}
		calls(p, e.raw, a.cuGraphAddEventWaitNode, a.cuGraphEventWaitNodeSetEvent, a.cuGraphExecEventWaitNodeSetEvent)
	case cu.RecordNode:
		e, err := keep[*event](p, v.Event, "event")
		if err != nil {
			return err
		}
		calls(p, e.raw, a.cuGraphAddEventRecordNode, a.cuGraphEventRecordNodeSetEvent, a.cuGraphExecEventRecordNodeSetEvent)
	case cu.AllocNode:
		general.Type = cu.NodeAlloc
		calls(p, p.alloc(abi.NodeMember[abi.AllocNode](general), v), a.cuGraphAddMemAllocNode, nil, nil)
		return checkSize(p.op, v.Bytes)
	case cu.FreeNode:
		general.Type, *abi.NodeMember[cu.DevicePtr](general) = cu.NodeFree, v.Ptr
		calls(p, v.Ptr, a.cuGraphAddMemFreeNode, nil, nil)
	case cu.ConditionalNode:
		return p.conditional(general, v)
	case cu.MemOpsNode:
		entries := make([]abi.MemOp, len(v.Ops))
		for i, op := range v.Ops {
			entries[i].Set(op)
		}
		calls(p, &abi.MemOpsNode{Context: a.context, Count: toUint32(len(entries)), Ops: lent(p, entries)},
			a.cuGraphAddBatchMemOpNode, a.cuGraphBatchMemOpNodeSetParams, a.cuGraphExecBatchMemOpNodeSetParams)
	default:
		return errorf(p.op, cu.ErrInvalidValue, "a %T is not a node's parameters: pass them by value", v)
	}
	return nil
}

func (p *encoded) alloc(to *abi.AllocNode, v cu.AllocNode) *abi.AllocNode {
	*to = abi.AllocNode{
		Pool:   abi.PoolProps{Type: abi.AllocationPinned, Location: abi.LocationOf(cu.OnDevice(p.owner.dev.ordinal))},
		Grants: lent(p, abi.AccessDescsOf(v.Grants)), GrantCount: len(v.Grants), Bytes: v.Bytes,
	}
	return to
}

func (p *encoded) kernel(v cu.KernelNode) error {
	f, err := keep[*function](p, v.Function, "function")
	if err != nil {
		return err
	}
	args, checked, err := new(launch).arguments(f, []any{cmp.Or(v.Args, new(cu.Args))})
	if err != nil {
		return err
	}
	k := &abi.KernelNode{Function: f.raw, Grid: abi.Dim3Of(v.Config.Grid), Block: abi.Dim3Of(v.Config.Block), Shared: toUint32(v.Config.SharedBytes)}
	data, layout, spare := args.Bytes(), args.Layout(), 0
	switch {
	case checked && args.Packed():
		layout = f.known.Load().params
	case args.Packed():
		k.Extra = lent(p, []uintptr{abi.ExtraBuffer, lent(p, data), abi.ExtraBufferSize, lent(p, []int{len(data)}), abi.ExtraEnd})
	case !checked:
		data, spare = slices.Concat(data, make([]byte, cu.MaxArgBytes)), spareArgs
	}
	start, pointers := lent(p, data), make([]uintptr, 0, len(layout)+spare)
	for _, param := range layout {
		pointers = append(pointers, start+uintptr(param.Offset))
	}
	for range spare {
		pointers = append(pointers, start+uintptr(len(args.Bytes())))
	}
	k.Params = lent(p, pointers)
	for _, attr := range v.Config.Attrs {
		a, err := nodeAttr(p.op, attr)
		if err != nil {
			return err
		}
		p.attrs = append(p.attrs, a)
	}
	// The driver gives the node the current context.
	a := f.module.api
	calls(p, k, a.cuGraphAddKernelNode, a.cuGraphKernelNodeSetParams, a.cuGraphExecKernelNodeSetParams)
	return nil
}

func (p *encoded) copy(v cu.CopyNode) (err error) {
	desc := &abi.Memcpy3D{Width: v.Size.Width, Height: v.Size.Height, Depth: v.Size.Depth}
	if err := checkSize(p.op, desc.Width, desc.Height, desc.Depth); err != nil {
		return err
	}
	if desc.Dst, err = p.side(v.Dst, v.Size); err != nil {
		return err
	}
	desc.Src, err = p.side(v.Src, v.Size)
	placedCalls(p, desc, p.api.cuGraphAddMemcpyNode, p.api.cuGraphMemcpyNodeSetParams, p.api.cuGraphExecMemcpyNodeSetParams)
	return err
}

// side makes sure that the driver will not take an address for Go's memory.
func (p *encoded) side(side cu.CopySide, size cu.Extent) (abi.Side3D, error) {
	s, err := p.held.copySide(&p.owner.handle, p.op, side)
	v, linear := side.(cu.Volume)
	if !linear {
		return s, err
	}
	var safe bool
	if s.Type, safe = p.owner.typeOf(v.Ptr, uint64(reach(v, size)), true); !safe {
		err = errorf(p.op, cu.ErrInvalidValue, "%v at %v is not within device or pinned memory", size, v)
	}
	return s, err
}

// findsManaged reports whether a copy node may leave the place of managed memory to
// the driver. One device without concurrent access to it forbids that for all.
func (d *driver) findsManaged() bool {
	var count int32
	d.api.cuDeviceGetCount(&count)
	for ordinal := range count {
		var raw, concurrent int32
		d.api.cuDeviceGet(&raw, ordinal)
		if d.api.cuDeviceGetAttribute(&concurrent, cu.AttrConcurrentManagedAccess, raw); concurrent == 0 {
			return false
		}
	}
	return true
}

// attachTo does what must precede a change to g, which is then made whole or not at all.
func (p *encoded) attachTo(g *graph) (err error) {
	if p.host != nil {
		p.host.Data, err = g.keepHostFunc(g.raw, p.owner.core, p.params.(cu.HostNode).Func)
	}
	if len(p.attrs) == 0 {
		return err
	}
	// Attributes take calls of their own, so they are first tried on a scratch graph.
	var scratch abi.Graph
	var n abi.Node
	if err := g.check(p.api.cuGraphCreate(&scratch, 0), nil); err != nil {
		return err
	}
	defer p.api.cuGraphDestroy(scratch)
	if err := g.check(p.add(&n, scratch, nil, 0), p.String); err != nil {
		return err
	}
	return p.setAttrs(n)
}

func (p *encoded) setAttrs(n abi.Node) error {
	for _, a := range p.attrs {
		if err := p.owner.check(p.api.cuGraphKernelNodeSetAttribute(n, a.ID, &a.Value), a.ID.String); err != nil {
			return err
		}
	}
	return nil
}
