package ir

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/flow"
)

// compile readies a lowered function to run, once.
func (fn *Function) compile(plain bool) *UnsupportedError {
	fn.once.Do(func() {
		if fn.unsupported != nil {
			return
		}
		fn.contract()
		fn.written = nil
		fn.noteUnread()
		fn.noteArtifacts()
		if !plain {
			fn.straighten()
		}
		fn.layOut()
		defs := fn.definitions()
		fn.propagateConstants(defs)
		if !plain {
			fn.propagateCopies()
		}
		reads := fn.prune()
		fn.noteOverwrites()
		fn.noteFates()
		if fn.notePointers(); fn.kernel && !plain {
			fn.noteAxes(defs)
			fn.hoist(defs)
			fn.joinAddresses(reads)
		}
		if err := fn.allocate(); err != nil {
			fn.unsupported = &UnsupportedError{Instruction: "function " + fn.Name, Line: int(fn.Blocks[0].Ops[0].Line), Detail: err.Error()}
		}
	})
	return fn.unsupported
}

// layOut orders the blocks for reconvergence, and sends each loop's backward
// edges through one latch at its end, where its threads meet every time round.
func (fn *Function) layOut() {
	succs := make([][]int32, len(fn.Blocks))
	for i := range fn.Blocks {
		succs[i] = fn.Blocks[i].Succs
	}
	layout := flow.Order(succs)
	place := make([]int32, len(fn.Blocks))
	for at, id := range layout.Order {
		place[id] = int32(at)
	}

	lastJump := make(map[int32]int32) // by loop header
	for at, id := range layout.Order {
		for _, s := range succs[id] {
			if place[s] <= int32(at) {
				lastJump[s] = int32(at)
			}
		}
	}
	latchesAfter := make(map[int32][]int32)
	for _, h := range slices.Backward(layout.Order) {
		if at, ok := lastJump[h]; ok {
			at = max(at, layout.LoopEnd[h])
			latchesAfter[at] = append(latchesAfter[at], h)
		}
	}

	blocks := make([]Block, 0, len(layout.Order)+len(lastJump))
	index, latch := make([]int32, len(fn.Blocks)), make([]int32, len(fn.Blocks))
	for at, id := range layout.Order {
		index[id], blocks = int32(len(blocks)), append(blocks, fn.Blocks[id])
		for _, h := range latchesAfter[int32(at)] {
			from := fn.Blocks[layout.Order[lastJump[h]]].Ops
			last := &from[len(from)-1]
			latch[h] = int32(len(blocks))
			blocks = append(blocks, Block{Ops: []Op{{Inst: Repeat, Line: last.Line, Loc: last.Loc}}, Succs: []int32{index[h]}})
		}
	}
	for at, id := range layout.Order {
		for i, s := range succs[id] {
			if succs[id][i] = index[s]; place[s] <= int32(at) {
				succs[id][i] = latch[s]
			}
		}
	}
	fn.Blocks = blocks
}

// allocate turns operands into indexes of a frame's values.
func (fn *Function) allocate() error {
	a := flow.NewAllocator(fn.Classes)
	for _, bb := range fn.Blocks {
		a.Block(bb.Succs)
		for i := range bb.Ops {
			o := &bb.Ops[i]
			a.Step()
			for _, r := range o.Src {
				if r >= 0 {
					a.Use(r)
				}
			}
			for _, r := range o.Dst {
				a.Def(r)
			}
		}
	}
	slots, err := a.Assign()
	if err != nil {
		return err
	}
	for i := range fn.Blocks {
		fn.Blocks[i].Live = slots.LiveIn[i]
	}
	fn.Classes = slots.Classes
	fn.renumber(slots.Slot)
	return nil
}

// renumber rewrites operands, and keeps only the constants that are still used.
func (fn *Function) renumber(slot []int32) {
	used := make([]Constant, 0, len(fn.Constants))
	index := make([]Reg, len(fn.Constants)) // plus 1
	rewrite := func(regs []Reg) {
		for i, r := range regs {
			if r >= 0 {
				regs[i] = slot[r]
				continue
			}
			if index[^r] == 0 {
				index[^r] = Reg(len(fn.Classes)+len(used)) + 1
				if fn.Constants[^r].PerEntry() {
					fn.PerEntry = append(fn.PerEntry, int32(len(used)))
				}
				used = append(used, fn.Constants[^r])
			}
			regs[i] = index[^r] - 1
		}
	}
	fn.eachOp(func(o *Op) {
		rewrite(o.Src)
		rewrite(o.Dst)
	})
	for i := range fn.Hoisted {
		rewrite(fn.Hoisted[i].Src)
		rewrite(fn.Hoisted[i].Dst)
	}
	fn.Constants = used
}
