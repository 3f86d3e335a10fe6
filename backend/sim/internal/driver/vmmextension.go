package driver

import (
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// In C, virtual memory needs no context and outlasts all. A range is named by its
// address, and may cover several reservations that touch.

func (extension) Granularity() int { return vm.Granularity }

func (x extension) NewPhysical(bytes int, config cu.PhysicalConfig) (cu.PhysicalMemory, error) {
	return get(x.drv, "cuMemCreate", func() (cu.PhysicalMemory, error) { return x.drv.newPhysical(nil, bytes, config) })
}

func (x extension) ImportPhysical(file *os.File) (cu.PhysicalMemory, error) {
	return get(x.drv, "cuMemImportFromShareableHandle", func() (cu.PhysicalMemory, error) { return x.drv.importPhysical(nil, file) })
}

func (x extension) PhysicalAt(ptr cu.DevicePtr) (cu.PhysicalMemory, error) {
	return get(x.drv, "cuMemRetainAllocationHandle", func() (cu.PhysicalMemory, error) { return x.drv.retainPhysical(nil, ptr) })
}

func (extension) PhysicalID(mem cu.PhysicalMemory) (uint64, error) {
	p, err := unwrap[*physical](mem, "physical memory")
	if err != nil {
		return 0, err
	}
	return p.mem.ID, nil
}

func (x extension) Reserve(bytes, align int, hint cu.DevicePtr) (cu.DevicePtr, error) {
	return get(x.drv, "cuMemAddressReserve", func() (cu.DevicePtr, error) {
		r, err := x.drv.reserve(nil, bytes, align, hint)
		if err != nil {
			return 0, err
		}
		return r.ptr, nil
	})
}

func (x extension) Unreserve(ptr cu.DevicePtr, bytes int) error {
	return x.drv.do("cuMemAddressFree", func() error {
		r := x.drv.reservationAt(ptr)
		switch {
		case r == nil:
			return apierr.Invalid("%v is in no reservation", ptr)
		case r.ptr != ptr || r.size != bytes:
			return apierr.Invalid("%v is the %d bytes at %v, not %d at %v", r, r.size, r.ptr, bytes, ptr)
		case len(r.mappings()) > 0:
			return apierr.Invalid("%v is still mapped", r.mappings()[0].Name)
		}
		r.drop()
		return nil
	})
}

func (x extension) Map(ptr cu.DevicePtr, bytes int, mem cu.PhysicalMemory) error {
	return with(&handle{drv: x.drv}, "cuMemMap", mem, "physical memory", func(p *physical) error { return p.mem.Map(p, ptr, bytes, p.imported) })
}

func (x extension) Unmap(ptr cu.DevicePtr, bytes int) error {
	return x.drv.do("cuMemUnmap", func() error { return x.drv.mem.Unmap(ptr, bytes) })
}

func (x extension) SetAccess(ptr cu.DevicePtr, bytes int, grants []cu.Grant) error {
	return x.drv.do("cuMemSetAccess", func() error { return x.drv.mem.SetAccess(ptr, bytes, grants) })
}

func (x extension) Access(ptr cu.DevicePtr, by cu.Location) (cu.Protection, error) {
	return get(x.drv, "cuMemGetAccess", func() (cu.Protection, error) { return x.drv.mem.Access(ptr, by) })
}

func (x extension) Protection(gpu cu.Context, ptr cu.DevicePtr) (cu.Protection, error) {
	c, err := unwrap[*gpuContext](gpu, "context")
	if err != nil {
		return 0, err
	}
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	if p, ok := x.drv.mem.Find(ptr); ok {
		return c.core.Protection(&p.Allocation.Allocation), nil
	}
	return cu.ProtNone, nil
}

// contextlessLeaks lists the memory that has outlasted every context.
func (d *driver) contextlessLeaks() []check.Leak {
	all := d.mem.Leaks()
	for ch := range d.children {
		switch ch.(type) {
		case *physical, *reservation:
			all = append(all, leakOf(ch))
		}
	}
	return all
}
