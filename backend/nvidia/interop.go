//go:build linux && cgo

package nvidia

import (
	"runtime"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

func lend(arg cu.Stream, f func(Raw) error) error {
	const op = "nvidia.Do"
	s, err := unwrap[*stream](op, arg, "stream")
	if err != nil {
		return err
	}
	return s.guard(op, func() error {
		if f == nil {
			return errorf(op, cu.ErrInvalidValue, "the function is nil")
		}
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		thread := s.drv.api
		var before abi.Context
		if err := s.check(thread.cuCtxGetCurrent(&before), nil); err != nil {
			return err
		}
		if err := s.check(thread.cuCtxSetCurrent(s.api.context), nil); err != nil {
			return err
		}
		defer thread.cuCtxSetCurrent(before)
		return f(Raw{Context: uintptr(s.api.context), Stream: uintptr(s.raw)})
	})
}

func (s *stream) Lend(f func(stream uintptr) error) error {
	return lend(s, func(raw Raw) error { return f(raw.Stream) })
}

func (s *stream) Simulator() string {
	if !s.drv.library.Simulated {
		return ""
	}
	return s.drv.library.Path
}

func borrowContext(arg cu.Driver, raw uintptr) (cu.Context, error) {
	const op = "nvidia.BorrowContext"
	d, err := unwrap[*driver](op, arg, "driver")
	if err != nil {
		return nil, err
	}
	return made(&d.handle, op, func() (cu.Context, error) {
		context := abi.Context(raw)
		if context == 0 {
			if err := d.check(d.api.cuCtxGetCurrent(&context), nil); err != nil {
				return nil, err
			}
		}
		if context == 0 {
			return nil, errorf(op, cu.ErrInvalidContext, "no context is current on this thread; "+
				"call runtime.LockOSThread before the other library makes one current")
		}
		var raw int32
		if err := d.check(api{d.api.table, context}.cuCtxGetDevice(&raw), nil); err != nil {
			return nil, err
		}
		// A CUdevice is its ordinal.
		dev := &device{drv: d, ordinal: int(raw), raw: raw}
		return dev.newContext(op, context, nil)
	})
}

func borrowStream(arg cu.Context, raw uintptr) (cu.Stream, error) {
	const op = "nvidia.BorrowStream"
	c, err := unwrap[*gpuContext](op, arg, "context")
	if err != nil {
		return nil, err
	}
	return made(&c.handle, op, func() (cu.Stream, error) {
		s := &stream{raw: max(abi.Stream(raw), abi.StreamLegacy), owner: c}
		if s.raw == abi.StreamPerThread {
			return nil, errorf(op, cu.ErrInvalidValue, "the per-thread stream changes whenever a goroutine changes threads")
		}
		var context abi.Context
		if err := c.check(c.api.cuStreamGetCtx(s.raw, &context), nil); err != nil {
			return nil, err
		}
		if context != c.api.context {
			return nil, errorf(op, cu.ErrInvalidContext, "the stream %#x does not belong to %v", raw, c)
		}
		s.captures = true
		return s, c.adopt(op, &s.handle, "stream", nil)
	})
}
