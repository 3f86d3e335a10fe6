package abi

import (
	"unsafe"

	"github.com/cutwin/cutwin/cu"
)

// The types of node that package cu leaves out.
const (
	NodeSemaphoreSignal cu.NodeType = 8 // CU_GRAPH_NODE_TYPE_EXT_SEMAS_SIGNAL
	NodeSemaphoreWait   cu.NodeType = 9 // CU_GRAPH_NODE_TYPE_EXT_SEMAS_WAIT
)

// AnyNode is a CUgraphNodeParams. [NodeMember] reaches the members of its union.
type AnyNode struct {
	Type      cu.NodeType `c:"type"`
	Reserved0 [3]int32    `c:"reserved0"`
	Union     [29]uint64  `c:"reserved1"`
	Reserved2 uint64      `c:"reserved2"`
}

// NodeMember returns a member of the union, all of which are at its start.
func NodeMember[T any](n *AnyNode) *T { return (*T)(unsafe.Pointer(&n.Union)) }

// OldKernelNode is a CUDA_KERNEL_NODE_PARAMS_v1.
type OldKernelNode struct {
	Function Function `c:"func"`
	Grid     Dim3     `c:"gridDim"`
	Block    Dim3     `c:"blockDim"`
	Shared   uint32   `c:"sharedMemBytes"`
	Params   uintptr  `c:"kernelParams"`
	Extra    uintptr  `c:"extra"`
}

// KernelNode is a CUDA_KERNEL_NODE_PARAMS.
type KernelNode struct {
	Function Function `c:"func"`
	Grid     Dim3     `c:"gridDim"`
	Block    Dim3     `c:"blockDim"`
	Shared   uint32   `c:"sharedMemBytes"`
	Params   uintptr  `c:"kernelParams"`
	Extra    uintptr  `c:"extra"`
	Kernel   Kernel   `c:"kern"`
	Context  Context  `c:"ctx"`
}

// New returns the same parameters in today's form.
func (k *OldKernelNode) New() *KernelNode {
	return &KernelNode{Function: k.Function, Grid: k.Grid, Block: k.Block, Shared: k.Shared, Params: k.Params, Extra: k.Extra}
}

// Old returns the same parameters in the form before CUDA 12.
func (k *KernelNode) Old() OldKernelNode {
	return OldKernelNode{Function: k.Function, Grid: k.Grid, Block: k.Block, Shared: k.Shared, Params: k.Params, Extra: k.Extra}
}

// CopyNode is a CUDA_MEMCPY_NODE_PARAMS.
type CopyNode struct {
	Flags    int32    `c:"flags"`
	Reserved int32    `c:"reserved"`
	Context  Context  `c:"copyCtx"`
	Copy     Memcpy3D `c:"copyParams"`
}

// FillNode is a CUDA_MEMSET_NODE_PARAMS.
type FillNode struct {
	Dst     cu.DevicePtr `c:"dst"`
	Pitch   int          `c:"pitch"`
	Value   uint32       `c:"value"`
	Element uint32       `c:"elementSize"`
	Width   int          `c:"width"`
	Height  int          `c:"height"`
}

// FillNodeOf returns C's form of p.
func FillNodeOf(p cu.FillNode) FillNode {
	return FillNode{p.Dst.Ptr, p.Dst.Pitch, p.Value.Value(), uint32(p.Value.Size()), p.Width, p.Height}
}

// Get returns Go's form of f. It is not ok if no element has that size.
func (f *FillNode) Get() (p cu.FillNode, ok bool) {
	p = cu.FillNode{Dst: cu.Plane{Ptr: f.Dst, Pitch: f.Pitch}, Width: f.Width, Height: f.Height}
	switch f.Element {
	case 1:
		p.Value = cu.Pattern8(uint8(f.Value))
	case 2:
		p.Value = cu.Pattern16(uint16(f.Value))
	case 4:
		p.Value = cu.Pattern32(f.Value)
	default:
		return p, false
	}
	return p, true
}

// PlacedFillNode is a CUDA_MEMSET_NODE_PARAMS_v2, which starts as a [FillNode] does.
type PlacedFillNode struct {
	_       FillNode
	Context Context `c:"ctx"`
}

// HostNode is a CUDA_HOST_NODE_PARAMS.
type HostNode struct {
	Func uintptr `c:"fn"`
	Data uintptr `c:"userData"`
}

// ChildNode is a CUDA_CHILD_GRAPH_NODE_PARAMS.
type ChildNode struct {
	Graph     Graph `c:"graph"`
	Ownership int32 `c:"ownership"`
}

// MemOpsNode is a CUDA_BATCH_MEM_OP_NODE_PARAMS.
type MemOpsNode struct {
	Context Context `c:"ctx"`
	Count   uint32  `c:"count"`
	Ops     uintptr `c:"paramArray"`
	Flags   uint32  `c:"flags"`
}

// AllocNode is a CUDA_MEM_ALLOC_NODE_PARAMS.
type AllocNode struct {
	Pool       PoolProps    `c:"poolProps"`
	Grants     uintptr      `c:"accessDescs"`
	GrantCount int          `c:"accessDescCount"`
	Bytes      int          `c:"bytesize"`
	Ptr        cu.DevicePtr `c:"dptr"`
}

// ConditionalNode is a CUDA_CONDITIONAL_NODE_PARAMS.
type ConditionalNode struct {
	Condition cu.Condition       `c:"handle"`
	Type      cu.ConditionalType `c:"type"`
	Size      uint32             `c:"size"`
	Bodies    uintptr            `c:"phGraph_out"`
	Context   Context            `c:"ctx"`
}

// ConditionReset is the one flag of a condition.
const (
	ConditionReset uint32 = 1 // CU_GRAPH_COND_ASSIGN_DEFAULT
)
