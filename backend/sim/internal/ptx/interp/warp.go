package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// warpOp is an instruction that the threads named in the mask Src[0] execute together.
type warpOp struct {
	// shares says that each thread shows Src[1] to the others.
	shares bool
	// orders says that it orders their accesses to memory. From sm_70 on, shuffles and votes do not.
	orders bool
	// finish computes the running lanes' results. The threads that take part are in b.party.
	finish func(b *block, o *op, shown *value) error
	// wiring is set for the path viaShuffle.
	wiring *collective.Wiring
}

func newWarp(w *ir.Warp) executor {
	x := &warpOp{shares: w.Shares, orders: w.Shuffle == 0 && !w.Votes && w.PerLane == nil}
	switch {
	case w.Shuffle != 0:
		x.finish = shuffle(w.Shuffle).finish
	case w.Votes:
		x.finish = vote(w.Vote).finish
	case w.PerLane != nil:
		x.finish = perParty(w.PerLane)
	}
	if !w.Synced {
		return execFunc(x.together)
	}
	return x
}

// report tells the sink that the running threads have met those that they name among party.
func (x *warpOp) report(b *block, o *op, party mask) {
	switch {
	case b.sink == nil:
	case x.orders || b.run.instance.Program.SM < 70:
		b.syncWarps(&b.regs[o.Src[0]], party)
	default:
		b.sink.Exchange(b.threads())
	}
}

// together executes the op among the running lanes alone.
func (x *warpOp) together(b *block, o *op) error {
	if x.finish == nil {
		return nil
	}
	copy(b.party, b.active)
	if x.shares {
		return x.finish(b, o, &b.regs[o.Src[1]])
	}
	return x.finish(b, o, nil)
}

func (x *warpOp) exec(b *block, o *op) error {
	if len(b.groups) == 1 || b.membersPresent(&b.regs[o.Src[0]]) {
		x.report(b, o, b.active)
		err := x.together(b, o)
		if err == nil {
			b.jump(b.at.Succs[0])
		}
		return err
	}
	b.wait(atWarp, o)
	if err := b.releaseWarps(); err != nil {
		return err
	}
	b.schedule()
	return nil
}

// membersPresent reports whether every living thread that a running one names is running.
func (b *block) membersPresent(members *value) bool {
	b.load(members)
	for w := b.Lo; w < b.Hi; w++ {
		absent, named := b.alive[w]&^b.active[w], members.Words(w)
		for m := b.active[w]; m != 0 && absent != 0; m &= m - 1 {
			if named[lowest(m)]&absent != 0 {
				return false
			}
		}
	}
	return true
}

// releaseWarps executes the warp-wide ops for which every member now waits.
func (b *block) releaseWarps() error {
	if !b.completeParties() {
		return nil
	}
	groups := b.waiting(atWarp, b.party)
	for _, g := range groups {
		o, x := g.waits, g.waits.executor.(*warpOp)
		b.activate(g)
		if x.report(b, o, b.party); x.shares {
			from := &b.regs[o.Src[1]]
			b.merge(b.board(from.Class), from)
		}
	}
	for _, g := range groups {
		o, x := g.waits, g.waits.executor.(*warpOp)
		if x.finish == nil {
			continue
		}
		b.activate(g)
		var shown *value
		if x.shares {
			shown = b.board(b.regs[o.Src[1]].Class)
		}
		if err := x.finish(b, o, shown); err != nil {
			return err
		}
	}
	b.release(groups)
	return nil
}

// completeParties sets b.party to the waiting threads whose living members all wait with the same mask.
func (b *block) completeParties() (found bool) {
	waiting, named := b.pending, b.offsets
	clear(waiting)
	for _, g := range b.groups {
		if g.state == atWarp {
			waiting.Add(g.lanes)
			for lane := range g.lanes.All() {
				named[lane] = uint32(b.lane(&g.frame.regs[g.waits.Src[0]], lane))
			}
		}
	}
	for w, rest := range waiting {
		for b.party[w] = 0; rest != 0; {
			members, alike := named[w*warpSize+lowest(rest)], uint32(0)
			for m := rest; m != 0; m &= m - 1 {
				alike |= uint32(bit(named[w*warpSize+lowest(m)] == members)) << lowest(m)
			}
			if rest &^= alike; members&b.alive[w]&^alike == 0 {
				b.party[w], found = b.party[w]|alike, true
			}
		}
	}
	return found
}
