// Package watch is what a running kernel tells those outside it: its accesses to device memory, its instructions' places and its fault.
package watch

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

// Watcher is told what a launch does to device memory.
type Watcher interface {
	// NewRecorder is called once for each worker, by the caller of Step.
	NewRecorder() Recorder
	// UninitializedRead names a thread that read what its Recorder calls unwritten, once that is used, at most once
	// for each source line. It may be called from several goroutines at once.
	UninitializedRead(at effect.Location, what Access)
}

// Recorder is told of every access to device memory but printf's and assert's,
// after the bounds check and before the access. One goroutine uses it at a time.
// To call an access suspect is to say that it may read what was never written.
type Recorder interface {
	// Range says that the lanes together touch each of n bytes, which lie in one span, so many times.
	Range(t effect.AccessKind, addr uint64, n, times int) (suspect bool)
	// Rows is Range for count ranges that start pitch apart, all in one span.
	Rows(t effect.AccessKind, addr uint64, n, times, pitch, count int) (suspect bool)
	// Scatter says that each of some lanes, or with no mask all, touches up to 64 bytes at base plus
	// its offset, all in the allocation that base is in. The slices are valid only during the call.
	Scatter(t effect.AccessKind, base uint64, offsets []uint32, lanes effect.Mask, size int) (suspect bool)

	// Unwritten is asked about each lane of a suspect access, and returns a bit for each byte that has no value.
	Unwritten(addr uint64, size int) uint16
	// Lacks reports whether a byte that is not being accessed has no value, or does not exist.
	Lacks(addr uint64) bool
	// Used says that the value of such a read has mattered.
	Used(what Access)
	// Undefine says that bytes which were just stored are a copy of some that have no value.
	Undefine(addr uint64, n int)
	// Copied says that a thread has stored such bytes and nothing else beside them, and where it read them.
	// It reports whether that alone is a mistake, so that it need hear no more of the instruction.
	Copied(addr uint64, n int, at effect.Location, from Access) (enough bool)
}
