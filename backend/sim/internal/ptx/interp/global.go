package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// The sinks hear of an access to global memory only if some instruction of the kernel could race with it there.

// target is some memory, and how a launch may use it.
type target struct {
	lo, hi uint64
	uses   ir.Uses
}

// findTargets follows the kernel's pointers to what they point at in this launch.
func (r *Run) findTargets() {
	for _, fn := range r.plan.Functions {
		r.pollsShared = r.pollsShared || fn.PollsShared
		for _, p := range fn.Pointers {
			if r.launch.Extent != nil && !r.follow(p) {
				r.anywhere |= p.Uses
			}
		}
	}
}

// follow reports whether some root of a pointer is an address.
func (r *Run) follow(p ir.Pointer) (found bool) {
	for _, c := range p.Roots {
		var addr uint64
		switch {
		case c.Param.Size != 0:
			addr = element(c.Param).Peek(r.params.at(c.Bits))
		case c.Frame || c.Symbol.Space() >= syntax.Shared:
			found = true
			continue
		default:
			addr = r.instance.Address(c.Symbol)
		}
		if lo, hi, ok := r.launch.Extent(addr); ok {
			r.targets, found = append(r.targets, target{lo, hi, p.Uses}), true
		}
	}
	return found && !r.instance.Program.Plain
}

func (r *Run) usesAt(addr uint64) ir.Uses {
	uses := r.anywhere
	for _, t := range r.targets {
		if t.lo <= addr && addr < t.hi {
			uses |= t.uses
		}
	}
	return uses
}

// contended reports whether some instruction could race with an access to a region of global memory.
func (a *access) contended(r *region) bool { return r.uses&a.uses.Rivals() != 0 || a.stray(r) }

// stray reports whether the search for targets did not foresee an access.
func (a *access) stray(r *region) bool { return a.uses&^r.uses != 0 }

// orders reports whether an access may be one side of a release and an acquire.
func (b *block) orders(a *access, r *region) bool {
	if r.space == syntax.Shared {
		return a.strong && b.run.pollsShared
	}
	return a.strong && r.uses&ir.Polls != 0 && r.uses&ir.Updates != 0
}

// reports reports whether the MemorySink hears of an access to a region.
func (b *block) reports(a *access, r *region) bool {
	if r.space != syntax.Global {
		return r.space == syntax.Shared && b.sink != nil
	}
	return (a.contended(r) || b.orders(a, r)) && b.sink != nil && b.run.launch.Extent != nil && a.space != syntax.Const
}

// describeGlobal completes the report of an access.
func describeGlobal(e *effect.Access, a *access, r *region) {
	e.Global = effect.Memory{Address: r.base, Bytes: r.slice(0, int(r.size))}
	e.InPlace = r.uses&ir.Loads != 0
	e.Contended, e.Stray = a.contended(r), a.stray(r) && (a.write || r.uses&ir.Updates != 0)
}

// finishReport comes after an access that may have been reported.
func (b *block) finishReport() {
	if b.unfinished {
		b.unfinished = false
		b.sink.Done(b.access)
	}
}
