//go:build linux && cgo

package capi

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/process"
	"github.com/cutwin/cutwin/internal/simext"
)

var streams = newTable[abi.Stream]("stream", func(s *stream) *liveContext { return s.owner })

type stream struct {
	cu.Stream
	owner *liveContext
	id    uint64
	next  atomic.Pointer[lentNext]
}

var lastStreamID atomic.Uint64

func (live *liveContext) wrap(s cu.Stream) *stream {
	return &stream{Stream: s, owner: live, id: lastStreamID.Add(1)}
}

// threadStream returns a thread's default stream, which is made at first use.
func (live *liveContext) threadStream(thread uint64) (*stream, error) {
	live.mu.Lock()
	s := live.perThread[thread]
	live.mu.Unlock()
	if s != nil {
		return s, nil
	}
	if err := closeStreamsOfEndedThreads(); err != nil {
		return nil, err
	}
	made, err := live.NewStream(cu.StreamConfig{Blocking: true, Label: "per-thread default"})
	if err != nil {
		return nil, err
	}
	live.mu.Lock()
	defer live.mu.Unlock()
	live.perThread[thread] = live.wrap(made)
	return live.perThread[thread], nil
}

// closeThreadStreams keeps those from being leaks, since no program can destroy one. The context's Close gives any error again.
func (live *liveContext) closeThreadStreams() {
	live.mu.Lock()
	defer live.mu.Unlock()
	for _, s := range live.perThread {
		_ = s.Close()
	}
	clear(live.perThread)
}

func closeStreamsOfEndedThreads() error {
	var errs []error
	for thread := endedThread(); thread != 0; thread = endedThread() {
		for _, live := range liveContexts() {
			live.mu.Lock()
			if s := live.perThread[thread]; s != nil {
				errs = append(errs, s.Close())
				delete(live.perThread, thread)
			}
			live.mu.Unlock()
		}
	}
	return errors.Join(errs...)
}

// stream returns the stream of h. The three default handles need a current context.
func (c call) stream(h abi.Stream) (*stream, error) {
	if h > abi.StreamPerThread {
		return streams.Get(h)
	}
	live, err := c.context(0)
	switch {
	case err != nil:
		return nil, err
	case h == abi.StreamPerThread || h == 0 && c.perThread:
		return live.threadStream(c.thread)
	default:
		return live.legacy, nil
	}
}

func (c call) onStream(h abi.Stream, body func(*stream) error) error {
	s, err := c.stream(h)
	if err != nil {
		return err
	}
	return body(s)
}

func (c call) cuStreamCreate(out *abi.Stream, flags uint32) error {
	return c.cuStreamCreateWithPriority(out, flags, 0)
}

func (c call) cuStreamCreateWithPriority(out *abi.Stream, flags uint32, priority int32) error {
	return c.onContext(0, func(live *liveContext) error {
		if flags > abi.StreamNonBlocking {
			return invalid("the flags %#x hold an unknown one", flags)
		}
		s, err := live.NewStream(cu.StreamConfig{Blocking: flags == 0, Priority: cu.Priority(priority)})
		if err == nil {
			*out = streams.Add(live.wrap(s))
		}
		return err
	})
}

func (call) cuStreamDestroyV2(h abi.Stream) error {
	s, err := streams.Remove(h)
	if err != nil {
		return err
	}
	return s.Close()
}

func (c call) cuStreamGetPriority(h abi.Stream, priority *int32) error {
	return c.onStream(h, func(s *stream) error {
		config, err := s.Config()
		return give(priority)(int32(config.Priority), err)
	})
}

func (c call) cuStreamGetFlags(h abi.Stream, flags *uint32) error {
	return c.onStream(h, func(s *stream) error {
		config, err := s.Config()
		return give(flags)(uint32(abi.Bool(!config.Blocking))*abi.StreamNonBlocking, err)
	})
}

func (c call) cuStreamGetDevice(h abi.Stream, ordinal *int32) error {
	return c.onStream(h, func(s *stream) error { return give(ordinal)(int32(s.owner.Device().Ordinal()), nil) })
}

func (c call) cuStreamGetId(h abi.Stream, id *uint64) error {
	return c.onStream(h, func(s *stream) error { return give(id)(s.id, nil) })
}

func (c call) cuStreamGetCtx(h abi.Stream, out *abi.Context) error {
	return c.cuStreamGetCtxV2(h, out, nil)
}

func (c call) cuStreamGetCtxV2(h abi.Stream, out *abi.Context, green *uintptr) error {
	return c.onStream(h, func(s *stream) error {
		set(green, 0)
		return give(out)(s.owner.of.handle, nil)
	})
}

func (c call) cuStreamGetGreenCtx(h abi.Stream, green *uintptr) error {
	return c.cuStreamGetCtxV2(h, nil, green)
}

func (c call) cuStreamQuery(h abi.Stream) error {
	return c.onStream(h, func(s *stream) error { return ready(s.Query()) })
}

func (c call) cuStreamSynchronize(h abi.Stream) error {
	return c.onStream(h, func(s *stream) error { return s.Synchronize(context.Background()) })
}

func (c call) cuLaunchHostFunc(h abi.Stream, fn, data uintptr) error {
	return c.onStream(h, func(s *stream) error {
		if fn == 0 {
			return null("fn")
		}
		return ext.HostFunc(s.Stream, func() { process.RunHostFunc(fn, data) }, simext.Callback{Func: fn, Data: data})
	})
}

func (c call) cuStreamAddCallback(h abi.Stream, fn, data uintptr, flags uint32) error {
	return c.onStream(h, func(s *stream) error {
		if fn == 0 {
			return null("fn")
		}
		if err := noFlags(flags); err != nil {
			return err
		}
		return ext.AddCallback(s.Stream, func(sticky error) { process.RunStreamCallback(fn, uintptr(h), cu.Code(sticky), data) })
	})
}
