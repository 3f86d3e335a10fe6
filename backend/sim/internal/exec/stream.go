package exec

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
)

// Stream is operations that run in order.
type Stream struct {
	Queue *sched.Queue
	// Last is the latest operation, pending or done.
	Last *Op
	// frontiers has a bit for each frontier that the stream is in.
	frontiers uint8
}

// NewStream returns an empty stream.
func (c *Context) NewStream() Stream { return Stream{Queue: c.Group.NewQueue()} }

// Point is some work: operations that may be pending, and a clock for those that are done.
type Point struct {
	ops  []*Op
	done hb.Clock
}

// PointOf returns the point of some operations. Nil ones stand for no work.
func PointOf(ops ...*Op) Point { return Point{ops: ops} }

// With returns p with one more operation, which may be nil.
func (p Point) With(op *Op) Point {
	if op != nil {
		p.ops = append(p.ops, op)
	}
	return p
}

// Pending returns the operations of p that are not done.
func (p Point) Pending() (pending []*sched.Op) {
	for _, op := range p.ops {
		if op != nil && !op.Done() {
			pending = append(pending, &op.Op)
		}
	}
	return pending
}

// Saw notes that the host knows p to be done.
func (m *Machine) Saw(p Point) {
	for _, op := range p.ops {
		if op != nil {
			m.see(&op.Clock)
		}
	}
	m.see(&p.done)
}

// Seen reports whether the host knows op, which has had an effect, to be done.
func (op *Op) Seen() bool {
	var host hb.Clock
	host.After(op.in.Machine.Host.Tick())
	return op.Done() && host.Follows(&op.Clock)
}

// Frontier is the last work of some streams, in an order that a seed can replay.
type Frontier struct {
	member  uint8
	streams []*Stream
	done    hb.Clock
	// The sizes of streams and of done at which each is next cut down.
	sweepAt, joined, pruneAt int
}

// NewFrontier returns an empty frontier. Those of one context have different numbers, and 0 is taken.
func NewFrontier(number int) Frontier { return Frontier{member: 1 << number} }

// Add takes in a stream that has just got work.
func (f *Frontier) Add(s *Stream) {
	if s.frontiers&f.member != 0 {
		return
	}
	if len(f.streams) >= f.sweepAt {
		f.sweep()
		f.sweepAt = 2*len(f.streams) + 64
	}
	s.frontiers |= f.member
	f.streams = append(f.streams, s)
}

// sweep keeps only the clocks of the idle streams.
func (f *Frontier) sweep() {
	f.streams = slices.DeleteFunc(f.streams, func(s *Stream) bool {
		if !s.Last.Done() {
			return false
		}
		f.done.Join(&s.Last.Clock)
		if f.joined++; f.joined > f.pruneAt {
			f.prune(s.Last.in.Machine.Host)
		}
		s.frontiers &^= f.member
		return true
	})
}

// prune drops what the host has seen, which all later work follows anyway.
func (f *Frontier) prune(host *hb.Host) {
	f.joined = host.Prune(&f.done)
	f.pruneAt = 2*f.joined + 64
}

// Shrink lets go of all that it can.
func (f *Frontier) Shrink(host *hb.Host) {
	f.sweep()
	f.prune(host)
}

// Point returns all the work of the streams.
func (f *Frontier) Point() Point {
	f.sweep()
	p := Point{done: f.done}
	for _, s := range f.streams {
		p.ops = append(p.ops, s.Last)
	}
	return p
}

// Clear empties f.
func (f *Frontier) Clear() {
	for _, s := range f.streams {
		s.frontiers &^= f.member
	}
	*f = Frontier{member: f.member}
}
