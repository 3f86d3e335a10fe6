package ir

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func decodeAsyncCopy(s *spelling) form {
	if s.flag("bulk") {
		return decodeBulk(s)
	}
	s.choice("async")
	switch kind := s.choice("ca", "cg", "commit_group", "wait_group", "wait_all", "mbarrier"); kind {
	case "ca", "cg":
	case "mbarrier":
		return decodeAsyncArrival(s)
	default:
		return formFunc(func(l *lowerer, operands []syntax.Operand) { lowerAsyncGroup(l, kind, operands) })
	}
	s.choice("shared", "shared::cta")
	s.choice("global")
	hints := s.cacheHints()
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if l.count(operands, 3+hints, 4+hints) {
			lowerAsyncCopy(l, operands[:len(operands)-hints])
		}
	})
}

func lowerAsyncGroup(l *lowerer, kind string, operands []syntax.Operand) {
	switch n := int(bit(kind == "wait_group")); {
	case !l.count(operands, n, n):
	case kind == "commit_group":
		l.emit(CommitCopies, nil, nil)
	case kind == "wait_all":
		l.emit(AwaitCopies(-1), nil, nil)
	case operands[0].Kind != syntax.Integer:
		l.invalid(operands[0].Pos, "cp.async.wait_group needs a constant")
	default:
		l.emit(AwaitCopies(uint16(operands[0].Bits)), nil, nil)
	}
}

func lowerAsyncCopy(l *lowerer, operands []syntax.Operand) {
	size := operands[2].Bits
	if operands[2].Kind != syntax.Integer || size != 4 && size != 8 && size != 16 {
		l.invalid(operands[2].Pos, "cp.async copies 4, 8 or 16 bytes")
		return
	}
	to, from, read := l.address(&operands[0], syntax.Shared), l.address(&operands[1], syntax.Global), l.immediate(32, size)
	if len(operands) > 3 {
		if r, ok := l.register(&operands[3]); ok && r.width == 1 {
			read = l.compute("selp.b32", l.immediate(32, 0), read, l.source(&operands[3], predOperand))
		} else {
			read = l.source(&operands[3], wordOperand)
		}
	}
	if read == l.immediate(32, size) {
		lowerWholeCopy(l, to, from, int(size))
		return
	}
	l.emit(AsyncCopy{int(size), from.offset}, nil, []Reg{to.base, from.base, read}).Offset = to.offset
}

// lowerWholeCopy makes a load and a store of a cp.async that fills nothing with zeros.
func lowerWholeCopy(l *lowerer, to, from address, size int) {
	typ, _ := syntax.ParseType("b32")
	if size > 4 {
		typ, _ = syntax.ParseType("b64")
	}
	regs := make([]register, size/typ.Size())
	for i := range regs {
		regs[i] = register{l.temp(typ.Width), typ.Width}
	}
	(&transferForm{typ: typ, length: len(regs)}).emitRegisters(l, regs, from)
	(&transferForm{typ: typ, length: len(regs), write: true, async: true}).emitRegisters(l, regs, to)
}

// decodeAsyncArrival decodes cp.async.mbarrier.arrive. Without .noinc it adds one to the count that it will take one from.
func decodeAsyncArrival(s *spelling) form {
	s.choice("arrive")
	x, added := newMbarrier(s, collective.Defer), bit(!s.flag("noinc"))
	x.Deferred = true
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if l.count(operands, 1, 1) {
			x.emit(l, nil, &operands[0], l.immediate(32, added))
		}
	})
}
