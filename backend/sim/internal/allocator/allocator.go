// Package allocator makes, counts and frees a simulator's memory of every kind. It knows
// the driver's handles only as names.
package allocator

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/machine"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/mempool"
	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Allocator is the memory of one simulator. The lock of the machine's scheduler guards it.
type Allocator struct {
	Machine *exec.Machine
	Checker *check.Checker
	IDs     *effect.Counter
	Cards   vm.Devices
	// A limit that is negative follows the machine.
	PinnedLimit, TouchLimit int
	Shares                  share.Files

	devices []*Device
	pinned  int
	// pools holds those that are open or still hold memory.
	pools []*Pool
	// lingering holds the latest allocations that were freed in stream order.
	lingering []*Allocation
}

// Device is the memory of one device.
type Device struct {
	*device.Device
	Graphs mempool.Graphs

	all  *Allocator
	used int
	// unfreed holds the live allocations of graphs, with the context that allocated each.
	unfreed map[*GraphMemory]*exec.Context
}

// AddDevice returns the memory of the next of the Cards.
func (m *Allocator) AddDevice() *Device {
	d := &Device{Device: m.Cards[len(m.devices)], all: m}
	m.devices = append(m.devices, d)
	return d
}

// deviceOf takes what [vm.Devices] returns for a location, where nil is the host.
func (m *Allocator) deviceOf(card *device.Device, err error) (*Device, error) {
	if card == nil {
		return nil, err
	}
	return m.devices[card.Ordinal], err
}

// card returns what d is, or nil for the host.
func (d *Device) card() *device.Device {
	if d == nil {
		return nil
	}
	return d.Device
}

// Free returns the bytes that nothing holds.
func (d *Device) Free() int { return d.TotalMem - d.used }

// makeRoom returns why the device cannot give that many more bytes, if so. As a card
// does, it first takes back what pools hold and do not use.
func (d *Device) makeRoom(bytes int) error {
	fits := func() bool { return bytes <= d.Free() && memory.Footprint(bytes) <= d.Free() }
	if !fits() {
		d.all.Shares.Sweep()
		for _, p := range slices.Clone(d.all.pools) {
			if p.Device == d {
				p.Account.Shrink(0)
			}
		}
	}
	if !fits() {
		return apierr.New(cu.ErrOutOfMemory, "asked for %d bytes, with %d of %d free on %v", bytes, d.Free(), d.TotalMem, d)
	}
	return nil
}

// ProcessLimit describes the most memory that the process may hold.
func ProcessLimit() string {
	return fmt.Sprintf("the %d MiB that this process may hold, of the %d MiB that the machine or its cgroup has", machine.Limit()>>20, machine.Size()>>20)
}

func errNoHostMemory(bytes int) error {
	return apierr.New(cu.ErrOutOfMemory, "asked for %d bytes of pinned memory, which would pass %s (see sim.WithTouchLimit and CUTWIN_TOUCH_LIMIT)", bytes, ProcessLimit())
}

func errNoBytes(bytes int) error {
	return apierr.Invalid("asked for %d bytes: the size must be at least 1", bytes)
}

// checkPinned returns why that many more bytes cannot be pinned, if so.
func (m *Allocator) checkPinned(bytes int) error {
	limit := m.PinnedLimit
	if limit < 0 {
		limit = max(machine.Limit(), m.TouchLimit)
	}
	if bytes > limit-m.pinned {
		m.Shares.Sweep()
	}
	switch {
	case bytes < 1:
		return errNoBytes(bytes)
	case bytes > limit-m.pinned && m.PinnedLimit < 0:
		return errNoHostMemory(bytes)
	case bytes > limit-m.pinned:
		return apierr.New(cu.ErrOutOfMemory, "asked for %d bytes of pinned memory, with %d of %d free (see sim.WithPinnedLimit)",
			bytes, limit-m.pinned, limit)
	}
	return nil
}

// Leaks lists what pools and launches of graphs have allocated, and nothing has freed.
// After a sticky error or a deadlock a program cannot free what it has, so that is left out.
func (m *Allocator) Leaks() (all []check.Leak) {
	for _, p := range m.pools {
		for _, a := range p.live {
			if a.allocatedBy == nil || a.allocatedBy.In().Failure() == nil {
				all = append(all, a.leak("pool buffer"))
			}
		}
	}
	for _, d := range m.devices {
		for g, in := range d.unfreed {
			if in.Failure() == nil {
				all = append(all, g.leak(vm.OfGraph.String()))
			}
		}
	}
	return all
}

// PartAt implements [effect.Parts].
func (m *Allocator) PartAt(addr cu.DevicePtr) (effect.Subject, cu.DevicePtr, int) {
	return m.Checker.Pieces.PartAt(addr)
}
