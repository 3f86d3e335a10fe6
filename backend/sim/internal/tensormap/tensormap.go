// Package tensormap is the simulator's CUtensorMap: its fields, the rules for them, and
// its 128 bytes, whose layout is our own.
package tensormap

import "github.com/cutwin/cutwin/cu"

const (
	// Size is the bytes of an encoded map.
	Size = len(cu.TensorMap{})
	// Align is what the address of an encoded map is a multiple of.
	Align = 64
	// MaxRank is the most dimensions that a tensor has.
	MaxRank = 5
)

// Mode is how a copy walks the tensor.
type Mode uint8

// The modes. A map that a kernel builds from zeros is tiled.
const (
	Tiled Mode = iota
	Im2col
)

func (m Mode) String() string {
	if m == Im2col {
		return "im2col"
	}
	return "tiled"
}

// Map is a decoded tensor map. Dimension 0 is the one whose elements touch, and what lies
// beyond Rank means nothing.
type Map struct {
	Mode Mode
	Type cu.TensorType
	Rank int
	Ptr  cu.DevicePtr
	// Dims counts elements.
	Dims [MaxRank]int
	// Strides[i] is the bytes of a step in dimension i+1.
	Strides [MaxRank - 1]int
	// Steps are the element strides: a copy takes every Steps[i]th element. With no
	// interleave, Steps[0] is ignored.
	Steps       [MaxRank]int
	Interleave  cu.Interleave
	Swizzle     cu.Swizzle
	L2Promotion cu.L2Promotion
	Fill        cu.TensorFill

	// Box is the elements that a tiled copy passes over.
	Box [MaxRank]int

	// Lower[i] and Upper[i] move the corners of an im2col copy in dimension i+1.
	Lower, Upper     [MaxRank - 2]int
	Channels, Pixels int
}

// RowBytes returns the bytes of the box's innermost dimension.
func (m *Map) RowBytes() int {
	if m.Mode == Im2col {
		return m.Channels * m.Type.Size()
	}
	return m.Box[0] * m.Type.Size()
}
