//go:build linux && cgo

package nvidia

import (
	"context"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/foreign"
)

type streamBase struct{ cu.UnimplementedStream }

type stream struct {
	streamBase
	handle
	raw       abi.Stream
	owner     *gpuContext
	isDefault bool
	// capture is the one that began here, or nil. It is under driver.graphs.
	capture *capture
}

func (c *gpuContext) NewStream(config cu.StreamConfig) (cu.Stream, error) {
	const op = "Context.NewStream"
	return made(&c.handle, op, func() (cu.Stream, error) {
		flags := abi.StreamNonBlocking
		if config.Blocking {
			flags = 0
		}
		var raw abi.Stream
		if err := c.check(c.api.cuStreamCreateWithPriority(&raw, flags, int32(config.Priority)), config.String); err != nil {
			return nil, err
		}
		s := &stream{raw: raw, owner: c}
		s.captures = true
		s.SetLabel(config.Label)
		return s, c.adopt(op, &s.handle, "stream", func() error { return s.check(s.api.cuStreamDestroy(raw), nil) })
	})
}

func (s *stream) As(target any) bool {
	return as(s, target) || as(s.drv.library, target) || as[foreign.Lender](s, target)
}

func (s *stream) Context() cu.Context { return s.owner }

func (s *stream) Config() (cu.StreamConfig, error) {
	var flags uint32
	var priority int32
	err := s.do("Stream.Config", func() status {
		if st := s.api.cuStreamGetFlags(s.raw, &flags); st.code != cu.Success {
			return st
		}
		return s.api.cuStreamGetPriority(s.raw, &priority)
	}, nil)
	if err != nil {
		return cu.StreamConfig{}, err
	}
	return cu.StreamConfig{Blocking: flags&abi.StreamNonBlocking == 0, Priority: cu.Priority(priority), Label: s.Label()}, nil
}

func (s *stream) Query() (bool, error) {
	if !s.acquire() {
		return false, s.errClosed("Stream.Query")
	}
	st := s.api.cuStreamQuery(s.raw)
	s.release()
	return s.done(st)
}

func (s *stream) Synchronize(ctx context.Context) error {
	return s.synchronize(ctx, "Stream.Synchronize", s.owner.core, func() error {
		if err := s.reach(ctx); err != nil {
			return err
		}
		return s.owner.releasePools(ctx)
	})
}

// reach waits for the work submitted so far.
func (s *stream) reach(ctx context.Context) error {
	block := func() status { return s.api.cuStreamSynchronize(s.raw) }
	query := func() status { return s.api.cuStreamQuery(s.raw) }
	// An event in the legacy stream would hold back the blocking streams' later work.
	if ctx.Done() == nil || s.raw == abi.StreamLegacy {
		return s.await(ctx, block, query)
	}
	if done, err := s.done(query()); done || err != nil {
		return err
	}
	// Polling the stream itself would also wait for what others add meanwhile.
	st, err := s.owner.core.staging.take(s.owner, 0)
	if err != nil {
		return err
	}
	defer s.owner.core.staging.put(st)
	return s.pass(ctx, st)
}

func (s *stream) Close() error {
	if s.isDefault && !insideHostFunc() {
		return nil
	}
	return s.handle.Close()
}
