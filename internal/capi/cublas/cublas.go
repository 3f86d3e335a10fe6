// Package cublas serves the calls of our libcublas, which is thin C that hands over a function's name and
// its arguments as words. It keeps the handles, and turns a call into a routine of package linalg.
package cublas

import (
	"errors"
	"fmt"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/handle"
	"github.com/cutwin/cutwin/internal/linalg"
)

// Driver is what a call needs of the driver, in the calling thread's context.
type Driver interface {
	// Ready makes a context current, as the runtime would.
	Ready() error
	// Context names the current context. A reset gives it another number.
	Context() uint64
	Submit(s abi.Stream, r linalg.Routine) error
	Synchronize(s abi.Stream) error
	// Copy copies rows between the host and the device, and waits if told to.
	Copy(s abi.Stream, dst, src cu.Plane, size cu.Extent, wait bool) error
	// OnDevice reports whether an address is one that only a device could use.
	OnDevice(addr uintptr) bool
}

// Status is a cublasStatus_t.
type Status int32

// The statuses that the library returns.
const (
	Success         Status = 0
	NotInitialized  Status = 1
	InvalidValue    Status = 7
	MappingError    Status = 11
	ExecutionFailed Status = 13
	NotSupported    Status = 15
)

// failure is an error whose status does not follow from its code.
type failure struct {
	status Status
	error
}

func (f failure) Unwrap() error { return f.error }

func failed(status Status, err error) error {
	if err == nil {
		return nil
	}
	return failure{status, err}
}

func invalid(format string, args ...any) error {
	return &cu.Error{Code: cu.ErrInvalidValue, Detail: fmt.Sprintf(format, args...)}
}

func unsupported(format string, args ...any) error {
	return &cu.Error{Code: cu.ErrNotSupported, Detail: fmt.Sprintf(format, args...)}
}

// StatusOf returns the status for an error of [Library.Call].
func StatusOf(err error) Status {
	var f failure
	switch {
	case err == nil:
		return Success
	case errors.As(err, &f):
		return f.status
	case cu.Code(err) == cu.ErrNotSupported:
		return NotSupported
	default:
		return InvalidValue
	}
}

// Library holds a process's handles.
type Library struct {
	handles *handle.Table[uintptr, state]
}

// New returns a library whose handles have the tag.
func New(tag handle.Tag) *Library {
	return &Library{handle.NewTable[uintptr, state]("cuBLAS handle", tag)}
}

// Call runs the function with that symbol, which has a word for each of its parameters.
func (l *Library) Call(drv Driver, symbol string, words []uint64) error {
	f := bySymbol()[symbol]
	if f == nil || len(f.Params) != len(words) || len(words) == 0 {
		return unsupported("this libcuda.so.1 has no %s of %d parameters", symbol, len(words))
	}
	c := &call{Function: f, library: l, drv: drv, words: words}
	if c.has("handle") {
		var err error
		if c.state, err = l.handles.Get(uintptr(c.word("handle"))); err != nil {
			return failed(NotInitialized, err)
		}
		c.settings = c.state.read()
	}
	if helper := helpers[f.Routine]; helper != nil {
		return helper(c)
	}
	return c.run(routines[f.Routine](c))
}

// run submits a routine. If its result is for the host, it waits for that.
func (c *call) run(r linalg.Routine) error {
	if c.err != nil {
		return c.err
	}
	if err := r.Check(); err != nil {
		return err
	}
	err := c.drv.Ready()
	if err == nil && c.drv.Context() != c.state.context {
		return failed(NotInitialized, invalid("the handle belongs to another device or context, or to one that was reset: make a handle for each"))
	}
	if err == nil {
		err = c.drv.Submit(c.stream, r)
	}
	if err == nil && c.hostResult != nil {
		if err = c.drv.Synchronize(c.stream); err == nil {
			return c.onHost("result", len(c.hostResult), func(place []byte) { copy(place, c.hostResult) })
		}
	}
	return failed(ExecutionFailed, err)
}
