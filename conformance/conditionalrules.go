package conformance

import (
	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/cu"
)

// refusesBodies checks that a body takes each node, and that its graph then cannot be instantiated.
func (t *scene) refusesBodies(all ...cu.NodeParams) {
	for _, params := range all {
		q := t.sequence()
		q.always().then(params)
		t.invalid(errOf(q.Instantiate(0)), "%v", params.NodeType())
	}
}

func conditionalRuleCases() []Case {
	return []Case{
		conditionalRule("refused/size", "an if node has one or two bodies, a while node one, and a switch node at least one", documented, func(t *scene, _ steering) {
			q := t.sequence()
			c := q.condition(0)
			t.keepsShape(q.Graph, func() {
				for kind, sizes := range map[cu.ConditionalType][]int{cu.ConditionalIf: {0, 3}, cu.ConditionalWhile: {0, 2}, cu.ConditionalSwitch: {0, -1, 1 << 40}, 3: {1}} {
					for _, size := range sizes {
						t.invalid(errOf(q.Add(cu.ConditionalNode{Condition: c, Type: kind, Size: size})), "%v of %d", kind, size)
					}
				}
			})
		}),
		conditionalRule("refused/condition", "a node needs a condition of its graph that no other node has", inferred, func(t *scene, _ steering) {
			q := t.sequence()
			taken := q.condition(1)
			q.branch(cu.ConditionalIf, taken, 1)
			for _, c := range []cu.Condition{0, taken, t.sequence().condition(1)} {
				t.invalid(errOf(q.Add(cu.ConditionalNode{Condition: c, Size: 1})))
			}
		}),
		conditionalRule("refused/unused", "a graph with a condition that steers no node cannot be instantiated", inferred, func(t *scene, _ steering) {
			q := t.sequence()
			q.always()
			q.condition(1)
			t.invalid(errOf(q.Instantiate(0)))
		}),
		conditionalRule("refused/body", "a graph cannot be instantiated if a body, or a child of one, waits for an event or allocates", reported("unnamed cards"), func(t *scene, _ steering) {
			waiting, _ := t.graphOf(cu.WaitNode{Event: t.event()})
			t.refusesBodies(cu.WaitNode{Event: t.event()}, cu.ChildNode{Graph: waiting}, cu.AllocNode{Bytes: 64})
		}, has(cu.AttrMemoryPoolsSupported)),
		conditionalRule("refused/body/others", "nor if it calls the host, records an event, has memory operations or copies to an array", inferred, func(t *scene, _ steering) {
			ptr, array := t.zeroed(64), t.array(cu.ArrayDesc{Width: 64, Format: cu.FormatUint8, Channels: 1})
			t.refusesBodies(cu.HostNode{Func: func() {}}, cu.RecordNode{Event: t.event()}, batchNode(cu.Write32(ptr, 1)),
				cu.CopyNode{Dst: cu.ArrayPlace{Array: array}, Src: cu.Volume{Ptr: ptr}, Size: cu.Extent{Width: 64, Height: 1, Depth: 1}})
		}),
		conditionalRule("refused/change", "a conditional node's own parameters cannot be changed", documented, func(t *scene, _ steering) {
			build := func(kind cu.ConditionalType, size int) *sequence {
				q := t.sequence()
				q.branch(kind, q.condition(0), size)
				return q
			}
			q := build(cu.ConditionalIf, 1)
			exec := keep(t, must(q.Instantiate(0)))
			t.refused(cu.ErrGraphExecUpdateFailure, exec.Update(build(cu.ConditionalIf, 2).Graph))
			t.refused(cu.ErrGraphExecUpdateFailure, exec.Update(build(cu.ConditionalWhile, 1).Graph))
			assert.Error(t, exec.SetParams(q.last[0], must(q.last[0].Params())))
		}),
		conditionalRule("refused/copy", "a graph with a conditional node cannot be cloned, be a child, or have two executable graphs", documented, func(t *scene, s steering) {
			q := t.sequence()
			q.always().then(s.node(1))
			t.refused(cu.ErrNotSupported, errOf(q.Clone()))
			t.refused(cu.ErrNotSupported, errOf(t.graph().Add(cu.ChildNode{Graph: q.Graph})))
			first := must(q.Instantiate(0))
			t.refused(cu.ErrNotSupported, errOf(q.Instantiate(0)))
			ok(first.Close())
			t.replay(q.Graph)
			s.are(1)
		}),
	}
}
