package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/nonfinite"
)

// runningThreads implements [nonfinite.Threads].
type runningThreads struct{ *block }

func (b runningThreads) Lanes() effect.Mask { return b.active }

func (b runningThreads) Frame(up bool) nonfinite.Frame {
	f := b.frame
	if up {
		f = f.parent
	}
	about := nonfinite.Frame{ID: f, Function: f.fn.Function, Base: f.base}
	if f.site != nil {
		about.Call = f.site.Op
	}
	return about
}

func (b runningThreads) Warp(r ir.Reg, warp, n int) *warpValues {
	return b.readWarp(&b.regs[r], warp, &b.worker.staging[n])
}

func (b runningThreads) Locate(o *ir.Op, lane int) effect.Location {
	return b.locate(b.frame.fn, &op{Op: o}, lane)
}
