package block

import (
	"math"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Correct code loads shared memory that nothing wrote, or that another thread is writing: compilers hoist
// a load out of its condition, and merges and scans read past their end and drop what they get. So such a
// load is traced, and is reported only if its value is used.

// address returns that of an offset in the memory being accessed.
func (k *checker) address(offset uint32) uint32 {
	return uint32(k.shadows[k.access.Owner].Address) + offset
}

// taintOf makes a taint of a load's stamp, with its address in place of its epoch.
func taintOf(load stamp, addr uint32) effect.Taint {
	return effect.Taint(load&math.MaxUint32 | at(addr))
}

// reserved reports whether an offset is in the memory of NVIDIA's libraries, which the driver prepares.
func (k *checker) reserved(offset uint32) bool { return int(offset) < k.cluster.Reserved }

// describe returns an access that covers the byte at addr.
func (k *checker) describe(s stamp, addr uint32) (effect.Location, *Access) {
	from, lanes := &k.origins[s.origin()], k.warps*warpSize
	return k.cluster.Locate(from.Instruction, k.ids[s.thread()/lanes], s.thread()%lanes),
		newAccess(uint64(addr)&^uint64(from.Size-1), from.Size, from.Kind)
}

// race judges a conflict that no barrier orders, in the granule that is skip bytes into my access.
func (k *checker) race(other, me stamp, offset, skip uint32) {
	theirs, mine := &k.origins[other.origin()], &k.origins[me.origin()]
	addr, granule := k.address(offset+skip), 1<<k.shadows[k.access.Owner].shift
	if k.kinds&SharedRace == 0 || theirs.Instruction == nil || mine.Instruction == nil || k.reserved(offset) ||
		theirs.Drops(uint64(addr), granule) || mine.Drops(uint64(addr), granule) ||
		theirs.Hoisted { // whether that thread used its value is no longer known
		return
	}
	x := conflict{earlier: other, later: me, addr: addr, link: k.linkOf(other, me)}
	if other.epoch() != inFlight {
		rank, lane := k.place(me)
		x.link = k.Judge(&theirs.Site, k.event(other), &mine.Site, rank, lane, true)
	}
	switch {
	case x.link == causality.None:
	case other&stampWrites != 0 && me&stampKind == plainStore && theirs.Kind == effect.Store && other.epoch() != inFlight:
		k.disputes.add(addr, granule, dispute{other, me})
	case mine.Hoisted:
		k.reportIfUsed(me, addr, x)
	default:
		k.reportRace(x)
	}
}

// reportIfUsed reports a race once the value that a lane is about to load is used.
func (k *checker) reportIfUsed(me stamp, addr uint32, x conflict) {
	if !k.raced[[2]int{x.earlier.origin(), x.later.origin()}] && k.trace(me, addr) {
		if k.conflicts == nil {
			k.conflicts = make(map[effect.Taint]conflict)
		}
		k.conflicts[taintOf(me, addr)] = x
	}
}

func (k *checker) reportRace(x conflict) {
	pair := [2]int{x.earlier.origin(), x.later.origin()}
	if k.raced[pair] || k.kinds&SharedRace == 0 || pair[0] == 0 || pair[1] == 0 {
		return
	}
	k.raced[pair], k.origins[pair[0]].raced, k.origins[pair[1]].raced = true, true, true
	if k.racedSince == k.floor { // one missing barrier makes many pairs race
		return
	}
	k.racedSince = k.floor
	f := Finding{Kind: SharedRace, Link: x.link, InFlight: x.earlier.epoch() == inFlight, Other: new(effect.Location)}
	f.Location, f.Access = k.describe(x.later, x.addr)
	*f.Other, f.OtherAccess = k.describe(x.earlier, x.addr)
	f.Access.madeBy(x.laterFlight, x.later)
	f.OtherAccess.madeBy(x.earlierFlight, x.earlier)
	k.report(f)
}

// madeBy corrects an access that a flight made, whose instruction may both read and write.
func (a *Access) madeBy(flight effect.FlightKind, s stamp) {
	if flight != 0 {
		a.Flight, a.Write, a.Atomic = flight, s&stampWrites != 0, false
	}
}

// uninitialized judges an access of which nothing wrote any byte.
func (k *checker) uninitialized(me stamp, offset uint32) {
	switch from := &k.origins[me.origin()]; {
	case k.kinds&Uninitialized == 0 || from.suspected || from.Instruction == nil:
	case (from.Kind == effect.StrongLoad || from.Kind == effect.StrongStore) && !from.Widened: // a warp's volatile reduction reads past what it needs, and drops what it gets
	case k.access.Blind || k.reserved(offset):
	case from.Traceable:
		k.trace(me, k.address(offset))
	default:
		k.suspect(me, k.address(offset))
	}
}

// trace asks to follow what one lane of the load being checked is about to get.
func (k *checker) trace(me stamp, addr uint32) bool {
	// A load that has been harmless so often is not worth slowing the whole grid for.
	const mostClusters, mostLanes = 16, 1 << 14
	from := &k.origins[me.origin()]
	if from.tracedIn != k.begun {
		from.tracedIn, from.clusters = k.begun, from.clusters+1
	}
	if from.lanes++; from.clusters > mostClusters || from.lanes > mostLanes {
		return false
	}
	k.traces = append(k.traces, effect.Trace{Lane: me.thread() % (k.warps * warpSize), Taint: taintOf(me, addr), Address: addr, Size: uint32(k.access.Size)})
	return true
}

func (k *checker) Use(taints []effect.Taint) {
	for _, x := range taints {
		if race, ok := k.conflicts[x]; ok {
			k.reportRace(race)
		} else {
			k.suspect(stamp(x), stamp(x).epoch())
		}
	}
}

func (k *checker) suspect(s stamp, addr uint32) {
	if from := &k.origins[s.origin()]; !from.suspected {
		from.suspected = true
		f := Finding{Kind: Uninitialized}
		f.Location, f.Access = k.describe(s, addr)
		k.suspects = append(k.suspects, suspect{s.origin(), f})
	}
}

// flush reports the uses of uninitialized memory that no race has explained.
func (k *checker) flush() {
	for _, s := range k.suspects {
		if !k.origins[s.origin].raced {
			k.report(s.finding)
		}
	}
	k.suspects = k.suspects[:0]
}
