package ir

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// transferForm is ld, ldu or st.
type transferForm struct {
	space  syntax.Space
	typ    syntax.Type
	length int
	write  bool
	strong bool // it is volatile or has an ordering
	async  bool
	hints  int

	coherent, volatile bool
	scope              Scope

	last *Transfer // most uses of one spelling can share an instruction
}

func decodeTransfer(s *spelling) form {
	if s.opcode == "st" && s.flag("async") {
		return decodeAsyncStore(s)
	}
	if s.flag("bulk") {
		return s.unsupported("bulk stores")
	}
	scope, volatile := s.scope(), slices.Contains(s.modifiers, "volatile")
	f := &transferForm{space: s.space(), length: s.length(), typ: s.anyType(), write: s.opcode == "st", strong: s.ordering(), hints: s.cacheHints()}
	var cached string
	if f.write {
		cached = s.option("wb", "cg", "cs", "wt")
	} else if cached = s.option("ca", "cg", "cs", "lu", "cv"); s.flag("nc") && cached == "cg" {
		cached = ""
	}
	f.strong = f.strong || cached == "cv"
	f.scope, f.volatile, f.coherent = scope, volatile, f.strong || cached == "cg" || cached == "wt"
	if f.typ.Width == 128 {
		f.typ.Width, f.length = 64, 2*f.length
	}
	switch {
	case f.typ.Kind == syntax.Pred:
		s.fail("a predicate cannot be kept in memory")
	case f.write && f.space == syntax.Const:
		s.fail("constant memory is read-only")
	case f.length*f.typ.Size() > MaxAccess:
		return s.unsupported("accesses wider than 128 bits")
	}
	return f
}

func (f *transferForm) lower(l *lowerer, operands []syntax.Operand) {
	if l.count(operands, 2, 2+f.hints) {
		data, addr := &operands[0], &operands[1]
		if f.write {
			data, addr = addr, data
		}
		f.emit(l, data, l.address(addr, f.space))
	}
}

func (f *transferForm) emit(l *lowerer, data *syntax.Operand, a address) {
	want, scalar := operandOf(f.typ), l.destination
	if want.loose = true; f.write {
		scalar = l.sized
	}
	f.emitRegisters(l, l.vector(data, f.length, want, scalar), a)
}

func (f *transferForm) emitRegisters(l *lowerer, regs []register, a address) {
	e := Element{Size: uint8(f.typ.Size()), Signed: f.typ.Kind == syntax.Signed && !f.write}
	if a.space == syntax.Param && f.write {
		l.invalid(l.in.Pos, "a kernel's parameters are read-only")
	}
	if a.symbol != nil && a.symbol.register.width > 0 {
		l.transferPromoted(a.symbol.register, regs[0], f)
		return
	}
	if f.loadParam(l, regs, e, a) {
		return
	}
	t := Transfer{Space: a.space, Element: e, Length: f.length, Write: f.write, Strong: f.strong, Async: f.async, Coherent: f.coherent, Volatile: f.volatile, Scope: f.scope}
	for i, r := range regs {
		t.Widths[i] = uint8(r.width)
	}
	if f.last == nil || *f.last != t {
		f.last = new(Transfer)
		*f.last = t
	}
	if f.write {
		l.emit(f.last, nil, append([]Reg{a.base}, ids(regs)...)).Offset = a.offset
	} else {
		l.emit(f.last, ids(regs), []Reg{a.base}).Offset = a.offset
	}
}

// loadParam makes constants of a kernel's parameters, where they are read by name.
func (f *transferForm) loadParam(l *lowerer, regs []register, e Element, a address) bool {
	if a.space != syntax.Param || a.symbol == nil {
		return false
	}
	offset, size := uint64(a.symbol.Offset)+a.offset, uint64(e.Size)
	if limit := uint64(l.fn.signatureBytes); offset > limit || offset+size*uint64(len(regs)) > limit || offset%size != 0 {
		return false
	}
	for i, r := range regs {
		l.move(r.id, l.constant(Constant{Width: r.width, Param: e, Bits: offset + uint64(i)*size}))
	}
	return true
}

// transferPromoted is ld.param or st.param of a variable that is in a register.
func (l *lowerer) transferPromoted(param, r register, f *transferForm) {
	switch {
	case f.write:
		l.move(param.id, l.resize(r, param.width).id)
	case r.width > param.width && f.typ.Kind == syntax.Signed:
		l.move(r.id, l.compute("cvt.s64.s32", param.id))
	default:
		l.move(r.id, l.resize(param, r.width).id)
	}
}
