package sim_test

import (
	"context"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// Two simulators share nothing but what two processes would. Package integration has real ones.

func twoProcesses(t *testing.T, body func(t *testing.T, a, b *rig), opts ...sim.Option) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { body(t, newRig(t, opts...), newRig(t, opts...)) })
}

func got[T any](r *rig) func(T, error) T {
	return func(v T, err error) T {
		r.t.Helper()
		r.ok(err)
		return v
	}
}

func (r *rig) ticket(ptr cu.DevicePtr) cu.MemoryTicket {
	return got[cu.MemoryTicket](r)(r.gpu.ExportMemory(ptr))
}

func (r *rig) imports(ticket cu.MemoryTicket) cu.ImportedMemory {
	return got[cu.ImportedMemory](r)(r.gpu.ImportMemory(ticket))
}

func (r *rig) wordAt(ptr cu.DevicePtr) uint32 {
	return binary.LittleEndian.Uint32(r.read(r.gpu.DefaultStream(), ptr, 4))
}

func (r *rig) put(ptr cu.DevicePtr, v uint32) {
	r.ok(r.gpu.DefaultStream().Upload(r.t.Context(), ptr, binary.LittleEndian.AppendUint32(nil, v)))
}

// eventFor returns an event of r, and the same as another process has it.
func (r *rig) eventFor(other *rig) (own, theirs cu.Event) {
	own = got[cu.Event](r)(r.gpu.NewEvent(cu.EventInterprocess | cu.EventDisableTiming))
	return own, got[cu.Event](r)(other.gpu.ImportEvent(got[cu.EventTicket](r)(own.Export())))
}

func silent(t *testing.T, all ...*rig) {
	t.Helper()
	for _, r := range all {
		r.ok(r.gpu.Synchronize(t.Context()))
		assert.Empty(t, r.findings)
	}
}

func TestImportedMemoryIsTheAllocationItself(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		ptr := got[cu.DevicePtr](a)(a.gpu.Alloc(3 * mib))
		a.put(ptr, 5)
		a.ok(a.gpu.DefaultStream().Fill(ptr+mib, cu.Pattern32(6), mib/4)) // a whole chunk, which so far took no memory
		a.ok(a.gpu.Synchronize(t.Context()))
		free, _, _ := b.gpu.MemInfo()
		first, second := b.imports(a.ticket(ptr)), b.imports(a.ticket(ptr+8))
		at := first.Ptr()
		assert.Equal(t, at, second.Ptr())
		assert.Equal(t, 3*mib, got[cu.PointerInfo](b)(b.gpu.PointerInfo(at)).Bytes)
		left, _, _ := b.gpu.MemInfo()
		assert.Equal(t, free, left)
		assert.Equal(t, []uint32{5, 6}, []uint32{b.wordAt(at), b.wordAt(at + mib)})

		b.ok(b.gpu.DefaultStream().Fill(at+2*mib, cu.Pattern32(7), mib/4))
		b.close(first)
		assert.EqualValues(t, 7, a.wordAt(ptr+2*mib))
		requireMentions(t, b.gpu.Free(at), "another process's")
		require.ErrorIs(t, failure(b.gpu.ExportMemory(at)), cu.ErrInvalidValue)
		a.ok(a.gpu.Free(ptr))
		assert.EqualValues(t, 5, b.wordAt(at))
		b.close(second)
		assert.Zero(t, second.Ptr())
		require.ErrorIs(t, failure(b.gpu.PointerInfo(at)), cu.ErrInvalidValue)
		silent(t, a, b)
	})
}

func TestExportingAHugeAllocationTouchesNoneOfIt(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		const size = 16 << 30
		ptr := got[cu.DevicePtr](a)(a.gpu.Alloc(size))
		b.put(b.imports(a.ticket(ptr)).Ptr()+size-4, 9)
		assert.EqualValues(t, 9, a.wordAt(ptr+size-4))
	}, sim.WithTouchLimit(2*mib))
}

func TestAStaleOrDamagedTicketIsRefused(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		ptr := a.words("", 1)
		ticket := a.ticket(ptr)
		for i := range ticket {
			damaged := ticket
			damaged[i] ^= 1
			requireMentions(t, failure(b.gpu.ImportMemory(damaged)), "damaged")
		}
		requireMentions(t, failure(b.gpu.ImportEvent(cu.EventTicket(ticket))), "no event")
		a.ok(a.gpu.Free(ptr))
		next := a.ticket(a.words("", 2)) // whose file gets the same descriptor
		requireMentions(t, failure(b.gpu.ImportMemory(ticket)), "has freed it")
		a.ok(a.gpu.Close())
		require.ErrorIs(t, failure(b.gpu.ImportMemory(next)), cu.ErrInvalidValue)
	})
}

// segments returns the descriptors of the process's shared memory.
func segments(t *testing.T) (paths []string) {
	all, err := filepath.Glob("/proc/self/fd/*")
	require.NoError(t, err)
	for _, path := range all {
		if target, _ := os.Readlink(path); strings.Contains(target, "memfd:cutwin") {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestSharedMemoryIsPrivateAndEndsWithItsLastUser(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		before, ptr := len(segments(t)), a.words("", 1)
		m := b.imports(a.ticket(ptr))
		own, theirs := a.eventFor(b)
		require.Len(t, segments(t), before+4)
		for _, path := range segments(t) {
			assert.EqualValues(t, 0o600, got[os.FileInfo](a)(os.Stat(path)).Mode().Perm())
		}
		b.close(m, theirs)
		a.close(own)
		a.ok(a.gpu.Free(ptr))
		assert.Len(t, segments(t), before)
	})
}

func TestAWaitIsForTheRecordThatWasLatestInAnyProcess(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		own, theirs := a.eventFor(b)
		for _, turn := range []struct {
			recorder, waiter *rig
			recorded, waited cu.Event
		}{{a, b, own, theirs}, {b, a, theirs, own}} {
			r, w := turn.recorder, turn.waiter
			held, gate, waiting := r.stream(""), r.flag(), w.stream("")
			done := func() bool { return got[bool](w)(turn.waited.Query()) }
			if !done() { // a first query may say that work is not ready
				assert.True(t, done())
			}
			r.ok(held.MemOps(cu.Wait32(gate.Ptr(), cu.EQ, 1)))
			r.ok(held.Record(turn.recorded))
			w.ok(waiting.WaitEvent(turn.waited))
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			require.ErrorIs(t, turn.waited.Synchronize(ctx), context.DeadlineExceeded)
			cancel()

			r.ok(r.stream("").Record(turn.recorded))
			w.ok(turn.waited.Synchronize(t.Context()))
			time.Sleep(time.Second)
			assert.False(t, got[bool](w)(waiting.Query()))
			r.ok(gate.Store(1))
			w.ok(waiting.Synchronize(t.Context()))
		}
		silent(t, a, b)
	})
}

const relayPTX = `.version 8.0
.target sm_75
.address_size 64
// Block 0 writes the data and raises flags[0]. Block 1 waits for flags[1], and adds 1 to the data.
.visible .entry relay(.param .u64 flags, .param .u64 data) {
	.reg .b32 v; .reg .b64 f, d; .reg .pred p;
	ld.param.u64 f, [flags]; ld.param.u64 d, [data];
	mov.u32 v, %ctaid.x; setp.ne.u32 p, v, 0; @p bra wait;
	st.global.u32 [d], 41; st.release.sys.global.u32 [f], 1; ret;
wait:
	ld.acquire.sys.global.u32 v, [f+4]; setp.eq.u32 p, v, 0; @p bra wait;
	ld.global.u32 v, [d]; add.u32 v, v, 1; st.global.u32 [d], v; ret;
}`

func TestOrderThatPassesThroughAnotherProcessIsNoRace(t *testing.T) {
	// Each has the other process order the second stream after the first.
	for name, relay := range map[string]func(a, b *rig, first, second cu.Stream){
		"flags": func(a, b *rig, first, second cu.Stream) {
			flags := a.words("", 0, 0)
			a.ok(second.MemOps(cu.Wait32(flags+4, cu.EQ, 1))) // which is parked before the export
			time.Sleep(time.Second)
			theirs := b.imports(a.ticket(flags)).Ptr()
			b.ok(b.stream("").MemOps(cu.Wait32(theirs, cu.EQ, 1), cu.Write32(theirs+4, 1)))
			a.ok(first.MemOps(cu.Write32(flags, 1)))
		},
		"events": func(a, b *rig, first, second cu.Stream) {
			out, outThere := a.eventFor(b)
			back, backThere := a.eventFor(b)
			s := b.stream("")
			a.ok(first.Record(out))
			b.ok(s.WaitEvent(outThere))
			b.ok(s.Record(backThere))
			a.ok(second.WaitEvent(back))
		},
		"the other host": func(a, b *rig, first, _ cu.Stream) {
			out, outThere := a.eventFor(b)
			a.ok(first.Record(out))
			b.ok(outThere.Synchronize(b.t.Context()))
		},
		"nothing": func(a, b *rig, _, _ cu.Stream) { a.eventFor(b) },
	} {
		for _, schedule := range []sim.Schedule{sim.Late(), sim.Eager(), sim.Seeded(1)} {
			t.Run(name+"/"+schedule.String(), func(t *testing.T) {
				twoProcesses(t, func(t *testing.T, a, b *rig) {
					data, first, second := a.words("data", 0, 0, 0), a.stream(""), a.stream("")
					b.imports(a.ticket(data))
					a.ok(first.Fill(data, cu.Pattern32(1), 3))
					relay(a, b, first, second)
					a.ok(second.Fill(data, cu.Pattern32(2), 3))
					if a.ok(a.gpu.Synchronize(t.Context())); name == "nothing" {
						assert.Len(t, a.found(sim.Race), 1)
						return
					}
					assert.EqualValues(t, 2, a.wordAt(data))
					silent(t, a, b)
				}, sim.WithSchedule(schedule))
			})
		}
	}
}

func TestAnotherProcessMayOrderTheBlocksOfAKernel(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		flags, data, s := a.words("", 0, 0), a.words("", 0), a.stream("")
		theirs := b.imports(a.ticket(flags)).Ptr()
		b.ok(b.stream("").MemOps(cu.Wait32(theirs, cu.EQ, 1), cu.Write32(theirs+4, 1)))
		a.ok(s.Launch(a.function([]byte(relayPTX), "relay"), cu.LaunchConfig{Grid: cu.Dim3{X: 2}, Block: cu.Dim3{X: 1}}, flags, data))
		a.ok(s.Synchronize(t.Context()))
		assert.EqualValues(t, 42, a.wordAt(data))
		silent(t, a, b)
	})
}

func TestAWaitLastsWhileAnotherProcessCouldEndIt(t *testing.T) {
	const stall = time.Second
	for name, test := range map[string]struct {
		// peer runs while the exporter waits.
		peer  func(b *rig, ticket cu.MemoryTicket)
		fails string
	}{
		"a slow start": {peer: func(b *rig, ticket cu.MemoryTicket) {
			time.Sleep(30 * stall)
			b.put(b.imports(ticket).Ptr(), 1)
		}},
		"a slow peer": {peer: func(b *rig, ticket cu.MemoryTicket) {
			m := b.imports(ticket)
			time.Sleep(200 * stall)
			b.put(m.Ptr(), 1)
		}},
		"no peer": {peer: func(*rig, cu.MemoryTicket) {}, fails: "no other process has the shared memory open"},
	} {
		t.Run(name, func(t *testing.T) {
			twoProcesses(t, func(t *testing.T, a, b *rig) {
				flag, s, done := a.words("", 0), a.stream(""), make(chan struct{})
				ticket := a.ticket(flag)
				a.ok(s.MemOps(cu.Wait32(flag, cu.EQ, 1)))
				go func() {
					defer close(done)
					test.peer(b, ticket)
				}()
				err := s.Synchronize(t.Context())
				if <-done; test.fails != "" {
					require.ErrorIs(t, err, sim.ErrStalled)
					requireMentions(t, err, test.fails)
					return
				}
				require.NoError(t, err)
				assert.Contains(t, a.log(), "still waiting")
				silent(t, a)
			}, sim.WithStall(stall))
		})
	}
}

func TestAPeerThatNeverComesIsWaitedForOnce(t *testing.T) {
	const stall = time.Second
	twoProcesses(t, func(t *testing.T, a, _ *rig) {
		flag, spare, s, other := a.words("", 0), a.words("", 0), a.stream(""), a.stream("")
		a.ticket(flag)
		lasts := func(wait func() error) time.Duration {
			began := time.Now()
			require.ErrorIs(t, wait(), sim.ErrStalled)
			return time.Since(began)
		}
		a.ok(s.MemOps(cu.Wait32(flag, cu.EQ, 1)))
		assert.GreaterOrEqual(t, lasts(func() error { return s.Synchronize(t.Context()) }), time.Minute)
		assert.LessOrEqual(t, lasts(func() error { return a.gpu.Synchronize(t.Context()) }), 2*stall)
		a.ok(other.MemOps(cu.Write32(spare, 1)))
		assert.LessOrEqual(t, lasts(func() error { return a.gpu.Free(spare) }), 2*stall, "after other work has moved")
		a.ok(other.MemOps(cu.Wait32(flag, cu.EQ, 2)))
		assert.GreaterOrEqual(t, lasts(func() error { return other.Synchronize(t.Context()) }), time.Minute, "a new wait")
	}, sim.WithStall(stall))
}

func TestAnotherDeadlockTakesNoTimeFromAWaitForAPeer(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		flag, never, s, stuck := a.words("", 0), a.words("", 0), a.stream(""), a.stream("")
		ticket := a.ticket(flag)
		a.ok(stuck.MemOps(cu.Wait32(never, cu.EQ, 1)))
		require.ErrorIs(t, stuck.Synchronize(t.Context()), sim.ErrStalled)
		a.ok(s.MemOps(cu.Wait32(flag, cu.EQ, 1)))
		require.ErrorIs(t, a.gpu.Free(never), sim.ErrStalled)
		var peer sync.WaitGroup
		defer peer.Wait()
		peer.Go(func() {
			time.Sleep(10 * time.Second)
			b.put(b.imports(ticket).Ptr(), 1)
		})
		require.NoError(t, s.Synchronize(t.Context()))
	}, sim.WithStall(time.Second))
}

func TestAWaitOnTheMemoryOfAnExporterThatIsGoneFails(t *testing.T) {
	for _, wait := range []func(*rig, cu.Stream, cu.DevicePtr) error{
		func(_ *rig, s cu.Stream, flag cu.DevicePtr) error { return s.MemOps(cu.Wait32(flag, cu.EQ, 1)) },
		func(r *rig, s cu.Stream, flag cu.DevicePtr) error {
			return s.Launch(r.function([]byte(timedPollPTX), "poll"), cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 1}}, flag)
		},
	} {
		twoProcesses(t, func(t *testing.T, a, b *rig) {
			s := b.stream("")
			b.ok(wait(b, s, b.imports(a.ticket(a.words("", 0))).Ptr()))
			_ = a.drv.Close()
			ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
			defer cancel()
			err := s.Synchronize(ctx)
			require.ErrorIs(t, err, sim.ErrStalled)
			requireMentions(t, err, "has ended")
		}, sim.WithStall(100*time.Millisecond))
	}
}

const timedPollPTX = `.version 8.0
.target sm_75
.address_size 64
.visible .entry poll(.param .u64 flag) {
	.reg .b32 v; .reg .b64 f, now; .reg .pred p;
	ld.param.u64 f, [flag];
again:
	mov.u64 now, %globaltimer; setp.lt.u64 p, now, 1000; selp.u32 v, 100, 1000000, p; nanosleep.u32 v;
	ld.acquire.sys.global.u32 v, [f]; setp.eq.u32 p, v, 0; @p bra again;
	ret;
}`

func (r *rig) mapAll(mem cu.PhysicalMemory, size int) cu.DevicePtr {
	addresses := got[cu.Reservation](r)(r.gpu.Reserve(size, 0, 0))
	r.ok(addresses.Map(0, size, mem))
	r.ok(addresses.SetAccess(0, size, cu.Grant{Location: cu.OnDevice(0), Protection: cu.ProtReadWrite}))
	return addresses.Ptr()
}

func TestAFileKeepsPhysicalMemoryForAnotherProcess(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		config := cu.PhysicalConfig{Location: cu.OnDevice(0), Shareable: true}
		mem := got[cu.PhysicalMemory](a)(a.gpu.NewPhysical(2*mib, config))
		ptr := a.mapAll(mem, 2*mib)
		a.put(ptr, 3)
		file := got[*os.File](a)(mem.Export())
		defer a.close(file)
		theirs := got[cu.PhysicalMemory](b)(b.gpu.ImportPhysical(file))
		assert.Equal(t, config, got[cu.PhysicalConfig](b)(theirs.Config()))
		there := b.mapAll(theirs, 2*mib)
		b.put(there+mib, b.wordAt(there)+1)
		assert.EqualValues(t, 4, a.wordAt(ptr+mib))
		require.ErrorIs(t, failure(b.drv.ImportPool(file)), cu.ErrInvalidValue)
		silent(t, a, b)

		_, _ = a.drv.Close(), b.drv.Close()
		c := newRig(t)
		assert.EqualValues(t, 4, c.wordAt(c.mapAll(got[cu.PhysicalMemory](c)(c.gpu.ImportPhysical(file)), 2*mib)+mib))
	})
}

func TestAnotherProcessImportsAPoolAndItsPointers(t *testing.T) {
	twoProcesses(t, func(t *testing.T, a, b *rig) {
		s := a.gpu.DefaultStream()
		export := func() (cu.Pool, cu.DevicePtr, cu.PoolTicket) {
			pool := got[cu.Pool](a)(a.gpu.Device().NewPool(cu.PoolConfig{Shareable: true}))
			ptr := got[cu.DevicePtr](a)(s.AllocFrom(pool, 100))
			return pool, ptr, got[cu.PoolTicket](a)(pool.ExportPointer(ptr))
		}
		pool, ptr, ticket := export()
		_, _, stranger := export()
		a.ok(a.gpu.Synchronize(t.Context()))
		file := got[*os.File](a)(pool.Export())
		theirs := got[cu.Pool](b)(b.drv.ImportPool(file))
		a.close(file)

		there := got[cu.DevicePtr](b)(theirs.ImportPointer(ticket))
		b.put(there, 8)
		assert.EqualValues(t, 8, a.wordAt(ptr))
		assert.Zero(t, got[uint64](b)(theirs.Attribute(cu.PoolUsed)))
		requireMentions(t, failure(theirs.ImportPointer(stranger)), "another pool")
		require.Error(t, failure(b.stream("").AllocFrom(theirs, 4)))
		b.ok(b.gpu.DefaultStream().Free(there))
		b.ok(b.gpu.Synchronize(t.Context()))
		assert.EqualValues(t, 8, a.wordAt(ptr))
		a.ok(s.Free(ptr))
		a.ok(a.gpu.Synchronize(t.Context()))
		requireMentions(t, failure(theirs.ImportPointer(ticket)), "has freed it")
		b.close(theirs)
		silent(t, a, b)
	})
}

const countPTX = `.version 8.0
.target sm_75
.address_size 64
.visible .entry count(.param .u64 at) {
	.reg .b64 p; .reg .b32 i; .reg .pred more;
	ld.param.u64 p, [at]; mov.u32 i, 0;
again:
	red.sys.global.add.u32 [p], 1;
	add.u32 i, i, 1; setp.lt.u32 more, i, 2000; @more bra again;
	ret;
}`

func TestAtomicsOfTwoProcessesLoseNothing(t *testing.T) {
	a, b := newRig(t), newRig(t)
	ptr, done := a.words("", 0), make(chan error)
	for r, at := range map[*rig]cu.DevicePtr{a: ptr, b: b.imports(a.ticket(ptr)).Ptr()} {
		s, count := r.stream(""), r.function([]byte(countPTX), "count")
		go func() {
			for range 4 {
				_ = s.Launch(count, cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 32}}, at) // the sum would show a failure
			}
			done <- s.Synchronize(t.Context())
		}()
	}
	a.ok(<-done)
	a.ok(<-done)
	assert.EqualValues(t, 2*4*32*2000, a.wordAt(ptr))
}

func TestAnExportPastTheTouchLimitReturnsNoFile(t *testing.T) {
	r := newRig(t, sim.WithTouchLimit(2*mib))
	file, err := got[cu.PhysicalMemory](r)(r.gpu.NewPhysical(4*mib, cu.PhysicalConfig{Location: cu.OnDevice(0), Shareable: true})).Export()
	require.ErrorIs(t, err, cu.ErrOutOfMemory)
	assert.Nil(t, file)
}

func TestPoolMemoryIsNotLostWithAContextThatFailsDuringItsAllocation(t *testing.T) {
	r := newRig(t, sim.WithTouchLimit(2*mib))
	s, pool := r.stream(""), got[cu.Pool](r)(got[cu.Device](r)(r.drv.Device(0)).NewPool(cu.PoolConfig{Shareable: true}))
	large := got[cu.DevicePtr](r)(s.AllocFrom(pool, 4*mib))
	r.ok(s.Synchronize(t.Context()))
	got[cu.PoolTicket](r)(pool.ExportPointer(large)) // no context has yet heard that this is too much
	assert.NotZero(t, got[cu.DevicePtr](r)(s.AllocFrom(pool, 1)))
	require.ErrorIs(t, s.Synchronize(t.Context()), cu.ErrOutOfMemory)
}
