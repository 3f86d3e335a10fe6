package linalg

import (
	"cmp"

	"github.com/cutwin/cutwin/internal/simext"
)

// Gemv is y = alpha op(A) x + beta y for each of a batch, where A is M by N.
type Gemv struct {
	Op          Op
	M, N, Batch int
	Alpha, Beta Scalar
	A           Matrix
	X, Y        Vector
}

// Check implements Routine.
func (r Gemv) Check() error {
	rows, columns := r.Op.shape(r.M, r.N)
	return cmp.Or(choice("the operation on A", r.Op, ConjTrans), count("m", r.M), count("n", r.N), count("the size of the batch", r.Batch),
		r.A.check("A", r.M, r.N), r.X.check("x", columns), r.Y.check("y", rows), alike(r.A.Type, r.X.Type, r.Y.Type, r.Alpha.Type, r.Beta.Type))
}

// Run implements Routine.
func (r Gemv) Run(mem simext.Memory) error { return calculate(r.A.Type, mem, calculator.gemv, r) }

func (u unit[T]) gemv(r Gemv) {
	if r.M == 0 || r.N == 0 || r.Batch == 0 {
		return
	}
	alpha, beta := u.scalar(r.Alpha), u.scalar(r.Beta)
	rows, columns := r.Op.shape(r.M, r.N)
	for i := 0; i < r.Batch && u.err == nil && (alpha != 0 || beta != 1); i++ {
		out := u.member(r.Y.view(rows), i)
		y := u.scaled(beta, out)
		if alpha != 0 {
			u.addProduct(y, rows, 1, columns, alpha, r.Op, u.load(u.member(r.A.view(r.M, r.N), i)), NoTrans, u.load(u.member(r.X.view(columns), i)))
		}
		u.store(out, y)
	}
}

// Ger adds alpha x y^T, or with Conjugate alpha x y^H, to A, which is M by N.
type Ger struct {
	M, N      int
	Alpha     Scalar
	X, Y      Vector
	A         Matrix
	Conjugate bool
}

// Check implements Routine.
func (r Ger) Check() error {
	return cmp.Or(count("m", r.M), count("n", r.N), r.X.check("x", r.M), r.Y.check("y", r.N), r.A.check("A", r.M, r.N),
		alike(r.A.Type, r.X.Type, r.Y.Type, r.Alpha.Type))
}

// Run implements Routine.
func (r Ger) Run(mem simext.Memory) error { return calculate(r.A.Type, mem, calculator.ger, r) }

func (u unit[T]) ger(r Ger) {
	if r.M == 0 || r.N == 0 {
		return
	}
	op := Trans
	if r.Conjugate {
		op = ConjTrans
	}
	if alpha := u.scalar(r.Alpha); alpha != 0 {
		a := u.load(r.A.view(r.M, r.N))
		u.addProduct(a, r.M, r.N, 1, alpha, NoTrans, u.load(r.X.view(r.M)), op, u.load(r.Y.view(r.N)))
		u.store(r.A.view(r.M, r.N), a)
	}
}

// Triangular is a square matrix of which one triangle is stored.
type Triangular struct {
	Matrix
	Fill Fill
	Diag Diag
	Op   Op
}

func (t Triangular) check(n int) error {
	return cmp.Or(choice("the fill mode", t.Fill, Upper), choice("the type of the diagonal", t.Diag, Unit), t.checkOp("A", t.Op, n, n))
}

// Trsv solves op(A) y = x, and leaves y in x.
type Trsv struct {
	N int
	A Triangular
	X Vector
}

// Check implements Routine.
func (r Trsv) Check() error {
	return cmp.Or(count("n", r.N), r.A.check(r.N), r.X.check("x", r.N), alike(r.A.Type, r.X.Type))
}

// Run implements Routine.
func (r Trsv) Run(mem simext.Memory) error { return calculate(r.A.Type, mem, calculator.trsv, r) }

func (u unit[T]) trsv(r Trsv) {
	if r.N > 0 {
		x := u.load(r.X.view(r.N))
		u.divide(x, r.N, 1, Left, r.A, 0)
		u.store(r.X.view(r.N), x)
	}
}
