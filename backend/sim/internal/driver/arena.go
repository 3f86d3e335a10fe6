package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check/piece"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/cu"
)

type arenaBase struct{ cu.UnimplementedArena }

type arena struct {
	arenaBase
	handle
	owner  *gpuContext
	pieces *piece.Arena
}

func (c *gpuContext) NewArena(ptr cu.DevicePtr, bytes int, config cu.ArenaConfig) (cu.Arena, error) {
	return get(c, "Context.NewArena", func() (cu.Arena, error) {
		d, a := c.drv, &arena{owner: c}
		p, err := d.mem.Resolve(ptr)
		if err == nil {
			err = p.CheckUnfreed()
		}
		if err != nil {
			return nil, err
		}
		if d.Arenas == nil {
			d.checker.Pieces = piece.New(d.checker.Log, d.Host, exec.Values{Machine: &d.Machine})
			if d.Arenas = d.checker.Pieces; !d.Watched && d.checker.Log.Wants(report.OutOfBounds) {
				d.Log("kernels are not held to the pieces of arenas: that needs the use-after-free check too")
			}
		}
		if a.pieces, err = d.checker.Pieces.Open(a, d.Here(), ptr, bytes, p.Info(), config.Direct); err != nil {
			return nil, err
		}
		c.adopt(a, "arena")
		a.SetLabel(config.Label)
		return a, nil
	})
}

func (a *arena) As(target any) bool { return as(a, target) }

// note is the frame of a call that on a card never reaches the driver. So it runs no work, and refuses no caller.
func (a *arena) note(op string, body func() error) error {
	a.drv.Sched.Lock()
	defer a.drv.Sched.Unlock()
	a.drv.Sched.Observe()
	defer a.drv.Sched.HandOff()
	return apierr.WithOp(op, body())
}

func (a *arena) Declare(ptr cu.DevicePtr, bytes int, label string) error {
	return a.note("Arena.Declare", func() error { return a.pieces.Declare(a.drv.Here(), ptr, bytes, label) })
}

func (a *arena) give(ptr cu.DevicePtr, by piece.Call, after exec.Point) error {
	by.Site = a.drv.Here()
	reached, err := a.pieces.Return(ptr, by)
	if err == nil {
		after.Then(reached)
	}
	return err
}

func (a *arena) Return(ptr cu.DevicePtr) error {
	return a.note("Arena.Return", func() error { return a.give(ptr, piece.Call{Captured: len(a.drv.captures) > 0}, exec.Point{}) })
}

func (a *arena) ReturnOn(arg cu.Stream, ptr cu.DevicePtr) error {
	s, err := unwrap[*stream](arg, "stream")
	return a.note("Arena.ReturnOn", func() error {
		if err == nil {
			err = a.accepts(s)
		}
		if err != nil {
			return err
		}
		// That is all that the stream's next work would follow.
		by, after := piece.Call{Stream: s, Captured: s.captured != nil}, s.pending().With(s.core.gate)
		if s.isLegacy() {
			by.Stream = legacyName{s.core}
		} else if s.blocking {
			after = after.With(s.core.legacy.Last)
		}
		return a.give(ptr, by, after)
	})
}

func (a *arena) drop() {
	a.pieces.Close()
	a.owner.disown(a)
}

func (a *arena) Close() error { return a.closeNow("Arena.Close", a) }
