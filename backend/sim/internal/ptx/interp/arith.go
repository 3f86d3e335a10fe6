package interp

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

func newArith(x *ir.Arith) *arith {
	a := &arith{Arith: *x, class: ir.ClassOf(x.Dst.Bits())}
	for set := range loopSetCount {
		k := set.loops().Lookup(x.Mnemonic)
		if a.kernels[set] = k; !k.Flush && !k.Narrow && !k.RedoNaN {
			a.direct[set] = k.Run
		}
	}
	return a
}

func move(b *block, o *op) error {
	b.assign(o.Dst[0], &b.regs[o.Src[0]])
	return nil
}

func (a *arith) exec(b *block, o *op) error {
	x := &b.regs[o.Src[0]]
	y, z, w := x, x, x
	if len(o.Src) > 1 {
		y = &b.regs[o.Src[1]]
		if len(o.Src) > 2 {
			z, w = &b.regs[o.Src[2]], &b.regs[o.Src[len(o.Src)-1]]
		}
	}
	if !x.Varying && !y.Varying && !z.Varying && !w.Varying {
		if x.DX|x.DY|y.DX|y.DY|z.DX|z.DY|w.DX|w.DY == 0 {
			first, second := a.Eval(x.Base, y.Base, z.Base, w.Base)
			b.setAffine(o.Dst[0], affine.Value{Base: first})
			if len(o.Dst) > 1 {
				b.setAffine(o.Dst[1], affine.Value{Base: second})
			}
			return nil
		}
		if a.byRule(b, o.Dst[0], x, y, z) {
			return nil
		}
	}
	a.byLanes(b, o, x, y, z)
	return nil
}

// byRule sets register d if the instruction's rule gives its value. The sources
// are affine, and unused ones repeat x.
func (a *arith) byRule(b *block, d ir.Reg, x, y, z *value) bool {
	if a.Rule.Operation == affine.None || b.plain {
		return false
	}
	if a.Rule.Operation != affine.Compare {
		var out affine.Value
		ok := a.Rule.Apply(&b.extent, &out, &x.Value, &y.Value, &z.Value)
		if ok {
			b.setAffine(d, out)
		}
		return ok
	}
	return b.compare(&a.Rule, d, x, y)
}

func (b *block) compare(rule *affine.Rule, d ir.Reg, x, y *value) bool {
	var step affine.Step
	if !rule.Compare(&step, b.extent, b.planes, &x.Value, &y.Value) {
		return false
	}
	if holds, uniform := step.Uniform(); uniform {
		b.setAffine(d, affine.Value{Base: holds})
		return true
	}
	v := b.target(d)
	step.Fill(v.Lanes[:b.Hi], b.Lo)
	b.settle(d, v)
	return true
}

func (a *arith) byLanes(b *block, o *op, x, y, z *value) {
	switch k := &a.kernels[b.loopSet]; {
	case a.Selects && !z.Varying:
		b.assign(o.Dst[0], &b.regs[o.Src[1-z.Base]])
	case k.Run == nil || b.plain:
		a.eachLane(b, o)
	case a.direct[b.loopSet] == nil:
		a.runWrapped(b, o, k, [3]*value{x, y, z})
	default:
		b.load(x)
		b.load(y)
		b.load(z)
		d := b.target(o.Dst[0])
		k.Run(b.start(d), b.start(x), b.start(y), b.start(z), b.Hi-b.Lo)
		b.settle(o.Dst[0], d)
	}
}

// runWrapped runs a loop with the steps that it asks for around it.
func (a *arith) runWrapped(b *block, o *op, k *vector.Kernel, src [3]*value) {
	d, n := &b.temp[a.class], b.Hi-b.Lo
	var in [3]unsafe.Pointer
	for i := range o.Src {
		if in[i] = b.input(src[i]); k.Flush {
			flushed := b.scratch(ir.ClassWord, i+1).Warp(b.Lo)
			b.loops.Flush(flushed, in[i], nil, nil, n)
			in[i] = flushed
		}
	}
	out := d.Warp(b.Lo)
	k.Run(out, in[0], in[1], in[2], n)
	switch {
	case a.class == ir.ClassPred:
	case k.Flush:
		b.loops.Flush(out, out, nil, nil, n)
	case k.Narrow:
		b.loops.Narrow(out, out, nil, nil, n)
	default:
		numbers := b.scratch(ir.ClassPred, 0)
		b.loops.Ordered64(numbers.Warp(b.Lo), out, out, nil, n)
		for w := b.Lo; w < b.Hi; w++ {
			for m := b.active[w] &^ numbers.Lanes[w]; m != 0; m &= m - 1 {
				lane := w*warpSize + lowest(m)
				d.Wides(w)[lowest(m)], _ = a.Eval(b.lane(src[0], lane), b.lane(src[1], lane), b.lane(src[2], lane), 0)
			}
		}
	}
	b.commit(o.Dst[0], d)
}

// eachLane is the general path.
func (a *arith) eachLane(b *block, o *op) {
	buf := &b.worker.staging
	in := [ir.MaxSources]*warpValues{&buf[0], &buf[0], &buf[0], &buf[0]}
	out := buf[ir.MaxSources:]
	for w := b.Lo; w < b.Hi; w++ {
		if b.active[w] == 0 {
			continue
		}
		for i, r := range o.Src {
			in[i] = b.readWarp(&b.regs[r], w, &buf[i])
		}
		for m := b.active[w]; m != 0; m &= m - 1 {
			i := lowest(m)
			out[0][i], out[1][i] = a.Eval(in[0][i], in[1][i], in[2][i], in[3][i])
		}
		for n := range o.Dst {
			b.writeWarp(b.result(o, n), w, &out[n])
		}
	}
	b.commitResults(o)
}
