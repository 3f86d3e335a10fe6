package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

type reservationBase struct{ cu.UnimplementedReservation }

type reservation struct {
	reservationBase
	handle
	// owner is nil if the C API made it, where it outlasts any context.
	owner *gpuContext
	ptr   cu.DevicePtr
	size  int
}

func (d *driver) reserve(owner *gpuContext, bytes, align int, hint cu.DevicePtr) (*reservation, error) {
	if err := vm.CheckReservation(bytes, align, hint); err != nil {
		return nil, err
	}
	r := &reservation{owner: owner, size: bytes}
	var err error
	if r.ptr, err = d.Space.Reserve(r, bytes, max(align, vm.Granularity), hint); err != nil {
		return nil, err
	}
	d.adoptIn(owner, r, "reservation")
	return r, nil
}

func (c *gpuContext) Reserve(bytes, align int, hint cu.DevicePtr) (cu.Reservation, error) {
	return get(c, "cuMemAddressReserve", func() (cu.Reservation, error) {
		if err := c.core.dev.Needs(true, cu.AttrVirtualMemoryManagementSupported); err != nil {
			return nil, err
		}
		r, err := c.drv.reserve(c, bytes, align, hint)
		if err != nil {
			return nil, err
		}
		return r, nil
	})
}

func (d *driver) reservationAt(ptr cu.DevicePtr) *reservation {
	if r, ok := d.Space.ReservationAt(ptr); ok {
		return r.Name.(*reservation)
	}
	return nil
}

func (d *driver) retainPhysical(owner *gpuContext, ptr cu.DevicePtr) (cu.PhysicalMemory, error) {
	a, err := d.mem.MappingAt(ptr)
	if err != nil {
		return nil, err
	}
	p := d.physicalHandle(owner, a.Mapping.Physical)
	p.imported = a.Mapping.Imported
	return p, nil
}

func (r *reservation) As(target any) bool { return as(r, target) }

func (r *reservation) Size() int { return r.size }

func (r *reservation) Ptr() cu.DevicePtr {
	r.drv.Sched.Lock()
	defer r.drv.Sched.Unlock()
	if r.closed {
		return 0
	}
	return r.ptr
}

func (r *reservation) mappings() []*vm.Allocation { return r.drv.Space.Within(r.ptr, r.size) }

func (r *reservation) heldBytes() (bytes int) {
	for _, a := range r.mappings() {
		bytes += a.Size
	}
	return bytes
}

func (r *reservation) checkRange(offset, bytes int) error {
	if offset < 0 || bytes < 0 || bytes > r.size-offset {
		return apierr.Invalid("%d bytes at offset %d lie outside the %d of %v", bytes, offset, r.size, r)
	}
	return nil
}

// onRange is do for a call on a range.
func (r *reservation) onRange(op string, offset, bytes int, body func(cu.DevicePtr) error) error {
	return r.do(op, func() error {
		if err := r.checkRange(offset, bytes); err != nil {
			return err
		}
		return body(r.ptr.Add(offset))
	})
}

func (r *reservation) Map(offset, bytes int, arg cu.PhysicalMemory) error {
	return with(&r.handle, "cuMemMap", arg, "physical memory", func(p *physical) error {
		if err := r.checkRange(offset, bytes); err != nil {
			return err
		}
		return p.mem.Map(p, r.ptr.Add(offset), bytes, p.imported)
	})
}

func (r *reservation) Unmap(offset, bytes int) error {
	return r.onRange("cuMemUnmap", offset, bytes, func(ptr cu.DevicePtr) error { return r.drv.mem.Unmap(ptr, bytes) })
}

func (r *reservation) SetAccess(offset, bytes int, list ...cu.Grant) error {
	return r.onRange("cuMemSetAccess", offset, bytes, func(ptr cu.DevicePtr) error { return r.drv.mem.SetAccess(ptr, bytes, list) })
}

func (r *reservation) Access(offset int, by cu.Location) (protection cu.Protection, err error) {
	err = r.onRange("cuMemGetAccess", offset, 1, func(ptr cu.DevicePtr) (err error) {
		protection, err = r.drv.mem.Access(ptr, by)
		return err
	})
	return protection, err
}

func (r *reservation) Physical(offset int) (mem cu.PhysicalMemory, err error) {
	err = r.onRange("cuMemRetainAllocationHandle", offset, 1, func(ptr cu.DevicePtr) (err error) {
		mem, err = r.drv.retainPhysical(r.owner, ptr)
		return err
	})
	return mem, err
}

func (r *reservation) drop() {
	r.drv.mem.Unreserve(r.ptr, r.size)
	r.drv.disownIn(r.owner, r)
}

func (r *reservation) Close() error {
	const op = "cuMemAddressFree"
	return r.close(op, func() (err error) {
		if r.core != nil && len(r.mappings()) > 0 {
			if err = r.drv.checkMode(op); err == nil {
				err = r.core.drain(op)
			}
		}
		if err == nil && !r.closed {
			r.drop()
		}
		return err
	})
}
