package blas

import (
	"fmt"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
	"github.com/cutwin/cutwin/internal/linalg"
)

// memory is a [cu.Span] of any type. It is asked at each call, since it may have been closed.
type memory interface {
	Ptr() cu.DevicePtr
	Len() int
}

// layout is a batch of column-major matrices, as cuBLAS has them, and what is done to each before its use.
type layout struct {
	memory
	typ                   linalg.Type
	rows, columns, lead   int
	transposed, conjugate bool
	count, stride         int
	// indirect says that the memory holds the members' addresses.
	indirect bool
}

func typeOf[T Element]() linalg.Type {
	switch any(*new(T)).(type) {
	case float32:
		return linalg.Float32
	case float64:
		return linalg.Float64
	case complex64:
		return linalg.Complex64
	case complex128:
		return linalg.Complex128
	case half.Float16:
		return linalg.Float16
	case half.BFloat16:
		return linalg.BFloat16
	case int8:
		return linalg.Int8
	default:
		return linalg.Int32
	}
}

func dense[T Element](m memory, rows, columns int) layout {
	return layout{memory: m, typ: typeOf[T](), rows: rows, columns: columns, lead: max(rows, 1), count: 1}
}

func (l layout) shape() (rows, columns int) {
	if l.transposed {
		return l.columns, l.rows
	}
	return l.rows, l.columns
}

func (l layout) size() string {
	rows, columns := l.shape()
	return fmt.Sprintf("%d by %d", rows, columns)
}

func (l layout) flipped() layout {
	l.transposed = !l.transposed
	return l
}

// Matrix is a view of memory as a matrix, or as a batch of them. Its methods return other views, and copy nothing.
type Matrix[T Element] struct{ l layout }

// RowMajor returns the matrix whose rows lie one after another, as in Go and C.
func RowMajor[T Element](data cu.Span[T], rows, columns int) Matrix[T] {
	return ColMajor(data, columns, rows).T()
}

// ColMajor returns the matrix whose columns lie one after another, as in Fortran and cuBLAS.
func ColMajor[T Element](data cu.Span[T], rows, columns int) Matrix[T] {
	return Matrix[T]{dense[T](data, rows, columns)}
}

// RowMajorAt returns a batch with a matrix at each of some addresses, which are read when a call runs. Such a
// batch goes only with others of its kind.
func RowMajorAt[T Element](addresses cu.Span[cu.DevicePtr], rows, columns int) Matrix[T] {
	return ColMajorAt[T](addresses, columns, rows).T()
}

// ColMajorAt is to [ColMajor] what [RowMajorAt] is to [RowMajor].
func ColMajorAt[T Element](addresses cu.Span[cu.DevicePtr], rows, columns int) Matrix[T] {
	l := dense[T](addresses, rows, columns)
	if l.indirect = true; addresses != nil {
		l.count = addresses.Len()
	}
	return Matrix[T]{l}
}

// Shape returns the rows and columns of one matrix.
func (m Matrix[T]) Shape() (rows, columns int) { return m.l.shape() }

// T returns the transpose.
func (m Matrix[T]) T() Matrix[T] { return Matrix[T]{m.l.flipped()} }

// H returns the conjugate transpose. cuBLAS has no conjugate alone, so for complex elements
// it needs the order of the call's output, which for a vector is that of [ColMajor].
func (m Matrix[T]) H() Matrix[T] {
	m.l.conjugate = !m.l.conjugate && m.l.typ != m.l.typ.Real()
	return m.T()
}

// WithLead returns the matrix with lead elements from one row to the next, or for [ColMajor] from one column to the next.
func (m Matrix[T]) WithLead(lead int) Matrix[T] {
	m.l.lead = lead
	return m
}

// Batch returns count matrices that start stride elements apart. An input that is no batch serves every member of one.
func (m Matrix[T]) Batch(count, stride int) Matrix[T] {
	m.l.count, m.l.stride = count, stride
	return m
}

// Triangle is one triangle of a square matrix. The other is neither read nor written.
type Triangle[T Element] struct {
	l           layout
	upper, unit bool
}

// Lower returns the diagonal and what is below it.
func (m Matrix[T]) Lower() Triangle[T] { return Triangle[T]{l: m.l} }

// Upper returns the diagonal and what is above it.
func (m Matrix[T]) Upper() Triangle[T] { return Triangle[T]{l: m.l, upper: true} }

// Unit returns the triangle with ones for its diagonal, which is not read.
func (t Triangle[T]) Unit() Triangle[T] {
	t.unit = true
	return t
}

func (t Triangle[T]) flipped() Triangle[T] { return Triangle[T]{t.l.flipped(), !t.upper, t.unit} }

// Vector is a view of memory as a vector, or as a batch of them.
type Vector[T Element] struct{ l layout } // a matrix of one row

// Vec returns the vector of all of data.
func Vec[T Element](data cu.Span[T]) Vector[T] {
	if data == nil {
		return Strided(data, 0, 1)
	}
	return Strided(data, data.Len(), 1)
}

// Strided returns the vector of n elements that lie step apart. With a negative step they are the same elements, backwards.
func Strided[T Element](data cu.Span[T], n, step int) Vector[T] {
	l := dense[T](data, 1, n)
	l.lead = step
	return Vector[T]{l}
}

// VecAt returns a batch with a vector of n elements at each of some addresses, as [RowMajorAt] does.
func VecAt[T Element](addresses cu.Span[cu.DevicePtr], n int) Vector[T] {
	return Vector[T](ColMajorAt[T](addresses, 1, n))
}

// Len returns the elements of one vector.
func (v Vector[T]) Len() int { return v.l.columns }

// Batch is that of a [Matrix].
func (v Vector[T]) Batch(count, stride int) Vector[T] {
	return Vector[T](Matrix[T](v).Batch(count, stride))
}
