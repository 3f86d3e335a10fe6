package launch

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/cu"
)

// Place is where a block is in its launch.
type Place struct {
	ClusterID             cu.Dim3
	Clusters, ClusterSize cu.Dim3
	Cluster, Rank         int // its cluster's index in the grid, and its own in that
	SharedBytes           int
}

// Special returns a special register that all a block's threads share, other than the [Layout]'s.
func (l *Launch) Special(x ir.Special, p *Place) int {
	axis := func(d cu.Dim3) int { return [...]int{d.X, d.Y, d.Z}[x.N] }
	switch x.Kind {
	case ir.BlockSize:
		return axis(l.Block)
	case ir.GridSize:
		return axis(l.Grid)
	case ir.ClusterID:
		return axis(p.ClusterID)
	case ir.Clusters:
		return axis(p.Clusters)
	case ir.BlockInCluster:
		return axis(effect.Nth(p.ClusterSize, p.Rank))
	case ir.ClusterSize:
		return axis(p.ClusterSize)
	case ir.ClusterRank:
		return p.Rank
	case ir.ClusterBlocks:
		return p.ClusterSize.Count()
	case ir.ExplicitCluster:
		return only(l.Cluster != cu.Dim3{}, 1)
	case ir.DynamicSharedSize:
		return l.DynamicShared
	case ir.TotalSharedSize:
		return p.SharedBytes - ir.ReservedShared
	case ir.ReservedAddress:
		return p.Rank<<ir.RankShift + int(x.N)
	case ir.SMID:
		return (p.Cluster*p.ClusterSize.Count() + p.Rank) % l.SMCount
	case ir.SMCount:
		return l.SMCount
	case ir.GridID:
		return int(l.GridID)
	case ir.GridBarrier:
		return only(l.Cooperative, ir.WorkspaceWindow>>32)
	}
	panic(fmt.Sprintf("launch: no value for special register %d", x.Kind))
}

func only(holds bool, x int) int {
	if holds {
		return x
	}
	return 0
}
