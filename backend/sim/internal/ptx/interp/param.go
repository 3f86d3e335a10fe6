package interp

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// pass moves the running threads' arguments or results to the running frame. Both frames lie below top.
func (b *block) pass(to, from side, top int) {
	for i := range min(len(to.places), len(from.places)) {
		dst, src := to.places[i], from.places[i]
		if b.taints != nil {
			b.followPass(to, from, dst, src)
		}
		if dst.Operand > 0 && src.Operand > 0 && dst.Size == src.Size {
			b.assign(to.operands[dst.Operand-1], &from.frame.regs[from.operands[src.Operand-1]])
			continue
		}
		b.spill(from, src, top)
		if size := min(dst.Size, src.Size); size > 0 {
			stack := b.localMemory(top)
			b.copyLanes(stack.At(uint64(to.frame.base+dst.Offset)), stack.At(uint64(from.frame.base+src.Offset)), size)
		}
		b.fill(to, dst, top)
	}
}

func (b *block) copyLanes(dst, src unsafe.Pointer, size int) {
	offsets, lanes := b.stackOffsets[b.Lo*warpSize:], b.active[b.Lo:b.Hi]
	switch size {
	case 4:
		vector.CopyLanes[[4]byte](dst, src, offsets, lanes)
	case 8:
		vector.CopyLanes[[8]byte](dst, src, offsets, lanes)
	case 16:
		vector.CopyLanes[[16]byte](dst, src, offsets, lanes)
	default:
		for lane := range lanes.All() {
			vector.Copy(unsafe.Add(dst, offsets[lane]), unsafe.Add(src, offsets[lane]), size)
		}
	}
}

// spill copies what is in a register to its place on the stack.
func (b *block) spill(s side, p ir.Place, top int) {
	if p.Operand > 0 {
		v := &s.frame.regs[s.operands[p.Operand-1]]
		b.load(v)
		b.moveOnStack(v, s.frame.base+p.Offset, top, true)
	}
}

// fill is the reverse, for the running frame.
func (b *block) fill(s side, p ir.Place, top int) {
	if p.Operand > 0 {
		r := s.operands[p.Operand-1]
		v := &b.temp[b.regs[r].Class]
		b.moveOnStack(v, s.frame.base+p.Offset, top, false)
		b.commit(r, v)
	}
}

func (b *block) moveOnStack(v *value, offset, top int, write bool) {
	mem, e := b.localMemory(top).At(uint64(offset)), element{Size: uint8(ir.LaneBytes[v.Class])}
	e.Mover(v.Class, write)(v.Warp(b.Lo), mem, b.stackOffsets[b.Lo*warpSize:], b.active[b.Lo:b.Hi])
}
