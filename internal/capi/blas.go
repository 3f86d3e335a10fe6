//go:build linux && cgo

package capi

// #include <stdint.h>
import "C"

import (
	"fmt"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/cublas"
	"github.com/cutwin/cutwin/internal/linalg"
	"github.com/cutwin/cutwin/internal/simext"
)

var blasLibrary = cublas.New(newTag())

//export cutwin_blas
func cutwin_blas(context C.uintptr_t, thread C.uint64_t, name, symbol *C.char, words *C.uint64_t, count C.int32_t, status *C.int32_t) C.int32_t {
	c := &blasCall{call{name: C.GoString(name), current: abi.Context(context), thread: uint64(thread)}}
	err := blasLibrary.Call(c, C.GoString(symbol), unsafe.Slice((*uint64)(unsafe.Pointer(words)), count))
	if *status = C.int32_t(cublas.StatusOf(err)); err != nil {
		// A status says little, and NVIDIA's library also prints which argument it refuses.
		text := fmt.Sprintf("%s failed: %s", c.name, detailOf(err))
		if errorLog.add(text); cublas.StatusOf(err) != cublas.ExecutionFailed {
			sayOnceFor(fmt.Sprint(c.name, *status), text)
		}
	}
	return 0
}

// blasCall implements [cublas.Driver].
type blasCall struct{ call }

// Ready starts a primary context that is current, or else that of device 0, as a call of the runtime does.
func (c *blasCall) Ready() error {
	_, err := c.context(0)
	if err == nil {
		return nil
	}
	primary := devices[0].primary
	if c.current != 0 {
		if primary, _ = contexts.Get(c.current); primary == nil {
			return err
		}
	}
	if primary.live.Load() == nil {
		if err := c.cuDevicePrimaryCtxRetain(new(abi.Context), int32(primary.dev.Ordinal())); err != nil {
			return err
		}
	}
	if c.current != 0 {
		return nil
	}
	c.current = primary.handle
	return pushContext(c.current)
}

func (c *blasCall) Context() uint64 {
	live, err := c.context(0)
	if err != nil {
		return 0
	}
	return live.id
}

func (c *blasCall) Submit(h abi.Stream, r linalg.Routine) error {
	return c.onStream(h, func(s *stream) error { return ext.Routine(c.name, s.Stream, r.Run) })
}

func (c *blasCall) Synchronize(h abi.Stream) error { return c.cuStreamSynchronize(h) }

func (c *blasCall) Copy(h abi.Stream, dst, src cu.Plane, size cu.Extent, wait bool) error {
	side := func(p cu.Plane) simext.Side {
		s := unifiedSide(p.Ptr)
		s.Pitch = p.Pitch
		return s
	}
	if wait {
		return c.copyPlain(side(dst), side(src), size)
	}
	return c.copyAsync(side(dst), side(src), size, h)
}

func (*blasCall) OnDevice(addr uintptr) bool {
	if a, known := ext.Find(cu.DevicePtr(addr)); known {
		return !onHost(a)
	}
	return !ext.MayBePageable(cu.DevicePtr(addr))
}
