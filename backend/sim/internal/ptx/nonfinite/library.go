package nonfinite

import (
	"cmp"
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// The math library is inlined, and gives log(0) or a power that overflows as a constant, just as a
// kernel masks a score. These tell the two apart by the instructions around the constant.

// literal returns the value of an operand that is written in the code.
func literal(fn *ir.Function, r ir.Reg, t alu.Type) (v float64, ok bool) {
	bits, ok := fn.Literal(r)
	if !ok || t != alu.F32 && t != alu.F64 {
		return 0, false
	}
	return value(t, bits, 0), true
}

// isSpecial reports whether an operand is a literal that is not finite.
func isSpecial(fn *ir.Function, r ir.Reg, t alu.Type) bool {
	v, ok := literal(fn, r, t)
	return ok && !finite(v)
}

// isLibrarysInfinity reports whether the ith source is the constant of "x * inf + inf", which ends
// a logarithm that is out of its domain, or of "x + inf", which ends an exponential of 64 bits.
func isLibrarysInfinity(fn *ir.Function, o *ir.Op, x *ir.Arith, i int) bool {
	v, ok := literal(fn, o.Src[i], x.Dst)
	return ok && math.IsInf(v, 1) && i > 0 && (x.Opcode == "fma" && o.Src[1] == o.Src[2] || x.Opcode == "add" && x.Dst == alu.F64)
}

// guard is a comparison that makes the library select a result that is not finite, when it gives the predicate when.
type guard struct {
	when   uint64
	result float64
}

// reach is the PTX lines within which a function of the library selects its result.
const reach = 80

func (t *Tracker) guardsOf(fn *ir.Function) map[*ir.Op]guard {
	if t.guards[fn] == nil {
		found, ok := t.launch.guards.Load(fn)
		if !ok {
			found, _ = t.launch.guards.LoadOrStore(fn, findGuards(fn))
		}
		t.guards[fn] = found.(map[*ir.Op]guard)
	}
	return t.guards[fn]
}

// findGuards looks for selections that depend on a comparison of floats: of a NaN; of minus infinity, first after a
// logarithm's last step; and of plus infinity, instead of zero by a sign, or after an ex2 in one line of source.
func findGuards(fn *ir.Function) map[*ir.Op]guard {
	var ops []*ir.Op
	for i := range fn.Blocks {
		for j := range fn.Blocks[i].Ops {
			ops = append(ops, &fn.Blocks[i].Ops[j])
		}
	}
	slices.SortStableFunc(ops, func(a, b *ir.Op) int { return cmp.Compare(a.Line, b.Line) })
	guards, setBy := map[*ir.Op]guard{}, map[ir.Reg]*ir.Op{}
	var logarithm, power *ir.Op
	for _, o := range ops {
		follows := func(earlier *ir.Op) bool {
			return earlier != nil && earlier.Loc == o.Loc && o.Line-earlier.Line <= reach
		}
		switch x, _ := o.Inst.(*ir.Arith); {
		case x == nil:
		case x.Opcode == "fma" && isLibrarysInfinity(fn, o, x, 1):
			logarithm = o
		case x.Opcode == "ex2":
			power = o
		case x.Opcode == "selp":
			for side := range 2 {
				v, ok := literal(fn, o.Src[side], x.Dst)
				other, known := literal(fn, o.Src[1-side], x.Dst)
				test := setBy[o.Src[2]]
				overflows := math.IsInf(v, 1) && (follows(power) || known && other == 0 && testsSign(fn, test))
				if ok && test != nil && (math.IsNaN(v) || overflows || math.IsInf(v, -1) && follows(logarithm)) {
					guards[test], logarithm = guard{uint64(1 - side), v}, nil
				}
			}
		}
		for _, r := range o.Dst {
			delete(setBy, r)
		}
		if x, ok := o.Inst.(*ir.Arith); ok && x.Opcode == "setp" && x.Src[0].Float() {
			setBy[o.Dst[0]] = o
		}
	}
	return guards
}

func testsSign(fn *ir.Function, test *ir.Op) bool {
	if test == nil {
		return false
	}
	v, ok := literal(fn, test.Src[1], test.Inst.(*ir.Arith).Src[1])
	return ok && v == 0
}

// guarded returns the mark of a guard's predicate. from is that of its operands.
func (t *Tracker) guarded(o *ir.Op, x *ir.Arith, g guard, lane int, raw *[ir.MaxSources]uint64, holds uint64, from *origin) *origin {
	operands := [...]float64{value(x.Src[0], raw[0], 0), value(x.Src[1], raw[1], 0)}
	switch {
	case holds != g.when:
		return nil
	case from != nil || !allFinite(operands[:]):
		return from
	}
	from = t.origin(o, lane, "a selection, after "+nameOf(x)+" of %s,", g.result, operands[:])
	if g.result > 0 {
		from.least = overflowOf(alu.F32, g.result)
	}
	return from
}
