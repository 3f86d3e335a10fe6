package sched

import (
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Work is what an operation does.
type Work interface {
	// Step does some of the work, with the lock held.
	Step() Outcome
	// Who names the work, and Doing says what it is doing, to follow its owner's name in a report.
	Who() *effect.Actor
	Doing() effect.Text
	// Finish is called when the operation has ended, whether or not it ran.
	Finish()
}

// State is how a step ended.
type State uint8

// The ways in which a step can end.
const (
	// Done means that the operation is complete.
	Done State = iota
	// More means that a short piece is done and another follows.
	More
	// Busy means that a slice of long work is done, and others should have a turn.
	Busy
	// Parked means that nothing can be done until Outcome.Word meets its condition.
	Parked
	// Spinning means that the work polls memory to no effect so far.
	Spinning
	// Calling means that the rest of the work is Outcome.Call.
	Calling
	// Slicing means that the next piece of the work is Outcome.Slice.
	Slicing
)

// Outcome is the result of a step.
type Outcome struct {
	State State
	// Hosted says that a Spinning step polls memory that the CPU can write.
	Hosted bool
	// Polling says that a Busy step got nowhere, though a later one may.
	Polling bool
	// Serial keeps Call from overlapping the group's other serial calls. Step is
	// asked again if it has to wait for one.
	Serial bool
	// Finite says that Call is sure to return, so that it counts as progress however long it takes.
	Finite bool
	// Rest is how long a Busy step's queue must wait for the host's clock to catch up.
	Rest  time.Duration
	Word  *effect.Word
	Call  func()
	Slice Slice
}

// Op is one operation of a queue.
type Op struct {
	Work  Work
	queue *Queue
	next  *Op
	turn  uint64
	links *links // nil for most, which keeps an Op small
	done  bool
	// slices counts those that it has had, and wraps to 1.
	slices uint8
	// Always makes the work run even after its group has failed.
	Always bool
	// Began and Progress are for the Work to set.
	Began    bool
	Progress int32
}

type links struct {
	after   []*Op    // what must be done first
	waiters []*Queue // those whose first operation needs this one
	first   [1]*Op   // saves after an allocation
}

func (op *Op) link() *links {
	if op.links == nil {
		op.links = new(links)
		op.links.after = op.links.first[:0]
	}
	return op.links
}

// Done reports whether op is complete. A nil Op stands for no work.
func (op *Op) Done() bool { return op == nil || op.done }

// After makes op depend on other, before op is submitted or in a step that ends as More or Busy.
func (op *Op) After(other *Op) {
	if !other.Done() {
		op.link().after = append(op.link().after, other)
	}
}

// Await says that the host is waiting for op, or with false that it has ceased to.
func (op *Op) Await(waiting bool) {
	switch {
	case op.done:
	case waiting:
		op.queue.awaited = op
	case op.queue.awaited == op:
		op.queue.awaited = nil
	}
}

// Prior returns the work that came before op, which is first in its queue, or nil.
func (op *Op) Prior() Work { return op.queue.ended }

// Awaited reports whether the host is waiting for op, which is first in its queue, or for one behind it.
func (op *Op) Awaited() bool { return op.queue.awaited != nil }

// Parked reports whether op, which is first in its queue, waits for a word or spins.
func (op *Op) Parked() bool { return op.queue.state == parked }
