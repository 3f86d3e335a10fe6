package ir

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func (l *lowerer) function(decl *syntax.Function) {
	clear(l.interned)
	l.ops, l.spans, l.constants = make([]Op, 0, countStatements(decl.Body)*17/16+2), l.spans[:0], l.constants[:0]
	l.carry, l.frameTop, l.tableRoom = nil, 0, 8*cap(l.ops)
	l.in = &syntax.Instruction{Pos: decl.Pos}
	l.start(l.newBlock())
	if !decl.Entry {
		l.frameTop, l.fn.FrameBytes = l.fn.signatureBytes, l.fn.signatureBytes
	}
	l.fn.Begins = decl.Body.Begins
	l.bindSignature(decl)
	l.block(decl.Body)
	l.leave()
	l.unbind(0)
	l.fn.Constants = slices.Clone(l.constants)
	for id, span := range l.spans {
		l.fn.Blocks[id].Ops = l.ops[span.Offset : span.Offset+span.Size : span.Offset+span.Size]
	}
}

func countStatements(b *syntax.Block) int {
	n := len(b.Statements)
	for _, s := range b.Statements {
		if inner, ok := s.(*syntax.Block); ok {
			n += countStatements(inner)
		}
	}
	return n
}

// bindSignature names the parameters. Those declared as registers travel in
// memory, so they are loaded on entry and stored on return.
func (l *lowerer) bindSignature(decl *syntax.Function) {
	places := slices.Concat(l.fn.Params, l.fn.Results)
	vars := slices.Concat(decl.Params, decl.Results)
	var spills, loads []func()
	var whole map[string]int
	if !decl.Entry {
		whole = l.wholeParams(vars, decl.Body)
	}
	var received []Reg
	l.results = nil
	for i, v := range vars {
		s := &Symbol{name: v.Name, defined: true, variable: v, Offset: places[i].Offset, kernelParam: decl.Entry}
		if v.Space == syntax.Param {
			if l.promote(s, whole); i < len(decl.Params) {
				l.fn.Params[i].list(s, &received)
			} else {
				l.fn.Results[i-len(decl.Params)].list(s, &l.results)
			}
			l.bind(v.Pos, v.Name, &binding{symbol: s})
			continue
		}
		if decl.Entry {
			l.invalid(v.Pos, "kernel parameter %s must be .param", v.Name)
		}
		l.declareRegister(v)
		name := &syntax.Operand{Pos: v.Pos, Name: v.Name}
		if i < len(decl.Params) {
			loads = append(loads, func() { l.fromFrame(name, v, s.Offset) })
		} else {
			spills = append(spills, func() { l.toFrame(name, v, s.Offset) })
		}
	}
	if !decl.Entry {
		l.emit(Receive, received, nil)
	}
	for _, load := range loads {
		load()
	}
	l.onReturn = func() {
		for _, spill := range spills {
			spill()
		}
	}
}

func (l *lowerer) block(b *syntax.Block) {
	mark, top, locals := len(l.scope), l.frameTop, l.fn.LocalBytes
	l.depth++
	var params []*syntax.Variable
	for _, s := range b.Statements {
		switch s := s.(type) {
		case *syntax.Variable:
			if s.Space == syntax.Param {
				params = append(params, s)
			}
		case *syntax.Label:
			l.bind(s.Pos, s.Name, &binding{label: l.newBlock()})
		case *syntax.Targets:
			l.bind(s.Pos, s.Name, &binding{targets: s})
		}
	}
	whole := l.wholeParams(params, b)
	for _, s := range b.Statements {
		if l.err != nil {
			return
		}
		switch s := s.(type) {
		case *syntax.Instruction:
			l.instruction(s)
		case *syntax.Label:
			l.fallInto(l.names[s.Name].label)
			l.fn.written[len(l.fn.written)-1].label = true
		case *syntax.Variable:
			l.declare(s, whole)
		case *syntax.Block:
			l.block(s)
		}
	}
	l.depth--
	l.unbind(mark)
	if l.fn.LocalBytes == locals {
		l.frameTop = top // calls share the room for their parameters
	}
}

func (l *lowerer) instruction(in *syntax.Instruction) {
	l.in = in
	f := l.form(in.Mnemonic)
	if _, isBranch := f.(branchForm); in.Guard == nil || isBranch {
		l.fn.Blocks[l.current].Weight++
		l.noteLines()
		f.lower(l, in.Operands)
		return
	}
	// Any other guard becomes a branch around its instruction.
	body, after := l.newBlock(), l.newBlock()
	l.fn.Blocks[l.current].Weight++
	l.branchIf(in.Guard, body, after)
	l.guarded = true
	l.start(body)
	l.noteLines()
	f.lower(l, in.Operands)
	l.guarded = false
	l.fallInto(after)
}

func (l *lowerer) declare(v *syntax.Variable, whole map[string]int) {
	if v.Space == syntax.Reg {
		l.declareRegister(v)
		return
	}
	s := &Symbol{name: v.Name, pos: v.Pos, defined: true, owner: l.linker.scopes[l.module][l.fn.Name], variable: v}
	l.bind(v.Pos, v.Name, &binding{symbol: s})
	switch v.Space {
	case syntax.Local:
		l.fn.LocalBytes += int(v.Size())
		fallthrough
	case syntax.Param:
		s.Offset = l.reserve(v.Pos, int(v.Size()), v.Align)
		l.promote(s, whole)
	default:
		l.linker.allocate(s)
		l.bindInitializers(s)
	}
}

// bindInitializers looks up the names in a variable's initial values.
func (l *lowerer) bindInitializers(s *Symbol) {
	for i := range s.variable.Init {
		value := &s.variable.Init[i].Value
		if value.Kind != syntax.Name {
			continue
		}
		target := l.symbol(value)
		if target == nil {
			return
		}
		if space := target.Space(); target.fn == nil && space != syntax.Global && space != syntax.Const {
			l.invalid(value.Pos, "the address of %s variable %s is not a constant", space, value.Name)
		}
		v := l.linker.program.Variables[s.index]
		if v.targets == nil {
			v.targets = make([]*Symbol, len(s.variable.Init))
		}
		v.targets[i] = target
	}
}

// allocate lists a variable among those that need device memory, if it does.
func (k *linker) allocate(s *Symbol) {
	if v := s.variable; v.Space == syntax.Global || v.Space == syntax.Const {
		s.index = len(k.program.Variables)
		k.program.Variables = append(k.program.Variables, &Variable{
			Name: v.Name, Space: v.Space, Size: v.Size(), Align: int64(v.Align), Managed: v.Managed, decl: v,
		})
		if v.Type.Kind == syntax.Opaque {
			k.program.Variables[s.index].Reference = v.Type.Name
		}
	}
}
