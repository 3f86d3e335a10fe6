//go:build cgo

package blas

/*
#include <stdint.h>
#include <string.h>

enum { BLAS_WORDS = 24, BLAS_SCALARS = 2 };

typedef struct {
	uint64_t words[BLAS_WORDS];
	// Each scalar's address becomes the word at its place, unless that is negative.
	int32_t places[BLAS_SCALARS];
	uint64_t scalars[BLAS_SCALARS][2];
} blas_frame;

#define EIGHT(X, i) X(i), X(i + 1), X(i + 2), X(i + 3), X(i + 4), X(i + 5), X(i + 6), X(i + 7)
#define ALL(X) EIGHT(X, 0), EIGHT(X, 8), EIGHT(X, 16)
#define TYPE(i) uint64_t
#define WORD(i) words[i]

// Every parameter is an integer or an address, each of which takes one word on 64-bit Linux, and the caller removes those to spare.
static int32_t blas_call(void *function, blas_frame *f) {
	uint64_t words[BLAS_WORDS];
	_Alignas(16) uint64_t scalars[BLAS_SCALARS][2];
	memcpy(words, f->words, sizeof words);
	memcpy(scalars, f->scalars, sizeof scalars);
	for (int i = 0; i < BLAS_SCALARS; i++)
		if (f->places[i] >= 0) words[f->places[i]] = (uintptr_t)scalars[i];
	int32_t status = ((int32_t (*)(ALL(TYPE)))function)(ALL(WORD));
	f->scalars[0][0] = scalars[0][0];
	return status;
}
*/
import "C"

import (
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/dl"
)

// library is never unloaded.
type library struct {
	handle    unsafe.Pointer
	functions map[string]unsafe.Pointer
}

func load(path string) (*library, error) {
	handle, err := dl.Open(path)
	if err != nil {
		return nil, err
	}
	return &library{handle, map[string]unsafe.Pointer{}}, nil
}

// call passes the address of each scalar in its place, and returns the word that is then at that of the first.
func (l *library) call(symbol string, words []uint64, scalars map[int][]byte) (out uint64, status int32, err error) {
	if l.functions[symbol] == nil {
		if l.functions[symbol] = dl.Find(l.handle, symbol); l.functions[symbol] == nil {
			return 0, 0, errorf(symbol, cu.ErrNotSupported, "the libcublas that was loaded lacks this function")
		}
	}
	f, n := C.blas_frame{places: [...]C.int32_t{-1, -1}}, 0
	for i, word := range words {
		if f.words[i] = C.uint64_t(word); scalars[i] != nil {
			copy(unsafe.Slice((*byte)(unsafe.Pointer(&f.scalars[n])), unsafe.Sizeof(f.scalars[n])), scalars[i])
			f.places[n], n = C.int32_t(i), n+1
		}
	}
	status = int32(C.blas_call(l.functions[symbol], &f))
	return uint64(f.scalars[0][0]), status, nil
}
