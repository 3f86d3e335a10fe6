// Package launch describes one run of a kernel, and the device around it, to whatever runs it.
package launch

import (
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/nonfinite"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
	"github.com/cutwin/cutwin/cu"
)

// Environment is the device around a kernel. Its methods are called from several goroutines at once.
type Environment interface {
	// Span returns the longest slice around a device address that lies in one
	// allocation, and the address of its first byte. The slice keeps the
	// address's alignment up to 16 bytes, and an aligned access of that size
	// never straddles two. It is used until the Step returns, and must be the
	// same memory whatever is wanted. But if stale is not nil, it only stands in
	// for untouched memory that is read, until stale becomes true.
	Span(addr uint64, want Want) (base uint64, data []byte, stale *atomic.Bool, ok bool)
	// Malloc serves a kernel's malloc. It returns 0 if the heap is full.
	Malloc(size uint64) (addr uint64)
	// Free serves a kernel's free, and reports whether addr was Malloc's.
	Free(addr uint64) bool
	// SetConditional serves cudaGraphSetConditional. It returns what is wrong with the handle, or "".
	SetConditional(handle uint64, value uint32) (refusal string)
	// Print takes the text of one thread's printf, and may keep it.
	Print(text []byte)
}

// Launch describes one run of a kernel.
type Launch struct {
	Grid, Block   cu.Dim3
	Cluster       cu.Dim3 // zero for the kernel's RequiredCluster, or for none
	DynamicShared int
	Params        []byte // laid out as Kernel.Params says
	Cooperative   bool   // all blocks are resident at once, and may use the grid's barrier

	// StepLimit bounds the steps of each block, not counting those in which it
	// only spins. A step is one instruction of one warp. Zero means no limit.
	StepLimit int64
	// StackLimit is each thread's room for recursion and alloca. Zero means 1024 bytes.
	StackLimit int
	Workers    int    // the most goroutines to run blocks on; zero means 1
	SMCount    int    // gives %nsmid and how many waiting blocks are resident; zero means 1
	Capability int    // the device's, such as 90, for its tensor cores and shared addresses
	GridID     uint64 // %gridid
	Clock      uint64 // what %clock64 and %globaltimer start from
	Shuffle    uint64 // if not zero, the seed of the order of blocks and warps; it allows one worker
	Portable   bool   // forgo AVX2, and so machine code
	Eager      bool   // make machine code at once, and not only for what is hot
	Metered    bool   // the Recorder counts, and so must hear of each access exactly once

	// Phases makes for each worker a further Recorder of the accesses in a phase. It needs a Watcher.
	Phases [watch.Phases]func() watch.Recorder

	// Extent returns the bounds of all the memory that a pointer to an address may be meant for.
	// If it is nil, the sinks are not told of global memory.
	Extent func(addr uint64) (lo, hi uint64, ok bool)

	// Exclusive, if set, returns the size of the allocation at an address if only the workers can use it during a Step, and else 0.
	Exclusive func(addr uint64) int

	// Counts, if set, is called once for each worker, by the caller of Step.
	Counts func(worker int) ir.Counts

	Floats  *nonfinite.Launch // nil unless NaNs and infinities are looked for
	Images  func() Images     // called once by each worker that needs them; nil for none
	Watcher watch.Watcher     // nil for none
	Sinks   effect.BlockSinks // told what happens inside blocks; nil for none
}

// Want is what a span is for.
type Want struct {
	Write bool
	Wide  bool // it may join several, and so need not be the same each time
}

// Images gives one worker the launch's texture and surface objects.
type Images interface {
	// Texture and Surface return nil for a handle that names no such object.
	Texture(handle uint64) *texture.Texture
	Surface(handle uint64) *texture.Surface
	// Unmapped says that an instruction with no residency predicate has touched a
	// texel that is not mapped. It is called once in a launch for each such instruction.
	Unmapped(handle uint64, at effect.Location, write bool)
}

// NoImages is Images with no objects.
type NoImages struct{}

// Texture implements [Images].
func (NoImages) Texture(uint64) *texture.Texture { return nil }

// Surface implements [Images].
func (NoImages) Surface(uint64) *texture.Surface { return nil }

// Unmapped implements [Images].
func (NoImages) Unmapped(uint64, effect.Location, bool) {}

// Phased reports whether the launch tells its phases apart.
func (l *Launch) Phased() bool {
	return l.Watcher != nil && (l.Phases[watch.Prologue] != nil || l.Phases[watch.Epilogue] != nil)
}
