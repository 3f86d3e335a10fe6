package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/managed"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

func (c *gpuContext) AllocManaged(bytes int, attach cu.Attach) (cu.HostBuffer, error) {
	return get(c, "cuMemAllocManaged", func() (cu.HostBuffer, error) {
		if err := c.core.dev.Needs(true, cu.AttrManagedMemory); err != nil {
			return nil, err
		}
		if attach != cu.AttachGlobal && attach != cu.AttachHost {
			return nil, apierr.Invalid("new memory takes %v or %v, not %v", cu.AttachGlobal, cu.AttachHost, attach)
		}
		a, err := c.core.dev.mem.NewHostMemory(vm.Managed, bytes)
		if err != nil {
			return nil, err
		}
		return c.newHostBuffer(a), nil
	})
}

func (c *gpuContext) Advise(ptr cu.DevicePtr, bytes int, advice cu.Advice, location cu.Location) error {
	return c.do("cuMemAdvise", func() error {
		p, err := c.drv.Space.ManagedRange(ptr, bytes)
		if err != nil {
			return err
		}
		target, err := c.drv.config.Devices.ManagedTarget(location)
		change, err := managed.Change(advice, location, target, err)
		if err == nil {
			allocator.Of(&p.Region).Hints().Each(p.Offset, bytes, change)
		}
		return err
	})
}

func (c *gpuContext) ManagedInfo(ptr cu.DevicePtr, bytes int) (cu.ManagedInfo, error) {
	return get(c, "cuMemRangeGetAttributes", func() (cu.ManagedInfo, error) {
		p, err := c.drv.Space.ManagedRange(ptr, bytes)
		if err != nil {
			return cu.ManagedInfo{}, err
		}
		return allocator.Of(&p.Region).Hints().Info(p.Offset, bytes), nil
	})
}

// manage checks all moves, and then discards them, prefetches them or both.
func (s *stream) manage(op *exec.Op, moves []cu.Move, discards, prefetch bool) error {
	ranges, targets, err := s.drv.Space.CheckMoves(s.drv.config.Devices, moves, prefetch)
	if err != nil {
		return err
	}
	w := command.Discard{}
	for i := 0; discards && i < len(ranges); i++ {
		w = append(w, effect.Line(&ranges[i].Region, ranges[i].Offset, moves[i].Bytes))
	}
	if err := s.submit(op, w); err != nil || !prefetch {
		return err
	}
	for i, p := range ranges {
		allocator.Of(&p.Region).Hints().Each(p.Offset, moves[i].Bytes, func(h *managed.Hint) { h.Prefetched = targets[i] })
	}
	return nil
}

func (s *stream) Prefetch(ptr cu.DevicePtr, bytes int, to cu.Location) error {
	op := s.newOp("cuMemPrefetchAsync")
	return s.do(op.Name, func() error {
		if err := vm.CheckConcurrent(s.core.Card); err != nil {
			return err
		}
		return s.manage(op, []cu.Move{{Ptr: ptr, Bytes: bytes, To: to}}, false, true)
	})
}

// manageBatch is manage with the rules that only batches have.
func (s *stream) manageBatch(op *exec.Op, moves []cu.Move, discards, prefetch bool) error {
	return s.do(op.Name, func() error {
		switch err := vm.CheckConcurrent(s.drv.config.Devices...); {
		case len(moves) == 0:
			return apierr.Invalid("there is no range")
		case s.isLegacy():
			return apierr.Invalid("a batch needs a stream other than the default one")
		case err != nil:
			return err
		}
		return s.manage(op, moves, discards, prefetch)
	})
}

func (s *stream) PrefetchBatch(moves ...cu.Move) error {
	return s.manageBatch(s.newOp("cuMemPrefetchBatchAsync"), moves, false, true)
}

func (s *stream) DiscardAndPrefetch(moves ...cu.Move) error {
	return s.manageBatch(s.newOp("cuMemDiscardAndPrefetchBatchAsync"), moves, true, true)
}

func (s *stream) Discard(ranges ...cu.Range) error {
	moves := make([]cu.Move, len(ranges))
	for i, r := range ranges {
		moves[i] = cu.Move{Ptr: r.Ptr, Bytes: r.Bytes}
	}
	return s.manageBatch(s.newOp("cuMemDiscardBatchAsync"), moves, true, false)
}

func (s *stream) Attach(ptr cu.DevicePtr, attach cu.Attach) error {
	op := s.newOp("cuStreamAttachMemAsync")
	return s.do(op.Name, func() error {
		if err := s.drv.Space.CheckAttach(ptr, attach, s.isLegacy()); err != nil {
			return err
		}
		return s.submit(op, command.Discard{})
	})
}
