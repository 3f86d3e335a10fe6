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

// Retain implements [share.Shared]. A file keeps nothing of a pool: its allocations last until they are freed.
func (*Pool) Retain() {}

// Release implements [share.Shared].
func (*Pool) Release() {}

// Imported reports whether p stands for another pool, and so allocates nothing.
func (p *Pool) Imported() bool { return p.source != nil }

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
	return p.all.Shares.Export(p)
}

// ImportPool returns a new pool that stands for an exported one.
func (m *Allocator) ImportPool(file *os.File) (*Pool, error) {
	source, err := share.Import[*Pool](&m.Shares, file, "pool")
	if err != nil {
		return nil, err
	}
	p, err := m.NewPool(cu.PoolConfig{Kind: source.Kind})
	if err == nil {
		p.source = source
	}
	return p, err
}

func ticketOf(a *Allocation) (ticket cu.PoolTicket) {
	binary.LittleEndian.PutUint64(ticket[:], a.ID)
	binary.LittleEndian.PutUint64(ticket[8:], uint64(a.Addr))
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
	return ticketOf(a), nil
}

// ImportPointer gives the memory of a ticket another address.
func (p *Pool) ImportPointer(ticket cu.PoolTicket) (cu.DevicePtr, error) {
	if p.source == nil {
		return 0, apierr.Invalid("%v was not imported", p)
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
