package tensormap

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
)

var (
	widest = cu.TensorDesc{
		Type: cu.TensorFloat16, Ptr: 1<<47 - 16, Dims: []int{1 << 32, 2, 3, 4, 5}, Strides: []int{16, 32, 48, 1<<40 - 16},
		Box: cu.TiledBox{Size: []int{64, 256, 1, 2, 3}}, Steps: []int{1, 8, 2, 3, 4},
		Swizzle: cu.Swizzle128, L2Promotion: cu.L2Promotion256, Fill: cu.TensorFillNaN,
	}
	images = cu.TensorDesc{
		Type: cu.TensorUint8, Ptr: 4096, Dims: []int{256, 40, 2}, Strides: []int{256, 10240},
		Box: cu.Im2colBox{Lower: []int{-32768}, Upper: []int{32767}, Channels: 16, Pixels: 1024}, Interleave: cu.Interleave16,
	}
	matrix = cu.TensorDesc{Type: cu.TensorFloat32, Ptr: 4096, Dims: []int{20, 12}, Strides: []int{96}, Box: cu.TiledBox{Size: []int{16, 8}}}
)

func encoded(t *testing.T, desc cu.TensorDesc) (Map, cu.TensorMap) {
	t.Helper()
	m, err := New(desc)
	require.NoError(t, err)
	return m, m.Encode()
}

func TestEveryFieldSurvivesEncoding(t *testing.T) {
	for _, desc := range []cu.TensorDesc{widest, images, matrix} {
		want, b := encoded(t, desc)
		got, err := Decode(&b)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func TestAnyFlippedBitIsNoticedEvenAfterAReplacement(t *testing.T) {
	_, good := encoded(t, matrix)
	for bit := range 8 * Size {
		b := good
		b[bit/8] ^= 1 << (bit % 8)
		require.NoError(t, Replace(&b, FieldPtr, 0, 8192))
		_, err := Decode(&b)
		require.ErrorContains(t, err, "no tensor map", "bit %d", bit)
	}
	_, err := Decode(new(cu.TensorMap))
	assert.ErrorContains(t, err, "never encoded")
}

func TestTheBitThatLibrariesClearIsClear(t *testing.T) {
	for _, desc := range []cu.TensorDesc{widest, images} {
		_, b := encoded(t, desc)
		assert.Zero(t, b[10])
	}
}

func TestAKernelCanBuildAMapFromZeros(t *testing.T) {
	var b cu.TensorMap
	for field, values := range map[Field][]uint64{
		FieldPtr: {4096}, FieldRank: {2}, FieldType: {uint64(cu.TensorFloat32)},
		FieldDim: {20, 12}, FieldStride: {96}, FieldBox: {16, 8}, FieldStep: {1, 1, 1, 1, 1},
	} {
		for i, v := range values {
			require.NoError(t, Replace(&b, field, i, v))
		}
	}
	_, want := encoded(t, matrix)
	assert.Equal(t, want, b)

	require.NoError(t, Replace(&b, FieldBox, 1, 1<<16+8))
	_, err := Decode(&b)
	require.ErrorContains(t, err, "the box's size of dimension 1")
	assert.ErrorContains(t, Replace(&b, FieldStride, 4, 16), "from 0 to 3")
}
