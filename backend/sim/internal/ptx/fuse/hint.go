package fuse

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Hints is what one worker has seen of traces. S is its own name for a span of device memory.
type Hints[S any] struct {
	recent [64]*Hint[S]
	all    map[*Trace]*Hint[S]
}

// Hint is where a trace's gathers are likely to read, and how well it has served.
type Hint[S any] struct {
	Groups []Place[S]
	trace  *Trace
	credit int
	// The group that is to blame for the latest failure, if any, and what to do about it at once.
	blamed *Group
	advice Advice
}

// Place is where one gather has read.
type Place[S any] struct {
	Window
	// Outside device memory, there is only the Space, and the Bias of generic addresses in it.
	Space syntax.Space
	Bias  uint64
	Span  S
}

// Of returns a trace's.
func (h *Hints[S]) Of(t *Trace) *Hint[S] {
	slot := &h.recent[t.ID%uint32(len(h.recent))]
	if *slot != nil && (*slot).trace == t {
		return *slot
	}
	if *slot = h.all[t]; *slot == nil {
		if h.all == nil {
			h.all = make(map[*Trace]*Hint[S])
		}
		*slot = &Hint[S]{trace: t, Groups: make([]Place[S], len(t.Groups))}
		for i, g := range t.Groups {
			(*slot).Groups[i].Space = g.Space
		}
		h.all[t] = *slot
	}
	return *slot
}

// Forget is for when the spans are no longer valid.
func (h *Hints[S]) Forget() {
	clear(h.all)
	clear(h.recent[:])
}

// A trace that fails once in so many runs gains nothing, and it is given up after so many failures in a row.
const failureCost, patience = 4, 16

// Served notes that the trace has succeeded.
func (h *Hint[S]) Served() { h.credit = min(h.credit+1, failureCost*patience) }

// Failed notes that it has not, once Learn has heard of its gathers.
func (h *Hint[S]) Failed(b *Block, at int, t *Trace) {
	if h.credit -= failureCost; h.advice != Single {
		b.Advise(at, t, h.blamed, h.advice)
	} else if h.credit < -failureCost*patience {
		b.Advise(at, t, h.blamed, Apart)
	}
	h.blamed, h.advice = nil, Single
}

// Learn notes that a gather reads from lo up to hi. The function gives the span at an address.
func (h *Hint[S]) Learn(group int, g *Group, lo, hi uint64, span func(uint64) (S, Window)) {
	p, space, bias := &h.Groups[group], g.Space, uint64(0)
	if space == syntax.Generic {
		space, bias = ir.SpaceOf(lo)
		bias = lo - bias
	}
	if h.advice == Single && (space != p.Space && space > ir.Device || lo < p.Base || hi > p.Base+p.Size) {
		h.blamed = g
	}
	switch *p = (Place[S]{Space: space, Bias: bias}); {
	case g.Space == syntax.Generic && (space == syntax.Local) != (g.Advice == Private):
		p.Space, h.blamed, h.advice = syntax.Generic, g, g.Advice+1
	case space <= ir.Device:
		p.Span, p.Window = span(lo)
	}
}
