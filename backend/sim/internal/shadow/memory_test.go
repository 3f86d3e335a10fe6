package shadow

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/hb"
)

// streams runs accesses on a few streams, and knows every byte's history.
type streams struct {
	host    hb.Host
	clocks  [3]hb.Clock
	mem     *Memory[int]
	history map[int][]Access[int]
	count   int
	// postpones gives each read a journal. Then all is every access that there has been, by byte.
	postpones bool
	all       map[int][]Access[int]
}

// pending is an access that is submitted and has not run.
type pending struct {
	stream int
	at     hb.Time
}

// run returns the races that the shadow finds, and those that there are.
func (s *streams) run(p pending, kind Kind, bytes []int) (got, want []int) {
	c := &s.clocks[p.stream]
	c.After(p.at)
	s.host.Advance(c)
	s.count++
	a, set, rivals := Access[int]{s.count, kind, *c}, new(Set), map[int]bool{}
	if s.postpones && kind == Read {
		room := 600
		set.Postpone(&room)
	}
	for i, at := range bytes {
		if l := (Lanes{make([]uint32, 32), []uint32{1}, 1}); i > 0 || !set.PostponeScatter(at, &l) {
			set.Add(at, at+1)
		}
		if s.postpones {
			s.all[at] = append(s.all[at], a)
		}
		s.history[at] = append(slices.DeleteFunc(s.history[at], func(old Access[int]) bool {
			ordered := c.Follows(&old.Clock)
			if !ordered && kind.Races(old.Kind) {
				rivals[old.Who] = true
			}
			return ordered && kind.hides(old.Kind)
		}), a)
	}
	for _, c := range s.mem.RecordSet(nil, &a, set) {
		got = append(got, c.Who)
	}
	s.host.Retire(p.at)
	return got, slices.Sorted(maps.Keys(rivals))
}

func newStreams(size int) *streams {
	return &streams{mem: New[int](size, nil), history: map[int][]Access[int]{}, all: map[int][]Access[int]{}}
}

func scatter(rng *rand.Rand, n, lo, size int) (bytes []int) {
	for range n {
		bytes = append(bytes, lo+rng.IntN(size))
	}
	return bytes
}

func TestScatteredAccessesLoseNoRace(t *testing.T) {
	const size = 2*pageSize + 100
	races := 0
	for seed := range uint64(12) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), newStreams(size)
		var queue []pending
		for range 1500 {
			if queue = append(queue, pending{rng.IntN(3), s.host.Submit()}); len(queue) < 1+int(seed%4) {
				continue
			}
			reach := size >> (4 * rng.IntN(3))
			lo := rng.IntN(size - reach + 1)
			bytes := scatter(rng, 1+rng.IntN(40), lo, reach)
			if rng.IntN(30) == 0 {
				for i := range 300 {
					bytes = append(bytes, lo+i%reach)
				}
			}
			got, want := s.run(queue[0], []Kind{Read, Read, Write}[rng.IntN(3)], bytes)
			if queue, races = queue[1:], races+len(want); len(want) <= maxConflicts {
				require.ElementsMatch(t, want, got, "seed %d, access %d", seed, s.count)
			}
			if rng.IntN(1<<seed) == 0 {
				s.host.See(&s.clocks[rng.IntN(3)])
			}
		}
	}
	require.Greater(t, races, 1000)
}

// A read that is recorded late may be named beside a write that would have hidden it, but only where it does race.
func TestDeferredReadsLoseNoRaceAndInventNone(t *testing.T) {
	races, deferred := 0, 0
	for seed := range uint64(30) {
		rng, s := rand.New(rand.NewPCG(seed, 0)), newStreams(2000)
		s.postpones = true
		for range 200 {
			stream, kind, bytes := rng.IntN(3)*rng.IntN(2)%3, []Kind{Read, Read, Read, Write}[rng.IntN(4)], scatter(rng, 1+rng.IntN(30), 0, 2000)
			got, want := s.run(pending{stream, s.host.Submit()}, kind, bytes)
			if races, deferred = races+len(want), deferred+len(s.mem.deferred); len(got) < maxConflicts {
				require.Subset(t, got, want, "seed %d, access %d", seed, s.count)
			}
			for _, who := range got {
				require.True(t, slices.ContainsFunc(bytes, func(at int) bool {
					return slices.ContainsFunc(s.all[at], func(old Access[int]) bool {
						return old.Who == who && kind.Races(old.Kind) && !s.clocks[stream].Follows(&old.Clock)
					})
				}), "seed %d, access %d", seed, s.count)
			}
			for i := 0; i < len(s.clocks) && (s.count%(maxEntries-4) == 0 || rng.IntN(2+int(seed)) < 2); i++ {
				s.host.See(&s.clocks[i])
			}
		}
	}
	require.Greater(t, min(races, deferred), 500)
}

func TestWhatTheHostHasSeenIsDropped(t *testing.T) {
	const size = 1 << 30
	rng, s := rand.New(rand.NewPCG(1, 0)), newStreams(size)
	for range 2000 {
		s.run(pending{0, s.host.Submit()}, Write, scatter(rng, 8, 0, size))
		s.host.See(&s.clocks[0])
	}
	require.Less(t, s.mem.segments.Len(), 2*minCredit)
}

// The reads outgrow the backlog, in which they hide some of each other's bytes.
func TestAWriteRacesWithTheLatestOfManyScatteredReads(t *testing.T) {
	for readers, reads := range map[int]int{1: maxBacklog + 1000, 2: 2 * maxBacklog} {
		rng, s := rand.New(rand.NewPCG(1, 0)), newStreams(pageSize)
		s.host.Submit() // which keeps all later work unsettled
		races, spaced := 0, func(n int) []int {
			bytes := scatter(rng, n, 0, pageSize/16)
			for i := range bytes {
				bytes[i] *= 16
			}
			return bytes
		}
		for i := range reads {
			got, _ := s.run(pending{i % readers, s.host.Submit()}, Read, spaced(2))
			require.Empty(t, got)
		}
		for range 200 {
			got, want := s.run(pending{2, s.host.Submit()}, Write, spaced(2))
			require.ElementsMatch(t, want, got)
			races += len(want)
		}
		require.Greater(t, races, 100)
	}
}
