package async

import (
	"maps"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
)

// Signal is an operation that ends by counting bytes or arrivals on an mbarrier.
type Signal struct {
	Flight          *effect.Flight
	Bytes, Arrivals int
	Land            func() // moves its data, unless it is nil
}

func (s *Signal) land() {
	once(&s.Land)
	s.Flight.Source = nil
}

// mostUnseen bounds the flights that are kept for a wait to learn of.
const mostUnseen = 256

// Barrier is an mbarrier with the operations that will signal it. Those land
// together, once a thread has waited in vain and nothing else holds up the phase.
type Barrier struct {
	Address uint64
	Word    *uint64
	// Awaited says that a wait for this phase has failed. The caller sets it.
	Awaited bool
	// Completed says that a phase has ended, Woke that it was awaited and a thread ended it, and
	// Miscount that it did so before all its bytes came. The caller clears them.
	Completed, Woke bool
	Miscount        *effect.Miscount

	queue           []Signal
	bytes, arrivals int // in the queue
	// The flights that have landed in this phase, and those of earlier ones that no wait has seen.
	landed, unseen []*effect.Flight
	count          effect.Miscount // of this phase, so far
	changed        bool            // since [Barriers.Stalled] looked
}

// Add issues an operation.
func (b *Barrier) Add(s Signal) {
	if s.Arrivals > 0 {
		b.Settle()
	}
	b.queue, b.bytes, b.arrivals, b.changed = append(b.queue, s), b.bytes+s.Bytes, b.arrivals+s.Arrivals, true
	if s.Bytes > 0 {
		b.count.Brought, b.count.Copy = b.count.Brought+s.Bytes, s.Flight
	}
	if len(b.queue) > mostFlights {
		b.landOne()
	}
}

// Apply runs one thread's instruction, and returns its result.
func (b *Barrier) Apply(x collective.Mbarrier, operand uint64, by effect.Thread) uint64 {
	switch x.Action {
	case collective.Init, collective.Invalidate:
		for _, s := range b.queue {
			s.land()
		}
		*b = Barrier{Address: b.Address, Word: b.Word, Completed: true}
		*b.Word, _ = x.Apply(*b.Word, operand)
		return 0
	case collective.Arrive, collective.Defer:
		b.Settle() // if only the queue holds up this phase, the arrival is for the next
	case collective.CompleteTx:
		b.count.Brought += int(operand)
	}
	if x.Expects || x.Action == collective.ExpectTx {
		b.count.Expected, b.count.Expecter = b.count.Expected+int(operand), by
	} else if x.Action == collective.Arrive && b.count.Expected == 0 {
		b.count.Expecter = by
	}
	awaited := b.Awaited
	result := b.apply(x, operand)
	b.Woke = b.Woke || awaited && !b.Awaited
	return result
}

func (b *Barrier) apply(x collective.Mbarrier, operand uint64) (result uint64) {
	before := *b.Word
	*b.Word, result = x.Apply(before, operand)
	if b.changed = b.changed || *b.Word != before; collective.Phase(*b.Word) == collective.Phase(before) {
		return result
	}
	if b.count.Brought > b.count.Expected && b.count.Copy != nil && b.count.Expecter.At != nil {
		count := b.count
		b.Miscount = &count
	}
	b.Completed, b.Awaited, b.count = true, false, effect.Miscount{}
	b.unseen, b.landed = append(b.unseen[max(len(b.unseen)-mostUnseen, 0):], b.landed...), b.landed[:0]
	return result
}

// arrived reports whether the phase needs no arrival but those in the queue.
func (b *Barrier) arrived() bool { return int(collective.Pending(*b.Word)) <= b.arrivals }

// Settle lands the queue if that ends the phase, and reports whether it did.
func (b *Barrier) Settle() bool {
	if len(b.queue) == 0 || !b.arrived() || b.bytes < collective.Outstanding(*b.Word) {
		return false
	}
	for phase := collective.Phase(*b.Word); len(b.queue) > 0 && phase == collective.Phase(*b.Word); {
		b.landOne()
	}
	return true
}

func (b *Barrier) landOne() {
	s := b.queue[0]
	b.queue[0], b.queue, b.bytes, b.arrivals = Signal{}, b.queue[1:], b.bytes-s.Bytes, b.arrivals-s.Arrivals
	s.land()
	b.landed = append(b.landed, s.Flight)
	// The bytes come in pieces, so a count that is too small ends the phase on the way.
	if due := collective.Outstanding(*b.Word); due > 0 && due < s.Bytes {
		b.apply(collective.Mbarrier{Action: collective.CompleteTx}, uint64(due))
		s.Bytes -= due
	}
	if s.Bytes > 0 {
		b.apply(collective.Mbarrier{Action: collective.CompleteTx}, uint64(s.Bytes))
	}
	for range s.Arrivals {
		b.apply(collective.Mbarrier{Action: collective.Arrive}, 1)
	}
}

// Seen returns the flights of which a successful wait is the first to learn.
func (b *Barrier) Seen() []*effect.Flight {
	seen := b.unseen
	b.unseen = nil
	return seen
}

// Barriers is a cluster's, by address. The zero value has none.
type Barriers struct {
	all   map[uint64]*Barrier
	since uint64 // when one last changed
}

// At returns the one at a shared address, whose memory is word.
func (bs *Barriers) At(addr uint64, word *uint64) *Barrier {
	b := bs.all[addr]
	if b == nil {
		if bs.all == nil {
			bs.all = make(map[uint64]*Barrier)
		}
		b = &Barrier{Address: addr, Word: word}
		bs.all[addr] = b
	}
	return b
}

// Starved returns the count of an awaited phase that has all its arrivals, and other bytes than it expects, or nil.
func (bs *Barriers) Starved() *effect.Miscount {
	for _, addr := range slices.Sorted(maps.Keys(bs.all)) {
		if b := bs.all[addr]; b.Awaited && b.arrived() && b.bytes != collective.Outstanding(*b.Word) && b.count.Expecter.At != nil {
			return &b.count
		}
	}
	return nil
}

// patience is how many nanoseconds a wait with a timer may last before it counts as endless.
// The loop of libcu++ reads the clock to back off, so it never repeats a state.
const patience = 2e9

// Stalled reports whether none has changed for long, by a kernel's clock, while the cluster had no other business.
func (bs *Barriers) Stalled(now uint64, busy bool) bool {
	for _, b := range bs.all {
		busy, b.changed = busy || b.changed, false
	}
	if busy || bs.since == 0 {
		bs.since = now
	}
	return now > bs.since+patience
}
