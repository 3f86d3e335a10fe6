package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

func fenceFor(scope effect.Scope, reach effect.Fence) execFunc {
	return func(b *block, _ *op) error {
		if b.sink != nil {
			b.sink.Fence(b.threads(), scope)
		}
		if made := &b.run.fences[reach]; !made.Load() {
			made.Store(true)
		}
		return nil
	}
}

func fenceProxy(b *block, o *op) error {
	if b.sink != nil {
		b.sink.ProxyFence(b.threads(), o.Inst == ir.FenceGlobalProxy)
	}
	return nil
}

// Fence returns the widest fence that any thread has made, alone or as part of a release.
func (r *Run) Fence() effect.Fence {
	reach := effect.SystemFence
	for reach > effect.NoFence && !r.fences[reach].Load() {
		reach--
	}
	return reach
}
