package shadow

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// Lanes is where the threads of some warps touch memory: Size bytes at each offset.
type Lanes struct {
	Offsets []uint32
	// Active has a bit for each offset that counts. If it is nil, all do.
	Active []uint32
	Size   int
}

// octet is the offsets of eight lanes, which are looked at together since they mostly are a constant step apart.
type octet = [8]uint32

// stepOf returns that, if they are and it is not negative.
func stepOf(o *octet) (step uint32, even bool) {
	pairs := (*[32]byte)(unsafe.Pointer(o))
	pair := func(i int) uint64 { return binary.NativeEndian.Uint64(pairs[8*i:]) }
	step = o[1] - o[0]
	twice := uint64(step) * (2 + 2<<32)
	return step, (pair(1)-pair(0)^twice)|(pair(2)-pair(1)^twice)|(pair(3)-pair(2)^twice) == 0 && step < 1<<28
}

// active returns the bits of the eight lanes from one on, of which there may be fewer.
func (l *Lanes) active(first int) uint32 {
	if l.Active == nil {
		return 1<<min(len(l.Offsets)-first, 8) - 1
	}
	return l.Active[first>>5] >> (first & 24) & 0xff
}

func (l *Lanes) boundsPortably() (least, most uint32) {
	least = math.MaxUint32
	for first := 0; first < len(l.Offsets); first += 8 {
		for m := l.active(first); m != 0; m &= m - 1 {
			offset := l.Offsets[first+bits.TrailingZeros32(m)]
			least, most = min(least, offset), max(most, offset)
		}
	}
	return least, most
}

// Runs yields the lanes' bytes in order, and joins those of neighbours that follow each other.
func (l *Lanes) Runs(yield func(lo, hi uint32) bool) {
	var lo, hi uint32
	size := uint32(l.Size)
	for first := 0; first < len(l.Offsets); first += 8 {
		m, bytes := l.active(first), size
		if m == 0xff {
			if step, even := stepOf((*octet)(l.Offsets[first:])); even && step == size {
				m, bytes = 1, 8*size
			}
		}
		for ; m != 0; m &= m - 1 {
			offset := l.Offsets[first+bits.TrailingZeros32(m)]
			if offset != hi {
				if lo < hi && !yield(lo, hi) {
					return
				}
				lo = offset
			}
			hi = offset + bytes
		}
	}
	if lo < hi {
		yield(lo, hi)
	}
}

// Scatter adds the lanes' bytes, at most 64 each, whose offsets count from base. It returns a range that holds them all.
func (s *Set) Scatter(base int, l *Lanes) (lo, hi int) {
	least, most := l.bounds()
	if least > most {
		return 0, 0
	}
	if lo, hi = base+int(least), base+int(most)+l.Size; !s.saturated(lo, hi) && !s.scatterInMasks(base, l, lo>>pageShift, (hi-1)>>pageShift) {
		s.scatter(base, l)
	}
	return lo, hi
}

// saturated reports whether the set is known to have all of a range, as it soon does of a small table. It may take some calls to find out.
func (s *Set) saturated(lo, hi int) bool {
	const pace = 8 << 10
	known := &s.whole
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

// masks is those of some pages that follow each other.
type masks [32]*[pageSize / 64]uint64

// add adds some of the n bytes from one on.
func (t *masks) add(at, n uint, some uint64) {
	t[at>>pageShift%32][at>>6%(pageSize/64)] |= some << (at & 63)
	if at&63+n > 64 {
		t[(at+63)>>pageShift%32][(at+63)>>6%(pageSize/64)] |= some >> (-at & 63)
	}
}

// scatterInMasks serves lanes that lie in a few pages, and reports whether all those had masks.
func (s *Set) scatterInMasks(base int, l *Lanes, firstPage, lastPage int) bool {
	var t masks
	if lastPage-firstPage >= len(t) || l.Active == nil {
		return false
	}
	for index := firstPage; index <= lastPage; index++ {
		p := s.cached(index)
		if p == nil || p.mask == nil {
			return false
		}
		t[index%len(t)] = (*[pageSize / 64]uint64)(p.mask.words)
	}
	origin, size, ones := uint(base), uint(l.Size), uint64(math.MaxUint64)>>(-l.Size&63)
	comb, apart := ones, uint32(0) // the bits of eight lanes that are so far apart
	for w, m := range l.Active {
		for first := 32 * w; m != 0; first, m = first+8, m>>8 {
			o := (*octet)(l.Offsets[first:])
			if m&0xff != 0xff {
				for some := m & 0xff; some != 0; some &= some - 1 {
					t.add(origin+uint(o[bits.TrailingZeros32(some)&7]), size, ones)
				}
				continue
			}
			if step := o[1] - o[0]; 7*uint(step)+size <= 64 {
				if _, even := stepOf(o); even {
					if step != apart {
						comb = ones | ones<<step
						comb |= comb << (2 * step)
						comb, apart = comb|comb<<(4*step), step
					}
					t.add(origin+uint(o[0]), 7*uint(step)+size, comb)
					continue
				}
			}
			for _, offset := range o {
				t.add(origin+uint(offset), size, ones)
			}
		}
	}
	return true
}

func (s *Set) scatter(base int, l *Lanes) {
	var lo, hi int // a run that may go on
	size, ones := l.Size, uint64(math.MaxUint64)>>(-l.Size&63)
	var comb uint64 // the bits of eight lanes that are so far apart
	var apart uint32
	var loose [64]uint32 // the offsets that follow no pattern
	n := 0
	for first := 0; first < len(l.Offsets); first += 8 {
		if n > len(loose)-8 {
			s.addEach(base, loose[:n], size, ones)
			n = 0
		}
		m := l.active(first)
		if m != 0xff {
			for ; m != 0; m &= m - 1 {
				loose[n%len(loose)], n = l.Offsets[first+bits.TrailingZeros32(m)], n+1
			}
			continue
		}
		o := (*octet)(l.Offsets[first:])
		step, even := stepOf(o)
		at, reach := base+int(o[0]), 7*int(step)+size
		if even && int(step) <= size {
			if at < lo || at > hi {
				s.addRun(lo, hi)
				lo, hi = at, at
			}
			hi = max(hi, at+reach)
			continue
		}
		if even && reach <= 64 {
			for i := uint32(0); step != apart && i < 8; i++ {
				comb = comb&-uint64(min(i, 1)) | ones<<(i*step)
			}
			if apart = step; s.addBits(at, reach, comb) {
				continue
			}
		}
		*(*octet)(loose[n:]), n = *o, n+8
	}
	s.addRun(lo, hi)
	s.addEach(base, loose[:n], size, ones)
}

func (s *Set) addRun(lo, hi int) {
	if n := hi - lo; n > 64 || n > 0 && !s.addBits(lo, n, math.MaxUint64>>(-n&63)) {
		s.Add(lo, hi)
	}
}

// addBits adds some of the n bytes from one on, if their page is at hand and has a mask or has them all.
func (s *Set) addBits(at, n int, some uint64) bool {
	p := s.cached(at >> pageShift)
	switch {
	case p == nil || at+n > p.hi:
		return false
	case p.mask == nil:
		return at >= p.lo
	}
	words := p.mask.words[at>>6&(pageSize/64-1):]
	if words[0] |= some << (at & 63); at&63+n > 64 {
		words[1] |= some >> (-at & 63)
	}
	return true
}

// addEach adds up to 64 offsets. It finds all their words before it changes any, or else the
// processor would have each search wait for the change before it.
func (s *Set) addEach(base int, offsets []uint32, size int, ones uint64) {
	var words [64]*uint64
	var rest, spare uint64
	recent := s.recent
	if len(recent) == 0 {
		recent = noPages[:]
	}
	for i, offset := range offsets {
		at := base + int(offset)
		if p := recent[at>>pageShift&(len(recent)-1)]; p != nil && p.index == at>>pageShift && p.mask != nil && at&63+size <= 64 {
			words[i&63] = &p.mask.words[at>>6&(pageSize/64-1)]
		} else {
			words[i&63], rest = &spare, rest|1<<(i&63)
		}
	}
	for i, offset := range offsets {
		*words[i&63] |= ones << ((base + int(offset)) & 63)
	}
	for ; rest != 0; rest &= rest - 1 {
		at := base + int(offsets[bits.TrailingZeros64(rest)])
		s.addRun(at, at+size)
	}
}

var noPages [1]*page

// Gap returns the first byte in [lo, hi) that is not in the set, which may be nil, or else hi.
func (s *Set) Gap(lo, hi int) int {
	if s == nil {
		return lo
	}
	return s.next(lo, hi, false)
}

// Gap returns the first byte in [lo, hi) that is not written, or else hi.
func (w *Written) Gap(lo, hi int) int {
	if hi <= w.prefix {
		return hi
	}
	return w.rest.Gap(max(lo, w.prefix), hi)
}

// Begins reports whether it is known at a glance that the first n bytes are written.
func (w *Written) Begins(n int) bool { return n <= w.prefix }
