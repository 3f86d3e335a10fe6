//go:build linux && cgo

package capi

import (
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

func (c call) cuGraphConditionalHandleCreate(out *cu.Condition, h abi.Graph, in abi.Context, value, flags uint32) error {
	return given(graphs, h, func(g *graph) error {
		if flags&^abi.ConditionReset != 0 {
			return invalid("the flags %#x hold an unknown one", flags)
		}
		return c.onContext(in, func(live *liveContext) error {
			return give(out)(ext.NewCondition(g.Graph, live.Context, cu.ConditionConfig{Reset: flags != 0, Default: value}))
		})
	})
}

func (c call) conditionalParams(m *abi.ConditionalNode) nodeParams {
	return c.in(m.Context, plain(cu.ConditionalNode{Condition: m.Condition, Type: m.Type, Size: int(m.Size)}, nil))
}

// giveBodies points C to the graphs of a new conditional node, in an array that lasts as long as the node.
func giveBodies(h abi.Node, m *abi.ConditionalNode) error {
	return given(nodes, h, func(n *node) error {
		params, err := n.Params()
		if err != nil {
			return err
		}
		var bodies []abi.Graph
		for _, body := range params.(cu.ConditionalNode).Bodies {
			bodies = append(bodies, graphOf(body).handle)
		}
		known.Lock()
		defer known.Unlock()
		n.bodies, m.Bodies = bodies, abi.Addr(&bodies[0])
		return nil
	})
}
