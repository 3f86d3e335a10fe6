package syntax

import (
	"math"
	"slices"
	"strings"
)

func (p *parser) function(linkage Linkage) *Function {
	f := &Function{Pos: p.tok.Pos, Linkage: linkage, Entry: p.tok.text == ".entry"}
	p.next()
	if p.accept(".attribute") {
		p.attributes()
	}
	p.signature(f)
	// Old compilers end a function's prototype with no semicolon.
	if !p.accept(";") && (f.Entry || p.tok.kind != tokDirective) {
		if p.defers && f.Entry {
			f.Deferred = p.skipBody()
		}
		if p.loc = (Loc{}); f.Deferred == nil {
			f.Body = p.block()
		}
	}
	return f
}

func (p *parser) signature(f *Function) {
	if !f.Entry {
		f.Results = p.parameters()
	}
	f.Name = p.name()
	f.Params = p.parameters()
	for {
		switch name := p.tok.text; name {
		case ".maxntid", ".reqntid", ".minnctapersm", ".maxnctapersm", ".maxnreg", ".noreturn",
			".explicitcluster", ".reqnctapercluster", ".maxclusterrank", ".blocksareclusters",
			".abi_preserve", ".abi_preserve_control":
			p.next()
			if f.Directives == nil {
				f.Directives = make(map[string][]int)
			}
			f.Directives[name[1:]] = p.directiveValues(name)
		case ".pragma":
			p.annotation()
		default:
			return
		}
	}
}

func (p *parser) directiveValues(name string) []int {
	var values []int
	for more := p.tok.kind == tokNumber; more; more = len(values) < 3 && p.accept(",") {
		values = append(values, p.count(name, math.MaxInt32))
	}
	return values
}

func (p *parser) parameters() []*Variable {
	if !p.accept("(") || p.accept(")") {
		return nil
	}
	var params []*Variable
	for more := true; more; more = p.accept(",") {
		v := p.declarator(p.qualifiers(Internal))
		if v.Space != Param && v.Space != Reg {
			p.failAt(v.Pos, "parameter %s must be .param or .reg", v.Name)
		}
		params = append(params, v)
	}
	p.expect(")")
	return params
}

func (p *parser) block() *Block {
	p.enter()
	defer p.leave()
	p.expect("{")
	b := new(Block)
	if p.depth == 1 {
		p.beginLines(b)
	}
	start := len(p.statements)
	for p.tok.kind == tokWord || p.until("}") {
		switch {
		case p.tok.kind == tokWord, p.tok.text == "@":
			p.statements = append(p.statements, p.labelOrInstruction())
		case p.tok.text == "{":
			inner := p.block()
			p.statements = append(p.statements, inner)
		case p.accept(";"), p.annotation():
		case p.tok.kind == tokDirective:
			for _, v := range p.variables(Internal) {
				p.statements = append(p.statements, v)
			}
		default:
			p.unexpected("an instruction or a declaration")
		}
	}
	b.Statements = append(b.Statements, p.statements[start:]...)
	p.statements = slices.Delete(p.statements, start, len(p.statements))
	return b
}

func (p *parser) labelOrInstruction() Statement {
	var guard *Operand
	if p.accept("@") {
		guard = &p.operands.carve(1)[0]
		*guard = Operand{Pos: p.tok.Pos}
		guard.Not = p.accept("!")
		guard.Name = p.name()
	}
	pos := p.tok.Pos
	word := p.take(tokWord, "an instruction")
	if guard == nil && p.tok.kind == tokPunct && p.accept(":") {
		return p.labelled(pos, word)
	}
	if p.tok.kind == tokDirective {
		word = p.spacedModifiers(word)
	}
	in := &p.instructions.carve(1)[0]
	in.Pos, in.Loc, in.Inlined, in.Guard, in.Mnemonic = pos, p.loc, p.frame, guard, word
	in.Operands = p.operandList(";")
	return in
}

// spacedModifiers joins a mnemonic written as in "ld .global .f32".
func (p *parser) spacedModifiers(opcode string) string {
	parts := []string{opcode}
	for ; p.tok.kind == tokDirective; p.next() {
		parts = append(parts, p.tok.text)
	}
	return strings.Join(parts, "")
}

func (p *parser) labelled(pos Pos, name string) Statement {
	t := &Targets{Pos: pos, Name: name}
	switch {
	case p.accept(".branchtargets"), p.accept(".calltargets"):
		for more := true; more; more = p.accept(",") {
			t.Names = append(t.Names, p.name())
		}
	case p.accept(".callprototype"):
		t.Prototype = &Function{Pos: pos}
		p.signature(t.Prototype)
	default:
		return &Label{Pos: pos, Name: name}
	}
	p.expect(";")
	return t
}
