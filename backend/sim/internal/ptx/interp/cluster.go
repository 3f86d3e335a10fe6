package interp

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/async"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/spin"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/cu"
)

func (c *cluster) makeBlocks() {
	c.blocks = make([]*block, c.run.clusterSize.Count())
	for rank := range c.blocks {
		b := newBlock(c, rank)
		c.blocks[rank], b.floats = b, c.run.launch.Floats.NewTracker(runningThreads{b})
	}
	if c.run.launch.Sinks != nil {
		c.connect()
	}
}

func (c *cluster) begin(w *worker) {
	size := c.run.clusterSize
	c.id, c.fresh, c.arrivals, c.quietTurns, c.states = effect.Nth(c.run.clusters, c.index), false, false, 0, c.states[:0]
	c.wake, c.mbarriers = 0, async.Barriers{}
	for rank, b := range c.blocks {
		in := effect.Nth(size, rank)
		b.worker = w
		b.begin(cu.Dim3{X: c.id.X*size.X + in.X, Y: c.id.Y*size.Y + in.Y, Z: c.id.Z*size.Z + in.Z})
	}
	if c.ids != nil {
		c.announce()
	}
}

// turn runs the cluster until it has finished or has reason to stop.
func (c *cluster) turn(w *worker) (outcome, error) {
	for {
		if c.fresh {
			c.begin(w)
			w.steps++ // so that even empty blocks spend the budget
		}
		if out, err := c.advance(w); err != nil || out != finished {
			return out, err
		}
		if c.flushStores(); c.blocks[0].taints != nil {
			c.endTaints()
		}
		if c.index, c.fresh = c.index+1, true; c.index == c.end {
			return finished, nil
		}
		if c.run.interrupted.Load() {
			return paused, nil
		}
	}
}

// advance runs the current blocks in rounds. In each, every thread runs until it exits, waits or yields.
func (c *cluster) advance(w *worker) (outcome, error) {
	const maxRounds = 64
	moved := false
	for {
		if whole, err := c.round(w); !whole {
			return paused, err
		}
		live, movable := c.census()
		going := c.acted || c.readClock
		if c.wrote, c.awaited = c.wrote || c.acted, c.awaited || c.polledGlobal; going {
			moved, c.quietTurns, c.states = true, 0, c.states[:0]
		}
		c.pollRounds += int(bit(c.polled))
		switch {
		case live == nil:
			return finished, nil
		case !movable:
			return paused, live.deadlock()
		case c.asleep(w) || c.givesWay:
		case (w.steps >= w.stop || c.run.interrupted.Load()) && c.pollRounds < maxRounds: // short turns add up, or they would starve the other blocks
			return paused, nil
		case c.pollRounds < maxRounds && (!c.polled || going || !c.polledGlobal):
			continue
		}
		if c.pollRounds = 0; c.awaited && c.flushStores() { // what it waits for may wait for those
			c.wrote = true
		} else if !moved && (c.polled || c.timed) && c.repeats(w) {
			if c.awaited {
				return idle, nil
			}
			return idle, c.starved()
		} else if c.timed && c.mbarriers.Stalled(w.clock, c.awaited || c.wrote) {
			return blocked, c.starved()
		}
		return blocked, nil
	}
}

// round gives each block a turn. If it stops within a basic block, the next call takes up from there.
func (c *cluster) round(w *worker) (whole bool, err error) {
	if c.blocks[c.current].rest == nil {
		c.polled, c.polledGlobal, c.acted, c.readClock = false, false, false, false
		c.arrivedAt, c.givesWay = nil, false
	}
	for ; c.current < len(c.blocks); c.current++ {
		b := c.blocks[c.current]
		if b.worker = w; b.group == nil {
			b.release(b.waiting(yielded, b.alive))
			b.schedule()
		}
		if err := b.execute(w); err != nil || b.rest != nil {
			return false, err
		}
	}
	c.current = 0
	return true, nil
}

// census returns a block that has threads left, and whether any thread can run.
func (c *cluster) census() (live *block, movable bool) {
	for _, b := range c.blocks {
		for _, g := range b.groups {
			if g.state <= held {
				return b, true
			}
			if live == nil {
				live = b
			}
		}
	}
	return live, false
}

// where returns the place of the block's most telling thread: one that runs if any does.
func (b *block) where() (*group, effect.Location) {
	best := b.groups[0]
	for _, g := range b.groups {
		if g.state < best.state || g.state == best.state && g.lanes.First() < best.lanes.First() {
			best = g
		}
	}
	return best, b.locate(best.frame.fn, best.op(), best.lanes.First())
}

func (b *block) deadlock() *watch.Fault {
	g, at := b.where()
	what := fmt.Sprintf("barrier %d", g.state-atBarrier)
	switch g.state {
	case atWarp:
		what = "a warp-wide instruction"
	case atWarpgroup:
		what = "a wgmma, which needs all 128 of a warpgroup,"
	case atCluster:
		what = "the cluster's barrier"
	}
	detail := fmt.Sprintf("%d of the block's %d remaining threads wait at %s for threads that never come", g.lanes.Count(), b.alive.Count(), what)
	return &watch.Fault{Kind: watch.Deadlock, Location: at, Detail: detail}
}

func newBlock(c *cluster, rank int) *block {
	r := c.run
	b := spareBlocks.Get().(*block)
	if b.warps != len(r.layout.Everyone) {
		*b = block{warps: len(r.layout.Everyone), offsets: make([]uint32, len(r.layout.Xs))}
	}
	for c := range ir.ClassCount {
		b.temp[c] = value{Class: c, Varying: true, Lanes: b.temp[c].Lanes}
		b.storage(&b.temp[c])
	}
	*b = block{
		loopSet: r.loopSet, loops: r.loopSet.loops(), warps: b.warps, temp: b.temp, stock: b.stock, offsets: b.offsets,
		xs: r.layout.Xs, ys: r.layout.Ys, extent: r.layout.Extent(), planes: r.layout.Shape.Z > 1,
		plain: r.instance.Program.Plain, watched: r.launch.Watcher != nil, run: r, cluster: c, rank: rank,
	}
	b.fuses = !r.launch.Portable && !r.launch.Metered && r.launch.Floats == nil && !r.launch.Phased()
	masks := b.newMasks(7)
	for i, m := range []*mask{&b.alive, &b.inCluster, &b.party, &b.pending, &b.hits, &b.guard, &b.unchanged} {
		*m = masks[i*b.warps : (i+1)*b.warps]
	}
	start := ir.ReservedShared
	if r.plan.UsesReserved {
		start = 0
	}
	b.shared = space.New(syntax.Shared, uint64(rank<<ir.RankShift+start-r.plan.SharedBias(r.launch.Capability)), r.sharedBytes-start)
	b.root = b.newFrame(&r.functions[r.plan.Functions[0].ID])
	if fn := b.root.fn; len(fn.hoisted) > 0 {
		b.prepared = make([]bool, len(fn.blocks)+len(fn.hoisted))
	}
	b.setLanes(r.layout.Everyone)
	b.whole = b.Coverage
	return b
}

// begin makes b the block with the given index.
func (b *block) begin(id cu.Dim3) {
	b.id, b.steps, b.clock, b.laps, b.stackInUse = id, 0, 0, spin.Loops{}, false
	b.storedOut, b.lastBarrier, b.multiplying, b.storing = false, 0, nil, async.BlockStores{}
	for _, bar := range b.barriers[:b.barriersUsed] {
		if bar != nil {
			clear(bar.Arrived)
		}
	}
	b.poison(b.shared.Data, int(b.shared.Size))
	if b.run.plan.UsesReserved {
		clear((*[ir.ReservedShared]byte)(b.shared.Data)[:])
	}
	if b.run.launch.Phased() {
		b.beginPhases()
	}
	b.root.top = b.root.fn.FrameBytes
	b.enter(b.root)
	g := b.newGroup()
	g.frame = b.root
	copy(g.lanes, b.run.layout.Everyone)
	copy(b.alive, g.lanes)
	clear(b.inCluster)
	b.group, b.frame, b.regs, b.active = g, b.root, b.root.regs, g.lanes
	b.Coverage, b.horizon, b.diverged = b.whole, noHorizon, false
	if t := &b.run.layout; t.Enlarged() {
		for i := range b.root.fn.Constants {
			if c := &b.root.fn.Constants[i]; c.Special.Kind == ir.ThreadID {
				b.evaluate(&b.regs[len(b.root.fn.Classes)+i], c, b.root)
			}
		}
		if t.Trim(id, b.alive) {
			copy(g.lanes, b.alive)
			b.setLanes(g.lanes)
		}
	} else if b.run.shuffler != nil {
		b.holdWarps()
	}
}
