package ir

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

// Simple is an instruction with no parameters. Those from Jump on end their basic block.
type Simple uint8

// The simple instructions.
const (
	Move             Simple = iota // copies a register to another of its class
	Receive                        // begins a function; its results are the parameters that are in registers
	Alloca                         // takes a size and an alignment, and gives the old top of the stack
	StackRestore                   // takes such a top
	Sleep                          // takes nanoseconds
	CommitCopies                   // is cp.async.commit_group
	AwaitGrids                     // is griddepcontrol.wait
	LaunchDependents               // is griddepcontrol.launch_dependents
	CommitBulk                     // is cp.async.bulk.commit_group
	FenceProxy                     // is fence.proxy.async, for shared memory
	FenceGlobalProxy               // is that for global memory
	ReleaseMaps                    // is the release of fence.proxy.tensormap
	PublishMap                     // is that for the map at an address, which has just been written
	AcquireMap                     // is its acquire, and takes an address
	FenceBlock                     // is a fence, alone or as the first half of a release; and so for each wider scope
	FenceCluster
	FenceDevice
	FenceSystem

	Jump        // goes forward to its only successor
	Repeat      // is the only way backwards
	Branch      // goes to its first successor where its predicate holds, and else to its second
	TableBranch // takes the index of a successor
	Return      // takes the results that are in registers
	Exit
	Trap
	ClusterArrive
	ClusterWait
)

// MaxSources is the number of arguments of an alu.Func. A carry flag is the last.
const MaxSources = 4

// Arith is a pure function of one thread's operands.
type Arith struct {
	alu.Op
	Opcode   string // empty for what no instruction spells
	Mnemonic string // as package vector knows it; empty if only Eval is exact
	Spelling string // that, even if its registers are wider than its types
	Width    int    // of its result's register, if they are
	Rule     affine.Rule
	Selects  bool // it is selp
	Masks    bool // one source can make another irrelevant

	fusible fusible
	loose   bool // it is cvt, whose registers may be wider than its types
}

// ReadClock gives the time in nanoseconds, shifted right and cut to a width.
type ReadClock struct{ Shift, Width int }

// Transfer is a load or a store of Length elements. A store's values follow its address in Src.
type Transfer struct {
	Space   syntax.Space
	Element Element
	Length  int
	Widths  [8]uint8 // of the registers
	Write   bool
	Strong  bool // it is volatile or has an ordering
	Async   bool // it is the store of a cp.async

	Coherent bool // it is strong, or goes round the caches that could keep an old value
	Volatile bool
	Scope    Scope
}

// Size returns the bytes that each thread moves.
func (t *Transfer) Size() int { return t.Length * int(t.Element.Size) }

// Atomic is one element of atom or red. Its operands follow its address in Src, and it has
// no Dst if nothing reads the result. Operands of 128 bits are pairs of halves, and have no combiners.
type Atomic struct {
	Space                     syntax.Space
	Size                      int
	Global, Shared            alu.Combiner
	Adds, Compares, Exchanges bool
	Bitwise                   byte // the operator of and, or and xor, as Go spells it
	Settles                   bool // it is cas, min, max, and or or
	Scope                     Scope
	polls                     bool // with any operand it may read a flag of the CPU's
}

// AsyncCopy is a cp.async that may fill with zeros. Its sources are the two addresses and the number of bytes to read.
type AsyncCopy struct {
	Size       int
	FromOffset uint64
}

// BulkCopy is cp.async.bulk or cp.reduce.async.bulk.
type BulkCopy struct {
	To, From  syntax.Space
	Multicast bool
	// With a tensor map, whose address stands for that in global memory, the Rank is not 0.
	Rank int
	Mode tensormap.Mode
	// A reduction has an Operation, and a combiner or else one for each type that a tensor may have.
	Operation string
	Reduce    *alu.Combiner
	ByType    map[cu.TensorType]*alu.Combiner
}

// The sources of a BulkCopy. Those that it lacks are 0. Any offsets follow the coordinates.
const (
	BulkTo = iota
	BulkFrom
	BulkBytes
	BulkMbarrier
	BulkRanks
	BulkCoordinates
)

// AwaitBulk is a wait for all but so many of a thread's latest groups of bulk copies.
type AwaitBulk struct {
	But      int
	OnlyRead bool
}

// AsyncStore is st.async or red.async. Its sources are the address, that of the mbarrier, and the elements.
type AsyncStore struct {
	Space  syntax.Space
	Size   int           // of an element
	Reduce *alu.Combiner // nil for a store
}

// EditMap is tensormap.replace. Its sources are the map's address and the value, as package tensormap has it.
type EditMap struct {
	Space syntax.Space
	Field tensormap.Field
	Index int
}

// Product is wgmma.mma_async, and ends its block. Its last sources are its results, which it updates in place.
type Product struct {
	*matrix.Warpgroup
	InRegisters         bool // A is
	Negated, Transposed [2]bool
	Selector            int

	named []Reg // its accumulators, before registers are packed
}

// The first sources of a Product. A is a descriptor, or a fragment of several.
const (
	ProductB = iota
	ProductAdds
	ProductMetadata
	ProductA
)

// CommitProducts is wgmma.commit_group. It takes a mask of all lanes, and ends its block.
type CommitProducts struct{}

// AwaitProducts is wgmma.wait_group, in the same way.
type AwaitProducts int

// AwaitCopies is a wait for all but so many of a thread's latest groups of copies. With -1
// it also waits for the copies that are in no group yet.
type AwaitCopies int

// Mbarrier applies an operation with the operand Src[1] to the word at Src[0].
type Mbarrier struct {
	collective.Mbarrier
	Space syntax.Space
	// Deferred says that an arrival follows once the thread's cp.async are complete.
	Deferred bool
}

// SpaceTest is isspacep.
type SpaceTest struct {
	Space   syntax.Space
	AnyRank bool
}

// Call ends its block. Its arguments and results are in the caller's frame, or among the op's operands.
type Call struct {
	Callee        *Function // nil for a call through the pointer in Src[0]
	Args, Results []Place
}

// Barrier is bar.sync, bar.arrive or bar.red, and ends its block. Its sources are the
// barrier's number, the count of threads, and for bar.red the predicate.
type Barrier struct {
	Waits     bool
	Whole     bool   // it is what __syncthreads compiles to
	Reduction string // "popc", "and", "or", or empty
}

// Warp is executed together by the threads that the mask in Src[0] names. They may come to it at different
// times, and in different places. At most one of Shuffle, Votes and PerLane is set, and none for bar.warp.sync.
type Warp struct {
	Synced bool // it waits for them, and so ends its block; the forms before sm_70 take whoever is there
	Shares bool // each thread shows Src[1] to the others

	Shuffle collective.Shuffle
	Votes   bool
	Vote    collective.Vote
	PerLane collective.LaneFunc
}

// Matrix is a matrix instruction, and ends its block. After a mask of all lanes, Src holds
// the registers of the operands that are read, in order, and Dst the others.
type Matrix struct {
	Op       *matrix.Op
	Space    syntax.Space
	Operands []matrix.Operand // those that are written out
}

// Address returns the index in Src of its address, or 0.
func (m *Matrix) Address() int {
	at := 1
	for _, o := range m.Operands {
		if o.Role == matrix.Address {
			return at
		} else if o.Role != matrix.Dst {
			at += o.Regs
		}
	}
	return 0
}

// Geometry is that of a texture or a surface, as PTX spells it.
type Geometry string

// Sample is tex or tld4. After the handle, its sources are the layer, three coordinates,
// three offsets, and then the level or two gradients of three.
type Sample struct {
	Geometry Geometry
	Mip      string // "level", "grad", or else neither
	Channel  int    // of tld4, or -1
	Integers bool   // the type of the coordinates
	Result   syntax.Type
	Tells    bool // its last result is the residency predicate
}

// Surface is suld, sust or sured. After the handle, its sources are the layer,
// three coordinates, and any values to store.
type Surface struct {
	Opcode       string
	Geometry     Geometry
	Bounds       string // "clamp", "zero", or else it traps
	Formatted    bool   // .p, whose x counts texels
	Size, Length int    // of its elements

	Unsigned, Signed alu.Combiner // of sured; they differ only for .p, where the surface's format decides
}

// ImageQuery is txq or suq. Its sources are the handle and a level.
type ImageQuery struct {
	Surface   bool
	Attribute string
}

// ImageTest is istypep, for the named type.
type ImageTest string

func (Simple) isInst()         {}
func (*Arith) isInst()         {}
func (ReadClock) isInst()      {}
func (*Transfer) isInst()      {}
func (*Atomic) isInst()        {}
func (AsyncCopy) isInst()      {}
func (*BulkCopy) isInst()      {}
func (AwaitBulk) isInst()      {}
func (*AsyncStore) isInst()    {}
func (EditMap) isInst()        {}
func (*Product) isInst()       {}
func (CommitProducts) isInst() {}
func (AwaitProducts) isInst()  {}
func (AwaitCopies) isInst()    {}
func (Mbarrier) isInst()       {}
func (SpaceTest) isInst()      {}
func (*Call) isInst()          {}
func (Barrier) isInst()        {}
func (*Warp) isInst()          {}
func (*Matrix) isInst()        {}
func (Sample) isInst()         {}
func (*Surface) isInst()       {}
func (ImageQuery) isInst()     {}
func (ImageTest) isInst()      {}
