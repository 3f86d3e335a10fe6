package shadow

import (
	"encoding/binary"
	"math"
	"math/bits"
	"unsafe"
)

// Lanes is where the threads of some warps touch memory: Size bytes at each offset.
type Lanes struct {
	Offsets []uint32
	// Active has a bit for each offset that counts. If it is nil, all do.
	Active []uint32
	Size   int
}

// octet is the offsets of eight lanes, which are looked at together since they mostly are a constant step apart.
type octet = [8]uint32

// stepOf returns that, if they are and it is not negative.
func stepOf(o *octet) (step uint32, even bool) {
	pairs := (*[32]byte)(unsafe.Pointer(o))
	pair := func(i int) uint64 { return binary.NativeEndian.Uint64(pairs[8*i:]) }
	step = o[1] - o[0]
	twice := uint64(step) * (2 + 2<<32)
	return step, (pair(1)-pair(0)^twice)|(pair(2)-pair(1)^twice)|(pair(3)-pair(2)^twice) == 0 && step < 1<<28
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

// Runs yields the lanes' bytes in order, and joins those of neighbours that follow each other.
func (l *Lanes) Runs(yield func(lo, hi uint32) bool) {
	var lo, hi uint32
	size := uint32(l.Size)
	for first := 0; first < len(l.Offsets); first += 8 {
		m, bytes := l.active(first), size
		if m == 0xff {
			if step, even := stepOf((*octet)(l.Offsets[first:])); even && step == size {
				m, bytes = 1, 8*size
			}
		}
		for ; m != 0; m &= m - 1 {
			offset := l.Offsets[first+bits.TrailingZeros32(m)]
			if offset != hi {
				if lo < hi && !yield(lo, hi) {
					return
				}
				lo = offset
			}
			hi = offset + bytes
		}
	}
	if lo < hi {
		yield(lo, hi)
	}
}
