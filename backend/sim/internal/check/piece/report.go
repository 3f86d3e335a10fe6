package piece

import (
	"slices"
	"strconv"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/rangemap"
)

// Labels implements [effect.Subject].
func (l *life) Labels() []string { return []string{l.Label} }

// key is what the pieces of one line in a loop have in common, for finding duplicates.
func (l *life) key() string {
	if at := l.made.Line(); at != "" {
		return "piece " + at
	}
	return "piece " + strconv.Itoa(l.Size())
}

// origin is the line of a report that says where the piece came from, and where it went if that was before a time.
func (l *life) origin(before hb.Time) effect.Text {
	t := effect.Textf("%v has %s at offset %d of %v%s", l, effect.Count(l.Size(), "byte"), int(l.Lo-l.in.books.Lo), l.in.name, l.made.Did("declared", l))
	switch {
	case !l.Returned || l.returned > before:
		return t
	case l.by.Stream == nil:
		return t.Addf("%s", l.by.Site.Did("returned", l))
	default:
		call := l.by.Site.Did("returned", l)
		return t.Addf(", returned on %v%s", l.by.Stream, call.Place()).Mentioning(call)
	}
}

func (u *use) addTo(f *report.Finding) *report.Finding {
	if f.Line("%s by %v", u.what, u.who); u.at != nil {
		f.Line("in %v", u.at.Describe())
	}
	return f
}

func (u *use) noun() string {
	switch u.what {
	case effect.Verb(true):
		return "a write"
	case effect.Verb(false):
		return "a read"
	default:
		return "a wait"
	}
}

// told is bytes that some work has misused.
type told struct {
	who    *effect.Actor
	lo, hi cu.DevicePtr
}

const maxTold = 256

// isNews notes a misuse, and reports whether its finding is worth writing.
func (c *Checker) isNews(kind report.Kind, key string, u *use) bool {
	if !c.log.Wants(kind) {
		return false
	}
	switch last := len(c.told) - 1; {
	case last >= 0 && c.told[last].who == u.who && u.lo <= c.told[last].hi && c.told[last].lo <= u.hi:
		c.told[last] = told{u.who, min(u.lo, c.told[last].lo), max(u.hi, c.told[last].hi)}
	case last == maxTold:
		c.told = append(c.told[1:], told{u.who, u.lo, u.hi})
	default:
		c.told = append(c.told, told{u.who, u.lo, u.hi})
	}
	return key != "" && c.log.IsNews(kind, key)
}

// Explains reports whether a's use of some byte of [lo, hi) has been reported, so that what follows from it need not be.
func (c *Checker) Explains(a *effect.Actor, r *effect.Region, lo, hi int) bool {
	return c != nil && r.Addr != 0 &&
		slices.ContainsFunc(c.told, func(t told) bool { return t.who == a && t.lo < r.Addr.Add(hi) && r.Addr.Add(lo) < t.hi })
}

const (
	helpBounds = "check the index against the length, in the threads past the end of the data too"
	helpSpan   = "check the size against the piece's: one call may not span several pieces"
)

// reportOverrun reports a span that does not fit its piece.
func (c *Checker) reportOverrun(x *access, p *piece, lo, hi cu.DevicePtr) {
	u, key := x.use(lo, hi), x.Key()+p.key()
	if c.isNews(report.OutOfBounds, key, &u) {
		f := report.New(report.OutOfBounds, key, "%s that spans %s at offset %d of %v overruns it", u.noun(), effect.Count(int(hi-lo), "byte"), int(lo-p.Lo), p)
		c.log.Add(u.addTo(f).Line("%v", p.origin(x.Submitted)).Help(helpSpan))
	}
}

// reportStray reports an access to a gap, or to a piece that was not meant.
func (c *Checker) reportStray(x *access, v view, in rangemap.Entry[*piece], lo, hi cu.DevicePtr) {
	u := x.use(lo, hi)
	if x.strayed {
		c.isNews(report.OutOfBounds, "", &u)
		return
	}
	x.strayed = true
	p, key := v.meant(x, lo, in.Lo, in.Hi), x.Key()
	if p != nil {
		key += p.key()
	}
	if !c.isNews(report.OutOfBounds, key, &u) {
		return
	}
	var f *report.Finding
	if p != nil {
		f = report.New(report.OutOfBounds, key, "%s at offset %d of %v is outside it", u.noun(), int(lo-p.Lo), p)
		u.addTo(f).Line("%v", p.origin(x.Submitted))
	} else {
		f = report.New(report.OutOfBounds, key, "%s at offset %d of %v is in no piece that the work may use", u.noun(), int(lo-v.books.Lo), v.name)
		u.addTo(f).Line("%v has %s%s", v.name, effect.Count(int(v.books.Hi-v.books.Lo), "byte"), v.made.Did("made", v.name))
	}
	help := helpBounds
	switch hit := in.Value; {
	case hit == nil && (p == nil || x.Kernel == nil):
		help = "check the address, and declare a piece before submitting work that uses it"
	case hit == nil:
	case hit.outAt(x.Submitted):
		f.Line("it lands in %v, which no argument points into", hit).Line("%v", hit.origin(x.Submitted))
		help += "; if the kernel is meant to reach that piece, the arena cannot be Direct"
	default:
		f.Line("it lands in what was %v", hit).Line("%v", hit.origin(x.Submitted))
	}
	c.log.Add(f.Help(help))
}

// reportLate reports a use that does not happen before the return.
func (c *Checker) reportLate(p *piece, u use) {
	key := u.who.Key() + p.key()
	switch {
	case u.who.Submitted > p.returned:
		if c.isNews(report.UseAfterFree, key, &u) {
			f := report.New(report.UseAfterFree, key, "%s at offset %d of %v, which was returned", u.noun(), int(u.lo-p.Lo), p)
			c.log.Add(u.addTo(f).Line("%v", p.origin(p.returned)).Help("return it only after submitting the last work that uses it"))
		}
	case !p.by.Captured && c.isNews(report.Race, key, &u):
		help := effect.Textf("wait for that work first, or return the piece on its stream")
		if p.by.Stream != nil {
			help = effect.Textf("make %v wait for that work first", p.by.Stream)
		}
		u.at = nil // which only some schedules know
		f := report.New(report.Race, key, "nothing orders a use of %v before its return", p)
		c.log.Add(u.addTo(f).Line("%v", p.origin(p.returned)).Line("help: %v", help))
	}
}

// at returns the piece that was out at addr at a time, if the running work or the present can tell.
func (c *Checker) at(addr cu.DevicePtr, t hb.Time) *life {
	layouts := []layout{c.layout}
	if c.running != nil {
		layouts = append(layouts, c.running.layout)
	}
	for _, l := range layouts {
		p := l.At(addr).Value.pieces.At(addr).Value
		if p == nil {
			continue
		}
		if p.outAt(t) {
			return &p.life
		}
		for i := range p.former {
			if old := &p.former[i]; old.outAt(t) && old.Lo <= addr && addr < old.Hi {
				return old
			}
		}
	}
	return nil
}

// PartAt implements [effect.Parts].
func (c *Checker) PartAt(addr cu.DevicePtr) (name effect.Subject, start cu.DevicePtr, size int) {
	if c == nil {
		return nil, 0, 0
	}
	t := ^hb.Time(0)
	if c.running != nil {
		t = c.running.Submitted
	}
	if p := c.at(addr, t); p != nil {
		return p, p.Lo, p.Size()
	}
	return nil, 0, 0
}

// Race returns the bytes of a race between work that was submitted in that order, and the lines
// that say where those came from. They are the same whichever ran first.
func (c *Checker) Race(r *effect.Region, lo, hi int, first, second *effect.Actor) (bytes, origin effect.Text) {
	if c == nil || r.Addr == 0 {
		return r.Bytes(lo, hi), r.Origin()
	}
	addr := r.Addr.Add(lo)
	old, p := c.at(addr, first.Submitted), c.at(addr, second.Submitted)
	if p == nil {
		return r.Bytes(lo, hi), r.Origin()
	}
	bytes, origin = effect.BytesOf(p, int(addr-p.Lo), min(p.Size(), int(addr-p.Lo)+hi-lo)), p.origin(second.Submitted)
	if old != nil && old.declared != p.declared {
		origin = origin.Addf("\n  it has the bytes that the first access knew as %v\n  %v", old, old.origin(second.Submitted))
	}
	return bytes, origin.Addf("\n  %v", r.Origin())
}
