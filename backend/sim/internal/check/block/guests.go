package block

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// A block's shared memory goes with its last thread. So each use of it by another block must precede the exit of some thread.

// guests is how the other blocks of a cluster have used one block's memory.
type guests struct {
	latest  []stamp          // by thread
	flights []*effect.Flight // the latest for each mbarrier, of those that pass between blocks
	left    effect.Thread    // the block's last, once it has exited
}

func (k *checker) guests(owner int) *guests { return &k.shadows[owner].guests }

func (g *guests) reset() {
	clear(g.latest)
	g.flights, g.left = nil, effect.Thread{}
}

func (g *guests) noteFlight(f *effect.Flight) {
	g.flights = append(slices.DeleteFunc(g.flights, func(old *effect.Flight) bool { return old.Mbarrier == f.Mbarrier }), f)
}

// visitGuest notes an access to another block's memory. The stamp is that of its block's first thread.
func (k *checker) visitGuest(a *effect.Access, first stamp) {
	g := k.guests(a.Owner)
	if g.latest == nil {
		g.latest = make([]stamp, len(k.ids)*k.warps*warpSize)
	}
	first += stamp(a.Warp * warpSize)
	for lane := range a.Lanes.All() {
		g.latest[first.thread()+lane] = first + stamp(lane)
	}
	if g.left.At != nil {
		k.reportExit(g, first+stamp(a.Lanes.First()))
	}
}

func (k *checker) Leave(t effect.Thread) {
	if k.shadows == nil {
		return
	}
	k.SyncBlock(t.Rank)
	g := k.guests(t.Rank)
	g.left = t
	for _, f := range g.flights {
		if !k.follows(t.Rank, t.Lane, f) {
			k.reportExit(g, stamp(f.Mark))
		}
	}
	for _, s := range g.latest {
		if s != 0 && !k.Knows(t.Rank, t.Lane, k.event(s)) {
			k.reportExit(g, s)
		}
	}
}

func (k *checker) reportExit(g *guests, guest stamp) {
	// A race in the same cluster may have the same cause.
	if k.kinds&SharedRace == 0 || k.racedSince >= k.start || k.origins[guest.origin()].Instruction == nil {
		return
	}
	k.racedSince = k.floor
	f := Finding{Kind: SharedRace, Exits: true, Location: k.locate(g.left), Other: new(effect.Location)}
	*f.Other, _ = k.describe(guest, 0)
	k.report(f)
}
