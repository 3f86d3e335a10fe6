package driver

import (
	"context"
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/deadlock"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/foreign"
)

// queueDepth is how many operations a stream holds before the next call waits:
// one that is stuck, and the 1020 that a card was seen to take behind it.
const queueDepth = 1021

// streamCore is a stream itself. The legacy stream has a handle for each handle
// of its context.
type streamCore struct {
	exec.Stream
	blocking bool
	attrs    device.StreamAttrs
	// window follows attrs.Window, from the first launch under it.
	window *check.Window
}

func (s *streamCore) retireWindow() {
	s.window.Retire()
	s.window = nil
}

func (c *contextCore) newStreamCore(config cu.StreamConfig) *streamCore {
	return &streamCore{
		Stream:   c.NewStream(),
		blocking: config.Blocking,
		attrs:    c.dev.FreshAttrs(config.Priority),
	}
}

type legacyName struct{ core *contextCore }

func (n legacyName) String() string {
	return fmt.Sprintf("the default stream of device %d", n.core.dev.Ordinal())
}

// Labels implements [effect.Subject].
func (legacyName) Labels() []string { return nil }

type stream struct {
	streamBase
	handle
	*streamCore
	owner *gpuContext
	// captured is nil outside a capture.
	captured *capturePoint
}

func (c *gpuContext) NewStream(config cu.StreamConfig) (cu.Stream, error) {
	return get(c, "cuStreamCreateWithPriority", func() (cu.Stream, error) {
		s := &stream{owner: c}
		c.adopt(s, "stream")
		if config.Label != "" {
			s.SetLabel(config.Label)
		}
		s.streamCore = c.core.newStreamCore(config)
		return s, nil
	})
}

func (s *stream) As(target any) bool { return as(s, target) || as[foreign.Queue](s, target) }

func (s *stream) Context() cu.Context { return s.owner }

func (s *stream) Config() (cu.StreamConfig, error) {
	return get(s, "cuStreamGetFlags", func() (cu.StreamConfig, error) {
		if s.isLegacy() {
			if err := s.uncaptured("cuStreamGetFlags"); err != nil {
				return cu.StreamConfig{}, err
			}
		}
		return cu.StreamConfig{Blocking: s.blocking, Priority: s.attrs.Priority, Label: s.Label()}, nil
	})
}

func (s *stream) isLegacy() bool { return s.streamCore == s.core.legacy }

// makeRoom waits while the stream is full.
func (s *stream) makeRoom(ctx context.Context, name string) error {
	for s.Queue.Len() >= queueDepth {
		if s.drv.Sched.RunIfReady(ctx, s.Queue) {
			continue
		}
		w := deadlock.Wait{Call: name + " on a full stream", Targets: []*sched.Op{s.Queue.Head()}, Full: true}
		if err := s.drv.waits.Wait(ctx, w); err != nil {
			return err
		}
	}
	return s.usable()
}

// submit adds op to the stream, once it has room.
func (s *stream) submit(op *exec.Op, cmd command.Command) error {
	if err := s.makeRoom(context.Background(), op.Name); err != nil {
		return err
	}
	if err := s.uncaptured(op.Name); err != nil {
		return err
	}
	c := s.core
	op.Follow(c.gate)
	switch {
	case s.isLegacy():
		op.FollowAll(c.sinceLegacy.Point())
		c.sinceLegacy.Clear()
		c.Submit(&s.Stream, legacyName{c}, op, cmd)
	case s.blocking:
		op.Follow(c.legacy.Last)
		c.Submit(&s.Stream, s, op, cmd)
		c.sinceLegacy.Add(&s.Stream)
	default:
		c.Submit(&s.Stream, s, op, cmd)
	}
	return nil
}

// pending returns what must be done for the stream to count as idle.
func (s *stream) pending() exec.Point {
	if s.isLegacy() {
		return s.core.sinceLegacy.Point().With(s.Last)
	}
	return exec.PointOf(s.Last)
}

func (s *stream) Query() (done bool, err error) {
	err = s.do("cuStreamQuery", func() error {
		err := s.waitable("cuStreamQuery")
		done = err == nil && s.query(s.pending())
		return err
	})
	return done, err
}

func (s *stream) Synchronize(ctx context.Context) error {
	const op = "cuStreamSynchronize"
	return s.do(op, func() error {
		if err := s.waitable(op); err != nil {
			return err
		}
		if !s.isLegacy() { // which saves an allocation
			return s.synchronize(ctx, op, exec.PointOf(s.Last))
		}
		return s.synchronize(ctx, op, s.pending())
	})
}

func (s *stream) drop() {
	s.leaveCapture()
	s.retireWindow()
	s.owner.disown(s)
}

func (s *stream) Close() error {
	return s.close("cuStreamDestroy", func() error {
		if !s.isLegacy() {
			s.drop()
		}
		return nil
	})
}

func (s *stream) SetAttr(attr cu.StreamAttr) error {
	return s.do("cuStreamSetAttribute", func() error {
		attrs := s.attrs
		err := attrs.Set(s.core.dev.Device, attr)
		if err == nil {
			s.setAttrs(attrs)
		}
		return err
	})
}

func (s *streamCore) setAttrs(attrs device.StreamAttrs) {
	if attrs.Window != s.attrs.Window {
		s.retireWindow()
	}
	s.attrs = attrs
}

func (s *stream) Attr(id cu.StreamAttrID) (cu.StreamAttr, error) {
	return get(s, "cuStreamGetAttribute", func() (cu.StreamAttr, error) {
		a := &s.attrs
		for _, attr := range [...]cu.StreamAttr{a.Window, a.Policy, a.Priority, a.DomainMap, a.Domain, a.NVLink} {
			if attr.StreamAttrID() == id {
				return attr, nil
			}
		}
		return nil, apierr.Invalid("a stream has no %v", id)
	})
}

func (s *stream) CopyAttrs(arg cu.Stream) error {
	return with(&s.handle, "cuStreamCopyAttributes", arg, "source stream", func(src *stream) error {
		if src.core != s.core {
			return apierr.Invalid("%v and %v belong to different contexts", s, src)
		}
		s.setAttrs(src.attrs)
		return nil
	})
}
