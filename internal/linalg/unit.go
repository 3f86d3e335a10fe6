package linalg

import (
	"math/cmplx"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/cutwin/cutwin/internal/simext"
)

// arithmetic is what differs between the four types that routines work in.
type arithmetic[T number] struct {
	typ    Type
	narrow func(complex128) T
	widen  func(T) complex128
	decode func(dst []T, raw []byte, t Type)
	encode func(raw []byte, src []T, t Type)
	// These are gonum's, whose matrices are row-major.
	multiply func(tA, tB blas.Transpose, m, n, k int, alpha T, a []T, lda int, b []T, ldb int, beta T, c []T, ldc int)
	solve    func(s blas.Side, ul blas.Uplo, tA blas.Transpose, d blas.Diag, m, n int, alpha T, a []T, lda int, b []T, ldb int)
}

var (
	impl    gonum.Implementation
	singles = arithmetic[float32]{
		Float32, func(v complex128) float32 { return float32(real(v)) }, func(v float32) complex128 { return complex(float64(v), 0) },
		decodeReal[float32], encodeReal[float32], impl.Sgemm, impl.Strsm,
	}
	doubles = arithmetic[float64]{
		Float64, func(v complex128) float64 { return real(v) }, func(v float64) complex128 { return complex(v, 0) },
		decodeReal[float64], encodeReal[float64], impl.Dgemm, impl.Dtrsm,
	}
	// Only its own type is worked on in complex64, so it converts nothing.
	complexes = arithmetic[complex64]{
		Complex64, func(v complex128) complex64 { return complex64(v) }, func(v complex64) complex128 { return complex128(v) },
		nil, nil, impl.Cgemm, impl.Ctrsm,
	}
	doubleComplexes = arithmetic[complex128]{
		Complex128, func(v complex128) complex128 { return v }, func(v complex128) complex128 { return v },
		func(dst []complex128, raw []byte, _ Type) { convertComplex(dst, as[complex64](raw)) },
		func(raw []byte, src []complex128, _ Type) { convertComplex(as[complex64](raw), src) },
		impl.Zgemm, impl.Ztrsm,
	}
)

// unit runs a routine in one type.
type unit[T number] struct {
	*arithmetic[T]
	*access
}

// calculator is a unit of any type.
type calculator interface {
	axpy(Axpy)
	scal(Scal)
	rot(Rot)
	dot(Dot)
	reduce(Reduce)
	gemv(Gemv)
	ger(Ger)
	trsv(Trsv)
	gemm(Gemm)
	symm(Symm)
	syrk(Syrk)
	trsm(Trsm)
	geam(Geam)
}

func calculate[R Routine](in Type, mem simext.Memory, run func(calculator, R), r R) error {
	a := &access{mem: mem}
	switch in {
	case Float32:
		run(unit[float32]{&singles, a}, r)
	case Complex64:
		run(unit[complex64]{&complexes, a}, r)
	case Complex128:
		run(unit[complex128]{&doubleComplexes, a}, r)
	default:
		run(unit[float64]{&doubles, a}, r)
	}
	return a.err
}

func (u unit[T]) conj(v T) T { return u.narrow(cmplx.Conj(u.widen(v))) }

func (u unit[T]) scalar(s Scalar) T {
	if s.Ptr != 0 {
		raw := aligned(s.Type.Size())
		u.read(raw, view{Array{Ptr: s.Ptr, Type: s.Type}, 1, 1, 1}, true)
		s.Value = Decode(s.Type, raw)
	}
	return u.narrow(s.Value)
}

// load returns the elements of a view, with no gaps.
func (u unit[T]) load(v view) []T {
	elements := make([]T, v.count())
	u.loadInto(elements, v)
	return elements
}

func (u unit[T]) loadInto(elements []T, v view) {
	if v.Type == u.typ {
		u.read(bytesOf(elements), v, true)
		return
	}
	raw := aligned(len(elements) * v.Type.Size())
	u.read(raw, v, true)
	u.decode(elements, raw, v.Type)
}

// scaled is load times a factor. With a factor of 0 it reads nothing, so the memory may hold anything.
func (u unit[T]) scaled(factor T, v view) []T {
	if factor == 0 {
		return make([]T, v.count())
	}
	elements := u.load(v)
	for i := 0; i < len(elements) && factor != 1; i++ {
		elements[i] *= factor
	}
	return elements
}

// store may change the elements.
func (u unit[T]) store(v view, elements []T) {
	raw := bytesOf(elements)
	if v.Type != u.typ {
		raw = aligned(len(elements) * v.Type.Size())
		u.encode(raw, elements, v.Type)
	}
	u.write(v, raw)
}

// triangle returns a square matrix, of which it reads one triangle and leaves the rest 0.
func (u unit[T]) triangle(v view, fill Fill, diag Diag) []T {
	elements := make([]T, v.count())
	for j := 0; j < v.columns && u.err == nil; j++ {
		first, part := v.columnOf(fill, diag, j)
		u.loadInto(elements[j*v.rows+first:][:part.rows], part)
	}
	return elements
}

var transposes = [...]blas.Transpose{NoTrans: blas.NoTrans, Trans: blas.Trans, ConjTrans: blas.ConjTrans}

// addProduct adds alpha times op(a) op(b) to c, which is m by n. A column-major matrix is its
// transpose in row-major, so gonum gets the factors in the other order.
func (u unit[T]) addProduct(c []T, m, n, k int, alpha T, opA Op, a []T, opB Op, b []T) {
	rowsA, _ := opA.shape(m, k)
	rowsB, _ := opB.shape(k, n)
	if u.err == nil {
		u.multiply(transposes[opB], transposes[opA], n, m, k, alpha, b, rowsB, a, rowsA, 1, c, m)
	}
}
