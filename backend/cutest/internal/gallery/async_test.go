package gallery

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// Both come from async.cu, by "ARCH=90a VERSION=8.3 scripts/ptx.sh": the second with NVCC_APPEND_FLAGS=-G.
var (
	//go:embed async.ptx
	asyncPTX []byte
	//go:embed async_debug.ptx
	asyncDebugPTX []byte
)

// asyncKinds has the kernels of async.cu whose finding is no race in shared memory.
var asyncKinds = map[string]sim.Kind{
	"storeReadBeforeItIsWritten": sim.GlobalRace, "mapUsedWithNoFence": sim.GlobalRace,
	"sourceOverwrittenUnderALoad": sim.GlobalRace, "loadWithAProxyFenceForOtherMemory": sim.GlobalRace,
	"accumulatorReadBeforeItsWait": sim.RegisterRace, "wgmmaNeverCommitted": sim.RegisterRace, "accumulatorClearedBeforeItsWait": sim.RegisterRace,
	"tooFewBytesExpected": sim.Barrier, "tooManyBytesExpected": sim.Barrier,
}

// launchAsync runs kernels of async.cu in turn, and says which findings each adds.
func launchAsync(g *scene, ptx []byte, kernels []string, judge func(kernel string, found []sim.Finding)) {
	m, err := g.LoadModule(ptx)
	keep(g, m, err)
	s, config := g.stream("s"), cu.LaunchConfig{Grid: cu.Dim3{X: 2}, Block: cu.Dim3{X: 128}}
	out, in, maps := fresh[int32](g, "out", 1024), fresh[int32](g, "in", 1024), fresh[cu.TensorMap](g, "maps", 2)
	tensor, err := g.EncodeTensorMap(cu.TensorDesc{Type: cu.TensorInt32, Ptr: in.Ptr(), Dims: []int{16, 8}, Strides: []int{64}, Box: cu.TiledBox{Size: []int{16, 8}}})
	g.ok(err)
	for _, name := range kernels {
		f, err := m.Function(name)
		g.ok(err)
		g.ok(out.Fill(s, 0))
		g.ok(in.Fill(s, 1))
		g.ok(maps.Upload(g.t.Context(), s, []cu.TensorMap{tensor, tensor}))
		before := len(cutest.Findings(g.t))
		g.ok(s.Launch(f, config, out, in, maps, !g.fixed))
		g.may(out.Download(g.t.Context(), s, make([]int32, 1024)))
		judge(name, cutest.Findings(g.t)[before:])
	}
}

func TestAsynchronousOperations(t *testing.T) {
	onSimulator(t)
	const hangs = "tooManyBytesExpected" // which ends the context
	var kernels []string
	for _, match := range entry.FindAllSubmatch(asyncPTX, -1) {
		kernels = append(kernels, string(match[1]))
	}
	kernels = append(slices.DeleteFunc(kernels, func(name string) bool { return name == hangs }), hangs)
	require.Len(t, kernels, 22)
	for build, ptx := range map[string][]byte{"optimized": asyncPTX, "debug": asyncDebugPTX} {
		for _, fixed := range []bool{false, true} {
			t.Run(build+map[bool]string{true: " twins"}[fixed], func(t *testing.T) {
				play(t, func(g *scene) {
					launchAsync(g, ptx, kernels, func(kernel string, found []sim.Finding) {
						// With -G the accumulators go through the stack between statements, where they are not followed.
						if fixed || build == "debug" && asyncKinds[kernel] == sim.RegisterRace && kernel != "accumulatorClearedBeforeItsWait" {
							assert.Empty(g.t, found, kernel)
						} else if assert.Len(g.t, found, 1, kernel) {
							assert.Equal(g.t, cmp.Or(asyncKinds[kernel], sim.SharedRace), found[0].Kind, found[0].Message)
							assert.Equal(g.t, 2, strings.Count(found[0].Message, "async.cu:"), found[0].Message)
							if build == "optimized" && strings.HasSuffix(g.t.Name(), "=late") {
								requireGolden(g.t, "testdata/"+kernel+".txt", address.ReplaceAllString(found[0].String(), "0x…")+"\n")
							}
						}
					})
				}, fixed, func(*testing.T, bool, []sim.Finding) {})
			})
		}
	}
}
