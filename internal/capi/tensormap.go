//go:build linux && cgo

package capi

import (
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

func tensorList[T int32 | uint32 | uint64](first *T, n int) []int {
	list := make([]int, max(n, 0))
	for i, v := range unsafe.Slice(first, len(list)) {
		list[i] = int(v)
	}
	return list
}

// tensorMap stores what the current context makes.
func (c call) tensorMap(out *cu.TensorMap, encode func(cu.Context) (cu.TensorMap, error)) error {
	return c.inContext(func(gpu cu.Context) error {
		if abi.Addr(out)%abi.TensorMapAlign != 0 {
			return invalid("the tensor map is at %#x, which is no multiple of %d", abi.Addr(out), abi.TensorMapAlign)
		}
		return give(out)(encode(gpu))
	})
}

// encode reads the lists once it knows that the rank is sound.
func (c call) encode(out *cu.TensorMap, desc cu.TensorDesc, rank uint32, dims, strides *uint64, steps *uint32, box func(rank int) cu.TensorBox) error {
	return c.tensorMap(out, func(gpu cu.Context) (cu.TensorMap, error) {
		switch {
		case rank < 1 || rank > 5:
			return cu.TensorMap{}, invalid("the rank is %d; it must be from 1 to 5", rank)
		case strides == nil && rank > 1:
			return cu.TensorMap{}, null("strides")
		}
		n := int(rank)
		desc.Dims, desc.Strides, desc.Steps, desc.Box = tensorList(dims, n), tensorList(strides, n-1), tensorList(steps, n), box(n)
		return gpu.EncodeTensorMap(desc)
	})
}

func (c call) cuTensorMapEncodeTiled(out *cu.TensorMap, kind cu.TensorType, rank uint32, ptr uintptr, dims, strides *uint64, box, steps *uint32,
	interleave cu.Interleave, swizzle cu.Swizzle, promotion cu.L2Promotion, fill cu.TensorFill,
) error {
	desc := cu.TensorDesc{Type: kind, Ptr: cu.DevicePtr(ptr), Interleave: interleave, Swizzle: swizzle, L2Promotion: promotion, Fill: fill}
	return c.encode(out, desc, rank, dims, strides, steps, func(rank int) cu.TensorBox { return cu.TiledBox{Size: tensorList(box, rank)} })
}

func (c call) cuTensorMapEncodeIm2col(out *cu.TensorMap, kind cu.TensorType, rank uint32, ptr uintptr, dims, strides *uint64, lower, upper *int32,
	channels, pixels uint32, steps *uint32, interleave cu.Interleave, swizzle cu.Swizzle, promotion cu.L2Promotion, fill cu.TensorFill,
) error {
	desc := cu.TensorDesc{Type: kind, Ptr: cu.DevicePtr(ptr), Interleave: interleave, Swizzle: swizzle, L2Promotion: promotion, Fill: fill}
	return c.encode(out, desc, rank, dims, strides, steps, func(rank int) cu.TensorBox {
		return cu.Im2colBox{Lower: tensorList(lower, rank-2), Upper: tensorList(upper, rank-2), Channels: int(channels), Pixels: int(pixels)}
	})
}

func (c call) cuTensorMapEncodeIm2colWide(out *cu.TensorMap, kind cu.TensorType, rank uint32, ptr uintptr, dims, strides *uint64, lower, upper int32,
	channels, pixels uint32, steps *uint32, interleave cu.Interleave, mode int32, swizzle cu.Swizzle, promotion cu.L2Promotion, fill cu.TensorFill,
) error {
	desc := cu.TensorDesc{Type: kind, Ptr: cu.DevicePtr(ptr), Interleave: interleave, Swizzle: swizzle, L2Promotion: promotion, Fill: fill}
	return c.encode(out, desc, rank, dims, strides, steps, func(int) cu.TensorBox {
		return cu.Im2colWideBox{Lower: int(lower), Upper: int(upper), Channels: int(channels), Pixels: int(pixels), W128: mode == abi.WideW128}
	})
}

func (c call) cuTensorMapReplaceAddress(m *cu.TensorMap, ptr uintptr) error {
	return c.tensorMap(m, func(gpu cu.Context) (cu.TensorMap, error) { return gpu.ReplaceTensorAddress(*m, cu.DevicePtr(ptr)) })
}
