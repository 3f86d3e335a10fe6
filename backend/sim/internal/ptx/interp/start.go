package interp

import (
	"cmp"
	"errors"
	"fmt"
	"hash/maphash"
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/fuse"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
)

type (
	// Launch is what to run.
	Launch = launch.Launch
	// Environment is the memory that it runs in.
	Environment = launch.Environment
	// Images is its textures and surfaces.
	Images = launch.Images
)

// maxSharedBytes bounds a block's shared memory. A card's own limit is the caller's to check.
const maxSharedBytes = 1 << 20

// ErrInvalidLaunch is matched by the error for a Launch that the kernel cannot take.
var ErrInvalidLaunch = errors.New("invalid launch")

const blocksPerSM = 32

// Start begins a launch of one of the program's kernels; no thread runs before
// the first Step. The error is an *ir.UnsupportedError or matches ErrInvalidLaunch.
func Start(in *ir.Instance, env Environment, k *ir.Kernel, l Launch) (*Run, error) {
	if k.Program() != in.Program {
		return nil, fmt.Errorf("%w: kernel %s belongs to another program", ErrInvalidLaunch, k.Name)
	}
	p := k.Plan()
	if p.Err != nil {
		return nil, p.Err
	}
	l.Cluster, l.StepLimit, l.StackLimit = cmp.Or(l.Cluster, k.RequiredCluster), cmp.Or(l.StepLimit, math.MaxInt64), cmp.Or(l.StackLimit, 1024)
	l.Workers, l.SMCount = max(l.Workers, 1), max(l.SMCount, 1)
	if l.Images == nil {
		l.Images = func() Images { return launch.NoImages{} }
	}
	shape := ir.Shape{Grid: l.Grid, Block: l.Block, Cluster: l.Cluster, DynamicShared: l.DynamicShared, ParamBytes: len(l.Params)}
	if err := k.Check(&shape, maxSharedBytes); err != nil {
		return nil, fmt.Errorf("%w of kernel %s: %w", ErrInvalidLaunch, k.Name, err)
	}

	size := cmp.Or(l.Cluster, cu.Dim3{X: 1, Y: 1, Z: 1})
	r := &Run{
		instance: in, kernel: k, plan: p, functions: bind(k), launch: l, loopSet: loopSet(bit(l.Portable)), seed: maphash.MakeSeed(),
		clusterSize: size, blockWarps: alignUp(l.Block.Count(), warpSize) / warpSize,
		sharedBytes: ir.ReservedShared + p.Resources.SharedBytes, params: space.New(syntax.Param, 0, k.ParamBytes),
		clock: l.Clock, heat: fuse.Hot * int(bit(l.Eager)),
	}
	r.memory.Env, r.memory.Launch, r.memory.Signals = env, &r.launch, p.Signals
	copy(r.params.Slice(0, k.ParamBytes), l.Params)
	r.params.Writable, r.launch.Params = false, nil
	if l.DynamicShared > 0 {
		r.sharedBytes = p.DynamicOffset + l.DynamicShared
	}
	l.LayOut(&r.layout, k)
	r.clusters = cu.Dim3{X: r.layout.Tiles.X / size.X, Y: r.layout.Tiles.Y / size.Y, Z: r.layout.Tiles.Z / size.Z}
	r.launch.StepLimit = max(l.StepLimit, min(l.StepLimit, math.MaxInt64>>6)*int64(len(r.layout.Everyone))/int64(r.blockWarps))
	r.total = r.clusters.Count()
	r.capacity = max(l.SMCount*min(ir.WarpsPerSM/len(r.layout.Everyone), blocksPerSM)/size.Count(), 1)
	if l.Cooperative {
		r.capacity, r.memory.Workspace = r.total, space.New(syntax.Global, ir.WorkspaceWindow, 64)
	}
	if l.Shuffle != 0 {
		r.shuffler, r.launch.Workers = l.NewShuffler(), 1
	}
	if l.Sinks == nil {
		r.launch.Extent = nil
	} else if l.Extent != nil {
		r.memory.FindTargets(in, p, &r.params)
	}
	r.pollsShared = slices.ContainsFunc(p.Functions, func(fn *ir.Function) bool { return fn.PollsShared })
	return r, nil
}
