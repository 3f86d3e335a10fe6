package exec

import (
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
)

// Op is one run of a command. Its Progress is the entry that a batch of memory operations has got to.
type Op struct {
	sched.Op
	effect.Actor
	in   *Context
	cmd  command.Command
	rare *rareFields
}

// rareFields is what few operations have. The size of the rest sets the cost of a call.
type rareFields struct {
	more  []*Op  // what it follows outside its stream, until it begins
	first [1]*Op // saves more an allocation
	onEnd func()
	heavy *heavyFields
}

// heavyFields is what only kernels and large transfers have, beside which its cost is small.
type heavyFields struct {
	// triggers is those that it follows whose trigger would be enough.
	triggers []*Op
	long     long
	meter    *effect.Meter
}

// long is the state of a command that runs in slices.
type long interface{ step() sched.Outcome }

func (op *Op) extra() *rareFields {
	if op.rare == nil {
		op.rare = new(rareFields)
	}
	return op.rare
}

func (op *Op) heavy() *heavyFields {
	if op.rare == nil {
		both := new(struct { // one allocation
			rareFields
			heavyFields
		})
		op.rare, both.heavy = &both.rareFields, &both.heavyFields
	} else if op.rare.heavy == nil {
		op.rare.heavy = new(heavyFields)
	}
	return op.rare.heavy
}

func (op *Op) isHeavy() bool { return op.rare != nil && op.rare.heavy != nil }

// prior returns what op, which is first in its stream, follows there, or nil.
func (op *Op) prior() *Op {
	prior, _ := op.Prior().(*Op)
	return prior
}

// NewOp returns an operation for the user's call of a driver function.
func NewOp(name string, at site.Site) *Op { return &Op{Actor: effect.Actor{Name: name, Site: at}} }

// Of returns the operation behind a scheduler's.
func Of(op *sched.Op) *Op { return op.Work.(*Op) }

// In returns the context that op was submitted to.
func (op *Op) In() *Context { return op.in }

// AsActor returns nil for a nil op.
func (op *Op) AsActor() *effect.Actor {
	if op == nil {
		return nil
	}
	return &op.Actor
}

// OnEnd has f called when op has ended, whether or not it ran.
func (op *Op) OnEnd(f func()) {
	r := op.extra()
	if earlier := r.onEnd; earlier != nil {
		r.onEnd = func() { earlier(); f() }
	} else {
		r.onEnd = f
	}
}

// Measure has a kernel count its accesses.
func (op *Op) Measure(m *effect.Meter) { op.heavy().meter = m }

// Follow orders op, before it is submitted, after other, which may be nil.
func (op *Op) Follow(other *Op) {
	if other != nil {
		r := op.extra()
		if r.more == nil {
			r.more = r.first[:0]
		}
		r.more = append(r.more, other)
		op.After(&other.Op)
	}
}

// FollowAll orders op after all of p.
func (op *Op) FollowAll(p Point) {
	for _, other := range p.ops {
		op.Follow(other)
	}
	op.Clock.Join(&p.done)
}

// Submit makes op, which runs cmd, the last of a stream. Reports say that it is owner's.
func (c *Context) Submit(s *Stream, owner effect.Subject, op *Op, cmd command.Command) {
	m := c.Machine
	m.Sched.Observe()
	op.in, op.cmd, op.Work, op.Owner, op.Context = c, cmd, op, owner, &c.identity
	s.Last = op
	if op.Submitted == 0 {
		op.Submitted = m.Host.Submit()
	} else {
		m.Host.Extend(op.Submitted)
	}
	if m.Arenas != nil {
		m.tellArenas(op)
	}
	if op.Clock.After(op.Submitted); m.Watched && command.DependsOnWhen(cmd) && op.declare(&m.batch, effect.Submitted) {
		m.emit(&m.batch, &op.Actor, effect.Submitted)
	} else if launch, ok := cmd.(*command.Launch); ok && m.Watched {
		op.tellNamed(launch)
	}
	m.Sched.Submit(s.Queue, &op.Op)
	c.All.Add(s)
}

// declare fills a batch with op's effects, takes their memory, and reports whether there are any.
func (op *Op) declare(b *effect.Batch, stage effect.Stage) bool {
	b.Stage = stage
	op.cmd.Declare(b)
	op.in.Machine.claim(b)
	return len(b.Effects)+len(b.Faults) > 0
}

func (op *Op) begin() {
	op.Began = true
	m := op.in.Machine
	m.Timeline.Begin(&op.Actor)
	if m.triggered {
		op.inheritTails()
	}
	if prior := op.prior(); prior != nil {
		op.Clock.Continue(&prior.Clock)
	}
	op.joinFollowed()
}

// joinFollowed orders op after what it has been made to follow, all of which is done.
func (op *Op) joinFollowed() {
	if r := op.rare; r != nil {
		for _, other := range r.more {
			op.Clock.Join(&other.Clock)
		}
		if r.more, r.first[0] = nil, nil; r.heavy != nil {
			r.heavy.triggers = nil
		}
	}
}

// stepBytes is about what the checks keep of a step that touches a few ranges.
const stepBytes = 1 << 10

// stepsPerSpend is how many steps are announced together, since all simulators share that count.
const stepsPerSpend = 16

// Step implements [sched.Work].
func (op *Op) Step() (out sched.Outcome) {
	m := op.in.Machine
	if !op.Began {
		if m.OnBegin != nil {
			m.OnBegin(op)
		}
		op.begin()
	}
	if ops, ok := op.cmd.(*command.MemOps); ok {
		out.State, out.Word = op.stepMemOps(ops)
	} else {
		out = op.step()
	}
	if m.steps++; m.steps%stepsPerSpend == 0 {
		m.Budget.Spend(stepsPerSpend * stepBytes)
	}
	if m.Budget.Exceeded() {
		op.in.CheckBudget(op)
	}
	return out
}

func (op *Op) step() sched.Outcome {
	if op.isHeavy() && op.rare.heavy.long != nil {
		return op.rare.heavy.long.step()
	}
	m := op.in.Machine
	var withheld *parcel
	switch cmd := op.cmd.(type) {
	case *command.Launch:
		if cmd.Kernel.StandIn {
			return op.standIn(func(mem *Memory) error { return m.StandIns[cmd.Kernel.Name](cmd, mem) })
		}
		return op.launch(cmd)
	case StandIn:
		return op.standIn(cmd)
	case Routine:
		out := op.standIn(func(mem *Memory) error { return cmd(mem) })
		out.Finite = true
		return out
	case *Conditional:
		op.heavy().long = &branching{op: op, cmd: cmd}
		return op.rare.heavy.long.step()
	case command.HostFunc:
		if m.Exiting { // what it would use may be gone, and a card may not run it either
			return sched.Outcome{}
		}
		m.see(&op.Clock)
		return sched.Outcome{State: sched.Calling, Call: func() { op.in.HostFuncs.Run(cmd) }, Serial: true}
	case command.Join:
		m.Timeline.Arrow(cmd.Record, &op.Actor)
	case command.Denied:
		op.fault(&m.batch, cu.ErrIllegalAddress, effect.Fault{
			Cause: effect.LostAccess, What: effect.Textf("a graph uses memory that it has lost access to: %v", cmd.Why),
		})
	case command.Applier:
		if cmd.Pieces() > 1 {
			op.heavy().long = &transfer{op: op, cmd: cmd}
			return op.rare.heavy.long.step()
		}
		if op.declare(&m.batch, effect.Starting) {
			cmd, withheld = op.start(&m.batch, cmd)
		}
		cmd.Apply(0)
	}
	op.conclude(&m.batch, withheld)
	return sched.Outcome{}
}

// start tells the sink of the batch that cmd has declared. It returns what to apply, and the parcel that this fills, if any.
func (op *Op) start(b *effect.Batch, cmd command.Applier) (command.Applier, *parcel) {
	m := op.in.Machine
	cmd, withheld := op.divert(cmd)
	if b.Awaited = op.Awaited(); withheld != nil {
		b.Withheld = withheld.bytes
	}
	m.prepare(b, op)
	m.emit(b, &op.Actor, effect.Starting)
	return cmd, withheld
}

// conclude tells the sink that op is done. withheld may be nil.
func (op *Op) conclude(b *effect.Batch, withheld *parcel) {
	m := op.in.Machine
	if !op.declare(b, effect.Done) {
		return
	}
	if b.Awaited = op.Awaited(); withheld != nil {
		b.Withheld = withheld.bytes
		withheld.spoil()
	}
	if m.emit(b, &op.Actor, effect.Done); withheld != nil {
		m.withhold(withheld)
	}
}

func (op *Op) stepMemOps(ops *command.MemOps) (sched.State, *effect.Word) {
	m, e := op.in.Machine, &ops.Entries[op.Progress]
	if b := &m.batch; e.Region != nil {
		m.Sched.Claim(e.Region)
		if e.Declare(b); e.Region.Exposed() {
			m.prepare(b, op)
		}
		b.Actor, b.Stage, b.Continues = &op.Actor, effect.Starting, e.IsWait()
		m.Sink.Consume(b)
		if e.IsWrite() {
			e.Region.Block.Store(e.Offset, e.Size, e.Value)
		} else if !e.Holds() {
			b.Reset()
			return sched.Parked, &e.Word
		}
		m.emit(b, &op.Actor, effect.Done)
	}
	if op.Progress++; int(op.Progress) < len(ops.Entries) {
		return sched.More, nil
	}
	return sched.Done, nil
}

// Finish implements [sched.Work].
func (op *Op) Finish() {
	m := op.in.Machine
	if !op.Began {
		op.begin()
	}
	switch cmd := op.cmd.(type) {
	case *command.MemOps:
		if cmd.Disposable && len(m.spareOps) < maxSpareOps {
			cmd.Reset()
			m.spareOps = append(m.spareOps, cmd)
		}
	case command.HostFunc:
		op.Clock.After(m.Host.Tick())
	}
	if op.rare != nil && op.rare.onEnd != nil {
		op.rare.onEnd()
	}
	op.cmd, op.rare = nil, nil
	m.Timeline.End(&op.Actor)
	m.Host.Retire(op.Submitted)
}

// Who implements [sched.Work].
func (op *Op) Who() *effect.Actor { return &op.Actor }

// Doing implements [sched.Work].
func (op *Op) Doing() effect.Text {
	switch cmd := op.cmd.(type) {
	case *command.MemOps:
		return cmd.DoingAt(int(op.Progress))
	case *command.Launch:
		if at, ok := op.Position(); ok {
			return effect.Textf("runs %v, %v", op.Kernel, at.Describe())
		}
		if cmd.Kernel.StandIn {
			return effect.Textf("%s", StandIn(nil).Doing())
		}
		return effect.Textf("%s", cmd.Doing()).About(cmd.Kernel.Name)
	}
	return effect.Textf("%s", op.cmd.Doing())
}

// Remaining returns the effects that op has yet to have, as far as it can declare them.
func (op *Op) Remaining() []effect.Effect {
	var b effect.Batch
	if ops, ok := op.cmd.(*command.MemOps); ok {
		(&command.MemOps{Entries: ops.Entries[op.Progress:]}).Declare(&b)
	} else {
		op.cmd.Declare(&b)
	}
	return b.Effects
}

// RunsCode reports whether op is a kernel, a function or a conditional node, which may write anything.
func (op *Op) RunsCode() bool {
	switch op.cmd.(type) {
	case *command.Launch, command.HostFunc, StandIn, Routine, *Conditional:
		return true
	default:
		return false
	}
}

// WaitsFor returns the word at whose wait op stands, or nil.
func (op *Op) WaitsFor() *effect.Word {
	if ops, ok := op.cmd.(*command.MemOps); ok && ops.Entries[op.Progress].IsWait() {
		return &ops.Entries[op.Progress].Word
	}
	return nil
}
