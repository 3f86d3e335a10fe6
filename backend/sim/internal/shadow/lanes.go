package shadow

import (
	"math"
	"math/bits"
)

// Lanes is where the threads of some warps touch memory: Size bytes at each offset.
type Lanes struct {
	Offsets []uint32
	// Active has a bit for each offset that counts. If it is nil, all do.
	Active []uint32
	Size   int
}

// active returns the bits of the eight lanes from one on, of which there may be fewer.
func (l *Lanes) active(first int) uint32 {
	if l.Active == nil {
		return 1<<min(len(l.Offsets)-first, 8) - 1
	}
	return l.Active[first>>5] >> (first & 24) & 0xff
}

func (l *Lanes) boundsFrom(first int) (least, most uint32) {
	least = math.MaxUint32
	for ; first < len(l.Offsets); first += 8 {
		for m := l.active(first); m != 0; m &= m - 1 {
			offset := l.Offsets[first+bits.TrailingZeros32(m)]
			least, most = min(least, offset), max(most, offset)
		}
	}
	return least, most
}

// Hull returns a range that holds the bytes of some lanes, whose offsets count from base.
func (l *Lanes) Hull(base int) (lo, hi int) {
	least, most := l.bounds()
	return base + int(least), base + int(most) + l.Size
}

// Warp is the offsets of a warp's lanes.
type Warp = [32]uint32

// Followers returns those of the lanes m that start from least to most bytes after another of them, the one before.
func Followers(offsets *Warp, m, least, most uint32) uint32 {
	if m &= m << 1; m == 0 {
		return 0
	}
	return m & steps(offsets, least, most-least)
}

// eachStep returns the lanes that start from least to least+spare bytes after the one before.
func eachStep(offsets *Warp, least, spare uint32) (lanes uint32) {
	for i := 1; i < len(offsets); i++ {
		if offsets[i]-offsets[i-1]-least <= spare {
			lanes |= 1 << i
		}
	}
	return lanes
}

func lowest(m uint32) int { return bits.TrailingZeros32(m) & 31 }

// Runs yields the lanes' bytes in order, and joins those of neighbours that follow each other.
func (l *Lanes) Runs(yield func(lo, hi uint32) bool) {
	var lo, hi uint32
	size := uint32(l.Size)
	for first := 0; first < len(l.Offsets); first += 32 {
		offsets, m := l.Offsets[first:], uint32(1)<<min(len(l.Offsets)-first, 32)-1
		if l.Active != nil {
			m = l.Active[first/32]
		}
		var followers uint32
		if len(offsets) >= 32 {
			followers = Followers((*Warp)(offsets), m, size, size)
		}
		for starts, ends := m&^followers, m&^(followers>>1); starts != 0; starts, ends = starts&(starts-1), ends&(ends-1) {
			if offset := offsets[lowest(starts)]; offset != hi {
				if lo < hi && !yield(lo, hi) {
					return
				}
				lo = offset
			}
			hi = offsets[lowest(ends)] + size
		}
	}
	if lo < hi {
		yield(lo, hi)
	}
}
