package interp

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// atomicOp is one element of atom or red. Its operands follow its address in Src.
type atomicOp struct {
	access         access
	element        element
	global, shared alu.Combiner
	sums           alu.Type // its type, if it is an add of 32 bits
}

func newAtomic(x *ir.Atomic) *atomicOp {
	a := &atomicOp{access: accessOf(x.Space, x.Size, true), element: element{Size: uint8(x.Size)}, global: x.Global, shared: x.Shared}
	a.access.atomic, a.access.strong, a.access.blind, a.access.uses = true, true, x.Exchanges, x.Uses()
	if t := x.Global.Type; x.Adds && (t == alu.U32 || t == alu.S32 || t == alu.F32) {
		a.sums = t
	}
	return a
}

func (a *atomicOp) exec(b *block, o *op) error {
	what := a.access
	if what.kind = effect.ReadModifyWrite; len(o.Dst) == 0 || b.dropsResult(o) {
		what.kind = effect.Reduce
	}
	if b.regs[o.Src[0]].varying && !b.plain {
		b.recoverAffine(o.Src[0])
	}
	err := b.eachBatch(&what, o, func(part *batch) {
		if len(o.Dst) > 0 {
			b.notePoll(part.region, unsafe.Add(part.mem, part.offsets[part.lanes.First()]))
		}
		if b.count == 1 && part.region.space == syntax.Global {
			b.cluster.arrivedAt = unsafe.Add(part.mem, part.offsets[part.lanes.First()])
		}
		if b.unfinished {
			b.access.Unchanged = b.unchanged[:len(part.lanes)]
			clear(b.access.Unchanged)
		}
		switch {
		case a.access.size == ir.MaxAccess:
			b.exchangeWide(o, part)
		case a.sums != alu.None && !b.plain && b.floats == nil:
			a.sum(b, o, part)
		default:
			for i, lanes := range part.lanes {
				if lanes != 0 {
					a.combineWarp(b, o, part, i)
				}
			}
		}
	})
	if err == nil {
		b.commitResults(o)
	}
	return err
}

// dropsResult reports whether an op's result is only returned to callers that drop it, as happens with -G.
func (b *block) dropsResult(o *op) bool {
	fate := o.Fate
	for f := b.frame; fate&^ir.Shown == ir.Returned && f.site != nil && len(f.site.Dst) > 0; f = f.parent {
		fate = f.site.Fate
	}
	return fate == 0
}

// sum is combineWarp for a whole batch of 32-bit additions.
func (a *atomicOp) sum(b *block, o *op, part *batch) {
	terms, olds := &b.regs[o.Src[1]], &b.temp[ir.ClassWord]
	b.load(terms)
	s, add, changed := vector.Sum{Mem: part.mem, Private: part.region.space == syntax.Shared}, a.global.Apply, false
	if s.Private {
		add = a.shared.Apply
	}
	if s.Private && a.sums != alu.F32 && len(o.Dst) == 0 {
		vector.Accumulate(terms.warp(part.lo), part.mem, part.offsets, part.lanes)
		b.noteWrite(part.region)
		return
	}
	for i, m := range part.lanes {
		s.Offsets, s.Terms, s.Olds = (*[warpSize]uint32)(part.offsets[i*warpSize:]), terms.words(part.lo+i), olds.words(part.lo+i)
		for lane := 0; b.unfinished && lane < warpSize; lane++ {
			b.unchanged[i] |= uint32(bit(s.Terms[lane] == 0)) << lane
		}
		if a.sums == alu.F32 {
			changed = s.Floats(m, add) || changed
		} else {
			changed = s.Integers(m) || changed
		}
	}
	if changed {
		b.noteWrite(part.region)
	}
}

// combineWarp serves the ith warp of a batch. Neighbouring lanes with one
// address are folded, and published by one compare-and-swap.
func (a *atomicOp) combineWarp(b *block, o *op, part *batch, i int) {
	buf, w := &b.worker.staging, part.lo+i
	x := b.readWarp(&b.regs[o.Src[1]], w, &buf[0])
	y, olds := x, &buf[2]
	if len(o.Src) > 2 {
		y = b.readWarp(&b.regs[o.Src[2]], w, &buf[1])
	}
	if len(o.Dst) > 0 { // other batches may have results in this warp
		olds = b.readWarp(b.result(o, 0), w, olds)
	}
	global, apply := part.region.space == syntax.Global, a.shared.Apply
	if global {
		apply = a.global.Apply
	}
	offsets, changed := (*[warpSize]uint32)(part.offsets[i*warpSize:]), false
	for m := part.lanes[i]; m != 0; {
		offset := offsets[lowest(m)]
		mem, rest := unsafe.Add(part.mem, offset), m
		old := a.element.Load(mem)
		now, same := old, uint32(0)
		for ; rest != 0 && offsets[lowest(rest)] == offset; rest &= rest - 1 {
			lane := lowest(rest)
			olds[lane], now = now, apply(now, x[lane], y[lane])
			same |= uint32(bit(now == olds[lane])) << lane
		}
		if now != old {
			if !global {
				a.element.Poke(mem, now)
			} else if !a.element.Swap(mem, old, now) {
				continue
			}
			changed = true
		}
		m, b.unchanged[i] = rest, b.unchanged[i]|same
	}
	if b.floats.Combined(o.Op, w, part.lanes[i], olds, x); changed {
		b.noteWrite(part.region)
	}
	if len(o.Dst) > 0 {
		b.writeWarp(b.result(o, 0), w, olds)
	}
}

func (b *block) exchangeWide(o *op, part *batch) {
	b.run.wideAccess.Lock()
	defer b.run.wideAccess.Unlock()
	half := element{Size: 8}
	for i := range part.lanes.All() {
		lane, mem := part.lo*warpSize+i, unsafe.Add(part.mem, part.offsets[i])
		pair := func(src []ir.Reg) [2]uint64 {
			return [2]uint64{b.lane(&b.regs[src[0]], lane), b.lane(&b.regs[src[1]], lane)}
		}
		old, next := [2]uint64{half.Load(mem), half.Load(unsafe.Add(mem, 8))}, pair(o.Src[len(o.Src)-2:])
		if compares := len(o.Src) > 3; next != old && (!compares || old == pair(o.Src[1:])) {
			half.Store(mem, next[0])
			half.Store(unsafe.Add(mem, 8), next[1])
			b.noteWrite(part.region)
		}
		for n := range o.Dst {
			b.result(o, n).wides(lane / warpSize)[lane%warpSize] = old[n]
		}
	}
}
