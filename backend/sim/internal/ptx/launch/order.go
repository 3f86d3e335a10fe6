package launch

import "math/rand/v2"

// Shuffler draws the orders of one run.
type Shuffler struct {
	*rand.Rand
	window []int // the clusters that are next to start
	turns  int   // how many more times a block's warps go one by one
}

const (
	// Blocks are shuffled among those that can be resident together, so that one may still wait for earlier ones.
	mostShuffled = 128
	// A warp by itself is slower than its block, so after so many chances only a few are taken.
	firstTurns, laterTurns = 1 << 12, 16
)

// NewShuffler returns that of the launch's seed.
func (l *Launch) NewShuffler() *Shuffler {
	return &Shuffler{Rand: rand.New(rand.NewPCG(l.Shuffle, l.GridID)), turns: firstTurns}
}

// Cluster returns which one starts as the nth, given how many there are and how many can be resident.
func (s *Shuffler) Cluster(n, total, capacity int) int {
	if len(s.window) == 0 {
		for _, i := range s.Perm(min(total-n, capacity, mostShuffled)) {
			s.window = append(s.window, n+i)
		}
	}
	next := s.window[0]
	s.window = s.window[1:]
	return next
}

// Parts reports whether a block's warps are to go one by one now.
func (s *Shuffler) Parts() bool {
	s.turns--
	return s.turns >= 0 || s.IntN(laterTurns) == 0
}
