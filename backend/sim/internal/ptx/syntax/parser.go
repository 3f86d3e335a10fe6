package syntax

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// Parse reads one module. Trailing NULs are ignored. The
// error is an *Error. The module keeps no reference to src.
func Parse(src []byte) (*Module, error) { return parse(src, false) }

// ParseDeclarations is Parse that leaves the bodies of kernels [Deferred], where it can.
func ParseDeclarations(src []byte) (*Module, error) { return parse(src, true) }

func parse(src []byte, defers bool) (*Module, error) {
	if len(src) > MaxSourceBytes {
		return nil, Pos{1, 1}.Errorf("the text is %d bytes long; the limit is %d", len(src), MaxSourceBytes)
	}
	src = bytes.TrimRight(src, "\x00 \t\r\n")
	p := parser{
		lexer:  lexer{src: string(src), line: 1},
		module: &Module{AddressSize: 64, Files: make(map[int32]string)},
		defers: defers,
		slabs:  new(slabs),
	}
	p.next()
	p.header()
	for p.tok.kind != tokEOF {
		p.topLevel()
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.module, nil
}

type parser struct {
	lexer
	module *Module
	defers bool
	depth  int
	loc    Loc
	inlining
	expanded int // the variables in memory that ranges have declared

	*slabs
	pending []Operand // the operand lists still being read, innermost last
}

func (p *parser) unexpected(want string) {
	p.failAt(p.tok.Pos, "expected %s, found %s", want, p.tok)
}

func (p *parser) accept(text string) bool {
	if p.tok.text != text {
		return false
	}
	p.next()
	return true
}

func (p *parser) expect(text string) {
	if !p.accept(text) {
		p.unexpected(strconv.Quote(text))
	}
}

// until reports whether a list goes on, and consumes its closing token if not.
func (p *parser) until(closer string) bool {
	if p.tok.kind == tokEOF {
		p.expect(closer)
		return false
	}
	return !p.accept(closer)
}

func (p *parser) take(kind tokenKind, want string) string {
	text := p.tok.text
	if p.tok.kind != kind {
		p.unexpected(want)
		return ""
	}
	p.next()
	return text
}

func (p *parser) name() string { return p.take(tokWord, "a name") }

// count reads a plain integer no greater than limit.
func (p *parser) count(what string, limit int) int {
	pos := p.tok.Pos
	n := p.number()
	if n.Kind != Integer || n.Bits > uint64(limit) {
		p.failAt(pos, "%s must be an integer from 0 to %d", what, limit)
		return 0
	}
	return int(n.Bits)
}

func (p *parser) enter() {
	if p.depth++; p.depth > MaxNesting {
		p.failAt(p.tok.Pos, "nested more than %d deep", MaxNesting)
	}
}

func (p *parser) leave() { p.depth-- }

func (p *parser) header() {
	p.expect(".version")
	pos := p.tok.Pos
	p.module.Pos = pos
	major, minor, _ := strings.Cut(p.take(tokNumber, "a version such as 8.0"), ".")
	var errMajor, errMinor error
	p.module.Version.Major, errMajor = strconv.Atoi(major)
	p.module.Version.Minor, errMinor = strconv.Atoi(minor)
	if errMajor != nil || errMinor != nil {
		p.failAt(pos, "expected a version such as 8.0")
	}
	p.expect(".target")
	p.target()
}

func (p *parser) target() {
	start := p.tok.Pos
	for more := true; more; more = p.accept(",") {
		pos := p.tok.Pos
		name := p.name()
		family, number, _ := strings.Cut(name, "_")
		sm, err := strconv.Atoi(strings.TrimRight(number, "af"))
		switch {
		case err == nil && (family == "sm" || family == "compute"):
			p.module.Target, p.module.SM = name, sm
		case name == "debug":
			p.module.Debug = true
		case name == "texmode_unified", name == "texmode_independent", name == "map_f64_to_f32":
		default:
			p.failAt(pos, "unknown target %q", name)
		}
	}
	if p.module.Target == "" {
		p.failAt(start, ".target names no architecture such as sm_80")
	}
}

func (p *parser) topLevel() {
	pos := p.tok.Pos
	switch {
	case p.accept(".address_size"):
		p.module.AddressSize = p.count("the address size", 64)
		if size := p.module.AddressSize; size != 32 && size != 64 {
			p.failAt(pos, "the address size must be 32 or 64")
		}
	case p.accept(".target"):
		p.target()
	case p.accept(".alias"):
		alias := Alias{Pos: pos, Name: p.name()}
		p.expect(",")
		alias.Target = p.name()
		p.expect(";")
		p.module.Aliases = append(p.module.Aliases, alias)
	case p.annotation():
	default:
		p.definition()
	}
}

func (p *parser) definition() {
	linkage := Internal
	switch {
	case p.accept(".visible"):
		linkage = Visible
	case p.accept(".extern"):
		linkage = Extern
	case p.accept(".weak"), p.accept(".common"):
		linkage = Weak
	}
	if p.tok.text == ".entry" || p.tok.text == ".func" {
		p.module.Functions = append(p.module.Functions, p.function(linkage))
		return
	}
	p.module.Variables = append(p.module.Variables, p.variables(linkage)...)
}

// annotation reads a directive that may stand anywhere and changes no result.
func (p *parser) annotation() bool {
	switch {
	case p.accept(".loc"):
		p.location()
	case p.accept(".file"):
		p.file()
	case p.accept(".pragma"):
		for more := true; more; more = p.accept(",") {
			p.take(tokString, "a string")
		}
		p.expect(";")
	case p.accept(".section"):
		p.next()
		p.expect("{")
		for p.until("}") {
			p.next()
		}
	case p.tok.text == "@" && strings.HasPrefix(p.src[p.off:], "@DWARF"):
		p.skipLine()
		p.next()
	default:
		return false
	}
	return true
}

func (p *parser) file() {
	index := int32(p.count("a file number", math.MaxInt32))
	var parts []string // clang gives the directory and the name apart
	for more := true; more; more = p.tok.kind == tokString {
		quoted := p.take(tokString, "a file name")
		part, err := strconv.Unquote(quoted)
		if err != nil { // a Windows path with bare backslashes
			part = strings.Trim(quoted, `"`)
		}
		parts = append(parts, part)
	}
	p.module.Files[index] = strings.Join(parts, "/")
	for p.accept(",") {
		p.number()
	}
}
