package linalg

import (
	"math/cmplx"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// flat is memory whose addresses are offsets.
type flat []byte

func (m flat) Read(dst []byte, from simext.Rows, _ bool) error {
	for y := range from.Height {
		copy(dst[y*from.Width:][:from.Width], m[from.Ptr.Add(y*from.Pitch):])
	}
	return nil
}

func (m flat) Write(to simext.Rows, src []byte) error {
	for y := range to.Height {
		copy(m[to.Ptr.Add(y*to.Pitch):], src[y*to.Width:][:to.Width])
	}
	return nil
}

const lead = 7

// bench has matrices of small integers, on which all arithmetic is exact.
type bench struct {
	*testing.T
	rng *rand.Rand
	mem flat
}

func newBench(t *testing.T) *bench { return &bench{t, rand.New(rand.NewPCG(1, 2)), make(flat, 16)} }

func (b *bench) scalar(t Type) Scalar {
	return Scalar{Type: t, Value: Decode(t, Encode(t, complex(float64(b.rng.IntN(5)-2), float64(b.rng.IntN(3)-1))))}
}

// matrix has 2 on its diagonal.
func (b *bench) matrix(t Type) Matrix {
	m := Matrix{Array{Ptr: cu.DevicePtr(len(b.mem)), Type: t}, lead}
	for i := range lead * lead {
		v := b.scalar(t).Value
		if i%(lead+1) == 0 {
			v = 2
		}
		b.mem = append(b.mem, Encode(t, v)...)
	}
	return m
}

type entries func(i, j int) complex128

// now returns op of a matrix as it is at present.
func (b *bench) now(m Matrix, op Op) entries {
	mem := append(flat(nil), b.mem[m.Ptr:][:lead*lead*m.Type.Size()]...)
	at := func(i, j int) complex128 { return Decode(m.Type, mem[(j*lead+i)*m.Type.Size():]) }
	return entries(at).after(op)
}

func (e entries) after(op Op) entries {
	return [...]entries{e, func(i, j int) complex128 { return e(j, i) }, func(i, j int) complex128 { return cmplx.Conj(e(j, i)) }}[op]
}

func (e entries) times(other entries, k int) entries {
	return func(i, j int) (sum complex128) {
		for l := range k {
			sum += e(i, l) * other(l, j)
		}
		return sum
	}
}

func mix(alpha Scalar, x entries, beta Scalar, y entries) entries {
	return func(i, j int) complex128 { return alpha.Value*x(i, j) + beta.Value*y(i, j) }
}

func (b *bench) run(r Routine) {
	b.Helper()
	require.NoError(b, r.Check())
	require.NoError(b, r.Run(b.mem))
}

// leaves runs a routine, which must change the entries of out that are inside to want, and no other.
func (b *bench) leaves(r Routine, out Matrix, inside func(i, j int) bool, want entries) {
	b.Helper()
	before := b.now(out, NoTrans)
	b.run(r)
	for n, got := 0, b.now(out, NoTrans); n < lead*lead; n++ {
		i, j, expected := n%lead, n/lead, before
		if inside(i, j) {
			expected = want
		}
		if got(i, j) != expected(i, j) {
			b.Fatalf("%+v leaves %v at (%d, %d), not %v", r, got(i, j), i, j, expected(i, j))
		}
	}
}

func within(m, n int) func(i, j int) bool { return func(i, j int) bool { return i < m && j < n } }

func (f Fill) holds(i, j int) bool { return i == j || (f == Lower) == (i > j) }

func TestProductsOfEveryType(t *testing.T) {
	b := newBench(t)
	for _, types := range gemmTypes {
		for i := range 18 {
			r := Gemm{
				OpA: Op(i % 3), OpB: Op(i / 3 % 3), M: b.rng.IntN(5), N: 1 + b.rng.IntN(5), K: b.rng.IntN(6), Batch: 1,
				Alpha: b.scalar(types[0]), Beta: b.scalar(types[0]), A: b.matrix(types[1]), B: b.matrix(types[1]), C: b.matrix(types[2]),
			}
			var run Routine = r
			if types[0] == Int32 {
				run = unchecked{r}
			}
			b.leaves(run, r.C, within(r.M, r.N), mix(r.Alpha, b.now(r.A, r.OpA).times(b.now(r.B, r.OpB), r.K), r.Beta, b.now(r.C, NoTrans)))
		}
	}
}

// unchecked lets a product of integers have an odd leading dimension.
type unchecked struct{ Routine }

func (unchecked) Check() error { return nil }

func TestOtherRoutinesOnMatrices(t *testing.T) {
	const m, n = 3, 4
	b := newBench(t)
	for _, typ := range []Type{Float32, Float64, Complex64, Complex128} {
		for form := range 24 {
			op, side, fill, diag := Op(form/8), Side(form&1), Fill(form>>1&1), Diag(form>>2&1)
			alpha, beta, A, B, C := b.scalar(typ), b.scalar(typ), b.matrix(typ), b.matrix(typ), b.matrix(typ)
			a, x := b.now(A, NoTrans), b.now(B, NoTrans)
			beside := func(square, other entries) entries {
				return [...]entries{Left: square.times(other, m), Right: other.times(square, n)}[side]
			}
			b.leaves(Geam{op, Trans, m, n, alpha, beta, A, B, C}, C, within(m, n), mix(alpha, a.after(op), beta, x.after(Trans)))

			symmetric := func(i, j int) complex128 { return a.after(map[bool]Op{false: Trans}[fill.holds(i, j)])(i, j) }
			b.leaves(Symm{side, fill, m, n, alpha, beta, A, B, C}, C, within(m, n), mix(alpha, beside(symmetric, x), beta, b.now(C, NoTrans)))

			b.leaves(Syrk{fill, op % 2, n, m, alpha, beta, A, C}, C, func(i, j int) bool { return within(n, n)(i, j) && fill.holds(i, j) },
				mix(alpha, a.after(op%2).times(a.after(1-op%2), m), beta, b.now(C, NoTrans)))

			// The first row of B, backwards, and the first column of C.
			rows, columns := op.shape(m, n)
			backwards := func(i, _ int) complex128 { return x(0, columns-1-i) }
			b.leaves(Gemv{op, m, n, 1, alpha, beta, A, Vector{B.Array, -lead}, Vector{C.Array, 1}}, C, within(rows, 1),
				mix(alpha, a.after(op).times(backwards, columns), beta, b.now(C, NoTrans)))

			b.leaves(Ger{m, n, alpha, Vector{A.Array, 1}, Vector{B.Array, 1}, C, op == ConjTrans}, C, within(m, n),
				mix(alpha, a.times(x.after(max(op, Trans)), 1), Scalar{Value: 1}, b.now(C, NoTrans)))

			triangle := entries(func(i, j int) complex128 {
				if i == j && diag == Unit {
					return 1
				}
				return map[bool]complex128{true: a(i, j)}[fill.holds(i, j)]
			})
			b.run(Trsm{side, m, n, 1, alpha, Triangular{A, fill, diag, op}, B})
			for e, back := 0, beside(triangle.after(op), b.now(B, NoTrans)); e < m*n; e++ {
				require.Zero(t, cmplx.Abs(alpha.Value*x(e%m, e/m)-back(e%m, e/m)), "%v, form %d", typ, form)
			}
		}
	}
}

func TestRoutinesOnVectors(t *testing.T) {
	b := newBench(t)
	vector := func(inc int, values ...complex128) Vector {
		v := Vector{Array{Ptr: cu.DevicePtr(len(b.mem)), Type: Complex64}, inc}
		for _, value := range values {
			b.mem = append(b.mem, Encode(Complex64, value)...)
		}
		return v
	}
	holds := func(v Vector, want ...complex128) {
		t.Helper()
		for i := range want {
			assert.Zero(t, cmplx.Abs(want[i]-Decode(Complex64, b.mem[v.Ptr.Add(8*i):])), i)
		}
	}
	x, y, one := vector(2, 3i, 9, -4), vector(-1, 1, 2), vector(0, 5)
	for want, routine := range map[complex128]func(Result) Routine{
		-4 + 6i: func(r Result) Routine { return Dot{2, x, y, false, r} },
		-4 - 6i: func(r Result) Routine { return Dot{2, x, y, true, r} },
		15:      func(r Result) Routine { return Dot{2, one, y, false, r} },
		5:       func(r Result) Routine { return Reduce{Nrm2, 2, x, Result{Type: Float32, Host: r.Host}} },
		7:       func(r Result) Routine { return Reduce{Asum, 2, x, Result{Type: Float32, Host: r.Host}} },
		0:       func(r Result) Routine { return Reduce{Asum, 2, y, Result{Type: Float32, Host: r.Host}} },
	} {
		host := make([]byte, 8)
		b.run(routine(Result{Type: Complex64, Host: host}))
		assert.Zero(t, cmplx.Abs(want-Decode(Complex64, host)), want)
	}
	for kind, want := range map[Reduction]byte{Amax: 2, Amin: 1} {
		b.run(Reduce{kind, 2, x, Result{Type: Int32, Ptr: 8}})
		assert.Equal(t, want, b.mem[8])
	}
	b.run(Axpy{2, Scalar{Type: Complex64, Ptr: one.Ptr}, x, y})
	holds(y, -19, 2+15i)
	b.run(Scal{2, Scalar{Type: Float32, Value: 2}, x})
	b.run(Copy{2, x, y, true})
	holds(x, 2+15i, 9, -19)
	holds(y, -8, 6i)
	b.run(Rot{2, x, y, Scalar{Type: Float32}, Scalar{Type: Complex64, Value: 1i}})
	holds(x, -6, 9, -8i)
	holds(y, -19i, -15+2i)
}

func TestSizesAreLimited(t *testing.T) {
	m, sparse := Matrix{Array{Ptr: 256}, 1 << 20}, Matrix{Array{Ptr: 256}, 1 << 40}
	require.ErrorIs(t, Gemm{M: 1 << 20, N: 1 << 20, K: 1, Batch: 1, A: m, B: m, C: m}.Check(), cu.ErrNotSupported)
	require.ErrorIs(t, Gemm{M: 1, N: 1 << 20, K: 1, Batch: 1, A: m, B: m, C: sparse}.Check(), cu.ErrInvalidValue)
}
