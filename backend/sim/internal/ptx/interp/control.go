package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// exit ends the running threads, which may be all that a barrier waits for.
func exit(b *block, o *op) error {
	if b.parked {
		b.cluster.barrierSink.Exit(b.threads(), b.waiters(b.groups))
	}
	for f := b.frame; f != b.root; f = f.parent {
		b.vacate(f)
	}
	b.alive.Remove(b.active)
	b.drop(b.group)
	if len(b.groups) > 0 {
		if err := b.releaseWarps(); err != nil {
			return err
		}
		for id := range b.barriersUsed {
			b.releaseBarrier(id)
		}
	} else if b.sink != nil && len(b.cluster.blocks) > 1 {
		b.sink.Leave(effect.Thread{At: o.site, Rank: b.rank, Lane: b.First})
	}
	b.cluster.releaseBarrier(b)
	b.schedule()
	return nil
}

func trap(b *block, o *op) error { return b.fault(watch.Trap, o, b.First, "") }

func jump(b *block, _ *op) error {
	b.jump(b.at.Succs[0])
	return nil
}

func repeat(b *block, _ *op) error {
	b.group.pc = b.at.Succs[0]
	if b.laps.Yields() {
		b.group.state = yielded
		b.join(b.group)
		b.schedule()
	}
	return nil
}

func branch(b *block, o *op) error {
	p, succs := &b.regs[o.Src[0]], b.at.Succs
	if !p.Varying {
		b.jump(succs[1-p.Base])
		return nil
	}
	// The lanes on one side are put aside, in case that side is guarded code.
	side, active := b.at.guardedSide, b.active
	flip, predicate, part := -uint32(side), p.Lanes[:len(active)], b.guard[:len(active)]
	var some, others uint32
	for w, word := range active {
		on := word & (predicate[w] ^ flip)
		part[w], some, others = on, some|on, others|(word^on)
	}
	switch {
	case others == 0:
		b.jump(succs[side])
		return nil
	case some == 0:
		b.jump(succs[1-side])
		return nil
	case b.at.guards != nil && succs[side] < b.horizon && (b.run.shuffler == nil || !b.at.guards.showsOrder):
		return b.guarded()
	}
	taken := b.split(b.group, p.Lanes)
	taken.pc, b.group.pc = succs[0], succs[1]
	first, second := taken, b.group
	if second.op().Inst == ir.Exit {
		first, second = second, first
	}
	// The sooner that threads are gone, the sooner the others have the registers to themselves.
	if b.join(second); first.op().Inst == ir.Exit && first.pc != second.pc && !b.parked && !b.plain {
		b.activate(first)
		return nil
	}
	b.join(first)
	b.schedule()
	return nil
}

func tableBranch(b *block, o *op) error {
	index := b.peel(o.Src[0])
	if index >= uint64(len(b.at.Succs)) {
		return b.fault(watch.InvalidPC, o, b.First, "index %d in a table of %d labels", index, len(b.at.Succs))
	}
	b.jump(b.at.Succs[index])
	return nil
}
