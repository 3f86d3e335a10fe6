package ir

import "slices"

// These passes work on virtual registers, in time linear in the function's length.

// straighten removes the jumps that decide nothing.
func (fn *Function) straighten() {
	const longestChain = 8 // which also ends a loop of jumps
	bare := fn.bareJumps()
	for i := range fn.Blocks {
		for j, s := range fn.Blocks[i].Succs {
			for n := 0; n < longestChain && bare[s]; n++ {
				s = fn.Blocks[s].Succs[0]
			}
			fn.Blocks[i].Succs[j] = s
		}
	}
	entries := make([]int32, len(fn.Blocks))
	entries[0] = 1
	reached := []int32{0}
	for i := 0; i < len(reached); i++ {
		for _, s := range fn.Blocks[reached[i]].Succs {
			if entries[s]++; entries[s] == 1 {
				reached = append(reached, s)
			}
		}
	}
	for _, id := range reached {
		for bb := &fn.Blocks[id]; bb.jumps() && entries[bb.Succs[0]] == 1 && !fn.Blocks[bb.Succs[0]].Ops[0].peels(); {
			next := &fn.Blocks[bb.Succs[0]]
			bb.Ops, bb.Succs, bb.Weight = append(bb.Ops[:len(bb.Ops)-1], next.Ops...), next.Succs, bb.Weight+next.Weight
			bb.SharedTail, bb.Lines = bb.SharedTail || next.SharedTail, append(bb.Lines, next.Lines...)
			*next = Block{}
		}
	}
}

// jumps reports whether the block ends with a plain jump.
func (bb *Block) jumps() bool {
	return len(bb.Ops) > 0 && bb.Ops[len(bb.Ops)-1].Inst == Jump
}

// peels reports whether threads may have to come to the op in turn, so that it must stay the first of its block.
func (o *Op) peels() bool {
	if call, ok := o.Inst.(*Call); ok {
		return call.Callee == nil
	}
	_, barrier := o.Inst.(Barrier)
	return (barrier || o.Inst == TableBranch) && slices.ContainsFunc(o.Src, func(r Reg) bool { return r >= 0 })
}

// definitions returns how many ops write each register.
func (fn *Function) definitions() []int32 {
	defs := make([]int32, len(fn.Classes))
	fn.eachOp(func(o *Op) {
		for _, r := range o.Dst {
			defs[r]++
		}
	})
	return defs
}

// knownValues gives, for each register that always holds a constant, that operand, and else 0.
type knownValues []Reg

func (known knownValues) substitute(o *Op) {
	for i, r := range o.Src {
		if r >= 0 && known[r] < 0 {
			o.Src[i] = known[r]
		}
	}
}

// propagateConstants removes the moves that give a register its only value, where that is a constant.
func (fn *Function) propagateConstants(defs []int32) {
	known := make(knownValues, len(fn.Classes))
	fn.eachOp(func(o *Op) {
		if known.substitute(o); o.Inst == Move && o.Src[0] < 0 && defs[o.Dst[0]] == 1 {
			known[o.Dst[0]] = o.Src[0]
		}
	})
	fn.eachOp(known.substitute) // a read that is laid out before the write sees it on a later turn of a loop
}

// propagateCopies reads a moved value at its source, within a basic block.
func (fn *Function) propagateCopies() {
	type state struct {
		written int32 // when
		copied  bool
		from    Reg
	}
	regs, now := make([]state, len(fn.Classes)), int32(0)
	for i := range fn.Blocks {
		start := now
		for j := range fn.Blocks[i].Ops {
			o := &fn.Blocks[i].Ops[j]
			for k, r := range o.Inputs() {
				if r < 0 {
					continue
				}
				if s := regs[r]; s.copied && s.written > start && (s.from < 0 || regs[s.from].written < s.written) {
					o.Src[k] = s.from
				}
			}
			now++
			for _, r := range o.Dst {
				regs[r] = state{written: now}
			}
			if o.Inst == Move {
				regs[o.Dst[0]] = state{now, true, o.Src[0]}
			}
		}
	}
}

// prune drops the results that nothing reads, and the ops that do nothing else. It returns how often each register is read.
func (fn *Function) prune() (reads []int32) {
	reads = make([]int32, len(fn.Classes))
	count := func(o *Op, n int32) {
		for _, r := range o.Src {
			if r >= 0 {
				reads[r] += n
			}
		}
	}
	fn.eachOp(func(o *Op) { count(o, 1) })
	for i := len(fn.Blocks) - 1; i >= 0; i-- {
		ops := fn.Blocks[i].Ops
		for j := len(ops) - 1; j >= 0; j-- {
			o := &ops[j]
			if x, ok := o.Inst.(*Warp); ok && x.Shuffle != 0 && len(o.Dst) > 1 && reads[o.Dst[1]] == 0 {
				o.Dst = o.Dst[:1]
			}
			if slices.ContainsFunc(o.Dst, func(r Reg) bool { return reads[r] > 0 }) {
				continue
			}
			if _, computes := o.Inst.(*Arith); computes || o.Inst == Move {
				count(o, -1)
				o.Inst = nil
			} else if _, atomic := o.Inst.(*Atomic); atomic {
				o.Dst = nil
			}
		}
		fn.Blocks[i].Ops = slices.DeleteFunc(ops, func(o Op) bool { return o.Inst == nil })
	}
	return reads
}
