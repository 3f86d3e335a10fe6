package sched

import (
	"cmp"
	"math"

	"github.com/cutwin/cutwin/cu"
)

// watch is a parked queue. Watches sort by word and then by value, so that a
// write finds those that it releases without visiting the others.
type watch struct {
	addr  uint64
	size  int
	cond  cu.WaitCond
	value uint64
	turn  uint64
	queue *Queue
}

func watchOf(q *Queue) watch {
	return watch{q.word.Addr(), q.word.Size, q.word.Cond, q.word.Value, q.head.turn, q}
}

func compareWords(a, b watch) int {
	if a.addr != b.addr {
		return cmp.Compare(a.addr, b.addr)
	}
	return cmp.Or(a.size-b.size, int(a.cond)-int(b.cond))
}

func lessWatch(a, b watch) bool {
	if c := compareWords(a, b); c != 0 {
		return c < 0
	}
	return a.value < b.value || a.value == b.value && a.turn < b.turn
}

// polls reports whether something unseen can release a parked queue.
func (q *Queue) polls() bool { return q.word == nil || q.word.Region.Exposed() }

func (s *Scheduler) park(q *Queue, out *Outcome) {
	q.state, q.word = parked, out.Word
	if q.hosted = out.Hosted || q.word != nil && q.polls(); q.hosted {
		s.hosted++
	}
	if q.word != nil {
		s.watches.add(watchOf(q))
	}
	if q.polls() {
		q.index = len(s.polled)
		s.polled = append(s.polled, q)
	}
}

func (s *Scheduler) unpark(q *Queue) {
	if q.word != nil {
		s.watches.remove(watchOf(q))
	}
	if q.polls() {
		s.polled = removeAt(s.polled, q.index, func(moved *Queue, i int) { moved.index = i })
	}
	if q.hosted {
		s.hosted--
	}
	q.word, q.hosted = nil, false
	s.makeReady(q)
}

// Wrote wakes the queues that a write to n bytes at addr releases. Each looks at
// its word again when it runs, so it can miss a brief value as a card can.
func (s *Scheduler) Wrote(addr uint64, n int) {
	if !s.Watching() {
		return
	}
	s.wake(addr, n)
	if s.Aliases != nil {
		s.Aliases(addr, n, s.wake)
	}
}

// Repark has every queue that is parked on a word look at it again. Call it before a region becomes exposed.
func (s *Scheduler) Repark() {
	for s.Watching() {
		var first watch
		s.watches.ascend(watch{}, func(w watch) bool { first = w; return false })
		s.unpark(first.queue)
	}
}

// Watching reports whether some queue is parked on a word.
func (s *Scheduler) Watching() bool { return s.watches.len > 0 }

// Watches reports whether some queue is parked on a word that may lie in n bytes at addr.
func (s *Scheduler) Watches(addr uint64, n int) (some bool) {
	if s.Watching() {
		s.watches.ascend(watch{addr: addr &^ 7}, func(w watch) bool { some = w.addr < addr+uint64(n); return false })
	}
	return some
}

func (s *Scheduler) wake(addr uint64, n int) {
	var buf [8]*Queue
	released := buf[:0]
	for pivot := (watch{addr: addr &^ 7}); ; pivot.cond++ {
		var first watch
		s.watches.ascend(pivot, func(w watch) bool { first = w; return false })
		if first.queue == nil || first.addr >= addr+uint64(n) {
			break
		}
		pivot = watch{addr: first.addr, size: first.size, cond: first.cond}
		released = s.released(released, pivot, first.queue.word.Load())
	}
	for _, q := range released {
		s.unpark(q)
	}
}

// released appends those watches of one word and comparison that now hold.
func (s *Scheduler) released(list []*Queue, word watch, now uint64) []*Queue {
	scan := func(lo, hi uint64) {
		word.value = lo
		s.watches.ascend(word, func(w watch) bool {
			more := compareWords(w, word) == 0 && w.value <= hi
			if more && w.queue.word.Holds() {
				list = append(list, w.queue)
			}
			return more
		})
	}
	all := uint64(math.MaxUint64) >> (64 - 8*word.size)
	// GEQ holds for the half of the circle of values that ends at now.
	switch lowest := (now - all/2) & all; {
	case word.cond == cu.EQ:
		scan(now, now)
	case word.cond != cu.GEQ:
		scan(0, all)
	case lowest <= now:
		scan(lowest, now)
	default:
		scan(lowest, all)
		scan(0, now)
	}
	return list
}

// poll looks again at a queue that the CPU may have released, and reports
// whether it got anywhere. It may release the lock.
func (s *Scheduler) poll(q *Queue, by runner) bool {
	if q.state != parked || !q.polls() {
		return false
	}
	if q.word != nil {
		holds := !s.Leased(q.word.Region) && q.word.Holds()
		if holds {
			s.unpark(q)
		}
		return holds
	}
	// Only a step can tell whether a kernel still spins, and one that does is no
	// news to those who sleep on it.
	sleepers := q.sleepers
	q.sleepers = nil
	s.unpark(q)
	q.sleepers = sleepers
	state := s.run(q, by)
	return state != Spinning && state != Slicing
}

// pollSome polls up to n queues, going on where the last call stopped. It may
// release the lock.
func (s *Scheduler) pollSome(n int, by runner) (moved bool) {
	var buf [pollBatch]*Queue
	batch := buf[:0]
	for range min(n, len(s.polled)) {
		s.pollNext = (s.pollNext + 1) % len(s.polled)
		batch = append(batch, s.polled[s.pollNext])
	}
	for _, q := range batch {
		moved = s.poll(q, by) || moved
	}
	return moved
}
