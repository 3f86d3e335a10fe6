package ir

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// An optimizer leaves artifacts that make correct source look wrong to the checks: it hoists
// loads out of their conditions, and merges the ends of several returns. These passes mark where it may have.

func (fn *Function) noteArtifacts() {
	if fn.debug {
		return
	}
	n := len(fn.Classes)
	joined, setIn := make([]bool, n), make([]int32, n) // joined: several blocks set it
	for i := range fn.Blocks {
		for j := range fn.Blocks[i].Ops {
			o := &fn.Blocks[i].Ops[j]
			for _, r := range o.Dst {
				joined[r], setIn[r] = joined[r] || setIn[r] != 0 && setIn[r] != int32(i+1), int32(i+1)
			}
		}
	}
	fn.noteSharedTails(joined)
	sure := fn.surelyUsed(joined)
	fn.eachOp(func(o *Op) {
		if t, ok := o.Inst.(*Transfer); !ok || t.Write || t.Strong {
			return
		}
		// Only a fixed address is known to be safe to load from.
		o.Hoisted = o.Src[0] < 0 && !slices.ContainsFunc(o.Dst, func(r Reg) bool { return sure[r] })
	})
}

// noteSharedTails marks the blocks that end the function, and may stand for the last statements of an early
// return too. That is so if they read a register which the ways to them set differently. Failing that, it is
// so unless they have an atomic, which compilers do not merge, or touch what a barrier could have been meant for:
// shared memory, or, with a load, an address that earlier blocks store to.
func (fn *Function) noteSharedTails(joined []bool) {
	type place struct {
		base   Reg
		offset uint64
	}
	stored := make(map[place]bool)
	for i := range fn.Blocks {
		for j := range fn.Blocks[i].Ops {
			o := &fn.Blocks[i].Ops[j]
			if t, ok := o.Inst.(*Transfer); ok && t.Write && !fn.endsAt(int32(i)) {
				stored[place{o.Src[0], o.Offset}] = true
			}
		}
	}
	setIn := make([]int32, len(joined)) // the basic block, plus 1
	for i := range fn.Blocks {
		if !fn.endsAt(int32(i)) {
			continue
		}
		bb, telling := &fn.Blocks[i], false
		for j := range bb.Ops {
			o := &bb.Ops[j]
			for _, r := range o.Src {
				bb.SharedTail = bb.SharedTail || r >= 0 && joined[r] && setIn[r] != int32(i+1)
			}
			for _, r := range o.Dst {
				setIn[r] = int32(i + 1)
			}
			switch x := o.Inst.(type) {
			case *Transfer:
				telling = telling || x.Space == syntax.Shared || !x.Write && stored[place{o.Src[0], o.Offset}]
			case *Atomic:
				telling = true
			}
		}
		bb.SharedTail = bb.SharedTail || !telling
	}
}

// endsAt reports whether nothing but jumps and a return follow a block.
func (fn *Function) endsAt(id int32) bool {
	const longestChain = 8
	bb := &fn.Blocks[id]
	for n := 0; n < longestChain && bb.jumps() && len(fn.Blocks[bb.Succs[0]].Ops) == 1; n++ {
		bb = &fn.Blocks[bb.Succs[0]]
	}
	return len(bb.Succs) == 0
}

// surelyUsed returns the registers that have an effect which no selection or other condition can cancel.
func (fn *Function) surelyUsed(joined []bool) []bool {
	sure := make([]bool, len(fn.Classes))
	mark := func(regs []Reg) {
		for _, r := range regs {
			if r >= 0 {
				sure[r] = true
			}
		}
	}
	// A second sweep serves the blocks that are written before those that lead to them.
	for range 2 {
		for i := len(fn.Blocks) - 1; i >= 0; i-- {
			for j := len(fn.Blocks[i].Ops) - 1; j >= 0; j-- {
				o := &fn.Blocks[i].Ops[j]
				switch a, computes := o.Inst.(*Arith); {
				case !computes:
					mark(o.Src)
				case !slices.ContainsFunc(o.Dst, func(r Reg) bool { return sure[r] || joined[r] }):
				case a.Selects:
					mark(o.Src[2:])
				case !a.Masks || a.Dst != alu.Pred:
					mark(o.Src)
				}
			}
		}
	}
	return sure
}
