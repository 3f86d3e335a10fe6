package interp

import (
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

// These tell a cluster's MemorySink what its threads do.

// connect makes the cluster's sinks.
func (c *cluster) connect() {
	r := c.run
	about := &effect.Cluster{
		Kernel: r.kernel.Name, Tiling: r.layout.Tiling, Grid: r.layout.Tiles, Threads: r.layout.Shape, X: r.layout.Xs, Y: r.layout.Ys,
		Global: r.launch.Extent != nil, Lockstep: r.instance.Program.SM < 70, Plain: r.instance.Program.Plain, AsyncProxy: r.plan.AsyncProxy,
	}
	if r.plan.UsesReserved {
		about.Reserved = ir.ReservedShared
	}
	for _, b := range c.blocks {
		about.Shared = append(about.Shared, effect.Memory{Address: b.shared.Base, Bytes: b.shared.Slice(0, alignUp(int(b.shared.Size), 4))})
	}
	c.sink, c.barrierSink = r.launch.Sinks.Cluster(about)
	c.ids = make([]cu.Dim3, len(c.blocks))
	for _, b := range c.blocks {
		if b.sink, b.watched = c.sink, true; b.sink != nil {
			b.access = &effect.Access{Threads: effect.Threads{Rank: b.rank}, Data: make([]effect.Column, len(ir.Transfer{}.Widths))}
		}
	}
}

// announce tells the sinks that new blocks begin.
func (c *cluster) announce() {
	for rank, b := range c.blocks {
		c.ids[rank] = b.id
	}
	if c.sink != nil {
		c.sink.Begin(c.ids)
	}
	if c.barrierSink != nil {
		c.barrierSink.Begin(c.ids)
	}
}

// threads returns the running threads.
func (b *block) threads() effect.Threads {
	return effect.Threads{Rank: b.rank, Warp: b.Lo, Lanes: b.active[b.Lo:b.Hi]}
}

// thread returns one thread, until the next call.
func (b *block) thread(lane int) effect.Threads {
	b.worker.lanes[0] = 1 << (lane % warpSize)
	return effect.Threads{Rank: b.rank, Warp: lane / warpSize, Lanes: b.worker.lanes[:]}
}

// synchronize reports that some of the block's threads release or acquire.
func (b *block) synchronize(lanes mask, kind effect.SyncKind, id int, how effect.Ordering) {
	if b.sink != nil {
		b.sink.Synchronize(effect.Threads{Rank: b.rank, Lanes: lanes}, effect.SyncObject{Kind: kind, ID: uint64(id)}, how)
	}
}

// syncWarps reports that the running threads have met those that they name among party.
func (b *block) syncWarps(named *value, party mask) {
	t := b.threads()
	if named.Uniform() && named.Base == math.MaxUint32 && b.Count == len(t.Lanes)*warpSize {
		b.sink.SyncWarps(t)
		return
	}
	rest := b.pending[b.Lo:b.Hi]
	copy(rest, t.Lanes)
	for t.Lanes = b.hits[b.Lo:b.Hi]; rest.First() >= 0; rest.Remove(t.Lanes) {
		for i, m := range rest {
			if w := b.Lo + i; m != 0 { // a member that has exited did so before the others went on
				m = uint32(b.lane(named, w*warpSize+lowest(m)))&(party[w]|^b.alive[w]) | m&-m
			}
			t.Lanes[i] = m
		}
		b.sink.SyncWarps(t)
	}
}

// newAccess begins the report of an access by some lanes, which start at warp lo.
func (b *block) newAccess(a *access, o *op, r *region, lo int, lanes mask) *effect.Access {
	e := b.access
	e.Warp, e.Lanes, e.At, e.Owner = lo, lanes, o.site, int(r.Base>>ir.RankShift)
	e.Kind, e.Blind, e.Async, e.Size, e.Count = a.Kind, a.Blind || a.Atomic && b.overwrites(o), a.Async, int(a.Size), 1
	e.Affine.Valid, e.Rows.Count, e.Lands, e.Data, e.Orders = false, 0, false, e.Data[:0], a.Strong && b.orders(a, r)
	if e.Offsets != nil || e.Unchanged != nil { // to store a pointer is dearer than to look
		e.Offsets, e.Unchanged = nil, nil
	}
	if a.Strong && !a.Atomic {
		e.Kind = space.KindOf(a.Write, true)
	}
	if r.Space == syntax.Global {
		describeGlobal(e, a, r)
	} else if e.Global.Bytes != nil {
		e.Global.Bytes = nil
	}
	b.unfinished = e.Orders || e.Kind == effect.Store && r.Space == syntax.Global
	if a.Stored != 0 {
		e.Data = e.Data[:len(o.Src)-1]
		for i, src := range o.Src[1:] {
			v, c := &b.regs[src], &e.Data[i]
			b.load(v)
			c.Size, c.Stride = int(a.Stored), ir.LaneBytes[v.Class]
			c.Bytes = unsafe.Slice((*byte)(v.Warp(lo)), len(lanes)*warpSize*c.Stride)
		}
	}
	return e
}

// small reports whether a step between shared addresses is too short to wrap around.
func small(step uint64) bool { return step+2*maxSharedBytes < 4*maxSharedBytes }

// reportRows reports a dense access by the running lanes.
func (b *block) reportRows(a *access, o *op, addr *value, r *region, offset, bytes, pitch, count int) {
	e, dy := b.newAccess(a, o, r, b.Lo, b.active[b.Lo:b.Hi]), addr.DY
	if r.Space == syntax.Shared && !small(dy) { // then the lanes are in one row
		dy = 0
	}
	e.Affine = effect.AffineOffsets{Valid: true, First: int32(offset), DX: int32(addr.DX), DY: int32(dy)}
	e.Rows.Offset, e.Rows.Bytes, e.Rows.Pitch, e.Rows.Count = offset, bytes, pitch, count
	b.report(e, o)
}

// reportBatch reports a batch whose offsets are relative to its region.
func (b *block) reportBatch(a *access, o *op, part *batch) {
	e, addr := b.newAccess(a, o, part.region, part.lo, part.lanes), b.addresses(o)
	if e.Offsets = part.offsets; !addr.Varying && (part.region.Space == syntax.Global || small(addr.DX) && small(addr.DY)) {
		e.Affine = effect.AffineOffsets{Valid: true, First: int32(part.offsets[part.lanes.First()]), DX: int32(addr.DX), DY: int32(addr.DY)}
		e.Rows = b.fields(a, o, part)
	}
	b.report(e, o)
}

// reportLane reports a batch of one lane.
func (b *block) reportLane(a *access, o *op, part *batch) {
	e := b.newAccess(a, o, part.region, part.lo, part.lanes)
	e.Affine = effect.AffineOffsets{Valid: true, First: int32(uintptr(part.mem) - uintptr(part.region.Data))}
	b.report(e, o)
}

// reportRun reports some of a bulk copy's global memory, with the data if it writes.
func (t thread) reportRun(a *access, r *region, run tensormap.Run, data []byte) {
	if t.reports(a, r) {
		t.reportOne(a, r, int(run.Addr-r.Base), run.Bytes, data)
	}
}

// reportOne reports a thread's access to a range.
func (t thread) reportOne(a *access, r *region, offset, bytes int, data []byte) {
	me, skew := t.thread(t.lane), offset|bytes|ir.MaxAccess
	e := t.newAccess(a, t.op, r, me.Warp, me.Lanes)
	e.Size, e.Count, e.Lands = skew&-skew, bytes/(skew&-skew), data != nil
	if e.Affine = (effect.AffineOffsets{Valid: true, First: int32(offset)}); e.Lands && a.Kind == effect.Store {
		e.Data = append(e.Data, effect.Column{Bytes: data, Size: bytes})
	}
	t.sink.Access(e)
}

func (b *block) report(e *effect.Access, o *op) {
	switch p := &b.probe; {
	case p.replayed == o:
		b.trace(o, p.traces)
		p.traces = nil
	case p.replayed != nil:
	case p.on:
		p.traces = b.sink.Access(e)
		p.tripped = p.tripped || len(p.traces) > 0
	default:
		if traces := b.sink.Access(e); len(traces) > 0 {
			b.trace(o, traces)
		}
	}
}
