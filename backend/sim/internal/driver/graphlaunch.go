package driver

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// graphRun is one launch of a graph. Each node becomes an operation, and each chain of
// nodes a stream that nobody sees.
type graphRun struct {
	exec     *graphExec
	context  *gpuContext
	begin    *exec.Op
	branches int
	// windows has a stream to stand for each access policy window, so that the
	// checks judge a window by all the kernels under it.
	windows []*streamCore
	// within is the conditional node that submits a body, or nil while the launch itself submits.
	within *exec.Op
	// chains has the branch that each step of a body starts, for all turns of a loop.
	chains map[*step]*branch
	turns  int64
}

// branch is a chain of a launch.
type branch struct {
	exec.Stream
	row branchName
}

// branchName is a row of the timeline, which launches of one graph share.
type branchName struct {
	exec   *graphExec
	number int
	core   *contextCore
}

func (n branchName) String() string { return fmt.Sprintf("%v, branch %d", n.exec.from, n.number) }

// Labels implements [effect.Subject].
func (n branchName) Labels() []string { return n.exec.from.Labels() }

// runningNode is the owner of a node's operation.
type runningNode struct {
	node   *node
	run    *graphRun
	branch *branch
}

func (n *runningNode) String() string {
	text := fmt.Sprintf("%v of %v", n.node, n.node.in)
	if at := n.run.begin.Site.Phrase("launched"); at != "" {
		text += " (" + strings.TrimPrefix(at, ", ") + ")"
	}
	return text
}

// Mentions implements [effect.Mentioner].
func (n *runningNode) Mentions() []site.Mention {
	return []site.Mention{n.run.begin.Site.Did("launched", n.node.in)}
}

// Labels implements [effect.Subject].
func (n *runningNode) Labels() []string { return append(n.node.Labels(), n.node.in.Labels()...) }

// Row implements [report.Branch].
func (n *runningNode) Row() effect.Subject { return n.branch.row }

// AdviseOrder implements [effect.OrderAdviser].
func (n *runningNode) AdviseOrder(other effect.Subject) (effect.Text, bool) {
	if o, ok := other.(*runningNode); ok && o.run == n.run {
		return effect.Textf("add an edge between %v and %v; in a capture, make one's stream wait for an event after the other", o.node, n.node), true
	}
	return effect.Text{}, false
}

const passage command.Marker = "is about to pass a point of a graph"

// checkLaunch returns why the graph cannot run now, if so.
func (x *graphExec) checkLaunch() (err error) {
	x.plan.Each(func(p *plan) {
		for i := 0; i < len(p.Steps) && err == nil; i++ {
			switch s := &p.Steps[i]; {
			case s.Disabled || s.Action.context == nil:
			case s.Action.launch != nil && s.Action.launch.f.module.closed:
				err = apierr.New(cu.ErrInvalidHandle, "%v runs %v, whose module is closed", s.Named, s.Action.launch.f)
			case len(s.Action.context.core.handles) == 0:
				err = apierr.New(cu.ErrContextIsDestroyed, "%v runs in a context that is closed", s.Named)
			default:
				err = s.Action.context.core.Sticky
			}
		}
	})
	return err
}

// onExec is do for a call that submits work of an executable graph. There is room for
// an operation when body starts.
func (s *stream) onExec(op *exec.Op, arg cu.GraphExec, body func(*graphExec) error) error {
	return with(&s.handle, op.Name, arg, "executable graph", func(x *graphExec) error {
		if err := s.uncaptured(op.Name); err != nil {
			return err
		}
		if err := s.makeRoom(context.Background(), op.Name); err != nil {
			return err
		}
		// Another goroutine may have closed it during the wait.
		if err := cmp.Or(s.accepts(x), s.uncaptured(op.Name)); err != nil {
			return err
		}
		op.Follow(x.last)
		return body(x)
	})
}

func (s *stream) UploadGraph(arg cu.GraphExec) error {
	op := s.newOp("cuGraphUpload")
	return s.onExec(op, arg, func(x *graphExec) error {
		x.last = op
		return s.submit(op, passage)
	})
}

func (s *stream) LaunchGraph(arg cu.GraphExec) error {
	begin := s.newOp("cuGraphLaunch")
	return s.onExec(begin, arg, func(x *graphExec) error {
		freed, err := allocator.CheckLaunch(x.memory, x.flags)
		if err := cmp.Or(x.checkLaunch(), err); err != nil {
			return err
		}
		var first command.Command = passage
		if len(freed) > 0 {
			first = freed.Command()
		}
		if err := s.submit(begin, first); err != nil {
			return err
		}
		freed.Submitted(begin)
		var objects []simext.UserObject
		x.plan.Each(func(p *plan) {
			p.Retain()
			objects = append(objects, p.Objects...)
		})
		if x.conditional {
			begin = exec.NewOp(begin.Name, begin.Site)
			s.core.Submit(&s.Stream, s.Last.Owner, begin, command.ResetConditions(x.plan.Conditions()))
		}
		r := &graphRun{exec: x, context: s.owner, begin: begin}
		end := exec.NewOp(begin.Name, begin.Site)
		r.submit(x.plan, begin, end)
		for _, w := range r.windows {
			w.retireWindow()
		}
		s.core.Submit(&s.Stream, begin.Owner, end, passage)
		if len(objects) > 0 {
			end.OnEnd(func() {
				s.drv.Host.Glimpse(nil) // a destructor tells the host
				for _, object := range objects {
					object.Release(1)
				}
			})
		}
		x.last, r.windows = end, nil
		return nil
	})
}

// submit queues the steps of p after begin, and orders end after them.
func (r *graphRun) submit(p *plan, begin, end *exec.Op) {
	ops := make([]*exec.Op, len(p.Steps))
	for _, s := range p.Order {
		core := cmp.Or(s.Action.context, r.context).core
		if s.Disabled {
			core = r.context.core
		}
		owner := &runningNode{node: nodeOf(s.Named), run: r}
		op := r.opOf(s)
		if s.Prior != nil && ops[s.Prior.Index].In() == core.Context {
			owner.branch = ops[s.Prior.Index].Owner.(*runningNode).branch
		} else {
			owner.branch = r.branchFrom(s, core)
		}
		if len(s.Deps) == 0 && begin == r.within {
			op.FollowSoFar(begin)
		} else if len(s.Deps) == 0 {
			op.Follow(begin)
		}
		for _, dep := range s.Deps {
			if before := ops[dep.Index]; before != owner.branch.Last {
				op.Follow(before)
			}
		}
		for _, dep := range s.Triggers {
			op.Overlap(ops[dep.Index])
		}
		if s.Child != nil {
			core.Submit(&owner.branch.Stream, owner, op, passage)
			after := r.opOf(s)
			r.submit(s.Child, op, after)
			op = after
		}
		r.submitStep(s, op, owner, core)
		if ops[s.Index] = op; !s.Followed {
			end.Follow(op)
		}
	}
}

// branchFrom returns the branch that starts at s.
func (r *graphRun) branchFrom(s *step, core *contextCore) *branch {
	b := r.chains[s]
	if b == nil {
		r.branches++
		if b = (&branch{core.NewStream(), branchName{r.exec, r.branches, core}}); r.within != nil {
			r.chains[s] = b
		}
	}
	return b
}

func (r *graphRun) opOf(s *step) *exec.Op {
	op := exec.NewOp(graph.Kinds[s.Action.Kind].Word, nodeOf(s.Named).made)
	if r.within != nil {
		op.Within(r.within)
	}
	return op
}

// submitStep submits what s does in this launch, as op.
func (r *graphRun) submitStep(s *step, op *exec.Op, owner *runningNode, core *contextCore) {
	submit := func(cmd command.Command) { core.Submit(&owner.branch.Stream, owner, op, cmd) }
	switch a := s.Action; {
	case s.Disabled:
		submit(passage)
	case a.command != nil:
		submit(a.command())
	case a.launch != nil:
		submit(a.launch.named(op))
		core.launched(op, a.launch, r.under(a.launch.Attrs.Window))
	case a.Kind == cu.NodeConditional:
		submit(r.conditional(s))
	case a.Kind == cu.NodeHost:
		submit(command.HostFunc(a.Params.(cu.HostNode).Func))
	case a.Kind == cu.NodeAlloc:
		a.memory.Allocate(op, core.Context)
		submit(command.Alloc{Region: &a.memory.Region})
	case a.Kind == cu.NodeFree:
		freed := allocator.Frees{a.memory}
		submit(freed.Command())
		freed.Submitted(op)
	case a.Kind == cu.NodeWait:
		submit(a.event.awaitedBy(op))
	case a.Kind == cu.NodeRecord:
		a.event.recorded(op, new(command.Record))
		submit(a.event.mark)
	default:
		submit(passage)
	}
}

// maxSharedWindows bounds the search for a window. Others, and those of bodies, are judged kernel by kernel.
const maxSharedWindows = 64

func (r *graphRun) under(window cu.AccessPolicyWindow) *streamCore {
	if i := slices.IndexFunc(r.windows, func(s *streamCore) bool { return s.attrs.Window == window }); i >= 0 {
		return r.windows[i]
	}
	if len(r.windows) == maxSharedWindows || r.within != nil {
		return nil
	}
	r.windows = append(r.windows, &streamCore{attrs: device.StreamAttrs{Window: window}})
	return r.windows[len(r.windows)-1]
}
