package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// evaluate gives v the value that a constant has in a frame.
func (b *block) evaluate(v *value, c *ir.Constant, f *frame) {
	s, layout := affine.Value{Base: c.Bits}, &b.run.layout
	switch x := c.Special; {
	case c.Frame:
		s.Base += uint64(f.base)
	case c.Symbol != nil:
		s.Base += b.addressOf(c.Symbol, f)
	case c.Param.Size != 0:
		s.Base = element(c.Param).Peek(b.run.params.At(c.Bits))
	case x.Kind == 0:
	case x.Kind == ir.BlockID:
		s.Base = layout.BlockID(b.id, x.N)
	case x.Kind == ir.ThreadID, x.Kind == ir.WarpID, x.Kind == ir.LaneID, x.Kind == ir.LaneMask:
		var ok bool
		if s, ok = layout.Index(x, b.id); ok {
			break
		}
		v.Varying = true
		for lane := range b.storage(v) {
			v.Lanes[lane] = (uint32(s.Base) + x.OfLane(&layout.Tile, lane)) & uint32(ir.WidthMask(c.Width))
		}
		return
	default:
		r, c := b.run, b.cluster
		s.Base = uint64(r.launch.Special(x, &launch.Place{
			ClusterID: c.id, Clusters: r.clusters, ClusterSize: r.clusterSize, Cluster: c.index, Rank: b.rank, SharedBytes: r.sharedBytes,
		}))
	}
	s.Base &= ir.WidthMask(c.Width)
	v.Set(s)
}

func (b *block) addressOf(s *ir.Symbol, f *frame) uint64 {
	switch s.Space() {
	case syntax.Shared:
		return uint64(b.rank<<ir.RankShift + b.run.plan.SharedOffsets[s] - b.run.plan.SharedBias(b.run.launch.Capability))
	case syntax.Local:
		return uint64(f.base + s.Offset)
	case syntax.Param:
		return uint64(s.Offset)
	}
	return b.run.instance.Address(s)
}

// prepare computes the hoisted constants of a basic block, for all lanes and all blocks to come.
func (b *block) prepare(bb *basicBlock) {
	was := b.running
	b.active, b.Coverage, b.diverged = b.run.layout.Everyone, b.whole, false
	b.compute(bb.needs)
	b.running, b.prepared[was.group.pc] = was, true
}

func (b *block) compute(hoisted []int32) {
	fn := b.root.fn
	for _, i := range hoisted {
		if done, o := &b.prepared[len(fn.blocks)+int(i)], &fn.hoisted[i]; !*done {
			var room [ir.MaxSources]int32
			b.compute(fn.Needs(room[:0], o.Op))
			_, *done = o.exec(b, o), true // arithmetic cannot fail
		}
	}
}
