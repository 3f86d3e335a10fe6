package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

type barrierOp ir.Barrier

func (x *barrierOp) reduce(votes, threads int) uint64 {
	switch x.Reduction {
	case "and":
		return bit(votes == threads)
	case "or":
		return bit(votes > 0)
	}
	return uint64(votes)
}

func (x *barrierOp) exec(b *block, o *op) error {
	id, threads := b.peel(o.Src[0]), b.peel(o.Src[1])
	if id >= barrierCount || threads%warpSize != 0 {
		return b.fault(watch.IllegalInstruction, o, b.First, "barrier %d for %d threads; the number must be below %d, and the count a multiple of %d",
			id, threads, barrierCount, warpSize)
	}
	if threads == uint64(b.warps*warpSize) {
		threads = 0
	}
	if bar := b.barriers[id]; threads == 0 && len(b.groups) == 1 && x.Reduction == "" && (bar == nil || bar.Arrived.First() < 0) {
		if b.sink != nil {
			b.sink.SyncBlock(b.rank)
		}
		if x.Whole {
			b.lastBarrier = o.Line
		}
		b.jump(b.at.Succs[0])
		return nil
	}

	if b.barriers[id] == nil {
		b.barriers[id] = &launch.Barrier{Arrived: b.newMasks(1), Votes: b.newMasks(1)}
		b.barriersUsed = max(b.barriersUsed, int(id)+1)
	}
	bar := b.barriers[id]
	bar.Arrived.Add(b.active)
	bar.Warps = int(threads / warpSize)
	if x.Reduction != "" {
		b.merge(&value{Class: ir.ClassPred, Lanes: bar.Votes, Varying: true}, &b.regs[o.Src[2]])
	}
	if x.Waits {
		b.parked = b.parked || x.Whole && b.cluster.barrierSink != nil
		b.wait(atBarrier+state(id), o)
	} else {
		b.synchronize(b.active, effect.SyncBarrier, int(id), effect.Releases)
		b.group.pc = b.at.Succs[0]
		b.join(b.group)
	}
	b.releaseBarrier(int(id))
	b.schedule()
	return nil
}

// releaseBarrier completes a barrier as often as enough warps have arrived.
func (b *block) releaseBarrier(id int) {
	bar, chosen := b.barriers[id], b.party
	for bar != nil && bar.Choose(chosen, b.alive) {
		bar.Arrived.Remove(chosen)
		groups := b.waiting(atBarrier+state(id), chosen)
		if id == 0 && b.parked {
			b.reportCompletion(groups)
		}
		if b.sink != nil {
			b.orderBarrier(id, groups)
		}
		for _, g := range groups {
			if x := g.waits.executor.(*barrierOp); x.Reduction != "" {
				b.activate(g)
				copy(b.pending, chosen)
				b.pending.Remove(bar.Votes)
				threads := chosen.Count()
				b.setAffine(g.waits.Dst[0], affine.Value{Base: x.reduce(threads-b.pending.Count(), threads)})
			}
		}
		b.release(groups)
	}
}

// orderBarrier reports that a barrier completes, with the groups that wait at it.
func (b *block) orderBarrier(id int, groups []*group) {
	waiting := b.pending
	clear(waiting)
	for _, g := range groups {
		waiting.Add(g.lanes)
	}
	if b.alive.Within(waiting) {
		b.sink.SyncBlock(b.rank)
		return
	}
	b.synchronize(waiting, effect.SyncBarrier, id, effect.Releases)
	if b.barriers[id].Warps == 0 { // it has also waited for threads to exit
		copy(b.hits, b.run.layout.Everyone)
		b.hits.Remove(b.alive)
		b.synchronize(b.hits, effect.SyncBarrier, id, effect.Releases)
	}
	b.synchronize(waiting, effect.SyncBarrier, id, effect.Acquires)
}

func clusterArrive(b *block, _ *op) error {
	b.inCluster.Add(b.active)
	b.cluster.arrivals = true
	b.synchronize(b.active, effect.SyncClusterBarrier, 0, effect.Releases)
	b.group.pc = b.at.Succs[0]
	b.join(b.group)
	b.cluster.releaseBarrier(b)
	b.schedule()
	return nil
}

// clusterWait holds the threads whose arrival has not yet completed the barrier.
func clusterWait(b *block, o *op) error {
	b.wait(atCluster, o)
	copy(b.party, b.alive)
	b.party.Remove(b.inCluster)
	b.leaveCluster(b.party)
	b.schedule()
	return nil
}

// leaveCluster releases those of some threads that wait at the cluster's barrier.
func (b *block) leaveCluster(threads mask) {
	groups := b.waiting(atCluster, threads)
	for _, g := range groups {
		b.synchronize(g.lanes, effect.SyncClusterBarrier, 0, effect.Acquires)
	}
	b.release(groups)
}

// releaseBarrier completes the cluster's barrier if all that live have arrived.
func (c *cluster) releaseBarrier(running *block) {
	if !c.arrivals {
		return
	}
	for _, b := range c.blocks {
		if !b.alive.Within(b.inCluster) {
			return
		}
	}
	c.arrivals = false
	for _, b := range c.blocks {
		b.worker = running.worker
		clear(b.inCluster)
		b.leaveCluster(b.alive)
		b.schedule()
	}
}
