package nonfinite

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// makes reports whether an instruction can give a float that is not finite, other than by passing one on.
func makes(x *ir.Arith) bool {
	switch x.Opcode {
	case "", "mov", "selp", "slct", "set", "min", "max", "abs", "neg", "copysign":
		return false
	}
	return x.Dst.Float()
}

type sources [ir.MaxSources]*[warpSize]uint64

var zeros [warpSize]uint64

func (t *Tracker) compute(regs *registers, o *ir.Op, x *ir.Arith) {
	g, guards := guard{}, false
	if x.Opcode == "setp" && x.Src[0].Float() {
		g, guards = t.guardsOf(regs.Function)[o]
	}
	judged := guards || makes(x)
	if !judged && regs.all == nil {
		return
	}
	for w, active := range t.threads.Lanes() {
		lanes, in := active&regs.marked(o.Src, w), sources{&zeros, &zeros, &zeros, &zeros}
		if active != 0 && (judged || lanes != 0) {
			for i, r := range o.Src {
				in[i] = t.threads.Warp(r, w, i)
			}
			if judged {
				lanes |= active & suspects(x, &in)
			}
		}
		regs.clear(o.Dst[0], w, active&^lanes)
		for ; lanes != 0; lanes &= lanes - 1 {
			i := lowest(lanes)
			lane, raw := w*warpSize+i, [...]uint64{in[0][i], in[1][i], in[2][i], in[3][i]}
			result, _ := x.Eval(raw[0], raw[1], raw[2], raw[3])
			from := inherited(regs, o, x, lane, &raw, result)
			switch {
			case guards:
				from = t.guarded(o, x, g, lane, &raw, result, firstMark(regs, o.Src, lane))
			case from == nil && judged && !isFinite(x.Dst, result):
				from = t.made(regs.Function, o, x, lane, &raw, result)
			}
			regs.set(o.Dst[0], lane, from)
		}
	}
}

// suspects returns the lanes whose result may not be finite. Sums and products of numbers below the root of the range are.
func suspects(x *ir.Arith, in *sources) (lanes uint32) {
	var magnitude, bound uint64
	switch {
	case !slices.Contains([]string{"add", "sub", "mul", "fma", "mad"}, x.Opcode):
		return math.MaxUint32
	case x.Dst == alu.F32:
		magnitude, bound = math.MaxInt32, uint64(math.Float32bits(0x1p63))
	case x.Dst == alu.F64:
		magnitude, bound = math.MaxInt64, math.Float64bits(0x1p511)
	default:
		return math.MaxUint32
	}
	a, b, c := in[0], in[1], in[2]
	for i := range warpSize {
		if max(a[i]&magnitude, b[i]&magnitude, c[i]&magnitude) >= bound {
			lanes |= 1 << i
		}
	}
	return lanes
}

// firstMark returns the one that was made first.
func firstMark(regs *registers, src []ir.Reg, lane int) (first *origin) {
	for _, r := range src {
		if from := regs.of(r).at(lane); from != nil && regs.Function.Classes[r] != ir.ClassPred && (first == nil || from.order < first.order) {
			first = from
		}
	}
	return first
}

// inherited returns the mark that a result takes from its sources.
func inherited(regs *registers, o *ir.Op, x *ir.Arith, lane int, raw *[ir.MaxSources]uint64, result uint64) *origin {
	from := firstMark(regs, o.Src, lane)
	switch {
	case x.Opcode == "selp":
		// A predicate has a mark only as the guard of a constant.
		if chosen := o.Src[1-raw[2]&1]; isSpecial(regs.Function, chosen, x.Dst) {
			return regs.of(o.Src[2]).at(lane)
		}
		return regs.of(o.Src[1-raw[2]&1]).at(lane)
	case from == nil || x.Dst == alu.Pred || x.Opcode == "set":
		return nil
	case x.Opcode == "min" || x.Opcode == "max" || x.Opcode == "slct":
		if i := slices.Index(raw[:2], result); i >= 0 {
			return regs.of(o.Src[i]).at(lane)
		}
		fallthrough
	case x.Opcode == "ex2" || x.Opcode == "tanh" || strings.Contains(x.Mnemonic, ".sat") || strings.Contains(x.Mnemonic, ".relu"):
		if x.Dst.Float() && isFinite(x.Dst, result) { // it is what the exact operand would have given
			return nil
		}
	}
	if from.least > 0 {
		return afterOverflow(regs, o, x, lane, raw, from)
	}
	return from
}

func nameOf(x *ir.Arith) string { return cmp.Or(x.Mnemonic, x.Opcode+"."+x.Dst.String()) }

// made returns the origin of a result that is not finite, or nil if it only passes on an operand that is not.
func (t *Tracker) made(fn *ir.Function, o *ir.Op, x *ir.Arith, lane int, raw *[ir.MaxSources]uint64, result uint64) *origin {
	count := layoutOf(x.Dst).count
	for n := range count {
		var all, own [ir.MaxSources]float64
		operands, judged := all[:0], own[:0]
		for i, typ := range x.Src {
			if x.Opcode == "cvt" && len(x.Src) == count && i != count-1-n { // it packs two, the first into the upper half
				continue
			}
			v := value(typ, raw[i], n)
			if operands = append(operands, v); !isLibrarysInfinity(fn, o, x, i) {
				judged = append(judged, v)
			}
		}
		if v := value(x.Dst, result, n); isNew(v, judged) {
			how := nameOf(x) + " of %s"
			if len(judged) < len(operands) {
				how, operands = "a function of the math library at %s", judged
			}
			from := t.origin(o, lane, how, v, operands)
			// A pole is a mistake even where its result is absorbed.
			if from.wide = x.Src[0] == alu.F64; !slices.Contains([]string{"div", "rcp", "rsqrt", "lg2"}, x.Opcode) {
				from.least = overflowOf(x.Dst, v)
			}
			return from
		}
	}
	return nil
}
