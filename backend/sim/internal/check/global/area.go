package global

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

// span names an area. Only those of stray accesses can overlap.
type span struct {
	address uint64
	size    int
}

func spanOf(a *effect.Access) span { return span{a.Global.Address, len(a.Global.Bytes)} }

// area is the shadow of one span of memory. Until it is exact, no two accesses to it conflict.
type area struct {
	span
	filter filter
	room   atomic.Int64 // the bytes that its logs may still take
	exact  atomic.Bool
	// forgets says that its logs keep only their last entries. The filter still shows whether anything conflicts.
	forgets atomic.Bool

	mu       sync.Mutex // comes before a Checker's, and guards the rest
	logs     []*log
	history  history
	disputed bool
	words    causality.Words
}

func newArea(a *effect.Access) *area {
	const leastRoom = 1 << 12
	size := len(a.Global.Bytes)
	r := &area{span: spanOf(a), filter: newFilter(size, a.Size), history: history{size: size}}
	r.room.Store(int64(3*size + leastRoom))
	return r
}

// log is one Checker's accesses to an area, under that Checker's lock.
type log struct {
	area    *area
	owner   *Checker
	entries []entry
	paid    int      // the bytes that it has taken of its area's room
	lanes   int      // of all its entries
	words   []uint32 // each entry's lanes, and then their packed offsets unless it is affine

	// older finds, by their lead, those of one block's entries up to indexed that are no longer recent.
	older   map[uint64]int
	indexed int
	block   uint64
	offsets []uint32 // room for those of an entry
}

// entry is one instruction's access.
type entry struct {
	first       mark // that of the block's lane 0
	affine      effect.AffineOffsets
	at          uint32 // in words
	offset      uint32 // of its first lane
	lane        uint16
	count       uint16
	size        uint8
	warp, warps uint8
}

const (
	entryBytes = 48
	// sparseCost makes the log give way soon if it takes more than cellBytes for each lane, as a history would.
	sparseCost, cellBytes = 16, 16
)

// access returns what the log knows of an entry.
func (g *log) access(e *entry) effect.Access {
	words, n := g.words[e.at:], int(e.warps)
	a := effect.Access{Threads: effect.Threads{Warp: int(e.warp), Lanes: words[:n]}, Size: int(e.size), Count: int(e.count), Affine: e.affine}
	if !e.affine.Valid {
		g.offsets = slices.Grow(g.offsets[:0], n*effect.WarpSize)[:n*effect.WarpSize]
		a.Offsets, words = g.offsets, words[n:]
		for w, m := range a.Lanes {
			words = e.unpack((*shadow.Warp)(a.Offsets[w*effect.WarpSize:]), m, words)
		}
	}
	return a
}

// pack adds a warp's offsets to words: the lanes that begin runs, and then the offsets of those.
func (e *entry) pack(words []uint32, m uint32, offsets *shadow.Warp) []uint32 {
	if m == 0 {
		return words
	}
	starts := m &^ shadow.Followers(offsets, m, uint32(e.size), uint32(e.size))
	if words = append(words, starts); starts == math.MaxUint32 {
		return append(words, offsets[:]...)
	}
	for ; starts != 0; starts &= starts - 1 {
		words = append(words, offsets[effect.Lowest(starts)])
	}
	return words
}

// unpack is the reverse of pack, and returns the words that are left.
func (e *entry) unpack(offsets *shadow.Warp, m uint32, words []uint32) []uint32 {
	if m == 0 {
		return words
	}
	starts, offset := words[0], uint32(0)
	for words = words[1:]; m != 0; m &= m - 1 {
		if offset += uint32(e.size); starts&m&-m != 0 {
			offset, words = words[0], words[1:]
		}
		offsets[effect.Lowest(m)] = offset
	}
	return words
}

// lead returns the first lane of an entry and its offset.
func (e *entry) lead() uint64 { return uint64(e.lane)<<32 | uint64(e.offset) }

func entryOf(first mark, a *effect.Access) entry {
	lane := a.Lanes.First()
	e := entry{
		first: first, affine: a.Affine, offset: uint32(a.Affine.First), lane: uint16(a.Warp*effect.WarpSize + lane),
		count: uint16(a.Count), size: uint8(a.Size), warp: uint8(a.Warp), warps: uint8(len(a.Lanes)),
	}
	if !a.Affine.Valid {
		e.offset = a.Offsets[lane]
	}
	return e
}

// keep adds an entry with its words.
func (g *log) keep(e entry, a *effect.Access) {
	e.at, g.words = uint32(len(g.words)), e.spell(g.words, a)
	g.entries, g.lanes = append(g.entries, e), g.lanes+a.Lanes.Count()
}

func (e *entry) spell(words []uint32, a *effect.Access) []uint32 {
	words = append(words, a.Lanes...)
	for w := 0; !a.Affine.Valid && w < len(a.Lanes); w++ {
		words = e.pack(words, a.Lanes[w], (*shadow.Warp)(a.Offsets[w*effect.WarpSize:]))
	}
	return words
}

// add logs an access if the filter shows that it conflicts with none.
func (g *log) add(l *Launch, first mark, a *effect.Access) bool {
	f, mine, next := &g.area.filter, loaded, entryOf(first, a)
	if first.writes() {
		mine = stored
	}
	if found := f.set(mine, l.cluster, a); found != 0 {
		own, same := g.recall(l, &next, a)
		switch {
		case own < 0 && (mine == stored || found.has(stored) || f.set(shared, l.cluster, a).has(stored)):
			return false
		case own >= 0 && mine == stored && found.has(shared):
			return false
		case same && own < g.indexed:
			g.entries[own].warps = 0 // which leaves it no lanes
		case same: // it goes to the end, since the history is made in the log's order
			e, last := g.entries[own], len(g.entries)-1
			copy(g.entries[own:], g.entries[own+1:])
			e.first = first
			g.entries[last] = e
			return true
		}
	}
	var grown int
	if g.keep(next, a); len(g.entries)*entryBytes+len(g.words)*4 > g.paid {
		grown = max(g.paid/4, len(g.entries)*entryBytes+len(g.words)*4-g.paid)
		g.paid += grown
	}
	if g.paid > cellBytes*g.lanes {
		grown *= sparseCost
	}
	switch r := g.area; {
	case r.forgets.Load():
		if len(g.entries) > 4*recent {
			g.forget()
		}
	case grown == 0 || r.room.Add(-int64(grown)) >= 0:
	case l.outgrown.Add(int64(r.history.size)) > mostOutgrown:
		r.forgets.Store(true)
	default:
		g.entries = g.entries[:len(g.entries)-1]
		return false
	}
	return true
}

func (g *log) forget() {
	g.entries, g.words, g.older, g.indexed, g.paid, g.lanes = nil, nil, nil, 0, 0, 0
}

// mostOutgrown bounds the bytes that get a history, at four times their size, only because their logs grew too long.
var mostOutgrown int64 = 256 << 20

const forgotten = "a kernel's threads may share words of more than 256 MiB that they use in no regular way"

// recent is how many entries a log looks back.
const recent = 16

// recall returns the index of an entry in which each of an access's threads had the same bytes, or -1, and whether it is the same
// in all but its epoch. It looks at the recent ones, and then at the last older one with the same lead.
func (g *log) recall(l *Launch, next *entry, a *effect.Access) (own int, same bool) {
	own = -1
	old, block := max(len(g.entries)-recent, 0), l.id(next.first)
	for i := len(g.entries) - 1; i >= old; i-- {
		if covers, same := g.covers(l, &g.entries[i], next, a); same {
			return i, true
		} else if covers {
			own = i
		}
	}
	if own >= 0 || old == 0 || l.id(g.entries[old-1].first) != block {
		return own, false
	}
	if g.older == nil || g.block != block {
		g.older, g.block = make(map[uint64]int, len(g.older)), block
		for g.indexed = old; g.indexed > 0 && l.id(g.entries[g.indexed-1].first) == block; {
			g.indexed--
		}
	}
	for ; g.indexed < old; g.indexed++ {
		g.older[g.entries[g.indexed].lead()] = g.indexed
	}
	if i, ok := g.older[next.lead()]; ok {
		if covers, same := g.covers(l, &g.entries[i], next, a); covers {
			return i, same
		}
	}
	return -1, false
}

func (g *log) covers(l *Launch, e, next *entry, a *effect.Access) (covers, same bool) {
	skip := a.Warp - int(e.warp)
	if e.lane == next.lane && e.offset != next.offset || l.id(e.first) != l.id(next.first) ||
		int(e.size)*int(e.count) < a.Size*a.Count || skip < 0 || skip+len(a.Lanes) > int(e.warps) {
		return false, false
	}
	words := g.words[e.at:]
	if !a.Lanes.Within(words[skip:e.warps]) {
		return false, false
	}
	identical := skip == 0 && slices.Equal(a.Lanes, words[:e.warps])
	switch covers = true; {
	case identical && a.Affine.Valid && e.affine.Valid:
		covers = a.Affine == e.affine
	case identical && !a.Affine.Valid && !e.affine.Valid && e.size == next.size:
		g.offsets = next.spell(g.offsets[:0], a)
		covers = len(g.offsets) <= len(words) && slices.Equal(g.offsets, words[:len(g.offsets)])
	default:
		old := g.access(e)
		var mine, theirs [effect.WarpSize]uint32
		for w := 0; w < len(a.Lanes) && covers; w++ {
			if m := a.Lanes[w]; m != 0 {
				covers = sameLanes(m, l.cluster.WarpOffsets(a, w, &mine), l.cluster.WarpOffsets(&old, w+skip, &theirs))
			}
		}
	}
	return covers, covers && identical && uint16(e.first) == uint16(next.first)
}

func sameLanes(m uint32, a, b *[effect.WarpSize]uint32) bool {
	if *a == *b {
		return true
	}
	for ; m != 0; m &= m - 1 {
		if a[effect.Lowest(m)] != b[effect.Lowest(m)] {
			return false
		}
	}
	return true
}

// makeExact turns the logs into a history. It needs r.mu.
func (r *area) makeExact(l *Launch) {
	if r.exact.Swap(true) {
		return
	}
	if r.forgets.Load() {
		l.order.Assume(forgotten)
	}
	for _, g := range r.logs {
		g.owner.mu.Lock()
		for i := range g.entries {
			a := g.access(&g.entries[i])
			for at := range r.history.cells(l, g.entries[i].first, &a) {
				me, h := g.entries[i].first+mark(at.lane)<<idShift, at.get()
				if me.stores() {
					h = cell{store: me}
				} else {
					h.add(l, me)
				}
				at.put(h)
			}
		}
		g.forget()
		g.owner.mu.Unlock()
	}
	r.logs = nil
}
