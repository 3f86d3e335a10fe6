package syntax

import "strings"

// Deferred is the body of a kernel that has not been parsed.
type Deferred struct {
	parser *parser
	start  lexer // at its opening brace
}

// Parse reads the body. The error is an *Error. The bodies of one module must not be parsed concurrently.
func (d *Deferred) Parse() (*Block, error) {
	p := d.parser
	p.lexer, p.loc = d.start, Loc{}
	body := p.block()
	p.instructions, p.operands = nil, nil // so that the slabs die with the body
	return body, p.err
}

// notable marks the bytes at which skipBody must look closer.
var notable = [256]bool{'{': true, '}': true, '/': true, '"': true, '#': true, '.': true}

// skipBody passes the block that starts at the current token. It returns nil and passes nothing if the
// block has no end, or may declare what the whole module must know of.
func (p *parser) skipBody() *Deferred {
	if p.tok.text != "{" {
		return nil
	}
	src, depth := p.src, 1
	for i := p.off; i < len(src); i++ {
		if !notable[src[i]] {
			continue
		}
		until := ""
		switch rest := src[i:]; src[i] {
		case '.':
			if !isWord(src[i-1]) && (strings.HasPrefix(rest, ".global") || strings.HasPrefix(rest, ".const") || strings.HasPrefix(rest, ".file")) {
				return nil
			}
		case '{':
			depth++
		case '}':
			if depth--; depth == 0 {
				return p.deferUpTo(i + 1)
			}
		case '"':
			until = `"`
			if line, _, _ := strings.Cut(rest, "\n"); strings.Contains(line, `\`) {
				return nil
			}
		case '#':
			until = "\n"
		case '/':
			if p.at(i+1) == '/' {
				until = "\n"
			} else if p.at(i+1) == '*' {
				until, i = "*/", i+1
			}
		}
		if until != "" {
			n := strings.Index(src[i+1:], until)
			if n < 0 {
				return nil
			}
			i += n + len(until)
		}
	}
	return nil
}

func (p *parser) deferUpTo(end int) *Deferred {
	d := &Deferred{parser: p, start: p.lexer}
	p.pass(end - p.off)
	p.next()
	return d
}
