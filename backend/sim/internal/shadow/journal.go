package shadow

import "sync"

// journal is what a set has been given and not yet put in its masks. To copy offsets is far
// quicker than to set their bits, and most reads are ordered before anyone asks for those.
type journal struct {
	rows     []rows
	scatters []scattered
	words    []uint32 // each scatter's offsets, and then its lanes
}

type (
	rows      struct{ lo, width, pitch, count int }
	scattered struct{ base, size, warps int }
)

var spareJournals = sync.Pool{New: func() any { return new(journal) }}

// Postponed returns the bytes that the set's journal takes.
func (s *Set) Postponed() int {
	const overhead = 256
	if j := s.journal; j != nil {
		return overhead + 32*cap(j.rows) + 24*cap(j.scatters) + 4*cap(j.words)
	}
	return 0
}

// Postpone lets the set put off what would need masks, until it is read or that takes all the room, which several sets may share.
// Even to read it then changes it.
func (s *Set) Postpone(room *int) { s.room = room }

// postponing returns nil if the set has no room for so many more bytes, and then it never has.
func (s *Set) postponing(bytes int) *journal {
	if s.room == nil || *s.room < bytes {
		s.catchUp()
		return nil
	}
	if *s.room -= bytes; s.journal == nil {
		s.journal = spareJournals.Get().(*journal)
	}
	return s.journal
}

// PostponeScatter is [Set.Scatter] if it can be put off, and reports whether it could.
func (s *Set) PostponeScatter(base int, l *Lanes) bool {
	if l.Active == nil {
		return false
	}
	j := s.postponing(24 + 33*4*len(l.Active))
	if j != nil {
		j.scatters = append(j.scatters, scattered{base, l.Size, len(l.Active)})
		j.words = append(append(j.words, l.Offsets[:32*len(l.Active)]...), l.Active...)
	}
	return j != nil
}

func (s *Set) postponeRows(r rows) bool {
	j := s.postponing(32)
	if j == nil {
		return false
	}
	if n := len(j.rows) - 1; n >= 0 && r.count == 1 && j.rows[n].count == 1 && j.rows[n].lo+j.rows[n].width == r.lo {
		j.rows[n].width += r.width
	} else {
		j.rows = append(j.rows, r)
	}
	return true
}

func (s *Set) catchUp() {
	if s.room != nil {
		s.replay()
	}
}

func (s *Set) replay() {
	j := s.journal
	if s.journal, s.room = nil, nil; j == nil {
		return
	}
	for _, r := range j.rows {
		s.AddRows(r.lo, r.width, r.pitch, r.count)
	}
	words := j.words
	for _, each := range j.scatters {
		s.Scatter(each.base, &Lanes{words[:32*each.warps], words[32*each.warps : 33*each.warps], each.size})
		words = words[33*each.warps:]
	}
	j.recycle()
}

func (j *journal) recycle() {
	j.rows, j.scatters, j.words = j.rows[:0], j.scatters[:0], j.words[:0]
	spareJournals.Put(j)
}
