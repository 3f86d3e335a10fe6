package global

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Checker judges the accesses of one resident cluster.
type Checker struct {
	launch  *Launch
	order   *causality.Order
	uses    map[*effect.Instruction]*use
	logs    map[span]*log
	sites   []*causality.Site
	raced   map[[2]int]bool
	running bool

	// The access in hand, and whether it holds its area's lock until it is done.
	access *effect.Access
	area   *area
	holds  bool
	// changing is room for the part of it that changes memory.
	changing struct {
		effect.Access
		lanes, offsets []uint32
	}

	mu sync.Mutex // guards its logs
	// storing is the first mark of a plain store that memory may not have seen yet.
	storing atomic.Uint64
}

// use is what an instruction did last.
type use struct {
	kind effect.AccessKind
	size int
	low  mark // its site and class
	log  *log
}

// NewChecker returns the Checker of the cluster with that order.
func (l *Launch) NewChecker(order *causality.Order) *Checker {
	return &Checker{launch: l, order: order, uses: make(map[*effect.Instruction]*use), logs: make(map[span]*log)}
}

const strayPointer = "a kernel has reached memory through a pointer that its code did not seem to have"

// Access comes before an access. Unless it is to be judged, it counts only for what it orders.
func (c *Checker) Access(a *effect.Access, judged bool) {
	u := c.useOf(a)
	c.access, c.area = a, u.log.area
	switch {
	case !judged || !a.Contended:
	case u.low == 0:
		c.launch.order.Assume(manySites)
	case a.InPlace && len(a.Data) > 0 && a.Count == 1 && c.order.Announced() && !c.dropWriteBacks():
	default:
		if c.check(u); a.Stray {
			c.launch.order.Assume(strayPointer)
		}
	}
	if a.Orders && a.Kind != effect.StrongLoad {
		// Whoever sees the write must find its release, so the two are made under one lock.
		if c.order.Announce(); !c.area.words.Vague() {
			c.area.mu.Lock()
			c.holds = true
		}
	}
}

// Done comes after a plain store, or an access that orders.
func (c *Checker) Done(a *effect.Access) {
	if !a.Orders {
		c.storing.Store(0)
		return
	}
	if !c.holds && !c.area.words.Vague() {
		c.area.mu.Lock()
		c.holds = true
	}
	if c.order.Meet(&c.area.words, c.launch.cluster, a); c.holds {
		c.area.mu.Unlock()
		c.holds = false
	}
}

// Pause ends a turn.
func (c *Checker) Pause() {
	if l := c.launch; c.running {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.running, c.running = slices.DeleteFunc(l.running, func(other *Checker) bool { return other == c }), false
	}
}

func (c *Checker) useOf(a *effect.Access) *use {
	u := c.uses[a.At]
	if u == nil {
		u = new(use)
		c.uses[a.At] = u
	}
	if u.kind != a.Kind || u.size != a.Size {
		u.kind, u.size, u.low = a.Kind, a.Size, c.launch.intern(causality.Site{Instruction: a.At, Kind: a.Kind, Size: a.Size, Lands: a.Lands})
	}
	if u.log != nil && u.log.area.span == spanOf(a) {
		return u
	}
	if u.log = c.logs[spanOf(a)]; u.log == nil {
		r := c.launch.areaOf(a)
		u.log = spareLogs.Get().(*log)
		u.log.area, u.log.owner = r, c
		c.logs[r.span] = u.log
		r.mu.Lock()
		defer r.mu.Unlock()
		r.logs = append(r.logs, u.log)
	}
	return u
}

// dropWriteBacks takes from the store in hand the lanes that leave memory as it is, and reports whether any are left.
// A compaction in place, such as Thrust's unique, rewrites the element at which the next block peeks, with itself.
func (c *Checker) dropWriteBacks() bool {
	a, rest := c.access, &c.changing
	rest.lanes, rest.offsets = append(rest.lanes[:0], a.Lanes...), rest.offsets[:0]
	var room [effect.WarpSize]uint32
	for i, m := range a.Lanes {
		offsets := c.launch.cluster.WarpOffsets(a, i, &room)
		rest.offsets, rest.lanes[i] = append(rest.offsets, offsets[:]...), m&^a.Rewrites(i, offsets)
	}
	if !slices.Equal(rest.lanes, a.Lanes) {
		rest.Access, c.access = *a, &rest.Access
		rest.Lanes, rest.Offsets, rest.Affine.Valid, rest.Rows.Count = rest.lanes, rest.offsets, false, 0
	}
	return c.access.Lanes.First() >= 0
}

func (c *Checker) check(u *use) {
	l, a, r := c.launch, c.access, c.area
	if !c.running {
		l.mu.Lock()
		l.running, c.running = append(l.running, c), true
		l.mu.Unlock()
	}
	if u.low.stores() {
		c.order.Tick() // an epoch of its own tells the lanes of this store from earlier ones
	}
	first := (mark(c.order.Stamp())<<l.idBits|mark(c.order.Block(a.Rank))<<l.laneBits)<<idShift | u.low
	if first.stores() {
		c.storing.Store(uint64(first))
	}
	c.mu.Lock()
	logged := !r.exact.Load() && u.log.add(l, first, a)
	c.mu.Unlock()
	if logged {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.makeExact(l)
	for at := range r.history.cells(l, first, a) {
		if me := first + mark(at.lane)<<idShift; me.stores() {
			c.store(&at, me)
		} else {
			c.use(&at, me)
		}
	}
}

// follows reports whether an earlier access, if any, happens before the one in hand.
func (c *Checker) follows(earlier, me mark, at *place) bool {
	l := c.launch
	return earlier == 0 || l.id(earlier) == l.id(me) || c.order.Follows(c.access.Rank, at.lane, l.event(earlier), earlier.writes())
}

func (c *Checker) site(m mark) *causality.Site {
	if m.site() >= len(c.sites) {
		c.sites = c.launch.knownSites()
	}
	return c.sites[m.site()]
}

func (c *Checker) judge(earlier, me mark, at *place) causality.Link {
	theirs, mine, addr := c.site(earlier), c.site(me), c.area.address+uint64(at.offset)
	if theirs.Drops(addr, at.size()) || mine.Drops(addr, at.size()) || theirs.Hoisted || mine.Hoisted {
		return causality.None
	}
	flag := earlier.writes() && !earlier.stores() && c.area.words.Read(at.offset)
	return c.order.Judge(theirs, c.launch.event(earlier), mine, c.access.Rank, at.lane, flag)
}

func (c *Checker) contend(earlier, me mark, at *place) {
	if !c.follows(earlier, me, at) {
		c.report(earlier, me, at, c.judge(earlier, me, at))
	}
}

func (c *Checker) report(earlier, later mark, at *place, link causality.Link) {
	pair := [2]int{earlier.site(), later.site()}
	if link == causality.None || c.raced[pair] {
		return
	}
	if c.raced == nil {
		c.raced = make(map[[2]int]bool)
	}
	c.raced[pair] = true
	c.launch.report(c.launch.describe(c.area.address+uint64(at.offset), at.size(), earlier, later, link))
}

// use judges an access that is no plain store.
func (c *Checker) use(at *place, me mark) {
	h := at.get()
	switch class := h.store.class(); {
	case class == disputedStores:
		if mine := c.site(me); mine.Drops(c.area.address+uint64(at.offset), at.size()) || mine.Hoisted {
			return
		}
		if c.access.Kind != effect.StrongStore && !c.access.Blind {
			c.report(h.a, h.store, at, causality.AcrossBlocks)
		}
		h = cell{store: h.store.as(store)}
		c.contend(h.store, me, at)
	case class != sameStores || me.writes(): // a reader may be one of those who stored
		c.contend(h.store, me, at)
	}
	if c.access.Async && h.store != 0 && !c.launch.order.GlobalProxied() && !c.site(h.store).Lands && c.follows(h.store, me, at) {
		c.report(h.store, me, at, causality.ProxyFence)
	}
	for _, other := range [...]*mark{&h.a, &h.b} {
		switch {
		case *other == 0:
		case other.class() == me.class() && c.follows(*other, me, at):
			*other = 0
		case mayConflict(*other, me):
			c.contend(*other, me, at)
		}
	}
	if h.a == 0 {
		h.a, h.b = h.b, 0
	}
	h.add(c.launch, me)
	at.put(h)
}

func (c *Checker) store(at *place, me mark) {
	h, next := at.get(), cell{store: me}
	if (h.store.class() == sameStores || !c.follows(h.store, me, at)) && !c.changes(h.store, me, at) {
		for _, other := range [...]mark{h.a, h.b} {
			if other.writes() && !other.stores() {
				c.contend(other, me, at)
			}
		}
		if h.store.class() == disputedStores && c.follows(h.a, me, at) { // the other value is replaced by the one that is there
			h = cell{}
		}
		if h.store.class() != disputedStores {
			h.store = me.as(sameStores)
			at.put(h)
		}
		return
	}
	for _, other := range [...]mark{h.a, h.b, h.store} {
		if c.follows(other, me, at) {
			continue
		}
		// A flag with no fence shows that the order of two stores was meant to matter.
		if link := c.judge(other, me, at); !other.stores() || link > causality.AcrossBlocks {
			c.report(other, me, at, link)
		} else if link != causality.None {
			next, c.area.disputed = cell{store: me.as(disputedStores), a: other}, true
		}
	}
	at.put(next)
}

// changes reports whether the store in hand is known to leave a granule otherwise than an earlier one did.
func (c *Checker) changes(earlier, me mark, at *place) bool {
	l, a := c.launch, c.access
	if len(a.Data) == 0 {
		return false
	}
	lanes := mark(1)<<(idShift+l.laneBits) - 1<<idShift
	mine := a.Stored(at.lane, int(at.skip), at.size())
	if earlier.as(store)&^lanes == me&^lanes { // memory has yet to see either
		return a.Stored(l.event(earlier).Lane, int(at.skip), at.size()) != mine
	}
	differs := func() bool { return a.Global.Peek(int(at.offset), at.size()) != mine }
	return differs() && !c.underWay(earlier.as(store)&^lanes) && differs()
}

// underWay reports whether another worker may be about to make a store.
func (c *Checker) underWay(first mark) bool {
	l := c.launch
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.running, func(other *Checker) bool { return other.storing.Load() == uint64(first) })
}
