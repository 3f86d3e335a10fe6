// Package blas is typed linear algebra on a [cu.Stream]. On a card it calls NVIDIA's cuBLAS, which it
// loads at run time. On the simulator each call is an operation whose reads and writes the checks see.
//
//	h, err := blas.New(stream)
//	...
//	err = blas.Gemm(h, 1, blas.RowMajor(x, m, k), blas.RowMajor(w, n, k).T(), 0, blas.RowMajor(y, m, n))
//
// Every call returns at once, runs in the order of its stream, and can be captured. Operands that do not
// fit their memory or each other are [cu.ErrInvalidValue] on both backends, and nothing is submitted.
package blas

import (
	"errors"
	"fmt"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
	"github.com/cutwin/cutwin/internal/foreign"
)

// Number is an element that every routine takes.
type Number interface {
	float32 | float64 | complex64 | complex128
}

// Float is a [Number] or a half, on which arithmetic is done in float32.
type Float interface {
	Number | half.Float16 | half.BFloat16
}

// Element is a [Float], or an integer of [Gemm].
type Element interface{ Float | int8 | int32 }

// Scalar is a factor such as alpha. It is rounded to the type that the routine computes in. An
// imaginary part where that is real, or a fraction where it is an integer, is [cu.ErrInvalidValue].
type Scalar interface{ int | int32 | Number }

// ErrNoLibrary is the cause when [New] finds no working cuBLAS for a card.
var ErrNoLibrary = errors.New("no working libcublas was found")

// Handle submits to one stream. Any goroutine may use it.
type Handle struct {
	stream cu.Stream
	// One of these two is set.
	queue foreign.Queue
	card  *card

	mu     sync.Mutex
	closed bool
}

// New returns a handle for a stream of either backend. Make it before a capture begins.
//
// For a card it loads the first libcublas of CUDA 13 or 12 that works: under $CUDA_HOME, $CUDA_PATH or $CONDA_PREFIX,
// on the loader's path, or under /usr/local/cuda. With none it fails with [ErrNoLibrary], and says what it tried.
func New(s cu.Stream) (*Handle, error) {
	const op = "blas.New"
	h := &Handle{stream: s}
	var lender foreign.Lender
	switch {
	case s == nil:
		return nil, errorf(op, cu.ErrInvalidHandle, "the stream is nil")
	case s.As(&h.queue):
		return h, nil
	case !s.As(&lender):
		return nil, errorf(op, cu.ErrNotSupported, "the stream is a %T, which is of neither the simulator nor the nvidia backend", s)
	}
	var err error
	if h.card, err = openCard(op, lender); err != nil {
		return nil, err
	}
	return h, nil
}

// Close frees what cuBLAS holds for the handle, for which a card waits for all its work. Close
// a graph that has the handle's calls first. A second call does nothing.
func (h *Handle) Close() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return nil
	}
	if h.closed = true; h.card == nil {
		return nil
	}
	return h.card.close(h.stream.Context())
}

func errorf(op string, code cu.Result, format string, args ...any) error {
	return &cu.Error{Op: op, Code: code, Detail: fmt.Sprintf(format, args...)}
}
