//go:build linux && cgo

package integration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
)

// fakeDriver builds a driver that does nothing; testdata/fake.c lists the defines.
func fakeDriver(t testing.TB, defines ...string) string {
	t.Helper()
	return testlib.C(t, "libfake.so", append(defines, "-O2", "-shared", "-fPIC", "integration/testdata/fake.c")...)
}

func TestOpenSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		library string
		want    error
		advice  string
	}{
		"no library":    {filepath.Join(t.TempDir(), "libcuda.so.1"), nvidia.ErrNoDriver, "install NVIDIA's driver"},
		"not a library": {testlib.Path(t, "go.mod"), nvidia.ErrNoDriver, "go.mod"},
		"not a driver":  {"libm.so.6", nvidia.ErrNoDriver, "has no cuInit"},
		"no path":       {"", cu.ErrInvalidValue, "not a library's path"},
		"NUL in path":   {"libm.so.6\x00", cu.ErrInvalidValue, "not a library's path"},
		"stub":          {fakeDriver(t, "-DINIT=34"), cu.ErrStubLibrary, "LD_LIBRARY_PATH"},
		"no device":     {fakeDriver(t, "-DINIT=100"), cu.ErrNoDevice, "nvidia-smi"},
		"mismatch":      {fakeDriver(t, "-DINIT=803"), cu.ErrSystemDriverMismatch, "libfake.so"},
		"CUDA 11":       {fakeDriver(t, "-DVERSION=11080"), cu.ErrCallRequiresNewerDriver, "is for CUDA 11.8: install one for CUDA 12.0"},
	} {
		t.Run(name, func(t *testing.T) {
			drv, err := nvidia.Open(nvidia.WithLibrary(c.library))
			assert.Nil(t, drv)
			require.ErrorIs(t, err, c.want)
			assert.ErrorContains(t, err, c.advice)
		})
	}
}

func TestOpenOnTheToolkitsStub(t *testing.T) {
	t.Parallel()
	_, err := nvidia.Open(nvidia.WithLibrary(testlib.FindToolkit(t).Stub))
	require.ErrorIs(t, err, cu.ErrStubLibrary)
}

func TestOpenSaysWhichLibraryAnswered(t *testing.T) {
	t.Parallel()
	testlib.Libcuda(t) // the linked functions lie in no library
	for _, want := range []nvidia.Library{{Path: libcuda(t), Simulated: true}, {Path: fakeDriver(t)}} {
		var got nvidia.Library
		require.True(t, openLibrary(t, want.Path).As(&got))
		assert.Equal(t, want, got)
	}
}

func TestBadSettingFailsOpen(t *testing.T) {
	t.Parallel()
	stdout, stderr := testlib.Run(t, testlib.Using(testlib.Libcuda(t), "CUTWIN_DEVICES=h9000"), openHost(t, nil), "libcuda.so.1")
	assert.Contains(t, stdout, "CUDA_ERROR_INVALID_VALUE")
	assert.Contains(t, stderr, `CUTWIN_DEVICES="h9000"`)
}

func openHost(t *testing.T, env []string, flags ...string) string {
	t.Helper()
	return testlib.Go(t, env, append(flags, "./integration/testdata/hosts/open")...)
}

func TestProgramStartsWithNoDriver(t *testing.T) {
	t.Parallel()
	missing := filepath.Join(t.TempDir(), "libcuda.so.1")
	t.Run("bound at start", func(t *testing.T) {
		stdout, _ := testlib.Run(t, nil, openHost(t, nil, "-ldflags=-w -linkmode=external -extldflags=-Wl,-z,now"), missing)
		assert.Contains(t, stdout, nvidia.ErrNoDriver.Error())
	})
	t.Run("without cgo", func(t *testing.T) {
		stdout, _ := testlib.Run(t, nil, openHost(t, []string{"CGO_ENABLED=0"}), missing)
		assert.Contains(t, stdout, nvidia.ErrNoCgo.Error())
		assert.Contains(t, stdout, "CGO_ENABLED=1")
	})
}

func TestNothingIncludesTheToolkit(t *testing.T) {
	t.Parallel()
	for _, dir := range []string{"backend/nvidia", "internal/capi", "internal/capi/process"} {
		for _, path := range must(filepath.Glob(testlib.Path(t, dir+"/*.*")))(t) {
			assert.Empty(t, matches(`(#include\s*[<"]cuda|-lcuda\b)`, string(must(os.ReadFile(path))(t))), path)
		}
	}
}

// The fake's first version of the function answers "not supported", as a driver's does.
func TestWriteValueIsTheSecondVersion(t *testing.T) {
	t.Parallel()
	_, s := newContext(t, openLibrary(t, fakeDriver(t)), 0)
	require.NoError(t, s.MemOps(cu.Write32(4096, 1)))
}

func TestGoHostIsStillPreempted(t *testing.T) {
	t.Parallel()
	stdout, _ := testlib.Run(t, testlib.Using(testlib.Libcuda(t)), openHost(t, nil), "libcuda.so.1")
	assert.Equal(t, "collected\n", stdout)
}

func TestTheFirstOpenHasTheDriversLog(t *testing.T) {
	t.Parallel()
	_, stderr := testlib.Run(t, testlib.Using(testlib.Libcuda(t)), openHost(t, nil), "libcuda.so.1")
	assert.Regexp(t, `the driver's log: .*no device 99`, stderr)
}
