// Package shadow remembers, to the byte, what work did to memory: who accessed it
// last, which bytes have a value, and what values its flags have had. W is the
// caller's name for a piece of work.
package shadow

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/ordered"
)

// Access is one piece of work's use of memory. Its clock has been advanced for it.
type Access[W comparable] struct {
	Who   W
	Kind  Kind
	Clock hb.Clock
}

// Conflict is an earlier access to [Lo, Hi) that a new one races with. It is
// Ordered only if it is a Free.
type Conflict[W comparable] struct {
	Who     W
	Kind    Kind
	Lo, Hi  int
	Ordered bool
}

type entry[W comparable] struct {
	Access[W]
	mask *mask
	// sketch is the mask's, and mostly saves a look at that.
	sketch sketch
}

// segment is a range whose bytes have the same list of accesses.
type segment[W comparable] struct {
	lo, hi  int
	entries []entry[W]
	// forgotten holds the writes that were dropped from a full list.
	forgotten *hb.Clock
}

// maxEntries bounds the unordered accesses that a byte remembers.
const maxEntries = 64

// Memory is the shadow of one allocation.
type Memory[W comparable] struct {
	Written  Written
	segments ordered.Map[int, *segment[W]]
	recent   *segment[W]
	backlogs ordered.Map[int, *backlog[W]] // by the offset of their page
	// reader made the latest access, if that was a Read. reread says that another's Read came just before.
	reader     W
	reread     bool
	words      *ordered.Map[int, *Word[W]] // nil until there is one
	recentWord *Word[W]
	// wordSizes has a bit for each size of word.
	wordSizes int
	load      func(offset, size int) uint64
	// credit is how much may be added before the next sweep.
	credit int

	deferred []deferredRead[W]
	eager    int // the reads to come that should have no journal
}

// New returns the shadow of size bytes, none of them written. load reads a word of
// them, and may be nil if [Memory.Word] is never called.
func New[W comparable](size int, load func(offset, size int) uint64) *Memory[W] {
	return &Memory[W]{Written: Written{size: size}, load: load, credit: minCredit}
}

// Record notes an access to [lo, hi), once it is done, and appends its conflicts to
// found. It leaves Written alone.
func (m *Memory[W]) Record(found []Conflict[W], a *Access[W], lo, hi int) []Conflict[W] {
	return m.record(found, a, piece{lo: lo, hi: hi})
}

// RecordSet is Record for the bytes of s, which must not change afterwards. It may empty one that has a journal.
func (m *Memory[W]) RecordSet(found []Conflict[W], a *Access[W], s *Set) []Conflict[W] {
	if m.deferRead(a, s) {
		return found
	}
	for p := range s.pieces() {
		found = m.record(found, a, p)
	}
	return found
}

func (m *Memory[W]) record(found []Conflict[W], a *Access[W], p piece) []Conflict[W] {
	if p.lo >= p.hi {
		return found
	}
	if len(m.deferred) > 0 && a.Kind.Races(Read) {
		m.CatchUp(&a.Clock)
	}
	if m.credit < 0 {
		m.sweep()
	}
	if m.words != nil {
		m.noteWords(a, p)
	}
	if p.mask != nil {
		p.mask = p.mask.packed(p.lo, p.hi)
		m.credit -= p.mask.weight()
	}
	again := m.rereads(a)
	if again && !p.mask.sparse() && m.backlogs.Len() > 0 {
		p.mask = m.likeItsBacklog(p)
	}
	if p.mask.sparse() {
		// To cut at the ends of each scatter would leave ever more segments.
		p.lo &^= pageSize - 1
		p.hi = p.lo + pageSize
	}
	if again && p.mask.sparse() {
		return m.postpone(found, a, p)
	}
	if m.backlogs.Len() > 0 {
		m.mergeBacklogs(p.lo, p.hi)
	}
	return m.merge(found, a, p)
}

// merge is record for the segments alone.
func (m *Memory[W]) merge(found []Conflict[W], a *Access[W], p piece) []Conflict[W] {
	s := m.recent
	if s == nil || s.lo != p.lo {
		s, _ = m.segments.Get(p.lo)
	}
	if p.mask == nil && m.segments.Len() == 0 {
		s = &segment[W]{lo: p.lo, hi: p.hi}
		m.segments.Set(p.lo, s)
		m.credit--
	}
	if s != nil && s.hi == p.hi {
		m.recent, found = s, s.record(found, a, p.mask)
		m.relieve(s)
		return found
	}
	m.recent = nil
	before := m.cut(p.lo)
	m.cut(p.hi)
	for at := p.mask.next(p.lo, p.hi, true); at < p.hi; {
		s := m.around(at, p.lo, p.hi)
		found, at = s.record(found, a, p.mask), p.mask.next(s.hi, p.hi, true)
		m.credit--
		if m.relieve(s); before.absorbs(s) {
			m.segments.Delete(s.lo)
		} else {
			before = s
		}
	}
	return found
}

// absorbs makes s, which may be nil, cover next too, if that follows it and says the same.
func (s *segment[W]) absorbs(next *segment[W]) bool {
	same := s != nil && s.hi == next.lo && s.forgotten == next.forgotten && slices.Equal(s.entries, next.entries)
	if same {
		s.hi = next.hi
	}
	return same
}

// cut sees to it that no segment straddles at, and returns the last one before it.
func (m *Memory[W]) cut(at int) (before *segment[W]) {
	m.segments.Descend(at-1, func(_ int, s *segment[W]) bool {
		before = s
		return false
	})
	if before != nil && before.hi > at {
		after := &segment[W]{at, before.hi, slices.Clone(before.entries), before.forgotten}
		before.hi = at
		before.dropAbsent()
		after.dropAbsent()
		m.segments.Set(at, after)
	}
	return before
}

// dropAbsent drops the entries that have no byte in s.
func (s *segment[W]) dropAbsent() {
	had := len(s.entries)
	s.entries = slices.DeleteFunc(s.entries, func(e entry[W]) bool { return e.mask.next(s.lo, s.hi, true) == s.hi })
	if len(s.entries) < had {
		s.entries = slices.Clone(s.entries)
	}
}

// find returns the segment that holds at, or else the gap there, within [lo, hi).
func (m *Memory[W]) find(at, lo, hi int) (s *segment[W], from, to int) {
	m.segments.Descend(at, func(_ int, before *segment[W]) bool {
		if lo = max(lo, before.hi); before.hi > at {
			s = before
		}
		return false
	})
	if s == nil {
		m.segments.Ascend(at, func(start int, _ *segment[W]) bool {
			hi = min(hi, start)
			return false
		})
	}
	return s, lo, hi
}

// around is find that makes a segment of the gap.
func (m *Memory[W]) around(at, lo, hi int) *segment[W] {
	s, lo, hi := m.find(at, lo, hi)
	if s == nil {
		s = &segment[W]{lo: lo, hi: hi}
		m.segments.Set(lo, s)
	}
	return s
}

// judge appends the conflict with e, if any, of an access to some bytes in [lo, hi).
func (e *entry[W]) judge(found []Conflict[W], a *Access[W], follows bool, bytes *mask, lo, hi int) []Conflict[W] {
	if !follows && a.Kind.Races(e.Kind) || e.Kind == Free && a.Kind != Alloc {
		if lo, hi = common(e.mask, bytes, lo, hi); lo < hi {
			return addConflict(found, Conflict[W]{e.Who, e.Kind, lo, hi, follows})
		}
	}
	return found
}

// record needs some of the bytes to lie in s.
func (s *segment[W]) record(found []Conflict[W], a *Access[W], bytes *mask) []Conflict[W] {
	kept, sketch := 0, bytes.sketch(s.lo, s.hi)
	// Entries that are far from the bytes can only be dropped, which may wait until room is short.
	full := len(s.entries) >= min(cap(s.entries), maxEntries)
	for i := range s.entries {
		old := &s.entries[i]
		left, near := true, old.sketch.meets(sketch)
		follows := (near || full) && a.Clock.Follows(&old.Clock)
		if near && (!follows || old.Kind == Free) {
			found = old.judge(found, a, follows, bytes, s.lo, s.hi)
		}
		switch hidden := near && a.Kind.hides(old.Kind); {
		case !follows:
		case hidden && bytes == nil, old.settled():
			left = false
		case hidden:
			old.mask, left = old.mask.without(bytes, s.lo, s.hi)
		}
		if left && kept < i {
			s.entries[kept] = *old
		}
		if left {
			kept++
		}
	}
	if kept < len(s.entries) {
		clear(s.entries[kept+1:])
	}
	s.entries = append(s.entries[:kept], entry[W]{*a, bytes, sketch})
	return found
}

// maxConflicts bounds what one access lists.
const maxConflicts = 16

// addConflict lists each earlier access once, with its first run of bytes.
func addConflict[W comparable](found []Conflict[W], c Conflict[W]) []Conflict[W] {
	for i := range found {
		if old := &found[i]; old.Who == c.Who {
			if old.Hi == c.Lo && old.Kind == c.Kind {
				old.Hi = c.Hi
			}
			return found
		}
	}
	if len(found) == maxConflicts {
		return found
	}
	return append(found, c)
}

// relieve keeps the list of s within its bound. Scattered accesses are parted, because
// they are many only in the segment, and not in any byte.
func (m *Memory[W]) relieve(s *segment[W]) {
	if len(s.entries) <= maxEntries {
		return
	}
	read := slices.IndexFunc(s.entries, func(e entry[W]) bool { return !Writes.Has(e.Kind) && !lifetime.Has(e.Kind) })
	if read == maxEntries {
		read = -1 // it is the new one
	}
	scattered := 0
	for _, e := range s.entries {
		if e.mask.sparse() {
			scattered++
		}
	}
	if scattered <= maxEntries/2 || !s.entries[max(read, 0)].mask.exceeds(s.entries[maxEntries].mask, s.lo, s.hi) {
		s.forget(read)
		return
	}
	middle := (s.lo + s.hi) / 2
	m.cut(middle)
	after, _ := m.segments.Get(middle)
	m.relieve(s)
	m.relieve(after)
}

// forget drops the oldest read, which is at i, or else the oldest write. That can miss a
// race, but must lose no order.
func (s *segment[W]) forget(i int) {
	if old := &s.entries[max(i, 0)]; !old.settled() {
		old.Clock.Assume(hb.ManyAccesses)
	}
	if i < 0 {
		all := s.entries[0].Clock
		if s.forgotten != nil {
			all.Join(s.forgotten)
		}
		i, s.forgotten = 0, &all
	}
	s.entries = slices.Delete(s.entries, i, i+1)
}

// Acquire orders c after the accesses of the given kinds, of which Read is none, to [lo, hi).
func (m *Memory[W]) Acquire(c *hb.Clock, kinds Kinds, lo, hi int) {
	m.acquire(c, kinds, piece{lo: lo, hi: hi})
}

// AcquireSet is Acquire for the bytes of s.
func (m *Memory[W]) AcquireSet(c *hb.Clock, kinds Kinds, s *Set) {
	for p := range s.pieces() {
		m.acquire(c, kinds, p)
	}
}

func (m *Memory[W]) acquire(c *hb.Clock, kinds Kinds, p piece) {
	m.segments.Descend(p.hi-1, func(_ int, s *segment[W]) bool {
		if s.hi <= p.lo {
			return false
		}
		if s.forgotten != nil {
			c.Join(s.forgotten)
		}
		for i := range s.entries {
			if e := &s.entries[i]; s.unordered(e, c, kinds, p) {
				c.Join(&e.Clock)
			}
		}
		return true
	})
}

// unordered reports whether e is an access of one of the kinds to bytes of p, which c does not follow.
func (s *segment[W]) unordered(e *entry[W], c *hb.Clock, kinds Kinds, p piece) bool {
	if !kinds.Has(e.Kind) || c.Follows(&e.Clock) {
		return false
	}
	lo, hi := common(e.mask, p.mask, max(s.lo, p.lo), min(s.hi, p.hi))
	return lo < hi
}

// Unordered returns who made an access as for [Memory.Acquire] that c does not follow, if anybody did.
func (m *Memory[W]) Unordered(c *hb.Clock, kinds Kinds, lo, hi int) (who W, found bool) {
	m.segments.Descend(hi-1, func(_ int, s *segment[W]) bool {
		for i := 0; s.hi > lo && i < len(s.entries) && !found; i++ {
			if e := &s.entries[i]; s.unordered(e, c, kinds, piece{lo: lo, hi: hi}) {
				who, found = e.Who, true
			}
		}
		return s.hi > lo && !found
	})
	return who, found
}
