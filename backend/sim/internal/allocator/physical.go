package allocator

import (
	"cmp"
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Physical is physical memory. It lasts as long as something retains it: a handle, a
// mapping, a tile or an exported file.
type Physical struct {
	effect.Region
	Config cu.PhysicalConfig
	// Device is nil for host memory.
	Device *Device
	// ID is that of its first handle.
	ID uint64

	all      *Allocator
	retains  int
	mappings vm.Aliases
	// segment is set once other processes can have it.
	segment *share.Segment
}

// NewPhysical returns memory that nothing retains yet. The caller sets its ID and Name.
func (m *Allocator) NewPhysical(bytes int, config cu.PhysicalConfig) (*Physical, error) {
	dev, err := m.deviceOf(m.Cards.CheckPhysical(config))
	switch err = cmp.Or(err, vm.CheckGranular(bytes)); {
	case err != nil:
	case dev == nil:
		err = m.checkPinned(bytes)
	default:
		err = dev.makeRoom(bytes)
	}
	if err != nil {
		return nil, err
	}
	p := &Physical{all: m, Config: config, Device: dev}
	p.Region = effect.Region{Size: bytes, Block: m.Machine.Budget.NewBlock(bytes), Made: m.Machine.Here(), Shared: true}
	m.Checker.Track(&p.Region)
	p.account(1)
	return p, nil
}

func (p *Physical) account(sign int) {
	switch {
	case p.segment != nil && p.segment.Opened:
	case p.Device == nil:
		p.all.pinned += sign * p.Size
	default:
		p.Device.used += sign * p.Size
	}
}

// Export returns a file that retains p.
func (p *Physical) Export() (_ *os.File, err error) {
	if p.segment == nil && share.Supported {
		info := share.Info{Kind: share.Physical, Location: p.Config.Location.Type, LocationID: int32(p.Config.Location.ID), TilePool: p.Config.TilePool}
		if p.Device != nil {
			info.Device = p.Device.UUID()
		}
		if p.segment, err = p.all.shareRegion(&p.Region, info); err != nil {
			return nil, err
		}
		p.segment.Of = p
	}
	return p.all.Shares.Export(p, p.segment)
}

// ImportPhysical returns the memory of an exported file. If it is new to this simulator, the caller sets its ID and Name.
func (m *Allocator) ImportPhysical(file *os.File) (*Physical, error) {
	p, segment, err := share.Import[*Physical](&m.Shares, file, share.Physical)
	if segment == nil {
		return p, err
	}
	p = &Physical{all: m, segment: segment}
	p.Config = cu.PhysicalConfig{Location: cu.Location{Type: segment.Location, ID: int(segment.LocationID)}, TilePool: segment.TilePool, Shareable: true}
	if segment.Location == cu.LocationDevice {
		p.Device = m.deviceFor(segment.Device, m.devices[0])
		p.Config.Location.ID = p.Device.Ordinal
	}
	p.Region = effect.Region{Size: len(segment.Bytes()), Block: m.Machine.Budget.NewShared(segment), Made: m.Machine.Here(), Shared: true}
	m.Checker.Track(&p.Region)
	segment.Of = p
	return p, nil
}

// Texels implements [command.TilePool].
func (p *Physical) Texels() *effect.Region { return &p.Region }

// Retain implements [command.TilePool].
func (p *Physical) Retain() { p.retains++ }

// Release implements [command.TilePool].
func (p *Physical) Release() {
	if p.retains--; p.retains == 0 {
		p.all.Machine.Sched.Claim(&p.Region)
		p.account(-1)
		p.Block.Reset()
		p.Block.Release()
		check.Forget(&p.Region)
	}
}

// Mapping is what an allocation in a reservation has.
type Mapping struct {
	Physical *Physical
	// Imported says that the handle which was mapped came from a file.
	Imported bool

	// The reservation's name and range.
	in   effect.Subject
	base cu.DevicePtr
	span int
}

// Map gives p an address in a reservation. Errors call it by name.
func (p *Physical) Map(name effect.Subject, ptr cu.DevicePtr, bytes int, imported bool) error {
	space := p.all.Machine.Space
	if err := space.CheckMap(ptr, bytes, name, p.Size, p.Config); err != nil {
		return err
	}
	r, _ := space.ReservationAt(ptr)
	a := cmp.Or(p.Device, p.all.devices[0]).newAllocation(vm.Mapped, memory.Join(memory.Piece{Block: p.Block, Size: bytes}), ptr)
	a.Grants, a.Mapping = vm.Grants{}, &Mapping{p, imported, r.Name, r.Addr, r.Size}
	check.TrackMapping(&a.Region, &p.Region)
	p.mappings.Add(&a.Allocation)
	p.Retain()
	a.Track(nil)
	return nil
}

// Unmap ends the mappings that make up a range.
func (m *Allocator) Unmap(ptr cu.DevicePtr, bytes int) error {
	all, err := m.Machine.Space.WholeMappings(ptr, bytes)
	for _, each := range all {
		// Only with the last mapping must all earlier work have used one that is now gone.
		a := Of(&each.Region)
		if p := a.Mapping.Physical; p.mappings.Len() == 1 {
			m.Machine.HostAccess("cuMemUnmap", effect.Free, &p.Region, nil)
			check.Renew(&p.Region)
		} else {
			m.Machine.HostAccess("cuMemUnmap", effect.Unmap, &a.Region, nil)
		}
		a.unmap()
	}
	return err
}

func (a *Allocation) unmap() {
	a.Release()
	a.Mapping.Physical.Release()
}

// Unreserve ends a reservation, with all that is mapped in it.
func (m *Allocator) Unreserve(ptr cu.DevicePtr, bytes int) {
	for _, a := range m.Machine.Space.Within(ptr, bytes) {
		Of(&a.Region).unmap()
	}
	m.Machine.Space.Unreserve(ptr)
	m.Checker.Pieces.Free(ptr, bytes)
}

// SetAccess changes who may use the mappings of a range.
func (m *Allocator) SetAccess(ptr cu.DevicePtr, bytes int, list []cu.Grant) error {
	return m.Machine.Space.SetAccess(ptr, bytes, func(a *vm.Allocation) (vm.Grants, error) {
		p := Of(&a.Region).Mapping.Physical
		return m.Cards.CheckPhysicalGrants(p.Name, p.Device.card(), p.Config.Location, list)
	})
}

// MappingAt returns the mapping that holds ptr.
func (m *Allocator) MappingAt(ptr cu.DevicePtr) (*Allocation, error) {
	p, err := m.Resolve(ptr)
	if err == nil && p.Mapping == nil {
		err = apierr.Invalid("%v is in no reservation", p)
	}
	return p.Allocation, err
}

// Access returns what a location may do with the mapping at ptr.
func (m *Allocator) Access(ptr cu.DevicePtr, by cu.Location) (cu.Protection, error) {
	a, err := m.MappingAt(ptr)
	if err != nil {
		return 0, err
	}
	card, err := m.Cards.At(by)
	return a.Grants[card], err
}
