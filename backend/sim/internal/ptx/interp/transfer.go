package interp

import (
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

func newTransfer(x *ir.Transfer) *transfer {
	t := &transfer{access: space.Plain(x.Space, x.Size(), x.Write), element: element(x.Element), widths: x.Widths[:x.Length], strong: x.Strong}
	t.access.Kind, t.access.Async = space.KindOf(x.Write, x.Strong), x.Async
	if t.access.Uses, t.access.Strong = x.Uses(), x.Coherent; x.Write && !x.Coherent {
		t.access.Stored = x.Element.Size
	}
	for _, width := range t.widths {
		t.movers = append(t.movers, t.element.Mover(ir.ClassOf(int(width)), x.Write))
	}
	t.packing = scalar.PackingOf(t.element, t.widths, x.Write)
	return t
}

func (t *transfer) exec(b *block, o *op) error {
	err := t.move(b, o)
	b.finishReport()
	return err
}

func (t *transfer) move(b *block, o *op) error {
	addr := &b.regs[o.Src[0]]
	if addr.Varying && !b.plain {
		b.recoverAffine(o.Src[0])
	}
	if !addr.Varying && !b.plain {
		r, offset, err := b.reach(&t.access, o, b.First, (addr.At(b.FirstX, b.FirstY)+o.Offset)&classOnes[addr.Class])
		switch {
		case err != nil:
			return err
		case r.Stride != 0:
			if addr.Flat() {
				t.private(b, o, r, offset)
				return nil
			}
		case addr.Flat():
			if b.watched {
				b.recordRows(&t.access, o, addr, r, offset, rowsOf{int(t.access.Size), 0, 1, b.Count})
			}
			t.once(b, o, r, r.At(offset))
			return nil
		case t.strong && r.Space == syntax.Global, t.packing == scalar.Unpackable:
		case t.dense(b, o, addr.Value, r, offset):
			if t.access.Strong && !t.access.Write {
				b.noteStrongLoad(r, r.At(offset))
			}
			return nil
		}
	}
	if !t.access.Strong && t.packing != scalar.Unpackable && !b.plain && b.scatters(&t.access, o) && t.scattered(b, o) {
		return nil
	}
	if t.access.Write {
		return b.eachBatch(&t.access, o, func(part *batch) { t.scatter(b, o, part) })
	}
	err := b.eachBatch(&t.access, o, func(part *batch) { t.gather(b, o, part) })
	if err == nil {
		t.commit(b, o)
	}
	return err
}

// private serves lanes that each give the same address in their own stack.
func (t *transfer) private(b *block, o *op, r *region, offset uint64) {
	part := &b.batch
	*part = batch{r, r.At(offset), b.Lo, b.active[b.Lo:b.Hi], b.stackOffsets[b.Lo*warpSize:]}
	if t.access.Write {
		t.scatter(b, o, part)
		return
	}
	t.gather(b, o, part)
	t.commit(b, o)
}

// commit finishes a load that has been gathered.
func (t *transfer) commit(b *block, o *op) {
	for n := range o.Dst {
		if width := int(t.widths[n]); t.element.Signed && width < 32 {
			for out, i := b.result(o, n).Lanes, b.First; i <= b.Last; i++ {
				out[i] &= uint32(ir.WidthMask(width))
			}
		}
	}
	b.commitResults(o)
}

// once serves lanes that all give the same address.
func (t *transfer) once(b *block, o *op, r *region, mem unsafe.Pointer) {
	at, size := mem, int(t.element.Size)
	if t.strong {
		at = unsafe.Pointer(&b.worker.staging[0])
	}
	if t.access.Write {
		for i, src := range o.Src[1:] {
			t.element.Poke(unsafe.Add(at, i*size), b.lane(&b.regs[src], b.Last))
		}
		if b.noteWrite(r); t.strong {
			b.run.copyStrong(mem, at, &t.access)
		}
		return
	}
	if t.strong {
		b.run.copyStrong(mem, at, &t.access)
	}
	if t.access.Strong {
		b.noteStrongLoad(r, mem)
	}
	for i, dst := range o.Dst {
		b.setAffine(dst, affine.Value{Base: t.element.Peek(unsafe.Add(at, i*size)) & ir.WidthMask(int(t.widths[i]))})
	}
}

func (t *transfer) gather(b *block, o *op, part *batch) {
	if t.access.Strong {
		b.noteStrongLoad(part.region, unsafe.Add(part.mem, part.offsets[part.lanes.First()]))
		if t.strong && part.region.Space == syntax.Global {
			staged := b.stage(part, &t.access)
			b.flushStage(part, &staged, &t.access)
			part = &staged
		}
	}
	for n := range o.Dst {
		t.moveElement(b, n, b.result(o, n), part, b.loops.Gather32)
	}
}

// moveElement moves the nth element of each lane's access, by the given loop if that is a word.
func (t *transfer) moveElement(b *block, n int, v *value, part *batch, words vector.Func) {
	lanes, mem := v.Warp(part.lo), unsafe.Add(part.mem, n*int(t.element.Size))
	if t.element.Size == 4 && v.Class == ir.ClassWord && !b.plain {
		words(lanes, mem, unsafe.Pointer(&part.offsets[0]), unsafe.Pointer(&part.lanes[0]), len(part.lanes))
	} else {
		t.movers[n](lanes, mem, part.offsets, part.lanes)
	}
}

func (t *transfer) scatter(b *block, o *op, part *batch) {
	target, staged := *part, t.strong && part.region.Space == syntax.Global
	if staged {
		target = b.stage(part, &t.access)
	}
	for n, src := range o.Src[1:] {
		b.load(&b.regs[src])
		t.moveElement(b, n, &b.regs[src], &target, b.loops.Scatter32)
	}
	if staged {
		b.flushStage(part, &target, &t.access)
	}
	b.noteWrite(part.region)
}

// stage returns a stand-in for a batch in private memory, so that each lane's
// strong access can be made whole and atomically.
func (b *block) stage(part *batch, a *access) batch {
	w := b.worker
	if w.stageOffsets == nil {
		w.stage = space.New(syntax.Local, 0, b.warps*warpSize*ir.MaxAccess)
		w.stageOffsets = make([]uint32, b.warps*warpSize)
	}
	for lane := range part.lanes.All() {
		w.stageOffsets[lane] = uint32(lane) * uint32(a.Size)
	}
	return batch{&w.stage, w.stage.Data, part.lo, part.lanes, w.stageOffsets}
}

func (b *block) flushStage(part, staged *batch, a *access) {
	for lane := range part.lanes.All() {
		mem, private := unsafe.Add(part.mem, part.offsets[lane]), unsafe.Add(staged.mem, staged.offsets[lane])
		if a.Size == 4 && !a.Write {
			*(*uint32)(private) = atomic.LoadUint32((*uint32)(mem))
		} else {
			b.run.copyStrong(mem, private, a)
		}
	}
}

// copyStrong makes an atomic access to mem, with its value in private memory.
func (r *Run) copyStrong(mem, private unsafe.Pointer, a *access) {
	if a.Size > 8 {
		// Scans publish a flag and a 64-bit value in one 128-bit store, and count on no tearing.
		r.memory.Atomics.Lock()
		defer r.memory.Atomics.Unlock()
	}
	e := element{Size: uint8(min(a.Size, 8))}
	for i := uint64(0); i < a.Size; i += 8 {
		if a.Write {
			e.Store(unsafe.Add(mem, i), e.Peek(unsafe.Add(private, i)))
		} else {
			e.Poke(unsafe.Add(private, i), e.Load(unsafe.Add(mem, i)))
		}
	}
}
