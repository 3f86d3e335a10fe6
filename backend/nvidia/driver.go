//go:build linux && cgo

package nvidia

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

const oldestVersion cu.Version = 12000

type driverBase struct{ cu.UnimplementedDriver }

type driver struct {
	driverBase
	handle
	library Library
	version cu.Version
	log     driverLog
	lastID  atomic.Uint64
	labels  memoryLabels
	pools   poolSet
	graphs  graphState

	arenas     arenaSet
	arenaCalls *arenaCalls

	coresMu sync.Mutex
	cores   map[abi.Context]*contextCore
}

func open(c config) (cu.Driver, error) {
	const op = "nvidia.Open"
	lib, err := load(c.library)
	if err != nil {
		return nil, err
	}
	d := &driver{library: lib.Library, arenaCalls: lib.arenaCalls, cores: map[abi.Context]*contextCore{}}
	d.drv, d.api = d, lib.api
	d.captures = true
	d.state.Store(oneUser)

	// The log explains a failed cuInit, if the driver will give it that early.
	d.log.start(d.api)
	st := d.api.cuInit(0)
	var version int32
	if st.code == cu.Success {
		d.log.start(d.api)
		st = d.api.cuDriverGetVersion(&version)
	}
	d.version = cu.Version(version)
	switch {
	case st.code == cu.ErrStubLibrary:
		return nil, errorf(op, st.code, "%s is the toolkit's stub, which is only for linking: "+
			"take its folder out of LD_LIBRARY_PATH, and install NVIDIA's driver", lib.Path)
	case st.code == cu.ErrNoDevice:
		return nil, errorf(op, st.code, "the driver %s finds no GPU: check nvidia-smi and CUDA_VISIBLE_DEVICES, "+
			"or use the simulator (CUTWIN_BACKEND=sim)", lib.Path)
	case st.code != cu.Success:
		return nil, d.failure(st, func() string { return "starting " + lib.Path })
	case d.version < oldestVersion:
		return nil, errorf(op, cu.ErrCallRequiresNewerDriver, "the driver %s is for CUDA %v: install one for CUDA %v or later",
			lib.Path, d.version, oldestVersion)
	}
	return d, nil
}

func (d *driver) As(target any) bool { return as(d, target) || as(d.library, target) }

func (d *driver) Name() string { return "nvidia" }

func (d *driver) Version() (cu.Version, error) {
	var v int32
	err := d.do("Driver.Version", func() status { return d.api.cuDriverGetVersion(&v) }, nil)
	return cu.Version(v), err
}

func (d *driver) DeviceCount() (int, error) {
	var n int32
	err := d.do("Driver.DeviceCount", func() status { return d.api.cuDeviceGetCount(&n) }, nil)
	return int(n), err
}

func (d *driver) Device(ordinal int) (cu.Device, error) {
	var raw int32
	err := d.do("Driver.Device", func() status { return d.api.cuDeviceGet(&raw, toInt32(ordinal)) },
		func() string { return fmt.Sprintf("device %d", ordinal) })
	if err != nil {
		return nil, err
	}
	return &device{drv: d, ordinal: ordinal, raw: raw}, nil
}

// toInt32 saturates, so that a number out of range does not wrap into range.
func toInt32(n int) int32 { return abi.Int32(n) }

// toUint32 is toInt32 for an unsigned parameter, whose largest value is never valid.
func toUint32(n int) uint32 { return abi.Uint32(n) }
