package block

import (
	"math"
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// stamp is one thread's access to shared memory. From the top: its epoch, its
// kind, its instruction as an index in checker.origins, and its thread in the cluster.
type stamp uint64

const (
	threadBits = 14
	originBits = 15

	// The kind of an access is any of these, or none for a volatile load.
	stampWeak    stamp = 1 << 29 // a plain load or store
	stampWrites  stamp = 1 << 30
	stampAtomic  stamp = 1 << 31
	stampKind          = stampWeak | stampWrites | stampAtomic
	plainStore         = stampWeak | stampWrites
	epochShift         = 32
	severalStore       = stampWrites // in cell.store: threads stored the same value in no order

	// inFlight is the epoch of a cp.async that its thread has not waited for.
	inFlight = math.MaxUint32
)

var stampKinds = [...]stamp{
	effect.Load: stampWeak, effect.Store: plainStore, effect.StrongLoad: 0, effect.StrongStore: stampWrites,
	effect.ReadModifyWrite: stampAtomic | stampWrites, effect.Reduce: stampAtomic | stampWrites,
}

func at(epoch uint32) stamp { return stamp(epoch) << epochShift }

func (s stamp) epoch() uint32 { return uint32(s >> epochShift) }
func (s stamp) thread() int   { return int(s & (1<<threadBits - 1)) }
func (s stamp) origin() int   { return int(s >> threadBits & (1<<originBits - 1)) }

func (s stamp) sameThread(t stamp) bool { return (s^t)&(1<<threadBits-1) == 0 }
func (s stamp) sameWarp(t stamp) bool   { return (s^t)&(1<<threadBits-warpSize) == 0 }

// distance ranks how well s is worth keeping beside t: by its kind, then its warp, then its thread.
func (s stamp) distance(t stamp) (d int) {
	switch {
	case !s.sameWarp(t):
		d = 2
	case !s.sameThread(t):
		d = 1
	}
	if (s^t)&stampKind != 0 {
		d += 3
	}
	return d
}

// cell is the history of a granule of shared memory: its last plain store, and
// two later accesses, as far apart as can be.
type cell struct{ store, last, earlier stamp }

// shadow is the history of one block's shared memory. Its granule is as large
// as the smallest access so far, so it is exact to the byte.
type shadow struct {
	effect.Memory
	cells       []cell // made when they are first needed
	shift       int    // log2 of the granule
	initialized initialized
	chunks      []chunk // made when they are first needed
	guests      guests
}

func newShadow(m effect.Memory) shadow {
	return shadow{Memory: m, shift: 2, initialized: newInitialized(len(m.Bytes))}
}

func (s *shadow) proxied() []chunk {
	if s.chunks == nil {
		s.chunks = make([]chunk, len(s.Bytes)/chunkBytes+1)
	}
	return s.chunks
}

// fit makes the granule divide a size.
func (s *shadow) fit(n int) {
	if n < 1<<(s.shift&3) {
		s.refine(s.shift - bits.TrailingZeros(uint(n)))
	}
}

func (s *shadow) refine(finer int) {
	cells := make([]cell, len(s.cells)<<finer)
	for i := range cells {
		cells[i] = s.cells[i>>finer]
	}
	s.cells, s.shift = cells, s.shift-finer
}

func (s *shadow) span(offset, size int) []cell { return s.cells[offset>>s.shift:][:size>>s.shift] }
