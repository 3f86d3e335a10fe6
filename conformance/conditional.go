package conformance

import (
	"context"
	"encoding/binary"
	"math"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
)

// steering is digits, with the kernels that set conditions.
type steering struct {
	digits
	decide, count cu.Function
}

func (t *scene) steering() steering {
	m := t.loadFile("conditional.ptx")
	return steering{t.digits(), must(m.Function("decide")), must(m.Function("count"))}
}

// decides returns a node that sets c to the word at ptr.
func (s steering) decides(c cu.Condition, ptr cu.DevicePtr) cu.KernelNode {
	return cu.KernelNode{Function: s.decide, Config: oneThread, Args: must(cu.NewArgs(c, ptr))}
}

// sets returns a node that sets c to a value.
func (s steering) sets(c cu.Condition, value uint32) cu.KernelNode {
	return s.decides(c, s.t.holding(binary.LittleEndian.AppendUint32(nil, value)))
}

// stopsEvery returns a node that sets c to 0 on each nth run.
func (s steering) stopsEvery(c cu.Condition, n uint32) cu.KernelNode {
	return cu.KernelNode{Function: s.count, Config: oneThread, Args: must(cu.NewArgs(c, s.t.zeroed(4), n))}
}

// sequence adds nodes to a graph, each after the one before.
type sequence struct {
	cu.Graph
	last []cu.Node
}

func (t *scene) sequence() *sequence { return &sequence{Graph: t.graph()} }

func (q *sequence) then(all ...cu.NodeParams) cu.Node {
	for _, params := range all {
		q.last = []cu.Node{must(q.Add(params, q.last...))}
	}
	return q.last[0]
}

// condition returns one that starts each launch with a value.
func (q *sequence) condition(value uint32) cu.Condition {
	return must(q.NewCondition(cu.ConditionConfig{Reset: true, Default: value}))
}

// branch adds a conditional node, and returns its bodies.
func (q *sequence) branch(kind cu.ConditionalType, c cu.Condition, size int) (bodies []*sequence) {
	n, graphs, err := cu.AddConditional(q.Graph, cu.ConditionalNode{Condition: c, Type: kind, Size: size}, q.last...)
	ok(err)
	q.last = []cu.Node{n}
	for _, g := range graphs {
		bodies = append(bodies, &sequence{Graph: g})
	}
	return bodies
}

// always adds an if node whose body runs, and returns that.
func (q *sequence) always() *sequence { return q.branch(cu.ConditionalIf, q.condition(1), 1)[0] }

func conditionalRule(name, text string, evidence Evidence, run func(t *scene, s steering), needs ...need) Case {
	return rule("conditional/"+name, text, evidence, func(t *scene) { run(t, t.steering()) }, append(needs, driverSince(12080))...)
}

// picks checks, for some values that a kernel sets, which body runs between the digits 8 and 9. Body i appends i+1.
func (s steering) picks(kind cu.ConditionalType, size int, want map[uint32]uint32) {
	t, q, value := s.t, s.t.sequence(), s.t.zeroed(4)
	c := must(q.NewCondition(cu.ConditionConfig{}))
	q.then(s.node(8), s.decides(c, value))
	for i, body := range q.branch(kind, c, size) {
		body.then(s.node(uint32(i + 1)))
	}
	q.then(s.node(9))
	exec := keep(t, must(q.Instantiate(0)))
	for v, digits := range want {
		ok(t.s.Fill(value, cu.Pattern32(v), 1))
		ok(t.s.LaunchGraph(exec))
		s.are(digits)
	}
}

func conditionalCases() []Case {
	return append(conditionalRuleCases(),
		conditionalRule("if", "an if node runs its body unless the condition is 0, and what follows it either way", documented, func(_ *scene, s steering) {
			s.picks(cu.ConditionalIf, 1, map[uint32]uint32{0: 89, 1: 819, 1 << 31: 819})
		}),
		conditionalRule("else", "an if node runs its second body if the condition is 0", documented, func(_ *scene, s steering) {
			s.picks(cu.ConditionalIf, 2, map[uint32]uint32{0: 829, 1: 819, 2: 819})
		}),
		conditionalRule("switch", "a switch node runs the body with the condition's index, or none", documented, func(_ *scene, s steering) {
			s.picks(cu.ConditionalSwitch, 3, map[uint32]uint32{0: 819, 1: 829, 2: 839, 3: 89, math.MaxUint32: 89})
		}),
		conditionalRule("once", "a body that changes the condition of an if or switch node starts no other", documented, func(t *scene, s steering) {
			for kind, first := range map[cu.ConditionalType]uint32{cu.ConditionalIf: 1, cu.ConditionalSwitch: 0} {
				q := t.sequence()
				c := q.condition(first)
				bodies := q.branch(kind, c, 2)
				bodies[0].then(s.sets(c, 1-first), s.node(1))
				bodies[1].then(s.node(2))
				t.replay(q.Graph)
				s.are(1)
			}
		}),
		conditionalRule("while", "a while node runs its whole body until that ends with the condition at 0, and each launch restores the default", documented, func(t *scene, s steering) {
			q := t.sequence()
			c := q.condition(1)
			q.branch(cu.ConditionalWhile, c, 1)[0].then(s.node(1), s.stopsEvery(c, 3), s.node(2))
			q.then(s.node(3))
			exec := t.replay(q.Graph)
			s.are(1212123)
			ok(t.s.LaunchGraph(exec))
			s.are(1212123)
		}),
		conditionalRule("while/never", "a while node looks at its condition first, and a body may be empty", documented, func(t *scene, s steering) {
			q := t.sequence()
			q.branch(cu.ConditionalWhile, q.condition(0), 1)[0].then(s.node(1))
			q.always()
			q.then(s.node(2))
			t.replay(q.Graph)
			s.are(2)
		}),
		conditionalRule("while/cancel", "the wait for a loop can be cancelled, and the loop goes on until a kernel ends it", contract, func(t *scene, s steering) {
			q, again := t.sequence(), t.word()
			again.store(1)
			t.releaseWith(again, 0)
			c := q.condition(1)
			q.branch(cu.ConditionalWhile, c, 1)[0].then(s.decides(c, again.ptr))
			q.then(s.node(1))
			t.replay(q.Graph)
			require.ErrorIs(t, t.s.Synchronize(t.shortly()), context.DeadlineExceeded)
			assert.False(t, must(t.s.Query()))
			again.store(0)
			s.are(1)
		}),
		conditionalRule("nested", "a body may have conditional nodes, whose conditions are its own or its parent's", documented, func(t *scene, s steering) {
			q := t.sequence()
			outer, inner := q.condition(1), q.condition(0)
			loop := q.branch(cu.ConditionalWhile, outer, 1)[0]
			loop.then(s.node(1), s.sets(inner, 1))
			turn := loop.branch(cu.ConditionalWhile, inner, 1)[0]
			turn.always().then(s.node(2))
			turn.then(s.stopsEvery(inner, 2))
			loop.then(s.stopsEvery(outer, 2))
			t.replay(q.Graph)
			s.are(122122)
		}),
		conditionalRule("nested/default", "a default is restored by a launch, and not by each turn of a loop around its node", documented, func(t *scene, s steering) {
			q := t.sequence()
			outer := q.condition(1)
			loop := q.branch(cu.ConditionalWhile, outer, 1)[0]
			inner := loop.condition(1)
			loop.then(s.node(1))
			loop.branch(cu.ConditionalWhile, inner, 1)[0].then(s.node(2), s.stopsEvery(inner, 2))
			loop.then(s.stopsEvery(outer, 3))
			t.replay(q.Graph)
			s.are(12211)
		}),
		conditionalRule("body/kinds", "a body runs copies, fills, child graphs and branches that nothing orders", documented, func(t *scene, s steering) {
			q, ptr := t.sequence(), t.zeroed(12)
			child, _ := s.chain(4)
			body := q.always()
			body.then(byteFill(ptr, 7, 4), cu.EmptyNode{}, cu.LinearCopy(ptr+4, ptr, 4), cu.ChildNode{Graph: child})
			must(body.Add(byteFill(ptr+8, 9, 4)))
			t.replay(q.Graph)
			s.are(4)
			t.holds(ptr, []byte{7, 7, 7, 7, 7, 7, 7, 7, 9, 9, 9, 9})
		}),
		conditionalRule("capture", "a captured graph takes a conditional node, whose body another stream captures meanwhile", documented, func(t *scene, s steering) {
			side, turns := t.stream(), t.zeroed(4)
			g := t.captured(cu.CaptureRelaxed, func() {
				s.on(t.s, 1)
				info := must(t.s.CaptureInfo())
				q := &sequence{info.Graph, info.Next}
				c := q.condition(1)
				body := q.branch(cu.ConditionalWhile, c, 1)[0]
				ok(t.s.SetCaptureNext(q.last...))
				ok(side.BeginCapture(cu.CaptureConfig{Mode: cu.CaptureRelaxed, Into: body.Graph}))
				s.on(side, 2)
				ok(side.Launch(s.count, oneThread, c, turns, uint32(2)))
				sameSet(t, []cu.Graph{body.Graph}, []cu.Graph{must(side.EndCapture())})
				s.on(t.s, 3)
			})
			t.replay(g)
			s.are(1223)
		}),
		conditionalRule("outlives-graph", "an executable graph keeps its conditions and bodies after its graph is closed", documented, func(t *scene, s steering) {
			q := t.sequence()
			c := q.condition(0)
			q.then(s.sets(c, 1))
			body := q.branch(cu.ConditionalIf, c, 1)[0]
			body.then(s.node(1))
			exec := keep(t, must(q.Instantiate(0)))
			ok(q.Close())
			t.refused(cu.ErrInvalidHandle, errOf(body.Nodes()))
			ok(t.s.LaunchGraph(exec))
			s.are(1)
		}),
		conditionalRule("set-params", "a node of a body can be changed or disabled, for later launches only", documented, func(t *scene, s steering) {
			q := t.sequence()
			n := q.always().then(s.node(1))
			exec := t.replay(q.Graph)
			t.sync(t.s)
			open := t.hold(t.s)
			ok(t.s.LaunchGraph(exec))
			ok(exec.SetParams(n, s.node(2)))
			ok(t.s.LaunchGraph(exec))
			open()
			s.are(112)
			ok(exec.SetEnabled(n, false))
			ok(t.s.LaunchGraph(exec))
			s.are(0)
		}),
		conditionalRule("update", "an update takes over the bodies' parameters and the conditions' defaults", documented, func(t *scene, s steering) {
			build := func(value, digit uint32) cu.Graph {
				q := t.sequence()
				bodies := q.branch(cu.ConditionalIf, q.condition(value), 2)
				bodies[0].then(s.node(digit))
				bodies[1].then(s.node(digit + 1))
				return q.Graph
			}
			exec := t.replay(build(1, 1))
			s.are(1)
			ok(exec.Update(build(0, 5)))
			ok(t.s.LaunchGraph(exec))
			s.are(6)
		}),
		conditionalRule("params", "a conditional node tells its type, its parameters and its bodies, and DOT shows their nodes", contract, func(t *scene, s steering) {
			q := t.sequence()
			c := q.condition(1)
			bodies := q.branch(cu.ConditionalSwitch, c, 2)
			bodies[1].then(s.node(1))
			assert.Equal(t, cu.NodeConditional, must(q.last[0].Type()))
			got, _ := must(q.last[0].Params()).(cu.ConditionalNode)
			sameSet(t, []cu.Graph{bodies[0].Graph, bodies[1].Graph}, got.Bodies)
			got.Bodies = nil
			assert.Equal(t, cu.ConditionalNode{Condition: c, Type: cu.ConditionalSwitch, Size: 2}, got)
			assert.Len(t, must(q.Nodes()), 1)
			var dot strings.Builder
			ok(q.WriteDOT(&dot, true))
			assert.Contains(t, dot.String(), "append")
			t.invalid(bodies[0].Close())
			ok(q.Remove(q.last[0]))
			t.refused(cu.ErrInvalidHandle, errOf(bodies[1].Nodes()))
		}),
	)
}
