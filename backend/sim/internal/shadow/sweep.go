package shadow

import "slices"

// minCredit spares small histories from sweeps.
const minCredit = 256

// weight returns the memory of a mask, in entries.
func (m *mask) weight() int {
	if m == nil {
		return 0
	}
	return 1 + len(m.words)/8
}

// settled reports whether no access that is yet to come can tell that e was dropped.
func (e *entry[W]) settled() bool { return e.Kind != Free && e.Clock.Settled() }

// sweep drops all that is settled. The next one comes when as much is new as is left,
// so sweeps cost a constant time for each access.
func (m *Memory[W]) sweep() {
	m.recent, m.credit = nil, minCredit
	var before *segment[W]
	for _, s := range m.segments.Values() {
		s.entries = slices.DeleteFunc(s.entries, func(e entry[W]) bool { return e.settled() })
		if len(s.entries) == 0 && s.forgotten == nil || before.absorbs(s) {
			m.segments.Delete(s.lo)
			continue
		}
		before = s
		m.credit += len(s.entries)
	}
	for _, b := range m.backlogs.Values() {
		if b.settle(); len(b.reads) == 0 {
			m.backlogs.Delete(b.page)
		}
		m.credit += b.weight
	}
	if m.words == nil {
		return
	}
	// A word is followed anew, from the value that it has, by whoever next asks for it.
	for _, w := range m.words.Values() {
		if w.settle() && w.waits == 0 && w != m.recentWord {
			m.words.Delete(wordKey(w.offset, w.size))
		} else {
			m.credit++
		}
	}
}

// settle keeps only the last value, and reports so, if every wait that is pending, or yet to come, follows all of them.
func (w *Word[W]) settle() bool {
	if len(w.values) == 1 {
		return true
	}
	if slices.ContainsFunc(w.values[1:], func(v value[W]) bool { return !v.clock.Settled() }) {
		return false
	}
	last := &w.values[len(w.values)-1]
	w.values, w.chain, w.fresh, w.vague = []value[W]{{bits: last.bits, clock: last.clock}}, 1, false, false
	return true
}
