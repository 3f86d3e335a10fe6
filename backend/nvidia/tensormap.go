//go:build linux && cgo

package nvidia

import (
	"errors"
	"math"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

// alignedMap is room for a tensor map at an address that the driver accepts.
type alignedMap [len(cu.TensorMap{}) + abi.TensorMapAlign]byte

func (a *alignedMap) get() *cu.TensorMap { return (*cu.TensorMap)(a[-abi.Addr(a)%abi.TensorMapAlign:]) }

// newTensorMap is not inlined, so that the map is on the heap, where it does not move.
//
//go:noinline
func newTensorMap() *cu.TensorMap { return new(alignedMap).get() }

// narrow converts a number so that one which does not fit is still refused.
func narrow[T int32 | uint32 | uint64](v int) T {
	if int(T(v)) != v {
		return math.MaxInt32
	}
	return T(v)
}

// tensorList converts a list of up to five numbers, and fills it with ones.
func tensorList[T int32 | uint32 | uint64](values []int) *T {
	list := [...]T{1, 1, 1, 1, 1}
	for i, v := range values {
		list[i] = narrow[T](v)
	}
	return &list[0]
}

func (c *gpuContext) EncodeTensorMap(d cu.TensorDesc) (cu.TensorMap, error) {
	const op = "Context.EncodeTensorMap"
	if e := (*cu.Error)(nil); errors.As(d.CheckLengths(), &e) {
		return cu.TensorMap{}, c.guard(op, func() error { return errorf(op, e.Code, "%s", e.Detail) })
	}
	m, rank, ptr := newTensorMap(), uint32(len(d.Dims)), uintptr(d.Ptr)
	dims, strides, steps := tensorList[uint64](d.Dims), tensorList[uint64](d.Strides), tensorList[uint32](d.Steps)
	err := c.do(op, func() (st status) {
		switch box := d.Box.(type) {
		case cu.TiledBox:
			st = c.api.cuTensorMapEncodeTiled(m, d.Type, rank, ptr, dims, strides, tensorList[uint32](box.Size),
				steps, d.Interleave, d.Swizzle, d.L2Promotion, d.Fill)
		case cu.Im2colBox:
			st = c.api.cuTensorMapEncodeIm2col(m, d.Type, rank, ptr, dims, strides, tensorList[int32](box.Lower), tensorList[int32](box.Upper),
				narrow[uint32](box.Channels), narrow[uint32](box.Pixels), steps, d.Interleave, d.Swizzle, d.L2Promotion, d.Fill)
		case cu.Im2colWideBox:
			mode := abi.WideW
			if box.W128 {
				mode = abi.WideW128
			}
			st = c.api.cuTensorMapEncodeIm2colWide(m, d.Type, rank, ptr, dims, strides, narrow[int32](box.Lower), narrow[int32](box.Upper),
				narrow[uint32](box.Channels), narrow[uint32](box.Pixels), steps, d.Interleave, mode, d.Swizzle, d.L2Promotion, d.Fill)
		}
		return st
	}, d.String)
	if err != nil {
		return cu.TensorMap{}, err
	}
	return *m, nil
}

func (c *gpuContext) ReplaceTensorAddress(from cu.TensorMap, ptr cu.DevicePtr) (cu.TensorMap, error) {
	m := newTensorMap()
	*m = from
	if err := c.do("Context.ReplaceTensorAddress", func() status { return c.api.cuTensorMapReplaceAddress(m, uintptr(ptr)) }, ptr.String); err != nil {
		return cu.TensorMap{}, err
	}
	return *m, nil
}
