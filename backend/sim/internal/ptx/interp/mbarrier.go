package interp

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/async"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

type mbarrierOp struct {
	ir.Mbarrier
	access access
}

func newMbarrier(m ir.Mbarrier) *mbarrierOp {
	x := &mbarrierOp{m, space.Plain(m.Space, 8, !m.Tests())}
	if m.Tests() {
		x.access.Kind = effect.StrongLoad
	} else if m.Action != collective.Init {
		x.access.Kind = effect.Reduce
	}
	return x
}

const strayMbarrier = "an mbarrier must be in shared memory"

func (x *mbarrierOp) exec(b *block, o *op) error {
	var stray error
	w := b.worker
	w.awaited = w.awaited[:0]
	err := b.eachBatch(&x.access, o, func(part *batch) {
		if part.region.Space != syntax.Shared {
			stray = cmp.Or(stray, error(b.fault(watch.InvalidAddressSpace, o, part.lo*warpSize+part.lanes.First(), strayMbarrier)))
			return
		}
		for i, lanes := range part.lanes {
			if lanes != 0 {
				x.updateWarp(b, o, part, i)
			}
		}
	})
	for _, bar := range w.awaited { // the wait that has failed is the last moment
		if c := b.cluster; bar.Settle() && !c.awaited {
			c.pollRounds = 0
		}
		b.reportPhase(bar)
	}
	if err = cmp.Or(stray, err); err == nil {
		b.commitResults(o)
	}
	return err
}

// updateWarp serves the ith warp of a batch. An arrival is a release, and a successful test an acquire.
func (x *mbarrierOp) updateWarp(b *block, o *op, part *batch, i int) {
	w, r, offsets, out := part.lo+i, part.region, part.offsets[i*warpSize:], &b.worker.staging[0]
	if len(o.Dst) > 0 { // other batches may have results in this warp
		out = b.readWarp(b.result(o, 0), w, out)
	}
	for m := part.lanes[i]; m != 0; {
		offset, lanes, passed := offsets[lowest(m)], m, uint32(0)
		bar := b.cluster.mbarrier(r, unsafe.Add(part.mem, offset))
		for ; m != 0 && offsets[lowest(m)] == offset; m &= m - 1 {
			lane := w*warpSize + lowest(m)
			out[lowest(m)] = bar.Apply(x.Mbarrier.Mbarrier, b.lane(&b.regs[o.Src[1]], lane), effect.Thread{At: o.site, Rank: b.rank, Lane: lane})
			passed |= uint32(bit(out[lowest(m)] != 0)) << lowest(m)
		}
		if lanes &^= m; x.Tests() {
			b.notePoll(r, unsafe.Pointer(bar.Word))
			if b.meet(bar, w, passed, effect.Acquires); passed != lanes && !slices.Contains(b.worker.awaited, bar) {
				b.worker.awaited, bar.Awaited = append(b.worker.awaited, bar), true
			}
			continue
		}
		if b.noteWrite(r); x.Deferred {
			bar.Add(async.Signal{Flight: b.arrival(o, w, lanes), Arrivals: bits.OnesCount32(lanes)})
		}
		b.meet(bar, w, lanes, effect.Releases)
	}
	if len(o.Dst) > 0 {
		b.writeWarp(b.result(o, 0), w, out)
	}
}

// mbarrier returns the one at p in a block's shared memory.
func (c *cluster) mbarrier(r *region, p unsafe.Pointer) *async.Barrier {
	return c.mbarriers.At(r.Base+uint64(uintptr(p)-uintptr(r.Data)), (*uint64)(p))
}

// meet reports that some lanes of a warp release or acquire at an mbarrier.
func (b *block) meet(bar *async.Barrier, w int, lanes uint32, how effect.Ordering) {
	if at := (effect.SyncObject{Kind: effect.SyncMbarrier, ID: bar.Address}); b.sink != nil && lanes != 0 {
		if how == effect.Acquires {
			b.sink.Observe(b.rank, at, bar.Seen())
		}
		b.worker.lanes[0] = lanes
		b.sink.Synchronize(effect.Threads{Rank: b.rank, Warp: w, Lanes: b.worker.lanes[:]}, at, how)
	}
	b.reportPhase(bar)
}

func (b *block) reportPhase(bar *async.Barrier) {
	if bar.Completed && b.sink != nil {
		b.sink.Synchronize(effect.Threads{}, effect.SyncObject{Kind: effect.SyncMbarrier, ID: bar.Address}, effect.Completes)
	}
	if bar.Miscount != nil && b.cluster.barrierSink != nil {
		b.cluster.barrierSink.Miscount(bar.Miscount)
	}
	b.laps.Woke, bar.Woke, bar.Completed, bar.Miscount = b.laps.Woke || bar.Woke, false, false, nil
}

// arrival begins the flight of a signal that follows the Async accesses of some lanes of a warp.
func (b *block) arrival(o *op, w int, lanes uint32) *effect.Flight {
	f := &effect.Flight{At: o.site, Kind: effect.Arrival, Rank: b.rank, Lane: w*warpSize + lowest(lanes), Lanes: lanes}
	if b.sink != nil {
		b.sink.Issue(f, nil)
	}
	return f
}

// touch checks an access of shared memory that the thread will make later, and reports it now.
func (t thread) touch(a access, addr uint64) (*region, unsafe.Pointer, error) {
	r, offset, err := t.reach(&a, t.op, t.lane, addr)
	if err != nil {
		return nil, nil, err
	} else if r.Space != syntax.Shared {
		return nil, nil, t.fault(watch.InvalidAddressSpace, t.op, t.lane, strayMbarrier+", and so must what it counts")
	}
	if t.sink != nil {
		t.reportOne(&a, r, int(offset), int(a.Size), nil)
	}
	return r, r.At(offset), nil
}

// signal issues an operation that ends on the mbarrier at an address.
func (t thread) signal(in syntax.Space, addr uint64, s async.Signal) error {
	a := space.Plain(in, 8, true)
	a.Kind = effect.Reduce
	r, p, err := t.touch(a, addr)
	if err != nil {
		return err
	}
	bar := t.cluster.mbarrier(r, p)
	bar.Add(s)
	t.noteWrite(r)
	t.meet(bar, t.lane/warpSize, 1<<(t.lane%warpSize), effect.Releases)
	return nil
}

type asyncStore ir.AsyncStore

func (x *asyncStore) exec(b *block, o *op) error {
	a := space.Plain(x.Space, x.Size*(len(o.Src)-2), true)
	if a.Async = x.Reduce == nil; !a.Async {
		a.Kind = effect.Reduce
	}
	for lane := range b.active.All() {
		t, data := thread{b, o, lane}, []byte(nil)
		for i := range o.Src[2:] {
			data = binary.LittleEndian.AppendUint64(data, t.operand(2+i))[:(i+1)*x.Size]
		}
		_, p, err := t.touch(a, t.operand(0))
		if err == nil {
			land := func() { async.Put(unsafe.Slice((*byte)(p), len(data)), data, x.Reduce) }
			err = t.signal(x.Space, t.operand(1), async.Signal{Flight: b.arrival(o, lane/warpSize, 1<<(lane%warpSize)), Bytes: len(data), Land: land})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// starved returns the fault of a cluster that only polls its own memory, if it waits for bytes that no copy brings.
func (c *cluster) starved() error {
	m := c.mbarriers.Starved()
	if m == nil {
		return nil
	}
	f := &watch.Fault{Kind: watch.Deadlock, Location: c.locate(m.Expecter.At, m.Expecter.Rank, m.Expecter.Lane), Detail: fmt.Sprint(m), Starves: true}
	if m.Copy != nil {
		copier := c.locate(m.Copy.At, m.Copy.Rank, m.Copy.Lane)
		f.Copy = &copier
	}
	return f
}
