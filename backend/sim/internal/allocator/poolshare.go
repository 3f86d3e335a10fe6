package allocator

import (
	"encoding/binary"
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// poolSegment names a pool to other processes, and holds none of its memory. Each allocation
// that is exported gets a segment of its own.
type poolSegment struct {
	*share.Segment
	// pools counts those that are open.
	pools int
}

func (s *poolSegment) release() {
	if s != nil {
		if s.pools--; s.pools == 0 {
			s.Close()
		}
	}
}

// Retain implements [share.Shared]. A file keeps nothing of a pool: its allocations last until they are freed.
func (*Pool) Retain() {}

// Release implements [share.Shared].
func (*Pool) Release() {}

// Imported reports whether p stands for another pool, and so allocates nothing.
func (p *Pool) Imported() bool { return p.source != nil || p.shared != nil && p.shared.Opened }

func (p *Pool) checkShareable() error {
	if !p.Shareable {
		return apierr.Invalid("%v was not made shareable", p)
	}
	return nil
}

// Export returns a file that stands for p.
func (p *Pool) Export() (*os.File, error) {
	if err := p.checkShareable(); err != nil {
		return nil, err
	}
	if !share.Supported {
		return p.all.Shares.Export(p, nil)
	}
	if err := p.share(); err != nil {
		return nil, err
	}
	return p.all.Shares.Export(p, p.shared.Segment)
}

func (p *Pool) share() error {
	if p.shared != nil {
		return nil
	}
	segment, err := p.all.Shares.NewSegment(share.Info{Kind: share.Pool, Device: p.Device.UUID()}, 0)
	if err == nil {
		p.shared, segment.Of = &poolSegment{segment, 1}, p
	}
	return err
}

// ImportPool returns a new pool that stands for an exported one.
func (m *Allocator) ImportPool(file *os.File) (*Pool, error) {
	source, segment, err := share.Import[*Pool](&m.Shares, file, share.Pool)
	if err != nil {
		return nil, err
	}
	if segment != nil {
		// This one only stands for the other process's, and is nobody's to close.
		dev := m.deviceFor(segment.Device, m.devices[0])
		source = &Pool{Kind: cu.PoolKind{Location: cu.OnDevice(dev.Ordinal)}, shared: &poolSegment{Segment: segment}}
		segment.Of = source
	}
	p, err := m.NewPool(cu.PoolConfig{Kind: source.Kind})
	switch {
	case err != nil && segment != nil:
		segment.Close()
	case err != nil:
	case source.Imported():
		p.shared = source.shared
		p.shared.pools++
	default:
		p.source = source
	}
	return p, err
}

// segmentAt is where a ticket has that of the allocation's segment, after its ID and address.
const segmentAt = 16

func ticketOf(a *Allocation) (ticket cu.PoolTicket) {
	binary.LittleEndian.PutUint64(ticket[:], a.ID)
	binary.LittleEndian.PutUint64(ticket[8:], uint64(a.Addr))
	if a.segment != nil {
		a.segment.PutTicket(ticket[segmentAt:])
	}
	return ticket
}

// ExportPointer returns what names an allocation of p to a pool that stands for p.
func (p *Pool) ExportPointer(ptr cu.DevicePtr) (ticket cu.PoolTicket, err error) {
	a, err := p.all.Freeable(ptr)
	switch {
	case err != nil:
		return ticket, err
	case a.Pool != p:
		return ticket, apierr.Invalid("%v is not from %v", a, p)
	}
	if err := p.checkShareable(); err != nil {
		return ticket, err
	}
	if a.segment == nil && share.Supported {
		if err = p.share(); err == nil {
			a.segment, err = p.all.shareRegion(&a.Region, share.Info{Kind: share.PoolMemory, Pool: p.shared.Token})
		}
		if err != nil {
			return ticket, err
		}
	}
	return ticketOf(a), nil
}

// importForeign is ImportPointer for another process's pool.
func (p *Pool) importForeign(ticket cu.PoolTicket) (cu.DevicePtr, error) {
	segment, err := p.all.Shares.OpenTicket(ticket[segmentAt:], share.PoolMemory)
	if err != nil {
		return 0, err
	}
	a, known := segment.Of.(*Allocation)
	switch {
	case segment.Pool != p.shared.Token || !segment.Opened:
		if !known && segment.Opened {
			segment.Close()
		}
		return 0, apierr.Invalid("the ticket is of another pool than %v", p)
	case known:
		return a.Addr, Place{Allocation: a}.CheckUnfreed()
	}
	if a, err = p.Device.newImport(vm.Pooled, segment); err != nil {
		return 0, err
	}
	p.adopt(a)
	return a.Addr, nil
}

// ImportPointer gives the memory of a ticket another address.
func (p *Pool) ImportPointer(ticket cu.PoolTicket) (cu.DevicePtr, error) {
	switch {
	case !p.Imported():
		return 0, apierr.Invalid("%v was not imported", p)
	case p.source == nil:
		return p.importForeign(ticket)
	}
	original := p.source.live[binary.LittleEndian.Uint64(ticket[:])]
	if original == nil || ticketOf(original) != ticket {
		return 0, apierr.Invalid("the ticket is for no live allocation of %v", p.source)
	}
	a, err := p.Device.newMemory(vm.Pooled, original.Size)
	if err != nil {
		return 0, err
	}
	if original.Aliases == nil {
		p.all.Machine.Sched.Claim(&original.Region) // a lease on it so far would not cover the new address
		(&vm.Aliases{Original: &original.Allocation}).Add(&original.Allocation)
	}
	a.Block = original.Block
	check.TrackAlias(&a.Region, &original.Region)
	original.Aliases.Add(&a.Allocation)
	p.adopt(a)
	return a.Addr, nil
}
