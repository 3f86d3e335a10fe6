package launch

import (
	"math"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/cu"
)

// Layout is how a launch's threads lie in lanes. One dispatch serves a tile, so large ones spread its cost.
type Layout struct {
	effect.Tiling
	Tiles cu.Dim3
	Lanes

	free    [3]bool // along these axes ctaid is 0, and tid counts from the start of the grid
	threads [3]int  // of the grid
}

// Lanes is the columns, rows and planes of a tile, each lane's column and row, and those that are threads. Nothing changes them.
// A tile of one row may be folded into a row for each warp, which makes both a warp's index and a lane's affine.
type Lanes struct {
	Shape    cu.Dim3
	Xs, Ys   []uint32
	Everyone effect.Mask
}

const (
	warpSize = effect.WarpSize
	// A tile's blocks share their limits on steps. So that a runaway is still stopped soon, they are few, and a low limit keeps them apart.
	mostBlocksInTile, leastStepLimit = 8, 1 << 30
	leastTiles, leastTilesPerWorker  = 8, 4
)

func axes(d cu.Dim3) [3]int { return [3]int{d.X, d.Y, d.Z} }
func dim(a [3]int) cu.Dim3  { return cu.Dim3{X: a[0], Y: a[1], Z: a[2]} }
func divideUp(a, b int) int { return (a + b - 1) / b }

// LayOut chooses the layout for a kernel.
func (l *Launch) LayOut(out *Layout, k *ir.Kernel) {
	*out = Layout{Tiling: effect.Tiling{Block: l.Block, Tile: l.Block}, Tiles: l.Grid}
	uses := &k.Plan().Functions[0].Axes
	if l.Grid.Count() > leastTiles && l.Shuffle == 0 && l.Cluster == (cu.Dim3{}) && !l.Cooperative && l.DynamicShared == 0 &&
		l.Floats == nil && !l.Phased() && l.StepLimit >= leastStepLimit {
		out.enlarge(l, uses, uses.UsesWarps || k.Program().SM < 70) // older warps keep in step
	}
	count := out.Tile.Count()
	if out.Shape = out.Tile; uses.SplitsIndex && count == out.Tile.X && count%warpSize == 0 {
		out.Shape.X, out.Shape.Y = warpSize, count/warpSize
	}
	last := lastLanes.Load()
	if last == nil || last.Shape != out.Shape {
		last = newLanes(out.Shape)
		lastLanes.Store(last)
	}
	out.Lanes = *last
}

// lastLanes mostly serves the next launch too.
var lastLanes atomic.Pointer[Lanes]

func newLanes(shape cu.Dim3) *Lanes {
	count := shape.Count()
	warps := divideUp(count, warpSize)
	n := warps * warpSize
	table := make([]uint32, 2*n+warps)
	l := &Lanes{shape, table[:n], table[n : 2*n], table[2*n:]}
	var x, y uint32
	for lane := range count {
		l.Xs[lane], l.Ys[lane] = x, y
		if x++; int(x) == shape.X {
			x, y = 0, (y+1)%uint32(shape.Y)
		}
	}
	l.Everyone.Fill(math.MaxUint32)
	l.Everyone[warps-1] >>= n - count
	return l
}

// enlarge makes tiles as large as leaves each worker several, and as wide as they can be, since neighbours along x tend to be so in memory.
func (t *Layout) enlarge(l *Launch, uses *ir.Axes, keepsWarps bool) {
	block, grid := axes(l.Block), axes(l.Grid)
	if keepsWarps && block[0]%warpSize != 0 {
		return
	}
	var free [3]bool
	var threads [3]int
	room := min(ir.MaxBlockThreads, l.Block.Count()*min(mostBlocksInTile, l.Grid.Count()/max(leastTiles, leastTilesPerWorker*l.Workers)))
	for a := range free {
		threads[a] = block[a] * grid[a]
		if free[a] = uses.Free[a] && threads[a] <= math.MaxInt32-ir.MaxBlockThreads && (uses.Assumes[a] == 0 || uses.Assumes[a] == uint64(block[a])); !free[a] {
			room /= block[a]
		}
	}
	tile, tiles := block, grid
	for a := range free {
		if !free[a] || room == 0 {
			continue
		}
		if tile[a] = min(threads[a], room); a == 0 && tile[a] < threads[a] && room >= warpSize {
			tile[a] = warpSize * divideUp(threads[a], warpSize*divideUp(threads[a], room&^(warpSize-1)))
		}
		tiles[a], room = divideUp(threads[a], tile[a]), room/tile[a]
	}
	larger := dim(tile).Count() - l.Block.Count()
	if (larger > 0 || larger == 0 && tile[0] > block[0]) && (!keepsWarps || tile[0]%warpSize == 0) {
		t.Tile, t.Tiles, t.free, t.threads = dim(tile), dim(tiles), free, threads
	}
}

// Enlarged reports whether tiles are not blocks.
func (t *Layout) Enlarged() bool { return t.free != [3]bool{} }

// Extent returns the greatest column and row.
func (t *Layout) Extent() affine.Block {
	return affine.Block{MaxX: int64(t.Shape.X - 1), MaxY: int64(t.Shape.Y - 1)}
}

// Trim takes from m the lanes of a tile that lie past the grid's edge, and reports whether it has any.
func (t *Layout) Trim(id cu.Dim3, m effect.Mask) bool {
	left, tile := axes(t.Tile), axes(t.Tile)
	for a, at := range axes(id) {
		if t.free[a] {
			left[a] = min(tile[a], t.threads[a]-at*tile[a])
		}
	}
	if left == tile {
		return false
	}
	clear(m)
	for row := range left[1] * left[2] {
		first := (row/left[1]*tile[1] + row%left[1]) * tile[0]
		for lane, end := first, first+left[0]; lane < end; lane = lane&^(warpSize-1) + warpSize {
			m[lane/warpSize] |= math.MaxUint32 >> (warpSize - min(end-lane, warpSize)) << (lane % warpSize)
		}
	}
	return true
}

// Index returns a special register that says where in a tile a thread is, unless it is not affine.
func (t *Layout) Index(x ir.Special, id cu.Dim3) (v affine.Value, ok bool) {
	column, row := uint64(min(t.Shape.X-1, 1)), uint64(min(t.Shape.Y-1, 1))
	switch {
	case x.Kind == ir.LaneID && t.Shape.X == warpSize:
		return affine.Value{DX: 1}, true
	case x.Kind == ir.WarpID && t.Shape.X == warpSize && t.Shape.Z == 1:
		return affine.Value{DY: row}, true
	case x.Kind != ir.ThreadID:
		return v, false
	case x.N == 0:
		if v.DX = column; t.Shape != t.Tile {
			v.DY = warpSize
		}
	case x.N == 1 && t.Shape == t.Tile:
		v.DY = row
	}
	if t.free[x.N] {
		v.Base = uint64(axes(id)[x.N] * axes(t.Tile)[x.N])
	}
	return v, x.N < 2 || t.Tile.Z == 1
}

// BlockID returns what ctaid is along an axis, in a tile.
func (t *Layout) BlockID(id cu.Dim3, axis int16) uint64 {
	if t.free[axis] {
		return 0
	}
	return uint64(axes(id)[axis])
}
