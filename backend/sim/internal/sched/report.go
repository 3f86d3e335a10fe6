package sched

import (
	"cmp"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// maxReported bounds a report's length.
const maxReported = 100

// Describe says, a line for each busy queue of the groups, what it waits for.
// The queue that holds up the targets comes first.
func (s *Scheduler) Describe(groups []*Group, targets ...*Op) (t effect.Text) {
	var busy []*Queue
	for _, g := range groups {
		busy = append(busy, g.busy...)
	}
	cause := s.blocker(&chase{targets: targets})
	rank := func(q *Queue) uint64 {
		if q == cause {
			return 0
		}
		return q.head.turn
	}
	slices.SortFunc(busy, func(a, b *Queue) int { return cmp.Compare(rank(a), rank(b)) })
	for i, q := range busy {
		if i == maxReported {
			return t.Addf("\n  and %d more streams", len(busy)-i)
		}
		t = t.Addf("\n  %v %v\n    %s", q.head.Work.Who().Owner, q.doing(), q.head.origin())
	}
	return t
}

func (q *Queue) doing() effect.Text {
	switch q.state {
	case blocked:
		dep := q.head.links.after[0]
		return effect.Textf("waits for %v to finish %s", dep.queue.head.Work.Who().Owner, dep.origin())
	case inLane:
		return effect.Textf("waits for another host function of its context to return")
	default:
		return q.head.Work.Doing()
	}
}

func (op *Op) origin() effect.Text {
	who := op.Work.Who()
	return effect.Textf("%s%v", who.Site.Called(who.Name), who.Mention())
}
