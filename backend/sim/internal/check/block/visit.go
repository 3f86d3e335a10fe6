package block

import (
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// visit checks and records the access of the lanes m of one warp. Lane 0's stamp is me.
func (k *checker) visit(s *shadow, me stamp, m uint32, offsets *[warpSize]uint32, size int) {
	if len(s.cells) == 0 {
		s.cells = make([]cell, len(s.Bytes)>>s.shift+1)
	}
	shift, granules := s.shift&3, uint32(size>>s.shift)
	for g := range granules {
		if me&stampKind == plainStore {
			k.visitStores(s.cells[g:], shift, me, m, offsets, g<<shift)
		} else {
			k.visitOthers(s.cells[g:], shift, me, m, offsets, g<<shift)
		}
	}
}

// telling returns enough of a warp's lanes to stand for a load that all make of one address. The rest would find and leave
// nothing more, unless the bytes have been written lately.
func (k *checker) telling(s *shadow, o *outline, m uint32) uint32 {
	if !o.Valid || o.DX|o.DY != 0 || useOf(o.first) != useLoad || len(s.cells) == 0 || k.cluster.Plain {
		return m
	}
	floor := at(k.floor)
	for _, c := range s.span(int(o.First), int(o.size)) {
		if c.store >= floor || c.last >= floor && c.last&stampWrites != 0 || c.earlier >= floor && c.earlier&stampWrites != 0 {
			return m
		}
	}
	highest := func(m uint32) uint32 { return uint32(uint64(1) << bits.Len32(m) >> 1) }
	second := m & (m - 1)
	return m&-m | second&-second | highest(m) | highest(m&^highest(m))
}

func (k *checker) visitStores(cells []cell, shift int, first stamp, m uint32, offsets *[warpSize]uint32, skip uint32) {
	floor := at(k.floor)
	for ; m != 0; m &= m - 1 {
		me, offset := first+stamp(effect.Lowest(m)), offsets[effect.Lowest(m)]
		c := &cells[offset>>(shift&3)]
		if c.store >= floor && (!c.store.sameThread(me) || c.store >= at(inFlight) || c.store&stampWeak == 0) ||
			c.earlier >= floor || c.last >= floor && !c.last.sameThread(me) {
			k.contendStore(c, me, offset, skip)
			continue
		}
		c.store, c.last = me, 0
	}
}

func (k *checker) visitOthers(cells []cell, shift int, first stamp, m uint32, offsets *[warpSize]uint32, skip uint32) {
	floor := at(k.floor)
	var conflicts stamp // the kinds in cell.last that this access conflicts with
	switch {
	case first&stampWeak != 0:
		conflicts = stampWrites
	case first&stampWrites != 0:
		conflicts = stampWeak
	}
	for ; m != 0; m &= m - 1 {
		me, offset := first+stamp(effect.Lowest(m)), offsets[effect.Lowest(m)]
		c := &cells[offset>>(shift&3)]
		if c.store >= floor && (!c.store.sameThread(me) || c.store >= at(inFlight)) {
			k.contend(c.store, stampWeak|first&stampWrites, me, offset, skip) // a reader may be one of several who stored
		}
		last := c.last
		if c.last = me; last < floor {
			continue
		}
		if (last|c.earlier)&conflicts != 0 {
			k.contend(last, conflicts, me, offset, skip)
			k.contend(c.earlier, conflicts, me, offset, skip)
		}
		if far := last.distance(me); far > 0 && (c.earlier < floor || far >= c.earlier.distance(me)) {
			c.earlier = last
		}
	}
}

// contendStore is for a plain store to a cell that other threads have used lately.
func (k *checker) contendStore(c *cell, me stamp, offset, skip uint32) {
	old := c.store
	unordered := !k.before(old, me)
	several := old >= at(k.floor) && old&stampKind == severalStore
	if k.contended = k.contended || several; (unordered || several) && k.sameValue(old, me, offset, skip) {
		c.store = me&^stampKind | severalStore
		return
	}
	for _, other := range [...]stamp{old, c.last, c.earlier} {
		k.contend(other, 0, me, offset, skip)
	}
	*c = cell{store: me}
}

// contend reports a race if an earlier access is not ordered before this one.
// Unless kinds is 0, the earlier access must be of one of them.
func (k *checker) contend(other, kinds, me stamp, offset, skip uint32) {
	if kinds != 0 && other&kinds == 0 {
		return
	}
	if !k.before(other, me) {
		k.race(other, me, offset, skip)
	}
}

// sameValue reports whether a lane of the store being checked leaves a granule as an earlier store did.
func (k *checker) sameValue(old, me stamp, offset, skip uint32) bool {
	if len(k.access.Data) == 0 {
		return false
	}
	s := &k.shadows[k.access.Owner]
	stored := func(by stamp) effect.Piece {
		_, lane := k.place(by)
		return k.access.Stored(lane, int(skip), 1<<s.shift)
	}
	if old.epoch() == me.epoch() { // memory has yet to see either
		return stored(old) == stored(me)
	}
	return s.Peek(int(offset+skip), 1<<s.shift) == stored(me)
}

// current forgets the backlog that a fence has made irrelevant.
func (k *checker) current() *backlog {
	if k.backlog.floor != k.floor {
		k.renew(&k.backlog)
	}
	return &k.backlog
}

func (k *checker) renew(l *backlog) {
	l.floor, l.caughtUp = k.floor, k.flying > 0 || k.cluster.Plain || len(k.shadows) > 1
	l.clear()
	if l.path = &l.root; l.caughtUp || k.cluster.AsyncProxy {
		l.path = nil
	}
}

// catchUp gives the cells the history that was put aside.
func (k *checker) catchUp() {
	l := k.current()
	if l.path = nil; l.caughtUp {
		return
	}
	l.caughtUp = true
	l.spell()
	words := l.words
	for n := range l.accesses {
		o := &l.accesses[n]
		lanes, listed, rest := o.split(words)
		for i, offsets := range o.warpsOf(k.cluster, lanes, listed, &k.offsets) {
			k.visit(&k.shadows[0], o.first+stamp((int(o.warp)+i)*warpSize), k.telling(&k.shadows[0], o, lanes[i]), offsets, int(o.size))
		}
		words = rest
	}
	l.clear()
}
