package driver

import (
	"cmp"
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

type poolBase struct{ cu.UnimplementedPool }

type pool struct {
	poolBase
	handle
	mem       *allocator.Pool
	isDefault bool
}

// adoptPool takes what a call of the allocator returns, and makes the handle.
func (d *driver) adoptPool(mem *allocator.Pool, err error) (*pool, error) {
	if err != nil {
		return nil, err
	}
	p := &pool{mem: mem}
	mem.Name = p
	d.adopt(p, "pool")
	return p, nil
}

// getPool is get for a pool, which must not become a non-nil interface on failure.
func (d *driver) getPool(op string, body func() (*pool, error)) (cu.Pool, error) {
	p, err := get(d, op, body)
	if err != nil {
		return nil, err
	}
	return p, nil
}

func (d *gpuDevice) NewPool(config cu.PoolConfig) (cu.Pool, error) {
	config.Kind = cmp.Or(config.Kind, d.poolKind())
	return d.drv.getPool("cuMemPoolCreate", func() (*pool, error) {
		p, err := d.drv.adoptPool(d.drv.mem.NewPool(config))
		if err == nil {
			p.SetLabel(config.Label)
		}
		return p, err
	})
}

func (p *pool) As(target any) bool { return as(p, target) }

func (p *pool) Attribute(attr cu.PoolAttr) (uint64, error) {
	return get(p, "cuMemPoolGetAttribute", func() (uint64, error) { return p.mem.Account.Get(attr) })
}

func (p *pool) SetAttribute(attr cu.PoolAttr, value uint64) error {
	return p.do("cuMemPoolSetAttribute", func() error { return p.mem.Account.Set(attr, value) })
}

func (p *pool) Trim(keep int) error {
	return p.do("cuMemPoolTrimTo", func() error {
		if keep < 0 {
			return apierr.Invalid("the size %d is negative", keep)
		}
		p.mem.Account.Shrink(uint64(keep))
		return nil
	})
}

func (p *pool) SetAccess(list ...cu.Grant) error {
	return p.do("cuMemPoolSetAccess", func() error { return p.mem.SetAccess(list) })
}

func (p *pool) Access(by cu.Location) (cu.Protection, error) {
	return get(p, "cuMemPoolGetAccess", func() (cu.Protection, error) { return p.mem.Access(by) })
}

func (p *pool) Export() (*os.File, error) {
	return get(p, "cuMemPoolExportToShareableHandle", p.mem.Export)
}

func (d *driver) ImportPool(file *os.File) (cu.Pool, error) {
	return d.getPool("cuMemPoolImportFromShareableHandle", func() (*pool, error) { return d.adoptPool(d.mem.ImportPool(file)) })
}

func (p *pool) ExportPointer(ptr cu.DevicePtr) (cu.PoolTicket, error) {
	return get(p, "cuMemPoolExportPointer", func() (cu.PoolTicket, error) { return p.mem.ExportPointer(ptr) })
}

func (p *pool) ImportPointer(ticket cu.PoolTicket) (cu.DevicePtr, error) {
	return get(p, "cuMemPoolImportPointer", func() (cu.DevicePtr, error) { return p.mem.ImportPointer(ticket) })
}

func (p *pool) drop() {
	p.drv.disown(p)
	p.mem.Close()
}

func (p *pool) Close() error {
	return p.close("cuMemPoolDestroy", func() error {
		if !p.isDefault {
			p.drop()
		}
		return nil
	})
}
