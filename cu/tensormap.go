package cu

import "fmt"

// TensorMap is a CUtensorMap: how the bulk tensor copies of a kernel find a tensor in
// global memory. It is a plain value whose bytes differ between backends. Pass it as a
// kernel's argument, or copy it to device memory at a multiple of 64 bytes.
type TensorMap [128]byte

func (TensorMap) String() string { return "TensorMap" }

// TensorDesc describes a tensor of one to five dimensions, and the box of it that one
// copy moves. Every list starts with the dimension whose elements touch.
type TensorDesc struct {
	Type TensorType
	// Ptr is a multiple of 16, or of 32 with [Interleave32].
	Ptr DevicePtr
	// Dims has 1 to 2^32 elements for each dimension. Its length is the rank.
	Dims []int
	// Strides has the bytes of a step in each dimension but the first. They are
	// aligned as Ptr is, and below 2^40.
	Strides []int
	Box     TensorBox
	// Steps makes a copy take every nth element of each dimension, from 1 to 8. Nil is
	// all ones. The first counts only with an Interleave.
	Steps []int
	// Interleave needs three dimensions or more.
	Interleave Interleave
	// Swizzle is how rows lie in shared memory. With no Interleave, a row of the box
	// must fit its span. [Interleave32] needs [Swizzle32].
	Swizzle     Swizzle
	L2Promotion L2Promotion
	// Fill is what a load gives outside the tensor.
	Fill TensorFill
}

func (d TensorDesc) String() string {
	return fmt.Sprintf("{Type:%v Ptr:%v Dims:%v Strides:%v Box:%+v Steps:%v Interleave:%v Swizzle:%v L2Promotion:%v Fill:%v}",
		d.Type, d.Ptr, d.Dims, d.Strides, d.Box, d.Steps, d.Interleave, d.Swizzle, d.L2Promotion, d.Fill)
}

// CheckLengths refuses a descriptor with no box, or whose lists do not all fit one rank
// from 1 to 5, with [ErrInvalidValue]. The other rules are the driver's.
func (d TensorDesc) CheckLengths() (err error) {
	rank := len(d.Dims)
	if rank < 1 || rank > 5 {
		return errorf("", ErrInvalidValue, "the rank is %d; it must be from 1 to 5", rank)
	}
	check := func(name string, list []int, want int) {
		if err == nil && len(list) != want {
			err = errorf("", ErrInvalidValue, "%s has length %d; at rank %d it must have %d", name, len(list), rank, want)
		}
	}
	check("Strides", d.Strides, rank-1)
	if d.Steps != nil {
		check("Steps", d.Steps, rank)
	}
	switch box := d.Box.(type) {
	case TiledBox:
		check("Size", box.Size, rank)
	case Im2colBox:
		check("Lower", box.Lower, max(rank-2, 0))
		check("Upper", box.Upper, max(rank-2, 0))
	case Im2colWideBox:
	default:
		return errorf("", ErrInvalidValue, "the box is a %T; it must be a TiledBox, Im2colBox or Im2colWideBox", box)
	}
	return err
}

// TensorBox is what one copy moves: a [TiledBox], [Im2colBox] or [Im2colWideBox].
type TensorBox interface{ isTensorBox() }

// TiledBox has 1 to 256 elements in each dimension (cuTensorMapEncodeTiled). With no
// [Interleave], its rows are a multiple of 16 bytes.
type TiledBox struct{ Size []int }

// Im2colBox is a column of pixels from a batch of images, which is a tensor of three to
// five dimensions with the channels first and the image last (cuTensorMapEncodeIm2col).
type Im2colBox struct {
	// Lower and Upper move the first and the last corner of the part of an image that is
	// read, in each dimension between those two. They share 16 bits: an offset is from
	// -32768 to 32767 if there is one, -128 to 127 if two, and -16 to 15 if three.
	Lower, Upper []int
	// Channels is at most 256, and Pixels at most 1024.
	Channels, Pixels int
}

// Im2colWideBox is an [Im2colBox] that stays in one row (cuTensorMapEncodeIm2colWide,
// CUDA 12.8). It needs compute capability 10.0.
type Im2colWideBox struct {
	Lower, Upper     int
	Channels, Pixels int
	// W128 takes 128 pixels, whatever Pixels says.
	W128 bool
}

func (TiledBox) isTensorBox()      {}
func (Im2colBox) isTensorBox()     {}
func (Im2colWideBox) isTensorBox() {}

// TensorType is a CUtensorMapDataType.
//
//cu:enum
type TensorType int32

// The types of a tensor's elements. The last three are packed, and need compute capability 10.0.
const (
	TensorUint8        TensorType = 0  // CU_TENSOR_MAP_DATA_TYPE_UINT8
	TensorUint16       TensorType = 1  // CU_TENSOR_MAP_DATA_TYPE_UINT16
	TensorUint32       TensorType = 2  // CU_TENSOR_MAP_DATA_TYPE_UINT32
	TensorInt32        TensorType = 3  // CU_TENSOR_MAP_DATA_TYPE_INT32
	TensorUint64       TensorType = 4  // CU_TENSOR_MAP_DATA_TYPE_UINT64
	TensorInt64        TensorType = 5  // CU_TENSOR_MAP_DATA_TYPE_INT64
	TensorFloat16      TensorType = 6  // CU_TENSOR_MAP_DATA_TYPE_FLOAT16
	TensorFloat32      TensorType = 7  // CU_TENSOR_MAP_DATA_TYPE_FLOAT32
	TensorFloat64      TensorType = 8  // CU_TENSOR_MAP_DATA_TYPE_FLOAT64
	TensorBFloat16     TensorType = 9  // CU_TENSOR_MAP_DATA_TYPE_BFLOAT16
	TensorFloat32FTZ   TensorType = 10 // CU_TENSOR_MAP_DATA_TYPE_FLOAT32_FTZ
	TensorTFloat32     TensorType = 11 // CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
	TensorTFloat32FTZ  TensorType = 12 // CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ
	TensorUint4Align8  TensorType = 13 // CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B
	TensorUint4Align16 TensorType = 14 // CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B
	TensorUint6Align16 TensorType = 15 // CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B
)

// Size returns the bytes of one element, or 0 for a packed or unknown type.
func (t TensorType) Size() int {
	switch t {
	case TensorUint8:
		return 1
	case TensorUint16, TensorFloat16, TensorBFloat16:
		return 2
	case TensorUint32, TensorInt32, TensorFloat32, TensorFloat32FTZ, TensorTFloat32, TensorTFloat32FTZ:
		return 4
	case TensorUint64, TensorInt64, TensorFloat64:
		return 8
	default:
		return 0
	}
}

// Interleave is a CUtensorMapInterleave: the bytes of channels that lie together in a
// layout such as NC/8HWC8.
//
//cu:enum
type Interleave int32

// The interleaved layouts.
const (
	InterleaveNone Interleave = 0 // CU_TENSOR_MAP_INTERLEAVE_NONE
	Interleave16   Interleave = 1 // CU_TENSOR_MAP_INTERLEAVE_16B
	Interleave32   Interleave = 2 // CU_TENSOR_MAP_INTERLEAVE_32B
)

// Swizzle is a CUtensorMapSwizzle: the span of shared memory within which a copy
// permutes pieces of 16 bytes.
//
//cu:enum
type Swizzle int32

// The swizzles. Those with larger atoms need compute capability 10.0.
const (
	SwizzleNone           Swizzle = 0 // CU_TENSOR_MAP_SWIZZLE_NONE
	Swizzle32             Swizzle = 1 // CU_TENSOR_MAP_SWIZZLE_32B
	Swizzle64             Swizzle = 2 // CU_TENSOR_MAP_SWIZZLE_64B
	Swizzle128            Swizzle = 3 // CU_TENSOR_MAP_SWIZZLE_128B
	Swizzle128Atom32      Swizzle = 4 // CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B
	Swizzle128Atom32Flip8 Swizzle = 5 // CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B
	Swizzle128Atom64      Swizzle = 6 // CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B
)

// Span returns the bytes of the span, or 0 for [SwizzleNone] and an unknown one.
func (s Swizzle) Span() int {
	if s < Swizzle32 || s > Swizzle128Atom64 {
		return 0
	}
	return 16 << min(s, Swizzle128)
}

// L2Promotion is a CUtensorMapL2promotion: how many bytes the L2 cache fetches at once.
//
//cu:enum
type L2Promotion int32

// The sizes of a fetch.
const (
	L2PromotionNone L2Promotion = 0 // CU_TENSOR_MAP_L2_PROMOTION_NONE
	L2Promotion64   L2Promotion = 1 // CU_TENSOR_MAP_L2_PROMOTION_L2_64B
	L2Promotion128  L2Promotion = 2 // CU_TENSOR_MAP_L2_PROMOTION_L2_128B
	L2Promotion256  L2Promotion = 3 // CU_TENSOR_MAP_L2_PROMOTION_L2_256B
)

// TensorFill is a CUtensorMapFloatOOBfill.
//
//cu:enum
type TensorFill int32

// What lies outside a tensor. Only floating-point types have a NaN.
const (
	TensorFillZero TensorFill = 0 // CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE
	TensorFillNaN  TensorFill = 1 // CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA
)
