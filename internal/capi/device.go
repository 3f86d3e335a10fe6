//go:build linux && cgo

package capi

import (
	"errors"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

type device struct {
	cu.Device
	// primary keeps its handle through resets.
	primary *gpuContext
	mu      sync.Mutex
	retains int
}

func openDevices(drv cu.Driver) ([]*device, error) {
	n, err := drv.DeviceCount()
	if err != nil {
		return nil, err
	}
	all := make([]*device, n)
	for i := range all {
		dev, err := drv.Device(i)
		if err != nil {
			return nil, err
		}
		all[i] = &device{Device: dev}
		all[i].primary = newContext(all[i])
	}
	return all, nil
}

func onDevice(ordinal int32, body func(*device) error) error {
	if ordinal < 0 || int(ordinal) >= len(devices) {
		return fail(cu.ErrInvalidDevice, "no device %d: there are %d", ordinal, len(devices))
	}
	return body(devices[ordinal])
}

func (call) cuDeviceGet(out *int32, ordinal int32) error {
	return give(out)(ordinal, onDevice(ordinal, func(*device) error { return nil }))
}

func (call) cuDeviceGetCount(count *int32) error {
	*count = int32(len(devices))
	return nil
}

func deviceText(out *byte, size, ordinal int32, text func(*device) (string, error)) error {
	return onDevice(ordinal, func(d *device) error {
		if size < 1 {
			return invalid("the buffer has %d bytes", size)
		}
		s, err := text(d)
		if err == nil {
			putString(out, int(size), s)
		}
		return err
	})
}

func (call) cuDeviceGetName(name *byte, size, ordinal int32) error {
	return deviceText(name, size, ordinal, (*device).Name)
}

func (call) cuDeviceGetPCIBusId(text *byte, size, ordinal int32) error {
	return deviceText(text, size, ordinal, func(d *device) (string, error) {
		addr, err := d.PCIAddress()
		if need := len(addr.String()) + 1; err == nil && int(size) < need {
			err = invalid("the buffer has %d bytes, and the address takes %d", size, need)
		}
		return addr.String(), err
	})
}

func (call) cuDeviceGetByPCIBusId(out *int32, text *byte) error {
	var want cu.PCIAddress
	if err := want.UnmarshalText([]byte(abi.String(text))); err != nil {
		return err
	}
	for i, d := range devices {
		if addr, err := d.PCIAddress(); err != nil || addr == want {
			return give(out)(int32(i), err)
		}
	}
	return fail(cu.ErrInvalidDevice, "no device is at %v", want)
}

func (call) cuDeviceGetUuidV2(uuid *cu.UUID, ordinal int32) error {
	return onDevice(ordinal, func(d *device) error { return give(uuid)(d.UUID()) })
}

func (call) cuDeviceTotalMemV2(bytes *int, ordinal int32) error {
	return onDevice(ordinal, func(d *device) error { return give(bytes)(d.TotalMem()) })
}

func (call) cuDeviceGetAttribute(value *int32, attr cu.DeviceAttr, ordinal int32) error {
	return onDevice(ordinal, func(d *device) error { return giveInt(value)(d.Attribute(attr)) })
}

func (c call) cuDeviceComputeCapability(major, minor *int32, ordinal int32) error {
	if err := c.cuDeviceGetAttribute(major, cu.AttrComputeCapabilityMajor, ordinal); err != nil {
		return err
	}
	return c.cuDeviceGetAttribute(minor, cu.AttrComputeCapabilityMinor, ordinal)
}

func (c call) cuDeviceGetProperties(p *abi.DeviceProperties, ordinal int32) error {
	for attr, place := range map[cu.DeviceAttr]*int32{
		cu.AttrMaxThreadsPerBlock: &p.MaxThreads, cu.AttrMaxSharedMemoryPerBlock: &p.SharedBytes, cu.AttrTotalConstantMemory: &p.ConstantBytes,
		cu.AttrMaxBlockDimX: &p.MaxBlock[0], cu.AttrMaxBlockDimY: &p.MaxBlock[1], cu.AttrMaxBlockDimZ: &p.MaxBlock[2],
		cu.AttrMaxGridDimX: &p.MaxGrid[0], cu.AttrMaxGridDimY: &p.MaxGrid[1], cu.AttrMaxGridDimZ: &p.MaxGrid[2],
		cu.AttrWarpSize: &p.WarpSize, cu.AttrMaxPitch: &p.MaxPitch, cu.AttrMaxRegistersPerBlock: &p.Registers,
		cu.AttrClockRate: &p.ClockRate, cu.AttrTextureAlignment: &p.TextureAlign,
	} {
		if err := c.cuDeviceGetAttribute(place, attr, ordinal); err != nil {
			return err
		}
	}
	return nil
}

// onPrimary is onDevice with the retain count locked.
func onPrimary(ordinal int32, body func(*device) error) error {
	return onDevice(ordinal, func(d *device) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		return body(d)
	})
}

func (call) cuDevicePrimaryCtxRetain(out *abi.Context, ordinal int32) error {
	return onPrimary(ordinal, func(d *device) error {
		if d.primary.live.Load() == nil {
			gpu, err := d.PrimaryContext()
			if err != nil {
				return err
			}
			d.primary.begin(gpu)
		}
		d.retains++
		*out = d.primary.handle
		return nil
	})
}

func (call) cuDevicePrimaryCtxReleaseV2(ordinal int32) error {
	return onPrimary(ordinal, func(d *device) error {
		if d.retains == 0 {
			return fail(cu.ErrInvalidContext, "the primary context of device %d is not retained", ordinal)
		}
		if d.retains--; d.retains > 0 {
			return nil
		}
		return d.primary.end()
	})
}

func (call) cuDevicePrimaryCtxResetV2(ordinal int32) error {
	return onPrimary(ordinal, func(d *device) error {
		if live := d.primary.live.Load(); live != nil {
			ext.Sweep(live.Context)
		}
		return errors.Join(d.primary.end(), d.SetPrimaryFlags(0))
	})
}

func (call) cuDevicePrimaryCtxSetFlagsV2(ordinal int32, flags uint32) error {
	return onDevice(ordinal, func(d *device) error { return d.SetPrimaryFlags(cu.ContextFlags(flags)) })
}

func (call) cuDevicePrimaryCtxGetState(ordinal int32, flags *uint32, active *int32) error {
	return onDevice(ordinal, func(d *device) error {
		f, on, err := d.PrimaryState()
		*flags, *active = uint32(f), abi.Bool(on)
		return err
	})
}
