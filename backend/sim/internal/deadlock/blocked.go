package deadlock

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
)

// While a call such as a free waits for a context's work, a card's driver can hold up other threads'
// submissions. So the wait must not need one of those to end.

// implicitWait is such a call that is under way.
type implicitWait struct {
	call    string
	at      site.Site
	context *exec.Context
	began   hb.Time
}

// watchImplicit looks at the work that is submitted during w, until its result is called.
func (d *Detector) watchImplicit(w Wait) (stop func()) {
	m, at := d.Machine, d.Machine.Here()
	x := &implicitWait{at.Called(w.Call), at, exec.Of(w.Targets[0]).In(), m.Host.Tick()}
	d.implicit, m.OnBegin = append(d.implicit, x), d.begins
	return func() {
		if d.implicit = slices.DeleteFunc(d.implicit, func(other *implicitWait) bool { return other == x }); len(d.implicit) == 0 {
			m.OnBegin = nil
		}
	}
}

// begins sees to it that op is reported if it releases work which an implicit wait began with.
func (d *Detector) begins(op *exec.Op) {
	i := slices.IndexFunc(d.implicit, func(x *implicitWait) bool { return x.context == op.In() && x.began < op.Submitted })
	if i < 0 {
		return
	}
	x, looks := d.implicit[i], 0
	for _, head := range op.In().Group.Heads() {
		stuck := exec.Of(head)
		if stuck.Submitted > x.began || looks == maxSearch {
			continue
		}
		if released := stuck.ReleasedBy(op); released != nil && !d.mayHelp(x, head) {
			looks++
			op.OnEnd(func() {
				if released() {
					d.reportBlocked(x, stuck, op)
				}
			})
		}
	}
}

// mayHelp reports whether work that is older than x, and not itself stuck, could release head.
func (d *Detector) mayHelp(x *implicitWait, head *sched.Op) bool {
	for _, c := range d.Machine.Contexts {
		for _, other := range c.Group.Heads() {
			if other != head && exec.Of(other).Submitted < x.began && !d.Machine.Sched.Blocker(other).Parked() {
				return true
			}
		}
	}
	return false
}

func (d *Detector) reportBlocked(x *implicitWait, stuck, op *exec.Op) {
	d.Log.Add(report.New(report.WaitOrder, x.call+x.at.Line()+op.Key(), "%s waits for work that another thread submitted only after it began%s", x.call, called(x.at, x.call)).
		Line("it waits for %v", stuck).Line("which is released by %v", op).
		Help("submit that work first, or make this call later: on a card it can hold up the other thread's calls while it waits, and then hangs"))
}
