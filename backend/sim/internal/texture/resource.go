package texture

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
	"github.com/cutwin/cutwin/cu"
)

// Resource is what a texture reads: an [Array], [Mipmap], [Linear] or [Pitched].
type Resource interface {
	open(array.Attrs) (source, error)
}

// Array is a plain array, or one level of a mipmapped one.
type Array struct{ Level *array.Level }

// Mipmap is a mipmapped array.
type Mipmap struct{ Array *array.Array }

// Memory is texels at an address, which is byte Offset of Block.
type Memory struct {
	Ptr      cu.DevicePtr
	Block    *memory.Block
	Offset   int
	Format   cu.ArrayFormat
	Channels int
}

// Linear is one row of texels in memory.
type Linear struct {
	Memory
	Bytes int
}

// Pitched is rows of Width texels that start Pitch bytes apart.
type Pitched struct {
	Memory
	Width, Height, Pitch int
}

// source is a resource as a texture sees it.
type source struct {
	geometry array.Geometry
	stored   cu.ArrayFormat
	channels int
	images   []image
	// Layers count faces in a cubemap.
	firstLayer, layers int
	mipmapped          bool
	// unaddressed is for linear memory, which ignores address and filter modes.
	unaddressed bool
	// offset is where memory starts in its block.
	offset   int
	watch    Watcher
	watchAll func(base int, offsets []uint32, n int)
}

// image is one level: of an array, or else rows in memory.
type image struct {
	size  [3]int // texels in one layer
	level *array.Level
	rows  *array.Window
	pitch int
}

// at returns the element at byte x, or nil if it is not resident.
func (im *image) at(x, y, z int) []byte {
	if im.level == nil {
		return im.rows.At(y*im.pitch+x, false)
	}
	return im.level.Peek(x, y, z)
}

func imageOf(l *array.Level) image {
	s := l.Desc().Texels()
	return image{size: [3]int{s.Width, s.Height, s.Depth}, level: l}
}

func sourceOf(l *array.Level) source {
	d := l.Desc()
	return source{geometry: l.Geometry(), stored: d.Format, channels: d.Channels, images: []image{imageOf(l)}, layers: d.Layers()}
}

func (r Array) open(array.Attrs) (source, error) { return sourceOf(r.Level), nil }

func (r Mipmap) open(array.Attrs) (src source, err error) {
	for i := range r.Array.Levels() {
		l, err := r.Array.Level(i)
		switch {
		case err != nil:
			return source{}, err
		case i == 0:
			src = sourceOf(l)
		default:
			src.images = append(src.images, imageOf(l))
		}
	}
	src.mipmapped = true
	return src, nil
}

func (m Memory) check(attr array.Attrs) error {
	if align := uint64(attr(cu.AttrTextureAlignment)); align != 0 && uint64(m.Ptr)%align != 0 {
		return array.Invalid("Ptr is %v; it must be a multiple of %d (%v)", m.Ptr, align, cu.AttrTextureAlignment)
	}
	return array.CheckMemoryFormat(m.Format, m.Channels)
}

func (m Memory) source(g array.Geometry, width, height, pitch int) (source, error) {
	bytes := (height-1)*pitch + width*m.Format.ElementBytes(m.Channels)
	if left := m.Block.Size() - m.Offset; bytes > left {
		return source{}, array.Invalid("the texels span %d bytes; they must fit in the %d that the allocation has from %v", bytes, left, m.Ptr)
	}
	im := image{size: [3]int{width, height, 1}, rows: array.NewWindow(m.Block, m.Offset, bytes), pitch: pitch}
	return source{
		geometry: g, stored: m.Format, channels: m.Channels, images: []image{im}, layers: 1, unaddressed: g == array.Plain1D,
		offset: m.Offset,
	}, nil
}

func (r Linear) open(attr array.Attrs) (source, error) {
	if err := r.check(attr); err != nil {
		return source{}, err
	}
	width := r.Bytes / r.Format.ElementBytes(r.Channels)
	if err := array.CheckRange("the number of texels in Bytes", width, 1, attr.MaxLinearTexels(r.Format, r.Channels)); err != nil {
		return source{}, err
	}
	return r.source(array.Plain1D, width, 1, 0)
}

func (r Pitched) open(attr array.Attrs) (source, error) {
	err := cmp.Or(
		r.check(attr),
		attr.CheckLimit("Width", r.Width, cu.AttrMaxTexture2DLinearWidth),
		attr.CheckLimit("Height", r.Height, cu.AttrMaxTexture2DLinearHeight),
		attr.CheckLimit("Pitch", r.Pitch, cu.AttrMaxTexture2DLinearPitch),
		array.CheckMultiple("Pitch", r.Pitch, attr(cu.AttrTexturePitchAlignment), "the device's texture pitch alignment"),
	)
	if err != nil {
		return source{}, err
	}
	if row := r.Width * r.Format.ElementBytes(r.Channels); r.Pitch < row {
		return source{}, array.Invalid("Pitch is %d; it must be at least the %d bytes of a row", r.Pitch, row)
	}
	return r.source(array.Plain2D, r.Width, r.Height, r.Pitch)
}
