package block

import (
	"iter"
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// outline is what is kept of an access besides its lanes and any list of offsets.
type outline struct {
	effect.AffineOffsets
	first       stamp // that of its block's first thread
	size        int32 // each lane's bytes
	warp, warps uint8 // those of its mask
}

// ends returns the first and the last of an access's lanes, counted in the block.
func (o *outline) ends(lanes effect.Mask) (first, last int) {
	w := len(lanes) - 1
	for lanes[w] == 0 {
		w--
	}
	return int(o.warp)*warpSize + lanes.First(), (int(o.warp)+w)*warpSize + bits.Len32(lanes[w]) - 1
}

// place returns a lane's column and row.
func place(c *effect.Cluster, lane int) (x, y int64) {
	if lane < c.Threads.X {
		return int64(lane), 0
	}
	return int64(c.X[lane]), int64(c.Y[lane])
}

// base returns the offset that an affine access gives thread 0, from the place of its first lane.
func (o *outline) base(x, y int64) int64 { return int64(o.First) - int64(o.DX)*x - int64(o.DY)*y }

// warpsOf yields each warp of an access that has lanes in it, by its index in them, with their offsets.
// It takes those from listed unless that is nil, and then builds them in room.
func (o *outline) warpsOf(c *effect.Cluster, lanes effect.Mask, listed []uint32, room *[warpSize]uint32) iter.Seq2[int, *[warpSize]uint32] {
	return func(yield func(int, *[warpSize]uint32) bool) {
		base := uint32(o.base(place(c, int(o.warp)*warpSize+lanes.First())))
		for i, m := range lanes {
			if m == 0 {
				continue
			}
			offsets := room
			if listed != nil {
				offsets = (*[warpSize]uint32)(listed[i*warpSize:])
			} else {
				o.expand(room, c, base, int(o.warp)+i, m)
			}
			if !yield(i, offsets) {
				return
			}
		}
	}
}

func (o *outline) expand(out *[warpSize]uint32, c *effect.Cluster, base uint32, warp int, lanes uint32) {
	xs, ys := (*[warpSize]uint32)(c.X[warp*warpSize:]), (*[warpSize]uint32)(c.Y[warp*warpSize:])
	dx, dy := uint32(o.DX), uint32(o.DY)
	if dx|dy == 0 {
		eight := [8]uint32{base, base, base, base, base, base, base, base}
		*(*[8]uint32)(out[0:]), *(*[8]uint32)(out[8:]), *(*[8]uint32)(out[16:]), *(*[8]uint32)(out[24:]) = eight, eight, eight, eight
		return
	}
	for i, end := effect.Lowest(lanes), min(bits.Len32(lanes), warpSize); i < end; i++ {
		out[i] = base + dx*xs[i] + dy*ys[i]
	}
}

// footprint is where an access may fall in a block's memory.
type footprint struct {
	lo, hi int64 // bytes
	size   int64

	affine         bool
	base, dx, dy   int64
	x0, x1, y0, y1 int64 // the bounds of its threads
}

// bound makes f the footprint of an access.
func (f *footprint) bound(c *effect.Cluster, o *outline, lanes effect.Mask) {
	f.lo, f.hi, f.size = 0, int64(len(c.Shared[0].Bytes)), int64(o.size)
	if f.affine = o.Valid; !f.affine {
		return
	}
	first, last := o.ends(lanes)
	x0, y0 := place(c, first)
	x1, y1 := place(c, last)
	base, dx, dy := o.base(x0, y0), int64(o.DX), int64(o.DY)
	if c.Threads.Z > 1 {
		x0, x1, y0, y1 = 0, int64(c.Threads.X-1), 0, int64(c.Threads.Y-1)
	} else if y0 != y1 {
		x0, x1 = 0, int64(c.Threads.X-1)
	}
	f.base, f.dx, f.dy, f.x0, f.x1, f.y0, f.y1 = base, dx, dy, x0, x1, y0, y1
	x0, x1, y0, y1 = dx*x0, dx*x1, dy*y0, dy*y1
	f.lo, f.hi = max(base+min(x0, x1)+min(y0, y1), 0), min(base+max(x0, x1)+max(y0, y1)+f.size, f.hi)
}

// collides reports whether two different threads may touch one byte, one in each access.
// Threads are told apart by x and y, so in a block with several planes any overlap counts.
func (f *footprint) collides(g *footprint, planes bool) bool {
	switch {
	case f.hi <= g.lo || g.hi <= f.lo:
		return false
	case planes || !f.affine || !g.affine || f.dx != g.dx || f.dy != g.dy:
		return true
	case f.base == g.base && f.y0|f.y1|g.y0|g.y1 == 0 && max(f.dx, -f.dx) >= max(f.size, g.size): // each keeps to its own element
		return false
	}
	// Look for threads i and j steps apart whose addresses differ by something from lo to hi.
	lo, hi := f.base-g.base+1-g.size, f.base-g.base+f.size-1
	di, dj := max(f.dx, -f.dx), max(f.dy, -f.dy)
	ni, nj := max(f.x1, g.x1)-min(f.x0, g.x0), max(f.y1, g.y1)-min(f.y0, g.y0)
	if nj > 0 && di > dj {
		di, dj, ni, nj = dj, di, nj, ni
	}
	for j, last := multiples(lo-di*ni, hi+di*ni, dj, nj); j <= last; j++ {
		if i, last := multiples(lo-dj*j, hi-dj*j, di, ni); i < last || i == last && i|j != 0 {
			return true
		}
	}
	return false
}

// multiples returns the least and the greatest k, from -n to n, for which k*step lies from lo to hi.
func multiples(lo, hi, step, n int64) (first, last int64) {
	switch reach := step * n; {
	case lo > reach || hi < -reach:
		return 1, 0
	case reach == 0:
		return -n, n
	case lo > -step && hi < step && lo <= 0 && hi >= 0:
		return 0, 0
	default: // moved up by reach, so that the divisions round down
		return (max(lo+reach, 0)+step-1)/step - n, min(hi+reach, 2*reach)/step - n
	}
}
