// Package sched runs all of a simulator's device work.
//
// A stream is a [Queue] of operations. An operation is ready when it is first in
// its queue and the operations that it depends on are done; a [Policy] picks
// among the ready ones. There is no goroutine for a stream: work runs on whoever
// waits for it, or on a timer.
//
// The Scheduler's lock guards the whole simulator. Every function here needs it
// held, and those that say so release it for a while. Long work runs outside it,
// one [Slice] at a time.
package sched

import (
	"math/rand/v2"
	"runtime"
	"time"
)

// Policy says which ready operation runs, and when.
type Policy uint8

// The policies.
const (
	// Late runs work only when the host needs it or it has grown old.
	Late Policy = iota
	// Eager runs work as soon as it is ready.
	Eager
	// Seeded draws every choice from a seed.
	Seeded
)

// Scheduler is the one place where device work runs.
type Scheduler struct {
	locks
	// Aliases, if set, calls each with the other addresses of n bytes at addr.
	Aliases func(addr uint64, n int, each func(addr uint64, n int))

	policy Policy
	rng    *rand.Rand
	// delay is, under Seeded, how many calls ready work lets pass on average.
	delay int

	turns    uint64 // the last place given out in the order of ready work
	moves    uint64 // steps that got somewhere
	failures uint64 // groups failed so far
	callouts int    // Go functions now running
	finite   int    // those of them that are sure to return
	working  int    // queues that rest after a step that got somewhere
	waiters  int    // calls of Wait that are under way

	out      *outing  // the slice that runs now, or nil
	outings  uint64   // how many there have been
	deferred []*Queue // those whose slices wait for it
	// contended says that the oldest ready work has waited for a slice, and comes next.
	contended bool
	// submitted is the group that the current call gave work to, or nil.
	submitted *Group

	ready    readyQueues
	watches  watchSet
	polled   []*Queue // those that can be released unseen
	hosted   int      // how many of them the CPU can release
	pollNext int
	sleepers []*sleeper
	ticker   ticker
}

// New returns a scheduler with no work.
func New(policy Policy, seed uint64) *Scheduler {
	s := &Scheduler{policy: policy}
	if policy == Seeded {
		s.rng = rand.New(rand.NewPCG(seed, 0))
		s.delay = 2 << (2 * s.rng.IntN(4))
	}
	return s
}

// Callouts returns how many Go functions are running.
func (s *Scheduler) Callouts() int { return s.callouts }

// Waiters returns how many host calls are waiting.
func (s *Scheduler) Waiters() int { return s.waiters }

// Moves counts the steps that got somewhere.
func (s *Scheduler) Moves() uint64 { return s.moves }

// CPUCanRelease reports whether something that no call announces could move
// work on: a store to pinned memory, or the return of a Go function.
func (s *Scheduler) CPUCanRelease() bool { return s.hosted > 0 || s.callouts > 0 }

// eagerSlices bounds the slices of long work that one call runs under Eager, so
// that a launch returns even if its kernel never ends.
const eagerSlices = 16

// Settle ends a host call: it runs what the policy runs unasked, and sees to it
// that the rest will not be forgotten. It may release the lock.
func (s *Scheduler) Settle() {
	by := runner{hurried: true, passing: true, group: s.submitted}
	s.submitted = nil
	switch s.policy {
	case Eager:
		for slices := 0; len(s.ready) > 0 && slices < eagerSlices; {
			if s.run(s.pick(), by) == Busy {
				slices++
			}
		}
		s.admit()
	case Seeded:
		for odds := s.delay; len(s.ready) > 0 && s.rng.IntN(odds) == 0; odds = 2 {
			s.run(s.pick(), by)
		}
	}
	s.HandOff()
}

// HandOff leaves ready work to a goroutine that is waiting anyway, or else to the timer.
func (s *Scheduler) HandOff() {
	if len(s.ready) > 0 && len(s.sleepers) > 0 {
		s.rouse(s.sleepers[len(s.sleepers)-1])
	}
	s.armTicker(tick)
}

func (s *Scheduler) pick() *Queue {
	if s.policy == Seeded {
		return s.ready[s.rng.IntN(len(s.ready))]
	}
	return s.ready[0]
}

// run takes one step of a ready queue. It returns Slicing if that must wait its turn. It may release the lock.
func (s *Scheduler) run(q *Queue, by runner) State {
	op := q.head
	out := Outcome{State: Done}
	if !q.group.failed || op.Always {
		out = op.Work.Step()
	}
	// A step may fail its own group, which leaves the queue where it is.
	s.ready.remove(q)
	if out.State == Slicing && !q.group.failed {
		return s.slice(q, out.Slice, by)
	}
	return s.conclude(q, &out)
}

// conclude moves a queue on after a step.
func (s *Scheduler) conclude(q *Queue, out *Outcome) State {
	op := q.head
	if q.group.failed && !op.Always {
		out.State = Done
	}
	switch out.State {
	case Done:
		s.complete(q)
	case More, Busy:
		if !out.Polling {
			s.moves++
		}
		if out.State == Busy {
			s.turns++
			op.turn = s.turns
		}
		if out.Rest > 0 {
			s.suspend(q, out)
		} else {
			s.consider(q)
		}
	case Parked, Spinning:
		s.park(q, out)
	case Calling:
		s.call(q, out)
	}
	return out.State
}

// Yield lets other goroutines make their calls between two slices of long work.
func (s *Scheduler) Yield() {
	s.armTicker(tick)
	s.Unlock()
	runtime.Gosched()
	s.Lock()
}

// call runs a Go function with no lock held; its operation ends when it does.
func (s *Scheduler) call(q *Queue, out *Outcome) {
	g := q.group
	if out.Serial {
		if g.laneBusy {
			q.state = inLane
			g.lane = append(g.lane, q)
			return
		}
		g.laneBusy = true
	}
	q.state = calling
	s.callouts++
	s.moves++
	call, serial, finite := out.Call, out.Serial, out.Finite
	if finite {
		s.finite++
	}
	go func() {
		defer s.returned(q, serial, finite)
		call()
	}()
	if s.policy == Seeded {
		// Otherwise Go's scheduler, not the seed, would choose what comes next.
		s.sleep(q, nil, tick)
	}
}

func (s *Scheduler) returned(q *Queue, serial, finite bool) {
	s.Lock()
	defer s.Unlock()
	if s.callouts--; finite {
		s.finite--
	}
	s.complete(q)
	if g := q.group; serial {
		g.laneBusy = false
		if len(g.lane) > 0 {
			s.makeReady(g.lane[0])
			g.lane = g.lane[1:]
		}
	}
	if s.ticker.stopped {
		s.rouseAll()
	}
	s.HandOff()
}

// Close stops the timer, and waits up to limit for Go functions to return. It
// releases the lock meanwhile. Fail every group first.
func (s *Scheduler) Close(limit time.Duration) {
	s.stopTicker()
	for deadline := time.Now().Add(limit); s.callouts > 0 || s.ticker.running > 0; {
		left := time.Until(deadline)
		if left <= 0 {
			return
		}
		s.sleep(nil, nil, left)
	}
}

// Draw returns a seed, never 0, for the choices that a task makes by itself under [Seeded].
func (s *Scheduler) Draw() uint64 { return s.rng.Uint64() | 1 }
