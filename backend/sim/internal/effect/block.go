package effect

import (
	"fmt"
	"strings"

	"github.com/cutwin/cutwin/cu"
)

// AccessKind is how a thread accesses memory.
type AccessKind uint8

// The kinds of access.
const (
	Load AccessKind = iota
	Store
	StrongLoad      // volatile, relaxed or acquire
	StrongStore     // volatile, relaxed or release; or an exchange whose result is dead
	ReadModifyWrite // atom whose result is used
	Reduce          // red, or any other atom whose result is dead
	Exchange        // an exchange whose result is used
	Glance          // a widened access's read of its whole word
)

// Polls reports whether it is a read that races with nothing.
func (k AccessKind) Polls() bool { return k == StrongLoad || k == Glance }

// Location is one thread at one instruction.
type Location struct {
	Kernel        string
	Function      string // the kernel itself, or a function that it called
	Block, Thread cu.Dim3
	Line          int    // in the PTX
	SourceFile    string // empty without line information
	SourceLine    int
}

func (l Location) String() string {
	var s strings.Builder
	fmt.Fprintf(&s, "kernel %s, block %v, thread %v, PTX line %d", l.Kernel, l.Block, l.Thread, l.Line)
	if l.Function != l.Kernel {
		fmt.Fprintf(&s, " in %s", l.Function)
	}
	if l.SourceFile != "" {
		fmt.Fprintf(&s, " (%s:%d)", l.SourceFile, l.SourceLine)
	}
	return s.String()
}

// Nth returns the index of the nth element of an extent, such as the thread of a block's nth lane.
func Nth(extent cu.Dim3, n int) cu.Dim3 {
	if n < extent.X {
		return cu.Dim3{X: n}
	}
	return cu.Dim3{X: n % extent.X, Y: n / extent.X % extent.Y, Z: n / extent.X / extent.Y}
}

// SourceLine is where a user would look for a mistake. The copies of an unrolled loop's body share one.
type SourceLine struct {
	File string // or the function, where the PTX has no line information
	Line int
}

// Source returns the line of source code, or failing that of PTX.
func (l Location) Source() SourceLine {
	if l.SourceFile != "" {
		return SourceLine{l.SourceFile, l.SourceLine}
	}
	return SourceLine{l.Function, l.Line}
}

// Instruction is an instruction of a kernel. Its address is its identity.
type Instruction struct {
	Function   string
	Line       int // in the PTX
	SourceFile string
	SourceLine int

	Traceable bool // it is a load whose values can be traced
	// Widened says that it may stand for an access to fewer bytes: it is an atomic on the word that holds a byte
	// or a half, or a load of such a word. It may then end past its allocation, by less than its size.
	Widened bool

	// What a strong access is.
	Scope    Scope
	Volatile bool
	Settles  bool // it is a cas, min, max, and or or: an atomic that makes a stale look at its word harmless

	Inert bool // it is a load whose value is only kept as data, and decides no branch and no address
	Shown bool // it is a load whose value may go into a shuffle or a vote

	// What an optimizing compiler may have done to a load.
	Hoisted bool   // the source may make it only under a condition
	Unread  uint16 // a bit for each byte that nothing reads
}

// Scope is the threads for which a strong access or a fence holds.
type Scope uint8

// The scopes, from the widest. Within a launch the system's is the device's.
const (
	DeviceScope Scope = iota
	ClusterScope
	BlockScope
)

// BlockSinks is the sinks of one launch.
type BlockSinks interface {
	// Cluster makes those of one resident cluster. Either may be nil, and is then told nothing.
	// Several goroutines may call it at once, but only one at a time uses a sink.
	// Whatever a sink is given is valid only during the call, except for the Cluster and each Instruction.
	Cluster(*Cluster) (MemorySink, BarrierSink)
	// End says that every thread has exited.
	End()
}

// Cluster is the blocks that can reach each other's shared memory: just one, in a launch without clusters.
type Cluster struct {
	Kernel     string
	Tiling     Tiling
	Grid       cu.Dim3  // in tiles
	Threads    cu.Dim3  // the columns, rows and planes of each one's lanes
	X, Y       []uint32 // each lane's column and row, for whole warps
	Shared     []Memory // by rank
	Reserved   int      // the bytes at the start of each that belong to NVIDIA's libraries
	Global     bool     // accesses to global memory are told too
	Lockstep   bool     // the target is before sm_70, whose warps keep in step
	AsyncProxy bool     // the kernel has bulk copies or wgmma
	Plain      bool     // a test wants no fast paths
}

// Memory is one block's, or a span of global memory. Sinks only read it.
type Memory struct {
	Address uint64
	Bytes   []byte
}

// Locate returns the place of one lane of a tile.
func (c *Cluster) Locate(at *Instruction, tile cu.Dim3, lane int) Location {
	block, thread := c.Tiling.Place(tile, lane)
	return Location{c.Kernel, at.Function, block, thread, at.Line, at.SourceFile, at.SourceLine}
}

// Threads is some threads of the block with a rank in its cluster.
type Threads struct {
	Rank  int
	Warp  int // the one at which Lanes starts
	Lanes Mask
}

// MemorySink is told how a cluster's threads use memory, and what orders them.
type MemorySink interface {
	// Begin says that new blocks start, with these indexes in the grid.
	Begin(blocks []cu.Dim3)
	// Access comes after the bounds check and before the access. The result asks to hear, by Use, of what
	// becomes of some values that a Traceable instruction loads. It changes nothing that the kernel does.
	Access(*Access) []Trace
	// Done comes after an access that Orders, and after a plain store to global memory, before any other call.
	Done(*Access)
	// Use says that traced values decided a branch or an address, or went where they cannot be followed.
	Use([]Taint)

	// SyncBlock is a barrier at which all of a block's remaining threads have met.
	SyncBlock(rank int)
	// SyncWarps says that in each warp the given lanes have met.
	SyncWarps(Threads)
	// Exchange is a shuffle or a vote. It orders no memory, but the loads that feed it have their values.
	Exchange(Threads)
	// Synchronize is a release or an acquire.
	Synchronize(Threads, SyncObject, Ordering)
	// Fence is a fence, alone or as part of a release.
	Fence(Threads, Scope)
	// CommitCopies closes each thread's group of asynchronous copies.
	CommitCopies(Threads)
	// AwaitCopies completes all but so many of each thread's latest groups, and with -1 the open group too.
	AwaitCopies(t Threads, but int)

	AsyncSink
	// Leave says that the last threads of a block exit, in a cluster of several.
	Leave(Thread)
	// Pause ends a turn. The cluster is settled if it has ended, has faulted or waits for another.
	Pause(settled bool)
}

// Access is one instruction's access to one block's shared memory, or to one span of global memory.
type Access struct {
	Threads
	At    *Instruction
	Owner int // the rank whose memory it is
	// Global is the span, which is the same throughout a launch. It has no bytes for shared memory.
	Global Memory
	// Contended says that some instruction could race with it there, and Stray that this was judged without it.
	Contended, Stray bool
	InPlace          bool // some instruction may load from that memory
	// Orders says that it is strong, and may release or acquire. If so Unchanged may have, when it is
	// done, the lanes of an atomic that left their word as it was.
	Orders    bool
	Unchanged Mask

	Kind  AccessKind // an exchange is a ReadModifyWrite or a Reduce that is Blind
	Blind bool       // it is an atomic that does not depend on what it replaces
	Async bool       // it is the store of a cp.async or a st.async, or a bulk copy's load of global memory
	Lands bool       // it is that of a bulk store to global memory
	Size  int        // a power of two up to 16, which divides every offset
	Count int        // how many pieces of that size each lane touches, one after another

	// One or both of these say where. Offsets, like Data, is by lane from the first of Warp on.
	Offsets []uint32
	Affine  AffineOffsets
	// Rows is exactly the bytes that are touched, if it has any.
	Rows ByteRows

	// Data is the elements that a plain store writes, in order. It is empty if they are not known.
	Data []Column
}

// AffineOffsets gives the first lane's offset, and what each column and each row adds to it.
type AffineOffsets struct {
	Valid         bool
	First, DX, DY int32
}

// ByteRows is Count ranges of bytes that start Pitch apart.
type ByteRows struct{ Offset, Bytes, Pitch, Count int }

// Column is an element of Size bytes for each lane. They start Stride apart.
type Column struct {
	Bytes        []byte
	Size, Stride int
}

// Taint is a sink's own mark on a value. Zero is none.
type Taint uint64

// Trace asks for the value that a lane of the block loads to carry a taint.
type Trace struct {
	Lane  int
	Taint Taint
	// Address and Size give the part of the lane's load, in shared memory.
	Address, Size uint32
}

// SyncObject is what a release and an acquire meet at.
type SyncObject struct {
	Kind SyncKind
	ID   uint64
}

// SyncKind is a kind of SyncObject.
type SyncKind uint8

// The kinds of SyncObject.
const (
	SyncBarrier        SyncKind = iota // the ID is its number in the block
	SyncClusterBarrier                 // a cluster has one
	SyncMbarrier                       // the ID is its shared address
	SyncWarpgroup                      // the ID is its number in the block; a wgmma releases there, and a wait for one acquires
)

// BlockBarriers is the number of a block's barriers.
const BlockBarriers = 16

// Ordering is a direction in which threads synchronize.
type Ordering uint8

// The directions.
const (
	Releases Ordering = iota
	Acquires
	// Completes ends a phase of an mbarrier. An acquire there gets only what was released before that.
	Completes
)

// BarrierSink is told what a block does while some of its threads wait at what
// __syncthreads compiles to: an aligned barrier 0 with no count of threads.
type BarrierSink interface {
	// Begin is as for a MemorySink.
	Begin(blocks []cu.Dim3)
	// Bypass says that other threads access memory in the code that follows the barrier.
	Bypass(Bypass)
	// Exit says that other threads exit.
	Exit(t Threads, waiting []Waiter)
	// Complete says that the barrier lets its threads go.
	Complete(rank int, waiting []Waiter)
	// Miscount says that a phase of an mbarrier has ended before all its bytes came.
	Miscount(*Miscount)
}

// Waiter is the lanes of a block that wait at one instruction.
type Waiter struct {
	At    *Instruction
	Lanes Mask
}

// Bypass is an access by threads that have gone round a barrier.
type Bypass struct {
	Threads
	At         *Instruction
	SharedTail bool // it is in code into which a compiler may have merged the ends of several returns
	LeftLoop   bool // with that: the threads that wait can come again to the last barrier that all passed
}
