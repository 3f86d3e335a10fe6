package ir

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func decodeAtomic(s *spelling) form {
	if s.flag("async") {
		return decodeAsyncStore(s)
	}
	a := &Atomic{Scope: s.scope()}
	a.polls = slices.ContainsFunc(s.modifiers, func(m string) bool {
		return slices.Contains([]string{"sys", "acquire", "acq_rel", "cas", "exch", "and"}, m)
	})
	space, length, hints := s.space(), s.length(), s.cacheHints()
	if space != syntax.Generic && space != syntax.Global && space != syntax.Shared {
		s.fail("needs global or shared memory")
	}
	if s.flag("b128") {
		return decodeWideExchange(s, space, hints)
	}
	modifiers := s.rest()
	if length > 1 {
		modifiers = append(modifiers, "v2")
	}
	var err error
	if a.Global, err = alu.LookupCombiner(s.opcode, modifiers); s.reject(err) {
		return nil
	}
	if a.Shared, err = alu.LookupCombiner(s.opcode, append(modifiers, "shared")); s.reject(err) {
		return nil
	}
	a.Space, a.Size = space, a.Global.Type.Bits()/8
	a.Adds, a.Compares, a.Exchanges = slices.Contains(modifiers, "add"), slices.Contains(modifiers, "cas"), slices.Contains(modifiers, "exch")
	for i, name := range []string{"and", "or", "xor"} {
		if slices.Contains(modifiers, name) {
			a.Bitwise = "&|^"[i]
		}
	}
	a.Settles = slices.ContainsFunc(modifiers, func(m string) bool { return m == "cas" || m == "min" || m == "max" || m == "and" || m == "or" })
	results := int(bit(s.opcode == "atom"))
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if n := results + 1 + a.Global.Sources; l.count(operands, n, n+hints) {
			a.lower(l, operands[:results], operands[results:n], length)
		}
	})
}

// lower emits one op for each element of a vector, which PTX makes atomic only by element.
func (a *Atomic) lower(l *lowerer, results, sources []syntax.Operand, length int) {
	t := a.Global.Type
	want := operand{width: t.Bits(), float: t == alu.F32 || t == alu.F64}
	addr := l.address(&sources[0], a.Space)
	src := make([][]Reg, length)
	for i := range src {
		src[i] = []Reg{addr.base}
	}
	for j := range sources[1:] {
		for i, r := range l.vector(&sources[j+1], length, want, l.sized) {
			src[i] = append(src[i], r.id)
		}
	}
	var dst []Reg
	if len(results) > 0 {
		dst = ids(l.vector(&results[0], length, want, l.destination))
		zero := sources[1].Kind == syntax.Integer && sources[1].Bits == 0
		l.fn.pollsAtomically = l.fn.pollsAtomically || a.Space != syntax.Shared && (a.polls || zero)
	}
	for i := range src {
		l.emit(a, dst[min(i, len(dst)):min(i+1, len(dst))], src[i]).Offset = addr.offset + uint64(i*a.Size)
	}
}

// decodeWideExchange decodes exch and cas of 128 bits, whose operands are pairs of halves.
func decodeWideExchange(s *spelling, space syntax.Space, hints int) form {
	if s.opcode != "atom" {
		s.fail("only atom takes .b128")
	}
	scope := s.scope()
	s.ordering()
	a := &Atomic{Scope: scope, Space: space, Size: MaxAccess, Compares: s.choice("exch", "cas") == "cas"}
	a.Exchanges, a.Settles = !a.Compares, a.Compares
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		n := 3 + int(bit(a.Compares))
		if !l.count(operands, n, n+hints) {
			return
		}
		addr := l.address(&operands[1], space)
		l.fn.pollsAtomically = true
		src := []Reg{addr.base}
		for i := 2; i < n; i++ {
			src = append(src, ids(l.vector(&operands[i], 2, wideOperand, l.sized))...)
		}
		l.emit(a, ids(l.vector(&operands[0], 2, wideOperand, l.destination)), src).Offset = addr.offset
	})
}
