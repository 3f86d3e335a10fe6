package graph

import (
	"fmt"
	"maps"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// Plan is a graph as it was when it was instantiated.
type Plan[A Payload] struct {
	// Steps is in the order of the nodes, and Order has each after its dependencies.
	Steps   []Step[A]
	Order   []*Step[A]
	Objects []simext.UserObject
	// nesting has the indexes of the steps with plans within them.
	nesting []int
}

// Step is a node of a plan.
type Step[A Payload] struct {
	// Node is the one that it was made from, and Named the one of the last update.
	Node, Named *Node[A]
	Action      A
	Deps        []*Step[A]
	// Rare is never nil. Steps that have nothing in it share one.
	*Rare[A]
	// Prior is the dependency whose queue it goes on in, or nil.
	Prior *Step[A]
	Index int32
	// Followed says that it has a dependent, and continued that one goes on in its queue.
	Followed, continued bool
	Disabled            bool
}

// Rare is what few steps have.
type Rare[A Payload] struct {
	Child  *Plan[A]
	Bodies []*Plan[A]
	// Triggers is those of Deps whose trigger is enough for the step to start.
	Triggers []*Step[A]
}

// NewPlan retains no user object.
func NewPlan[A Payload](g *Graph[A]) (*Plan[A], error) {
	if err := g.checkBodies(nil); err != nil {
		return nil, err
	}
	return newPlan(g)
}

func newPlan[A Payload](g *Graph[A]) (*Plan[A], error) {
	nodes := g.List()
	p := &Plan[A]{Steps: make([]Step[A], len(nodes)), Order: make([]*Step[A], len(nodes)), Objects: slices.Collect(maps.Keys(g.Objects))}
	var room []*Step[A] // for the lists of dependencies
	none, sorted := new(Rare[A]), true
	for i, n := range nodes {
		s := &p.Steps[i]
		s.Node, s.Named, s.Action, s.Rare, s.Index, p.Order[i] = n, n, n.Action, none, int32(i), s
		if len(room) < len(n.Deps) {
			room = make([]*Step[A], len(n.Deps)+min(len(nodes)-i, 1024))
		}
		s.Deps, room = room[:len(n.Deps)], room[len(n.Deps):]
		for j, dep := range n.Deps {
			d := &p.Steps[dep.index]
			if s.Deps[j], d.Followed, sorted = d, true, sorted && dep.index < i; s.Prior == nil && !d.continued {
				s.Prior, d.continued = d, true
			}
		}
		if n.Data != nil || g.nests && (n.Child != nil || n.Bodies != nil) {
			if err := p.addRare(s); err != nil {
				return nil, err
			}
		}
	}
	if sorted {
		return p, nil
	}
	return p, p.sort()
}

func (p *Plan[A]) addRare(s *Step[A]) error {
	s.Rare = new(Rare[A])
	for j, dep := range s.Node.Deps {
		if s.Node.Data[dep].Port == simext.PortTrigger {
			s.Triggers = append(s.Triggers, s.Deps[j])
		}
	}
	for _, inner := range s.Node.inner() {
		plan, err := newPlan(inner)
		switch {
		case err != nil:
			return err
		case inner.IsBody:
			s.Bodies = append(s.Bodies, plan)
		default:
			s.Child = plan
		}
	}
	if s.Child != nil || s.Bodies != nil {
		p.nesting = append(p.nesting, int(s.Index))
	}
	return nil
}

// sort keeps the order in which the nodes were made, as far as the edges allow.
func (p *Plan[A]) sort() error {
	const onPath, sorted = 1, 2
	state, next := make([]uint8, len(p.Steps)), make([]int, len(p.Steps))
	p.Order = p.Order[:0]
	var path []*Step[A]
	for i := range p.Steps {
		if state[i] != sorted {
			path, state[i] = append(path, &p.Steps[i]), onPath
		}
		for len(path) > 0 {
			s := path[len(path)-1]
			if next[s.Index] == len(s.Deps) {
				p.Order, path, state[s.Index] = append(p.Order, s), path[:len(path)-1], sorted
				continue
			}
			dep := s.Deps[next[s.Index]]
			switch next[s.Index]++; state[dep.Index] {
			case onPath:
				return cycleError(path[slices.Index(path, dep):])
			case 0:
				path, state[dep.Index] = append(path, dep), onPath
			}
		}
	}
	return nil
}

// cycleError takes steps that each depend on the next.
func cycleError[A Payload](cycle []*Step[A]) error {
	const shown = 8
	first := cycle[0].Node
	text := fmt.Sprintf("in %v, %v", first.In, first)
	for _, s := range cycle[1:min(len(cycle), shown)] {
		text += fmt.Sprintf(" runs after %v, which", s.Node)
	}
	if len(cycle) > shown {
		text += fmt.Sprintf(", through %s,", effect.Count(len(cycle)-shown, "more node"))
	}
	return &cu.Error{Code: cu.ErrInvalidValue, Cause: &simext.CycleError{Node: first.Handle}, Detail: fmt.Sprintf("%s runs after %v", text, first)}
}

// Each calls f for p and for every plan within it.
func (p *Plan[A]) Each(f func(*Plan[A])) {
	f(p)
	for _, i := range p.nesting {
		if child := p.Steps[i].Child; child != nil {
			child.Each(f)
		}
		for _, body := range p.Steps[i].Bodies {
			body.Each(f)
		}
	}
}

// Retain takes a reference to each of the objects of p itself.
func (p *Plan[A]) Retain() {
	for _, object := range p.Objects {
		object.Retain(1)
	}
}

// Release gives those back.
func (p *Plan[A]) Release() {
	for _, object := range p.Objects {
		object.Release(1)
	}
}
