package interp

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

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

func fenceProxy(b *block, _ *op) error {
	if b.sink != nil {
		b.sink.ProxyFence(b.threads())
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
