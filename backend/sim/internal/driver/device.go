package driver

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/loader"
	"github.com/cutwin/cutwin/cu"
)

type gpuDevice struct {
	cu.UnimplementedDevice
	*device.Device
	drv *driver
	mem *allocator.Device

	primary      *contextCore // nil while nobody retains it
	primaryFlags cu.ContextFlags
}

func (d *gpuDevice) As(target any) bool { return as(d, target) }

func (d *gpuDevice) Ordinal() int { return d.Device.Ordinal }

func (d *gpuDevice) Name() (string, error) {
	return get(d.drv, "cuDeviceGetName", func() (string, error) { return d.Device.Name, nil })
}

func (d *gpuDevice) UUID() (cu.UUID, error) {
	return get(d.drv, "cuDeviceGetUuid", func() (cu.UUID, error) { return d.Device.UUID(), nil })
}

// bus gives devices of one profile different places.
func (d *gpuDevice) bus() int {
	return (d.drv.devices[0].Attr(cu.AttrPCIBusID) + d.Ordinal()) % device.Max
}

func (d *gpuDevice) PCIAddress() (cu.PCIAddress, error) {
	return get(d.drv, "cuDeviceGetPCIBusId", func() (cu.PCIAddress, error) {
		return cu.PCIAddress{Domain: d.Attr(cu.AttrPCIDomainID), Bus: d.bus(), Device: d.Attr(cu.AttrPCIDeviceID)}, nil
	})
}

func (d *gpuDevice) TotalMem() (int, error) {
	return get(d.drv, "cuDeviceTotalMem", func() (int, error) { return d.Device.TotalMem, nil })
}

func (d *gpuDevice) Attribute(attr cu.DeviceAttr) (int, error) {
	return get(d.drv, "cuDeviceGetAttribute", func() (int, error) {
		v, ok := d.Attributes[attr]
		switch {
		case !ok:
			return 0, apierr.Invalid("%v has no attribute %v", d, attr)
		case attr == cu.AttrPCIBusID:
			return d.bus(), nil
		}
		return v, nil
	})
}

func (d *gpuDevice) PrimaryContext() (cu.Context, error) {
	return get(d.drv, "cuDevicePrimaryCtxRetain", func() (cu.Context, error) {
		if d.primary == nil {
			if err := d.CheckComputeMode(); err != nil {
				return nil, err
			}
			d.primary = d.newCore(0)
		}
		return d.primary.newHandle(), nil
	})
}

func (d *gpuDevice) PrimaryState() (flags cu.ContextFlags, active bool, err error) {
	err = d.drv.do("cuDevicePrimaryCtxGetState", func() error {
		flags, active = d.primaryFlags, d.primary != nil
		return nil
	})
	return flags, active, err
}

func (d *gpuDevice) SetPrimaryFlags(flags cu.ContextFlags) error {
	return d.drv.do("cuDevicePrimaryCtxSetFlags", func() error {
		if err := device.CheckContextFlags(flags); err != nil {
			return err
		}
		if flags&cu.ContextMapHost != 0 {
			return apierr.Invalid("%v cannot be set on a primary context, which always has it", cu.ContextMapHost)
		}
		d.primaryFlags = flags
		return nil
	})
}

func (d *gpuDevice) NewContext(flags cu.ContextFlags) (cu.Context, error) {
	return get(d.drv, "cuCtxCreate", func() (cu.Context, error) {
		if err := cmp.Or(device.CheckContextFlags(flags), d.CheckComputeMode()); err != nil {
			return nil, err
		}
		return d.newCore(flags).newHandle(), nil
	})
}

func (d *gpuDevice) target() loader.Target {
	return loader.Target{Device: d.Device, StandIns: d.drv.config.StandInArgs}
}
