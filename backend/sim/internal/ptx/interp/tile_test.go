package interp_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check/block"
	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
)

// gridKernel gives each thread its coordinates x, y and z in the grid, and in own the address of a word to which it leaves v.
func gridKernel(body string) string {
	return header + `.entry k(.param .u64 out) { .reg .b32 x, y, z, i, n, v, a, b; .reg .b64 base, own, d, e, f; .reg .pred p;
		mad.lo.u32 x, %ctaid.x, %ntid.x, %tid.x; mad.lo.u32 y, %ctaid.y, %ntid.y, %tid.y; mad.lo.u32 z, %ctaid.z, %ntid.z, %tid.z;
		mul.lo.u32 n, %nctaid.y, %ntid.y; mad.lo.u32 i, z, n, y; mul.lo.u32 n, %nctaid.x, %ntid.x; mad.lo.u32 i, i, n, x;
		ld.param.u64 base, [out]; mad.wide.u32 own, i, 4, base;
		` + body + "\nst.global.u32 [own], v; }"
}

func (d *device) layout(grid, threads corpus.Dim3) (out launch.Layout) {
	l := d.options
	l.Grid, l.Block = cu.Dim3(grid), cu.Dim3(threads)
	l.LayOut(&out, d.program.Kernel("k"))
	return out
}

func (d *device) fill(grid, threads corpus.Dim3) ([]uint32, error) {
	out := d.alloc(4*cu.Dim3(grid).Count()*cu.Dim3(threads).Count(), false)
	return d.words(out), d.Launch(corpus.Launch{Kernel: "k", Grid: grid, Block: threads, Args: [][]byte{pointer(out)}})
}

func TestTilesChangeNoResult(t *testing.T) {
	uses := []struct {
		body  string
		tiles bool // for 64 threads in a row
	}{
		{"mov.u32 v, i;", true},
		{"mul.lo.u32 a, %ntid.x, %ctaid.x; add.u32 b, %tid.x, 7; add.u32 v, b, a;", true},
		{"shl.b32 a, %ctaid.x, 6; add.u32 v, a, %tid.x;", true},
		{"mul.wide.u32 d, %ctaid.x, %ntid.x; cvt.u64.u32 e, %tid.x; add.u64 f, d, e; cvt.u32.u64 v, f;", true},
		{"and.b32 a, %tid.x, 31; shr.u32 b, x, 5; mad.lo.u32 v, b, 1000, a;", true},
		{"shfl.sync.down.b32 a, i, 3, 31, -1; mad.lo.u32 v, %laneid, 7, a;", true},
		{"mad.lo.u32 v, %tid.y, 100, %ctaid.z;", true},
		{"mov.u32 v, 0; setp.eq.u32 p, x, 0; @p bra L; setp.lt.u32 p, y, 2; @p bra L; add.u32 v, x, z; L:", true},
		{"mad.lo.u32 v, %ctaid.x, 32, %tid.x;", false},
		{"mov.u32 v, %tid.x;", false},
		{"mov.u32 v, %ctaid.x;", false},
		{"mov.u32 v, %warpid;", false},
		{"add.u32 v, x, %tid.x;", false},
		{"mad.lo.u32 v, %ctaid.x, %ntid.y, %tid.x;", false},
		{"mad.lo.u32 v, %ctaid.x, %ntid.x, %tid.y;", false},
		{"and.b32 v, %tid.x, 127;", false},
		{"add.u32 a, %tid.x, -5; cvt.u64.u32 d, a; mad.wide.u32 e, %ctaid.x, %ntid.x, d; shr.u64 f, e, 32; cvt.u32.u64 v, f;", false},
		{"mov.u32 a, %tid.x; setp.eq.u32 p, x, 70; @p mov.u32 a, 1; mad.lo.u32 v, %ctaid.x, %ntid.x, a;", false},
		{"mov.u32 n, 0; L: mov.u32 v, a; mov.u32 a, b; add.u32 b, %tid.x, 1; add.u32 n, n, 1; setp.lt.u32 p, n, 3; @p bra L;", false},
		{"setp.gt.u32 p, x, 100; bar.red.popc.u32 v, 0, p;", false},
	}
	rng := rand.New(rand.NewPCG(1, 2))
	shapes := []corpus.Dim3{line(32), line(70), line(256), {X: 8, Y: 8, Z: 4}, {X: 16, Y: 3, Z: 1}, {X: 32, Y: 2, Z: 2}, {X: 1, Y: 5, Z: 3}}
	for _, c := range uses {
		plain, d := newPlainDevice(t, gridKernel(c.body)), newDevice(t, gridKernel(c.body))
		layout := d.layout(line(101), line(64))
		assert.Equal(t, c.tiles, layout.Tile.X > 64, c.body)
		for i := range 5 {
			grid, threads := line(101), line(64)
			if i > 0 {
				grid, threads = corpus.Dim3{X: 2 + rng.IntN(19), Y: 1 + rng.IntN(5), Z: 1 + rng.IntN(2)}, shapes[rng.IntN(len(shapes))]
			}
			want, err := plain.fill(grid, threads)
			require.NoError(t, err)
			d.options.Workers = 1 + i%2
			got, err := d.fill(grid, threads)
			require.NoError(t, err)
			require.Equal(t, want, got, "%s, grid %v of %v", c.body, grid, threads)
		}
		assert.Equal(t, plain.instructions, d.instructions, c.body)
	}
}

func TestTilesNameTheRealThreads(t *testing.T) {
	grid, threads := corpus.Dim3{X: 9, Y: 5, Z: 3}, corpus.Dim3{X: 8, Y: 8, Z: 2}
	only := func(x, y, z int) string {
		return fmt.Sprintf("setp.eq.u32 p, i, %d; ", (z*grid.Y*threads.Y+y)*grid.X*threads.X+x)
	}
	device := func(body string) *device {
		d := newDevice(t, gridKernel("mov.u32 v, i;"+body))
		layout := d.layout(grid, threads)
		require.True(t, layout.Enlarged())
		d.checks, d.globalRaces = block.All, true
		return d
	}

	_, err := device(only(70, 13, 5)+"@p trap;").fill(grid, threads)
	var fault *watch.Fault
	require.ErrorAs(t, err, &fault)
	assert.Equal(t, [2]cu.Dim3{{X: 8, Y: 1, Z: 2}, {X: 6, Y: 5, Z: 1}}, [2]cu.Dim3{fault.Block, fault.Thread})

	for link, reader := range map[causality.Link][3]int{
		causality.WarpBarrier: {1, 3, 0}, causality.BlockBarrier: {1, 0, 1}, causality.AcrossBlocks: {8, 0, 0},
	} {
		d := device(only(reader[0], reader[1], reader[2]) + "@p ld.global.u32 v, [base];")
		_, err := d.fill(grid, threads)
		require.NoError(t, err)
		require.Len(t, d.findings, 1)
		f := d.findings[0]
		assert.Equal(t, link, f.Link)
		assert.ElementsMatch(t, [][2]cu.Dim3{{}, {{X: reader[0] / 8}, {X: reader[0] % 8, Y: reader[1], Z: reader[2]}}},
			[][2]cu.Dim3{{f.Block, f.Thread}, {f.Other.Block, f.Other.Thread}})
	}
}

func TestBlocksStayApartWhereThatShows(t *testing.T) {
	for name, set := range map[string]func(*launch.Launch){
		"a seed": func(l *launch.Launch) { l.Shuffle = 1 }, "a low limit": func(l *launch.Launch) { l.StepLimit = 1000 },
	} {
		d := newDevice(t, gridKernel("mov.u32 v, i;"))
		set(&d.options)
		layout := d.layout(line(101), line(64))
		assert.False(t, layout.Enlarged(), name)
	}
}
