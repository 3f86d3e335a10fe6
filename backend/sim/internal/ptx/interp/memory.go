package interp

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

type (
	region = space.Region
	access = space.Access
)

// batch is some of the running lanes, with checked offsets into one region.
type batch struct {
	region  *region
	mem     unsafe.Pointer // what the offsets are relative to
	lo      int            // the warp at which lanes and offsets start
	lanes   mask
	offsets []uint32
}

// bytes returns the memory of one lane's access.
func (b *block) bytes(a *access, o *op, lane int, addr uint64) (unsafe.Pointer, *region, error) {
	r, offset, err := b.reach(a, o, lane, addr)
	if err != nil {
		return nil, nil, err
	}
	if b.watched && !a.Unwatched {
		b.recordLane(a, o, lane, r, offset)
	}
	return r.At(offset + uint64(lane*r.Stride)), r, nil
}

// copyBytes reads or writes p for one lane, at an address of the given alignment.
// It tells the MemorySink nothing: see warpCopy.
func (b *block) copyBytes(a access, o *op, lane int, addr uint64, p []byte) error {
	for len(p) > 0 {
		// An aligned granule never straddles two regions.
		a.Size = min(uint64(len(p)), ir.MaxAccess-addr%ir.MaxAccess)
		if !b.watched && !b.plain && len(p) > ir.MaxAccess {
			if r, offset, err := b.reach(&a, o, lane, addr); err == nil && uint64(len(p)) <= r.Size-offset {
				a.Size = uint64(len(p))
			}
		}
		mem, r, err := b.bytes(&a, o, lane, addr)
		if err != nil {
			return err
		}
		if _, follows := o.Inst.(*ir.Matrix); b.taints != nil && !follows {
			b.followCopy(&a, lane, r, addr)
		}
		if a.Write {
			vector.Copy(mem, unsafe.Pointer(&p[0]), int(a.Size))
			b.noteWrite(r)
		} else {
			vector.Copy(unsafe.Pointer(&p[0]), mem, int(a.Size))
		}
		p, addr, a.Align = p[a.Size:], addr+a.Size, 1
	}
	return nil
}

// eachBatch checks the running lanes' accesses and hands them over by region.
// The batch is valid only during the call.
func (b *block) eachBatch(a *access, o *op, f func(*batch)) error {
	// With this few lanes in all, or in several batches, lane by lane is quicker.
	const fewLanes, thinBatches = 2, 3
	rest, t := b.pending[b.Lo:b.Hi], &b.batch
	copy(rest, b.active[b.Lo:])
	for thin, lane := 0, b.First; thin < thinBatches && b.Count > fewLanes && (o.Widening == ir.NotWidened || !b.atEnd(a, o, lane)); {
		if err := b.gatherBatch(a, o, lane, rest); err != nil {
			return err
		}
		if b.watched {
			b.recordBatch(a, o, t)
		}
		f(t)
		b.finishReport()
		if lane = rest.First(); lane < 0 {
			return nil
		}
		lane, thin = lane+b.Lo*warpSize, thin+int(bit(t.lanes.Count() <= fewLanes))
	}
	for lane := range rest.All() {
		lane += b.Lo * warpSize
		mem, r, err := b.bytes(a, o, lane, b.addressAt(o, lane))
		if err != nil {
			return err
		}
		*t = batch{r, mem, lane / warpSize, b.hits[:1], b.offsets[:warpSize]}
		t.lanes[0], t.offsets[lane%warpSize] = 1<<(lane%warpSize), 0
		if b.reports(a, r) {
			b.reportLane(a, o, t)
		}
		f(t)
		b.finishReport()
	}
	return nil
}

// gatherBatch moves from rest to b.batch the lanes that share a region with one of them.
func (b *block) gatherBatch(a *access, o *op, lane int, rest mask) error {
	addr := b.addressAt(o, lane)
	r, offset, err := b.reach(a, o, lane, addr)
	if err != nil {
		return err
	}
	t := &b.batch
	*t = batch{r, r.Data, b.Lo, b.hits[:len(rest)], b.offsets[:len(rest)*warpSize]}
	if b.rampOffsets(a, &b.regs[o.Src[0]], lane, offset) {
		copy(t.lanes, rest)
	} else {
		b.locateOffsets(a, &b.regs[o.Src[0]], o.Offset+offset-addr)
	}
	for i, word := range rest {
		t.lanes[i] &= word
		rest[i] &^= t.lanes[i]
	}
	if r.Stride != 0 {
		offsets := unsafe.Pointer(&t.offsets[0])
		b.loops.Add32(offsets, offsets, unsafe.Pointer(&b.stackOffsets[b.Lo*warpSize]), nil, len(rest))
	}
	return nil
}

// rampOffsets fills in b.batch if the addresses are affine, and keep the
// whole block aligned and in the region. The given lane is at offset.
func (b *block) rampOffsets(a *access, addrs *value, lane int, offset uint64) bool {
	if addrs.Varying || (addrs.DX|addrs.DY)&(a.Align-1) != 0 {
		return false
	}
	t, xs, ys := &b.batch, b.xs, b.ys
	s, ok := b.extent.Exact(affine.Value{Base: offset - addrs.DX*uint64(xs[lane]) - addrs.DY*uint64(ys[lane]), DX: addrs.DX, DY: addrs.DY}, affine.Integers{Wide: true})
	if _, hi := b.extent.Bounds(s); !ok || uint64(hi) > t.region.Size-a.Size {
		return false
	}
	first := b.Lo * warpSize
	b.loops.Ramp32(unsafe.Pointer(&t.offsets[0]), unsafe.Pointer(&xs[first]), unsafe.Pointer(&ys[first]), s.Base, s.DX, s.DY, len(t.lanes))
	return true
}

// locateOffsets fills in b.batch with the lanes whose addresses, plus bias, are valid offsets.
func (b *block) locateOffsets(a *access, addrs *value, bias uint64) {
	t, w, locate := &b.batch, &b.worker.window, b.loops.Locate64
	if addrs.Class == ir.ClassWord {
		locate = b.loops.Locate32
	}
	*w = vector.Window{Bias: bias, Limit: uint32(t.region.Size - a.Size), Skew: uint32(t.region.Base), Align: uint32(a.Align - 1)}
	locate(unsafe.Pointer(&t.offsets[0]), unsafe.Pointer(&t.lanes[0]), b.input(addrs), w, len(t.lanes))
}
