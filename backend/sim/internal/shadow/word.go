package shadow

import (
	"slices"
	"sort"

	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/ordered"
)

// maxValues bounds a word's history: twice what one stream can have pending.
const maxValues = 2048

// Word is the values that a flag has had.
type Word[W comparable] struct {
	offset, size int
	// values[0] stands for all that came before the rest.
	values []value[W]
	// fresh says that values[0] is what the memory held before any write.
	fresh bool
	// vague says that values[0] stands for several values.
	vague bool
	// The values from chain on are each ordered after the one before.
	chain int
	// waits counts the waits that are submitted and have not ended.
	waits int
}

type value[W comparable] struct {
	bits uint64
	who  W
	// clock is the write's, joined with the updates that led to it.
	clock hb.Clock
}

func wordKey(offset, size int) int { return 2*offset + size/8 }

// Word returns the history of the aligned word of 4 or 8 bytes at offset, which
// begins with the first such call.
func (m *Memory[W]) Word(offset, size int) *Word[W] {
	if w := m.recentWord; w != nil && w.offset == offset && w.size == size {
		return w
	}
	if m.words == nil {
		m.words = new(ordered.Map[int, *Word[W]])
	}
	w, ok := m.words.Get(wordKey(offset, size))
	if !ok {
		w = &Word[W]{offset: offset, size: size, chain: 1, fresh: !m.Written.Any(offset, offset+size)}
		w.values = []value[W]{{bits: m.load(offset, size)}}
		m.Acquire(&w.values[0].clock, Writes, offset, offset+size)
		m.words.Set(wordKey(offset, size), w)
		m.credit--
	}
	m.recentWord, m.wordSizes = w, m.wordSizes|size
	return w
}

// HasWords reports whether some word is followed as a flag.
func (m *Memory[W]) HasWords() bool { return m.words != nil && m.words.Len() > 0 }

func (m *Memory[W]) noteWords(a *Access[W], p piece) {
	if m.words.Len() == 0 || !Writes.Has(a.Kind) && a.Kind != Alloc {
		return
	}
	// With words of one size, no other overlaps this one.
	if w := m.recentWord; w.size == m.wordSizes && p == (piece{w.offset, w.offset + w.size, nil}) && a.Kind != Alloc {
		w.add(a, m.load(w.offset, w.size), Atomics.Has(a.Kind))
		return
	}
	m.words.Ascend(wordKey(p.lo-7, 4), func(_ int, w *Word[W]) bool {
		lo, hi := max(w.offset, p.lo), min(w.offset+w.size, p.hi)
		switch {
		case lo >= hi || p.mask.next(lo, hi, true) == hi:
		case a.Kind == Alloc:
			w.renew()
		default:
			// A write to a part of the word builds on the rest, as an update does.
			w.add(a, m.load(w.offset, w.size), Atomics.Has(a.Kind) || hi-lo < w.size || p.mask.next(lo, hi, false) < hi)
		}
		return w.offset < p.hi
	})
}

func (w *Word[W]) add(a *Access[W], bits uint64, update bool) {
	if w.waits == 0 && len(w.values) == cap(w.values) {
		// A wait that is yet to come follows all that the host has seen.
		var host hb.Clock
		host.After(a.Clock.Host())
		if i := w.visible(&host); i > 0 {
			w.values = slices.Delete(w.values, 0, i)
			w.fresh, w.vague, w.chain = false, false, max(1, w.chain-i)
		}
	}
	n := len(w.values)
	v, last := value[W]{bits, a.Who, a.Clock}, &w.values[n-1]
	if update {
		v.clock.Join(&last.clock)
	}
	if !v.clock.Follows(&last.clock) {
		w.chain = n
	}
	if n == maxValues {
		var all hb.Clock
		for i := n / 2; i >= 0; i-- { // the newest mostly holds the rest
			all.Join(&w.values[i].clock)
		}
		w.values = slices.Replace(w.values, 0, n/2+1, value[W]{clock: all})
		w.fresh, w.vague, w.chain = false, true, max(1, w.chain-n/2)
	}
	w.values = append(w.values, v)
}

// visible returns the oldest value that a wait at c could read: the newest one that
// is ordered before it.
func (w *Word[W]) visible(c *hb.Clock) int {
	// The answer is mostly near the end, so the search starts there, with strides that double.
	for hi, stride := len(w.values), 1; hi > w.chain; hi, stride = hi-stride, 2*stride {
		if lo := max(hi-stride, w.chain); c.Follows(&w.values[lo].clock) {
			later := w.values[lo+1 : hi]
			return lo + sort.Search(len(later), func(i int) bool { return !c.Follows(&later[i].clock) })
		}
	}
	i := w.chain - 1
	for i > 0 && !c.Follows(&w.values[i].clock) {
		i--
	}
	return i
}

// Fresh reports whether a wait at c could read what the memory held before any write.
func (w *Word[W]) Fresh(c *hb.Clock) bool { return w.fresh && w.visible(c) == 0 }

// Last returns the value of the latest write.
func (w *Word[W]) Last() uint64 { return w.values[len(w.values)-1].bits }

// Notice adds the value of each word in [lo, hi) that a writer which cannot be seen has
// changed. It orders what the value before did.
func (m *Memory[W]) Notice(lo, hi int) {
	if m.words == nil {
		return
	}
	m.words.Ascend(wordKey(lo-7, 4), func(_ int, w *Word[W]) bool {
		if w.offset < hi && w.offset+w.size > lo {
			if bits, last := m.load(w.offset, w.size), &w.values[len(w.values)-1]; last.bits != bits {
				w.add(&Access[W]{Clock: last.clock}, bits, false)
			}
		}
		return w.offset < hi
	})
}

// Expect notes that a wait has been submitted.
func (w *Word[W]) Expect() { w.waits++ }

// Pass orders an expected wait, which has ended, after the earliest write that could
// have ended it. It returns who made that write, if it is known.
func (w *Word[W]) Pass(c *hb.Clock, holds func(bits uint64) bool) (who W) {
	w.waits--
	first := w.visible(c)
	if first == 0 && (w.fresh || w.vague) {
		if w.vague {
			w.values[0].clock.Assume(hb.ManyValues)
		}
		c.Join(&w.values[0].clock)
		first = 1
	}
	for i := first; i < len(w.values); i++ {
		if v := &w.values[i]; holds(v.bits) {
			c.Join(&v.clock)
			return v.who
		}
	}
	return who
}
