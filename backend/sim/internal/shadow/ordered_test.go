package shadow

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ordered"
)

// This is here because a test binary of its own would cost more than all of it.
func TestAnOrderedMapAgreesWithAPlainOne(t *testing.T) {
	agrees(t, []int{-1 << 63, -3, -1, 0, 2, 1<<63 - 1})
	agrees(t, []uint64{0, 1, 1<<63 - 1, 1 << 63, 1<<64 - 1})
}

func agrees[K int | uint64](t *testing.T, keys []K) {
	rng := rand.New(rand.NewPCG(1, 2))
	for range 100 {
		var m ordered.Map[K, int]
		want := map[K]int{}
		for i := range 10 {
			if key := keys[rng.IntN(len(keys))]; rng.IntN(2) == 0 {
				m.Set(key, i)
				want[key] = i
			} else {
				m.Delete(key)
				delete(want, key)
			}
			pivot, sorted := keys[rng.IntN(len(keys))], slices.Sorted(maps.Keys(want))
			v, ok := m.Get(pivot)
			at, found := slices.BinarySearch(sorted, pivot)
			require.True(t, v == want[pivot] && ok == found && m.Len() == len(want) && len(m.Values()) == len(want))
			var got []K
			m.Descend(pivot, func(key K, v int) bool {
				got = slices.Insert(got, 0, key)
				return v == want[key]
			})
			if found {
				got = got[:len(got)-1]
			}
			require.Len(t, got, at)
			m.Ascend(pivot, func(key K, v int) bool {
				got = append(got, key)
				return v == want[key]
			})
			require.True(t, slices.Equal(sorted, got))
		}
	}
}
