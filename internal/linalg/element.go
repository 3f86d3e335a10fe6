package linalg

import (
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/half"
)

// number is a type in which arithmetic is done.
type number interface {
	float32 | float64 | complex64 | complex128
}

func bytesOf[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(*new(T))))
}

// as returns bytes, which must be aligned, as elements.
func as[T any](raw []byte) []T {
	return unsafe.Slice((*T)(unsafe.Pointer(unsafe.SliceData(raw))), len(raw)/int(unsafe.Sizeof(*new(T))))
}

// aligned returns bytes that can hold elements of any type.
func aligned(n int) []byte { return bytesOf(make([]uint64, (n+7)/8))[:n] }

type real64 interface {
	int8 | int32 | int64 | float32 | float64
}

func convert[D, S real64](dst []D, src []S) {
	for i, v := range src {
		dst[i] = D(v)
	}
}

func convertComplex[D, S complex64 | complex128](dst []D, src []S) {
	for i, v := range src {
		dst[i] = D(v)
	}
}

func decodeReal[T float32 | float64](dst []T, raw []byte, t Type) {
	switch t {
	case Float16:
		for i, h := range as[half.Float16](raw) {
			dst[i] = T(h.Float32())
		}
	case BFloat16:
		for i, h := range as[half.BFloat16](raw) {
			dst[i] = T(h.Float32())
		}
	case Int8:
		convert(dst, as[int8](raw))
	case Int32:
		convert(dst, as[int32](raw))
	case Float32:
		convert(dst, as[float32](raw))
	default:
		convert(dst, as[float64](raw))
	}
}

func encodeReal[T float32 | float64](raw []byte, src []T, t Type) {
	switch t {
	case Float16:
		for i, dst := 0, as[half.Float16](raw); i < len(dst); i++ {
			dst[i] = half.F16(float32(src[i]))
		}
	case BFloat16:
		for i, dst := 0, as[half.BFloat16](raw); i < len(dst); i++ {
			dst[i] = half.BF16(float32(src[i]))
		}
	case Int32:
		for i, dst := 0, as[int32](raw); i < len(dst); i++ {
			dst[i] = int32(int64(math.Mod(float64(src[i]), 1<<32))) // sums of integers wrap
		}
	case Int8:
		convert(as[int8](raw), src)
	case Int64:
		convert(as[int64](raw), src)
	case Float32:
		convert(as[float32](raw), src)
	default:
		convert(as[float64](raw), src)
	}
}

// Decode returns the value of one element.
func Decode(t Type, element []byte) complex128 {
	raw, parts := aligned(t.Size()), make([]float64, 2)
	copy(raw, element)
	decodeReal(parts, raw, t.Real())
	return complex(parts[0], parts[1])
}

// Encode returns the bytes of one element.
func Encode(t Type, v complex128) []byte {
	raw, parts := aligned(t.Size()), []float64{real(v), imag(v)}
	encodeReal(raw, parts[:t.Size()/t.Real().Size()], t.Real())
	return raw
}
