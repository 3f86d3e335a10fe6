// Package syntax parses PTX text into a tree. It knows the grammar and the
// directives; what an instruction means, and whether its operands suit it, is
// for the engine to say.
package syntax

import "fmt"

// Limits on what Parse accepts.
const (
	MaxSourceBytes   = 256 << 20 // length of the text
	MaxNesting       = 256       // depth of braces, brackets and expressions
	MaxRegisterCount = 1 << 24   // n in a declaration such as %r<n>
	MaxVariableBytes = 1 << 40   // size of one variable
	MaxAlign         = 1 << 20   // alignment of one variable
)

// Pos is a place in the text. Lines and columns count from 1, columns in bytes.
type Pos struct{ Line, Column int32 }

// Error is a mistake in PTX text.
type Error struct {
	Pos
	Msg string
}

func (e *Error) Error() string {
	return fmt.Sprintf("line %d, column %d: %s", e.Line, e.Column, e.Msg)
}

// Errorf returns an *Error at p.
func (p Pos) Errorf(format string, args ...any) error {
	return &Error{Pos: p, Msg: fmt.Sprintf(format, args...)}
}

// Version is a PTX ISA version.
type Version struct{ Major, Minor int }

func (v Version) String() string { return fmt.Sprintf("%d.%d", v.Major, v.Minor) }

// Module is one PTX file.
type Module struct {
	Pos         // of its version
	Version     Version
	Target      string // as written, such as "sm_90a"
	SM          int    // the number in Target
	Debug       bool   // the target says so: the code is not optimized
	AddressSize int    // 64 where the module does not say, as for ptxas
	Files       map[int32]string
	Variables   []*Variable
	Functions   []*Function // definitions and prototypes, in order
	Aliases     []Alias
}

// Alias gives a function a second name.
type Alias struct {
	Pos
	Name, Target string
}

// Linkage says how far a name is seen.
type Linkage uint8

// The linkages. Common variables link as Weak ones.
const (
	Internal Linkage = iota
	Visible
	Weak
	Extern
)

// Space is a state space.
type Space uint8

// The state spaces. Generic stands for none.
const (
	Generic Space = iota
	Global
	Const
	Shared
	Local
	Param
	Reg
)

var spaceNames = [...]string{"generic", "global", "const", "shared", "local", "param", "reg"}

func (s Space) String() string { return spaceNames[s] }

// ParseSpace returns the state space of a name such as "global".
func ParseSpace(name string) (Space, bool) {
	for s := Global; s <= Reg; s++ {
		if spaceNames[s] == name {
			return s, true
		}
	}
	return Generic, false
}

// Variable declares a register, a parameter or a variable in memory.
type Variable struct {
	Pos
	Name    string
	Linkage Linkage
	Space   Space
	Type    Type
	Vector  int     // elements: 1, 2, 4 or 8
	Align   int     // as declared, or the natural alignment
	Count   int     // n in %r<n>; 0 for a single name
	Dims    []int64 // the first is 0 for an array of unknown length
	Managed bool
	// Bytes is the plain numbers with which an array of bytes starts, and Init has all other values.
	Bytes []byte
	Init  []Initializer
}

// Size returns the variable's length in bytes.
func (v *Variable) Size() int64 {
	size := int64(v.Type.Size() * v.Vector)
	for _, n := range v.Dims {
		size *= n
	}
	return size
}

// Initializer is the initial value of one scalar of a variable.
type Initializer struct {
	Index int64   // counts scalars from the variable's start
	Value Operand // a number, or a Name that stands for its address
	// Generic asks for the generic address of Value.
	Generic bool
	// Mask, unless zero, selects one byte of the value.
	Mask uint64
}

// Function is a kernel, a device function or the prototype of one.
type Function struct {
	Pos
	Name    string
	Linkage Linkage
	Entry   bool
	Results []*Variable
	Params  []*Variable
	// Directives holds the numbers that follow maxntid, reqnctapercluster and
	// the like, by name without the dot.
	Directives map[string][]int
	// A prototype has neither of these.
	Body     *Block
	Deferred *Deferred
}

// Defined reports whether f is more than a prototype.
func (f *Function) Defined() bool { return f.Body != nil || f.Deferred != nil }

// Statement is a *Block, *Variable, *Label, *Targets or *Instruction.
type Statement interface{ statement() }

func (*Block) statement()       {}
func (*Variable) statement()    {}
func (*Label) statement()       {}
func (*Targets) statement()     {}
func (*Instruction) statement() {}

// Block is a scope in braces.
type Block struct {
	Statements []Statement
	Begins     Loc // of a function's body, the first line that a .loc names in it
}

// Label names the statement after it.
type Label struct {
	Pos
	Name string
}

// Targets is a named .branchtargets, .calltargets or .callprototype. The first
// two have Names, and the last a Prototype.
type Targets struct {
	Pos
	Name      string
	Names     []string
	Prototype *Function
}

// Loc is a line of the source from which the PTX was compiled; zero if unknown.
type Loc struct{ File, Line int32 }

// Frame is a line of an inlined function, or with no Caller of the function that it is inlined into.
type Frame struct {
	Loc
	Caller *Frame
}

// Instruction is one instruction.
type Instruction struct {
	Pos
	Loc      Loc      // for code from the toolkit's headers, that of the user's call
	Inlined  *Frame   // nil unless it is
	Guard    *Operand // nil if always executed
	Mnemonic string   // with its modifiers, such as "ld.global.f32"
	Operands []Operand
}

// OperandKind is the form of an operand.
type OperandKind uint8

// The forms of operand.
const (
	Name    OperandKind = iota // Name, with an offset in Bits
	Integer                    // Bits
	Float32                    // Bits
	Float64                    // Bits
	Address                    // [Elems]; an ordinary address has one element
	Vector                     // {Elems}
	List                       // (Elems), in a call
	Pair                       // Elems[0]|Elems[1]
	Element                    // Name[Elems[0]]
)

// Operand is an operand of an instruction, with constant expressions folded.
type Operand struct {
	Pos
	Kind OperandKind
	// Not and Minus record a leading ! or - on a name.
	Not, Minus bool
	unsigned   bool
	Name       string // includes any suffix, as in "%tid.x"
	Bits       uint64
	Elems      []Operand
}
