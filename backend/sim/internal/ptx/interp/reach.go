package interp

import (
	"fmt"
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// Every access to memory is checked by block.reach, for one lane; dense and
// eachBatch extend its answer to the other lanes in the same region.

// addressAt returns the address that one lane gives to an op.
func (b *block) addressAt(o *op, lane int) uint64 {
	v := b.addresses(o)
	return (b.lane(v, lane) + o.Offset) & classOnes[v.class]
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
	return b.worker.span(addr, write, int(line)), addr
}

// reach checks one lane's access, and returns its region and its offset there.
func (b *block) reach(a *access, o *op, lane int, given uint64) (*region, uint64, error) {
	r, addr := b.regionAt(a.space, given, a.write, o.Line)
	offset := addr - r.base
	if offset < r.size && a.size <= r.size-offset && addr&(a.align-1) == 0 && (r.writable || !a.write) &&
		(!a.atomic || r.space < syntax.Local) || b.overhangs(a, o, lane, r, offset) {
		return r, offset, nil
	}
	space := a.space
	if space == syntax.Generic {
		space, _ = ir.SpaceOf(given)
	}
	return nil, 0, b.accessFault(a, o, lane, r, watch.Access{Space: space, Address: addr, Size: int(a.size), Write: a.write})
}

func (b *block) accessFault(a *access, o *op, lane int, r *region, what watch.Access) *watch.Fault {
	f := b.fault(watch.IllegalAddress, o, lane, "")
	f.Access = &what
	switch {
	case what.Address&(a.align-1) != 0:
		f.Kind = watch.MisalignedAddress
	case a.atomic && what.Space >= syntax.Local:
		f.Kind, f.Detail = watch.InvalidAddressSpace, "the instruction needs global or shared memory"
	case what.Space == syntax.Param && a.write:
		f.Detail = "a kernel's parameters are read-only"
	case what.Space >= syntax.Shared:
		f.Detail = fmt.Sprintf("its %d bytes start at %#x", r.size, r.base)
	}
	return f
}

// span returns the region of device memory around addr, or an empty one.
func (w *worker) span(addr uint64, write bool, line int) *region {
	near := &w.spans.byLine[line&31]
	if *near == nil || !(*near).holds(addr, write) {
		*near = w.farSpan(addr, write)
	}
	return *near
}

func (w *worker) farSpan(addr uint64, write bool) *region {
	const mostSlots = 1 << 14
	c := &w.spans
	if r := *c.slot(addr); r != nil && r.holds(addr, write) {
		return r
	}
	if c.misses++; c.misses > 2*len(c.byAddress) && len(c.byAddress) < mostSlots {
		c.byAddress = make([]*region, 8*len(c.byAddress))
	}
	r := w.fetchSpan(addr, write)
	*c.slot(addr) = r
	return r
}

func (w *worker) fetchSpan(addr uint64, write bool) *region {
	if addr>>ir.WindowShift != 0 {
		return &w.run.workspace
	}
	uses := w.run.usesAt(addr) // the sinks need the same spans throughout, if they are to hear of the memory
	base, data, stale, ok := w.run.env.Span(addr, launch.Want{Write: write, Wide: w.run.launch.Extent == nil || uses == ir.Loads || uses == ir.Updates})
	if !ok {
		return new(region)
	}
	// Offsets into a region must fit in 31 bits.
	const most = 1 << 30
	if start := addr &^ (most - 1); start > base {
		base, data = start, data[start-base:]
	}
	data = data[:min(uint64(len(data)), most-base%most)]
	l := &w.run.launch
	exclusive := write && l.Workers == 1 && l.Exclusive != nil && l.Exclusive(addr)
	return &region{exclusive: exclusive, space: syntax.Global, base: base, size: uint64(len(data)), data: unsafe.Pointer(unsafe.SliceData(data)), writable: write, device: true, stale: stale, uses: uses}
}

// Poison is the byte that fresh shared and local memory hold.
const Poison = 0xcd

func (b *block) poison(p unsafe.Pointer, n int) {
	if n > 0 {
		b.loops.Fill(p, Poison*0x0101010101010101, alignUp(n, fillUnit))
	}
}

// localMemory returns the first top bytes of every thread's stack. The stack is
// made, and poisoned, only by blocks that touch it.
func (b *block) localMemory(top int) *region {
	if top > b.stack.stride || !b.stackInUse {
		b.growStack(top)
	}
	b.stack.size = uint64(top)
	return &b.stack
}

func (b *block) growStack(top int) {
	old, lanes := b.stack, b.warps*warpSize
	if top > old.stride {
		stride := alignUp(max(top, min(2*old.stride, maxStackBytes)), ir.MaxAccess)
		stride |= ir.MaxAccess // a power of two would put all lanes in a few sets of the cache
		b.stack = newRegion(syntax.Local, 0, stride*lanes)
		b.stack.stride, b.stackOffsets = stride, make([]uint32, lanes)
		for lane := range b.stackOffsets {
			b.stackOffsets[lane] = uint32(lane * stride)
		}
	}
	b.poison(b.stack.data, b.stack.stride*lanes)
	if b.stackInUse && old.stride > 0 {
		for lane := range lanes {
			vector.Copy(b.stack.at(uint64(lane*b.stack.stride)), old.at(uint64(lane*old.stride)), old.stride)
		}
	}
	b.stackInUse = true
}

// maxStackBytes bounds a thread's real stack, which also holds the parameters of calls.
const maxStackBytes = 2 * ir.MaxFrameBytes
