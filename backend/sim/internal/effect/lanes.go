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
type Piece [16]byte

// Stored returns n bytes of what a lane of the block is about to store, from skip on. It needs Data.
func (a *Access) Stored(lane, skip, n int) (p Piece) {
	data := a.Data
	for i := range n {
		for skip >= data[0].Size {
			data, skip = data[1:], skip-data[0].Size
		}
		p[i], skip = data[0].Bytes[(lane-a.Warp*WarpSize)*data[0].Stride+skip], skip+1
	}
	return p
}

// Peek returns n bytes at an offset. A kernel with a race may be writing them.
//
//go:norace
func (m Memory) Peek(offset, n int) (p Piece) {
	for i := range n {
		p[i] = m.Bytes[offset+i]
	}
	return p
}

// Rewrites reports whether the ith lane of a store to global memory has the bytes that are at its offset already. It needs Data.
//
//go:norace
func (a *Access) Rewrites(i, offset int) bool {
	for n := range a.Data {
		c := &a.Data[n]
		if now, next := a.Global.Bytes[offset:], c.Bytes[i*c.Stride:]; c.Size == 4 {
			if [4]byte(now) != [4]byte(next) {
				return false
			}
		} else if string(now[:c.Size]) != string(next[:c.Size]) {
			return false
		}
		offset += c.Size
	}
	return true
}
