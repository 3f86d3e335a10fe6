package shadow

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/hb"
)

// Enough streams meet that merges skip whole branches. This too saves a test binary.
func TestClocksAgreeWithSetsOfEpochs(t *testing.T) {
	type point struct {
		clock  hb.Clock
		before *big.Int
	}
	const streams, epochs = 70, 1500
	for seed := range uint64(4) {
		rng := rand.New(rand.NewPCG(seed, 1))
		var host hb.Host
		var all []point
		seen := new(big.Int)
		for i := range epochs {
			p := point{before: new(big.Int).SetBit(seen, i, 1)}
			p.clock.After(host.Tick())
			for _, j := range []int{i - streams, i - streams + 1 + rng.IntN(1+int(seed)), i - 1 - rng.IntN(40*streams)} {
				if j >= 0 {
					p.clock.Join(&all[j].clock)
					p.before.Or(p.before, all[j].before)
				}
			}
			host.Advance(&p.clock)
			all = append(all, p)
			for j := range all {
				if follows := p.clock.Follows(&all[j].clock); follows != (p.before.Bit(j) == 1) {
					require.Failf(t, "wrong order", "seed %d: that %d follows %d is not %v", seed, i, j, follows)
				}
			}
			if old := all[rng.IntN(len(all))]; rng.IntN(300) == 0 {
				host.See(&old.clock)
				seen.Or(seen, old.before)
			}
		}
	}
}
