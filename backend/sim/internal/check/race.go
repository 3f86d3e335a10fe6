package check

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

var verbs = [...]string{
	shadow.Read: "read", shadow.WordRead: "read", shadow.Look: "read", shadow.Write: "written", shadow.WordWrite: "written",
	shadow.Raise: "written", shadow.Signal: "written",
	shadow.Update: "updated atomically", shadow.Reduce: "updated atomically",
	shadow.Alloc: "allocated", shadow.Free: "freed",
}

// record adds an access to shadow memory, and reports what it conflicts with.
func (c *Checker) record(a *effect.Actor, e *effect.Effect, kind shadow.Kind) {
	switch r := e.Region; {
	case r != nil && r.Pieces != nil:
		c.recordPieces(a, e.Span, kind)
	case !r.Watched() || e.Kind == effect.ThreadAccess && e.Access.Polls():
	case e.Kind == effect.Unmap:
		for _, with := range stateOf(r).uses.Record(nil, &access{Who: a, Kind: kind, Clock: a.Clock}, 0, 1) {
			with.Lo, with.Hi = 0, r.Size
			c.reportRace(a, r, kind, with)
		}
	case e.Set != nil:
		c.recordSet(a, r, kind, e.Set)
	case e.Dense():
		c.judge(a, r, kind, stateOf(r).Record(nil, &access{Who: a, Kind: kind, Clock: a.Clock}, e.Offset, e.End()))
	case c.Budget.Spend(shadow.RowsCost(e.Pitch, e.Height) * e.Depth):
		bytes := new(shadow.Set)
		e.AddTo(bytes)
		c.recordSet(a, r, kind, bytes)
	}
}

func (c *Checker) recordSet(a *effect.Actor, r *effect.Region, kind shadow.Kind, bytes *shadow.Set) {
	if !r.Watched() || bytes.Empty() {
		return
	}
	m, size := stateOf(r).Memory, bytes.Postponed()
	if c.judge(a, r, kind, m.RecordSet(nil, &access{Who: a, Kind: kind, Clock: a.Clock}, bytes)); bytes.Empty() {
		c.deferring, c.deferred = append(c.deferring, deferral{m, a.Clock, size}), c.deferred+size
		c.trimDeferrals()
	}
}

// deferral is a read whose journal some shadow memory has kept.
type deferral struct {
	in    *shadow.Memory[*effect.Actor]
	clock hb.Clock
	bytes int
}

// trimDeferrals frees the oldest journals, for as long as they are settled or all take too much.
func (c *Checker) trimDeferrals() {
	const mostBytes = 64 << 20
	for len(c.deferring) > 0 && (c.deferring[0].clock.Settled() || c.deferred > mostBytes) {
		d := &c.deferring[0]
		if d.in.DropSettled(); !d.clock.Settled() {
			d.in.CatchUp(nil)
		}
		c.deferred, *d, c.deferring = c.deferred-d.bytes, deferral{}, c.deferring[1:]
	}
}

// recordPieces is record for a span that lies across regions.
func (c *Checker) recordPieces(a *effect.Actor, s effect.Span, kind shadow.Kind) {
	if !s.Region.Pieces[0].Watched() {
		return
	}
	var r *effect.Region
	var bytes *shadow.Set
	for part := range lines(effect.Move{Dst: s, Src: s}) {
		p := &part.Dst
		if p.Region != r {
			c.recordSet(a, r, kind, bytes)
			r, bytes = p.Region, new(shadow.Set)
		}
		if p.Width == r.Size {
			c.record(a, &effect.Effect{Span: *p}, kind)
		} else {
			p.AddTo(bytes)
		}
	}
	c.recordSet(a, r, kind, bytes)
}

// judge reports what is wrong with an access.
func (c *Checker) judge(a *effect.Actor, r *effect.Region, kind shadow.Kind, conflicts []conflict) {
	s := stateOf(r)
	if s.uses != nil {
		s.uses.Record(nil, &access{Who: a, Kind: kind, Clock: a.Clock}, 0, 1)
	}
	for _, with := range conflicts {
		switch {
		case r.Object:
			c.reportClosed(with.Who, r)
		case with.Ordered:
			c.reportFreed(a, r, kind, with.Who)
		case !c.mayBePoll(a, r, kind, with):
			c.reportRace(a, r, kind, with)
		}
	}
	if r.Freed != nil && len(conflicts) == 0 && kind != shadow.Free {
		c.reportFreed(a, r, kind, nil)
	}
}

func (c *Checker) reportRace(a *effect.Actor, r *effect.Region, kind shadow.Kind, with conflict) {
	stateOf(r).races++
	if f := c.race(a, r, kind, with); f != nil {
		c.Log.Add(f)
	}
}

// race describes one. It returns nil unless that is news.
func (c *Checker) race(a *effect.Actor, r *effect.Region, kind shadow.Kind, with conflict) *report.Finding {
	// In the order of submission, the text is the same under every schedule.
	first, second := access{Who: with.Who, Kind: with.Kind}, access{Who: a, Kind: kind}
	if first.Who.Submitted > second.Who.Submitted {
		first, second = second, first
	}
	x, y := first.Who.Key(), second.Who.Key()
	key := min(x, y) + max(x, y) + r.Key()
	if !c.Log.IsNews(report.Race, key) || c.Pieces.Explains(a, r, with.Lo, with.Hi) || c.Pieces.Explains(with.Who, r, with.Lo, with.Hi) {
		return nil
	}
	help := orderHelp(first.Who, second.Who)
	if n := with.Who.Notes; n != nil && n.Unfenced != nil && with.Kind == shadow.Write && a.Clock.Follows(n.Unfenced) {
		help = effect.Textf("%v raises its flag with no fence: put __threadfence(), or for the host __threadfence_system(), between its stores and the flag", with.Who.Kernel)
	}
	bytes, origin := c.Pieces.Race(r, with.Lo, with.Hi, first.Who, second.Who)
	return report.New(report.Race, key, "nothing orders two accesses to %v", bytes).
		Line("%s by %v", verbs[first.Kind], first.Who).
		Line("%s by %v", verbs[second.Kind], second.Who).
		Line("%v", origin).
		Line("help: %v", help)
}

func orderHelp(first, second *effect.Actor) effect.Text {
	if adviser, ok := second.Owner.(effect.OrderAdviser); ok {
		if advice, ok := adviser.AdviseOrder(first.Owner); ok {
			return advice
		}
	}
	if second.Owner == nil {
		return effect.Textf("synchronize %v first", first.Owner)
	}
	return effect.Textf("order them with an event, with a write and a wait on a flag, or by using one stream")
}

// checkOverlap reports a move to bytes that are also moved from, which a card does in no set
// order. One that leaves every byte where it is does no harm.
func (c *Checker) checkOverlap(b *effect.Batch) {
	for i := range b.Moves {
		dst, src := &b.Moves[i].Dst, &b.Moves[i].Src
		r := dst.Region
		if !r.Watched() || !src.Region.Watched() || stateOf(r).Memory != stateOf(src.Region).Memory || dst.Offset >= src.End() || src.Offset >= dst.End() ||
			dst.Offset == src.Offset && dst.At(dst.Height-1, 0) == src.At(src.Height-1, 0) && dst.End() == src.End() {
			continue
		}
		key := "overlap" + b.Actor.Key() + r.Key()
		if !c.Log.IsNews(report.Race, key) {
			return
		}
		var read shadow.Set
		src.AddTo(&read)
		for y, z := range dst.Rows() {
			if at := dst.At(y, z); read.Any(at, at+dst.Width) {
				c.Log.Add(report.New(report.Race, key, "a copy's source and destination overlap, within %v", r.Bytes(at, at+dst.Width)).
					Line("read and written by %v", b.Actor).Line("%v", r.Origin()).
					Help("copy through another buffer: a card moves the bytes in no set order"))
				return
			}
		}
	}
}
