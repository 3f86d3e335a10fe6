package sim_test

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/hopper"
)

// floatKernel wraps a body in which t is the thread, x is t - 37 as a float, and out is the thread's own 16 bytes of zeros.
func floatKernel(body string) []byte {
	return []byte(`.version 8.1
.target sm_90
.address_size 64
.func (.param .b32 r) inverse(.param .b32 v) { .reg .f32 x; ld.param.f32 x, [v]; rcp.rn.f32 x, x; st.param.f32 [r], x; ret; }
.func (.param .b32 r) powf(.param .b32 a, .param .b32 b) { .reg .b32 x; .reg .pred p;
	ld.param.b32 x, [a]; setp.eq.b32 p, x, 0; selp.b32 x, 0x7f800000, x, p; st.param.b32 [r], x; ret; }
.func (.param .align 4 .b8 r[8]) swap(.param .align 4 .b8 v[8]) { .reg .f32 a, b;
	ld.param.f32 a, [v]; ld.param.f32 b, [v+4]; st.param.f32 [r], b; st.param.f32 [r+4], a; ret; }
.entry k(.param .u64 base) {
	.reg .b32 t, i, u, v; .reg .b64 out, first, g; .reg .f32 x, y, z, w; .reg .f64 d; .reg .b16 h, l; .reg .pred p;
	.local .align 8 .b8 slot[8]; .shared .align 16 .b8 tile[16];
	ld.param.u64 first, [base]; mov.u32 t, %tid.x; mad.wide.u32 out, t, 16, first; sub.s32 i, t, 37; cvt.rn.f32.s32 x, i;
	` + body + "\n}")
}

// runFloats returns the findings of kind nan, and the memory, after two launches of 64 threads.
func runFloats(t *testing.T, body string, opts ...sim.Option) ([]sim.Finding, []byte) {
	t.Helper()
	r := newRig(t, opts...)
	m, err := r.gpu.LoadModule(floatKernel(body))
	r.ok(err)
	f, err := m.Function("k")
	r.ok(err)
	s, out := r.stream("s"), r.words("out", make([]uint32, 4*64)...)
	for range 2 {
		r.ok(s.Launch(f, cu.Cover(cu.Dim3{X: 64}, cu.Dim3{X: 64}), out))
	}
	bytes := r.read(s, out, 16*64)
	return r.found(sim.NaN), bytes
}

func TestTheFirstNaN(t *testing.T) {
	const (
		inverse, storeY, storeU, storeH = "rcp.rn.f32 y, x;", "st.global.f32 [out], y;", "st.global.b32 [out], u;", "st.global.b16 [out], h;"
		at37, ofZero                    = `(?s).*thread \(37,0,0\)`, `rcp.rn.f32 of 0 gives \+Inf`
		only37                          = "setp.eq.u32 p, t, 37;"
		halves                          = "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {u, v}, {i, i}, {i}, {u, u};" + storeU
	)
	for name, c := range map[string]struct{ body, want string }{
		"a division":        {"div.rn.f32 y, 0f3FC00000, x; mul.f32 y, y, y; sub.f32 y, y, y;" + storeY, `^an infinity is made from finite values: div.rn.f32 of 1.5 and 0 gives \+Inf` + at37},
		"zero by zero":      {"div.approx.f32 y, x, x;" + storeY, `^a NaN is made from finite values: div.approx.f32 of 0 and 0 gives NaN` + at37},
		"a sum":             {only37 + "selp.f32 y, 0f7F000000, x, p; fma.rn.f32 y, y, 0f3F800000, y;" + storeY, `fma.rn.f32 of 1.7014118e\+38, 1 and 1.7014118e\+38` + at37},
		"a double":          {"cvt.f64.f32 d, x; mul.f64 d, d, 0d7FE0000000000000; st.global.f64 [out], d;", `mul.f64 of -37 and 8.98846567431158e\+307 gives -Inf`},
		"to a float":        {"mov.f64 d, 0d4800000000000000; cvt.rn.f32.f64 y, d;" + storeY, `cvt.rn.f32.f64 of 6.8\d+e\+38`},
		"to a half":         {"mul.f32 y, x, 0f44E10000; cvt.rn.f16.f32 h, y;" + storeH, `cvt.rn.f16.f32 of -66600 gives -Inf`},
		"from an integer":   {"mul.lo.s32 i, i, 1800; cvt.rn.f16.s32 h, i;" + storeH, `cvt.rn.f16.s32 of -66600 gives -Inf`},
		"to a pair":         {"cvt.rn.f16x2.f32 u, 0f47C35000, 0fFF800000;" + storeU, `cvt.rn.f16x2.f32 of 100000 gives \+Inf`},
		"a pair's one half": {"mov.b32 u, 0x7800fc00; add.f16x2 u, u, u;" + storeU, `add.f16x2 of 32768 and 32768 gives \+Inf`},
		"bfloat16":          {"mov.b32 u, 0x3f807f00; mul.bf16x2 u, u, u; mov.b32 {h, l}, u;" + storeH, `mul.bf16x2 of 1.7014118e\+38 and`},
		"an atomic":         {"setp.ge.u32 p, t, 36; @p red.global.add.f32 [first], 0f7F000000;", `an atomic add.f32 of 1.7014118e\+38 and 1.7014118e\+38 gives \+Inf` + at37},
		"a half's atomic":   {"mov.b32 u, 0x78000000; atom.global.add.noftz.f16x2 v, [out], u;", `an atomic add.f16x2 of 32768 and 32768`},
		"a bulk reduction": {only37 + `@!p ret; st.shared.v4.b32 [tile], {0x7f000000, 0, 0, 0}; fence.proxy.async;
			cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [out], [tile], 16; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;`, `a bulk add.f32 of 1.7` + at37},
		"a tensor core":      {only37 + "selp.b32 i, 0x5c00, 0, p; mov.b32 u, 0;" + halves, `product of f16 at row 1, column 1, whose accumulator and greatest factors are 0, 256 and 256, gives \+Inf(?s).*thread \(36,0,0\)`},
		"an absorbed one":    {inverse + "rcp.rn.f32 y, y;" + storeY, ofZero + at37},
		"a sigmoid":          {"mul.f32 y, x, 0fC1000000; ex2.approx.f32 y, y; add.f32 y, y, 0f3F800000; rcp.rn.f32 z, y; div.rn.f32 w, x, y; st.global.v2.f32 [out], {z, w};", ""},
		"a norm's overflow":  {"mul.f32 y, x, 0f5F800000; mul.f32 z, y, y; sqrt.rn.f32 z, z; div.rn.f32 y, y, z;" + storeY, `mul.f32 of -6.8\d+e\+20 and`},
		"a large dividend":   {"mul.f32 y, x, 0fC1000000; ex2.approx.f32 y, y; div.rn.f32 y, 0f7E800000, y;" + storeY, `ex2.approx.f32 of 296 gives`},
		"an exponential":     {inverse + "neg.f32 y, y; ex2.approx.f32 y, y; min.f32 y, y, 0f3F800000;" + storeY, ""},
		"to an integer":      {inverse + "cvt.rzi.s32.f32 u, y;" + storeU, ofZero},
		"to a shuffle":       {inverse + "shfl.sync.bfly.b32 z, y, 1, 31, -1;", ofZero},
		"through the stack":  {inverse + "st.local.f32 [slot+4], y; cvta.local.u64 g, slot; ld.f32 z, [g+4]; st.f32 [out], z;", ofZero},
		"through a call":     {"{ .param .b32 a; .param .b32 r; st.param.f32 [a], x; call (r), inverse, (a); ld.param.f32 y, [r]; }" + storeY, ofZero + `(?s).*in "inverse"`},
		"a library's bits":   {"{ .param .b32 a, b, r; st.param.f32 [a], x; st.param.f32 [b], 0fBF800000; call (r), powf, (a, b); ld.param.f32 y, [r]; }" + storeY, `powf of 0 and -1 gives \+Inf` + at37},
		"in a struct":        {inverse + "{ .param .align 4 .b8 a[8]; .param .align 4 .b8 r[8]; st.param.f32 [a], y; st.param.f32 [a+4], x; call (r), swap, (a); ld.param.f32 y, [r+4]; }" + storeY, ofZero},
		"from infinities":    {only37 + "selp.f32 y, 0fFF800000, x, p; sub.f32 y, y, y;" + storeY, `^a NaN is made from an infinity: sub.f32 of -Inf and -Inf` + at37},
		"only the first":     {inverse + storeY + "\nld.volatile.global.f32 z, [out]; sub.f32 z, z, z; st.global.f32 [out+4], z;", ofZero},
		"a constant":         {only37 + "selp.f32 y, 0fFF800000, x, p; add.f32 y, y, x; max.f32 z, y, x; ex2.approx.f32 w, y; st.global.v4.f32 [out], {y, z, w, x};", ""},
		"a NaN passed on":    {"add.f32 y, x, 0f7FFFFFFF;" + storeY, ""},
		"a masked product":   {"mov.b32 i, 0x3c00; mov.b32 u, 0xfc00;" + halves, ""},
		"not selected":       {inverse + "setp.eq.f32 p, x, 0f00000000; selp.f32 y, x, y, p;" + storeY, ""},
		"branched round":     {inverse + "testp.finite.f32 p, y; @p " + storeY, ""},
		"clamped":            {inverse + "min.f32 z, y, 0f42000000; cvt.sat.f32.f32 w, y; st.global.v2.f32 [out], {z, w};", ""},
		"saturated":          {"mul.f32 y, x, 0f44E10000; cvt.rn.satfinite.e5m2x2.f32 h, y, y;" + storeH, ""},
		"replaced on stack":  {inverse + "st.local.f32 [slot], y; st.local.f32 [slot], x; ld.local.f32 y, [slot];" + storeY, ""},
		"the other of a two": {inverse + "{ .param .align 4 .b8 a[8]; .param .align 4 .b8 r[8]; st.param.f32 [a], y; st.param.f32 [a+4], x; call (r), swap, (a); ld.param.f32 y, [r]; }" + storeY, ""},
	} {
		t.Run(name, func(t *testing.T) {
			found, bytes := runFloats(t, c.body, sim.WithChecks(sim.NaN))
			unasked, want := runFloats(t, c.body)
			assert.Empty(t, unasked, "the check is off by default")
			assert.Equal(t, want, bytes, "the check changes no result")
			if c.want == "" {
				assert.Empty(t, found)
				return
			}
			require.Len(t, found, 1)
			assert.Regexp(t, c.want, found[0].Message)
		})
	}
}

func TestNaNIsAddedToAll(t *testing.T) {
	for checks, want := range map[string]int{"all": 0, "-leak": 0, "all,nan": 1, "nan,all": 1, "NaN": 1, "all,nan,-nan": 0} {
		found, _ := runFloats(t, "rcp.rn.f32 y, x; st.global.f32 [out], y;", sim.FromEnv(func(name string) string { return map[string]string{"CUTWIN_CHECKS": checks}[name] }))
		assert.Len(t, found, want, checks)
	}
}

func TestTheFirstNaNOfAWarpgroup(t *testing.T) {
	const n, one, infinity = 16, 0x3c00, 0x7c00
	r := newRig(t, sim.WithMoreChecks(sim.NaN))
	m, err := r.gpu.LoadModule(hopper.PTX)
	r.ok(err)
	a, b := slices.Repeat([]uint32{one<<16 | one}, n*n/2), slices.Repeat([]uint32{one<<16 | one}, n*n/2)
	a[9*n/2], b[3*n/2] = infinity, one<<16
	r.ok(hopper.Multiply(r.gpu, r.stream("s"), m, r.words("a", a...), r.words("b", b...), r.words("c", make([]uint32, n*n)...), n))
	assert.Regexp(t, `^a NaN is made from an infinity: the matrix product of f16 at row 9, column 3, .* are 0, \+Inf and 0, gives NaN(?s).*thread \(133,0,0\)`, onlyFinding(r, sim.NaN).Message)
}

// A finite result must never be a finding, whatever the library computes on the way to it.
func TestTheFirstNaNOfTheMathLibrary(t *testing.T) {
	toolkit := os.Getenv("CUTWIN_TEST_CUDA")
	if toolkit == "" || testing.Short() {
		t.Skip("it needs nvcc: set CUTWIN_TEST_CUDA")
	}
	// Once inlined, these make some of their results with integer instructions, as the manual says.
	const builtOfBits = `_(pow|fmod|lgamma)$|^double_(acos|asin|cosh|sinh|erfinv|exp2|exp10|expm1)$`
	inputs := [][2]float32{{0, 0}, {0, -1}, {1, 0}, {-1, 0.5}, {-2, 3}, {0.3, 2}, {1e-30, 1e30}, {50, 50}, {-100, 1}, {100, 1}, {1e4, 1e4}, {-1e4, 2}, {3e38, 1}, {-3e38, 1e-38}}
	for _, flag := range []string{"-lineinfo", "-G", "-use_fast_math"} {
		path := filepath.Join(t.TempDir(), "math.ptx")
		out, err := exec.CommandContext(t.Context(), filepath.Join(toolkit, "bin", "nvcc"), "-ptx", "-arch=compute_80", flag, "-o", path, "testdata/math.cu").CombinedOutput()
		require.NoError(t, err, "%s", out)
		ptx, err := os.ReadFile(path)
		require.NoError(t, err)
		var wrong []string
		missed := map[string]bool{}
		for _, in := range inputs {
			r := newRig(t, sim.WithChecks(sim.NaN))
			m, err := r.gpu.LoadModule(ptx)
			r.ok(err)
			all, err := m.Functions()
			r.ok(err)
			s, word := r.stream("s"), r.words("out", 0, 0)
			for _, f := range all {
				before := len(r.found(sim.NaN))
				r.ok(s.Launch(f, cu.Cover(cu.Dim3{X: 1}, cu.Dim3{X: 1}), word, in[0], in[1]))
				result := math.Float64frombits(binary.LittleEndian.Uint64(r.read(s, word, 8)))
				switch found, want := r.found(sim.NaN)[before:], result-result != 0 && !strings.HasPrefix(f.Name(), "mask"); {
				case len(found) > 0 && !want:
					wrong = append(wrong, fmt.Sprintf("%s%v = %v: %s", f.Name(), in, result, strings.Split(found[0].Message, "\n")[0]))
				case len(found) == 0 && want:
					missed[f.Name()] = true
				}
			}
		}
		assert.Empty(t, wrong, flag)
		for name := range missed {
			assert.Regexp(t, builtOfBits, name, "with %s", flag)
			assert.NotEqual(t, "-G", flag, "%s is missed", name)
		}
	}
}
