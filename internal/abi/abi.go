// Package abi lays out the driver's C types in Go, and converts between them and
// the values of package cu. backend/nvidia and internal/capi share it, so they
// would share a mistake: a test compiles every field's "c" tag and every
// constant's comment against the real cuda.h.
package abi

import (
	"bytes"
	"unsafe"
)

type (
	// Context is the handle of a context.
	Context uintptr
	// Stream is the handle of a stream.
	Stream uintptr
	// Event is the handle of an event.
	Event uintptr
	// LogCallback is the handle of a function that is told of each message of the log.
	LogCallback uintptr
)

// The streams that belong to whichever context is current.
const (
	StreamLegacy    Stream = 1 // CU_STREAM_LEGACY
	StreamPerThread Stream = 2 // CU_STREAM_PER_THREAD
)

// StreamNonBlocking is the one flag of a stream.
const (
	StreamNonBlocking uint32 = 1 // CU_STREAM_NON_BLOCKING
)

// ExecAffinity is a CUexecAffinityParam.
type ExecAffinity struct {
	Type    int32  `c:"type"`
	SMCount uint32 `c:"param.smCount.val"`
}

// AffinitySMCount is the one type of [ExecAffinity].
const (
	AffinitySMCount int32 = 0 // CU_EXEC_AFFINITY_TYPE_SM_COUNT
)

// ContextParams is a CUctxCreateParams.
type ContextParams struct {
	Affinity      uintptr `c:"execAffinityParams"`
	AffinityCount int32   `c:"numExecAffinityParams"`
	CIG           uintptr `c:"cigParams"`
}

// At returns a pointer to the T at addr, which must lie outside the Go heap or
// be pinned.
func At[T any](addr uintptr) *T { return *(**T)(unsafe.Pointer(&addr)) }

// Addr returns the address that p holds.
func Addr[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// Bytes returns the n bytes at addr, on the terms of [At].
func Bytes(addr uintptr, n int) []byte { return unsafe.Slice(At[byte](addr), n) }

// Text returns the bytes at addr before the first NUL, or a little over limit of them. It reads no further page.
func Text(addr uintptr, limit int) []byte {
	const page = 4096
	n := 0
	for n < limit {
		rest := Bytes(addr+uintptr(n), page-int(addr+uintptr(n))%page)
		if end := bytes.IndexByte(rest, 0); end >= 0 {
			return Bytes(addr, n+end)
		}
		n += len(rest)
	}
	return Bytes(addr, n)
}

// String copies the C string at p, which may be nil.
func String(p *byte) string {
	n := 0
	for p != nil && *(*byte)(unsafe.Add(unsafe.Pointer(p), n)) != 0 {
		n++
	}
	return string(unsafe.Slice(p, n))
}
