package ir

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func newMbarrier(s *spelling, action collective.MbarrierAction) Mbarrier {
	space := s.space()
	if space != syntax.Generic && space != syntax.Shared {
		s.fail("an mbarrier is in shared memory")
	}
	s.ordering()
	s.typ("b64")
	return Mbarrier{Mbarrier: collective.Mbarrier{Action: action}, Space: space}
}

func decodeMbarrier(s *spelling) form {
	kind := s.choice("arrive", "arrive_drop", "test_wait", "try_wait", "pending_count", "init", "inval", "complete_tx", "expect_tx")
	switch kind {
	case "arrive", "arrive_drop":
		return decodeArrival(s, kind == "arrive_drop")
	case "test_wait", "try_wait":
		return decodePhaseTest(s, kind == "try_wait")
	case "pending_count":
		s.typ("b64")
		return derived(alu.B32, func(state, _ uint64) uint64 { return collective.Pending(state) }, alu.B64)
	}
	x := newMbarrier(s, map[string]collective.MbarrierAction{
		"init": collective.Init, "inval": collective.Invalidate, "complete_tx": collective.CompleteTx, "expect_tx": collective.ExpectTx,
	}[kind])
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if kind == "inval" && l.count(operands, 1, 1) {
			x.emit(l, nil, &operands[0], l.immediate(32, 0))
		} else if l.count(operands, 2, 2) {
			x.emit(l, nil, &operands[0], l.source(&operands[1], wordOperand))
		}
	})
}

func decodeArrival(s *spelling, drop bool) form {
	s.flag("noComplete")
	x := newMbarrier(s, collective.Arrive)
	x.Drops, x.Expects = drop, s.flag("expect_tx")
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if !l.count(operands, 2, 3) {
			return
		}
		count := l.immediate(32, 1)
		if len(operands) == 3 {
			count = l.source(&operands[2], wordOperand)
		}
		x.emit(l, []Reg{l.destination(&operands[0], wideOperand).id}, &operands[1], count)
	})
}

func decodePhaseTest(s *spelling, timed bool) form {
	want, x := wideOperand, newMbarrier(s, collective.TestState)
	if s.flag("parity") {
		want, x.Action = wordOperand, collective.TestParity
	}
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if l.count(operands, 3, 3+int(bit(timed))) {
			x.emit(l, []Reg{l.destination(&operands[0], predOperand).id}, &operands[1], l.source(&operands[2], want))
		}
	})
}

func (x Mbarrier) emit(l *lowerer, dst []Reg, at *syntax.Operand, operand Reg) {
	a := l.address(at, x.Space)
	l.emit(x, dst, []Reg{a.base, operand}).Offset = a.offset
}
