package check

import (
	"iter"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
)

const helpUnwritten = "fill the memory or copy to it first, and order that before this use: new memory is not cleared"

// holdsState reports whether r, which may be nil, can have bytes with no value.
func holdsState(r *effect.Region) bool { return r.Watched() && !r.Exposed() }

// initialize notes which bytes e gives a value, or takes it from.
func initialize(e *effect.Effect) {
	switch r := e.Region; {
	case e.Moved || r == nil:
	case r.Pieces != nil && e.Stores():
		carry(effect.Move{Dst: e.Span, Src: effect.Span{Extent: e.Extent, Pitch: e.Pitch, Slice: e.Slice}})
	case !holdsState(r):
	case e.Kind == effect.Alloc:
		stateOf(r).Written.Remove(0, r.Size)
		stateOf(r).copies = nil
	case !e.Stores():
	case e.Set != nil:
		stateOf(r).Written.AddSet(e.Set)
	default:
		define(&e.Span)
	}
}

func define(s *effect.Span) {
	switch written := &stateOf(s.Region).Written; {
	case written.Full():
	case s.Dense():
		written.Add(s.Offset, s.End())
	default:
		for y, z := range s.Rows() {
			written.Add(s.At(y, z), s.At(y, z)+s.Width)
		}
	}
}

// lines cuts a move into lines that lie in one region on each side.
func lines(m effect.Move) iter.Seq[effect.Move] {
	if m.Dst.Dense() && m.Src.Dense() {
		m = effect.Move{Dst: m.Dst.Flat(), Src: m.Src.Flat()}
	}
	return func(yield func(effect.Move) bool) {
		for y, z := range m.Dst.Rows() {
			for done := 0; done < m.Dst.Width; {
				to := m.Dst.Region.Piece(m.Dst.At(y, z)+done, m.Dst.Width-done)
				from := m.Src.Region.Piece(m.Src.At(y, z)+done, to.Width)
				if to.Width, done = from.Width, done+from.Width; !yield(effect.Move{Dst: to, Src: from}) {
					return
				}
			}
		}
	}
}

// carry gives the destination the state of the source. A source that is not watched has a value.
func carry(m effect.Move) {
	dst, src := m.Dst.Region, m.Src.Region
	if dst.Pieces == nil && (src == nil || src.Pieces == nil) && (!src.Watched() || stateOf(src).Written.All(m.Src.Offset, m.Src.End())) {
		define(&m.Dst)
		return
	}
	for l := range lines(m) {
		switch {
		case !holdsState(l.Dst.Region):
		case l.Src.Region.Watched():
			stateOf(l.Dst.Region).Written.Copy(l.Dst.Offset, &stateOf(l.Src.Region).Written, l.Src.Offset, l.Src.Width)
		default:
			define(&l.Dst)
		}
	}
}

// move carries the state of each byte along, so that padding is harmless. Where it cannot be
// kept, as in a download, a source with no value at all is a use of it.
func (c *Checker) move(b *effect.Batch) {
	if c.Budget.Exceeded() {
		return
	}
	var unwritten effect.Span
	for _, m := range b.Moves {
		if r := m.Dst.Region; holdsState(r) || r != nil && r.Pieces != nil {
			carry(m)
			continue
		} else if r != nil && r.Foreign() { // whether another process uses them cannot be known
			continue
		}
		if c.blameCopy(m) {
			return
		}
		if hasValue(&m.Src) {
			return
		}
		if unwritten.Region == nil {
			unwritten = m.Src.Region.Piece(m.Src.Offset, m.Src.End()-m.Src.Offset)
		}
	}
	if unwritten.Region != nil {
		c.suspect(b.Actor, &unwritten, "downloaded", nil)
	}
}

// unwrittenCopy is the bytes to which one instruction has copied unwritten memory, other than as a struct's padding.
type unwrittenCopy struct {
	effect.Undefined
	by *effect.Actor
}

// maxCopies is how many of those a region remembers.
const maxCopies = 16

func undefine(a *effect.Actor, u *effect.Undefined) {
	if !holdsState(u.Region) {
		return
	}
	s := stateOf(u.Region)
	if u.At == nil {
		for lo, hi := range u.Bytes.Runs() {
			s.Written.Remove(lo, hi)
		}
		return
	}
	i := slices.IndexFunc(s.copies, func(x unwrittenCopy) bool { return x.by == a && x.At.Line == u.At.Line })
	if i < 0 {
		s.copies = append(s.copies[max(len(s.copies)+1-maxCopies, 0):], unwrittenCopy{*u, a})
		return
	}
	for lo, hi := range u.Bytes.Runs() {
		s.copies[i].Bytes.Add(lo, hi)
	}
}

// blameCopy reports the kernel's read whose copy is among the bytes of a download, if there is one.
func (c *Checker) blameCopy(m effect.Move) bool {
	if r := m.Src.Region; r == nil || r.Pieces == nil && (!r.Watched() || stateOf(r).copies == nil) {
		return false
	}
	for l := range lines(m) {
		if !l.Src.Region.Watched() {
			continue
		}
		s := stateOf(l.Src.Region)
		for i := len(s.copies) - 1; i >= 0; i-- {
			if x := &s.copies[i]; !s.Written.Covers(x.Bytes, l.Src.Offset, l.Src.End()) {
				if stateOf(x.From.Region).races == 0 { // or the race with the write is the better report
					c.suspect(x.by, &x.From, "read", x.At)
				}
				return true
			}
		}
	}
	return false
}

// hasValue reports whether some byte of s has one.
func hasValue(s *effect.Span) bool {
	if r := s.Region; r != nil && r.Pieces != nil || !s.Dense() {
		return someLineHasValue(*s)
	}
	return !s.Region.Watched() || stateOf(s.Region).Written.Any(s.Offset, s.End())
}

func someLineHasValue(s effect.Span) bool {
	for l := range lines(effect.Move{Dst: s, Src: s}) {
		if hasValue(&l.Src) {
			return true
		}
	}
	return false
}

// checkUse reports a use of bytes of which none has a value. One that has excuses the rest, which may be padding.
func (c *Checker) checkUse(a *effect.Actor, e *effect.Effect) {
	if e.Region.Watched() && !stateOf(e.Region).Written.Any(e.Offset, e.End()) {
		c.suspect(a, &e.Span, "read", e.At)
	}
}

// suspect is a use of unwritten memory that is not yet reported, because work that is
// still pending may show it to be a race with the write, which is the better report.
type suspect struct {
	of      *state
	races   uint64
	pending []Work
	finding *report.Finding
}

// maxRepeatedSuspects bounds what one mistake piles up while a stream idles.
const maxRepeatedSuspects = 64

func (c *Checker) suspect(a *effect.Actor, s *effect.Span, verb string, at *effect.Location) {
	r := s.Region
	key, of := a.Key()+r.Key(), stateOf(r)
	// A repeat on other memory may have another label.
	known := func(x suspect) bool {
		return x.finding.Key == key && (x.of == of || c.Log.Repeat == nil || len(c.suspects) >= maxRepeatedSuspects)
	}
	if c.Pieces.Excuses(a, s, at) || !c.Log.IsNews(report.Uninitialized, key) || slices.ContainsFunc(c.suspects, known) {
		return
	}
	f := report.New(report.Uninitialized, key, "nothing has written %v", r.Bytes(s.Offset, s.End())).Line("%s by %v", verb, a)
	if at != nil {
		f.Line("in %v", at.Describe())
	}
	help := helpUnwritten
	if adviser, ok := r.Name.(effect.ValueAdviser); ok {
		help = adviser.AdviseValue()
	}
	x := suspect{of: of, races: of.races, finding: f.Line("%v", r.Origin()).Help(help)}
	if c.Pending != nil && c.Log.Wants(report.Race) {
		x.pending = c.Pending(a.Owner)
	}
	c.suspects = append(c.suspects, x)
	c.settle(false)
}

// settle reports the suspects whose work has run or, at the end, all.
func (c *Checker) settle(final bool) {
	kept := c.suspects[:0]
	for _, x := range c.suspects {
		for len(x.pending) > 0 && x.pending[0].Done() {
			x.pending = x.pending[1:]
		}
		switch {
		case x.of.races != x.races:
		case final || len(x.pending) == 0:
			c.Log.Add(x.finding)
		default:
			kept = append(kept, x)
		}
	}
	clear(c.suspects[len(kept):])
	c.suspects = kept
}
