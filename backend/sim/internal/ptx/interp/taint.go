package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/taint"
)

// A load of memory that nothing wrote taints its result. The taint follows the value through registers, shuffles,
// shared memory and the stack, and the load is reported when that is used. Other clusters pay nothing for this.

// taints is where a block holds undefined bits. Those of a register are in its value.
type taints struct {
	registers     []*taint.Lanes
	shared, stack taint.Memory
	records       []taint.Record // by lane
	swapped       []taint.Origin // by lane, the load that began its last loop of compare-and-swap
	arriving      taint.Arriving // of an asynchronous copy by where they go, and of a matrix load by where they are
	late          bool           // the block had stored to device memory before it had these
}

// beginTaints makes the cluster follow taints until its blocks end, unless it already does.
func (c *cluster) beginTaints() {
	for i := 0; i < len(c.blocks) && c.blocks[i].taints == nil; i++ {
		b := c.blocks[i]
		if b.spareTaints == nil {
			b.spareTaints = &taints{
				stack: taint.Memory{Private: true}, records: make([]taint.Record, len(b.xs)), swapped: make([]taint.Origin, len(b.xs)),
				arriving: make(taint.Arriving),
			}
		}
		b.taints, b.spareTaints.late = b.spareTaints, b.storedOut
	}
}

// endTaints is for blocks that have ended.
func (c *cluster) endTaints() {
	for _, b := range c.blocks {
		d := b.taints
		for lane := range d.records {
			b.closeRecord(lane)
		}
		for _, r := range d.registers {
			r.Reset()
		}
		d.shared.Reset()
		d.stack.Reset()
		clear(d.swapped)
		b.taints = nil
	}
}

func (b *block) setTaint(v *value, lane int, x *taint.Value) {
	if v.Taint == nil {
		if x == nil || x.Bits == 0 {
			return
		}
		v.Taint = new(taint.Lanes)
		b.taints.registers = append(b.taints.registers, v.Taint)
	}
	v.Taint.Set(lane, x)
}

// untaint takes the running lanes' taints from some registers.
func (b *block) untaint(regs []ir.Reg) {
	for _, r := range regs {
		for w, lanes := b.Lo, b.regs[r].Taint; w < b.Hi && lanes.Any(); w++ {
			lanes.Clean(w, b.active[w])
		}
	}
}

// use reports the taints that the running lanes have in some registers, but for those with a flag that excuses them.
func (b *block) use(regs []ir.Reg, excuse taint.Flags) {
	for _, r := range regs {
		for w, lanes := b.Lo, b.regs[r].Taint; w < b.Hi && lanes.Any(); w++ {
			for m := b.active[w] & lanes.Warp(w); m != 0; m &= m - 1 {
				b.useLane(w*warpSize+lowest(m), lanes.At(w*warpSize+lowest(m)), excuse)
			}
		}
	}
}

// propagate moves the taints for an op that is about to run, and reports those that it uses.
func (b *block) propagate(o *op) {
	switch x := o.Inst.(type) {
	case *ir.Arith:
		b.followArith(o, x)
	case *ir.Transfer:
		if b.use(o.Src[:1], taint.Surplus); !x.Write {
			b.followLoad(o, x)
		}
	case *ir.Atomic:
		b.followAtomic(o, x)
	case *ir.Call:
		b.followCall(o, x)
	case *ir.Warp:
		b.followWarp(o, x)
	case *ir.Matrix: // that is followMatrix's
	default:
		switch x {
		case ir.Move:
			b.copyTaints(&b.regs[o.Dst[0]], &b.regs[o.Src[0]])
		case ir.Branch, ir.TableBranch:
			b.use(o.Src, taint.Surplus)
		case ir.Receive, ir.Return: // those are followPass's
		default:
			b.use(o.Src, taint.Partial)
			b.untaint(o.Dst)
		}
	}
}

// complete is the rest of that, once the op has run.
func (b *block) complete(o *op) {
	switch x := o.Inst.(type) {
	case *ir.Transfer:
		if x.Write {
			b.followStore(o, x)
		}
	case *ir.Atomic:
		b.untaint(o.Dst)
	}
}

func (b *block) copyTaints(to, from *value) {
	for w := b.Lo; w < b.Hi && to != from && (to.Taint.Any() || from.Taint.Any()); w++ {
		to.Taint.Clean(w, b.active[w])
		for m := b.active[w] & from.Taint.Warp(w); m != 0; m &= m - 1 {
			b.setTaint(to, w*warpSize+lowest(m), from.Taint.At(w*warpSize+lowest(m)))
		}
	}
}

// followCall leaves to followPass what goes to a function with a body.
func (b *block) followCall(o *op, site *ir.Call) {
	for w := b.Lo; w < b.Hi; w++ {
		b.taints.stack.Pop(w, b.active[w], b.frame.top)
	}
	if site.Callee == nil {
		b.use(o.Src[:1], 0)
	} else if site.Callee.Builtin != 0 {
		b.use(o.Src, 0)
		b.untaint(o.Dst)
	}
}

// followWarp puts the taints of a shuffle's source on the board, where threads that come later find them.
func (b *block) followWarp(o *op, x *ir.Warp) {
	if x.Shuffle != 0 {
		b.use(o.Src[:1], taint.Surplus)
		b.use(o.Src[2:], taint.Surplus)
		b.copyTaints(b.board(ir.ClassWord), &b.regs[o.Src[1]])
	} else {
		b.use(o.Src, taint.Partial)
	}
	b.untaint(o.Dst)
}

// followWiring completes that, for the warps from lo up to hi.
func (b *block) followWiring(o *op, r *wiring, lo, hi int) {
	shown := b.board(ir.ClassWord).Taint
	for w := lo; w < hi && shown.Any(); w++ {
		for m := b.active[w]; m != 0; m &= m - 1 {
			if from := r.From[lowest(m)]; b.party[w]>>from&1 != 0 {
				b.setTaint(&b.regs[o.Dst[0]], w*warpSize+lowest(m), shown.At(w*warpSize+int(from)))
			}
		}
	}
}

func (b *block) followArith(o *op, a *ir.Arith) {
	var sources [ir.MaxSources]*value
	clean, constant := true, uint8(0)
	for i, r := range o.Src {
		sources[i] = &b.regs[r]
		clean, constant = clean && !sources[i].Taint.Any(), constant|uint8(bit(int(r) >= len(b.frame.fn.Classes)))<<i
	}
	if clean {
		b.untaint(o.Dst)
		return
	}
	rule, in, out := taint.RuleOf(a, constant), taint.Operands{N: len(o.Src)}, taint.Value{}
	for w := b.Lo; w < b.Hi; w++ {
		var tainted uint32
		for _, v := range sources[:in.N] {
			tainted |= v.Taint.Warp(w) & b.active[w]
		}
		for _, r := range o.Dst {
			b.regs[r].Taint.Clean(w, b.active[w]&^tainted)
		}
		for ; tainted != 0; tainted &= tainted - 1 {
			lane := w*warpSize + lowest(tainted)
			for i, v := range sources[:in.N] {
				in.Values[i], in.Taints[i] = b.lane(v, lane), v.Taint.At(lane)
			}
			rule.Apply(&out, &in)
			for _, r := range o.Dst {
				b.setTaint(&b.regs[r], lane, &out)
				out.Bits = bit(out.Bits != 0) // a second result is a predicate
			}
		}
	}
}

// followPass moves the taints of one argument or result.
func (b *block) followPass(to, from side, dst, src ir.Place) {
	var source, target *value
	if src.Operand > 0 {
		source = &from.frame.regs[from.operands[src.Operand-1]]
	}
	if dst.Operand > 0 {
		target = &b.regs[to.operands[dst.Operand-1]]
	}
	stack, size := &b.taints.stack, min(dst.Size, src.Size)
	switch {
	case source != nil && target != nil:
		b.copyTaints(target, source)
	case !stack.Any() && (source == nil || !source.Taint.Any()) && (target == nil || !target.Taint.Any()):
	default:
		step := 4
		if source != nil || target != nil {
			step = size
		}
		for lane := range b.active.All() {
			for done := 0; done < size; done += step {
				n, x := min(size-done, step), new(taint.Value)
				if source != nil {
					x = source.Taint.At(lane)
				} else {
					*x = stack.Read(lane, from.frame.base+src.Offset+done, n)
				}
				if target != nil {
					b.setTaint(target, lane, x)
				} else {
					stack.Write(lane, to.frame.base+dst.Offset+done, n, x)
				}
			}
		}
	}
}
