package conformance

import "github.com/cutwin/cutwin/cu"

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
