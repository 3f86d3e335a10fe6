package blas

// footprint is the bytes of one matrix: count runs of length bytes, each step bytes after the last.
type footprint struct{ start, length, step, count int }

// member is for a layout that fits its memory, so that nothing overflows.
func (l layout) member(i int) footprint {
	size, step := l.typ.Size(), max(l.lead, -l.lead)
	if l.columns == 1 {
		step = l.rows
	}
	return footprint{int(l.Ptr()) + min(i, l.count-1)*l.stride*size, l.rows * size, step * size, l.columns}
}

func (f footprint) end() int { return f.start + (f.count-1)*f.step + f.length }

// touches reports whether f has any of the bytes from lo up to hi.
func (f footprint) touches(lo, hi int) bool {
	next := max(lo-f.start-f.length+f.step, 0) / f.step // the first run that ends after lo
	return next < f.count && f.start+next*f.step < hi
}

func (f footprint) overlaps(other footprint) bool {
	if f.end() <= other.start || other.end() <= f.start {
		return false
	}
	for i := range f.count {
		if lo := f.start + i*f.step; other.touches(lo, lo+f.length) {
			return true
		}
	}
	return false
}

func (l layout) empty() bool { return min(l.rows, l.columns, l.count) == 0 }

// overlaps compares each member of an input with the one of out that it makes. Addresses that the device holds are not known yet.
func (l layout) overlaps(out layout) bool {
	if l.empty() || out.empty() {
		return false
	}
	if l.indirect {
		return l.Ptr() == out.Ptr()
	}
	for i := range out.count {
		if l.member(i).overlaps(out.member(i)) {
			return true
		}
	}
	return false
}

// overlapsItself allows members that interleave, as the heads of attention do.
func (l layout) overlapsItself() bool {
	if l.empty() || l.indirect {
		return false
	}
	first := l.member(0)
	for i := 1; i < l.count && l.member(i).start < first.end(); i++ {
		// The steps are equal, so if any run of a later member meets the first member, its first run does.
		if at := l.member(i).start; first.touches(at, at+first.length) {
			return true
		}
	}
	return false
}
