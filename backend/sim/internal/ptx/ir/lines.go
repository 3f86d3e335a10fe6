package ir

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Counts holds how many threads have begun each basic block, by the function's ID.
type Counts [][]uint64

// noteLines adds the current instruction's line to its block, with those of the calls that it is inlined into.
func (l *lowerer) noteLines() {
	in, bb := l.in, &l.fn.Blocks[l.current]
	note := func(at syntax.Loc) {
		const recent = 8 // an optimizer interleaves a few lines
		if at.Line != 0 && !slices.Contains(bb.Lines[max(len(bb.Lines)-recent, 0):], at) {
			bb.Lines = append(bb.Lines, at)
		}
	}
	if in.Inlined == nil {
		note(in.Loc)
	}
	for f := in.Inlined; f != nil; f = f.Caller {
		note(f.Loc)
	}
}

// bareJumps reports of each block whether it can be skipped: it only jumps, and is not all the code
// of some line, as it is of a "break" that coverage must count.
func (fn *Function) bareJumps() []bool {
	bare, elsewhere := make([]bool, len(fn.Blocks)), map[syntax.Loc]bool{}
	for i := range fn.Blocks {
		bb := &fn.Blocks[i]
		if bare[i] = len(bb.Ops) == 1 && bb.jumps(); bare[i] {
			for _, at := range bb.Lines {
				elsewhere[at] = false
			}
		}
	}
	if len(elsewhere) == 0 {
		return bare
	}
	for i := range fn.Blocks {
		for _, at := range fn.Blocks[i].Lines {
			if _, asked := elsewhere[at]; asked && !bare[i] {
				elsewhere[at] = true
			}
		}
	}
	for i := range fn.Blocks {
		bare[i] = bare[i] && !slices.ContainsFunc(fn.Blocks[i].Lines, func(at syntax.Loc) bool { return !elsewhere[at] })
	}
	return bare
}
