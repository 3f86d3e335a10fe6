package syntax

import (
	"strconv"
	"strings"
)

// variables reads a declaration of one or more names, up to its semicolon.
func (p *parser) variables(linkage Linkage) []*Variable {
	common := p.qualifiers(linkage)
	var vars []*Variable
	for more := true; more; more = p.accept(",") {
		v := p.declarator(common)
		if p.accept("=") {
			p.initializers(v)
		}
		vars = p.appendExpanded(vars, v)
	}
	p.expect(";")
	return vars
}

// appendExpanded appends v, or the variables of a range such as %P<2>. Only registers stay a range.
func (p *parser) appendExpanded(vars []*Variable, v *Variable) []*Variable {
	if v.Count == 0 || v.Space == Reg {
		return append(vars, v)
	}
	if p.expanded += v.Count; p.expanded > len(p.src)+MaxNesting {
		p.failAt(v.Pos, "the ranges up to %s declare %d variables in memory, more than the text could use", v.Name, p.expanded)
		return vars
	}
	for i := range v.Count {
		one := *v
		one.Name, one.Count = v.Name+strconv.Itoa(i), 0
		vars = append(vars, &one)
	}
	return vars
}

// qualifiers reads all that comes before the name in a declaration.
func (p *parser) qualifiers(linkage Linkage) Variable {
	v := Variable{Linkage: linkage, Vector: 1}
	var ok bool
	if v.Space, ok = ParseSpace(strings.TrimPrefix(p.tok.text, ".")); !ok || p.tok.kind != tokDirective {
		p.unexpected("a declaration")
	}
	p.next()
	for p.tok.kind == tokDirective {
		pos, word := p.tok.Pos, p.tok.text[1:]
		p.next()
		switch word {
		case "align":
			v.Align = p.alignment()
		case "v2", "v4", "v8":
			v.Vector = int(word[1] - '0')
		case "attribute":
			v.Managed = p.attributes()
		case "ptr":
			p.pointee()
		default:
			if v.Type, ok = ParseType(word); !ok {
				p.failAt(pos, "unknown type .%s", word)
			}
		}
	}
	if v.Type.Name == "" {
		p.unexpected("a type")
	}
	v.Align = max(v.Align, v.Type.Size()*v.Vector)
	return v
}

func (p *parser) alignment() int {
	pos := p.tok.Pos
	n := p.count("an alignment", MaxAlign)
	if n == 0 || n&(n-1) != 0 {
		p.failAt(pos, "alignment %d is not a power of two", n)
	}
	return n
}

// pointee passes the hints after .ptr, which describe the memory pointed to.
func (p *parser) pointee() {
	if _, ok := ParseSpace(strings.TrimPrefix(p.tok.text, ".")); ok && p.tok.kind == tokDirective {
		p.next()
	}
	if p.accept(".align") {
		p.alignment()
	}
}

func (p *parser) attributes() (managed bool) {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		switch {
		case p.accept(".managed"):
			managed = true
		case p.accept(".unified"):
			p.expect("(")
			p.operandList(")")
		default:
			p.unexpected(".managed or .unified")
		}
	}
	p.expect(")")
	return managed
}

func (p *parser) declarator(v Variable) *Variable {
	v.Pos = p.tok.Pos
	v.Name = p.name()
	if p.accept("<") {
		v.Count = p.count("a register count", MaxRegisterCount)
		p.expect(">")
	}
	size := uint64(max(v.Size(), 1))
	for p.accept("[") {
		var n uint64
		if len(v.Dims) > 0 || p.tok.text != "]" {
			n = p.integer()
		}
		if n > MaxVariableBytes/size || len(v.Dims) == MaxNesting {
			p.failAt(v.Pos, "%s is too large; the limits are %d bytes and %d dimensions", v.Name, int64(MaxVariableBytes), MaxNesting)
			break
		}
		size *= max(n, 1)
		v.Dims = append(v.Dims, int64(n))
		p.expect("]")
	}
	return &v
}

func (p *parser) initializers(v *Variable) {
	if v.Space != Global && v.Space != Const {
		p.failAt(v.Pos, "%s variable %s cannot have an initial value", v.Space, v.Name)
	}
	if v.Type.Kind == Opaque { // sampler settings, which only texture instructions read
		for p.until("}") {
			p.next()
		}
		return
	}
	dims := append([]int64(nil), v.Dims...)
	if v.Vector > 1 {
		dims = append(dims, int64(v.Vector))
	}
	n := p.aggregate(v, dims, 0)
	if len(v.Dims) > 0 && v.Dims[0] == 0 {
		v.Dims[0] = n
	}
}

// aggregate reads the values of an array that starts at scalar index and
// returns the number of its outermost elements.
func (p *parser) aggregate(v *Variable, dims []int64, index int64) int64 {
	if len(dims) == 0 {
		if index != int64(len(v.Bytes)) || !p.plainByte(v) {
			v.Init = append(v.Init, p.initializer(index))
		}
		return 1
	}
	stride := int64(1)
	for _, n := range dims[1:] {
		stride *= n
	}
	limit := dims[0]
	if limit == 0 && index == 0 && stride > 0 {
		limit = MaxVariableBytes / stride / int64(max(v.Type.Size(), 1))
	}
	p.expect("{")
	var n int64
	for more := p.tok.text != "}"; more; more = p.accept(",") {
		if n == limit {
			p.failAt(p.tok.Pos, "too many initial values for %s", v.Name)
			break
		}
		p.aggregate(v, dims[1:], index+n*stride)
		n++
	}
	p.expect("}")
	return n
}

// plainByte reads an element of a table, as compilers write millions of, and reports whether it was one.
func (p *parser) plainByte(v *Variable) bool {
	if p.tok.kind != tokNumber || p.at(p.off) != ',' || v.Type.Width != 8 || len(p.tok.text) > 1 && p.tok.text[0] == '0' {
		return false
	}
	n, err := strconv.ParseUint(p.tok.text, 10, 8)
	if err == nil {
		v.Bytes = append(v.Bytes, byte(n))
		p.next()
	}
	return err == nil
}

func (p *parser) initializer(index int64) Initializer {
	in := Initializer{Index: index}
	p.initialValue(&in)
	if in.Value.Kind == Integer && p.accept("(") {
		in.Mask = in.Value.Bits
		p.initialValue(&in)
		p.expect(")")
	}
	return in
}

func (p *parser) initialValue(in *Initializer) {
	if !p.accept("generic") {
		in.Value = p.expression()
		return
	}
	p.expect("(")
	in.Generic = true
	in.Value = p.expression()
	p.expect(")")
	in.Value = p.binary(in.Value, 1)
}
