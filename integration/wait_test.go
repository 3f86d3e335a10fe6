//go:build linux && cgo

package integration

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
)

// gate returns a stream, and functions that park it and let it go on.
func gate(t testing.TB) (s cu.Stream, park, release func()) {
	gpu, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	other, word, turn := must(gpu.NewStream(cu.StreamConfig{}))(t), must(gpu.Alloc(4))(t), uint32(0)
	require.NoError(t, s.MemOps(cu.Write32(word, turn)))
	require.NoError(t, s.Synchronize(t.Context()))
	return s, func() {
			turn++
			assert.NoError(t, s.MemOps(cu.Wait32(word, cu.GEQ, turn)))
		}, func() {
			assert.NoError(t, other.MemOps(cu.Write32(word, turn)))
		}
}

func TestMoreWaitsThanMayNapAllEnd(t *testing.T) {
	s, park, release := gate(t)
	park()
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() { assert.NoError(t, s.Synchronize(t.Context())) })
	}
	time.Sleep(20 * time.Millisecond)
	release()
	wg.Wait()
}

func TestAWaitLetsTimePassInABubble(t *testing.T) {
	s, park, release := gate(t)
	park()
	defer release()
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		defer cancel()
		assert.ErrorIs(t, s.Synchronize(ctx), context.DeadlineExceeded)
	})
}

// BenchmarkReleasedWait times Synchronize from the call that releases its stream, some milliseconds later.
func BenchmarkReleasedWait(b *testing.B) {
	s, park, release := gate(b)
	rng := rand.New(rand.NewPCG(1, 2))
	var delays [2][]time.Duration
	for b.Loop() {
		for i, ctx := range []context.Context{context.Background(), b.Context()} {
			park()
			ended := make(chan time.Time)
			go func() {
				assert.NoError(b, s.Synchronize(ctx))
				ended <- time.Now()
			}()
			// A timer of Go's would be in step with those of a wait.
			nap := syscall.NsecToTimespec(5e6 + rng.Int64N(5e6))
			_ = syscall.Nanosleep(&nap, nil)
			start := time.Now()
			release()
			delays[i] = append(delays[i], (<-ended).Sub(start))
		}
	}
	for i, unit := range []string{"blocking-µs", "cancellable-µs"} {
		slices.Sort(delays[i])
		b.ReportMetric(delays[i][len(delays[i])/2].Seconds()*1e6, unit)
	}
}
