package cu

import (
	"fmt"
	"io"
)

// Graph is work and the order between it, to be instantiated once and launched
// many times. A node of another graph is [ErrInvalidValue], and a refused call changes
// nothing. No method waits for device work.
//
// A graph with an [AllocNode] or a [FreeNode] cannot lose nodes or edges, be cloned or
// be a child, and has one [GraphExec] at a time. The last three hold for one with a
// [ConditionalNode] too.
type Graph interface {
	Labeled
	// Add adds a node that runs after deps (cuGraphAddKernelNode and its kin). It
	// refuses what the same call on a stream would, and a copy or fill of size zero.
	Add(params NodeParams, deps ...Node) (Node, error)
	// NewCondition makes a condition for one [ConditionalNode] of this graph, or of a body
	// within it (cuGraphConditionalHandleCreate, CUDA 12.3).
	NewCondition(config ConditionConfig) (Condition, error)
	// Remove destroys a node with its edges (cuGraphDestroyNode). During a capture it
	// is [ErrIllegalState], and in a graph with allocation or free nodes
	// [ErrNotSupported].
	Remove(node Node) error
	// Connect adds edges (cuGraphAddDependencies). One that is there already is
	// [ErrInvalidValue]. A cycle is refused by Instantiate.
	Connect(edges ...Edge) error
	// Disconnect removes edges (cuGraphRemoveDependencies). One that is not there is
	// [ErrInvalidValue].
	Disconnect(edges ...Edge) error
	// Nodes returns every node (cuGraphGetNodes).
	Nodes() ([]Node, error)
	// Roots returns the nodes that depend on none (cuGraphGetRootNodes).
	Roots() ([]Node, error)
	// Edges returns every edge (cuGraphGetEdges).
	Edges() ([]Edge, error)
	// Clone returns a copy (cuGraphClone). With allocation or free nodes it is
	// [ErrNotSupported].
	Clone() (Graph, error)
	// CloneOf returns the node of this clone that was copied from original
	// (cuGraphNodeFindInClone). If there is none it is [ErrInvalidValue].
	CloneOf(original Node) (Node, error)
	// Instantiate returns the graph as it is now, ready to launch
	// (cuGraphInstantiateWithFlags). A cycle or an unknown flag is [ErrInvalidValue]. With
	// allocation or free nodes, a second open [GraphExec] is [ErrNotSupported].
	Instantiate(flags InstantiateFlags) (GraphExec, error)
	// WriteDOT writes the graph for Graphviz (cuGraphDebugDotPrint). The text
	// differs between backends.
	WriteDOT(w io.Writer, verbose bool) error
	// Close destroys the graph and its nodes, but nothing instantiated from it
	// (cuGraphDestroy). While a capture or a child node has it, it is [ErrIllegalState].
	Close() error

	mustEmbedUnimplementedGraph()
}

// Edge makes To run after From.
type Edge struct{ From, To Node }

func (e Edge) String() string { return fmt.Sprintf("{From:%v To:%v}", e.From, e.To) }

// GraphExec is an instantiated graph. Its methods take nodes of the graph that it
// was made from, and a change holds for later launches only.
type GraphExec interface {
	Labeled
	// Flags returns how it was instantiated (cuGraphExecGetFlags).
	Flags() (InstantiateFlags, error)
	// Update takes over the parameters of a graph of the same shape
	// (cuGraphExecUpdate). Any other is [ErrGraphExecUpdateFailure], whose cause is
	// an [*UpdateError].
	Update(from Graph) error
	// SetParams changes one node (cuGraphExecKernelNodeSetParams and its kin). What
	// Update would refuse is [ErrInvalidValue], as are attributes, a copy of
	// several rows, and a child graph whose nodes were made in another order.
	SetParams(node Node, params NodeParams) error
	// SetEnabled makes a kernel, copy or fill node do nothing, or its work again
	// (cuGraphNodeSetEnabled). Another node is [ErrInvalidValue].
	SetEnabled(node Node, enabled bool) error
	// Enabled reports what SetEnabled set (cuGraphNodeGetEnabled).
	Enabled(node Node) (bool, error)
	// Close returns at once; pending launches still run (cuGraphExecDestroy). If a
	// capture's mode forbids it, it is [ErrStreamCaptureUnsupported] and closes nothing.
	Close() error

	mustEmbedUnimplementedGraphExec()
}

// InstantiateFlags is a set of CUgraphInstantiate_flags.
//
//cu:flags
type InstantiateFlags uint32

// The options for [Graph.Instantiate].
const (
	InstantiateAutoFree     InstantiateFlags = 1 // CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH
	InstantiateNodePriority InstantiateFlags = 8 // CUDA_GRAPH_INSTANTIATE_FLAG_USE_NODE_PRIORITY
)

// UpdateError says why [GraphExec.Update] refused a graph.
type UpdateError struct {
	Reason UpdateReason
	// Node is the one of the new graph that does not match, and From the dependency
	// of it that does not. Either may be nil.
	Node, From Node
}

func (e *UpdateError) Error() string {
	if e.Node == nil {
		return e.Reason.String()
	}
	return fmt.Sprintf("%v at %v", e.Reason, e.Node)
}

// UpdateReason is a CUgraphExecUpdateResult.
//
//cu:enum
type UpdateReason int32

// The reasons to refuse an update.
const (
	UpdateFailed              UpdateReason = 1 // CU_GRAPH_EXEC_UPDATE_ERROR
	UpdateTopologyChanged     UpdateReason = 2 // CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED
	UpdateNodeTypeChanged     UpdateReason = 3 // CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED
	UpdateFunctionChanged     UpdateReason = 4 // CU_GRAPH_EXEC_UPDATE_ERROR_FUNCTION_CHANGED
	UpdateParametersChanged   UpdateReason = 5 // CU_GRAPH_EXEC_UPDATE_ERROR_PARAMETERS_CHANGED
	UpdateNotSupported        UpdateReason = 6 // CU_GRAPH_EXEC_UPDATE_ERROR_NOT_SUPPORTED
	UpdateUnsupportedFunction UpdateReason = 7 // CU_GRAPH_EXEC_UPDATE_ERROR_UNSUPPORTED_FUNCTION_CHANGE
	UpdateAttributesChanged   UpdateReason = 8 // CU_GRAPH_EXEC_UPDATE_ERROR_ATTRIBUTES_CHANGED
)

// GraphMemory is the bytes that graphs' allocation nodes hold on a device.
type GraphMemory struct{ Used, UsedHigh, Reserved, ReservedHigh int }

func (m GraphMemory) String() string {
	return fmt.Sprintf("{Used:%d UsedHigh:%d Reserved:%d ReservedHigh:%d}", m.Used, m.UsedHigh, m.Reserved, m.ReservedHigh)
}
