package graph

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Action is what a node does, as far as updates and DOT need to know. It never changes, so clones and plans share it.
type Action struct {
	Kind cu.NodeType
	// Params is nil for the work of sim.Do.
	Params cu.NodeParams
	// Context is nil for a node that runs in the context of any stream.
	Context *vm.Context
	Launch  *command.Launch
	Attrs   []cu.LaunchAttr
	// Memory is what it allocates or frees.
	Memory *effect.Region
	// Condition steers a conditional node.
	Condition *command.Condition
	// Sides is what an update of a copy or a fill must not change.
	Sides [2]Residence
}

// Plain implements Payload.
func (a *Action) Plain() *Action { return a }

// Payload is an Action, and whatever else the driver needs to run it.
type Payload interface{ Plain() *Action }

// Residence is the kind of memory at an address, and whose it is.
type Residence struct {
	Pageable, Host, Array bool
	Context               *vm.Context
	Device                *device.Device
}

// Kinds holds each type's word in reports, and the function that adds it.
var Kinds = [...]struct{ Word, Call string }{
	cu.NodeKernel:      {"kernel", "cuGraphAddKernelNode"},
	cu.NodeCopy:        {"copy", "cuGraphAddMemcpyNode"},
	cu.NodeFill:        {"fill", "cuGraphAddMemsetNode"},
	cu.NodeHost:        {"host function", "cuGraphAddHostNode"},
	cu.NodeChild:       {"child graph", "cuGraphAddChildGraphNode"},
	cu.NodeEmpty:       {"join", "cuGraphAddEmptyNode"},
	cu.NodeWait:        {"event wait", "cuGraphAddEventWaitNode"},
	cu.NodeRecord:      {"event record", "cuGraphAddEventRecordNode"},
	cu.NodeAlloc:       {"allocation", "cuGraphAddMemAllocNode"},
	cu.NodeFree:        {"free", "cuGraphAddMemFreeNode"},
	cu.NodeMemOps:      {"memory operations", "cuGraphAddBatchMemOpNode"},
	cu.NodeConditional: {"conditional", "cuGraphAddNode"},
}

// Forbids says why a step that does old cannot do fresh instead, or returns "".
func Forbids(old, fresh *Action, flags cu.InstantiateFlags) (cu.UpdateReason, string) {
	if old.Kind != fresh.Kind {
		return cu.UpdateNodeTypeChanged, fmt.Sprintf("a %v cannot become a %v", old.Kind, fresh.Kind)
	}
	switch old.Kind {
	case cu.NodeKernel:
		return forbidsKernel(old, fresh, flags)
	case cu.NodeCopy, cu.NodeFill, cu.NodeMemOps:
		if old.Context != fresh.Context {
			return cu.UpdateParametersChanged, "a node cannot move to another context"
		}
		return cu.UpdateParametersChanged, forbidsOnMemory(old, fresh)
	case cu.NodeConditional:
		if a, b := old.Params.(cu.ConditionalNode), fresh.Params.(cu.ConditionalNode); a.Type != b.Type || a.Size != b.Size || old.Context != fresh.Context {
			return cu.UpdateParametersChanged, "a conditional node cannot change its type, its size or its context"
		}
	case cu.NodeAlloc, cu.NodeFree:
		if old.Memory != fresh.Memory {
			return cu.UpdateNotSupported, fmt.Sprintf("a %v cannot be changed", old.Kind)
		}
	}
	return 0, ""
}

func forbidsKernel(old, fresh *Action, flags cu.InstantiateFlags) (cu.UpdateReason, string) {
	switch a, b := old.Launch, fresh.Launch; {
	case old.Context != fresh.Context:
		return cu.UpdateUnsupportedFunction, "a kernel cannot be replaced by one of another context"
	case a == nil || b == nil:
	case a.Cooperative != b.Cooperative:
		return cu.UpdateAttributesChanged, "a kernel cannot start or cease to be cooperative"
	case flags&cu.InstantiateNodePriority != 0 && old.askedPriority() != fresh.askedPriority():
		return cu.UpdateAttributesChanged, fmt.Sprintf("under %v, a priority cannot change", cu.InstantiateNodePriority)
	}
	return 0, ""
}

// askedPriority returns a kernel's priority before it was clamped to the device's range.
func (a *Action) askedPriority() cu.Priority {
	for _, attr := range a.Attrs {
		if p, ok := attr.(cu.Priority); ok {
			return p
		}
	}
	return 0
}

func forbidsOnMemory(old, fresh *Action) string {
	if old.Sides != fresh.Sides {
		return "its memory must be of the same kind, context and device as before"
	}
	switch a := old.Params.(type) {
	case cu.CopyNode:
		b := fresh.Params.(cu.CopyNode)
		if (!IsLine(a.Size) || !IsLine(b.Size)) && a.Size != b.Size {
			return fmt.Sprintf("a copy of several rows cannot change its size from %v to %v", a.Size, b.Size)
		}
	case cu.FillNode:
		b := fresh.Params.(cu.FillNode)
		if a.Height != b.Height || a.Height > 1 && (a.Width != b.Width || a.Dst.Pitch != b.Dst.Pitch || a.Value.Size() != b.Value.Size()) {
			return "a fill cannot change its height, and one of several rows can change only its address and value"
		}
	case cu.MemOpsNode:
		if !slices.EqualFunc(a.Ops, fresh.Params.(cu.MemOpsNode).Ops, sameForm) {
			return "a batch can change only its addresses, values and comparisons"
		}
	}
	return ""
}

// IsLine reports whether a box has one row.
func IsLine(size cu.Extent) bool { return size.Height == 1 && size.Depth == 1 }

func sameForm(a, b cu.MemOp) bool {
	changed := a.Flags() ^ b.Flags()
	if a.Type() == cu.OpWait32 || a.Type() == cu.OpWait64 {
		changed &= uint32(cu.Flush)
	}
	return a.Type() == b.Type() && changed == 0
}
