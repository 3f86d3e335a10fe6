package effect

import "github.com/cutwin/cutwin/cu"

// Tiling says which of a launch's threads run together. Mostly a tile is a block. But a kernel that cannot tell
// where its blocks end is run in larger tiles, which the sinks take for blocks in all but the places that they name.
type Tiling struct{ Block, Tile cu.Dim3 }

// Place returns the block and the thread of a lane of a tile.
func (t Tiling) Place(tile cu.Dim3, lane int) (block, thread cu.Dim3) {
	in := Nth(t.Tile, lane)
	x, y, z := tile.X*t.Tile.X+in.X, tile.Y*t.Tile.Y+in.Y, tile.Z*t.Tile.Z+in.Z
	return cu.Dim3{X: x / t.Block.X, Y: y / t.Block.Y, Z: z / t.Block.Z}, cu.Dim3{X: x % t.Block.X, Y: y % t.Block.Y, Z: z % t.Block.Z}
}

// Warp returns the index of a thread's warp in its block.
func (t Tiling) Warp(thread cu.Dim3) int {
	return ((thread.Z*t.Block.Y+thread.Y)*t.Block.X + thread.X) / WarpSize
}
