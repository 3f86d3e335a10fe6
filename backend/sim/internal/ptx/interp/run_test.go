package interp_test

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// stepWhile steps until the status is another, and returns that.
func stepWhile(t *testing.T, run *interp.Run, status interp.Status, budget int64) interp.Status {
	t.Helper()
	for range 100_000 {
		got, err := run.Step(budget)
		require.NoError(t, err)
		if got != status {
			return got
		}
	}
	require.FailNow(t, "the status never changes", "%v", status)
	return status
}

func TestSpinningUntilTheHostWrites(t *testing.T) {
	for name, body := range map[string]string{
		"every thread": `W: ld.volatile.u32 %res, [%mem]; setp.eq.u32 %p0, %res, 0; @%p0 bra W;`,
		"with backoff": `mov.u32 %r0, 8; W: nanosleep.u32 %r0; shl.b32 %r0, %r0, 1; min.u32 %r0, %r0, 4096; ` +
			`atom.or.b32 %res, [%mem], 0; setp.eq.u32 %p0, %res, 0; @%p0 bra W;`,
		"one for the block": `.shared .u32 s; setp.eq.u32 %p1, %r2, 0; W: @%p1 ld.acquire.sys.u32 %r0, [%mem]; ` +
			`@%p1 st.shared.u32 [s], %r0; bar.sync 0; ld.shared.u32 %res, [s]; bar.sync 0; setp.eq.u32 %p0, %res, 0; @%p0 bra W;`,
		"three flags in turn": `mov.u32 %r0, 0; W: add.u32 %r0, %r0, 1; rem.u32 %r0, %r0, 3; mad.wide.u32 %d0, %r0, 4, %mem; ` +
			`ld.volatile.u32 %res, [%d0]; setp.eq.u32 %p0, %res, 0; @%p0 bra W;`,
	} {
		for _, budget := range []int64{1, 1 << 20} {
			t.Run(name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) { spinAndRelease(t, snippet{grid: 150, body: body}.stage(t), budget) })
			})
		}
	}
}

func spinAndRelease(t *testing.T, st *staged, budget int64) {
	st.options.Workers, st.options.SMCount, st.options.StepLimit = 2, 1, 400_000
	run, err := st.start(st.launch)
	require.NoError(t, err)
	require.Equal(t, interp.Spinning, stepWhile(t, run, interp.Progress, budget))
	for range 20 { // which would pass the step limit, if spinning counted
		status, err := run.Step(budget)
		require.NoError(t, err)
		require.Equal(t, interp.Spinning, status)
	}
	at, ok := run.Where()
	require.True(t, ok)
	require.Equal(t, 10, at.Line)

	atomic.StoreUint32(&st.words(st.mem)[0], 7)
	require.Equal(t, interp.Done, stepWhile(t, run, interp.Progress, budget*100))
	for _, got := range st.words(st.out) {
		require.EqualValues(t, 7, got)
	}
	_, ok = run.Where()
	require.False(t, ok)
}

func TestStepIsBounded(t *testing.T) {
	for name, s := range map[string]snippet{
		"a long thread": {block: 32, body: `L: add.u32 %res, %res, 1; bra L;`},
		"a large grid":  {block: 32, grid: 100_000},
	} {
		st := s.stage(t)
		run, err := st.start(st.launch)
		require.NoError(t, err)
		for i := range int64(3) {
			status, err := run.Step(1000)
			require.NoError(t, err)
			require.Equal(t, interp.Progress, status, name)
			require.InDelta(t, (i+1)*1000*32, run.Instructions(), 100*32*float64(i+1), name)
		}
	}
}

// steppedDevice stops every few instructions, so that any state a Step loses is missed.
type steppedDevice struct {
	*device
	interrupts bool
}

func (d steppedDevice) Launch(c corpus.Launch) error {
	run, err := d.start(c)
	for status := interp.Progress; err == nil && status != interp.Done; {
		if d.interrupts && run.Instructions() < 1<<17 {
			run.Interrupt()
		}
		status, err = run.Step(97)
	}
	return err
}

func TestCorpusInShortSteps(t *testing.T) {
	for _, c := range corpus.Cases() {
		t.Run(c.Name, func(t *testing.T) {
			t.Parallel()
			ptx, err := c.PTX(corpus.Optimized)
			require.NoError(t, err)
			d := newDevice(t, string(ptx))
			d.options.Workers = 2
			require.NoError(t, c.Run(steppedDevice{device: d}))
			d = newDevice(t, string(ptx))
			d.watch()
			require.NoError(t, c.Run(steppedDevice{device: d, interrupts: true}), "with interrupts")
			require.Empty(t, d.findings)
		})
	}
}

// interrupter interrupts a run at its first access to device memory.
type interrupter struct {
	*device
	run *interp.Run
}

func (d *interrupter) Span(addr uint64, want launch.Want) (uint64, []byte, *atomic.Bool, bool) {
	d.run.Interrupt()
	return d.device.Span(addr, want)
}

func TestAnInterruptEndsAStepAfterOneInstruction(t *testing.T) {
	const adds = "red.global.add.u32 [%mem], 1; red.global.add.u32 [%mem], 1; red.global.add.u32 [%mem], 1;"
	for body, threads := range map[string]uint32{adds: 64, "setp.ge.u32 %p0, %r2, 40; @%p0 bra over;" + adds + "over:": 40} {
		st := snippet{grid: 2, body: body}.stage(t)
		d := &interrupter{device: st.device}
		var err error
		d.run, err = interp.Start(st.instance, d, st.program.Kernel("k"), interp.Launch{
			Grid: cu.Dim3(line(2)), Block: cu.Dim3(line(64)), Params: slices.Concat(st.launch.Args...),
		})
		require.NoError(t, err)
		for i := range uint32(3) {
			status, err := d.run.Step(math.MaxInt32)
			require.NoError(t, err)
			require.Equal(t, interp.Progress, status)
			require.Equal(t, (i+1)*threads, st.words(st.mem)[0])
		}
		require.Equal(t, interp.Done, stepWhile(t, d.run, interp.Progress, math.MaxInt32))
		require.Equal(t, 6*threads, st.words(st.mem)[0])
	}
}

func BenchmarkSmallLaunch(b *testing.B) {
	st := snippet{block: 32}.stage(b)
	st.options.Workers = 8
	b.ReportAllocs()
	for b.Loop() {
		if err := st.Launch(st.launch); err != nil {
			b.Fatal(err)
		}
	}
}

func TestWhereInAnEndlessLoop(t *testing.T) {
	st := snippet{grid: 3, body: "bar.sync 0;\nL: add.u32 %res, %res, 1; bra L;"}.stage(t)
	run, err := st.start(st.launch)
	require.NoError(t, err)
	for _, budget := range []int64{1000, 1, 1 << 18} {
		_, err := run.Step(budget)
		require.NoError(t, err)
		at, ok := run.Where()
		require.True(t, ok)
		require.Equal(t, 11, at.Line)
	}
}

// The first block counts its polls in memory, so it is never idle.
func TestShortStepsStarveNoBlock(t *testing.T) {
	st := snippet{grid: 2, body: `setp.ne.u32 %p0, %r0, 0; @%p0 st.volatile.u32 [%mem], 1;
		W: red.add.u32 [%mem+4], 1; ld.volatile.u32 %res, [%mem]; setp.eq.u32 %p0, %res, 0; @%p0 bra W;`}.stage(t)
	run, err := st.start(st.launch)
	require.NoError(t, err)
	require.Equal(t, interp.Done, stepWhile(t, run, interp.Progress, 10))
}

// BenchmarkThreads shows that time and memory for each thread stay level as a grid grows.
func BenchmarkThreads(b *testing.B) {
	for _, blocks := range []int{400, 4000, 40000} {
		b.Run(fmt.Sprint(256*blocks), func(b *testing.B) {
			st := snippet{grid: blocks, block: 256, body: `.shared .u32 s[256]; mov.u32 %r0, s; mad.lo.u32 %r3, %r2, 4, %r0; st.shared.u32 [%r3], %t;
				bar.sync 0; mad.lo.s32 %r3, %r2, -4, %r0; ld.shared.u32 %res, [%r3+1020];`}.stage(b)
			st.watch()
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, st.Launch(st.launch))
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*256*blocks), "ns/thread")
		})
	}
}

func TestALongBlockLeavesTheRestOfItsRunToOtherWorkers(t *testing.T) {
	d := newDevice(t, gridKernel(`mov.u32 v, 1; setp.ne.u32 p, %ctaid.x, 0; @p bra E;
		W: ld.global.u32 a, [base+128]; setp.eq.u32 p, a, 0; @p bra W; E:`))
	d.options.Workers, d.options.StepLimit = 2, 1<<25
	_, err := d.fill(line(60), line(32))
	require.NoError(t, err)
}

func TestALoadThatGoesRoundTheCachesIsAPoll(t *testing.T) {
	for _, address := range []string{"mov.u64 d, base;", "and.b32 a, %tid.x, 1; mad.wide.u32 d, a, 4, base;", "mad.wide.u32 d, %tid.x, 4, base;"} {
		d := newDevice(t, gridKernel(`mov.u32 v, 1; setp.ne.u32 p, %ctaid.x, 0; @p bra E;`+address+`
			W: ld.global.cg.u32 a, [d+128]; setp.eq.u32 p, a, 0; @p bra W; E:`))
		d.options.StepLimit = 1 << 22
		_, err := d.fill(line(2), line(32))
		require.NoError(t, err, address)
	}
}
