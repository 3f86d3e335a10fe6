package interp

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// newCopy returns the worker's warpCopy, with no lanes.
func (w *worker) newCopy() *warpCopy {
	if w.warpCopy == nil {
		w.warpCopy = new(warpCopy)
	}
	w.warpCopy.lanes[0] = 0
	return w.warpCopy
}

func (c *warpCopy) add(a *access, lane int, addr uint64, bytes int) {
	c.access, c.lanes[0], c.addrs[lane], c.bytes = *a, c.lanes[0]|1<<lane, addr, bytes
}

func (c *warpCopy) row(lane int) []byte {
	if n := (lane + 1) * c.bytes; len(c.data) < n {
		c.data = append(c.data, make([]byte, n-len(c.data))...)
	}
	return c.data[lane*c.bytes:][:c.bytes]
}

// finishCopy reports the access of warp w, and makes it if it is a write.
func (b *block) finishCopy(c *warpCopy, o *op, w int) error {
	if b.sink != nil && c.lanes[0] != 0 {
		b.reportCopy(c, o, w)
		defer b.finishReport()
	}
	for m := c.lanes[0]; m != 0 && c.Write; m &= m - 1 {
		if err := b.copyBytes(c.access, o, w*warpSize+lowest(m), c.addrs[lowest(m)], c.row(lowest(m))); err != nil {
			return err
		}
	}
	return nil
}

// reportCopy makes one report for each region that the lanes reach.
func (b *block) reportCopy(c *warpCopy, o *op, w int) {
	a := c.access
	a.Size = uint64(c.bytes)
	for rest := c.lanes[0]; rest != 0; {
		var in *region
		lanes, offsets, skew := b.hits[:1], b.offsets[:warpSize], c.bytes|ir.MaxAccess
		lanes[0] = 0
		for m := rest; m != 0; m &= m - 1 {
			r, offset, err := b.reach(&a, o, w*warpSize+lowest(m), c.addrs[lowest(m)])
			if err != nil || !b.reports(&a, r) {
				rest &^= m & -m
			} else if in = cmp.Or(in, r); in == r {
				lanes[0], offsets[lowest(m)], skew = lanes[0]|m&-m, uint32(offset), skew|int(offset)
			}
		}
		if rest &^= lanes[0]; in != nil {
			b.finishReport()
			e := b.newAccess(&a, o, in, w, lanes)
			e.Offsets, e.Size, e.Count = offsets, skew&-skew, c.bytes/(skew&-skew)
			if c.Write {
				e.Data = append(e.Data, effect.Column{Bytes: c.data, Size: c.bytes, Stride: c.bytes})
			}
			b.report(e, o)
		}
	}
}
