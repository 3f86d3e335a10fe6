// Package array is the simulator's CUDA arrays: their rules, their texels, the
// mapping of sparse ones onto tile pools, and copies.
//
// Any number of goroutines may read texels, and write distinct ones. Applying a
// [Mapping] must not overlap with either.
package array

import (
	"cmp"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/cu"
)

// SampleReach is how far into a mipmapped array a card's texture unit reads.
const SampleReach = 4 << 30

// Array is a CUDA array or mipmapped array. It costs nothing until it is used.
type Array struct {
	desc      cu.ArrayDesc
	mipmapped bool
	// singleTail says that the layers of a sparse array share their mip tail.
	singleTail bool
	levels     []Level
	bytes      int // of all levels, row after row

	// whole is the memory of an array that is not sparse. It is nil before Own,
	// or while one with deferred mapping is unmapped.
	whole *Window
	// sparse is nil for other arrays.
	sparse *tileMap

	updates sync.Mutex
}

// New checks a descriptor and returns an array with one level.
func New(desc cu.ArrayDesc, attr Attrs) (*Array, error) { return create(desc, 1, false, attr) }

// NewMipmapped checks a descriptor and returns a mipmapped array. As on a card,
// the number of levels is clamped.
func NewMipmapped(desc cu.ArrayDesc, levels int, attr Attrs) (*Array, error) {
	return create(desc, min(max(levels, 1), desc.MaxLevels()), true, attr)
}

func create(desc cu.ArrayDesc, levels int, mipmapped bool, attr Attrs) (*Array, error) {
	err := cmp.Or(CheckFormat(desc.Format, desc.Channels), checkFlags(desc, attr), checkCube(desc), checkExtents(desc, mipmapped, attr))
	if err != nil {
		return nil, err
	}
	a := &Array{desc: desc, mipmapped: mipmapped, singleTail: !mipmapped, levels: make([]Level, levels)}
	for i := range a.levels {
		d := desc.Level(i)
		e := d.Extent()
		a.levels[i] = Level{array: a, desc: d, extent: e, start: a.bytes}
		a.bytes += e.Width * e.Height * e.Depth
	}
	if desc.Flags&cu.ArraySparse != 0 {
		a.sparse = newTileMap(a)
	}
	return a, nil
}

// ShareTail gives all layers of a new sparse mipmap one mip tail.
func (a *Array) ShareTail() {
	if a.sparse != nil {
		a.singleTail = true
		a.sparse = newTileMap(a)
	}
}

// Own gives an array that is not mapped its memory, of [Array.OwnBytes].
func (a *Array) Own(block *memory.Block) { a.whole = NewWindow(block, 0, a.bytes) }

// Forget drops what the array remembers of its blocks' bytes, which would keep them alive.
func (a *Array) Forget() {
	if a.whole != nil {
		a.whole.spans.Store(nil)
	}
	if a.sparse != nil {
		for _, t := range a.sparse.tiles {
			if t != nil {
				t.span.last.Store(nil)
			}
		}
	}
}

func (a *Array) deferred() bool { return a.desc.Flags&cu.ArrayDeferredMapping != 0 }

// Desc returns the descriptor of level 0.
func (a *Array) Desc() cu.ArrayDesc { return a.desc }

// Levels returns the number of levels.
func (a *Array) Levels() int { return len(a.levels) }

// Level returns a level, the same one each time. A plain array is its level 0.
func (a *Array) Level(level int) (*Level, error) {
	if err := CheckRange("the level", level, 0, len(a.levels)-1); err != nil {
		return nil, err
	}
	return &a.levels[level], nil
}

// Bytes returns the size of the array's layout: its levels, their planes or layers,
// and their rows, one after another with no gaps. The layout gives each byte an
// offset that does not depend on where, or whether, it is mapped.
func (a *Array) Bytes() int { return a.bytes }

// OwnBytes returns the device memory that creating the array takes: none if it
// gets its memory by mapping.
func (a *Array) OwnBytes() int {
	if a.sparse != nil || a.deferred() {
		return 0
	}
	return a.bytes
}

// PastReach reports whether the array is mipmapped and has texels 4 GiB or more
// from its start, which sample as zero on a card and here.
func (a *Array) PastReach() bool { return a.mipmapped && a.bytes > SampleReach }

// Requirements returns the pool memory that an array with deferred mapping needs.
func (a *Array) Requirements() (bytes, alignment int, err error) {
	if !a.deferred() {
		return 0, 0, Invalid("the array's Flags must have %v", cu.ArrayDeferredMapping)
	}
	return wholeTiles(a.bytes), cu.TileBytes, nil
}

// Sparse returns the properties of a sparse array.
func (a *Array) Sparse() (cu.SparseProperties, error) {
	if a.sparse == nil {
		return cu.SparseProperties{}, Invalid("the array's Flags must have %v", cu.ArraySparse)
	}
	return a.sparse.Sparse, nil
}

// Uses reports whether any of the array is mapped onto a pool.
func (a *Array) Uses(pool *memory.Block) bool {
	if a.sparse != nil {
		return a.sparse.pools[pool] > 0
	}
	return a.whole != nil && a.whole.block == pool
}

// Level is one level of an array, with all its layers. A place in it is a byte x
// of a row y of texels or compressed blocks, in a plane or layer z.
type Level struct {
	array  *Array
	desc   cu.ArrayDesc
	extent cu.Extent
	start  int // in the array's layout
	tiles  levelTiles
}

// Array returns the array that the level is part of.
func (l *Level) Array() *Array { return l.array }

// Desc returns the level's descriptor.
func (l *Level) Desc() cu.ArrayDesc { return l.desc }

// Geometry returns the array's shape.
func (l *Level) Geometry() Geometry { return geometryOf(l.desc) }

// Extent returns the bounds of x, y and z.
func (l *Level) Extent() cu.Extent { return l.extent }

// Updates returns the lock that makes a read, change and write of the array atomic.
func (l *Level) Updates() *sync.Mutex { return &l.array.updates }

// Offset returns where a place lies in the array's layout. See [Array.Bytes].
func (l *Level) Offset(x, y, z int) int { return l.start + z*l.SlicePitch() + y*l.RowPitch() + x }

// RowPitch returns the bytes from row to row in the array's layout.
func (l *Level) RowPitch() int { return l.extent.Width }

// SlicePitch returns the bytes from plane to plane, or layer to layer, in the array's layout.
func (l *Level) SlicePitch() int { return l.extent.Width * l.extent.Height }

// At returns the memory from a place inside the level, or nil if it is not mapped.
// The slice holds at least the rest of that element. Up to the next multiple of 64
// in x, whatever else it holds is the rest of the row.
func (l *Level) At(x, y, z int) []byte { return l.at(x, y, z, true) }

// Peek is At for reading at once, which leaves untouched memory so.
func (l *Level) Peek(x, y, z int) []byte { return l.at(x, y, z, false) }

func (l *Level) at(x, y, z int, write bool) []byte {
	a := l.array
	switch {
	case a.sparse != nil:
		number, off := a.sparse.find(l, x, y, z)
		if t := a.sparse.tiles[number]; t != nil {
			return t.span.at(t.pool, t.offset+off, write)[:cu.TileBytes-off]
		}
	case a.whole != nil:
		return a.whole.At(l.Offset(x, y, z), write)
	}
	return nil
}

// Whole returns the memory of the array's layout, if that is one piece of under 2 GiB, all mapped and in reach.
func (l *Level) Whole() *Window {
	if a := l.array; a.sparse == nil && a.whole != nil && a.whole.size < 1<<31 && !a.PastReach() {
		return a.whole
	}
	return nil
}

// InReach reports whether a texture unit reads the place. See [Array.PastReach].
func (l *Level) InReach(x, y, z int) bool {
	return !l.array.PastReach() || l.Offset(x, y, z) < SampleReach
}

func ceilDiv(n, by int) int { return (n + by - 1) / by }

func wholeTiles(bytes int) int { return ceilDiv(bytes, cu.TileBytes) * cu.TileBytes }
