//go:build linux && cgo

package capi

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/process"
)

// call is one call of an export.
type call struct {
	name string
	// current is the top of the thread's stack of contexts.
	current abi.Context
	thread  uint64
	// perThread is set for the _ptsz and _ptds names, where stream 0 is the thread's own.
	perThread bool
}

// finish gives C the code, and keeps the detail for cuLogsDumpToMemory.
func (c call) finish(err error) cu.Result {
	code := cu.Code(err)
	if code == cu.Success || code == cu.ErrNotReady {
		return code
	}
	if errors.Is(err, backend.Stalled) {
		code = cu.ErrLaunchTimeout
	}
	name, _, _ := process.CurrentCall() // which may be the runtime's
	errorLog.add(fmt.Sprintf("%s returned %v: %s", name, code, detailOf(err)))
	return code
}

func detailOf(err error) string {
	if e := (*cu.Error)(nil); errors.As(err, &e) {
		return e.Detail
	}
	return err.Error()
}

func fail(code cu.Result, format string, args ...any) error {
	return &cu.Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

func invalid(format string, args ...any) error { return fail(cu.ErrInvalidValue, format, args...) }

func null(param string) error { return invalid("%s is NULL", param) }

// asInvalid serves the functions for which cuda.h lists no CUDA_ERROR_INVALID_HANDLE.
func asInvalid(err error) error {
	if errors.Is(err, cu.ErrInvalidHandle) {
		return invalid("%s", detailOf(err))
	}
	return err
}

var said sync.Map

func sayOnce(text string) { sayOnceFor(text, text) }

func sayOnceFor(key, text string) {
	if _, again := said.LoadOrStore(key, true); !again {
		fmt.Fprintln(os.Stderr, "cutwin:", text)
	}
}

// unsupported refuses a use that is valid but not simulated, and says so once.
func (c call) unsupported(what string) error {
	sayOnce(fmt.Sprintf("%s with %s is not supported by the simulator", c.name, what))
	return fail(cu.ErrNotSupported, "the simulator does not have %s", what)
}

// aboutCode explains a refusal of device code that a card might run, which the code
// of the error would not.
func aboutCode(err error) error {
	if code := cu.Code(err); code == cu.ErrNotSupported || code == cu.ErrNoBinaryForGPU {
		sayOnce(detailOf(err))
	}
	return err
}

func noFlags[T uint32 | uint64](flags T) error {
	if flags != 0 {
		return invalid("the flags must be 0, not %#x", flags)
	}
	return nil
}

// set stores a result where the caller wants it.
func set[T any](out *T, v T) {
	if out != nil {
		*out = v
	}
}

// give returns a function that stores a call's result unless the call failed.
func give[T any](out *T) func(T, error) error {
	return func(v T, err error) error {
		if err == nil {
			set(out, v)
		}
		return err
	}
}

// giveInt is give for an int of C's.
func giveInt(out *int32) func(int, error) error {
	return func(v int, err error) error { return give(out)(int32(v), err) }
}

// ready turns the answer to a query into a result.
func ready(done bool, err error) error {
	if err == nil && !done {
		return cu.ErrNotReady
	}
	return err
}

// putString writes s with a NUL after it into size bytes, cutting it to fit.
func putString(dst *byte, size int, s string) {
	buf := abi.Bytes(abi.Addr(dst), size)
	buf[copy(buf[:size-1], s)] = 0
}

// Profiling has nothing to start or stop, as on a card with no profiler attached.

func (c call) cuProfilerStart() error { return c.inContext(func(cu.Context) error { return nil }) }

func (c call) cuProfilerStop() error { return c.cuProfilerStart() }
