package block

import (
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Most kernels touch shared memory in the same way in every block and every turn of a loop. So the checker keeps a tree of the
// accesses and warp barriers that have followed a fence with no two threads in conflict, and puts aside any that go the same way again.

// precedent is an access that is in no conflict with itself, nor with those on the way to it.
type precedent struct {
	outline          // with no epoch
	words   []uint32 // as in a backlog
	next    []*precedent
	taken   int // of those, last
	// credit falls when no next one fits, as happens if addresses depend on data.
	credit int
	// touched is its bytes, once they have been needed.
	touched []piece
}

// piece is some of the bits of a word of initialized.
type piece struct {
	index uint32
	bits  uint64
}

const mostNext, mostPrecedentWords, leastCredit = 64, 1 << 19, -128

// follow returns the next one that an access repeats, or nil.
func (p *precedent) follow(o *outline, a *effect.Access) *precedent {
	if p == nil || p.credit < leastCredit {
		return nil
	}
	at := p.taken // the same as last time, or as the turns of a loop go, the one after that
	for range p.next {
		q := p.next[at]
		if uint32(q.first) == uint32(o.first) && q.First == o.First && q.DX == o.DX && q.DY == o.DY &&
			q.size == o.size && q.warp == o.warp && q.Valid == o.Valid && q.repeats(a) {
			p.credit, p.taken = min(p.credit+4, -leastCredit), at
			return q
		}
		if at++; at == len(p.next) {
			at = 0
		}
	}
	p.credit--
	return nil
}

func (p *precedent) repeats(a *effect.Access) bool {
	lanes := a.Lanes
	if int(p.warps) != len(lanes) || !slices.Equal(p.words[:len(lanes)], lanes) {
		return false
	}
	for w, offsets := 0, p.words[len(lanes):]; !p.Valid && w < len(lanes); w++ {
		mine, theirs := (*[warpSize]uint32)(offsets[w*warpSize:]), (*[warpSize]uint32)(a.Offsets[w*warpSize:])
		if lanes[w] == 0 || *mine == *theirs {
			continue
		}
		for m := lanes[w]; m != 0; m &= m - 1 {
			if mine[effect.Lowest(m)] != theirs[effect.Lowest(m)] {
				return false
			}
		}
	}
	return true
}

// extend adds an access that has proved to be in no conflict, and returns nil if there is no room.
func (l *backlog) extend(p *precedent, o *outline, a *effect.Access) *precedent {
	const overhead = 32
	if p == nil || p.credit < leastCredit || len(p.next) == mostNext || l.precedentWords > mostPrecedentWords {
		return nil
	}
	q := &precedent{outline: *o, words: o.join(nil, a)}
	q.first &= math.MaxUint32
	p.next, l.precedentWords = append(p.next, q), l.precedentWords+len(q.words)+overhead
	return q
}

// note marks what the access writes, or else reports whether all that it reads is initialized.
func (p *precedent) note(k *checker, w *initialized, write bool) bool {
	if p.touched == nil {
		p.touched = p.pieces(k, len(w.bits))
		k.backlog.precedentWords += 4 * len(p.touched)
	}
	for _, each := range p.touched {
		if missing := each.bits &^ w.bits[each.index]; missing != 0 {
			if !write {
				return false
			}
			w.mark(each.index, missing)
		}
	}
	return true
}

// pieces returns the access's bytes, among so many words of bits.
func (p *precedent) pieces(k *checker, words int) (pieces []piece) {
	if len(k.bits) < words {
		k.bits = make([]uint64, words)
	}
	bits, ones := k.bits, uint64(1)<<p.size-1
	lanes, listed, _ := p.split(p.words)
	for i, offsets := range p.warpsOf(k.cluster, lanes, listed, &k.offsets) {
		for m := lanes[i]; m != 0; m &= m - 1 {
			offset := offsets[effect.Lowest(m)]
			if bits[offset>>6] == 0 {
				k.pieces = append(k.pieces, piece{index: offset >> 6})
			}
			bits[offset>>6] |= ones << (offset & 63)
		}
	}
	pieces, k.pieces = slices.Clone(k.pieces), k.pieces[:0]
	for i := range pieces {
		each := &pieces[i]
		each.bits, bits[each.index] = bits[each.index], 0
	}
	return pieces
}
