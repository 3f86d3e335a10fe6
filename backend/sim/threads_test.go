package sim_test

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// threadKernel has a thread's index in %t, %b and %i, and the words of x and y with index %i at %xi and %yi.
func (r *rig) threadKernel(body string) cu.Function {
	m, err := r.gpu.LoadModule([]byte(`.version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 x, .param .u64 y) {
.reg .pred %p<4>; .reg .b32 %t, %b, %i, %v, %w; .reg .b64 %x, %y, %xi, %yi, %a;
mov.u32 %t, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %i, %ntid.x; mad.lo.u32 %i, %i, %b, %t;
ld.param.u64 %x, [x]; ld.param.u64 %y, [y]; mad.wide.u32 %xi, %i, 4, %x; mad.wide.u32 %yi, %i, 4, %y;
` + body + "\nret; }"))
	r.ok(err)
	f, err := m.Function("k")
	r.ok(err)
	return f
}

func (r *rig) zeroWords(n int) cu.DevicePtr {
	ptr, err := r.gpu.Alloc(4 * n)
	r.ok(err)
	r.ok(r.gpu.DefaultStream().Fill(ptr, cu.Pattern32(0), n))
	return ptr
}

// runThreads runs a kernel on zeros, and returns its buffers.
func (r *rig) runThreads(body string, blocks, threads int, attrs ...cu.LaunchAttr) (x, y cu.DevicePtr) {
	x, y = r.zeroWords(blocks*threads+64), r.zeroWords(blocks*threads+64)
	s := r.gpu.DefaultStream()
	r.ok(s.Launch(r.threadKernel(body), cu.LaunchConfig{Grid: cu.Dim3{X: blocks}, Block: cu.Dim3{X: threads}, Attrs: attrs}, x, y))
	r.ok(s.Synchronize(r.t.Context()))
	return x, y
}

func TestLitmusShapesAtEachScope(t *testing.T) {
	t.Parallel()
	// Thread 0 runs the first part, and one other thread the second.
	shapes := map[string]struct {
		first, second string
		// needs says how far the scope must reach: to the other thread, not at all, or further than any does.
		needs int
	}{
		"message passing": {
			"st.u32 [%x], 1; st.release.S.u32 [%y], 1;", "W: ld.acquire.S.u32 %v, [%y]; setp.eq.u32 %p1, %v, 0; @%p1 bra W; ld.u32 %v, [%x];", 1,
		},
		"message passing with fences": {
			"st.u32 [%x], 1; fence.acq_rel.S; st.relaxed.sys.u32 [%y], 1;",
			"W: ld.relaxed.sys.u32 %v, [%y]; setp.eq.u32 %p1, %v, 0; @%p1 bra W; fence.acq_rel.S; ld.u32 %v, [%x];", 1,
		},
		"message passing with a plain flag": {"st.u32 [%x], 1; fence.sc.S; st.u32 [%y], 1;", "ld.u32 %v, [%y]; fence.sc.S; ld.u32 %w, [%x];", 2},
		"store buffering":                   {"st.relaxed.S.u32 [%x], 1; ld.relaxed.S.u32 %v, [%y];", "st.relaxed.S.u32 [%y], 1; ld.relaxed.S.u32 %v, [%x];", 1},
		"store buffering with plain words":  {"st.u32 [%x], 1; fence.sc.S; ld.u32 %v, [%y];", "st.u32 [%y], 1; fence.sc.S; ld.u32 %v, [%x];", 2},
		"a lock":                            {lockedIncrement("A"), lockedIncrement("B"), 1},
		"two loads":                         {"ld.relaxed.S.u32 %v, [%x];", "ld.u32 %v, [%x]; st.u32 [%x+4], %v;", 0},
	}
	for name, shape := range shapes {
		for reach, scope := range []string{"cta", "cluster", "gpu", "sys"} {
			// The other thread is in the same warp, block, cluster and grid.
			for i, other := range []int{1, 32, 64, 128} {
				body := fmt.Sprintf("setp.eq.u32 %%p0, %%i, %d; @%%p0 bra SECOND; setp.ne.u32 %%p0, %%i, 0; @%%p0 ret; %s ret; SECOND: %s", other, shape.first, shape.second)
				r := newRig(t)
				r.runThreads(strings.ReplaceAll(body, ".S", "."+scope), 4, 64, cu.Cluster{X: 2})
				want := shape.needs == 2 || shape.needs == 1 && reach < i-1
				assert.Equal(t, want, len(r.found(sim.GlobalRace)) > 0, "%s, .%s, with thread %d", name, scope, other)
			}
		}
	}
}

// Block 0 reads a word, and block 2 overwrites it. In block 1, one lane sees the first flag and another raises the second.
func TestAFlagPassesOnWhatAShuffleBroughtItsLane(t *testing.T) {
	t.Parallel()
	const body = `setp.eq.u32 %p0, %b, 1; @%p0 bra RELAY; setp.ne.u32 %p0, %t, 0; @%p0 ret; setp.eq.u32 %p0, %b, 2; @%p0 bra LAST;
		ld.u32 %v, [%x]; st.u32 [%x+4], %v; st.relaxed.gpu.u32 [%y], 1; ret;
		LAST: ld.relaxed.gpu.u32 %v, [%y+4]; setp.eq.u32 %p1, %v, 0; @%p1 bra LAST; st.u32 [%x], 5; ret;
		RELAY: mov.u32 %w, 0; setp.eq.u32 %p0, %t, 7; @%p0 ld.relaxed.gpu.u32 %w, [%y]; shfl.sync.idx.b32 %v, %w, 7, 31, -1;
		setp.eq.u32 %p1, %v, 0; @%p1 bra RELAY; setp.eq.u32 %p0, %t, 0; @%p0 st.relaxed.gpu.u32 [%y+4], %v;`
	for text, want := range map[string]int{body: 0, strings.Replace(body, "shfl.sync.idx.b32 %v, %w, 7, 31, -1", "selp.u32 %v, %w, 1, %p0", 1): 1} {
		r := newRig(t)
		r.runThreads(text, 3, 32)
		assert.Len(t, r.found(sim.GlobalRace), want)
	}
}

func lockedIncrement(label string) string {
	return label + `: atom.acquire.S.cas.b32 %v, [%y], 0, 1; setp.ne.u32 %p1, %v, 0; @%p1 bra ` + label + `;
		ld.u32 %v, [%x]; add.u32 %v, %v, 1; st.u32 [%x], %v; st.release.S.u32 [%y], 0;`
}

func TestStoresThatDifferCountOnceTheyAreRead(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		then func(r *rig, s cu.Stream, x, y cu.DevicePtr)
		want int
	}{
		"nothing":        {func(*rig, cu.Stream, cu.DevicePtr, cu.DevicePtr) {}, 0},
		"a download":     {func(r *rig, s cu.Stream, x, _ cu.DevicePtr) { r.read(s, x, 16) }, 1},
		"the words near": {func(r *rig, s cu.Stream, x, _ cu.DevicePtr) { r.read(s, x, 8); r.read(s, x.Add(12), 8) }, 0},
		"a copy":         {func(r *rig, s cu.Stream, x, y cu.DevicePtr) { r.ok(s.Copy(y, x, 64)) }, 1},
		"a fill first":   {func(r *rig, s cu.Stream, x, _ cu.DevicePtr) { r.ok(s.Fill(x, cu.Pattern32(0), 4)); r.read(s, x, 16) }, 0},
		"a kernel": {func(r *rig, s cu.Stream, x, y cu.DevicePtr) {
			r.ok(s.Launch(r.threadKernel("ld.u32 %v, [%xi]; st.u32 [%yi], %v;"), cu.Cover(cu.Dim3{X: 8}, cu.Dim3{X: 8}), x, y))
		}, 1},
	} {
		r := newRig(t)
		x, y := r.runThreads("st.u32 [%x+8], %b;", 2, 1)
		c.then(r, r.gpu.DefaultStream(), x, y)
		r.ok(r.gpu.Synchronize(t.Context()))
		assert.Len(t, r.found(sim.GlobalRace), c.want, name)
	}
}

func TestARunSaysWhenItForgetsStoresThatDiffer(t *testing.T) {
	t.Parallel()
	const words = 4096
	r := newRig(t)
	f, x, s := r.threadKernel("shr.u32 %v, %i, 1; mad.wide.u32 %a, %v, 4, %x; st.u32 [%a], %i;"), r.zeroWords(3*words), r.gpu.DefaultStream()
	for part := range 3 {
		assert.Empty(t, r.log())
		r.ok(s.Launch(f, cu.Cover(cu.Dim3{X: 2 * words}, cu.Dim3{X: 256}), x.Add(4*words*part), x))
		r.ok(s.Synchronize(t.Context()))
	}
	assert.Contains(t, r.log(), "more than 8192 words of a buffer")
}

func TestBlocksOnSeveralCoresMayStoreOneValue(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	x, _ := r.runThreads("and.b32 %v, %i, 4095; mad.wide.u32 %a, %v, 4, %x; add.u32 %v, %v, 1; st.u32 [%a], %v;", 2048, 64)
	r.read(r.gpu.DefaultStream(), x, 4*4096)
	assert.Empty(t, r.found(sim.GlobalRace))
}

func TestTheFirstAndLastOfTenMillionThreadsRace(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a large launch")
	}
	t.Parallel()
	const blocks, threads = 10_000, 1000
	r := newRig(t)
	r.runThreads(fmt.Sprintf("st.global.u32 [%%xi], %%i; setp.eq.u32 %%p0, %%i, %d; @%%p0 ld.global.u32 %%v, [%%x];", blocks*threads-1), blocks, threads)
	found := r.found(sim.GlobalRace)
	require.Len(t, found, 1)
	assert.Contains(t, found[0].Message, "written by block (0,0,0), thread (0,0,0)")
	assert.Contains(t, found[0].Message, "read by block (9999,0,0), thread (999,0,0)")
	assert.Empty(t, r.log())
}

func TestARunSaysWhenItAssumesOrderWithinALaunch(t *testing.T) {
	if testing.Short() {
		t.Skip("it is a large launch")
	}
	t.Parallel()
	// Each thread raises a flag of its own, and reads what lies behind that of the block before.
	const chain = `st.global.u32 [%xi], 1; fence.acq_rel.gpu; st.relaxed.gpu.global.u32 [%yi], 1; setp.lt.u32 %p0, %b, FIRST; @%p0 ret;
		W: ld.relaxed.gpu.global.u32 %v, [%yi+-1024]; setp.eq.u32 %p1, %v, 0; @%p1 bra W; ld.global.u32 %v, [%xi+-1024];`
	for first, want := range map[string]bool{"1": false, "199": true} {
		r := newRig(t)
		r.runThreads(strings.Replace(chain, "FIRST", first, 1), 200, 256)
		assert.Empty(t, r.found(sim.GlobalRace))
		assert.Equal(t, want, strings.Contains(r.log(), "more words than are followed"), "clocks that explain accesses are kept: %s", r.log())
	}
}

func TestFlagsInGlobalMemoryOrderSharedMemoryWhateverIsChecked(t *testing.T) {
	t.Parallel()
	r := newRig(t, sim.WithChecks(sim.SharedRace))
	r.runThreads(`.shared .u32 s; setp.eq.u32 %p0, %t, 0; @%p0 st.shared.u32 [s], 1; @%p0 st.volatile.u32 [%y], 1;
		W: ld.volatile.u32 %v, [%y]; setp.eq.u32 %p1, %v, 0; @%p1 bra W; ld.shared.u32 %v, [s]; st.u32 [%xi], %v;`, 1, 64)
	assert.Empty(t, r.findings)
}

func TestARaceThroughAPointerFromMemoryIsFound(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.runThreads(`ld.global.u32 %v, [%xi+4]; mad.wide.u32 %a, %i, 8, %y; st.global.u64 [%a], %xi; ld.global.u64 %a, [%a]; st.global.u32 [%a], %v;`, 1, 32)
	assert.Len(t, r.found(sim.GlobalRace), 1)
}

func TestASeedPermutesBlocksAndWarps(t *testing.T) {
	t.Parallel()
	const ticket = "and.b32 %v, %t, 31; setp.eq.u32 %p0, %v, 0; @%p0 atom.add.u32 %v, [%y], 1; mad.wide.u32 %a, %v, 4, %x; @%p0 st.u32 [%a], %i;"
	for name, c := range map[string]struct {
		body            string
		blocks, threads int
	}{
		"blocks":              {ticket, 4, 32},
		"warps":               {ticket, 1, 128},
		"warps past barriers": {"bar.sync 0;" + ticket + "bar.sync 0;", 1, 128},
		"the sides of a branch": {`setp.eq.u32 %p0, %t, 0; @%p0 st.volatile.u32 [%y], 1;
			setp.eq.u32 %p0, %t, 32; @%p0 ld.volatile.u32 %v, [%y]; @%p0 st.u32 [%x], %v;`, 1, 64},
	} {
		order := func(seed uint64) string {
			r := newRig(t, sim.WithSchedule(sim.Seeded(seed)))
			x, _ := r.runThreads(c.body, c.blocks, c.threads)
			require.Empty(t, r.findings)
			return string(r.read(r.gpu.DefaultStream(), x, 16))
		}
		orders := map[string]bool{}
		for seed := range uint64(8) {
			orders[order(seed)] = true
		}
		assert.Greater(t, len(orders), 1, name)
		once := order(3)
		assert.Equal(t, once, order(3), "%s: a seed replays", name)
	}
}

func TestShuffledBlocksMayWaitForEarlierOnes(t *testing.T) {
	t.Parallel()
	r := newRig(t, sim.WithSchedule(sim.Seeded(1)))
	_, y := r.runThreads(`mov.u32 %v, 0; setp.eq.u32 %p0, %b, 0; @%p0 bra GO;
		W: ld.relaxed.gpu.u32 %v, [%yi+-4]; setp.eq.u32 %p1, %v, 0; @%p1 bra W; GO: add.u32 %v, %v, 1; st.relaxed.gpu.u32 [%yi], %v;`, 300, 1)
	assert.EqualValues(t, 300, binary.LittleEndian.Uint32(r.read(r.gpu.DefaultStream(), y.Add(4*299), 4)))
}

// BenchmarkShadowOfALaunch gives the bytes that the check of a launch allocates, for each byte that it follows.
func BenchmarkShadowOfALaunch(b *testing.B) {
	const blocks, threads = 8192, 256
	for name, body := range map[string]string{
		"own words":       "ld.global.u32 %v, [%xi]; st.global.u32 [%xi], %v;",
		"scattered words": "mul.lo.u32 %v, %i, 7919; and.b32 %v, %v, 0x1fffff; mad.wide.u32 %a, %v, 4, %x; st.global.u32 [%a], %v;",
		"past a barrier":  "st.global.u32 [%xi], %i; bar.sync 0; xor.b32 %v, %i, 32; mad.wide.u32 %a, %v, 4, %x; ld.global.u32 %v, [%a];",
	} {
		b.Run(name, func(b *testing.B) {
			allocated := func(opt sim.Option) float64 {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				newRig(b, opt).runThreads(body, blocks, threads)
				runtime.ReadMemStats(&after)
				return float64(after.TotalAlloc - before.TotalAlloc)
			}
			for b.Loop() {
				b.ReportMetric((allocated(nil)-allocated(sim.WithoutChecks(sim.GlobalRace)))/(4*blocks*threads), "B/B")
			}
		})
	}
}
