package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/cu"
)

// newInner returns an empty graph for a node of g. Only that node closes it.
func (g *gpuGraph) newInner() *gpuGraph {
	c := &gpuGraph{owner: g.owner}
	c.drv, c.core, c.in, c.kind, c.id = g.drv, g.core, c, "graph", g.drv.newID("graph")
	c.topology.Handle, c.topology.ID = c, c.id
	return c
}

// copyInto returns a copy of g for a child node of parent.
func (g *gpuGraph) copyInto(parent *gpuGraph) *gpuGraph {
	c := parent.newInner()
	c.SetLabel(g.Label())
	c.fill(g)
	return c
}

// fill gives an empty graph a copy of each node of from, and returns which is whose.
func (g *gpuGraph) fill(from *gpuGraph) map[*vertex]*node {
	copies := make(map[*vertex]*node, len(from.topology.List()))
	for _, n := range from.topology.List() {
		var child *gpuGraph
		if n.Child != nil {
			child = graphOf(n.Child).copyInto(g)
		}
		c := g.newNode(n.Action, child, nodeOf(n).made)
		if label := n.Handle.Label(); label != "" {
			c.SetLabel(label)
		}
		copies[n] = c
	}
	for _, n := range from.topology.List() {
		for _, dep := range n.Deps {
			graph.Link(&copies[dep].vertex, &copies[n].vertex)
			copies[n].SetData(&copies[dep].vertex, n.Data[dep])
		}
	}
	for object, n := range from.topology.Objects {
		g.topology.Hold(object, n)
	}
	return copies
}

func (g *gpuGraph) Clone() (cu.Graph, error) {
	return get(g, "cuGraphClone", func() (cu.Graph, error) {
		if err := g.checkCopy("cloned"); err != nil {
			return nil, err
		}
		clone := g.drv.newGraph(g.owner)
		clone.clones = clone.fill(g)
		return clone, nil
	})
}

func (g *gpuGraph) CloneOf(original cu.Node) (found cu.Node, err error) {
	err = g.withNodes("cuGraphNodeFindInClone", []cu.Node{original}, func(nodes []*vertex) error {
		n := g.clones[nodes[0]]
		if n == nil || n.closed {
			return apierr.Invalid("%v has no copy of %v of %v", g, nodes[0], nodes[0].In)
		}
		found = n
		return nil
	})
	return found, err
}
