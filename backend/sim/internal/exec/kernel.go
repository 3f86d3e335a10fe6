package exec

import (
	"errors"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/cover"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/nonfinite"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// The warp instructions of one slice: some milliseconds on each core, or less under a
// seed, to mix kernels more finely. A small grid gets fewer, because each costs it more.
const (
	sliceSteps       = 1 << 21
	warpSliceSteps   = 1 << 17
	seededSliceSteps = 1 << 14
)

// kernel runs PTX, a slice at a time. It is the interpreter's Environment and Watcher.
type kernel struct {
	op     *Op
	m      *Machine
	cmd    *command.Launch
	run    *interp.Run
	budget int64
	meter  *effect.Meter
	lines  *cover.Program // nil unless they are counted
	// batch is its own, since a slice may be committed in the middle of another step.
	batch     *effect.Batch
	recorders []*recorder
	samplers  []*sampler
	phases    *phases // nil unless it can overlap another kernel
	// polled is what the last slice that only spun has read.
	polled []effect.Span
	// holding says that the recorders have reads of earlier slices.
	holding bool
	copying copying
	// spun says that a slice has done nothing but poll exposed memory, and idle that the last whole one has only polled.
	spun, idle bool
	// accessed says that a batch of its has had effects.
	accessed bool
	// polling says that its last slice only polled, for the CPU or for a timeout.
	polling bool
	// abroad says that it has used memory which other processes share.
	abroad bool
	// due is when the host's clock will have caught up with the kernel's.
	due time.Time
	// at is where a thread stood after the last slice, if started is set.
	at      effect.Location
	started bool

	// What the current slice has done. Its workers change it between Enter and Leave.
	begun         time.Time
	clock         uint64
	interrupted   atomic.Bool
	spans         map[uint64]int
	hosted, tells bool
	printed       []byte
	postponed     []func()
	conditions    []*command.Condition
	status        interp.Status
	err           error
}

func (op *Op) launch(cmd *command.Launch) sched.Outcome {
	c, m := op.in, op.in.Machine
	k := &kernel{op: op, m: m, cmd: cmd, meter: op.heavy().meter, due: c.due, batch: m.spareBatch()}
	c.grids++
	l := interp.Launch{
		Grid: cmd.Grid, Block: cmd.Block, Cluster: cmd.Cluster,
		DynamicShared: cmd.Shared, Params: cmd.Kernel.Frame(cmd.Params), Cooperative: cmd.Cooperative,
		StepLimit: m.StepLimit, StackLimit: c.Limits[cu.LimitStackSize],
		Workers: runtime.GOMAXPROCS(0), SMCount: c.Card.Attr(cu.AttrMultiprocessorCount), GridID: c.grids, Clock: c.clock,
		Capability: c.Card.Capability(), Images: k.newSampler, Exclusive: k.exclusive, Metered: k.meter != nil,
		Sinks: m.Sink.Blocks(&op.Actor, k.later, k),
	}
	if m.FollowsThreads && (cmd.Block.Count() > 1 || cmd.Grid.Count() > 1) {
		l.Extent = k.extent
	}
	warps := min(cmd.Grid.Count(), sliceSteps) * c.Card.Warps(cmd.Block.Count())
	if k.budget = int64(min(sliceSteps*l.Workers, warpSliceSteps*warps)); m.Seeded {
		l.Workers, l.Shuffle, k.budget = 1, m.Sched.Draw(), seededSliceSteps
	}
	if l.Sinks != nil || m.Watched || k.meter != nil {
		l.Watcher = k
	}
	if k.lines = m.Coverage.Of(cmd.Instance.Program); k.lines != nil {
		l.Counts = func(worker int) ir.Counts { return k.lines.Counts(cmd.Kernel.PTX, worker) }
	}
	if m.FollowsFloats {
		l.Floats = &nonfinite.Launch{Threads: cmd.Block, Report: func(f effect.Fault) { k.later(func() { k.batch.Faults = append(k.batch.Faults, f) }) }}
	}
	k.watchPhases(&l)
	var err error
	if k.run, err = interp.Start(cmd.Instance, k, cmd.Kernel.PTX, l); err != nil {
		c.fail(cu.ErrLaunchFailed, "%v: %v", op, err)
		return sched.Outcome{}
	}
	op.rare.heavy.long = k
	return k.step()
}

// clockSlack is how far a kernel's clock may lead the host's before the kernel rests.
const clockSlack = 200 * time.Microsecond

func (k *kernel) step() sched.Outcome {
	if k.run.Timed() {
		if ahead := time.Until(k.due); ahead > clockSlack {
			return sched.Outcome{State: sched.Busy, Polling: k.polling, Rest: ahead}
		}
	}
	return sched.Outcome{State: sched.Slicing, Slice: k}
}

// Begin implements [sched.Slice].
func (k *kernel) Begin() {
	k.begun, k.clock, k.hosted, k.tells = time.Now(), k.run.Clock(), false, false
	if k.spans, k.m.spareSpans = k.m.spareSpans, nil; k.spans == nil {
		k.spans = map[uint64]int{}
	}
}

// Run implements [sched.Slice].
func (k *kernel) Run() { k.status, k.err = k.run.Step(k.budget) }

// Interrupt implements [sched.Slice].
func (k *kernel) Interrupt() {
	k.interrupted.Store(true)
	k.run.Interrupt()
}

// Commit implements [sched.Slice].
func (k *kernel) Commit() sched.Outcome {
	if k.hosted {
		k.run.AwaitHost()
	}
	// A slice that was cut short looks like progress, whatever it did.
	spinning := k.status == interp.Spinning
	k.idle = k.interrupted.Swap(false) && k.idle || spinning
	k.polling = k.status == interp.Progress && (k.idle || k.run.Polling())
	k.spun = k.spun || k.hosted && (spinning || k.polling)
	k.at, k.started = k.run.Where()
	k.publish()
	switch {
	case k.op.in.CheckBudget(k.op):
	case k.err != nil:
		if fault := new(*watch.Fault); errors.As(k.err, fault) {
			k.stop(*fault)
		}
	case k.status == interp.Progress:
		return sched.Outcome{State: sched.Busy, Polling: k.polling, Rest: k.pace()}
	case spinning:
		return sched.Outcome{State: sched.Spinning, Hosted: k.hosted}
	default:
		if k.pace(); k.meter != nil {
			k.meter.Complete = true
		}
		if k.phases != nil {
			k.endPhases()
		}
		k.m.spare(k.batch)
	}
	return sched.Outcome{}
}

// pace charges a slice the time by which it moved the kernel's clock, and returns how long to
// rest. Only a kernel that uses its clock rests, or one in a bubble, whose clock stands still.
func (k *kernel) pace() time.Duration {
	if k.due.Before(k.begun) {
		k.due = k.begun
	}
	k.due = k.due.Add(time.Duration(k.run.Clock() - k.clock))
	if c := k.op.in; c.due.Before(k.due) {
		c.due = k.due
	}
	now := time.Now()
	if ahead := k.due.Sub(now); ahead > clockSlack && (k.run.Timed() || now.Equal(k.begun)) {
		return ahead
	}
	return 0
}

// publish lets the rest of the simulator see what a slice did.
func (k *kernel) publish() {
	c, m, b := k.op.in, k.m, k.batch
	c.clock = max(c.clock, k.run.Clock())
	k.lines.Commit(k.cmd.Kernel.PTX)
	if len(k.printed) > 0 {
		if _, err := m.Output.Write(k.printed); err != nil {
			m.Log("a kernel's output is lost: " + err.Error())
		}
		k.printed = k.printed[:0]
	}
	for _, f := range k.postponed {
		f()
	}
	k.postponed, b.Spun, b.Fence = nil, k.spun, k.run.Fence()
	k.flushAccesses(b, k.status == interp.Progress)
	k.flushImages(b)
	k.flushConditions(b)
	b.Counts, b.Resumed, k.accessed = !k.cmd.Kernel.PTX.Plan().PollsAtomically, k.accessed, k.accessed || len(b.Effects) > 0
	if k.notePolled(b); k.phases != nil {
		k.phases.noteStores(b)
	}
	m.emit(b, &k.op.Actor, effect.Done)
	many := len(k.spans) > 8
	if m.Sched.Watching() {
		for _, base := range slices.Sorted(maps.Keys(k.spans)) {
			m.Sched.Wrote(base, k.spans[base])
		}
	}
	if clear(k.spans); !many {
		m.spareSpans = k.spans
	}
	k.spans = nil
}

// later has a worker's f called when the slice is committed.
func (k *kernel) later(f func()) {
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	k.postponed = append(k.postponed, f)
}

// find returns the memory at addr, if the kernel may use it so.
func (k *kernel) find(addr uint64, write bool) (vm.Place, bool) {
	p, ok := k.m.Space.Find(cu.DevicePtr(addr))
	return p, ok && k.op.in.Permits(p, write) == nil
}

// BytesAt implements [effect.Addresses].
func (k *kernel) BytesAt(addr uint64, n int) effect.Span {
	if p, ok := k.m.Space.Find(cu.DevicePtr(addr)); ok {
		return effect.Line(&p.Region, p.Offset, min(n, p.Size-p.Offset))
	}
	return effect.Span{}
}

// extent serves [interp.Launch]. A pointer to an end is one to what lies before it, and one
// to a mapping may lead to its neighbours.
func (k *kernel) extent(addr uint64) (lo, hi uint64, ok bool) {
	p, ok := k.m.Space.Find(cu.DevicePtr(addr))
	if !ok {
		p, ok = k.m.Space.Find(cu.DevicePtr(addr - 1))
	}
	if !ok || p.Kind == vm.Mapped {
		return 0, math.MaxUint64, ok
	}
	return uint64(p.Addr), uint64(p.Addr) + uint64(p.Size), true
}

func (k *kernel) exclusive(addr uint64) int {
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	if p, ok := k.find(addr, false); ok && !p.Exposed() && p.Kind != vm.Mapped && p.Block.Flat() == nil {
		return p.Size
	}
	return 0
}

// lease gives the slice a region. Once it can store to host memory, it can tell the CPU of whatever it finds.
func (k *kernel) lease(r *effect.Region, write bool) {
	k.m.Sched.Lease(r)
	k.m.needAll(r)
	if k.tells = k.tells || write && r.Exposed(); k.tells {
		k.m.Host.Glimpse(nil)
	}
}

// mostSpan is what a span of pinned memory, which may be gigabytes, counts as.
const mostSpan = 1 << 20

// Span implements [interp.Environment], and leases the memory.
func (k *kernel) Span(addr uint64, want launch.Want) (base uint64, data []byte, stale *atomic.Bool, ok bool) {
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	p, ok := k.find(addr, want.Write)
	if !ok {
		return 0, nil, nil, false
	}
	k.lease(&p.Region, want.Write)
	var start int
	if want.Write {
		start, data = p.Block.Span(p.Offset)
	} else {
		start, data, stale = p.Block.ReadSpan(p.Offset)
		k.m.Budget.Spend(min(len(data), mostSpan) / 8) // the checks may keep a bit for each byte
	}
	if want.Wide {
		if all := p.Block.Widen(p.Offset); all != nil {
			start, data, stale = 0, all, nil
		}
	}
	if k.m.Budget.Exceeded() {
		return 0, nil, nil, false
	}
	base = addr - uint64(p.Offset-start)
	// Only before the slice's first use can a change be taken for the CPU's.
	if _, used := k.spans[base]; !used && p.Exposed() {
		k.batch.Add(effect.ThreadAccess, effect.Line(&p.Region, start, len(data))).Access = effect.Store
		k.m.emit(k.batch, &k.op.Actor, effect.Starting)
	}
	k.spans[base], k.hosted, k.abroad = max(k.spans[base], len(data)), k.hosted || p.Exposed(), k.abroad || p.Foreign()
	return base, data, stale, true
}

// Malloc implements [interp.Environment].
func (k *kernel) Malloc(size uint64) uint64 {
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	return k.cmd.Heap.Malloc(size, k.op.Site)
}

// Free implements [interp.Environment].
func (k *kernel) Free(addr uint64) bool {
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	_, ok := k.find(addr, false)
	return ok && k.cmd.Heap.Free(addr, k.op.Site)
}

// Print implements [interp.Environment].
func (k *kernel) Print(text []byte) {
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	k.printed = append(k.printed, text...)
}

func (op *Op) kernel() *kernel {
	if !op.isHeavy() {
		return nil
	}
	k, _ := op.rare.heavy.long.(*kernel)
	return k
}

// Running reports whether op is a kernel's PTX, and has begun.
func (op *Op) Running() bool { return op.kernel() != nil }

// Position returns where a thread of op's kernel stood after its last slice.
func (op *Op) Position() (at effect.Location, ok bool) {
	if k := op.kernel(); k != nil {
		return k.at, k.started
	}
	return at, false
}

// Polling reports whether op is a kernel that only polls, and whether it uses its clock. No slice may be out.
func (op *Op) Polling() (polling, timed bool) {
	k := op.kernel()
	return k != nil && k.polling, k != nil && k.polling && k.run.Timed()
}
