package main

import (
	"math"
	"runtime"
	"time"

	"github.com/cutwin/cutwin/bench/internal/timing"
	"github.com/cutwin/cutwin/internal/corpus"
)

func (b *bench) load() error {
	many, one, err := corpus.LongPTX(b.size(1_000_000))
	if err != nil {
		return err
	}
	ns, err := b.plan(0, 4*time.Second).Compare(loading(many, false), loading(one, false), loading(many, true), loading(one, true))
	if err != nil {
		return err
	}
	for i, work := range []string{
		"Loading 1 MB of PTX, many kernels", "Loading 1 MB of PTX, one kernel",
		"Loading and first launches, many kernels", "Loading and first launch, one kernel",
	} {
		b.row(work, ns[i], absent, math.NaN(), ns[i], target{bound: float64(50 * time.Millisecond), format: duration})
	}
	return nil
}

// loading loads a module into a new simulator each time.
func loading(ptx []byte, launch bool) timing.Side {
	return func(n int) (took time.Duration, err error) {
		for ; n > 0 && err == nil; n-- {
			runtime.GC()
			err = simulate(func(r *rig) {
				start := time.Now()
				if module := must(r.gpu.LoadModule(ptx)); launch {
					r.launchAll(module)
				}
				took += time.Since(start)
			})
		}
		return took, err
	}
}
