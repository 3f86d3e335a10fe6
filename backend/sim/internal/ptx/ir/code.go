package ir

import (
	"math"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/flow"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Reg names an operand. After lowering it is a virtual register, or ^i for the
// ith constant; after compiling it indexes a frame's values.
type Reg = int32

// Class is how wide a register is kept.
type Class = uint8

// The classes.
const (
	ClassPred Class = iota
	ClassWord
	ClassWide
	ClassCount
)

// LaneBytes is what one thread's register takes, by class.
var LaneBytes = [ClassCount]int{ClassWord: 4, ClassWide: 8}

// ClassOf returns the class of a register of so many bits.
func ClassOf(width int) Class {
	switch {
	case width == 1:
		return ClassPred
	case width <= 32:
		return ClassWord
	}
	return ClassWide
}

// WidthMask returns so many low bits.
func WidthMask(width int) uint64 { return math.MaxUint64 >> (64 - min(width, 64)) }

// Inst is what an Op does: one of the types of inst.go. Many ops may share one.
type Inst interface{ isInst() }

// Op is an instruction with its operands.
type Op struct {
	Inst     Inst
	Dst, Src []Reg
	Offset   uint64 // added to the address in Src[0]
	Line     int32
	Loc      syntax.Loc

	// What an optimizing compiler may have done to a load.
	Hoisted bool  // the source may make it only under a condition
	Unread  uint8 // a bit for each element of a vector that nothing reads

	Widening Widening
	Fate     Fate
}

// Block is straight code. Its last op, and no other, moves its threads on.
type Block struct {
	Ops    []Op
	Succs  []int32
	Weight int      // the PTX instructions that it stands for
	Live   flow.Set // the slots read before they are written, from its start

	Lines []syntax.Loc // of the source that it stands for, whatever is optimized away; they may repeat

	SharedTail bool // it may be the last statements of several returns
}

// extent is a range of bytes in a frame, or among a kernel's parameters.
type extent struct{ Offset, Size int }

// Function is a kernel, a device function, or one that the driver supplies.
type Function struct {
	ID      int
	Name    string
	kernel  bool
	defined bool // it has a body
	debug   bool // it was built with -G, and so does what its source says
	Files   map[int32]string
	Begins  syntax.Loc

	Params, Results []Place
	signatureBytes  int
	FrameBytes      int // variables and the parameters of calls, for each thread
	FrameAlign      int
	LocalBytes      int // the .local variables among them

	Builtin         Builtin
	callees         []*Function
	shared          []*Symbol // the shared variables that it names
	addressTaken    bool
	callsPointers   bool
	reservedShared  bool
	pollsAtomically bool
	unsupported     *UnsupportedError
	invalid         error     // of a deferred body
	written         []stretch // until it is compiled
	returns         clues

	// Once it is compiled, the blocks are in the order in which threads should run them to meet again soonest.
	Blocks    []Block
	Classes   []Class    // by virtual register, and once compiled by slot
	Constants []Constant // in a frame they follow the slots
	Hoisted   []Op       // they compute constants, each from earlier ones
	PerEntry  []int32    // the constants that differ between uses of one frame

	Axes        Axes // of a kernel
	Pointers    []Pointer
	PollsShared bool // it may make a strong read of shared memory

	once sync.Once

	overwrites map[int32][]Reg // by line, the accumulators of a Product that it gives a new value
}

// MaxFrameBytes is a card's limit on local memory for each thread.
const MaxFrameBytes = 512 << 10

func alignUp(n, align int) int { return (n + align - 1) &^ (align - 1) }

func (fn *Function) layOutSignature(decl *syntax.Function) error {
	fn.FrameAlign = MaxAccess
	layOut := func(vars []*syntax.Variable) (at []Place) {
		for _, v := range vars {
			e := extent{alignUp(fn.signatureBytes, v.Align), int(v.Size())}
			fn.signatureBytes, fn.FrameAlign = e.Offset+e.Size, max(fn.FrameAlign, v.Align)
			at = append(at, Place{extent: e})
		}
		return at
	}
	fn.Params, fn.Results = layOut(decl.Params), layOut(decl.Results)
	if fn.signatureBytes > MaxFrameBytes {
		return decl.Errorf("the parameters of %s take %d bytes; the limit is %d", fn.Name, fn.signatureBytes, MaxFrameBytes)
	}
	return nil
}

// Place is a parameter or a result.
type Place struct {
	extent      // in its frame
	Operand int // if it is in a register, 1 plus that register's index among an op's operands
}

// Constant is an operand that no instruction writes: bits alone, bits added to
// an address, a special register, a kernel parameter at offset bits, or what is computed from such.
type Constant struct {
	Width   int
	Bits    uint64
	Symbol  *Symbol
	Frame   bool // the address is that of the frame
	Special Special
	Param   Element
	Hoisted int32 // 1 plus the index of the op that computes it
}

// PerEntry reports whether the constant differs between uses of one frame.
func (c *Constant) PerEntry() bool {
	return c.Frame || c.Special.perBlock() || c.Symbol != nil && c.Symbol.Space() == syntax.Local
}

// Symbol is a variable in memory or a function.
type Symbol struct {
	Offset int // in the frame, or among the kernel's parameters

	name    string
	pos     syntax.Pos
	linkage syntax.Linkage
	module  int
	defined bool
	first   syntax.Pos // of its first declaration, which may be a prototype
	owner   *Symbol    // the function that declares it, if one does

	variable    *syntax.Variable
	index       int      // in Program.Variables, if in .global or .const
	kernelParam bool     // as opposed to a .param in a frame
	register    register // where such a .param is kept, unless its width is 0

	decl *syntax.Function
	fn   *Function
}

// Space returns where a variable is kept. The parameters of calls are on the stack.
func (s *Symbol) Space() syntax.Space {
	switch {
	case s.variable == nil:
		return syntax.Generic
	case s.variable.Space == syntax.Param && !s.kernelParam:
		return syntax.Local
	}
	return s.variable.Space
}

func (s *Symbol) dynamicShared() bool { return s.Space() == syntax.Shared && !s.defined }

// register is a virtual register.
type register struct {
	id    Reg
	width int
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// Element is a scalar in memory.
type Element struct {
	Size   uint8 // 1, 2, 4 or 8
	Signed bool
}

// Builtin is a function that the driver supplies.
type Builtin uint8

// The builtins. Zero is none.
const (
	Printf Builtin = iota + 1
	AssertFail
	Malloc
	Free
	SetConditional
)

var (
	builtins      = map[string]Builtin{"vprintf": Printf, "__assertfail": AssertFail, "malloc": Malloc, "free": Free, "cudaGraphSetConditional": SetConditional}
	builtinParams = [...]int{Printf: 2, AssertFail: 5, Malloc: 1, Free: 1, SetConditional: 2}
)

func (fn *Function) eachOp(f func(*Op)) {
	for i := range fn.Blocks {
		for j := range fn.Blocks[i].Ops {
			f(&fn.Blocks[i].Ops[j])
		}
	}
}

// Literal returns the value of an operand of a compiled function, if it is the same in every launch.
func (fn *Function) Literal(r Reg) (uint64, bool) {
	if slots := len(fn.Classes); int(r) >= slots {
		c := fn.Constants[int(r)-slots]
		return c.Bits & WidthMask(c.Width), c == Constant{Width: c.Width, Bits: c.Bits}
	}
	return 0, false
}
