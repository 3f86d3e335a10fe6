// Package scalar reads and writes the scalars of a kernel's memory, plainly or atomically.
package scalar

import (
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// Element is a scalar in memory. The host, like a card, is little-endian.
type Element ir.Element

// extend extends a value of e's size to 64 bits.
func (e Element) extend(x uint64) uint64 {
	if shift := 64 - 8*e.Size; e.Signed {
		return uint64(int64(x<<shift) >> shift)
	}
	return x
}

// Peek returns the element at p, extended to 64 bits. A kernel with a race may be writing it.
//
//go:norace
func (e Element) Peek(p unsafe.Pointer) uint64 {
	switch e.Size {
	case 1:
		return e.extend(uint64(*(*uint8)(p)))
	case 2:
		return e.extend(uint64(*(*uint16)(p)))
	case 4:
		return e.extend(uint64(*(*uint32)(p)))
	}
	return *(*uint64)(p)
}

// Poke writes the low bits of x at p.
//
//go:norace
func (e Element) Poke(p unsafe.Pointer, x uint64) {
	switch e.Size {
	case 1:
		*(*uint8)(p) = uint8(x)
	case 2:
		*(*uint16)(p) = uint16(x)
	case 4:
		*(*uint32)(p) = uint32(x)
	default:
		*(*uint64)(p) = x
	}
}

// word returns the 32 bits around a narrow element, and its place in them.
func (e Element) word(p unsafe.Pointer) (word *uint32, shift uint, ones uint32) {
	skew := int(uintptr(p) % 4)
	return (*uint32)(unsafe.Add(p, -skew)), uint(8 * skew), uint32(ir.WidthMask(8 * int(e.Size)))
}

// Load is an atomic Peek that never sign-extends.
func (e Element) Load(p unsafe.Pointer) uint64 {
	if e.Size == 8 {
		return atomic.LoadUint64((*uint64)(p))
	}
	word, shift, ones := e.word(p)
	return uint64(atomic.LoadUint32(word) >> shift & ones)
}

// Swap atomically replaces old by x. It may fail though old is there.
func (e Element) Swap(p unsafe.Pointer, old, x uint64) bool {
	switch e.Size {
	case 8:
		return atomic.CompareAndSwapUint64((*uint64)(p), old, x)
	case 4:
		return atomic.CompareAndSwapUint32((*uint32)(p), uint32(old), uint32(x))
	}
	word, shift, ones := e.word(p)
	around := atomic.LoadUint32(word) &^ (ones << shift)
	return atomic.CompareAndSwapUint32(word, around|uint32(old)<<shift, around|uint32(x)<<shift)
}

// Store is an atomic Poke.
func (e Element) Store(p unsafe.Pointer, x uint64) {
	for stored := false; !stored; {
		stored = e.Swap(p, e.Load(p), x)
	}
}

// Mover moves one element for each lane of a batch, between memory and a register.
type Mover func(lanes, mem unsafe.Pointer, offsets, mask []uint32)

// Mover returns the loop for a register of a class.
func (e Element) Mover(c ir.Class, write bool) Mover {
	if c == ir.ClassWide {
		return moverFor[uint64](e, write)
	}
	return moverFor[uint32](e, write)
}

func moverFor[R uint32 | uint64](e Element, write bool) Mover {
	switch e {
	case Element{Size: 1, Signed: true}:
		return direction[int8, R](write)
	case Element{Size: 1, Signed: false}:
		return direction[uint8, R](write)
	case Element{Size: 2, Signed: true}:
		return direction[int16, R](write)
	case Element{Size: 2, Signed: false}:
		return direction[uint16, R](write)
	case Element{Size: 4, Signed: true}:
		return direction[int32, R](write)
	case Element{Size: 4, Signed: false}:
		return direction[uint32, R](write)
	}
	return direction[uint64, R](write)
}

func direction[M vector.Integer, R uint32 | uint64](write bool) Mover {
	if write {
		return vector.Scatter[M, R]
	}
	return vector.Gather[M, R]
}
