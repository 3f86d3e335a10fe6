package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

func (b *block) newFrame(fn *function) *frame {
	if spare := b.spareFrames[fn]; len(spare) > 0 {
		b.spareFrames[fn] = spare[:len(spare)-1]
		return spare[len(spare)-1]
	}
	f := &frame{fn: fn, regs: make([]value, len(fn.Classes)+len(fn.Constants))}
	for i, c := range fn.Classes {
		f.regs[i].Class = c
	}
	for i := range fn.Constants {
		v, c := &f.regs[len(fn.Classes)+i], &fn.Constants[i]
		if v.Class = ir.ClassOf(c.Width); !c.PerEntry() {
			b.evaluate(v, c, f)
		}
	}
	return f
}

// enter readies a frame for a new use.
func (b *block) enter(f *frame) {
	for _, i := range f.fn.PerEntry {
		b.evaluate(&f.regs[len(f.fn.Classes)+int(i)], &f.fn.Constants[i], f)
	}
	// A register that is read before it is written must not depend on which block ran here last.
	for slot := range f.fn.blocks[0].Live.All() {
		f.regs[slot].Set(affine.Value{})
	}
	f.charged = f.fn.LocalBytes
}

// vacate takes the running threads out of a function's frame.
func (b *block) vacate(f *frame) {
	if f.threads -= b.Count; f.threads > 0 {
		return
	}
	if b.spareFrames == nil {
		b.spareFrames = make(map[*function][]*frame)
	}
	b.spareFrames[f.fn] = append(b.spareFrames[f.fn], f)
}

// side is the arguments or the results of a call, as the caller or the callee has them.
type side struct {
	frame    *frame
	places   []ir.Place
	operands []ir.Reg
}
