package sim_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

func nextLine() int {
	_, _, line, _ := runtime.Caller(1)
	return line + 1
}

// onlyFinding waits for all work, and returns the one finding of a kind.
func onlyFinding(r *rig, kind sim.Kind) sim.Finding {
	r.t.Helper()
	_ = r.gpu.Synchronize(r.t.Context()) // which a fault fails
	require.Len(r.t, r.found(kind), 1)
	return r.found(kind)[0]
}

func TestEachSideOfARaceHasItsStack(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report")
	r := newRig(t, sim.FromEnv(func(name string) string { return map[string]string{"CUTWIN_REPORT": path}[name] }))
	x := r.words("x", 0, 0)
	inner := nextLine()
	fill := func() { r.ok(r.stream("s").Fill(x, cu.Pattern32(1), 2)) }
	first := nextLine()
	fill()
	fill()
	f := onlyFinding(r, sim.Race)
	require.Len(t, f.Stacks, 3)
	for i, side := range f.Stacks[:2] {
		assert.Contains(t, f.Message, fmt.Sprintf("submitted at report_test.go:%d (from report_test.go:%d)\n", inner, first+i))
		assert.Equal(t, `submitted cuMemsetD32Async on stream "s"`, side.Action+" "+side.Subject)
		require.Len(t, side.Frames, 2)
		assert.Equal(t, []int{inner, first + i}, []int{side.Frames[0].Line, side.Frames[1].Line})
		assert.Regexp(t, `sim_test.TestEachSideOfARaceHasItsStack .*/report_test.go$`, side.Frames[1].Function+" "+side.Frames[1].File)
	}
	assert.Equal(t, `allocated buffer "x"`, f.Stacks[2].Action+" "+f.Stacks[2].Subject)

	line, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Regexp(t, `^\{"version":1,.*"stacks":\[\{"action":"submitted","subject":".*","frames":\[\{"function":".*","file":".*","line":\d+\}`, string(line))
	var stored sim.Finding
	require.NoError(t, json.Unmarshal(line, &stored))
	assert.Equal(t, f, stored)
}

func TestAFindingThatWasStoredWithNoStacksOpens(t *testing.T) {
	var f sim.Finding
	require.NoError(t, json.Unmarshal([]byte(`{"version":1,"kind":"race","warning":false,"message":"m","labels":["x"]}`), &f))
	assert.Equal(t, sim.Finding{Kind: sim.Race, Message: "m", Labels: []string{"x"}}, f)
}

func TestASlicesLabelNamesThatSlice(t *testing.T) {
	for _, c := range []struct {
		from, words int
		want        string
	}{
		{0, 32, `bytes 0 to 127 of slice "q" in %s "arena"`}, {40, 2, `bytes 32 to 39 of slice "k" in %s "arena"`},
		{8, 2, `bytes 0 to 7 of slice "head" in %s "arena"`}, {31, 2, `bytes 124 to 131 of %s "arena"`},
	} {
		for kind, alloc := range map[string]func(r *rig) (cu.DevicePtr, func(lo, hi int, label string) error){
			"buffer": func(r *rig) (cu.DevicePtr, func(int, int, string) error) {
				b, err := cu.Alloc[uint32](r.gpu, 64)
				r.ok(err)
				r.ok(b.SetLabel("arena"))
				return b.Ptr(), func(lo, hi int, label string) error {
					s, err := b.Slice(lo, hi)
					if lo == 32 {
						s, err = cu.BufferAt[uint32](r.gpu, s.Ptr(), hi-lo)
					}
					r.ok(err)
					return s.SetLabel(label)
				}
			},
			"pinned buffer": func(r *rig) (cu.DevicePtr, func(int, int, string) error) {
				p, err := cu.AllocPinned[uint32](r.gpu, 64, 0)
				r.ok(err)
				r.ok(p.SetLabel("arena"))
				return p.Ptr(), func(lo, hi int, label string) error {
					s, err := p.Slice(lo, hi)
					r.ok(err)
					return s.SetLabel(label)
				}
			},
		} {
			r := newRig(t)
			base, label := alloc(r)
			r.ok(errors.Join(label(0, 32, "q"), label(32, 64, "k"), label(8, 12, "head"), label(40, 44, "gone"), label(40, 44, ""), label(64, 64, "empty")))
			for v := range uint32(2) {
				r.ok(r.stream("s").Fill(base.Add(4*c.from), cu.Pattern32(v), c.words))
			}
			f := onlyFinding(r, sim.Race)
			assert.Contains(t, f.Message, "accesses to "+fmt.Sprintf(c.want, kind)+"\n")
			assert.Equal(t, c.from == 40, f.Names("k"))
			assert.True(t, f.Names("arena"))
		}
	}
}

const reportPTX = `.version 8.0
.target sm_75
.address_size 64
.extern .shared .align 4 .b8 pool[];
.global .b8 _ZN4cuda3std6ignoreE[1];
.entry _ZN2nn4pokeIfEEvPT_(.param .u64 a) { .reg .b64 p; ld.param.u64 p, [a]; st.global.u32 [p], 1; }
.entry share(.param .u32 a) {
	.shared .align 4 .b8 _ZZ5shareE4head[16];
	.shared .align 4 .b8 _ZZ5shareE4tile[64];
	.reg .b32 t, at, v;
	mov.u32 at, pool; mov.u32 at, _ZZ5shareE4head; ld.param.u32 v, [a]; add.u32 at, at, v; mov.u32 t, %tid.x;
	st.shared.u32 [at], t; ld.shared.u32 v, [at]; mov.u32 t, _ZZ5shareE4tile;
	.reg .pred p; setp.eq.u32 p, v, 99; @p trap;
}`

func launchReportKernel(r *rig, name string, config cu.LaunchConfig, arg any) {
	m, err := r.gpu.LoadModule([]byte(reportPTX))
	r.ok(err)
	f, err := m.Function(name)
	r.ok(err)
	r.ok(r.stream("s").Launch(f, config, arg))
}

func TestAWildAddressNamesTheNearestBufferAndItsKernelIsDemangled(t *testing.T) {
	for offset, want := range map[int]string{
		8 + 1<<32: `it is 4294967296 bytes past the end of the nearest, buffer "x"`, -1 << 30: `it is 1073741824 bytes before the nearest, buffer "x"`,
	} {
		r := newRig(t)
		launchReportKernel(r, "_ZN2nn4pokeIfEEvPT_", cu.Cover(cu.Dim3{X: 1}, cu.Dim3{X: 1}), r.words("x", 0, 0).Add(offset))
		f := onlyFinding(r, sim.OutOfBounds)
		assert.Contains(t, f.Message, want+"\n  written by kernel \"nn::poke<float>(float*)\" on")
		assert.Equal(t, []string{"x", "_ZN2nn4pokeIfEEvPT_", "nn::poke<float>(float*)", "nn::poke<float>", "nn::poke", "poke", "s"}, f.Labels)
	}
}

func TestAVariableIsDemangled(t *testing.T) {
	r := newRig(t)
	m, err := r.gpu.LoadModule([]byte(reportPTX + "\n.global .u32 _ZN2nn5countE;"))
	r.ok(err)
	count, err := cu.Global[uint32](r.gpu, m, "_ZN2nn5countE")
	r.ok(err)
	r.ok(errors.Join(count.Fill(r.stream("a"), 1), count.Fill(r.stream("b"), 2)))
	f := onlyFinding(r, sim.Race)
	assert.Contains(t, f.Message, `of variable "nn::count"`)
	assert.Subset(t, f.Labels, []string{"_ZN2nn5countE", "nn::count", "count"})
}

func TestSharedVariablesAreNamed(t *testing.T) {
	for _, device := range []string{"h100", "t4"} {
		for _, c := range []struct {
			offset int32
			kind   sim.Kind
			want   string
		}{
			{12, sim.SharedRace, `bytes 12 to 15 of shared variable "head"`},
			{24, sim.SharedRace, `bytes 8 to 11 of shared variable "tile"`},
			{84, sim.SharedRace, `bytes 4 to 7 of dynamic shared variable "pool"`},
			{112, sim.OutOfBounds, `offset 32 of dynamic shared variable "pool", which has 32 bytes`},
			{-2048, sim.OutOfBounds, `offset -2048 of shared variable "head", which has 16 bytes`},
		} {
			r, config := newRig(t, sim.WithDevices(device)), cu.Cover(cu.Dim3{X: 64}, cu.Dim3{X: 64})
			config.SharedBytes = 32
			launchReportKernel(r, "share", config, c.offset)
			assert.Contains(t, onlyFinding(r, c.kind).Message, c.want)
		}
	}
}
