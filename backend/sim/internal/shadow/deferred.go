package shadow

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/hb"
)

// A read that conflicts with nothing so far matters only to a write that does not follow it. If its set has a journal,
// it waits outside the segments for such a write, and mostly is settled before one comes.

// deferredRead is such a read.
type deferredRead[W comparable] struct {
	Access[W]
	set *Set
}

const (
	mostDeferred = 16
	// respite is how many reads go without journals, after one has been of no use.
	respite = 64
)

// Defers reports whether the set of a read should have a journal.
func (m *Memory[W]) Defers() bool { return m.eager == 0 }

// deferRead reports whether it could.
func (m *Memory[W]) deferRead(a *Access[W], s *Set) bool {
	m.eager = max(m.eager-1, 0)
	if s.journal == nil {
		return false
	}
	m.DropSettled()
	if a.Kind != Read || len(m.deferred) == mostDeferred || !m.followsWrites(&a.Clock, mostDeferred+s.Postponed()/64) {
		m.eager = respite
		return false
	}
	own := *s
	*s, own.room = Set{}, new(int) // which lets go of its recorder
	m.deferred = append(m.deferred, deferredRead[W]{*a, &own})
	return true
}

// followsWrites reports whether a read can conflict with nothing. It gives up after so many segments.
func (m *Memory[W]) followsWrites(c *hb.Clock, patience int) bool {
	if m.segments.Len() > patience {
		return false
	}
	for _, s := range m.segments.Values() {
		for i := range s.entries {
			if e := &s.entries[i]; e.Kind == Free || Read.Races(e.Kind) && !c.Follows(&e.Clock) {
				return false
			}
		}
	}
	return true
}

// DropSettled forgets the deferred reads that all work to come follows.
func (m *Memory[W]) DropSettled() {
	m.deferred = slices.DeleteFunc(m.deferred, func(d deferredRead[W]) bool {
		settled := d.Clock.Settled()
		if settled {
			d.set.journal.recycle()
		}
		return settled
	})
}

// CatchUp records the deferred reads that a clock does not follow, or with none all of them.
func (m *Memory[W]) CatchUp(c *hb.Clock) {
	m.deferred = slices.DeleteFunc(m.deferred, func(d deferredRead[W]) bool {
		if c != nil && c.Follows(&d.Clock) {
			return false
		}
		for p := range d.set.pieces() {
			m.record(nil, &d.Access, p) // what it seems to conflict with has come since, and follows it
		}
		m.eager = respite
		return true
	})
}
