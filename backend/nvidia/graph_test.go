//go:build linux && cgo

package nvidia_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
	"github.com/cutwin/cutwin/internal/testlib/linked"
)

func TestMain(m *testing.M) { testlib.Main(m) }

func must[T any](v T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		require.NoError(t, err)
		return v
	}
}

// openLimited opens a driver whose second device cannot share managed memory with the CPU.
// The process has one simulator, so every test must open it this way.
func openLimited(t *testing.T, library string) cu.Context {
	t.Helper()
	profile, path := must(os.ReadFile(testlib.Path(t, "backend/sim/profiles/t4.json")))(t), filepath.Join(t.TempDir(), "limited.json")
	profile = bytes.Replace(profile, []byte(`CONCURRENT_MANAGED_ACCESS": 1`), []byte(`CONCURRENT_MANAGED_ACCESS": 0`), 1)
	require.NoError(t, os.WriteFile(path, profile, 0o600))
	t.Setenv("CUTWIN_DEVICES", "h100,"+path)
	t.Setenv("CUTWIN_REPORT", os.DevNull)
	drv := must(nvidia.Open(nvidia.WithLibrary(library)))(t)
	t.Cleanup(func() { assert.NoError(t, drv.Close()) })
	require.Zero(t, must(must(drv.Device(1))(t).Attribute(cu.AttrConcurrentManagedAccess))(t))
	return must(must(drv.Device(0))(t).NewContext(0))(t)
}

func TestACopyNodeTakesManagedMemoryBesideALimitedDevice(t *testing.T) {
	gpu := openLimited(t, linked.Libcuda(t))
	g, s, buf := must(gpu.NewGraph())(t), gpu.DefaultStream(), must(gpu.AllocManaged(4, cu.AttachGlobal))(t)
	copy(buf.Bytes(), "ab..")
	must(g.Add(cu.LinearCopy(buf.Ptr()+2, buf.Ptr(), 2)))(t)
	require.NoError(t, s.LaunchGraph(must(g.Instantiate(0))(t)))
	require.NoError(t, s.Synchronize(t.Context()))
	assert.Equal(t, "abab", string(buf.Bytes()))
}

// oneAddress is a driver that gives every capture's graph the same address, as one
// may that destroys the graph of a spoiled capture at once.
const oneAddress = `#include <dlfcn.h>
#define REAL_FN(name) ((__typeof__(name) *)dlsym(dlopen(%q, RTLD_NOW), #name))
int cuStreamGetCaptureInfo_v3(void *stream, void *state, void *id, long *graph, void *next, void *data, void *count) {
	int result = REAL_FN(cuStreamGetCaptureInfo_v3)(stream, state, id, graph, next, data, count);
	if (graph)
		*graph = 0x1000;
	return result;
}
int cuStreamGetCaptureInfo_v2(void *stream, void *state, void *id, long *graph, void *next, void *count) {
	return cuStreamGetCaptureInfo_v3(stream, state, id, graph, next, 0, count);
}
`

func TestASpoiledCapturesAddressMayServeAnother(t *testing.T) {
	lib, source := linked.Libcuda(t), filepath.Join(t.TempDir(), "address.c")
	require.NoError(t, os.WriteFile(source, fmt.Appendf(nil, oneAddress, lib), 0o600))
	gpu := openLimited(t, testlib.C(t, "libaddress.so", "-shared", "-fPIC", source, "-Wl,-Bsymbolic,--no-as-needed,-rpath,"+filepath.Dir(lib), lib, "-ldl"))
	first, second := must(gpu.NewStream(cu.StreamConfig{}))(t), must(gpu.NewStream(cu.StreamConfig{}))(t)
	require.NoError(t, first.BeginCapture(cu.CaptureConfig{Mode: cu.CaptureRelaxed}))
	spoiled := must(first.CaptureInfo())(t).Graph
	require.Error(t, first.Synchronize(t.Context()))
	require.NoError(t, second.BeginCapture(cu.CaptureConfig{Mode: cu.CaptureRelaxed}))
	active := must(second.CaptureInfo())(t).Graph
	assert.NotSame(t, spoiled, active)

	_, err := spoiled.Nodes()
	require.ErrorIs(t, err, cu.ErrStreamCaptureInvalidated)
	_, err = first.EndCapture()
	require.ErrorIs(t, err, cu.ErrStreamCaptureInvalidated)
	assert.Same(t, active, must(second.CaptureInfo())(t).Graph)
}

// meddler calls its function when the backend looks inside it.
type meddler struct {
	cu.Node
	meddle func()
}

func (m meddler) As(target any) bool {
	m.meddle()
	return m.Node.As(target)
}

// A card would read freed memory, where cmd/libcuda refuses the handle.
func TestAChildGraphThatEndsDuringACallDoesNotReachTheDriver(t *testing.T) {
	gpu := openLimited(t, linked.Libcuda(t))
	parent, other := must(gpu.NewGraph())(t), must(gpu.NewGraph())(t)
	node := must(parent.Add(cu.ChildNode{Graph: other}))(t)
	dep := meddler{must(other.Add(cu.EmptyNode{}))(t), func() { require.NoError(t, parent.Remove(node)) }}
	_, err := other.Add(must(node.Params())(t), dep)
	var refusal *cu.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, cu.ErrInvalidHandle, refusal.Code)
	assert.Equal(t, "Graph.Add", refusal.Op)
}
