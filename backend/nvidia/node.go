//go:build linux && cgo

package nvidia

import (
	"errors"
	"fmt"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/label"
)

// node has no guard of its own: it lasts as long as its graph, unless it is removed.
type node struct {
	cu.UnimplementedNode
	graph   *graph
	raw     abi.Node
	id      uint64
	label   label.Text
	removed bool
	// child is the graph of a child node, once Params has returned it.
	child *graph
	// conditional is set for a conditional node that this backend added.
	conditional *cu.ConditionalNode
}

func (n *node) base() *handle         { return &n.graph.handle }
func (n *node) As(target any) bool    { return as(n, target) }
func (n *node) Label() string         { return n.label.Get() }
func (n *node) SetLabel(label string) { n.label.Set(label) }
func (n *node) String() string        { return n.label.Name("node", n.id) }

// present needs driver.graphs locked. A graph that is held may have been closed
// because its child node is gone.
func (n *node) present(op string) error {
	if n.removed || n.graph.closed() {
		return errorf(op, cu.ErrInvalidHandle, "%v was removed", n)
	}
	return n.graph.intact(op)
}

func (n *node) dropChild() error {
	child := n.child
	if n.child = nil; child == nil {
		return nil
	}
	return child.shut()
}

// withNodes is edit for a call on h that names nodes.
func (h *handle) withNodes(op string, args []cu.Node, body func([]abi.Node) error) error {
	nodes, raws := make([]*node, len(args)), make([]abi.Node, len(args))
	held := 0
	defer func() {
		for _, n := range nodes[:held] {
			n.graph.release()
		}
	}()
	for i, arg := range args {
		n, err := hold[*node](h, op, arg, "node")
		if err != nil {
			return err
		}
		nodes[i], raws[i], held = n, n.raw, i+1
	}
	return h.edit(op, func() error {
		for _, n := range nodes {
			if err := n.present(op); err != nil {
				return err
			}
		}
		return body(raws)
	})
}

// onNode is edited for a call on n.
func onNode[T any](n *node, op string, body func(a api) (T, error)) (T, error) {
	return edited(n.base(), op, func() (v T, err error) {
		if err := n.present(op); err != nil {
			return v, err
		}
		return body(n.graph.api)
	})
}

func (n *node) check(st status) error { return n.graph.check(st, n.String) }

func (n *node) Type() (cu.NodeType, error) { return onNode(n, "Node.Type", n.kind) }

func (n *node) kind(a api) (kind cu.NodeType, err error) {
	err = n.check(a.cuGraphNodeGetType(n.raw, &kind))
	return kind, err
}

func (n *node) Params() (cu.NodeParams, error) { return onNode(n, opParams, n.decode) }

func (n *node) SetParams(params cu.NodeParams) error {
	g := n.graph
	return g.withParams("Node.SetParams", params, []cu.Node{n}, func(p *encoded, _ []abi.Node) error {
		if err := p.attachTo(g); err != nil {
			return err
		}
		if err := g.check(p.set(n.raw), p.String); err != nil {
			return err
		}
		return errors.Join(p.setAttrs(n.raw), n.dropChild())
	})
}

func (n *node) Attr(id cu.LaunchAttrID) (cu.LaunchAttr, error) {
	const op = "Node.Attr"
	return onNode(n, op, func(a api) (cu.LaunchAttr, error) {
		attr := &abi.LaunchAttr{ID: id}
		if err := n.graph.check(a.cuGraphKernelNodeGetAttribute(n.raw, id, &attr.Value), id.String); err != nil {
			return nil, err
		}
		return attr.Get(func(raw abi.Event) (cu.Event, error) { return n.graph.drv.eventOf(op, raw) })
	})
}

// nodeAttr returns C's form of an attribute of a node, none of which has an event.
func nodeAttr(op string, attr cu.LaunchAttr) (*abi.LaunchAttr, error) {
	a := new(abi.LaunchAttr)
	return a, a.Set(attr, func(cu.Event) (abi.Event, error) {
		return 0, errorf(op, cu.ErrInvalidValue, "a node has no %v", attr.LaunchAttrID())
	})
}

func (n *node) SetAttr(attr cu.LaunchAttr) error {
	const op = "Node.SetAttr"
	g := n.graph
	return g.withNodes(op, []cu.Node{n}, func([]abi.Node) error {
		a, err := nodeAttr(op, attr)
		if err != nil {
			return err
		}
		return g.check(g.api.cuGraphKernelNodeSetAttribute(n.raw, a.ID, &a.Value), func() string { return fmt.Sprintf("%v = %v", a.ID, attr) })
	})
}

func (n *node) CopyAttrs(src cu.Node) error {
	return n.graph.withNodes("Node.CopyAttrs", []cu.Node{n, src}, func(raws []abi.Node) error {
		return n.check(n.graph.api.cuGraphKernelNodeCopyAttributes(n.raw, raws[1]))
	})
}
