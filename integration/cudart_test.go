//go:build linux && cgo

package integration

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/internal/testlib"
)

const cudartData = "integration/testdata/cudart/"

// runtimeClient returns a program that is linked as conda's are: with versioned symbols, and an RPATH
// that leads to another runtime.
func runtimeClient(t *testing.T) string {
	t.Helper()
	decoy := testlib.C(t, "libcudart.so.13", "-shared", "-fPIC", "-Wl,-soname,libcudart.so.13,--default-symver", cudartData+"decoy.c")
	return testlib.C(t, "client", cudartData+"client.c", decoy, "-pthread", "-ldl", "-Wl,--disable-new-dtags,-rpath,"+filepath.Dir(decoy))
}

func TestRuntime(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		status int
		output string
	}{
		{"launches", 0, `^$`},
		{"starts_on_many_threads", 0, `^$`},
		{"has_two_devices", 0, `^$`},
		{"has_damaged_images", 0, `^(cutwin: .*\n)*$`},
		{"unloads_a_library", 0, `^$`},
		{"has_bad_handles", 0, `^$`},
		{"forks", 0, `^$`},
		{"has_a_stream_for_each_thread", 0, `^$`},
		{"loads_every_library", 0, `^$`},
		{"drops_a_launch", 1, `was not checked: kernel "fill<int>\(int\*\)" never ran: its launch failed with cudaErrorInvalidValue`},
		{"hears_of_a_launch", 0, `^$`},
		{"resets", 0, `^cutwin: leak \(warning\): .*\n.* in call 1 \(cudaMalloc\)`},
		{"calls_what_is_left_out", 0, `^cutwin: cudaGraphicsMapResources is not supported by the simulator\n$`},
		{"waits_for_ever", 1, `(?s)^cutwin: deadlock: cudaFree waits .*\n  cudaFree waits for all work`},
		{"races", 1, `^cutwin: race: .*\n  written by cudaMemsetAsync on .* in call 2 \(cudaMemsetAsync\) at .* in races .*\n  written by cudaMemset on .* in call 3 \(cudaMemset\) at .* in fill_on_own_stream\n`},
	} {
		t.Run(c.name, func(t *testing.T) {
			status, output := cutwinRun(t, "--devices=h100,h100", runtimeClient(t), c.name)
			assert.Equal(t, c.status, status, output)
			assert.Regexp(t, c.output, output)
		})
	}
}

func TestOnlyTheAuditLibraryGetsPastAnRPATH(t *testing.T) {
	t.Parallel()
	status, output := cutwinRun(t, "env", "LD_AUDIT=", runtimeClient(t), "launches")
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "aborted")
}

func TestRunBuildsTheRuntimeForALibraryThatIsAlone(t *testing.T) {
	t.Parallel()
	alone, cache := filepath.Join(t.TempDir(), "simulator.so"), "XDG_CACHE_HOME="+t.TempDir()
	require.NoError(t, os.Symlink(testlib.Libcuda(t), alone))
	run := func(env ...string) (string, error) {
		out, err := testlib.Command(t, env, testlib.Go(t, nil, "./cmd/cutwin"), "run", "--lib", alone, runtimeClient(t), "launches").CombinedOutput()
		return string(out), err
	}
	out, err := run(cache, "CC=false")
	require.Error(t, err)
	assert.Regexp(t, `(?s)only the driver API is served.*It needs a C compiler.*aborted`, out)
	testlib.SlowBuild(t)
	for _, compiler := range []string{"CC=", "CC=false"} {
		assert.Empty(t, must(run(cache, compiler))(t))
	}
}

func TestRunHasCubinsCarryTheirPTX(t *testing.T) {
	t.Parallel()
	_, output := cutwinRun(t, "printenv", "NVCC_APPEND_FLAGS")
	assert.Contains(t, output, "-lineinfo\n")
}

func TestTheReadmesKernelIsCaught(t *testing.T) {
	t.Parallel()
	status, output := cutwinRun(t, testlib.CUDA(t, "race", "-cudart", "shared", "-g", "-lineinfo", "docs/testdata/race.cu"))
	assert.Equal(t, 1, status)
	folder := regexp.MustCompile(`, /.*/race.cu`)
	assert.Equal(t, string(must(os.ReadFile(testlib.Path(t, "docs/testdata/race.txt")))(t)), folder.ReplaceAllString(output, ", race.cu"))
}

func TestRuntimeLinksWhatWasCompiledApart(t *testing.T) {
	t.Parallel()
	// The device would run the machine code, so the PTX serves although it is too new.
	status, output := cutwinRun(t, "--devices=a100", testlib.CUDA(t, "linked", "-cudart", "shared", "-rdc=true",
		"-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=compute_90", cudartData+"caller.cu", cudartData+"callee.cu"))
	assert.Equal(t, 0, status)
	assert.Equal(t, "cudaSuccess, cudaSuccess, 42\n", output)
}

func TestRuntimeAnswers(t *testing.T) {
	t.Parallel()
	for major, flags := range map[string]func(*testing.T) []string{
		"13": func(*testing.T) []string { return []string{"-cudart", "shared"} },
		"12": func(t *testing.T) []string {
			include := testlib.LastHeaders(t)
			return []string{"-cudart", "none", "-I", include, "-Xcompiler", "-D__NV_LEGACY_LAUNCH", "-Xlinker", include + "/../lib/libcudart.so.12"}
		},
	} {
		t.Run(major, func(t *testing.T) {
			program := testlib.CUDA(t, "answers", append(flags(t), "-w", "-arch=compute_90", cudartData+"answers.cu", "-Xlinker", testlib.FindToolkit(t).Stub)...)
			got, _ := testlib.Run(t, testlib.Using(testlib.Libcuda(t), "CUTWIN_DEVICES=h100", "CUTWIN_REPORT="+os.DevNull,
				"LD_AUDIT="+filepath.Join(testlib.Thin(t), "libcutwin-audit.so")), program)
			want := string(must(os.ReadFile(testlib.Path(t, cudartData+"answers."+major+".txt")))(t))
			assert.Empty(t, cmp.Diff(strings.Split(want, "\n"), strings.Split(got, "\n")))
		})
	}
}

// scripts/programs runs all of these algorithms.
func TestThrustAndCUB(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("nvcc is slow on them")
	}
	status, output := cutwinRun(t, "--strict", "--devices=h100", testlib.CUDA(t, "algorithms", "-cudart", "shared", "-arch=compute_80", "-DLIGHT", cudartData+"algorithms.cu"))
	assert.Equal(t, 0, status)
	assert.Regexp(t, `^((thrust|cub)::\w+\n){4}$`, output)
}
