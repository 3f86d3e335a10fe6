//go:build linux && cgo

package capi

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/handle"
)

var contexts = handle.NewTable[abi.Context, gpuContext]("context", contextTag)

// gpuContext is what a CUcontext stands for.
type gpuContext struct {
	handle abi.Context
	dev    *device
	// live is nil while a primary context is not active.
	live atomic.Pointer[liveContext]
	// attached counts the uses that cuCtxAttach has added.
	attached atomic.Int64
}

// liveContext is a context from its creation to its destruction or reset.
type liveContext struct {
	cu.Context
	of     *gpuContext
	id     uint64
	legacy *stream

	mu        sync.Mutex
	perThread map[uint64]*stream
}

var lastContextID atomic.Uint64

func newContext(dev *device) *gpuContext {
	c := &gpuContext{dev: dev}
	c.handle = contexts.Add(c)
	return c
}

func (c *gpuContext) begin(gpu cu.Context) {
	live := &liveContext{Context: gpu, of: c, id: lastContextID.Add(1), perThread: map[uint64]*stream{}}
	live.legacy = live.wrap(gpu.DefaultStream())
	c.live.Store(live)
}

// end destroys the context with all that it owns.
func (c *gpuContext) end() error {
	live := c.live.Swap(nil)
	if live == nil {
		return nil
	}
	for _, forget := range contextEnds {
		forget(live)
	}
	forgetPinned(live)
	live.closeThreadStreams()
	return live.Close()
}

func liveContexts() []*liveContext {
	var all []*liveContext
	for _, c := range contexts.All() {
		if live := c.live.Load(); live != nil {
			all = append(all, live)
		}
	}
	return all
}

// context returns the context of h, or the current one if h is 0.
func (c call) context(h abi.Context) (*liveContext, error) {
	if h == 0 {
		h = c.current
	}
	if !contextTag.Marks(uintptr(h)) {
		if h == 0 {
			return nil, fail(cu.ErrInvalidContext, "no context is current on this thread")
		}
		return nil, fail(cu.ErrInvalidContext, "%#x is no context", h)
	}
	if of, err := contexts.Get(h); err == nil {
		if live := of.live.Load(); live != nil {
			return live, nil
		}
	}
	return nil, fail(cu.ErrContextIsDestroyed, "the context %#x was destroyed or reset", h)
}

func (c call) onContext(h abi.Context, body func(*liveContext) error) error {
	live, err := c.context(h)
	if err != nil {
		return err
	}
	return body(live)
}

// inContext calls body with the current context.
func (c call) inContext(body func(cu.Context) error) error {
	return c.onContext(0, func(live *liveContext) error { return body(live.Context) })
}

func (call) cuCtxCreateV2(out *abi.Context, flags uint32, ordinal int32) error {
	return onDevice(ordinal, func(d *device) error {
		gpu, err := d.NewContext(cu.ContextFlags(flags))
		if err != nil {
			return err
		}
		c := newContext(d)
		c.begin(gpu)
		*out = c.handle
		return pushContext(c.handle)
	})
}

func (c call) cuCtxCreateV3(out *abi.Context, affinity *abi.ExecAffinity, count int32, flags uint32, ordinal int32) error {
	switch {
	case affinity == nil && count == 0:
		return c.cuCtxCreateV2(out, flags, ordinal)
	case affinity == nil || count < 1:
		return invalid("%d affinity parameters at %p", count, affinity)
	default:
		return fail(cu.ErrUnsupportedExecAffinity, "execution affinity needs MPS, which the simulator does not have")
	}
}

func (c call) cuCtxCreateV4(out *abi.Context, params *abi.ContextParams, flags uint32, ordinal int32) error {
	switch {
	case params == nil:
		return c.cuCtxCreateV2(out, flags, ordinal)
	case params.CIG != 0:
		return c.unsupported("graphics interop")
	default:
		return c.cuCtxCreateV3(out, abi.At[abi.ExecAffinity](params.Affinity), params.AffinityCount, flags, ordinal)
	}
}

func checkAffinity(kind int32) error {
	if kind != abi.AffinitySMCount {
		return invalid("there is no type of affinity %d", kind)
	}
	return nil
}

// Only a process under MPS can limit a context, so each has the whole device.
func (call) cuDeviceGetExecAffinitySupport(supported *int32, kind, ordinal int32) error {
	return onDevice(ordinal, func(*device) error { return give(supported)(0, checkAffinity(kind)) })
}

func (c call) cuCtxGetExecAffinity(affinity *abi.ExecAffinity, kind int32) error {
	return c.inContext(func(gpu cu.Context) error {
		if err := checkAffinity(kind); err != nil {
			return fail(cu.ErrUnsupportedExecAffinity, "%s", detailOf(err))
		}
		count, err := gpu.Device().Attribute(cu.AttrMultiprocessorCount)
		return give(affinity)(abi.ExecAffinity{Type: kind, SMCount: uint32(count)}, err)
	})
}

func (c call) cuCtxDestroyV2(h abi.Context) error {
	if h == 0 {
		return null("the context")
	}
	return c.onContext(h, func(live *liveContext) error {
		if live.of == live.of.dev.primary {
			return fail(cu.ErrInvalidContext, "a primary context is released, not destroyed")
		}
		if _, err := contexts.Remove(h); err != nil {
			return err
		}
		if c.current == h {
			popContext()
		}
		return live.of.end()
	})
}

func (c call) cuCtxAttach(out *abi.Context, flags uint32) error {
	return c.onContext(0, func(live *liveContext) error {
		err := noFlags(flags)
		if err == nil {
			live.of.attached.Add(1)
		}
		return give(out)(live.of.handle, err)
	})
}

func (c call) cuCtxDetach(h abi.Context) error {
	return c.onContext(0, func(live *liveContext) error {
		if h != live.of.handle {
			return fail(cu.ErrInvalidContext, "the context %#x is not current on this thread", h)
		}
		if live.of.attached.Add(-1) >= 0 {
			return nil
		}
		live.of.attached.Add(1)
		return c.cuCtxDestroyV2(h)
	})
}

func (c call) cuCtxGetDevice(ordinal *int32) error { return c.cuCtxGetDeviceV2(ordinal, 0) }

func (c call) cuCtxGetDeviceV2(ordinal *int32, h abi.Context) error {
	return c.onContext(h, func(live *liveContext) error { return give(ordinal)(int32(live.Device().Ordinal()), nil) })
}

func (c call) cuCtxGetId(h abi.Context, id *uint64) error {
	return c.onContext(h, func(live *liveContext) error { return give(id)(live.id, nil) })
}

// apiVersion is that of the last change to contexts that broke the ABI.
const apiVersion = 3020

func (c call) cuCtxGetApiVersion(h abi.Context, version *uint32) error {
	return c.onContext(h, func(*liveContext) error { return give(version)(apiVersion, nil) })
}

func (c call) cuCtxGetFlags(flags *uint32) error {
	return c.inContext(func(gpu cu.Context) error { return give((*cu.ContextFlags)(flags))(gpu.Flags()) })
}

func (c call) cuCtxSetFlags(flags uint32) error {
	return c.inContext(func(gpu cu.Context) error { return gpu.SetFlags(cu.ContextFlags(flags)) })
}

func (c call) cuCtxSynchronize() error { return c.cuCtxSynchronizeV2(0) }

func (c call) cuCtxSynchronizeV2(h abi.Context) error {
	return c.onContext(h, func(live *liveContext) error { return live.Synchronize(context.Background()) })
}

func (c call) cuCtxSetLimit(limit cu.Limit, value int) error {
	return c.inContext(func(gpu cu.Context) error { return gpu.SetLimit(limit, value) })
}

func (c call) cuCtxGetLimit(value *int, limit cu.Limit) error {
	return c.inContext(func(gpu cu.Context) error { return give(value)(gpu.Limit(limit)) })
}

func (c call) cuCtxGetStreamPriorityRange(least, greatest *int32) error {
	return c.inContext(func(gpu cu.Context) error {
		l, g, err := gpu.PriorityRange()
		if err == nil {
			set(least, int32(l))
			set(greatest, int32(g))
		}
		return err
	})
}

func (c call) cuCtxResetPersistingL2Cache() error { return c.inContext(cu.Context.ResetPersistingL2) }
