package effect

import (
	"iter"
	"math/bits"
)

// WarpSize is the number of lanes in a warp.
const WarpSize = 32

// Mask is a set of a block's lanes, one word for each warp.
type Mask []uint32

// Has reports whether a lane is in m.
func (m Mask) Has(lane int) bool { return m[lane/WarpSize]>>(lane%WarpSize)&1 != 0 }

// Fill gives every warp the same lanes.
func (m Mask) Fill(word uint32) {
	for w := range m {
		m[w] = word
	}
}

// Add puts other's lanes in m.
func (m Mask) Add(other Mask) {
	for w, word := range other[:len(m)] {
		m[w] |= word
	}
}

// Remove takes other's lanes out of m.
func (m Mask) Remove(other Mask) {
	for w, word := range other[:len(m)] {
		m[w] &^= word
	}
}

// Overlap reports whether any of m's lanes are in other, and whether any are not.
func (m Mask) Overlap(other Mask) (some, others bool) {
	var in, out uint32
	for w, word := range other[:len(m)] {
		in, out = in|m[w]&word, out|m[w]&^word
	}
	return in != 0, out != 0
}

// Within reports whether all of m's lanes are in other.
func (m Mask) Within(other Mask) bool {
	_, others := m.Overlap(other)
	return !others
}

// Count returns the number of lanes.
func (m Mask) Count() (n int) {
	for _, word := range m {
		n += bits.OnesCount32(word)
	}
	return n
}

// First returns the Lowest lane, or -1.
func (m Mask) First() int {
	for w, word := range m {
		if word != 0 {
			return w*WarpSize + bits.TrailingZeros32(word)
		}
	}
	return -1
}

// All yields the lanes in order.
func (m Mask) All() iter.Seq[int] {
	return func(yield func(int) bool) {
		for w, word := range m {
			for ; word != 0; word &= word - 1 {
				if !yield(w*WarpSize + bits.TrailingZeros32(word)) {
					return
				}
			}
		}
	}
}

// Lowest returns the Lowest lane of one warp's nonzero word, as an index that needs no check.
func Lowest(word uint32) int { return bits.TrailingZeros32(word) & (WarpSize - 1) }

// HasAll reports whether m has every lane from lo up to hi.
func (m Mask) HasAll(lo, hi int) bool {
	for ; lo < hi; lo = lo&^(WarpSize-1) + WarpSize {
		if want := uint32(1<<min(hi-lo, WarpSize)-1) << (lo % WarpSize); m[lo/WarpSize]&want != want {
			return false
		}
	}
	return true
}
