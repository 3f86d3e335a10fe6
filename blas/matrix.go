package blas

import (
	"math"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/linalg"
)

// cuBLAS writes only column-major matrices. For a row-major one these routines transpose the whole equation.

// Side is where the square matrix stands in a product.
type Side bool

// The sides.
const (
	Left  Side = false
	Right Side = true
)

// computeTypes has the cublasComputeType_t that allows no less accuracy than the type's own.
var computeTypes = map[linalg.Type]uint64{linalg.Float32: 68, linalg.Float64: 70, linalg.Int32: 72}

// defaultAlgorithm is CUBLAS_GEMM_DEFAULT, which is -1.
const defaultAlgorithm = math.MaxUint64

// Gemm is c = alpha a b + beta c, for one matrix or a batch. With a beta of 0, c is not read.
//
// In and Out are the same [Float]; or In is a half and Out is float32; or In is int8 and Out is float32 or int32.
// Sums of halves are kept in float32. For an Out of int32, the addresses and leads of a and b are multiples of 4.
func Gemm[In, Out Element, S Scalar](h *Handle, alpha S, a, b Matrix[In], beta S, c Matrix[Out]) error {
	g, t := newCall("Gemm", c.l), typeOf[Out]().Working()
	g.product(a.l, b.l, c.l)
	if c.l.transposed {
		a, b, c, g.names = b.T(), a.T(), c.T(), map[string]string{"A": "B", "B": "A"}
	}
	_, k := a.Shape()
	g.size("k", k)
	g.written("C", c.l)
	g.matrix("A", a.l)
	g.matrix("B", b.l)
	g.apart("A", "B")
	scalar(g, "alpha", alpha, t)
	scalar(g, "beta", beta, t)
	g.Words["compute"], g.Words["algorithm"] = computeTypes[t.Real()], defaultAlgorithm
	return g.submit(h, g.batched("GemmEx", "GemmStridedBatchedEx", "GemmBatchedEx"))
}

func (c *call) product(a, b, out layout) {
	m, k := a.shape()
	inner, n := b.shape()
	rows, columns := out.shape()
	c.require(k == inner && m == rows && n == columns, "a matrix of %s times one of %s does not give one of %s", a.size(), b.size(), out.size())
}

func (c *call) written(name string, l layout) {
	c.size("m", l.rows)
	c.size("n", l.columns)
	c.plain(name, l)
}

// Gemv is y = alpha a x + beta y, for one vector or a batch. With a beta of 0, y is not read.
func Gemv[T Number, S Scalar](h *Handle, alpha S, a Matrix[T], x Vector[T], beta S, y Vector[T]) error {
	c := newCall("Gemv", y.l)
	c.product(a.l, x.l.flipped(), y.l.flipped())
	c.require(a.l.rows*a.l.columns > 0 || y.Len() == 0, "x is empty, for which cuBLAS would not scale y")
	c.size("m", a.l.rows)
	c.size("n", a.l.columns)
	c.vector("y", y.l)
	c.matrix("A", a.l)
	c.vector("x", x.l)
	c.apart("A", "x")
	scalar(c, "alpha", alpha, typeOf[T]())
	scalar(c, "beta", beta, typeOf[T]())
	return c.submit(h, c.lettered("S D C Z")+c.batched("gemv_v2", "gemvStridedBatched", "gemvBatched"))
}

// Ger adds alpha x yᵀ to a.
func Ger[T Number, S Scalar](h *Handle, alpha S, x, y Vector[T], a Matrix[T]) error {
	c := outer("Ger", alpha, x.l, y.l, a.l)
	return c.submit(h, c.lettered("Sger_v2 Dger_v2 Cgeru_v2 Zgeru_v2"))
}

// Gerc is [Ger] of the conjugate of y. It needs a column-major a.
func Gerc[T complex64 | complex128, S Scalar](h *Handle, alpha S, x, y Vector[T], a Matrix[T]) error {
	c := outer("Gerc", alpha, x.l, y.l, a.l)
	if a.l.transposed {
		c.fail(cu.ErrNotSupported, "A must be column-major")
	}
	return c.submit(h, c.lettered("S D C Z")+"gerc_v2")
}

func outer[S Scalar](name string, alpha S, x, y, a layout) *call {
	c := newCall(name, a)
	c.single()
	if c.product(x.flipped(), y, a); a.transposed {
		x, y, a, c.names = y, x, a.flipped(), map[string]string{"x": "y", "y": "x"}
	}
	c.written("A", a)
	c.vector("x", x)
	c.vector("y", y)
	scalar(c, "alpha", alpha, a.typ)
	return c
}

// Trsv solves a y = x, and leaves y in x.
func Trsv[T Number](h *Handle, a Triangle[T], x Vector[T]) error {
	c := onVector("Trsv", x.l)
	c.product(a.l, x.l.flipped(), x.l.flipped())
	c.divisor(a.l, a.upper, a.unit)
	return c.submit(h, c.lettered("S D C Z")+"trsv_v2")
}

func (c *call) divisor(a layout, upper, unit bool) {
	c.triangle("A", a, upper)
	c.choice("diag", unit)
	c.matrix("A", a)
	c.apart("A")
}

func (c *call) beside(side Side, square, other, out layout) {
	if side == Right {
		square, other = other, square
	}
	c.product(square, other, out)
	c.choice("side", bool(side) != out.transposed)
}

// Trsm solves a x = alpha b, or on the right x a = alpha b, and leaves x in b. A batch must be one of addresses.
func Trsm[T Number, S Scalar](h *Handle, side Side, alpha S, a Triangle[T], b Matrix[T]) error {
	c := newCall("Trsm", b.l)
	if c.beside(side, a.l, b.l, b.l); b.l.transposed {
		a, b = a.flipped(), b.T()
	}
	if !b.l.indirect && b.l.count != 1 {
		c.fail(cu.ErrNotSupported, "a batch must be one of addresses")
	}
	c.written("B", b.l)
	c.divisor(a.l, a.upper, a.unit)
	scalar(c, "alpha", alpha, typeOf[T]())
	return c.submit(h, c.lettered("S D C Z")+c.batched("trsm_v2", "", "trsmBatched"))
}

func (c *call) symmetric(name string, l layout, upper, unit bool) {
	c.single()
	c.require(!unit, "%s is symmetric, and cannot have a unit diagonal", name)
	c.triangle(name, l, upper)
	c.plain(name, l)
}

// Symm is c = alpha a b + beta c, or on the right alpha b a + beta c, where a is half of a symmetric
// matrix. b and c are stored in the same order.
func Symm[T Number, S Scalar](h *Handle, side Side, alpha S, a Triangle[T], b Matrix[T], beta S, c Matrix[T]) error {
	g := newCall("Symm", c.l)
	if g.beside(side, a.l, b.l, c.l); b.l.transposed != c.l.transposed {
		g.fail(cu.ErrNotSupported, "B and C must be stored in the same order")
	}
	g.written("C", c.l)
	g.symmetric("A", a.l, a.upper, a.unit)
	g.plain("B", b.l)
	g.apart("A", "B")
	scalar(g, "alpha", alpha, typeOf[T]())
	scalar(g, "beta", beta, typeOf[T]())
	return g.submit(h, g.lettered("S D C Z")+"symm_v2")
}

// Syrk is c = alpha a aᵀ + beta c, in one triangle of c.
func Syrk[T Number, S Scalar](h *Handle, alpha S, a Matrix[T], beta S, c Triangle[T]) error {
	g := newCall("Syrk", c.l)
	g.product(a.l, a.l.flipped(), c.l)
	n, k := a.Shape()
	g.size("n", n)
	g.size("k", k)
	g.symmetric("C", c.l, c.upper, c.unit)
	g.plain("A", a.l)
	g.apart("A")
	scalar(g, "alpha", alpha, typeOf[T]())
	scalar(g, "beta", beta, typeOf[T]())
	return g.submit(h, g.lettered("S D C Z")+"syrk_v2")
}

// Geam is c = alpha a + beta b, which also transposes. An input whose factor is 0 is not read, and one may be c itself.
func Geam[T Number, S Scalar](h *Handle, alpha S, a Matrix[T], beta S, b, c Matrix[T]) error {
	g := newCall("Geam", c.l)
	g.single()
	g.require(a.l.size() == c.l.size() && b.l.size() == c.l.size(), "a matrix of %s plus one of %s does not give one of %s", a.l.size(), b.l.size(), c.l.size())
	if c.l.transposed {
		a, b, c = a.T(), b.T(), c.T()
	}
	g.written("C", c.l)
	g.matrix("A", a.l)
	g.matrix("B", b.l)
	scalar(g, "alpha", alpha, typeOf[T]())
	scalar(g, "beta", beta, typeOf[T]())
	return g.submit(h, g.lettered("S D C Z")+"geam")
}
