package interp

import (
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// region is a range of one state space that is contiguous in Go's memory.
type region struct {
	space      syntax.Space
	base, size uint64
	data       unsafe.Pointer
	stride     int // from one thread's copy to the next, in local memory
	writable   bool
	exclusive  bool     // no other goroutine uses it
	device     bool     // it is one of the environment's spans
	uses       ir.Uses  // how the launch may use it, if it is global and the sinks want to know
	offsets    []uint32 // scratch space for a scattered access

	stale *atomic.Bool // if set, data only stands in for untouched memory until this is true
}

// newRegion returns zeroed, writable memory.
func newRegion(space syntax.Space, base uint64, size int) region {
	words := make([]uint64, alignUp(size+1, fillUnit)/8)
	return region{space: space, base: base, size: uint64(size), data: unsafe.Pointer(&words[0]), writable: true}
}

// fillUnit is the granule of vector.Set.Fill.
const fillUnit = 128

func (r *region) at(offset uint64) unsafe.Pointer { return unsafe.Add(r.data, offset) }

func (r *region) slice(offset, n int) []byte {
	return unsafe.Slice((*byte)(r.at(uint64(offset))), n)
}

func (r *region) holds(addr uint64, write bool) bool {
	return addr-r.base < r.size && (r.writable || !write && r.current())
}

func (r *region) current() bool { return r.stale == nil || !r.stale.Load() }

// access describes what an instruction does at each of its addresses.
type access struct {
	space       syntax.Space
	size, align uint64
	write       bool
	atomic      bool // it is valid only in global and shared memory
	kind        effect.AccessKind
	uses        ir.Uses
	strong      bool  // it can release or acquire
	blind       bool  // it is an atomic that does not depend on what it replaces
	stored      uint8 // for st, the size of the element in each register
	async       bool  // it is the store of a cp.async, or the load of a bulk copy
	unwatched   bool  // it may read ahead of what it needs
}

func accessOf(space syntax.Space, size int, write bool) access {
	return access{space: space, size: uint64(size), align: uint64(size), write: write, kind: kindOf(write, false), uses: ir.Loads << bit(write)}
}

// batch is some of the running lanes, with checked offsets into one region.
type batch struct {
	region  *region
	mem     unsafe.Pointer // what the offsets are relative to
	lo      int            // the warp at which lanes and offsets start
	lanes   mask
	offsets []uint32
}

// spanCache remembers the environment's spans for one Step.
type spanCache struct {
	byLine    [32]*region
	byAddress []*region   // it grows for a kernel that uses many
	few       [32]*region // its first room
	misses    int
}

func (c *spanCache) reset() {
	if c.byAddress == nil {
		c.byAddress = c.few[:]
	}
	clear(c.byAddress)
	clear(c.byLine[:])
	c.misses = 0
}

func (c *spanCache) slot(addr uint64) **region {
	return &c.byAddress[(addr>>20+addr>>32)&uint64(len(c.byAddress)-1)]
}

func kindOf(write, strong bool) effect.AccessKind {
	return effect.Load + effect.AccessKind(bit(write)) + effect.StrongLoad*effect.AccessKind(bit(strong))
}

// recorded is the access as the Recorder is told of it.
func (a *access) recorded() effect.AccessKind {
	switch {
	case !a.blind:
		return a.kind
	case a.kind == effect.Reduce:
		return effect.StrongStore
	}
	return effect.Exchange
}
