// Package memory is the simulator's memory: the bytes behind an allocation, and
// the map from addresses to allocations.
package memory

import (
	"encoding/binary"
	"math/bits"
	"sync"
	"sync/atomic"
	"unsafe"
)

const (
	// Poison fills new memory. It reads as a NaN and as a negative number, and
	// ends no wait for a small counter.
	Poison uint32 = 0xFFF5A5A5
	// Align is the alignment of every allocation.
	Align = 512

	chunkSize = 1 << 20
	pageSize  = 4096
	// A block is given a slab if it is no larger than this, or than so many times its first write.
	smallSlab, slabsPerWrite = 32 << 20, 4
)

// Block is the bytes of one allocation. Callers check offsets.
type Block struct {
	size int
	// flat is set for host memory, which is all in one piece.
	flat []byte
	// parts is set for a view of other blocks.
	parts []part

	mu     sync.Mutex // guards chunks: a kernel's workers back them in parallel
	chunks []chunk    // nil until the first touch
	// slab, if set, is where the chunks' data lies, and the first so many of them have it.
	slab   []byte
	backed int
	placed bool    // it is too late for one
	idle   int     // the slab's bytes that no chunk has, which the budget counts apart
	budget *Budget // which has been charged with the chunks' data, or nil
	// backing is set once other processes can have the bytes, which until a Reset are shared.
	backing Backing
	shared  []byte
}

// chunk has no data for as long as it holds one repeated word.
type chunk struct {
	data []byte
	word uint32
	// stale is set while readers may have a blank for it.
	stale *atomic.Bool
}

// NewDevice returns poisoned memory that costs nothing until it is written.
func NewDevice(size int) *Block { return &Block{size: size} }

// NewPinned returns poisoned memory that the CPU can use directly, or nil if the
// machine has no room for it.
func (u *Budget) NewPinned(size int) *Block {
	align := Align
	if size >= pageSize {
		align = pageSize
	}
	// The slack also keeps the next allocation from starting where this one ends.
	raw := u.make(size + align)
	if raw == nil {
		return nil
	}
	skip := -int(uintptr(unsafe.Pointer(&raw[0]))) & (align - 1)
	b := Wrap(raw[skip:][:size:size])
	repeat(b.flat, Poison)
	return b
}

// Wrap returns a block that is the given memory.
func Wrap(mem []byte) *Block { return &Block{size: len(mem), flat: mem} }

// Detach makes a block from [Wrap] let go of its memory, and hold zeros.
func (b *Block) Detach() { b.flat = make([]byte, b.size) }

// Size returns the number of bytes.
func (b *Block) Size() int { return b.size }

// Flat returns host memory's bytes, and nil for device memory.
func (b *Block) Flat() []byte { return b.flat }

// Addr returns where host memory lies in the process.
func (b *Block) Addr() uint64 { return uint64(uintptr(unsafe.Pointer(unsafe.SliceData(b.flat)))) }

// Span returns the largest piece around off that is one slice, and its offset.
func (b *Block) Span(off int) (start int, data []byte) {
	if b.flat != nil {
		return 0, b.flat
	}
	return off &^ (chunkSize - 1), b.back(off/chunkSize, true)
}

// Widen returns the bytes from the block's start on that have been touched, if they are one slice and include off.
func (b *Block) Widen(off int) []byte {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.slab != nil && b.backed < len(b.chunks) && b.chunks[b.backed].data != nil {
		b.backed++
	}
	if n := min(b.backed*chunkSize, len(b.slab)); off < n {
		return b.slab[:n]
	}
	return nil
}

// expect is told of a write of n bytes. A kernel's gathers are quickest in a slab, but one costs as if all of it were touched.
func (b *Block) expect(n int) {
	if b.size <= chunkSize || b.flat != nil || b.parts != nil || b.size > max(smallSlab, slabsPerWrite*n) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.placed && b.shared == nil && b.budget.fits(b.size, n) {
		b.placed, b.slab = true, b.budget.makeAligned(b.size)
		b.setIdle(len(b.slab))
	}
}

func (b *Block) chunkLen(i int) int { return min(chunkSize, b.size-i*chunkSize) }

// chunk needs b.mu.
func (b *Block) chunk(i int) *chunk {
	if b.chunks == nil {
		b.chunks = make([]chunk, (b.size+chunkSize-1)/chunkSize)
		for j := range b.chunks {
			b.chunks[j].word = Poison
		}
	}
	return &b.chunks[i]
}

// back gives chunk i its data. Without keep, the caller overwrites all of it.
func (b *Block) back(i int, keep bool) []byte {
	if b.parts != nil {
		home, off := b.home(i * chunkSize)
		return home.back(off/chunkSize, keep)
	}
	b.expect(0)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shared != nil {
		return b.backShared(i)
	}
	c := b.chunk(i)
	if c.data == nil {
		data, ok := b.budget.take(b.chunkLen(i), b.slab[min(i*chunkSize, len(b.slab)):])
		if !ok {
			return data
		}
		c.recall()
		c.data, b.placed = data, true
		b.setIdle(max(b.idle-len(data), 0))
		if keep {
			repeat(c.data, c.word)
		}
	}
	return c.data
}

// peek returns the n bytes at off, which lie in one chunk, or else the word that
// repeats from there.
func (b *Block) peek(off, n int) (data []byte, word uint32) {
	if b.flat != nil {
		return b.flat[off:][:n], 0
	}
	b, off = b.home(off)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.shared != nil {
		return b.backShared(off / chunkSize)[off%chunkSize:][:n], 0
	}
	c := b.chunk(off / chunkSize)
	if c.data == nil {
		return nil, bits.RotateLeft32(c.word, -8*off)
	}
	return c.data[off%chunkSize:][:n], 0
}

// target returns the n bytes at off, which lie in one chunk, to be overwritten.
func (b *Block) target(off, n int) []byte {
	if b.flat != nil {
		return b.flat[off:][:n]
	}
	i := off / chunkSize
	return b.back(i, n < b.chunkLen(i))[off%chunkSize:][:n]
}

// run returns how many of the n bytes at off lie in one chunk.
func (b *Block) run(off, n int) int {
	if b.flat != nil {
		return n
	}
	return min(n, chunkSize-off%chunkSize)
}

// Fill repeats word, lowest byte first, over the n bytes at off.
func (b *Block) Fill(off, n int, word uint32) {
	for n > 0 {
		k := b.run(off, n)
		switch {
		case b.fillUnbacked(off, k, word):
		case k <= 8:
			var small [8]byte
			repeat(small[:k], word)
			move(b.target(off, k), small[:k])
		default:
			repeat(b.target(off, k), word)
		}
		off, n, word = off+k, n-k, bits.RotateLeft32(word, -8*k)
	}
}

// fillUnbacked fills a whole chunk that has no data, so that clearing 80 GB does
// not take 80 GB.
func (b *Block) fillUnbacked(off, n int, word uint32) bool {
	if b.flat != nil || n != b.chunkLen(off/chunkSize) {
		return false
	}
	b, off = b.home(off)
	b.mu.Lock()
	defer b.mu.Unlock()
	c := b.chunk(off / chunkSize)
	c.recall()
	c.word = word
	return c.data == nil && b.shared == nil
}

// Copy copies n bytes between blocks.
func Copy(dst *Block, dstOff int, src *Block, srcOff, n int) {
	for n > 0 {
		k := src.run(srcOff, dst.run(dstOff, n))
		if data, word := src.peek(srcOff, k); data != nil {
			dst.expect(n)
			move(dst.target(dstOff, k), data)
		} else {
			dst.Fill(dstOff, k, word)
		}
		dstOff, srcOff, n = dstOff+k, srcOff+k, n-k
	}
}

// Load reads the aligned word of 4 or 8 bytes at off.
func (b *Block) Load(off, size int) uint64 {
	data, word := b.peek(off, size)
	if data == nil {
		return (uint64(word)<<32 | uint64(word)) >> (64 - 8*size)
	}
	return load(data)
}

// Store writes the aligned word of 4 or 8 bytes at off.
func (b *Block) Store(off, size int, v uint64) { store(b.target(off, size), v) }

// move is copy, but atomic for one aligned word: the CPU may be polling it.
func move(dst, src []byte) {
	if len(dst) != 4 && len(dst) != 8 {
		copy(dst, src)
		return
	}
	store(dst, load(src))
}

func aligned(word []byte) bool { return uintptr(unsafe.Pointer(&word[0]))%uintptr(len(word)) == 0 }

func load(word []byte) uint64 {
	switch {
	case !aligned(word):
		var whole [8]byte
		copy(whole[:], word)
		return binary.LittleEndian.Uint64(whole[:])
	case len(word) == 4:
		return uint64(atomic.LoadUint32((*uint32)(unsafe.Pointer(&word[0]))))
	default:
		return atomic.LoadUint64((*uint64)(unsafe.Pointer(&word[0])))
	}
}

func store(word []byte, v uint64) {
	switch {
	case !aligned(word):
		var whole [8]byte
		binary.LittleEndian.PutUint64(whole[:], v)
		copy(word, whole[:])
	case len(word) == 4:
		atomic.StoreUint32((*uint32)(unsafe.Pointer(&word[0])), uint32(v))
	default:
		atomic.StoreUint64((*uint64)(unsafe.Pointer(&word[0])), v)
	}
}

func repeat(dst []byte, word uint32) {
	var first [4]byte
	binary.LittleEndian.PutUint32(first[:], word)
	// The source stays small enough for the first-level cache.
	for n := copy(dst, first[:]); n < len(dst); {
		n += copy(dst[n:], dst[:min(n, 16<<10)])
	}
}
