package space

import (
	"sync"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Device is the global memory of one launch. The sinks hear of an access to it only if some instruction of the kernel could race with it there.
type Device struct {
	Env       launch.Environment
	Launch    *launch.Launch
	Workspace Region // of a cooperative grid
	Signals   bool   // as in the kernel's plan
	// Atomics is held for those that the processor does not make.
	Atomics sync.Mutex

	targets  []target
	anywhere ir.Uses // through pointers that lead to no target
}

// target is some memory, and how a launch may use it.
type target struct {
	lo, hi uint64
	uses   ir.Uses
}

// FindTargets follows a kernel's pointers to what they point at in this launch.
func (d *Device) FindTargets(in *ir.Instance, plan *ir.Plan, params *Region) {
	for _, fn := range plan.Functions {
		for _, p := range fn.Pointers {
			if !d.follow(in, p, params) {
				d.anywhere |= p.Uses
			}
		}
	}
	d.Workspace.Uses = d.anywhere
}

// follow reports whether some root of a pointer is an address.
func (d *Device) follow(in *ir.Instance, p ir.Pointer, params *Region) (found bool) {
	for _, c := range p.Roots {
		var addr uint64
		switch {
		case c.Param.Size != 0:
			addr = scalar.Element(c.Param).Peek(params.At(c.Bits))
		case c.Frame || c.Symbol.Space() >= syntax.Shared:
			found = true
			continue
		default:
			addr = in.Address(c.Symbol)
		}
		if lo, hi, ok := d.Launch.Extent(addr); ok {
			d.targets, found = append(d.targets, target{lo, hi, p.Uses}), true
		}
	}
	return found && !in.Program.Plain
}

// fetch returns an empty region if there is none.
func (d *Device) fetch(addr uint64, write bool) *Region {
	if addr>>ir.WindowShift != 0 {
		return &d.Workspace
	}
	l, uses := d.Launch, d.anywhere
	for _, t := range d.targets {
		if t.lo <= addr && addr < t.hi {
			uses |= t.uses
		}
	}
	// If the sinks are to hear of the memory, they need the same spans throughout.
	base, data, stale, ok := d.Env.Span(addr, launch.Want{Write: write, Wide: l.Extent == nil || uses == ir.Loads || uses == ir.Updates})
	if !ok {
		return new(Region)
	}
	// Offsets into a region must fit in 31 bits.
	const most = 1 << 30
	if start := addr &^ (most - 1); start > base {
		base, data = start, data[start-base:]
	}
	return &Region{
		Space: syntax.Global, Base: base, Size: min(uint64(len(data)), most-base%most), Data: unsafe.Pointer(unsafe.SliceData(data)),
		Writable: write, Exclusive: write && d.exclusive(addr), Device: true, Uses: uses, stale: stale,
	}
}

// exclusive lets workers take turns at a small table. Lane by lane, they would spend most of their time passing its lines to and fro.
func (d *Device) exclusive(addr uint64) bool {
	const small = 1 << 20
	l := d.Launch
	if l.Exclusive == nil || l.Workers > 1 && d.Signals {
		return false
	}
	size := l.Exclusive(addr)
	return size > 0 && (l.Workers == 1 || size <= small)
}

// Cache remembers a device's regions for one worker and one Step.
type Cache struct {
	device    *Device
	byLine    [32]*Region
	byAddress []*Region   // it grows for a kernel that uses many
	few       [32]*Region // its first room
	misses    int
}

// Reset makes the cache an empty one of a device.
func (c *Cache) Reset(d *Device) {
	if c.device, c.misses = d, 0; c.byAddress == nil {
		c.byAddress = c.few[:]
	}
	clear(c.byAddress)
	clear(c.byLine[:])
}

// Last returns the region that a line of PTX may have used last, or nil.
func (c *Cache) Last(line int32) *Region { return c.byLine[line&31] }

// Near is Find for a line of PTX, which mostly keeps to one region.
func (c *Cache) Near(addr uint64, write bool, line int32) *Region {
	near := &c.byLine[line&31]
	if *near == nil || !(*near).Holds(addr, write) {
		*near = c.Find(addr, write)
	}
	return *near
}

// Find returns the region around an address, or an empty one.
func (c *Cache) Find(addr uint64, write bool) *Region {
	const mostSlots = 1 << 14
	if r := *c.slot(addr); r != nil && r.Holds(addr, write) {
		return r
	}
	if c.misses++; c.misses > 2*len(c.byAddress) && len(c.byAddress) < mostSlots {
		c.byAddress = make([]*Region, 8*len(c.byAddress))
	}
	r := c.device.fetch(addr, write)
	*c.slot(addr) = r
	return r
}

func (c *Cache) slot(addr uint64) **Region {
	return &c.byAddress[(addr>>20+addr>>32)&uint64(len(c.byAddress)-1)]
}
