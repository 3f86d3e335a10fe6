package graph

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

func updateError[A Payload](reason cu.UpdateReason, at, from *Node[A], format string, args ...any) error {
	cause := &cu.UpdateError{Reason: reason}
	if at != nil {
		cause.Node = at.Handle
	}
	if from != nil {
		cause.From = from.Handle
	}
	return &cu.Error{Code: cu.ErrGraphExecUpdateFailure, Cause: cause, Detail: fmt.Sprintf(format, args...)}
}

// update is the changes that make one plan do the work of another.
type update[A Payload] struct {
	flags cu.InstantiateFlags
	plans [][2]*Plan[A]
	steps [][2]*Step[A]
}

// Update makes p, instantiated with some flags, do the work of a graph: wholly or not at all.
func (p *Plan[A]) Update(from *Graph[A], flags cu.InstantiateFlags) error {
	fresh, err := NewPlan(from)
	if err != nil {
		return updateError[A](cu.UpdateTopologyChanged, nil, nil, "%s", apierr.Detail(err))
	}
	u := &update[A]{flags: flags}
	if err := u.match(p, fresh, from); err != nil {
		return err
	}
	for _, pair := range u.plans {
		pair[1].Retain()
		pair[0].Release()
		pair[0].Objects = pair[1].Objects
	}
	for _, pair := range u.steps {
		pair[0].Action, pair[0].Named = pair[1].Action, pair[1].Node
	}
	return nil
}

// OutOfOrder pairs the nodes of g with p's steps in the order of their making, and returns
// one whose dependencies then differ, or nil. Another number of nodes is left to Update.
func (p *Plan[A]) OutOfOrder(g *Graph[A]) *Node[A] {
	nodes := g.List()
	if len(nodes) != len(p.Steps) {
		return nil
	}
	for i, n := range nodes {
		deps, was := SetOf(n.Deps...), p.Steps[i].Deps
		if len(was) != len(n.Deps) || slices.ContainsFunc(was, func(s *Step[A]) bool { return !deps.Has(nodes[s.Index]) }) {
			return n
		}
	}
	return nil
}

func (p *Plan[A]) exits() (exits []*Step[A]) {
	for i := range p.Steps {
		if s := &p.Steps[i]; !s.Followed {
			exits = append(exits, s)
		}
	}
	return exits
}

// match pairs the nodes as a card does: those that nothing follows in the order of
// their making, and then the dependencies of each pair in the order of its edges.
func (u *update[A]) match(old, fresh *Plan[A], from *Graph[A]) error {
	if len(old.Steps) != len(fresh.Steps) {
		return updateError[A](cu.UpdateTopologyChanged, nil, nil, "%v has %s in place of %d", from, effect.Count(len(fresh.Steps), "node"), len(old.Steps))
	}
	u.plans = append(u.plans, [2]*Plan[A]{old, fresh})
	partner, taken := make([]*Step[A], len(old.Steps)), make([]bool, len(old.Steps))
	var pairs [][2]*Step[A]
	pair := func(a, b *Step[A]) bool {
		if partner[b.Index] == nil && !taken[a.Index] {
			partner[b.Index], taken[a.Index], pairs = a, true, append(pairs, [2]*Step[A]{a, b})
		}
		return partner[b.Index] == a
	}
	was, now := old.exits(), fresh.exits()
	if len(was) != len(now) {
		return updateError(cu.UpdateTopologyChanged, now[len(now)-1].Node, nil, "%v has %s that nothing follows, in place of %d",
			from, effect.Count(len(now), "node"), len(was))
	}
	for i := range was {
		pair(was[i], now[i])
	}
	for i := 0; i < len(pairs); i++ {
		a, b := pairs[i][0], pairs[i][1]
		if len(a.Deps) != len(b.Deps) {
			return updateError(cu.UpdateTopologyChanged, b.Node, nil, "it depends on %s in place of %d", effect.Count(len(b.Deps), "node"), len(a.Deps))
		}
		for j, dep := range b.Deps {
			if !pair(a.Deps[j], dep) || slices.Contains(a.Triggers, a.Deps[j]) != slices.Contains(b.Triggers, dep) {
				return updateError(cu.UpdateTopologyChanged, b.Node, dep.Node, "its dependency %d, %v, does not stand where %v does", j, dep.Node, a.Deps[j].Node)
			}
		}
	}
	for _, p := range pairs {
		if err := u.matchStep(p[0], p[1]); err != nil {
			return err
		}
	}
	u.steps = append(u.steps, pairs...)
	return nil
}

func (u *update[A]) matchStep(old, fresh *Step[A]) error {
	if reason, why := Forbids(old.Action.Plain(), fresh.Action.Plain(), u.flags); why != "" {
		return updateError(reason, fresh.Node, nil, "%s", why)
	}
	if old.Child != nil {
		return u.match(old.Child, fresh.Child, fresh.Node.Child)
	}
	for i, body := range old.Bodies {
		if err := u.match(body, fresh.Bodies[i], fresh.Node.Bodies[i]); err != nil {
			return err
		}
	}
	return nil
}
