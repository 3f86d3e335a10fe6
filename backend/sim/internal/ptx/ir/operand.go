package ir

import (
	"math"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// operand is the type that an instruction wants of an operand.
type operand struct {
	width int
	float bool // an integer literal stands for its value and not its bits
	loose bool // the register may be wider, as for ld, st and cvt
}

var (
	predOperand = operand{width: 1}
	wordOperand = operand{width: 32}
	wideOperand = operand{width: 64}
)

func operandOf(t syntax.Type) operand {
	return operand{width: t.Width, float: t.Name == "f32" || t.Name == "f64"}
}

// literal returns the bits of a number as an operand.
func literal(o *syntax.Operand, want operand) uint64 {
	switch {
	case want.width == 1:
		return min(o.Bits, 1)
	case o.Kind == syntax.Integer && !want.float,
		o.Kind == syntax.Float32 && (want.width == 32 || !want.float):
		return o.Bits & WidthMask(want.width)
	case want.width == 64:
		return math.Float64bits(o.Float())
	}
	return uint64(math.Float32bits(float32(o.Float()))) & WidthMask(want.width)
}

func (l *lowerer) constant(c Constant) Reg {
	r, ok := l.interned[c]
	if !ok {
		r = ^Reg(len(l.constants))
		l.interned[c], l.constants = r, append(l.constants, c)
	}
	return r
}

func (l *lowerer) immediate(width int, bits uint64) Reg {
	return l.constant(Constant{Width: width, Bits: bits & WidthMask(width)})
}

func (l *lowerer) checkWidth(o *syntax.Operand, have int, want operand) {
	switch {
	case have == want.width, want.loose && have > want.width && want.width > 1:
	case want.width == 1:
		l.invalid(o.Pos, "%s needs a predicate here, not %s", l.in.Mnemonic, o.Name)
	default:
		l.invalid(o.Pos, "%s needs %d bits here, and %s has %d", l.in.Mnemonic, want.width, o.Name, have)
	}
}

// source returns an operand that is read.
func (l *lowerer) source(o *syntax.Operand, want operand) Reg { return l.sized(o, want).id }

// sized is source, with the width that the operand turned out to have.
func (l *lowerer) sized(o *syntax.Operand, want operand) register {
	switch o.Kind {
	case syntax.Integer, syntax.Float32, syntax.Float64:
		return register{l.immediate(want.width, literal(o, want)), want.width}
	case syntax.List, syntax.Vector:
		if len(o.Elems) == 1 {
			return l.sized(&o.Elems[0], want)
		}
	case syntax.Element:
		if base, offset := l.element(o, syntax.Generic, false); want.width >= 32 {
			return l.resize(register{l.add(base, 64, offset), 64}, want.width)
		}
	case syntax.Name:
		return l.named(o, want)
	}
	l.invalid(o.Pos, "%s needs a register or a constant here", l.in.Mnemonic)
	return register{l.temp(want.width), want.width}
}

func (l *lowerer) named(o *syntax.Operand, want operand) register {
	if o.Minus || o.Not && want.width != 1 {
		l.invalid(o.Pos, "%s cannot be negated here", o.Name)
	}
	r, ok := l.register(o)
	if !ok {
		if r, ok = l.special(o.Name, want.width); !ok {
			return register{l.addressOf(o, want.width), want.width}
		}
	}
	l.checkWidth(o, r.width, want)
	if o.Not {
		r.id = l.compute("not.pred", r.id)
	}
	r.id = l.add(r.id, r.width, o.Bits)
	return r
}

// add returns r plus a constant.
func (l *lowerer) add(r Reg, width int, n uint64) Reg {
	switch {
	case n == 0:
		return r
	case width == 64:
		return l.compute("add.s64", r, l.immediate(64, n))
	case width != 32:
		l.invalid(l.in.Pos, "only a register of 32 or 64 bits takes an offset")
	}
	return l.compute("add.s32", r, l.immediate(32, n))
}

// resize converts an address between 32 and 64 bits.
func (l *lowerer) resize(r register, width int) register {
	switch {
	case r.width == width:
		return r
	case width == 64:
		return register{l.compute("cvt.u64.u32", r.id), 64}
	}
	return register{l.compute("cvt.u32.u64", r.id), 32}
}

// addressOf returns the address of a named variable, in its own space, or of a function.
func (l *lowerer) addressOf(o *syntax.Operand, width int) Reg {
	s := l.symbol(o)
	switch {
	case s == nil:
	case s.variable != nil && s.variable.Type.Kind == syntax.Opaque && (s.Space() != syntax.Global || s.variable.Type.Name == "samplerref"):
		l.unsupported("%s is a .%s .%s variable; use a texture or surface object", o.Name, s.Space(), s.variable.Type.Name)
	case width < 32:
		l.invalid(o.Pos, "the address of %s does not fit in %d bits", o.Name, width)
	case width == 32 && windowOf(s.Space()) == 0:
		l.unsupported("the address of %s is taken in 32 bits", o.Name)
	}
	return l.constant(Constant{Width: width, Symbol: s, Bits: o.Bits})
}

// destination returns an operand that is written.
func (l *lowerer) destination(o *syntax.Operand, want operand) register {
	r, ok := l.register(o)
	switch {
	case ok && o.Bits == 0 && !o.Not && !o.Minus:
		l.checkWidth(o, r.width, want)
		return r
	case o.Kind == syntax.Name && o.Name == "_":
	case o.Kind == syntax.Name && !ok:
		l.invalid(o.Pos, "%s is not a declared register", o.Name)
	default:
		l.invalid(o.Pos, "%s needs a register here", l.in.Mnemonic)
	}
	return register{l.temp(want.width), want.width}
}

// destinations returns the one or two registers of d or d|p.
func (l *lowerer) destinations(o *syntax.Operand, first operand) []Reg {
	if o.Kind != syntax.Pair {
		return []Reg{l.destination(o, first).id}
	}
	return []Reg{l.destination(&o.Elems[0], first).id, l.destination(&o.Elems[1], predOperand).id}
}

// vector returns the n registers of {a, b} or of a vector register. Each is
// resolved by scalar, which is l.sized or l.destination.
func (l *lowerer) vector(o *syntax.Operand, n int, want operand, scalar func(*syntax.Operand, operand) register) []register {
	out := make([]register, 0, n)
	switch {
	case o.Kind == syntax.Vector && len(o.Elems) == n:
		for i := range o.Elems {
			out = append(out, scalar(&o.Elems[i], want))
		}
	case n == 1 && o.Kind != syntax.Vector:
		out = append(out, scalar(o, want))
	case o.Kind == syntax.Name:
		out = l.namedVector(o, n, want, scalar)
	}
	if len(out) != n {
		l.invalid(o.Pos, "%s needs a vector of %d here", l.in.Mnemonic, n)
		for out = out[:0]; len(out) < n; {
			out = append(out, register{l.temp(want.width), want.width})
		}
	}
	return out
}

func (l *lowerer) namedVector(o *syntax.Operand, n int, want operand, scalar func(*syntax.Operand, operand) register) (out []register) {
	if b, index := l.lookup(o.Name); b != nil && b.registers != nil {
		first, count := l.elements(b, index)
		l.checkWidth(o, first.width, want)
		for i := range count {
			out = append(out, register{first.id + Reg(i), first.width})
		}
	} else if n == 4 && strings.HasPrefix(o.Name, "%") { // a special register such as %tid
		for _, suffix := range []string{".x", ".y", ".z", ".w"} {
			out = append(out, scalar(&syntax.Operand{Pos: o.Pos, Name: o.Name + suffix}, want))
		}
	}
	return out
}

func ids(regs []register) []Reg {
	out := make([]Reg, len(regs))
	for i, r := range regs {
		out[i] = r.id
	}
	return out
}

// address is a memory operand.
type address struct {
	base   Reg
	offset uint64
	space  syntax.Space // where it really points: a .param of a call is local
	symbol *Symbol      // if it names one
}

// address resolves [base+offset] for an instruction that names space.
func (l *lowerer) address(o *syntax.Operand, space syntax.Space) address {
	a := address{space: space}
	switch {
	case o.Kind == syntax.Element:
		a.base, a.offset = l.element(o, space, true)
	case o.Kind != syntax.Address || len(o.Elems) != 1:
		l.invalid(o.Pos, "%s needs an address in brackets here", l.in.Mnemonic)
		a.base = l.temp(64)
	case o.Elems[0].Kind != syntax.Name:
		a.base = l.source(&o.Elems[0], wideOperand)
	default:
		a = l.namedAddress(&o.Elems[0], space)
	}
	if a.space == syntax.Param && !l.fn.kernel {
		a.space = syntax.Local
	}
	return a
}

func (l *lowerer) namedAddress(o *syntax.Operand, space syntax.Space) address {
	a := address{space: space, offset: o.Bits}
	if r, ok := l.register(o); ok {
		l.checkWidth(o, r.width, operand{width: 32, loose: true})
		a.base = r.id
		return a
	}
	if r, ok := l.special(o.Name, 32); ok {
		a.base = r.id
		return a
	}
	a.symbol = l.symbol(o)
	a.base = l.constant(Constant{Width: 64, Symbol: a.symbol})
	switch s := a.symbol; {
	case s == nil:
	case s.variable == nil || space != syntax.Generic && space != s.variable.Space && space != s.Space():
		l.invalid(o.Pos, "%s is not a variable in %s memory", o.Name, space)
	default:
		a.space = s.Space()
		if space == syntax.Generic {
			a.space, a.offset = syntax.Generic, a.offset+windowOf(s.Space())
		}
	}
	return a
}

// element resolves array[index]. With access set, the address is for an
// instruction that names space; otherwise it is in the array's own space.
func (l *lowerer) element(o *syntax.Operand, space syntax.Space, access bool) (base Reg, offset uint64) {
	name := &syntax.Operand{Pos: o.Pos, Name: o.Name}
	s := l.symbol(name)
	if s == nil || s.variable == nil || len(o.Elems) != 1 {
		l.invalid(o.Pos, "%s is not an array with one index", o.Name)
		return l.temp(64), 0
	}
	if !access {
		space = s.variable.Space
	}
	a := l.namedAddress(name, space)
	size := l.immediate(64, uint64(s.variable.Type.Size()*s.variable.Vector))
	index := l.resize(l.sized(&o.Elems[0], operand{width: 32, loose: true}), 64)
	return l.compute("mad.lo.s64", index.id, size, a.base), a.offset
}

// special returns a special register. Old PTX reads some in fewer bits than they have.
func (l *lowerer) special(name string, width int) (register, bool) {
	s, ok := specials[name]
	if !ok {
		return register{}, false
	}
	if width < 16 || width > s.width {
		width = s.width
	}
	l.fn.reservedShared = l.fn.reservedShared || s.Kind == ReservedAddress
	if !s.clock {
		return register{l.constant(Constant{Width: width, Bits: uint64(s.number), Special: s.Special}), width}, true
	}
	r := l.temp(width)
	l.emit(ReadClock{s.number, width}, []Reg{r}, nil)
	return register{r, width}, true
}

// vectorLength returns the number of elements of an operand, or 0 for a scalar.
func (l *lowerer) vectorLength(o *syntax.Operand) int {
	if o.Kind == syntax.Vector {
		return len(o.Elems)
	}
	if b, _ := l.lookup(o.Name); b != nil && b.registers != nil && b.registers.Vector > 1 {
		return b.registers.Vector
	}
	return 0
}
