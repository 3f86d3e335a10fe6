package interp

import (
	"math"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/register"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

const warpSize = vector.Warp

type (
	mask    = effect.Mask
	element = scalar.Element
	value   = register.Register
)

func lowest(word uint32) int { return effect.Lowest(word) }

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func alignUp(n, align int) int { return (n + align - 1) &^ (align - 1) }

var classOnes = [ir.ClassCount]uint64{ir.ClassPred: 1, ir.ClassWord: math.MaxUint32, ir.ClassWide: math.MaxUint64}

// warpValues is one register of one warp, each lane zero-extended.
type warpValues = [warpSize]uint64
