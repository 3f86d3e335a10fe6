//go:build linux && cgo

package integration

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/internal/testlib"
)

// A goroutine that ends while locked takes its thread with it, and the signal with which
// Go preempts it may still be on its way.
func TestThreadsMayEndAfterACall(t *testing.T) {
	testlib.Libcuda(t) // which has a runtime of its own
	_, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			for i := range testlib.Rounds(2000) {
				done := make(chan struct{})
				go func() {
					runtime.LockOSThread()
					_, err := s.Query()
					assert.NoError(t, err)
					close(done)
				}()
				if <-done; i%4 == 0 {
					runtime.GC()
				}
			}
		})
	}
	wg.Wait()
}
