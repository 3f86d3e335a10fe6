package ir

import (
	"maps"
	"slices"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Most of what a kernel reads, it never writes. Knowing from which parameters its
// addresses come spares the checks all accesses to such memory.

// Uses is a set of ways of using memory.
type Uses uint8

// The ways.
const (
	Loads Uses = 1 << iota
	Stores
	Polls   // strong reads, an atomic's result among them
	Updates // strong writes
)

// Rivals returns the uses that can race with these.
func (u Uses) Rivals() Uses {
	rivals := Stores
	if u&(Stores|Updates) != 0 {
		rivals |= Loads
	}
	if u&(Stores|Loads) != 0 {
		rivals |= Updates
	}
	if u&Stores != 0 {
		rivals |= Polls
	}
	return rivals
}

// Pointer is how a function uses the global memory at addresses that come from one of some roots: parameters
// of its kernel and addresses of variables. Not every root is an address. With none, it may be any memory.
type Pointer struct {
	Roots []Constant
	Uses  Uses
}

// Uses returns what it does at its address. One that can race with strong accesses counts as plain too.
func (t *Transfer) Uses() Uses {
	plain := Loads << bit(t.Write)
	switch {
	case !t.Coherent:
		return plain
	case t.Scope != DeviceScope || t.Volatile && !t.Write:
		return plain*Polls | plain
	}
	return plain * Polls
}

// Uses is as for a [Transfer], but for its result.
func (a *Atomic) Uses() Uses { return Updates | Stores*Uses(bit(a.Scope != DeviceScope)) }

// Global returns which of its sources stands for global memory, or -1, and what it does there.
func (x *BulkCopy) Global() (source int, uses Uses) {
	switch {
	case x.From == syntax.Global:
		return BulkFrom, Loads
	case x.To != syntax.Global:
		return -1, 0
	case x.Operation != "":
		return BulkTo, Updates
	}
	return BulkTo, Stores
}

// roots is a set of a function's roots, by number.
type roots uint64

// rootless says that a value may come from none of them.
const rootless roots = 1 << 63

// notePointers works on virtual registers.
func (fn *Function) notePointers() {
	regs, constants, all := make([]roots, len(fn.Classes)), make([]roots, len(fn.Constants)), []Constant(nil)
	of := func(r Reg) roots {
		switch {
		case r >= 0 && fn.Classes[r] == ClassWide:
			return regs[r]
		case r >= 0:
			return rootless
		case constants[^r] != 0:
		case len(all) < 63 && (fn.Constants[^r].Param.Size == 8 || fn.Constants[^r].Symbol != nil || fn.Constants[^r].Frame):
			constants[^r], all = 1<<len(all), append(all, fn.Constants[^r])
		default:
			constants[^r] = rootless
		}
		return constants[^r]
	}
	changed := true
	for sweep := 0; changed && sweep < mostSweeps; sweep++ {
		changed = false
		fn.eachOp(func(o *Op) {
			for _, r := range o.Dst {
				if fn.Classes[r] == ClassWide {
					from := o.rootsOfResult(of)
					regs[r], changed = regs[r]|from, changed || from&^regs[r] != 0
				}
			}
		})
	}
	uses := make(map[roots]Uses)
	note := func(addr Reg, u Uses, space syntax.Space) {
		fn.PollsShared = fn.PollsShared || u&Polls != 0 && space != syntax.Global && space != syntax.Local
		if space != syntax.Global && space != syntax.Generic {
			return
		}
		if from := of(addr); changed || from&rootless != 0 {
			uses[0] |= u
		} else {
			uses[from] |= u
		}
	}
	tensors := sync.OnceValue(fn.mapsInParams)
	fn.eachOp(func(o *Op) {
		o.eachAddress(note)
		if x, ok := o.Inst.(*BulkCopy); ok && x.Rank > 0 {
			at, u := x.Global()
			if tensor, known := tensors()(o.Src[at]); known {
				fn.Pointers = append(fn.Pointers, Pointer{[]Constant{tensor}, u})
			} else {
				uses[0] |= u | Loads
			}
		}
	})
	for _, from := range slices.Sorted(maps.Keys(uses)) {
		p := Pointer{Uses: uses[from]}
		for i, c := range all {
			if from>>i&1 != 0 {
				p.Roots = append(p.Roots, c)
			}
		}
		fn.Pointers = append(fn.Pointers, p)
	}
}

func (o *Op) rootsOfResult(of func(Reg) roots) roots {
	a, computes := o.Inst.(*Arith)
	switch {
	case o.Inst == Move:
		return of(o.Src[0])
	case !computes:
		return rootless
	case a.Selects:
		return of(o.Src[0]) | of(o.Src[1])
	}
	some, every := roots(0), rootless
	for _, r := range o.Src {
		some, every = some|of(r), every&of(r)
	}
	return some&^rootless | every
}

func (o *Op) eachAddress(f func(Reg, Uses, syntax.Space)) {
	switch x := o.Inst.(type) {
	case *Transfer:
		f(o.Src[0], x.Uses(), x.Space)
	case *Atomic:
		f(o.Src[0], x.Uses()|Polls*Uses(bit(len(o.Dst) > 0)), x.Space)
	case AsyncCopy:
		f(o.Src[1], Loads, syntax.Global)
	case *BulkCopy:
		if at, uses := x.Global(); x.Rank == 0 && at >= 0 {
			f(o.Src[at], uses, syntax.Global)
		}
	case EditMap:
		f(o.Src[0], Stores, x.Space)
	case *Matrix:
		if at := x.Address(); at > 0 {
			f(o.Src[at], Loads<<bit(len(o.Dst) == 0), x.Space)
		}
	}
}
