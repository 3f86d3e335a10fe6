package shadow

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestScatterAddsExactlyTheLanesBytes(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for round := range 100 {
		var got, want, byRuns Set
		base, reach := r.IntN(3*pageSize), []uint32{64, 3000, 3 * pageSize, 40 * pageSize}[round%4]
		room := r.IntN(2) * r.IntN(9000)
		got.Postpone(&room)
		for range 30 {
			l := Lanes{Offsets: make([]uint32, 64), Active: []uint32{r.Uint32() | -r.Uint32N(2), -r.Uint32N(2)}, Size: []int{1, 2, 3, 4, 8, 16, 36, 64}[r.IntN(8)]}
			step, run := []uint32{0, 1, 3, 8, uint32(l.Size), uint32(l.Size), 100}[r.IntN(7)], []int{1, 8, 20, 64}[r.IntN(4)]
			for i := range l.Offsets {
				if l.Offsets[i] = r.Uint32N(reach); i%run != 0 {
					l.Offsets[i] = l.Offsets[i-1] + step
				}
			}
			if r.IntN(4) == 0 {
				l.Offsets, l.Active = l.Offsets[:r.IntN(64)], nil
			}
			lo, hi := l.Hull(base)
			if !got.PostponeScatter(base, &l) {
				lo, hi = got.Scatter(base, &l)
			}
			for i, offset := range l.Offsets {
				if at := base + int(offset); l.Active == nil || l.Active[i/32]>>(i%32)&1 != 0 {
					want.Add(at, at+l.Size)
					if at < lo || at+l.Size > hi {
						t.Fatalf("round %d: %d is not from %d to %d", round, at, lo, hi)
					}
				}
			}
			width, pitch, count := 1+r.IntN(20), r.IntN(80)-10, 1+r.IntN(600)*(round/4%2)
			first := 30000 + r.IntN(int(reach))
			got.AddRows(first, width, pitch, count)
			for i := range count {
				want.Add(first+i*pitch, first+i*pitch+width)
				byRuns.Add(first+i*pitch, first+i*pitch+width)
			}
			for lo, hi := range l.Runs {
				byRuns.Add(base+int(lo), base+int(hi))
			}
			if at := base + r.IntN(int(reach)); r.IntN(20) == 0 {
				for _, s := range []*Set{&got, &want, &byRuns} {
					s.Remove(at, at+5)
				}
			}
		}
		require.True(t, slices.Equal(ends(&want), ends(&got)) && slices.Equal(ends(&want), ends(&byRuns)), "round %d", round)
	}
}

func ends(s *Set) (all []int) {
	for lo, hi := range s.Runs() {
		all = append(all, lo, hi)
	}
	return all
}

func TestALongJournalKeepsRunsAndLosesNothing(t *testing.T) {
	defer func(was int) { cachedWords = was }(cachedWords)
	cachedWords = 1000
	r := rand.New(rand.NewPCG(3, 4))
	const tooLittle, lessThanLanesTake = 50_000, 420_000
	for _, given := range []int{tooLittle, lessThanLanesTake} {
		var got, want Set
		room := given
		got.Postpone(&room)
		for range 1000 {
			l := Lanes{Offsets: make([]uint32, 128), Active: []uint32{r.Uint32() | -r.Uint32N(2), 0, 0xffff00, ^uint32(0)}[r.IntN(2):], Size: 4}
			step, run := r.Uint32N(6), []int{1, 16, 32}[r.IntN(3)]
			for i := range l.Offsets {
				if l.Offsets[i] = r.Uint32N(1 << 22); i%run != 0 {
					l.Offsets[i] = l.Offsets[i-1] + step
				}
			}
			l.Offsets = l.Offsets[:32*len(l.Active)]
			if want.Scatter(7, &l); !got.PostponeScatter(7, &l) {
				got.Scatter(7, &l)
			}
		}
		require.Equal(t, given == lessThanLanesTake, got.Postponed() > 0)
		require.True(t, slices.Equal(ends(&want), ends(&got)))
	}
}

func TestStepsAreTheSameOnEveryPath(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for range 200 {
		offsets := Warp{r.Uint32N(40)}
		for i := 1; i < len(offsets); i++ {
			offsets[i] = offsets[i-1] + r.Uint32N(8) - 2
		}
		least, spare := r.Uint32N(5), r.Uint32N(3)
		require.Equal(t, eachStep(&offsets, least, spare), steps(&offsets, least, spare))
	}
}
