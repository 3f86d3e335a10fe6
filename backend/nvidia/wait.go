//go:build linux && cgo

package nvidia

import (
	"context"
	"runtime"
	"syscall"
	"time"

	"github.com/cutwin/cutwin/cu"
)

// waiting is guard for a method that takes a context.Context.
func (h *handle) waiting(ctx context.Context, op string, body func() error) error {
	return h.guard(op, func() error {
		switch {
		case ctx == nil:
			return errorf(op, cu.ErrInvalidValue, "the context.Context is nil")
		case insideHostFunc():
			return errInHostFunc(op)
		case ctx.Err() != nil:
			return ctx.Err()
		}
		return body()
	})
}

// synchronize is waiting for the calls that deliver a host function's panic.
func (h *handle) synchronize(ctx context.Context, op string, core *contextCore, body func() error) error {
	if err := h.waiting(ctx, op, body); err != nil {
		return err
	}
	return core.hostFuncs.Take()
}

// done reads the answer to a query.
func (h *handle) done(st status) (bool, error) {
	if st.code == cu.ErrNotReady {
		return false, nil
	}
	return st.code == cu.Success, h.check(st, nil)
}

// Short work ends within the spins. After them a wait pauses for a small part of its age.
const (
	spins         = 100
	shortestPause = 10 * time.Microsecond
	longestPause  = time.Millisecond
	agePerPause   = 1 << 16
)

// await blocks in the driver if ctx cannot end, and polls if it can. A call that blocked
// on another goroutine would outlive its cancelling, and keep the stream from closing.
func (h *handle) await(ctx context.Context, block, query func() status) error {
	if ctx.Done() == nil {
		return h.check(block(), nil)
	}
	var start time.Time
	for i := 0; ctx.Err() == nil; i++ {
		switch done, err := h.done(query()); {
		case done || err != nil:
			return err
		case i < spins:
			runtime.Gosched()
		case i == spins:
			start = time.Now()
		default:
			pause(max(shortestPause, time.Since(start)/agePerPause))
		}
	}
	return ctx.Err()
}

// nappers bounds the threads, and so the processor time, that short pauses take.
var nappers = make(chan struct{}, 4)

// pause sleeps in the kernel if it can, because the timers of an idle Go program take a millisecond.
func pause(d time.Duration) {
	if d < longestPause {
		select {
		case nappers <- struct{}{}:
			before, nap := time.Now(), syscall.NsecToTimespec(int64(d))
			_ = syscall.Nanosleep(&nap, nil) // a signal only makes it shorter
			// In a bubble of testing/synctest, only time.Sleep moves the clock.
			if <-nappers; time.Since(before) > 0 {
				return
			}
		default:
		}
	}
	time.Sleep(longestPause)
}
