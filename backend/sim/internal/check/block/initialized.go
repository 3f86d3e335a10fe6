package block

import (
	"math"
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

const warpSize = effect.WarpSize

// initialized is the bytes of a block's shared memory that its threads have initialized.
type initialized struct {
	bits          []uint64
	size, missing int
}

func newInitialized(size int) initialized {
	return initialized{bits: make([]uint64, size/64+1), size: size}
}

func (w *initialized) reset() {
	clear(w.bits)
	w.missing = w.size
}

// ends returns the words that hold the bytes from lo up to hi, and those bytes' bits in the first and the last.
func (w *initialized) ends(lo, hi int) (words []uint64, first, last uint64) {
	return w.bits[lo>>6 : (hi-1)>>6+1], math.MaxUint64 << (lo & 63), math.MaxUint64 >> (-hi & 63)
}

func (w *initialized) add(lo, hi int) {
	words, want, last := w.ends(lo, hi)
	for i, word := range words {
		if i == len(words)-1 {
			want &= last
		}
		words[i], w.missing, want = word|want, w.missing-bits.OnesCount64(want&^word), math.MaxUint64
	}
}

func (w *initialized) all(lo, hi int) bool {
	words, want, last := w.ends(lo, hi)
	for _, word := range words[:len(words)-1] {
		if want&^word != 0 {
			return false
		}
		want = math.MaxUint64
	}
	return want&last&^words[len(words)-1] == 0
}

// some reports whether any of n bytes that lie in one word is initialized.
func (w *initialized) some(lo, n int) bool { return w.bits[lo>>6]>>(lo&63)&(1<<n-1) != 0 }

// noteRows marks what a dense access writes, or else reports whether all that it reads is initialized.
func (w *initialized) noteRows(rows effect.ByteRows, write bool) bool {
	for offset, n := rows.Offset, rows.Count; n > 0; offset, n = offset+rows.Pitch, n-1 {
		if write {
			w.add(offset, offset+rows.Bytes)
		} else if !w.all(offset, offset+rows.Bytes) {
			return false
		}
	}
	return true
}

// lacking returns those of one warp's lanes that find none of their bytes initialized. The
// bytes start skip after each offset, and like any piece of an access they lie in one word.
func (w *initialized) lacking(m uint32, offsets *[warpSize]uint32, skip uint32, size int) (lanes uint32) {
	for ones := uint64(1)<<size - 1; m != 0; m &= m - 1 {
		if offset := offsets[effect.Lowest(m)] + skip; w.bits[offset>>6]>>(offset&63)&ones == 0 {
			lanes |= m & -m
		}
	}
	return lanes
}

// addLanes marks such bytes.
func (w *initialized) addLanes(m uint32, offsets *[warpSize]uint32, skip uint32, size int) {
	for ones := uint64(1)<<size - 1; m != 0; {
		index, want := (offsets[effect.Lowest(m)]+skip)>>6, uint64(0)
		for ; m != 0 && (offsets[effect.Lowest(m)]+skip)>>6 == index; m &= m - 1 {
			want |= ones << ((offsets[effect.Lowest(m)] + skip) & 63)
		}
		w.mark(index, want&^w.bits[index])
	}
}

// mark sets some bits of a word that lacks them.
func (w *initialized) mark(index uint32, missing uint64) {
	w.bits[index], w.missing = w.bits[index]|missing, w.missing-bits.OnesCount64(missing)
}
