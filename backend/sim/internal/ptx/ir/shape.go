package ir

import (
	"cmp"
	"fmt"
	"math"

	"github.com/cutwin/cutwin/cu"
)

// Shape is the sizes of a launch. Cluster is zero for none.
type Shape struct {
	Grid, Block, Cluster      cu.Dim3
	DynamicShared, ParamBytes int
}

func within(d, limit cu.Dim3) bool {
	return min(d.X, d.Y, d.Z) >= 1 && d.X <= limit.X && d.Y <= limit.Y && d.Z <= limit.Z
}

// Check returns why no device could launch the kernel so.
func (k *Kernel) Check(l *Shape, maxSharedBytes int) error {
	const threads, blocks = MaxBlockThreads, MaxClusterBlocks
	switch clustered := l.Cluster != (cu.Dim3{}); {
	case !within(l.Grid, cu.Dim3{X: math.MaxInt32, Y: math.MaxUint16, Z: math.MaxUint16}):
		return fmt.Errorf("grid %v is out of range", l.Grid)
	case !within(l.Block, cu.Dim3{X: threads, Y: threads, Z: threads}) || l.Block.Count() > threads:
		return fmt.Errorf("block %v must have 1 to %d threads", l.Block, threads)
	case k.MaxThreads != cu.Dim3{} && l.Block.Count() > k.MaxThreads.Count():
		return fmt.Errorf("block %v has more than the %d threads of .maxntid", l.Block, k.MaxThreads.Count())
	case k.RequiredThreads != cu.Dim3{} && l.Block != k.RequiredThreads:
		return fmt.Errorf("block %v is not the %v of .reqntid", l.Block, k.RequiredThreads)
	case !clustered && k.ExplicitCluster:
		return fmt.Errorf(".explicitcluster needs a cluster size")
	case k.RequiredCluster != cu.Dim3{} && l.Cluster != k.RequiredCluster:
		return fmt.Errorf("cluster %v is not the %v of .reqnctapercluster", l.Cluster, k.RequiredCluster)
	case clustered && (!within(l.Cluster, cu.Dim3{X: blocks, Y: blocks, Z: blocks}) || l.Cluster.Count() > min(cmp.Or(k.MaxClusterRank, blocks), blocks)):
		return fmt.Errorf("cluster %v must have 1 to %d blocks", l.Cluster, min(cmp.Or(k.MaxClusterRank, blocks), blocks))
	case clustered && (l.Grid.X%l.Cluster.X|l.Grid.Y%l.Cluster.Y|l.Grid.Z%l.Cluster.Z) != 0:
		return fmt.Errorf("grid %v is not a multiple of cluster %v", l.Grid, l.Cluster)
	case l.DynamicShared < 0 || l.DynamicShared > maxSharedBytes-k.Resources().SharedBytes:
		return fmt.Errorf("%d static and %d dynamic bytes of shared memory; the limit is %d", k.Resources().SharedBytes, l.DynamicShared, maxSharedBytes)
	case l.ParamBytes < k.ParamBytes:
		return fmt.Errorf("%d bytes of arguments for %d bytes of parameters", l.ParamBytes, k.ParamBytes)
	}
	return nil
}
