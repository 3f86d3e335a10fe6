//go:build linux && cgo

package integration

import (
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib"
)

// A server that captures again and again must not keep every function that it ever gave a graph.
func TestAGraphsFunctionsAreLetGo(t *testing.T) {
	_, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	counter := func() (func(), weak.Pointer[[4]atomic.Int64]) {
		calls := new([4]atomic.Int64)
		return func() { calls[0].Add(1) }, weak.Make(calls)
	}
	collected := func(p weak.Pointer[[4]atomic.Int64]) func() bool {
		return func() bool {
			runtime.GC()
			return p.Value() == nil
		}
	}
	f, first := counter()
	graph := must(cu.Capture(s, cu.CaptureRelaxed, func() error { return s.HostFunc(f) }))(t)
	exec, node := must(graph.Instantiate(0))(t), must(graph.Nodes())(t)[0]
	g, replaced := counter()
	require.NoError(t, errors.Join(exec.SetParams(node, cu.HostNode{Func: g}), exec.SetParams(node, cu.HostNode{Func: func() {}})))
	require.NoError(t, errors.Join(graph.Close(), s.LaunchGraph(exec), s.Synchronize(t.Context())))
	assert.Eventually(t, collected(replaced), time.Minute, time.Millisecond)
	assert.False(t, collected(first)(), "the executable graph has a reference")
	require.NoError(t, exec.Close())
	assert.Eventually(t, collected(first), time.Minute, time.Millisecond)
}

func TestEdgesThatHaveDataAreListedAndRemoved(t *testing.T) {
	lib := libcuda(t)
	_, s := newContext(t, openLibrary(t, testlib.C(t, "libedgedata.so", "-shared", "-fPIC", fmt.Sprintf("-DREAL=%q", lib),
		"integration/testdata/edgedata.c", "-Wl,-Bsymbolic,--no-as-needed,-rpath,"+filepath.Dir(lib), lib, "-ldl")), 0)
	var nodes []cu.Node
	graph := must(cu.Capture(s, cu.CaptureRelaxed, func() error {
		for range 2 {
			require.NoError(t, s.HostFunc(func() {}))
			nodes = append(nodes, must(s.CaptureInfo())(t).Next...)
		}
		return nil
	}))(t)
	edge := cu.Edge{From: nodes[0], To: nodes[1]}
	assert.True(t, slices.Equal([]cu.Edge{edge}, must(graph.Edges())(t)))
	assert.True(t, slices.Equal(nodes[1:], must(nodes[0].Dependents())(t)))
	assert.True(t, slices.Equal(nodes[:1], must(nodes[1].Dependencies())(t)))
	require.NoError(t, graph.Disconnect(edge))
	assert.Empty(t, must(graph.Edges())(t))
	assert.ErrorIs(t, graph.Disconnect(edge), cu.ErrInvalidValue)
}

func TestADriverThatClosesDuringACaptureKeepsNoPool(t *testing.T) {
	files := func() int { return len(must(filepath.Glob("/proc/self/fd/*"))(t)) }
	_, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	drv := must(nvidia.Open(nvidia.WithLibrary(libcuda(t))))(t)
	pool := must(must(drv.Device(0))(t).NewPool(cu.PoolConfig{Shareable: true}))(t)
	require.NoError(t, must(pool.Export())(t).Close())
	before := files()
	require.NoError(t, s.BeginCapture(cu.CaptureConfig{Mode: cu.CaptureGlobal}))
	require.ErrorIs(t, drv.Close(), cu.ErrStreamCaptureUnsupported)
	assert.Less(t, files(), before, "the pool's shared memory is still open")
	_, err := s.EndCapture()
	require.ErrorIs(t, err, cu.ErrStreamCaptureInvalidated)
}

func TestRacingClosesAreAllRefusedDuringACapture(t *testing.T) {
	drv := openLibrary(t, libcuda(t))
	_, s := newContext(t, drv, 0)
	pool := must(must(drv.Device(0))(t).NewPool(cu.PoolConfig{}))(t)
	require.NoError(t, s.BeginCapture(cu.CaptureConfig{Mode: cu.CaptureGlobal}))
	var closers sync.WaitGroup
	var accepted atomic.Int32
	for range 4 {
		closers.Go(func() {
			for range 500 {
				if !errors.Is(pool.Close(), cu.ErrStreamCaptureUnsupported) {
					accepted.Add(1)
				}
			}
		})
	}
	closers.Wait()
	_, err := s.EndCapture()
	require.ErrorIs(t, err, cu.ErrStreamCaptureInvalidated)
	assert.Zero(t, accepted.Load())
	require.NoError(t, pool.Trim(0))
	require.NoError(t, pool.Close())
}

func TestASecondCloseReturnsOnlyOnceTheChildrenAreClosed(t *testing.T) {
	gpu, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	var events []cu.Event
	for range 20 { // children close in any order, and each buffer waits for the work
		must(gpu.AllocHost(64, 0))(t)
		events = append(events, must(gpu.NewEvent(0))(t))
	}
	release, first := make(chan struct{}), make(chan error)
	require.NoError(t, s.HostFunc(func() { <-release }))
	go func() { first <- gpu.Close() }()
	require.Eventually(t, func() bool {
		_, _, err := gpu.MemInfo()
		return err != nil
	}, time.Minute, time.Millisecond)
	time.AfterFunc(50*time.Millisecond, func() { close(release) })
	require.NoError(t, gpu.Close())
	for _, e := range events {
		_, err := e.Query()
		require.ErrorIs(t, err, cu.ErrInvalidHandle)
	}
	require.NoError(t, <-first)
}

func TestACaptureThatRacesWithItsStreamsCloseEndsWithIt(t *testing.T) {
	gpu, _ := newContext(t, openLibrary(t, libcuda(t)), 0)
	others := goleak.IgnoreCurrent()
	for range 300 {
		s := must(gpu.NewStream(cu.StreamConfig{}))(t)
		var capturers sync.WaitGroup
		for range 4 {
			capturers.Go(func() {
				for !errors.Is(s.BeginCapture(cu.CaptureConfig{Mode: cu.CaptureRelaxed}), cu.ErrInvalidHandle) {
					runtime.Gosched()
				}
			})
		}
		runtime.Gosched()
		require.NoError(t, s.Close())
		capturers.Wait()
	}
	assert.NotContains(t, fmt.Sprint(goleak.Find(others)), "nvidia.newThread", "a capture has kept its thread")
}
