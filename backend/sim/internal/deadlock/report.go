package deadlock

import (
	"fmt"
	"slices"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
)

// diagnose follows waits to the writes that would end them, from the work that holds up the targets.
func (d *Detector) diagnose(targets []*sched.Op) (cause effect.Text, help string) {
	const reorder = "submit each write before the wait that stands in its way"
	if loop := d.runningLoop(targets); loop != nil && !d.Machine.Sched.Blocker(targets...).Parked() {
		return effect.Textf("\n  the loop is %v", loop), "have a kernel of its body set the condition to 0, or synchronize before this call if it is only slow"
	}
	var waits, writes []*exec.Op
	for pending := d.pending(); len(waits) < maxSearch; {
		head := d.Machine.Sched.Blocker(targets...)
		if head == nil {
			break
		}
		op := exec.Of(head)
		if first := slices.Index(waits, op); first >= 0 {
			for i, joint := first, "\n  cycle:"; i < len(waits); i, joint = i+1, "\n    and" {
				cause = cause.Addf("%s %v needs %v", joint, waits[i].Owner, writes[i])
			}
			return cause, reorder
		}
		word := op.WaitsFor()
		switch {
		case op.Abroad():
			return effect.Textf("\n  %s", d.whyAlone()), "keep every process running until the others' waits for it have ended"
		case op.Running():
			return cause, "if the kernel polls memory, store the value that it waits for before this call; else end its loop"
		case word == nil:
			return cause, "make the function return: it must not wait for later work of its stream, nor for this goroutine"
		}
		write := writerOf(pending, word)
		if write == nil {
			return effect.Textf("\n  no pending work writes the word that %v waits on", op.Owner),
				"submit or store the value that ends the wait before this call; to wait for a counter use GEQ, which EQ can miss"
		}
		waits, writes, targets = append(waits, op), append(writes, write), []*sched.Op{&write.Op}
	}
	return cause, reorder
}

func called(at site.Site, call string) site.Mention {
	return site.Mention{Site: at, Verb: "called", Subject: call}
}

func (d *Detector) describe(call, what string, targets []*sched.Op) effect.Text {
	return effect.Textf("%s%s%v", what, called(d.Machine.Here(), call), d.queues(targets))
}

func (d *Detector) queues(targets []*sched.Op) effect.Text {
	var groups []*sched.Group
	for _, c := range d.Machine.Contexts {
		groups = append(groups, &c.Group)
	}
	return d.Machine.Sched.Describe(groups, targets...)
}

func stalledFor(waited time.Duration) string {
	if waited == 0 {
		return "waits for work that cannot move"
	}
	return fmt.Sprintf("has waited %v with nothing moving", waited)
}

// deadlock reports that a wait cannot end, and returns the error of its call.
func (d *Detector) deadlock(w Wait, what string) error {
	w.Call = d.Machine.Here().Called(w.Call)
	cause, help := d.diagnose(w.Targets)
	text := d.describe(w.Call, what, w.Targets).Addf("%v", cause)
	if w.Implicit {
		text = text.Addf("\n  %s waits for all work in the context, as it does on a card", w.Call)
	}
	text = text.Addf("\n  help: %s", help)
	// The work that is stuck is the mistake, whichever calls run into it.
	var key string
	if head := d.Machine.Sched.Blocker(w.Targets...); head != nil {
		op := exec.Of(head)
		if key = op.Key(); op.Site.Line() == "" {
			key += op.Owner.String()
		}
	}
	if !d.stillDeadlocked() {
		d.Log.Add(report.New(report.Deadlock, key, "%s %v", w.Call, text))
	}
	d.lastAt = d.Machine.Sched.Moves() + 1
	if !w.closing && !w.again { // those wait for no other process
		d.giveUpAbroad()
	}
	return &cu.Error{Code: cu.ErrTimeout, Cause: ErrStalled, Detail: "the host " + text.String()}
}
