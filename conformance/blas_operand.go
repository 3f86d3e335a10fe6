package conformance

import (
	"errors"
	"math/cmplx"
	"slices"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/blas"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
)

// blas returns a handle for t.s, or skips the case where there is no library to call.
func (t *scene) blas() *blas.Handle {
	h, err := blas.New(t.s)
	if errors.Is(err, cu.ErrNotSupported) {
		t.skip("needs cuBLAS")
	}
	return keep(t, must(h, err))
}

func element[T blas.Element](v complex128) (e T) {
	switch p := any(&e).(type) {
	case *float32:
		*p = float32(real(v))
	case *float64:
		*p = real(v)
	case *complex64:
		*p = complex64(v)
	case *complex128:
		*p = v
	case *half.Float16:
		*p = half.F16(real(v))
	case *half.BFloat16:
		*p = half.BF16(real(v))
	case *int8:
		*p = int8(real(v))
	case *int32:
		*p = int32(real(v))
	}
	return e
}

// within drops an imaginary part that T cannot hold.
func within[T blas.Element](v complex128) complex128 {
	if element[T](1i) == element[T](0) {
		return complex(real(v), 0)
	}
	return v
}

// cells gives a matrix's elements on the host.
type cells func(i, j int) complex128

func (a cells) transposed() cells { return func(i, j int) complex128 { return a(j, i) } }

func (a cells) conjugate() cells { return func(i, j int) complex128 { return cmplx.Conj(a(i, j)) } }

func (a cells) times(b cells, depth int) cells {
	return func(i, j int) (sum complex128) {
		for k := range depth {
			sum += a(i, k) * b(k, j)
		}
		return sum
	}
}

// blend returns alpha a + beta b.
func blend(alpha complex128, a cells, beta complex128, b cells) cells {
	return func(i, j int) complex128 { return alpha*a(i, j) + beta*b(i, j) }
}

// operand is a batch of matrices with gaps in and between them. Its elements are small
// integers, so that every sum is exact in any order and type.
type operand[T blas.Element] struct {
	blas.Matrix[T]
	t                           *scene
	data                        *cu.Buffer[T]
	before                      []complex128
	rowMajor                    bool
	rows, columns, lead, stride int
}

func newOperand[T blas.Element](t *scene, name string, rowMajor bool, rows, columns, count int) *operand[T] {
	o := &operand[T]{t: t, rowMajor: rowMajor, rows: rows, columns: columns, lead: max(rows, columns)/4*4 + 4}
	o.stride = o.lead * o.lead
	o.data = keep(t, must(cu.Alloc[T](t.gpu, count*o.stride)))
	from := seeded(name)
	for range o.data.Len() {
		o.before = append(o.before, within[T](complex(float64(from.Uint64()%7)-3, float64(from.Uint64()%5)-2)))
	}
	if o.Matrix = blas.ColMajor(o.data, rows, columns); rowMajor {
		o.Matrix = blas.RowMajor(o.data, rows, columns)
	}
	o.Matrix = o.WithLead(o.lead).Batch(count, o.stride)
	return o.upload()
}

func (o *operand[T]) upload() *operand[T] {
	ok(o.data.Upload(o.t.ctx, o.t.s, elements[T](o.before)))
	return o
}

func elements[T blas.Element](values []complex128) (all []T) {
	for _, v := range values {
		all = append(all, element[T](v))
	}
	return all
}

func (o *operand[T]) place(member, i, j int) int {
	if o.rowMajor {
		i, j = j, i
	}
	return member*o.stride + j*o.lead + i
}

func (o *operand[T]) member(n int) cells {
	return func(i, j int) complex128 { return o.before[o.place(n, i, j)] }
}

// set gives the members other elements.
func (o *operand[T]) set(members ...cells) *operand[T] {
	o.before = o.with(members)
	return o.upload()
}

func (o *operand[T]) with(members []cells) []complex128 {
	all := slices.Clone(o.before)
	for n, cell := range members {
		for i := range o.rows {
			for j := range o.columns {
				all[o.place(n, i, j)] = cell(i, j)
			}
		}
	}
	return all
}

// became checks the members, and that nothing else has changed.
func (o *operand[T]) became(members ...cells) {
	got, want := make([]T, o.data.Len()), elements[T](o.with(members))
	ok(o.data.Download(o.t.ctx, o.t.s, got))
	zeros := []T{element[T](0), element[T](-cmplx.Rect(0, 0))}
	for i := range got {
		if slices.Contains(zeros, got[i]) && slices.Contains(zeros, want[i]) {
			got[i] = want[i]
		}
	}
	assert.Equal(o.t, want, got, "row-major: %v", o.rowMajor)
}

// vector returns the first column, whose elements are apart if the matrix is row-major.
func (o *operand[T]) vector() blas.Vector[T] {
	return blas.Strided(o.data, o.rows, o.place(0, 1, 0)).Batch(o.data.Len()/o.stride, o.stride)
}

func (o *operand[T]) addresses() *cu.Buffer[cu.DevicePtr] {
	var all []cu.DevicePtr
	for at := 0; at < o.data.Len(); at += o.stride {
		all = append(all, must(o.data.Slice(at, at+1)).Ptr())
	}
	buffer := keep(o.t, must(cu.Alloc[cu.DevicePtr](o.t.gpu, len(all))))
	ok(buffer.Upload(o.t.ctx, o.t.s, all))
	return buffer
}

func (o *operand[T]) byAddress() blas.Matrix[T] {
	if o.rowMajor {
		return blas.RowMajorAt[T](o.addresses(), o.rows, o.columns).WithLead(o.lead)
	}
	return blas.ColMajorAt[T](o.addresses(), o.rows, o.columns).WithLead(o.lead)
}

// triangle returns one of the first member's, and its elements with zeros for the rest.
func (o *operand[T]) triangle(upper bool) (blas.Triangle[T], cells) {
	half := o.Lower()
	if upper {
		half = o.Upper()
	}
	return half, func(i, j int) complex128 {
		if i != j && (i < j) != upper {
			return 0
		}
		return o.member(0)(i, j)
	}
}

// eachChoice calls run with every combination of n choices.
func eachChoice(n int, run func(is []bool)) {
	for bits := range 1 << n {
		is := make([]bool, n)
		for i := range is {
			is[i] = bits>>i&1 != 0
		}
		run(is)
	}
}

// resultOf returns what a routine leaves on the device.
func resultOf[T any](t *scene, routine func(result cu.Span[T]) error) T {
	result, got := keep(t, must(cu.Alloc[T](t.gpu, 1))), make([]T, 1)
	ok(routine(result))
	ok(result.Download(t.ctx, t.s, got))
	return got[0]
}
