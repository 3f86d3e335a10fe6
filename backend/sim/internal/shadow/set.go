package shadow

import (
	"iter"
	"math/bits"
	"slices"
)

const (
	pageShift = 16
	pageSize  = 1 << pageShift
)

// page is the part of a set in one page: [lo, hi) or, once that has a hole, a mask
// of the whole page.
type page struct {
	index  int
	lo, hi int
	mask   *mask
}

func (p *page) needMask() {
	if p.mask == nil {
		lo := p.index << pageShift
		m := newMask(lo, lo+pageSize)
		m.set(p.lo, p.hi)
		p.lo, p.hi, p.mask = lo, lo+pageSize, m
	}
}

// Set is a set of bytes, by offset. The zero Set is empty. Many goroutines may read
// one that nobody changes.
type Set struct {
	pages  map[int]*page
	recent []*page    // a cache, whose length is a power of two that keeps up with pages
	listed *directory // nil until it is given lanes

	journal *journal
	room    *int // the bytes that it may still take
}

// Empty reports whether nothing was ever added.
func (s *Set) Empty() bool { return s == nil || len(s.pages) == 0 && s.journal == nil }

// Len returns how many bytes the set has.
func (s *Set) Len() (n int) {
	s.catchUp()
	for _, p := range s.pages {
		if p.mask == nil {
			n += p.hi - p.lo
			continue
		}
		for _, w := range p.mask.words {
			n += bits.OnesCount64(w)
		}
	}
	return n
}

func (s *Set) cached(index int) *page {
	if slot := index & (len(s.recent) - 1); uint(slot) < uint(len(s.recent)) && s.recent[slot] != nil && s.recent[slot].index == index {
		return s.recent[slot]
	}
	return nil
}

func (s *Set) find(index int) *page {
	if p := s.cached(index); p != nil {
		return p
	}
	return s.pages[index]
}

func (s *Set) page(index int) *page {
	p := s.cached(index)
	if p != nil {
		return p
	}
	if p = s.pages[index]; p == nil {
		if s.pages == nil {
			s.pages = map[int]*page{}
		}
		p = &page{index: index, lo: index << pageShift, hi: index << pageShift}
		if s.pages[index] = p; len(s.pages) > len(s.recent)/2 {
			s.recent = make([]*page, max(8, 4*len(s.recent)))
		}
	}
	s.recent[index&(len(s.recent)-1)] = p
	return p
}

// pageEnd returns where [lo, hi) leaves its first page.
func pageEnd(lo, hi int) int { return min(hi, lo|(pageSize-1)+1) }

// Add adds [lo, hi).
func (s *Set) Add(lo, hi int) {
	for ; lo < hi; lo = pageEnd(lo, hi) {
		switch p, end := s.page(lo>>pageShift), pageEnd(lo, hi); {
		case p.lo == p.hi || end-lo == pageSize:
			p.lo, p.hi, p.mask = lo, end, nil
		case p.mask == nil && lo <= p.hi && end >= p.lo:
			p.lo, p.hi = min(p.lo, lo), max(p.hi, end)
		case s.room != nil && s.postponeRows(rows{lo, hi - lo, 0, 1}):
			return
		default:
			p.needMask()
			p.mask.set(lo, end)
		}
	}
}

// AddRows adds count rows of width bytes that start pitch apart.
func (s *Set) AddRows(lo, width, pitch, count int) {
	if pitch < 0 {
		lo, pitch = lo+(count-1)*pitch, -pitch
	}
	if width >= pitch {
		width, count = width+(count-1)*pitch, 1
	}
	if count > 1 && s.room != nil && s.postponeRows(rows{lo, width, pitch, count}) {
		return
	}
	for each := 64 / max(pitch, 1); each > 1 && count >= 2*each; lo, count = lo+pitch, count-1 { // several rows fit in a word
		p, comb := s.page(lo>>pageShift), uint64(0)
		if p.needMask(); p.hi-lo < 2*64 {
			s.Add(lo, lo+width)
			continue
		}
		for i := range each {
			comb |= (1<<width - 1) << (i * pitch)
		}
		for words := (*pageWords)(p.mask.words); count > each && p.hi-lo >= 2*64; lo, count = lo+each*pitch, count-each {
			i := lo >> 6 % len(words)
			words[i] |= comb << (lo & 63)
			words[i+1] |= comb >> 1 >> (^lo & 63)
		}
		s.Add(lo, lo+width)
	}
	for ; count > 0; lo, count = lo+pitch, count-1 {
		if p := s.cached(lo >> pageShift); p != nil && p.mask != nil && lo+width <= p.hi {
			p.mask.set(lo, lo+width)
		} else {
			s.Add(lo, lo+width)
		}
	}
}

// RowsCost returns about how many bytes [Set.AddRows] takes for rows with gaps.
func RowsCost(pitch, count int) int {
	const pageBytes = 128
	if pitch >= pageSize {
		return count * pageBytes
	}
	return (count - 1) * pitch / 8
}

// Remove takes out [lo, hi).
func (s *Set) Remove(lo, hi int) {
	s.catchUp()
	s.listed = nil
	for ; lo < hi; lo = pageEnd(lo, hi) {
		switch p, end := s.find(lo>>pageShift), pageEnd(lo, hi); {
		case p == nil || lo >= p.hi || end <= p.lo:
		case lo <= p.lo && end >= p.hi:
			p.hi, p.mask = p.lo, nil
		default:
			p.needMask()
			p.mask.clear(lo, end)
		}
	}
}

// next returns the first byte in [lo, hi) that is in the set, or not, or else hi.
func (s *Set) next(lo, hi int, in bool) int {
	s.catchUp()
	for ; lo < hi; lo = pageEnd(lo, hi) {
		at, end := lo, pageEnd(lo, hi)
		switch p := s.find(lo >> pageShift); {
		case p != nil && p.mask != nil:
			at = p.mask.next(lo, end, in)
		case p == nil || lo >= p.hi || p.lo == p.hi:
			if in {
				at = end
			}
		case in:
			at = max(lo, p.lo)
		case lo >= p.lo:
			at = p.hi
		}
		if at < end {
			return at
		}
	}
	return hi
}

// Any reports whether some byte of [lo, hi) is in the set, which may be nil.
func (s *Set) Any(lo, hi int) bool { return s != nil && s.next(lo, hi, true) < hi }

// All reports whether every byte of [lo, hi) is in the set, which may be nil.
func (s *Set) All(lo, hi int) bool { return s != nil && s.next(lo, hi, false) == hi }

// Common returns the first run of bytes that two sets share. It is empty if there is none.
func (s *Set) Common(other *Set) (lo, hi int) {
	s.catchUp()
	other.catchUp()
	if len(other.pages) < len(s.pages) {
		s, other = other, s
	}
	for _, index := range s.indexes(nil) {
		if p, q := s.pages[index], other.pages[index]; q != nil && max(p.lo, q.lo) < min(p.hi, q.hi) {
			if lo, hi = common(p.mask, q.mask, max(p.lo, q.lo), min(p.hi, q.hi)); lo < hi {
				return lo, hi
			}
		}
	}
	return 0, 0
}

// IsWord reports whether the set is no more than one aligned word of 8 bytes holds.
func (s *Set) IsWord() bool {
	if s.catchUp(); len(s.pages) != 1 {
		return false
	}
	var p piece
	for _, only := range s.pages {
		p = only.trimmed()
	}
	return p.mask == nil && p.lo/8 == (p.hi-1)/8
}

// piece is the bytes of [lo, hi) that a mask has. With a mask it lies in one page.
type piece struct {
	lo, hi int
	mask   *mask
}

// trimmed returns a page's bytes, with no mask if they have no hole.
func (p *page) trimmed() piece {
	if p.mask == nil {
		return piece{p.lo, p.hi, nil}
	}
	words := p.mask.words
	for len(words) > 0 && words[len(words)-1] == 0 {
		words = words[:len(words)-1]
	}
	if len(words) == 0 {
		return piece{}
	}
	hi := p.lo + (len(words)-1)<<6 + bits.Len64(words[len(words)-1])
	lo := p.mask.next(p.lo, hi, true)
	if p.mask.next(lo, hi, false) == hi {
		return piece{lo, hi, nil}
	}
	return piece{lo, hi, p.mask}
}

// indexes appends those of the pages, in order.
func (s *Set) indexes(all []int) []int {
	for index := range s.pages {
		all = append(all, index)
	}
	slices.Sort(all)
	return all
}

// pieces yields the set in ascending order. They share its masks.
func (s *Set) pieces() iter.Seq[piece] {
	return func(yield func(piece) bool) {
		s.catchUp()
		var held piece
		for _, index := range s.indexes(make([]int, 0, 8)) {
			p := s.pages[index].trimmed()
			if held.mask == nil && p.mask == nil && held.hi == p.lo {
				held.hi = p.hi
				continue
			}
			if held.lo < held.hi && !yield(held) {
				return
			}
			held = p
		}
		if held.lo < held.hi {
			yield(held)
		}
	}
}

// Runs yields exactly the set, as ranges in ascending order.
func (s *Set) Runs() iter.Seq2[int, int] {
	return func(yield func(lo, hi int) bool) {
		for p := range s.pieces() {
			for lo := p.lo; lo < p.hi; {
				hi := s.next(lo, p.hi, false)
				if !yield(lo, hi) {
					return
				}
				lo = s.next(hi, p.hi, true)
			}
		}
	}
}

func (s *Set) addPiece(from piece) {
	if from.mask == nil {
		s.Add(from.lo, from.hi)
		return
	}
	if s.All(from.lo, from.hi) {
		return
	}
	p := s.page(from.lo >> pageShift)
	p.needMask()
	for i := from.lo >> 6; i<<6 < from.hi; i++ {
		p.mask.words[i-p.mask.first] |= from.mask.word(i) & window(i, from.lo, from.hi)
	}
	if p.mask.next(p.lo, p.hi, false) == p.hi {
		p.mask = nil
	}
}

// Gap returns the first byte in [lo, hi) that is not in the set, which may be nil, or else hi.
func (s *Set) Gap(lo, hi int) int {
	if s == nil {
		return lo
	}
	return s.next(lo, hi, false)
}
