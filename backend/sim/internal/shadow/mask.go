package shadow

import (
	"math"
	"math/bits"
	"slices"
)

// mask is a bit for each byte of a stretch of memory, within one page. A nil mask has
// every bit set. One that a [Memory] holds never changes.
type mask struct {
	first int // the index, in all of memory, of its first word
	words []uint64
	// A sparse mask has only the words that are not 0, and this says how far from first each is.
	places []uint16
}

func newMask(lo, hi int) *mask { return &mask{first: lo >> 6, words: make([]uint64, (hi+63)>>6-lo>>6)} }

// window returns the bits of word i that lie in [lo, hi), which overlaps it.
func window(i, lo, hi int) uint64 {
	w := ^uint64(0)
	if i == lo>>6 {
		w <<= lo & 63
	}
	if i == hi>>6 {
		w &= 1<<(hi&63) - 1
	}
	return w
}

func (m *mask) sparse() bool { return m != nil && m.places != nil }

func (m *mask) word(i int) uint64 {
	switch {
	case m == nil:
		return ^uint64(0)
	case m.places == nil:
		return m.words[i-m.first]
	}
	if j := m.rank(i); j < len(m.places) && m.index(j) == i {
		return m.words[j]
	}
	return 0
}

// rank returns how many of m.words lie below index i.
func (m *mask) rank(i int) int {
	i = min(max(i-m.first, 0), pageSize/64)
	if m.places == nil {
		return min(i, len(m.words))
	}
	j, _ := slices.BinarySearch(m.places, uint16(i))
	return j
}

// index returns the index, in all of memory, of m.words[j].
func (m *mask) index(j int) int {
	if m.places != nil {
		j = int(m.places[j])
	}
	return m.first + j
}

// within returns which of m.words overlap [lo, hi).
func (m *mask) within(lo, hi int) (from, to int) { return m.rank(lo >> 6), m.rank((hi + 63) >> 6) }

// sketch tells most scattered masks apart. Of the offset of each byte, fine has a bit for
// bits 3 to 7, and coarse one for the five above them.
type sketch struct{ fine, coarse uint32 }

func (s sketch) meets(other sketch) bool { return s.fine&other.fine != 0 && s.coarse&other.coarse != 0 }

// sketch covers the bytes in [lo, hi), and maybe more.
func (m *mask) sketch(lo, hi int) (s sketch) {
	if !m.sparse() {
		return sketch{math.MaxUint32, math.MaxUint32}
	}
	for j, end := m.within(lo, hi); j < end; j++ {
		i, w := m.index(j), m.words[j]
		w |= w >> 4
		w |= w >> 2
		w |= w >> 1
		octets := w & 0x0101010101010101 * 0x0102040810204080 >> 56 // a bit for each byte of w that was not 0
		s.fine, s.coarse = s.fine|uint32(octets)<<(i&3*8), s.coarse|1<<(i>>2&31)
	}
	return s
}

// packed returns the part of m that overlaps [lo, hi), in memory that follows its size.
func (m *mask) packed(lo, hi int) *mask {
	from, to := m.within(lo, hi)
	used := 0
	for _, w := range m.words[from:to] {
		if w != 0 {
			used++
		}
	}
	switch {
	case m.sparse() || used <= (to-from)/4:
	case to-from > len(m.words)/2:
		return m
	default:
		return &mask{first: m.first + from, words: slices.Clone(m.words[from:to])}
	}
	few := &mask{first: lo >> 6, words: make([]uint64, 0, used), places: make([]uint16, 0, used)}
	for j := from; j < to; j++ {
		if i := m.index(j); m.words[j] != 0 {
			few.words, few.places = append(few.words, m.words[j]), append(few.places, uint16(i-few.first))
		}
	}
	return few
}

func (m *mask) set(lo, hi int) {
	if lo >= hi {
		return
	}
	words, first, last := m.words[lo>>6-m.first:(hi-1)>>6-m.first+1], ^uint64(0)<<(lo&63), ^uint64(0)>>(-hi&63)
	if len(words) == 1 {
		words[0] |= first & last
		return
	}
	words[0] |= first
	words[len(words)-1] |= last
	for i := 1; i < len(words)-1; i++ {
		words[i] = ^uint64(0)
	}
}

func (m *mask) clear(lo, hi int) {
	for i := lo >> 6; i<<6 < hi; i++ {
		m.words[i-m.first] &^= window(i, lo, hi)
	}
}

// next returns the first byte in [lo, hi) whose bit is as wanted, or hi.
func (m *mask) next(lo, hi int, set bool) int {
	if m == nil && set {
		return min(lo, hi)
	} else if m == nil {
		return hi
	}
	for i := lo >> 6; i<<6 < hi; i++ {
		if m.places == nil { // it passes over the words that have no such bit
			words, skipped := m.words[:min((hi-1)>>6-m.first, len(m.words))], uint64(0)
			if !set {
				skipped = ^skipped
			}
			for i-m.first < len(words) && words[i-m.first] == skipped {
				i++
			}
		}
		if set && m.places != nil {
			j := m.rank(i)
			if j == len(m.words) || m.index(j)<<6 >= hi {
				break
			}
			i = m.index(j)
		}
		w := m.word(i)
		if !set {
			w = ^w
		}
		if w &= window(i, lo, hi); w != 0 {
			return i<<6 + bits.TrailingZeros64(w)
		}
	}
	return hi
}

// common returns the first run of bytes in [lo, hi) that both masks have. It is
// empty if there is none.
func common(a, b *mask, lo, hi int) (from, to int) {
	if a == nil && b == nil {
		return lo, hi
	}
	if a == nil || b.sparse() && len(b.words) < len(a.words) {
		a, b = b, a
	}
	for j, end := a.within(lo, hi); j < end; j++ {
		i := a.index(j)
		if w := a.words[j] & b.word(i) & window(i, lo, hi); w != 0 {
			from = i<<6 + bits.TrailingZeros64(w)
			return from, min(a.next(from, hi, false), b.next(from, hi, false))
		}
	}
	return hi, hi
}

// exceeds reports whether m has a byte in [lo, hi) that other lacks.
func (m *mask) exceeds(other *mask, lo, hi int) bool {
	if m == nil || other == nil {
		return other.next(lo, hi, false) < hi
	}
	for j, end := m.within(lo, hi); j < end; j++ {
		if i := m.index(j); m.words[j]&^other.word(i)&window(i, lo, hi) != 0 {
			return true
		}
	}
	return false
}

// without returns the bytes in [lo, hi) that m has and other lacks, and whether
// there are any. m has some byte there.
func (m *mask) without(other *mask, lo, hi int) (*mask, bool) {
	if other == nil {
		return nil, false
	}
	if from, to := common(m, other, lo, hi); from == to {
		return m, true
	}
	if !m.exceeds(other, lo, hi) {
		return nil, false
	}
	var rest *mask
	if m.sparse() {
		rest = m.packed(lo, hi)
	} else {
		rest = newMask(lo, hi)
		for j := range rest.words {
			rest.words[j] = m.word(rest.first + j)
		}
	}
	for j := range rest.words {
		rest.words[j] &^= other.word(rest.index(j))
	}
	return rest.packed(lo, hi), true
}
