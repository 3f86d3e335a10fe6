package fuse

import (
	"math"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// The immediates of comparisons and of roundings.
const (
	unordered, ordered, atLeast, above = 3, 7, 13, 14
	nearest, down, up, towardZero      = 0, 1, 2, 3
)

var (
	comparisons = map[string]uint8{
		"eq": 0, "lt": 1, "le": 2, "nan": unordered, "neu": 4, "geu": 5, "gtu": 6, "num": ordered,
		"equ": 8, "ltu": 9, "leu": 10, "ne": 12, "ge": atLeast, "gt": above,
	}
	roundings = map[string]uint8{"rni": nearest, "rmi": down, "rpi": up, "rzi": towardZero}
)

func (b builder) single(x float32) vector { return b.Word(math.Float32bits(x)) }

func (b builder) flush(x lanes) lanes {
	if !x.flushed {
		x.lo, x.flushed = b.Do(avx.AndNot, b.With(avx.RightU, 1, b.is(b.and(x.lo, 0xff<<23), 0)), x.lo), true
	}
	return x
}

func (b builder) compare(x, y lanes, how uint8) vector {
	if x.hi == 0 {
		return b.With(avx.Single.Compare, how, x.lo, y.lo)
	}
	return b.halves(b.op(avx.Double.Compare, how), x, y).lo
}

func (b builder) testFloats(t alu.Type, words []string, x, y lanes) vector {
	how, ok := comparisons[words[0]]
	if !ok || t != alu.F32 && t != alu.F64 {
		return 0
	}
	if slices.Contains(words, "ftz") {
		x, y = b.flush(x), b.flush(y)
	}
	return b.compare(x, y, how)
}

// without returns the words that remain, joined, and which of some others were among them.
func without(words []string, first, second string) (stem string, hasFirst, hasSecond bool) {
	rest := slices.DeleteFunc(slices.Clone(words), func(w string) bool { return w == first || w == second })
	return strings.Join(rest, "."), slices.Contains(words, first), slices.Contains(words, second)
}

func (b builder) saturate(x lanes) lanes {
	return word(b.Do(avx.Single.Min, b.Do(avx.Single.Max, x.lo, b.Word(0)), b.single(1)))
}

func (b builder) float(t alu.Type, words []string, in []lanes) (out lanes) {
	stem, ftz, sat := without(words, "ftz", "sat")
	switch {
	case t == alu.F64 && !ftz:
		if strings.HasPrefix(stem, "min") || strings.HasPrefix(stem, "max") {
			b.Require(b.compare(in[0], in[1], ordered))
		}
		supported := true
		out = b.halves(func(in ...vector) vector {
			v := b.ieee(&avx.Double, stem, b.Wide(1<<63), b.Wide(math.Float64bits(1)), in)
			supported = v != 0
			return v
		}, in...)
		if out.loose = true; supported {
			return out
		}
	case t == alu.F32:
		sources := make([]vector, len(in))
		for i, x := range in {
			if ftz {
				x = b.flush(x)
			}
			sources[i] = x.lo
		}
		if out = (lanes{lo: b.approximate(stem, sources), loose: true}); out.lo == 0 {
			break
		}
		if ftz {
			out = b.flush(out)
		}
		if sat {
			out = b.saturate(out)
		}
		return out
	}
	return lanes{}
}

// ieee computes what both precisions have.
func (b builder) ieee(f *avx.Floats, stem string, sign, one vector, in []vector) vector {
	switch stem {
	case "add", "add.rn":
		return b.Do(f.Add, in...)
	case "sub", "sub.rn":
		return b.Do(f.Sub, in...)
	case "mul", "mul.rn":
		return b.Do(f.Mul, in...)
	case "fma.rn", "mad.rn":
		return b.Do(f.Fused, in...)
	case "div.rn":
		return b.Do(f.Div, in...)
	case "sqrt.rn":
		return b.Do(f.Sqrt, in...)
	case "rcp.rn":
		return b.Do(f.Div, one, in[0])
	case "neg":
		return b.Do(avx.Xor, in[0], sign)
	case "abs":
		return b.Do(avx.AndNot, sign, in[0])
	case "min", "max":
		if len(in) != 2 {
			break
		}
		// A NaN gives way to the other operand, and picking both ways round orders the zeros.
		x := b.choose(b.With(f.Compare, unordered, in[0], in[0]), in[1], in[0])
		y := b.choose(b.With(f.Compare, unordered, in[1], in[1]), in[0], in[1])
		if stem == "min" {
			return b.Do(avx.Or, b.Do(f.Min, x, y), b.Do(f.Min, y, x))
		}
		return b.Do(avx.And, b.Do(f.Max, x, y), b.Do(f.Max, y, x))
	}
	return 0
}

// approximate takes the same steps as package alu, so as to round alike.
func (b builder) approximate(stem string, in []vector) vector {
	f, number := &avx.Double, func(x float64) vector { return b.Wide(math.Float64bits(x)) }
	if name, mode, _ := strings.Cut(stem, "."); (mode == "rz" || mode == "rm" || mode == "rp") && slices.Contains([]string{"add", "sub", "mul", "fma", "mad"}, name) {
		return b.directed(name, mode, in)
	}
	switch stem {
	case "div.full", "sqrt.approx", "rcp.approx":
		stem = stem[:strings.IndexByte(stem, '.')] + ".rn"
	case "div.approx": // the reciprocal of a huge divisor is zero
		size := b.and(in[1], signBit-1)
		huge := b.Do(avx.And, b.below(b.Word(253<<23), size, true), b.below(size, b.Word(255<<23+1), true))
		return b.choose(huge, b.Do(avx.Single.Mul, in[0], b.and(in[1], signBit)), b.Do(avx.Single.Div, in...))
	case "rsqrt.approx":
		return b.inDoubles(in[0], func(x vector) vector { return b.Do(f.Div, number(1), b.Do(f.Sqrt, x)) })
	case "ex2.approx":
		return b.inDoubles(in[0], func(x vector) vector {
			x = b.Do(f.Max, number(-200), b.Do(f.Min, number(200), x))
			whole, sum := b.With(f.Round, nearest, x), number(0)
			rest := b.Do(f.Mul, b.Do(f.Sub, x, whole), number(math.Ln2))
			for _, factorial := range []float64{3628800, 362880, 40320, 5040, 720, 120, 24, 6, 2, 1} {
				sum = b.Do(f.Mul, b.Do(f.Add, sum, number(1/factorial)), rest)
			}
			return b.Do(f.Mul, b.Do(f.Add, sum, number(1)), b.With(avx.Left64, 52, b.Do(f.Add, whole, number(0x1.8p52+1023))))
		})
	}
	return b.ieee(&avx.Single, stem, b.Word(signBit), b.single(1), in)
}

// directed rounds a product and a sum to nearest, and then steps to a neighbour if the exact result lies that way.
func (b builder) directed(name, mode string, in []vector) vector {
	f, flip := &avx.Double, b.Word(uint32(bit(mode == "rm"))<<31) // to round down is to round the negative up
	x, y, z := b.Do(avx.Xor, in[0], flip), in[1], b.Word(signBit)
	switch name {
	case "add":
		y, z = b.single(1), b.Do(avx.Xor, in[1], flip)
	case "sub":
		y, z = b.single(1), b.Do(avx.Xor, in[1], b.Do(avx.Xor, b.Word(signBit), flip))
	case "fma", "mad":
		z = b.Do(avx.Xor, in[2], flip)
	}
	nearest := b.Do(avx.Single.Fused, x, y, z)
	// The product is exact in 64 bits, and so is the error of the sum.
	rest := b.halves(func(in ...vector) vector {
		product := b.Do(f.Mul, in[0], in[1])
		sum := b.Do(f.Add, product, in[2])
		taken := b.Do(f.Sub, sum, product)
		lost := b.Do(f.Add, b.Do(f.Sub, product, b.Do(f.Sub, sum, taken)), b.Do(f.Sub, in[2], taken))
		return b.Do(f.Add, b.Do(f.Sub, sum, in[3]), lost)
	}, b.spread(avx.SingleToDouble, x), b.spread(avx.SingleToDouble, y), b.spread(avx.SingleToDouble, z), b.spread(avx.SingleToDouble, nearest))
	if mode == "rz" {
		return b.Do(avx.Add, nearest, b.Do(avx.And, b.compare(rest, b.wide(0), comparisons["ne"]), b.sign(b.Do(avx.Xor, rest.hi, nearest))))
	}
	step := b.Do(avx.And, b.compare(rest, b.wide(0), above), b.Do(avx.Or, b.sign(nearest), b.Word(1)))
	return b.Do(avx.Xor, b.Do(avx.Add, nearest, step), flip)
}

func (b builder) inDoubles(x vector, f func(vector) vector) vector {
	half := func(x vector) vector { return b.Do(avx.DoubleToSingle, f(b.Do(avx.SingleToDouble, x))) }
	return b.With(avx.Insert128, 1, half(x), half(b.With(avx.Permute64, 0xee, x)))
}

// spread converts words to 64 bits by an instruction that takes four.
func (b builder) spread(op avx.Op, x vector) (out lanes) {
	out.lo, out.hi = b.Split([2]vector{b.Do(op, b.With(avx.Permute64, 0x08, x)), b.Do(op, b.With(avx.Permute64, 0x0d, x))})
	return out
}

// convert is cvt, whose registers may be wider than its types.
func (b builder) convert(a *ir.Arith, words []string, in []lanes) lanes {
	from, to, width := a.Src[0], a.Dst, max(a.Width, a.Dst.Bits())
	switch {
	case len(in) == 2 && a.Width == 0 && (to == alu.F16x2 || to == alu.BF16x2):
		each := map[alu.Type]alu.Type{alu.F16x2: alu.F16, alu.BF16x2: alu.BF16}[to]
		if high := b.fromSingle(in[0], each, words); high.lo != 0 {
			return word(b.Do(avx.Or, b.With(avx.Left, 16, high.lo), b.fromSingle(in[1], each, words).lo))
		}
	case len(in) != 1:
	case plainInteger(from) && plainInteger(to) && len(words) == 0:
		x := b.resize(b.exact(in[0]), from.Bits(), from.Signed(), to.Bits())
		if width > to.Bits() {
			x = b.resize(x, to.Bits(), to.Signed(), width)
		}
		return x
	case width != to.Bits():
	case plainInteger(from) && from.Bits() <= 32 && slices.Equal(words, []string{"rn"}):
		return b.fromInteger(b.extend(b.exact(in[0]).lo, from.Bits(), from.Signed()), from != alu.U32, to)
	case a.Width != 0:
	case from == alu.F32:
		return b.fromSingle(in[0], to, words)
	case from == alu.F16 && to == alu.F32 && len(words) == 0:
		return lanes{lo: b.Do(avx.HalfToSingle, b.With(avx.Permute64, 0x08, b.Do(avx.Pack16, in[0].lo, in[0].lo))), loose: true, flushed: true}
	case from == alu.BF16 && to == alu.F32 && len(words) == 0:
		return word(b.With(avx.Left, 16, in[0].lo))
	case from == alu.F64 && to == alu.F32 && slices.Equal(words, []string{"rn"}):
		b.Require(b.compare(in[0], in[0], ordered))
		halves := b.Join(in[0].lo, in[0].hi)
		return word(b.With(avx.Permute64, 0xd8, b.With(avx.Insert128, 1, b.Do(avx.DoubleToSingle, halves[0]), b.Do(avx.DoubleToSingle, halves[1]))))
	}
	return lanes{}
}

func (b builder) fromInteger(x vector, signed bool, to alu.Type) lanes {
	switch {
	case to == alu.F64 && signed:
		return b.spread(avx.IntToDouble, x)
	case to == alu.F64:
		return b.double(x)
	case to != alu.F32:
		return lanes{}
	case signed:
		return lanes{lo: b.Do(avx.IntToSingle, x), flushed: true}
	}
	high, low := b.Do(avx.IntToSingle, b.With(avx.RightU, 16, x)), b.Do(avx.IntToSingle, b.and(x, 0xffff))
	return lanes{lo: b.Do(avx.Single.Fused, high, b.single(1<<16), low), flushed: true}
}

func (b builder) fromSingle(x lanes, to alu.Type, words []string) lanes {
	stem, ftz, sat := without(words, "ftz", "sat")
	if ftz {
		x = b.flush(x)
	}
	mode, rounds := roundings[stem]
	if rounds {
		x = lanes{lo: b.With(avx.Single.Round, mode, x.lo), loose: true, flushed: true}
	}
	switch {
	case to == alu.F32 && sat && (rounds || stem == ""):
		return b.saturate(x)
	case to == alu.F32 && rounds:
		return x
	case to == alu.F64 && stem == "" && !sat:
		out := b.spread(avx.SingleToDouble, x.lo)
		out.loose = true
		return out
	case to == alu.F16 && len(words) == 1 && stem == "rn":
		x.loose = true
		return word(b.Do(avx.Unpack16, b.With(avx.SingleToHalf, nearest, b.exact(x).lo)))
	case to == alu.BF16 && len(words) == 1 && stem == "rn":
		rounded := b.Do(avx.Add, b.Do(avx.Add, x.lo, b.Word(0x7fff)), b.and(b.With(avx.RightU, 16, x.lo), 1))
		return word(b.choose(b.compare(x, x, unordered), b.Word(0x7fff), b.With(avx.RightU, 16, rounded)))
	case !rounds || !plainInteger(to) || to.Bits() > 32:
		return lanes{}
	}
	return word(b.toInteger(b.Do(avx.And, x.lo, b.compare(x, x, ordered)), to))
}

// toInteger saturates whole numbers.
func (b builder) toInteger(x vector, to alu.Type) vector {
	past := func(x vector, limit float32) vector { return b.With(avx.Single.Compare, atLeast, x, b.single(limit)) }
	if to == alu.U32 {
		x = b.Do(avx.Single.Max, x, b.Word(0))
		upper := b.Do(avx.And, b.Do(avx.SingleToInt, b.Do(avx.Single.Sub, x, b.single(1<<31))), past(x, 1<<31))
		return b.Do(avx.Or, b.Do(avx.Or, b.Do(avx.SingleToInt, x), upper), past(x, 1<<32))
	}
	n := b.Do(avx.Xor, b.Do(avx.SingleToInt, x), past(x, 1<<31))
	if to == alu.S32 {
		return n
	}
	least := -uint32(bit(to.Signed())) << (to.Bits() - 1)
	return b.extend(b.Do(avx.MinS, b.Do(avx.MaxS, n, b.Word(least)), b.Word(least+1<<to.Bits()-1)), to.Bits(), false)
}
