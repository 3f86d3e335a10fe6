package effect

import "math/bits"

// WarpOffsets returns the offsets of the ith warp of an access, which it may build in room.
func (c *Cluster) WarpOffsets(a *Access, i int, room *[WarpSize]uint32) *[WarpSize]uint32 {
	if a.Offsets != nil {
		return (*[WarpSize]uint32)(a.Offsets[i*WarpSize:])
	}
	first, dx, dy := a.Warp*WarpSize+a.Lanes.First(), uint32(a.Affine.DX), uint32(a.Affine.DY)
	base := uint32(a.Affine.First) - dx*c.X[first] - dy*c.Y[first]
	xs, ys := (*[WarpSize]uint32)(c.X[(a.Warp+i)*WarpSize:]), (*[WarpSize]uint32)(c.Y[(a.Warp+i)*WarpSize:])
	for lane, end := Lowest(a.Lanes[i]), min(bits.Len32(a.Lanes[i]), WarpSize); lane < end; lane++ {
		room[lane] = base + dx*xs[lane] + dy*ys[lane]
	}
	return room
}

// Piece is up to 16 bytes, followed by zeros.
type Piece struct{ lo, hi uint64 }

//go:norace
func pieceOf(bytes []byte) (p Piece) {
	if len(bytes) == 4 {
		return Piece{lo: uint64(bytes[0]) | uint64(bytes[1])<<8 | uint64(bytes[2])<<16 | uint64(bytes[3])<<24}
	}
	for i := len(bytes) - 1; i >= 0; i-- {
		p = Piece{p.lo<<8 | uint64(bytes[i]), p.hi<<8 | p.lo>>56}
	}
	return p
}

// Stored returns n bytes of what a lane of the block is about to store, from skip on. It needs Data.
func (a *Access) Stored(lane, skip, n int) Piece {
	lane -= a.Warp * WarpSize
	if c := &a.Data[0]; skip+n <= c.Size {
		return pieceOf(c.Bytes[lane*c.Stride+skip:][:n])
	}
	all := make([]byte, 0, 16)
	for _, c := range a.Data {
		all = append(all, c.Bytes[lane*c.Stride:][:c.Size]...)
	}
	return pieceOf(all[skip:][:n])
}

// Peek returns n bytes at an offset. A kernel with a race may be writing them.
func (m *Memory) Peek(offset, n int) Piece { return pieceOf(m.Bytes[offset:][:n]) }

// Rewrites returns the lanes of the ith warp of a store to global memory that have the bytes which are at their offsets already. It needs Data.
//
//go:norace
func (a *Access) Rewrites(i int, offsets *[WarpSize]uint32) uint32 {
	lanes, memory := a.Lanes[i], a.Global.Bytes
	for n := 0; n < len(a.Data) && lanes != 0; n++ {
		c := &a.Data[n]
		values, size, stride := c.Bytes[i*WarpSize*c.Stride:], c.Size, c.Stride
		for m := lanes; m != 0; m &= m - 1 {
			there, mine := memory[offsets[Lowest(m)]:], values[Lowest(m)*stride:]
			if size == 4 && [4]byte(there) != [4]byte(mine) || size != 4 && pieceOf(there[:size]) != pieceOf(mine[:size]) {
				lanes &^= m & -m
			}
		}
		memory = memory[size:]
	}
	return lanes
}
