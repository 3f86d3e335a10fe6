package interp

import (
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/fuse"
)

// probe is how far the checks have heard of a trace's loads. One that gives them reason to follow its value is run again by the interpreter.
type probe struct {
	on, tripped bool
	address     value
	replayed    *op // while that happens, the load
	traces      []effect.Trace
}

// tellLoads tells the checks of a trace's loads. It stops at any whose value they want followed, and returns its op or else -1.
func (b *block) tellLoads(f *fusing, bb *basicBlock, t *fuse.Trace) int {
	p := &b.probe
	p.on, p.tripped, p.traces = true, false, nil
	var suspects, done uint32 // by group
	for _, l := range t.Loads {
		if done>>l.Group&1 != 0 {
			continue
		}
		g, o, r := &t.Groups[l.Group], &bb.ops[l.Op], f.regions[l.Group]
		a := &o.executor.(*transfer).access
		if p.address.Class, p.address.Varying = b.regs[o.Src[0]].Class, g.Address < 0; g.Address >= 0 {
			p.address.Value = f.Values[g.Address]
		}
		if l.Leads && r.Device && b.worker.recorder != nil && b.recordGroup(f, g, l.Group) {
			suspects |= 1 << l.Group
		}
		for lane := b.First; suspects>>l.Group&1 != 0 && lane <= b.Last; lane++ {
			addr := p.address.At(b.xs[lane], b.ys[lane]) + o.Offset
			if g.Gather {
				addr = r.Base + uint64(f.offsets[l.Group*len(b.xs)+lane]) + uint64(l.Skip)
			}
			if b.active.Has(lane) && b.blame(a, o, lane, addr) {
				break
			}
		}
		switch {
		case !b.reports(a, r):
			done |= ^suspects & (1 << l.Group)
		case g.Gather:
			b.reportBatch(a, o, b.moved(b.gathered(f, l.Group), l.Skip))
		default:
			offset := (p.address.At(b.FirstX, b.FirstY) + o.Offset - r.Base) & math.MaxUint32
			if rows, ok := b.rowsAt(a, p.address.Value); ok {
				b.reportRows(a, o, &p.address, r, int(offset), rows.bytes, rows.pitch, rows.count)
			} else {
				b.reportBatch(a, o, b.ramped(r, offset))
			}
		}
		if p.tripped {
			p.on = false
			return l.Op
		}
	}
	p.on = false
	return -1
}

// recordGroup tells the Recorder of all a group's loads at once.
func (b *block) recordGroup(f *fusing, g *fuse.Group, index int) (suspect bool) {
	to, r, addr := b.worker.recorder, f.regions[index], &b.probe.address
	first, dx, dy := addr.At(b.FirstX, b.FirstY)+uint64(g.Lo), int(addr.DX), int(addr.DY)
	var part *batch
	for _, run := range g.Runs {
		var some bool
		switch at := first + uint64(run.Skip); {
		case g.Gather:
			part = b.gathered(f, index)
			some = to.Scatter(effect.Load, r.Base+uint64(run.Skip), part.offsets, part.lanes, run.Size)
		case addr.Flat():
			some = to.Range(effect.Load, at, run.Size, 1)
		case b.inLine(&addr.Value):
			some = to.Rows(effect.Load, at, run.Size, 1, dx, b.Count)
		case b.Boxed && dx >= 0 && dx <= run.Size:
			some = to.Rows(effect.Load, at, (b.Width-1)*dx+run.Size, 1, dy, b.Height)
		default:
			if part == nil {
				part = b.ramped(r, first-r.Base)
			}
			some = to.Scatter(effect.Load, r.Base+uint64(run.Skip), part.offsets, part.lanes, run.Size)
		}
		suspect = suspect || some
	}
	return suspect
}

// gathered returns the batch of a gather's lowest bytes.
func (b *block) gathered(f *fusing, group int) *batch {
	b.batch = batch{f.regions[group], nil, b.Lo, b.active[b.Lo:b.Hi], f.offsets[group*len(b.xs):][b.Lo*warpSize : b.Hi*warpSize]}
	return &b.batch
}

// ramped returns the batch of the probe's address, whose first lane is at offset.
func (b *block) ramped(r *region, offset uint64) *batch {
	part, addr, first := &b.batch, &b.probe.address, b.Lo*warpSize
	*part = batch{r, r.Data, b.Lo, b.active[b.Lo:b.Hi], b.offsets[:(b.Hi-b.Lo)*warpSize]}
	base := offset - addr.DX*uint64(b.FirstX) - addr.DY*uint64(b.FirstY)
	b.loops.Ramp32(unsafe.Pointer(&part.offsets[0]), unsafe.Pointer(&b.xs[first]), unsafe.Pointer(&b.ys[first]), base, addr.DX, addr.DY, b.Hi-b.Lo)
	return part
}

// moved adds to the offsets of a batch.
func (b *block) moved(part *batch, by int32) *batch {
	if n := len(part.lanes); by != 0 {
		out := unsafe.Pointer(&b.offsets[0])
		b.loops.Fill(out, uint64(by)<<32|uint64(by), 4*warpSize*n)
		b.loops.Add32(out, out, unsafe.Pointer(&part.offsets[0]), nil, n)
		part.offsets = b.offsets[:n*warpSize]
	}
	return part
}
