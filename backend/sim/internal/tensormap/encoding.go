package tensormap

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// Field is a field of an encoded map, or a list of them with one for each dimension.
type Field uint8

// The fields. Their values are those of [Map], so the rank is not one less, as it is in PTX, and
// the type has the driver's number.
const (
	FieldPtr Field = iota
	FieldRank
	FieldType
	FieldInterleave
	FieldSwizzle
	FieldFill
	FieldDim
	FieldStride
	FieldBox
	FieldStep
	fieldMode
	fieldL2Promotion
	fieldLower
	fieldUpper
	fieldChannels
	fieldPixels
)

// PtrOffset is where an encoded map has the address of its tensor.
const PtrOffset = 0

// layout places each field. Byte 10 stays 0: CUTLASS and Triton clear a bit of it, to work around
// a fault of some drivers.
var layout = [...]struct{ offset, width, count int }{
	FieldPtr:  {PtrOffset, 8, 1},
	fieldMode: {8, 1, 1}, FieldRank: {9, 1, 1}, FieldType: {11, 1, 1},
	FieldInterleave: {12, 1, 1}, FieldSwizzle: {13, 1, 1}, fieldL2Promotion: {14, 1, 1}, FieldFill: {15, 1, 1},
	FieldDim: {16, 8, MaxRank}, FieldStride: {56, 8, MaxRank - 1}, FieldBox: {88, 2, MaxRank}, FieldStep: {98, 1, MaxRank},
	fieldLower: {104, 2, MaxRank - 2}, fieldUpper: {110, 2, MaxRank - 2}, fieldChannels: {116, 2, 1}, fieldPixels: {118, 2, 1},
}

const sumOffset = Size - crc32.Size

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	zeroSum    = crc32.Checksum(make([]byte, sumOffset), castagnoli)
)

// damage returns how far the checksum is from right. It is 0 for all zeros too, from which a
// kernel may build a map field by field.
func damage(b *cu.TensorMap) uint32 {
	return crc32.Checksum(b[:sumOffset], castagnoli) ^ zeroSum ^ binary.LittleEndian.Uint32(b[sumOffset:])
}

// seal sets the checksum so that the map has that damage.
func seal(b *cu.TensorMap, keep uint32) {
	sum := b[sumOffset:]
	binary.LittleEndian.PutUint32(sum, binary.LittleEndian.Uint32(sum)^damage(b)^keep)
}

func (f Field) bytes(b *cu.TensorMap, index int) []byte {
	at := layout[f]
	return b[at.offset+index*at.width:][:at.width]
}

func (f Field) put(b *cu.TensorMap, values ...int) {
	for i, v := range values {
		var word [8]byte
		binary.LittleEndian.PutUint64(word[:], uint64(v))
		copy(f.bytes(b, i), word[:])
	}
}

func (f Field) get(b *cu.TensorMap, index int) int {
	var word [8]byte
	copy(word[:], f.bytes(b, index))
	return int(binary.LittleEndian.Uint64(word[:]))
}

func (f Field) list(b *cu.TensorMap, into []int) {
	for i := range into {
		into[i] = f.get(b, i)
	}
}

// Encode returns the bytes of a map that [Map.Check] accepts.
func (m *Map) Encode() (b cu.TensorMap) {
	FieldPtr.put(&b, int(m.Ptr))
	fieldMode.put(&b, int(m.Mode))
	FieldRank.put(&b, m.Rank)
	FieldType.put(&b, int(m.Type))
	FieldInterleave.put(&b, int(m.Interleave))
	FieldSwizzle.put(&b, int(m.Swizzle))
	fieldL2Promotion.put(&b, int(m.L2Promotion))
	FieldFill.put(&b, int(m.Fill))
	FieldDim.put(&b, m.Dims[:]...)
	FieldStride.put(&b, m.Strides[:]...)
	FieldBox.put(&b, m.Box[:]...)
	FieldStep.put(&b, m.Steps[:]...)
	fieldLower.put(&b, m.Lower[:]...)
	fieldUpper.put(&b, m.Upper[:]...)
	fieldChannels.put(&b, m.Channels)
	fieldPixels.put(&b, m.Pixels)
	seal(&b, 0)
	return b
}

// Decode returns the map in b. It refuses bytes that were never encoded or have been damaged, and
// a map that [Replace] has left breaking a rule.
func Decode(b *cu.TensorMap) (Map, error) {
	switch {
	case *b == cu.TensorMap{}:
		return Map{}, apierr.Invalid("the tensor map is all zeros: it was never encoded")
	case damage(b) != 0:
		return Map{}, apierr.Invalid("the bytes are no tensor map: they were never encoded, or have been overwritten since")
	}
	m := Map{
		Mode: Mode(fieldMode.get(b, 0)), Type: cu.TensorType(FieldType.get(b, 0)), Rank: FieldRank.get(b, 0), Ptr: cu.DevicePtr(FieldPtr.get(b, 0)),
		Interleave: cu.Interleave(FieldInterleave.get(b, 0)), Swizzle: cu.Swizzle(FieldSwizzle.get(b, 0)),
		L2Promotion: cu.L2Promotion(fieldL2Promotion.get(b, 0)), Fill: cu.TensorFill(FieldFill.get(b, 0)),
		Channels: fieldChannels.get(b, 0), Pixels: fieldPixels.get(b, 0),
	}
	FieldDim.list(b, m.Dims[:])
	FieldStride.list(b, m.Strides[:])
	FieldBox.list(b, m.Box[:])
	FieldStep.list(b, m.Steps[:])
	for i := range m.Lower {
		m.Lower[i], m.Upper[i] = int(int16(fieldLower.get(b, i))), int(int16(fieldUpper.get(b, i)))
	}
	return m, m.Check()
}

// Replace changes one field in place, as tensormap.replace does; index picks from a list. The rules
// are left to [Decode], since a map breaks them between the changes of two fields. Damage stays.
func Replace(b *cu.TensorMap, field Field, index int, value uint64) error {
	at := layout[field]
	if index < 0 || index >= at.count {
		return apierr.Invalid("the index is %d; it must be from 0 to %d", index, at.count-1)
	}
	if at.width < 8 {
		value = min(value, 1<<(8*at.width)-1) // so that too much stays too much
	}
	before := damage(b)
	var word [8]byte
	binary.LittleEndian.PutUint64(word[:], value)
	copy(field.bytes(b, index), word[:])
	seal(b, before)
	return nil
}

// Move returns b for a tensor at another address.
func Move(b cu.TensorMap, ptr cu.DevicePtr) (cu.TensorMap, error) {
	m, err := Decode(&b)
	if err == nil {
		err = m.CheckAddress(ptr)
	}
	if err != nil {
		return cu.TensorMap{}, err
	}
	m.Ptr = ptr
	return m.Encode(), nil
}

// Encode returns the bytes of a descriptor that [New] accepts.
func Encode(desc cu.TensorDesc) (cu.TensorMap, error) {
	m, err := New(desc)
	if err != nil {
		return cu.TensorMap{}, err
	}
	return m.Encode(), nil
}

// Encoder returns the name of the driver's function for such a box.
func Encoder(box cu.TensorBox) string {
	switch box.(type) {
	case cu.Im2colBox:
		return "cuTensorMapEncodeIm2col"
	case cu.Im2colWideBox:
		return "cuTensorMapEncodeIm2colWide"
	default:
		return "cuTensorMapEncodeTiled"
	}
}
