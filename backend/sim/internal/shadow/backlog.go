package shadow

import "slices"

// Scattered reads of a table would part it into ever more segments, although they never race with
// each other. So they are judged at once, but join the segments only before an access of another sort.

// backlog is those of one page, oldest first.
type backlog[W comparable] struct {
	page   int // its offset
	reads  []entry[W]
	weight int
}

// maxBacklog bounds a page's weight to about what its segments could take.
const maxBacklog = pageSize / 4

// rereads reports whether a Read follows another. Where a write comes after each, a backlog would only add work.
func (m *Memory[W]) rereads(a *Access[W]) bool {
	var nobody W
	if a.Kind != Read {
		m.reader, m.reread = nobody, false
	} else if a.Who != m.reader {
		m.reader, m.reread = a.Who, m.reader != nobody
	}
	return m.reread
}

// likeItsBacklog returns p's mask, as a sparse one if p is a short part of a page that has a backlog.
func (m *Memory[W]) likeItsBacklog(p piece) *mask {
	const short = 1 << 10
	if p.hi-p.lo > short || pageEnd(p.lo, p.hi) < p.hi {
		return p.mask
	}
	if _, ok := m.backlogs.Get(p.lo &^ (pageSize - 1)); !ok {
		return p.mask
	}
	few := &mask{first: p.lo >> 6}
	for i := few.first; i<<6 < p.hi; i++ {
		if w := p.mask.word(i) & window(i, p.lo, p.hi); w != 0 {
			few.words, few.places = append(few.words, w), append(few.places, uint16(i-few.first))
		}
	}
	m.credit -= few.weight()
	return few
}

// postpone is record for a read of a page.
func (m *Memory[W]) postpone(found []Conflict[W], a *Access[W], p piece) []Conflict[W] {
	for at := p.mask.next(p.lo, p.hi, true); at < p.hi; {
		s, _, end := m.find(at, p.lo, p.hi)
		if s != nil {
			end = s.hi
			sketch := p.mask.sketch(s.lo, s.hi)
			for i := range s.entries {
				if old := &s.entries[i]; Read.Races(old.Kind) && old.sketch.meets(sketch) {
					found = old.judge(found, a, a.Clock.Follows(&old.Clock), p.mask, max(s.lo, p.lo), min(s.hi, p.hi))
				}
			}
		}
		at = p.mask.next(min(end, p.hi), p.hi, true)
	}
	b, ok := m.backlogs.Get(p.lo)
	if !ok {
		b = &backlog[W]{page: p.lo}
		m.backlogs.Set(p.lo, b)
	}
	if b.reads, b.weight = append(b.reads, entry[W]{Access: *a, mask: p.mask}), b.weight+p.mask.weight(); b.weight > maxBacklog {
		if b.trim(); b.weight > maxBacklog*3/4 {
			m.mergeBacklogs(p.lo, p.hi)
		}
	}
	return found
}

// mergeBacklogs adds to the segments the reads of the pages that overlap [lo, hi).
func (m *Memory[W]) mergeBacklogs(lo, hi int) {
	for m.backlogs.Len() > 0 {
		var b *backlog[W]
		m.backlogs.Ascend(lo&^(pageSize-1), func(_ int, first *backlog[W]) bool {
			b = first
			return false
		})
		if b == nil || b.page >= hi {
			return
		}
		m.backlogs.Delete(b.page)
		for i := range b.reads {
			if e := &b.reads[i]; !e.settled() {
				m.merge(nil, &e.Access, piece{b.page, b.page + pageSize, e.mask})
			}
		}
	}
}

// trim takes from the reads what later ones of the newest's chain hide.
func (b *backlog[W]) trim() {
	hidden, next := newMask(b.page, b.page+pageSize), b.reads[len(b.reads)-1].Clock
	for i := range slices.Backward(b.reads) {
		if e := &b.reads[i]; next.Follows(&e.Clock) {
			all := e.mask
			e.mask, _ = all.without(hidden, b.page, b.page+pageSize)
			for j, w := range all.words {
				hidden.words[all.index(j)-hidden.first] |= w
			}
			next = e.Clock
		}
	}
	b.settle()
}

// settle drops the reads that are settled, or have no bytes left.
func (b *backlog[W]) settle() {
	b.reads, b.weight = slices.DeleteFunc(b.reads, func(e entry[W]) bool { return e.mask == nil || e.settled() }), 0
	for i := range b.reads {
		b.weight += b.reads[i].mask.weight()
	}
}
