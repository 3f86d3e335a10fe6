package allocator

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// shareRegion moves the bytes of r into a new segment, which ends with them.
func (m *Allocator) shareRegion(r *effect.Region, info share.Info) (*share.Segment, error) {
	segment, err := m.Shares.NewSegment(info, r.Size)
	if err == nil {
		m.Machine.Sched.Quiesce()
		m.Machine.Sched.Repark() // from now on, a wait on it must poll
		r.Block.Share(segment)
		check.Define(r)
	}
	return segment, err
}

// deviceFor returns the device that another process has named, if this one has it too, and else fallback.
func (m *Allocator) deviceFor(id cu.UUID, fallback *Device) *Device {
	for _, d := range m.devices {
		if d.UUID() == id {
			return d
		}
	}
	return fallback
}

// newImport gives an opened segment an address, for the caller to track. It closes one that gets none.
func (d *Device) newImport(kind vm.Kind, segment *share.Segment) (*Allocation, error) {
	addr, err := d.all.Machine.Space.NewAddress(len(segment.Bytes()))
	if err != nil {
		segment.Close()
		return nil, err
	}
	a := d.newAllocation(kind, d.all.Machine.Budget.NewShared(segment), addr)
	a.segment, segment.Of = segment, a
	return a, nil
}

// borrowed reports whether a's bytes count as another allocation's, in this process or another.
func (a *Allocation) borrowed() bool { return a.IsAlias() || a.segment != nil && a.segment.Opened }

// Export returns the ticket of the allocation that holds ptr.
func (m *Allocator) Export(ptr cu.DevicePtr) (ticket cu.MemoryTicket, err error) {
	p, err := m.Resolve(ptr)
	switch {
	case err != nil:
	case p.Kind != vm.Device:
		err = apierr.Invalid("%v is in a %v: only what Alloc and AllocPitch return has such a handle", p, p.Kind)
	case p.freeing:
		err = p.CheckUnfreed()
	case p.segment == nil:
		p.segment, err = m.shareRegion(&p.Region, share.Info{Kind: share.Memory, Device: p.Device.UUID()})
	}
	if err == nil {
		p.segment.PutTicket(ticket[:])
	}
	return ticket, err
}

// Import returns another process's allocation, with one more use for [Allocation.Unimport] to end.
func (o *Owner) Import(ticket cu.MemoryTicket) (*Allocation, error) {
	m := o.device.all
	segment, err := m.Shares.OpenTicket(ticket[:], share.Memory)
	if err != nil {
		return nil, err
	}
	a, known := segment.Of.(*Allocation)
	switch home := m.deviceFor(segment.Device, o.device); {
	case !segment.Opened:
		return nil, apierr.New(cu.ErrInvalidContext, "the handle is this process's own: use the allocation itself")
	case known && a.Owner.Context != o.Context:
		return nil, apierr.New(cu.ErrAlreadyMapped, "another context of this process has the handle open, as %v", a)
	case known:
	case home != o.device && !o.device.Reaches(home.Device):
		segment.Close()
		return nil, apierr.New(cu.ErrPeerAccessUnsupported, "the memory is on %v, which %v cannot reach", home, o.device)
	default:
		if a, err = home.newImport(vm.Imported, segment); err != nil {
			return nil, err
		}
		a.Track(o)
	}
	a.imports++
	return a, nil
}

// Unimport ends one use of imported memory.
func (a *Allocation) Unimport() {
	if a.imports--; a.imports == 0 {
		a.Release()
	}
}
