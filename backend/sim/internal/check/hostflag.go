package check

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/ordered"
)

// A flag in host memory orders a kernel with all that the host does, so taking a counter or a result for one
// hides the kernel's races. By CUDA's memory model a plain access is never a flag, nor is a device's atomic
// one to the CPU. Both work on cards, so they count where the run shows that they are used as flags.

// isLone reports whether code's access is to one word of its buffer.
func isLone(e *effect.Effect) bool {
	if e.Set != nil {
		return e.Set.IsWord()
	}
	return e.Offset/8 == (e.End()-1)/8
}

// mayBeFlag reports whether code's plain access to exposed memory may be to a flag: it is of one word, or
// has a system fence before it. The rest is data, and orders nothing.
func mayBeFlag(b *effect.Batch, e *effect.Effect) bool {
	return b.Fence == effect.SystemFence || e.Kind == effect.ThreadAccess && isLone(e)
}

// tellsHost reports whether a plain store raises a flag for the CPU: it comes after a fence, or
// is to the region that [fetchesFor] has found.
func tellsHost(b *effect.Batch, e *effect.Effect, fetched *effect.Region) bool {
	return mayBeFlag(b, e) && (b.Fence != effect.NoFence || e.Region.Foreign() || e.Set != nil && e.Region == fetched)
}

// fetchesFor returns the exposed region for which a kernel does nothing but fetch single words, or nil.
// It must be asked before the reads are recorded, which may empty their sets.
func fetchesFor(b *effect.Batch) *effect.Region {
	i := slices.IndexFunc(b.Effects, func(e effect.Effect) bool {
		return e.Set != nil && e.Access == effect.Store && e.Region.Exposed() && e.Set.IsWord()
	})
	if i < 0 || b.Resumed || slices.ContainsFunc(b.Effects, func(other effect.Effect) bool {
		want := effect.Load
		if other.Region == b.Effects[i].Region {
			want = effect.Store
		}
		return other.Kind == effect.ThreadAccess && (other.Access != want || !isLone(&other))
	}) {
		return nil
	}
	return b.Effects[i].Region
}

// updatesInALoop reports whether atomics start from a plain load of their word, as a maximum of floats by cas does.
func updatesInALoop(b *effect.Batch, e *effect.Effect) bool {
	return e.Set != nil && overlaps(b, e, func(_ *effect.Batch, other *effect.Effect) bool { return other.Access == effect.Load })
}

// hearHost orders the batch's actor after what the host had seen when it stored to a flag that e has read.
func (c *Checker) hearHost(b *effect.Batch, e *effect.Effect) {
	a, r := b.Actor, e.Region
	plain := e.Kind == effect.Read || e.Access == effect.Load
	switch {
	case e.Kind == effect.Wait || b.Spun:
	case plain && !isLone(e) && (e.Set == nil || b.Fence != effect.SystemFence):
		return
	case r.Foreign() || !r.Watched():
	case plain || e.Access == effect.ReadModifyWrite && (b.Counts || updatesInALoop(b, e)):
		lines := &stateOf(r).lines
		if at, known := lines.lastStore(b, e, c.Host.Now()); known {
			a.Clock.After(at)
			return
		}
		// A stand-in has no other way to poll, and with -G an atomic's operand is not known.
		if mayPoll := isLone(e) && (e.Kind == effect.Read || !plain); !mayPoll {
			if a.Submitted >= lines.forgot {
				return
			}
			c.assume(manyLines)
		}
	}
	if a.Clock.After(c.Host.Tick()); e.Set != nil && !r.Host {
		a.Note().Heard = true
	}
}

const (
	lineBytes = 64
	maxLines  = 256

	manyLines hb.Bound = "pending kernels have had pointers to more than 128 places in one buffer of host memory"
)

// hostLines finds the CPU's stores to the parts of a region that launches have named, by their traces.
type hostLines struct {
	byOffset ordered.Map[int, *hostLine]
	// forgot is when they were last too many.
	forgot hb.Time
}

type hostLine struct {
	bytes [lineBytes]byte
	// stored is, for each word, a time by which the CPU had made its last store there.
	stored [lineBytes / 4]hb.Time
}

// watch begins to follow a span, which a launch that is being submitted names.
func (l *hostLines) watch(s *effect.Span, now hb.Time) {
	if l.byOffset.Len() >= maxLines {
		*l = hostLines{forgot: now}
	}
	for at := s.Offset &^ (lineBytes - 1); at < s.End(); at += lineBytes {
		if _, ok := l.byOffset.Get(at); !ok {
			line := new(hostLine)
			for i := range line.stored {
				line.stored[i] = now
			}
			l.byOffset.Set(at, line)
		}
	}
	l.notice(s.Region, s.Offset&^(lineBytes-1), s.End()+-s.End()&(lineBytes-1), now)
}

// each calls f for the words that it follows within [lo, hi) of r, with their offset and their place in the line.
func (l *hostLines) each(r *effect.Region, lo, hi int, f func(line *hostLine, at, word int)) {
	if l.byOffset.Len() == 0 || r.Freed != nil {
		return
	}
	l.byOffset.Ascend(lo&^(lineBytes-1), func(start int, line *hostLine) bool {
		for at := max(start, lo&^3); at < min(start+lineBytes, hi, r.Size); at += 4 {
			f(line, at, (at-start)/4)
		}
		return start+lineBytes < hi
	})
}

// take copies a word, and reports whether it has changed. The CPU may be storing to it, which is no race of the program's.
//
//go:norace
func (line *hostLine) take(r *effect.Region, at, word int) (changed bool) {
	mem := r.Block.Flat()
	for i, b := range mem[at:min(at+4, len(mem))] {
		changed = changed || line.bytes[4*word+i] != b
		line.bytes[4*word+i] = b
	}
	return changed
}

// notice puts what has changed within [lo, hi) down to the CPU.
func (l *hostLines) notice(r *effect.Region, lo, hi int, now hb.Time) {
	l.each(r, lo, hi, func(line *hostLine, at, word int) {
		if line.take(r, at, word) {
			line.stored[word] = now
		}
	})
}

// eachOf is each for the words of an effect.
func (l *hostLines) eachOf(e *effect.Effect, f func(line *hostLine, at, word int)) {
	if e.Set == nil {
		l.each(e.Region, e.Offset, e.End(), f)
		return
	}
	l.each(e.Region, 0, e.Region.Size, func(line *hostLine, at, word int) {
		if e.Set.Any(at, at+4) {
			f(line, at, word)
		}
	})
}

// explain accepts what work has stored.
func (l *hostLines) explain(e *effect.Effect) {
	l.eachOf(e, func(line *hostLine, at, word int) { line.take(e.Region, at, word) })
}

// lastStore returns a time by which the CPU had stored what e has read, if it follows any of that.
func (l *hostLines) lastStore(b *effect.Batch, e *effect.Effect, now hb.Time) (last hb.Time, known bool) {
	l.eachOf(e, func(line *hostLine, at, word int) {
		if line.take(e.Region, at, word) && !slices.ContainsFunc(b.Effects, func(other effect.Effect) bool {
			return other.Region == e.Region && other.Stores() && touches(&other, at, at+4)
		}) {
			line.stored[word] = now
		}
		last, known = max(last, line.stored[word]), true
	})
	return last, known
}
