package interp

import (
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// A card starts blocks and runs warps in any order. With [Launch.Shuffle] so does the interpreter.

// shuffles reports whether the block's warps are to go one by one now. The phases of a launch need them together.
func (b *block) shuffles() bool {
	return b.Hi-b.Lo > 1 && b.phases == nil && b.run.shuffler.Parts()
}

// holdWarps lets each warp of a new block run for as long as it can, unless they must
// stay together for the sinks to see which of them go round a barrier.
func (b *block) holdWarps() {
	if !b.run.plan.SyncsBlock && b.shuffles() {
		b.group.state = held
		b.schedule()
	}
}

// peelWarp leaves behind all but one running warp, for a basic block in which their order shows.
func (b *block) peelWarp() {
	if !b.frame.fn.blocks[b.group.pc].showsOrder || !b.shuffles() {
		return
	}
	w := b.Lo + b.run.shuffler.IntN(b.Hi-b.Lo)
	for b.active[w] == 0 {
		w++
	}
	clear(b.guard)
	b.guard[w] = b.active[w]
	b.activate(b.split(b.group, b.guard))
}

// showsOrder reports whether the order in which threads run an op can show with no race.
func showsOrder(o ir.Op) bool {
	switch x := o.Inst.(type) {
	case *ir.Transfer:
		return x.Coherent
	case *ir.Call:
		return x.Callee != nil && x.Callee.Builtin != 0
	}
	_, atomic := o.Inst.(*ir.Atomic)
	return atomic
}

// releaseWarp makes one of the held warps ready, and reports whether there was one.
func (b *block) releaseWarp() bool {
	var warps uint32
	for _, g := range b.groups {
		for w, m := range g.lanes {
			warps |= uint32(bit(g.state == held && m != 0)) << w
		}
	}
	if warps == 0 {
		return false
	}
	for range b.run.shuffler.IntN(bits.OnesCount32(warps)) {
		warps &= warps - 1
	}
	clear(b.guard)
	b.guard[lowest(warps)] = b.alive[lowest(warps)]
	b.release(b.waiting(held, b.guard))
	return true
}
