package scalar

import (
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
)

// reduce serves atomics whose results nobody wants, on memory that is Private.
// Its loops take lanes with no gaps, and call nothing so that all stays in registers.
func reduce[T uint32 | uint64](a *Atomics) (changed bool) {
	xs, ys := unsafe.Slice((*T)(a.X), len(a.Lanes)*warp), unsafe.Slice((*T)(a.Y), len(a.Lanes)*warp)
	var packed struct {
		offsets [warp]uint32
		x, y    [warp]T
	}
	for w := 0; w < len(a.Lanes); {
		first, m := w*warp, a.Lanes[w]
		for w++; m == math.MaxUint32 && w < len(a.Lanes) && a.Lanes[w] == m; {
			w++
		}
		offsets, x, y := a.Offsets[first:w*warp], xs[first:], ys[first:]
		if m != math.MaxUint32 {
			n := 0
			for ; m != 0; m, n = m&(m-1), n+1 {
				packed.offsets[n%warp], packed.x[n%warp], packed.y[n%warp] = offsets[lowest(m)], x[lowest(m)], y[lowest(m)]
			}
			offsets, x, y = packed.offsets[:n], packed.x[:], packed.y[:]
		}
		changed = reduceLanes(a, offsets, x[:len(offsets)], y) || changed
	}
	return changed
}

//go:norace
func reduceLanes[T uint32 | uint64](a *Atomics, offsets []uint32, x, y []T) (changed bool) {
	switch {
	case a.Adds && !a.Type.Float():
		return accumulate(a.Mem, offsets, x)
	case a.Operation == "inc":
		return increment(a.Mem, offsets, x)
	case a.Operation == "or":
		return mix(a.Mem, offsets, x, ^T(0), 0, ^T(0))
	case a.Operation == "and":
		return mix(a.Mem, offsets, x, ^T(0), ^T(0), 0)
	case a.Operation == "xor":
		return mix(a.Mem, offsets, x, 0, 0, ^T(0))
	case (a.Operation == "min" || a.Operation == "max") && !a.Type.Float():
		var flip T
		if a.Type.Signed() {
			flip = ^(^flip >> 1)
		}
		if a.Operation == "min" {
			flip = ^flip
		}
		return raise(a.Mem, offsets, x, flip)
	}
	for i := 0; i < len(offsets); i++ {
		var usual int
		if a.Adds && a.Type == alu.F32 {
			usual = addSingles(a.Mem, offsets[i:], x[i:])
		} else if a.Adds && a.Type == alu.F64 {
			usual = addDoubles(a.Mem, offsets[i:], x[i:])
		}
		if i, changed = i+usual, changed || usual > 0; i == len(offsets) {
			break
		}
		word := (*T)(unsafe.Add(a.Mem, offsets[i]))
		old := *word
		if now := T(a.Apply(uint64(old), uint64(x[i]), uint64(y[i]))); now != old {
			*word, changed = now, true
		}
	}
	return changed
}

//go:norace
//go:noinline
func accumulate[T uint32 | uint64](mem unsafe.Pointer, offsets []uint32, terms []T) bool {
	var some T
	for ; len(offsets) >= 4 && len(terms) >= 4; offsets, terms = offsets[4:], terms[4:] {
		w, x, y, z := terms[0], terms[1], terms[2], terms[3]
		*(*T)(unsafe.Add(mem, offsets[0])) += w
		*(*T)(unsafe.Add(mem, offsets[1])) += x
		*(*T)(unsafe.Add(mem, offsets[2])) += y
		*(*T)(unsafe.Add(mem, offsets[3])) += z
		some |= w | x | y | z
	}
	for i, offset := range offsets {
		*(*T)(unsafe.Add(mem, offset)) += terms[i]
		some |= terms[i]
	}
	return some != 0
}

//go:norace
//go:noinline
func increment[T uint32 | uint64](mem unsafe.Pointer, offsets []uint32, limits []T) bool {
	var changes T
	for i, limit := range limits[:len(offsets)] {
		word := (*T)(unsafe.Add(mem, offsets[i]))
		if old := *word; old < limit {
			*word, changes = old+1, 1
		} else {
			*word, changes = 0, changes|old
		}
	}
	return changes != 0
}

// mix is any bitwise operation. It clears the bits of (x ^ invert) & clears, and then flips those of x & flips.
//
//go:norace
//go:noinline
func mix[T uint32 | uint64](mem unsafe.Pointer, offsets []uint32, values []T, clears, invert, flips T) bool {
	var changes T
	for i, x := range values[:len(offsets)] {
		word := (*T)(unsafe.Add(mem, offsets[i]))
		now := *word&^((x^invert)&clears) ^ x&flips
		*word, changes = now, changes|(*word^now)
	}
	return changes != 0
}

// raise keeps the greater, of values whose bits are flipped so that they compare as unsigned.
//
//go:norace
//go:noinline
func raise[T uint32 | uint64](mem unsafe.Pointer, offsets []uint32, values []T, flip T) bool {
	var changes T
	for i, x := range values[:len(offsets)] {
		word := (*T)(unsafe.Add(mem, offsets[i]))
		now := max(*word^flip, x^flip) ^ flip
		*word, changes = now, changes|(*word^now)
	}
	return changes != 0
}

// addSingles returns how many lanes it has served, before the first for which [sum] would not do.
//
//go:norace
//go:noinline
func addSingles[T uint32 | uint64](mem unsafe.Pointer, offsets []uint32, terms []T) int {
	for i, term := range terms[:len(offsets)] {
		word := (*float32)(unsafe.Add(mem, offsets[i]))
		now := *word + math.Float32frombits(uint32(term))
		if uint32(term)<<1 < tiny || now != now { // it is a NaN, and math.IsNaN would convert it
			return i
		}
		*word = now
	}
	return len(offsets)
}

// addDoubles is the same for 64 bits, which never flush.
//
//go:norace
//go:noinline
func addDoubles[T uint32 | uint64](mem unsafe.Pointer, offsets []uint32, terms []T) int {
	for i, term := range terms[:len(offsets)] {
		word := (*float64)(unsafe.Add(mem, offsets[i]))
		now := *word + math.Float64frombits(uint64(term))
		if term<<1 == 0 || math.IsNaN(now) {
			return i
		}
		*word = now
	}
	return len(offsets)
}
