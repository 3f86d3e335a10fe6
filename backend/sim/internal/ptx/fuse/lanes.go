package fuse

import (
	"math"
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
)

// lanes is a register of eight threads. A predicate is all ones or zero, and only 64 bits have an upper word.
type lanes struct {
	lo, hi avx.Value
	// loose says that a NaN may not be the one that a card gives, and flushed that no lane is a subnormal float32.
	loose, flushed bool
	// terms, if set, are a varying and an invariant 64 bits of which it is the sum.
	terms *[2]lanes
}

type vector = avx.Value

// builder adds the steps that many instructions share to a graph.
type builder struct{ *avx.Graph }

const signBit, ones = 1 << 31, math.MaxUint32

func word(v vector) lanes { return lanes{lo: v} }

// exact returns the bits that a card has. For the payload of a 64-bit NaN it gives up.
func (b builder) exact(x lanes) lanes {
	switch {
	case !x.loose:
	case x.hi == 0:
		x.lo = b.choose(b.With(avx.Single.Compare, unordered, x.lo, x.lo), b.Word(math.MaxInt32), x.lo)
	default:
		b.Require(b.compare(x, x, ordered))
	}
	x.loose = false
	return x
}

func (b builder) not(x vector) vector                 { return b.Do(avx.Xor, x, b.Word(ones)) }
func (b builder) and(x vector, bits uint32) vector    { return b.Do(avx.And, x, b.Word(bits)) }
func (b builder) is(x vector, want uint32) vector     { return b.Do(avx.Equal, x, b.Word(want)) }
func (b builder) sign(x vector) vector                { return b.With(avx.RightS, 31, x) }
func (b builder) choose(where, yes, no vector) vector { return b.Do(avx.Select, no, yes, where) }
func (b builder) wide(x uint64) lanes {
	return lanes{lo: b.Word(uint32(x)), hi: b.Word(uint32(x >> 32))}
}

func (b builder) pick(where vector, yes, no lanes) lanes {
	out := word(b.choose(where, yes.lo, no.lo))
	if yes.hi != 0 {
		out.hi = b.choose(where, yes.hi, no.hi)
	}
	return out
}

// extend makes a word of the low bits of one.
func (b builder) extend(x vector, width int, signed bool) vector {
	switch {
	case width >= 32:
		return x
	case signed:
		return b.With(avx.RightS, uint8(32-width), b.With(avx.Left, uint8(32-width), x))
	}
	return b.and(x, 1<<width-1)
}

// widen extends a word to 64 bits.
func (b builder) widen(x vector, signed bool) lanes {
	if signed {
		return lanes{lo: x, hi: b.sign(x)}
	}
	return lanes{lo: x, hi: b.Word(0)}
}

// resize extends or cuts an integer, whose upper bits may be anything, to a register of some width.
func (b builder) resize(x lanes, from int, signed bool, to int) lanes {
	switch {
	case to == 64 && from == 64:
		return x
	case to == 64:
		return b.widen(b.extend(x.lo, from, signed), signed)
	case to <= from:
		return word(b.extend(x.lo, to, false))
	case signed:
		return word(b.extend(b.extend(x.lo, from, true), to, false))
	}
	return word(b.extend(x.lo, from, false))
}

// halves applies a function to 64-bit lanes, four at a time.
func (b builder) halves(f func(in ...vector) vector, in ...lanes) (out lanes) {
	var results [2]vector
	for half := range results {
		sources := make([]vector, len(in))
		for i, x := range in {
			sources[i] = b.Join(x.lo, x.hi)[half]
		}
		results[half] = f(sources...)
	}
	out.lo, out.hi = b.Split(results)
	return out
}

func (b builder) op(op avx.Op, imm uint8) func(...vector) vector {
	return func(in ...vector) vector { return b.With(op, imm, in...) }
}

func (b builder) inHalves(x lanes) bool { return b.WasSplit(x.lo, x.hi) }

func (b builder) bitwise(op avx.Op, x, y lanes) lanes {
	switch {
	case x.hi == 0:
		return word(b.Do(op, x.lo, y.lo))
	case b.inHalves(x) || b.inHalves(y):
		return b.halves(b.op(op, 0), x, y)
	}
	return lanes{lo: b.Do(op, x.lo, y.lo), hi: b.Do(op, x.hi, y.hi)}
}

func (b builder) below(x, y vector, signed bool) vector {
	if !signed {
		x, y = b.Do(avx.Xor, x, b.Word(signBit)), b.Do(avx.Xor, y, b.Word(signBit))
	}
	return b.Do(avx.Greater, y, x)
}

func (b builder) less(x, y lanes, signed bool) vector {
	if x.hi == 0 {
		return b.below(x.lo, y.lo, signed)
	}
	return b.Do(avx.Or, b.below(x.hi, y.hi, signed), b.Do(avx.And, b.Do(avx.Equal, x.hi, y.hi), b.below(x.lo, y.lo, false)))
}

func (b builder) equal(x, y lanes) vector {
	if x.hi == 0 {
		return b.Do(avx.Equal, x.lo, y.lo)
	}
	return b.Do(avx.And, b.Do(avx.Equal, x.lo, y.lo), b.Do(avx.Equal, x.hi, y.hi))
}

func (b builder) invariant(x lanes) bool { return b.Invariant(x.lo) && b.Invariant(x.hi) }

// add sums what is invariant first, so that an address takes one addition in the loop.
func (b builder) add(x, y lanes) lanes {
	if x.hi == 0 {
		return word(b.Do(avx.Add, x.lo, y.lo))
	}
	if b.invariant(x) {
		x, y = y, x
	}
	if b.invariant(x) || !b.invariant(y) {
		return b.add64(x, y)
	}
	if x.terms != nil {
		x, y = x.terms[0], b.add64(x.terms[1], y)
	}
	out := b.add64(x, y)
	out.terms = &[2]lanes{x, y}
	return out
}

func (b builder) add64(x, y lanes) lanes {
	if b.inHalves(x) && (b.inHalves(y) || b.invariant(y)) {
		return b.halves(b.op(avx.Add64, 0), x, y)
	}
	lo := b.Do(avx.Add, x.lo, y.lo)
	return lanes{lo: lo, hi: b.Do(avx.Sub, b.Do(avx.Add, x.hi, y.hi), b.below(lo, y.lo, false))}
}

func (b builder) sub(x, y lanes) lanes {
	if x.hi == 0 {
		return word(b.Do(avx.Sub, x.lo, y.lo))
	}
	return b.halves(b.op(avx.Sub64, 0), x, y)
}

func (b builder) neg(x lanes) lanes {
	if x.hi == 0 {
		return b.sub(word(b.Word(0)), x)
	}
	return b.sub(b.wide(0), x)
}

// power returns the logarithm of a constant power of two below 2^31.
func (b builder) power(x vector) (uint8, bool) {
	k, ok := b.Known(x)
	return uint8(bits.TrailingZeros32(k)), ok && bits.OnesCount32(k) == 1 && k != signBit
}

func (b builder) mul(x, y lanes) lanes {
	if x.hi != 0 {
		return b.halves(func(in ...vector) vector {
			cross := func(p, q vector) vector { return b.Do(avx.MulEvenU, b.With(avx.RightU64, 32, p), q) }
			return b.Do(avx.Add64, b.Do(avx.MulEvenU, in...), b.With(avx.Left64, 32, b.Do(avx.Add64, cross(in[0], in[1]), cross(in[1], in[0]))))
		}, x, y)
	}
	if n, ok := b.power(y.lo); ok {
		return word(b.With(avx.Left, n, x.lo))
	}
	return word(b.Do(avx.Mul, x.lo, y.lo))
}

// mulHigh returns the upper word of a product of words.
func (b builder) mulHigh(x, y vector, signed bool) vector {
	mul, right := avx.MulEvenU, avx.RightU
	if signed {
		mul, right = avx.MulEvenS, avx.RightS
	}
	if n, ok := b.power(y); ok {
		return b.With(right, 32-n, x)
	}
	odd := b.Do(mul, b.With(avx.RightU64, 32, x), b.With(avx.RightU64, 32, y))
	return b.With(avx.Blend, 0xaa, b.With(avx.RightU64, 32, b.Do(mul, x, y)), odd)
}

// shift takes an instruction for each of a constant count and a varying one.
func (b builder) shift(x, count vector, constant, varying avx.Op) vector {
	if n, ok := b.Known(count); ok {
		return b.With(constant, uint8(min(n, 64)), x)
	}
	return b.Do(varying, x, count)
}

func (b builder) shift64(x lanes, count vector, constant, varying avx.Op) lanes {
	n, ok := b.Known(count)
	switch {
	case !ok:
		return b.halves(b.op(varying, 0), x, b.widen(count, false))
	case b.inHalves(x) || n >= 32 || constant != avx.Left64:
		return b.halves(b.op(constant, uint8(min(n, 64))), x)
	}
	return lanes{lo: b.With(avx.Left, uint8(n), x.lo), hi: b.Do(avx.Or, b.With(avx.Left, uint8(n), x.hi), b.With(avx.RightU, uint8(32-n), x.lo))}
}

// double converts unsigned words exactly, by way of the float64s whose last bit is worth 1.
func (b builder) double(x vector) lanes {
	return b.halves(b.op(avx.Double.Sub, 0), lanes{lo: x, hi: b.Word(integral >> 32)}, b.wide(integral))
}

const integral = 0x433 << 52

// quotient divides words. It gives up on a divisor of zero.
func (b builder) quotient(x, y vector, signed bool) vector {
	b.Require(b.not(b.is(y, 0)))
	sign := b.sign(b.Do(avx.Xor, x, y))
	if signed {
		x, y = b.Do(avx.Abs, x), b.Do(avx.Abs, y)
	}
	q := b.halves(func(in ...vector) vector {
		if b.Invariant(y) { // (x + 1/2) / y - 1/2 is never so near a tie that the error of a reciprocal could matter
			half := b.Wide(math.Float64bits(0.5))
			centred := b.Do(avx.Double.Sub, in[0], b.Do(avx.Double.Sub, b.Do(avx.Double.Mul, in[1], half), half))
			return b.Do(avx.Double.Fused, centred, b.Do(avx.Double.Div, b.Wide(math.Float64bits(1)), in[1]), b.Wide(integral|1<<51))
		}
		return b.Do(avx.Double.Add, b.With(avx.Double.Round, towardZero, b.Do(avx.Double.Div, in...)), b.Wide(integral))
	}, b.double(x), b.double(y)).lo
	if signed {
		return b.Do(avx.Sub, b.Do(avx.Xor, q, sign), sign)
	}
	return q
}
