package interp

import (
	"math/bits"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// A dense access is one whose addresses make one range, or one range for each
// row of the block. It takes one check of bounds and one move.

func log2(size int) int { return bits.TrailingZeros(uint(size)) }

// rowsAt returns the memory that the running lanes touch, if the access is dense.
func (b *block) rowsAt(a *access, addr affine.Value) (rows rowsOf, ok bool) {
	const maxPitch = 1 << 40
	size := int(a.Size)
	switch {
	case addr.Flat():
		return rowsOf{size, 0, 1, b.Count}, true
	case addr.DX == a.Size && b.inLine(&addr):
		return rowsOf{b.Count * size, 0, 1, 1}, true
	case !b.Boxed || addr.DY&(a.Size-1) != 0 || addr.DY+maxPitch >= 2*maxPitch:
		return rows, false
	case b.Height == 1:
		addr.DY = 0
	}
	if addr.DX == 0 {
		return rowsOf{size, int(addr.DY), b.Height, b.Width}, true
	}
	return rowsOf{b.Width * size, int(addr.DY), b.Height, 1}, addr.DX == a.Size
}

// inLine reports whether a value goes from each running lane to the next by the same step.
func (b *block) inLine(v *affine.Value) bool {
	return b.Contiguous && (b.Height == 1 || v.DY == uint64(b.extent.MaxX+1)*v.DX)
}

// dense serves the access if it is dense. The first lane is at offset in r.
func (t *transfer) dense(b *block, o *op, addr affine.Value, r *region, offset uint64) bool {
	size, rows, splat := int(t.access.Size), &b.worker.rows, addr.DX == 0
	shape, ok := b.rowsAt(&t.access, addr)
	if !ok || splat && (t.access.Write || t.element.Size < 4 || t.packing == scalar.Widening) {
		return false
	}
	pitch, height, width := shape.pitch, shape.count, shape.bytes*shape.times>>log2(size)
	if reach := int64((height - 1) * pitch); int64(offset)+min(reach, 0) < 0 || int64(offset)+max(reach, 0)+int64(shape.bytes) > int64(r.Size) {
		return false
	}
	if b.watched {
		b.recordRows(&t.access, o, &b.regs[o.Src[0]], r, offset, shape)
	}
	mem, columns := r.At(offset), int(b.extent.MaxX+1)
	bytes := columns * size // from one row of lanes to the next
	rows.Count, rows.Bytes = height, width*size
	switch {
	case t.access.Write:
		rows.Dst, rows.DstPitch, rows.Src, rows.SrcPitch = mem, pitch, t.records(b, o), bytes
		b.loops.CopyRows(rows)
		b.noteWrite(r)
	case splat:
		size = int(t.element.Size)
		rows.Bytes, rows.DstPitch, rows.SrcPitch = width*size, columns*size, pitch
		for i, dst := range o.Dst {
			v := b.target(dst)
			rows.Dst, rows.Src = b.firstLane(v, size), unsafe.Add(mem, i*size)
			b.loops.SplatRows(rows, size)
			b.settle(dst, v)
		}
	case t.packing == scalar.AsIs:
		v := b.target(o.Dst[0])
		rows.Dst, rows.DstPitch, rows.Src, rows.SrcPitch = b.firstLane(v, size), bytes, mem, pitch
		b.loops.CopyRows(rows)
		b.settle(o.Dst[0], v)
	default:
		records := b.worker.room(b, 0)
		rows.Dst, rows.DstPitch, rows.Src, rows.SrcPitch = unsafe.Add(records, b.First%warpSize*size), bytes, mem, pitch
		b.loops.CopyRows(rows)
		t.unpack(b, o, records)
	}
	return true
}

// run is exec for the commonest case of all: a weak access to one range, in a region that is at hand.
func (t *transfer) run(b *block, o *op) bool {
	addr, size := &b.regs[o.x], t.access.Size
	if addr.Varying || addr.DX != size || !b.inLine(&addr.Value) {
		return false
	}
	r := &b.shared
	if t.access.Space == syntax.Global {
		if r = b.worker.spans.Last(o.Line); r == nil || !r.Current() || addr.Class != ir.ClassWide {
			return false
		}
	}
	first, n := addr.At(b.FirstX, b.FirstY)+o.Offset, b.Count*int(size)
	offset := first - r.Base
	if offset >= r.Size || uint64(n) > r.Size-offset || first&(size-1) != 0 || t.access.Write && !r.Writable {
		return false
	}
	switch {
	case !b.watched:
	case r.Device || b.parked:
		b.recordRows(&t.access, o, addr, r, offset, rowsOf{n, 0, 1, 1})
	case b.sink != nil:
		b.reportRows(&t.access, o, addr, r, int(offset), n, 0, 1)
	}
	if t.access.Write {
		v := &b.regs[o.d]
		b.load(v)
		b.loops.Stream(r.At(offset), b.firstLane(v, int(size)), r.At(offset), n)
		b.noteWrite(r)
		b.finishReport()
	} else {
		v := b.target(o.d)
		b.loops.Stream(b.firstLane(v, int(size)), r.At(offset), r.At(offset), n)
		b.settle(o.d, v)
	}
	return true
}

func (b *block) firstLane(v *value, size int) unsafe.Pointer {
	return unsafe.Pointer(&v.Lanes[b.First*size/4])
}

// room returns one of three scratch areas, each with a record for every lane of a block.
func (w *worker) room(b *block, n int) unsafe.Pointer {
	each := b.warps*warpSize*ir.MaxAccess + vector.Slack
	if w.rooms.Data == nil {
		w.rooms = space.New(0, 0, 3*each)
	}
	return w.rooms.At(uint64(n * each))
}

// unpack sets a load's registers from the records of the running warps.
func (t *transfer) unpack(b *block, o *op, records unsafe.Pointer) {
	size, warps := int(t.element.Size), b.Hi-b.Lo
	pick := b.loops.Pick[log2(int(t.access.Size))][log2(size)]
	for i, dst := range o.Dst {
		v, from := b.target(dst), unsafe.Add(records, i*size)
		out := b.start(v)
		if t.packing == scalar.Widening {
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
		if t.packing == scalar.Widening && t.element.Signed {
			b.loops.Extend[log2(4)](b.start(v), out, nil, nil, warps)
		} else if t.packing == scalar.Widening {
			b.loops.Widen(b.start(v), out, nil, nil, warps)
		}
		b.settle(dst, v)
	}
}

// records returns what a store writes, from the first running lane on.
func (t *transfer) records(b *block, o *op) unsafe.Pointer {
	in := func(i int) unsafe.Pointer { return b.input(&b.regs[o.Src[i]]) }
	out, size := in(1), int(t.access.Size)
	if t.packing == scalar.InFields {
		w, warps, zip := b.worker, b.Hi-b.Lo, b.loops.Zip[log2(int(t.element.Size)):]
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
	return unsafe.Add(out, b.First%warpSize*size)
}

// transfer is a load or a store. A store's values follow its address in Src.
type transfer struct {
	access  access
	element element
	widths  []uint8 // of the registers
	movers  []scalar.Mover
	strong  bool
	packing scalar.Packing
}
