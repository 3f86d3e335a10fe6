package interp_test

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
	"github.com/cutwin/cutwin/internal/testlib"
)

// survive loads any text and runs its kernels a little. It reports whether one ran.
func survive(t *testing.T, source string) (ran bool) {
	program, err := link(source)
	if err != nil {
		return false
	}
	for _, v := range program.Variables {
		if v.Size > 1<<20 {
			return false
		}
	}
	d := load(t, program)
	mem := pointer(d.alloc(1<<16, false))
	for _, k := range program.Kernels {
		params := []byte(strings.Repeat(string(mem), k.ParamBytes/8+1))
		for _, p := range k.Params {
			if p.Size == 4 {
				copy(params[p.Offset:], []byte{50, 0, 0, 0})
			}
		}
		run, err := interp.Start(d.instance, d, k, interp.Launch{
			Grid: cu.Dim3{X: 2, Y: 1, Z: 1}, Block: cu.Dim3{X: 32, Y: 2, Z: 1}, Params: params, DynamicShared: 512, StepLimit: 3000,
			Watcher: d, Sinks: block.New(block.All, d.report),
		})
		if err != nil {
			continue
		}
		if _, err = run.Step(5000); err != nil {
			var fault *watch.Fault
			require.ErrorAs(t, err, &fault)
			require.Positive(t, fault.Line)
		}
		run.Where()
		ran = true
	}
	return ran
}

func seedSources(t testing.TB) []string {
	sources := []string{randomKernel(1), described, snippet{decls: fibonacci, body: `
		.reg .v2 .b32 v; .reg .b128 q; .local .u32 l[4]; .shared .b64 m; P: .callprototype (.reg .u32 _) _ (.reg .u32 _);
		mov.u64 %d0, fib; call (%r1), %d0, (3), P; mov.b64 v, %d0; mov.b64 %d1, {%h0, %h1, %h2, %h3}; mov.b128 q, {%d0, %d1};
		ld.local.u32 %r0, l[%r1]; alloca.u64 %d2, 8, 16; vadd.u32.u32.u32 %r1, %r0.b1, v.x; barrier.red.popc.u32 %res, %r2, 64, !%p1;
		mbarrier.init.shared.b64 [m], 64; mbarrier.arrive.shared.b64 %d3, [m]; barrier.cluster.arrive; barrier.cluster.wait;
		@%p0 match.all.sync.b64 %r3|%p0, %d0, %r1; T: .branchtargets A, B; brx.idx %r1, T; A: atom.cas.b16 %h0, [%mem], %h1, 2; B:`}.source()}
	sources = append(sources, around(`{ .param .b32 x; .param .b64 y; st.param.b32 [x], r1; call f32, (x); st.param.b64 [y], d1; call f64, (y); }
		mov.b128 q1, {r1, r2, r3, r4}; atom.cas.b128 q1, [mem], q1, q2; mov.b128 {r1, r2, r3, r4}, q1; bfi.b64 d1, d2, d3, 32, 32;
		cp.async.cg.shared.global [s], [mem], 16; ld.shared.v4.u8 {h1, h2, h3, h4}, [s]; cp.async.wait_all; ld.global.s16 d1, [mem];
		cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [s+16], [mem], 32, [s];`))
	for _, c := range corpus.Cases() {
		ptx, err := c.PTX(corpus.Optimized)
		require.NoError(t, err)
		if len(ptx) < 12<<10 {
			sources = append(sources, string(ptx))
		}
	}
	return sources
}

func FuzzLinkAndRun(f *testing.F) {
	for _, source := range seedSources(f) {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) { survive(t, source) })
}

// Swapping whole words gets much further past the parser than flipping bytes does.
func TestMutatedPTXNeverPanics(t *testing.T) {
	word := regexp.MustCompile(`[%$.]?\w+`)
	rng, ran := rand.New(rand.NewPCG(5, 6)), 0
	for _, source := range seedSources(t) {
		words := word.FindAllStringIndex(source, -1)
		for range testlib.Rounds(40) {
			at, with := words[rng.IntN(len(words))], words[rng.IntN(len(words))]
			for tries := 0; tries < 3 && source[with[0]] != source[at[0]]; tries++ {
				with = words[rng.IntN(len(words))]
			}
			if survive(t, source[:at[0]]+source[with[0]:with[1]]+source[at[1]:]) {
				ran++
			}
		}
	}
	require.Greater(t, ran, testlib.Rounds(100))
}
