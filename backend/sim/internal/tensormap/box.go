package tensormap

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

const (
	// ChunkBytes is the unit in which a copy uses shared memory.
	ChunkBytes = 16
	// SharedAlign is what the shared address of a box is a multiple of.
	SharedAlign = 128
	// MaxBoxBytes is more than any block's shared memory.
	MaxBoxBytes = 1 << 20
)

// Box is what one copy moves.
type Box struct {
	// Chunks has the shared address of each ChunkBytes, in the order of the box's elements.
	Chunks []uint32
	// Runs are the parts that lie in the tensor.
	Runs []Run
}

// Run is bytes that follow each other both in global memory and in a box.
type Run struct {
	Addr      uint64
	At, Bytes int
}

// Bytes returns the size of the box, which is what a load counts on its mbarrier.
func (b *Box) Bytes() int { return len(b.Chunks) * ChunkBytes }

// Line returns the box of a copy with no map.
func Line(shared uint32, global uint64, bytes int) Box {
	b := Box{Chunks: make([]uint32, bytes/ChunkBytes), Runs: []Run{{global, 0, bytes}}}
	for i := range b.Chunks {
		b.Chunks[i] = shared + uint32(i*ChunkBytes)
	}
	return b
}

// Copy is the operands of a copy through a map.
type Copy struct {
	Mode  Mode
	Store bool
	Rank  int
	// At is the first element, and Offsets the place in an im2col filter.
	At      [MaxRank]int
	Offsets [MaxRank - 2]int
	Shared  uint32
}

// Walk returns the box of a copy, or why a card refuses it.
func (m *Map) Walk(c *Copy) (Box, error) {
	if err := m.admit(c); err != nil {
		return Box{}, err
	}
	w := newWalk(m, c)
	rows := m.Pixels
	if m.Mode == Tiled {
		rows = 1
		for d := 1; d < m.Rank; d++ {
			rows *= m.count(d)
		}
	}
	if rows*w.pitch > MaxBoxBytes {
		return Box{}, apierr.Invalid("the box has %d bytes, which no shared memory holds", rows*w.pitch)
	}
	w.Chunks, w.Runs = make([]uint32, 0, rows*w.length*w.unit/ChunkBytes), make([]Run, 0, rows)
	for at := c.At; rows > 0; rows-- {
		if w.row(at); m.Mode == Tiled {
			m.nextRow(&at, c)
		} else {
			m.nextPixel(&at)
		}
	}
	return w.Box, nil
}

func (m *Map) admit(c *Copy) error {
	switch {
	case c.Mode != m.Mode:
		return apierr.Invalid("the copy is %v, and its tensor map is %v", c.Mode, m.Mode)
	case m.Mode == Im2col && m.Interleave != cu.InterleaveNone:
		return apierr.New(cu.ErrNotSupported, "an im2col copy of an interleaved tensor is valid but not implemented")
	case c.Rank != m.Rank:
		return apierr.Invalid("the copy has %d coordinates, and its tensor map has rank %d", c.Rank, m.Rank)
	case c.At[0]*m.unit()%ChunkBytes != 0:
		return apierr.Invalid("the box starts at element %d of its rows, which is no multiple of %d bytes", c.At[0], ChunkBytes)
	}
	for d, at := range c.At[:m.Rank] {
		if c.Store && at < 0 {
			return apierr.Invalid("coordinate %d of a store is %d; only a load may start before the tensor", d, at)
		}
	}
	return nil
}

// unit returns the bytes of a step in dimension 0.
func (m *Map) unit() int {
	if m.Interleave != cu.InterleaveNone {
		return m.alignment()
	}
	return m.Type.Size()
}

// count returns how many elements a tiled box takes from a dimension.
func (m *Map) count(d int) int { return (m.Box[d] + m.Steps[d] - 1) / m.Steps[d] }

func (m *Map) nextRow(at *[MaxRank]int, c *Copy) {
	for d := 1; d < m.Rank; d++ {
		if at[d] += m.Steps[d]; at[d] < c.At[d]+m.Box[d] {
			return
		}
		at[d] = c.At[d]
	}
}

func (m *Map) nextPixel(at *[MaxRank]int) {
	for d := 1; d < m.Rank; d++ {
		if at[d] += m.Steps[d]; d == m.Rank-1 || at[d] < m.Dims[d]+m.Upper[d-1] {
			return
		}
		at[d] = m.Lower[d-1]
	}
}

// walk builds a box row by row.
type walk struct {
	Box
	m *Map
	c *Copy
	// A row has length units of so many bytes, which lie step units apart in the tensor.
	length, unit, step int
	pitch              int // of the rows in shared memory
	shared             uint32
}

func newWalk(m *Map, c *Copy) walk {
	w := walk{m: m, c: c, length: m.RowBytes() / m.Type.Size(), unit: m.unit(), step: 1, shared: c.Shared}
	if m.Interleave != cu.InterleaveNone {
		w.length, w.step = m.count(0), m.Steps[0]
	}
	w.pitch = max(w.length*w.unit, m.Swizzle.Span())
	return w
}

func (w *walk) row(at [MaxRank]int) {
	m, start := w.m, w.Bytes()
	pattern := uint32(max(m.Swizzle.Span()-ChunkBytes, 0))
	for i := range uint32(w.length * w.unit / ChunkBytes) {
		addr := w.shared + i*ChunkBytes
		w.Chunks = append(w.Chunks, addr^addr/SharedAlign*ChunkBytes&pattern)
	}
	w.shared += uint32(w.pitch)
	addr := uint64(m.Ptr)
	for d := 1; d < m.Rank; d++ {
		if m.Mode == Im2col && d < m.Rank-1 {
			at[d] += w.c.Offsets[d-1]
		}
		if at[d] < 0 || at[d] >= m.Dims[d] {
			return
		}
		addr += uint64(at[d]) * uint64(m.Strides[d-1])
	}
	pieces, each := 1, w.length
	if w.step > 1 {
		pieces, each = w.length, 1
	}
	for i := range pieces {
		first := at[0] + i*w.step
		if lo, hi := max(first, 0), min(first+each, m.Dims[0]); lo < hi {
			w.Runs = append(w.Runs, Run{addr + uint64(lo*w.unit), start + (i+lo-first)*w.unit, (hi - lo) * w.unit})
		}
	}
}

// Filler returns the two bytes that a load repeats outside the tensor.
func (m *Map) Filler() uint16 {
	const nan = 0x7ff7 // in every floating-point type
	if m.Fill == cu.TensorFillNaN {
		return nan
	}
	return 0
}

// Rounds reports whether a load rounds the elements to tf32.
func (m *Map) Rounds() bool { return m.Type == cu.TensorTFloat32 || m.Type == cu.TensorTFloat32FTZ }
