package testlib

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Toolkit is the parts of a CUDA toolkit that tests use.
type Toolkit struct {
	// Include is the folder of cuda.h, and Stub the libcuda.so that is only for linking.
	Include, Stub string
}

// FindToolkit returns the toolkit at CUTWIN_TEST_CUDA. It skips the test only if
// that is unset.
func FindToolkit(t testing.TB) Toolkit {
	t.Helper()
	const variable = "CUTWIN_TEST_CUDA"
	return Toolkit{Include: headers(t, variable), Stub: find(t, variable, "targets/*/lib/stubs/libcuda.so", "lib*/stubs/libcuda.so")}
}

// NVCC returns the compiler of that toolkit, and skips as [FindToolkit] does.
func NVCC(t testing.TB) string {
	t.Helper()
	return find(t, "CUTWIN_TEST_CUDA", "bin/nvcc")
}

// OldestHeaders returns the folder of cuda.h in the CUDA 12.0 at CUTWIN_TEST_CUDA12. It
// skips the test only if that is unset.
func OldestHeaders(t testing.TB) string {
	t.Helper()
	return headers(t, "CUTWIN_TEST_CUDA12")
}

// LastHeaders returns the folder of cuda.h in the last CUDA 12, at CUTWIN_TEST_CUDA12_LAST. It skips
// the test only if that is unset.
func LastHeaders(t testing.TB) string {
	t.Helper()
	return headers(t, "CUTWIN_TEST_CUDA12_LAST")
}

// CUDA builds a program with the nvcc at CUTWIN_TEST_CUDA, which runs in the module's root.
func CUDA(t testing.TB, file string, args ...string) string {
	t.Helper()
	return build(t, file, nil, []string{NVCC(t)}, args)
}

func headers(t testing.TB, variable string) string {
	t.Helper()
	return filepath.Dir(find(t, variable, "targets/*/include/cuda.h", "include/cuda.h"))
}

func find(t testing.TB, variable string, patterns ...string) string {
	t.Helper()
	home := os.Getenv(variable)
	if home == "" {
		t.Skip(variable + " names no toolkit")
	}
	for _, pattern := range patterns {
		if found, _ := filepath.Glob(filepath.Join(home, pattern)); len(found) > 0 {
			return found[0]
		}
	}
	require.FailNow(t, "incomplete toolkit", "%s has none of %q", home, patterns)
	return ""
}

// Client builds a C program as a user would: against cuda.h, and linked with -lcuda.
func (k Toolkit) Client(t testing.TB, file string, sources ...string) string {
	t.Helper()
	return C(t, file, append(sources, "-isystem", k.Include, "-L", filepath.Dir(k.Stub), "-lcuda", "-pthread", "-ldl")...)
}
