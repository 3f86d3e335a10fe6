package ir

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func newArith(mnemonic string, o alu.Op) *Arith {
	words := strings.Split(mnemonic, ".")
	a := &Arith{Op: o, Opcode: words[0], Mnemonic: mnemonic, Spelling: mnemonic, Selects: words[0] == "selp", loose: words[0] == "cvt"}
	a.fusible = fusibleOf(words)
	a.Masks = a.Selects || words[0] == "and" || words[0] == "or"
	stem := slices.DeleteFunc(words, func(word string) bool {
		_, isType := alu.ParseType(word)
		return isType
	})
	a.Rule = affine.RuleOf(strings.Join(stem, "."), &o)
	return a
}

// derived returns arithmetic that is not package alu's.
func derived(dst alu.Type, eval func(a, b uint64) uint64, src ...alu.Type) *Arith {
	return &Arith{Op: alu.Op{Dst: dst, Src: src, Eval: func(a, b, _, _ uint64) (uint64, uint64) { return eval(a, b), 0 }}}
}

func decodeArithmetic(s *spelling) form {
	modifiers := s.rest()
	if alu.UsesOperands(s.opcode) {
		return formFunc(func(l *lowerer, operands []syntax.Operand) { l.lowerSelecting(s, modifiers, operands) })
	}
	o, err := alu.Lookup(s.opcode, modifiers)
	if s.reject(err) {
		return nil
	}
	if s.opcode == "bfi" {
		return insertion{newArith(s.mnemonic, o)}
	}
	return newArith(s.mnemonic, o)
}

// insertion is bfi. With a constant field, as compilers write it, it becomes instructions that have loops.
type insertion struct{ *Arith }

func (x insertion) lower(l *lowerer, operands []syntax.Operand) {
	if len(operands) != 5 || operands[3].Kind != syntax.Integer || operands[4].Kind != syntax.Integer {
		x.Arith.lower(l, operands)
		return
	}
	want, typ, at := x.operand(x.Dst), ".b"+strconv.Itoa(x.Dst.Bits()), operands[3].Bits
	field, _ := x.Eval(math.MaxUint64, 0, at, operands[4].Bits)
	moved := l.compute("shl"+typ, l.source(&operands[1], want), l.immediate(32, at&0xff))
	src := []Reg{
		l.compute("and"+typ, moved, l.immediate(want.width, field)),
		l.compute("and"+typ, l.source(&operands[2], want), l.immediate(want.width, ^field)),
	}
	l.emit(l.form("or"+typ).(*Arith), []Reg{l.destination(&operands[0], want).id}, src)
}

// lowerSelecting lowers an instruction whose meaning depends on how its operands are written.
func (l *lowerer) lowerSelecting(s *spelling, modifiers []string, operands []syntax.Operand) {
	plain, notes := slices.Clone(operands), make([]alu.Operand, len(operands))
	for i := range plain {
		o := &plain[i]
		if name, suffix, _ := strings.Cut(o.Name, "."); len(suffix) > 1 {
			o.Name, notes[i].Selector = name, suffix
		}
		notes[i].Negated, notes[i].Value, o.Minus = o.Minus, o.Bits, false
	}
	o, err := alu.Lookup(s.opcode, modifiers, notes...)
	if err != nil {
		refusal(err)(l, nil)
		return
	}
	newArith(s.mnemonic, o).lower(l, plain)
}

func (a *Arith) operand(t alu.Type) operand {
	return operand{width: t.Bits(), float: t == alu.F32 || t == alu.F64, loose: a.loose}
}

func (a *Arith) lower(l *lowerer, operands []syntax.Operand) {
	if !l.count(operands, len(a.Src)+1, len(a.Src)+1) {
		return
	}
	var srcBuf [MaxSources + 1]Reg
	src, exact := srcBuf[:0], true
	for i, t := range a.Src {
		if t != alu.Const {
			r := l.sized(&operands[i+1], a.operand(t))
			src, exact = append(src, r.id), exact && r.width == t.Bits()
		}
	}
	for a.ReadsCarry && len(src) < MaxSources {
		src = append(src, l.carryFlag())
	}

	first, second := &operands[0], (*syntax.Operand)(nil)
	if first.Kind == syntax.Pair && a.Dst2 != alu.None {
		first, second = &first.Elems[0], &first.Elems[1]
	}
	d := l.destination(first, a.operand(a.Dst))
	dst := append(make([]Reg, 0, 2), d.id)
	switch {
	case second != nil:
		dst = append(dst, l.destination(second, predOperand).id)
	case a.WritesCarry:
		dst = append(dst, l.carryFlag())
	}
	switch {
	case !exact || d.width != a.Dst.Bits():
		a = &Arith{Op: a.Resized(d.width), Opcode: a.Opcode, Spelling: a.Spelling, Width: d.width}
	case len(dst) > 1:
		a = &Arith{Op: a.Op, Opcode: a.Opcode}
	}
	l.emit(a, dst, src)
}

func (l *lowerer) carryFlag() Reg {
	if l.carry == nil {
		l.carry = &register{id: l.temp(1)}
	}
	return l.carry.id
}
