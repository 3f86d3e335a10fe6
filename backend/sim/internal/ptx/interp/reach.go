package interp

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// Every access to memory is checked by block.reach, for one lane; dense and
// eachBatch extend its answer to the other lanes in the same region.

// addressAt returns the address that one lane gives to an op.
func (b *block) addressAt(o *op, lane int) uint64 {
	v := b.addresses(o)
	return (b.lane(v, lane) + o.Offset) & classOnes[v.Class]
}

func (b *block) addresses(o *op) *value {
	if b.probe.on {
		return &b.probe.address
	}
	return &b.regs[o.Src[0]]
}

// regionAt returns the region that an address is meant for, and the address within its space.
func (b *block) regionAt(space syntax.Space, addr uint64, write bool, line int32) (*region, uint64) {
	if space == syntax.Generic {
		space, addr = ir.SpaceOf(addr)
	}
	switch space {
	case syntax.Shared:
		if addr &= math.MaxUint32; int(addr>>ir.RankShift) < len(b.cluster.blocks) {
			return &b.cluster.blocks[addr>>ir.RankShift].shared, addr
		}
		return &b.shared, addr
	case syntax.Local:
		return b.localMemory(b.frame.top), addr
	case syntax.Param:
		return &b.run.params, addr
	}
	return b.worker.spans.Near(addr, write, line), addr
}

// reach checks one lane's access, and returns its region and its offset there.
func (b *block) reach(a *access, o *op, lane int, given uint64) (*region, uint64, error) {
	r, addr := b.regionAt(a.Space, given, a.Write, o.Line)
	offset := addr - r.Base
	if offset < r.Size && a.Size <= r.Size-offset && addr&(a.Align-1) == 0 && (r.Writable || !a.Write) &&
		(!a.Atomic || r.Space < syntax.Local) || b.overhangs(a, o, lane, r, offset) {
		return r, offset, nil
	}
	space := a.Space
	if space == syntax.Generic {
		space, _ = ir.SpaceOf(given)
	}
	return nil, 0, b.accessFault(a, o, lane, r, watch.Access{Space: space, Address: addr, Size: int(a.Size), Write: a.Write})
}

func (b *block) accessFault(a *access, o *op, lane int, r *region, what watch.Access) *watch.Fault {
	f := b.fault(watch.IllegalAddress, o, lane, "")
	f.Access = &what
	switch {
	case what.Address&(a.Align-1) != 0:
		f.Kind = watch.MisalignedAddress
	case a.Atomic && what.Space >= syntax.Local:
		f.Kind, f.Detail = watch.InvalidAddressSpace, "the instruction needs global or shared memory"
	case what.Space == syntax.Param && a.Write:
		f.Detail = "a kernel's parameters are read-only"
	case what.Space >= syntax.Shared:
		f.Detail = fmt.Sprintf("its %d bytes start at %#x", r.Size, r.Base)
	}
	return f
}

// Poison is the byte that fresh shared and local memory hold.
const Poison = 0xcd

func (b *block) poison(p unsafe.Pointer, n int) {
	if n > 0 {
		b.loops.Fill(p, Poison*0x0101010101010101, alignUp(n, space.FillUnit))
	}
}

// localMemory returns the first top bytes of every thread's stack. The stack is
// made, and poisoned, only by blocks that touch it.
func (b *block) localMemory(top int) *region {
	if top > b.stack.Stride || !b.stackInUse {
		b.growStack(top)
	}
	b.stack.Size = uint64(top)
	return &b.stack
}

func (b *block) growStack(top int) {
	old, lanes := b.stack, b.warps*warpSize
	if top > old.Stride {
		stride := alignUp(max(top, min(2*old.Stride, maxStackBytes)), ir.MaxAccess)
		stride |= ir.MaxAccess // a power of two would put all lanes in a few sets of the cache
		b.stack = space.New(syntax.Local, 0, stride*lanes)
		b.stack.Stride, b.stackOffsets = stride, make([]uint32, lanes)
		for lane := range b.stackOffsets {
			b.stackOffsets[lane] = uint32(lane * stride)
		}
	}
	b.poison(b.stack.Data, b.stack.Stride*lanes)
	if b.stackInUse && old.Stride > 0 {
		for lane := range lanes {
			vector.Copy(b.stack.At(uint64(lane*b.stack.Stride)), old.At(uint64(lane*old.Stride)), old.Stride)
		}
	}
	b.stackInUse = true
}

// maxStackBytes bounds a thread's real stack, which also holds the parameters of calls.
const maxStackBytes = 2 * ir.MaxFrameBytes
