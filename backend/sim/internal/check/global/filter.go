package global

import (
	"math"
	"math/bits"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

// filter has three bits for each granule of an area. Workers set them without a lock: each sets
// its own bit before it looks at the others, so of two that collide at least one finds out.
type filter struct {
	shift int // log2 of the granule
	pages []atomic.Pointer[filterPage]
}

const wordsPerPage = 32

type filterPage [wordsPerPage][planes]atomic.Uint64

// plane is one of a granule's bits, and planeSet some of them.
type (
	plane    uint8
	planeSet uint8
)

const (
	loaded plane = iota
	stored
	shared // by several threads
	planes
)

func (s planeSet) has(p plane) bool { return s>>p&1 != 0 }

func newFilter(bytes, granule int) filter {
	shift := min(bits.TrailingZeros(uint(granule)), 2)
	return filter{shift, make([]atomic.Pointer[filterPage], bytes>>shift/(64*wordsPerPage)+2)}
}

// setWord sets some bits of a plane, and returns the planes that had any of them.
func (f *filter) setWord(p plane, index uint32, want uint64) (found planeSet) {
	slot := &f.pages[index/wordsPerPage]
	page := slot.Load()
	if page == nil {
		slot.CompareAndSwap(nil, spareFilters.Get().(*filterPage))
		page = slot.Load()
	}
	word := &page[index%wordsPerPage]
	old := word[p].Load()
	if old&want != want {
		old = word[p].Or(want)
	}
	for q := range planes {
		had := old
		if q != p {
			had = word[q].Load()
		}
		if had&want != 0 {
			found |= 1 << q
		}
	}
	return found
}

func (f *filter) setRange(p plane, offset, bytes uint32) (found planeSet) {
	first, last := offset>>f.shift, (offset+bytes-1)>>f.shift
	want := uint64(math.MaxUint64) << (first % 64)
	for index := first / 64; index < last/64; index++ {
		found |= f.setWord(p, index, want)
		want = math.MaxUint64
	}
	return found | f.setWord(p, last/64, want&(math.MaxUint64>>(63-last%64)))
}

// setComb is for rows of whole granules, several of which fit in a word.
func (f *filter) setComb(p plane, rows *effect.ByteRows) (found planeSet) {
	first, width, pitch := rows.Offset>>f.shift, rows.Bytes>>f.shift, rows.Pitch>>f.shift
	end := first + (rows.Count-1)*pitch + width
	var comb uint64 // the bits of a word at whose start a row begins
	for at := 0; at < 64; at += pitch {
		comb |= (1<<width - 1) << at
	}
	for index, next, lag := first/64, first%64%pitch, 64%pitch; index*64 < end; index++ {
		want := comb << (next & 63)
		if next+width > pitch { // a row has begun in the word before
			want |= 1<<((next+width-pitch)&63) - 1
		}
		if index == first/64 {
			want &= math.MaxUint64 << (first % 64)
		}
		if want &= math.MaxUint64 >> max(64*index+64-end, 0); want != 0 {
			found |= f.setWord(p, uint32(index), want)
		}
		if next -= lag; next < 0 {
			next += pitch
		}
	}
	return found
}

// set puts an access's bytes in a plane, and returns the planes that had any. Lanes that overlap find each other.
func (f *filter) set(p plane, c *effect.Cluster, a *effect.Access) (found planeSet) {
	size := uint32(a.Size * a.Count)
	if rows := &a.Rows; rows.Count > 0 {
		done := 0
		if rows.Pitch > rows.Bytes && rows.Pitch>>f.shift <= 32 && (rows.Pitch|rows.Bytes|rows.Offset)&(1<<f.shift-1) == 0 {
			found, done = f.setComb(p, rows), rows.Count
		}
		for i := done; i < rows.Count; i++ {
			found |= f.setRange(p, uint32(rows.Offset+i*rows.Pitch), uint32(rows.Bytes))
		}
		if a.Affine.DX == 0 && a.Lanes.Count() > rows.Count {
			found |= 1 << p
		}
		return found
	}
	var room [effect.WarpSize]uint32
	var index uint32
	var want uint64
	for i, m := range a.Lanes {
		if m == 0 {
			continue
		}
		lanes := shadow.Lanes{Offsets: c.WarpOffsets(a, i, &room)[:], Active: a.Lanes[i : i+1], Size: int(size)}
		for lo, hi := range lanes.Runs {
			first, last := lo>>f.shift, (hi-1)>>f.shift
			if first/64 != last/64 {
				found |= f.setRange(p, lo, hi-lo)
				continue
			}
			mine := uint64(math.MaxUint64) >> (63 - (last - first)) << (first % 64)
			if want != 0 && (first/64 != index || want&mine != 0) {
				found, want = found|f.setWord(p, index, want), 0
			}
			index, want = first/64, want|mine
		}
	}
	if want != 0 {
		found |= f.setWord(p, index, want)
	}
	return found
}
