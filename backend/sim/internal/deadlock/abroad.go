package deadlock

import (
	"math"
	"slices"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
)

// Another process makes no effects and has its own scheduler, so only its being there can be known.

// lonelyWait is how long a wait lasts while a process that could end it may yet come. The stuck work
// gets that time once, and not for each call: a clean-up makes a call for every buffer.
func (d *Detector) lonelyWait() time.Duration {
	const mostStalls = 120
	if !slices.ContainsFunc(d.headsAbroad(), func(head *sched.Op) bool { return !d.forlorn[head] }) {
		return d.Stall
	}
	return max(d.Stall, min(d.Stall, time.Minute/mostStalls)*mostStalls)
}

// giveUpAbroad notes that no process came for the work that now waits for one.
func (d *Detector) giveUpAbroad() {
	d.forlorn = map[*sched.Op]bool{}
	for _, head := range d.headsAbroad() {
		d.forlorn[head] = true
	}
}

// headsAbroad returns the work that waits for memory which other processes can store to.
func (d *Detector) headsAbroad() (heads []*sched.Op) {
	for _, c := range d.Machine.Contexts {
		for _, head := range c.Group.Heads() {
			if exec.Of(head).Abroad() {
				heads = append(heads, head)
			}
		}
	}
	return heads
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
