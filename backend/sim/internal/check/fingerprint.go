package check

import (
	"cmp"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
)

// The CPU's use of its memory makes no effect, so it shows only in the bytes. A transfer's host
// side is hashed when it is submitted, when it runs, and when the host may first know that it has.

// sum hashes all of a span of host memory.
func sum(s *effect.Span) (sum uint64) {
	mem := s.Region.Block.Flat()
	if s.Dense() {
		return xxh3.Hash(mem[s.Offset:s.End()])
	}
	for y, z := range s.Rows() {
		sum = sum*31 + xxh3.Hash(mem[s.At(y, z):][:s.Width])
	}
	return sum
}

// fingerprint is what the host side of a transfer held at some moment.
type fingerprint struct {
	checker *Checker
	actor   *effect.Actor
	span    effect.Span
	stores  bool
	// owed says that a source was not hashed again when it ran, right after its submission.
	owed bool
	// at is how many stores work had made to the region.
	sum, at uint64
	// next is of the transfer's other side.
	next *fingerprint
}

func (f *fingerprint) take() {
	if f.span.Region.Freed == nil {
		f.sum, f.at = sum(&f.span), stateOf(f.span.Region).stores.count
	}
}

// explained reports whether work may have changed the bytes since they were hashed.
func (f *fingerprint) explained() bool {
	r := f.span.Region
	return r.Freed != nil || stateOf(r).stores.since(f.at, f.span.Offset, f.span.End())
}

// verify reports a change by the CPU.
func (f *fingerprint) verify() {
	was, a, r := f.sum, f.actor, f.span.Region
	if f.take(); f.sum == was {
		return
	}
	memory, help := "pinned memory", "a copy uses pinned memory when it runs, not when it is submitted"
	if r.Addr == 0 {
		memory, help = "memory", "a batch copy may read its source after the call returns, unless its order is CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL"
	}
	f.checker.Log.Add(report.New(report.Race, a.Key()+r.Key(), "the CPU changed %s under a pending copy, within %v", memory, r.Bytes(f.span.Offset, f.span.End())).
		Line("%s by %v", effect.Verb(f.stores), a).Line("%v", r.Origin()).
		Help(help + ": wait for the stream, or for an event after the copy, before reusing the buffer"))
}

// Glimpsed implements [hb.Watcher].
func (f *fingerprint) Glimpsed() {
	if !f.explained() {
		f.verify()
	}
}

// fingerprintsOf returns the first of a's, or nil.
func fingerprintsOf(a *effect.Actor) *fingerprint {
	if a.Notes == nil {
		return nil
	}
	f, _ := a.Notes.Fingerprint.(*fingerprint)
	return f
}

func (c *Checker) takeFingerprint(a *effect.Actor, e *effect.Effect) {
	if r := e.Region; c.Log.Wants(report.Race) && r.Freed == nil && !r.Shared {
		both := &struct { // one allocation
			fingerprint
			effect.Notes
		}{fingerprint: fingerprint{checker: c, actor: a, span: e.Span, stores: e.Stores(), next: fingerprintsOf(a)}}
		both.take()
		a.Notes = cmp.Or(a.Notes, &both.Notes)
		a.Notes.Fingerprint = &both.fingerprint
	}
}

// checkFingerprints is for a transfer that is about to run.
func (c *Checker) checkFingerprints(b *effect.Batch) {
	a := b.Actor
	for f := fingerprintsOf(a); f != nil; f = f.next {
		switch {
		// Work that follows something the host did later, such as a store to a flag, may be meant to see later bytes.
		case a.Clock.Host() > a.Submitted || f.explained():
			f.take()
		case f == fingerprintsOf(a) && f.next == nil && !f.stores && !b.Awaited && c.Host.Now() == a.Submitted:
			f.owed = true
		default:
			f.verify()
		}
	}
}

// watchFingerprints is for one that is done. The memory is in use until the host knows that.
func (c *Checker) watchFingerprints(b *effect.Batch) {
	f := fingerprintsOf(b.Actor)
	if f == nil {
		return
	}
	b.Actor.Notes.Fingerprint = nil
	// The CPU may have polled what the transfer stored.
	visible := b.Withheld == nil && (f.stores || f.next != nil)
	for ; f != nil && (!b.Awaited || f.owed) && !visible; f = f.next {
		if f.stores {
			f.take()
		}
		c.Host.Watch(&b.Actor.Clock, f)
	}
}

// storeLog is where work has lately stored to a region of host memory.
type storeLog struct {
	count uint64
	// ranges is in the order of the stores. None lies within a later one.
	ranges []storedRange
}

type storedRange struct {
	lo, hi int
	number uint64
}

// maxStoredRanges bounds a log. Older ranges are merged, which can only excuse more.
const maxStoredRanges = 32

func (l *storeLog) add(lo, hi int) {
	l.count++
	l.ranges = slices.DeleteFunc(l.ranges, func(r storedRange) bool { return lo <= r.lo && r.hi <= hi })
	if all := l.ranges; len(all) == maxStoredRanges {
		all[1].lo, all[1].hi = min(all[0].lo, all[1].lo), max(all[0].hi, all[1].hi)
		l.ranges = slices.Delete(all, 0, 1)
	}
	l.ranges = append(l.ranges, storedRange{lo, hi, l.count})
}

// since reports whether some store after the first so many may have been to [lo, hi).
func (l *storeLog) since(count uint64, lo, hi int) bool {
	for i := len(l.ranges) - 1; i >= 0 && l.ranges[i].number > count; i-- {
		if r := &l.ranges[i]; r.lo < hi && lo < r.hi {
			return true
		}
	}
	return false
}

// noteStore logs e, if it stores to host memory.
func noteStore(e *effect.Effect) {
	if r := e.Region; !r.Watched() || !r.Host || !e.Stores() && e.Kind != effect.Alloc {
		return
	}
	s := stateOf(e.Region)
	if s.lines.explain(e); e.Set == nil {
		s.stores.add(e.Offset, e.End())
		return
	}
	for lo, hi := range e.Set.Bounds() {
		s.stores.add(lo, hi)
	}
}
