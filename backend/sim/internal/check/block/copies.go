package block

import (
	"iter"
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// A cp.async may be done at once, but for the checker its store is in flight until its thread waits for it.

// mostFlights bounds what a thread that never waits can cost.
const mostFlights = 1 << 10

// threads yields each of some threads with its copies.
func (k *checker) threads(t effect.Threads) iter.Seq2[int, *copies] {
	if k.copies == nil {
		k.copies = make([]copies, len(k.ids)*k.warps*warpSize)
	}
	return func(yield func(int, *copies) bool) {
		for lane := range t.Lanes.All() {
			if thread := (t.Rank*k.warps+t.Warp)*warpSize + lane; !yield(thread, &k.copies[thread]) {
				return
			}
		}
	}
}

// takeOff marks the stores of one warp, which have just been checked, as in flight.
func (k *checker) takeOff(t effect.Threads, s *shadow, offsets *[warpSize]uint32, size int) {
	for thread, c := range k.threads(t) {
		if len(c.flights) == mostFlights {
			k.land(thread, math.MaxInt)
		}
		offset := int(offsets[thread%warpSize])
		c.flights = append(c.flights, flight{s, offset, size, c.groups, k.now()})
		k.flying++
		cells := s.span(offset, size)
		for i := range cells {
			cells[i].store |= at(inFlight)
		}
	}
}

// land completes a thread's copies in the groups below one.
func (k *checker) land(thread, below int) { k.landSome(thread, below, 0, k.now()) }

// landArrival completes the copies that came before an arrival. What its threads released then now orders them.
func (k *checker) landArrival(f *effect.Flight) {
	for thread := range k.threads(effect.Threads{Rank: f.Rank, Warp: f.Lane / warpSize, Lanes: effect.Mask{f.Lanes}}) {
		k.landSome(thread, 0, uint32(f.Mark)+1, uint32(f.Mark))
	}
}

// landSome gives an epoch to those in the groups below one, or that began before another.
func (k *checker) landSome(thread, below int, before, epoch uint32) {
	k.copies[thread].flights = slices.DeleteFunc(k.copies[thread].flights, func(f flight) bool {
		if f.group >= below && f.epoch >= before {
			return false
		}
		k.catchUp()
		k.flying--
		cells := f.shadow.span(f.offset, f.size)
		for i, c := range cells {
			if c.store.epoch() == inFlight && c.store.thread() == thread {
				cells[i].store = c.store&^at(inFlight) | at(epoch)
			}
		}
		return true
	})
}

func (k *checker) CommitCopies(t effect.Threads) {
	for _, c := range k.threads(t) {
		c.groups++
	}
}

func (k *checker) AwaitCopies(t effect.Threads, but int) {
	for thread, c := range k.threads(t) {
		k.land(thread, c.groups-but)
	}
}
