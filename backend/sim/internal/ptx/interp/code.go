package interp

import (
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/fuse"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
)

// executor runs an instruction for the block's running group.
type executor interface {
	exec(b *block, o *op) error
}

// execFunc is an executor with no state.
type execFunc func(b *block, o *op) error

func (f execFunc) exec(b *block, o *op) error { return f(b, o) }

// op is one dispatch. It fills a cache line.
type op struct {
	fastPath   fastPath
	d, x, y, z ir.Reg // the operands again, for its fast path
	arith      *arith

	executor
	*ir.Op
	site *effect.Instruction // if sinks may hear of it
}

// arith is an instruction that is a pure function of a thread's operands. It is
// computed once if it can be, else by a vector loop, else lane by lane.
type arith struct {
	direct [loopSetCount]vector.Func // the loop, if it is all that varying sources need
	ir.Arith
	kernels [loopSetCount]vector.Kernel
	class   ir.Class // of the result
}

// basicBlock is an ir.Block with its ops bound.
type basicBlock struct {
	ops []op
	ir.Block
	needs []int32     // the hoisted ops whose results it reads
	fused *fuse.Block // nil if no trace can start in it

	// If it ends with a branch round one successor to the other, guards is that one.
	guards      *basicBlock
	guardedSide uint8
	showsOrder  bool
	bare        bool // it has no traces, and needs nothing hoisted
}

// function is an ir.Function with its blocks bound, once a launch has needed it.
type function struct {
	*ir.Function
	blocks  []basicBlock
	hoisted []op
	once    sync.Once
}

// fastPath serves an op's usual case without the call of its
// executor. Where the case does not hold, the executor does the work.
type fastPath uint8

const (
	viaExecutor fastPath = iota
	viaJump
	viaRepeat
	viaBranch
	viaBarrier
	viaMove
	viaRun
	viaShuffle // by literals, with one result
	viaArith   // with one result and up to three sources
)

// loopSet is a choice of vector loops.
type loopSet uint8

const (
	fastestLoops loopSet = iota
	portableLoops
	loopSetCount
)

func (p loopSet) loops() *vector.Set {
	if p == portableLoops {
		return vector.Portable()
	}
	return vector.Fastest()
}
