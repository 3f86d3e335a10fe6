package cu

import "fmt"

// Condition is a CUgraphConditionalHandle: a number that steers one [ConditionalNode].
// Pass it to a kernel, which sets the number with cudaGraphSetConditional. It lasts as
// long as its graph or what was instantiated from that.
type Condition uint64

// ConditionConfig says what a [Condition] holds as each launch of its graph begins. With
// the zero value that is undefined, so a kernel must set it ahead of its node.
type ConditionConfig struct {
	// Reset gives it the value Default (CU_GRAPH_COND_ASSIGN_DEFAULT).
	Reset   bool
	Default uint32
}

// ConditionalType is a CUgraphConditionalNodeType.
//
//cu:enum
type ConditionalType int32

// The ways in which a condition picks a body.
const (
	// ConditionalIf runs body 0 unless the condition is 0, and else body 1 if there is one.
	ConditionalIf ConditionalType = 0 // CU_GRAPH_COND_TYPE_IF
	// ConditionalWhile runs its one body for as long as the condition is not 0.
	ConditionalWhile ConditionalType = 1 // CU_GRAPH_COND_TYPE_WHILE
	// ConditionalSwitch runs the body whose index is the condition, if there is one.
	ConditionalSwitch ConditionalType = 2 // CU_GRAPH_COND_TYPE_SWITCH
)

// ConditionalNode runs graphs of its own as a condition says (CUDA 12.3; a second body
// needs 12.8). It cannot be changed, but the nodes of its bodies can.
//
// A body may have kernels, copies, fills, and empty, child and conditional nodes, all
// of the condition's context and with no array. [Graph.Instantiate] refuses anything else,
// and a condition that has no node, with [ErrInvalidValue]. Fill a body with [Graph.Add], or
// as [CaptureConfig.Into].
type ConditionalNode struct {
	Condition Condition
	Type      ConditionalType
	// Size is the number of bodies.
	Size int
	// Bodies is set by [Node.Params], and ignored by [Graph.Add]. They end with the node.
	Bodies []Graph
}

// NodeType implements [NodeParams].
func (ConditionalNode) NodeType() NodeType { return NodeConditional }

func (ConditionalNode) isNodeParams() {}

func (n ConditionalNode) String() string {
	return fmt.Sprintf("{Condition:%#x Type:%v Size:%d Bodies:%v}", uint64(n.Condition), n.Type, n.Size, n.Bodies)
}

// AddConditional adds a node to g, and returns it with its bodies, which are empty.
func AddConditional(g Graph, params ConditionalNode, deps ...Node) (Node, []Graph, error) {
	if g == nil {
		return nil, nil, nilHandle("cu.AddConditional", "graph")
	}
	n, err := g.Add(params, deps...)
	if err != nil {
		return nil, nil, err
	}
	added, err := n.Params()
	params, _ = added.(ConditionalNode)
	return n, params.Bodies, err
}
