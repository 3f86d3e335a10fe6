package block

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Between two barriers, most kernels touch shared memory in a way that plainly has no race:
// they only read, or each thread keeps to its own words. The checker proves that from
// affine addresses, and puts such accesses aside without visiting a cell. At the first
// access that it cannot clear, it catches up, and goes lane by lane until the next barrier.

// backlog is the accesses that have been put aside since the last fence.
type backlog struct {
	floor    uint32 // of that fence
	caughtUp bool
	accesses []outline
	words    []uint32 // their masks, each followed by its offsets unless it is affine
	counts   [useCount]int

	// repeated is those that have followed precedents since, of which it is enough to keep the stamps.
	repeated []repeat

	// An access gets a footprint only once another might conflict with it.
	footprints            [useCount][]footprint
	bounded, boundedWords int

	// path is where the accesses since the fence have led among the precedents, or nil if they have left those.
	path           *precedent
	root           precedent
	precedentWords int
}

type repeat struct {
	*precedent
	stamp stamp
}

// use sorts accesses by what they can race with.
type use uint8

const (
	useLoad use = iota
	useStore
	useUpdate // an atomic or a volatile store
	usePoll   // a strong load
	useCount
)

var conflictingUses = [useCount][]use{
	useLoad:   {useStore, useUpdate},
	useStore:  {useLoad, useStore, useUpdate, usePoll},
	useUpdate: {useLoad, useStore},
	usePoll:   {useStore},
}

func useOf(s stamp) use {
	switch s & (stampWeak | stampWrites) {
	case stampWeak:
		return useLoad
	case plainStore:
		return useStore
	case stampWrites:
		return useUpdate
	}
	return usePoll
}

func (l *backlog) clear() {
	if l.repeated = l.repeated[:0]; len(l.accesses) == 0 {
		return
	}
	l.accesses, l.words, l.counts, l.bounded, l.boundedWords = l.accesses[:0], l.words[:0], [useCount]int{}, 0, 0
	for u := range l.footprints {
		l.footprints[u] = l.footprints[u][:0]
	}
}

// spare returns the element after the last of a list, to fill in place: a copy
// of a struct that has just been written is slow enough to show.
func spare[T any](list *[]T) *T {
	n := len(*list)
	if n == cap(*list) {
		*list = slices.Grow(*list, 1)
	}
	return &(*list)[:n+1][n]
}

// split takes an access's lanes and offsets from the start of words.
func (o *outline) split(words []uint32) (lanes effect.Mask, offsets, rest []uint32) {
	n := int(o.warps)
	if o.Valid {
		return words[:n], nil, words[n:]
	}
	return words[:n], words[n:], words[n+n*warpSize:]
}

// join is the reverse of split.
func (o *outline) join(words []uint32, a *effect.Access) []uint32 {
	if words = append(words, a.Lanes...); !o.Valid {
		words = append(words, a.Offsets[:len(a.Lanes)*warpSize]...)
	}
	return words
}

const mostAccesses = 1 << 12

// repeat puts aside an access that follows a precedent.
func (l *backlog) repeat(p *precedent, s stamp) bool {
	if l.caughtUp || len(l.repeated) == mostAccesses {
		return false
	}
	l.repeated = append(l.repeated, repeat{p, s})
	return true
}

// spell lists the repeated accesses like any others.
func (l *backlog) spell() {
	for _, r := range l.repeated {
		l.accesses, l.words = append(l.accesses, r.outline), append(l.words, r.words...)
		l.accesses[len(l.accesses)-1].first = r.stamp
		l.counts[useOf(r.stamp)]++
	}
	l.repeated = l.repeated[:0]
}

// add puts aside an access, if it proves not to race with itself or with those before it.
func (l *backlog) add(c *effect.Cluster, o *outline, a *effect.Access) bool {
	const mostOthers, mostWords = 64, 1 << 18
	l.spell()
	u, others := useOf(o.first), 0
	for _, other := range conflictingUses[u] {
		others = max(others, l.counts[other])
	}
	if l.caughtUp || others > mostOthers || len(l.accesses) >= mostAccesses || len(l.words) > mostWords {
		return false
	}
	bound := others > 0 || u == useStore
	if bound && l.collides(c, o, a.Lanes) {
		return false
	}
	l.accesses = append(l.accesses, *o)
	l.counts[u]++
	if l.words = o.join(l.words, a); bound {
		l.footprints[u] = l.footprints[u][:len(l.footprints[u])+1]
		l.bounded, l.boundedWords = len(l.accesses), len(l.words)
	}
	return true
}

// collides reports whether an access may race. It leaves its footprint as the spare one of its use.
func (l *backlog) collides(c *effect.Cluster, o *outline, lanes effect.Mask) bool {
	for i, words := l.bounded, l.words[l.boundedWords:]; i < len(l.accesses); i++ {
		p := &l.accesses[i]
		list := &l.footprints[useOf(p.first)]
		var theirs effect.Mask
		theirs, _, words = p.split(words)
		spare(list).bound(c, p, theirs)
		*list = (*list)[:len(*list)+1]
	}
	u, planes := useOf(o.first), c.Threads.Z > 1
	f := spare(&l.footprints[u])
	f.bound(c, o, lanes)
	for _, other := range conflictingUses[u] {
		for i := range l.footprints[other] {
			if f.collides(&l.footprints[other][i], planes) {
				return true
			}
		}
	}
	return u == useStore && f.collides(f, planes)
}
