package memory

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func repeated(word uint32, n int) []byte {
	return bytes.Repeat(binary.LittleEndian.AppendUint32(nil, word), n/4+1)[:n]
}

// Offsets gather at the edges of chunks, where a block changes how it holds its bytes.
func TestBlocksActLikePlainBytes(t *testing.T) {
	const size = 2*chunkSize + 21
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		edge := func() int {
			at := []int{0, chunkSize, 2 * chunkSize, size}[rng.IntN(4)]
			return min(size, max(0, at+rng.IntN(2)*(rng.IntN(19)-9)))
		}
		blocks := []*Block{NewDevice(size), NewDevice(size), MachineBudget().NewPinned(size)}
		models := [][]byte{repeated(Poison, size), repeated(Poison, size), repeated(Poison, size)}
		for range 12 {
			to, a, b := rng.IntN(3), edge(), edge()
			off, n := min(a, b), max(a, b)-min(a, b)
			switch rng.IntN(4) {
			case 0:
				word := rng.Uint32()
				blocks[to].Fill(off, n, word)
				copy(models[to][off:], repeated(word, n))
			case 1:
				off, v := min(off, size-8)&^7, rng.Uint64()
				require.Equal(t, binary.LittleEndian.Uint64(models[to][off:]), blocks[to].Load(off, 8))
				require.EqualValues(t, binary.LittleEndian.Uint32(models[to][off+4:]), blocks[to].Load(off+4, 4))
				blocks[to].Store(off, 8, v)
				binary.LittleEndian.PutUint64(models[to][off:], v)
			default:
				from, fromOff := (to+1+rng.IntN(2))%3, min(edge(), size-n)
				Copy(blocks[to], off, blocks[from], fromOff, n)
				copy(models[to][off:], models[from][fromOff:][:n])
			}
		}
		for i, block := range blocks {
			got := make([]byte, size)
			Copy(Wrap(got), 0, block, 0, size)
			require.True(t, bytes.Equal(models[i], got), "seed %d, block %d", seed, i)
			require.True(t, bytes.HasPrefix(got, block.Widen(0)), "seed %d, block %d", seed, i)
		}
	}
}

func TestOnlyTouchedChunksTakeMemory(t *testing.T) {
	const size = 1 << 30
	src, dst := NewDevice(size), NewDevice(size)
	src.Fill(0, size, 7)
	src.Store(5*chunkSize, 4, 9)
	Copy(dst, 0, src, 0, size)
	assert.EqualValues(t, 7, dst.Load(size-4, 4))
	for i, c := range dst.chunks {
		require.Equal(t, i == 5, c.data != nil, "chunk %d", i)
	}
}

func TestSpanIsTheMemoryItself(t *testing.T) {
	b := NewDevice(chunkSize + 8)
	start, data := b.Span(chunkSize + 5)
	assert.Equal(t, chunkSize, start)
	require.Equal(t, repeated(Poison, 8), data)
	binary.LittleEndian.PutUint32(data[4:], 3)
	assert.EqualValues(t, 3, b.Load(chunkSize+4, 4))
}

func TestPinnedMemoryIsAligned(t *testing.T) {
	for size, align := range map[int]uint64{1: Align, 1000: Align, pageSize + 1: pageSize} {
		b := MachineBudget().NewPinned(size)
		assert.Zero(t, b.Addr()%align, size)
		assert.Equal(t, size, cap(b.Flat()))
		assert.False(t, IsDeviceAddr(b.Addr()))
	}
}

func TestTouchedChunksWidenToOneSlice(t *testing.T) {
	b := NewDevice(4 * chunkSize)
	for _, chunk := range []int{1, 0, 3} {
		b.Store(chunk*chunkSize, 4, 7)
	}
	assert.Len(t, b.Widen(chunkSize), 2*chunkSize)
	assert.Nil(t, b.Widen(3*chunkSize))
	b.Widen(0)[chunkSize] = 9
	assert.EqualValues(t, 9, b.Load(chunkSize, 4))
	b.Reset()
	assert.Nil(t, b.Widen(0))

	sparse := NewDevice(2 * smallSlab)
	sparse.Store(0, 4, 7)
	assert.Nil(t, sparse.Widen(0))
}

func TestUntouchedSlabsAreBoundedTogether(t *testing.T) {
	const size = 4 * chunkSize
	u := NewBudget(2 * size)
	touched := func() *Block {
		b := u.NewBlock(size)
		b.Store(0, 4, 7)
		return b
	}
	first, second := touched(), touched()
	require.NotNil(t, second.Widen(0))
	assert.Nil(t, touched().Widen(0))
	first.Release()
	second.Reset()
	assert.NotNil(t, touched().Widen(0))
}
