//go:build linux && cgo

package integration

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/testlib"
)

// process returns the program that runs the TEST of testdata/process that its argument names.
func process(t *testing.T) string {
	t.Helper()
	sources := must(filepath.Glob(testlib.Path(t, "integration/testdata/process/*.c")))(t)
	return testlib.FindToolkit(t).Client(t, "process", append(sources, "integration/testdata/clients/check.c")...)
}

// cutwinRun returns the status of "cutwin run", and all that it wrote.
func cutwinRun(t *testing.T, args ...string) (status int, output string) {
	t.Helper()
	args = append([]string{"run", "--lib", testlib.Thin(t)}, args...)
	cmd := testlib.Command(t, []string{"CUTWIN_REPORT=", "CUTWIN_DEVICES="}, testlib.Go(t, nil, "./cmd/cutwin"), args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		require.ErrorAs(t, err, new(*exec.ExitError))
	}
	return cmd.ProcessState.ExitCode(), string(out)
}

func TestTheProgramKeepsItsSignalsAndTheirStacks(t *testing.T) {
	t.Parallel()
	for _, name := range []string{
		"stack_changes_on_the_main_thread", "stack_changes_on_another_thread", "stack_is_removed_before_each_call",
		"stack_is_removed_with_work_queued", "stack_is_back_for_the_programs_handler", "signal_waits_for_the_program",
	} {
		testlib.Run(t, testlib.Using(testlib.Libcuda(t), "GOGC=10"), process(t), name)
	}
}

func TestRunCountsFindingsWhateverAChildDoes(t *testing.T) {
	t.Parallel()
	own := filepath.Join(t.TempDir(), "own report")
	for _, script := range []string{
		`"$0" race`,
		`CUTWIN_REPORT="$1" "$0" race`,
		`CUTWIN_REPORT=/dev/null "$0" race`,
		`CUTWIN_REPORT="${CUTWIN_REPORT%/*}/./findings" "$0" race`,
		`unset CUTWIN_REPORT; "$0" race`,
		`env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$0" race`,
		`CUTWIN_REPORT= LD_LIBRARY_PATH="$2" "$0" race`,
		`"$0" race_with_no_variables`,
		`"$0" race_then_killed; true`,
		`"$0" leaves_a_race_behind`,
	} {
		status, output := cutwinRun(t, "--checks=race", "sh", "-c", script, process(t), own, filepath.Dir(testlib.Libcuda(t)))
		assert.Equal(t, 1, status, script)
		assert.Contains(t, output, "1 error and 0 warnings (1 race)", script)
		assert.NotContains(t, output, "checked", script)
	}
	assert.Regexp(t, `^{.*"race".*}\n$`, string(must(os.ReadFile(own))(t)))

	cutwinRun(t, "--checks=race", "--report", own, "env", "CUTWIN_REPORT="+own, process(t), "race")
	assert.Regexp(t, `^({.*"race".*}\n){2}$`, string(must(os.ReadFile(own))(t)), "a report that both name gets it once")
}

func TestRunFailsWhatWasNotChecked(t *testing.T) {
	t.Parallel()
	kit := testlib.FindToolkit(t)
	libs := filepath.Dir(filepath.Dir(kit.Stub))
	static := testlib.C(t, "static", "integration/testdata/runtime.c", "-L", libs, "-lcudart_static", "-ldl", "-lrt", "-pthread")
	shared := testlib.C(t, "shared", "integration/testdata/runtime.c", "-L", libs, "-lcudart", "-Wl,--disable-new-dtags,-rpath,"+libs)
	for _, c := range [][]string{
		{`static \(process \d+\) was not checked: .*-cudart shared`, static},
		{`shared \(process \d+\) was not checked: .*NVIDIA's CUDA runtime`, "env", "LD_AUDIT=", shared},
		{`-cudart shared`, "sh", "-c", `"$0" fill && env -i LD_LIBRARY_PATH="$LD_LIBRARY_PATH" "$1" 2>/dev/null`, process(t), static},
		{`no process used the simulator`, process(t)},
		{`no process used the simulator`, "env", "CUDA_VISIBLE_DEVICES=", process(t), "shrugs_off_a_failed_start"},
		{`not checked: its cuInit failed: CUTWIN_STEPS`, "env", "CUTWIN_STEPS=many", process(t), "shrugs_off_a_failed_start"},
		{`not checked to its end`, process(t), "leaves_a_server_behind"},
	} {
		status, output := cutwinRun(t, c[1:]...)
		assert.Equal(t, 1, status, c)
		assert.Regexp(t, c[0], output)
	}

	for _, program := range []string{shared, kit.Client(t, "nvrtc", "integration/testdata/nvrtc.c", "-L", libs, "-lnvrtc", "-Wl,-rpath,"+libs)} {
		status, output := cutwinRun(t, "--strict", program)
		assert.Equal(t, 0, status)
		assert.Empty(t, output)
	}
}

// timelines returns the files of dir, each of which must be a timeline with one fill.
func timelines(t *testing.T, dir string) []string {
	t.Helper()
	paths := must(filepath.Glob(filepath.Join(dir, "*")))(t)
	for _, path := range paths {
		data := must(os.ReadFile(path))(t)
		assert.True(t, json.Valid(data), path)
		assert.Equal(t, 1, strings.Count(string(data), `"ph":"X"`), "%s", data)
	}
	assert.Contains(t, paths, filepath.Join(dir, "t.json"))
	return paths
}

func TestEachProcessKeepsItsTimeline(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := filepath.Join(dir, "t.json")
	for range 2 {
		status, output := cutwinRun(t, "--timeline", path, process(t), "fill")
		assert.Equal(t, 0, status)
		assert.NotContains(t, output, "timelines")
		assert.Len(t, timelines(t, dir), 1)
	}

	_, output := cutwinRun(t, "--timeline", path, "sh", "-c", `"$0" fill; "$0" three_forks_fill; "$0" fill`, process(t))
	assert.Contains(t, output, "5 timelines, one for each process:\n  "+strings.Join(timelines(t, dir), "\n  ")+"\n")

	dir = t.TempDir()
	testlib.Run(t, testlib.Using(testlib.Libcuda(t), "CUTWIN_TIMELINE="+filepath.Join(dir, "t.json")), process(t), "three_forks_fill")
	assert.Len(t, timelines(t, dir), 3, "with no run")
}
