package effect

import (
	"iter"
	"sort"
	"strconv"

	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
)

// Region is memory with one name and one lifetime: an allocation, an array's texels or
// the mappings of its tiles, or the one byte that stands for a texture object.
type Region struct {
	Name Subject
	Size int
	// Addr is 0 if it has no address, and Block nil if it can hold no flag.
	Addr  cu.DevicePtr
	Block *memory.Block
	// Freed is nil while it lives.
	Made  site.Site
	Freed *site.Site
	// Pieces is set if it only stands for neighbouring regions, one after another.
	Pieces []*Region
	// Parts may be nil.
	Parts Parts
	// Shadow is nil when no check follows it.
	Shadow Shadow
	// Lease is the scheduler's: the number of the last slice that used it.
	Lease uint64
	// Polls is how often the CPU has seemed to poll it for a transfer.
	Polls uint8

	// Host says that the CPU, which makes no effects, reads and writes it too.
	Host bool
	// Shared says that work can reach its bytes through another region.
	Shared bool
	// Object says that it is a texture or a surface, whose Close does not wait.
	Object bool
}

// Shadow is the checks' record of a region. Work may ask it only what makes its own effects cheaper to tell.
type Shadow interface {
	// Initialized returns the bytes that have a value. Regions that share their bytes share it.
	Initialized() *shadow.Written
	// HasWords reports whether some word has been waited for or signalled.
	HasWords() bool
	// Defers reports whether a set of bytes that are read may put off making its masks.
	Defers() bool
	// Undefine is for the checks alone. It takes the value from [lo, hi).
	Undefine(lo, hi int)
}

// Watched reports whether accesses to r, which may be nil, are recorded.
func (r *Region) Watched() bool { return r != nil && r.Shadow != nil }

// Foreign reports whether other processes, which make no effects, may read and write r.
func (r *Region) Foreign() bool { return r.Block != nil && r.Block.Foreign() }

// Exposed reports whether somebody who makes no effects may: the CPU, or another process.
func (r *Region) Exposed() bool { return r.Host || r.Foreign() }

// RangeNamer is the name of a region whose offsets would mean nothing to the user.
type RangeNamer interface{ NameRange(lo, hi int) Text }

// ValueAdviser is the name of a region that gets its value in a way of its own.
type ValueAdviser interface{ AdviseValue() string }

// Bytes names [lo, hi) of r.
func (r *Region) Bytes(lo, hi int) Text {
	if n, ok := r.Name.(RangeNamer); ok {
		return n.NameRange(lo, hi)
	}
	name, start, size := r.part(lo, hi)
	return BytesOf(name, lo-start, min(hi-start, size))
}

// At names the address of an offset.
func (r *Region) At(offset int) Text {
	t := Textf("%v (offset %d of %v", r.Addr.Add(offset), offset, r.Name)
	if name, _, _ := r.partAt(offset); name != nil {
		t = t.Addf(", in %v", name)
	} else if name, _ := r.sliceOf(offset, offset+1); name != nil {
		t = t.Addf(", in %v", name)
	}
	return t.Addf(")")
}

// Origin is the line of a report that says where the memory came from.
func (r *Region) Origin() Text {
	t := Textf("%v has %s%s", r.Name, Count(r.Size, "byte"), r.Made.Did("allocated", r.Name))
	if r.Freed != nil {
		t = t.Addf("%s", r.Freed.Did("freed", r.Name))
	}
	return t
}

// Key is what the regions of one line in a loop have in common, for finding duplicates.
func (r *Region) Key() string {
	if at := r.Made.Line(); at != "" {
		return at
	}
	return strconv.Itoa(r.Size)
}

// Piece returns the line of at most n bytes that starts at an offset of r, which may
// be nil, and lies in one of its pieces.
func (r *Region) Piece(offset, n int) Span {
	if r == nil || r.Pieces == nil {
		return Line(r, offset, n)
	}
	addr := r.Addr.Add(offset)
	p := r.Pieces[sort.Search(len(r.Pieces), func(i int) bool { return r.Pieces[i].Addr > addr })-1]
	offset = int(addr - p.Addr)
	return Line(p, offset, min(n, p.Size-offset))
}

// Span is a box of bytes in a region. With no region it is memory that is the program's own.
type Span struct {
	Region *Region
	Offset int
	cu.Extent
	// Pitch and Slice are the bytes from row to row and from plane to plane.
	Pitch, Slice int
}

// Line returns the span of n bytes at offset.
func Line(r *Region, offset, n int) Span {
	return Span{Region: r, Offset: offset, Extent: cu.Extent{Width: n, Height: 1, Depth: 1}}
}

// At returns the offset of row y of plane z.
func (s *Span) At(y, z int) int { return s.Offset + z*s.Slice + y*s.Pitch }

// End returns the offset after the last byte.
func (s *Span) End() int { return s.At(s.Height-1, s.Depth-1) + s.Width }

// Dense reports whether there is no gap between the rows.
func (s *Span) Dense() bool { return s.End()-s.Offset == s.Width*s.Height*s.Depth }

// Flat returns the line from the first byte to the last.
func (s *Span) Flat() Span { return Line(s.Region, s.Offset, s.End()-s.Offset) }

// Rows yields the number and plane of each row.
func (s *Span) Rows() iter.Seq2[int, int] {
	return func(yield func(y, z int) bool) {
		for z := range s.Depth {
			for y := range s.Height {
				if !yield(y, z) {
					return
				}
			}
		}
	}
}

// AddTo adds the span's bytes to a set.
func (s *Span) AddTo(set *shadow.Set) {
	if s.Dense() {
		set.Add(s.Offset, s.End())
		return
	}
	for z := range s.Depth {
		set.AddRows(s.At(0, z), s.Width, s.Pitch, s.Height)
	}
}

// Word is an aligned word of 4 or 8 bytes, with a value for it or a condition on it.
type Word struct {
	Region       *Region
	Offset, Size int
	// Cond has no cu.Flush.
	Cond  cu.WaitCond
	Value uint64
}

// Addr returns where the word lies.
func (w *Word) Addr() uint64 { return uint64(w.Region.Addr) + uint64(w.Offset) }

// Load returns the word's value now.
func (w *Word) Load() uint64 { return w.Region.Block.Load(w.Offset, w.Size) }

// Holds reports whether the condition is met now.
func (w *Word) Holds() bool { return w.HoldsFor(w.Load()) }

// HoldsFor reports whether a value of the word meets the condition.
func (w *Word) HoldsFor(bits uint64) bool {
	if w.Size == 4 {
		return w.Cond.Holds32(uint32(bits), uint32(w.Value))
	}
	return w.Cond.Holds64(bits, w.Value)
}
