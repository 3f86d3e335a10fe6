//go:build linux && cgo

package integration

import (
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/entry"
	"github.com/cutwin/cutwin/internal/testlib"
	"github.com/cutwin/cutwin/internal/testlib/linked"
)

func TestMain(m *testing.M) { testlib.Main(m) }

// The tests of this process share one simulator, which reads these when it starts.
var configure = sync.OnceValue(func() error {
	if err := os.Setenv("CUTWIN_DEVICES", "h100,l4,h100"); err != nil {
		return err
	}
	return os.Setenv("CUTWIN_REPORT", os.DevNull)
})

// libcuda returns the path of the library for use in this process.
func libcuda(t testing.TB) string {
	t.Helper()
	require.NoError(t, configure())
	return linked.Libcuda(t)
}

func openLibrary(t testing.TB, library string) cu.Driver {
	t.Helper()
	drv, err := nvidia.Open(nvidia.WithLibrary(library))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, drv.Close()) })
	return drv
}

// must returns a function that gives a call's result, and ends the test on its error.
func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return v
	}
}

func newContext(t testing.TB, drv cu.Driver, ordinal int) (cu.Context, cu.Stream) {
	t.Helper()
	gpu := must(must(drv.Device(ordinal))(t).NewContext(0))(t)
	return gpu, must(gpu.NewStream(cu.StreamConfig{}))(t)
}

func table(t testing.TB) *entry.Table {
	t.Helper()
	return must(entry.Read())(t)
}
