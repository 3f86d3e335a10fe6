package shadow

import (
	"math"
	"math/bits"
	"slices"
	"sync"
)

// journal is what a set has been given and not yet put in its masks. To copy offsets is far
// quicker than to set their bits, and most reads are ordered before anyone asks for those.
type journal struct {
	rows     []rows
	scatters []scattered
	words    []uint32 // each scatter's offsets and then its lanes, or else the ends of its runs
}

type (
	rows      struct{ lo, width, pitch, count int }
	scattered struct{ base, size, warps, runs int }
)

var spareJournals = sync.Pool{New: func() any { return new(journal) }}

// Postponed returns the bytes that the set's journal takes.
func (s *Set) Postponed() int {
	const overhead = 256
	if j := s.journal; j != nil {
		return overhead + 32*cap(j.rows) + 32*cap(j.scatters) + 4*cap(j.words)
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
	n := 33 * len(l.Active)
	j := s.postponing(32 + 4*n)
	if j == nil {
		return false
	}
	each, had := scattered{base: base, size: l.Size}, len(j.words)
	if had+n > cap(j.words) { // append would grow it by quarters, and so copy it five times
		j.words = slices.Grow(j.words, max(n, had))
	}
	if had >= cachedWords && j.addRuns(l) {
		each.runs = (len(j.words) - had) / 2
		*s.room += 4 * (n - 2*each.runs)
	} else {
		each.warps, j.words = len(l.Active), append(append(j.words, l.Offsets[:32*len(l.Active)]...), l.Active...)
	}
	j.scatters = append(j.scatters, each)
	return true
}

// cachedWords is how long a journal gets before it pays to look for runs. Until then a copy is quicker.
var cachedWords = 1 << 18

// addRuns adds the ends of the lanes' runs of bytes, if each warp has few, as when it reads a row.
func (j *journal) addRuns(l *Lanes) bool {
	const most = 2
	ends, size := j.words, uint32(l.Size)
	for w, m := range l.Active {
		offsets := (*Warp)(l.Offsets[32*w:])
		followers := Followers(offsets, m, 0, size)
		if followers == math.MaxUint32-1 {
			ends = append(ends, offsets[0], offsets[31]+size)
			continue
		}
		firsts, lasts := m&^followers, m&^(followers>>1)
		if bits.OnesCount32(firsts) > most {
			return false
		}
		for ; firsts != 0; firsts, lasts = firsts&(firsts-1), lasts&(lasts-1) {
			ends = append(ends, offsets[lowest(firsts)], offsets[lowest(lasts)]+size)
		}
	}
	j.words = ends
	return true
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
		if n := each.warps; n > 0 {
			s.Scatter(each.base, &Lanes{words[:32*n], words[32*n : 33*n], each.size})
			words = words[33*n:]
		}
		for range each.runs {
			s.Add(each.base+int(words[0]), each.base+int(words[1]))
			words = words[2:]
		}
	}
	j.recycle()
}

func (j *journal) recycle() {
	j.rows, j.scatters, j.words = j.rows[:0], j.scatters[:0], j.words[:0]
	spareJournals.Put(j)
}
