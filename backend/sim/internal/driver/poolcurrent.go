package driver

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

func (d *driver) defaultPool(kind cu.PoolKind) (*pool, error) {
	_, err := d.config.Devices.PoolDevice(&kind)
	if p := d.defaultPools[kind]; p != nil || err != nil {
		return p, err
	}
	if d.defaultPools == nil {
		d.defaultPools = map[cu.PoolKind]*pool{}
	}
	p, err := d.adoptPool(d.mem.NewPool(cu.PoolConfig{Kind: kind}))
	if err != nil {
		return nil, err
	}
	p.isDefault, d.defaultPools[kind] = true, p
	delete(d.children, p) // nobody need close it
	return p, nil
}

func (d *driver) currentPool(kind cu.PoolKind) (*pool, error) {
	if _, err := d.config.Devices.PoolDevice(&kind); err != nil {
		return nil, err
	}
	if p := d.currentPools[kind]; p != nil && !p.closed {
		return p, nil
	}
	return d.defaultPool(kind)
}

func (d *driver) setPool(op string, kind cu.PoolKind, arg cu.Pool) error {
	p, unknown := unwrap[*pool](arg, "pool")
	return d.do(op, func() error {
		if unknown != nil {
			return unknown
		}
		_, err := d.config.Devices.PoolDevice(&kind)
		switch err = cmp.Or((&handle{drv: d}).accepts(p), err); {
		case err != nil:
			return err
		case p.mem.Imported():
			return apierr.Invalid("%v was imported, and allocates nothing", p)
		case p.mem.Kind != kind:
			return apierr.Invalid("%v holds %v, not %v", p, p.mem.Kind, kind)
		case d.currentPools == nil:
			d.currentPools = map[cu.PoolKind]*pool{}
		}
		d.currentPools[kind] = p
		return nil
	})
}

func (d *gpuDevice) poolKind() cu.PoolKind { return cu.PoolKind{Location: cu.OnDevice(d.Ordinal())} }

func (d *gpuDevice) DefaultPool() (cu.Pool, error) {
	return d.drv.getPool("cuDeviceGetDefaultMemPool", func() (*pool, error) { return d.drv.defaultPool(d.poolKind()) })
}

func (d *gpuDevice) Pool() (cu.Pool, error) {
	return d.drv.getPool("cuDeviceGetMemPool", func() (*pool, error) { return d.drv.currentPool(d.poolKind()) })
}

func (d *gpuDevice) SetPool(arg cu.Pool) error {
	return d.drv.setPool("cuDeviceSetMemPool", d.poolKind(), arg)
}

func (d *driver) DefaultPool(kind cu.PoolKind) (cu.Pool, error) {
	return d.getPool("cuMemGetDefaultMemPool", func() (*pool, error) { return d.defaultPool(kind) })
}

func (d *driver) Pool(kind cu.PoolKind) (cu.Pool, error) {
	return d.getPool("cuMemGetMemPool", func() (*pool, error) { return d.currentPool(kind) })
}

func (d *driver) SetPool(kind cu.PoolKind, arg cu.Pool) error {
	return d.setPool("cuMemSetMemPool", kind, arg)
}
