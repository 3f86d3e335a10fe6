package watch

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// Describe returns the place of an op in the PTX and in the source.
func Describe(fn *ir.Function, o *ir.Op) effect.Instruction {
	at := effect.Instruction{Function: fn.Name, Line: int(o.Line)}
	if o.Loc.Line != 0 {
		at.SourceFile, at.SourceLine = fn.Files[o.Loc.File], int(o.Loc.Line)
	}
	return at
}

// Site describes an op to the sinks, unless they never hear of such a one.
func Site(fn *ir.Function, o *ir.Op) *effect.Instruction {
	switch o.Inst.(type) {
	case ir.Simple, *ir.Arith, *ir.Warp:
		if o.Inst != ir.Exit && o.Inst != ir.PublishMap {
			return nil
		}
	}
	site := Describe(fn, o)
	site.Widened = o.Widening != ir.NotWidened
	if a, ok := o.Inst.(*ir.Atomic); ok {
		site.Scope, site.Settles = effect.Scope(a.Scope), a.Settles
	}
	if m, ok := o.Inst.(*ir.Matrix); ok {
		site.Traceable = m.Op.Loads()
	}
	if t, ok := o.Inst.(*ir.Transfer); ok {
		site.Traceable, site.Hoisted = true, o.Hoisted
		site.Scope, site.Volatile, site.Inert = effect.Scope(t.Scope), t.Volatile, o.Fate&^ir.Shown == ir.Kept
		site.Shown = o.Fate&(ir.Shown|ir.Returned) != 0
		for i := range o.Dst {
			site.Unread |= uint16(o.Unread>>i&1) * (1<<t.Element.Size - 1) << (i * int(t.Element.Size))
		}
	}
	return &site
}
