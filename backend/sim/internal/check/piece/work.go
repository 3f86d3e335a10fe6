package piece

import (
	"encoding/binary"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/rangemap"
)

// work is a command with the pieces that it may use.
type work struct {
	*effect.Actor
	layout layout
	// params is a kernel's, and pointers the addresses in arenas that it holds, in order.
	params   []byte
	pointers []cu.DevicePtr
	// readers has some threads that have read outside its pieces.
	readers []reader
}

// reader is a thread that has read an address. Effects name one only if the bytes had no value.
type reader struct {
	addr cu.DevicePtr
	at   *effect.Location
}

const maxReaders = 16

// Submit notes a command, which has params if it is a kernel. Unless end is nil, the caller calls it when the command has ended.
func (c *Checker) Submit(a *effect.Actor, params []byte) (end func()) {
	if c.layout.Empty() {
		return nil
	}
	w := &work{Actor: a, layout: c.layout, params: params}
	c.pending[a] = w
	return func() {
		if delete(c.pending, a); c.running == w {
			c.running = nil
		}
	}
}

// arguments looks at every offset, since a pointer may lie anywhere in a struct.
func (w *work) arguments() []cu.DevicePtr {
	if w.params != nil {
		for rest := w.params; len(rest) >= 8; rest = rest[1:] {
			if ptr := cu.DevicePtr(binary.LittleEndian.Uint64(rest)); w.layout.At(ptr).Value.Arena != nil {
				w.pointers = append(w.pointers, ptr)
			}
		}
		slices.Sort(w.pointers)
		w.params = nil
	}
	return w.pointers
}

func (w *work) pointsInto(lo, hi cu.DevicePtr) bool {
	i, _ := slices.BinarySearch(w.arguments(), lo)
	return i < len(w.pointers) && w.pointers[i] < hi
}

// use is an access within [lo, hi), which has the first of those bytes.
type use struct {
	who   *effect.Actor
	clock hb.Clock
	// what is "read", "written" or "waited for".
	what   string
	lo, hi cu.DevicePtr
	// at is the thread, if that is known.
	at *effect.Location
}

// access is one effect of some work.
type access struct {
	*work
	*effect.Effect
	done bool
	// strayed says that it has been reported as out of bounds.
	strayed bool
}

func (x *access) use(lo, hi cu.DevicePtr) use {
	u := use{x.Actor, x.Clock, effect.Verb(x.Stores()), lo, hi, nil}
	if x.Kind == effect.Wait {
		u.what = "waited for"
	}
	if i := slices.IndexFunc(x.readers, func(r reader) bool { return r.addr == lo }); i >= 0 && !x.Stores() {
		u.at = x.readers[i].at
	}
	return u
}

// next returns the first address in [lo, hi) of the access, or hi. It takes a span to have no gaps.
func (x *access) next(lo, hi cu.DevicePtr) cu.DevicePtr {
	base := x.Region.Addr
	if lo = max(lo, base); lo >= hi {
		return hi
	}
	if x.Set != nil {
		return base.Add(x.Set.Next(int(lo-base), int(hi-base)))
	}
	if lo >= base.Add(x.End()) {
		return hi
	}
	return min(max(lo, base.Add(x.Offset)), hi)
}

// Enter says whose effects and findings come next.
func (c *Checker) Enter(a *effect.Actor) {
	if c != nil {
		c.running = c.pending[a]
	}
}

// Judge judges a batch that is done, and has its clock. Of one that starts it judges the waits, which may never end.
func (c *Checker) Judge(b *effect.Batch) {
	if c == nil {
		return
	}
	w := c.pending[b.Actor]
	for i := 0; w != nil && i < len(b.Effects); i++ {
		x := &access{work: w, Effect: &b.Effects[i], done: b.Stage == effect.Done}
		switch r := x.Region; {
		case r == nil || r.Addr == 0 || !x.done && x.Kind != effect.Wait:
		case x.Kind == effect.Alloc || x.Kind == effect.Free || x.Kind == effect.Unmap || x.Kind == effect.Use:
		case x.Set == nil:
			c.judgeSpan(x, r.Addr.Add(x.Offset), r.Addr.Add(x.End()))
		case w.layout.Overlaps(r.Addr, r.Addr.Add(r.Size)):
			for lo, hi := range x.Set.Bounds() {
				c.judgeSet(x, r.Addr.Add(lo), r.Addr.Add(hi))
			}
		}
	}
}

// judgeSpan holds a span to the piece in which it starts, as the driver holds it to an allocation.
func (c *Checker) judgeSpan(x *access, lo, hi cu.DevicePtr) {
	for e := range x.layout.Within(lo, hi) {
		v, addr := e.Value, max(lo, e.Lo)
		switch in, known := v.find(x, addr); {
		case !known || v.replays(x.work, lo, hi):
		case in.Value != nil && !x.follows(in.Value) && (lo < in.Value.Lo || hi > in.Value.Hi):
			c.reportOverrun(x, in.Value, lo, hi)
		default:
			c.judge(x, v, in, addr, hi)
		}
	}
	if x.Kind == effect.Read && c.Explains(x.Actor, x.Region, x.Offset, x.End()) {
		c.memory.Define(lo, hi) // or else a use of the copy would be a second report
	}
}

// judgeSet visits each piece and gap in which threads have used a byte of [lo, hi).
func (c *Checker) judgeSet(x *access, lo, hi cu.DevicePtr) {
	for e := range x.layout.Within(lo, hi) {
		v, end := e.Value, min(hi, e.Hi)
		for addr := x.next(max(lo, e.Lo), end); addr < end; {
			in, known := v.find(x, addr)
			to := min(in.Hi, end)
			first, last := addr, to
			if x.Access.Polls() { // an atomic on a byte looks at its whole word, which a piece may share
				first, last = x.next(max(addr, (in.Lo+3)&^3), end), min(to, in.Hi&^3)
			}
			if known && first < last && !v.replays(x.work, first, last) {
				c.judge(x, v, in, first, last)
			}
			addr = x.next(to, end)
		}
	}
}

// judge takes the part of an access that is in [lo, hi), which starts in a piece or a gap.
func (c *Checker) judge(x *access, v view, in rangemap.Entry[*piece], lo, hi cu.DevicePtr) {
	switch p := in.Value; {
	case p == nil || !x.mayUse(p) || x.follows(p) && (x.strayed || v.ranInto(x, in, lo)):
		c.reportStray(x, v, in, lo, hi)
	case p.end != nil && !x.done:
		c.reportLate(p, x.use(lo, hi))
	case p.end != nil:
		c.checkReturn(p, x.use(lo, hi))
	case x.done:
		p.note(x.use(lo, hi))
	}
}

// Excuses reports whether a's use of bytes that have no value is a misuse of pieces, which is the better report.
func (c *Checker) Excuses(a *effect.Actor, s *effect.Span, at *effect.Location) bool {
	if c == nil || c.pending[a] == nil || s.Region.Addr == 0 {
		return false
	}
	x, addr := &access{work: c.pending[a], Effect: &effect.Effect{Kind: effect.ThreadAccess}}, s.Region.Addr.Add(s.Offset)
	v := x.layout.At(addr).Value
	if v.Arena == nil || v.replays(x.work, addr, addr+1) {
		return false
	}
	in, known := v.find(x, addr)
	if p := in.Value; known && p != nil && p.end == nil && !x.follows(p) && x.mayUse(p) {
		return c.Explains(a, s.Region, s.Offset, s.End())
	}
	if at != nil && len(x.readers) < maxReaders {
		x.readers = append(x.readers, reader{addr, at})
	}
	return true
}

// replays reports whether w is a graph's, and may be using a piece that lived only in its capture.
func (a *Arena) replays(w *work, lo, hi cu.DevicePtr) bool {
	_, inGraph := w.Owner.(report.Branch)
	return inGraph && a.replayed.Overlaps(lo, hi)
}

// find returns the piece or gap that x meant by addr, unless that cannot be known.
func (v view) find(x *access, addr cu.DevicePtr) (in rangemap.Entry[*piece], known bool) {
	in = v.pieces.At(addr)
	heard := x.Clock.Host()
	if p := in.Value; heard <= x.Submitted || p != nil && p.end == nil && p.outAt(x.Submitted) {
		return in, true
	}
	// Work that has heard from the host since it was submitted may have been given a newer piece.
	now := v.books.Pieces.At(addr)
	switch {
	case v.checker.layout.At(addr).Value.Arena != v.Arena:
		return in, false
	case now.Value == nil || now.Value.declared < x.Submitted:
		in.Hi = min(in.Hi, now.Hi)
		return in, true
	default:
		return now, now.Value.declared < heard
	}
}

// mayUse is false for a piece that is out, and that a kernel has promised not to reach.
func (x *access) mayUse(p *piece) bool {
	return !p.in.direct || x.Kernel == nil || !p.outAt(x.Submitted) || x.pointsInto(p.Lo, p.Hi)
}

// follows reports whether x was submitted after the call that returned p.
func (x *access) follows(p *piece) bool { return p.Returned && x.Submitted > p.returned }

// checkReturn reports a use that does not happen before the return.
func (c *Checker) checkReturn(p *piece, u use) {
	if !p.end.Follows(&u.clock) {
		c.reportLate(p, u)
	}
}

// meant returns the piece that x most likely left to get to addr, which lies in [lo, hi), or nil.
func (v view) meant(x *access, addr, lo, hi cu.DevicePtr) (best *piece) {
	likely := false
	distance := func(p *piece) cu.DevicePtr {
		if p.Lo > addr {
			return p.Lo - addr
		}
		return addr + 1 - min(p.Hi, addr+1)
	}
	consider := func(p *piece, sign bool) {
		if p != nil && p.outAt(x.Submitted) && (best == nil || sign && !likely || sign == likely && distance(p) < distance(best)) {
			best, likely = p, sign
		}
	}
	if v.direct {
		for _, ptr := range x.arguments() {
			consider(v.pieces.At(ptr).Value, true)
		}
	}
	if below, _ := v.pieces.Around(lo - 1); below != nil && x.mayUse(below.Value) {
		consider(below.Value, x.pointsInto(below.Lo, below.Hi) || x.next(below.Hi-1, below.Hi) < below.Hi)
	}
	if _, above := v.pieces.Around(hi - 1); above != nil && x.mayUse(above.Value) {
		consider(above.Value, x.pointsInto(above.Lo, above.Hi) || x.next(above.Lo, above.Lo+1) == above.Lo)
	}
	return best
}

// ranInto reports whether threads seem to have got to a returned piece from the end of their own.
func (v view) ranInto(x *access, in rangemap.Entry[*piece], addr cu.DevicePtr) bool {
	p := v.pieces.At(addr - 1).Value
	return x.Set != nil && addr == in.Lo && p != nil && p.outAt(x.Submitted) && !x.pointsInto(in.Lo, in.Hi) &&
		(x.next(addr-1, addr) < addr || v.direct && x.pointsInto(p.Lo, p.Hi))
}
