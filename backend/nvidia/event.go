//go:build linux && cgo

package nvidia

import (
	"context"
	"time"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

type eventBase struct{ cu.UnimplementedEvent }

type event struct {
	eventBase
	handle
	raw   abi.Event
	owner *gpuContext
}

func (c *gpuContext) NewEvent(flags cu.EventFlags) (cu.Event, error) {
	const op = "Context.NewEvent"
	return made(&c.handle, op, func() (cu.Event, error) {
		var raw abi.Event
		if err := c.check(c.api.cuEventCreate(&raw, uint32(flags)), flags.String); err != nil {
			return nil, err
		}
		return c.wrapEvent(op, raw)
	})
}

func (c *gpuContext) wrapEvent(op string, raw abi.Event) (cu.Event, error) {
	e := &event{raw: raw, owner: c}
	e.self = e
	return e, c.adopt(op, &e.handle, "event", func() error { return e.check(e.api.cuEventDestroy(raw), nil) })
}

func (s *stream) Record(arg cu.Event) error {
	return with(&s.handle, "Stream.Record", arg, "event", func(e *event) status { return s.api.cuEventRecord(e.raw, s.raw) })
}

func (s *stream) WaitEvent(arg cu.Event) error {
	return with(&s.handle, "Stream.WaitEvent", arg, "event", func(e *event) status { return s.api.cuStreamWaitEvent(s.raw, e.raw, 0) })
}

func (c *gpuContext) Record(arg cu.Event) error {
	return with(&c.handle, "Context.Record", arg, "event", func(e *event) status { return c.api.cuCtxRecordEvent(c.api.context, e.raw) })
}

func (c *gpuContext) WaitEvent(arg cu.Event) error {
	return with(&c.handle, "Context.WaitEvent", arg, "event", func(e *event) status { return c.api.cuCtxWaitEvent(c.api.context, e.raw) })
}

func (e *event) As(target any) bool { return as(e, target) }

func (e *event) Query() (bool, error) {
	if !e.acquire() {
		return false, e.errClosed("Event.Query")
	}
	st := e.api.cuEventQuery(e.raw)
	e.release()
	return e.done(st)
}

func (e *event) Synchronize(ctx context.Context) error {
	return e.synchronize(ctx, "Event.Synchronize", e.owner.core, func() error {
		if err := e.awaitEvent(ctx, e.raw); err != nil {
			return err
		}
		return e.owner.releasePools(ctx)
	})
}

func (h *handle) awaitEvent(ctx context.Context, raw abi.Event) error {
	return h.await(ctx, func() status { return h.api.cuEventSynchronize(raw) }, func() status { return h.api.cuEventQuery(raw) })
}

func (e *event) Since(arg cu.Event) (time.Duration, error) {
	var ms float32
	err := with(&e.handle, "Event.Since", arg, "event", func(start *event) status { return e.api.cuEventElapsedTime(&ms, start.raw, e.raw) })
	return time.Duration(float64(ms) * float64(time.Millisecond)), err
}
