package sim_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/lcov"
)

// walk loads lines.ptx, and launches its kernel in two blocks of 64 threads for each n.
func walk(r *rig, ns ...int32) {
	ptx, err := os.ReadFile("testdata/lines.ptx")
	r.ok(err)
	m, err := r.gpu.LoadModule([]byte(strings.Replace(string(ptx), `"lines.cu"`, `"testdata/lines.cu"`, 1)))
	r.ok(err)
	f, err := m.Function("walk")
	r.ok(err)
	s, out := r.stream("s"), r.words("out", 0, 0)
	for _, n := range ns {
		r.ok(s.Launch(f, cu.Cover(cu.Dim3{X: 128}, cu.Dim3{X: 64}), out, n))
	}
	r.ok(s.Synchronize(r.t.Context()))
}

// counted returns the counts of the lines of lines.cu that have code and a comment, by the comment.
func counted(t *testing.T, path string) (map[string]uint64, *lcov.File) {
	t.Helper()
	p, err := lcov.ReadFile(path)
	require.NoError(t, err)
	source, err := filepath.Abs("testdata/lines.cu")
	require.NoError(t, err)
	require.Contains(t, p.Files, source)
	assert.Len(t, p.Files, 1, "the toolkit's headers are left out")
	text, err := os.ReadFile(source)
	require.NoError(t, err)
	counts := map[string]uint64{}
	for i, line := range slices.Collect(strings.Lines(string(text))) {
		_, name, named := strings.Cut(line, " // ")
		if n, code := p.Files[source].Lines[i+1]; code && named {
			counts[strings.TrimSpace(name)] = n
		}
	}
	return counts, p.Files[source]
}

func TestCoverageCountsTheThreadsOfEachLine(t *testing.T) {
	for _, schedule := range []sim.Schedule{sim.Late(), sim.Seeded(3)} {
		path := filepath.Join(t.TempDir(), "kernels.lcov")
		r := newRig(t, sim.WithCoverage(path), sim.WithSchedule(schedule))
		walk(r, 5, 6)
		r.close(r.drv)
		counts, file := counted(t, path)
		assert.Equal(t, map[string]uint64{
			"walk": 256, "call": 11, "middle": 11, "inner always": 11, "inner rare": 0, "call apart": 0, "apart": 0, "loop": 33, "idle": 0, "idle body": 0,
		}, counts)
		assert.Equal(t, map[string]lcov.Function{
			"walk": {Line: 18, Count: 256}, "_Z5apartPi": {Line: 14}, "_Z4idleI6__halfEvPT_": {Line: 33},
		}, file.Functions)
	}
}

func TestCoverageIsSavedByAProcessThatNeverCloses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kernels.lcov")
	walk(newRig(t, sim.WithCoverage(path)), 5, 128)
	counts, _ := counted(t, path)
	assert.EqualValues(t, 1, counts["inner rare"])
	assert.EqualValues(t, 128, counts["apart"])
}

func TestCoverageOfSimulatorsAddsUp(t *testing.T) {
	path := filepath.Join(t.TempDir(), "kernels.lcov")
	var all sync.WaitGroup
	for range 4 {
		r := newRig(t, sim.FromEnv(func(name string) string { return map[string]string{"CUTWIN_COVER": path}[name] }))
		all.Go(func() {
			for range 20 {
				walk(r, 8, 8)
			}
			r.close(r.drv)
		})
	}
	all.Wait()
	counts, _ := counted(t, path)
	assert.EqualValues(t, 4*20*2, counts["inner rare"])
}

const linesHead = ".version 8.0\n.target sm_75\n.address_size 64\n"

// runLines runs kernel k in four threads, and returns what it covers.
func runLines(t *testing.T, text string, loads int) (*lcov.Profile, *rig) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "kernels.lcov")
	r := newRig(t, sim.WithCoverage(path))
	for range loads {
		m, err := r.gpu.LoadModule([]byte(linesHead + text))
		r.ok(err)
		f, err := m.Function("k")
		r.ok(err)
		for range 2 {
			r.ok(r.gpu.DefaultStream().Launch(f, cu.Cover(cu.Dim3{X: 4}, cu.Dim3{X: 4})))
		}
	}
	r.close(r.drv)
	p, err := lcov.ReadFile(path)
	require.NoError(t, err)
	return p, r
}

func TestCoverageCountsWhatTheOptimizerDrops(t *testing.T) {
	const loads = 70 // more than a collector keeps
	p, _ := runLines(t, `.entry k() { .reg .b32 t, dead; .reg .pred p;
		.loc 1 1 0
		mov.u32 t, %tid.x; setp.eq.u32 p, t, 0; @p bra SKIP;
		.loc 1 2 0
		mov.u32 dead, 1;
		.loc 1 3 0
		setp.eq.u32 p, t, 9;
		.loc 1 4 0
		@p trap;
		.loc 1 5 0
		bra END;
		.loc 1 6 0
		trap;
	SKIP:
		.loc 1 7 0
		bra END;
	END:
		.loc 1 8 0
		ret; }
		.file 1 "/nowhere/include/k.cuh"`, loads)
	const each = 2 * loads
	assert.Equal(t, map[int]uint64{1: 4 * each, 2: 3 * each, 3: 3 * each, 4: 0, 5: 3 * each, 7: each, 8: 4 * each}, p.Files[filepath.Clean("/nowhere/include/k.cuh")].Lines)
}

func TestCoverageSaysWhenAnImageHasNoLines(t *testing.T) {
	p, r := runLines(t, ".entry k() { ret; } .entry other() { ret; }", 1)
	assert.Equal(t, &lcov.Profile{Unmeasured: map[string]bool{"k": true, "other": true}}, p)
	assert.Equal(t, `coverage leaves out kernel "k" and 1 more: the image has no line information, so compile it with -lineinfo`, r.log())
}

func TestCoverageRefusesAFileThatIsNotItsOwn(t *testing.T) {
	path := filepath.Join(t.TempDir(), "cover.out")
	require.NoError(t, os.WriteFile(path, []byte("mode: set\n"), 0o600))
	for bad, want := range map[string]string{path: "line 1 is not LCOV", t.TempDir(): "not a regular file", filepath.Join(path, "x"): "x"} {
		_, err := sim.New(sim.WithCoverage(bad))
		require.ErrorIs(t, err, cu.ErrInvalidValue)
		require.ErrorContains(t, err, want)
	}
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "mode: set\n", string(text))
}
