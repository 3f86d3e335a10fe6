package driver

import (
	"context"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

func (c *gpuContext) Alloc(bytes int) (cu.DevicePtr, error) {
	return get(c, "cuMemAlloc", func() (cu.DevicePtr, error) {
		a, err := c.mem.Alloc(vm.Device, bytes)
		if err != nil {
			return 0, err
		}
		return a.Addr, nil
	})
}

func (c *gpuContext) AllocPitch(width, height, elemBytes int) (cu.Plane, error) {
	return get(c, "cuMemAllocPitch", func() (cu.Plane, error) {
		pitch, err := c.core.dev.Pitch(width, height, elemBytes)
		if err != nil {
			return cu.Plane{}, err
		}
		a, err := c.mem.Alloc(vm.Device, pitch*height)
		if err != nil {
			return cu.Plane{}, err
		}
		return cu.Plane{Ptr: a.Addr, Pitch: pitch}, nil
	})
}

func (c *gpuContext) Free(ptr cu.DevicePtr) error {
	const op = "cuMemFree"
	return c.do(op, func() error {
		if ptr == 0 {
			return nil
		}
		a, err := c.drv.mem.Freeable(ptr)
		if err != nil {
			return err
		}
		if a.OfGraph != nil || a.Pool != nil {
			return a.FreeNow(op)
		}
		if err := c.drained(op, a.Owner.Handle.(*gpuContext).core); err != nil {
			return err
		}
		// Another goroutine may have freed it during the wait.
		if a, err = c.drv.mem.Freeable(ptr); err == nil {
			a.Release()
		}
		return err
	})
}

func (c *gpuContext) MemInfo() (free, total int, err error) {
	err = c.do("cuMemGetInfo", func() error {
		c.drv.mem.Shares.Sweep()
		free, total = c.core.dev.mem.Free(), c.core.dev.Device.TotalMem
		return nil
	})
	return free, total, err
}

// onAllocation is do for a call on the allocation that holds ptr.
func (c *gpuContext) onAllocation(op string, ptr cu.DevicePtr, body func(*allocator.Allocation)) error {
	return c.do(op, func() error {
		p, err := c.drv.mem.Resolve(ptr)
		if err == nil {
			body(p.Allocation)
		}
		return err
	})
}

func (c *gpuContext) PointerInfo(ptr cu.DevicePtr) (info cu.PointerInfo, err error) {
	err = c.onAllocation("cuPointerGetAttributes", ptr, func(a *allocator.Allocation) { info = a.Info() })
	return info, err
}

func (c *gpuContext) SetSyncMemOps(ptr cu.DevicePtr, on bool) error {
	const op = "cuPointerSetAttribute"
	return c.do(op, func() error {
		p, err := c.drv.mem.Resolve(ptr)
		if err == nil && on && len(p.Plain) > 0 {
			err = c.await(context.Background(), op, exec.PointOf(slices.Clone(p.Plain)...))
		}
		if err == nil {
			p.SyncMemOps = on
		}
		return err
	})
}

func (c *gpuContext) LabelMemory(ptr cu.DevicePtr, label string) error {
	return c.onAllocation("Context.LabelMemory", ptr, func(a *allocator.Allocation) { a.Label.Set(label) })
}

func (c *gpuContext) LabelRange(ptr cu.DevicePtr, bytes int, label string) error {
	return c.do("Context.LabelRange", func() error {
		p, err := c.drv.mem.Resolve(ptr)
		if err != nil {
			return err
		}
		return p.LabelRange(ptr, bytes, label)
	})
}
