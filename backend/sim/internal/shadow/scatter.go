package shadow

import (
	"math"
	"math/bits"
)

// pageWords is the words of a page's mask.
type pageWords = [pageSize / 64]uint64

// directory finds the masks of some pages that follow each other, for lanes that are marked with no look at their pages.
// A page that becomes full lets go of its mask, and then it does no harm to mark that.
type directory struct {
	first int // the index of the first page
	masks []*pageWords
	ready [2]int // pages that are known to have an entry
	whole [2]int // bytes that the set has been found to have
	lanes int    // how many the set has been given
}

// marking is a request to set size bits, at most 32, at origin plus each offset.
type marking struct {
	masks        []*pageWords
	origin, size uint32
	least        uint32 // the offset of some lane that counts
}

func (l *Lanes) markFrom(first int, m *marking) {
	ones := uint64(math.MaxUint64) >> (-m.size & 63)
	for ; first < len(l.Offsets); first += 8 {
		for some := l.active(first); some != 0; some &= some - 1 {
			at := m.origin + l.Offsets[first+bits.TrailingZeros32(some)]
			m.masks[at>>pageShift][at>>6%(pageSize/64)] |= ones << (at & 63)
			if last := at + m.size - 1; last>>6 != at>>6 {
				m.masks[last>>pageShift][last>>6%(pageSize/64)] |= ones >> (-at & 63)
			}
		}
	}
}

// Scatter adds the lanes' bytes, at most 64 each, whose offsets count from base. It returns a range that holds them all.
func (s *Set) Scatter(base int, l *Lanes) (lo, hi int) {
	least, most := l.bounds()
	if least > most {
		return 0, 0
	}
	if s.catchUp(); s.listed == nil {
		s.listed = new(directory)
	}
	switch lo, hi = base+int(least), base+int(most)+l.Size; {
	case s.saturated(lo, hi):
	case int(most-least) < l.Size:
		s.Add(lo, hi)
	case s.list(lo>>pageShift, (hi-1)>>pageShift+1, len(l.Offsets)):
		for done := 0; done < l.Size; done += 32 {
			l.mark(&marking{s.listed.masks, uint32(base + done - s.listed.first<<pageShift), uint32(min(l.Size-done, 32)), least})
		}
	default:
		for from, to := range l.Runs {
			s.Add(base+int(from), base+int(to))
		}
	}
	return lo, hi
}

// list gives the pages from first up to end a place in the directory, and reports whether the lanes so far are worth that.
func (s *Set) list(first, end, lanes int) bool {
	const leastLanes, lanesPerMask, mostPages = 1 << 9, 8, 1 << (32 - pageShift)
	d := s.listed
	if d.lanes += lanes; first >= d.ready[0] && end <= d.ready[1] {
		return true
	}
	if len(d.masks) == 0 {
		d.first = first
	}
	from, to := min(first, d.first), max(end, d.first+len(d.masks))
	if d.lanes < max(leastLanes, lanesPerMask*(end-first), to-from) || to-from > mostPages {
		return false
	}
	if from < d.first { // it leaves room for more, so that a walk downwards is not quadratic
		from = max(min(from, d.first-len(d.masks)), to-mostPages, 0)
		d.first, d.masks = from, append(make([]*pageWords, d.first-from, to-from), d.masks...)
	}
	d.masks = append(d.masks, make([]*pageWords, to-d.first-len(d.masks))...)
	for index := first; index < end; index++ {
		if words := &d.masks[index-d.first]; *words == nil {
			p := s.page(index)
			p.needMask()
			*words = (*pageWords)(p.mask.words)
		}
	}
	if first <= d.ready[1] && end >= d.ready[0] {
		first, end = min(first, d.ready[0]), max(end, d.ready[1])
	}
	d.ready = [2]int{first, end}
	return true
}

// saturated reports whether the set is known to have all of a range, as it soon does of a small table. It may take some calls to find out.
func (s *Set) saturated(lo, hi int) bool {
	const pace = 8 << 10
	known := &s.listed.whole
	switch {
	case lo >= known[0] && hi <= known[1]:
		return true
	case hi < known[0] || lo > known[1]:
		*known = [2]int{lo, lo}
	case lo < known[0] && (known[0]-lo > pace || !s.All(lo, known[0])):
		if known[0]-lo > pace {
			*known = [2]int{lo, lo}
		}
		return false
	}
	known[0], known[1] = min(lo, known[0]), s.Gap(known[1], max(known[1], min(hi, known[1]+pace)))
	return hi <= known[1]
}
