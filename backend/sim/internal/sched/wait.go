package sched

import (
	"context"
	"errors"
	"slices"
	"time"
)

// ErrStuck is what Wait returns when nothing has moved for too long.
var ErrStuck = errors.New("nothing moves")

const (
	// pollBatch bounds the words that one look for progress polls, so that its cost
	// does not grow with the number of parked streams. The ticker polls them all.
	pollBatch = 64
	// firstPause is how soon a waiting host first polls pinned memory again.
	firstPause = 20 * time.Microsecond
)

// chase follows the dependencies of some operations. It keeps its place between
// steps, so that a long chain is walked once.
type chase struct {
	targets  []*Op
	path     []*Op
	failures uint64
}

// blocker returns the queue that must move next, or nil if all targets are done.
func (s *Scheduler) blocker(c *chase) *Queue {
	if c.failures != s.failures {
		// A failed group no longer waits for what it depended on.
		c.failures, c.path = s.failures, nil
	}
	for len(c.targets) > 0 {
		op := c.targets[0]
		if len(c.path) > 0 {
			op = c.path[len(c.path)-1]
		}
		switch {
		case op.Done() && len(c.path) > 0:
			c.path = c.path[:len(c.path)-1]
		case op.Done():
			c.targets = c.targets[1:]
		case op.queue.state == blocked:
			c.path = append(c.path, op.queue.head.links.after[0])
		default:
			return op.queue
		}
	}
	return nil
}

// step does one thing that may help q on. It may release the lock.
func (s *Scheduler) step(q *Queue, by runner) (moved, long bool) {
	switch {
	case s.contended && len(s.ready) > 0:
		q, s.contended = s.pick(), false
	case s.policy == Late && q.state == ready:
	case s.policy == Late && q.state == calling, q.state == slicing:
		return false, false
	case s.poll(q, by):
		return true, false
	case len(s.ready) > 0:
		q = s.pick()
	default:
		return s.pollSome(pollBatch, by), false
	}
	return true, s.run(q, by) == Busy
}

// RunIfReady is a short cut for a wait on the head of q: it takes the step that the wait
// would, if that is q's own, and reports whether it was a short one. It may release the lock.
func (s *Scheduler) RunIfReady(ctx context.Context, q *Queue) bool {
	return s.policy == Late && q.state == ready && s.run(q, runner{ctx: ctx}) != Busy
}

// Hosted reports whether op is parked on memory that the CPU can write.
func (op *Op) Hosted() bool { return op.queue.hosted && op.queue.head == op }

// Blocker returns the operation that must move next for the targets to be done, or
// nil if they are.
func (s *Scheduler) Blocker(targets ...*Op) *Op {
	if q := s.blocker(&chase{targets: targets}); q != nil {
		return q.head
	}
	return nil
}

// Blockers returns the operations that wait for each other from the targets on, of which Blocker is the last.
func (s *Scheduler) Blockers(targets ...*Op) (heads []*Op) {
	c := chase{targets: targets}
	if s.blocker(&c) != nil {
		for _, op := range slices.Concat(c.targets[:1], c.path) {
			heads = append(heads, op.queue.head)
		}
	}
	return heads
}

// Advance runs what the targets depend on, without waiting, and reports whether it
// stopped after a slice of long work. It may release the lock.
func (s *Scheduler) Advance(targets ...*Op) (long bool) {
	c := chase{targets: targets}
	for q := s.blocker(&c); q != nil; q = s.blocker(&c) {
		if q.state == resting { // in a bubble, a host that only queries lets no time pass
			s.resume(q)
		}
		if moved, long := s.step(q, runner{hurried: true}); !moved || long {
			return long
		}
	}
	return false
}

// stallClock measures how long nothing has moved. It adds up the waiter's own naps and
// slices, so the time for which the whole process was stopped does not count.
type stallClock struct {
	moves uint64
	last  time.Time
	nap   time.Duration // the longest that the waiter meant to be away since then
	total time.Duration
}

// lateness is the most by which a nap or a slice is believed to have run over.
const lateness = 20 * time.Millisecond

func (c *stallClock) read(s *Scheduler) time.Duration {
	now := time.Now()
	if c.last.IsZero() || c.moves != s.moves || s.working > 0 || s.finite > 0 {
		c.moves, c.total = s.moves, 0
	} else {
		c.total += min(now.Sub(c.last), c.nap+lateness)
	}
	c.last, c.nap = now, 0
	return c.total
}

// Wait runs work until the targets are done. It gives up with the error of ctx,
// or with [ErrStuck] once nothing has moved for patience. It may release the lock.
func (s *Scheduler) Wait(ctx context.Context, patience time.Duration, targets ...*Op) error {
	s.waiters++
	defer func() { s.waiters-- }()
	c := chase{targets: targets}
	var stall stallClock
	for q := s.blocker(&c); q != nil; q = s.blocker(&c) {
		if err := ctx.Err(); err != nil {
			return err
		}
		before := s.moves
		moved, long := s.step(q, runner{ctx: ctx})
		if long {
			s.Yield()
		}
		if moved && (!long || s.moves != before) {
			continue
		}
		stuck := stall.read(s)
		if stuck >= patience && s.working == 0 {
			// Another goroutine's slice may be getting somewhere, and others may have waited for it.
			if s.Quiesce(); s.moves == stall.moves && !s.contended && s.blocker(&c) != nil {
				return ErrStuck
			}
			s.contended = s.contended && len(s.ready) > 0
			continue
		}
		if moved {
			continue
		}
		// Looking again well before the end keeps the end exact when other work moves.
		stall.nap = max(min(patience-stuck, max(tick, min(patience, time.Minute)/8)), firstPause)
		if len(s.polled) > 0 {
			stall.nap = min(stall.nap, max(firstPause, stuck/4), slowestTick)
		}
		s.armTicker(slowestTick)
		if len(s.ready) > 0 {
			s.armTicker(tick)
		}
		s.sleep(q, ctx.Done(), stall.nap)
	}
	return nil
}

// sleeper is a goroutine that waits for a queue to change.
type sleeper struct {
	wake  chan struct{}
	index int // in Scheduler.sleepers, or -1 once roused
}

// sleep releases the lock until q changes, there is work to do, done closes or
// the pause is over. q may be nil.
func (s *Scheduler) sleep(q *Queue, done <-chan struct{}, pause time.Duration) {
	me := &sleeper{wake: make(chan struct{}), index: len(s.sleepers)}
	s.sleepers = append(s.sleepers, me)
	if q != nil {
		q.sleepers = append(q.sleepers, me)
	}
	timer := time.NewTimer(pause)
	s.Unlock()
	select {
	case <-me.wake:
	case <-done:
	case <-timer.C:
	}
	timer.Stop()
	s.Lock()
	s.rouse(me)
	if q != nil {
		q.sleepers = slices.DeleteFunc(q.sleepers, func(other *sleeper) bool { return other == me })
	}
}

func (s *Scheduler) rouse(who *sleeper) {
	if who.index < 0 {
		return
	}
	s.sleepers = removeAt(s.sleepers, who.index, func(moved *sleeper, i int) { moved.index = i })
	who.index = -1
	close(who.wake)
}

func (s *Scheduler) rouseOn(q *Queue) {
	if q.sleepers != nil {
		s.rouseSleepers(q)
	}
}

func (s *Scheduler) rouseSleepers(q *Queue) {
	for _, who := range q.sleepers {
		s.rouse(who)
	}
	q.sleepers = nil
}

func (s *Scheduler) rouseAll() {
	for len(s.sleepers) > 0 {
		s.rouse(s.sleepers[0])
	}
}
