package space

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Access describes what an instruction does at each of its addresses.
type Access struct {
	Space       syntax.Space
	Size, Align uint64
	Write       bool
	Atomic      bool // it is valid only in global and shared memory
	Kind        effect.AccessKind
	Uses        ir.Uses
	Strong      bool  // it can release or acquire
	Blind       bool  // it is an atomic that does not depend on what it replaces
	Stored      uint8 // for st, the size of the element in each register
	Async       bool  // it is the store of a cp.async, or the load of a bulk copy
	Unwatched   bool  // it may read ahead of what it needs
}

// Plain returns a weak load or store.
func Plain(space syntax.Space, size int, write bool) Access {
	a := Access{Space: space, Size: uint64(size), Align: uint64(size), Write: write, Kind: KindOf(write, false), Uses: ir.Loads}
	if write {
		a.Uses = ir.Stores
	}
	return a
}

// KindOf is for a load or a store.
func KindOf(write, strong bool) effect.AccessKind {
	kind := effect.Load
	if write {
		kind = effect.Store
	}
	if strong {
		kind += effect.StrongLoad
	}
	return kind
}

// Recorded is the access as the Recorder is told of it.
func (a *Access) Recorded() effect.AccessKind {
	switch {
	case !a.Blind:
		return a.Kind
	case a.Kind == effect.Reduce:
		return effect.StrongStore
	}
	return effect.Exchange
}

// Contended reports whether some instruction could race with an access to a region of global memory.
func (a *Access) Contended(r *Region) bool { return r.Uses&a.Uses.Rivals() != 0 || a.Stray(r) }

// Stray reports whether the search for targets did not foresee an access.
func (a *Access) Stray(r *Region) bool { return a.Uses&^r.Uses != 0 }
