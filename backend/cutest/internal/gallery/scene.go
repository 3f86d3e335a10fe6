// Package gallery holds planted bugs, each with its corrected twin, and the report that
// each must give. The programs are in the test files, so that reports show their lines
// and not those of the props here.
package gallery

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// kernelsPTX comes from "scripts/ptx.sh kernels.cu".
//
//go:embed kernels.ptx
var kernelsPTX []byte

// n is the length of a usual buffer, and the threads of block.
const n = 256

var (
	block  = cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: n}}
	thread = cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 1}}
)

// scene is a context with props that are closed at the end.
type scene struct {
	cu.Context
	t   *testing.T
	drv cu.Driver
	// fixed chooses the corrected twin.
	fixed  bool
	module cu.Module
	props  []io.Closer
}

func newScene(t *testing.T, drv cu.Driver, fixed bool) *scene {
	g := &scene{t: t, drv: drv, fixed: fixed}
	dev, err := drv.Device(0)
	g.ok(err)
	g.Context, err = dev.PrimaryContext()
	g.ok(err)
	g.module = g.load()
	all, err := g.module.Functions()
	g.ok(err)
	for _, f := range all {
		g.ok(f.Load())
	}
	return g
}

// perform keeps the lines of the test that runs a program out of its stacks.
func (g *scene) perform(program func(*scene)) { program(g) }

// strike closes the props, which fails after a fault or a deadlock.
func (g *scene) strike() {
	for _, prop := range slices.Backward(g.props) {
		g.may(prop.Close())
	}
}

func (g *scene) ok(err error) {
	g.t.Helper()
	require.NoError(g.t, err)
}

// may lets the bug, but not its twin, end in a sticky error or a stall.
func (g *scene) may(err error) {
	g.t.Helper()
	if g.fixed || !cu.IsSticky(err) && !errors.Is(err, sim.ErrStalled) {
		g.ok(err)
	}
}

// pick returns the value that the bug has, or else its twin.
func pick[T any](g *scene, wrong, right T) T {
	if g.fixed {
		return right
	}
	return wrong
}

func keep[T io.Closer](g *scene, prop T, err error) T {
	g.t.Helper()
	g.ok(err)
	g.props = append(g.props, prop)
	return prop
}

func (g *scene) load() cu.Module {
	m, err := g.LoadModule(kernelsPTX)
	return keep(g, m, err)
}

func (g *scene) kernel(name string) cu.Function {
	f, err := g.module.Function(name)
	g.ok(err)
	return f
}

func (g *scene) stream(label string) cu.Stream {
	s, err := g.NewStream(cu.StreamConfig{Label: label})
	return keep(g, s, err)
}

func (g *scene) event() cu.Event {
	e, err := g.NewEvent(cu.EventDisableTiming)
	return keep(g, e, err)
}

// link orders the later work of to after the earlier work of from.
func (g *scene) link(from, to cu.Stream) {
	e := g.event()
	g.ok(from.Record(e))
	g.ok(to.WaitEvent(e))
}

func fresh[T any](g *scene, label string, count int) *cu.Buffer[T] {
	b, err := cu.Alloc[T](g.Context, count)
	g.ok(keep(g, b, err).SetLabel(label))
	return b
}

// fresh returns n floats that nothing has written.
func (g *scene) fresh(label string) *cu.Buffer[float32] { return fresh[float32](g, label, n) }

// zeros returns n floats that are ready for any stream.
func (g *scene) zeros(label string) *cu.Buffer[float32] {
	b := g.fresh(label)
	g.ok(b.Upload(g.t.Context(), g.DefaultStream(), make([]float32, n)))
	return b
}

// flag returns a word of device memory that holds 0.
func (g *scene) flag(label string) cu.DevicePtr {
	b := fresh[uint32](g, label, 1)
	g.ok(b.Upload(g.t.Context(), g.DefaultStream(), []uint32{0}))
	return b.Ptr()
}

func (g *scene) hostFlag(label string) *cu.HostFlag {
	f, err := cu.NewHostFlag(g.Context)
	g.ok(keep(g, f, err).SetLabel(label))
	return f
}

func (g *scene) pinned(label string) cu.HostBuffer {
	b, err := g.AllocHost(4*n, 0)
	keep(g, b, err).SetLabel(label)
	return b
}

// array returns 256 x 256 floats.
func (g *scene) array(label string, flags cu.ArrayFlags) cu.Array {
	a, err := g.NewArray(cu.ArrayDesc{Width: n, Height: n, Format: cu.FormatFloat32, Channels: 1, Flags: flags})
	keep(g, a, err).SetLabel(label)
	return a
}

func (g *scene) graph() cu.Graph {
	graph, err := g.NewGraph()
	return keep(g, graph, err)
}

func (g *scene) sync(s cu.Stream) {
	g.t.Helper()
	g.may(s.Synchronize(context.Background()))
}

func (g *scene) download(s cu.Stream, b *cu.Buffer[float32]) {
	g.t.Helper()
	g.may(b.Download(context.Background(), s, make([]float32, b.Len())))
}
