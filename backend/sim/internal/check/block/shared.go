package block

import (
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	bytes "github.com/cutwin/cutwin/backend/sim/internal/shadow"
	"github.com/cutwin/cutwin/cu"
)

func (k *checker) Begin(ids []cu.Dim3) {
	for thread := range k.copies {
		k.land(thread, math.MaxInt)
	}
	if k.start += k.Now + 1; k.start >= math.MaxUint32/2 { // keep epochs from running out
		for _, s := range k.shadows {
			clear(s.cells)
		}
		k.start, k.backlog.floor = 1, 0
	}
	k.Order.Begin(ids)
	k.floor, k.ids, k.begun, k.conflicts, k.disputes.at = k.start, append(k.ids[:0], ids...), k.begun+1, nil, nil
	for i := range k.words {
		k.words[i].Reset()
	}
	for i := range k.shadows {
		k.shadows[i].initialized.reset()
		k.shadows[i].guests.reset()
		clear(k.shadows[i].chunks)
	}
	k.owed, k.loads, k.maps = nil, nil, nil
}

func (k *checker) Pause(settled bool) {
	if settled {
		k.flush()
	}
	if k.global != nil {
		k.global.Pause()
	}
}

func (k *checker) Done(a *effect.Access) {
	if a.Global.Bytes != nil {
		k.global.Done(a)
	} else {
		k.Meet(&k.words[a.Owner], k.cluster, a)
	}
}

func (k *checker) Access(a *effect.Access) (traces []effect.Trace) {
	if a.Global.Bytes != nil {
		if len(k.owed) > 0 && k.kinds&GlobalRace != 0 {
			k.contendOwed(a)
		}
		if len(k.loads) > 0 && a.Kind != effect.Load && a.Kind != effect.StrongLoad {
			k.contendLoads(a)
		}
		k.global.Access(a, k.kinds&GlobalRace != 0) // its flags order shared memory too
		return nil
	}
	if k.shadows != nil {
		traces = k.accessShared(a)
	}
	if a.Orders && a.Kind != effect.StrongLoad {
		k.Announce()
	}
	return traces
}

func (k *checker) accessShared(a *effect.Access) (traces []effect.Trace) {
	s := &k.shadows[a.Owner]
	s.fit(a.Size)
	k.access = a
	l, o := k.current(), &k.outline
	if o.Valid, o.First, o.DX, o.DY = a.Affine.Valid, a.Affine.First, a.Affine.DX, a.Affine.DY; !o.Valid {
		o.AffineOffsets = effect.AffineOffsets{First: int32(a.Offsets[a.Lanes.First()])} // which tells most apart from their precedents
	}
	o.first, o.size, o.warp, o.warps = k.stamp(a), int32(a.Size*a.Count), uint8(a.Warp), uint8(len(a.Lanes))
	if a.Owner != a.Rank {
		k.visitGuest(a, o.first)
	}
	if k.contended = false; a.Async || a.Count != 1 {
		l.path = nil
	}
	before, same := l.path, l.path.follow(o, a)
	known := s.initialized.missing == 0 || k.noteWhole(a, o, &s.initialized, same)
	postponed := same != nil && l.repeat(same, o.first) || same == nil && !a.Async && l.add(k.cluster, o, a)
	if !postponed {
		k.catchUp()
	}
	if !postponed || !known || len(k.disputes.at) > 0 || k.cluster.AsyncProxy {
		traces = k.accessLanes(a, o, known, postponed)
	}
	const trialClusters = 2 // addresses that have not come again by then depend on data
	if l.path = same; same != nil {
		k.origins[o.first.origin()].repeats = true
	} else if !k.contended && (o.Valid || k.begun <= trialClusters || k.origins[o.first.origin()].repeats) {
		l.path = l.extend(before, o, a)
	}
	return traces
}

func (k *checker) accessLanes(a *effect.Access, o *outline, known, postponed bool) []effect.Trace {
	s := &k.shadows[a.Owner]
	k.traces = k.traces[:0]
	for i, offsets := range o.warpsOf(k.cluster, a.Lanes, a.Offsets, &k.offsets) {
		me, m := o.first+stamp((a.Warp+i)*warpSize), a.Lanes[i]
		if k.cluster.AsyncProxy {
			k.crossProxy(a, me, m, offsets)
		}
		if !known {
			k.noteLanes(a, &s.initialized, me, m, offsets)
		}
		if len(k.disputes.at) > 0 {
			k.settleDisputes(me, m, offsets, uint32(o.size))
		}
		if !postponed {
			k.visit(s, me, k.telling(s, o, m), offsets, int(o.size))
		}
		if a.Async {
			k.takeOff(effect.Threads{Rank: a.Rank, Warp: a.Warp + i, Lanes: a.Lanes[i : i+1]}, s, offsets, int(o.size))
		}
	}
	return k.traces
}

// stamp returns the stamp of an access for its block's first thread.
func (k *checker) stamp(a *effect.Access) stamp {
	index := &k.recent[uintptr(unsafe.Pointer(a.At))/unsafe.Sizeof(*a.At)%uintptr(len(k.recent))] // reading it would miss the cache
	if k.origins[*index].Instruction != a.At {
		if *index = k.indexes[a.At]; *index == 0 && len(k.origins) < 1<<originBits {
			*index, k.indexes[a.At] = uint16(len(k.origins)), uint16(len(k.origins))
			k.origins = append(k.origins, origin{Site: causality.Site{Instruction: a.At, Kind: a.Kind, Size: a.Size}})
		} else if *index == 0 {
			k.assume("a kernel has more than 32767 instructions that use shared memory")
		}
	}
	kind := stampKinds[a.Kind]
	switch {
	case kind == plainStore:
		k.Tick() // an epoch of its own tells the lanes of this store from earlier ones
	case kind == 0 && a.At.Volatile && a.At.Inert: // it can race with its warp's volatile stores
		kind = stampWeak
	}
	return at(k.start+k.Stamp()) | kind | stamp(int(*index)<<threadBits|a.Rank*k.warps*warpSize)
}

func writes(a *effect.Access) bool { return a.Kind != effect.Load && a.Kind != effect.StrongLoad }

// noteWhole keeps the initialized bits with no look at each lane, and reports whether it could.
func (k *checker) noteWhole(a *effect.Access, o *outline, w *initialized, same *precedent) bool {
	switch {
	case k.cluster.Plain:
		return false
	case same != nil && (a.Kind == effect.Store || !writes(a)) && a.Rows.Count != 1:
		return same.note(k, w, writes(a))
	case a.Rows.Count > 0 && writes(a):
		return w.noteRows(a.Rows, true)
	}
	var f footprint
	if f.bound(k.cluster, o, a.Lanes); !f.affine {
		lo, hi := (&bytes.Lanes{Offsets: a.Offsets, Active: a.Lanes, Size: int(o.size)}).Hull(0)
		return w.all(lo, hi)
	}
	return w.all(int(f.lo), int(f.hi)) || a.Rows.Count > 0 && w.noteRows(a.Rows, false)
}

// noteLanes looks for the lanes of one warp that read no initialized byte, and marks what the lanes write.
func (k *checker) noteLanes(a *effect.Access, w *initialized, first stamp, m uint32, offsets *[warpSize]uint32) {
	for skip := uint32(0); skip < uint32(a.Size*a.Count); skip += uint32(a.Size) {
		if a.Kind != effect.Store {
			for rest := w.lacking(m, offsets, skip, a.Size); rest != 0; rest &= rest - 1 {
				k.uninitialized(first+stamp(effect.Lowest(rest)), offsets[effect.Lowest(rest)]+skip)
			}
		}
		if writes(a) {
			w.addLanes(m, offsets, skip, a.Size)
		}
	}
}
