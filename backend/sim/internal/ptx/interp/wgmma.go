package interp

import (
	"math"
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/async"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

const groupWarps = matrix.GroupWarps

// productOp is wgmma.mma_async. It is issued once all of a warpgroup has come to it.
type productOp ir.Product

func (*productOp) exec(b *block, o *op) error {
	b.wait(atWarpgroup, o)
	clear(b.party)
	for _, g := range b.groups {
		if g.state == atWarpgroup {
			b.party.Add(g.lanes)
		}
	}
	for w := 0; w < b.warps; w += groupWarps {
		if warps := b.party[w:min(w+groupWarps, b.warps)]; warps.Count() < groupWarps*warpSize {
			clear(warps)
		}
	}
	groups := b.waiting(atWarpgroup, b.party)
	for _, g := range groups {
		b.activate(g)
		if b.sink != nil {
			b.sink.SyncWarps(b.threads())
		}
		for w := b.Lo &^ (groupWarps - 1); w < b.Hi; w += groupWarps {
			if err := g.waits.executor.(*productOp).issue(b, g.waits, w); err != nil {
				return err
			}
		}
	}
	b.release(groups)
	b.schedule()
	return nil
}

// issue is for the running warps of the warpgroup that begins at warp first.
func (x *productOp) issue(b *block, o *op, first int) error {
	lanes := b.active[first : first+groupWarps]
	if lanes.First() < 0 {
		return nil
	}
	lane, in, warps := first*warpSize+lanes.First(), &matrix.Operands{Selector: uint64(x.Selector), Judge: b.floats.Sums(o.Op, first*warpSize)}, uint32(0)
	for i, m := range lanes {
		if m == math.MaxUint32 {
			warps |= 1 << (first + i)
			x.readWarp(b, o, first+i, &in.Warps[i])
		} else if m != 0 {
			return b.fault(watch.IllegalInstruction, o, lane, "the threads of a warp are at different wgmma instructions")
		}
	}
	in.A, in.B = matrix.Factor{Negated: x.Negated[0], Transposed: x.Transposed[0]}, matrix.Factor{Negated: x.Negated[1], Transposed: x.Transposed[1]}
	in.B.Chunks = x.ChunksOfB(nil, b.lane(&b.regs[o.Src[ir.ProductB]], lane), in.B.Transposed)
	if !x.InRegisters {
		in.A.Chunks = x.ChunksOfA(nil, b.lane(&b.regs[o.Src[ir.ProductA]], lane), in.A.Transposed)
	}
	for _, chunks := range [...][]uint32{in.A.Chunks, in.B.Chunks} {
		if err := b.place(o, lane, b.rank, chunks, false); err != nil {
			return err
		}
		if n := len(chunks); b.taints != nil && n > 0 && b.taints.shared.Read(0, int(chunks[0]), 8).Bits != 0 {
			b.useChunk(lane, chunks[n-1], 8) // a factor that is undefined only in part may have a margin that is dropped
		}
	}
	regs := b.regs
	for _, r := range o.Dst {
		if v := &regs[r]; !v.Varying {
			b.expand(v, 0, b.warps)
			v.Varying = true
		}
	}
	p := &async.Product{Inst: (*ir.Product)(x), Flight: effect.Flight{At: o.site, Kind: effect.Product, Rank: b.rank, Lane: lane}}
	p.Run = func() { x.Run(in, b.shared.Slice(0, int(b.shared.Size)), accumulators(regs, o.Dst, warps)) }
	b.products().Issue(p, warps, o.Dst)
	b.steps += int64(len(in.B.Chunks))
	if b.sink != nil {
		b.reportProduct(p, in, warps)
	}
	return nil
}

func (x *productOp) readWarp(b *block, o *op, w int, to *matrix.WarpOperands) {
	adds := &b.regs[o.Src[ir.ProductAdds]]
	b.load(adds)
	if to.Adds = adds.Lanes[w]; x.Selectors > 0 {
		b.readWarp(&b.regs[o.Src[ir.ProductMetadata]], w, &to.Metadata)
	}
	for i := 0; x.InRegisters && i < len(to.Fragment); i++ {
		b.readWarp(&b.regs[o.Src[ir.ProductA+i]], w, &to.Fragment[i])
	}
}

// accumulators returns some warps' parts of a product's results. Other threads may have taken a register that those never read.
func accumulators(regs []value, results []ir.Reg, warps uint32) (all *[groupWarps][]*matrix.Words) {
	all, unread := new([groupWarps][]*matrix.Words), new(matrix.Words)
	for ; warps != 0; warps &= warps - 1 {
		words := make([]*matrix.Words, len(results))
		for i, r := range results {
			if words[i] = unread; regs[r].Varying {
				words[i] = regs[r].Words(lowest(warps))
			}
		}
		all[lowest(warps)%groupWarps] = words
	}
	return all
}

func (b *block) reportProduct(p *async.Product, in *matrix.Operands, warps uint32) {
	first, n := lowest(warps)&^(groupWarps-1), len(in.A.Chunks)/groupWarps
	reads := b.worker.footprints[:0]
	reads = append(reads, effect.Footprint{Owner: b.rank, Chunks: in.B.Chunks, Lane: p.Flight.Lane, Warps: bits.TrailingZeros32(^(warps >> lowest(warps)))})
	for ; warps != 0 && n > 0; warps &= warps - 1 {
		w := lowest(warps)
		reads = append(reads, effect.Footprint{Owner: b.rank, Chunks: in.A.Chunks[(w-first)*n:][:n], Lane: w * warpSize, Warps: 1})
	}
	b.worker.footprints = reads
	b.sink.Issue(&p.Flight, reads)
	b.syncWarpgroup(first, effect.Releases)
}

func (b *block) syncWarpgroup(first int, how effect.Ordering) {
	t := effect.Threads{Rank: b.rank, Warp: first, Lanes: b.active[first:min(first+groupWarps, b.warps)]}
	b.sink.Synchronize(t, effect.SyncObject{Kind: effect.SyncWarpgroup, ID: uint64(first / groupWarps)}, how)
}

func (b *block) products() *async.Products {
	if b.multiplying == nil {
		b.multiplying = new(async.Products)
	}
	return b.multiplying
}

func commitProducts(b *block, _ *op, _ *value) error {
	for w := b.Lo; w < b.Hi; w++ {
		if b.active[w]&1 != 0 {
			b.products().Commit(w)
		}
	}
	return nil
}

func awaitProducts(b *block, o *op, _ *value) error {
	for w := b.Lo; w < b.Hi; w++ {
		if b.active[w]&1 == 0 {
			continue
		}
		for _, p := range b.products().Wait(w, int(o.Inst.(ir.AwaitProducts))) {
			if b.sink != nil {
				b.sink.Await(b.thread(w*warpSize), &p.Flight)
			}
		}
	}
	if b.sink != nil {
		b.sink.SyncWarps(b.threads())
		for w := b.Lo &^ (groupWarps - 1); w < b.Hi; w += groupWarps {
			b.syncWarpgroup(w, effect.Acquires)
		}
	}
	return nil
}

// followProducts comes before a basic block, in a block that has issued a wgmma.
func (b *block) followProducts(ops []op) {
	for w := b.Lo; w < b.Hi; w++ {
		for i := 0; i < len(ops) && b.active[w] != 0 && b.multiplying.Busy>>w&1 != 0; i++ {
			if p, writes := b.multiplying.Follow(b.frame.fn.Function, ops[i].Op, w); p != nil && b.sink != nil {
				at := watch.Describe(b.frame.fn.Function, ops[i].Op)
				b.sink.UseEarly(effect.Thread{At: &at, Rank: b.rank, Lane: w*warpSize + lowest(b.active[w])}, &p.Flight, writes)
			}
		}
	}
}

// place checks the shared addresses of some chunks, less their rank, and makes them offsets in the memory of that rank.
func (b *block) place(o *op, lane, rank int, chunks []uint32, write bool) error {
	start, size := uint32(b.shared.Base)%(1<<ir.RankShift), b.shared.Size
	for i, addr := range chunks {
		if chunks[i] -= start; uint64(chunks[i])+effect.ChunkBytes > size || rank >= len(b.cluster.blocks) {
			a := space.Plain(syntax.Shared, effect.ChunkBytes, write)
			_, _, err := b.reach(&a, o, lane, uint64(rank<<ir.RankShift)|uint64(addr))
			return err
		}
	}
	return nil
}
