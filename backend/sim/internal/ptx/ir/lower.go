package ir

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/isa"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// lowerer checks a module's functions and turns them into basic blocks of ops. It carries
// on after an error with placeholder operands, and keeps only the first.
type lowerer struct {
	linker *linker
	module int
	fn     *Function
	err    error
	// dialect checks the deferred bodies.
	dialect *isa.Checker

	names     map[string]*binding
	ranges    map[string]*binding // declarations such as %r<n>, by prefix
	recent    [16]*binding        // some of the ranges
	scope     []*binding          // those of the open scopes, in order
	singles   int                 // the names among them that start with %
	depth     int
	frameTop  int
	tableRoom int // for the tables of declared registers

	in             *syntax.Instruction
	ops            []Op
	spans          []extent // of ops, by block
	current        int32    // the block being filled
	guarded, apart bool     // of the next block, as in a stretch
	regs           []Reg    // the slab that operand lists are carved from
	constants      []Constant
	interned       map[Constant]Reg
	carry          *register
	results        []Reg  // those that are kept in registers
	onReturn       func() // stores the results that are declared as registers
}

func newLowerer(k *linker, module int) *lowerer {
	return &lowerer{linker: k, module: module, names: make(map[string]*binding), ranges: make(map[string]*binding), interned: make(map[Constant]Reg)}
}

func (l *lowerer) invalid(pos syntax.Pos, format string, args ...any) {
	if l.err == nil {
		l.err = pos.Errorf(format, args...)
	}
}

// unsupported marks the function as needing what the engine lacks.
func (l *lowerer) unsupported(format string, args ...any) {
	if l.fn.unsupported == nil {
		l.fn.unsupported = &UnsupportedError{Instruction: l.in.Mnemonic, Line: int(l.in.Line), Detail: fmt.Sprintf(format, args...)}
	}
}

// emit appends an op for the current instruction.
func (l *lowerer) emit(x Inst, dst, src []Reg) *Op {
	l.ops = slices.Grow(l.ops, 1)[:len(l.ops)+1] // which has never been used
	o := &l.ops[len(l.ops)-1]
	o.Inst, o.Dst, o.Src, o.Line, o.Loc = x, l.carve(dst), l.carve(src), l.in.Line, l.in.Loc
	l.spans[l.current].Size++
	return o
}

func (l *lowerer) carve(regs []Reg) []Reg {
	const slab = 256
	if cap(l.regs)-len(l.regs) < len(regs) {
		l.regs = make([]Reg, 0, max(slab, len(regs)))
	}
	start := len(l.regs)
	l.regs = l.regs[:start+len(regs)]
	for i, r := range regs {
		l.regs[start+i] = r
	}
	return slices.Clip(l.regs[start:])
}

func (l *lowerer) newBlock() int32 {
	l.fn.Blocks, l.spans = append(l.fn.Blocks, Block{}), append(l.spans, extent{})
	return int32(len(l.spans) - 1)
}

func (l *lowerer) start(id int32) {
	l.current, l.spans[id].Offset = id, len(l.ops)
	l.fn.written, l.apart = append(l.fn.written, stretch{block: id, guarded: l.guarded, apart: l.apart}), false
}

// end finishes the current block with an op that picks among succs.
func (l *lowerer) end(x Inst, dst, src []Reg, succs ...int32) {
	l.emit(x, dst, src)
	l.fn.Blocks[l.current].Succs = l.carve(succs)
}

// fallInto finishes the current block with a jump to id, and starts that.
func (l *lowerer) fallInto(id int32) {
	l.end(Jump, nil, nil, id)
	l.start(id)
}

// suspend emits an op at which threads may have to wait.
func (l *lowerer) suspend(x Inst, dst, src []Reg) {
	next := l.newBlock()
	l.end(x, dst, src, next)
	l.start(next)
}

// isolate makes the next op the first of its block, so that threads whose operands differ can come to it in turn.
func (l *lowerer) isolate() { l.fallInto(l.newBlock()) }

// terminate emits an op after which nothing runs until a label.
func (l *lowerer) terminate(x Inst, src []Reg, succs ...int32) {
	l.end(x, nil, src, succs...)
	l.apart = true
	l.start(l.newBlock())
}

// count checks the number of operands.
func (l *lowerer) count(operands []syntax.Operand, fewest, most int) bool {
	switch n := len(operands); {
	case n >= fewest && n <= most:
		return true
	case fewest == most:
		l.invalid(l.in.Pos, "%s takes %d operands, not %d", l.in.Mnemonic, most, n)
	default:
		l.invalid(l.in.Pos, "%s takes %d to %d operands, not %d", l.in.Mnemonic, fewest, most, n)
	}
	return false
}

type linker struct {
	program  *Program
	modules  []*syntax.Module
	scopes   []map[string]*Symbol // by module
	declared [][]*Symbol          // the same, in order
	exported map[string]*Symbol
	forms    map[string]form // by mnemonic
	decode   func(mnemonic string) form
}

// binding is what a name means inside a function. One of its first four fields is set.
type binding struct {
	registers *syntax.Variable
	symbol    *Symbol
	targets   *syntax.Targets
	label     int32

	// The registers in use, plus 1, by index in the declaration.
	first    []Reg
	others   map[int]Reg
	name     string
	depth    int
	shadowed *binding
}

// temp returns a new register.
func (l *lowerer) temp(width int) Reg {
	l.fn.Classes = append(l.fn.Classes, ClassOf(width))
	return Reg(len(l.fn.Classes) - 1)
}

// form is a decoded mnemonic, shared by all instructions that are spelt alike.
type form interface {
	lower(l *lowerer, operands []syntax.Operand)
}

type formFunc func(l *lowerer, operands []syntax.Operand)

func (f formFunc) lower(l *lowerer, operands []syntax.Operand) { f(l, operands) }

// form decodes a mnemonic, once for each spelling.
func (l *lowerer) form(mnemonic string) form {
	f := l.linker.forms[mnemonic]
	if f == nil {
		f = l.linker.decode(mnemonic)
		l.linker.forms[mnemonic] = f
	}
	return f
}

// compute emits an instruction that the lowerer itself needs, and returns its result.
func (l *lowerer) compute(mnemonic string, src ...Reg) Reg {
	a := l.form(mnemonic).(*Arith)
	d := l.temp(a.Dst.Bits())
	l.emit(a, []Reg{d}, src)
	return d
}

func (l *lowerer) move(dst, src Reg) { l.emit(Move, []Reg{dst}, []Reg{src}) }

// leave emits a return.
func (l *lowerer) leave() {
	if l.fn.kernel {
		l.end(Exit, nil, nil)
	} else {
		l.onReturn()
		l.end(Return, nil, l.results)
	}
	l.apart = true
	l.start(l.newBlock())
}
