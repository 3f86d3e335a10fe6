package graph

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// condition is what a graph knows of one that was made for it.
type condition struct {
	*command.Condition
	// taken says that a node reads it.
	taken bool
}

// AddCondition makes g the graph of a new condition.
func (g *Graph[A]) AddCondition(c *command.Condition) {
	if g.conditions == nil {
		g.conditions = map[*command.Condition]*condition{}
	}
	g.conditions[c] = &condition{Condition: c}
	g.Hold(c, 1)
}

// findCondition looks in g and in the graphs around it.
func (g *Graph[A]) findCondition(c *command.Condition) *condition {
	for ; g != nil; g = g.Parent {
		if found := g.conditions[c]; found != nil {
			return found
		}
	}
	return nil
}

// CheckConditional returns why g cannot take a conditional node that runs in a context, if so. c may be nil.
func (g *Graph[A]) CheckConditional(p cu.ConditionalNode, c *command.Condition, in *vm.Context) error {
	most := map[cu.ConditionalType]int{cu.ConditionalIf: 2, cu.ConditionalWhile: 1, cu.ConditionalSwitch: maxNodes}[p.Type]
	switch known := g.findCondition(c); {
	case most == 0:
		return apierr.Invalid("there is no %v", p.Type)
	case p.Size < 1 || p.Size > most:
		return apierr.Invalid("a %v has at least 1 body and at most %d, not %d", p.Type, most, p.Size)
	case known == nil:
		return apierr.Invalid("%#x is no condition of %v, nor of a graph around it", uint64(p.Condition), g)
	case known.taken:
		return apierr.Invalid("%v steers another node already", c)
	case c.Context != in:
		return apierr.Invalid("%v was made for another context than the node's", c)
	}
	return g.checkRoom(1+p.Size, 1)
}

// SetBodies gives a new conditional node its graphs, which are empty.
func (n *Node[A]) SetBodies(bodies []*Graph[A]) {
	n.Bodies, n.steering = bodies, n.In.findCondition(n.Action.Plain().Condition)
	n.steering.taken, n.In.nests = true, true
	for _, body := range bodies {
		body.Parent, body.IsBody = n.In, true
	}
	n.In.Grow(len(bodies))
}

// TakeBodies returns the graphs of a node that is ending.
func (n *Node[A]) TakeBodies() (bodies []*Graph[A]) {
	bodies, n.Bodies = n.Bodies, nil
	if n.steering != nil {
		n.steering.taken, n.steering = false, nil
	}
	for _, body := range bodies {
		body.Parent = nil
		n.In.Grow(-1 - body.size)
	}
	return bodies
}

// inner returns the graphs within n.
func (n *Node[A]) inner() []*Graph[A] {
	if n.Child != nil {
		return []*Graph[A]{n.Child}
	}
	return n.Bodies
}

// Conditional reports whether g has a conditional node, at any depth.
func (g *Graph[A]) Conditional() bool {
	return slices.ContainsFunc(g.List(), func(n *Node[A]) bool { return n.Bodies != nil || n.Child != nil && n.Child.Conditional() })
}

// checkBodies returns why g cannot be instantiated, if so. steer is the condition of the nearest node around it, or nil.
func (g *Graph[A]) checkBodies(steer *command.Condition) error {
	if steer == nil && !g.nests {
		return nil
	}
	for _, n := range g.List() {
		a, within := n.Action.Plain(), steer
		if steer != nil {
			if err := n.checkInBody(steer); err != nil {
				return err
			}
		}
		if a.Condition != nil {
			within = a.Condition
		}
		for _, inner := range n.inner() {
			if err := inner.checkBodies(within); err != nil {
				return err
			}
		}
	}
	return nil
}

func (n *Node[A]) checkInBody(steer *command.Condition) error {
	switch a := n.Action.Plain(); a.Kind {
	case cu.NodeEmpty, cu.NodeChild:
	case cu.NodeKernel, cu.NodeCopy, cu.NodeFill, cu.NodeConditional:
		if a.Context != steer.Context {
			return apierr.Invalid("%v of %v runs in another context than %v, which steers it", n, n.In, steer)
		}
		if slices.ContainsFunc(a.Sides[:], func(side Residence) bool { return side.Pageable || side.Array }) {
			return apierr.Invalid("%v of %v uses an array or pageable memory, which the body of a conditional node cannot", n, n.In)
		}
	default:
		return apierr.Invalid("%v of %v is a %v, which the body of a conditional node cannot have", n, n.In, a.Kind)
	}
	return nil
}

// CheckTaken refuses a condition of g, or of a graph within it, that steers no node.
func (g *Graph[A]) CheckTaken() error {
	var first *condition
	for _, c := range g.conditions {
		if !c.taken && (first == nil || c.Handle < first.Handle) {
			first = c
		}
	}
	if first != nil {
		return &cu.Error{Code: cu.ErrInvalidValue, Cause: simext.ErrUnusedCondition, Detail: fmt.Sprintf("%v of %v steers no conditional node", first, g)}
	}
	if !g.nests {
		return nil
	}
	for _, n := range g.List() {
		for _, inner := range n.inner() {
			if err := inner.CheckTaken(); err != nil {
				return err
			}
		}
	}
	return nil
}

// Conditions returns those that the nodes of p read, at any depth.
func (p *Plan[A]) Conditions() (all []*command.Condition) {
	p.Each(func(p *Plan[A]) {
		for _, i := range p.nesting {
			if c := p.Steps[i].Action.Plain().Condition; c != nil {
				all = append(all, c)
			}
		}
	})
	return all
}

// Snapshot returns a copy that no update changes, for work that a launch submits later.
func (p *Plan[A]) Snapshot() *Plan[A] {
	c := &Plan[A]{Steps: slices.Clone(p.Steps), nesting: p.nesting}
	for _, s := range p.Order {
		c.Order = append(c.Order, &c.Steps[s.Index])
	}
	for _, i := range c.nesting { // of other steps only the index is read, which never changes
		s := &c.Steps[i]
		if s.Rare = (&Rare[A]{s.Child, Snapshots(s.Bodies), s.Triggers}); s.Child != nil {
			s.Child = s.Child.Snapshot()
		}
	}
	return c
}

// Snapshots is Snapshot for each.
func Snapshots[A Payload](plans []*Plan[A]) (all []*Plan[A]) {
	for _, p := range plans {
		all = append(all, p.Snapshot())
	}
	return all
}
