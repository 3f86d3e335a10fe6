package interp

import (
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// A large allocation is many spans, and the lanes of a gather may be in any of them. Such
// an access finds each lane's memory first, and then moves all the records in one loop.

// scatters guesses, from a few of them, whether the running lanes spread over many spans of device memory.
func (b *block) scatters(a *access, o *op) bool {
	const fewLanes, samples = 4, 6
	first := b.addressAt(o, b.First)
	if b.Count < fewLanes || o.Widening != ir.NotWidened || a.Space >= syntax.Shared || first>>ir.WindowShift != 0 {
		return false
	}
	r := b.worker.spans.Near(first, a.Write, o.Line)
	if b.reports(a, r) {
		return false
	}
	other := r // two make two batches, which is quicker
	for i := 1; i <= samples; i++ {
		lane := b.First + (b.Last-b.First)*i/samples
		switch addr := b.addressAt(o, lane); {
		case !b.active.Has(lane) || r.Holds(addr, a.Write) || other.Holds(addr, a.Write):
		case other != r:
			return true
		default:
			other = b.worker.spans.Find(addr, a.Write)
		}
	}
	return false
}

// scattered serves a weak access, unless some lane is not in device memory, would fault, or must be told to the sink.
func (t *transfer) scattered(b *block, o *op) bool {
	w, a := b.worker, &t.access
	if w.scattering.pointers == nil {
		w.scattering.pointers = make([]unsafe.Pointer, b.warps*warpSize)
	}
	found := b.findLanes(a, o) && !slices.ContainsFunc(w.scattering.regions, func(r *region) bool { return b.reports(a, r) })
	for _, r := range w.scattering.regions {
		if found && b.notice(o, r) && b.recordScatter(a, o, r, r.Offsets, nil) {
			for lane := range b.active.All() {
				if addr := b.addressAt(o, lane); r.Holds(addr, false) && b.blame(a, o, lane, addr) {
					break
				}
			}
		}
		r.Offsets = r.Offsets[:0]
	}
	if w.scattering.regions = w.scattering.regions[:0]; !found {
		return false
	}

	size, pointers, lanes := int(a.Size), w.scattering.pointers[b.Lo*warpSize:], b.active[b.Lo:b.Hi]
	if a.Write {
		vector.Distribute(unsafe.Add(t.records(b, o), -(b.First%warpSize)*size), pointers, lanes, size)
		b.laps.WroteGlobal, b.cluster.acted = true, true
		return true
	}
	if t.packing == scalar.AsIs {
		v := b.target(o.Dst[0])
		vector.Collect(b.start(v), pointers, lanes, size)
		b.settle(o.Dst[0], v)
	} else {
		vector.Collect(w.room(b, 0), pointers, lanes, size)
		t.unpack(b, o, w.room(b, 0))
	}
	return true
}

func (b *block) findLanes(a *access, o *op) bool {
	w, addrs := b.worker, &b.regs[o.Src[0]]
	s := &w.scattering
	for warp := b.Lo; warp < b.Hi; warp++ {
		in, out := b.readWarp(addrs, warp, &w.staging[0]), (*[warpSize]unsafe.Pointer)(s.pointers[warp*warpSize:])
		for m := b.active[warp]; m != 0; m &= m - 1 {
			addr := (in[lowest(m)] + o.Offset) & classOnes[addrs.Class]
			r := w.spans.Find(addr, a.Write)
			offset := addr - r.Base
			if !r.Device || a.Size > r.Size-offset || addr&(a.Align-1) != 0 {
				return false
			}
			if out[lowest(m)] = r.At(offset); b.watched {
				if len(r.Offsets) == 0 {
					s.regions = append(s.regions, r)
				}
				r.Offsets = append(r.Offsets, uint32(offset))
			}
		}
	}
	return true
}
