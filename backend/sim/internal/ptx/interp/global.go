package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// orders reports whether an access may be one side of a release and an acquire.
func (b *block) orders(a *access, r *region) bool {
	if r.Space == syntax.Shared {
		return a.Strong && b.run.pollsShared
	}
	return a.Strong && r.Uses&ir.Polls != 0 && r.Uses&ir.Updates != 0
}

// reports reports whether the MemorySink hears of an access to a region.
func (b *block) reports(a *access, r *region) bool {
	if r.Space != syntax.Global {
		return r.Space == syntax.Shared && b.sink != nil
	}
	return (a.Contended(r) || b.orders(a, r)) && b.sink != nil && b.run.launch.Extent != nil && a.Space != syntax.Const
}

// describeGlobal completes the report of an access.
func describeGlobal(e *effect.Access, a *access, r *region) {
	e.Global = effect.Memory{Address: r.Base, Bytes: r.Slice(0, int(r.Size))}
	e.InPlace = r.Uses&ir.Loads != 0
	e.Contended, e.Stray = a.Contended(r), a.Stray(r) && (a.Write || r.Uses&ir.Updates != 0)
}

// finishReport comes after an access that may have been reported.
func (b *block) finishReport() {
	if b.unfinished {
		b.unfinished = false
		b.sink.Done(b.access)
	}
}
