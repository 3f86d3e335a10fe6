package matrix

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// groupTrial is one execution with seeded operands.
type groupTrial struct {
	in     Operands
	shared []byte
	sums   [GroupWarps][]*Words
}

func newGroupTrial(p *Warpgroup, seed uint64) *groupTrial {
	rng, x := rand.New(rand.NewPCG(seed, 5)), new(groupTrial)
	middle, spread, odd := []int{0, 0, 3, -40, 40}[rng.IntN(5)], []int{1, 4, 12}[rng.IntN(3)], seed%4 == 3
	if p.b != bf16 && p.b != tf32 {
		middle /= 4
	}
	word := func(e element, middle int) (w uint32) {
		for shift := 0; shift < 32; shift += e.bits() {
			raw := rawOf(e, math.Ldexp(rng.Float64()*4-2, middle+rng.IntN(spread)-spread))
			switch {
			case seed%8 == 0: // the greatest sum that a block can have
				raw = rawOf(e, 2) - 1
			case rng.IntN(8) == 0:
				raw &= 1 << (e.bits() - 1)
			case odd && rng.IntN(500) == 0:
				raw = rng.Uint64() >> (64 - e.bits())
			}
			w |= uint32(raw) << shift
		}
		return w
	}
	for i := range 1024 { // A, and then B
		w := word([]element{p.a.elem, p.b}[i/512], middle)
		x.shared = append(x.shared, byte(w), byte(w>>8), byte(w>>16), byte(w>>24))
	}
	flip := func() bool { return rng.IntN(2) == 0 }
	x.in.B = Factor{Transposed: p.Transposes && flip(), Negated: flip()}
	x.in.B.Chunks = p.ChunksOfB(nil, 128|8<<16|32<<32, x.in.B.Transposed)
	if x.in.A.Negated = flip(); flip() {
		x.in.A.Transposed = p.Transposes && flip()
		x.in.A.Chunks = p.ChunksOfA(nil, 8<<16|16<<32, x.in.A.Transposed)
	}
	for warp := range x.sums {
		to := &x.in.Warps[warp]
		to.Adds = []uint32{math.MaxUint32, math.MaxUint32, 0, rng.Uint32()}[rng.IntN(4)]
		for range p.Accumulator.Regs {
			x.sums[warp] = append(x.sums[warp], new(Words))
		}
		for lane := range Lanes {
			to.Metadata[lane] = []uint64{0x44444444, 0xeeeeeeee, 0x4e4e4e4e}[rng.IntN(3)]
			for i := range to.Fragment {
				to.Fragment[i][lane] = uint64(word(p.a.elem, middle))
			}
			for _, sums := range x.sums[warp] {
				sums[lane] = word(f32, 2*middle+rng.IntN(8))
			}
		}
	}
	return x
}

func TestAWarpgroupsSumsAreTheSameOnEveryHost(t *testing.T) {
	for types, k := range map[string]int{"f16.f16": 16, "bf16.bf16": 16, "tf32.tf32": 8, "e4m3.e5m2": 32, "e5m2.e4m3": 32} {
		for i, sparse := range []string{"", "sp."} {
			name := fmt.Sprintf("%ssync.aligned.m64n16k%d.f32.%s", sparse, k<<i, types)
			p, err := LookupWarpgroup(strings.Split(name, "."))
			require.NoError(t, err)
			for seed := range uint64(40) {
				got, want, w := newGroupTrial(p, seed), newGroupTrial(p, seed), new(groupWorkspace)
				p.Run(&got.in, got.shared, &got.sums)
				p.loadB(w, &want.in.B, want.shared)
				for warp, regs := range want.sums {
					p.addPortably(w, &want.in, warp, want.shared, regs)
				}
				require.Equal(t, want.sums, got.sums, "%s with seed %d", name, seed)
			}
		}
	}
}
