// Package exec runs commands, and tells a sink what they did.
package exec

import (
	"io"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/cover"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
)

// Machine is what all work of one simulator shares. The scheduler's lock guards it.
type Machine struct {
	Sched  *sched.Scheduler
	Space  *vm.Space
	Budget *memory.Budget
	Host   *hb.Host
	Sink   effect.Sink
	// Arenas is nil until the program makes one.
	Arenas Arenas
	// Watched says that the sink follows memory, so that kernels must tell their accesses.
	Watched bool
	// FollowsThreads says that the sink wants to know which thread of a kernel uses which global memory.
	FollowsThreads bool
	// Blames says that it wants to know which thread read memory that has no value.
	Blames   bool
	Timeline *report.Timeline
	// FollowsFloats says that the sink wants to know where kernels make NaNs and infinities.
	FollowsFloats bool
	// Caller is set when the calls come from C.
	Caller     site.Caller
	Contexts   []*Context
	Images     Images
	Conditions command.Conditions
	// Exiting is set once a C program's end has begun.
	Exiting bool
	// OnBegin, if set, is told of each operation before its first step.
	OnBegin func(*Op)
	Settings

	// triggered says that some kernel has let its dependents start.
	triggered    bool
	steps        uint8
	batch        effect.Batch
	spareOps     []*command.MemOps
	spareBatches []*effect.Batch
	spareSpans   map[uint64]int
	parcels      parcels
}

// Settings is what the user chose of how work runs.
type Settings struct {
	Seeded    bool
	StepLimit int64
	// Output gets what kernels print, and Log the simulator's notes.
	Output io.Writer
	Log    func(string)
	// StandIns holds the Go functions that run in place of kernels, by name.
	StandIns map[string]func(*command.Launch, *Memory) error
	// Coverage is nil unless lines are counted.
	Coverage *cover.Collector
	// Bound names the bound of the budget, for the error of work that passes it.
	Bound func() string
}

// Here returns the user's current call.
func (m *Machine) Here() site.Site { return site.Here(m.Caller) }

// emit hands a batch to the sink, and empties it.
func (m *Machine) emit(b *effect.Batch, a *effect.Actor, stage effect.Stage) {
	b.Actor, b.Stage = a, stage
	m.Sink.Consume(b)
	if stage == effect.Done && m.Sched.Watching() {
		m.wake(b)
	}
	b.Reset()
}

// claim takes the batch's memory from the slice that is out, if that has it.
func (m *Machine) claim(b *effect.Batch) {
	for i := range b.Effects {
		m.Sched.Claim(b.Effects[i].Region)
	}
}

// wake releases the waits on what a batch has stored to. A kernel's sets are woken by its spans.
func (m *Machine) wake(b *effect.Batch) {
	for i := range b.Effects {
		if e := &b.Effects[i]; e.Stores() && e.Set == nil && e.Region.Addr != 0 {
			m.Sched.Wrote(uint64(e.Region.Addr)+uint64(e.Offset), e.End()-e.Offset)
		}
	}
}

// HostAccess makes the user's current call access all of a region, after prior if that is not nil.
func (m *Machine) HostAccess(call string, kind effect.Kind, r *effect.Region, prior *Op) *effect.Actor {
	m.Sched.Observe()
	m.Sched.Claim(r)
	a := &effect.Actor{Name: call, Site: m.Here(), Submitted: m.Host.Tick()}
	if a.Clock.After(a.Submitted); prior != nil && prior.Done() {
		a.Clock.Join(&prior.Clock)
	}
	m.batch.Add(kind, effect.Line(r, 0, r.Size))
	m.emit(&m.batch, a, effect.Done)
	m.see(&a.Clock)
	return a
}

// maxSpareOps is what a few full streams give back.
const maxSpareOps = 4096

// NewMemOps returns a batch to fill.
func (m *Machine) NewMemOps() (ops *command.MemOps) {
	last := len(m.spareOps) - 1
	if last < 0 {
		return new(command.MemOps)
	}
	ops, m.spareOps = m.spareOps[last], m.spareOps[:last]
	return ops
}

// Tails returns the last pending operation of each busy queue.
func (m *Machine) Tails() (tails []*sched.Op) {
	for _, c := range m.Contexts {
		tails = append(tails, c.Group.Tails()...)
	}
	return tails
}
