package exec

import (
	"bytes"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
)

// maxPolled bounds what is kept of the memory that a kernel spins on: so many ranges of so many bytes.
const maxPolled = 256

// notePolled keeps where a slice that did nothing but spin has read.
func (k *kernel) notePolled(b *effect.Batch) {
	if k.status != interp.Spinning {
		return
	}
	k.polled = k.polled[:0]
	for i := range b.Effects {
		if e := &b.Effects[i]; e.Set != nil && e.Region.Block != nil {
			for lo, hi := range e.Set.Bounds() {
				if len(k.polled) < maxPolled {
					k.polled = append(k.polled, effect.Line(e.Region, lo, min(hi-lo, maxPolled)))
				}
			}
		}
	}
}

// ReleasedBy is asked of pending work when other begins. Unless op is stuck on memory that other may
// store to, the result is nil. Otherwise it tells, once other has ended, whether that memory has changed for it.
func (op *Op) ReleasedBy(other *Op) func() bool {
	m := op.in.Machine
	_, onCPU := other.cmd.(command.HostFunc)
	if w := op.WaitsFor(); w != nil {
		// The checks judge a wait that device work ends by themselves.
		if !onCPU || !w.Region.Host || !op.Parked() || m.Sched.Leased(w.Region) || w.Holds() {
			return nil
		}
		word := *w
		return func() bool {
			return op.Done() || !m.Sched.Leased(word.Region) && word.Region.Freed == nil && word.Holds()
		}
	}
	k := op.kernel()
	if k == nil || !k.idle {
		return nil
	}
	// If it polls the CPU, it may need no more than that to end.
	spans := slices.DeleteFunc(slices.Clone(k.polled), func(s effect.Span) bool {
		return s.Region.Host != k.hosted || s.Region.Foreign() || !other.mayStore(&s)
	})
	if len(spans) == 0 {
		return nil
	}
	read := func() (all []byte) {
		for _, s := range spans {
			word := make([]byte, s.Width)
			if s.Region.Freed == nil {
				memory.Copy(memory.Wrap(word), 0, s.Region.Block, s.Offset, s.Width)
			}
			all = append(all, word...)
		}
		return all
	}
	before := read()
	return func() bool { return !bytes.Equal(before, read()) }
}

// mayStore reports whether op, which has not ended, may store to a span.
func (op *Op) mayStore(s *effect.Span) bool {
	if _, onCPU := op.cmd.(command.HostFunc); onCPU {
		return s.Region.Host
	}
	return op.RunsCode() || slices.ContainsFunc(op.Remaining(), func(e effect.Effect) bool {
		return e.Stores() && e.Region.Block == s.Region.Block && e.Offset < s.End() && s.Offset < e.End()
	})
}

// Abroad reports whether op, which is first in its queue, only waits for memory that other processes can store to.
func (op *Op) Abroad() bool {
	if w := op.WaitsFor(); w != nil {
		return op.Parked() && w.Region.Foreign()
	}
	k := op.kernel()
	return k != nil && k.abroad && (k.idle || k.polling)
}

// Abandon lets op pass the wait for a counter that it stands at, if it still does.
func (op *Op) Abandon() {
	if w := op.WaitsFor(); w != nil {
		op.in.Machine.Sched.Repark() // its place among the watches goes by its value
		w.Value = 0
	}
}
