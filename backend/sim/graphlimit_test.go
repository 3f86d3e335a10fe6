package sim_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/driver"
	"github.com/cutwin/cutwin/cu"
)

func TestAGraphHoldsOnlySoManyNodes(t *testing.T) {
	r := newRig(t)
	outer, single, pair := got[cu.Graph](r)(r.gpu.NewGraph()), got[cu.Graph](r)(r.gpu.NewGraph()), got[cu.Graph](r)(r.gpu.NewGraph())
	add := func(g cu.Graph, params cu.NodeParams) cu.Node { return got[cu.Node](r)(g.Add(params)) }
	refused := func(_ cu.Node, err error) {
		t.Helper()
		require.ErrorIs(t, err, cu.ErrInvalidValue)
		require.ErrorContains(t, err, "would have 2097153 nodes, with those of its child graphs; the limit is 2097152")
	}
	for _, g := range []cu.Graph{single, pair, pair} {
		add(g, cu.EmptyNode{})
	}
	// Only counted: that many real nodes would take most of a gigabyte.
	driver.PretendNodes(outer, 1<<21-2)

	refused(outer.Add(cu.ChildNode{Graph: pair}))
	last := add(outer, cu.ChildNode{Graph: single})
	refused(outer.Add(cu.EmptyNode{}))
	refused(got[cu.NodeParams](r)(last.Params()).(cu.ChildNode).Graph.Add(cu.EmptyNode{}))
	refused(nil, last.SetParams(cu.ChildNode{Graph: pair}))
	require.NoError(t, last.SetParams(cu.ChildNode{Graph: single}))

	require.NoError(t, outer.Remove(last))
	add(outer, cu.EmptyNode{})
	add(outer, cu.EmptyNode{})
	refused(outer.Add(cu.EmptyNode{}))
}
