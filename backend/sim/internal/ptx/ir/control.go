package ir

import "github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"

func decodeControl(s *spelling) form {
	s.flag("uni")
	switch s.opcode {
	case "bra":
		return branchForm{}
	case "brx":
		s.choice("idx")
		return formFunc(lowerTableBranch)
	}
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		switch {
		case !l.count(operands, 0, 0):
		case s.opcode == "ret":
			l.leave()
		case s.opcode == "exit":
			l.terminate(Exit, nil)
		default:
			l.terminate(Trap, nil)
		}
	})
}

func decodeGridControl(s *spelling) form {
	inst := LaunchDependents
	if s.choice("wait", "launch_dependents") == "wait" {
		inst = AwaitGrids
	}
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if l.count(operands, 0, 0) {
			l.emit(inst, nil, nil)
		}
	})
}

// branchForm is bra, which deals with its own guard.
type branchForm struct{}

func (branchForm) lower(l *lowerer, operands []syntax.Operand) {
	if !l.count(operands, 1, 1) {
		return
	}
	target := l.label(operands[0].Pos, operands[0].Name)
	if l.in.Guard == nil {
		l.terminate(Jump, nil, target)
		return
	}
	next := l.newBlock()
	l.branchIf(l.in.Guard, target, next)
	l.apart = true
	l.start(next)
}

func (l *lowerer) branchIf(guard *syntax.Operand, yes, no int32) {
	plain := *guard
	if plain.Not {
		plain.Not, yes, no = false, no, yes
	}
	l.end(Branch, nil, []Reg{l.source(&plain, predOperand)}, yes, no)
}

func lowerTableBranch(l *lowerer, operands []syntax.Operand) {
	if !l.count(operands, 2, 2) {
		return
	}
	table := l.names[operands[1].Name]
	if table == nil || table.targets == nil {
		l.invalid(operands[1].Pos, "%q is not a .branchtargets list", operands[1].Name)
		return
	}
	var succs []int32
	for _, name := range table.targets.Names {
		succs = append(succs, l.label(table.targets.Pos, name))
	}
	index := l.source(&operands[0], wordOperand)
	l.isolate()
	l.terminate(TableBranch, []Reg{index}, succs...)
}

// decodeHint decodes the instructions that change no value. Fences are among
// them, because every strong access is sequentially consistent here.
func decodeHint(s *spelling) form {
	if s.flag("proxy") {
		return decodeProxyFence(s)
	}
	s.rest()
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		switch s.opcode {
		case "nanosleep":
			if l.count(operands, 1, 1) {
				l.emit(Sleep, nil, []Reg{l.source(&operands[0], wordOperand)})
			}
		case "setmaxnreg":
			if l.count(operands, 1, 1) && l.number(&operands[0], 24, 256)%8 != 0 {
				l.invalid(operands[0].Pos, "setmaxnreg needs a multiple of 8")
			}
		case "createpolicy":
			if l.count(operands, 1, 4) {
				l.move(l.destination(&operands[0], wideOperand).id, l.immediate(64, 0))
			}
		}
	})
}
