// Package register holds a kernel's registers across the lanes of a block, and says which lanes are running.
package register

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/taint"
)

const warpSize = effect.WarpSize

// WarpWords is what one warp's register takes, by class.
var WarpWords = [ir.ClassCount]int{ir.ClassPred: 1, ir.ClassWord: warpSize, ir.ClassWide: 2 * warpSize}

// Register is one across a block. Unless it is varying, it is
// affine, and Lanes is only a cache that is filled when a loop needs it.
type Register struct {
	affine.Value
	Lanes   []uint32
	Taint   *taint.Lanes // nil until it first holds undefined bits
	Class   ir.Class
	Varying bool
	Lo, Hi  uint8 // the warps of Lanes that agree with the affine value
}

// Set makes it affine.
func (v *Register) Set(s affine.Value) { v.Value, v.Varying, v.Hi = s, false, 0 }

// Uniform reports whether all lanes are known to be equal.
func (v *Register) Uniform() bool { return !v.Varying && v.Flat() }

// Warp returns a pointer to the lanes of a warp.
func (v *Register) Warp(w int) unsafe.Pointer { return unsafe.Pointer(&v.Lanes[w*WarpWords[v.Class]]) }

// Words is Warp for a register of up to 32 bits.
func (v *Register) Words(w int) *[warpSize]uint32 { return (*[warpSize]uint32)(v.Lanes[w*warpSize:]) }

// Wides is Warp for one of 64.
func (v *Register) Wides(w int) *[warpSize]uint64 {
	return (*[warpSize]uint64)(unsafe.Pointer((*[2 * warpSize]uint32)(v.Lanes[w*2*warpSize:])))
}

// Stock is the lanes of registers that a block no longer uses, by class. They all have as many warps.
type Stock [ir.ClassCount][][]uint32

// Take returns lanes that may hold anything.
func (s *Stock) Take(class ir.Class, warps int) (lanes []uint32) {
	if last := len(s[class]) - 1; last >= 0 {
		lanes, s[class] = s[class][last], s[class][:last]
		return lanes
	}
	// The spare room keeps a predicate's few words off another core's cache line.
	n := warps * WarpWords[class]
	return make([]uint32, n, max(n, 16))
}

// Add takes the lanes of registers that are never used again.
func (s *Stock) Add(all []Register) {
	const most = 256
	for i := range all {
		if v := &all[i]; v.Lanes != nil && len(s[v.Class]) < most {
			s[v.Class] = append(s[v.Class], v.Lanes)
		}
	}
}
