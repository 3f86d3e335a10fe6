package shadow

// Written is the bytes of one allocation that have a value. Many goroutines may read
// it while nobody changes it.
type Written struct {
	size int
	// The bytes below prefix are written. That is the usual case, and needs no set.
	prefix int
	rest   *Set
	// punched is set by [Memory.Undefine].
	punched bool
	// scratch is for Copy.
	scratch []uint64
}

// Full reports whether every byte is written.
func (w *Written) Full() bool { return w.prefix == w.size }

// All reports whether every byte of [lo, hi) is written.
func (w *Written) All(lo, hi int) bool { return hi <= w.prefix || w.rest.All(max(lo, w.prefix), hi) }

// Any reports whether some byte of [lo, hi) is written.
func (w *Written) Any(lo, hi int) bool { return lo < w.prefix || w.rest.Any(lo, hi) }

// Covers reports whether all the bytes of s in [lo, hi) are written.
func (w *Written) Covers(s *Set, lo, hi int) bool {
	for lo = s.next(max(lo, w.prefix), hi, true); lo < hi; {
		end := s.next(lo, hi, false)
		if !w.All(lo, end) {
			return false
		}
		lo = s.next(end, hi, true)
	}
	return true
}

// Add marks [lo, hi) as written.
func (w *Written) Add(lo, hi int) { w.add(piece{lo: lo, hi: hi}) }

// AddSet marks the bytes of s as written.
func (w *Written) AddSet(s *Set) {
	if !w.Full() {
		for p := range s.pieces() {
			w.add(p)
		}
	}
}

func (w *Written) add(p piece) {
	switch {
	case p.hi <= w.prefix:
		return
	case p.mask == nil && p.lo <= w.prefix:
		w.prefix = p.hi
	default:
		w.set().addPiece(p)
	}
	w.extendPrefix()
}

func (w *Written) extendPrefix() {
	if w.rest != nil && !w.punched {
		if w.prefix = w.rest.next(w.prefix, w.size, false); w.Full() {
			w.rest = nil
		}
	}
}

func (w *Written) set() *Set {
	if w.rest == nil {
		w.rest = new(Set)
	}
	return w.rest
}

// Remove marks [lo, hi) as never written.
func (w *Written) Remove(lo, hi int) {
	if hi < w.prefix {
		w.set().Add(hi, w.prefix)
	}
	if w.prefix = min(w.prefix, lo); w.rest != nil {
		w.rest.Remove(lo, hi)
	}
}

// Copy gives the n bytes at lo the state of those at from in src.
func (w *Written) Copy(lo int, src *Written, from, n int) {
	if src.All(from, from+n) {
		w.Add(lo, lo+n)
		return
	}
	if !src.Any(from, from+n) {
		w.Remove(lo, lo+n)
		return
	}
	first, last := lo>>pageShift, (lo+n-1)>>pageShift
	for i := first; i <= last; i++ {
		index := i
		if src == w && lo > from {
			index = first + last - i // so that each byte is read before it is replaced
		}
		start, end := max(lo, index<<pageShift), min(lo+n, (index+1)<<pageShift)
		w.copyInPage(start, end, src, from-lo)
	}
}

// copyInPage gives each byte of [lo, hi) the state of the one that is shift further on in src.
func (w *Written) copyInPage(lo, hi int, src *Written, shift int) {
	switch {
	case src.All(lo+shift, hi+shift):
		w.Add(lo, hi)
		return
	case !src.Any(lo+shift, hi+shift):
		w.Remove(lo, hi)
		return
	}
	// Each word is a window on two of the source's, which may be among those replaced.
	words := w.scratch[:0]
	for i := lo >> 6; i <= (hi+63)>>6; i++ {
		words = append(words, src.word(i+shift>>6))
	}
	w.scratch = words
	w.Remove(lo, hi)
	p := w.set().page(lo >> pageShift)
	p.needMask()
	for j, by := 0, shift&63; j < len(words)-1; j++ {
		i := lo>>6 + j
		p.mask.words[i-p.mask.first] |= (words[j]>>by | words[j+1]<<(64-by)) & window(i, lo, hi)
	}
	w.extendPrefix()
}

// word returns a bit for each of the 64 bytes from 64*i on.
func (w *Written) word(i int) (bits uint64) {
	lo := i << 6
	if lo < 0 {
		return 0
	}
	if lo < w.prefix {
		bits = window(i, lo, w.prefix)
	}
	if w.rest == nil {
		return bits
	}
	switch p := w.rest.find(lo >> pageShift); {
	case p == nil || p.lo >= min(p.hi, lo+64) || p.hi <= lo:
		return bits
	default:
		return bits | p.mask.word(i)&window(i, p.lo, p.hi)
	}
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
