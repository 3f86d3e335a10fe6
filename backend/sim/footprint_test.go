package sim_test

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/backend/sim/internal/machine"
	"github.com/cutwin/cutwin/cu"
)

// These tests measure the whole process, so none of them is parallel.

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func allocatedBy(f func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

// hop makes each thread access the word at (start + tid*step) mod words.
const hop = ptxHead + `.entry hop(.param .u64 p, .param .u64 start, .param .u64 step, .param .u64 words) {
	.reg .u32 t, n, v;
	.reg .u64 a, i, s, w;
	mov.u32 t, %%tid.x; mov.u32 n, %%ctaid.x; mad.lo.u32 t, n, 256, t; cvt.u64.u32 i, t;
	ld.param.u64 s, [step]; ld.param.u64 w, [start]; mad.lo.u64 i, i, s, w;
	ld.param.u64 w, [words]; rem.u64 i, i, w;
	ld.param.u64 a, [p]; mad.lo.u64 a, i, 4, a;
	%s;
	ret;
}`

const (
	hopLoad  = "ld.global.u32 v, [a]; setp.eq.u32 odd, v, 12345; @odd trap"
	hopStore = "st.global.u32 [a], t"
)

// hopper returns what launches blocks of 256 threads over a buffer.
func (r *rig) hopper(access string) func(s cu.Stream, ptr cu.DevicePtr, bytes, blocks, start, step int) {
	f := r.function(fmt.Appendf(nil, hop, ".reg .pred odd; "+access), "hop")
	return func(s cu.Stream, ptr cu.DevicePtr, bytes, blocks, start, step int) {
		r.ok(s.Launch(f, cu.LaunchConfig{Grid: cu.Dim3{X: blocks}, Block: cu.Dim3{X: 256}}, ptr, uint64(start), uint64(step), uint64(bytes/4)))
	}
}

func (r *rig) buffer(bytes int) cu.DevicePtr {
	ptr, err := r.gpu.Alloc(bytes)
	r.ok(err)
	return ptr
}

func (r *rig) zeros(s cu.Stream, bytes int) cu.DevicePtr {
	ptr := r.buffer(bytes)
	r.ok(s.Fill(ptr, cu.Pattern8(0), bytes))
	return ptr
}

func (r *rig) wait(s cu.Stream) { r.ok(s.Synchronize(r.t.Context())) }

// lifeBytes is the memory that each life touches, if its handle has any.
const lifeBytes = 16 << 10

// lives makes, uses and closes each kind of handle. It returns one that is closed.
var lives = map[string]struct {
	// remembered says that reports can name the latest few thousand after their end.
	remembered bool
	prepare    func(r *rig, s cu.Stream) (life func() cu.Handle)
}{
	"stream": {false, func(r *rig, s cu.Stream) func() cu.Handle {
		ptr, i := r.zeros(s, mib), 0
		r.wait(s)
		return func() cu.Handle {
			brief, err := r.gpu.NewStream(cu.StreamConfig{Blocking: i%2 == 0})
			r.ok(err)
			i++
			r.ok(brief.Fill(ptr.Add(i*32%mib), cu.Pattern8(1), 16))
			r.wait(brief)
			r.close(brief)
			return brief
		}
	}},
	"stream that is joined": {false, func(r *rig, s cu.Stream) func() cu.Handle {
		ptr := r.words("", 0, 0, 0)
		return func() cu.Handle {
			brief := r.stream("")
			r.ok(brief.Fill(ptr, cu.Pattern8(1), 12))
			r.order(brief, s)
			r.close(brief)
			r.wait(s)
			return brief
		}
	}},
	"event": {false, func(r *rig, s cu.Stream) func() cu.Handle {
		return func() cu.Handle {
			e, err := r.gpu.NewEvent(0)
			r.ok(err)
			r.ok(r.gpu.Record(e))
			r.ok(s.WaitEvent(e))
			r.ok(e.Synchronize(r.t.Context()))
			r.close(e)
			return e
		}
	}},
	"graph": {false, func(r *rig, s cu.Stream) func() cu.Handle {
		ptr := r.words("", 0, 0)
		return func() cu.Handle {
			g := r.graph("")
			r.node(g, "", wordFill(ptr, 1))
			r.node(g, "", wordFill(ptr.Add(4), 1))
			exec := r.instantiate(g)
			r.ok(s.LaunchGraph(exec))
			r.wait(s)
			r.close(exec, g)
			return g
		}
	}},
	"graph with memory": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		return func() cu.Handle {
			g := r.captured(s, func() {
				ptr, err := s.Alloc(lifeBytes)
				r.ok(err)
				r.ok(s.Fill(ptr, cu.Pattern8(1), 16))
				r.ok(s.Free(ptr))
			})
			exec := r.instantiate(g)
			r.ok(s.LaunchGraph(exec))
			r.wait(s)
			r.close(exec, g)
			return exec
		}
	}},
	"texture and surface": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		sample, store := r.imageKernel(texRead), r.imageKernel(surfWrite)
		return func() cu.Handle {
			a := r.array("", floatArray(64, lifeBytes/256, cu.ArraySurface))
			tex, surf := r.texture("", cu.ArrayResource{Array: a}, cu.TextureDesc{}), r.surface(a)
			store.launch(s, surf, 1, 1)
			sample.launch(s, tex, 1, 1)
			r.wait(s)
			r.close(tex, surf, a)
			return a
		}
	}},
	"texture over memory": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		fetch := r.imageKernel(texFetch)
		return func() cu.Handle {
			ptr := r.buffer(lifeBytes)
			r.ok(s.Fill(ptr, cu.Pattern8(0), 16))
			tex := r.texture("", cu.LinearResource{Ptr: ptr, Format: cu.FormatFloat32, Channels: 1, Bytes: lifeBytes}, cu.TextureDesc{})
			fetch.launch(s, tex, 1, 0)
			r.wait(s)
			r.close(tex)
			r.ok(r.gpu.Free(ptr))
			return tex
		}
	}},
	"module": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		ptr := r.words("", 0)
		return func() cu.Handle {
			m, err := r.gpu.LoadModule([]byte(strided + fmt.Sprintf("\n.global .b8 table[%d] = {1};", 4*lifeBytes)))
			r.ok(err)
			f, err := m.Function("strided")
			r.ok(err)
			r.ok(s.Launch(f, threads(1), ptr))
			r.close(m)
			return nil // a closed one keeps its code
		}
	}},
	"pool": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		return func() cu.Handle {
			p, err := r.gpu.Device().NewPool(cu.PoolConfig{})
			r.ok(err)
			ptr, err := s.AllocFrom(p, lifeBytes)
			r.ok(err)
			r.ok(s.Fill(ptr, cu.Pattern8(1), 16))
			r.ok(s.Free(ptr))
			r.wait(s)
			r.close(p)
			return p
		}
	}},
	"physical memory": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		return func() cu.Handle {
			mem := r.grainOf("")
			v := r.view("", mem)
			r.ok(s.Fill(v.Ptr(), cu.Pattern8(1), 16))
			r.wait(s)
			r.ok(v.Unmap(0, grain))
			r.close(v, mem)
			return mem
		}
	}},
	"library": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		ptr := r.words("", 0)
		return func() cu.Handle {
			l, err := r.drv.LoadLibrary([]byte(strided + fmt.Sprintf("\n.global .b8 table[%d] = {1};", 4*lifeBytes)))
			r.ok(err)
			k, err := l.Kernel("strided")
			r.ok(err)
			f, err := k.Function(r.gpu)
			r.ok(err)
			r.ok(s.Launch(f, threads(1), ptr))
			r.close(l)
			return nil // likewise
		}
	}},
	"padded pool memory": {true, func(r *rig, s cu.Stream) func() cu.Handle {
		return func() cu.Handle {
			ptr := r.allocOn(s, "", 8*lifeBytes)
			r.ok(s.Fill2D(cu.Plane{Ptr: ptr, Pitch: lifeBytes}, cu.Pattern8(1), 3, 8))
			r.ok(s.Free(ptr))
			r.wait(s)
			return nil
		}
	}},
	"context": {true, func(r *rig, _ cu.Stream) func() cu.Handle {
		return func() cu.Handle {
			gpu, err := r.gpu.Device().NewContext(0)
			r.ok(err)
			ptr, err := gpu.Alloc(lifeBytes)
			r.ok(err)
			r.ok(gpu.DefaultStream().Fill(ptr, cu.Pattern8(1), 16))
			r.ok(gpu.Free(ptr))
			r.close(gpu)
			return gpu
		}
	}},
}

func TestWhatIsClosedGivesItsMemoryBack(t *testing.T) {
	for name, kind := range lives {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			life := kind.prepare(r, r.stream(""))
			life()
			growth := func(rounds int, each func(cu.Handle)) int {
				before := liveHeap()
				for range rounds {
					each(life())
				}
				return (liveHeap() - before) / rounds
			}
			var closed []cu.Handle
			require.Less(t, growth(50, func(h cu.Handle) { closed = append(closed, h) }), lifeBytes/2, "bytes for each handle that the program keeps")
			if !kind.remembered {
				require.Less(t, growth(4000, func(cu.Handle) {}), 64, "bytes for each life")
			}
			r.findsNothing()
			runtime.KeepAlive(closed)
		})
	}
}

func TestAWaitForTheContextEndsWhatClosedStreamsLeft(t *testing.T) {
	const streams = 4000
	r := newRig(t)
	from := r.words("", 0, 0, 0)
	to := r.zeros(r.gpu.DefaultStream(), 12*streams)
	r.wait(r.gpu.DefaultStream())
	before := liveHeap()
	for i := range streams {
		s, err := r.gpu.NewStream(cu.StreamConfig{Blocking: true})
		r.ok(err)
		r.ok(s.Copy(to.Add(12*i), from, 12))
		r.close(s)
	}
	r.ok(r.gpu.Synchronize(t.Context()))
	r.ok(r.gpu.Free(to))
	require.Less(t, (liveHeap()-before)/streams, 64)
}

// BenchmarkSteadyHeap reports the live heap once the records of ended things are full, and after three times the lives.
func BenchmarkSteadyHeap(b *testing.B) {
	const full = 25_000
	for name, kind := range lives {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				r := newRig(b)
				life, before := kind.prepare(r, r.stream("")), liveHeap()
				for i := 1; i <= 3*full; i++ {
					if life(); i == full || i == 3*full {
						b.ReportMetric(float64(liveHeap()-before)/(1<<10), fmt.Sprintf("KiB-at-%dk", i/1000))
					}
				}
			}
		})
	}
}

func TestACopyOfPaddedRecordsCostsABitForEachByte(t *testing.T) {
	const size = 2 * mib
	r := newRig(t)
	s, from, to := r.stream(""), r.buffer(size), r.buffer(size+1)
	r.ok(s.Fill2D(cu.Plane{Ptr: from, Pitch: 4}, cu.Pattern8(1), 3, size/4))
	r.wait(s)
	require.Less(t, allocatedBy(func() {
		r.ok(s.Copy(to.Add(1), from, size))
		r.wait(s)
	}), size+size/4)
	r.read(s, to.Add(size-1), 1)
	r.findsNothing()
	r.read(s, to.Add(size), 1)
	r.onlyFinds(sim.Uninitialized, fmt.Sprint(size))
}

func TestScatteredLaunchesKeepOnlyTheirWords(t *testing.T) {
	const size, launches = 4 * mib, 200
	for name, access := range map[string]string{"load": hopLoad, "store": hopStore} {
		for _, waits := range []bool{true, false} {
			t.Run(fmt.Sprint(name, " ", waits), func(t *testing.T) {
				r := newRig(t)
				s, launch := r.stream(""), r.hopper(access)
				table := r.zeros(s, size)
				r.hopper(hopStore)(s, table, size, 1, 0, size/4/256) // which backs it
				r.wait(s)
				before := liveHeap()
				for i := range launches {
					if launch(s, table, size, 1, i*7919, 104729+2*i); waits {
						r.wait(s)
					}
				}
				r.wait(s)
				most := size / 8
				if !waits {
					most = launches * 256 * 160
				}
				require.Less(t, liveHeap()-before, most)
				r.findsNothing()
			})
		}
	}
}

func TestARaceWithTheFirstOfManyScatteredLaunchesIsFound(t *testing.T) {
	const size = 256 << 10
	r := newRig(t, sim.WithSchedule(sim.Eager()))
	s, other, launch := r.stream(""), r.stream(""), r.hopper(hopLoad)
	table := r.zeros(s, size)
	r.wait(s)
	for i := range 200 {
		launch(s, table, size, 1, i, 256)
	}
	r.ok(other.Fill(table.Add(128<<10+4*255), cu.Pattern8(1), 3))
	require.Empty(t, r.allFound())
	r.ok(other.Fill(table.Add(128<<10), cu.Pattern8(1), 3))
	r.onlyFinds(sim.Race, "bytes 131072 to 131074")
}

func TestReadingUntouchedMemoryLeavesItSo(t *testing.T) {
	const size = 256 * mib
	r := newRig(t, sim.WithTouchLimit(2*mib))
	s, launch, sample := r.stream(""), r.hopper(hopLoad), r.imageKernel(texRead)
	launch(s, r.zeros(s, size), size, 1, 0, mib/4)
	r.wait(s)
	r.findsNothing()

	launch(s, r.buffer(size), size, 1, 0, mib/4)
	a := r.array("", floatArray(4096, 4096, 0))
	tex := r.texture("", cu.ArrayResource{Array: a}, cu.TextureDesc{})
	for y := 0; y < 4096; y += 64 {
		sample.launch(s, tex, 0, y)
	}
	r.ok(s.DownloadArray(t.Context(), make([]byte, 8*4096), texelAt(a, 0, 0), texelBox(2, 4096)))
	require.Len(t, r.found(sim.Uninitialized), 3)
}

func TestAKernelReadsWhatItWroteToUntouchedMemory(t *testing.T) {
	// Each lap loads at one line, which remembers its memory, and stores one more.
	const laps = `.reg .pred more; mov.u32 n, 0;
		again: ld.global.u32 v, [a]; add.u32 v, v, 1; st.global.u32 [a], v;
		add.u32 n, n, 1; setp.lt.u32 more, n, 3; @more bra again`
	dense := ptxHead + `.entry dense(.param .u64 p) { .reg .u32 n, v; .reg .u64 a;
		ld.param.u64 a, [p]; mov.u32 n, %tid.x; mad.wide.u32 a, n, 4, a; ` + laps + "; ret; }"
	r := newRig(t)
	s := r.stream("")
	word := func(ptr cu.DevicePtr) uint32 { return binary.LittleEndian.Uint32(r.read(s, ptr, 4)) }
	near, far, bystander := r.zeros(s, mib), r.zeros(s, 4*mib), r.zeros(s, mib)
	r.ok(s.Launch(r.function([]byte(dense), "dense"), threads(256), near))
	r.hopper(laps)(s, far, 4*mib, 4, 0, 1<<18+1)
	require.Equal(t, []uint32{3, 3, 3, 0}, []uint32{word(near), word(far), word(far.Add(mib + 4)), word(bystander)})

	// A texture remembers its memory from launch to launch.
	fetch := r.imageKernel(texFetch)
	tex := r.texture("", cu.LinearResource{Ptr: bystander, Format: cu.FormatFloat32, Channels: 1, Bytes: mib}, cu.TextureDesc{})
	a := r.array("", floatArray(512, 512, cu.ArraySurface))
	surf, load, store := r.surface(a), r.imageKernel(surfRead), r.imageKernel(surfWrite)
	fetch.launch(s, tex, 0, 0)
	load.launch(s, surf, 0, 0)
	r.ok(s.Fill(bystander, cu.Pattern32(0x3f800000), mib/4))
	store.launch(s, surf, 0, 0)
	fetch.launch(s, tex, 0, 0)
	load.launch(s, surf, 0, 0)
	require.Equal(t, []uint32{0x3f800000, 0x3f000000}, []uint32{word(fetch.out), word(load.out)})
}

// room is how far the process may grow on the machine that the tests pretend to have.
const room = 32 * mib

func TestOutgrowingTheMachineIsOutOfMemory(t *testing.T) {
	// Were nothing to stop them, these would still fit the real machine.
	const size = 256 * mib
	column := func(ptr cu.DevicePtr) cu.Plane { return cu.Plane{Ptr: ptr, Pitch: mib} }
	for name, touch := range map[string]func(r *rig, s cu.Stream) error{
		"fill": func(r *rig, s cu.Stream) error {
			return s.Fill2D(column(r.buffer(size)), cu.Pattern8(1), 1, size/mib)
		},
		"copy": func(r *rig, s cu.Stream) error {
			return s.Copy2D(column(r.buffer(size)), cu.Plane{Ptr: r.zeros(s, size/mib), Pitch: 1}, 1, size/mib)
		},
		"kernel": func(r *rig, s cu.Stream) error {
			r.hopper(hopStore)(s, r.buffer(size), size, 1, 0, mib/4)
			return nil
		},
		"array": func(r *rig, s cu.Stream) error {
			return s.UploadArray(r.t.Context(), texelAt(r.array("", floatArray(8192, 8192, 0)), 0, 0), make([]byte, 4*8192), texelBox(1, 8192))
		},
		"records of a kernel's reads": func(r *rig, s cu.Stream) error {
			r.hopper(hopLoad)(s, r.zeros(s, 8*size), 8*size, 256, 0, 8<<10)
			return nil
		},
		"records of a copy's reads": func(r *rig, s cu.Stream) error {
			const pitch = 32 << 10
			return s.Copy2D(cu.Plane{Ptr: r.buffer(mib), Pitch: 1}, cu.Plane{Ptr: r.zeros(s, 8*size), Pitch: pitch}, 1, 8*size/pitch)
		},
		"pinned": func(r *rig, _ cu.Stream) error {
			_, err := r.gpu.AllocHost(size, 0)
			return err
		},
		"managed": func(r *rig, _ cu.Stream) error {
			_, err := r.gpu.AllocManaged(size, cu.AttachGlobal)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Cleanup(machine.Pretend(room))
			r := newRig(t)
			s := r.stream("")
			err := touch(r, s)
			if err == nil {
				err = s.Synchronize(t.Context())
			}
			require.ErrorIs(t, err, cu.ErrOutOfMemory)
			requireMentions(t, err, "sim.WithTouchLimit", "CUTWIN_TOUCH_LIMIT", "machine")
			require.Empty(t, r.allFound())

			r.close(r.gpu)
			next := r.on(0, "")
			r.gpu = next.Context()
			r.ok(next.Fill2D(column(r.buffer(room)), cu.Pattern8(1), 1, room/2/mib))
			require.NoError(t, next.Synchronize(t.Context()), "a new context has the room again")
		})
	}
}

func TestPinnedMemoryIsBoundedByTheMachineAlone(t *testing.T) {
	t.Cleanup(machine.Pretend(64 << 30))
	r := newRig(t)
	// Physical memory of the host counts as pinned, and is not real until it is written.
	_, err := r.gpu.NewPhysical(48<<30, cu.PhysicalConfig{Location: cu.OnHost()})
	require.NoError(t, err)
	_, err = r.gpu.NewPhysical(48<<30, cu.PhysicalConfig{Location: cu.OnHost()})
	require.ErrorIs(t, err, cu.ErrOutOfMemory)
	requireMentions(t, err, "CUTWIN_TOUCH_LIMIT")
}

func TestSimulatorsShareTheMachine(t *testing.T) {
	t.Cleanup(machine.Pretend(2 * room))
	touch := func(r *rig) (cu.DevicePtr, error) {
		const size = room * 3 / 2
		s, ptr := r.gpu.DefaultStream(), r.buffer(size)
		r.ok(s.Fill2D(cu.Plane{Ptr: ptr, Pitch: mib}, cu.Pattern8(1), 1, size/mib))
		return ptr, s.Synchronize(t.Context())
	}
	first := newRig(t)
	for range 3 { // what is freed does not count, though Go has yet to collect it
		ptr, err := touch(first)
		require.NoError(t, err)
		first.ok(first.gpu.Free(ptr))
	}
	_, err := touch(first)
	require.NoError(t, err)
	_, err = touch(newRig(t))
	require.ErrorIs(t, err, cu.ErrOutOfMemory)

	for _, limit := range []string{"0", "1GiB"} {
		_, err = touch(newRig(t, fromEnv(map[string]string{"CUTWIN_TOUCH_LIMIT": limit})))
		require.NoError(t, err, "a setting takes the place of the machine's limit")
	}
}

func TestBuffersThatAreBarelyTouchedLeaveTheMachineItsRoom(t *testing.T) {
	t.Cleanup(machine.Pretend(256 * mib))
	r := newRig(t)
	s := r.stream("")
	for range 40 {
		r.ok(s.Fill(r.buffer(32*mib), cu.Pattern8(1), 4))
	}
	require.NoError(t, s.Synchronize(t.Context()))
}
