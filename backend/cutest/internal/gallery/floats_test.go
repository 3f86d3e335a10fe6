package gallery

import (
	_ "embed"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

//go:embed floats.ptx
var floatsPTX []byte

var floatBugs = bugsOf(sim.NaN, softmaxKeepsItsMaximum, rowMaskedWhole)

func (g *scene) softmax() cu.Function {
	m, err := g.LoadModule(floatsPTX)
	f, err := keep(g, m, err).Function("softmax")
	g.ok(err)
	return f
}

var warp = cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 32}}

func softmaxKeepsItsMaximum(g *scene) {
	scores, s := g.zeros("scores"), g.stream("compute")
	g.ok(scores.Upload(g.t.Context(), s, []float32{3, 90, 5}))
	g.ok(s.Launch(g.softmax(), warp, scores, int32(20), g.fixed))
}

func rowMaskedWhole(g *scene) {
	g.ok(g.stream("compute").Launch(g.softmax(), warp, g.zeros("scores"), pick[int32](g, 0, 1), true))
}
