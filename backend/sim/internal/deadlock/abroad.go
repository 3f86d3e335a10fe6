package deadlock

import (
	"math"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/exec"
)

// Another process makes no effects and has its own scheduler, so only its being there can be known.

// lonelyWait is how long a wait lasts while a process that could end it may yet come.
func (d *Detector) lonelyWait() time.Duration {
	const mostStalls = 120
	return max(d.Stall, min(d.Stall, time.Minute/mostStalls)*mostStalls)
}

// abroad reports whether some work waits for memory that other processes can store to.
func (d *Detector) abroad() bool {
	for _, c := range d.Machine.Contexts {
		for _, head := range c.Group.Heads() {
			if exec.Of(head).Abroad() {
				return true
			}
		}
	}
	return false
}

// patienceAbroad returns how long such a wait may last with nothing moving.
func (d *Detector) patienceAbroad(w Wait) time.Duration {
	// A kernel that reads a timer may give up by itself, or may only be backing off.
	switch c, timed := d.Shares.Company(), d.whoCanEnd(w.Targets) == timer; {
	case (c.Present || timed) && !c.Lost, d.Machine.Sched.Callouts() > 0:
		return math.MaxInt64
	case c.Present, c.Expected && !c.Lost:
		return d.lonelyWait()
	case !c.Expected && !timed && d.OthersMayAct != nil && !d.OthersMayAct():
		return 0
	default:
		return d.Stall
	}
}

// stuckAbroad reports whether the work that holds up w is itself such work.
func (d *Detector) stuckAbroad(w Wait) bool {
	head := d.Machine.Sched.Blocker(w.Targets...)
	return head != nil && exec.Of(head).Abroad()
}

// whyAlone says why no other process has ended such a wait.
func (d *Detector) whyAlone() string {
	switch c := d.Shares.Company(); {
	case c.Lost:
		return "a process that shared memory or events with this one has ended, or has freed them"
	case c.Present:
		return "another process could end the wait, and has not"
	default:
		return "no other process has the shared memory open"
	}
}
