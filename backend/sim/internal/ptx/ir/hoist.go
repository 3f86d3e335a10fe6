package ir

import "slices"

// hoist takes out the integer arithmetic that every block of a launch would repeat, such as that on tid and the
// parameters. Each result becomes a constant, which is computed when it is first needed. It works on virtual registers.
func (fn *Function) hoist(defs []int32) {
	known := make(knownValues, len(fn.Classes))
	fn.eachOp(func(o *Op) {
		known.substitute(o)
		x, computes := o.Inst.(*Arith)
		if !computes || slices.ContainsFunc(o.Src, fn.varies) || len(o.Dst) != 1 || defs[o.Dst[0]] != 1 || x.Selects || x.Dst.Float() || x.Src[0].Float() {
			return
		}
		r := o.Dst[0]
		known[r], o.Dst[0] = ^Reg(len(fn.Constants)), ^Reg(len(fn.Constants))
		fn.Hoisted = append(fn.Hoisted, *o)
		fn.Constants = append(fn.Constants, Constant{Width: max(8*LaneBytes[fn.Classes[r]], 1), Hoisted: int32(len(fn.Hoisted))})
		o.Inst = nil
	})
	if fn.Hoisted == nil {
		return
	}
	for i := range fn.Blocks {
		fn.Blocks[i].Ops = slices.DeleteFunc(fn.Blocks[i].Ops, func(o Op) bool { return o.Inst == nil })
	}
	fn.eachOp(known.substitute) // a read that is laid out before the write sees it on a later turn of a loop
}

// varies reports whether an operand may differ from one block to the next.
func (fn *Function) varies(r Reg) bool {
	if r >= 0 {
		return true
	}
	c := &fn.Constants[^r]
	return c.PerEntry() || c.Special.Kind == ThreadID && fn.Axes.Free[c.Special.N]
}

// Needs appends the indexes in Hoisted of what an op reads.
func (fn *Function) Needs(all []int32, o *Op) []int32 {
	for _, r := range o.Src {
		if i := int(r) - len(fn.Classes); i >= 0 && fn.Constants[i].Hoisted != 0 {
			all = append(all, fn.Constants[i].Hoisted-1)
		}
	}
	return all
}
