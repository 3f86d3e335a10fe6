// Package spin tells a loop that waits from one that works.
package spin

// Loops looks at what a block's loops read and write. Its guess costs only time when it is wrong.
type Loops struct {
	Lap
	previous          uint64 // the polls of the last lap that made any
	laps, pollingLaps uint32
}

// Lap is what has happened since the last backward jump.
type Lap struct {
	polls                     uint64 // a digest of where
	PolledShared, WroteShared bool
	PolledGlobal, WroteGlobal bool
	// Woke says that an arrival has ended a phase that others wait for. On a card they would go on at once.
	// If the loop ran on, it could lap them, and a wait that it lacks would show only as their hang.
	Woke bool
}

// Poll notes that so many threads have read a word that another is meant to change.
func (l *Lap) Poll(word uintptr, threads int) {
	l.polls = l.polls*31 + uint64(word) + uint64(threads)<<48
}

// Yields ends one turn of a loop, and reports whether its threads should give way.
func (w *Loops) Yields() bool {
	const whilePolling, always = 1 << 7, 1 << 16
	s := w.Lap
	w.Lap, w.laps = Lap{}, w.laps+1
	if !s.PolledShared && !s.PolledGlobal {
		return s.Woke || w.laps%always == 0
	}
	same := s.polls == w.previous
	w.previous, w.pollingLaps = s.polls, w.pollingLaps+1
	return s.Woke || same && !s.WroteGlobal && (s.PolledGlobal || !s.WroteShared) || w.pollingLaps%whilePolling == 0
}
