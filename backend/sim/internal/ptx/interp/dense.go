package interp

import (
	"math/bits"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// A dense access is one whose addresses make one range, or one range for each
// row of the block. It takes one check of bounds and one move.

// packing is how a transfer's registers relate to the memory of a dense access.
type packing uint8

const (
	unpackable packing = iota
	asIs               // its one register has the layout of memory
	inFields           // each register is an element, or a 32-bit lane with a narrower element
	widening           // it loads one element of up to 32 bits into a register of 64
)

func packingOf(e element, widths []uint8, write bool) packing {
	if len(widths) == 1 && widths[0] == 64 && e.Size < 8 && !write {
		return widening
	}
	for _, width := range widths {
		if ir.LaneBytes[ir.ClassOf(int(width))] != max(int(e.Size), 4) || !write && e.Signed && e.Size < 4 && width != 32 {
			return unpackable
		}
	}
	switch {
	case len(widths) == 1 && e.Size >= 4:
		return asIs
	case len(widths) > 4:
		return unpackable
	}
	return inFields
}

func log2(size int) int { return bits.TrailingZeros(uint(size)) }

// dense serves the access if it is dense. The first lane is at offset in r.
func (t *transfer) dense(b *block, o *op, addr affine.Value, r *region, offset uint64) bool {
	const maxPitch = 1 << 40
	size, rows, splat := int(t.access.size), &b.worker.rows, addr.DX == 0
	width, height := b.width, b.height
	switch {
	case width == 0, splat && (t.access.write || t.element.Size < 4 || t.packing == widening), !splat && addr.DX != uint64(size):
		return false
	case height == 1 || !splat && addr.DY == uint64(b.run.launch.Block.X*size):
		width, height, addr.DY = b.count, 1, 0
	case width*height != b.count || addr.DY&uint64(size-1) != 0 || addr.DY+maxPitch >= 2*maxPitch:
		return false
	}
	length := width * size // of a row in memory
	if splat {
		length = size
	}
	pitch := int(addr.DY)
	if reach := int64((height - 1) * pitch); int64(offset)+min(reach, 0) < 0 || int64(offset)+max(reach, 0)+int64(length) > int64(r.size) {
		return false
	}
	if b.watched {
		b.recordRows(&t.access, o, &b.regs[o.Src[0]], r, offset, rowsOf{length, pitch, height, width * size / length})
	}

	mem, bytes := r.at(offset), width*size
	rows.Count, rows.Bytes = height, bytes
	switch {
	case t.access.write:
		rows.Dst, rows.DstPitch, rows.Src, rows.SrcPitch = mem, pitch, t.records(b, o), bytes
		b.loops.CopyRows(rows)
		b.noteWrite(r)
	case splat:
		size = int(t.element.Size)
		rows.Bytes, rows.DstPitch, rows.SrcPitch = width*size, width*size, pitch
		for i, dst := range o.Dst {
			v := b.target(dst)
			rows.Dst, rows.Src = b.firstLane(v, size), unsafe.Add(mem, i*size)
			b.loops.SplatRows(rows, size)
			b.settle(dst, v)
		}
	case t.packing == asIs:
		v := b.target(o.Dst[0])
		rows.Dst, rows.DstPitch, rows.Src, rows.SrcPitch = b.firstLane(v, size), bytes, mem, pitch
		b.loops.CopyRows(rows)
		b.settle(o.Dst[0], v)
	default:
		records := b.worker.room(b, 0)
		rows.Dst, rows.DstPitch, rows.Src, rows.SrcPitch = unsafe.Add(records, b.first%warpSize*size), bytes, mem, pitch
		b.loops.CopyRows(rows)
		t.unpack(b, o, records)
	}
	return true
}

// run is exec for the commonest case of all: a weak access to one range, in a region that is at hand.
func (t *transfer) run(b *block, o *op) bool {
	addr, size := &b.regs[o.x], t.access.size
	if addr.varying || addr.DX != size || b.width == 0 || b.height > 1 && addr.DY != uint64(b.extent.MaxX+1)*size {
		return false
	}
	r := &b.shared
	if t.access.space == syntax.Global {
		if r = b.worker.spans.byLine[o.Line&31]; r == nil || !r.current() || addr.class != ir.ClassWide {
			return false
		}
	}
	first, n := addr.At(b.firstX, b.firstY)+o.Offset, b.count*int(size)
	offset := first - r.base
	if offset >= r.size || uint64(n) > r.size-offset || first&(size-1) != 0 || t.access.write && !r.writable {
		return false
	}
	if b.watched {
		b.recordRows(&t.access, o, addr, r, offset, rowsOf{n, 0, 1, 1})
	}
	if t.access.write {
		v := &b.regs[o.d]
		b.load(v)
		vector.Copy(r.at(offset), b.firstLane(v, int(size)), n)
		b.noteWrite(r)
		b.finishReport()
	} else {
		v := b.target(o.d)
		vector.Copy(b.firstLane(v, int(size)), r.at(offset), n)
		b.settle(o.d, v)
	}
	return true
}

func (b *block) firstLane(v *value, size int) unsafe.Pointer {
	return unsafe.Pointer(&v.lanes[b.first*size/4])
}

// room returns one of three scratch areas, each with a record for every lane of a block.
func (w *worker) room(b *block, n int) unsafe.Pointer {
	each := b.warps*warpSize*ir.MaxAccess + vector.Slack
	if w.rooms.data == nil {
		w.rooms = newRegion(0, 0, 3*each)
	}
	return w.rooms.at(uint64(n * each))
}

// unpack sets a load's registers from the records of the running warps.
func (t *transfer) unpack(b *block, o *op, records unsafe.Pointer) {
	size, warps := int(t.element.Size), b.hi-b.lo
	pick := b.loops.Pick[log2(int(t.access.size))][log2(size)]
	for i, dst := range o.Dst {
		v, from := b.target(dst), unsafe.Add(records, i*size)
		out := b.start(v)
		if t.packing == widening {
			out = from
			if size < 4 {
				out = b.worker.room(b, 1)
			}
		}
		if out != from {
			pick(out, from, nil, nil, warps)
		}
		if t.element.Signed && size < 4 {
			b.loops.Extend[log2(size)](out, out, nil, nil, warps)
		}
		if t.packing == widening && t.element.Signed {
			b.loops.Extend[log2(4)](b.start(v), out, nil, nil, warps)
		} else if t.packing == widening {
			b.loops.Widen(b.start(v), out, nil, nil, warps)
		}
		b.settle(dst, v)
	}
}

// records returns what a store writes, from the first running lane on.
func (t *transfer) records(b *block, o *op) unsafe.Pointer {
	in := func(i int) unsafe.Pointer { return b.input(&b.regs[o.Src[i]]) }
	out, size := in(1), int(t.access.size)
	if t.packing == inFields {
		w, warps, zip := b.worker, b.hi-b.lo, b.loops.Zip[log2(int(t.element.Size)):]
		if len(o.Src) > 2 {
			zip[0](w.room(b, 0), out, in(2), nil, warps)
			out = w.room(b, 0)
		}
		if len(o.Src) > 3 {
			zip[0](w.room(b, 1), in(3), in(4), nil, warps)
			zip[1](w.room(b, 2), out, w.room(b, 1), nil, warps)
			out = w.room(b, 2)
		}
		if size < 4 {
			b.loops.Shrink[log2(size)](w.room(b, 1), out, nil, nil, warps)
			out = w.room(b, 1)
		}
	}
	return unsafe.Add(out, b.first%warpSize*size)
}

// transfer is a load or a store. A store's values follow its address in Src.
type transfer struct {
	access  access
	element element
	widths  []uint8 // of the registers
	movers  []scalar.Mover
	strong  bool
	packing packing
}
