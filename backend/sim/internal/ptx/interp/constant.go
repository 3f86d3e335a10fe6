package interp

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
)

// evaluate gives v the value that a constant has in a frame.
func (b *block) evaluate(v *value, c *ir.Constant, f *frame) {
	s, size := affine.Value{Base: c.Bits}, &b.run.launch.Block
	switch x := c.Special; {
	case c.Frame:
		s.Base += uint64(f.base)
	case c.Symbol != nil:
		s.Base += b.addressOf(c.Symbol, f)
	case c.Param.Size != 0:
		s.Base = element(c.Param).Peek(b.run.params.at(c.Bits))
	case x.Kind == 0:
	case x == ir.Special{Kind: ir.ThreadID}:
		s.DX = bit(size.X > 1)
	case x == ir.Special{Kind: ir.ThreadID, N: 1}:
		s.DY = bit(size.Y > 1)
	case x.Kind == ir.ThreadID, x.Kind == ir.WarpID, x.Kind == ir.LaneID, x.Kind == ir.LaneMask:
		v.varying = true
		for lane := range b.storage(v) {
			v.lanes[lane] = x.OfLane(size, lane) & uint32(ir.WidthMask(c.Width))
		}
		return
	default:
		s.Base = uint64(b.special(x))
	}
	s.Base &= ir.WidthMask(c.Width)
	v.set(s)
}

// special returns a special register that all the block's threads share.
func (b *block) special(x ir.Special) int {
	r, l := b.run, &b.run.launch
	axis := func(d cu.Dim3) int { return [...]int{d.X, d.Y, d.Z}[x.N] }
	switch x.Kind {
	case ir.BlockSize:
		return axis(l.Block)
	case ir.BlockID:
		return axis(b.id)
	case ir.GridSize:
		return axis(l.Grid)
	case ir.ClusterID:
		return axis(b.cluster.id)
	case ir.Clusters:
		return axis(r.clusters)
	case ir.BlockInCluster:
		return axis(effect.Nth(r.clusterSize, b.rank))
	case ir.ClusterSize:
		return axis(r.clusterSize)
	case ir.ClusterRank:
		return b.rank
	case ir.ClusterBlocks:
		return r.clusterSize.Count()
	case ir.ExplicitCluster:
		return int(bit(l.Cluster != cu.Dim3{}))
	case ir.DynamicSharedSize:
		return l.DynamicShared
	case ir.TotalSharedSize:
		return r.sharedBytes - ir.ReservedShared
	case ir.ReservedAddress:
		return b.rank<<ir.RankShift + int(x.N)
	case ir.SMID:
		return (b.cluster.index*len(b.cluster.blocks) + b.rank) % l.SMCount
	case ir.SMCount:
		return l.SMCount
	case ir.GridID:
		return int(l.GridID)
	case ir.GridBarrier:
		return int(bit(l.Cooperative) * (ir.WorkspaceWindow >> 32))
	}
	panic(fmt.Sprintf("interp: no value for special register %d", x.Kind))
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
