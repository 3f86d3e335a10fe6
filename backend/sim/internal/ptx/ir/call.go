package ir

import "github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"

func decodeCall(s *spelling) form {
	s.flag("uni")
	return formFunc(lowerCall)
}

// lowerCall lowers call (results), target, (arguments), prototype.
func lowerCall(l *lowerer, operands []syntax.Operand) {
	list := func() (elems []syntax.Operand) {
		if len(operands) > 0 && operands[0].Kind == syntax.List {
			elems, operands = operands[0].Elems, operands[1:]
		}
		return elems
	}
	results := list()
	if len(operands) == 0 {
		l.invalid(l.in.Pos, "call needs a function")
		return
	}
	target := &operands[0]
	operands = operands[1:]
	args := list()

	site := new(Call)
	decl, pointer := l.callTarget(site, target, operands)
	if decl == nil {
		return
	}
	if len(args) != len(decl.Params) || len(results) != len(decl.Results) {
		l.invalid(l.in.Pos, "%s has %d parameters and %d results; the call has %d and %d",
			target.Name, len(decl.Params), len(decl.Results), len(args), len(results))
		return
	}
	top := l.frameTop
	src, dst := pointer, []Reg(nil)
	site.Args = l.placeAll(args, decl.Params, &src, l.toFrame)
	var loads []func()
	site.Results = l.placeAll(results, decl.Results, &dst, func(o *syntax.Operand, v *syntax.Variable, offset int) {
		loads = append(loads, func() { l.fromFrame(o, v, offset) })
	})
	if pointer != nil {
		l.isolate()
	}
	l.apart = true
	l.suspend(site, dst, src)
	for _, load := range loads {
		load()
	}
	l.frameTop = top
}

// callTarget returns the signature of what is called, and the register that points to it if one does.
func (l *lowerer) callTarget(site *Call, target *syntax.Operand, rest []syntax.Operand) (*syntax.Function, []Reg) {
	if _, indirect := l.register(target); indirect {
		if len(rest) != 1 {
			l.invalid(target.Pos, "a call through a pointer needs a prototype or a list of targets")
			return nil, nil
		}
		l.fn.callsPointers = true
		return l.prototype(&rest[0]), []Reg{l.source(target, wideOperand)}
	}
	s := l.callee(target)
	if s == nil || s.fn == nil || s.fn.kernel || len(rest) > 0 {
		l.invalid(target.Pos, "%s cannot be called like this", target.Name)
		return nil, nil
	}
	if !s.defined && s.fn.Builtin == 0 {
		l.unsupported("the device runtime's %s", s.name)
	}
	if b := s.fn.Builtin; b != 0 && (len(s.fn.Params) != builtinParams[b] || len(s.fn.Results) > 1) {
		l.invalid(target.Pos, "%s must be declared with %d parameters", s.name, builtinParams[b])
	}
	site.Callee, l.fn.callees = s.fn, append(l.fn.callees, s.fn)
	return s.decl, nil
}

// prototype returns the signature that a .callprototype, a .calltargets or a table of functions gives.
func (l *lowerer) prototype(o *syntax.Operand) *syntax.Function {
	first := syntax.Operand{Pos: o.Pos}
	if b := l.names[o.Name]; b != nil && b.targets != nil {
		if b.targets.Prototype != nil {
			return b.targets.Prototype
		}
		first.Name = b.targets.Names[0]
	} else if s := l.callee(o); s != nil && s.variable != nil && len(s.variable.Init) > 0 {
		first.Name = s.variable.Init[0].Value.Name
	}
	if s := l.linker.scopes[l.module][first.Name]; s != nil && s.decl != nil {
		return s.decl
	}
	l.invalid(o.Pos, "%s is not a prototype or a list of functions", o.Name)
	return nil
}

// placeAll returns where a call's operands are in the frame. It makes room for
// those that are not .param variables, and reports each to move.
func (l *lowerer) placeAll(operands []syntax.Operand, formals []*syntax.Variable, regs *[]Reg, move func(*syntax.Operand, *syntax.Variable, int)) []Place {
	var places []Place
	for i, formal := range formals {
		o, size := &operands[i], int(formal.Size())
		if b := l.names[o.Name]; b != nil && b.symbol != nil && b.symbol.variable.Space == syntax.Param && !b.symbol.kernelParam {
			places = append(places, Place{extent: extent{b.symbol.Offset, int(b.symbol.variable.Size())}})
			places[i].list(b.symbol, regs)
			continue
		}
		if len(formal.Dims) > 0 || size > MaxAccess {
			l.invalid(o.Pos, "%s must be passed in a .param variable", formal.Name)
			return nil
		}
		places = append(places, Place{extent: extent{l.reserve(o.Pos, size, size), size}})
		move(o, formal, places[i].Offset)
	}
	return places
}

func (l *lowerer) toFrame(o *syntax.Operand, v *syntax.Variable, offset int) {
	l.frameTransfer(o, v, offset, true)
}

func (l *lowerer) fromFrame(o *syntax.Operand, v *syntax.Variable, offset int) {
	l.frameTransfer(o, v, offset, false)
}

func (l *lowerer) frameTransfer(o *syntax.Operand, v *syntax.Variable, offset int, write bool) {
	f := transferForm{space: syntax.Local, typ: v.Type, length: v.Vector, write: write}
	at := address{base: l.constant(Constant{Width: 64, Frame: true}), offset: uint64(offset), space: syntax.Local}
	if v.Type.Width == 128 {
		f.typ.Width, f.length = 64, 2*f.length
	}
	switch {
	case f.length*f.typ.Size() > MaxAccess || v.Type.Kind == syntax.Pred && f.length > 1:
		l.unsupported("a parameter in registers that is a vector of .%s", v.Type.Name)
	case v.Type.Kind != syntax.Pred:
		f.emit(l, o, at)
	case write: // a predicate travels as a byte
		f.emitRegisters(l, []register{{l.compute("selp.b32", l.immediate(32, 1), l.immediate(32, 0), l.source(o, predOperand)), 32}}, at)
	default:
		flag := register{l.temp(32), 32}
		f.emitRegisters(l, []register{flag}, at)
		l.move(l.destination(o, predOperand).id, l.compute("setp.ne.b32", flag.id, l.immediate(32, 0)))
	}
}

// decodeStack decodes alloca, stacksave and stackrestore.
func decodeStack(s *spelling) form {
	s.flag("local")
	want := operandOf(s.typ("u64", "u32"))
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		switch {
		case s.opcode == "alloca" && l.count(operands, 2, 3):
			align := l.immediate(32, 8)
			if len(operands) == 3 {
				align = l.source(&operands[2], wordOperand)
			}
			src := []Reg{l.source(&operands[1], want), align}
			l.emit(Alloca, []Reg{l.destination(&operands[0], want).id}, src)
		case s.opcode == "stacksave" && l.count(operands, 1, 1):
			l.emit(Alloca, []Reg{l.destination(&operands[0], want).id}, []Reg{l.immediate(32, 0), l.immediate(32, 1)})
		case s.opcode == "stackrestore" && l.count(operands, 1, 1):
			l.emit(StackRestore, nil, []Reg{l.source(&operands[0], want)})
		}
	})
}
