package fuse

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// bits computes the instructions that take words apart, or returns none.
func (b builder) bits(stem string, a *ir.Arith, in []lanes) vector {
	x, y, z := in[0].lo, in[1%len(in)].lo, in[2%len(in)].lo
	signed, thirtyTwo := a.Src[0].Signed(), b.Word(32)
	switch stem {
	case "lop3":
		if table, ok := b.Known(in[len(in)-1].lo); ok && len(in) == 4 {
			return b.lookUp(uint8(table), x, y, z)
		}
	case "prmt":
		return b.permute(x, y, z)
	case "dp4a":
		even := b.Do(avx.Dot16, b.bytes(x, 0, signed), b.bytes(y, 0, a.Src[1].Signed()))
		return b.Do(avx.Add, z, b.Do(avx.Add, even, b.Do(avx.Dot16, b.bytes(x, 1, signed), b.bytes(y, 1, a.Src[1].Signed()))))
	case "dp2a.lo", "dp2a.hi":
		for i := range 2 {
			factor := b.field([4]vector{y}, i+2*bit(stem == "dp2a.hi"), 1, a.Src[1].Signed())
			z = b.Do(avx.Add, z, b.Do(avx.Mul, b.field([4]vector{x}, 2*i, 2, signed), factor))
		}
		return z
	case "mul24.lo":
		return b.Do(avx.Mul, b.extend(x, 24, signed), b.extend(y, 24, signed))
	case "mad24.lo":
		return b.Do(avx.Add, z, b.Do(avx.Mul, b.extend(x, 24, signed), b.extend(y, 24, signed)))
	case "sad":
		return b.Do(avx.Add, z, b.choose(b.below(x, y, signed), b.Do(avx.Sub, y, x), b.Do(avx.Sub, x, y)))
	case "bfe":
		at, length := b.and(y, 0xff), b.and(z, 0xff)
		above := b.Do(avx.LeftBy, b.Word(ones), length)
		if !signed {
			return b.Do(avx.AndNot, above, b.Do(avx.RightUBy, x, at))
		}
		spare := b.Do(avx.Sub, thirtyTwo, b.Do(avx.MinU, length, thirtyTwo))
		return b.Do(avx.RightSBy, b.Do(avx.LeftBy, b.Do(avx.RightSBy, x, at), spare), spare)
	case "shf.l.wrap", "shf.l.clamp", "shf.r.wrap", "shf.r.clamp":
		n := b.and(z, 31)
		if stem[6] == 'c' {
			n = b.Do(avx.MinU, z, thirtyTwo)
		}
		if stem[4] == 'r' {
			n = b.Do(avx.Sub, thirtyTwo, n)
		}
		return b.Do(avx.Or, b.Do(avx.LeftBy, y, n), b.Do(avx.RightUBy, x, b.Do(avx.Sub, thirtyTwo, n)))
	case "popc":
		counts := b.table(0x02010100, 0x03020201, 0x03020201, 0x04030302)
		each := b.Do(avx.Add, b.Do(avx.ShuffleBytes, counts, b.and(x, lowNibbles)), b.Do(avx.ShuffleBytes, counts, b.and(b.With(avx.RightU, 4, x), lowNibbles)))
		return b.With(avx.RightU, 24, b.Do(avx.Mul, each, b.Word(0x01010101)))
	case "brev":
		reversed := b.table(0x0c040800, 0x0e060a02, 0x0d050901, 0x0f070b03)
		low, high := b.Do(avx.ShuffleBytes, reversed, b.and(x, lowNibbles)), b.Do(avx.ShuffleBytes, reversed, b.and(b.With(avx.RightU, 4, x), lowNibbles))
		return b.Do(avx.ShuffleBytes, b.Do(avx.Or, b.With(avx.Left, 4, low), high), b.inWords(0x00010203))
	case "clz": // by the exponent of x + 1/2
		exponent := b.With(avx.RightU, 20, b.halves(b.op(avx.Double.Add, 0), b.double(x), b.wide(0x3fe<<52)).hi)
		return b.Do(avx.Sub, b.Word(0x3fe+32), exponent)
	}
	return 0
}

const lowNibbles = 0x0f0f0f0f

// table returns 16 bytes for ShuffleBytes.
func (b builder) table(w, x, y, z uint32) vector {
	return b.Vector([avx.Lanes]uint32{w, x, y, z, w, x, y, z})
}

// inWords returns the indexes with which ShuffleBytes does the same to each word.
func (b builder) inWords(x uint32) vector {
	return b.table(x, x+0x04040404, x+0x08080808, x+0x0c0c0c0c)
}

// bytes extends the even or the odd bytes to 16 bits.
func (b builder) bytes(x vector, odd int, signed bool) vector {
	switch {
	case signed:
		return b.With(avx.RightS16, 8, b.With(avx.Left16, uint8(8-8*odd), x))
	case odd == 1:
		return b.With(avx.RightU16, 8, x)
	}
	return b.and(x, 0x00ff00ff)
}

// lookUp applies a truth table, as a sum modulo 2 of products.
func (b builder) lookUp(table uint8, in ...vector) vector {
	table ^= table & 0x55 << 1
	table ^= table & 0x33 << 2
	table ^= table << 4
	sum := b.Word(0)
	for term := range 8 {
		product := b.Word(ones)
		for i, x := range in {
			if term>>(2-i)&1 != 0 {
				product = b.Do(avx.And, x, product)
			}
		}
		if table>>term&1 != 0 {
			sum = b.Do(avx.Xor, product, sum)
		}
	}
	return sum
}

// permute is prmt in its default mode.
func (b builder) permute(x, y, selectors vector) vector {
	each := b.and(b.Do(avx.Or, b.and(selectors, 0xffff), b.With(avx.Left, 8, b.and(selectors, 0xffff))), 0x00ff00ff)
	each = b.and(b.Do(avx.Or, each, b.With(avx.Left, 4, each)), lowNibbles)
	index := b.Do(avx.Add, b.and(each, 0x03030303), b.inWords(0))
	out := b.Do(avx.Select8, b.Do(avx.ShuffleBytes, x, index), b.Do(avx.ShuffleBytes, y, index), b.With(avx.Left, 5, each))
	if k, ok := b.Known(selectors); ok && k&0x8888 == 0 {
		return out
	}
	return b.Do(avx.Select8, out, b.Do(avx.Greater8, b.Word(0), out), b.With(avx.Left, 4, each))
}
