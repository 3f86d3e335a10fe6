// Package deadlock makes the host wait for work, and decides when nobody is left who could end the wait.
package deadlock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/hostfunc"
)

// ErrStalled is the cause of the error of such a wait.
var ErrStalled = errors.New("deadlock")

// Detector waits on one machine.
type Detector struct {
	Machine *exec.Machine
	Log     *report.Log
	// Stall is how long nothing must have moved before it asks who could help.
	Stall time.Duration
	// StallSet says that the user chose that, and Unattended that a hang would reach nobody.
	StallSet, Unattended bool
	// OthersMayAct is set in a C program. It reports whether another thread could make a call or a store.
	OthersMayAct func() bool
	// Shares tells which other processes could.
	Shares *share.Files

	// lastAt is one more than the scheduler's moves at the last deadlock.
	lastAt   uint64
	implicit []*implicitWait
	// forlorn is the work that waited for another process at that deadlock.
	forlorn map[*sched.Op]bool
}

// Wait is a call's wait for device work.
type Wait struct {
	Call    string
	Targets []*sched.Op
	// Implicit marks a call whose purpose is not to wait, such as a free, and Full one
	// that waits for room in a stream.
	Implicit, Full bool
	// closing marks the wait of a Close, which must return, and exiting that of a program's end too.
	closing, exiting bool
	// again marks one that gives up at once, since nothing has moved after a deadlock.
	again bool
}

func (w *Wait) await(waiting bool) {
	for _, op := range w.Targets {
		op.Await(waiting)
	}
}

// glance is how soon a C program's wait first asks whether anybody is left to end it.
const glance = 250 * time.Millisecond

// Wait runs work until the targets are done, or nobody is left who could end the wait.
func (d *Detector) Wait(ctx context.Context, w Wait) error {
	if len(w.Targets) == 0 {
		return nil
	}
	if !w.Implicit && !w.Full {
		w.await(true)
		defer w.await(false)
	} else if w.Implicit && !w.closing && d.Log.Wants(report.WaitOrder) {
		defer d.watchImplicit(w)()
	}
	patience := d.Stall
	// The deferred clean-up of a deadlocked test should not wait again for each buffer.
	if w.again = w.Implicit && d.stillDeadlocked() && (w.closing || !d.Machine.Sched.CPUCanRelease()); w.again {
		patience = 0
	} else if d.OthersMayAct != nil && !d.StallSet {
		patience = glance
	}
	var waited time.Duration
	for told, moves := false, d.Machine.Sched.Moves(); ; {
		err := d.outlast(ctx, w, patience)
		if now := d.Machine.Sched.Moves(); now != moves {
			moves, waited = now, 0
		}
		switch waited += patience; {
		case !errors.Is(err, sched.ErrStuck):
			return d.gaveUp(w, err)
		case d.Machine.DeliverAll(): // another thread may be polling for it
			continue
		case !w.again && !w.closing && len(d.headsAbroad()) > 0 && waited < d.patienceAbroad(w):
			if patience = min(d.Stall, glance); !told && waited >= d.Stall {
				told = true
				d.stillWaiting(w)
			}
			continue
		case d.stuckAbroad(w) && !w.closing:
			// The other process may have stored and ended since the last look.
			if err := d.outlast(ctx, w, 0); !errors.Is(err, sched.ErrStuck) {
				return d.gaveUp(w, err)
			} else if d.Machine.Sched.Moves() != moves {
				continue
			}
			return d.deadlock(w, stalledFor(waited))
		case patience != d.Stall:
			if w.again || d.whoCanEnd(w.Targets) == newCall && d.OthersMayAct != nil && !d.OthersMayAct() {
				return d.deadlock(w, stalledFor(0))
			}
		case d.hopeless(w, ctx.Done() != nil):
			return d.deadlock(w, stalledFor(d.Stall))
		case !told:
			told = true
			d.stillWaiting(w)
		}
		patience = d.Stall
	}
}

func (d *Detector) stillWaiting(w Wait) {
	w.Call = d.Machine.Here().Called(w.Call)
	d.Machine.Log(fmt.Sprintf("still waiting: %s %v", w.Call, d.describe(w.Call, stalledFor(d.Stall), w.Targets)))
}

// Close is Wait for the work of contexts that are closing. If they are the last, nobody can submit what it lacks.
func (d *Detector) Close(call string, targets []*sched.Op, last bool) error {
	w := Wait{Call: call, Targets: targets, Implicit: true, closing: true}
	switch err := d.outlast(context.Background(), w, 0); {
	case !errors.Is(err, sched.ErrStuck):
		return d.gaveUp(w, err)
	case last && d.whoCanEnd(targets) == newCall:
		return d.deadlock(w, stalledFor(0))
	}
	return d.Wait(context.Background(), w)
}

// How long an exit waits for work that polls, and for a host function that has begun.
const (
	exitPatience         = 50 * time.Millisecond
	exitPatienceForCalls = time.Second
)

// Exit runs all the work that can run, and warns of the rest. A worker may be left parked on
// purpose, but work that runs on without end is a mistake, as it is at a Close.
func (d *Detector) Exit() {
	patience, w := exitPatience, Wait{Call: "exit", Targets: d.Machine.Tails(), closing: true, exiting: true}
	if d.Machine.Sched.Callouts() > 0 && !hostfunc.Inside() {
		patience = exitPatienceForCalls
	}
	switch err := d.outlast(context.Background(), w, patience); {
	case errors.Is(err, errEndless) || errors.Is(err, errEndlessLoop):
		_ = d.gaveUp(w, err) // only its finding reaches anybody
	case err != nil && !d.stillDeadlocked():
		d.Machine.Sched.Quiesce()
		f := report.New(report.Deadlock, "exit", "the program ends with work that cannot run, and so was not checked%v", d.queues(w.Targets))
		f.Warning = true
		d.Log.Add(f.Help("release the wait and synchronize before the end"))
	}
}

// These say that only closing its context will stop some work.
var (
	errEndless     = errors.New("waits for a kernel that does not end")
	errEndlessLoop = errors.New("waits for a while node that does not end")
)

// outlast is the scheduler's Wait. With no step limit to stop a kernel, a Close does so,
// once it has stayed in one block for the stall time. It stops a graph's loop likewise, unless that may only be slow.
func (d *Detector) outlast(ctx context.Context, w Wait, patience time.Duration) error {
	if !w.closing || d.Machine.StepLimit != 0 && !d.Machine.Conditions.Any() {
		return d.Machine.Sched.Wait(ctx, patience, w.Targets...)
	}
	type position struct {
		op    *exec.Op
		block cu.Dim3
	}
	// A period is longer than the patience, so that a wait that is stuck says so first.
	length := max(d.Stall, d.Stall+d.Stall/2)
	if w.exiting {
		length = max(2*patience, min(length, time.Second))
	}
	var last position
	for stayed := time.Duration(0); ; {
		period, cancel := context.WithTimeout(ctx, length)
		err := d.Machine.Sched.Wait(period, patience, w.Targets...)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
		now, endless := position{op: d.runningLoop(w.Targets)}, errEndlessLoop
		if k := d.runningKernel(w.Targets); now.op == nil && k != nil && d.Machine.StepLimit == 0 {
			at, _ := k.Position()
			now, endless = position{k, at.Block}, errEndless
		}
		if stayed += length; now.op == nil || now != last {
			last, stayed = now, 0
		} else if stayed >= d.Stall && !d.mayBeSlow(now.op, stayed) {
			return endless
		}
	}
}

// mayBeSlow reports whether op is a loop of few turns so far, which nobody has given up on and the step limit bounds.
func (d *Detector) mayBeSlow(op *exec.Op, waited time.Duration) bool {
	const manyTurns, manyStalls = 10_000, 30
	loop := op.Loop()
	return loop != nil && *loop.Turns < manyTurns && waited/manyStalls < d.Stall && !loop.GivenUp && d.Machine.StepLimit != 0
}

// runningKernel returns the kernel that holds up the targets, or nil.
func (d *Detector) runningKernel(targets []*sched.Op) *exec.Op {
	if head := d.Machine.Sched.Blocker(targets...); head != nil && exec.Of(head).Running() {
		return exec.Of(head)
	}
	return nil
}

// runningLoop returns the outermost while node that holds up the targets, or nil.
func (d *Detector) runningLoop(targets []*sched.Op) *exec.Op {
	for _, head := range d.Machine.Sched.Blockers(targets...) {
		if op := exec.Of(head); op.Loop() != nil {
			return op
		}
	}
	return nil
}

// gaveUp returns the error of a wait that ended with err.
func (d *Detector) gaveUp(w Wait, err error) error {
	if err == nil {
		return nil
	}
	if errors.Is(err, errEndless) || errors.Is(err, errEndlessLoop) {
		d.Machine.Sched.Quiesce()
		return d.deadlock(w, err.Error())
	}
	for i := 0; i < len(w.Targets) && d.Machine.Conditions.Any(); i++ {
		if loop := d.runningLoop(w.Targets[i : i+1]); loop != nil {
			loop.Loop().GivenUp = true
		}
	}
	if k := d.runningKernel(w.Targets); k != nil {
		return fmt.Errorf("%w: %v %v", err, k.Owner, k.Doing())
	}
	return err
}

// stillDeadlocked reports whether nothing has moved since the last deadlock.
func (d *Detector) stillDeadlocked() bool { return d.lastAt == d.Machine.Sched.Moves()+1 }
