package deadlock

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
)

// releaser is who could end a wait during which nothing moves.
type releaser uint8

const (
	// newCall means that only work which is yet to be submitted could.
	newCall releaser = iota
	// cpu is a store to pinned memory, or a host function's return.
	cpu
	// timer is a kernel that polls and watches its clock.
	timer
)

// maxSearch bounds a search of the wait-for graph, each step of which looks at all work.
const maxSearch = 100

func (d *Detector) pending() (all []*exec.Op) {
	for _, c := range d.Machine.Contexts {
		for op := range c.Group.Pending() {
			all = append(all, exec.Of(op))
		}
	}
	return all
}

// willEnd reports whether op has declared a store that could end a wait on w.
func willEnd(op *exec.Op, w *effect.Word) bool {
	return slices.ContainsFunc(op.Remaining(), func(e effect.Effect) bool {
		return e.Stores() && e.Region.Block == w.Region.Block && w.Offset+w.Size > e.Offset && w.Offset < e.End() &&
			(e.Kind != effect.Signal || e.Width != w.Size || w.HoldsFor(e.Word.Value))
	})
}

// writerOf returns the first of the pending operations that will end a wait on w, or nil.
func writerOf(pending []*exec.Op, w *effect.Word) (first *exec.Op) {
	for _, op := range pending {
		if (first == nil || op.Submitted < first.Submitted) && willEnd(op, w) {
			first = op
		}
	}
	return first
}

// whoCanEnd follows the wait-for graph from the work that holds up the targets.
func (d *Detector) whoCanEnd(targets []*sched.Op) releaser {
	s, pending, polling := d.Machine.Sched, d.pending(), false
	for _, op := range pending {
		polls, timed := op.Polling()
		if polling = polling || polls; timed {
			return timer
		}
	}
	switch {
	case polling || s.Callouts() > 0:
		return cpu
	case !s.CPUCanRelease():
		return newCall
	case s.Waiters() > 0: // another wait may end, and its thread go on to help
		return cpu
	}
	heads := []*sched.Op{s.Blocker(targets...)}
	seen := map[*sched.Op]bool{heads[0]: true}
	for i := 0; i < len(heads); i++ {
		word := exec.Of(heads[i]).WaitsFor()
		if word == nil || heads[i].Hosted() || i == maxSearch {
			return cpu
		}
		for _, op := range pending {
			if op.RunsCode() || willEnd(op, word) {
				if head := s.Blocker(&op.Op); !seen[head] {
					seen[head], heads = true, append(heads, head)
				}
			}
		}
	}
	return newCall
}

// hopeless decides whether a wait that has been stuck for the stall time is a deadlock.
func (d *Detector) hopeless(w Wait, cancellable bool) bool {
	who, calling := d.whoCanEnd(w.Targets), d.Machine.Sched.Callouts() > 0
	if d.OthersMayAct != nil {
		return (who != timer || w.closing) && (d.StallSet || !d.OthersMayAct())
	}
	var busy sched.Census
	if calling || !d.StallSet && !w.closing {
		busy = sched.TakeCensus()
	}
	switch {
	case calling && busy.Callouts > 0:
		return false
	case w.closing:
		return true
	case who == timer || !d.StallSet && busy.Others > 0:
		return false
	case who == cpu:
		return !cancellable && (w.Implicit || w.Full || d.StallSet || d.Unattended)
	}
	return true
}

// CheckFirstUse warns if loading a kernel into c now, for which a card can wait until its
// streams are idle, would wait for something that the host has yet to do.
func (d *Detector) CheckFirstUse(c *exec.Context, call string, kernel effect.Kernel) {
	if !d.Log.Wants(report.WaitOrder) {
		return
	}
	d.Machine.Sched.Quiesce() // so that the words can be read
	var stuck *exec.Op
	pending, looks := d.pending(), 0
	for _, op := range pending {
		// Code may write any word, unless it is itself behind the wait.
		if op.RunsCode() && (stuck == nil || stuck.Owner != op.Owner) {
			return
		}
		for _, e := range op.Remaining() {
			if stuck != nil || looks == maxSearch || op.In() != c || e.Kind != effect.Wait || e.Region.Foreign() {
				continue
			}
			if d.Machine.Need(&e.Span); !e.Word.Holds() {
				if looks++; writerOf(pending, e.Word) == nil {
					stuck = op
				}
			}
		}
	}
	if at := d.Machine.Here(); stuck != nil {
		d.Log.Add(report.New(report.WaitOrder, string(kernel)+at.Line(), "%v is first used while a stream waits for something that is not yet submitted", kernel).
			Line("used by %s%s", call, called(at, call)).Line("the wait is %v", stuck).
			Help("load the function before the first wait: a card can wait for all streams before it loads a kernel, and then hangs"))
	}
}
