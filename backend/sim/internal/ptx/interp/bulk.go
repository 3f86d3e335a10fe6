package interp

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/async"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

type bulkCopy ir.BulkCopy

func (x *bulkCopy) exec(b *block, o *op) error {
	for lane := range b.active.All() {
		if err := x.issue(thread{b, o, lane}); err != nil {
			return err
		}
	}
	return nil
}

func (t thread) operand(n int) uint64 { return t.block.lane(&t.regs[t.op.Src[n]], t.lane) }

func (x *bulkCopy) issue(t thread) error {
	var in [ir.BulkCoordinates + 2*tensormap.MaxRank]uint64
	for i := range t.op.Src {
		in[i] = t.operand(i)
	}
	c, err := x.prepare(t, in[:])
	if err != nil {
		return err
	}
	if x.From == syntax.Shared {
		if err := t.bindSide(&c.From, in[ir.BulkFrom], false); err != nil {
			return err
		}
		t.useCopy(&c)
	}
	if x.To == syntax.Global {
		return t.store(&c)
	}
	if !x.Multicast {
		return t.load(c, in[ir.BulkTo], in[ir.BulkMbarrier])
	}
	for ranks := uint32(in[ir.BulkRanks]); ranks != 0 && err == nil; ranks &= ranks - 1 {
		each, rank := c, uint64(lowest(ranks))<<ir.RankShift
		each.To.Chunks = slices.Clone(c.To.Chunks)
		err = t.load(each, rank|in[ir.BulkTo]%(1<<ir.RankShift), rank|in[ir.BulkMbarrier]%(1<<ir.RankShift))
	}
	return err
}

// prepare checks a copy's operands, and returns it with shared addresses for its chunks.
func (x *bulkCopy) prepare(t thread, in []uint64) (c async.Copy, err error) {
	for i, side := range [...]syntax.Space{ir.BulkTo: x.To, ir.BulkFrom: x.From} {
		a := space.Plain(side, ir.MaxAccess, i == ir.BulkTo)
		if x.Rank > 0 {
			a.Align = tensormap.SharedAlign
		}
		if in[i]%a.Align != 0 && (x.Rank == 0 || side == syntax.Shared) {
			_, _, err = t.reach(&a, t.op, t.lane, in[i])
			return c, err
		}
	}
	var encoded cu.TensorMap
	if at, _ := (*ir.BulkCopy)(x).Global(); x.Rank > 0 {
		if err := t.readMap(syntax.Generic, in[at], &encoded); err != nil {
			return c, err
		}
		if read := space.Plain(syntax.Global, 1, false); t.sink != nil && in[at]>>ir.WindowShift == 0 {
			t.stepMap(in[at], effect.MapUsed)
			_ = t.eachSpan(&read, tensormap.Run{Addr: in[at], Bytes: len(encoded)}, func(r *region, part tensormap.Run) { t.reportRun(&read, r, part, nil) })
		}
	}
	if c, err = async.NewCopy((*ir.BulkCopy)(x), in, &encoded); err != nil {
		return c, t.refuse(err)
	}
	c.Reduce = t.floats.Reduction(t.op.Op, t.lane, c.Reduce)
	return c, nil
}

func (t thread) bindSide(s *async.Side, addr uint64, write bool) error {
	s.Owner = int(uint32(addr) >> ir.RankShift)
	if s.Owner >= len(t.cluster.blocks) && len(s.Chunks) == 0 {
		s.Owner = t.rank
	}
	if err := t.place(t.op, t.lane, s.Owner, s.Chunks, write); err != nil {
		return err
	}
	r := &t.cluster.blocks[s.Owner].shared
	s.Shared = r.Slice(0, int(r.Size))
	return nil
}

// takeOff begins the flight of a copy.
func (t thread) takeOff(c *async.Copy, mbarrier uint64) *effect.Flight {
	f := c.Takeoff(effect.Thread{At: t.op.site, Rank: t.rank, Lane: t.lane}, uint32(mbarrier))
	if t.sink != nil {
		t.worker.footprints = c.Footprints(t.worker.footprints[:0], t.lane)
		t.sink.Issue(f, t.worker.footprints)
	}
	return f
}

// load issues a copy to one block's shared memory.
func (t thread) load(c async.Copy, to, mbarrier uint64) error {
	if err := t.bindSide(&c.To, to, true); err != nil {
		return err
	}
	b, read := t.block, space.Plain(syntax.Global, 1, false)
	read.Async = true
	b.clearChunks(&c.To)
	for _, run := range c.Runs {
		err := t.eachSpan(&read, run, func(r *region, part tensormap.Run) {
			if t.reportRun(&read, r, part, nil); b.watched && b.notice(t.op, r) && b.worker.recorder.Range(effect.Load, part.Addr, part.Bytes, 1) {
				t.taintChunks(&c.To, part)
			}
		})
		if err != nil {
			return err
		}
	}
	return t.signal(syntax.Shared, mbarrier, async.Signal{Flight: t.takeOff(&c, mbarrier), Bytes: len(c.To.Chunks) * effect.ChunkBytes, Land: func() {
		c.Read(b.globalMemory)
		c.Write()
	}})
}

// store issues a copy to global memory. The sinks hear of that memory when it is written.
func (t thread) store(c *async.Copy) error {
	b, write := t.block, space.Plain(syntax.Global, 1, true)
	if c.Reduce != nil {
		write.Kind, write.Uses = effect.Reduce, ir.Updates
	}
	f := t.takeOff(c, 0)
	for _, run := range c.Runs {
		err := t.eachSpan(&write, run, func(r *region, part tensormap.Run) {
			if b.watched && b.notice(t.op, r) && b.phases != nil {
				b.worker.phased.Each(func(to watch.Recorder) { to.Range(write.Kind, part.Addr, part.Bytes, 1) })
			}
			if b.reports(&write, r) {
				b.sink.Owe(f, part.Addr, part.Bytes, true)
			}
		})
		if err != nil {
			return err
		}
	}
	b.await(t.lane, b.storing.Of(t.lane).Add(&async.Store{Flight: f, Read: func() { c.Read(nil) }, Write: func() { t.finishStore(c, f, &write) }}))
	return nil
}

func (t thread) finishStore(c *async.Copy, f *effect.Flight, write *access) {
	recorder := t.worker.recorder
	if t.worker.phased != nil {
		recorder = t.worker.phased.Recorder
	}
	for _, run := range c.Runs {
		_ = t.eachSpan(write, run, func(r *region, part tensormap.Run) { // it fails only if the memory has been freed meanwhile
			if t.reports(write, r) {
				t.sink.Owe(f, part.Addr, part.Bytes, false)
			}
			if recorder != nil && recorder.Range(write.Kind, part.Addr, part.Bytes, 1) && c.Reduce != nil {
				t.taintChunks(nil, part)
			}
			t.reportRun(write, r, part, c.Data(part))
			async.Put(r.Slice(int(part.Addr-r.Base), part.Bytes), c.Data(part), c.Reduce)
			t.finishReport()
			t.noteWrite(r)
		})
	}
}

// eachSpan checks a run of global memory, and calls f with its part in each region.
func (t thread) eachSpan(a *access, run tensormap.Run, f func(*region, tensormap.Run)) error {
	for run.Bytes > 0 {
		r, offset, err := t.reach(a, t.op, t.lane, run.Addr)
		if err != nil {
			return err
		}
		n := min(run.Bytes, int(r.Size-offset))
		f(r, tensormap.Run{Addr: run.Addr, At: run.At, Bytes: n})
		run = tensormap.Run{Addr: run.Addr + uint64(n), At: run.At + n, Bytes: run.Bytes - n}
	}
	return nil
}

func (b *block) globalMemory(addr uint64) []byte {
	if r := b.worker.spans.Near(addr, false, 0); r.Holds(addr, false) {
		return r.Slice(int(addr-r.Base), int(r.Base+r.Size-addr))
	}
	return nil
}

func commitBulk(b *block, _ *op) error {
	for lane := range b.active.All() {
		b.storing.Of(lane).Commit()
	}
	return nil
}

type awaitBulk ir.AwaitBulk

func (x awaitBulk) exec(b *block, _ *op) error {
	for lane := range b.active.All() {
		b.await(lane, b.storing.Of(lane).Wait(x.But, x.OnlyRead))
	}
	return nil
}

func (b *block) await(lane int, stores []*async.Store) {
	for i := 0; b.sink != nil && i < len(stores); i++ {
		b.sink.Await(b.thread(lane), stores[i].Flight)
	}
}

// flushStores completes those that nobody has waited for, and reports whether there were any.
func (c *cluster) flushStores() (some bool) {
	for _, b := range c.blocks {
		some = b.storing.Flush() || some
	}
	return some
}
