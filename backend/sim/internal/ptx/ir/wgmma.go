package ir

import (
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func decodeWarpgroup(s *spelling) form {
	kind := s.choice("mma_async", "fence", "commit_group", "wait_group")
	if kind == "mma_async" {
		p, err := matrix.LookupWarpgroup(s.rest())
		if s.reject(err) {
			return nil
		}
		return formFunc(func(l *lowerer, operands []syntax.Operand) { (&Product{Warpgroup: p}).lower(l, operands) })
	}
	s.choice("sync")
	s.flag("aligned")
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		switch everyone := []Reg{l.immediate(32, math.MaxUint32)}; {
		case kind == "wait_group":
			l.suspend(AwaitProducts(l.groupCount(operands)), nil, everyone)
		case l.count(operands, 0, 0) && kind == "commit_group":
			l.suspend(CommitProducts{}, nil, everyone)
		}
	})
}

func (x *Product) lower(l *lowerer, operands []syntax.Operand) {
	x.InRegisters = len(operands) > 1 && l.vectorLength(&operands[1]) > 0
	n := 4 + int(2*bit(x.Selectors > 0)+2*bit(x.Scales)+bit(x.Transposes)+bit(x.Transposes && !x.InRegisters))
	if !l.count(operands, n, n) {
		return
	}
	next := func() *syntax.Operand {
		o := &operands[0]
		operands = operands[1:]
		return o
	}
	dst := ids(l.vector(next(), x.Accumulator.Regs, operand{width: 32, float: x.Accumulator.Type == alu.F32}, l.destination))
	src := make([]Reg, ProductA)
	if x.InRegisters {
		src = append(src, ids(l.vector(next(), matrix.FragmentRegs, wordOperand, l.sized))...)
	} else {
		src = append(src, l.source(next(), wideOperand))
	}
	src[ProductB], src[ProductMetadata] = l.source(next(), wideOperand), l.immediate(32, 0)
	if x.Selectors > 0 {
		src[ProductMetadata] = l.source(next(), wordOperand)
		x.Selector = l.number(next(), 0, x.Selectors-1)
	}
	src[ProductAdds] = l.source(next(), predOperand)
	for i := 0; x.Scales && i < len(x.Negated); i++ {
		o := next()
		scale := l.number(o, -1, 1)
		if x.Negated[i] = scale < 0; scale == 0 {
			l.invalid(o.Pos, "a factor's scale must be 1 or -1")
		}
	}
	for i := int(bit(x.InRegisters)); x.Transposes && i < len(x.Transposed); i++ {
		x.Transposed[i] = l.number(next(), 0, 1) == 1
	}
	l.suspend(x, dst, append(src, dst...))
}

// Inputs returns the sources of an op that it does not update in place.
func (o *Op) Inputs() []Reg {
	if _, inPlace := o.Inst.(*Product); inPlace {
		return o.Src[:len(o.Src)-len(o.Dst)]
	}
	return o.Src
}

// OnlyMoves reports whether an op does no more with its sources than an assembler does when it assigns
// registers. Compilers put such ops between a wgmma and its wait.
func (fn *Function) OnlyMoves(o *Op) bool {
	switch x := o.Inst.(type) {
	case *Arith:
		return x.Selects || x.Opcode == "mov" || x.Opcode == "prmt"
	case *Transfer:
		return x.Write && (x.Space == syntax.Local || x.Space == syntax.Generic && fn.LocalBytes > 0)
	case *Call:
		return true
	}
	return o.Inst == Move || o.Inst == Return
}

// noteOverwrites keeps what packing the registers will hide: an accumulator that is dead gives its place to other values.
func (fn *Function) noteOverwrites() {
	var accumulates []bool
	fn.eachOp(func(o *Op) {
		if x, ok := o.Inst.(*Product); ok {
			if x.named = slices.Clone(o.Dst); accumulates == nil {
				accumulates, fn.overwrites = make([]bool, len(fn.Classes)), make(map[int32][]Reg)
			}
			for _, r := range o.Dst {
				accumulates[r] = true
			}
		}
	})
	if accumulates == nil {
		return
	}
	fn.eachOp(func(o *Op) {
		if _, chains := o.Inst.(*Product); chains || fn.OnlyMoves(o) && (o.Inst != Move || o.Src[0] >= 0) {
			return
		}
		for _, r := range o.Dst {
			if accumulates[r] {
				fn.overwrites[o.Line] = append(fn.overwrites[o.Line], r)
			}
		}
	})
}

// Overwrites reports whether an op gives a new value to an accumulator of x, by its name in the PTX.
func (fn *Function) Overwrites(o *Op, x *Product) bool {
	return slices.ContainsFunc(fn.overwrites[o.Line], func(r Reg) bool { return slices.Contains(x.named, r) })
}
