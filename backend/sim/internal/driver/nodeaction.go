package driver

import (
	"cmp"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// action is what a node does, with the handles that it needs.
type action struct {
	graph.Action
	// context is the handle of Context.
	context *gpuContext
	// command returns what one run of it does, and is nil where the launch itself knows that.
	command func() command.Command

	launch   *launch
	event    *event
	memory   *allocator.GraphMemory
	callback simext.Callback
	unified  [2]bool
}

// request is a node's parameters with the simulator's own handles for the user's.
type request struct {
	params   cu.NodeParams
	function *function
	attrs    []cu.LaunchAttr
	event    *event
	child    *gpuGraph
	dst, src side
	foreign  command.Command
	// context and device, if set, take the place of the graph's.
	context  *gpuContext
	device   *allocator.Device
	callback simext.Callback
}

func (r *request) call() string {
	if r.params == nil {
		return "Graph.Add"
	}
	return graph.Kinds[r.params.NodeType()].Call
}

// request may call the user's code, so it comes before the lock.
func (d *driver) request(params cu.NodeParams) (r *request, err error) {
	r = new(request)
	if placed, ok := params.(simext.Placed); ok {
		if err := r.place(d, placed); err != nil {
			return r, err
		}
		params = placed.NodeParams
	}
	switch p := params.(type) {
	case cu.KernelNode:
		r.function, err = unwrap[*function](p.Function, "function")
		r.attrs = p.Config.Attrs
	case cu.CopyNode:
		r.dst, r.src = copySideOf(p.Dst), copySideOf(p.Src)
	case cu.ChildNode:
		r.child, err = unwrap[*gpuGraph](p.Graph, "child graph")
	case cu.WaitNode:
		r.event, err = unwrap[*event](p.Event, "event")
	case cu.RecordNode:
		r.event, err = unwrap[*event](p.Event, "event")
	case cu.FillNode, cu.HostNode, cu.EmptyNode, cu.AllocNode, cu.FreeNode, cu.MemOpsNode, cu.ConditionalNode:
	default:
		return r, apierr.Invalid("a %T is not a node's parameters: pass them by value", params)
	}
	r.params = params
	return r, err
}

func copySideOf(arg cu.CopySide) side {
	if v, ok := arg.(simext.Side); ok {
		return ownSide(v)
	}
	return sideOf(arg)
}

func (v side) export() cu.CopySide {
	if a := v.array; a != nil {
		return cu.ArrayPlace{Array: a.of, X: a.X, Y: a.Y, Z: a.Z}
	}
	if v.pageable != nil {
		return simext.Side{Volume: v.Volume, Pageable: v.pageable}
	}
	return v.Volume
}

// prepare checks the request in a call on h. c is the context of a node that names none.
func (r *request) prepare(h *handle, c *gpuContext) (a *action, err error) {
	a = &action{context: cmp.Or(r.context, c), callback: r.callback, unified: [...]bool{r.dst.unified, r.src.unified}}
	defer func(a *action) {
		if a.context != nil {
			a.Context = a.context.core.rights()
		}
	}(a)
	if r.foreign != nil {
		a.Kind, a.command = cu.NodeKernel, func() command.Command { return r.foreign }
		return a, nil
	}
	a.Kind, a.Params = r.params.NodeType(), r.params
	if a.context == nil && (a.Kind == cu.NodeCopy || a.Kind == cu.NodeFill || a.Kind == cu.NodeMemOps) {
		return nil, apierr.New(cu.ErrInvalidContext, "a %v needs a context", a.Kind)
	}
	switch p := r.params.(type) {
	case cu.KernelNode:
		err = a.setKernel(h, r, p)
	case cu.CopyNode:
		core, dst, src := a.context.core, r.dst, r.src
		a.Params, a.Sides = cu.CopyNode{Dst: dst.export(), Src: src.export(), Size: p.Size}, [...]graph.Residence{h.drv.residenceOf(dst), h.drv.residenceOf(src)}
		a.command, err = replay(func() (*command.Copy, error) { return core.prepareCopy(dst, src, p.Size) })
	case cu.FillNode:
		core := a.context.core
		a.Sides[0] = h.drv.residenceOf(rows(p.Dst))
		a.command, err = replay(func() (*command.Fill, error) { return core.Rules().Fill(p.Dst, p.Value, p.Width, p.Height) })
	case cu.MemOpsNode:
		core, ops := a.context.core, slices.Clone(p.Ops)
		a.Params = cu.MemOpsNode{Ops: ops}
		a.command, err = replay(func() (*command.MemOps, error) { return core.Rules().MemOps(new(command.MemOps), ops) })
	case cu.ConditionalNode:
		p.Bodies = nil
		a.Params, a.Condition = p, h.drv.Conditions.Find(p.Condition)
	case cu.HostNode:
		if p.Func == nil {
			err = apierr.Invalid("the function is nil")
		}
	case cu.ChildNode:
		a.Params, err = cu.ChildNode{}, h.accepts(r.child)
	case cu.WaitNode:
		a.Params, a.event, err = cu.WaitNode{Event: r.event}, r.event, h.accepts(r.event)
	case cu.RecordNode:
		a.Params, a.event, a.context, err = cu.RecordNode{Event: r.event}, r.event, r.event.owner, h.accepts(r.event)
	}
	return a, err
}

// replay checks work on memory, and returns what makes it anew for each launch: an
// address may be mapped to other memory by then. Where it holds none, the work runs on
// what it held, so that the checks name what was freed.
func replay[W any, P interface {
	*W
	command.Command
}](prepare func() (P, error)) (func() command.Command, error) {
	first, err := prepare()
	if first == nil {
		return nil, cmp.Or(err, apierr.Invalid("the size of a node cannot be zero"))
	}
	return func() command.Command {
		cmd, err := prepare()
		if cmd != nil {
			return cmd
		}
		if why, refusal := vm.Why(err); refusal {
			return command.Denied{Why: why}
		}
		return first
	}, nil
}

func (a *action) setKernel(h *handle, r *request, p cu.KernelNode) (err error) {
	f := r.function
	for _, attr := range r.attrs {
		if device.OnlyForStreams(attr) {
			return apierr.Invalid("a node has no %v", attr.LaunchAttrID())
		}
	}
	if err := h.accepts(f.module); err != nil {
		return apierr.Within(err, "%v", f)
	}
	// A graph may have kernels of several contexts.
	m := &f.module.handle
	p.Config.Attrs = r.attrs
	if a.launch, err = m.prepareLaunch(f, p.Config, cmp.Or(p.Args, new(cu.Args)), m.core.dev.FreshAttrs(0)); err != nil {
		return err
	}
	for _, attr := range r.attrs {
		a.Attrs = append(slices.DeleteFunc(a.Attrs, func(old cu.LaunchAttr) bool { return old.LaunchAttrID() == attr.LaunchAttrID() }), attr)
	}
	f.use(r.call())
	a.context, a.Launch = f.module.owner, &a.launch.Launch
	a.Params = cu.KernelNode{Function: f, Config: cu.LaunchConfig{Grid: a.launch.Grid, Block: a.launch.Block, SharedBytes: a.launch.Shared}}
	return nil
}

func (d *driver) residenceOf(v side) graph.Residence {
	if v.array != nil {
		return graph.Residence{Array: true, Context: v.array.of.core.rights()}
	}
	if p, ok := d.Space.Find(v.Ptr); ok {
		return graph.Residence{Host: p.Host, Device: p.Home, Context: p.Context}
	}
	return graph.Residence{Pageable: true}
}
