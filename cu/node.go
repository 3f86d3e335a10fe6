package cu

// Node is one piece of work in a [Graph], and ends with it. Nodes compare with ==.
type Node interface {
	Labeled
	// Type returns what kind of node it is (cuGraphNodeGetType).
	Type() (NodeType, error)
	// Params returns what the node does (cuGraphKernelNodeGetParams and its kin).
	// A kernel's arguments come back packed, and need CUDA 12.4.
	Params() (NodeParams, error)
	// SetParams replaces that with parameters of the same type
	// (cuGraphKernelNodeSetParams and its kin). A kernel keeps the attributes that are
	// not given. An allocation, a free or a conditional node is [ErrNotSupported]; a child
	// needs CUDA 12.2.
	SetParams(params NodeParams) error
	// Dependencies returns the nodes that it runs after (cuGraphNodeGetDependencies).
	Dependencies() ([]Node, error)
	// Dependents returns those that run after it (cuGraphNodeGetDependentNodes).
	Dependents() ([]Node, error)
	// Attr returns an attribute of a kernel node (cuGraphKernelNodeGetAttribute). On
	// another node it is [ErrInvalidValue].
	Attr(id LaunchAttrID) (LaunchAttr, error)
	// SetAttr sets one (cuGraphKernelNodeSetAttribute). It fails as Attr does.
	SetAttr(attr LaunchAttr) error
	// CopyAttrs takes over those of src (cuGraphKernelNodeCopyAttributes). Anything
	// but two kernel nodes of one context is [ErrInvalidValue].
	CopyAttrs(src Node) error

	mustEmbedUnimplementedNode()
}

// NodeType is a CUgraphNodeType.
//
//cu:enum
type NodeType int32

// The types of node.
const (
	NodeKernel NodeType = 0  // CU_GRAPH_NODE_TYPE_KERNEL
	NodeCopy   NodeType = 1  // CU_GRAPH_NODE_TYPE_MEMCPY
	NodeFill   NodeType = 2  // CU_GRAPH_NODE_TYPE_MEMSET
	NodeHost   NodeType = 3  // CU_GRAPH_NODE_TYPE_HOST
	NodeChild  NodeType = 4  // CU_GRAPH_NODE_TYPE_GRAPH
	NodeEmpty  NodeType = 5  // CU_GRAPH_NODE_TYPE_EMPTY
	NodeWait   NodeType = 6  // CU_GRAPH_NODE_TYPE_WAIT_EVENT
	NodeRecord NodeType = 7  // CU_GRAPH_NODE_TYPE_EVENT_RECORD
	NodeAlloc  NodeType = 10 // CU_GRAPH_NODE_TYPE_MEM_ALLOC
	NodeFree   NodeType = 11 // CU_GRAPH_NODE_TYPE_MEM_FREE
	NodeMemOps NodeType = 12 // CU_GRAPH_NODE_TYPE_BATCH_MEM_OP

	NodeConditional NodeType = 13 // CU_GRAPH_NODE_TYPE_CONDITIONAL
)

// NodeParams is what a node does, by value: a [KernelNode], [CopyNode], [FillNode],
// [HostNode], [ChildNode], [EmptyNode], [WaitNode], [RecordNode], [AllocNode],
// [FreeNode], [MemOpsNode] or [ConditionalNode].
type NodeParams interface {
	// NodeType returns the type of node that takes these parameters.
	NodeType() NodeType
	isNodeParams()
}

// KernelNode is a [Stream.Launch]. Nil Args are no arguments. [Node.Params] leaves
// Config.Attrs empty: see [Node.Attr].
type KernelNode struct {
	Function Function
	Config   LaunchConfig
	Args     *Args
}

// CopyNode is a [Stream.Copy3D] or [Stream.CopyArray].
type CopyNode struct {
	Dst, Src CopySide
	Size     Extent
}

// LinearCopy returns the node for a [Stream.Copy].
func LinearCopy(dst, src DevicePtr, bytes int) CopyNode {
	return CopyNode{Dst: Volume{Ptr: dst}, Src: Volume{Ptr: src}, Size: Extent{Width: bytes, Height: 1, Depth: 1}}
}

// FillNode is a [Stream.Fill2D]. With one row, it takes any pitch.
type FillNode struct {
	Dst           Plane
	Value         Pattern
	Width, Height int
}

// HostNode is a [Stream.HostFunc].
type HostNode struct{ Func func() }

// ChildNode runs a graph, which the node copies. The graph that [Node.Params]
// returns is that copy, which ends with the node.
type ChildNode struct{ Graph Graph }

// EmptyNode does nothing. It joins many nodes with few edges.
type EmptyNode struct{}

// WaitNode is a [Stream.WaitEvent] for what the event stands for at each launch.
type WaitNode struct{ Event Event }

// RecordNode is a [Stream.Record].
type RecordNode struct{ Event Event }

// AllocNode allocates memory at each launch, always at the same address, on the
// device of the graph's context.
type AllocNode struct {
	Bytes int
	// Grants open the memory to other devices. There may be as many as devices.
	Grants []Grant
	// Ptr is set by [Node.Params], and ignored by [Graph.Add].
	Ptr DevicePtr
}

// FreeNode frees the memory of an [AllocNode].
type FreeNode struct{ Ptr DevicePtr }

// MemOpsNode is a [Stream.MemOps].
type MemOpsNode struct{ Ops []MemOp }

// NodeType implements [NodeParams].
func (KernelNode) NodeType() NodeType { return NodeKernel }

// NodeType implements [NodeParams].
func (CopyNode) NodeType() NodeType { return NodeCopy }

// NodeType implements [NodeParams].
func (FillNode) NodeType() NodeType { return NodeFill }

// NodeType implements [NodeParams].
func (HostNode) NodeType() NodeType { return NodeHost }

// NodeType implements [NodeParams].
func (ChildNode) NodeType() NodeType { return NodeChild }

// NodeType implements [NodeParams].
func (EmptyNode) NodeType() NodeType { return NodeEmpty }

// NodeType implements [NodeParams].
func (WaitNode) NodeType() NodeType { return NodeWait }

// NodeType implements [NodeParams].
func (RecordNode) NodeType() NodeType { return NodeRecord }

// NodeType implements [NodeParams].
func (AllocNode) NodeType() NodeType { return NodeAlloc }

// NodeType implements [NodeParams].
func (FreeNode) NodeType() NodeType { return NodeFree }

// NodeType implements [NodeParams].
func (MemOpsNode) NodeType() NodeType { return NodeMemOps }

func (KernelNode) isNodeParams() {}
func (CopyNode) isNodeParams()   {}
func (FillNode) isNodeParams()   {}
func (HostNode) isNodeParams()   {}
func (ChildNode) isNodeParams()  {}
func (EmptyNode) isNodeParams()  {}
func (WaitNode) isNodeParams()   {}
func (RecordNode) isNodeParams() {}
func (AllocNode) isNodeParams()  {}
func (FreeNode) isNodeParams()   {}
func (MemOpsNode) isNodeParams() {}
