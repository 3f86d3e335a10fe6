package interp

import (
	"fmt"
	"slices"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/fuse"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/imaging"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// program is the interpreter's form of an ir.Program.
type program struct {
	functions []function // by ID

	// The executors of the instructions that many ops share.
	mu        sync.Mutex
	ariths    map[*ir.Arith]*arith
	transfers map[*ir.Transfer]*transfer
}

// bind gives an executor to each op that a kernel can reach, and returns all the program's functions.
func bind(k *ir.Kernel) []function {
	p := ir.Derived(k.Program(), func(from *ir.Program) *program {
		return &program{
			functions: make([]function, len(from.Functions)), ariths: make(map[*ir.Arith]*arith), transfers: make(map[*ir.Transfer]*transfer),
		}
	})
	for _, from := range k.Plan().Functions {
		fn := &p.functions[from.ID]
		fn.once.Do(func() {
			if p.bind(fn, from); !k.Program().Plain {
				fn.chooseFastPaths()
			}
		})
	}
	return p.functions
}

func (p *program) bind(fn *function, from *ir.Function) {
	p.mu.Lock()
	defer p.mu.Unlock()
	total := 0
	for i := range from.Blocks {
		total += len(from.Blocks[i].Ops)
	}
	ops := make([]op, total)
	fn.Function, fn.blocks = from, make([]basicBlock, len(from.Blocks))
	for i := range from.Blocks {
		bb := &fn.blocks[i]
		bb.Block, bb.showsOrder = from.Blocks[i], slices.ContainsFunc(from.Blocks[i].Ops, showsOrder)
		bb.ops, ops = ops[:len(bb.Ops)], ops[len(bb.Ops):]
		for j := range bb.ops {
			o := &bb.ops[j]
			o.Op = &bb.Ops[j]
			o.executor, o.site = p.executorOf(o.Inst), watch.Site(from, o.Op)
			bb.needs = from.Needs(bb.needs, o.Op)
		}
	}
	fn.hoisted = make([]op, len(from.Hoisted))
	for i := range fn.hoisted {
		fn.hoisted[i] = op{Op: &from.Hoisted[i], executor: p.executorOf(from.Hoisted[i].Inst)}
	}
}

var simple = [...]execFunc{
	ir.Move: move, ir.Receive: func(*block, *op) error { return nil }, ir.Alloca: alloca, ir.StackRestore: stackRestore,
	ir.Sleep: sleep, ir.CommitCopies: commitCopies, ir.Jump: jump, ir.Repeat: repeat, ir.Branch: branch, ir.TableBranch: tableBranch,
	ir.Return: ret, ir.Exit: exit, ir.Trap: trap, ir.ClusterArrive: clusterArrive, ir.ClusterWait: clusterWait,
	ir.CommitBulk: commitBulk, ir.FenceProxy: fenceProxy, ir.FenceGlobalProxy: fenceProxy, ir.ReleaseMaps: mapFence(effect.MapReleased),
	ir.PublishMap: mapFence(effect.MapEdited, effect.MapReleased), ir.AcquireMap: mapFence(effect.MapAcquired),
	ir.AwaitGrids: awaitGrids, ir.LaunchDependents: launchDependents,
	ir.FenceBlock: fenceFor(effect.BlockScope, effect.NoFence), ir.FenceCluster: fenceFor(effect.ClusterScope, effect.NoFence),
	ir.FenceDevice: fenceFor(effect.DeviceScope, effect.DeviceFence), ir.FenceSystem: fenceFor(effect.DeviceScope, effect.SystemFence),
}

func cached[I, X any](known map[*I]*X, inst *I, build func(*I) *X) *X {
	x := known[inst]
	if x == nil {
		x = build(inst)
		known[inst] = x
	}
	return x
}

func (p *program) executorOf(inst ir.Inst) executor {
	switch x := inst.(type) {
	case ir.Simple:
		return simple[x]
	case *ir.Arith:
		return cached(p.ariths, x, newArith)
	case ir.ReadClock:
		return readClock(x)
	case *ir.Transfer:
		return cached(p.transfers, x, newTransfer)
	case *ir.Atomic:
		return newAtomic(x)
	case ir.AsyncCopy:
		return asyncCopy(x)
	case *ir.BulkCopy:
		return (*bulkCopy)(x)
	case ir.AwaitBulk:
		return awaitBulk(x)
	case *ir.AsyncStore:
		return (*asyncStore)(x)
	case ir.EditMap:
		return editMap(x)
	case *ir.Product:
		return (*productOp)(x)
	case ir.CommitProducts:
		return &warpOp{finish: commitProducts}
	case ir.AwaitProducts:
		return &warpOp{finish: awaitProducts}
	case ir.AwaitCopies:
		return awaitCopies(x)
	case ir.Mbarrier:
		return newMbarrier(x)
	case ir.SpaceTest:
		return spaceTest(x)
	case *ir.Call:
		return execFunc(call)
	case ir.Barrier:
		return (*barrierOp)(&x)
	case *ir.Warp:
		return newWarp(x)
	case *ir.Matrix:
		return &warpOp{orders: true, finish: (*matrixOp)(x).finish}
	case ir.Sample:
		return (*imageOp)(imaging.Sample(x))
	case *ir.Surface:
		return (*imageOp)(imaging.Access(x))
	case ir.ImageQuery:
		return (*imageOp)(imaging.Query(x))
	case ir.ImageTest:
		return imageTest(x)
	}
	panic(fmt.Sprintf("interp: no executor for %T", inst))
}

func (fn *function) chooseFastPaths() {
	for i := range fn.blocks {
		bb := &fn.blocks[i]
		bb.fused = fuse.NewBlock(fn.Function, &bb.Block)
		bb.bare = bb.fused == nil && bb.needs == nil
		for j := range bb.ops {
			bb.ops[j].chooseFastPath(fn.Function)
		}
		if bb.ops[len(bb.ops)-1].Inst != ir.Branch {
			continue
		}
		for side, s := range bb.Succs {
			if body := &fn.blocks[s]; body.ops[len(body.ops)-1].Inst == ir.Jump && body.Succs[0] == bb.Succs[1-side] {
				bb.guards, bb.guardedSide = body, uint8(side)
			}
		}
	}
}

func (o *op) chooseFastPath(fn *ir.Function) {
	switch x := o.executor.(type) {
	case *arith:
		if n := len(o.Src); len(o.Dst) == 1 && n <= 3 {
			o.fastPath, o.arith = viaArith, x
			o.d, o.x, o.y, o.z = o.Dst[0], o.Src[0], o.Src[1%n], o.Src[2%n]
		}
	case *warpOp:
		if w, ok := o.Inst.(*ir.Warp); ok && w.Shuffle != 0 && len(o.Dst) == 1 {
			lane, okLane := fn.Literal(o.Src[2])
			if clamp, ok := fn.Literal(o.Src[3]); ok && okLane {
				o.fastPath, x.wiring = viaShuffle, w.Shuffle.Uniform(uint32(lane), uint32(clamp))
			}
		}
	case *barrierOp:
		if x.Whole && x.Waits && x.Reduction == "" {
			o.fastPath = viaBarrier
		}
	case *transfer:
		if x.packing == scalar.AsIs && !x.access.Strong && (x.access.Space == syntax.Global || x.access.Space == syntax.Shared) {
			o.fastPath, o.x, o.d = viaRun, o.Src[0], o.Src[len(o.Src)-1]
			if !x.access.Write {
				o.d = o.Dst[0]
			}
		}
	default:
		switch o.Inst {
		case ir.Jump:
			o.fastPath = viaJump
		case ir.Repeat:
			o.fastPath = viaRepeat
		case ir.Branch:
			o.fastPath, o.x = viaBranch, o.Src[0]
		case ir.Move:
			o.fastPath, o.d, o.x = viaMove, o.Dst[0], o.Src[0]
		}
	}
}
