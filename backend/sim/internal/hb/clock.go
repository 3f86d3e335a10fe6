// Package hb is happens-before: it says which device work a program has ordered before which.
//
// A [Clock] is a vector clock, made cheap in three ways. Its slots
// belong to no stream: work continues any slot whose last epoch it follows. Its
// entries form a tree that clocks share. And what the host has seen is one number,
// the host's time, so waiting for a stream makes no clock longer.
package hb

import (
	"cmp"
	"slices"
	"sort"
)

// Time counts the host's calls.
type Time uint64

// Host is the clock of all goroutines together.
type Host struct {
	// Assumed, if set, is told whenever a bound makes a history lose something.
	Assumed func(Bound)

	now   Time
	slots uint64
	// All work that is pending, or yet to come, follows the host at horizon.
	horizon Time
	// older counts the pending work that was submitted up to mark, and newer the rest.
	mark         Time
	older, newer int

	// watched has the slots with watches, of which there are so many.
	watched  []*slot
	watches  int
	numbered uint64
	spare    []watch
}

// Tick returns a time later than all before.
func (h *Host) Tick() Time {
	h.now++
	return h.now
}

// Now returns the latest time that Tick gave.
func (h *Host) Now() Time { return h.now }

// Submit is Tick for work that will follow the host at that time, and is pending until [Host.Retire].
func (h *Host) Submit() Time {
	h.shift()
	h.newer++
	return h.Tick()
}

// Extend is Submit for a part of pending work that was submitted at t.
func (h *Host) Extend(t Time) {
	if t <= h.mark {
		h.older++
	} else {
		h.newer++
	}
}

// Retire notes that the work that was submitted at t has made its last access.
func (h *Host) Retire(t Time) {
	if t <= h.mark {
		h.older--
	} else {
		h.newer--
	}
	h.shift()
}

// shift moves the horizon on, once all the older work has retired.
func (h *Host) shift() {
	if h.older > 0 {
		return
	}
	if h.horizon = h.mark; h.newer == 0 {
		h.horizon = h.now
	}
	h.mark, h.older, h.newer = h.now, h.newer, 0
}

// Prune takes from c the epochs that the host has seen, and returns how many are left.
// c follows the host from now on.
func (h *Host) Prune(c *Clock) (left int) {
	c.After(h.now)
	c.rest, left = c.rest.prune(h.now)
	return left
}

// slot is a chain of epochs, each ordered after the one before.
type slot struct {
	host    *Host
	id, tip uint64
	seen    []sighting // ascending in both fields
	// merged is the last of the sightings that the first one stands for, and exact the tick that it had itself.
	merged  sighting
	exact   uint64
	watches []watch
}

// sighting says that from a time on the host knew of a slot's epochs up to tick.
type sighting struct {
	tick uint64
	at   Time
}

// maxSightings bounds a slot's memory. Older epochs count as seen early.
const maxSightings = 1024

func (l *slot) see(tick uint64, at Time) {
	n := len(l.seen)
	if n > 0 && l.seen[n-1].tick >= tick {
		return
	}
	if n == maxSightings {
		l.exact, l.merged = cmp.Or(l.exact, l.seen[0].tick), l.seen[n/2]
		l.seen[0].tick = l.merged.tick
		l.seen = slices.Delete(l.seen, 1, n/2+1)
	}
	l.seen = append(l.seen, sighting{tick, at})
}

func (l *slot) seenBy(tick uint64, at Time) bool {
	n := len(l.seen)
	if n == 0 || l.seen[n-1].tick < tick {
		return false
	}
	if l.seen[n-1].at <= at {
		return true
	}
	seen := l.seen[sort.Search(n, func(i int) bool { return l.seen[i].tick >= tick })].at <= at
	if seen && tick > l.exact && tick <= l.merged.tick && at < l.merged.at {
		l.host.assume(ManyWaits)
	}
	return seen
}

// epoch is one epoch of a slot. The zero epoch comes before everything.
type epoch struct {
	slot *slot
	tick uint64
}

func (s epoch) isTip() bool { return s.slot != nil && s.slot.tip == s.tick }

// Clock is all that is ordered before some point. Copies are independent, and the
// zero Clock holds nothing.
type Clock struct {
	host Time
	own  epoch
	rest *node
}

// Host returns the latest time of the host that c follows.
func (c *Clock) Host() Time { return c.host }

// After orders c after all that the host had seen at t.
func (c *Clock) After(t Time) { c.host = max(c.host, t) }

// Follows reports whether c holds the epoch that [Host.Advance] last gave other.
func (c *Clock) Follows(other *Clock) bool { return c.holds(other.own) }

// Settled reports whether all work that is pending, or yet to come, follows c's epoch.
// A record of that epoch can then neither show a race nor order anything.
func (c *Clock) Settled() bool {
	l := c.own.slot
	return l != nil && l.seenBy(c.own.tick, l.host.horizon)
}

func (c *Clock) holds(s epoch) bool {
	return s.slot == nil || s.slot == c.own.slot && s.tick <= c.own.tick ||
		s.slot.seenBy(s.tick, c.host) || s.tick <= c.rest.tickOf(s.slot)
}

// Join orders c after other.
func (c *Clock) Join(other *Clock) {
	c.After(other.host)
	c.rest = merge(c.rest, other.rest, c, other, c.host)
	switch s := other.own; {
	case c.own.slot == nil || c.own.slot == s.slot && c.own.tick < s.tick:
		c.own = s
	case !c.holds(s):
		c.rest = merge(c.rest, leaf(s), nil, nil, c.host)
	}
}

// Continue is Join for the clock of the work ahead in a stream. Starting from that keeps the stream in one slot.
func (c *Clock) Continue(prior *Clock) {
	own := *c
	if *c = *prior; own.own.slot == nil && own.rest == nil && prior.rest == nil {
		c.After(own.host)
	} else {
		c.Join(&own)
	}
}

// Advance adds a new epoch to c, which no other clock holds.
func (h *Host) Advance(c *Clock) {
	l := c.own.slot
	if !c.own.isTip() {
		if l != nil && !l.seenBy(c.own.tick, c.host) {
			c.rest = merge(c.rest, leaf(c.own), nil, nil, c.host)
		}
		if l = c.rest.openLane(); l == nil {
			h.slots++
			l = &slot{host: h, id: h.slots}
		}
	}
	l.tip++
	if c.own = (epoch{l, l.tip}); c.rest != nil {
		c.rest.vouch(c.own)
	}
}

// See orders all that the host does from now on after c.
func (h *Host) See(c *Clock) {
	h.Glimpse(c)
	at := h.Tick()
	if c.own.slot != nil {
		c.own.slot.see(c.own.tick, at)
	}
	c.rest.see(at)
}
