package launch

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

// Barrier is one of a block's named barriers.
type Barrier struct {
	Arrived effect.Mask
	Votes   effect.Mask // the predicates of bar.red
	Warps   int         // how many it waits for; 0 for all that have not exited
}

// Choose sets chosen to the threads that complete the barrier, if there are enough.
func (bar *Barrier) Choose(chosen, alive effect.Mask) bool {
	if bar.Warps == 0 {
		copy(chosen, bar.Arrived)
		return alive.Within(bar.Arrived)
	}
	need := bar.Warps
	for w, lanes := range bar.Arrived { // a warp that has arrived may since have exited
		if chosen[w] = 0; need > 0 && lanes != 0 && alive[w]&^lanes == 0 {
			chosen[w] = lanes
			need--
		}
	}
	return need == 0
}
