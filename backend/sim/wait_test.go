package sim_test

import (
	"context"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

func TestDeadlockNamesEachStreamWordValueAndLine(t *testing.T) {
	underEachSchedule(t, func(t *testing.T, r *rig) {
		left, right, follower := r.stream("left"), r.stream("right"), r.stream("follower")
		ping, pong := r.words("ping", 4101), r.words("pong", 4202)
		e, err := r.gpu.NewEvent(0)
		require.NoError(t, err)
		leftLine := r.submitted(left.MemOps(cu.Wait32(ping, cu.GEQ, 5303), cu.Write32(pong, 5404)))
		rightLine := r.submitted(right.MemOps(cu.Wait32(pong, cu.EQ, 5404), cu.Write32(ping, 5303)))
		r.ok(left.Record(e))
		followerLine := r.submitted(follower.WaitEvent(e))

		start := time.Now()
		err = follower.Synchronize(t.Context())
		require.ErrorIs(t, err, sim.ErrStalled)
		require.ErrorIs(t, err, cu.ErrTimeout)
		assert.InDelta(t, 10, time.Since(start).Seconds(), 0.1)
		facts := []string{
			`"left"`, `"ping"`, "GEQ", "5303", "4101", leftLine,
			`"right"`, `"pong"`, "5404", "4202", rightLine,
			`"follower"`, followerLine, "cuStreamSynchronize",
		}
		requireMentions(t, err, facts...)
		require.Len(t, r.found(sim.Deadlock), 1)
		assert.Contains(t, r.found(sim.Deadlock)[0].String(), leftLine)

		// It is not sticky, and the work is still queued.
		assert.False(t, cu.IsSticky(err))
		r.ok(r.stream("rescue").MemOps(cu.Write32(ping, 5303)))
		r.ok(r.gpu.Synchronize(t.Context()))
	})
}

func TestEqualityMissesACounterThatHasPassed(t *testing.T) {
	underEachSchedule(t, func(t *testing.T, r *rig) {
		s, counter := r.stream("late"), r.words("counter", 2222)
		r.ok(s.MemOps(cu.Wait32(counter, cu.GEQ, 1111)))
		r.ok(s.Synchronize(t.Context()))
		r.ok(s.MemOps(cu.Wait32(counter, cu.EQ, 1111)))
		err := s.Synchronize(t.Context())
		require.ErrorIs(t, err, sim.ErrStalled)
		requireMentions(t, err, "EQ", "1111", "2222")
	})
}

func TestFreeBehindAParkedStreamIsADeadlock(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s, flag, spare := r.stream("parked"), r.flag(), r.words("spare", 0)
		line := r.submitted(s.MemOps(cu.Wait32(flag.Ptr(), cu.GEQ, 1)))
		err := r.gpu.Free(spare)
		require.ErrorIs(t, err, sim.ErrStalled)
		requireMentions(t, err, "cuMemFree", line)
		r.ok(flag.Store(1))
		r.ok(r.gpu.Free(spare))
	})
}

func TestFullQueueHoldsTheHost(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s, word := r.stream("full"), r.words("word", 0)
		err := s.MemOps(cu.Wait32(word, cu.EQ, 1))
		taken := 0
		for ; err == nil && taken < 5000; taken++ {
			err = s.MemOps(cu.Barrier(cu.BarrierGPU))
		}
		require.ErrorIs(t, err, sim.ErrStalled)
		assert.InDelta(t, 1000, taken, 50)
	})
}

func TestIdleServerOnlyLogs(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s, request := r.stream("server"), r.flag()
		r.ok(s.MemOps(cu.Wait32(request.Ptr(), cu.GEQ, 1)))
		time.AfterFunc(time.Minute, func() { assert.NoError(t, request.Store(1)) })
		r.ok(s.Synchronize(t.Context()))
		assert.Empty(t, r.found(sim.Deadlock))
		assert.Contains(t, r.log(), `"server"`)
		assert.Len(t, r.notes, 1)

		r.ok(s.MemOps(cu.Wait32(request.Ptr(), cu.GEQ, 2)))
		time.AfterFunc(time.Minute, func() { assert.NoError(t, request.Store(2)) })
		r.ok(s.Synchronize(context.WithoutCancel(t.Context())))
		assert.Len(t, r.notes, 2)
	})
}

func TestAWaitThatCannotBeCancelledKeepsToAStallTimeThatWasSet(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s := r.stream("server")
		r.ok(s.MemOps(cu.Wait32(r.flag().Ptr(), cu.GEQ, 1)))
		require.ErrorIs(t, s.Synchronize(context.WithoutCancel(t.Context())), sim.ErrStalled, "nothing else would end this wait")
	}, sim.WithStall(time.Second))
}

func TestPinnedFlagsExcuseOnlyTheWaitsThatTheyCouldEnd(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		server, s, request, word := r.stream("server"), r.stream("stuck"), r.flag(), r.words("word", 0)
		r.ok(server.MemOps(cu.Wait32(request.Ptr(), cu.GEQ, 1)))
		r.ok(s.MemOps(cu.Wait32(word, cu.GEQ, 1)))
		require.ErrorIs(t, s.Synchronize(t.Context()), sim.ErrStalled)

		r.ok(server.MemOps(cu.Write32(word, 1)))
		time.AfterFunc(time.Minute, func() { assert.NoError(t, request.Store(1)) })
		r.ok(s.Synchronize(t.Context()))
	})
}

func TestSlowProgressIsNoStall(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s := r.stream("slow")
		for range 5 {
			r.ok(s.HostFunc(func() { time.Sleep(900 * time.Millisecond) }))
		}
		r.ok(s.Synchronize(context.WithoutCancel(t.Context())))
		assert.Empty(t, r.log())
	}, sim.WithStall(time.Second))
}

func TestChecksOffStillEndAHang(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s := r.stream("stuck")
		r.ok(s.MemOps(cu.Wait32(r.words("word", 0), cu.EQ, 1)))
		require.ErrorIs(t, s.Synchronize(t.Context()), sim.ErrStalled)
		assert.Empty(t, r.found(sim.Deadlock))
	}, sim.WithChecks())
}

func TestCloseReportsParkedWork(t *testing.T) {
	for _, pinned := range []bool{false, true} {
		inBubble(t, func(t *testing.T, r *rig) {
			// Only a word that the CPU could still store to is worth waiting for.
			s, word, wantSeconds := r.stream("forgotten"), r.words("word", 0), 0
			if pinned {
				word, wantSeconds = r.flag().Ptr(), 10
			}
			line := r.submitted(s.MemOps(cu.Wait32(word, cu.EQ, 1)))
			r.ok(s.HostFunc(func() { t.Error("work behind the wait ran") }))
			start := time.Now()
			err := r.drv.Close()
			require.ErrorIs(t, err, sim.ErrStalled)
			requireMentions(t, err, `"forgotten"`, line)
			assert.InDelta(t, wantSeconds, time.Since(start).Seconds(), 0.1)
			r.ok(r.drv.Close())
		})
	}
}

func TestCloseRunsPendingWork(t *testing.T) {
	underEachSchedule(t, func(t *testing.T, r *rig) {
		s, ran := r.stream("busy"), false
		r.ok(s.HostFunc(func() {
			time.Sleep(time.Second)
			ran = true
		}))
		r.close(s, r.gpu, r.drv)
		assert.True(t, ran)
	})
}

func TestCloseEndsTheWaitOfAnotherGoroutine(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s, ended := r.stream("server"), make(chan error)
		r.ok(s.MemOps(cu.Wait32(r.flag().Ptr(), cu.EQ, 1)))
		go func() { ended <- s.Synchronize(t.Context()) }()
		time.Sleep(time.Second)
		require.ErrorIs(t, r.drv.Close(), sim.ErrStalled)
		require.Error(t, <-ended, "the work never ran")
	})
}

func TestASecondCloseReturnsOnlyOnceAllIsClosed(t *testing.T) {
	for _, of := range []func(*rig) io.Closer{func(r *rig) io.Closer { return r.gpu }, func(r *rig) io.Closer { return r.drv }} {
		inBubble(t, func(t *testing.T, r *rig) {
			first := make(chan error)
			r.ok(r.stream("").HostFunc(func() { time.Sleep(time.Second) }))
			go func() { first <- of(r).Close() }()
			time.Sleep(time.Millisecond)
			r.ok(of(r).Close())
			_, _, err := r.gpu.MemInfo()
			require.ErrorIs(t, err, cu.ErrInvalidHandle)
			r.ok(<-first)
		})
	}
}

// everyWait holds a call of each kind that waits for s.
var everyWait = map[string]func(r *rig, s cu.Stream, spare cu.DevicePtr) error{
	"synchronize": func(_ *rig, s cu.Stream, _ cu.DevicePtr) error { return s.Synchronize(context.Background()) },
	"free":        func(r *rig, _ cu.Stream, spare cu.DevicePtr) error { return r.gpu.Free(spare) },
	"close":       func(r *rig, _ cu.Stream, _ cu.DevicePtr) error { return r.drv.Close() },
	"full stream": func(_ *rig, s cu.Stream, _ cu.DevicePtr) (err error) {
		for i := 0; i < 1100 && err == nil; i++ {
			err = s.MemOps(cu.Barrier(cu.BarrierGPU))
		}
		return err
	},
}

func TestASlowHostFunctionIsNoDeadlock(t *testing.T) {
	for name, wait := range everyWait {
		for _, opt := range []sim.Option{nil, sim.WithStall(time.Second), sim.WithStall(sim.StallOff)} {
			inBubble(t, func(t *testing.T, r *rig) {
				s, spare := r.stream(""), r.words("", 0)
				r.ok(s.HostFunc(func() { time.Sleep(time.Minute) }))
				require.NoError(t, wait(r, s, spare), name)
				assert.Empty(t, r.found(sim.Deadlock), name)
			}, opt)
		}
	}
}

func TestAHostFunctionThatWaitsForItsCallerIsADeadlock(t *testing.T) {
	for name, wait := range everyWait {
		inBubble(t, func(t *testing.T, r *rig) {
			s, spare, never := r.stream(""), r.words("", 0), make(chan struct{})
			defer close(never)
			r.ok(s.HostFunc(func() { <-never }))
			require.ErrorIs(t, wait(r, s, spare), sim.ErrStalled, name)
		}, sim.WithStall(time.Second))
	}
}

func TestAGoroutineThatIsStillAtWorkMayEndAWait(t *testing.T) {
	for _, name := range []string{"synchronize", "free", "full stream"} {
		inBubble(t, func(t *testing.T, r *rig) {
			s, other, word, spare := r.stream("consumer"), r.stream(""), r.words("", 0), r.words("", 0)
			r.ok(s.MemOps(cu.Wait32(word, cu.GEQ, 1)))
			go func() {
				time.Sleep(65 * time.Second)
				assert.NoError(t, other.MemOps(cu.Write32(word, 1)))
			}()
			require.NoError(t, everyWait[name](r, s, spare), name)
			assert.Contains(t, r.log(), `"consumer"`)
			assert.Len(t, r.notes, 1)
		})
	}
}

func TestAStallTimeOfOffNeverGivesUp(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s := r.stream("")
		r.ok(s.MemOps(cu.Wait32(r.words("", 0), cu.GEQ, 1)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
		defer cancel()
		require.ErrorIs(t, s.Synchronize(ctx), context.DeadlineExceeded)
	}, sim.FromEnv(func(name string) string { return map[string]string{"CUTWIN_STALL": "Off"}[name] }))
}
