// Package half has CUDA's two floating-point types of 16 bits, as elements of buffers and
// arguments of kernels. They print, compare and encode as numbers. To compute, convert to float32.
package half

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"github.com/x448/float16"
)

// Float16 is IEEE 754 binary16, CUDA's __half. The operator == compares bits, and
// [Float16.Equal] numbers.
type Float16 struct{ bits uint16 }

// BFloat16 is the upper half of a float32, CUDA's __nv_bfloat16. The operator == compares
// bits, and [BFloat16.Equal] numbers.
type BFloat16 struct{ bits uint16 }

// Number is either type.
type Number interface {
	Float16 | BFloat16
	Float32() float32
}

// F16 returns the Float16 nearest to x, with ties to even.
func F16[F float32 | float64](x F) Float16 {
	return Float16{float16.Fromfloat32(roundToOdd(float64(x))).Bits()}
}

// BF16 returns the BFloat16 nearest to x, with ties to even.
func BF16[F float32 | float64](x F) BFloat16 {
	if math.IsNaN(float64(x)) {
		return BFloat16{0x7fff}
	}
	bits := math.Float32bits(roundToOdd(float64(x)))
	return BFloat16{uint16((bits + 0x7fff + bits>>16&1) >> 16)}
}

// roundToOdd narrows x so that a second rounding gives what one alone would.
func roundToOdd(x float64) float32 {
	near := float32(x)
	bits := math.Float32bits(near)
	switch lost := math.Abs(x) - math.Abs(float64(near)); {
	case lost > 0:
		bits |= 1
	case lost < 0:
		bits = (bits - 1) | 1
	}
	return math.Float32frombits(bits)
}

// F16s converts each element with [F16].
func F16s[F float32 | float64](xs []F) []Float16 { return each(xs, F16) }

// BF16s converts each element with [BF16].
func BF16s[F float32 | float64](xs []F) []BFloat16 { return each(xs, BF16) }

// Float32s converts each element, which is exact.
func Float32s[H Number](hs []H) []float32 { return each(hs, H.Float32) }

func each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, x := range from {
		to[i] = convert(x)
	}
	return to
}

// Float16FromBits returns the number that has these bits.
func Float16FromBits(bits uint16) Float16 { return Float16{bits} }

// Bits returns h's bits.
func (h Float16) Bits() uint16 { return h.bits }

// Float32 returns h exactly.
func (h Float16) Float32() float32 { return float16.Frombits(h.bits).Float32() }

// Equal is == on numbers: the two zeros are equal, and a NaN equals nothing. go-cmp uses it.
func (h Float16) Equal(other Float16) bool { return h.Float32() == other.Float32() }

// Compare is [cmp.Compare] on numbers.
func (h Float16) Compare(other Float16) int { return cmp.Compare(h.Float32(), other.Float32()) }

func (h Float16) String() string { return fmt.Sprint(h) }

// Format takes the verbs of a float. With no precision it prints the fewest digits that read back as h.
func (h Float16) Format(s fmt.State, verb rune) { format(s, verb, h, F16) }

// MarshalJSON writes a number. It refuses infinities and NaNs, as JSON does.
func (h Float16) MarshalJSON() ([]byte, error) { return json.Marshal(shortest(h, F16)) }

// UnmarshalJSON reads a number. One that is too large for the type is an error.
func (h *Float16) UnmarshalJSON(text []byte) error { return unmarshal(text, h, F16) }

// BFloat16FromBits returns the number that has these bits.
func BFloat16FromBits(bits uint16) BFloat16 { return BFloat16{bits} }

// Bits returns h's bits.
func (h BFloat16) Bits() uint16 { return h.bits }

// Float32 returns h exactly.
func (h BFloat16) Float32() float32 { return math.Float32frombits(uint32(h.bits) << 16) }

// Equal is == on numbers: the two zeros are equal, and a NaN equals nothing. go-cmp uses it.
func (h BFloat16) Equal(other BFloat16) bool { return h.Float32() == other.Float32() }

// Compare is [cmp.Compare] on numbers.
func (h BFloat16) Compare(other BFloat16) int { return cmp.Compare(h.Float32(), other.Float32()) }

func (h BFloat16) String() string { return fmt.Sprint(h) }

// Format takes the verbs of a float. With no precision it prints the fewest digits that read back as h.
func (h BFloat16) Format(s fmt.State, verb rune) { format(s, verb, h, BF16) }

// MarshalJSON writes a number. It refuses infinities and NaNs, as JSON does.
func (h BFloat16) MarshalJSON() ([]byte, error) { return json.Marshal(shortest(h, BF16)) }

// UnmarshalJSON reads a number. One that is too large for the type is an error.
func (h *BFloat16) UnmarshalJSON(text []byte) error { return unmarshal(text, h, BF16) }
