//go:build linux && cgo

package nvidia

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

func (g *graph) NewCondition(config cu.ConditionConfig) (cu.Condition, error) {
	return edited(&g.handle, "Graph.NewCondition", func() (c cu.Condition, err error) {
		flags := uint32(abi.Bool(config.Reset)) * abi.ConditionReset
		err = g.check(g.api.cuGraphConditionalHandleCreate(&c, g.raw, g.api.context, config.Default, flags), nil)
		return c, err
	})
}

func (p *encoded) conditional(general *abi.AnyNode, v cu.ConditionalNode) error {
	general.Type, p.bodies = cu.NodeConditional, abi.NodeMember[abi.ConditionalNode](general)
	*p.bodies = abi.ConditionalNode{Condition: v.Condition, Type: v.Type, Size: toUint32(v.Size), Context: p.api.context}
	p.add = func(out *abi.Node, g abi.Graph, deps *abi.Node, count int) status {
		return p.api.cuGraphAddNode(out, g, deps, nil, count, general)
	}
	if v.Size < 0 || v.Size > maxBodies {
		return errorf(p.op, cu.ErrInvalidValue, "a node has at least 1 body and at most %d, not %d", maxBodies, v.Size)
	}
	return nil
}

// maxBodies keeps the driver from making graphs until the process has no memory left.
const maxBodies = 1 << 21

// keepBodies notes what the driver has said of a new conditional node, which it has no call to say again.
func (n *node) keepBodies(op string, c *abi.ConditionalNode) error {
	n.conditional = &cu.ConditionalNode{Condition: c.Condition, Type: c.Type, Size: int(c.Size)}
	for _, raw := range unsafe.Slice(abi.At[abi.Graph](c.Bodies), c.Size) {
		body, err := n.graph.owner.wrapGraph(op, n.base(), raw, true)
		if err != nil {
			return err
		}
		body.isBody, n.conditional.Bodies = true, append(n.conditional.Bodies, body)
	}
	return nil
}

func (n *node) conditionalParams() (cu.NodeParams, error) {
	if n.conditional == nil {
		return nil, errorf(opParams, cu.ErrNotSupported, "another library added %v, and the driver does not tell a conditional node's parameters", n)
	}
	params := *n.conditional
	params.Bodies = slices.Clone(params.Bodies)
	return params, nil
}

// bodies returns the graphs of a conditional node, and none for another.
func (n *node) bodies() (all []*graph) {
	if n.conditional != nil {
		for _, body := range n.conditional.Bodies {
			all = append(all, body.(*graph))
		}
	}
	return all
}

func (n *node) dropBodies() (err error) {
	for _, body := range n.bodies() {
		err = errors.Join(err, body.shut())
	}
	return err
}

// abandonBodies ends the captures into bodies that are about to be destroyed with h. It needs driver.graphs locked.
func (h *handle) abandonBodies() {
	for c := range h.drv.graphs.captures {
		for above := &c.graph.handle; above != nil && c.graph.isBody; above = above.parent {
			if above == h {
				_, _ = c.end(true) // that it was spoiled no longer matters
				break
			}
		}
	}
}
