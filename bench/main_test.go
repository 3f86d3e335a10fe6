package main

import (
	"io"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/bench/internal/everyday"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
)

func TestMain(m *testing.M) {
	if os.Getenv(growthVariable) != "" {
		main()
		return
	}
	m.Run()
}

func runTiny(args ...string) (string, error) {
	var out strings.Builder
	err := run(append([]string{"-tiny", "-pocl=false"}, args...), &out, io.Discard)
	return out.String(), err
}

// cellsOf returns the cells of the row that starts with title, after that title's own.
func cellsOf(t *testing.T, report, title string) []string {
	t.Helper()
	_, rest, ok := strings.Cut(report, "\n| "+title)
	require.True(t, ok, "no row starts with %q in\n%s", title, report)
	row, _, _ := strings.Cut(rest, " |\n")
	return strings.Split(row, " | ")[1:]
}

func TestEveryRowRunsWithoutThePeers(t *testing.T) {
	report, err := runTiny()
	require.NoError(t, err)
	for _, title := range []string{
		"Query", "Write-value", "Launch", "Allocations in", "A batch", "A simulated write", "Simulated copy", "Simulated fill",
		"The eight kernels on one core, checks off", "The eight kernels on one core, checks on", "Loading 1 MB",
		"Simulated copy from pinned", "Simulated copy to pinned", "Shadow memory", "`cudaStreamQuery`", "`cudaLaunchKernel`", "Coverage",
	} {
		cells := cellsOf(t, report, title)
		assert.Regexp(t, `^\d`, cells[3], title)
		assert.Contains(t, []string{"yes", "**no**"}, cells[5], title)
	}
	for _, k := range append(everyday.Tuned().Kernels, everyday.Unseen().Kernels...) {
		assert.Len(t, cellsOf(t, report, k.Name+" ("+k.Kind), len(everydayColumns)-1)
	}
	for _, s := range scalables {
		assert.Regexp(t, `^\d`, cellsOf(t, report, s.title)[3], s.title)
	}

	for _, name := range []string{"gorgonia.org/cu", "PoCL", "Numba"} {
		assert.Contains(t, report, name+" is not installed")
	}
	assert.Equal(t, []string{absent, absent, "≥ 5× the speed", "not measured"}, cellsOf(t, report, "Launch from 64")[2:])
	for _, w := range corpus.Workloads() {
		cells := cellsOf(t, report, w.Name+" ("+w.Kind)
		require.Len(t, cells, len(kernelColumns)-1)
		assert.Regexp(t, `^\d`, cells[1+checkedOnOne], w.Name)
		assert.Equal(t, []string{absent, absent, absent, absent}, cells[1+poclOnOne:], w.Name)
	}
}

func TestRowsPicksGroups(t *testing.T) {
	report, err := runTiny("-rows", "handover,batch")
	require.NoError(t, err)
	assert.Equal(t, 3, strings.Count(report, "\n| "), "a heading and two rows:\n%s", report)
	assert.NotContains(t, report, "not installed")
}

func TestABrokenPeerFailsOnlyItsRows(t *testing.T) {
	report, err := runTiny("-rows", "goroutines,batch", "-gorgonia", "false")
	require.ErrorContains(t, err, "gorgonia.org/cu: false did not say its version")
	assert.Contains(t, report, "The goroutines rows failed")
	assert.Regexp(t, `^\d`, cellsOf(t, report, "A batch")[0])
}

func TestBadFlags(t *testing.T) {
	for args, want := range map[string]string{
		"-rows kernel": `-rows has "kernel": the groups are calls, goroutines,`,
		"-rows=":       `-rows has ""`,
		"kernels":      "pick rows with -rows",
		"-effort -1":   "-effort is -1",
		"-effort NaN":  "-effort is NaN",
	} {
		report, err := runTiny(strings.Fields(args)...)
		require.ErrorContains(t, err, want)
		assert.Empty(t, report)
	}
}

func TestWrongWorkIsAnError(t *testing.T) {
	require.ErrorContains(t, simulate(func(r *rig) { r.expect(r.words(1, 3), 4) }), "is 3, and should be 4")
	require.ErrorContains(t, simulate(func(r *rig) {
		memory := r.words(64, 0)
		check(r.stream().Fill(memory, cu.Pattern32(1), 64))
		check(r.stream().Fill(memory, cu.Pattern32(2), 64))
	}), "the simulator reported")
}

func TestVerdicts(t *testing.T) {
	var r report
	r.ratio("at the bound", 20, "b", 10, timesAtMost(2))
	r.ratio("slow", 2500, "b", 1000, timesAtMost(2))
	r.ratio("fast", 10, "b", 123456, speedAtLeast(5))
	r.ratio("not fast", 4e6, "b", 3e6, speedAtLeast(0.8))
	r.ratio("alone", 999.7, "b", math.NaN(), speedAtLeast(5))
	assert.Equal(t, [][]string{
		{"at the bound", "20 ns", "b", "10 ns", "2× the time", "≤ 2× the time", "yes"},
		{"slow", "2.5 µs", "b", "1 µs", "2.5× the time", "≤ 2× the time", "**no**"},
		{"fast", "10 ns", "b", "123 µs", "12,300× the speed", "≥ 5× the speed", "yes"},
		{"not fast", "4 ms", "b", "3 ms", "0.75× the speed", "≥ 0.8× the speed", "**no**"},
		{"alone", "1 µs", "b", absent, absent, "≥ 5× the speed", "not measured"},
	}, r.targets)
}

func TestGrowthVerdicts(t *testing.T) {
	const mib = 1 << 20
	for _, c := range []struct {
		usual, tenfold cost
		want           string
	}{
		{cost{1, 10 * mib}, cost{11, 100 * mib}, "yes"},
		{cost{1, 0}, cost{10, 5 * mib}, "yes"},
		{cost{1, 10 * mib}, cost{16, 10 * mib}, "**no**"},
		{cost{1, 0}, cost{10, 100 * mib}, "**no**"},
	} {
		assert.Equal(t, c.want, growthCells(c.usual, c.tenfold)[6], c)
	}
}

func TestGeometricMean(t *testing.T) {
	mean := geometricMean([]kernelTimes{{2, 1}, {8, math.NaN()}})
	assert.InDelta(t, 4, mean[0], 1e-9)
	assert.True(t, math.IsNaN(mean[1]))
}
