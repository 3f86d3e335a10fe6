package fuse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// instruction returns the result of some arithmetic, or no lanes if there is no code for it.
func (b builder) instruction(a *ir.Arith, in []lanes) lanes {
	words := slices.DeleteFunc(strings.Split(a.Spelling, "."), func(word string) bool {
		_, isType := alu.ParseType(word)
		return isType
	})
	from := a.Src[0]
	switch {
	case a.ReadsCarry || a.WritesCarry || a.Width != 0 && a.Opcode != "cvt":
		return lanes{}
	case a.Opcode == "cvt":
		return b.convert(a, words[1:], in)
	case a.Opcode == "setp":
		return b.test(from, words[1:], in)
	case from.Float() && !a.Selects && a.Opcode != "copysign":
		return b.float(from, words, in)
	}
	for i := range in {
		in[i] = b.exact(in[i])
	}
	switch {
	case a.Selects:
		return b.pick(in[2].lo, in[0], in[1])
	case a.Opcode == "mov":
		return b.move(a, in)
	case a.Opcode == "copysign" && from == alu.F32:
		return word(b.Do(avx.Or, b.and(in[0].lo, signBit), b.and(in[1].lo, signBit-1)))
	case from != alu.Pred && !plainInteger(from):
		return lanes{}
	}
	stem := strings.Join(words, ".")
	out := b.integer(stem, from, append([]lanes(nil), in...))
	if out.lo == 0 && from.Bits() == 32 {
		out.lo = b.bits(stem, a, in)
	}
	if a.Dst.Bits() == 16 && out.lo != 0 {
		out.lo = b.extend(out.lo, 16, false)
	}
	return out
}

func plainInteger(t alu.Type) bool {
	return slices.Contains([]alu.Type{alu.B8, alu.U8, alu.S8, alu.B16, alu.U16, alu.S16, alu.B32, alu.U32, alu.S32, alu.B64, alu.U64, alu.S64}, t)
}

// move packs or unpacks.
func (b builder) move(a *ir.Arith, in []lanes) lanes {
	each := a.Src[0].Bits()
	if len(in) == 1 && a.Dst.Bits() < each {
		first, _ := a.Eval(0x0706050403020100, 0, 0, 0)
		return word(b.field([4]vector{in[0].lo, in[0].hi}, int(first&0xff), a.Dst.Bits()/8, false))
	}
	var out [2]vector
	for i, x := range in {
		part, at := b.With(avx.Left, uint8(i*each%32), x.lo), &out[i*each/32]
		if *at != 0 {
			part = b.Do(avx.Or, *at, part)
		}
		*at = part
	}
	if len(in) == 1 {
		return in[0]
	}
	return lanes{lo: out[0], hi: out[1]}
}

// field extends up to four bytes at an offset in some words.
func (b builder) field(words [4]vector, at, size int, signed bool) vector {
	return b.extend(b.With(avx.RightU, uint8(at%4*8), words[at/4]), 8*size, signed)
}

var logic = map[string]avx.Op{"and": avx.And, "or": avx.Or, "xor": avx.Xor}

// integer computes in 32 bits what has 16.
func (b builder) integer(stem string, t alu.Type, in []lanes) lanes {
	signed, width := t.Signed(), t.Bits()
	for i := 0; signed && width == 16 && i < min(len(in), 2) && (i == 0 || stem != "shr"); i++ {
		in[i].lo = b.extend(in[i].lo, 16, true)
	}
	x, y := in[0], in[1%len(in)]
	switch stem {
	case "and", "or", "xor":
		return b.bitwise(logic[stem], x, y)
	case "not":
		return b.bitwise(avx.Xor, x, b.wide(1<<64-1))
	case "add":
		return b.add(x, y)
	case "sub":
		return b.sub(x, y)
	case "neg":
		return b.neg(x)
	case "abs":
		return b.pick(cmp.Or(x.hi, x.lo), b.neg(x), x)
	case "mul.lo":
		return b.mul(x, y)
	case "mul.hi", "mul.wide":
		return b.product(x, y, t, stem == "mul.wide")
	case "mad.lo", "mad.hi", "mad.wide":
		if stem == "mad.lo" {
			x = b.mul(x, y)
		} else if x = b.product(x, y, t, stem == "mad.wide"); x.lo == 0 {
			return x
		}
		return b.add(x, in[2])
	case "min", "max":
		if width < 64 {
			return word(b.Do([...]avx.Op{avx.MinU, avx.MinS, avx.MaxU, avx.MaxS}[2*bit(stem == "max")+bit(signed)], x.lo, y.lo))
		} else if stem == "max" {
			return b.pick(b.less(x, y, signed), y, x)
		}
		return b.pick(b.less(x, y, signed), x, y)
	case "shl", "shr":
		return b.shifted(x, y.lo, stem == "shl", signed)
	case "div", "rem":
		if width == 64 {
			break
		}
		q := word(b.quotient(x.lo, y.lo, signed))
		if stem == "div" {
			return q
		}
		return b.sub(x, b.mul(q, y))
	}
	return lanes{}
}

func (b builder) product(x, y lanes, t alu.Type, whole bool) lanes {
	switch {
	case t.Bits() == 64:
		return lanes{}
	case t.Bits() == 16 && whole:
		return b.mul(x, y)
	case t.Bits() == 16:
		return word(b.With(avx.RightU, 16, b.mul(x, y).lo))
	case whole:
		return lanes{lo: b.mul(x, y).lo, hi: b.mulHigh(x.lo, y.lo, t.Signed())}
	}
	return word(b.mulHigh(x.lo, y.lo, t.Signed()))
}

func (b builder) shifted(x lanes, count vector, left, signed bool) lanes {
	switch narrow := x.hi == 0; {
	case narrow && left:
		return word(b.shift(x.lo, count, avx.Left, avx.LeftBy))
	case narrow && signed:
		return word(b.shift(x.lo, count, avx.RightS, avx.RightSBy))
	case narrow:
		return word(b.shift(x.lo, count, avx.RightU, avx.RightUBy))
	case left:
		return b.shift64(x, count, avx.Left64, avx.Left64By)
	case signed:
		sign := lanes{lo: b.sign(x.hi), hi: b.sign(x.hi)}
		return b.bitwise(avx.Xor, b.shift64(b.bitwise(avx.Xor, x, sign), count, avx.RightU64, avx.RightU64By), sign)
	}
	return b.shift64(x, count, avx.RightU64, avx.RightU64By)
}

// test is setp.
func (b builder) test(t alu.Type, words []string, in []lanes) lanes {
	var holds vector
	if x, y := in[0], in[1]; t.Float() {
		holds = b.testFloats(t, words, x, y)
	} else {
		holds = b.testIntegers(t, words[0], b.exact(x), b.exact(y))
	}
	for _, name := range words {
		if op, ok := logic[name]; ok && holds != 0 {
			holds = b.Do(op, holds, in[2].lo)
		}
	}
	return word(holds)
}

func (b builder) testIntegers(t alu.Type, how string, x, y lanes) vector {
	if t == alu.S16 {
		x.lo, y.lo = b.extend(x.lo, 16, true), b.extend(y.lo, 16, true)
	}
	switch how {
	case "eq":
		return b.equal(x, y)
	case "ne":
		return b.not(b.equal(x, y))
	case "lt", "lo":
		return b.less(x, y, t.Signed())
	case "gt", "hi":
		return b.less(y, x, t.Signed())
	case "ge", "hs":
		return b.not(b.less(x, y, t.Signed()))
	case "le", "ls":
		return b.not(b.less(y, x, t.Signed()))
	}
	return 0
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}
