// Package driver is the simulator's handles. A call checks its arguments, makes a command, submits it, and perhaps waits.
package driver

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/deadlock"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// version is the CUDA version that the simulator follows.
const version cu.Version = 13000

// Config is what a simulator is made from. Package sim says what each setting means.
type Config struct {
	exec.Settings
	Devices vm.Devices
	Policy  sched.Policy
	Seed    uint64
	Loading cu.LoadingMode
	// StandInArgs holds arguments of the types that each of the StandIns takes.
	StandInArgs map[string]*cu.Args

	Stall    time.Duration
	StallSet bool
	// A limit that is negative follows the machine.
	PinnedLimit, TouchLimit int

	Findings report.Log
	// Traffic may be nil.
	Traffic func(kernel string, m *effect.Meter)
}

type driver struct {
	cu.UnimplementedDriver
	config  Config
	devices []*gpuDevice
	// The lock of the machine's scheduler guards the rest, and every handle.
	exec.Machine
	host    hb.Host
	checker check.Checker
	mem     allocator.Allocator
	waits   deadlock.Detector

	contexts                   []*contextCore
	defaultPools, currentPools map[cu.PoolKind]*pool
	lastID                     effect.Counter
	children                   set[child]
	captures                   []*capture
	closed                     bool
	ended                      chan struct{} // is closed when the first Close returns
	// thread is set when the calls come from C.
	thread simext.Thread
	// saidIsotropic is set once the log has said that anisotropy is not simulated.
	saidIsotropic bool
}

// New returns a driver that has made no context.
func New(c Config) cu.Driver {
	salt := rand.Uint64()
	if c.Seeded = c.Policy == sched.Seeded; c.Seeded {
		salt = rand.NewPCG(c.Seed, 1).Uint64()
	}
	budget := memory.MachineBudget()
	if c.Bound = allocator.ProcessLimit; c.TouchLimit >= 0 {
		budget = memory.NewBudget(c.TouchLimit)
		limit := c.TouchLimit
		c.Bound = func() string { return fmt.Sprintf("the %d bytes of device memory that the simulator may hold", limit) }
	}
	d := &driver{config: c}
	log, host := &d.config.Findings, &d.host
	if log.Wants(report.Race) {
		host.Assumed = check.NoteOnce(c.Log)
	}
	d.checker = check.Checker{Log: log, Host: host, Budget: budget, Pending: d.pendingBeside}
	d.Machine = exec.Machine{
		Settings: c.Settings, Sched: sched.New(c.Policy, c.Seed), Space: vm.New(salt), Budget: budget, Host: host,
		Sink: &d.checker, Watched: d.checker.Watches(), FollowsThreads: log.Wants(report.GlobalRace) || log.Wants(report.SharedRace), Blames: log.Wants(report.Uninitialized), Timeline: log.Timeline,
		FollowsFloats: log.Wants(report.NaN),
	}
	d.Sched.Aliases = d.Space.EachAlias
	d.waits = deadlock.Detector{Machine: &d.Machine, Log: log, Stall: c.Stall, StallSet: c.StallSet, Shares: &d.mem.Shares}
	d.mem = allocator.Allocator{Machine: &d.Machine, Checker: &d.checker, IDs: &d.lastID, Cards: c.Devices, PinnedLimit: c.PinnedLimit, TouchLimit: c.TouchLimit}
	for _, dev := range c.Devices {
		d.devices = append(d.devices, &gpuDevice{Device: dev, drv: d, mem: d.mem.AddDevice()})
	}
	return d
}

func (d *driver) pendingBeside(owner effect.Subject) (all []check.Work) {
	for _, tail := range d.Tails() {
		if exec.Of(tail).Owner != owner {
			all = append(all, tail)
		}
	}
	return all
}

// newID numbers the things of each kind from 1.
func (d *driver) newID(kind string) uint64 { return d.lastID.Next(kind) }

// adopt makes a new handle, which belongs to no context, a child of the driver.
func (d *driver) adopt(ch child, kind string) {
	h := ch.base()
	h.drv, h.kind, h.id = d, kind, d.newID(kind)
	h.made = d.Here()
	d.children.add(ch)
}

// disown closes a child.
func (d *driver) disown(ch child) {
	ch.base().closed = true
	delete(d.children, ch)
}

// adoptIn makes a new handle a child of c or, if that is nil, of the driver.
func (d *driver) adoptIn(c *gpuContext, ch child, kind string) {
	if c == nil {
		d.adopt(ch, kind)
	} else {
		c.adopt(ch, kind)
	}
}

func (d *driver) disownIn(c *gpuContext, ch child) {
	if c == nil {
		d.disown(ch)
	} else {
		c.disown(ch)
	}
}

func (d *driver) do(op string, body func() error) error {
	err := d.enter()
	defer d.leave()
	switch {
	case err != nil:
	case d.closed:
		err = apierr.New(cu.ErrInvalidHandle, "the driver is closed")
	default:
		if err = d.admits(op); err == nil {
			err = body()
		}
	}
	return apierr.WithOp(op, err)
}

func (d *driver) As(target any) bool { return as[simext.Extension](extension{d}, target) }

func (d *driver) Name() string { return "sim" }

func (d *driver) Version() (cu.Version, error) {
	return get(d, "cuDriverGetVersion", func() (cu.Version, error) { return version, nil })
}

func (d *driver) DeviceCount() (int, error) {
	return get(d, "cuDeviceGetCount", func() (int, error) { return len(d.devices), nil })
}

func (d *driver) Device(ordinal int) (cu.Device, error) {
	return get(d, "cuDeviceGet", func() (cu.Device, error) {
		if ordinal < 0 || ordinal >= len(d.devices) {
			return nil, apierr.New(cu.ErrInvalidDevice, "no device %d: there are %d", ordinal, len(d.devices))
		}
		return d.devices[ordinal], nil
	})
}

func (d *driver) Close() error {
	const op = "Driver.Close"
	err := d.enter()
	defer d.leave()
	if err != nil {
		return apierr.WithOp(op, err)
	}
	if d.closed { // though the first Close may still be waiting for work
		d.Sched.Unlock()
		defer d.Sched.Lock()
		<-d.ended
		return nil
	}
	d.closed, d.ended = true, make(chan struct{})
	defer close(d.ended)
	err = d.finish(op, d.contexts...)
	for _, core := range slices.Clone(d.contexts) {
		core.destroy()
	}
	leaks := d.mem.Leaks()
	for ch := range d.children {
		leaks = append(leaks, leakOf(ch))
	}
	if err == nil {
		d.checker.Leaks("the driver", leaks)
	}
	for ch := range d.children {
		ch.drop()
	}
	for _, p := range d.defaultPools {
		p.closed = true
	}
	d.mem.Shares.Close()
	d.Sched.Close(d.config.Stall)
	d.DeliverAll()
	d.checker.Finish()
	d.Timeline.Close()
	d.Coverage.Flush()
	return apierr.WithOp(op, err)
}
