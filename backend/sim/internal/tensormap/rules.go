package tensormap

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

const (
	maxDim      = 1 << 32
	maxStride   = 1<<40 - 1
	maxBox      = 256
	maxStep     = 8
	maxChannels = 256
	maxPixels   = 1024
	cornerBits  = 16 // shared by the offsets of one corner
)

// New returns the map of a descriptor that keeps every rule of compute capability 9.0.
func New(desc cu.TensorDesc) (Map, error) {
	m := Map{
		Type: desc.Type, Rank: len(desc.Dims), Ptr: desc.Ptr, Steps: [MaxRank]int{1, 1, 1, 1, 1},
		Interleave: desc.Interleave, Swizzle: desc.Swizzle, L2Promotion: desc.L2Promotion, Fill: desc.Fill,
	}
	switch box := desc.Box.(type) {
	case cu.TiledBox:
		copy(m.Box[:], box.Size)
	case cu.Im2colBox:
		m.Mode, m.Channels, m.Pixels = Im2col, box.Channels, box.Pixels
		copy(m.Lower[:], box.Lower)
		copy(m.Upper[:], box.Upper)
	case cu.Im2colWideBox:
		return Map{}, apierr.New(cu.ErrNotSupported, "a wide im2col map needs compute capability 10.0, which is not simulated")
	}
	if err := desc.CheckLengths(); err != nil {
		return Map{}, err
	}
	copy(m.Dims[:], desc.Dims)
	copy(m.Strides[:], desc.Strides)
	copy(m.Steps[:], desc.Steps)
	return m, m.Check()
}

// Check returns the first rule that m breaks.
func (m *Map) Check() error {
	if err := cmp.Or(m.checkEnums(), m.checkRank()); err != nil {
		return err
	}
	box := m.checkTiled
	if m.Mode == Im2col {
		box = m.checkIm2col
	}
	return cmp.Or(m.CheckAddress(m.Ptr), m.checkTensor(), box(), m.checkRow())
}

func (m *Map) checkEnums() error {
	switch {
	case m.Type >= cu.TensorUint4Align8 && m.Type <= cu.TensorUint6Align16:
		return apierr.Invalid("%v needs compute capability 10.0", m.Type)
	case m.Type.Size() == 0:
		return apierr.Invalid("%v is no type of element", m.Type)
	case m.Interleave < cu.InterleaveNone || m.Interleave > cu.Interleave32:
		return apierr.Invalid("%v is no interleave", m.Interleave)
	case m.Swizzle > cu.Swizzle128 && m.Swizzle.Span() != 0:
		return apierr.Invalid("%v needs compute capability 10.0", m.Swizzle)
	case m.Swizzle != cu.SwizzleNone && m.Swizzle.Span() == 0:
		return apierr.Invalid("%v is no swizzle", m.Swizzle)
	case m.L2Promotion < cu.L2PromotionNone || m.L2Promotion > cu.L2Promotion256:
		return apierr.Invalid("%v is no L2 promotion", m.L2Promotion)
	case m.Fill != cu.TensorFillZero && m.Fill != cu.TensorFillNaN:
		return apierr.Invalid("%v is no fill", m.Fill)
	case m.Fill == cu.TensorFillNaN && m.Type < cu.TensorFloat16:
		return apierr.Invalid("%v has no NaN to fill with", m.Type)
	case m.Interleave == cu.Interleave32 && m.Swizzle != cu.Swizzle32:
		return apierr.Invalid("%v needs %v, not %v", m.Interleave, cu.Swizzle32, m.Swizzle)
	}
	return nil
}

func (m *Map) checkRank() error {
	switch {
	case m.Rank < 1 || m.Rank > MaxRank:
		return apierr.Invalid("the rank is %d; it must be from 1 to %d", m.Rank, MaxRank)
	case m.Rank < 3 && m.Mode == Im2col:
		return apierr.Invalid("the rank is %d; an im2col map needs at least 3", m.Rank)
	case m.Rank < 3 && m.Interleave != cu.InterleaveNone:
		return apierr.Invalid("the rank is %d; %v needs at least 3", m.Rank, m.Interleave)
	}
	return nil
}

// alignment returns what the address and the strides are multiples of.
func (m *Map) alignment() int {
	if m.Interleave == cu.Interleave32 {
		return 32
	}
	return 16
}

// CheckAddress refuses an address that m's tensor cannot have.
func (m *Map) CheckAddress(ptr cu.DevicePtr) error {
	if align := m.alignment(); ptr%cu.DevicePtr(align) != 0 {
		return apierr.Invalid("the tensor's address %v is no multiple of %d", ptr, align)
	}
	return nil
}

func (m *Map) checkTensor() error {
	for i, stride := range m.Strides[:m.Rank-1] {
		if align := m.alignment(); stride%align != 0 {
			return apierr.Invalid("the stride of dimension %d is %d bytes, which is no multiple of %d", i+1, stride, align)
		}
	}
	return cmp.Or(
		within("the size", m.Dims[:m.Rank], 0, 1, maxDim),
		within("the stride", m.Strides[:m.Rank-1], 1, 0, maxStride),
		within("the element stride", m.Steps[:m.Rank], 0, 1, maxStep))
}

func (m *Map) checkTiled() error { return within("the box's size", m.Box[:m.Rank], 0, 1, maxBox) }

func (m *Map) checkIm2col() error {
	n := m.Rank - 2
	limit := 1 << (cornerBits/n - 1)
	if err := cmp.Or(
		within("the lower corner", m.Lower[:n], 1, -limit, limit-1),
		within("the upper corner", m.Upper[:n], 1, -limit, limit-1)); err != nil {
		return err
	}
	for i := range n {
		if m.Dims[i+1]+m.Upper[i] <= m.Lower[i] {
			return apierr.Invalid("the corners %d and %d leave nothing of the %d elements of dimension %d", m.Lower[i], m.Upper[i], m.Dims[i+1], i+1)
		}
	}
	switch {
	case m.Channels < 1 || m.Channels > maxChannels:
		return apierr.Invalid("a pixel has %d channels; it must have 1 to %d", m.Channels, maxChannels)
	case m.Pixels < 1 || m.Pixels > maxPixels:
		return apierr.Invalid("a column has %d pixels; it must have 1 to %d", m.Pixels, maxPixels)
	}
	return nil
}

func (m *Map) checkRow() error {
	switch row, span := m.RowBytes(), m.Swizzle.Span(); {
	case m.Interleave != cu.InterleaveNone:
	case row%16 != 0:
		return apierr.Invalid("a row of the box has %d bytes, which is no multiple of 16", row)
	case span != 0 && row > span:
		return apierr.Invalid("a row of the box has %d bytes, and %v spans only %d", row, m.Swizzle, span)
	}
	return nil
}

// within checks a list whose first value is that of dimension first.
func within(what string, values []int, first, least, most int) error {
	for i, v := range values {
		if v < least || v > most {
			return apierr.Invalid("%s of dimension %d is %d; it must be from %d to %d", what, first+i, v, least, most)
		}
	}
	return nil
}
