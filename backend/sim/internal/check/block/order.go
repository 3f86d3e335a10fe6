package block

import (
	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// The epochs in stamps go on from one cluster to the next, so that the cells need no clearing.

func (k *checker) now() uint32 { return k.start + k.Now }

// SyncBlock implements [effect.MemorySink].
func (k *checker) SyncBlock(rank int) {
	if k.Order.SyncBlock(rank); len(k.ids) == 1 {
		k.floor = k.now()
	}
}

// SyncWarps implements [effect.MemorySink].
func (k *checker) SyncWarps(t effect.Threads) {
	if k.Order.SyncWarps(t); k.shadows == nil {
		return
	}
	l, meeting, o := k.current(), effect.Access{Threads: t}, outline{warp: uint8(t.Warp), warps: uint8(len(t.Lanes))}
	o.Valid = true // and with no size it is no access
	before := l.path
	if l.path = before.follow(&o, &meeting); l.path == nil {
		l.path = l.extend(before, &o, &meeting)
	}
}

// place returns the rank and the lane of a stamp's thread.
func (k *checker) place(s stamp) (rank, lane int) {
	if lanes := k.warps * warpSize; s.thread() >= lanes {
		return s.thread() / lanes, s.thread() % lanes
	}
	return 0, s.thread()
}

func (k *checker) event(s stamp) causality.Event {
	rank, lane := k.place(s)
	return causality.Event{Block: k.Block(rank), Lane: lane, Epoch: s.epoch() - k.start}
}

// before reports whether an earlier access is ordered before the one in hand. That is contended unless barriers alone see to it.
func (k *checker) before(other, me stamp) bool {
	if other.epoch() == inFlight {
		k.contended = true
		return false
	}
	if other.epoch() < k.floor || other.sameThread(me) {
		return true
	}
	rank, lane := k.place(me)
	if other.sameWarp(me) && k.WarpKnows(rank, lane, other.thread()%warpSize, other.epoch()-k.start) {
		return true
	}
	k.contended = true
	return k.Follows(rank, lane, k.event(other), other&stampWrites != 0)
}

// linkOf returns the barrier that would order two accesses.
func (k *checker) linkOf(a, b stamp) causality.Link {
	switch {
	case a.sameWarp(b):
		return causality.WarpBarrier
	case k.event(a).Block == k.event(b).Block:
		return causality.BlockBarrier
	}
	return causality.AcrossBlocks
}
