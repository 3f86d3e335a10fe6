package interp

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// atomicOp is one element of atom or red. Its operands follow its address in Src.
type atomicOp struct {
	*ir.Atomic
	access access
}

func newAtomic(x *ir.Atomic) *atomicOp {
	a := &atomicOp{x, space.Plain(x.Space, x.Size, true)}
	a.access.Atomic, a.access.Strong, a.access.Blind, a.access.Uses = true, true, x.Exchanges, x.Uses()
	return a
}

func (a *atomicOp) exec(b *block, o *op) error {
	what := a.access
	if what.Kind = effect.ReadModifyWrite; len(o.Dst) == 0 || b.dropsResult(o) {
		what.Kind = effect.Reduce
	}
	if b.regs[o.Src[0]].Varying && !b.plain {
		b.recoverAffine(o.Src[0])
	}
	err := b.eachBatch(&what, o, func(part *batch) {
		if len(o.Dst) > 0 {
			b.notePoll(part.region, unsafe.Add(part.mem, part.offsets[part.lanes.First()]))
		}
		if b.Count == 1 && part.region.Space == syntax.Global {
			b.cluster.arrivedAt = unsafe.Add(part.mem, part.offsets[part.lanes.First()])
		}
		if b.unfinished {
			b.access.Unchanged = b.unchanged[:len(part.lanes)]
			clear(b.access.Unchanged)
		}
		if a.access.Size == ir.MaxAccess {
			b.exchangeWide(o, part)
		} else {
			a.combine(b, o, part)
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

// combine serves a batch.
func (a *atomicOp) combine(b *block, o *op, part *batch) {
	x, y, r := &b.regs[o.Src[1]], &b.regs[o.Src[len(o.Src)-1]], part.region
	b.load(x)
	b.load(y)
	all := scalar.Atomics{
		Combiner: &a.Global, Adds: a.Adds && !b.plain, Private: r.Exclusive,
		Mem: part.mem, Lanes: part.lanes, Offsets: part.offsets, X: x.Warp(part.lo), Y: y.Warp(part.lo),
	}
	if r.Space == syntax.Shared {
		all.Combiner, all.Private = &a.Shared, true
	}
	olds := &b.temp[x.Class] // which is the op's result, if it has one
	if len(o.Dst) > 0 || b.floats != nil {
		all.Olds = olds.Warp(part.lo)
	}
	if b.unfinished {
		all.Unchanged = b.access.Unchanged
	}
	if r.Exclusive {
		b.run.memory.Atomics.Lock()
	}
	if all.Run() {
		b.noteWrite(r)
	}
	if r.Exclusive {
		b.run.memory.Atomics.Unlock()
	}
	for i := 0; b.floats != nil && i < len(part.lanes); i++ {
		buf, w := &b.worker.staging, part.lo+i
		b.floats.Combined(o.Op, w, part.lanes[i], b.readWarp(olds, w, &buf[0]), b.readWarp(x, w, &buf[1]))
	}
}

func (b *block) exchangeWide(o *op, part *batch) {
	b.run.memory.Atomics.Lock()
	defer b.run.memory.Atomics.Unlock()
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
			b.result(o, n).Wides(lane / warpSize)[lane%warpSize] = old[n]
		}
	}
}
