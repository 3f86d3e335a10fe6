package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// A kernel's clock counts instructions and sleeps, so that it replays. A Step moves it
// little, and the caller lets that much time pass before the next.
const (
	// nanosPerInstruction is about what one instruction of a whole block takes the host.
	nanosPerInstruction = 4
	// horizon is how far into a Step, in nanoseconds, a block may read the clock or sleep.
	horizon = 1_000_000
	// longestSleep is the ISA's bound on nanosleep.
	longestSleep = 1_000_000
	// nanosPerWaitingStep is how a loop that only lets time pass counts towards the step limit.
	nanosPerWaitingStep = 256
)

// timeAt returns the worker's time after some steps of this Step.
func (w *worker) timeAt(steps int64) uint64 {
	return w.clock + uint64(steps)*nanosPerInstruction/uint64(w.run.blockWarps)
}

// elapse lets time go by for the block. Past the horizon, its cluster sleeps until the next Step.
func (b *block) elapse(nanos uint64) {
	w := b.worker
	b.clock, w.timed, b.cluster.timed = max(b.clock, w.timeAt(w.steps+b.steps))+nanos, true, true
	if b.clock > w.clock+horizon {
		b.stop, b.cluster.wake = 0, b.clock
	}
}

// now reads the clock, which ticks once a nanosecond. A loop that reads it is
// going somewhere, whatever it waits for.
func (b *block) now() uint64 {
	b.cluster.readClock = true
	b.elapse(1)
	return b.clock
}

type readClock ir.ReadClock

func (x readClock) exec(b *block, o *op) error {
	b.setAffine(o.Dst[0], affine.Value{Base: b.now() >> x.Shift & ir.WidthMask(x.Width)})
	return nil
}

func sleep(b *block, o *op) error {
	b.elapse(min(b.lane(&b.regs[o.Src[0]], b.First), longestSleep))
	return nil
}

func (c *cluster) asleep(w *worker) bool { return c.wake > w.clock+horizon }

// blockMark is where a block stood when its turn began.
type blockMark struct {
	steps int64
	clock uint64
}

// account takes the steps of a turn that only waited off the count towards the step limit.
func (c *cluster) account(w *worker, out outcome, before []blockMark) {
	waited := out != finished && !c.wrote
	if out != idle && (!waited || !c.awaited || !c.timed && !c.run.awaitsHost) {
		w.worked = true
	}
	for i, b := range c.blocks {
		switch was := before[i]; {
		case out == idle:
			b.steps, b.clock, c.wake = was.steps, was.clock, 0
		case !waited || b.steps < was.steps || b.clock < was.clock:
		case c.awaited && c.run.awaitsHost:
			b.steps = was.steps
		case c.timed:
			b.steps = was.steps + int64(b.clock-max(was.clock, min(w.clock, b.clock)))/nanosPerWaitingStep
		}
		w.latest = max(w.latest, b.clock)
	}
}

// Clock returns the kernel's time, from which a later launch's may go on.
func (r *Run) Clock() uint64 { return r.clock }

// Timed reports whether a thread has read the clock or slept.
func (r *Run) Timed() bool { return r.timed }

// AwaitHost says that the kernel uses memory that the CPU can write, so a loop that
// only polls is no runaway, even if it counts its laps.
func (r *Run) AwaitHost() { r.awaitsHost = true }

// Polling reports whether the last Step only polled memory for the CPU's store or for a
// timeout. Unlike a kernel that spins, one that polls may end by itself.
func (r *Run) Polling() bool { return !r.worked }
