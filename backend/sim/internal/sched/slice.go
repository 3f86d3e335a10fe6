package sched

import (
	"context"
	"sync"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Slice is a piece of long work.
type Slice interface {
	// Begin and Commit come before and after Run, with the lock held.
	Begin()
	Commit() Outcome
	// Run has no lock. It uses only regions that it has leased, and all else between Enter and Leave.
	Run()
	// Interrupt asks Run to return soon. Any goroutine may call it.
	Interrupt()
}

// locks lets a call wait for a slice and still be atomic. Calls hold the outer lock, and while a
// slice is out the inner one too. The slice takes only the inner one, so that is all that a call lets go of.
type locks struct {
	outer, inner sync.Mutex
	// holdsInner is the holder of outer's, and entered the holder of inner's.
	holdsInner, entered bool
}

// Lock takes the simulator's lock.
func (s *Scheduler) Lock() {
	if s.outer.Lock(); s.out != nil {
		s.inner.Lock()
		s.holdsInner = true
	}
}

// Unlock releases it.
func (s *Scheduler) Unlock() {
	s.releaseInner()
	s.outer.Unlock()
}

func (l *locks) releaseInner() {
	if l.holdsInner {
		l.holdsInner = false
		l.inner.Unlock()
	}
}

// Enter is Lock for the goroutines of a slice. They may read and change the address map, but no queue.
func (s *Scheduler) Enter() {
	s.inner.Lock()
	s.entered = true
}

// Leave undoes Enter.
func (s *Scheduler) Leave() {
	s.entered = false
	s.inner.Unlock()
}

// outing is a slice that is outside the lock.
type outing struct {
	Slice
	queue   *Queue
	stopped sync.WaitGroup
	timer   *time.Timer
	// shared and host say that it has leased some region of that sort.
	shared, host bool
	result       State
}

// runner is the call on whose goroutine a step runs.
type runner struct {
	// ctx, if set, ends its slices.
	ctx context.Context
	// hurried is a call that does not wait, and passing one that runs only the slices of group.
	hurried, passing bool
	group            *Group
}

// quantum is how long a slice goes on once a hurried call, or another slice, waits for it.
const quantum = 10 * time.Millisecond

func (o *outing) hurry() {
	if o.timer == nil {
		o.timer = time.AfterFunc(quantum, o.Interrupt)
	}
}

// slice runs long work of q, or defers it. It releases the lock.
func (s *Scheduler) slice(q *Queue, work Slice, by runner) State {
	op := q.head
	if s.policy == Seeded { // nothing but the seed may decide what comes between two steps
		work.Begin()
		work.Run()
		out := work.Commit()
		return s.conclude(q, &out)
	}
	if foreign := by.passing && by.group != q.group; foreign || s.out != nil {
		q.state, s.deferred = deferred, append(s.deferred, q)
		switch {
		case foreign:
		case op.slices == 0: // most work is short, and should not wait
			s.Quiesce()
		case s.out.queue.head.slices%16 != 0: // only a whole slice can show that a kernel spins
			s.out.hurry()
		}
		return Slicing
	}
	op.slices = max(op.slices+1, 1)
	o := &outing{Slice: work, queue: q}
	q.state, s.out, s.outings = slicing, o, s.outings+1
	work.Begin()
	if by.hurried {
		o.hurry()
	}
	if by.ctx != nil && by.ctx.Done() != nil {
		defer context.AfterFunc(by.ctx, work.Interrupt)()
	}
	o.stopped.Add(1)
	s.HandOff()
	s.Unlock()
	work.Run()
	o.stopped.Done()
	if s.Lock(); s.out == o {
		s.commit()
	}
	return o.result
}

func (s *Scheduler) commit() {
	o := s.out
	s.releaseInner()
	if s.out = nil; o.timer != nil {
		o.timer.Stop()
	}
	out := o.Commit()
	o.result = s.conclude(o.queue, &out)
	s.admit()
}

// admit lets deferred slices ask again, if none is out.
func (s *Scheduler) admit() {
	if s.out == nil && s.deferred != nil {
		for _, q := range s.deferred {
			s.contended = true
			s.makeReady(q)
		}
		s.deferred = nil
	}
}

// Quiesce ends the slice that is out, if any, and commits it. No other call comes between.
func (s *Scheduler) Quiesce() {
	if o := s.out; o != nil && !s.entered {
		o.Interrupt()
		s.releaseInner()
		o.stopped.Wait()
		s.commit()
	}
}

// Lease gives a region, which may be nil, to the slice that is out.
func (s *Scheduler) Lease(r *effect.Region) {
	if o := s.out; o != nil && r != nil {
		r.Lease, o.shared, o.host = s.outings, o.shared || r.Shared, o.host || r.Exposed()
	}
}

// Leased reports whether the slice that is out has r, which may be nil.
func (s *Scheduler) Leased(r *effect.Region) bool {
	return s.out != nil && r != nil && (r.Lease == s.outings || r.Shared && s.out.shared)
}

// Claim is Quiesce for a caller that needs the bytes or the shadow of r, which may be nil.
func (s *Scheduler) Claim(r *effect.Region) {
	if s.Leased(r) {
		s.Quiesce()
	}
}

// Observe is Quiesce for a caller that may have seen a store to host memory, which the checks must hear of first.
func (s *Scheduler) Observe() {
	if s.out != nil && s.out.host {
		s.Quiesce()
	}
}
