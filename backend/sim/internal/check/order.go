package check

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

// What effects do to happens-before. Streams, events and edges have ordered an actor before it begins.

// isWord reports whether e is a transfer's access to one aligned word, which may be a flag.
// The bytes of a longer one land in no order, so none of them can be a flag for the rest.
func isWord(e *effect.Effect) bool {
	n := e.Width
	return e.Kind <= effect.Write && (n == 4 || n == 8) && e.Offset%n == 0 && e.Height*e.Depth == 1 && e.Region.Watched()
}

var threadKinds = [...]shadow.Kind{
	effect.Load: shadow.Read, effect.Store: shadow.Write, effect.StrongStore: shadow.Signal,
	effect.ReadModifyWrite: shadow.Update, effect.Reduce: shadow.Reduce, effect.Exchange: shadow.Update, effect.Glance: shadow.Read,
}

// kindOf returns what an effect, which is done, is to shadow memory.
func kindOf(b *effect.Batch, e *effect.Effect) shadow.Kind {
	switch word := isWord(e); {
	case e.Kind == effect.Signal:
		return shadow.Signal
	case e.Kind == effect.ThreadAccess:
		return threadKinds[e.Access]
	case word && isLook(b, e):
		return shadow.Look
	case e.Kind == effect.Read && word:
		return shadow.WordRead
	case e.Kind == effect.Read:
		return shadow.Read
	case e.Kind == effect.Write && !word:
		return shadow.Write
	case e.Kind == effect.Write && storedWord(b, e) == 0:
		return shadow.WordWrite
	case e.Kind == effect.Write:
		return shadow.Raise
	case e.Kind == effect.Alloc:
		return shadow.Alloc
	}
	return shadow.Free
}

// storedWord returns what a transfer of one word has written.
func storedWord(b *effect.Batch, e *effect.Effect) uint64 {
	if b.Withheld != nil {
		return b.Withheld.Load(0, e.Width)
	}
	return e.Region.Block.Load(e.Offset, e.Width)
}

// overlaps reports whether e, which has a set, shares bytes with an effect of the batch that is wanted.
func overlaps(b *effect.Batch, e *effect.Effect, wanted func(*effect.Batch, *effect.Effect) bool) bool {
	for i := range b.Effects {
		if other := &b.Effects[i]; other.Region == e.Region && other.Set != nil && wanted(b, other) {
			if lo, hi := e.Set.Common(other.Set); lo < hi {
				return true
			}
		}
	}
	return false
}

// isData reports whether e is plain stores of a kernel, which only a fence orders before its flags.
// Bytes that it also stores to strongly are left out: a flag follows its own earlier values.
func isData(b *effect.Batch, e *effect.Effect) bool {
	return e.Set != nil && e.Access == effect.Store && !isFlag(b, e) && !overlaps(b, e, isFlag)
}

// isFlag reports whether e is stores of a kernel that release.
func isFlag(b *effect.Batch, e *effect.Effect) bool {
	return e.Set != nil && e.Stores() && (e.Access != effect.Store || e.Region.Exposed() && mayBeFlag(b, e))
}

// raisesUnfenced reports whether a kernel's batch stores to a flag, and has made no fence for other work.
func raisesUnfenced(b *effect.Batch) bool {
	if b.Fence == effect.NoFence {
		for i := range b.Effects {
			if isFlag(b, &b.Effects[i]) {
				return true
			}
		}
	}
	return false
}

// startsAnAtomic reports whether e only fetches words for atomics on some of their bytes. Like those, it follows no plain store.
func startsAnAtomic(b *effect.Batch, e *effect.Effect) bool {
	return e.Access == effect.Glance && overlaps(b, e, func(_ *effect.Batch, other *effect.Effect) bool {
		return other.Access != effect.Store && other.Stores()
	})
}

// acquire orders the batch's actor after the writes to the flags that e has read.
func (c *Checker) acquire(b *effect.Batch, e *effect.Effect) {
	a, r := b.Actor, e.Region
	switch {
	case e.Kind == effect.Wait:
		c.pass(a, e)
	case e.Kind == effect.Use:
		c.checkUse(a, e)
		return
	case e.Kind == effect.Read:
		if isLook(b, e) {
			c.noteLook(a, e)
		} else if isWord(e) {
			acquireFrom(a, e, shadow.Signals)
		}
		if !b.StandIn {
			return
		}
	case e.Kind != effect.ThreadAccess:
		return
	case e.Access == effect.ReadModifyWrite || e.Access == effect.Exchange || startsAnAtomic(b, e):
		acquireFrom(a, e, shadow.Releases)
	case e.Access.Polls():
		acquireFrom(a, e, shadow.Writes)
	case e.Access != effect.Load:
		return
	}
	if r.Exposed() { // the CPU or another process may have raised the flag, after anything that the host had seen
		c.hearHost(b, e)
	}
}

func acquireFrom(a *effect.Actor, e *effect.Effect, kinds shadow.Kinds) {
	switch {
	case !e.Region.Watched():
	case e.Set != nil:
		stateOf(e.Region).AcquireSet(&a.Clock, kinds, e.Set)
	default:
		stateOf(e.Region).Acquire(&a.Clock, kinds, e.Offset, e.End())
	}
}

// release orders the host after a, if e, in exposed memory, has written a flag that the CPU could be polling.
// Another process could too, and pass that on to the host or to any other work of this one.
func (c *Checker) release(b *effect.Batch, e *effect.Effect, kind shadow.Kind, fetched *effect.Region) {
	if b.Withheld != nil {
		return
	}
	if shadow.Releases.Has(kind) || kind == shadow.WordWrite || kind == shadow.Write && tellsHost(b, e, fetched) {
		c.Host.See(&b.Actor.Clock)
	}
}

// noticeHostStores keeps the CPU's stores to flags within e, which may end a wait, before work replaces them.
func noticeHostStores(e *effect.Effect) {
	if e.Region.Exposed() {
		stateOf(e.Region).Notice(e.Offset, e.End())
	}
}

// checkWait reports a wait that on a card could read memory that is gone, or garbage.
func (c *Checker) checkWait(a *effect.Actor, e *effect.Effect) {
	switch r := e.Region; {
	case r.Freed != nil:
		c.reportFreed(a, r, shadow.Read, nil)
	case r.Watched() && !r.Foreign() && stateOf(r).Word(e.Offset, e.Width).Fresh(&a.Clock) && !c.Pieces.Excuses(a, &e.Span, nil):
		if key := r.Key() + "wait"; c.Log.IsNews(report.Uninitialized, key) {
			c.Log.Add(report.New(report.Uninitialized, key, "a wait can read %v before anything has written them", r.Bytes(e.Offset, e.End())).
				Line("waited for by %v", a).Line("%v", r.Origin()).Help(helpUnwritten))
		}
	}
}

// pass orders a after the write that ended its wait, and warns if that was submitted later.
func (c *Checker) pass(a *effect.Actor, e *effect.Effect) {
	r := e.Region
	if !r.Watched() {
		return
	}
	history := stateOf(r).Word(e.Offset, e.Width)
	write := history.Pass(&a.Clock, e.Word.HoldsFor)
	c.Log.Timeline.Arrow(write, a)
	// In pinned memory the CPU may have got there first.
	if write == nil || write.Submitted < a.Submitted || write.Context != a.Context || write.Owner == a.Owner || r.Exposed() && history.Last() != e.Word.Load() {
		return
	}
	if key := a.Key() + write.Key(); c.Log.IsNews(report.WaitOrder, key) {
		c.Log.Add(report.New(report.WaitOrder, key, "a wait on %v was submitted before the write that ends it", r.Bytes(e.Offset, e.End())).
			Line("waited for by %v", a).Line("written by %v", write).Line("%v", r.Origin()).
			Help("submit the write first, or store to a flag in pinned memory: on a card streams share hardware queues, where the wait can hold back the write for ever"))
	}
}
