package ir

import (
	"fmt"
	"github.com/cutwin/cutwin/cu"
)

// Special is a special register that stays the same while a block runs. The zero value is none.
type Special struct {
	Kind SpecialKind
	N    int16
}

// SpecialKind is what a Special holds.
type SpecialKind uint8

// The kinds. For those up to ClusterSize, N is the axis.
const (
	ThreadID SpecialKind = iota + 1
	BlockSize
	BlockID
	GridSize
	ClusterID
	Clusters
	BlockInCluster
	ClusterSize

	ClusterRank
	ClusterBlocks
	ExplicitCluster
	DynamicSharedSize
	TotalSharedSize
	ReservedAddress // N bytes into the block's reserved shared memory
	WarpID
	LaneID
	LaneMask // N is a set of LanesBelow, OwnLane and LanesAbove
	SMID
	SMCount
	GridID
	GridBarrier // the high half of the address of a cooperative grid's barrier
)

// The parts of a LaneMask.
const (
	LanesBelow = 1 << iota
	OwnLane
	LanesAbove
)

// WarpsPerSM is %nwarpid.
const WarpsPerSM = 64

func (x Special) perBlock() bool { return x.Kind == BlockID || x.Kind == ClusterID || x.Kind == SMID }

// specialName is what the name of a special register stands for: a Special, a clock, or else a number.
type specialName struct {
	Special
	width, number int
	clock         bool // shifted right by the number
}

var specials = func() map[string]specialName {
	t := map[string]specialName{
		"%is_explicit_cluster": {Special: Special{Kind: ExplicitCluster}, width: 1}, "%gridid": {Special: Special{Kind: GridID}, width: 64},
		"%nwarpid": {width: 32, number: WarpsPerSM}, "%current_graph_exec": {width: 64},
		"%clock": {width: 32, clock: true}, "%clock_hi": {width: 32, number: 32, clock: true}, "%clock64": {width: 64, clock: true},
	}
	t["%globaltimer_lo"], t["%globaltimer_hi"], t["%globaltimer"] = t["%clock"], t["%clock_hi"], t["%clock64"]
	word := func(name string, kind SpecialKind, n int16) {
		t["%"+name] = specialName{Special: Special{kind, n}, width: 32}
	}
	for i, name := range []string{"tid", "ntid", "ctaid", "nctaid", "clusterid", "nclusterid", "cluster_ctaid", "cluster_nctaid"} {
		for axis, suffix := range []string{".x", ".y", ".z"} {
			word(name+suffix, ThreadID+SpecialKind(i), int16(axis))
		}
		word(name+".w", 0, 0)
	}
	for i := range 32 {
		word(fmt.Sprint("envreg", i), 0, 0)
	}
	for i := range 8 {
		word(fmt.Sprint("pm", i), 0, 0)
		t[fmt.Sprintf("%%pm%d_64", i)] = specialName{width: 64}
	}
	for name, kind := range map[string]SpecialKind{
		"cluster_ctarank": ClusterRank, "cluster_nctarank": ClusterBlocks, "dynamic_smem_size": DynamicSharedSize,
		"total_smem_size": TotalSharedSize, "aggr_smem_size": TotalSharedSize, "warpid": WarpID, "laneid": LaneID, "smid": SMID, "nsmid": SMCount,
		"envreg1": GridBarrier, // where cooperative_groups looks, with the low half in %envreg2
	} {
		word(name, kind, 0)
	}
	for name, offset := range map[string]int16{"begin": 0, "0": 0, "1": 64, "end": ReservedShared, "cap": ReservedShared} {
		word("reserved_smem_offset_"+name, ReservedAddress, offset)
	}
	for name, parts := range map[string]int16{"lt": LanesBelow, "le": LanesBelow | OwnLane, "eq": OwnLane, "ge": OwnLane | LanesAbove, "gt": LanesAbove} {
		word("lanemask_"+name, LaneMask, parts)
	}
	return t
}()

// OfLane returns the value of a special register that differs within a row of the block.
func (x Special) OfLane(size *cu.Dim3, lane int) uint32 {
	switch x.Kind {
	case ThreadID:
		return uint32(lane / (size.X * size.Y))
	case WarpID:
		return uint32(lane / warpSize)
	case LaneID:
		return uint32(lane % warpSize)
	}
	own, has := uint32(1)<<(lane%warpSize), func(part int16) uint32 { return -uint32(x.N / part & 1) }
	return (own-1)&has(LanesBelow) | own&has(OwnLane) | -(own<<1)&has(LanesAbove)
}
