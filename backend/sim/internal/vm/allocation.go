// Package vm is a simulator's address space: which allocation lies where, which did once, and who may use it.
package vm

import (
	"cmp"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Kind says how memory was made, and so how it is freed.
type Kind uint8

// The kinds of memory.
const (
	Device     Kind = iota
	Pinned          // of a HostBuffer
	Managed         // likewise, or of a module
	Variable        // of a module
	Heap            // of a kernel's malloc
	Registered      // of a HostBuffer, and the user's own
	Mapped          // in a reservation
	Pooled          // in stream order
	OfGraph         // of an allocation node
	Imported        // of another process
)

// String returns what reports call such memory.
func (k Kind) String() string {
	return [...]string{
		Device: "buffer", Pinned: "pinned buffer", Managed: "managed buffer", Variable: "variable", Heap: "heap block",
		Registered: "registered buffer", Mapped: "mapping", Pooled: "pool buffer", OfGraph: "graph buffer", Imported: "imported buffer",
	}[k]
}

// Allocation is memory that has an address.
type Allocation struct {
	effect.Region
	Kind     Kind
	ReadOnly bool
	// Managed is set for that Kind, and for what comes from a pool of it.
	Managed bool
	// Home is the device that has it, and Context the context, if any.
	Home    *device.Device
	Context *Context
	// Grants is nil unless access goes by device, and not by context.
	Grants Grants
	// Aliases is shared by all addresses of the same bytes. It may be nil.
	Aliases *Aliases
	// pieces are the allocations of Region.Pieces.
	pieces []*Allocation
}

// Place is an address with the allocation that holds it.
type Place struct {
	*Allocation
	Offset int
}

func (p Place) String() string { return p.At(p.Offset).String() }

// Labels implements [effect.Subject].
func (p Place) Labels() []string { return p.Name.Labels() }

// Aliases is the allocations that share their bytes, each from its offset 0.
type Aliases struct {
	// all is in the order of addresses, so that a seed replays.
	all []*Allocation
	// Original is the one that counts for the memory, or nil if physical memory does.
	Original *Allocation
}

func (s *Aliases) index(a *Allocation) int {
	i, _ := slices.BinarySearchFunc(s.all, a, func(x, y *Allocation) int { return cmp.Compare(x.Addr, y.Addr) })
	return i
}

// Add makes a one of the addresses.
func (s *Aliases) Add(a *Allocation) {
	a.Aliases, a.Shared, s.all = s, true, slices.Insert(s.all, s.index(a), a)
}

// Len returns how many addresses there are.
func (s *Aliases) Len() int { return len(s.all) }

// IsAlias reports whether a's bytes count as another's.
func (a *Allocation) IsAlias() bool { return a.Aliases != nil && a.Aliases.Original != a }
