package sim_test

import (
	"context"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// steered builds a graph with conditional nodes.
type steered struct {
	*rig
	g      cu.Graph
	module cu.Module
}

func (r *rig) steered() steered {
	text, err := os.ReadFile("../../conformance/ptx/conditional.ptx")
	r.ok(err)
	m, err := r.gpu.LoadModule(text)
	r.ok(err)
	g, err := r.gpu.NewGraph()
	r.ok(err)
	return steered{r, g, m}
}

func (s steered) condition(config cu.ConditionConfig) cu.Condition {
	c, err := s.g.NewCondition(config)
	s.ok(err)
	return c
}

var startsTrue = cu.ConditionConfig{Reset: true, Default: 1}

func (s steered) kernel(name string, values ...any) cu.KernelNode {
	f, err := s.module.Function(name)
	s.ok(err)
	args, err := cu.NewArgs(values...)
	s.ok(err)
	return cu.KernelNode{Function: f, Config: cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 1}}, Args: args}
}

func (s steered) add(g cu.Graph, params cu.NodeParams, deps ...cu.Node) cu.Node {
	n, err := g.Add(params, deps...)
	s.ok(err)
	return n
}

func (s steered) body(kind cu.ConditionalType, c cu.Condition, deps ...cu.Node) (cu.Node, cu.Graph) {
	n, bodies, err := cu.AddConditional(s.g, cu.ConditionalNode{Condition: c, Type: kind, Size: 1}, deps...)
	s.ok(err)
	return n, bodies[0]
}

func (s steered) launch() cu.Stream {
	exec, err := s.g.Instantiate(0)
	s.ok(err)
	stream := s.stream("")
	s.ok(stream.LaunchGraph(exec))
	return stream
}

func tripleFill(ptr cu.DevicePtr) cu.FillNode {
	return cu.FillNode{Dst: cu.Plane{Ptr: ptr}, Value: cu.Pattern32(1), Width: 3, Height: 1}
}

func TestChecksFollowConditionalNodes(t *testing.T) {
	for name, test := range map[string]struct {
		build func(s steered, data cu.DevicePtr)
		kind  sim.Kind
		says  string
	}{
		"ordered before, within and after a loop": {build: func(s steered, data cu.DevicePtr) {
			c := s.condition(startsTrue)
			loop, body := s.body(cu.ConditionalWhile, c, s.add(s.g, tripleFill(data)))
			s.add(body, tripleFill(data))
			s.add(body, s.kernel("count", c, s.words("", 0), uint32(5)))
			s.add(s.g, tripleFill(data), loop)
		}},
		"a body that does not run": {build: func(s steered, data cu.DevicePtr) {
			_, body := s.body(cu.ConditionalIf, s.condition(cu.ConditionConfig{Reset: true}))
			s.add(body, tripleFill(data))
			s.add(s.g, tripleFill(data))
		}},
		"a body beside another node": {kind: sim.Race, says: `"data"`, build: func(s steered, data cu.DevicePtr) {
			_, body := s.body(cu.ConditionalIf, s.condition(startsTrue))
			s.add(body, tripleFill(data))
			s.add(s.g, tripleFill(data))
		}},
		"no edge from the kernel that decides": {kind: sim.Race, says: "condition 1", build: func(s steered, data cu.DevicePtr) {
			c := s.condition(cu.ConditionConfig{})
			s.body(cu.ConditionalIf, c)
			s.add(s.g, s.kernel("decide", c, data))
		}},
		"two kernels that decide": {kind: sim.Race, says: "condition 1", build: func(s steered, data cu.DevicePtr) {
			c := s.condition(startsTrue)
			s.body(cu.ConditionalIf, c, s.add(s.g, s.kernel("decide", c, data)), s.add(s.g, s.kernel("decide", c, data)))
		}},
		"set only after its node": {kind: sim.Uninitialized, says: "give it a default", build: func(s steered, data cu.DevicePtr) {
			c := s.condition(cu.ConditionConfig{Default: 1})
			n, _ := s.body(cu.ConditionalIf, c)
			s.add(s.g, s.kernel("decide", c, data), n)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			underEachSchedule(t, func(t *testing.T, r *rig) {
				s := r.steered()
				test.build(s, r.words("data", 0, 0, 0))
				r.ok(s.launch().Synchronize(t.Context()))
				if test.says == "" {
					assert.Empty(t, r.findings)
					return
				}
				require.Len(t, r.findings, 1)
				assert.Equal(t, test.kind, r.findings[0].Kind)
				assert.Contains(t, r.findings[0].Message, test.says)
			})
		})
	}
}

// A body is submitted late, and must not pass for following what the host has seen by then.
func TestABodyFollowsOnlyWhatItsLaunchDid(t *testing.T) {
	inBubble(t, func(t *testing.T, r *rig) {
		s, data, other := r.steered(), r.words("data", 0, 0, 0), r.stream("")
		_, body := s.body(cu.ConditionalIf, s.condition(startsTrue))
		s.add(body, tripleFill(data))
		stream := s.launch()
		r.ok(other.Fill(data, cu.Pattern32(2), 2))
		r.ok(other.Synchronize(t.Context()))
		r.ok(stream.Synchronize(t.Context()))
		assert.Len(t, r.found(sim.Race), 1)
	})
}

func (s steered) endless() cu.Stream {
	_, body := s.body(cu.ConditionalWhile, s.condition(startsTrue))
	s.add(body, tripleFill(s.words("", 0, 0, 0)))
	return s.launch()
}

func TestAnEndlessLoopFailsAnExitAfterTheStallTime(t *testing.T) {
	const stall = 50 * time.Millisecond
	inBubble(t, func(t *testing.T, r *rig) {
		var ext simext.Extension
		require.True(t, r.drv.As(&ext))
		r.steered().endless()
		ext.Exit()
		found := r.found(sim.Deadlock)
		require.Len(t, found, 1)
		assert.False(t, found[0].Warning)
		assert.Contains(t, found[0].Message, "exit waits for a while node that does not end")
	}, sim.WithStall(stall))
}

func TestASlowLoopIsNotTakenForAnEndlessOne(t *testing.T) {
	const turns = 9000 // each takes 20 µs of a bubble's time
	for name, end := range map[string]func(r *rig){
		"close": func(r *rig) { r.ok(r.gpu.Close()) },
		"exit": func(r *rig) {
			var ext simext.Extension
			require.True(t, r.drv.As(&ext))
			ext.Exit()
		},
	} {
		inBubble(t, func(t *testing.T, r *rig) {
			s := r.steered()
			c := s.condition(startsTrue)
			_, body := s.body(cu.ConditionalWhile, c)
			s.add(body, s.kernel("count", c, r.words("", 0, 0, 0), uint32(turns)))
			s.launch()
			began := time.Now()
			end(r)
			assert.Empty(t, r.found(sim.Deadlock), name)
			assert.Greater(t, time.Since(began), 150*time.Millisecond, name)
		}, sim.WithStall(10*time.Millisecond))
	}
}

func TestACloseWaitsForFewTurnsOnlyForSoLong(t *testing.T) {
	for cancels, most := range map[bool]time.Duration{false: 40 * time.Millisecond, true: 10 * time.Millisecond} {
		inBubble(t, func(t *testing.T, r *rig) {
			first, second := r.steered(), r.steered()
			for _, s := range []steered{first, second} {
				_, body := s.body(cu.ConditionalWhile, s.condition(startsTrue))
				s.add(body, tripleFill(s.words("", 0, 0, 0)))
			}
			for _, stream := range []cu.Stream{first.launch(), second.launch()} {
				if cancels {
					ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
					require.ErrorIs(t, stream.Synchronize(ctx), context.DeadlineExceeded)
					cancel()
				}
			}
			began := time.Now()
			requireMentions(t, r.drv.Close(), "a while node that does not end")
			assert.Less(t, time.Since(began), most)
		}, sim.WithStall(time.Millisecond))
	}
}

func TestAnEndlessLoopHoldsUpNothingElse(t *testing.T) {
	for _, schedule := range []sim.Schedule{sim.Late(), sim.Eager(), sim.Seeded(1)} {
		inBubble(t, func(t *testing.T, r *rig) {
			stream := r.steered().endless()
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			defer cancel()
			require.ErrorIs(t, stream.Synchronize(ctx), context.DeadlineExceeded)
			assert.Equal(t, []byte{7}, r.read(r.stream(""), r.words("", 7), 1))
			began := time.Now()
			requireMentions(t, r.drv.Close(), "a while node that does not end", "the loop is conditional on node 1")
			assert.Less(t, time.Since(began), 100*time.Millisecond, "the wait was cancelled, so its turns do not count")
		}, sim.WithSchedule(schedule), sim.WithStall(10*time.Millisecond))
	}
}

func TestTheStepLimitStopsALoop(t *testing.T) {
	r := newRig(t, sim.WithStepLimit(25600))
	err := r.steered().endless().Synchronize(t.Context())
	require.ErrorIs(t, err, cu.ErrLaunchTimeout)
	requireMentions(t, err, "100 turns")
}

func TestALongLoopKeepsNothingOfItsTurns(t *testing.T) {
	r := newRig(t)
	held := func(turns uint32) int64 {
		s := r.steered()
		c, data := s.condition(startsTrue), r.words("", 0, 0, 0, 0, 0, 0)
		_, body := s.body(cu.ConditionalWhile, c)
		s.add(body, s.kernel("count", c, r.words("", 0, 0, 0), turns))
		s.add(body, cu.LinearCopy(data+12, data, 12))
		s.add(body, tripleFill(r.words("", 0, 0, 0)))
		stream := s.launch()
		var stats runtime.MemStats
		r.ok(stream.HostFunc(func() { // before the host's wait lets the checks forget
			runtime.GC()
			runtime.ReadMemStats(&stats)
		}))
		r.ok(stream.Synchronize(t.Context()))
		return int64(stats.HeapObjects)
	}
	short, long := held(100), held(4100)
	assert.Less(t, long-short, int64(2000), "objects kept by 4000 more turns")
	assert.Empty(t, r.findings)
	assert.Empty(t, r.log())
}

func TestSettingWhatIsNoConditionFaults(t *testing.T) {
	r := newRig(t)
	s := r.steered()
	gone := s.condition(startsTrue)
	r.close(s.g)
	k, stream := s.kernel("decide", gone, r.words("", 1)), r.stream("")
	r.ok(stream.Launch(k.Function, k.Config, k.Args))
	err := stream.Synchronize(t.Context())
	require.ErrorIs(t, err, cu.ErrIllegalAddress)
	requireMentions(t, err, "cudaGraphSetConditional", "whose graph is gone")
}

func TestDOTSaysWhenABodyRuns(t *testing.T) {
	s := newRig(t).steered()
	_, bodies, err := cu.AddConditional(s.g, cu.ConditionalNode{Condition: s.condition(startsTrue), Size: 2})
	s.ok(err)
	s.add(bodies[1], cu.EmptyNode{})
	var dot strings.Builder
	s.ok(s.g.WriteDOT(&dot, true))
	for _, want := range []string{`if condition 1\ndefault 1`, "subgraph cluster_g1_n1_1", `g1_n1 -> g3_n1 [style=dashed, label="0"]`} {
		assert.Contains(t, dot.String(), want)
	}
}
