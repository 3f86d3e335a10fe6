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
	Private bool // no other goroutine uses the memory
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
		case quiet && integers && a.Private:
			some = t.accumulate(m)
		case integers && !a.Private:
			some = t.add(m, !quiet)
		case singles && a.Private:
			some = t.addSingles(m, a.Apply)
		case quiet && a.Private && (a.Operation == "inc" || a.Operation == "min" || a.Operation == "max"):
			some = t.settle(m, a.Operation, a.Type.Signed())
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

//go:norace
func (t *turn[T]) accumulate(m uint32) bool {
	mem, offsets, terms, some := t.mem, t.offsets, t.x, T(0)
	if m == math.MaxUint32 {
		for i := 0; i < warp-1; i += 2 {
			x, y := terms[i], terms[i+1]
			*(*T)(unsafe.Add(mem, offsets[i])) += x
			*(*T)(unsafe.Add(mem, offsets[i+1])) += y
			some |= x | y
		}
		return some != 0
	}
	for ; m != 0; m &= m - 1 {
		*(*T)(unsafe.Add(mem, offsets[lowest(m)])) += terms[lowest(m)]
		some |= terms[lowest(m)]
	}
	return some != 0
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

// sum adds float32s, and reports whether that is the result with or without flushing. Beside a term that
// is not tiny, a subnormal counts for nothing, and none can come out.
func sum(old, term uint32) (bits uint32, ok bool) {
	const tiny = (127 - 100) << 24
	bits = math.Float32bits(math.Float32frombits(old) + math.Float32frombits(term))
	return bits, term<<1 >= tiny && bits<<1 <= 0xff<<24
}

//go:norace
func (t *turn[T]) addSingles(m uint32, apply func(old, b, c uint64) uint64) (changed bool) {
	for m != 0 {
		m, changed = t.addUsualSingles(m, changed)
		if m != 0 && t.combinePrivately(m&-m, apply) {
			changed = true
		}
		m &= m - 1
	}
	return changed
}

// addUsualSingles returns the lanes from the first that it cannot serve. It calls nothing, so that all stays in registers.
//
//go:norace
//go:noinline
func (t *turn[T]) addUsualSingles(m uint32, changed bool) (uint32, bool) {
	mem, offsets, terms, olds, changes := t.mem, t.offsets, t.x, t.olds, uint32(0)
	i := lowest(m)
	for end := i + bits.TrailingZeros32(^(m >> i)); i < end && i < warp; i++ {
		word := (*uint32)(unsafe.Add(mem, offsets[i]))
		old := *word
		now, ok := sum(old, uint32(terms[i]))
		if !ok {
			break
		}
		*word, olds[i], changes = now, T(old), changes|(old^now)
	}
	return m >> i << i, changed || changes != 0
}

// settle is inc, min or max.
//
//go:norace
func (t *turn[T]) settle(m uint32, operation string, signed bool) bool {
	mem, offsets, terms := t.mem, t.offsets, t.x
	var flip, changes T
	if operation == "inc" {
		for ; m != 0; m &= m - 1 {
			i := lowest(m)
			word := (*T)(unsafe.Add(mem, offsets[i]))
			old, now := *word, *word+1
			if old >= terms[i] {
				now = 0
			}
			*word, changes = now, changes|(old^now)
		}
		return changes != 0
	}
	if signed {
		flip = ^(^flip >> 1)
	}
	if operation == "min" {
		flip = ^flip
	}
	for ; m != 0; m &= m - 1 {
		i := lowest(m)
		word := (*T)(unsafe.Add(mem, offsets[i]))
		now := max(*word^flip, terms[i]^flip) ^ flip
		*word, changes = now, changes|(*word^now)
	}
	return changes != 0
}

//go:norace
func (t *turn[T]) combinePrivately(m uint32, apply func(old, b, c uint64) uint64) bool {
	var changes T
	for ; m != 0; m &= m - 1 {
		i := lowest(m)
		word := (*T)(unsafe.Add(t.mem, t.offsets[i]))
		old := *word
		now := T(apply(uint64(old), uint64(t.x[i]), uint64(t.y[i])))
		*word, t.olds[i], changes = now, old, changes|(old^now)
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
