package scalar

import (
	"math"
	"math/bits"
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// Atomics is one atomic instruction of some warps. The lanes take their turns in order.
type Atomics struct {
	*alu.Combiner
	Adds    bool // it may be taken for a sum, which leaves a word unchanged if its term is 0
	Private bool // no other goroutine makes atomics on the memory meanwhile
	Mem     unsafe.Pointer
	// These are by lane, from the first warp on. A register has 64 bits if the word has, and else 32.
	Lanes, Offsets []uint32
	X, Y           unsafe.Pointer
	// Olds, if set, receives what each lane found, and Unchanged the lanes that left that there.
	Olds      unsafe.Pointer
	Unchanged []uint32
}

const warp = vector.Warp

func lowest(m uint32) int { return bits.TrailingZeros32(m) & (warp - 1) }

// Run reports whether memory changed.
func (a *Atomics) Run() bool {
	if a.Type.Bits() == 64 {
		return run[uint64](a)
	}
	return run[uint32](a)
}

// turn is one warp's part of Atomics.
type turn[T uint32 | uint64] struct {
	mem     unsafe.Pointer
	offsets *[warp]uint32
	x, y    *[warp]T
	olds    *[warp]T
}

func run[T uint32 | uint64](a *Atomics) (changed bool) {
	var dropped [warp]T
	size := a.Type.Bits() / 8
	quiet, whole := a.Olds == nil && a.Unchanged == nil, size >= 4
	integers, singles := a.Adds && !a.Type.Float(), a.Adds && a.Type == alu.F32
	if quiet && whole && a.Private {
		return reduce[T](a)
	}
	for w, m := range a.Lanes {
		if m == 0 {
			continue
		}
		skip := w * int(unsafe.Sizeof(dropped))
		t := turn[T]{a.Mem, (*[warp]uint32)(a.Offsets[w*warp:]), (*[warp]T)(unsafe.Add(a.X, skip)), (*[warp]T)(unsafe.Add(a.Y, skip)), &dropped}
		if a.Olds != nil {
			t.olds = (*[warp]T)(unsafe.Add(a.Olds, skip))
		}
		var some bool
		switch {
		case integers && !a.Private:
			some = t.add(m, !quiet)
		case integers && a.Type.Bits() >= 32:
			some = t.addPrivately(m)
		case whole && a.Private:
			some = t.combinePrivately(m, a.Apply)
		default:
			some = t.combine(m, Element{Size: uint8(size)}, a.Apply, singles)
		}
		for changed = changed || some; a.Unchanged != nil && m != 0; m &= m - 1 {
			i := lowest(m)
			if old, x := uint64(t.olds[i]), uint64(t.x[i]); singles && x == 0 || !singles && a.Apply(old, x, uint64(t.y[i])) == old {
				a.Unchanged[w] |= m & -m
			}
		}
	}
	return changed
}

// add makes one addition for neighbouring lanes with one address.
func (t *turn[T]) add(m uint32, tells bool) (changed bool) {
	offsets, terms, olds := t.offsets, t.x, t.olds
	for m != 0 {
		run, offset, total := m, offsets[lowest(m)], T(0)
		for ; m != 0 && offsets[lowest(m)] == offset; m &= m - 1 {
			olds[lowest(m)], total = total, total+terms[lowest(m)]
		}
		var now T
		if word := unsafe.Add(t.mem, offset); unsafe.Sizeof(now) == 8 {
			now = T(atomic.AddUint64((*uint64)(word), uint64(total)))
		} else {
			now = T(atomic.AddUint32((*uint32)(word), uint32(total)))
		}
		for run &^= m; tells && run != 0; run &= run - 1 {
			olds[lowest(run)] += now - total
		}
		changed = changed || total != 0
	}
	return changed
}

const tiny = (127 - 100) << 24

// sum adds float32s, and reports whether that is the result with or without flushing. Beside a term that
// is not tiny, a subnormal counts for nothing, and none can come out.
func sum(old, term uint32) (bits uint32, ok bool) {
	bits = math.Float32bits(math.Float32frombits(old) + math.Float32frombits(term))
	return bits, term<<1 >= tiny && bits<<1 <= 0xff<<24
}

//go:norace
func (t *turn[T]) addPrivately(m uint32) bool {
	var some T
	for ; m != 0; m &= m - 1 {
		i := lowest(m)
		word := (*T)(unsafe.Add(t.mem, t.offsets[i]))
		t.olds[i], *word, some = *word, *word+t.x[i], some|t.x[i]
	}
	return some != 0
}

//go:norace
func (t *turn[T]) combinePrivately(m uint32, apply func(old, b, c uint64) uint64) bool {
	var changes T
	for ; m != 0; m &= m - 1 {
		i := lowest(m)
		word := (*T)(unsafe.Add(t.mem, t.offsets[i]))
		old := *word
		now := T(apply(uint64(old), uint64(t.x[i]), uint64(t.y[i])))
		if t.olds[i], changes = old, changes|(old^now); now != old { // a cas that fails must not undo a store that races with it
			*word = now
		}
	}
	return changes != 0
}

// combine folds neighbouring lanes with one address, and publishes them by one compare-and-swap.
func (t *turn[T]) combine(m uint32, e Element, apply func(old, b, c uint64) uint64, singles bool) (changed bool) {
	for m != 0 {
		offset, rest := t.offsets[lowest(m)], m
		word := unsafe.Add(t.mem, offset)
		old := e.Load(word)
		now := old
		for ; rest != 0 && t.offsets[lowest(rest)] == offset; rest &= rest - 1 {
			i := lowest(rest)
			if t.olds[i] = T(now); singles {
				if bits, ok := sum(uint32(now), uint32(t.x[i])); ok {
					now = uint64(bits)
					continue
				}
			}
			now = apply(now, uint64(t.x[i]), uint64(t.y[i]))
		}
		if now == old || e.Swap(word, old, now) {
			m, changed = rest, changed || now != old
		}
	}
	return changed
}
