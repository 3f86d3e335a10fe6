package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

type spaceTest ir.SpaceTest

func (t spaceTest) exec(b *block, o *op) error {
	b.test(o, func(addr uint64) bool { return t.holds(b, addr) })
	return nil
}

// test sets an op's predicate to what a function says of each running lane's source.
func (b *block) test(o *op, holds func(uint64) bool) {
	out := b.result(o, 0)
	clear(out.Lanes)
	for lane := range b.active.All() {
		out.Lanes[lane/warpSize] |= uint32(bit(holds(b.lane(&b.regs[o.Src[0]], lane)))) << (lane % warpSize)
	}
	b.commitResults(o)
}

func (t spaceTest) holds(b *block, generic uint64) bool {
	space, addr := ir.SpaceOf(generic)
	switch t.Space {
	case syntax.Shared:
		return space == t.Space && (t.AnyRank || int(addr>>ir.RankShift) == b.rank)
	case syntax.Global, syntax.Const:
		if b.run.instance.IsConst(generic) {
			return t.Space == syntax.Const
		}
	}
	return space == t.Space
}
