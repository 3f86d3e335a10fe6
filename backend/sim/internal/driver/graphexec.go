package driver

import (
	"cmp"
	"errors"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/cu"
)

type graphExecBase struct{ cu.UnimplementedGraphExec }

type graphExec struct {
	graphExecBase
	handle
	owner *gpuContext
	from  *gpuGraph
	flags cu.InstantiateFlags
	plan  *plan
	// conditional says that it has conditional nodes, which no update changes.
	conditional bool
	// last is the end of the latest launch, or nil.
	last *exec.Op
	// steps finds the step of each node, also in child graphs. It is made at first use.
	steps map[*vertex]*step
	// memory holds the steps that allocate and free, in the order of a launch.
	memory []allocator.Step
}

func (g *gpuGraph) Instantiate(flags cu.InstantiateFlags) (cu.GraphExec, error) {
	return get(g, "cuGraphInstantiateWithFlags", func() (cu.GraphExec, error) {
		switch {
		case flags&^(cu.InstantiateAutoFree|cu.InstantiateNodePriority) != 0:
			return nil, apierr.Invalid("%v has an unknown flag", flags)
		case g.capture != nil:
			return nil, apierr.New(cu.ErrIllegalState, "%v is still being captured", g)
		case g.instance != nil && !g.instance.closed:
			return nil, apierr.New(cu.ErrNotSupported, "%v has conditional nodes, so it cannot be instantiated again while %v is open", g, g.instance)
		}
		p, err := graph.NewPlan(&g.topology)
		if err := cmp.Or(err, g.topology.CheckTaken()); err != nil {
			return nil, err
		}
		x := &graphExec{owner: g.owner, from: g, flags: flags, plan: p}
		if err := x.holdMemory(g); err != nil {
			return nil, err
		}
		if p.Each((*plan).Retain); len(p.Conditions()) > 0 {
			g.instance, x.conditional = x, true
		}
		g.drv.adoptIn(g.owner, x, "executable graph")
		return x, nil
	})
}

func (x *graphExec) As(target any) bool { return as(x, target) }

func (x *graphExec) Flags() (cu.InstantiateFlags, error) {
	return get(x, "cuGraphExecGetFlags", func() (cu.InstantiateFlags, error) { return x.flags, nil })
}

// onStep is do for a call that names a node.
func (x *graphExec) onStep(op string, arg cu.Node, body func(*step) error) error {
	return with(&x.handle, op, arg, "node", func(n *node) error {
		if x.steps == nil {
			x.steps = map[*vertex]*step{}
			x.plan.Each(func(p *plan) {
				for i := range p.Steps {
					x.steps[p.Steps[i].Node] = &p.Steps[i]
				}
			})
		}
		s := x.steps[&n.vertex]
		if s == nil {
			return apierr.Invalid("%v of %v is not among the nodes that %v was made from", n, n.in, x)
		}
		return body(s)
	})
}

func (x *graphExec) onSwitch(op string, arg cu.Node, body func(*step)) error {
	return x.onStep(op, arg, func(s *step) error {
		if kind := s.Action.Kind; kind != cu.NodeKernel && kind != cu.NodeCopy && kind != cu.NodeFill {
			return apierr.Invalid("%v is a %v: only kernels, copies and fills can be disabled", s.Node, kind)
		}
		body(s)
		return nil
	})
}

func (x *graphExec) SetEnabled(arg cu.Node, enabled bool) error {
	return x.onSwitch("cuGraphNodeSetEnabled", arg, func(s *step) { s.Disabled = !enabled })
}

func (x *graphExec) Enabled(arg cu.Node) (enabled bool, err error) {
	err = x.onSwitch("cuGraphNodeGetEnabled", arg, func(s *step) { enabled = !s.Disabled })
	return enabled, err
}

func (x *graphExec) drop() {
	x.drv.disownIn(x.owner, x)
	x.plan.Each((*plan).Release)
	x.plan, x.steps, x.last, x.memory = nil, nil, nil, nil
}

func (x *graphExec) Close() error { return x.closeNow("cuGraphExecDestroy", x) }

func (x *graphExec) Update(arg cu.Graph) error {
	return with(&x.handle, "cuGraphExecUpdate", arg, "graph", func(g *gpuGraph) error { return x.plan.Update(&g.topology, x.flags) })
}

func (x *graphExec) SetParams(arg cu.Node, params cu.NodeParams) error {
	r, bad := x.drv.request(params)
	return x.onStep("cuGraphExecNodeSetParams", arg, func(s *step) error {
		switch {
		case bad != nil:
			return bad
		case len(r.attrs) > 0:
			return apierr.Invalid("only Update can change a kernel's attributes")
		}
		a, err := s.Action.changed(&x.handle, s.Node, r)
		if err != nil {
			return err
		}
		if _, why := graph.Forbids(s.Action.Plain(), a.Plain(), x.flags); why != "" {
			return apierr.Invalid("%v: %s", s.Node, why)
		}
		if old, ok := s.Action.Params.(cu.CopyNode); ok && !graph.IsLine(old.Size) {
			return apierr.Invalid("%v is a copy of several rows, which only Update can change", s.Node)
		}
		if r.child != nil {
			if n := s.Child.OutOfOrder(&r.child.topology); n != nil {
				return apierr.Invalid("%v: the nodes of %v have other edges, or were made in another order: see %v", s.Node, r.child, n)
			}
			if err := s.Child.Update(&r.child.topology, x.flags); err != nil {
				var cause *cu.UpdateError
				errors.As(err, &cause)
				return apierr.Invalid("%v: %v: %s", s.Node, cause, apierr.Detail(err))
			}
		}
		s.Action = a
		return nil
	})
}
