//go:build linux && cgo

package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/blas"
	"github.com/cutwin/cutwin/conformance"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
	"github.com/cutwin/cutwin/internal/testlib/linked"
	"github.com/cutwin/cutwin/internal/thin"
)

// conform runs the suite through the cgo backend. Some cases measure free memory, so
// its callers do not run beside other tests. Probes check nothing and take long.
func conform(t *testing.T, library string) {
	t.Helper()
	var names []string
	for _, c := range conformance.Cases() {
		if !c.IsProbe() {
			names = append(names, regexp.QuoteMeta(c.Name))
		}
	}
	conformance.Run(t, conformance.Config{
		Open:  func() (cu.Driver, error) { return nvidia.Open(nvidia.WithLibrary(library)) },
		Match: regexp.MustCompile("^(" + strings.Join(names, "|") + ")$"),
	})
}

func TestSuiteThroughC(t *testing.T) {
	t.Run("with cuBLAS", func(t *testing.T) {
		linked.Load(t, filepath.Join(testlib.Thin(t), thin.Links()["libcublas.so"]))
		_, s := newContext(t, openLibrary(t, libcuda(t)), 0)
		require.NoError(t, must(blas.New(s))(t).Close(), "or its cases would be skipped")
		require.NoError(t, s.Close())
	})
	conform(t, libcuda(t))
}

// oldDriver builds a library that says CUDA 12.0, and has only those functions of
// cmd/libcuda that a driver of that version has.
func oldDriver(t *testing.T) string {
	t.Helper()
	source := fmt.Appendf(nil, `#include <dlfcn.h>
static void *real;
__attribute__((constructor)) static void load(void) { real = dlopen(%q, RTLD_NOW | RTLD_LOCAL); }
int cuDriverGetVersion(int *version) { *version = %d; return 0; }
#define FORWARD(name) \
	static void (*find_##name(void))(void) { return dlsym(real, #name); } \
	void name(void) __attribute__((ifunc("find_" #name)));
`, libcuda(t), oldestCUDA)
	for _, e := range table(t).Entries {
		if e.Since <= oldestCUDA && e.Symbol != "cuDriverGetVersion" {
			source = fmt.Appendf(source, "FORWARD(%s)\n", e.Symbol)
		}
	}
	path := filepath.Join(t.TempDir(), "old.c")
	require.NoError(t, os.WriteFile(path, source, 0o600))
	return testlib.C(t, "libold.so", "-shared", "-fPIC", path, "-ldl")
}

// This also holds each case to naming the CUDA version that it needs.
func TestSuiteOnTheOldestDriver(t *testing.T) {
	library := oldDriver(t)
	gpu, s := newContext(t, openLibrary(t, library), 0)
	err := gpu.SetFlags(cu.ContextSchedSpin)
	require.ErrorIs(t, err, cu.ErrNotSupported)
	require.ErrorContains(t, err, "this driver (CUDA 12.0) lacks the function, which needs CUDA 12.1")

	// It cannot say what a kernel takes, so an argument that is missing must not be a wild pointer.
	store := must(must(gpu.LoadModule(must(os.ReadFile(testlib.Path(t, "conformance/ptx/kernels.ptx")))(t)))(t).Function("store"))(t)
	word, got := must(cu.Alloc[uint32](gpu, 1))(t), []uint32{1}
	require.NoError(t, word.Upload(t.Context(), s, got))
	require.NoError(t, s.Launch(store, cu.Cover(cu.Dim3{X: 1}, cu.Dim3{X: 1}), word))
	require.NoError(t, word.Download(t.Context(), s, got))
	require.Zero(t, got[0])

	t.Run("suite", func(t *testing.T) {
		testlib.SlowBuild(t)
		conform(t, library)
	})
}

// Under this experiment the runtime checks every store of a pointer, and each that crosses to C.
func TestLaunchesKeepToTheRulesOfCgo(t *testing.T) {
	testlib.SlowBuild(t)
	t.Parallel()
	host := testlib.Go(t, []string{"GOEXPERIMENT=cgocheck2"}, "./integration/testdata/hosts/launch")
	stdout, _ := testlib.Run(t, testlib.Using(testlib.Libcuda(t)), host, "conformance/ptx/kernels.ptx")
	require.Equal(t, strings.Repeat("[1 4000000000000000 3 4 5 40000000 3f800000 7]\n", 2), stdout)
}
