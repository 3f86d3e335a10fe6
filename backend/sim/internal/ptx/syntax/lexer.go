package syntax

import (
	"fmt"
	"strings"
)

type tokenKind uint8

const (
	tokEOF       tokenKind = iota
	tokWord                // an identifier with any dotted suffixes
	tokDirective           // a dot and one word
	tokNumber
	tokString
	tokPunct
)

type token struct {
	Pos
	kind tokenKind
	text string
}

func (t token) String() string {
	const longest = 40
	switch {
	case t.kind == tokEOF:
		return "the end of the text"
	case len(t.text) > longest:
		return fmt.Sprintf("%q...", t.text[:longest])
	}
	return fmt.Sprintf("%q", t.text)
}

// lexer splits text into tokens. After the first error it yields only tokEOF,
// which unwinds the parser with no checks of its own.
type lexer struct {
	src       string
	off       int
	line      int32
	lineStart int
	tok       token
	err       error
}

func (l *lexer) failAt(pos Pos, format string, args ...any) {
	if l.err == nil {
		l.err = pos.Errorf(format, args...)
	}
	l.off = len(l.src)
	l.tok = token{Pos: pos}
}

func (l *lexer) pos() Pos { return Pos{l.line, int32(l.off-l.lineStart) + 1} }

// at returns the byte at offset i, or 0 past the end.
func (l *lexer) at(i int) byte {
	if i < len(l.src) {
		return l.src[i]
	}
	return 0
}

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }
func isWord(c byte) bool   { return wordBytes[c] }

var wordBytes = func() (is [256]bool) {
	for c := range is {
		is[c] = isLetter(byte(c)) || isDigit(byte(c)) || c == '_' || c == '$'
	}
	return is
}()

// next moves to the following token.
func (l *lexer) next() {
	if c := l.at(l.off); c <= ' ' || c == '/' || c == '#' {
		l.skipBlanks()
	}
	pos, start := l.pos(), l.off
	if start >= len(l.src) {
		l.tok = token{Pos: pos}
		return
	}
	kind := tokPunct
	switch c := l.src[start]; {
	case c == ',', c == ';':
		l.off++
	case isDigit(c), c == '.' && isDigit(l.at(start+1)):
		kind = tokNumber
		l.scanNumber()
	case isWord(c), c == '%' && isWord(l.at(start+1)):
		kind = tokWord
		l.scanWord()
		for l.at(l.off) == '.' && isWord(l.at(l.off+1)) {
			l.scanWord()
		}
	case c == '.' && isWord(l.at(start+1)):
		kind = tokDirective
		l.scanWord()
	case c == '"':
		kind = tokString
		l.scanString()
	default:
		l.scanPunct()
	}
	if l.err == nil {
		l.tok = token{pos, kind, l.src[start:l.off]}
	}
}

// scanWord passes one leading byte and the word after it, such as shared::cta.
func (l *lexer) scanWord() {
	src, i := l.src, l.off+1
	for {
		for i < len(src) && isWord(src[i]) {
			i++
		}
		if l.at(i) != ':' || l.at(i+1) != ':' {
			l.off = i
			return
		}
		i += 2
	}
}

func (l *lexer) scanNumber() {
	base := l.at(l.off+1) | 0x20
	decimal := l.src[l.off] != '0' || base != 'x' && base != 'f' && base != 'd' && base != 'b'
	for i := l.off + 1; ; i++ {
		if c := l.at(i); !isWord(c) && c != '.' && (!decimal || c != '+' && c != '-' || l.src[i-1]|0x20 != 'e') {
			l.off = i
			return
		}
	}
}

func (l *lexer) scanString() {
	for i := l.off + 1; i < len(l.src) && l.src[i] != '\n'; i++ {
		switch {
		case l.src[i] == '"':
			l.off = i + 1
			return
		case l.src[i] == '\\' && l.at(i+1) != '\n':
			i++
		}
	}
	l.failAt(l.pos(), "string is not closed")
}

func (l *lexer) scanPunct() {
	switch c := l.src[l.off]; c {
	case '[', ']', '{', '}', '(', ')', '+', '-', '*', '/', '%', '~', '^', '?', ':', '@':
		l.off++
	case '<', '>', '=', '!', '&', '|':
		switch l.src[l.off:min(l.off+2, len(l.src))] {
		case "<<", ">>", "<=", ">=", "==", "!=", "&&", "||":
			l.off++
		}
		l.off++
	default:
		l.failAt(l.pos(), "unexpected character %q", l.src[l.off:l.off+1])
	}
}

func (l *lexer) skipBlanks() {
	for {
		i, c := l.off, byte(0)
		for src := l.src; i < len(src); i++ {
			if c = src[i]; c == '\n' {
				l.line, l.lineStart = l.line+1, i+1
			} else if c != ' ' && c-'\t' > '\r'-'\t' {
				break
			}
		}
		switch l.off = i; {
		case c == '/' && l.at(l.off+1) == '/', c == '#' && l.isLineMarker():
			l.skipLine()
		case c == '/' && l.at(l.off+1) == '*':
			l.skipComment()
		default:
			return
		}
	}
}

// isLineMarker reports whether a # starts a marker left by the C preprocessor.
func (l *lexer) isLineMarker() bool {
	rest := strings.TrimLeft(l.src[l.off+1:], " \t")
	return strings.HasPrefix(rest, "line") || rest != "" && isDigit(rest[0])
}

func (l *lexer) skipLine() {
	if n := strings.IndexByte(l.src[l.off:], '\n'); n >= 0 {
		l.off += n
	} else {
		l.off = len(l.src)
	}
}

func (l *lexer) skipComment() {
	n := strings.Index(l.src[l.off+2:], "*/")
	if n < 0 {
		l.failAt(l.pos(), "comment is not closed")
		return
	}
	l.pass(n + 4)
}

// pass skips n bytes, and counts their lines.
func (l *lexer) pass(n int) {
	text := l.src[l.off : l.off+n]
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		l.line += int32(strings.Count(text, "\n"))
		l.lineStart = l.off + last + 1
	}
	l.off += n
}
