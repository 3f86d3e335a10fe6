package syntax

import "sync"

// slabs is what instructions and operands are carved from: there are very many.
type slabs struct {
	instructions slab[Instruction]
	operands     slab[Operand]
	statements   []Statement // of the blocks still being read, innermost last
}

// spareSlabs saves each deferred body from making its own.
var spareSlabs = sync.Pool{New: func() any { return new(slabs) }}

func (s *slabs) rewind() {
	s.instructions.rewind()
	s.operands.rewind()
}

const (
	chunkSize = 128
	// keptChunks bounds what a slab holds for its next use.
	keptChunks = 256
)

type slab[T any] struct {
	chunks [][]T
	next   int // the first of the chunks that is not in use
	chunk  []T
	used   int
}

// carve returns n elements, which may hold anything.
func (s *slab[T]) carve(n int) []T {
	if n > chunkSize {
		return make([]T, n)
	}
	if s.used+n > len(s.chunk) {
		s.refill()
	}
	s.used += n
	return s.chunk[s.used-n : s.used : s.used]
}

func (s *slab[T]) refill() {
	if s.used = 0; s.next < len(s.chunks) {
		s.chunk = s.chunks[s.next]
	} else if s.chunk = make([]T, chunkSize); s.next < keptChunks {
		s.chunks = append(s.chunks, s.chunk)
	}
	s.next++
}

func (s *slab[T]) rewind() { s.next, s.chunk, s.used = 0, nil, 0 }
