//go:build linux && cgo

package nvidia

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

type graphBase struct{ cu.UnimplementedGraph }

// graph's fields, and its nodes', are under driver.graphs.
type graph struct {
	graphBase
	handle
	raw   abi.Graph
	owner *gpuContext
	nodes map[abi.Node]*node
	// borrowed is set while a child node or a capture owns the graph.
	borrowed atomic.Bool
	// isBody says that a conditional node owns it.
	isBody bool
}

// graphState is what a driver knows of graphs. Its lock is held for every call on
// a graph or a node, because the driver's graphs are not safe for concurrent use.
type graphState struct {
	sync.Mutex
	// captures is not keyed by graph: a spoiled one's address may serve the next.
	captures map[*capture]struct{}
}

// edit is guard for a call on a graph. body must not call the user's code.
func (h *handle) edit(op string, body func() error) error {
	if insideHostFunc() {
		return errInHostFunc(op)
	}
	return h.guard(op, func() error {
		h.drv.graphs.Lock()
		defer h.drv.graphs.Unlock()
		if err := h.intact(op); err != nil {
			return err
		}
		return body()
	})
}

// edited is edit for a call that has a result.
func edited[T any](h *handle, op string, body func() (T, error)) (T, error) {
	var v, none T
	err := h.edit(op, func() (err error) {
		v, err = body()
		return err
	})
	if err != nil {
		return none, err
	}
	return v, nil
}

// wrapGraph makes raw a child of parent.
func (c *gpuContext) wrapGraph(op string, parent *handle, raw abi.Graph, borrowed bool) (*graph, error) {
	g := &graph{raw: raw, owner: c, nodes: map[abi.Node]*node{}}
	g.borrowed.Store(borrowed)
	if parent == &c.handle {
		g.beforeClose = func() error {
			g.drv.graphs.Lock()
			defer g.drv.graphs.Unlock()
			g.abandonBodies()
			return nil
		}
	}
	return g, parent.adopt(op, &g.handle, "graph", func() error {
		if g.borrowed.Load() {
			return nil
		}
		return g.check(g.api.cuGraphDestroy(raw), nil)
	})
}

func (c *gpuContext) NewGraph() (cu.Graph, error) {
	const op = "Context.NewGraph"
	return made(&c.handle, op, func() (cu.Graph, error) {
		var raw abi.Graph
		if err := c.check(c.api.cuGraphCreate(&raw, 0), nil); err != nil {
			return nil, err
		}
		return c.wrapGraph(op, &c.handle, raw, false)
	})
}

func (g *graph) As(target any) bool { return as(g, target) }

func (g *graph) Close() error {
	switch {
	case !g.borrowed.Load() || g.closed():
		return g.handle.Close()
	case g.parent != &g.owner.handle:
		return errorf("Graph.Close", cu.ErrInvalidValue, "%v belongs to a node", g)
	}
	return errorf("Graph.Close", cu.ErrIllegalState, "%v belongs to a capture", g)
}

// wrap gives each node one Go value.
func (g *graph) wrap(raw abi.Node) *node {
	n := g.nodes[raw]
	if n == nil {
		n = &node{graph: g, raw: raw, id: g.drv.lastID.Add(1)}
		g.nodes[raw] = n
	}
	return n
}

func (g *graph) wrapAll(raws []abi.Node) []cu.Node {
	var all []cu.Node
	for _, raw := range raws {
		all = append(all, g.wrap(raw))
	}
	return all
}

// list asks for the number of nodes, and then for the nodes.
func (g *graph) list(ask func(*abi.Node, *int) status) ([]cu.Node, error) {
	var count int
	if err := g.check(ask(nil, &count), nil); err != nil || count == 0 {
		return nil, err
	}
	raws := make([]abi.Node, count)
	if err := g.check(ask(&raws[0], &count), nil); err != nil {
		return nil, err
	}
	return g.wrapAll(raws[:min(count, len(raws))]), nil
}

func (g *graph) Nodes() ([]cu.Node, error) {
	return edited(&g.handle, "Graph.Nodes", func() ([]cu.Node, error) {
		return g.list(func(nodes *abi.Node, count *int) status { return g.api.cuGraphGetNodes(g.raw, nodes, count) })
	})
}

func (g *graph) Roots() ([]cu.Node, error) {
	return edited(&g.handle, "Graph.Roots", func() ([]cu.Node, error) {
		return g.list(func(nodes *abi.Node, count *int) status { return g.api.cuGraphGetRootNodes(g.raw, nodes, count) })
	})
}

func (g *graph) Add(params cu.NodeParams, deps ...cu.Node) (added cu.Node, err error) {
	const op = "Graph.Add"
	err = g.withParams(op, params, deps, func(p *encoded, raws []abi.Node) error {
		var raw abi.Node
		if err := p.attachTo(g); err != nil {
			return err
		}
		if err := g.check(p.add(&raw, g.raw, unsafe.SliceData(raws), len(raws)), p.String); err != nil {
			return err
		}
		if added = g.wrap(raw); p.bodies != nil {
			return g.wrap(raw).keepBodies(op, p.bodies)
		}
		return p.setAttrs(raw)
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

func (g *graph) Remove(arg cu.Node) error {
	const op = "Graph.Remove"
	return g.withNodes(op, []cu.Node{arg}, func(raws []abi.Node) error {
		n := g.nodes[raws[0]]
		if n == nil {
			return errorf(op, cu.ErrInvalidValue, "the node is not one of %v", g)
		}
		for _, body := range n.bodies() {
			body.abandonBodies()
		}
		if err := g.check(g.api.cuGraphDestroyNode(n.raw), n.String); err != nil {
			return err
		}
		n.removed = true
		delete(g.nodes, n.raw)
		return errors.Join(n.dropChild(), n.dropBodies())
	})
}

func (g *graph) Clone() (cu.Graph, error) {
	const op = "Graph.Clone"
	return edited(&g.handle, op, func() (cu.Graph, error) {
		var raw abi.Graph
		if err := g.check(g.api.cuGraphClone(&raw, g.raw), nil); err != nil {
			return nil, err
		}
		clone, err := g.owner.wrapGraph(op, &g.owner.handle, raw, false)
		if err != nil {
			return nil, err
		}
		for _, n := range g.nodes {
			var copied abi.Node
			if n.Label() != "" && g.api.cuGraphNodeFindInClone(&copied, n.raw, raw).code == cu.Success {
				clone.wrap(copied).SetLabel(n.Label())
			}
		}
		return clone, nil
	})
}

func (g *graph) CloneOf(original cu.Node) (found cu.Node, err error) {
	err = g.withNodes("Graph.CloneOf", []cu.Node{original}, func(raws []abi.Node) error {
		var raw abi.Node
		err := g.check(g.api.cuGraphNodeFindInClone(&raw, raws[0], g.raw), nil)
		if err == nil {
			found = g.wrap(raw)
		}
		return err
	})
	return found, err
}

// WriteDOT goes through a file, which is all that the driver can write to.
func (g *graph) WriteDOT(w io.Writer, verbose bool) error {
	const op = "Graph.WriteDOT"
	text, err := edited(&g.handle, op, func() ([]byte, error) {
		if w == nil {
			return nil, errorf(op, cu.ErrInvalidValue, "the writer is nil")
		}
		dir, err := os.MkdirTemp("", "cutwin")
		if err != nil {
			return nil, &cu.Error{Op: op, Code: cu.ErrOperatingSystem, Detail: "the driver needs a temporary file", Cause: err}
		}
		defer func() { _ = os.RemoveAll(dir) }()
		path := filepath.Join(dir, "graph.dot")
		if err := g.check(g.api.cuGraphDebugDotPrint(g.raw, cString(path), uint32(abi.Bool(verbose))*abi.DotVerbose), nil); err != nil {
			return nil, err
		}
		return os.ReadFile(path)
	})
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

// graphMemory reads or sets one size.
func (d *device) graphMemory(op string, call func(int32, abi.GraphMemoryAttr, uintptr) status, attr abi.GraphMemoryAttr, value *int) error {
	var pin runtime.Pinner
	defer pin.Unpin()
	pin.Pin(value)
	return d.drv.do(op, func() status { return call(d.raw, attr, abi.Addr(value)) }, nil)
}

func (d *device) GraphMemory() (m cu.GraphMemory, err error) {
	for attr, field := range abi.GraphMemoryFields(&m) {
		if err := d.graphMemory("Device.GraphMemory", d.drv.api.cuDeviceGetGraphMemAttribute, abi.GraphMemoryAttr(attr), field); err != nil {
			return cu.GraphMemory{}, err
		}
	}
	return m, nil
}

func (d *device) ResetGraphMemoryHigh() error {
	for _, attr := range [...]abi.GraphMemoryAttr{abi.GraphMemoryUsedHigh, abi.GraphMemoryReservedHigh} {
		if err := d.graphMemory("Device.ResetGraphMemoryHigh", d.drv.api.cuDeviceSetGraphMemAttribute, attr, new(int)); err != nil {
			return err
		}
	}
	return nil
}

func (d *device) TrimGraphMemory() error {
	return d.drv.do("Device.TrimGraphMemory", func() status { return d.drv.api.cuDeviceGraphMemTrim(d.raw) }, nil)
}
