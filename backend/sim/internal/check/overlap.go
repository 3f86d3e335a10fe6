package check

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
)

// checkPrologue reports what a dependent kernel does, before it waits, to memory that its prerequisites may still be using.
func (c *Checker) checkPrologue(b *effect.Batch) {
	for _, tail := range b.Actor.Notes.Tails {
		for i := range tail.Effects {
			for j := range b.Effects {
				c.judgeOverlap(&tail.Actor, &tail.Effects[i], b.Actor, &b.Effects[j])
			}
		}
	}
}

func (c *Checker) judgeOverlap(first *effect.Actor, late *effect.Effect, second *effect.Actor, early *effect.Effect) {
	r, x, y := early.Region, threadKinds[late.Access], threadKinds[early.Access]
	if late.Region.Block != r.Block || late.Access.Polls() || early.Access.Polls() || !x.Races(y) {
		return
	}
	lo, hi := late.Set.Common(early.Set)
	if key := first.Key() + second.Key() + r.Key(); lo < hi && c.Log.IsNews(report.Race, key) {
		c.Log.Add(report.New(report.Race, key, "a dependent launch uses %v before it has waited for the kernel ahead", r.Bytes(lo, hi)).
			Line("%s by %v", verbs[x], first).Line("%s by %v", verbs[y], second).Line("%v", r.Origin()).
			Help("call cudaGridDependencySynchronize(), which is griddepcontrol.wait, before this access: the trigger lets the dependent start, and makes no write visible to it"))
	}
}
