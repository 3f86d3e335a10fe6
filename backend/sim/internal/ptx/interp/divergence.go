package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// These tell a cluster's BarrierSink what a block does while some of its threads wait at __syncthreads.

// syncsBlock reports whether g waits at __syncthreads.
func (g *group) syncsBlock() bool { return g.state == atBarrier && g.waits.Inst.(ir.Barrier).Whole }

// parkedGroup returns the earliest threads in the code that wait at __syncthreads, or nil.
func (b *block) parkedGroup() (first *group) {
	for _, g := range b.groups {
		if g.syncsBlock() && (first == nil || g.waits.Line < first.waits.Line) {
			first = g
		}
	}
	return first
}

// reportBypass reports an access to memory, if it is in the code that follows the barrier.
func (b *block) reportBypass(o *op) {
	g := b.parkedGroup()
	f, from, other, to := g.frame, g.pc, b.frame, b.group.pc
	for f != other {
		if f.depth >= other.depth {
			f, from = f.parent, f.resume
		} else {
			other, to = other.parent, other.call
		}
	}
	if !b.worker.paths.LeadsTo(f.fn.Function, from, to) {
		return
	}
	tail := b.frame.fn.blocks[b.group.pc].SharedTail
	b.cluster.barrierSink.Bypass(effect.Bypass{
		Threads: b.threads(), At: o.site, SharedTail: tail, LeftLoop: tail && b.worker.paths.LeadsToLine(f.fn.Function, from, b.lastBarrier),
	})
}

// waiters lists those of some groups that wait at __syncthreads.
func (b *block) waiters(groups []*group) []effect.Waiter {
	list := b.worker.waiters[:0]
	for _, g := range groups {
		if g.syncsBlock() {
			list = append(list, effect.Waiter{At: g.waits.site, Lanes: g.lanes})
		}
	}
	b.worker.waiters = list
	return list
}

// reportCompletion is for the groups that barrier 0 is about to release.
func (b *block) reportCompletion(groups []*group) {
	b.cluster.barrierSink.Complete(b.rank, b.waiters(groups))
	b.lastBarrier, b.parked = b.parkedGroup().waits.Line, false
}
