package linalg

import (
	"cmp"
	"math"

	"github.com/cutwin/cutwin/internal/simext"
)

// A routine of level 1 takes an N below 1 as an empty vector.

// Axpy is y = alpha x + y.
type Axpy struct {
	N     int
	Alpha Scalar
	X, Y  Vector
}

// Check implements Routine.
func (r Axpy) Check() error {
	return cmp.Or(vectors(r.N, r.X, r.Y), typed("alpha", r.Alpha.Type, r.X.Type.Working()))
}

// Run implements Routine.
func (r Axpy) Run(mem simext.Memory) error {
	return calculate(r.X.Type.wide(), mem, calculator.axpy, r)
}

func (u unit[T]) axpy(r Axpy) {
	if r.N <= 0 {
		return
	}
	alpha := u.scalar(r.Alpha)
	if alpha == 0 {
		return
	}
	y := u.load(r.Y.view(r.N))
	for i, x := range u.load(r.X.view(r.N)) {
		y[i] += alpha * x
	}
	u.store(r.Y.view(r.N), y)
}

// Scal is x = alpha x. It does nothing if the increment is below 1.
type Scal struct {
	N     int
	Alpha Scalar
	X     Vector
}

// Check implements Routine.
func (r Scal) Check() error {
	return cmp.Or(vectors(r.N, r.X), typed("alpha", r.Alpha.Type, r.X.Type.Working(), r.X.Type.Working().Real()))
}

// Run implements Routine.
func (r Scal) Run(mem simext.Memory) error {
	return calculate(r.X.Type.wide(), mem, calculator.scal, r)
}

func (u unit[T]) scal(r Scal) {
	if r.N <= 0 || r.X.Inc <= 0 {
		return
	}
	alpha, x := u.scalar(r.Alpha), u.load(r.X.view(r.N))
	for i := range x {
		x[i] *= alpha
	}
	u.store(r.X.view(r.N), x)
}

// Copy is y = x. With Swap, x also gets what y was.
type Copy struct {
	N    int
	X, Y Vector
	Swap bool
}

// Check implements Routine.
func (r Copy) Check() error { return vectors(r.N, r.X, r.Y) }

// Run implements Routine.
func (r Copy) Run(mem simext.Memory) error {
	a, x, y := &access{mem: mem}, r.X.view(r.N), r.Y.view(r.N)
	moved := make([]byte, x.count()*x.Type.Size())
	if a.read(moved, x, false); r.Swap {
		back := make([]byte, len(moved))
		a.read(back, y, false)
		a.write(x, back)
	}
	a.write(y, moved)
	return a.err
}

// Rot applies a rotation, whose cosine is C and whose sine is S, to each pair of x and y.
type Rot struct {
	N    int
	X, Y Vector
	C, S Scalar
}

// Check implements Routine.
func (r Rot) Check() error {
	t := r.X.Type
	return cmp.Or(vectors(r.N, r.X, r.Y), typed("c", r.C.Type, t.Real()), typed("s", r.S.Type, t, t.Real()))
}

// Run implements Routine.
func (r Rot) Run(mem simext.Memory) error { return calculate(r.X.Type.wide(), mem, calculator.rot, r) }

func (u unit[T]) rot(r Rot) {
	if r.N <= 0 {
		return
	}
	c, s, x, y := u.scalar(r.C), u.scalar(r.S), u.load(r.X.view(r.N)), u.load(r.Y.view(r.N))
	back := u.conj(s)
	for i := range x {
		x[i], y[i] = c*x[i]+s*y[i], c*y[i]-back*x[i]
	}
	u.store(r.X.view(r.N), x)
	u.store(r.Y.view(r.N), y)
}

// Dot is the sum of the products of x, or its conjugate, and y.
type Dot struct {
	N         int
	X, Y      Vector
	Conjugate bool
	Result    Result
}

// Check implements Routine.
func (r Dot) Check() error {
	return cmp.Or(vectors(r.N, r.X, r.Y), typed("the result", r.Result.Type, r.X.Type))
}

// Run implements Routine.
func (r Dot) Run(mem simext.Memory) error { return calculate(r.X.Type.wide(), mem, calculator.dot, r) }

func (u unit[T]) dot(r Dot) {
	var sum T
	y := u.load(r.Y.view(r.N))
	for i, x := range u.load(r.X.view(r.N)) {
		if r.Conjugate {
			x = u.conj(x)
		}
		sum += x * y[i]
	}
	u.give(r.Result, u.widen(sum))
}

// Reduction is a number that is made of one vector. The magnitude of a complex element is |re| + |im|.
type Reduction int

// The reductions. An index counts from 1.
const (
	Nrm2 Reduction = iota // the Euclidean norm
	Asum                  // the sum of the magnitudes
	Amax                  // the index of the first of the greatest magnitude
	Amin                  // and of the least
)

// Reduce gives 0 if the increment is below 1.
type Reduce struct {
	Kind   Reduction
	N      int
	X      Vector
	Result Result
}

// Check implements Routine.
func (r Reduce) Check() error {
	if r.Kind >= Amax {
		return cmp.Or(vectors(r.N, r.X), typed("the result", r.Result.Type, Int32, Int64))
	}
	return cmp.Or(vectors(r.N, r.X), typed("the result", r.Result.Type, r.X.Type.Real()))
}

// Run implements Routine.
func (r Reduce) Run(mem simext.Memory) error {
	return calculate(r.X.Type.wide(), mem, calculator.reduce, r)
}

func (u unit[T]) reduce(r Reduce) {
	if r.N <= 0 || r.X.Inc <= 0 {
		u.give(r.Result, 0)
		return
	}
	x := u.load(r.X.view(r.N))
	parts := as[float64](bytesOf(x))
	var result, best float64
	switch r.Kind {
	case Nrm2:
		result = impl.Dnrm2(len(parts), parts, 1)
	case Asum:
		result = impl.Dasum(len(parts), parts, 1)
	default:
		for i := range x {
			v := u.widen(x[i])
			if size := math.Abs(real(v)) + math.Abs(imag(v)); i == 0 || r.Kind == Amax && size > best || r.Kind == Amin && size < best {
				result, best = float64(i+1), size
			}
		}
	}
	u.give(r.Result, complex(result, 0))
}
