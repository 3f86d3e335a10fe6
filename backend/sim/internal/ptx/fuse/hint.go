package fuse

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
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
	Spans []S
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

// Learn notes that a gather reads from lo up to hi. The functions give the bounds of the allocation at an address, and the span there,
// with whether it may be read together with others.
func (h *Hint[S]) Learn(group int, g *Group, lo, hi uint64, allocation func(uint64) (lo, hi uint64, _ bool), span func(uint64) (S, Window, bool)) {
	p, space, bias := &h.Groups[group], g.Space, uint64(0)
	if space == syntax.Generic {
		space, bias = ir.SpaceOf(lo)
		bias = lo - bias
	}
	if h.advice == Single && (space != p.Space && space > ir.Device || lo < p.Base || hi > p.Base+p.Size) {
		h.blamed = g
	}
	was := p.Window
	switch *p = (Place[S]{Space: space, Bias: bias, Spans: p.Spans[:0]}); {
	case g.Space == syntax.Generic && (space == syntax.Local) != (g.Advice == Private) || g.Advice == Paged && space > ir.Device:
		p.Space, h.blamed, h.advice = syntax.Generic, g, max(g.Advice+1, Private+Advice(bit(space != syntax.Local)))
	case space > ir.Device:
	case g.Advice == Paged:
		p.page(min(lo, hi), hi, was, allocation, span)
	default:
		s, w, joins := span(lo)
		if p.Window, p.Spans = w, append(p.Spans, s); hi > w.Base+w.Size && w.Size == pageBytes && joins {
			h.blamed, h.advice = g, Paged
		}
	}
}

const pageBytes, mostPages = 1 << avx.PageShift, 64

// page makes the window the spans that hold some bytes, and those that it had if they are near.
func (p *Place[S]) page(lo, hi uint64, was Window, allocation func(uint64) (lo, hi uint64, _ bool), span func(uint64) (S, Window, bool)) {
	start, end := uint64(0), uint64(0)
	if allocation != nil {
		start, end, _ = allocation(lo)
	}
	if _, _, joins := span(lo); joins && was.Size > 0 && was.Base >= start && was.Base+was.Size <= end &&
		max(hi, was.Base+was.Size)-min(lo, was.Base) <= mostPages*pageBytes {
		lo, hi = min(lo, was.Base), max(hi, was.Base+was.Size)
	}
	for addr := lo; addr < hi && len(p.Spans) < mostPages; addr = p.Base + p.Size {
		s, w, joins := span(addr)
		if len(p.Spans) == 0 {
			p.Base = w.Base
		}
		if w.Size == 0 || w.Size > pageBytes || w.Base != p.Base+p.Size || w.Base%ir.MaxAccess != 0 {
			return
		}
		p.Spans, p.Pages, p.Size = append(p.Spans, s), append(p.Pages, uintptr(w.Data)-uintptr(p.Size)), p.Size+w.Size
		if !joins || w.Size < pageBytes || hi > end || hi-lo > mostPages*pageBytes {
			return
		}
	}
}
