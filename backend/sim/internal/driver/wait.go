package driver

import (
	"context"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/deadlock"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
)

// await waits for p in a call on h, which may be closed or poisoned meanwhile.
func (h *handle) await(ctx context.Context, call string, p exec.Point) error {
	if err := checkContext(ctx); err != nil {
		return err
	}
	if err := h.drv.waits.Wait(ctx, deadlock.Wait{Call: call, Targets: p.Pending()}); err != nil {
		return err
	}
	h.drv.Saw(p)
	return h.core.Failure()
}

func checkContext(ctx context.Context) error {
	if ctx == nil {
		return apierr.Invalid("the context.Context is nil")
	}
	return ctx.Err()
}

// synchronize is await for the calls that deliver a host function's panic.
func (h *handle) synchronize(ctx context.Context, call string, p exec.Point) error {
	if err := h.await(ctx, call, p); err != nil {
		return err
	}
	h.drv.mem.TrimPools()
	return h.core.HostFuncs.Take()
}

// query answers first and advances after, so that the first answer about new
// work is no.
func (h *handle) query(p exec.Point) bool {
	if targets := p.Pending(); len(targets) > 0 {
		h.drv.Sched.Advance(targets...)
		return false
	}
	h.drv.Saw(p)
	return true
}

// idle is the implicit wait of a call such as a module load: for all of a context's
// work. No program may count on it, so the checks do not.
func (c *contextCore) idle(call string) error {
	return c.dev.drv.waits.Wait(context.Background(), deadlock.Wait{Call: call, Targets: c.Group.Tails(), Implicit: true})
}

// idled is idle for a call on h that goes on only if h is still usable.
func (h *handle) idled(call string) error {
	if err := h.core.idle(call); err != nil {
		return err
	}
	return h.usable()
}

// drain is idle for a call that frees something, after which the host has seen that work end.
func (c *contextCore) drain(call string) error {
	all := c.All.Point()
	err := c.idle(call)
	if err == nil {
		c.dev.drv.Saw(all)
	}
	return err
}

// drained is drain for a call on h that goes on only if h is still usable.
func (h *handle) drained(call string, c *contextCore) error {
	if err := c.drain(call); err != nil {
		return err
	}
	return h.usable()
}

// finish is drain for contexts that are closing. It waits only if something
// outside them could release their work.
func (d *driver) finish(call string, cores ...*contextCore) error {
	var targets []*sched.Op
	all := make([]exec.Point, 0, 2) // on the stack
	for _, c := range cores {
		targets, all = append(targets, c.Group.Tails()...), append(all, c.All.Point())
	}
	err := d.waits.Close(call, targets, len(d.contexts) == len(cores))
	if err == nil {
		for _, p := range all {
			d.Saw(p)
		}
	}
	return err
}
