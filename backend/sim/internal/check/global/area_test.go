package global

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

func TestPastItsBoundAnAreaOnlySaysThatWordsAreShared(t *testing.T) {
	defer func(was int64) { mostOutgrown = was }(mostOutgrown)
	const words = 1 << 12
	for _, bound := range []int64{4 * words, 4*words - 1} {
		mostOutgrown = bound
		var races []Race
		var notes []string
		cluster := &effect.Cluster{
			Tiling: effect.Tiling{Block: cu.Dim3{X: 1, Y: 1, Z: 1}, Tile: cu.Dim3{X: 1, Y: 1, Z: 1}},
			Grid:   cu.Dim3{X: 2, Y: 1, Z: 1}, Threads: cu.Dim3{X: 1, Y: 1, Z: 1}, X: make([]uint32, 32), Y: make([]uint32, 32), Shared: make([]effect.Memory, 1),
		}
		launch := causality.NewLaunch(cluster.Grid, EpochBits(cluster), func(note string) { notes = append(notes, note) })
		order := launch.NewOrder(cluster)
		c := NewLaunch(cluster, launch, func(r Race) { races = append(races, r) }).NewChecker(order)
		a := &effect.Access{
			Threads: effect.Threads{Lanes: effect.Mask{1}}, At: new(effect.Instruction), Kind: effect.Store, Size: 4, Count: 1, Contended: true,
			Global: effect.Memory{Bytes: make([]byte, 4*words)}, Affine: effect.AffineOffsets{Valid: true},
		}
		order.Begin([]cu.Dim3{{}})
		for word := range int32(words) {
			a.Affine.First = 4 * word
			c.Access(a, true)
			c.Done(a)
		}
		assert.Empty(t, notes, "the filter has shown that no word is shared")

		order.Begin([]cu.Dim3{{X: 1}})
		a.Kind, a.Affine.First = effect.Load, 0
		if c.Access(a, true); bound == 4*words {
			assert.Len(t, races, 1)
			assert.Empty(t, notes)
		} else {
			assert.Equal(t, []string{forgotten}, notes)
		}
	}
}
