package driver

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/cu"
)

func (g *gpuGraph) NewCondition(config cu.ConditionConfig) (cu.Condition, error) {
	return g.newCondition(g.owner, config)
}

func (extension) NewCondition(arg cu.Graph, in cu.Context, config cu.ConditionConfig) (cu.Condition, error) {
	g, err := unwrap[*gpuGraph](arg, "graph")
	c, errContext := unwrap[*gpuContext](in, "context")
	if err := cmp.Or(err, errContext); err != nil {
		return 0, err
	}
	return g.newCondition(c, config)
}

func (g *gpuGraph) newCondition(in *gpuContext, config cu.ConditionConfig) (cu.Condition, error) {
	return get(g, "cuGraphConditionalHandleCreate", func() (cu.Condition, error) {
		if in == nil {
			return 0, apierr.New(cu.ErrInvalidContext, "a condition needs a context")
		}
		c := g.drv.Conditions.New(in.core.rights(), config, g.drv.Here())
		g.drv.checker.Track(&c.Region)
		g.topology.AddCondition(c)
		return c.Handle, nil
	})
}

// addBodies gives a new conditional node its graphs.
func (n *node) addBodies(count int) {
	bodies := make([]*topology, count)
	for i := range bodies {
		bodies[i] = &n.in.newInner().topology
	}
	n.SetBodies(bodies)
}

func (n *node) conditionalParams(p cu.ConditionalNode) cu.ConditionalNode {
	for _, body := range n.Bodies {
		p.Bodies = append(p.Bodies, graphOf(body))
	}
	return p
}

// checkCopy returns why g cannot be cloned or be a child, if so.
func (g *gpuGraph) checkCopy(so string) error {
	switch {
	case g.memory.any():
		return apierr.New(cu.ErrNotSupported, "%v has allocation or free nodes, so it cannot be %s", g, so)
	case g.topology.Conditional():
		return apierr.New(cu.ErrNotSupported, "%v has conditional nodes, so it cannot be %s", g, so)
	}
	return nil
}

// conditional returns the command of a step, with its bodies as they are at this launch.
func (r *graphRun) conditional(s *step) *exec.Conditional {
	bodies := s.Bodies
	if r.within == nil {
		bodies = graph.Snapshots(bodies)
	}
	return &exec.Conditional{
		Condition: s.Action.Condition, Type: s.Action.Params.(cu.ConditionalNode).Type, Bodies: len(bodies), Turns: &r.turns,
		Submit: func(op *exec.Op, body int) {
			if r.within = op; r.chains == nil {
				r.chains = map[*step]*branch{}
			}
			r.submit(bodies[body], op, op)
		},
	}
}
