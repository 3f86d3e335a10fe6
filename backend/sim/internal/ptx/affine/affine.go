// Package affine does integer arithmetic once for a whole block, on values that are
// linear in the thread's index. Most indexes and addresses are.
package affine

import "math"

// Value is Base + DX*column + DY*row, modulo the register's width.
// In 32 bits, Base is kept zero-extended and the steps sign-extended. Narrower
// registers have steps only if they hold a thread index, which no rule extends.
type Value struct{ Base, DX, DY uint64 }

// Flat reports whether all threads have the same value.
func (s Value) Flat() bool { return s.DX|s.DY == 0 }

// Plus adds.
func (s Value) Plus(t Value) Value { return Value{s.Base + t.Base, s.DX + t.DX, s.DY + t.DY} }

// Minus subtracts.
func (s Value) Minus(t Value) Value { return Value{s.Base - t.Base, s.DX - t.DX, s.DY - t.DY} }

// Times multiplies by a constant.
func (s Value) Times(n uint64) Value { return Value{s.Base * n, s.DX * n, s.DY * n} }

// At returns the value of one thread.
func (s Value) At(x, y uint32) uint64 { return s.Base + s.DX*uint64(x) + s.DY*uint64(y) }

// Word cuts a value down to 32 bits.
func (s Value) Word() Value {
	return Value{s.Base & math.MaxUint32, uint64(int32(s.DX)), uint64(int32(s.DY))}
}

// Block is the greatest column and row of a block's lanes.
type Block struct{ MaxX, MaxY int64 }

// Bounds returns the least and the greatest of s in the block, as 64-bit
// integers. Its fields must be small enough for that not to overflow.
func (b Block) Bounds(s Value) (lo, hi int64) {
	x, y := int64(s.DX)*b.MaxX, int64(s.DY)*b.MaxY
	return int64(s.Base) + min(x, 0) + min(y, 0), int64(s.Base) + max(x, 0) + max(y, 0)
}

// Integers is a type of integer, as the rules need it.
type Integers struct{ Wide, Signed bool }

// Exact returns s as a value over true integers, unless it wraps around inside the block.
func (b Block) Exact(s Value, t Integers) (Value, bool) {
	const steps, bases = 1 << 40, 1 << 60
	least, most := int64(0), int64(math.MaxUint32)
	switch {
	case !t.Wide && !t.Signed && s.Flat():
		return s, true
	case t.Wide && ((s.DX+steps)|(s.DY+steps) >= 2*steps || s.Base+bases >= 2*bases):
		return s, false
	case t.Wide && t.Signed:
		return s, true
	case t.Wide:
		most = math.MaxInt64
	case t.Signed:
		s.Base, least, most = uint64(int32(s.Base)), math.MinInt32, math.MaxInt32
	}
	lo, hi := b.Bounds(s)
	return s, lo >= least && hi <= most
}

// widen is Exact for a word, in place.
func (b *Block) widen(s *Value, signed bool) bool {
	var least int64
	if signed {
		s.Base, least = uint64(int32(s.Base)), math.MinInt32
	}
	x, y, from := int64(s.DX)*b.MaxX, int64(s.DY)*b.MaxY, int64(s.Base)-least
	return uint64(from|(from+x)|(from+y)|(from+x+y)) <= math.MaxUint32
}
