// Package graph is the topology of CUDA graphs: nodes and edges, the plans that are instantiated
// from them, which updates those allow, and DOT. A is what the driver keeps of a node's action.
package graph

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// The limits of a graph, with the graphs in its child nodes.
const (
	maxNodes = 1 << 21
	maxDepth = 256
)

// Graph is nodes, and the edges between them.
type Graph[A Payload] struct {
	Handle effect.Subject
	ID     uint64
	// Parent has this graph in a child node or, if IsBody is set, in a conditional one.
	Parent *Graph[A]
	IsBody bool
	// nests says that it has been a Parent.
	nests bool
	// Objects counts its references to each user object.
	Objects map[simext.UserObject]int
	// nodes is in the order of their making. Read it through List.
	nodes   []*Node[A]
	removed int
	// size counts the nodes, with those of the graphs within it. A body counts as one more.
	size       int
	conditions map[*command.Condition]*condition
}

// Node is an action with its place in a graph.
type Node[A Payload] struct {
	Handle interface {
		cu.Node
		effect.Subject
	}
	ID uint64
	In *Graph[A]
	// Child is the graph of a child node, and Bodies are those of a conditional one.
	Child    *Graph[A]
	Bodies   []*Graph[A]
	steering *condition
	// index is its place among the graph's nodes, or -1 once it is removed.
	index  int
	Action A
	// Data has that of the edges from Deps which are not ordinary.
	Data             map[*Node[A]]simext.EdgeData
	Deps, Dependents []*Node[A]
}

func (g *Graph[A]) String() string { return g.Handle.String() }
func (n *Node[A]) String() string  { return n.Handle.String() }

// List returns the nodes in the order of their making.
func (g *Graph[A]) List() []*Node[A] {
	if g.removed > 0 {
		g.nodes, g.removed = slices.DeleteFunc(g.nodes, func(n *Node[A]) bool { return n.index < 0 }), 0
		for i, n := range g.nodes {
			n.index = i
		}
	}
	return g.nodes
}

// Has returns why the nodes are not all g's, if so.
func (g *Graph[A]) Has(nodes ...*Node[A]) error {
	for _, n := range nodes {
		if n.In != g {
			return apierr.Invalid("%v belongs to %v, not to %v", n, n.In, g)
		}
	}
	return nil
}

// CheckDeps returns why a new node of g cannot depend on these, if so.
func (g *Graph[A]) CheckDeps(deps []*Node[A]) error {
	var set Set[A]
	for _, n := range deps {
		if !set.Add(n) {
			return apierr.Invalid("%v is twice among the dependencies", n)
		}
	}
	return g.Has(deps...)
}

// CheckRoom returns why g cannot take some more nodes, and a copy of child in place of
// old, if so. Either may be nil.
func (g *Graph[A]) CheckRoom(nodes int, child, old *Graph[A]) error {
	depth := 0
	if child != nil {
		nodes, depth = nodes+child.size, 1+child.height()
	}
	if old != nil {
		nodes -= old.size
	}
	return g.checkRoom(nodes, depth)
}

func (g *Graph[A]) checkRoom(nodes, depth int) error {
	for ; g.Parent != nil; g = g.Parent {
		depth++
	}
	switch {
	case g.size+nodes > maxNodes:
		return apierr.Invalid("%v would have %d nodes, with those of its child graphs; the limit is %d", g, g.size+nodes, maxNodes)
	case depth > maxDepth:
		return apierr.Invalid("child graphs would be nested %d deep in %v; the limit is %d", depth, g, maxDepth)
	}
	return nil
}

// Grow counts more nodes towards the limit.
func (g *Graph[A]) Grow(nodes int) {
	for ; g != nil; g = g.Parent {
		g.size += nodes
	}
}

// height returns how deep child graphs are nested in g.
func (g *Graph[A]) height() (h int) {
	for _, n := range g.List() {
		if n.Child != nil {
			h = max(h, 1+n.Child.height())
		}
	}
	return h
}

// Append makes n a node of g.
func (g *Graph[A]) Append(n *Node[A]) {
	n.In, n.index, g.nodes = g, len(g.nodes), append(g.nodes, n)
	g.Grow(1)
}

// SetChild gives n a child graph, or none, and returns the one that it had.
func (n *Node[A]) SetChild(child *Graph[A]) (old *Graph[A]) {
	if old = n.Child; old != nil {
		old.Parent = nil
		n.In.Grow(-old.size)
	}
	if n.Child = child; child != nil {
		child.Parent, n.In.nests = n.In, true
		n.In.Grow(child.size)
	}
	return old
}

// Unlink takes n and its edges out of its graph.
func (n *Node[A]) Unlink() {
	for _, dep := range n.Deps {
		dep.Dependents = without(dep.Dependents, n)
	}
	for _, next := range n.Dependents {
		next.Deps = without(next.Deps, n)
		delete(next.Data, n)
	}
	n.index = -1
	n.In.removed++
	n.In.Grow(-1)
}

// Hold takes references to a user object.
func (g *Graph[A]) Hold(object simext.UserObject, count int) {
	if g.Objects == nil {
		g.Objects = map[simext.UserObject]int{}
	}
	g.Objects[object] += count
	object.Retain(count)
}

// LetGo gives references back.
func (g *Graph[A]) LetGo(object simext.UserObject, count int) error {
	if held := g.Objects[object]; count > held {
		return apierr.Invalid("%v has %s to the object, not %d", g, effect.Count(held, "reference"), count)
	}
	if g.Objects[object] -= count; g.Objects[object] == 0 {
		delete(g.Objects, object)
	}
	object.Release(count)
	return nil
}

// Clear lets go of the nodes and the objects.
func (g *Graph[A]) Clear() {
	for object, n := range g.Objects {
		object.Release(n)
	}
	g.nodes, g.Objects, g.conditions = nil, nil, nil
}

// Export returns the handles of some nodes.
func Export[A Payload](nodes []*Node[A]) (all []cu.Node) {
	all = slices.Grow(all, len(nodes))
	for _, n := range nodes {
		all = append(all, n.Handle)
	}
	return all
}
