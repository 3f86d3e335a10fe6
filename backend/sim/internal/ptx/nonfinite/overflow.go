package nonfinite

import (
	"math"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/softfloat"
)

// A sigmoid divides by an exponential that may overflow, and its 0 is right. A norm that divides by the root of
// a sum that overflowed gives a 0 that is wrong. How large the divisor should have been tells them apart.

// negligible is the greatest quotient that 0 may stand for. It allows the reciprocal of a half that overflowed.
const negligible = 0x1p-15

// overflowOf returns the magnitude from which on a type gives result, or 0 if that is no infinity.
func overflowOf(t alu.Type, result float64) float64 {
	if !math.IsInf(result, 0) {
		return 0
	}
	return map[softfloat.Format]float64{softfloat.F16: 65504, softfloat.BF16: 0x1p127, softfloat.F32: 0x1p127, softfloat.F64: 0x1p1023}[layoutOf(t).format]
}

// afterOverflow returns the mark of what is computed from a value that overflowed.
func afterOverflow(regs *registers, o *ir.Op, x *ir.Arith, lane int, raw *[ir.MaxSources]uint64, from *origin) *origin {
	at, marked := 0, 0
	for i, r := range o.Src {
		if regs.of(r).at(lane) != nil {
			at, marked = i, marked+1
		}
	}
	size := func(i int) float64 { return math.Abs(value(x.Src[i], raw[i], 0)) }
	next := *from
	switch fused := x.Opcode == "fma" || x.Opcode == "mad"; {
	case x.Opcode == "mov":
		return from
	case marked > 1 || !x.Dst.Float() || layoutOf(x.Dst).count > 1 || !math.IsInf(size(at), 0):
		next.least = 0
	case x.Opcode == "rcp" && 1/from.least <= negligible, x.Opcode == "div" && at == 1 && size(0)/from.least <= negligible:
		return nil
	case x.Opcode == "neg" || x.Opcode == "abs" || x.Opcode == "cvt" || x.Opcode == "ex2":
	case x.Opcode == "add" || x.Opcode == "sub":
		next.least -= size(1 - at)
	case x.Opcode == "mul":
		next.least *= size(1 - at)
	case fused && at < 2:
		next.least = next.least*size(1-at) - size(2)
	case fused:
		next.least -= size(0) * size(1)
	default:
		next.least = 0
	}
	return &next
}
