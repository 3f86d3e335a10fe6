package global

import (
	"iter"
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// history has a cell for each granule of an area that has been touched.
type history struct {
	size    int
	folders []*[pagesPerFolder]*page
}

const (
	pageBytes      = 512
	pagesPerFolder = 64
)

// page is the cells of pageBytes. Its granule is as large as the smallest access so far, so it is exact to the byte.
type page struct {
	shift int
	pairs [][2]mark
	third []mark // nil until some cell has three marks
}

// cell is a granule's last plain store, and two later accesses. If stores are disputed, a is the other one.
type cell struct{ store, a, b mark }

// place is the part of one lane's access that lies in one granule.
type place struct {
	page         *page
	index        uint32
	lane         int    // in the block
	offset, skip uint32 // in the area, and in the lane's bytes
}

func (at *place) size() int { return 1 << at.page.shift }

func (at *place) get() cell {
	pair := at.page.pairs[at.index]
	switch {
	case !pair[0].stores():
		return cell{0, pair[0], pair[1]}
	case at.page.third == nil:
		return cell{pair[0], pair[1], 0}
	}
	return cell{pair[0], pair[1], at.page.third[at.index]}
}

func (at *place) put(c cell) {
	p := at.page
	if c.store == 0 {
		p.pairs[at.index] = [2]mark{c.a, c.b}
		return
	}
	if p.pairs[at.index] = [2]mark{c.store, c.a}; p.third == nil && c.b != 0 {
		p.third = make([]mark, len(p.pairs))
	}
	if p.third != nil {
		p.third[at.index] = c.b
	}
}

// add remembers an access that is no plain store. Of three it keeps two that differ in class or, failing
// that, whose threads are furthest apart: barriers cannot order those before a store and leave out the third.
func (c *cell) add(l *Launch, me mark) {
	switch a, b := c.a.class() == me.class(), c.b.class() == me.class(); {
	case c.a == 0 || a && l.id(c.a) == l.id(me):
		c.a = me
	case c.b == 0 || b && l.id(c.b) == l.id(me):
		c.b = me
	case a && !b || a == b && l.id(c.a)^l.id(me) < l.id(c.b)^l.id(me):
		c.a = me
	default:
		c.b = me
	}
}

// page returns the one at an offset, with a granule of at most 1<<shift.
func (h *history) page(offset uint32, shift int) *page {
	if h.folders == nil {
		h.folders = make([]*[pagesPerFolder]*page, h.size/(pageBytes*pagesPerFolder)+2)
	}
	folder := &h.folders[offset/(pageBytes*pagesPerFolder)]
	if *folder == nil {
		*folder = new([pagesPerFolder]*page)
	}
	slot := &(*folder)[offset/pageBytes%pagesPerFolder]
	if *slot == nil {
		*slot = &page{shift: shift, pairs: newPairs(shift)}
	} else if p := *slot; p.shift > shift {
		p.pairs, p.third, p.shift = spread(p.pairs, p.shift-shift), spread(p.third, p.shift-shift), shift
	}
	return *slot
}

func spread[T any](coarse []T, finer int) []T {
	if coarse == nil {
		return nil
	}
	fine := make([]T, len(coarse)<<finer)
	for i := range fine {
		fine[i] = coarse[i>>finer]
	}
	return fine
}

// alone records an access to a cell that only its thread has used, and reports whether it is one.
func alone(pair *[2]mark, me, thread mark) bool {
	const class = 1<<classBits - 1
	first, second := pair[0], pair[1]
	switch {
	case first != 0 && (first^me)&thread != 0, second != 0 && (second^me)&thread != 0, first.class() > store:
		return false
	case me.stores() || second == 0 && (first == 0 || (first^me)&class == 0):
		*pair = [2]mark{me, 0}
	case first.stores() && (second == 0 || (second^me)&class == 0):
		pair[1] = me
	default:
		return false
	}
	return true
}

// cells records an access where its threads are alone, and yields its other places, lane by lane.
func (h *history) cells(l *Launch, first mark, a *effect.Access) iter.Seq[place] {
	return func(yield func(place) bool) {
		var room [effect.WarpSize]uint32
		var p *page
		var number uint32
		shift, size, thread := bits.TrailingZeros(uint(a.Size)), uint32(a.Size*a.Count), mark(1<<l.idBits-1)<<idShift
		for i, m := range a.Lanes {
			if m == 0 {
				continue
			}
			offsets, lane := l.cluster.WarpOffsets(a, i, &room), (a.Warp+i)*effect.WarpSize
			for ; m != 0; m &= m - 1 {
				if p != nil && p.third == nil && size == 1<<p.shift && !l.cluster.Plain {
					if m = p.recordAlone(number, m, offsets, first+mark(lane)<<idShift, thread); m == 0 {
						break
					}
				}
				for skip := uint32(0); skip < size; skip += 1 << p.shift {
					offset := offsets[effect.Lowest(m)] + skip
					if p == nil || offset/pageBytes != number {
						p, number = h.page(offset, shift), offset/pageBytes
					}
					if !yield(place{p, offset % pageBytes >> p.shift, lane + effect.Lowest(m), offset, skip}) {
						return
					}
				}
			}
		}
	}
}

// recordAlone takes a warp's lanes for as long as they are alone in the page, and returns the rest.
func (p *page) recordAlone(number, m uint32, offsets *[effect.WarpSize]uint32, first, thread mark) uint32 {
	for pairs, shift := p.pairs, p.shift&7; m != 0; m &= m - 1 {
		offset := offsets[effect.Lowest(m)] - number*pageBytes
		if offset >= pageBytes || !alone(&pairs[offset>>shift], first+mark(effect.Lowest(m))<<idShift, thread) {
			break
		}
	}
	return m
}

type dispute struct {
	offset, size   int
	earlier, later mark
}

func (h *history) disputes() iter.Seq[dispute] {
	return func(yield func(dispute) bool) {
		for i, folder := range h.folders {
			for j := 0; folder != nil && j < pagesPerFolder; j++ {
				for k := 0; folder[j] != nil && k < len(folder[j].pairs); k++ {
					p := folder[j]
					if pair := p.pairs[k]; pair[0].class() == disputedStores &&
						!yield(dispute{(i*pagesPerFolder+j)*pageBytes + k<<p.shift, 1 << p.shift, pair[1], pair[0]}) {
						return
					}
				}
			}
		}
	}
}
