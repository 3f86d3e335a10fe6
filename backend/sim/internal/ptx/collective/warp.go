// Package collective gives the meaning of the instructions by which threads work together: shuffles,
// votes, matches and reductions within a warp, and the count that an mbarrier keeps.
// Who takes part, and when, is the caller's business.
package collective

import (
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
)

const warpSize = 32

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

func lowest(lanes uint32) int { return bits.TrailingZeros32(lanes) & (warpSize - 1) }

// LaneFunc gives one lane's results from what its warp shows and from the members that
// take part. It also names members that are sure to get the same.
type LaneFunc func(shown *[warpSize]uint64, members uint32, lane int) (x uint64, p bool, same uint32)

// Match is match.any, or match.all.
func Match(all bool) LaneFunc {
	return func(shown *[warpSize]uint64, members uint32, lane int) (uint64, bool, uint32) {
		var same uint32
		for m := members; m != 0; m &= m - 1 {
			same |= bit(shown[lowest(m)] == shown[lane]) << lowest(m)
		}
		if all && same != members {
			return 0, false, members
		}
		return uint64(same), true, same
	}
}

// Reduce is redux.
func Reduce(c alu.Combiner) LaneFunc {
	return func(shown *[warpSize]uint64, members uint32, _ int) (uint64, bool, uint32) {
		x := shown[lowest(members)]
		for m := members & (members - 1); m != 0; m &= m - 1 {
			x = c.Apply(x, shown[lowest(m)], 0)
		}
		return x, false, members
	}
}

// Elect is the LaneFunc of elect.
func Elect(_ *[warpSize]uint64, members uint32, lane int) (uint64, bool, uint32) {
	return uint64(lowest(members)), lane == lowest(members), 0
}

// Vote is a mode of vote.
type Vote uint8

// The modes.
const (
	Ballot Vote = iota
	Any
	All
	Unanimous
	Members // what activemask gives
)

// Of gives the result from the members whose predicate holds.
func (v Vote) Of(yes, members uint32) uint32 {
	switch v {
	case Ballot:
		return yes
	case Any:
		return bit(yes != 0)
	case All:
		return bit(yes == members)
	case Unanimous:
		return bit(yes == 0 || yes == members)
	}
	return members
}

// Shuffle is a mode of shfl.
type Shuffle uint8

// The modes.
const (
	Up Shuffle = iota + 1
	Down
	Butterfly
	Index
)

// Wiring is the lane that each lane of a warp reads, and the lanes for which that is in range.
type Wiring struct {
	From  [warpSize]uint32
	Valid uint32
	// InEights says that each eight lanes read only lanes of one eight. Only Uniform sets it.
	InEights bool
}

// Wire sets r from the instruction's operands b and c.
func (mode Shuffle) Wire(r *Wiring, b, c *[warpSize]uint32) {
	var valid uint32
	for lane := range warpSize {
		delta, segment := int(b[lane]&31), int(c[lane]>>8&31)
		edge := lane&segment | int(c[lane]&31)&^segment
		var from int
		switch mode {
		case Up:
			from = lane - delta
		case Down:
			from = lane + delta
		case Butterfly:
			from = lane ^ delta
		default:
			from = lane&segment | delta&^segment
		}
		if r.From[lane] = uint32(lane); from == edge || (from > edge) == (mode == Up) {
			r.From[lane], valid = uint32(from), valid|1<<lane
		}
	}
	r.Valid = valid
}

// Uniform returns the wiring for operands that all lanes share.
func (mode Shuffle) Uniform(b, c uint32) *Wiring {
	var bs, cs [warpSize]uint32
	for lane := range warpSize {
		bs[lane], cs[lane] = b, c
	}
	r := new(Wiring)
	mode.Wire(r, &bs, &cs)
	r.InEights = true
	for lane, from := range r.From {
		r.InEights = r.InEights && from/8 == r.From[lane&^7]/8
	}
	return r
}
