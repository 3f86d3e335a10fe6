package exec

import (
	"slices"
	"time"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/cu"
)

// Conditional is the command of a conditional node. It submits a body only once it has picked
// it, so a loop holds the work of one turn at a time.
type Conditional struct {
	Condition *command.Condition
	Type      cu.ConditionalType
	Bodies    int
	// Submit queues a body [Op.Within] op, and has op follow its end.
	Submit func(op *Op, body int)
	// Turns counts those of all the loops of one launch.
	Turns *int64
	// GivenUp says that a wait for it has been cancelled.
	GivenUp bool
}

// Declare implements [command.Command]. Like a kernel's, its effects are known only as it runs.
func (*Conditional) Declare(*effect.Batch) {}

// Doing implements [command.Command].
func (c *Conditional) Doing() string {
	return "runs a conditional node that reads " + c.Condition.String()
}

// pick returns the body for the condition's value, which may be one that does not exist.
func (c *Conditional) pick() int {
	switch value := c.Condition.Value; {
	case c.Type == cu.ConditionalSwitch:
		return int(value)
	case value != 0:
		return 0
	default:
		return 1
	}
}

const (
	// turnSteps is what a turn of a loop counts for against the step limit.
	turnSteps = 256
	// turnTime is what it takes in a bubble, whose clock moves only while all work rests.
	turnTime = 20 * time.Microsecond
)

// branching is a conditional node that has begun.
type branching struct {
	op  *Op
	cmd *Conditional
	// ran says that a body has ended since the last step.
	ran bool
	// owed is the time that turns have taken since the clock last moved, at since.
	since time.Time
	owed  time.Duration
}

func (b *branching) step() sched.Outcome {
	op, cmd, m := b.op, b.cmd, b.op.in.Machine
	if b.ran {
		op.joinFollowed()
		if b.ran = false; cmd.Type != cu.ConditionalWhile {
			return sched.Outcome{}
		}
		if rest := b.pace(); rest > 0 {
			return sched.Outcome{State: sched.Busy, Rest: rest}
		}
	}
	m.batch.Add(effect.Use, cmd.Condition.Span())
	cmd.Condition.Declare(&m.batch, effect.Load)
	m.emit(&m.batch, &op.Actor, effect.Done)
	body := cmd.pick()
	if body >= cmd.Bodies {
		return sched.Outcome{}
	}
	if cmd.Type == cu.ConditionalWhile {
		if *cmd.Turns++; m.StepLimit != 0 && *cmd.Turns > m.StepLimit/turnSteps {
			op.in.fail(cu.ErrLaunchTimeout, "the loops of a graph have taken %d turns in one launch (see sim.WithStepLimit); %v", *cmd.Turns-1, op)
			return sched.Outcome{}
		}
	}
	b.ran = true
	cmd.Submit(op, body)
	return sched.Outcome{State: sched.Busy}
}

// pace returns how long to rest after a turn.
func (b *branching) pace() (rest time.Duration) {
	if now := time.Now(); !now.Equal(b.since) {
		b.since, b.owed = now, 0
	}
	if b.owed += turnTime; b.owed > clockSlack {
		return b.owed
	}
	return 0
}

// Within makes op, before it is submitted, a part of parent, which is running. It follows no more
// of the host than parent does, however late it comes.
func (op *Op) Within(parent *Op) { op.Submitted = parent.Submitted }

// FollowSoFar orders op after what parent, which is running, has done so far.
func (op *Op) FollowSoFar(parent *Op) { op.Clock.Join(&parent.Clock) }

// Loop returns op's command if it is a while node that has begun, and else nil.
func (op *Op) Loop() *Conditional {
	if cmd, ok := op.cmd.(*Conditional); ok && op.Began && cmd.Type == cu.ConditionalWhile {
		return cmd
	}
	return nil
}

// SetConditional implements [interp.Environment].
func (k *kernel) SetConditional(handle uint64, value uint32) (refusal string) {
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	switch c := k.m.Conditions.Find(cu.Condition(handle)); {
	case c == nil:
		return "is no conditional handle, or one whose graph is gone"
	case c.Context != &k.op.in.Context:
		return "belongs to another context"
	default:
		if c.Value = value; !slices.Contains(k.conditions, c) {
			k.conditions = append(k.conditions, c)
		}
		return ""
	}
}

// flushConditions adds what a slice has set to its batch.
func (k *kernel) flushConditions(b *effect.Batch) {
	for _, c := range k.conditions {
		c.Declare(b, effect.Store)
	}
	k.conditions = k.conditions[:0]
}
