package syntax

import (
	"math"
	"strconv"
	"strings"
)

// operandList reads operands separated by commas, and the token that ends them.
func (p *parser) operandList(closer string) []Operand {
	if p.tok.kind == tokPunct && p.accept(closer) {
		return nil
	}
	p.enter()
	start := len(p.pending)
	for more := true; more; {
		next := p.at(p.off)
		if next != ',' && next != ';' || p.tok.kind != tokNumber && (p.tok.kind != tokWord || p.tok.text == "WARP_SZ") {
			o := p.operand()
			p.pending, more = append(p.pending, o), p.accept(",")
			continue
		}
		// A name or a number alone is by far the commonest.
		if p.tok.kind == tokWord {
			p.pending = append(p.pending, Operand{Pos: p.tok.Pos, Name: p.tok.text})
		} else {
			p.pending = append(p.pending, p.numberOf(p.tok))
		}
		if more = p.plainRegisters(); more {
			p.off++
		}
		p.next()
	}
	p.leave()
	p.expect(closer)
	out := p.operands.carve(len(p.pending) - start)
	copy(out, p.pending[start:])
	p.pending = p.pending[:start]
	return out
}

// plainRegisters reads each ", %r1" that follows and is a whole operand, with no token made for it.
// It reports whether a comma comes after them.
func (p *parser) plainRegisters() bool {
	for src := p.src; p.off+3 < len(src) && src[p.off:p.off+3] == ", %"; {
		start, end := p.off+2, p.off+3
		for end < len(src) && isWord(src[end]) {
			end++
		}
		if end == start+1 || end == len(src) || src[end] != ',' && src[end] != ';' {
			break
		}
		p.pending = append(p.pending, Operand{Pos: Pos{p.line, int32(start-p.lineStart) + 1}, Name: src[start:end]})
		p.off = end
	}
	return p.at(p.off) == ','
}

func (p *parser) operand() Operand {
	o := Operand{Pos: p.tok.Pos}
	switch {
	case p.accept("["):
		o.Kind, o.Elems = Address, p.operandList("]")
		p.accept(".unified")
	case p.accept("{"):
		o.Kind, o.Elems = Vector, p.operandList("}")
	case !p.atCast() && p.accept("("):
		o.Kind, o.Elems = List, p.operandList(")")
		if len(o.Elems) == 1 && o.Elems[0].isNumber() && precedence(p.tok) > 0 {
			return p.conditional(p.binary(o.Elems[0], 1))
		}
	default:
		o = p.expression()
		if o.Kind == Name && p.accept("[") {
			o.Kind, o.Elems = Element, p.operandList("]")
		}
	}
	if p.accept("|") {
		pair := p.operands.carve(2)
		pair[0], pair[1] = o, p.unary()
		return Operand{Pos: o.Pos, Kind: Pair, Elems: pair}
	}
	return o
}

func (p *parser) atCast() bool {
	return p.tok.text == "(" && p.at(p.off) == '.' && isLetter(p.at(p.off+1))
}

func (o *Operand) isNumber() bool { return o.Kind == Integer || o.Kind == Float32 || o.Kind == Float64 }

// Float returns the value of a number as a float64.
func (o *Operand) Float() float64 {
	switch {
	case o.Kind == Float32:
		return float64(math.Float32frombits(uint32(o.Bits)))
	case o.Kind == Float64:
		return math.Float64frombits(o.Bits)
	case o.unsigned:
		return float64(o.Bits)
	}
	return float64(int64(o.Bits))
}

func (p *parser) number() Operand {
	tok := p.tok
	tok.text = p.take(tokNumber, "a number")
	return p.numberOf(tok)
}

func (p *parser) numberOf(tok token) Operand {
	o, text := Operand{Pos: tok.Pos, Kind: Integer}, tok.text
	var prefix byte
	if len(text) > 2 && text[0] == '0' {
		prefix = text[1] | 0x20
	}
	var err error
	switch {
	case prefix == 'f' && len(text) == 10:
		o.Kind = Float32
		o.Bits, err = strconv.ParseUint(text[2:], 16, 32)
	case prefix == 'd' && len(text) == 18:
		o.Kind = Float64
		o.Bits, err = strconv.ParseUint(text[2:], 16, 64)
	case prefix != 'x' && strings.ContainsAny(text, ".eE"):
		var f float64
		f, err = strconv.ParseFloat(text, 64)
		o.Kind, o.Bits = Float64, math.Float64bits(f)
	default:
		text, o.unsigned = strings.CutSuffix(text, "U")
		o.Bits, err = strconv.ParseUint(text, 0, 64)
		o.unsigned = o.unsigned || o.Bits > math.MaxInt64
	}
	if err != nil {
		p.failAt(o.Pos, "malformed number %s", tok)
	}
	return o
}
