// Package space is the memory that a running kernel can reach: the regions of its state spaces, the ways in
// which instructions use them, and a worker's cache of those in device memory.
package space

import (
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Region is a range of one state space that is contiguous in Go's memory.
type Region struct {
	Space      syntax.Space
	Base, Size uint64
	Data       unsafe.Pointer
	Stride     int // from one thread's copy to the next, in local memory
	Writable   bool
	Exclusive  bool     // atomics on it need not be the processor's, if they hold the Device's lock
	Device     bool     // it is one of the environment's spans
	Uses       ir.Uses  // how the launch may use it, if it is global and the sinks want to know
	Offsets    []uint32 // scratch space for a scattered access

	stale *atomic.Bool // if set, Data only stands in for untouched memory until this is true
}

// FillUnit is the granule of vector.Set.Fill.
const FillUnit = 128

// New returns zeroed, writable memory.
func New(space syntax.Space, base uint64, size int) Region {
	words := make([]uint64, (size/FillUnit+1)*FillUnit/8)
	return Region{Space: space, Base: base, Size: uint64(size), Data: unsafe.Pointer(&words[0]), Writable: true}
}

// At points to the byte at an offset.
func (r *Region) At(offset uint64) unsafe.Pointer { return unsafe.Add(r.Data, offset) }

// Slice returns n bytes at an offset.
func (r *Region) Slice(offset, n int) []byte { return unsafe.Slice((*byte)(r.At(uint64(offset))), n) }

// Holds reports whether r can serve an access to an address.
func (r *Region) Holds(addr uint64, write bool) bool {
	return addr-r.Base < r.Size && (r.Writable || !write && r.Current())
}

// Current reports whether r is still the memory that it was.
func (r *Region) Current() bool { return r.stale == nil || !r.stale.Load() }
