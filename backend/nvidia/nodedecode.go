//go:build linux && cgo

package nvidia

import (
	"cmp"
	"maps"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

const opParams = "Node.Params"

// findHandle returns the open handle below h that matches.
func findHandle[T own](h *handle, match func(T) bool) (v T, ok bool) {
	if v, ok = h.self.(T); ok && match(v) {
		return v, true
	}
	h.mu.Lock()
	children := slices.Collect(maps.Keys(h.children))
	h.mu.Unlock()
	for _, child := range children {
		if v, ok = findHandle(child, match); ok {
			return v, true
		}
	}
	return v, false
}

func errForeign(op, what string) error {
	return errorf(op, cu.ErrInvalidHandle, "the node's %s is closed, or another library made it", what)
}

func (d *driver) eventOf(op string, raw abi.Event) (cu.Event, error) {
	if e, ok := findHandle(&d.handle, func(e *event) bool { return e.raw == raw }); ok {
		return e, nil
	}
	return nil, errForeign(op, "event")
}

// decode reads a node's parameters.
func (n *node) decode(a api) (cu.NodeParams, error) {
	kind, err := n.kind(a)
	if err != nil {
		return nil, err
	}
	switch kind {
	case cu.NodeKernel:
		return read(n, a.cuGraphKernelNodeGetParams, n.kernel)
	case cu.NodeCopy:
		return read(n, a.cuGraphMemcpyNodeGetParams, n.copy)
	case cu.NodeFill:
		return read(n, a.cuGraphMemsetNodeGetParams, func(c *abi.FillNode) (cu.NodeParams, error) {
			fill, _ := c.Get()
			return fill, nil
		})
	case cu.NodeHost:
		return read(n, a.cuGraphHostNodeGetParams, func(c *abi.HostNode) (cu.NodeParams, error) {
			if h, ok := findHostFunc(c.Data); ok && c.Func == hostFuncEntry() {
				return cu.HostNode{Func: h.f}, nil
			}
			return nil, errForeign(opParams, "function")
		})
	case cu.NodeChild:
		return read(n, a.cuGraphChildGraphNodeGetGraph, func(raw *abi.Graph) (_ cu.NodeParams, err error) {
			if n.child == nil {
				n.child, err = n.graph.owner.wrapGraph(opParams, n.base(), *raw, true)
			}
			return cu.ChildNode{Graph: n.child}, err
		})
	case cu.NodeEmpty:
		return cu.EmptyNode{}, nil
	case cu.NodeWait:
		return read(n, a.cuGraphEventWaitNodeGetEvent, func(raw *abi.Event) (cu.NodeParams, error) {
			e, err := n.graph.drv.eventOf(opParams, *raw)
			return cu.WaitNode{Event: e}, err
		})
	case cu.NodeRecord:
		return read(n, a.cuGraphEventRecordNodeGetEvent, func(raw *abi.Event) (cu.NodeParams, error) {
			e, err := n.graph.drv.eventOf(opParams, *raw)
			return cu.RecordNode{Event: e}, err
		})
	case cu.NodeAlloc:
		return read(n, a.cuGraphMemAllocNodeGetParams, allocParams)
	case cu.NodeFree:
		return read(n, a.cuGraphMemFreeNodeGetParams, func(ptr *cu.DevicePtr) (cu.NodeParams, error) { return cu.FreeNode{Ptr: *ptr}, nil })
	case cu.NodeMemOps:
		return read(n, a.cuGraphBatchMemOpNodeGetParams, memOpsParams)
	case cu.NodeConditional:
		return n.conditionalParams()
	default:
		return nil, errorf(opParams, cu.ErrNotSupported, "%v is a %v, for which package cu has no type", n, kind)
	}
}

func read[T any](n *node, get func(abi.Node, *T) status, convert func(*T) (cu.NodeParams, error)) (cu.NodeParams, error) {
	c := new(T)
	if err := n.check(get(n.raw, c)); err != nil {
		return nil, err
	}
	return convert(c)
}

func (n *node) kernel(k *abi.KernelNode) (cu.NodeParams, error) {
	var found any
	m, ok := findHandle(&n.graph.drv.handle, func(m *module) (has bool) {
		found, has = m.functions.Load(k.Function)
		return has
	})
	if !ok || !m.acquire() {
		return nil, errForeign(opParams, "kernel")
	}
	defer m.release()
	f := found.(*function)
	args, err := readArgs(f, k)
	config := cu.LaunchConfig{Grid: k.Grid.Get(), Block: k.Block.Get(), SharedBytes: int(k.Shared)}
	return cu.KernelNode{Function: f, Config: config, Args: cu.PackedArgs(args)}, err
}

// readArgs copies the arguments that a node holds, either one by one or packed.
func readArgs(f *function, k *abi.KernelNode) (packed []byte, err error) {
	if k.Params == 0 {
		var buffer uintptr
		var size int
		for at := k.Extra; at != 0 && *abi.At[uintptr](at) != abi.ExtraEnd; at += unsafe.Sizeof([2]uintptr{}) {
			if pair := abi.At[[2]uintptr](at); pair[0] == abi.ExtraBuffer {
				buffer = pair[1]
			} else {
				size = *abi.At[int](pair[1])
			}
		}
		return abi.Bytes(buffer, size), nil
	}
	params, err := f.readParams()
	for i, at := range unsafe.Slice(abi.At[uintptr](k.Params), len(params)) {
		packed = append(packed, make([]byte, params[i].Offset-len(packed))...)
		packed = append(packed, abi.Bytes(at, params[i].Size)...)
	}
	return packed, err
}

func (n *node) copy(c *abi.Memcpy3D) (cu.NodeParams, error) {
	dst, dstErr := n.side(c.Dst)
	src, srcErr := n.side(c.Src)
	return cu.CopyNode{Dst: dst, Src: src, Size: cu.Extent{Width: c.Width, Height: c.Height, Depth: c.Depth}}, cmp.Or(dstErr, srcErr)
}

func (n *node) side(s abi.Side3D) (cu.CopySide, error) {
	switch s.Type {
	case cu.MemoryArray:
		a, ok := findHandle(&n.graph.drv.handle, func(a *array) bool { return a.raw == abi.Array(s.Array) })
		if !ok {
			return nil, errForeign(opParams, "array")
		}
		return cu.ArrayPlace{Array: a, X: s.X, Y: s.Y, Z: s.Z}, nil
	case cu.MemoryHost:
		s.Device = cu.DevicePtr(s.Host)
	}
	return cu.Volume{Ptr: s.Device, Pitch: s.Pitch, Rows: s.Rows}.At(s.X, s.Y, s.Z), nil
}

func allocParams(c *abi.AllocNode) (cu.NodeParams, error) {
	p := cu.AllocNode{Bytes: c.Bytes, Ptr: c.Ptr}
	if c.GrantCount > 0 {
		p.Grants = abi.GrantsOf(unsafe.Slice(abi.At[abi.AccessDesc](c.Grants), c.GrantCount))
	}
	return p, nil
}

func memOpsParams(c *abi.MemOpsNode) (cu.NodeParams, error) {
	var p cu.MemOpsNode
	for _, entry := range unsafe.Slice(abi.At[abi.MemOp](c.Ops), c.Count) {
		op, ok := entry.Get()
		if !ok {
			return nil, errorf(opParams, cu.ErrNotSupported, "the node has a %v, for which package cu has no constructor", entry.Type)
		}
		p.Ops = append(p.Ops, op)
	}
	return p, nil
}
