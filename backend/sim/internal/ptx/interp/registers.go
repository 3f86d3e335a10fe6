package interp

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/register"
)

// storage returns v's lanes, whatever they hold.
func (b *block) storage(v *value) []uint32 {
	if v.Lanes == nil {
		v.Lanes = b.stock.Take(v.Class, b.warps)
	}
	return v.Lanes
}

// loaded reports whether v's lanes are valid for the running warps.
func (b *block) loaded(v *value) bool { return v.Varying || int(v.Hi) >= b.Hi && int(v.Lo) <= b.Lo }

// load makes them so.
func (b *block) load(v *value) {
	if !b.loaded(v) {
		b.expand(v, b.Lo, b.Hi)
	}
}

// start points to the lanes of the first running warp.
func (b *block) start(v *value) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(v.Lanes)), b.Skip[v.Class&3])
}

// input is load followed by start.
func (b *block) input(v *value) unsafe.Pointer {
	b.load(v)
	return b.start(v)
}

// expand writes v's affine value into its lanes for at least the warps from lo to hi.
func (b *block) expand(v *value, lo, hi int) {
	if int(v.Lo) <= lo && int(v.Hi) >= hi {
		return
	}
	if v.Hi > 0 {
		lo, hi = min(lo, int(v.Lo)), max(hi, int(v.Hi))
	}
	v.Lo, v.Hi = uint8(lo), uint8(hi)
	b.storage(v)
	n := hi - lo
	switch xs, ys := &b.xs[lo*warpSize], &b.ys[lo*warpSize]; {
	case v.Class == ir.ClassPred:
		mask(v.Lanes[lo:hi]).Fill(-uint32(v.Base))
	case v.Uniform() && v.Class == ir.ClassWord:
		b.loops.Fill(v.Warp(lo), v.Base<<32|v.Base, n*warpSize*4)
	case v.Uniform():
		b.loops.Fill(v.Warp(lo), v.Base, n*warpSize*8)
	case v.Class == ir.ClassWord:
		b.loops.Ramp32(v.Warp(lo), unsafe.Pointer(xs), unsafe.Pointer(ys), v.Base, v.DX, v.DY, n)
	default:
		b.loops.Ramp64(v.Warp(lo), unsafe.Pointer(xs), unsafe.Pointer(ys), v.Base, v.DX, v.DY, n)
	}
}

// lane returns the value of one lane.
func (b *block) lane(v *value, lane int) uint64 {
	switch {
	case !v.Varying:
		return v.At(b.xs[lane], b.ys[lane]) & classOnes[v.Class]
	case v.Class == ir.ClassWord:
		return uint64(v.Lanes[lane])
	case v.Class == ir.ClassWide:
		return v.Wides(lane / warpSize)[lane%warpSize]
	}
	return bit(mask(v.Lanes).Has(lane))
}

// readWarp returns one running warp of v, in buf or in place.
func (b *block) readWarp(v *value, w int, buf *warpValues) *warpValues {
	b.load(v)
	switch v.Class {
	case ir.ClassWide:
		return v.Wides(w)
	case ir.ClassWord:
		b.loops.Widen(unsafe.Pointer(buf), v.Warp(w), nil, nil, 1)
	default:
		for i := range buf {
			buf[i] = uint64(v.Lanes[w] >> i & 1)
		}
	}
	return buf
}

// writeWarp sets one warp of a result.
func (b *block) writeWarp(v *value, w int, from *warpValues) {
	switch v.Class {
	case ir.ClassWide:
		*v.Wides(w) = *from
	case ir.ClassWord:
		b.loops.Truncate(v.Warp(w), unsafe.Pointer(from), nil, nil, 1)
	default:
		var word uint32
		for i, x := range from {
			word |= uint32(x&1) << i
		}
		v.Lanes[w] = word
	}
}

// scratch returns the nth temporary of a class.
func (b *block) scratch(c ir.Class, n int) *value {
	if n == 0 {
		return &b.temp[c]
	}
	for len(b.temps[c]) < n {
		b.temps[c] = append(b.temps[c], &value{Class: c, Varying: true})
	}
	v := b.temps[c][n-1]
	b.storage(v)
	return v
}

// result returns the temporary in which to build an op's nth destination.
func (b *block) result(o *op, n int) *value { return b.scratch(b.regs[o.Dst[n]].Class, n) }

// commit gives the running lanes of register r the values in a temporary. Unless
// other threads still need r, the two just trade storage.
func (b *block) commit(r ir.Reg, from *value) {
	v := &b.regs[r]
	if b.needed(r) {
		b.merge(v, from)
		return
	}
	v.Lanes, from.Lanes, v.Varying = from.Lanes, b.storage(v), true
}

// target returns where to build register r by a loop that may overwrite its
// sources, which are loaded: in r itself if it can be. Finish with b.settle.
func (b *block) target(r ir.Reg) *value {
	v := &b.regs[r]
	if b.needed(r) {
		return &b.temp[v.Class]
	}
	b.storage(v)
	return v
}

func (b *block) settle(r ir.Reg, built *value) {
	if v := &b.regs[r]; built == v {
		v.Varying = true
	} else {
		b.merge(v, built)
	}
}

// commitResults commits all of an op's results.
func (b *block) commitResults(o *op) {
	for n, r := range o.Dst {
		b.commit(r, b.result(o, n))
	}
}

// merge copies the running lanes of from into v, and keeps v's other lanes.
func (b *block) merge(v, from *value) {
	src := b.input(from)
	if !v.Varying {
		b.expand(v, 0, b.warps)
		v.Varying = true
	}
	dst, active := v.Warp(b.Lo), unsafe.Pointer(&b.active[b.Lo])
	switch v.Class {
	case ir.ClassWord:
		b.loops.Select32(dst, src, dst, active, b.Hi-b.Lo)
	case ir.ClassWide:
		b.loops.Select64(dst, src, dst, active, b.Hi-b.Lo)
	default:
		for w := b.Lo; w < b.Hi; w++ {
			v.Lanes[w] ^= (v.Lanes[w] ^ from.Lanes[w]) & b.active[w]
		}
	}
}

// setAffine gives the running lanes of register r an affine value.
func (b *block) setAffine(r ir.Reg, s affine.Value) {
	if b.needed(r) {
		b.mergeAffine(&b.regs[r], s)
	} else {
		b.regs[r].Set(s)
	}
}

func (b *block) mergeAffine(v *value, s affine.Value) {
	if v.Varying || v.Value != s {
		from := value{Value: s, Class: v.Class, Lanes: b.scratch(v.Class, 0).Lanes}
		b.merge(v, &from)
	}
}

// assign gives the running lanes of register r the value of another.
func (b *block) assign(r ir.Reg, from *value) {
	switch v := &b.regs[r]; {
	case v == from:
	case !from.Varying:
		b.setAffine(r, from.Value)
	case b.needed(r):
		b.merge(v, from)
	default:
		n := register.WarpWords[v.Class]
		copy(b.storage(v)[b.Lo*n:b.Hi*n], from.Lanes[b.Lo*n:])
		v.Varying = true
	}
}

// needed reports whether a write to r must spare the lanes that are not running.
func (b *block) needed(r ir.Reg) bool { return b.diverged && b.keep.Has(r) }

// recoverAffine makes a varying register affine, if its running lanes turn out to be. An
// index that was taken apart and put together again, or passed to a function, often is.
func (b *block) recoverAffine(r ir.Reg) {
	const fewLanes = 16
	if b.Count < fewLanes || !b.Contiguous || int(r) >= len(b.frame.fn.Classes) || b.needed(r) {
		return
	}
	v, x, y := &b.regs[r], b.FirstX, b.FirstY
	first, nextRow := b.lane(v, b.First), b.First-int(x)+b.run.layout.Shape.X
	var s affine.Value
	if nextRow > b.First+1 {
		s.DX = b.lane(v, b.First+1) - first
	}
	if nextRow <= b.Last {
		s.DY = b.lane(v, nextRow) - (first - s.DX*uint64(x))
	}
	equal := b.loops.Equal64
	if s.Base = first - s.At(x, y); v.Class == ir.ClassWord {
		s, equal = s.Word(), b.loops.Equal32
	}
	guess := value{Value: s, Class: v.Class, Lanes: b.temp[v.Class].Lanes}
	if b.lane(&guess, b.Last) != b.lane(v, b.Last) {
		return
	}
	same := &b.temp[ir.ClassPred]
	equal(b.start(same), b.input(&guess), b.start(v), nil, b.Hi-b.Lo)
	if b.active[b.Lo:b.Hi].Within(same.Lanes[b.Lo:]) {
		v.Set(s)
	}
}

// board returns the temporary in which threads in different places show their
// values. It comes after those that hold the results of any op.
func (b *block) board(c ir.Class) *value {
	const mostResults = 8
	return b.scratch(c, mostResults)
}
