package allocator

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Place is an address with the allocation that holds it.
type Place struct {
	*Allocation
	Offset int
}

func (p Place) String() string { return p.At(p.Offset).String() }

// Find returns what lies at ptr.
func (m *Allocator) Find(ptr cu.DevicePtr) (Place, bool) {
	if p, ok := m.Machine.Space.Find(ptr); ok {
		return Place{Of(&p.Region), p.Offset}, true
	}
	return Place{}, false
}

// Resolve is Find for an address that a call is given.
func (m *Allocator) Resolve(ptr cu.DevicePtr) (Place, error) {
	p, err := m.Machine.Space.Resolve(ptr, 0)
	if err != nil {
		return Place{}, err
	}
	return Place{Of(&p.Region), p.Offset}, nil
}

// RegionAt returns what lies at ptr or lately did, or nil.
func (m *Allocator) RegionAt(ptr cu.DevicePtr) (r *effect.Region, offset int) {
	if p, ok := m.Machine.Space.Find(ptr); ok {
		return &p.Region, p.Offset
	}
	return m.Machine.Space.FindFreed(ptr)
}

// CheckUnfreed refuses memory whose free has been submitted.
func (p Place) CheckUnfreed() error {
	if p.freeing {
		return apierr.Invalid("%v was freed already", p)
	}
	return nil
}

// BufferEnds holds the function that ends each kind of host buffer.
var BufferEnds = [...]string{vm.Pinned: "cuMemFreeHost", vm.Managed: "cuMemFree", vm.Registered: "cuMemHostUnregister"}

// Freeable returns the device allocation that starts at ptr.
func (m *Allocator) Freeable(ptr cu.DevicePtr) (*Allocation, error) {
	p, err := m.Resolve(ptr)
	switch {
	case err != nil:
		return nil, err
	case p.Kind == vm.Variable:
		return nil, apierr.Invalid("%v belongs to a module", p)
	case p.Kind == vm.Mapped:
		return nil, apierr.Invalid("%v is a mapping: unmap it (cuMemUnmap)", p)
	case p.Kind == vm.Imported:
		return nil, apierr.Invalid("%v is another process's: close its ImportedMemory (cuIpcCloseMemHandle)", p)
	case p.Host && p.Kind != vm.Pooled:
		return nil, apierr.Invalid("%v belongs to a HostBuffer: close that (%s)", p, BufferEnds[p.Kind])
	case p.freeing:
		return nil, p.CheckUnfreed()
	case p.Offset != 0:
		return nil, apierr.Invalid("%v is not the start of an allocation", p)
	}
	return p.Allocation, nil
}
