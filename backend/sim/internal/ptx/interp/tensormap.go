package interp

import (
	"errors"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

func (t thread) readMap(in syntax.Space, addr uint64, m *cu.TensorMap) error {
	a := space.Plain(in, ir.MaxAccess, false)
	a.Align = tensormap.Align
	return t.copyBytes(a, t.op, t.lane, addr, m[:])
}

// refuse returns the fault for operands that break a rule.
func (t thread) refuse(err error) *watch.Fault {
	f := t.fault(watch.IllegalInstruction, t.op, t.lane, "%v", err)
	if e := new(cu.Error); errors.As(err, &e) {
		f.Detail = e.Detail
	}
	return f
}

type editMap ir.EditMap

func (x editMap) exec(b *block, o *op) error {
	write := space.Plain(x.Space, ir.MaxAccess, true)
	for lane := range b.active.All() {
		var m cu.TensorMap
		t := thread{b, o, lane}
		if err := t.readMap(x.Space, t.operand(0), &m); err != nil {
			return err
		}
		if err := tensormap.Replace(&m, x.Field, x.Index, t.operand(1)); err != nil {
			return t.refuse(err)
		}
		c := b.worker.newCopy()
		c.add(&write, lane%warpSize, t.operand(0), len(m))
		copy(c.row(lane%warpSize), m[:])
		if err := b.finishCopy(c, o, lane/warpSize); err != nil {
			return err
		}
		if x.Space != syntax.Shared {
			t.stepMap(t.operand(0), effect.MapEdited)
		}
	}
	return nil
}

func (t thread) stepMap(addr uint64, step effect.MapStep) {
	if space, _ := ir.SpaceOf(addr); t.sink != nil && space == syntax.Global {
		t.sink.TensorMap(effect.Thread{At: t.op.site, Rank: t.rank, Lane: t.lane}, addr, step)
	}
}

// mapFence is a fence that takes maps through some steps: the one at the address in its source, if it has one.
func mapFence(steps ...effect.MapStep) execFunc {
	return func(b *block, o *op) error {
		for lane := range b.active.All() {
			t, addr := thread{b, o, lane}, uint64(0)
			if len(o.Src) > 0 {
				addr = t.operand(0)
			}
			for _, step := range steps {
				t.stepMap(addr, step)
			}
		}
		return nil
	}
}
