package syntax

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cutwin/cutwin/internal/cxx"
)

// inlining lets code from the toolkit's headers take the line of the user's call.
type inlining struct {
	// headers holds the numbers of those files. It is nil until it is needed.
	headers map[int32]bool
	// calls maps a line of a header to where it was last inlined.
	calls map[Loc]Loc

	// frame is nil unless the code is inlined, and frames has the latest of each place that is.
	frame  *Frame
	frames map[place]inlined
	// opening is the function's body until a line is named in it.
	opening *Block
}

type place struct {
	Loc
	column uint64
}

type inlined struct {
	*Frame
	depth int
}

var fileOperands = regexp.MustCompile(`^\s+(\d+)\s+"([^"]*)"`)

// isHeader looks ahead, because files are declared after the code that names them.
func (p *parser) isHeader(file int32) bool {
	if p.headers == nil {
		p.headers, p.calls = map[int32]bool{}, map[Loc]Loc{}
		for rest, more := p.src, true; more; {
			_, rest, more = strings.Cut(rest, ".file")
			line, _, _ := strings.Cut(rest[:min(len(rest), 1024)], "\n")
			if m := fileOperands.FindStringSubmatch(line); m != nil && cxx.Foreign(strings.ReplaceAll(m[2], `\\`, `\`)) {
				n, err := strconv.ParseInt(m[1], 10, 32)
				p.headers[int32(n)] = err == nil
			}
		}
	}
	return p.headers[file]
}

func (p *parser) place() place {
	at := Loc{File: int32(p.count("a file number", math.MaxInt32)), Line: int32(p.count("a line number", math.MaxInt32))}
	return place{at, p.number().Bits}
}

// beginLines starts a function's body.
func (p *parser) beginLines(body *Block) { p.frame, p.frames, p.opening = nil, nil, body }

// deepest bounds a chain of inlined calls. A longer one keeps its innermost line and its outer ones.
const deepest = 32

func (p *parser) inline(at, call place) {
	caller, known := p.frames[call]
	switch {
	case !known:
		caller = inlined{&Frame{Loc: call.Loc}, 1}
	case caller.depth == deepest:
		caller = inlined{caller.Caller, deepest - 1}
	}
	if p.frames == nil {
		p.frames = map[place]inlined{}
	}
	p.frame = &Frame{at.Loc, caller.Frame}
	p.frames[at] = inlined{p.frame, caller.depth + 1}
}

func (p *parser) location() {
	at := p.place()
	if p.opening != nil && at.Line != 0 {
		p.opening.Begins, p.opening = at.Loc, nil
	}
	for p.loc, p.frame = at.Loc, nil; p.accept(","); {
		switch {
		case p.accept("function_name"):
			p.next()
			if p.accept("+") {
				p.number()
			}
		case p.accept("inlined_at"):
			call := p.place()
			if p.inline(at, call); p.isHeader(at.File) {
				if outer, ok := p.calls[call.Loc]; ok {
					call.Loc = outer
				}
				p.loc, p.calls[at.Loc] = call.Loc, call.Loc
			}
		default:
			p.unexpected("function_name or inlined_at")
		}
	}
}
