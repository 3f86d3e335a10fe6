package sim_test

import (
	"errors"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
)

func (r *rig) graph(label string) cu.Graph {
	g, err := r.gpu.NewGraph()
	r.ok(err)
	g.SetLabel(label)
	return g
}

func (r *rig) node(g cu.Graph, label string, params cu.NodeParams, deps ...cu.Node) cu.Node {
	n, err := g.Add(params, deps...)
	r.ok(err)
	n.SetLabel(label)
	return n
}

func (r *rig) allocNode(g cu.Graph, bytes int, deps ...cu.Node) (cu.Node, cu.DevicePtr) {
	n := r.node(g, "alloc", cu.AllocNode{Bytes: bytes}, deps...)
	params, err := n.Params()
	r.ok(err)
	return n, params.(cu.AllocNode).Ptr
}

func (r *rig) instantiate(g cu.Graph) cu.GraphExec {
	exec, err := g.Instantiate(0)
	r.ok(err)
	return exec
}

func (r *rig) launchGraph(exec cu.GraphExec, times int) {
	s := r.stream("")
	for range times {
		r.ok(s.LaunchGraph(exec))
	}
	r.ok(s.Synchronize(r.t.Context()))
}

func (r *rig) captured(s cu.Stream, submit func()) cu.Graph {
	g, err := cu.Capture(s, cu.CaptureGlobal, func() error {
		submit()
		return nil
	})
	r.ok(err)
	return g
}

// foundOne returns the message of the only finding.
func (r *rig) foundOne(kind sim.Kind) string {
	r.t.Helper()
	require.Len(r.t, r.findings, 1)
	require.Equal(r.t, kind, r.findings[0].Kind, r.findings[0].Message)
	return r.findings[0].Message
}

func wordFill(ptr cu.DevicePtr, value uint32) cu.FillNode {
	return cu.FillNode{Dst: cu.Plane{Ptr: ptr}, Value: cu.Pattern32(value), Width: 1, Height: 1}
}

func TestAMissingEdgeNamesBothNodes(t *testing.T) {
	underEachSchedule(t, func(t *testing.T, r *rig) {
		g, data := r.graph("step"), r.words("data", 0, 0, 0, 0)
		producer, consumer := r.node(g, "produce", wordFill(data, 1)), r.node(g, "consume", cu.LinearCopy(data+8, data, 8))
		unordered := r.instantiate(g)
		r.ok(g.Connect(cu.Edge{From: producer, To: consumer}))
		r.launchGraph(r.instantiate(g), 2)
		require.Empty(t, r.findings)

		r.launchGraph(unordered, 2)
		assert.Regexp(t, `^nothing orders two accesses to bytes 0 to 3 of buffer "data"
  written by fill on node "produce" of graph "step" \(launched at graph_test.go:\d+ .*\), submitted at graph_test.go:\d+ .*
  read by copy on node "consume" of graph "step" .*
.*
  help: add an edge between node "produce" and node "consume"`, r.foundOne(sim.Race))
	})
}

// Every pair of nodes shares a word of its own, so exactly the pairs with no path between them race.
func TestRacesAreExactlyThePairsWithNoPath(t *testing.T) {
	const n = 7
	for seed := range uint64(40) {
		rng := rand.New(rand.NewPCG(seed, 0))
		r := newRig(t, sim.WithSchedule(sim.Seeded(seed)))
		g, nodes, place := r.graph(""), make([]cu.Node, n), rng.Perm(n)
		a := rng.IntN(n - 1)
		b := a + 1 + rng.IntN(n-1-a)
		word := r.words("", 0)
		for _, i := range place {
			var params cu.NodeParams = cu.EmptyNode{}
			if i == a || i == b {
				params = wordFill(word, 1)
			}
			if rng.IntN(3) == 0 {
				inner := r.graph("")
				r.node(inner, "", params)
				params = cu.ChildNode{Graph: inner}
			}
			nodes[i] = r.node(g, "", params)
		}
		reached := map[int]bool{a: true}
		for to := range n {
			for from := range to {
				if rng.IntN(3) == 0 {
					r.ok(g.Connect(cu.Edge{From: nodes[from], To: nodes[to]}))
					reached[to] = reached[to] || reached[from]
				}
			}
		}
		r.launchGraph(r.instantiate(g), 3)
		assert.Equal(t, reached[b], len(r.findings) == 0, "seed %d: %v", seed, r.findings)
	}
}

func TestIndependentNodesRunInAnyOrder(t *testing.T) {
	last := map[byte]bool{}
	for seed := range uint64(20) {
		r := newRig(t, sim.WithSchedule(sim.Seeded(seed)))
		g, word := r.graph(""), r.words("", 0)
		for value := range uint32(3) {
			r.node(g, "", wordFill(word, value))
		}
		r.launchGraph(r.instantiate(g), 1)
		last[r.read(r.stream(""), word, 1)[0]] = true
	}
	assert.Len(t, last, 3)
}

func TestAStuckNodeIsNamed(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		g, s := r.graph("step"), r.stream("")
		r.node(g, "await", cu.MemOpsNode{Ops: []cu.MemOp{cu.Wait32(r.words("flag", 0), cu.GEQ, 1)}}, r.node(g, "", cu.EmptyNode{}))
		r.ok(s.LaunchGraph(r.instantiate(g)))
		err := s.Synchronize(t.Context())
		require.ErrorIs(t, err, sim.ErrStalled)
		requireMentions(t, err, `no pending work writes the word that node "await" of graph "step"`, `buffer "flag"`)
	})
}

func TestACycleIsSpelledOut(t *testing.T) {
	r := newRig(t)
	g := r.graph("loop")
	a := r.node(g, "a", cu.EmptyNode{}, r.node(g, "outside", cu.EmptyNode{}))
	r.ok(g.Connect(cu.Edge{From: r.node(g, "c", cu.EmptyNode{}, r.node(g, "b", cu.EmptyNode{}, a)), To: a}))
	_, err := g.Instantiate(0)
	requireMentions(t, err, `in graph "loop", node "a" runs after node "c", which runs after node "b", which runs after node "a"`)
}

func TestChildGraphsHaveLimits(t *testing.T) {
	r := newRig(t)
	g, outer := r.graph(""), r.graph("")
	for range 256 {
		params, err := r.node(g, "", cu.ChildNode{Graph: outer}).Params()
		r.ok(err)
		g = params.(cu.ChildNode).Graph
	}
	_, err := g.Add(cu.ChildNode{Graph: outer})
	requireMentions(t, err, "nested 257 deep", "the limit is 256")
}

func TestAGraphMayBeItsOwnChild(t *testing.T) {
	r := newRig(t)
	var calls atomic.Int32
	g := r.graph("")
	last := r.node(g, "", cu.HostNode{Func: func() { calls.Add(1) }})
	for range 3 {
		last = r.node(g, "", cu.ChildNode{Graph: g}, last)
	}
	r.launchGraph(r.instantiate(g), 1)
	assert.EqualValues(t, 8, calls.Load())
}

func TestAChildsReplacementMustBeMadeInTheSameOrder(t *testing.T) {
	r := newRig(t)
	word := r.words("", 0)
	pair := func(value uint32, from, to int) cu.ChildNode {
		g := r.graph("")
		n := []cu.Node{r.node(g, "", wordFill(word, value)), r.node(g, "", wordFill(word, value))}
		r.ok(g.Connect(cu.Edge{From: n[from], To: n[to]}))
		return cu.ChildNode{Graph: g}
	}
	g := r.graph("")
	child := r.node(g, "", pair(1, 0, 1))
	exec := r.instantiate(g)
	r.ok(exec.SetParams(child, pair(2, 0, 1)))
	err := exec.SetParams(child, pair(3, 1, 0))
	require.ErrorIs(t, err, cu.ErrInvalidValue)
	requireMentions(t, err, "made in another order")
	r.launchGraph(exec, 1)
	assert.EqualValues(t, 2, r.read(r.stream(""), word, 4)[0])
}

func TestAGraphOutlivesItsMemory(t *testing.T) {
	r := newRig(t)
	g, data := r.graph("step"), r.words("weights", 0)
	r.node(g, "clear", wordFill(data, 0))
	exec := r.instantiate(g)
	r.ok(r.gpu.Free(data))
	r.launchGraph(exec, 1)
	assert.Regexp(t, `(?s)"weights" is used after it was freed.*node "clear" of graph "step"`, r.foundOne(sim.UseAfterFree))
}

func TestTheLifeOfAGraphsMemoryIsChecked(t *testing.T) {
	for name, c := range map[string]struct {
		kind  sim.Kind
		text  string
		build func(r *rig, g cu.Graph, alloc cu.Node, ptr cu.DevicePtr)
	}{
		"no edge to the free": {sim.Race, `freed by free on node "free"`, func(r *rig, g cu.Graph, alloc cu.Node, ptr cu.DevicePtr) {
			r.node(g, "use", wordFill(ptr, 0), alloc)
			r.node(g, "free", cu.FreeNode{Ptr: ptr}, alloc)
		}},
		"after the free": {sim.UseAfterFree, `freed by free on node "free"`, func(r *rig, g cu.Graph, alloc cu.Node, ptr cu.DevicePtr) {
			r.node(g, "use", wordFill(ptr, 0), r.node(g, "free", cu.FreeNode{Ptr: ptr}, alloc))
		}},
		"before the allocation": {sim.UseAfterFree, "before its allocation node has run", func(r *rig, g cu.Graph, alloc cu.Node, ptr cu.DevicePtr) {
			r.ok(g.Connect(cu.Edge{From: r.node(g, "use", wordFill(ptr, 0)), To: alloc}))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			underEachSchedule(t, func(t *testing.T, r *rig) {
				g := r.graph("")
				alloc, ptr := r.allocNode(g, 4)
				c.build(r, g, alloc, ptr)
				r.launchGraph(r.instantiate(g), 1)
				assert.Contains(t, r.foundOne(c.kind), c.text)
			})
		})
	}
}

func TestALaunchKeepsNothingOfTheLastOnesMemory(t *testing.T) {
	underEachSchedule(t, func(t *testing.T, r *rig) {
		g, s := r.graph(""), r.stream("")
		alloc, ptr := r.allocNode(g, 4)
		fill := r.node(g, "", wordFill(ptr, 7), alloc)
		exec, err := g.Instantiate(cu.InstantiateAutoFree)
		r.ok(err)
		r.ok(s.LaunchGraph(exec))
		assert.EqualValues(t, 7, r.read(s, ptr, 4)[0])
		require.Empty(t, r.findings)
		r.ok(exec.SetEnabled(fill, false))
		r.ok(s.LaunchGraph(exec))
		assert.NotEqualValues(t, 7, r.read(s, ptr, 4)[0])
		r.ok(r.drv.Close())
		assert.Len(t, r.found(sim.Uninitialized), 1)
	})
}

func TestGraphsShareADevicesMemory(t *testing.T) {
	r := newRig(t)
	free, _, err := r.gpu.MemInfo()
	r.ok(err)
	g, bytes := r.graph(""), free/3*2
	first, ptr := r.allocNode(g, bytes)
	_, left := r.allocNode(g, bytes, r.node(g, "", cu.FreeNode{Ptr: ptr}, first))
	r.launchGraph(r.instantiate(g), 1)

	other := r.graph("")
	r.allocNode(other, bytes)
	exec := r.instantiate(other)
	require.ErrorIs(t, r.stream("").LaunchGraph(exec), cu.ErrOutOfMemory)
	r.ok(r.gpu.Free(left))
	require.ErrorContains(t, r.gpu.Free(left), "not allocated now")
	_, err = r.gpu.Alloc(bytes)
	require.ErrorIs(t, err, cu.ErrOutOfMemory, "graphs keep it")
	r.ok(r.gpu.Device().TrimGraphMemory())
	now, _, err := r.gpu.MemInfo()
	r.ok(err)
	assert.Equal(t, free, now)
	r.launchGraph(exec, 1)
}

func TestALaunchTakesWhatAPoolDoesNotUse(t *testing.T) {
	r := newRig(t)
	free, _, err := r.gpu.MemInfo()
	r.ok(err)
	pool, err := r.gpu.Device().Pool()
	r.ok(err)
	r.ok(pool.SetAttribute(cu.PoolReleaseThreshold, uint64(free)))
	g, s, bytes := r.graph(""), r.stream(""), free/3*2
	ptr, err := s.Alloc(bytes)
	r.ok(errors.Join(err, s.Free(ptr), s.Synchronize(t.Context())))
	r.allocNode(g, bytes)
	r.launchGraph(r.instantiate(g), 1)
}

func TestWhatALaunchLeavesAllocatedIsALeak(t *testing.T) {
	for name, end := range map[string]func(*rig, cu.Stream, cu.DevicePtr){
		"never":     func(*rig, cu.Stream, cu.DevicePtr) {},
		"at once":   func(r *rig, _ cu.Stream, ptr cu.DevicePtr) { r.ok(r.gpu.Free(ptr)) },
		"in stream": func(r *rig, s cu.Stream, ptr cu.DevicePtr) { r.ok(s.Free(ptr)) },
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			g, idle, s := r.graph(""), r.graph(""), r.stream("")
			_, ptr := r.allocNode(g, 48)
			r.allocNode(idle, 64)
			exec, err := g.Instantiate(cu.InstantiateAutoFree)
			r.ok(errors.Join(err, s.LaunchGraph(exec), s.LaunchGraph(exec), s.Synchronize(t.Context())))
			end(r, s, ptr)
			r.close(exec, g, idle, s, r.gpu, r.drv)
			if name != "never" {
				assert.Empty(t, r.findings)
				return
			}
			assert.Regexp(t, `^graph buffer 1 is still open when the driver ends\n  it holds 48 bytes, allocated at graph_test.go`, r.foundOne(sim.Leak))
		})
	}
}

func TestANodeThatHasLostAccessFaults(t *testing.T) {
	const grain = 2 << 20
	for name, build := range map[string]func(*rig) (node cu.NodeParams, revoke func() error){
		"EnablePeerAccess": func(r *rig) (cu.NodeParams, func() error) {
			peer := r.on(1, "").Context()
			ptr, err := peer.Alloc(4)
			r.ok(errors.Join(err, r.gpu.EnablePeerAccess(peer)))
			return cu.MemOpsNode{Ops: []cu.MemOp{cu.Write32(ptr, 1)}}, func() error { return r.gpu.DisablePeerAccess(peer) }
		},
		"is read-only": func(r *rig) (cu.NodeParams, func() error) {
			heap, err := r.gpu.Reserve(grain, 0, 0)
			r.ok(err)
			mem, err := r.gpu.NewPhysical(grain, cu.PhysicalConfig{})
			r.ok(err)
			grant := func(p cu.Protection) error {
				return heap.SetAccess(0, grain, cu.Grant{Location: cu.OnDevice(0), Protection: p})
			}
			r.ok(errors.Join(heap.Map(0, grain, mem), grant(cu.ProtReadWrite)))
			return wordFill(heap.Ptr(), 1), func() error { return grant(cu.ProtRead) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, schedule := range []sim.Schedule{sim.Late(), sim.Eager(), sim.Seeded(1)} {
				r := newRig(t, sim.WithDevices("h100", "h100"), sim.WithSchedule(schedule))
				g, s := r.graph(""), r.stream("")
				params, revoke := build(r)
				r.node(g, "store", params)
				exec := r.instantiate(g)
				r.launchGraph(exec, 1)
				r.ok(revoke())
				require.ErrorIs(t, errors.Join(s.LaunchGraph(exec), s.Synchronize(t.Context())), cu.ErrIllegalAddress)
				assert.Regexp(t, `(?s)`+name+`.*node "store"`, r.foundOne(sim.OutOfBounds))
			}
		})
	}
}

func TestAGraphOutlivesItsArray(t *testing.T) {
	r := newRig(t)
	array, err := r.gpu.NewArray(cu.ArrayDesc{Width: 4, Height: 1, Format: cu.FormatUint8, Channels: 1})
	r.ok(err)
	s, from := r.stream(""), cu.Volume{Ptr: r.words("", 7), Pitch: 4, Rows: 1}
	exec := r.instantiate(r.captured(s, func() {
		r.ok(s.CopyArray(cu.ArrayPlace{Array: array}, from, cu.Extent{Width: 4, Height: 1, Depth: 1}))
	}))
	r.close(array)
	r.launchGraph(exec, 1)
	assert.Contains(t, r.foundOne(sim.UseAfterFree), "array 1")
}

func TestACapturedWindowServesAllItsKernels(t *testing.T) {
	var got []sim.Traffic
	r := newRig(t, sim.WithTraffic(func(traffic sim.Traffic) { got = append(got, traffic) }))
	store, s, hot, cold := r.probe(corpus.WildStore(), "store_at"), r.stream(""), r.words("", make([]uint32, 32)...), r.words("", make([]uint32, 32)...)
	window := cu.AccessPolicyWindow{Base: hot, Bytes: 128, HitRatio: 1, Hit: cu.AccessStreaming}
	r.ok(s.SetAttr(window))
	r.launchGraph(r.instantiate(r.captured(s, func() {
		r.ok(s.Launch(store, threads(32), cold, int64(1)))
		r.ok(s.Launch(store, threads(32), hot, int64(1)))
	})), 1)
	assert.Equal(t, []sim.Traffic{{Kernel: "store_at", Window: window, Normal: 128}, {Kernel: "store_at", Window: window, Streaming: 128}}, got)
	require.Empty(t, r.findings)

	r.launchGraph(r.instantiate(r.captured(s, func() { r.ok(s.Launch(store, threads(32), cold, int64(1))) })), 1)
	assert.Contains(t, r.foundOne(sim.Window), "no kernel touched")
}

func TestALibrarysWorkIsCaptured(t *testing.T) {
	r := newRig(t)
	s, word := r.stream(""), r.words("", 1)
	r.launchGraph(r.instantiate(r.captured(s, func() {
		r.ok(sim.Do(s, func(mem *sim.Memory) error {
			v := []uint32{0}
			return errors.Join(sim.Read(mem, v, word), sim.Write(mem, word, []uint32{2 * v[0]}))
		}))
	})), 3)
	assert.EqualValues(t, 8, r.read(s, word, 4)[0])
}

func TestTheEndOfACaptureSaysWhatSpoiledIt(t *testing.T) {
	r := newRig(t)
	s, side, word := r.stream("main"), r.stream("side"), r.words("", 0)
	r.ok(s.BeginCapture(cu.CaptureConfig{}))
	_, err := r.gpu.Alloc(4)
	require.Error(t, err)
	_, err = s.EndCapture()
	assert.Regexp(t, `the capture of stream "main" was spoiled: .* forbids cuMemAlloc, called at graph_test.go:\d+`, err)

	e, err := r.gpu.NewEvent(0)
	r.ok(err)
	r.ok(errors.Join(s.BeginCapture(cu.CaptureConfig{}), s.Record(e), side.WaitEvent(e)))
	at := r.submitted(side.Fill(word, cu.Pattern8(0), 4))
	_, err = s.EndCapture()
	requireMentions(t, err, `stream "main" has not waited for the fill on stream "side", submitted at `+at)
}

func TestDOTKeepsLabelsAsText(t *testing.T) {
	r := newRig(t)
	g, inner := r.graph(`"];}`), r.graph("")
	r.node(inner, strings.Repeat("é", 1<<14), cu.EmptyNode{})
	r.node(g, "", cu.ChildNode{Graph: inner}, r.node(g, "a\n\\N &lt; <b>", cu.EmptyNode{}))
	var text strings.Builder
	r.ok(g.WriteDOT(&text, true))
	assert.Equal(t, `digraph {
	node [shape=box];
	label="graph \"\\\"];}\"";
	g1_n1 [label="node \"a\\n\\\\N &amp;lt; <b>\"\njoin"];
	g1_n2 [label="node 2\nchild graph"];
	subgraph cluster_g1_n2 {
		label="graph 3";
		g3_n1 [label="node \"`+strings.Repeat("é", 97)+`...\njoin"];
	}
	g1_n1 -> g1_n2;
	g1_n2 -> g3_n1 [style=dashed];
}
`, text.String())
}

func TestLaunchesShareTheirRowsOfTheTimeline(t *testing.T) {
	path := filepath.Join(t.TempDir(), "timeline.json")
	r := newRig(t, sim.WithTimeline(path))
	g := r.graph("step")
	r.node(g, "", cu.EmptyNode{}, r.node(g, "", cu.EmptyNode{}), r.node(g, "", cu.EmptyNode{}))
	r.launchGraph(r.instantiate(g), 3)
	var rows []string
	for _, e := range readTimeline(t, path)["M"] {
		if strings.HasPrefix(e.Args.Name, "graph") {
			rows = append(rows, e.Args.Name)
		}
	}
	assert.ElementsMatch(t, []string{`graph "step", branch 1`, `graph "step", branch 2`}, rows)
}
