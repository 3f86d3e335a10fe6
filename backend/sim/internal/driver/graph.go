package driver

import (
	"cmp"
	"io"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
)

type graphBase struct{ cu.UnimplementedGraph }

// The parts of a graph's topology.
type (
	topology = graph.Graph[*action]
	vertex   = graph.Node[*action]
	plan     = graph.Plan[*action]
	step     = graph.Step[*action]
)

type gpuGraph struct {
	graphBase
	handle
	topology topology
	// owner is nil for a C program's graph, which belongs to no context.
	owner    *gpuContext
	lastNode uint64
	// capture is adding to it.
	capture *capture
	// clones maps the nodes of the graph that this is a clone of.
	clones  map[*vertex]*node
	memory  graphMemoryUse
	onClose func()
	// instance is the last executable graph, if g had conditional nodes then.
	instance *graphExec
}

// PretendNodes is for tests. It counts n more nodes in g than it has.
func PretendNodes(g cu.Graph, n int) { g.(*gpuGraph).topology.Grow(n) }

// graphOf returns the handle of a topology, or nil for nil.
func graphOf(t *topology) *gpuGraph {
	if t == nil {
		return nil
	}
	return t.Handle.(*gpuGraph)
}

func (g *gpuGraph) parent() *gpuGraph { return graphOf(g.topology.Parent) }

func (d *driver) newGraph(owner *gpuContext) *gpuGraph {
	g := &gpuGraph{owner: owner}
	d.adoptIn(owner, g, "graph")
	g.in, g.topology.Handle, g.topology.ID = g, g, g.id
	return g
}

func (c *gpuContext) NewGraph() (cu.Graph, error) {
	return get(c, "cuGraphCreate", func() (cu.Graph, error) { return c.drv.newGraph(c), nil })
}

func (g *gpuGraph) As(target any) bool { return as(g, target) }

// withNodes is do for a call on h that names nodes.
func (h *handle) withNodes(op string, args []cu.Node, body func([]*vertex) error) error {
	nodes := make([]*vertex, len(args))
	var err error
	for i := 0; i < len(args) && err == nil; i++ {
		var n *node
		if n, err = unwrap[*node](args[i], "node"); err == nil {
			nodes[i] = &n.vertex
		}
	}
	return h.do(op, func() error {
		for i := 0; i < len(nodes) && err == nil; i++ {
			err = h.accepts(nodeOf(nodes[i]))
		}
		if err != nil {
			return err
		}
		return body(nodes)
	})
}

func (g *gpuGraph) Add(params cu.NodeParams, deps ...cu.Node) (added cu.Node, err error) {
	r, bad := g.drv.request(params)
	made := g.drv.Here()
	err = g.withNodes(r.call(), deps, func(deps []*vertex) error {
		if bad != nil {
			return bad
		}
		n, err := g.add(r, deps, made)
		if err == nil {
			added = n
		}
		return err
	})
	return added, err
}

// add checks a node and adds it.
func (g *gpuGraph) add(r *request, deps []*vertex, made site.Site) (*node, error) {
	if err := cmp.Or(g.topology.CheckDeps(deps), g.topology.CheckRoom(1, nil, nil)); err != nil {
		return nil, err
	}
	a, err := r.prepare(&g.handle, g.owner)
	if err == nil && r.child != nil {
		err = g.checkChild(1, r.child, nil)
	}
	conditional, hasBodies := r.params.(cu.ConditionalNode)
	if err == nil && hasBodies {
		err = g.topology.CheckConditional(conditional, a.Condition, a.Context)
	}
	if err == nil {
		err = g.takeMemory(r, a)
	}
	if err != nil {
		return nil, err
	}
	var child *gpuGraph
	if r.child != nil {
		child = r.child.copyInto(g)
	}
	n := g.newNode(a, child, made)
	if hasBodies {
		n.addBodies(conditional.Size)
	}
	for _, dep := range deps {
		graph.Link(dep, &n.vertex)
	}
	return n, nil
}

// checkChild returns why some more nodes, and a copy of child in place of old, cannot go into g, if so.
func (g *gpuGraph) checkChild(more int, child *gpuGraph, old *topology) error {
	return cmp.Or(child.checkCopy("a child graph"), g.topology.CheckRoom(more, &child.topology, old))
}

func (g *gpuGraph) newNode(a *action, child *gpuGraph, made site.Site) *node {
	g.lastNode++
	n := new(node)
	n.drv, n.core, n.in, n.kind, n.id, n.made = g.drv, g.core, g, "node", g.lastNode, made
	n.Handle, n.ID, n.Action = n, n.id, a
	g.topology.Append(&n.vertex)
	n.setChild(child)
	return n
}

// checkShrink returns why nodes and edges cannot be taken out of g, if so.
func (g *gpuGraph) checkShrink() error {
	if g.memory.any() {
		return apierr.New(cu.ErrNotSupported, "%v has allocation or free nodes, so nothing can be removed from it", g)
	}
	return nil
}

func (g *gpuGraph) Remove(arg cu.Node) error {
	return g.withNodes("cuGraphDestroyNode", []cu.Node{arg}, func(nodes []*vertex) error {
		n := nodes[0]
		if err := cmp.Or(g.topology.Has(n), g.checkShrink()); err != nil {
			return err
		}
		if g.capture != nil {
			return apierr.New(cu.ErrIllegalState, "%v is being captured, so no node can be removed from it", g)
		}
		n.Unlink()
		nodeOf(n).drop()
		return nil
	})
}

func (g *gpuGraph) Nodes() ([]cu.Node, error) {
	return get(g, "cuGraphGetNodes", func() ([]cu.Node, error) { return graph.Export(g.topology.List()), nil })
}

func (g *gpuGraph) Roots() ([]cu.Node, error) {
	return get(g, "cuGraphGetRootNodes", func() (roots []cu.Node, _ error) {
		for _, n := range g.topology.List() {
			if len(n.Deps) == 0 {
				roots = append(roots, n.Handle)
			}
		}
		return roots, nil
	})
}

func endsOf(edges []cu.Edge) (ends []cu.Node) {
	for _, e := range edges {
		ends = append(ends, e.From, e.To)
	}
	return ends
}

func (g *gpuGraph) Connect(edges ...cu.Edge) error {
	return g.withNodes("cuGraphAddDependencies", endsOf(edges), g.topology.AddEdges)
}

func (g *gpuGraph) Disconnect(edges ...cu.Edge) error {
	return g.withNodes("cuGraphRemoveDependencies", endsOf(edges), func(ends []*vertex) error {
		err := g.topology.RemoveEdges(ends, g.checkShrink())
		for i := 0; i < len(ends) && err == nil && g.capture != nil; i += 2 {
			g.capture.dismissed = append(g.capture.dismissed, ends[i])
		}
		return err
	})
}

func (g *gpuGraph) Edges() ([]cu.Edge, error) {
	return get(g, "cuGraphGetEdges", func() (edges []cu.Edge, _ error) {
		for _, n := range g.topology.List() {
			for _, dep := range n.Deps {
				edges = append(edges, cu.Edge{From: dep.Handle, To: n.Handle})
			}
		}
		return edges, nil
	})
}

func (g *gpuGraph) WriteDOT(w io.Writer, verbose bool) error {
	text, err := get(g, "cuGraphDebugDotPrint", func() ([]byte, error) {
		if w == nil {
			return nil, apierr.Invalid("the writer is nil")
		}
		return graph.DOT(&g.topology, verbose), nil
	})
	// The writer is the user's code, so it runs with no lock held.
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

func (g *gpuGraph) drop() {
	if g.closed {
		return
	}
	g.drv.disownIn(g.owner, g)
	if g.capture != nil {
		g.capture.end()
	}
	for _, n := range g.topology.List() {
		nodeOf(n).drop()
	}
	// An executable graph keeps g for its name, and must not keep the rest.
	g.topology.Clear()
	if g.onClose != nil {
		g.onClose()
	}
	g.clones, g.onClose = nil, nil
}

func (g *gpuGraph) Close() error {
	return g.close("cuGraphDestroy", func() error {
		switch {
		case g.parent() != nil:
			return apierr.Invalid("%v belongs to a node", g)
		case g.capture != nil:
			return apierr.New(cu.ErrIllegalState, "%v belongs to a capture", g)
		}
		g.drop()
		return nil
	})
}
