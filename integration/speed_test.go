// Under the race detector sync.Pool drops things on purpose, so allocations mean nothing there.
//go:build linux && cgo && !race

package integration

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/testlib/bare"
)

func TestHotCallsDoNotAllocate(t *testing.T) {
	library := fakeDriver(t)
	gpu, _ := newContext(t, openLibrary(t, library), 0)
	for name, c := range must(bare.HotCalls(library, gpu))(t) {
		assert.True(t, c.Ours(), name)
		assert.Zero(t, testing.AllocsPerRun(1000, func() { c.Ours() }), name)
	}
}

// Arguments that are converted already, with few and short attributes, cross to C in a way of their own.
func TestReusedArgumentsCarryTheSameAttributes(t *testing.T) {
	gpu, s := newContext(t, openLibrary(t, libcuda(t)), 0)
	const ptx = ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u32 a, .param .u64 b) { ret; }"
	f, ptr := must(must(gpu.LoadModule([]byte(ptx)))(t).Function("k"))(t), must(gpu.Alloc(256))(t)
	args := must(cu.NewArgs(uint32(7), ptr))(t)
	config := cu.LaunchConfig{Grid: cu.Dim3{X: 4, Y: 6, Z: 2}, Block: cu.Dim3{X: 3, Y: 5, Z: 7}, SharedBytes: 48}
	require.NoError(t, args.Launch(s, f, config))
	cluster, window := cu.Cluster{X: 2, Y: 1, Z: 2}, cu.AccessPolicyWindow{Base: ptr, Bytes: 256, HitRatio: 0.5, Hit: cu.AccessStreaming}
	for _, config.Attrs = range [][]cu.LaunchAttr{
		{cluster}, {cu.Priority(-1), cluster}, {cluster, cu.Priority(-2)}, {window}, {cluster, window}, {cluster, cu.Priority(-1), cu.SharedCarveout(50)},
		{cu.Cooperative(true)}, {cu.Priority(-1), cu.Cooperative(false)},
	} {
		graph := must(cu.Capture(s, cu.CaptureThreadLocal, func() error { return args.Launch(s, f, config) }))(t)
		node := must(graph.Nodes())(t)[0]
		got := must(node.Params())(t).(cu.KernelNode)
		assert.Equal(t, []any{config.Grid, config.Block, 48, args.Bytes()}, []any{got.Config.Grid, got.Config.Block, got.Config.SharedBytes, got.Args.Bytes()})
		for _, attr := range config.Attrs {
			assert.Equal(t, attr, must(node.Attr(attr.LaunchAttrID()))(t))
		}
	}
	// An overlap shows only in the edge that it makes.
	pair := func(overlap cu.ProgrammaticOverlap, args ...any) cu.Graph {
		config.Attrs = []cu.LaunchAttr{overlap}
		return must(cu.Capture(s, cu.CaptureThreadLocal, func() error {
			return errors.Join(s.Launch(f, config, args...), s.Launch(f, config, args...))
		}))(t)
	}
	exec := must(pair(true, uint32(7), ptr).Instantiate(0))(t)
	require.NoError(t, exec.Update(pair(true, args)))
	require.ErrorIs(t, exec.Update(pair(false, args)), cu.ErrGraphExecUpdateFailure)

	config.Attrs = []cu.LaunchAttr{cu.Cluster{X: 3}}
	require.ErrorContains(t, args.Launch(s, f, config), "cuLaunchKernelEx")
	require.NoError(t, f.Module().Close())
	assert.ErrorIs(t, args.Launch(s, f, config), cu.ErrInvalidHandle)
}
