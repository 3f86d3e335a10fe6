package sim_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

const imageHead = ".version 9.3\n.target sm_75\n.address_size 64\n"

// padding makes a module long enough for its kernels to be read at their first use.
var padding = strings.Repeat("// { \"\n", 10<<10)

func plainContext(t testing.TB) cu.Context {
	t.Helper()
	drv, err := sim.New()
	require.NoError(t, err)
	t.Cleanup(func() { _ = drv.Close() })
	dev, err := drv.Device(0)
	require.NoError(t, err)
	gpu, err := dev.PrimaryContext()
	require.NoError(t, err)
	return gpu
}

// runOnWords runs one thread of a kernel on some words, and returns what they then are.
func runOnWords(t *testing.T, gpu cu.Context, m cu.Module, name string, words ...uint32) ([]uint32, error) {
	t.Helper()
	f, err := m.Function(name)
	require.NoError(t, err)
	buf, err := cu.Alloc[uint32](gpu, len(words))
	require.NoError(t, err)
	s := gpu.DefaultStream()
	require.NoError(t, buf.Upload(t.Context(), s, words))
	if err := s.Launch(f, cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 1}}, buf); err != nil {
		return nil, err
	}
	return words, buf.Download(t.Context(), s, words)
}

// What ptxas 13.0 fuses was read from its machine code for sm_80 and sm_90.
func TestProductsAreFusedWherePtxasFusesThem(t *testing.T) {
	gpu := plainContext(t)
	// a*b is 1 + 2^-11 + 2^-24, which rounds to d. c is -d.
	const a, d, rest = 1 + 0x1p-12, 1 + 0x1p-11, 0x1p-24
	for body, want := range map[string]float32{
		"mul.f32 t, a, b; add.f32 r, t, c;":                                         rest,
		"mul.f32 t, a, b; add.sat.f32 r, c, t;":                                     rest,
		"mul.f32 t, a, b; sub.f32 r, t, d;":                                         rest,
		"mul.f32 t, a, b; sub.f32 r, d, t;":                                         -rest,
		"mul.ftz.f32 t, a, b; add.ftz.f32 r, t, c;":                                 rest,
		"mul.f32 t, a, b; neg.f32 u, t; mov.b32 t, u; add.f32 r, t, d;":             -rest,
		"mul.f32 a, a, b; mov.f32 b, 0.0; add.f32 r, a, c;":                         rest,
		"mul.f32 t, a, b; bar.sync 0; unused: add.f32 r, t, c;":                     rest,
		"mul.f32 t, a, b; @q add.f32 r, t, c;":                                      rest,
		"mul.f32 t, a, b; add.f32 u, t, c; add.f32 r, t, c; add.f32 r, r, u;":       2 * rest,
		"mul.f32 t, a, b; mul.f32 u, b, a; sub.f32 r, t, u;":                        rest,
		"mul.f32 t, a, b; add.f32 r, t, c; mov.f32 t, d; st.global.f32 [p], t;":     rest,
		"mul.f32 t, a, b; mul.f32 u, b, a; sub.f32 r, t, u; add.f32 u, t, c;":       -rest,
		"mul.rn.f32 t, a, b; add.f32 r, t, c;":                                      0,
		"mul.f32 t, a, b; add.rn.f32 r, t, c;":                                      0,
		"mul.ftz.f32 t, a, b; add.f32 r, t, c;":                                     0,
		"mul.f32 t, a, b; abs.f32 u, t; add.f32 r, u, c;":                           0,
		"mul.f32 t, a, b; add.f32 r, t, c; st.global.f32 [p], t;":                   0,
		"mov.f32 t, d; @q mul.f32 t, a, b; add.f32 r, t, c;":                        0,
		"mul.f32 t, a, b; @q bra on; bar.sync 0; on: add.f32 r, t, c;":              0,
		"mul.f32 t, a, b; add.f32 r, t, c; @q bra on; on: st.global.f32 [p], t;":    0,
		"mul.f32 t, a, b; again: add.f32 r, t, c; bar.sync 0; @!q bra again;":       0,
		"mul.f32 t, a, b; add.f32 r, t, c; @!q mov.f32 t, d; st.global.f32 [p], t;": 0,
	} {
		m, err := gpu.LoadModule([]byte(imageHead + `.entry k(.param .u64 io) { .reg .u64 p; .reg .f32 a, b, c, d, t, u, r; .reg .pred q;
			ld.param.u64 p, [io]; ld.global.v4.f32 {a, b, c, d}, [p]; setp.gt.f32 q, a, 0.0; ` + body + " st.global.f32 [p+12], r; ret; }"))
		require.NoError(t, err, body)
		got, err := runOnWords(t, gpu, m, "k", math.Float32bits(a), math.Float32bits(a), math.Float32bits(-d), math.Float32bits(d))
		require.NoError(t, err, body)
		assert.Equal(t, math.Float32bits(want), math.Float32bits(math.Float32frombits(got[3])), body)
	}
}

func TestKernelsOfLargeModulesAreReadAtTheirFirstUse(t *testing.T) {
	gpu := plainContext(t)
	const text = imageHead + `.global .u64 slot;
.func (.param .u32 y) twice(.param .u32 x) { .reg .u32 v; ld.param.u32 v, [x]; add.u32 v, v, v; st.param.u32 [y], v; ret; }
.entry broken(.param .u64 io) { /* } */
	no.such.instruction;
}
.entry own(.param .u64 io) {
	.global .u32 kept = 7; .reg .u64 p; .reg .u32 v;
	ld.param.u64 p, [io]; ld.global.u32 v, [kept]; st.global.u32 [p], v; ret;
}
.entry takes(.param .u64 io) { .reg .u64 f; .pragma "}"; mov.u64 f, twice; st.global.u64 [slot], f; ret; // }
}
.entry calls(.param .u64 io) {
	.reg .u64 p, f; .reg .u32 v; ld.param.u64 p, [io]; ld.global.u32 v, [p]; ld.global.u64 f, [slot];
	{ .param .u32 %P<2>; shape: .callprototype (.param .u32 _) _ (.param .u32 _);
	st.param.u32 [%P0], v; call (%P1), f, (%P0), shape; ld.param.u32 v, [%P1]; }
	st.global.u32 [p], v; ret;
}
`
	_, err := gpu.LoadModule([]byte(text))
	require.ErrorIs(t, err, cu.ErrInvalidPTX, "a small module is checked whole")
	_, err = gpu.LoadModule([]byte(imageHead + ".extern .func absent(); .entry k() { call absent; }" + padding))
	require.ErrorIs(t, err, cu.ErrInvalidPTX, "so is one that lacks a definition")

	m, err := gpu.LoadModule([]byte(text + padding))
	require.NoError(t, err)
	calls, err := m.Function("calls")
	require.NoError(t, err)
	_, err = calls.Attribute(cu.FuncRegisters) // which compiles it before the kernel that takes the address
	require.NoError(t, err)
	for _, step := range []struct {
		name string
		want uint32
	}{{"own", 7}, {"takes", 21}, {"calls", 42}} {
		got, err := runOnWords(t, gpu, m, step.name, 21)
		require.NoError(t, err, step.name)
		assert.Equal(t, step.want, got[0], step.name)
	}
	_, err = runOnWords(t, gpu, m, "broken", 0)
	require.ErrorIs(t, err, cu.ErrInvalidPTX)
	assert.ErrorContains(t, err, "line 7, column 2")
}

// BenchmarkLoadLargeModule loads 200 MB of PTX and runs one of its 4,000 kernels.
func BenchmarkLoadLargeModule(b *testing.B) {
	body := strings.Repeat("\tmad.lo.s32 \t%r1, %r1, %r1, %r1;\n\tld.global.nc.u32 \t%r2, [%rd1+8];\n", 750)
	image := []byte(imageHead)
	for i := 0; len(image) < 200e6; i++ {
		image = fmt.Appendf(image, ".entry k%d() {\n.reg .b32 %%r<3>; .reg .b64 %%rd<2>;\nret;\n%s}\n", i, body)
	}
	gpu := plainContext(b)
	b.SetBytes(int64(len(image)))
	for b.Loop() {
		m, err := gpu.LoadModule(image)
		require.NoError(b, err)
		f, err := m.Function("k7")
		require.NoError(b, err)
		require.NoError(b, gpu.DefaultStream().Launch(f, cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 1}}))
		require.NoError(b, m.Close())
	}
}
