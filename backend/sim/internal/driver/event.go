package driver

import (
	"cmp"
	"context"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/ipcevent"
	"github.com/cutwin/cutwin/cu"
)

type event struct {
	eventBase
	handle
	owner *gpuContext
	flags cu.EventFlags
	// The last record, or nil.
	op   *exec.Op
	mark *command.Record
	// captured is set, and op nil, if the last record was in a capture.
	captured *capturePoint
	// shared is set once other processes can have it. Among their records, op has the number record.
	shared *ipcevent.Event
	record uint64
}

func (c *gpuContext) NewEvent(flags cu.EventFlags) (cu.Event, error) {
	return get(c, "cuEventCreate", func() (cu.Event, error) {
		switch {
		case flags >= cu.EventInterprocess<<1:
			return nil, apierr.Invalid("%v has an unknown flag", flags)
		case flags&(cu.EventInterprocess|cu.EventDisableTiming) == cu.EventInterprocess:
			return nil, apierr.Invalid("%v needs %v", cu.EventInterprocess, cu.EventDisableTiming)
		}
		e := &event{owner: c, flags: flags}
		c.adopt(e, "event")
		return e, nil
	})
}

// withEvent is do for a call that takes an event.
func (h *handle) withEvent(op string, arg cu.Event, body func(*event) error) error {
	return with(h, op, arg, "event", body)
}

func (s *stream) Record(arg cu.Event) error {
	op := s.newOp("cuEventRecord")
	return s.withEvent(op.Name, arg, func(e *event) error { return s.record(op, e) })
}

// recordable returns why work of h's context cannot record e, if so.
func (h *handle) recordable(e *event) error {
	if e.core != h.core {
		return apierr.New(cu.ErrInvalidHandle, "%v and %v belong to different contexts", e, h)
	}
	return nil
}

func (s *stream) record(op *exec.Op, e *event) error {
	if s.captured != nil {
		return s.captureRecord(e)
	}
	m := new(command.Record)
	err := s.recordable(e)
	if err == nil {
		err = s.submit(op, m)
	}
	if err == nil {
		e.recorded(op, m)
	}
	return err
}

func (s *stream) WaitEvent(arg cu.Event) error {
	op := s.newOp("cuStreamWaitEvent")
	return s.withEvent(op.Name, arg, func(e *event) error {
		if s.captured != nil || e.captured != nil {
			return s.captureWait(e)
		}
		return s.submit(op, e.awaitedBy(op))
	})
}

// submitWide queues work of the context itself, on a stream that nobody sees.
func (c *gpuContext) submitWide(op *exec.Op, cmd command.Command) {
	s := c.core.NewStream()
	op.Follow(c.core.gate)
	c.core.Submit(&s, c, op, cmd)
}

func (c *gpuContext) Record(arg cu.Event) error {
	op := c.newOp("cuCtxRecordEvent")
	return c.withEvent(op.Name, arg, func(e *event) error {
		if err := cmp.Or(c.recordable(e), c.uncaptured(op.Name)); err != nil {
			return err
		}
		op.FollowAll(c.core.All.Point())
		e.recorded(op, new(command.Record))
		c.submitWide(op, e.mark)
		return nil
	})
}

func (c *gpuContext) WaitEvent(arg cu.Event) error {
	op := c.newOp("cuCtxWaitEvent")
	return c.withEvent(op.Name, arg, func(e *event) error {
		var captured error
		if p := e.captured; p != nil && !p.ended {
			captured = p.Spoil(cu.ErrStreamCaptureUnsupported, "a context cannot wait for %v, which was last recorded in a capture", e)
		}
		if err := cmp.Or(c.uncaptured(op.Name), captured, e.uncaptured(op.Name)); err != nil {
			return err
		}
		c.submitWide(op, e.awaitedBy(op))
		c.core.gate = op
		return nil
	})
}

func (e *event) As(target any) bool { return as(e, target) }

func (e *event) Query() (done bool, err error) {
	err = e.do("cuEventQuery", func() error {
		err := e.waitable("cuEventQuery")
		if record := e.elsewhere(); err == nil && record != 0 {
			done, err = e.shared.Query(record)
		} else {
			done = err == nil && e.query(exec.PointOf(e.op))
		}
		return err
	})
	return done, err
}

func (e *event) Synchronize(ctx context.Context) error {
	const op = "cuEventSynchronize"
	return e.do(op, func() error {
		if err := e.waitable(op); err != nil {
			return err
		}
		last := e.op
		if e.elsewhere() != 0 {
			last = e.newOp(op)
			hidden := e.core.NewStream()
			e.core.Submit(&hidden, e, last, e.awaitedBy(last))
			defer last.Abandon() // or the context would go on waiting after a cancel
		}
		return e.synchronize(ctx, op, exec.PointOf(last))
	})
}

func (e *event) Since(arg cu.Event) (elapsed time.Duration, err error) {
	err = e.withEvent("cuEventElapsedTime", arg, func(start *event) error {
		for _, each := range [...]*event{start, e} {
			switch {
			case each.flags&cu.EventDisableTiming != 0:
				return apierr.New(cu.ErrInvalidHandle, "%v was made with %v", each, cu.EventDisableTiming)
			case each.captured != nil:
				return each.uncaptured("cuEventElapsedTime")
			case each.op == nil:
				return apierr.New(cu.ErrInvalidHandle, "%v was never recorded", each)
			}
		}
		if start.core != e.core {
			return apierr.New(cu.ErrInvalidHandle, "%v and %v belong to different contexts", start, e)
		}
		if !e.query(exec.PointOf(start.op, e.op)) {
			return apierr.New(cu.ErrNotReady, "%v and %v are not both complete", start, e)
		}
		elapsed = e.mark.At.Sub(start.mark.At)
		return nil
	})
	return elapsed, err
}

func (e *event) drop() {
	if e.owner.disown(e); e.shared != nil {
		e.shared.Release()
	}
}

func (e *event) Close() error { return e.closeNow("cuEventDestroy", e) }
