//go:build linux && cgo

package capi

import (
	"bytes"
	"os"
	"sync"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/handle"
)

// Graphs belong to no context.
var (
	graphs = newTable[abi.Graph, graph]("graph", nil)
	nodes  = newTable[abi.Node, node]("node", nil)
)

type graph struct {
	cu.Graph
	handle abi.Graph
	nodes  map[cu.Node]*node
}

type node struct {
	cu.Node
	handle abi.Node
	graph  *graph
	// packed says that a kernel's arguments came in one buffer.
	packed bool
	// kernel is the library's kernel that a kernel node was made from, or 0.
	kernel abi.Kernel
	// lent is the memory that C was last given the parameters in, or nil.
	lent *lentParams
	// bodies is the array that C was given for a conditional node.
	bodies []abi.Graph
}

// known gives each graph and node one handle. Its lock also guards their fields.
// The simulator takes it, so it is never held in a call there.
var known = struct {
	sync.Mutex
	graphs map[cu.Graph]*graph
}{graphs: map[cu.Graph]*graph{}}

func graphOf(of cu.Graph) *graph {
	known.Lock()
	g, old := known.graphs[of]
	if !old {
		g = &graph{Graph: of, nodes: map[cu.Node]*node{}}
		g.handle, known.graphs[of] = graphs.Add(g), g
	}
	known.Unlock()
	if !old && ext.OnClose(of, g.forget) != nil {
		g.forget()
	}
	return g
}

func (g *graph) forget() {
	known.Lock()
	defer known.Unlock()
	delete(known.graphs, g.Graph)
	_, _ = graphs.Remove(g.handle)
	for _, n := range g.nodes {
		_, _ = nodes.Remove(n.handle)
	}
}

func nodeOf(of cu.Node) *node {
	g := graphOf(ext.GraphOf(of))
	known.Lock()
	defer known.Unlock()
	n := g.nodes[of]
	if n == nil {
		n = &node{Node: of, graph: g}
		n.handle, g.nodes[of] = nodes.Add(n), n
	}
	return n
}

// nodeHandle returns 0 for nil.
func nodeHandle(of cu.Node) abi.Node {
	if of == nil {
		return 0
	}
	return nodeOf(of).handle
}

// given is t.use for the calls, such as those on graphs, where a card answers NULL with an invalid value.
func given[H ~uintptr, T any](t *handle.Table[H, T], h H, body func(*T) error) error {
	if h == 0 {
		return null("the " + t.Kind)
	}
	return t.Use(h, body)
}

// maxNodeList is far above what a call names, and keeps a wild count from being read.
const maxNodeList = 1 << 26

// readNodes reads a list of nodes. Data, which only a capture's dependencies pass, must be that of ordinary edges.
func (c call) readNodes(first *abi.Node, data *abi.EdgeData, count int) ([]cu.Node, error) {
	switch {
	case uint(count) > maxNodeList:
		return nil, invalid("a list of %d nodes; the limit is %d", uint(count), maxNodeList)
	case count > 0 && first == nil:
		return nil, null("the array of nodes")
	}
	var list []cu.Node
	for i, h := range unsafe.Slice(first, count) {
		if err := given(nodes, h, func(n *node) error { list = append(list, n.Node); return nil }); err != nil {
			return nil, err
		}
		if data != nil && unsafe.Slice(data, count)[i] != (abi.EdgeData{}) {
			return nil, c.unsupported("programmatic edges")
		}
	}
	return list, nil
}

// giveNodes answers a query for a list. With no array, that asks only for its length.
func giveNodes(out *abi.Node, count *int) func([]cu.Node, error) error {
	return func(list []cu.Node, err error) error {
		switch {
		case err != nil:
			return err
		case out == nil:
			*count = len(list)
			return nil
		case *count < 1 || *count > maxNodeList:
			return invalid("an array has room for 1 to %d nodes, not %d; pass NULL to ask for the count", maxNodeList, uint(*count))
		}
		places := unsafe.Slice(out, *count)
		clear(places)
		*count = min(*count, len(list))
		for i, n := range list[:*count] {
			places[i] = nodeHandle(n)
		}
		return nil
	}
}

func giveGraph(out *abi.Graph) func(cu.Graph, error) error {
	return func(g cu.Graph, err error) error {
		if err == nil {
			set(out, graphOf(g).handle)
		}
		return err
	}
}

func (call) cuGraphCreate(out *abi.Graph, flags uint32) error {
	if err := noFlags(flags); err != nil {
		return err
	}
	return giveGraph(out)(ext.NewGraph())
}

func (call) cuGraphDestroy(h abi.Graph) error { return asInvalid(given(graphs, h, (*graph).Close)) }

func (call) cuGraphDestroyNode(h abi.Node) error {
	return given(nodes, h, func(n *node) error {
		if err := n.graph.Remove(n.Node); err != nil {
			return err
		}
		known.Lock()
		defer known.Unlock()
		delete(n.graph.nodes, n.Node)
		_, _ = nodes.Remove(h)
		return nil
	})
}

func (c call) changeEdges(h abi.Graph, from, to *abi.Node, data *abi.EdgeData, count int, change func(edgeData, cu.Graph, ...cu.Edge) error) error {
	return given(graphs, h, func(g *graph) error {
		starts, err := c.readNodes(from, nil, count)
		if err != nil {
			return err
		}
		ends, err := c.readNodes(to, nil, count)
		if err != nil {
			return err
		}
		edges := make([]cu.Edge, count)
		for i := range edges {
			edges[i] = cu.Edge{From: starts[i], To: ends[i]}
		}
		return change(dataAt(data, count), g.Graph, edges...)
	})
}

func (c call) cuGraphAddDependencies(h abi.Graph, from, to *abi.Node, count int) error {
	return c.cuGraphAddDependenciesV2(h, from, to, nil, count)
}

func (c call) cuGraphAddDependenciesV2(h abi.Graph, from, to *abi.Node, data *abi.EdgeData, count int) error {
	return c.changeEdges(h, from, to, data, count, edgeData.connect)
}

func (c call) cuGraphRemoveDependencies(h abi.Graph, from, to *abi.Node, count int) error {
	return c.cuGraphRemoveDependenciesV2(h, from, to, nil, count)
}

func (c call) cuGraphRemoveDependenciesV2(h abi.Graph, from, to *abi.Node, data *abi.EdgeData, count int) error {
	return c.changeEdges(h, from, to, data, count, edgeData.disconnect)
}

func (call) cuGraphGetNodes(h abi.Graph, out *abi.Node, count *int) error {
	return given(graphs, h, func(g *graph) error { return giveNodes(out, count)(g.Nodes()) })
}

func (call) cuGraphGetRootNodes(h abi.Graph, out *abi.Node, count *int) error {
	return given(graphs, h, func(g *graph) error { return giveNodes(out, count)(g.Roots()) })
}

func (c call) cuGraphGetEdges(h abi.Graph, from, to *abi.Node, count *int) error {
	return c.cuGraphGetEdgesV2(h, from, to, nil, count)
}

func (call) cuGraphGetEdgesV2(h abi.Graph, from, to *abi.Node, data *abi.EdgeData, count *int) error {
	return given(graphs, h, func(g *graph) error {
		if (from == nil) != (to == nil) {
			return invalid("only one of from and to is NULL")
		}
		edges, err := g.Edges()
		ends := make([]cu.Node, len(edges))
		for i, e := range edges {
			ends[i] = e.To
		}
		if room := *count; err == nil {
			err = giveEdges(from, data, &room, edges, startOf)
		}
		return giveNodes(to, count)(ends, err)
	})
}

func (call) cuGraphClone(out *abi.Graph, h abi.Graph) error {
	return given(graphs, h, func(g *graph) error { return giveGraph(out)(g.Clone()) })
}

func (call) cuGraphNodeFindInClone(out *abi.Node, original abi.Node, clone abi.Graph) error {
	return given(graphs, clone, func(g *graph) error {
		return given(nodes, original, func(n *node) error {
			found, err := g.CloneOf(n.Node)
			return give(out)(nodeHandle(found), err)
		})
	})
}

// cuGraphDebugDotPrint takes each flag for more detail as the flag for all.
func (call) cuGraphDebugDotPrint(h abi.Graph, path *byte, flags uint32) error {
	return given(graphs, h, func(g *graph) error {
		var text bytes.Buffer
		if err := g.WriteDOT(&text, flags != 0); err != nil {
			return err
		}
		if err := os.WriteFile(abi.String(path), text.Bytes(), 0o666); err != nil {
			return fail(cu.ErrOperatingSystem, "%v", err)
		}
		return nil
	})
}

func (call) cuDeviceGetGraphMemAttribute(ordinal int32, attr abi.GraphMemoryAttr, value uintptr) error {
	return onDevice(ordinal, func(d *device) error {
		m, err := d.GraphMemory()
		fields := abi.GraphMemoryFields(&m)
		switch {
		case value == 0:
			return null("value")
		case uint(attr) >= uint(len(fields)):
			return invalid("graph memory has no attribute %d", attr)
		}
		return give(abi.At[int](value))(*fields[attr], err)
	})
}

// cuDeviceSetGraphMemAttribute resets both marks, which in the simulator are one.
func (call) cuDeviceSetGraphMemAttribute(ordinal int32, attr abi.GraphMemoryAttr, value uintptr) error {
	return onDevice(ordinal, func(d *device) error {
		switch {
		case value == 0:
			return null("value")
		case attr != abi.GraphMemoryUsedHigh && attr != abi.GraphMemoryReservedHigh || *abi.At[int](value) != 0:
			return invalid("only a high-water mark can be set, and only to 0")
		}
		return d.ResetGraphMemoryHigh()
	})
}

func (call) cuDeviceGraphMemTrim(ordinal int32) error {
	return onDevice(ordinal, (*device).TrimGraphMemory)
}
