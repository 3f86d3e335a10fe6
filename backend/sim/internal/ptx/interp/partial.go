package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/taint"
)

// Some accesses count for only a part of their bytes: a vector load for the elements that
// are read, and an atomic that is widened from a byte or a half for those that it changes.

// widened reports whether an op of the running frame stands for a narrower access.
func (b *block) widened(o *op) bool {
	for f := b.frame; o.Widening == ir.WidenedByCaller && f.parent != nil; f = f.parent {
		o = f.site
	}
	return o.Widening == ir.Widened
}

// changes returns a bit for each byte that a lane's widened atomic may change.
func (b *block) changes(o *op, x *ir.Atomic, lane int) uint16 {
	bits := b.lane(&b.regs[o.Src[1]], lane)
	if x.Compares {
		bits ^= b.lane(&b.regs[o.Src[2]], lane)
	} else if x.Bitwise == '&' {
		bits ^= taint.Ones(8 * x.Size)
	}
	return taint.BytesOf(bits)
}

// replaces returns those to which it gives a value, whatever they held.
func (b *block) replaces(o *op, x *ir.Atomic, lane int) uint16 {
	switch bits := b.lane(&b.regs[o.Src[1]], lane); x.Bitwise {
	case '&':
		return taint.WholeBytes(bits ^ taint.Ones(8*x.Size))
	case '|':
		return taint.WholeBytes(bits)
	}
	expected := b.primed(o, lane)
	if expected == nil {
		return 0
	}
	set := taint.WholeBytes(expected.Bits)
	if next := b.regs[o.Src[2]].Taint.At(lane); next != nil {
		set = set&^taint.WholeBytes(next.Bits) | set&b.changes(o, x, lane)
	}
	return set
}

// overwrites reports whether the running lanes' atomic is a store of bytes, or leaves it to its first load to depend on them.
func (b *block) overwrites(o *op) bool {
	x, ok := o.Inst.(*ir.Atomic)
	if !ok || !b.widened(o) {
		return false
	}
	for lane := range b.active.All() {
		if !x.Compares && b.changes(o, x, lane)&^b.replaces(o, x, lane) != 0 {
			return false
		}
	}
	return true
}

// overhangs reports whether a lane's access is to the word that holds an allocation's last bytes, and counts only for those.
// Such a word is always backed: by the slack of an allocation or of shared memory, or by the page of host memory that it is in.
func (b *block) overhangs(a *access, o *op, lane int, r *region, offset uint64) bool {
	if !r.Device && (r.Space != syntax.Shared || a.Size > 4) || offset >= r.Size || (r.Base+offset)&(a.Align-1) != 0 || a.Write && !r.Writable || !b.widened(o) {
		return false
	}
	x, atomic := o.Inst.(*ir.Atomic)
	return !atomic || b.changes(o, x, lane)>>(r.Size-offset) == 0
}

// atEnd reports whether a lane's access overhangs, so that it fits in no batch.
func (b *block) atEnd(a *access, o *op, lane int) bool {
	r, offset, err := b.reach(a, o, lane, b.addressAt(o, lane))
	return err == nil && a.Size > r.Size-offset
}

// recordWidened tells the Recorder of one lane's widened access. To look at the word races with nothing.
func (b *block) recordWidened(a *access, o *op, lane int, r *region, offset uint64) {
	recorder, addr, part := b.worker.recorder, r.Base+offset, *a
	part.Size = min(a.Size, r.Size-offset)
	x, atomic := o.Inst.(*ir.Atomic)
	if !atomic {
		if recorder.Range(effect.Glance, addr, int(part.Size), 1) {
			b.blame(&part, o, lane, addr)
		}
		return
	}
	stores := effect.StrongStore
	if len(o.Dst) > 0 {
		stores = effect.Exchange
		recorder.Range(effect.Glance, addr, int(part.Size), 0)
	}
	replaced := b.replaces(o, x, lane)
	for lo, hi := range taint.Runs(replaced) {
		recorder.Range(stores, addr+uint64(lo), hi-lo, 1)
	}
	for lo, hi := range taint.Runs(b.changes(o, x, lane) &^ replaced) {
		if part.Size = uint64(hi - lo); recorder.Range(a.Recorded(), addr+uint64(lo), hi-lo, 1) {
			b.blame(&part, o, lane, addr+uint64(lo))
		}
	}
}

// read returns a bit for each byte of a lane's access that counts.
func readBytes(a *access, o *op) uint16 { return uint16(taint.Ones(int(a.Size))) &^ o.site.Unread }

// recordElements tells of a dense load of vectors, some of whose elements nothing reads.
func (b *block) recordElements(a *access, o *op, addr uint64, rows rowsOf) (suspect bool) {
	size := int(a.Size)
	for row := range rows.count {
		for lo, hi := range taint.Runs(readBytes(a, o)) {
			suspect = b.worker.recorder.Rows(a.Kind, addr+uint64(row*rows.pitch+lo), hi-lo, rows.times, size, rows.bytes/size) || suspect
		}
	}
	return suspect
}

// recordScatter tells of accesses at offsets from the start of a region.
func (b *block) recordScatter(a *access, o *op, r *region, offsets []uint32, lanes mask) (suspect bool) {
	if o.Unread == 0 {
		return b.worker.recorder.Scatter(a.Recorded(), r.Base, offsets, lanes, int(a.Size))
	}
	for lo, hi := range taint.Runs(readBytes(a, o)) {
		suspect = b.worker.recorder.Scatter(a.Kind, r.Base+uint64(lo), offsets, lanes, hi-lo) || suspect
	}
	return suspect
}
