package interp

import (
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/taint"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

const warpSize = vector.Warp

type (
	mask    = effect.Mask
	element = scalar.Element
)

func lowest(word uint32) int { return effect.Lowest(word) }

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func alignUp(n, align int) int { return (n + align - 1) &^ (align - 1) }

var (
	classOnes = [ir.ClassCount]uint64{ir.ClassPred: 1, ir.ClassWord: math.MaxUint32, ir.ClassWide: math.MaxUint64}
	warpWords = [ir.ClassCount]int{ir.ClassPred: 1, ir.ClassWord: warpSize, ir.ClassWide: 2 * warpSize}
)

// value is a register across a block. Unless it is varying, it is
// affine, and lanes is only a cache that is filled when a loop needs it.
type value struct {
	affine.Value
	lanes   []uint32
	taint   *taint.Lanes // nil until it first holds undefined bits
	class   ir.Class
	varying bool
	lo, hi  uint8 // the warps of lanes that agree with the affine value
}

// warpValues is one register of one warp, each lane zero-extended.
type warpValues = [warpSize]uint64

func (v *value) set(s affine.Value) { v.Value, v.varying, v.hi = s, false, 0 }

func (v *value) uniform() bool { return !v.varying && v.DX|v.DY == 0 }

// warp returns a pointer to the lanes of a warp.
func (v *value) warp(w int) unsafe.Pointer { return unsafe.Pointer(&v.lanes[w*warpWords[v.class]]) }

func (v *value) words(w int) *[warpSize]uint32 { return (*[warpSize]uint32)(v.lanes[w*warpSize:]) }

func (v *value) wides(w int) *warpValues {
	return (*warpValues)(unsafe.Pointer((*[2 * warpSize]uint32)(v.lanes[w*2*warpSize:])))
}
