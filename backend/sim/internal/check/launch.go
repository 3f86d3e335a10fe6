package check

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
)

// These word what the threads of one launch do wrong. The mistake is the kernel's, wherever it is launched.

// threadRace is a race between two threads of a kernel on some bytes of global memory.
type threadRace struct {
	block.Finding
	kernel *effect.Actor
	bytes  effect.Span
}

// dispute is a threadRace between two stores, which is a mistake only if their bytes are read.
type dispute = *threadRace

// Blocks implements [effect.Sink].
func (c *Checker) Blocks(a *effect.Actor, later func(func()), in effect.Addresses) effect.BlockSinks {
	var kinds block.Kind
	for _, wanted := range c.Log.Wanted {
		switch wanted {
		case report.SharedRace:
			kinds |= block.SharedRace
		case report.GlobalRace:
			kinds |= block.GlobalRace
		case report.Uninitialized:
			kinds |= block.Uninitialized
		case report.Barrier:
			kinds |= block.Barrier
		case report.RegisterRace:
			kinds |= block.RegisterRace
		}
	}
	return block.New(kinds, func(f block.Finding) { later(func() { c.inLaunch(a, f, in) }) })
}

func (c *Checker) inLaunch(a *effect.Actor, f block.Finding, in effect.Addresses) {
	switch f.Kind {
	case block.Assumed:
		c.assume(hb.Bound(f.Detail))
	case block.GlobalRace:
		c.withinLaunch = append(c.withinLaunch, threadRace{f, a, in.BytesAt(f.Access.Address, f.Access.Size)})
	case block.Disputed:
		for _, each := range f.Races {
			c.noteDispute(&threadRace{each, a, in.BytesAt(each.Access.Address, each.Access.Size)})
		}
	case block.RegisterRace:
		verb := effect.Verb(f.Overwrites)
		c.Log.Add(report.New(report.RegisterRace, a.Symbol(), "an accumulator is %s before the wait for its wgmma", verb).
			Line("in %v", a).Line("written by the wgmma of %v", f.Other.Describe()).Line("%s by %v", verb, f.Describe()).
			Help("commit the wgmma's group, and put a wgmma.wait_group that covers it between them"))
	case block.Barrier:
		if f.Miscounts {
			c.miscounted(a, effect.Textf("%s, so it ends too soon", f.Detail), &f.Location, f.Other)
			return
		}
		r := report.New(report.Barrier, a.Symbol(), "some threads of a block never reach a barrier: %s", f.Detail).
			Line("in %v", a).Line("reached by %v", f.Describe())
		if f.Other != nil {
			r.Line("not by %v", f.Other.Describe())
		}
		c.Log.Add(r.Help(helpBarrier))
	case block.SharedRace:
		if f.Exits {
			c.Log.Add(report.New(report.SharedRace, a.Symbol(), "a block may exit while another uses its shared memory").
				Line("in %v", a).Line("used by %v", f.Other.Describe()).Line("left by %v", f.Describe()).
				Help("put the cluster's barrier before the exit, after the waits for any copies between the blocks"))
			return
		}
		r := report.New(report.SharedRace, a.Symbol(), "nothing orders two accesses to %v", sharedBytes(in, f.Access))
		c.Log.Add(bothSides(r, a, &f).Help(missingLink(&f)))
	default:
		c.Log.Add(report.New(report.Uninitialized, a.Symbol(), "nothing has written %v", sharedBytes(in, f.Access)).
			Line("read by %v", a).Line("in %v", f.Describe()).Help("store to it, then pass a barrier: shared memory is not cleared"))
	}
}

// miscounted reports a phase of an mbarrier that expects the wrong number of bytes.
func (c *Checker) miscounted(a *effect.Actor, what effect.Text, expecter, copier *effect.Location) {
	r := report.New(report.Barrier, a.Symbol(), "%v", what).Line("in %v", a).Line("counted by %v", expecter.Describe())
	if copier != nil {
		r.Line("copied by %v", copier.Describe())
	}
	c.Log.Add(r.Help("expect the bytes of all the phase's copies: each box whole, also at the tensor's edge, and each multicast that reaches the block"))
}

func sharedBytes(in effect.Addresses, a *block.Access) effect.Text {
	if name, offset, size := in.SharedAt(a.Address); offset >= 0 && offset < size {
		return effect.BytesOf(name, offset, min(offset+a.Size, size))
	}
	return effect.Textf("%s of shared memory at %#x", effect.Count(a.Size, "byte"), a.Address)
}

func (c *Checker) assume(past hb.Bound) {
	if c.Host.Assumed != nil {
		c.Host.Assumed(past)
	}
}

func bothSides(r *report.Finding, a *effect.Actor, f *block.Finding) *report.Finding {
	verb := func(x *block.Access) string {
		switch {
		case x.Flight == effect.Product:
			return "read by the wgmma of"
		case x.Flight != 0:
			return effect.Verb(x.Write) + " by the bulk copy of"
		case x.Atomic:
			return effect.Verb(x.Write) + " atomically by"
		}
		return effect.Verb(x.Write) + " by"
	}
	return r.Line("in %v", a).Line("%s %v", verb(f.OtherAccess), f.Other.Describe()).Line("%s %v", verb(f.Access), f.Describe())
}

func missingLink(f *block.Finding) string {
	help := [...]string{
		causality.WarpBarrier:  "put __syncwarp() between them: a warp's lanes do not keep in step, and shuffles and volatile order no memory",
		causality.BlockBarrier: "put __syncthreads() between them",
		causality.AcrossBlocks: "split the kernel in two, write to another buffer, or raise a flag after a __threadfence(): blocks run in no order",
		causality.Fence:        "a flag or an atomic joins them, but the first write may reach memory after it: put __threadfence() between that write and the flag",
		causality.WiderFence:   "a flag or an atomic joins them, but no fence between the first write and the flag reaches the other block: use __threadfence(), or a release with the device's scope",
		causality.WiderScope:   "the scope of an atomic leaves out the other thread: give both the device's scope",
		causality.ProxyFence:   "bulk copies and wgmma use the async proxy: put fence.proxy.async after the store, and before the barrier",
		causality.MapFence:     "a changed tensor map needs fence.proxy.tensormap::generic.release or tensormap.cp_fenceproxy, and then that fence's .acquire",
	}[f.Link]
	switch first := f.OtherAccess; {
	case first.Flight == effect.Product:
		return "a wgmma reads until a wgmma.wait_group covers it: wait before the stage is released or written again"
	case first.Flight != 0 && first.Write && f.Kind == block.GlobalRace:
		return "a bulk store writes until a cp.async.bulk.wait_group with no .read covers it: wait first"
	case first.Flight != 0 && first.Write:
		return "a bulk copy writes until the phase of its mbarrier ends: wait for that phase first, with the right parity"
	case first.Flight != 0:
		return "a bulk copy reads until cp.async.bulk.wait_group.read covers it, or the phase of its mbarrier ends: wait first"
	case f.Access.Flight != 0 && f.Access.Write && f.Link <= causality.AcrossBlocks && !f.InFlight:
		return "a bulk copy may write at any time from its issue to the end of its mbarrier's phase: put the other access before a barrier that the issue follows, or after a wait for that phase"
	case f.InFlight:
		return "the first is an asynchronous copy: its thread must wait for it, and other threads must then meet that one at a barrier"
	case f.Link > causality.AcrossBlocks:
		return help
	case f.Link == causality.AcrossBlocks && f.Kind == block.SharedRace:
		return "put the cluster's barrier between them"
	case f.Access.Atomic != f.OtherAccess.Atomic:
		return "one is atomic and the other is not: make both atomic, put __syncthreads() between them if one block uses these bytes, or else use two launches"
	case f.Kind == block.GlobalRace && f.Source() == f.Other.Source():
		return "threads of one statement share these bytes: give each its own, write to another buffer, or use an atomic"
	}
	return help
}

func (c *Checker) reportThreads(x *threadRace, readBy *effect.Actor) {
	if n := x.kernel.Notes; n != nil && n.Told && n.Heard { // another process may have ordered its threads
		return
	}
	r, lo, hi := x.bytes.Region, x.bytes.Offset, x.bytes.End()
	if r.Watched() {
		stateOf(r).races++
	}
	if c.Pieces.Explains(x.kernel, r, lo, hi) {
		return
	}
	what := effect.Textf("global memory at %#x", x.Access.Address)
	if r != nil {
		what = r.Bytes(lo, hi)
	}
	f := bothSides(report.New(report.GlobalRace, x.kernel.Symbol(), "nothing orders two threads' accesses to %v", what), x.kernel, &x.Finding)
	if readBy != nil {
		f.Line("the values differ, and the one that was left is read by %v", readBy)
	}
	if r != nil {
		f.Line("%v", r.Origin())
	}
	c.Log.Add(f.Help(missingLink(&x.Finding)))
}

// mostDisputes bounds a region's. Later ones replace the earliest.
const mostDisputes = 1 << 13

const manyDisputes hb.Bound = "kernels have left different values in more than 8192 words of a buffer that nothing has read"

func (c *Checker) noteDispute(x *threadRace) {
	switch r := x.bytes.Region; {
	case !r.Watched():
	case r.Host: // whose reads by the CPU cannot be seen
		c.withinLaunch = append(c.withinLaunch, *x)
	default:
		s := stateOf(r)
		if len(s.disputes) == mostDisputes {
			c.assume(manyDisputes)
		}
		s.disputes, c.disputed = append(s.disputes[max(len(s.disputes)+1-mostDisputes, 0):], x), true
	}
}

// judgeLaunch reports the races within a batch's kernel, and the disputes that the batch reads.
func (c *Checker) judgeLaunch(b *effect.Batch) {
	for i := range c.withinLaunch {
		c.reportThreads(&c.withinLaunch[i], nil)
	}
	c.withinLaunch = nil
	if !c.disputed {
		return
	}
	// A kernel that both writes and reads the bytes may have written them first.
	for _, writes := range [...]bool{true, false} {
		for i := range b.Effects {
			e := &b.Effects[i]
			replaces := e.Kind == effect.Alloc || e.Stores() && e.Access != effect.ReadModifyWrite && e.Access != effect.Reduce
			if replaces != writes || !e.Region.Watched() || e.Kind == effect.Free || e.Kind == effect.Unmap || e.Kind == effect.Use {
				continue
			}
			s := stateOf(e.Region)
			s.disputes = slices.DeleteFunc(s.disputes, func(x dispute) bool {
				ends := x.kernel != b.Actor && touches(e, x.bytes.Offset, x.bytes.End())
				if ends && !writes {
					c.reportThreads(x, b.Actor)
				}
				return ends
			})
		}
	}
}

// touches reports whether an effect has some byte of a range that lies in one row.
func touches(e *effect.Effect, lo, hi int) bool {
	switch {
	case e.Kind == effect.Alloc:
		return true
	case e.Set != nil:
		return e.Set.Any(lo, hi)
	case hi <= e.Offset || lo >= e.End():
		return false
	case e.Dense():
		return true
	}
	at := max(lo-e.Offset, 0)
	if e.Depth > 1 {
		at %= e.Slice
	}
	if e.Height > 1 {
		return at/e.Pitch < e.Height && at%e.Pitch < e.Width
	}
	return at < e.Width
}
