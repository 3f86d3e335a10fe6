package register

import (
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/launch"
)

// Coverage describes the running lanes.
type Coverage struct {
	Lo, Hi      int // the warps that hold them
	First, Last int
	Count       int
	// The first one's column and row, and the columns and rows from there to the last one's.
	FirstX, FirstY uint32
	Width, Height  int
	Skip           [ir.ClassCount + 1]uint16 // by class, the bytes of a register before warp Lo
	// Contiguous says that they have no gaps and cross no planes, and Boxed that they fill those columns and rows.
	Contiguous, Boxed bool
}

// Cover makes c describe some lanes, of which there is at least one.
func (c *Coverage) Cover(m effect.Mask, of *launch.Lanes) {
	lo, hi := 0, len(m)
	for m[lo] == 0 {
		lo++
	}
	for m[hi-1] == 0 {
		hi--
	}
	c.Lo, c.Hi, c.Count = lo, hi, m[lo:hi].Count()
	c.First, c.Last = lo*warpSize+effect.Lowest(m[lo]), hi*warpSize-1-bits.LeadingZeros32(m[hi-1])
	c.Skip[ir.ClassPred], c.Skip[ir.ClassWord], c.Skip[ir.ClassWide] = uint16(4*lo), uint16(4*warpSize*lo), uint16(8*warpSize*lo)
	pitch, span := of.Shape.X, c.Last-c.First+1
	if c.Last < pitch { // the usual block is one row
		c.FirstX, c.FirstY, c.Width, c.Height = uint32(c.First), 0, span, 1
		c.Contiguous, c.Boxed = c.Count == span, c.Count == span
		return
	}
	c.FirstX, c.FirstY = of.Xs[c.First], of.Ys[c.First]
	c.Width, c.Height = int(of.Xs[c.Last])-int(c.FirstX)+1, int(of.Ys[c.Last])-int(c.FirstY)+1
	inPlane := c.Height > 0 && (c.Height-1)*pitch+c.Width == span
	c.Contiguous, c.Boxed = inPlane && c.Count == span, inPlane && c.Width*c.Height == c.Count
	for row := c.First; c.Boxed && !c.Contiguous && row <= c.Last; row += pitch {
		c.Boxed = m.HasAll(row, row+c.Width)
	}
}
