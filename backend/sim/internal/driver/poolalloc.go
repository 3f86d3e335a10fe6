package driver

import (
	"cmp"
	"context"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/cu"
)

func (s *stream) Alloc(bytes int) (ptr cu.DevicePtr, err error) {
	op := s.newOp("cuMemAllocAsync")
	err = s.do(op.Name, func() error {
		p, err := s.drv.currentPool(s.core.dev.poolKind())
		if err == nil {
			ptr, err = s.alloc(op, p, bytes)
		}
		return err
	})
	return ptr, err
}

func (s *stream) AllocFrom(arg cu.Pool, bytes int) (ptr cu.DevicePtr, err error) {
	op := s.newOp("cuMemAllocFromPoolAsync")
	err = with(&s.handle, op.Name, arg, "pool", func(p *pool) (err error) {
		ptr, err = s.alloc(op, p, bytes)
		return err
	})
	return ptr, err
}

func (s *stream) alloc(op *exec.Op, p *pool, bytes int) (cu.DevicePtr, error) {
	switch {
	case bytes < 0:
		return 0, apierr.Invalid("the size %d is negative", bytes)
	case p.mem.Imported():
		return 0, apierr.New(cu.ErrNotPermitted, "%v was imported, and allocates nothing", p)
	case bytes == 0:
		return 0, nil
	case s.captured != nil:
		return s.captureAlloc(op, p.mem, bytes)
	}
	// The wait for room comes first, because others may use the pool meanwhile.
	if err := cmp.Or(s.roomToAllocate(op.Name), s.accepts(p)); err != nil {
		return 0, err
	}
	return p.mem.Alloc(bytes, op, s.core.dev.mem, &s.Stream, s.submit)
}

// roomToAllocate is makeRoom for an allocation or a free that is not captured.
func (s *stream) roomToAllocate(call string) error {
	if err := s.waitable(call); err != nil {
		return err
	}
	return s.makeRoom(context.Background(), call)
}

func (s *stream) Free(ptr cu.DevicePtr) error {
	op := s.newOp("cuMemFreeAsync")
	return s.do(op.Name, func() error {
		if ptr == 0 {
			return nil
		}
		if s.captured != nil {
			return s.captureWork(op, &request{params: cu.FreeNode{Ptr: ptr}})
		}
		if err := s.roomToAllocate(op.Name); err != nil {
			return err
		}
		a, err := s.drv.mem.Freeable(ptr)
		if err != nil {
			return err
		}
		return a.FreeOn(op, &s.Stream, s.submit)
	})
}
