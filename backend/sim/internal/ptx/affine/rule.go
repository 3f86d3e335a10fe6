package affine

import (
	"math"
	"math/bits"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
)

// Operation is what an instruction does, if that may keep values affine.
type Operation uint8

// The operations.
const (
	None Operation = iota
	Add
	Sub
	Mul
	Mad
	Shl
	Or
	Convert
	Compare
	Neg
	Not
	Min
	Max
	Shr
	Div
	Rem
	And
)

// The outcomes of a comparison.
const (
	less = 1 << iota
	equal
	greater
)

var (
	rules = map[string]Operation{
		"add": Add, "sub": Sub, "mul.lo": Mul, "mul.wide": Mul,
		"mad.lo": Mad, "mad.wide": Mad, "shl": Shl, "or": Or, "cvt": Convert,
		"neg": Neg, "not": Not, "min": Min, "max": Max, "shr": Shr, "div": Div, "rem": Rem, "and": And,
	}
	comparisons = map[string]uint8{
		"setp.eq": equal, "setp.ne": less | greater, "setp.lt": less, "setp.le": less | equal,
		"setp.gt": greater, "setp.ge": greater | equal,
	}
	types = []alu.Type{alu.B32, alu.U32, alu.S32, alu.B64, alu.U64, alu.S64}
)

// Rule is an instruction's operation with its parameters.
type Rule struct {
	Operation Operation
	Source    Integers
	Widens    bool
	Narrow    bool  // the result has 32 bits
	outcomes  uint8 // those for which a comparison holds
}

// RuleOf returns the rule for an instruction, given its mnemonic without types.
func RuleOf(stem string, o *alu.Op) Rule {
	if !slices.Contains(types, o.Src[0]) {
		return Rule{}
	}
	r := Rule{Source: Integers{Wide: o.Src[0].Bits() == 64, Signed: o.Src[0].Signed()}, outcomes: comparisons[stem]}
	if r.outcomes != 0 {
		r.Operation = Compare
	} else if slices.Contains(types, o.Dst) {
		r.Operation, r.Narrow, r.Widens = rules[stem], o.Dst.Bits() == 32, o.Dst.Bits() > o.Src[0].Bits()
	}
	return r
}

// Apply sets d to the instruction's result and returns true, if that is affine. Unused sources must repeat x, and d may
// be one of them. Comparisons are for Compare.
func (r *Rule) Apply(b *Block, d, x, y, z *Value) bool {
	out, by := *x, y.Base
	switch r.Operation {
	case Add:
		out = out.Plus(*y)
	case Sub:
		out = out.Minus(*y)
	case Mul, Mad:
		if !y.Flat() {
			if out, by = *y, x.Base; !x.Flat() {
				return false
			}
		}
		if r.Widens {
			if r.Source.Signed {
				by = uint64(int32(by))
			}
			if !b.widen(&out, r.Source.Signed) {
				return false
			}
		}
		if out = out.Times(by); r.Operation == Mad {
			out = out.Plus(*z)
		}
	case Shl:
		if out = out.Times(1 << by); !y.Flat() {
			return false
		}
	case Convert:
		if r.Widens && !b.widen(&out, r.Source.Signed) {
			return false
		}
	default:
		if !r.applyRare(b, &out, y) {
			return false
		}
	}
	if r.Narrow {
		out = out.Word()
	}
	d.Base, d.DX, d.DY = out.Base, out.DX, out.DY
	return true
}

func (r *Rule) applyRare(b *Block, x, y *Value) (ok bool) {
	p, q := *x, *y
	if r.Operation >= Min {
		var okP, okQ bool
		p, okP = b.Exact(p, r.Source)
		if q, okQ = b.Exact(q, r.Source); !okP || !okQ {
			return false
		}
	}
	switch r.Operation {
	case Or:
		*x, ok = p.Plus(q), b.below(p, q, r.Source.Wide) || b.below(q, p, r.Source.Wide)
	case Neg:
		*x, ok = Value{}.Minus(p), true
	case Not:
		*x, ok = Value{Base: math.MaxUint64}.Minus(p), true
	case Min, Max:
		lo, hi := b.Bounds(p.Minus(q))
		if *x, ok = p, hi <= 0 || lo >= 0; (hi <= 0) != (r.Operation == Min) {
			*x = q
		}
	case Shr, Div, Rem, And:
		*x, ok = b.divide(r.Operation, p, q, math.MaxUint64>>(32*bit(r.Narrow)))
	default:
	}
	return ok
}

// Step is a predicate that has one value in the lanes before first, another
// up to past, and a third from there on. Each is all ones or zero.
type Step struct {
	first, past       int
	before, on, after uint32
}

// Uniform reports whether the predicate is the same in every lane, and what it is there.
func (s *Step) Uniform() (holds uint64, uniform bool) {
	return uint64(s.on & 1), s.before == s.on && s.on == s.after
}

// Fill sets the lanes in which the predicate holds, for the warps from one on.
func (s *Step) Fill(warps []uint32, from int) {
	first, past := s.first>>5, s.past>>5
	for w := from; w < len(warps); w++ {
		switch {
		case w < first:
			warps[w] = s.before
		case w > past:
			warps[w] = s.after
		default:
			early, late := lanesBelow(s.first-w*warpSize), ^lanesBelow(s.past-w*warpSize)
			warps[w] = early&s.before | late&s.after | s.on&^(early|late)
		}
	}
}

const warpSize = 32

// Compare sets s to the result of a comparison, if that is the same for all lanes or changes
// in one place. With planes, the block has several values of tid.z.
func (r *Rule) Compare(s *Step, b Block, planes bool, x, y *Value) bool {
	p, q := *x, *y
	if r.Source.Wide {
		_, okP := b.Exact(p, r.Source)
		if _, okQ := b.Exact(q, r.Source); !okP || !okQ {
			return false
		}
	} else if !b.widen(&p, r.Source.Signed) || !b.widen(&q, r.Source.Signed) {
		return false
	}
	diff := p.Minus(q)
	lo, hi := b.Bounds(diff)
	possible := bit(lo < 0)*less | bit(lo <= 0 && hi >= 0)*equal | bit(hi > 0)*greater
	if holds := possible & r.outcomes; holds == 0 || holds == possible {
		s.on = -uint32(bit(holds != 0))
		s.before, s.after = s.on, s.on
		return true
	}

	// The difference must move one way through the lanes, so many at a time.
	at, step, lanes := int64(diff.Base), int64(diff.DX), 1
	switch {
	case planes:
		return false
	case diff.DX == 0:
		step, lanes = int64(diff.DY), int(b.MaxX+1)
	case b.MaxY > 0 && diff.DY != diff.DX*uint64(b.MaxX+1):
		return false
	}
	s.before, s.on, s.after = -uint32(r.outcomes&less), -uint32(r.outcomes/equal&1), -uint32(r.outcomes/greater)
	if step < 0 {
		at, step, s.before, s.after = -at, -step, s.after, s.before
	}
	below, above := -at, 1-at // the first steps that are not below zero, and above it
	if step > 1 {
		below, above = (step-1-at)/step, -at/step+1
	}
	s.first, s.past = int(below)*lanes, int(above)*lanes
	return true
}

func bit(set bool) uint8 {
	if set {
		return 1
	}
	return 0
}

// divide applies a rule that takes a quotient or a remainder, to exact values.
// It needs each row to lie between two multiples of the divisor, and all rows to do so alike.
func (b Block) divide(r Operation, p, q Value, ones uint64) (Value, bool) {
	divisor, rounds := int64(q.Base), false
	switch r {
	case Shr:
		divisor = 1 << q.Base
	case And:
		if divisor++; divisor&(divisor-1) != 0 { // then it may keep the upper bits
			if divisor, rounds = int64(-q.Base&ones), true; divisor&(divisor-1) != 0 {
				return p, false
			}
		}
	}
	lo, hi := b.Bounds(p)
	if !q.Flat() || divisor <= 0 || lo < 0 {
		return p, false
	}
	var out Value
	if hi-lo >= divisor {
		rise := int64(p.DY) / divisor
		if rise == 0 || rise*divisor != int64(p.DY) {
			return p, false
		}
		out.DY = uint64(rise)
		lo, hi = b.Bounds(Value{Base: p.Base, DX: p.DX})
	}
	out.Base = uint64(lo / divisor)
	whole := out.Times(uint64(divisor))
	switch {
	case rounds:
		out = whole
	case r == Rem || r == And:
		out = p.Minus(whole)
	}
	return out, hi-int64(whole.Base) < divisor
}

// lanesBelow returns those of a warp's lanes that are below n.
func lanesBelow(n int) uint32 { return uint32(uint64(1)<<(min(max(n, 0), warpSize)&63) - 1) }

// below reports whether every bit of x lies below every bit of y, so that or is a sum.
func (b Block) below(x, y Value, wide bool) bool {
	x, ok := b.Exact(x, Integers{Wide: wide})
	_, hi := b.Bounds(x)
	return ok && bits.Len64(uint64(hi)) <= bits.TrailingZeros64(y.Base|y.DX|y.DY)
}
