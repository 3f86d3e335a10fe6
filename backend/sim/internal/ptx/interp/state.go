package interp

import (
	"hash/maphash"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/async"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/flow"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/nonfinite"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/register"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/spin"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/cu"
)

// Run is a launch under way. It holds no goroutine between Steps, so it may
// simply be dropped. Only Interrupt may be called concurrently with another method.
type Run struct {
	instance  *ir.Instance
	kernel    *ir.Kernel
	plan      *ir.Plan
	functions []function // by ID
	memory    space.Device
	launch    Launch
	loopSet   loopSet
	seed      maphash.Seed
	shuffler  *launch.Shuffler // nil unless the launch is shuffled

	interrupted atomic.Bool
	triggers    triggers
	fences      [effect.SystemFence + 1]atomic.Bool

	clusters, clusterSize cu.Dim3
	total, capacity       int // in clusters: the grid, and what may be resident
	sharedBytes           int
	layout                launch.Layout
	blockWarps            int
	params                region
	pollsShared           bool
	heat                  int // warps that are pretended, so that tests get traces at once

	workers                   []*worker
	clock                     uint64
	timed, awaitsHost, worked bool
	steps                     int64
	instructions              int64
	reported                  sync.Map // of source lines that read uninitialized memory, and of ops that have touched an unmapped texel

	mu       sync.Mutex // guards the rest during a Step
	budget   int64
	next     int        // the first cluster that has not started
	resident int        // the clusters that are queued or running
	queue    []*cluster // resident, and waiting for a worker
	spare    []*cluster
	polls    bool  // some cluster has waited for another
	epoch    int64 // counts the turns that may have changed memory
	idle     int   // the clusters that were idle for a whole turn in this epoch
	moved    bool  // some turn of this Step was not idle
	err      error
}

// worker is what one goroutine needs to run clusters.
type worker struct {
	run           *Run
	steps, stop   int64
	instructions  int64
	clock         uint64 // the time at which steps was 0
	latest        uint64 // the furthest that a block's clock has got
	timed, worked bool
	counts        ir.Counts // nil unless they are wanted
	spans         space.Cache
	recorder      watch.Recorder
	phased        *watch.Phased // it again, if the launch has phases
	images        Images        // nil until needed
	blamed        map[*op]bool  // the instructions that it has found to read unwritten memory
	unmapped      *op           // the last that it found to touch an unmapped texel
	paths         ir.Paths

	// Scratch space for one op at a time.
	fusing       *fusing
	rows         vector.Rows
	window       vector.Window
	found        []*group
	fragments    []matrix.Reg
	scattering   scattering
	stage, rooms region
	stageOffsets []uint32
	visit        *imageVisit
	wirings      *[warpSize]wiring // by the operand that names the lane
	warpCopy     *warpCopy
	waiters      []effect.Waiter
	used         []effect.Taint
	footprints   []effect.Footprint
	awaited      []*async.Barrier
	lanes        [1]uint32
	staging      [ir.MaxSources + 2]warpValues
}

// cluster is the unit that workers take turns with: a cluster's blocks, or one
// block in a launch without clusters. It goes through a range of the grid in order.
type cluster struct {
	run         *Run
	blocks      []*block
	ids         []cu.Dim3 // of those
	sink        effect.MemorySink
	barrierSink effect.BarrierSink
	mbarriers   async.Barriers
	index, end  int
	current     int // the rank whose turn it is
	id          cu.Dim3
	fresh       bool // its blocks have yet to begin index
	arrivals    bool // some thread has arrived at the cluster's barrier

	// What its threads did in this round. To act is to have an effect outside the cluster.
	polled, polledGlobal, acted, readClock bool
	// The word of global memory at which one thread has made an atomic in this round, and whether a load has then polled it.
	arrivedAt unsafe.Pointer
	givesWay  bool
	// Whether, in any round of this turn, they acted, polled global memory, or used the clock.
	wrote, awaited, timed bool
	wake                  uint64 // the time until which it sleeps

	// The instructions that have read unwritten device memory, by their number in a taint.
	loads       []*op
	loadNumbers map[*op]int
	lastLoad    int

	last       outcome // of its latest turn
	pollRounds int     // the rounds in which it has polled since it last gave way
	quietTurns int
	states     []uint64
	idleSince  int64 // the epoch in which it was last counted as idle
}

// outcome is how a cluster's turn ended.
type outcome uint8

const (
	finished outcome = iota // its range of the grid is done
	paused                  // the worker's quantum is spent
	blocked                 // it waits for another block, or for the host
	idle                    // likewise, and it has changed nothing
)

// block is a thread block, or a tile of the layout. One is reused for many of a grid's blocks in turn.
type block struct {
	running
	loopSet loopSet
	loops   *vector.Set
	plain   bool
	planes  bool // it has several
	fuses   bool // it may run traces
	watched bool // someone is told of its accesses
	warps   int
	xs, ys  []uint32             // each lane's column and row
	extent  affine.Block         // the greatest of those
	temp    [ir.ClassCount]value // the first temporaries, and then the rest
	temps   [ir.ClassCount][]*value
	stock   register.Stock

	run          *Run
	cluster      *cluster
	worker       *worker // whoever has the cluster now
	id           cu.Dim3
	rank         int
	steps, stop  int64
	instructions int64 // not yet added to the worker's
	clock        uint64
	laps         spin.Loops
	prepared     []bool  // for each of the kernel's basic blocks and then of its hoisted ops, whether its constants are computed
	phases       *phases // nil unless the launch tells them apart

	sink        effect.MemorySink // the cluster's, or nil
	access      *effect.Access    // room for what it is told
	unfinished  bool              // the sink has yet to hear that this is done
	unchanged   mask              // room for the lanes of an atomic that changed nothing
	taints      *taints           // nil until its cluster loads undefined bits
	spareTaints *taints
	floats      *nonfinite.Tracker // nil unless the launch has Floats
	storedOut   bool               // it has stored to device memory
	parked      bool               // there is a BarrierSink, and some threads wait at __syncthreads
	lastBarrier int32              // the PTX line of the last __syncthreads that completed

	whole       register.Coverage // of all its threads
	alive       mask
	groups      []*group
	spareGroups []*group
	root        *frame
	spareFrames map[*function][]*frame

	shared       region
	stack        region
	stackOffsets []uint32 // where each lane's part starts
	stackInUse   bool

	multiplying *async.Products // nil until it issues a wgmma
	storing     async.BlockStores

	barriers     [barrierCount]*launch.Barrier
	barriersUsed int  // all from this one on are nil
	inCluster    mask // the threads that have arrived at the cluster's barrier
	party        mask // the threads that take part in a warp-wide op

	batch         batch
	probe         probe
	pending, hits mask
	guard         mask
	keeps         [2]flow.Set // room for keep: the scheduler's, and guarded's
	offsets       []uint32
}

// running is the group that executes now, unpacked.
type running struct {
	group  *group // nil if none is ready
	frame  *frame
	regs   []value
	at     *basicBlock
	rest   []op // what an interrupt has left of it
	active mask

	register.Coverage

	horizon  int32    // where it would catch up with another ready group
	keep     flow.Set // the slots that other threads still need, if diverged
	diverged bool
}

// frame is one call of a function, by some of a block's threads.
type frame struct {
	fn      *function
	regs    []value
	parent  *frame
	site    *op   // the call
	call    int32 // the parent's pc at the call
	resume  int32 // the parent's pc after the call
	depth   int
	threads int // those in it or in its callees

	base, top int // its part of each thread's stack
	charged   int // the stack in use, as StackLimit counts it
}

// state is whether a group can run, or else what it waits for.
type state uint8

const (
	ready   state = iota
	yielded       // it is in a loop, and lets the others run first
	held          // its warp waits for its turn, in a shuffled run
	atWarp
	atWarpgroup
	atCluster
	atBarrier // plus the barrier's number
)

// position is everything about a group but its lanes.
type position struct {
	frame *frame
	pc    int32 // the basic block that it runs next
	state state
	waits *op // where it waits, at the end of the block before pc
}

// group is the threads of a block that are at one position. Each thread is
// free to be anywhere; those that are together are executed together.
type group struct {
	position
	lanes mask
}

const barrierCount = effect.BlockBarriers
