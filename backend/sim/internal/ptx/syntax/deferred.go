package syntax

import "strings"

// Deferred is the body of a kernel that has not been parsed.
type Deferred struct {
	// A function keeps the parser's generic types from being compiled again in each importer.
	parse func(use func(*Block) error) error
}

// Parse reads the body and lends it to use, which must keep no instruction or operand. The error is
// that of use, or an *Error. The bodies of one module must not be parsed concurrently.
func (d *Deferred) Parse(use func(*Block) error) error { return d.parse(use) }

// resume is [Deferred.Parse] for a lexer that stands at the opening brace.
func (p *parser) resume(start lexer, use func(*Block) error) error {
	p.lexer, p.loc = start, Loc{}
	p.slabs = spareSlabs.Get().(*slabs)
	defer func() {
		p.rewind()
		spareSlabs.Put(p.slabs)
		p.slabs = nil
	}()
	body := p.block()
	if p.err != nil {
		return p.err
	}
	return use(body)
}

// notable marks the bytes at which skipBody must look closer.
var notable = [256]bool{'{': true, '}': true, '/': true, '"': true, '#': true, '.': true}

// nextNotable passes over the dots within words.
func nextNotable(src string, from int) int {
	for i, c := range []byte(src[from:]) {
		if notable[c] && (c != '.' || !isWord(src[from+i-1])) {
			return from + i
		}
	}
	return len(src)
}

// skipBody passes the block that starts at the current token. It returns nil and passes nothing if the
// block has no end, or may declare what the whole module must know of.
func (p *parser) skipBody() *Deferred {
	if p.tok.text != "{" {
		return nil
	}
	src, depth := p.src, 1
	for i := nextNotable(src, p.off); i < len(src); i = nextNotable(src, i+1) {
		until := ""
		switch rest := src[i:]; src[i] {
		case '.':
			if strings.HasPrefix(rest, ".global") || strings.HasPrefix(rest, ".const") || strings.HasPrefix(rest, ".file") {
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
	start := p.lexer
	p.pass(end - p.off)
	p.next()
	return &Deferred{func(use func(*Block) error) error { return p.resume(start, use) }}
}
