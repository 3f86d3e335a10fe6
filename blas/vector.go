package blas

import "github.com/cutwin/cutwin/cu"

func onVector(name string, x layout) *call {
	c := newCall(name, x)
	c.single()
	c.size("n", x.columns)
	c.vector("x", x)
	return c
}

// onForward is onVector for a routine that cuBLAS would skip if its step were negative.
func onForward(name string, x layout) *call {
	c := onVector(name, x)
	c.require(x.lead > 0, "the step of x is %d, and must be positive", x.lead)
	return c
}

func onVectors(name string, x, y layout) *call {
	c := onVector(name, x)
	c.require(x.columns == y.columns, "x has %d elements, and y %d", x.columns, y.columns)
	c.vector("y", y)
	return c
}

// Axpy adds alpha x to y.
func Axpy[T Float, S Scalar](h *Handle, alpha S, x, y Vector[T]) error {
	c := onVectors("Axpy", x.l, y.l)
	scalar(c, "alpha", alpha, typeOf[T]().Working())
	return c.submit(h, c.lettered("Saxpy_v2 Daxpy_v2 Caxpy_v2 Zaxpy_v2 AxpyEx"))
}

// Scal multiplies x by alpha.
func Scal[T Float, S Scalar](h *Handle, alpha S, x Vector[T]) error {
	c := onForward("Scal", x.l)
	scalar(c, "alpha", alpha, typeOf[T]().Working())
	return c.submit(h, c.lettered("Sscal_v2 Dscal_v2 Cscal_v2 Zscal_v2 ScalEx"))
}

// Copy copies x to y.
func Copy[T Number](h *Handle, x, y Vector[T]) error {
	c := onVectors("Copy", x.l, y.l)
	return c.submit(h, c.lettered("S D C Z")+"copy_v2")
}

// Swap exchanges x and y.
func Swap[T Number](h *Handle, x, y Vector[T]) error {
	c := onVectors("Swap", x.l, y.l)
	return c.submit(h, c.lettered("S D C Z")+"swap_v2")
}

// Rot rotates each pair of x and y: x becomes cos x + sin y, and y becomes cos y - conj(sin) x.
func Rot[T Number, S Scalar](h *Handle, x, y Vector[T], cos, sin S) error {
	c := onVectors("Rot", x.l, y.l)
	scalar(c, "c", cos, typeOf[T]().Real())
	scalar(c, "s", sin, typeOf[T]())
	return c.submit(h, c.lettered("S D C Z")+"rot_v2")
}

// Dot leaves the sum of the products of x and y in the first element of result.
func Dot[T Float](h *Handle, x, y Vector[T], result cu.Span[T]) error {
	c := onVectors("Dot", x.l, y.l)
	c.result(result, typeOf[T]())
	return c.submit(h, c.lettered("Sdot_v2 Ddot_v2 Cdotu_v2 Zdotu_v2 DotEx"))
}

// Dotc is [Dot] of the conjugate of x.
func Dotc[T complex64 | complex128](h *Handle, x, y Vector[T], result cu.Span[T]) error {
	c := onVectors("Dotc", x.l, y.l)
	c.result(result, typeOf[T]())
	return c.submit(h, c.lettered("S D C Z")+"dotc_v2")
}

func toReal[R Float](name string, x layout, result cu.Span[R]) *call {
	c := onForward(name, x)
	c.require(typeOf[R]() == x.typ.Real(), "the result is a %T, and must be of the type of an element's real part", *new(R))
	c.result(result, typeOf[R]())
	return c
}

// Nrm2 leaves the Euclidean norm of x in result. R is T, or the type of its real part.
func Nrm2[T, R Float](h *Handle, x Vector[T], result cu.Span[R]) error {
	c := toReal("Nrm2", x.l, result)
	return c.submit(h, c.lettered("Snrm2_v2 Dnrm2_v2 Scnrm2_v2 Dznrm2_v2 Nrm2Ex"))
}

// Asum leaves the sum of the magnitudes of x in result. The magnitude of a complex element is |re| + |im|.
func Asum[T Number, R float32 | float64](h *Handle, x Vector[T], result cu.Span[R]) error {
	c := toReal("Asum", x.l, result)
	return c.submit(h, c.lettered("S D Sc Dz")+"asum_v2")
}

// Iamax leaves in result the place of the first element of the greatest magnitude. As in cuBLAS it counts from 1, and 0 is for none.
func Iamax[T Number](h *Handle, x Vector[T], result cu.Span[int64]) error {
	return index(h, "Iamax", x.l, result)
}

// Iamin is [Iamax] for the least magnitude.
func Iamin[T Number](h *Handle, x Vector[T], result cu.Span[int64]) error {
	return index(h, "Iamin", x.l, result)
}

func index(h *Handle, name string, x layout, result memory) error {
	c := onForward(name, x)
	c.address("result", result, 1)
	c.wide = true
	return c.submit(h, c.lettered("Is Id Ic Iz")+name[1:]+"_v2")
}
