package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

func call(b *block, o *op) error {
	c := o.Inst.(*ir.Call)
	fn := c.Callee
	if fn == nil {
		addr := b.peel(o.Src[0])
		if fn = b.run.instance.Program.FunctionAt(addr); fn == nil {
			return b.fault(watch.InvalidPC, o, b.First, "call to %#x, which is not a function", addr)
		}
		if len(fn.Params) != len(c.Args) || len(fn.Results) < len(c.Results) {
			return b.fault(watch.IllegalInstruction, o, b.First, "call to %s through a pointer of another type", fn.Name)
		}
	}
	if fn.Builtin != 0 {
		return b.callBuiltin(o, c, fn.Builtin)
	}

	caller, f := b.frame, b.newFrame(&b.run.functions[fn.ID])
	f.parent, f.site, f.resume, f.depth, f.threads = caller, o, b.at.Succs[0], caller.depth+1, b.Count
	f.call, f.base = b.group.pc, alignUp(caller.top, fn.FrameAlign)
	f.top = f.base + fn.FrameBytes
	b.enter(f)
	f.charged += caller.charged + ir.CallOverhead
	if err := b.checkStack(o, f); err != nil {
		return err
	}
	b.group.frame, b.group.pc = f, 0
	b.activate(b.group)
	b.pass(side{f, fn.Params, fn.Blocks[0].Ops[0].Dst}, side{caller, c.Args, o.Src}, f.top)
	return nil
}

func (b *block) checkStack(o *op, f *frame) error {
	if limit := b.run.launch.StackLimit; f.charged > b.run.plan.StackBytes+limit || f.top > maxStackBytes {
		return b.fault(watch.StackOverflow, o, b.First, "%d calls deep, with a stack limit of %d bytes", f.depth, limit)
	}
	return nil
}

// ret takes the running threads back to their caller, where they wait for the rest.
func ret(b *block, o *op) error {
	f, g := b.frame, b.group
	g.frame, g.pc = f.parent, f.resume
	if results := f.site.Inst.(*ir.Call).Results; len(results) > 0 {
		b.activate(g)
		b.pass(side{f.parent, results, f.site.Dst}, side{f, f.fn.Results, o.Src}, f.top)
	}
	b.vacate(f)
	b.join(g)
	b.schedule()
	return nil
}

func (b *block) greatest(r ir.Reg) int {
	var most uint64
	for lane := range b.active.All() {
		most = max(most, b.lane(&b.regs[r], lane))
	}
	return int(min(most, maxStackBytes+1))
}

// The threads of a frame share one top of stack, so each takes as much as the greediest.
func alloca(b *block, o *op) error {
	f := b.frame
	start := max(f.top, alignUp(f.top, max(b.greatest(o.Src[1]), 1)))
	f.setTop(start + b.greatest(o.Src[0]))
	b.setAffine(o.Dst[0], affine.Value{Base: uint64(start)})
	return b.checkStack(o, f)
}

func stackRestore(b *block, o *op) error {
	// While threads are apart, the others may still use what these give back.
	if f, top := b.frame, b.greatest(o.Src[0]); !b.diverged && top >= f.base+f.fn.FrameBytes && top < f.top {
		f.setTop(top)
	}
	return nil
}

func (f *frame) setTop(top int) { f.top, f.charged = top, f.charged+top-f.top }
