package conformance

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/blas"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
)

func blasCases() []Case {
	return slices.Concat(
		numberCases[float32, float32](), numberCases[float64, float64](), numberCases[complex64, float32](), numberCases[complex128, float64](),
		halfCases[half.Float16](), halfCases[half.BFloat16](), blasStreamCases(),
		[]Case{
			blasRule[int8]("gemm", "a product of bytes is exact", func(t *scene, h *blas.Handle) {
				multiplies[int8, int32](t, h, []bool{true, false, false}, 8, 12, 16)
				multiplies[int8, float32](t, h, []bool{true, false, false}, 8, 12, 16)
			}),
			blasRule[complex64]("conjugate", "the conjugate forms conjugate the operand that BLAS names", conjugates[complex64]),
			blasRule[complex128]("conjugate", "the conjugate forms conjugate the operand that BLAS names", conjugates[complex128]),
		})
}

func blasRule[T blas.Element](name, text string, run func(*scene, *blas.Handle)) Case {
	typ := strings.ToLower(strings.TrimPrefix(fmt.Sprintf("%T", *new(T)), "half."))
	return rule("blas/"+name+"/"+typ, text, documented, func(t *scene) { run(t, t.blas()) })
}

const gemmRule = "a product is right in every order of storage, alone and in both kinds of batch, and writes no gap"

func numberCases[T blas.Number, R float32 | float64]() []Case {
	return []Case{
		blasRule[T]("gemm", gemmRule, multipliesInEveryOrder[T, T]),
		blasRule[T]("level1", "the routines on vectors are right, with steps", func(t *scene, h *blas.Handle) {
			combinesVectors[T, R](t, h)
			movesVectors[T, R](t, h)
		}),
		blasRule[T]("level2", "gemv, its batches and ger are right in every order of storage", multipliesVectors[T]),
		blasRule[T]("solve", "trsv, trsm and its batch read one triangle, on either side", solves[T]),
		blasRule[T]("symmetric", "symm reads one triangle, syrk writes one, and geam transposes", usesSymmetry[T]),
	}
}

func halfCases[T half.Float16 | half.BFloat16]() []Case {
	cases := []Case{
		blasRule[T]("gemm", gemmRule, func(t *scene, h *blas.Handle) {
			multipliesInEveryOrder[T, T](t, h)
			multipliesInEveryOrder[T, float32](t, h)
		}),
		blasRule[T]("level1", "the routines on vectors of halves are right, with steps", combinesVectors[T, T]),
	}
	for i := range cases {
		cases[i].needs = []need{capabilitySince(80)}
	}
	return cases
}

func multipliesInEveryOrder[In, Out blas.Element](t *scene, h *blas.Handle) {
	eachChoice(3, func(rowMajor []bool) { multiplies[In, Out](t, h, rowMajor, 3, 5, 6) })
}

func multiplies[In, Out blas.Element](t *scene, h *blas.Handle, rowMajor []bool, m, n, k int) {
	alpha, beta := within[Out](2+1i), complex128(-1)
	a, b, c := newOperand[In](t, "a", rowMajor[0], m, k, 2), newOperand[In](t, "b", rowMajor[1], k, n, 2), newOperand[Out](t, "c", rowMajor[2], m, n, 2)
	product := func(i, j int) cells { return blend(alpha, a.member(i).times(b.member(j), k), beta, c.member(i)) }
	ok(blas.Gemm(h, alpha, a.Batch(1, 0), b.Batch(1, 0), beta, c.Batch(1, 0)))
	c.became(product(0, 0))
	ok(blas.Gemm(h, alpha, a.Matrix, b.Batch(1, 0), beta, c.upload().Matrix))
	c.became(product(0, 0), product(1, 0))
	ok(blas.Gemm(h, alpha, a.byAddress(), b.byAddress(), beta, c.upload().byAddress()))
	c.became(product(0, 0), product(1, 1))
}

func combinesVectors[T, R blas.Float](t *scene, h *blas.Handle) {
	const n = 9
	alpha, x, y := within[T](2-1i), newOperand[T](t, "x", true, n, 1, 1), newOperand[T](t, "y", false, n, 1, 1)
	dot := resultOf(t, func(r cu.Span[T]) error { return blas.Dot(h, x.vector(), y.vector(), r) })
	assert.Equal(t, element[T](x.member(0).transposed().times(y.member(0), n)(0, 0)), dot)
	ok(blas.Axpy(h, alpha, x.vector(), y.vector()))
	y.became(blend(alpha, x.member(0), 1, y.member(0)))
	ok(blas.Scal(h, alpha, x.vector()))
	x.became(blend(alpha, x.member(0), 0, x.member(0)))
	x.set(func(i, _ int) complex128 { return complex(float64(i/5*2), 0) })
	assert.Equal(t, element[R](4), resultOf(t, func(r cu.Span[R]) error { return blas.Nrm2(h, x.vector(), r) }))
}

func movesVectors[T blas.Number, R float32 | float64](t *scene, h *blas.Handle) {
	const n = 5
	x, y := newOperand[T](t, "x", true, n, 1, 1), newOperand[T](t, "y", false, n, 1, 1)
	ok(blas.Swap(h, x.vector(), y.vector()))
	x.became(y.member(0))
	y.became(x.member(0))
	ok(blas.Rot(h, x.upload().vector(), y.upload().vector(), 2, 3))
	x.became(blend(2, x.member(0), 3, y.member(0)))
	y.became(blend(2, y.member(0), -3, x.member(0)))
	ok(blas.Copy(h, x.upload().vector(), blas.Strided(y.data, n, -1)))
	y.became(func(i, _ int) complex128 { return x.member(0)(n-1-i, 0) })
	x.set(func(i, _ int) complex128 { return []complex128{2, -7, 1, 7, -1}[i] })
	assert.EqualValues(t, 18, resultOf(t, func(r cu.Span[R]) error { return blas.Asum(h, x.vector(), r) }))
	assert.EqualValues(t, 2, resultOf(t, func(r cu.Span[int64]) error { return blas.Iamax(h, x.vector(), r) }))
	assert.EqualValues(t, 3, resultOf(t, func(r cu.Span[int64]) error { return blas.Iamin(h, x.vector(), r) }))
}

func multipliesVectors[T blas.Number](t *scene, h *blas.Handle) {
	const m, n = 3, 5
	alpha := within[T](2 + 1i)
	eachChoice(1, func(rowMajor []bool) {
		a, x, y := newOperand[T](t, "a", rowMajor[0], m, n, 2), newOperand[T](t, "x", false, n, 1, 2), newOperand[T](t, "y", false, m, 1, 2)
		product := func(i int) cells { return blend(alpha, a.member(i).times(x.member(i), n), 3, y.member(i)) }
		ok(blas.Gemv(h, alpha, a.Batch(1, 0), x.vector().Batch(1, 0), 3, y.vector().Batch(1, 0)))
		y.became(product(0))
		ok(blas.Gemv(h, alpha, a.Matrix, x.vector(), 3, y.upload().vector()))
		y.became(product(0), product(1))
		ok(blas.Gemv(h, alpha, a.byAddress(), blas.VecAt[T](x.addresses(), n), 3, blas.VecAt[T](y.upload().addresses(), m)))
		y.became(product(0), product(1))
		ok(blas.Ger(h, alpha, y.upload().vector().Batch(1, 0), x.vector().Batch(1, 0), a.Batch(1, 0)))
		a.became(blend(alpha, y.member(0).times(x.member(0).transposed(), 1), 1, a.member(0)))
	})
}

// onSide returns a b, or on the right b a, where a has n rows and columns.
func onSide(right bool, a, b cells, n int) cells {
	if right {
		return b.times(a, n)
	}
	return a.times(b, n)
}

func solves[T blas.Number](t *scene, h *blas.Handle) {
	const n = 4
	eachChoice(5, func(is []bool) {
		upper, unit, right := is[2], is[3], is[4]
		a, b, x := newOperand[T](t, "a", is[0], n, n, 1), newOperand[T](t, "b", is[1], n, n, 1), newOperand[T](t, "x", is[1], n, 1, 1)
		diagonal := func(v complex128, rest cells) cells {
			return func(i, j int) complex128 { return map[bool]complex128{true: v, false: rest(i, j)}[i == j] }
		}
		divisor, factor := a.set(diagonal(2, a.member(0))).triangle(upper)
		if unit {
			divisor, factor = divisor.Unit(), diagonal(1, factor)
		}
		want := newOperand[T](t, "solution", false, n, n, 1).member(0)
		ok(blas.Trsv(h, divisor, x.set(factor.times(want, n)).vector()))
		x.became(want)
		ok(blas.Trsm(h, blas.Side(right), 2, divisor, b.set(onSide(right, factor, want, n)).Matrix))
		b.became(blend(2, want, 0, want))
		if upper && !unit {
			ok(blas.Trsm(h, blas.Side(right), 1, a.byAddress().Upper(), b.upload().byAddress()))
			b.became(want)
		}
	})
}

func usesSymmetry[T blas.Number](t *scene, h *blas.Handle) {
	const m, n = 3, 5
	alpha := within[T](2 + 1i)
	eachChoice(4, func(is []bool) {
		upper, right, order := is[2], is[3], map[bool]int{false: m, true: n}[is[3]]
		a, b, c := newOperand[T](t, "a", is[0], order, order, 1), newOperand[T](t, "b", is[1], m, n, 1), newOperand[T](t, "c", is[1], m, n, 1)
		stored, _ := a.triangle(upper)
		whole := func(i, j int) complex128 {
			if (i < j) != upper {
				i, j = j, i
			}
			return a.member(0)(i, j)
		}
		ok(blas.Symm(h, blas.Side(right), alpha, stored, b.Matrix, 3, c.Matrix))
		c.became(blend(alpha, onSide(right, whole, b.member(0), order), 3, c.member(0)))

		d := newOperand[T](t, "d", is[0], n, m, 1)
		ok(blas.Geam(h, alpha, d.T(), 3, b.Matrix, c.Matrix))
		c.became(blend(alpha, d.member(0).transposed(), 3, b.member(0)))

		if !right {
			ok(blas.Syrk(h, alpha, b.Matrix, 3, stored))
			sum := blend(alpha, b.member(0).times(b.member(0).transposed(), n), 3, a.member(0))
			a.became(func(i, j int) complex128 {
				if i != j && (i < j) != upper {
					return a.member(0)(i, j)
				}
				return sum(i, j)
			})
		}
	})
}

func conjugates[T complex64 | complex128](t *scene, h *blas.Handle) {
	const n = 4
	eachChoice(1, func(rowMajor []bool) {
		a, b, c := newOperand[T](t, "a", rowMajor[0], n, n, 1), newOperand[T](t, "b", false, n, n, 1), newOperand[T](t, "c", rowMajor[0], n, n, 1)
		ok(blas.Gemm(h, 1, a.H(), b.Matrix, 0, c.Matrix))
		c.became(a.member(0).transposed().conjugate().times(b.member(0), n))
	})
	a, x, y := newOperand[T](t, "a", false, n, n, 1), newOperand[T](t, "x", true, n, 1, 1), newOperand[T](t, "y", false, n, 1, 1)
	dot := resultOf(t, func(r cu.Span[T]) error { return blas.Dotc(h, x.vector(), y.vector(), r) })
	assert.Equal(t, element[T](x.member(0).transposed().conjugate().times(y.member(0), n)(0, 0)), dot)
	ok(blas.Gerc(h, 1, x.vector(), y.vector(), a.Matrix))
	a.became(blend(1, x.member(0).times(y.member(0).transposed().conjugate(), 1), 1, a.member(0)))
}

func blasStreamCases() []Case {
	const n = 4
	square := func(t *scene, name string) *operand[float32] { return newOperand[float32](t, name, true, n, n, 1) }
	return []Case{
		rule("blas/asynchronous", "a call returns at once, and runs in stream order", documented, func(t *scene) {
			h, a, c := t.blas(), square(t, "a"), square(t, "c")
			add := func() { ok(blas.Gemm(h, 1, a.Matrix, a.Matrix, 1, c.Matrix)) }
			add() // A card loads the kernel now, for which it may wait.
			t.sync(t.s)
			open := t.hold(t.s)
			add()
			t.staysBusy(t.s)
			open()
			c.became(blend(2, a.member(0).times(a.member(0), n), 1, c.member(0)))
		}),
		rule("blas/captured", "a captured call runs at each launch of its graph, and not before", documented, func(t *scene) {
			h, a, c := t.blas(), square(t, "a"), square(t, "c")
			g := t.captured(cu.CaptureRelaxed, func() { ok(blas.Gemm(h, 3, a.Matrix, a.Matrix, 1, c.Matrix)) })
			c.became()
			exec := keep(t, must(g.Instantiate(0)))
			ok(t.s.LaunchGraph(exec))
			ok(t.s.LaunchGraph(exec))
			c.became(blend(6, a.member(0).times(a.member(0), n), 1, c.member(0)))
		}),
		rule("blas/beta=0", "with a beta of 0 the output is not read, so its NaNs are gone", documented, func(t *scene) {
			h, a, c := t.blas(), square(t, "a"), square(t, "c")
			c.set(func(int, int) complex128 { return complex(math.NaN(), 0) })
			ok(blas.Gemm(h, 1, a.Matrix, a.T(), 0, c.Matrix))
			c.became(a.member(0).times(a.member(0).transposed(), n))
		}),
		rule("blas/refused", "operands that do not fit their memory or each other are refused, and nothing is written", contract, func(t *scene) {
			h, a, c := t.blas(), square(t, "a"), square(t, "c")
			for what, wrong := range map[string]blas.Matrix[float32]{
				"shape": blas.RowMajor(a.data, n, n+1), "lead": a.WithLead(n - 1), "end": a.WithLead(a.data.Len() / (n - 1)),
				"batch": a.Batch(2, 0), "addresses": a.byAddress(), "output": c.Matrix,
			} {
				t.invalid(blas.Gemm(h, 1, wrong, a.Matrix, 0, c.Matrix), what)
			}
			t.invalid(blas.Gemm(h, 1i, a.Matrix, a.Matrix, 0, c.Matrix))
			t.refused(cu.ErrInvalidHandle, blas.Gemm(h, 1, blas.RowMajor[float32](nil, n, n), a.Matrix, 0, c.Matrix))
			ok(h.Close())
			t.refused(cu.ErrInvalidHandle, blas.Gemm(h, 1, a.Matrix, a.Matrix, 0, c.Matrix))
			c.became()
		}),
	}
}
