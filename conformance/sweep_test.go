package conformance_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/conformance"
	"github.com/cutwin/cutwin/cu"
)

// sweeps are left out of the tests that run the suite many times.
var sweeps = regexp.MustCompile("^sweep/")

// mistaking is a driver that takes one instruction for another.
func mistaking(pairs ...string) fault {
	return fault{loadModule: func(gpu cu.Context, image []byte, opts []cu.ModuleOption) (cu.Module, error) {
		return gpu.LoadModule([]byte(strings.NewReplacer(pairs...).Replace(string(image))), opts...)
	}}
}

type wrongTiles struct{ cu.Context }

func (c wrongTiles) NewArray(desc cu.ArrayDesc) (cu.Array, error) {
	if desc.Format == cu.FormatFloat16 {
		desc.Format = cu.FormatFloat32
	}
	return c.Context.NewArray(desc)
}

// Each wrong driver makes a mistake that the sweep's own checks catch, and most make another that only a recording does.
func sweepMutants() map[string]struct {
	fault
	fails, differs string
} {
	sampling := func(change func(*cu.TextureDesc, *cu.ViewDesc)) fault { return imageFault{texture: change}.fault() }
	return map[string]struct {
		fault
		fails, differs string
	}{
		"arithmetic/integer":     {mistaking("min.s32 ", "min.u32 ", "shr.s64 ", "shr.u64 "), "min.s32", "shr.s64"},
		"arithmetic/float":       {mistaking("add.rn.f32 ", "add.rz.f32 ", "fma.rm.f64 ", "fma.rz.f64 "), "add.rn.f32", "fma.rm.f64"},
		"arithmetic/approximate": {mistaking("rsqrt.approx.f32 ", "rcp.approx.f32 ", "lg2.approx.f32 ", "lg2.approx.ftz.f32 "), "rsqrt.approx.f32", "lg2.approx.f32"},
		"arithmetic/compare":     {mistaking("setp.neu.f32 ", "setp.ne.f32 ", "setp.le.f16 ", "setp.lt.f16 "), "setp.neu.f32", "setp.le.f16"},
		"arithmetic/convert":     {mistaking("cvt.rn.f32.f64 ", "cvt.rz.f32.f64 ", "cvt.rn.f16.f32 ", "cvt.rz.f16.f32 "), "cvt.rn.f32.f64", "cvt.rn.f16.f32"},
		"arithmetic/video":       {mistaking("vadd4.u32.u32.u32 ", "vadd4.u32.u32.u32.sat ", "vmax2.s32.s32.s32 ", "vmax2.u32.u32.u32 "), "vadd4", "vmax2.s32.s32.s32"},
		"tensor/dense":           {mistaking(".f32.bf16.bf16.", ".f32.f16.f16.", ".s32.s8.u8.", ".s32.u8.u8."), "bf16", "s8.u8"},
		"tensor/sparse":          {mistaking(".f32.bf16.bf16.", ".f32.f16.f16.", "0x44444444", "0xeeeeeeee"), "bf16", "f16.f16"},
		"wgmma/dense":            {mistaking(".f32.bf16.bf16 ", ".f32.f16.f16 "), "bf16", "bf16"},
		"wgmma/sparse":           {mistaking("%r4, 1", "%r4, 0"), "%r4, 1", "%r4, 1"},
		"box/tiled":              {mistaking("[tile+128]", "[tile+0]"), "shared:128", "shared:128"},
		"box/im2col":             {mistaking("[bar], {1, 2}", "[bar], {2, 1}"), "offsets:[1 2]", "offsets:[1 2]"},
		"box/reduce":             {mistaking("::cta.min", "::cta.max"), "min.u32", "min.s32"},
		"texture/addressing": {sampling(func(d *cu.TextureDesc, _ *cu.ViewDesc) {
			if d.Address[0] == cu.AddressMirror {
				d.Address[0] = cu.AddressWrap
			}
		}), "MIRROR, POINT", "MIRROR, LINEAR"},
		"texture/filtering": {sampling(func(d *cu.TextureDesc, _ *cu.ViewDesc) { d.Filter, d.MipFilter = cu.FilterPoint, cu.FilterPoint }), "u8 1D", "mipmap, LINEAR"},
		"texture/views": {sampling(func(_ *cu.TextureDesc, v *cu.ViewDesc) {
			v.Format = map[bool]cu.ViewFormat{false: v.Format, true: cu.ViewBC1}[v.Format == cu.ViewBC4 || v.Format == cu.ViewBC7]
		}), "BC7", "BC4"},
		"sparse/tiles": {fault{newContext: func(dev cu.Device, flags cu.ContextFlags) (cu.Context, error) {
			gpu, err := dev.NewContext(flags)
			return wrongTiles{gpu}, err
		}}, "HALF x1", "HALF x4"},
		"edge/windows": {fault{setAttr: func(s cu.Stream, attr cu.StreamAttr) error {
			w := attr.(cu.AccessPolicyWindow)
			w.Bytes &^= 31
			return s.SetAttr(w)
		}}, "where the maximum is", "33 bytes"},
		"edge/batches": {fault{memOps: func(s cu.Stream, ops []cu.MemOp) error { return s.MemOps(ops[:min(len(ops), 254)]...) }}, "255 writes", "0256 writes"},
	}
}

func TestSweeps(t *testing.T) {
	t.Parallel()
	right := execute(t, conformance.Config{Open: simulator(), Match: sweeps})
	observations, mutants := 0, sweepMutants()
	require.Len(t, mutants, len(right.Cases))
	for _, r := range right.Cases {
		observations += len(r.Answers)
		t.Run(r.Name, func(t *testing.T) {
			require.Equal(t, conformance.Passed, r.Status, r.Message)
			m := mutants[strings.TrimPrefix(r.Name, "sweep/")]
			wrong := execute(t, conformance.Config{Open: m.open, Match: only(r.Name)})
			assert.Equal(t, conformance.Failed, wrong.Cases[0].Status)
			assert.Contains(t, wrong.Cases[0].Message, m.fails)
			wrong.Cases[0].Status = conformance.Passed
			assert.True(t, slices.ContainsFunc(conformance.Diff(right, wrong).Differences, func(d conformance.Difference) bool {
				return strings.Contains(d.Question, m.differs)
			}), "no answer about %s differs", m.differs)
		})
	}
	assert.Greater(t, observations, 10_000)
}

func TestSweepsKeepToWhatACardHas(t *testing.T) {
	t.Parallel()
	r := execute(t, conformance.Config{Open: simulator(sim.WithDevices("t4")), Match: regexp.MustCompile("^sweep/(tensor|arithmetic/approximate|edge)")})
	assert.Equal(t, []int{3, 0, 2}, []int{r.Passed, r.Failed, r.Skipped})
}

func TestSweepsHaveEveryFormThatPtxasTakes(t *testing.T) {
	forms, err := os.ReadFile("ptx/forms.txt")
	require.NoError(t, err)
	accepted, err := os.ReadFile("../backend/sim/internal/ptx/alu/testdata/accepted.txt")
	require.NoError(t, err)
	swept := map[string]bool{}
	for line := range bytes.Lines(forms) {
		swept[string(bytes.Fields(line)[0])] = true
	}
	meaningless := regexp.MustCompile(`^(testp\.f(32|64)|(add|sub|mad)c\..*(sat\.s32|16)) `)
	for line := range bytes.Lines(accepted) {
		require.True(t, swept[string(bytes.Fields(line)[0])] || meaningless.Match(line), "run ptx/forms.sh for %s", line)
	}
}

// One line that a card's compiler refuses would lose a whole sweep.
func TestPtxasTakesTheSweeps(t *testing.T) {
	ptxas := os.Getenv("CUTWIN_TEST_PTXAS")
	if ptxas == "" {
		t.Skip("CUTWIN_TEST_PTXAS names no ptxas")
	}
	modules := map[string]bool{}
	keeping := fault{loadModule: func(gpu cu.Context, image []byte, opts []cu.ModuleOption) (cu.Module, error) {
		modules[string(image)] = true
		return gpu.LoadModule(image, opts...)
	}}
	execute(t, conformance.Config{Open: keeping.open, Match: regexp.MustCompile("^(sweep|health)/")})
	require.NotEmpty(t, modules)
	path := filepath.Join(t.TempDir(), "sweep.ptx")
	for ptx := range modules {
		require.NoError(t, os.WriteFile(path, []byte(ptx), 0o600))
		out, err := exec.CommandContext(t.Context(), ptxas, "-arch=sm_90a", "-o", path+".cubin", path).CombinedOutput()
		assert.NoError(t, err, "%.600s", out)
	}
}
