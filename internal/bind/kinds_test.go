package bind_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
	"github.com/cutwin/cutwin/internal/bind/kinds"
)

var one = cu.LaunchConfig{Grid: cu.Dim3{X: 1}, Block: cu.Dim3{X: 1}}

func load(t *testing.T) (*kinds.Kinds, cu.Stream) {
	t.Helper()
	gpu := cutest.Open(t)
	k, err := kinds.LoadKinds(gpu)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, k.Close()) })
	return k, gpu.DefaultStream()
}

func holding[T any](t *testing.T, s cu.Stream, values ...T) *cu.Buffer[T] {
	t.Helper()
	b, err := cu.Alloc[T](s.Context(), len(values))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, b.Close()) })
	require.NoError(t, b.Upload(t.Context(), s, values))
	return b
}

// gives holds what launch leaves in a buffer of zeros to want.
func gives[T any](t *testing.T, s cu.Stream, launch func(out *cu.Buffer[T]) error, want ...T) {
	t.Helper()
	got := make([]T, len(want))
	out := holding(t, s, got...)
	require.NoError(t, launch(out))
	require.NoError(t, out.Download(t.Context(), s, got))
	assert.Equal(t, want, got)
}

type (
	ints   = *cu.Buffer[int32]
	floats = *cu.Buffer[float32]
)

func TestNumbersArrive(t *testing.T) {
	k, s := load(t)
	require.NoError(t, k.Vars.Weights.Upload(t.Context(), s, []float32{10, 0, 0, 0}))
	gives(t, s, func(y floats) error { return k.Saxpy(s, one, 1, 2, holding[float32](t, s, 3), y) }, 60)
	gives(t, s, func(out *cu.Buffer[float64]) error {
		return k.Scalars(s, one, out, true, -2, 65535, -1<<40, 1<<63, 0.5, kinds.ModeFast)
	}, 1, -2, 65535, -1<<40, 1<<63, 0.5, 7)
	pair := holding(t, s, [2]half.Float16{half.F16(1.0), half.F16(-0.25)})
	gives(t, s, func(out floats) error {
		return k.Halves(s, one, out, half.F16(1.5), half.BF16(float32(1<<20)), pair, [4]float32{1, 2, 3, 4})
	}, 1.5, 1<<20, -0.25, 4)
	gives(t, s, func(out *cu.Buffer[complex128]) error { return k.Complexes(s, one, out, 1+2i, [2]float32{3, 4}) }, 2+3i)
	gives(t, s, func(out ints) error { return k.CloseKernel(s, one, out, 1, 2, 4, 8, 16, 32) }, 63)
}

func TestStructsKeepTheirLayout(t *testing.T) {
	k, s := load(t)
	p := kinds.Particle{Id: 1, Position: [4]float32{2, 0, 0, 9}, Mass: 4, Charge: half.F16(8.0), Grid: [2][3]int16{1: {2: 16}}, Trail: 0xabc}
	moved, got := p, make([]kinds.Particle, 1)
	moved.Position[0] = 31
	out := holding(t, s, got...)
	require.NoError(t, k.MoveParticle(s, one, out, 'x', p))
	for _, b := range []*cu.Buffer[kinds.Particle]{out, k.Vars.FirstParticle} {
		require.NoError(t, b.Download(t.Context(), s, got))
		assert.True(t, got[0] == moved, "%v", got[0]) //nolint:testifylint // unlike Equal, this skips the padding
	}
	gives(t, s, func(out ints) error {
		return k.Awkward(s, one, out, kinds.Packed{Value: [4]byte{1, 1}}, kinds.Either{2}, kinds.Flags{After: 3}, kinds.Empty{}, kinds.TaggedShort{Value: -4})
	}, 257, 2, 3, -4)
}

func TestReferencesAndAnonymousMembers(t *testing.T) {
	k, s := load(t)
	cell := holding(t, s, kinds.Cell{Column: 1, Union: kinds.CellUnion{2}, Step: holding[int32](t, s, 4).Ptr()})
	gives(t, s, func(out ints) error { return k.References(s, one, out, cell, 0) }, 7)
}

func TestANilSpanIsANullPointer(t *testing.T) {
	k, s := load(t)
	data := holding(t, s, make([]int32, 64)...)
	texture, err := s.Context().NewTexture(cu.LinearResource{Ptr: data.Ptr(), Format: cu.FormatInt32, Channels: 1, Bytes: data.Size()}, cu.TextureDesc{}, nil)
	require.NoError(t, err)
	defer texture.Close()
	with := func(optional cu.Span[int32]) func(ints) error {
		return func(out ints) error { return k.Pointers(s, one, out, 0, nil, optional, 0, texture) }
	}
	gives(t, s, with(nil), -1)
	gives(t, s, with(holding[int32](t, s, 5)), 5)
	require.ErrorIs(t, with(ints(nil))(data), cu.ErrInvalidHandle)
}

func TestEachNameIsItsOwnKernel(t *testing.T) {
	k, s := load(t)
	gives(t, s, func(out floats) error { return k.FillFloat2(s, one, out, 1.5) }, 3)
	gives(t, s, func(out *cu.Buffer[uint32]) error { return k.FillUnsignedInt3(s, one, out, 2) }, 6)
	gives(t, s, func(out ints) error { return k.SumIntShort(s, one, out, 1, -3) }, -2)
	gives(t, s, func(out ints) error { return k.LeftSide(s, one, out) }, 1)
	gives(t, s, func(out ints) error { return k.RightSide(s, one, out) }, 2)
	gives(t, s, func(out ints) error { return k.Hidden(s, one, out) }, 3)
	assert.Equal(t, []string{"_Z5twicePii", "_Z5twicePfi"}, []string{k.Funcs.TwiceInt.Name(), k.Funcs.TwiceFloat.Name()})
}

func TestGlobalRefusesAnotherSize(t *testing.T) {
	k, s := load(t)
	_, err := cu.Global[[3]float32](s.Context(), k.Module, "weights")
	require.ErrorContains(t, err, `"weights" has 16 bytes, and an element has 12`)
	_, err = cu.Global[float32](s.Context(), k.Module, "absent")
	require.ErrorIs(t, err, cu.ErrNotFound)
}
