package abi

import "github.com/cutwin/cutwin/cu"

// Graph is the driver's handle to a graph.
type Graph uintptr

// GraphExec is the driver's handle to an executable graph.
type GraphExec uintptr

// Node is the driver's handle to a node.
type Node uintptr

// UserObject is the driver's handle to something of the caller's that graphs keep.
type UserObject uintptr

// EdgeData is a CUgraphEdgeData. All zeros are an ordinary edge.
type EdgeData struct {
	FromPort uint8    `c:"from_port"`
	ToPort   uint8    `c:"to_port"`
	Type     uint8    `c:"type"`
	Reserved [5]uint8 `c:"reserved"`
}

// EdgeProgrammatic is the Type of an edge whose end may wait for its start by griddepcontrol.wait.
const EdgeProgrammatic uint8 = 1 // CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC

// InstantiateParams is a CUDA_GRAPH_INSTANTIATE_PARAMS.
type InstantiateParams struct {
	Flags  uint64 `c:"flags"`
	Upload Stream `c:"hUploadStream"`
	Node   Node   `c:"hErrNode_out"`
	Result int32  `c:"result_out"`
}

// The flags of an instantiation that package cu leaves out.
const (
	InstantiateUpload       uint64 = 2 // CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD
	InstantiateDeviceLaunch uint64 = 4 // CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH
)

// The results of an instantiation.
const (
	InstantiateDone            int32 = 0 // CUDA_GRAPH_INSTANTIATE_SUCCESS
	InstantiateFailed          int32 = 1 // CUDA_GRAPH_INSTANTIATE_ERROR
	InstantiateBadStructure    int32 = 2 // CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE
	InstantiateUnusedCondition int32 = 5 // CUDA_GRAPH_INSTANTIATE_CONDITIONAL_HANDLE_UNUSED
)

// UpdateResult is a CUgraphExecUpdateResultInfo.
type UpdateResult struct {
	Reason cu.UpdateReason `c:"result"`
	Node   Node            `c:"errorNode"`
	From   Node            `c:"errorFromNode"`
}

// GraphMemoryAttr is a CUgraphMem_attribute.
type GraphMemoryAttr int32

// The sizes of a device's memory for graphs.
const (
	GraphMemoryUsed         GraphMemoryAttr = 0 // CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT
	GraphMemoryUsedHigh     GraphMemoryAttr = 1 // CU_GRAPH_MEM_ATTR_USED_MEM_HIGH
	GraphMemoryReserved     GraphMemoryAttr = 2 // CU_GRAPH_MEM_ATTR_RESERVED_MEM_CURRENT
	GraphMemoryReservedHigh GraphMemoryAttr = 3 // CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH
)

// GraphMemoryFields returns the field of m for each [GraphMemoryAttr].
func GraphMemoryFields(m *cu.GraphMemory) [4]*int {
	return [...]*int{
		GraphMemoryUsed: &m.Used, GraphMemoryUsedHigh: &m.UsedHigh,
		GraphMemoryReserved: &m.Reserved, GraphMemoryReservedHigh: &m.ReservedHigh,
	}
}

// The flags of calls on graphs and captures.
const (
	DotVerbose         uint32 = 1 // CU_GRAPH_DEBUG_DOT_FLAGS_VERBOSE
	CaptureSetNext     uint32 = 1 // CU_STREAM_SET_CAPTURE_DEPENDENCIES
	RecordExternal     uint32 = 1 // CU_EVENT_RECORD_EXTERNAL
	WaitExternal       uint32 = 1 // CU_EVENT_WAIT_EXTERNAL
	UserObjectUnsynced uint32 = 1 // CU_USER_OBJECT_NO_DESTRUCTOR_SYNC
	UserObjectMove     uint32 = 1 // CU_GRAPH_USER_OBJECT_MOVE
)
