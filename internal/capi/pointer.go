//go:build linux && cgo

package capi

import (
	"encoding/binary"
	"fmt"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/simext"
)

// answer is an attribute's value and its size in C.
type answer struct {
	value uint64
	size  int
}

func (a answer) store(at uintptr) {
	copy(abi.Bytes(at, a.size), binary.LittleEndian.AppendUint64(nil, a.value))
}

// noDevice is the ordinal that a card gives for memory that is not its own.
const noDevice = -2

// pointerAttr answers for ptr in a, which is zero if no allocation holds ptr.
func (c call) pointerAttr(attr abi.PointerAttr, a simext.Allocation, ptr cu.DevicePtr) (answer, error) {
	known := a.Type != 0
	only := func(cond bool, v uint64) uint64 { return uint64(abi.Bool(cond)) * v }
	switch attr {
	case abi.PointerContext:
		return answer{uint64(handleOf(a.Owner)), 8}, nil
	case abi.PointerMemoryType:
		return answer{uint64(a.Type), 4}, nil
	case abi.PointerDevicePointer:
		// With no context to ask about, any that can use the memory has it at ptr.
		protection := cu.ProtReadWrite
		var err error
		if live, none := c.context(0); none == nil {
			protection, err = ext.Protection(live.Context, ptr)
		}
		return answer{only(known && protection != cu.ProtNone, uint64(ptr)), 8}, err
	case abi.PointerHostPointer:
		return answer{only(onHost(a) || !known, uint64(ptr)), 8}, nil
	case abi.PointerBufferID:
		return answer{a.BufferID, 8}, nil
	case abi.PointerDeviceOrdinal:
		if !known {
			a.Device = noDevice
		}
		return answer{uint64(a.Device), 4}, nil
	case abi.PointerRangeStart:
		return answer{uint64(a.Base), 8}, nil
	case abi.PointerRangeSize:
		return answer{uint64(a.Bytes), 8}, nil
	case abi.PointerAccessFlags:
		gpu := a.Owner
		if live, err := c.context(0); err == nil {
			gpu = live.Context
		}
		if gpu == nil {
			return answer{0, 4}, nil
		}
		protection, err := ext.Protection(gpu, ptr)
		return answer{uint64(protection), 4}, err
	case abi.PointerSyncMemOps:
		return answer{only(a.SyncMemOps, 1), 4}, nil
	case abi.PointerIsManaged:
		return answer{only(a.Managed, 1), 4}, nil
	// cuda.h calls these boolean. One byte is safe whether the caller has a bool or a zeroed int.
	case abi.PointerMapped:
		return answer{only(known, 1), 1}, nil
	case abi.PointerLegacyIPCCapable:
		return answer{only(a.Exportable, 1), 1}, nil
	case abi.PointerRDMACapable, abi.PointerDecompressCapable:
		return answer{0, 1}, nil
	case abi.PointerAllowedHandleTypes:
		return answer{only(a.Shareable, uint64(abi.ShareFile)), 8}, nil
	case abi.PointerMemPool:
		var h abi.Pool
		if a.Pool == nil {
			return answer{0, 8}, nil
		}
		err := givePool(&h, false)(a.Pool, nil)
		return answer{uint64(h), 8}, err
	case abi.PointerMappingBase:
		return answer{uint64(a.Own.Ptr), 8}, nil
	case abi.PointerMappingSize:
		return answer{uint64(a.Own.Bytes), 8}, nil
	case abi.PointerP2PTokens, abi.PointerBlockID:
		return answer{}, c.unsupported(fmt.Sprintf("pointer attribute %d", attr))
	default:
		return answer{}, invalid("there is no pointer attribute %d", attr)
	}
}

func handleOf(gpu cu.Context) abi.Context {
	for _, live := range liveContexts() {
		if live.Context == gpu {
			return live.of.handle
		}
	}
	return 0
}

func (c call) cuPointerGetAttribute(value uintptr, attr abi.PointerAttr, ptr cu.DevicePtr) error {
	a, err := find(ptr)
	switch {
	case value == 0:
		return null("value")
	case err != nil:
		return err
	case attr == abi.PointerHostPointer && !onHost(a):
		return invalid("%v is device memory, which has no host address", ptr)
	}
	got, err := c.pointerAttr(attr, a, ptr)
	if err == nil && attr == abi.PointerDevicePointer {
		if _, err = c.context(0); err == nil && got.value == 0 {
			err = invalid("the kernels of the current context have no access to %v", ptr)
		}
	}
	if err == nil {
		got.store(value)
	}
	return err
}

const maxPointerAttrs = 1024

// Unlike the single form, this one takes an unknown address for pageable memory.
func (c call) cuPointerGetAttributes(count uint32, attrs *abi.PointerAttr, values *uintptr, ptr cu.DevicePtr) error {
	if count < 1 || count > maxPointerAttrs {
		return invalid("the count must be from 1 to %d, not %d", maxPointerAttrs, count)
	}
	a, _ := ext.Find(ptr)
	places := unsafe.Slice(values, count)
	answers := make([]answer, count)
	for i, attr := range unsafe.Slice(attrs, count) {
		if places[i] == 0 {
			return null(fmt.Sprintf("values[%d]", i))
		}
		if err := give(&answers[i])(c.pointerAttr(attr, a, ptr)); err != nil {
			return err
		}
	}
	for i, got := range answers {
		got.store(places[i])
	}
	return nil
}

func (c call) cuPointerSetAttribute(value unsafe.Pointer, attr abi.PointerAttr, ptr cu.DevicePtr) error {
	if attr != abi.PointerSyncMemOps {
		return invalid("pointer attribute %d cannot be set", attr)
	}
	return c.onOwner(ptr, func(gpu cu.Context) error { return gpu.SetSyncMemOps(ptr, *(*byte)(value) != 0) })
}
