package interp

import (
	"math"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/fuse"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// fusing is a worker's room for running traces.
type fusing struct {
	fuse.State
	fuse.Hints[*region]
	regions [fuse.MaxGroups]*region // by group
	results [ir.ClassCount][]value
	offsets []uint32 // by group and lane
}

// runFused is interpret for the first ops of a basic block, by traces where it can.
func (b *block) runFused(bb *basicBlock, end int) error {
	ops := bb.ops[:end]
	if bb.fused == nil || !b.fuses || b.taints != nil || b.parked {
		return b.interpret(ops)
	}
	for at, next := 0, bb.fused.First; ; {
		for next < end && !bb.fused.Pays(next, b.Hi-b.Lo+b.run.heat) {
			next = bb.fused.Skip(next)
		}
		if next >= end {
			return b.interpret(ops[at:])
		}
		if at < next {
			if err := b.dispatch(ops[at:next]); err != nil {
				return err
			}
		}
		switch {
		case b.rest != nil:
			b.rest = ops[next-len(b.rest):]
			return nil
		case b.taints != nil:
			return b.follow(ops[next:])
		case next > 0 && b.suspend(ops[next:]):
			return nil
		}
		var err error
		if at, next, err = b.tryTraces(bb, next); err != nil {
			return err
		}
		if b.taints != nil {
			return b.follow(ops[at:])
		}
	}
}

// tryTraces runs some ops from one on. It returns the first that it has not run, and where to try again.
func (b *block) tryTraces(bb *basicBlock, at int) (end, next int, err error) {
	const startup = 4 // what a dispatch costs, in warps
	f := b.worker.fusing
	if f == nil {
		f = new(fusing)
		b.worker.fusing = f
	}
	f.Cover(b.extent, b.planes, b.xs, b.ys, b.First, b.Last)
	f.Gaps = !b.Contiguous && !b.Boxed
	for {
		for t := bb.fused.Oldest(at); t != nil; t = t.Younger() {
			switch {
			case t.Watched != b.watched || !b.feed(f, t):
			case t.Idle():
				return at, t.Next, nil
			case t.Prepare(&f.State, b):
				end, err = b.runTrace(f, bb, at, t)
				return end, t.Next, err
			}
		}
		if !bb.fused.Warm(at, startup+b.run.heat+b.Hi-b.Lo) || !bb.fused.Compile(at, f.Shape, b.watched, b) {
			return at, bb.fused.Skip(at), nil
		}
	}
}

// feed gives a trace its inputs, if they are of the kinds that it is for.
func (b *block) feed(f *fusing, t *fuse.Trace) bool {
	if f.Fit(t); len(f.results[0]) < len(t.Outputs) {
		for class := range f.results {
			f.results[class] = append(f.results[class], slices.Repeat([]value{{Class: ir.Class(class), Varying: true}}, len(t.Outputs))...)
		}
	}
	for _, in := range t.Inputs {
		switch v := &b.regs[in.Reg]; {
		case v.Varying != in.Varying:
			return false
		case t.Idle():
		case v.Varying:
			f.Frame.Point(avx.Arg(in.At), unsafe.Pointer(unsafe.SliceData(v.Lanes)))
		default:
			f.Values[in.At] = v.Value
		}
	}
	return true
}

// Register implements [fuse.Machine].
func (b *block) Register(r ir.Reg) (affine.Value, bool) { return b.regs[r].Value, b.regs[r].Varying }

// Reach implements [fuse.Machine].
func (b *block) Reach(group int, in syntax.Space, line int32, addr, n uint64) unsafe.Pointer {
	r := &b.shared
	if in != syntax.Shared || addr-r.Base >= r.Size {
		r, addr = b.regionAt(in, addr, false, line)
	}
	if offset := addr - r.Base; offset < r.Size && n <= r.Size-offset && r.Stride == 0 {
		b.worker.fusing.regions[group] = r
		return r.At(offset)
	}
	return nil
}

// runTrace returns the first op that it has not run.
func (b *block) runTrace(f *fusing, bb *basicBlock, at int, t *fuse.Trace) (end int, err error) {
	var hints *fuse.Hint[*region]
	if t.Gathers {
		if hints = f.Of(t); !b.aim(f, t, hints) {
			return b.learn(bb, at, t, hints)
		}
	}
	for _, out := range t.Outputs {
		if out.Varying {
			f.Frame.Point(avx.Arg(out.At), unsafe.Pointer(&b.storage(b.output(f, t, out))[0]))
		}
	}
	if !t.Run(&f.State, b.active, b.xs, b.ys, b.First, b.Last) {
		return b.learn(bb, at, t, f.Of(t))
	}
	if hints != nil {
		hints.Served()
	}
	if b.watched && len(t.Loads) > 0 {
		if load := b.tellLoads(f, bb, t); load >= 0 {
			b.probe.replayed = &bb.ops[load]
			end, err = b.step(bb.ops, at, load+1, nil)
			b.probe.replayed = nil
			return end, err
		}
	}
	for _, out := range t.Outputs {
		if !out.Varying {
			b.setAffine(out.Reg, f.Values[out.At])
		} else if v := b.output(f, t, out); v != &b.regs[out.Reg] {
			b.commit(out.Reg, v)
		} else {
			v.Varying = true
		}
	}
	return t.End, nil
}

// output returns where a trace builds a register: in place, if it may.
func (b *block) output(f *fusing, t *fuse.Trace, out fuse.Port) *value {
	if t.Certain && !b.needed(out.Reg) {
		return &b.regs[out.Reg]
	}
	return &f.results[out.Class][out.Slot]
}

// step interprets ops one by one, with no interrupt, until one brings taints.
func (b *block) step(ops []op, at, end int, before func(int)) (int, error) {
	for ; at < end && b.taints == nil; at++ {
		if before != nil {
			before(at)
		}
		if err := b.dispatch(ops[at : at+1]); err != nil {
			return at, err
		}
	}
	return at, nil
}

// aim gives each of a trace's gathers the memory that it read last.
func (b *block) aim(f *fusing, t *fuse.Trace, hints *fuse.Hint[*region]) bool {
	lanes := len(b.xs)
	if b.watched && len(f.offsets) < len(t.Groups)*lanes {
		f.offsets = make([]uint32, len(t.Groups)*lanes)
	}
	for i := range t.Groups {
		g, h := &t.Groups[i], &hints.Groups[i]
		if !g.Gather {
			continue
		}
		r := h.Span
		if h.Space > ir.Device { // it is the block's own
			r, _ = b.regionAt(h.Space, b.shared.Base, false, 0)
			h.Window = fuse.Window{Base: h.Bias + r.Base, Size: r.Size, Data: r.Data, Stacks: b.stackOffsets}
		}
		if f.regions[i] = r; !f.Aim(g, &h.Window) || !r.Current() {
			return false
		}
		if g.Offsets != 0 {
			f.Frame.Point(g.Offsets, unsafe.Pointer(&f.offsets[i*lanes]))
		}
	}
	return true
}

// learn interprets a trace that has failed, and notes where its gathers read.
func (b *block) learn(bb *basicBlock, at int, t *fuse.Trace, hints *fuse.Hint[*region]) (int, error) {
	group := 0
	defer hints.Failed(bb.fused, at, t)
	return b.step(bb.ops, at, t.End, func(i int) {
		if group == len(t.Groups) || t.Groups[group].Op != i {
			return
		}
		if g, o := &t.Groups[group], &bb.ops[i]; g.Gather {
			lo, hi := uint64(math.MaxUint64), uint64(0)
			for lane := range b.active.All() {
				addr := b.lane(&b.regs[o.Src[0]], lane)
				if lo, hi = min(lo, addr+uint64(g.Lo)), max(hi, addr+uint64(g.Hi)); hints.Groups[group].Size == 0 {
					break // it has yet to be tried, so any lane will do
				}
			}
			hints.Learn(group, g, lo, hi, func(addr uint64) (*region, fuse.Window) {
				r := b.worker.spans.Near(addr, false, o.Line)
				return r, fuse.Window{Base: r.Base, Size: r.Size, Data: r.Data}
			})
		}
		group++
	})
}
