package shadow

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSetHoldsExactlyWhatWasAdded(t *testing.T) {
	const size = 3 * pageSize
	for seed := range uint64(100) {
		rng, want := rand.New(rand.NewPCG(seed, 0)), make([]bool, 2*size)
		var s Set
		mark := func(lo, n int) {
			for i := range n {
				want[lo+i] = true
			}
		}
		for range 1 + rng.IntN(12) {
			lo := rng.IntN(3)*pageSize + pageSize - rng.IntN(600)
			switch rng.IntN(3) {
			case 0:
				n := rng.IntN(1 << rng.IntN(17))
				s.Add(lo, lo+n)
				mark(lo, n)
			case 1:
				width, pitch, count := 1+rng.IntN(200), rng.IntN(600)-200, 1+rng.IntN(9)
				s.AddRows(lo, width, pitch, count)
				for i := range count {
					mark(lo+i*pitch, width)
				}
			default:
				each, offsets, next := 1<<rng.IntN(5), make([]uint32, rng.IntN(120)), 0
				for i, odds := 0, 1<<rng.IntN(7); i < len(offsets); i, next = i+1, next+each {
					if rng.IntN(odds) == 0 {
						next = rng.IntN(1 << rng.IntN(17))
					}
					offsets[i] = uint32(next)
					mark(lo+next, each)
				}
				s.Scatter(lo, &Lanes{Offsets: offsets, Size: each})
			}
		}
		total := 0
		for lo, hi := 0, 0; lo < len(want); lo = hi {
			for hi < len(want) && want[hi] == want[lo] {
				hi++
			}
			require.Equal(t, want[lo], s.All(lo, hi), "seed %d, bytes %d to %d", seed, lo, hi)
			require.Equal(t, want[lo], s.Any(lo, hi), "seed %d, bytes %d to %d", seed, lo, hi)
			if want[lo] {
				total += hi - lo
			}
		}
		require.Equal(t, total, s.Len(), "seed %d", seed)
	}
}
