package linalg

import (
	"cmp"

	"gonum.org/v1/gonum/blas"

	"github.com/cutwin/cutwin/internal/simext"
)

// order returns the rows of the square matrix that stands on a side of one of m by n.
func (s Side) order(m, n int) int {
	if s == Left {
		return m
	}
	return n
}

// Trsm solves op(A) X = alpha B, or X op(A) = alpha B, for each of a batch. It leaves X in B, which is M by N.
type Trsm struct {
	Side        Side
	M, N, Batch int
	Alpha       Scalar
	A           Triangular
	B           Matrix
}

// Check implements Routine.
func (r Trsm) Check() error {
	return cmp.Or(choice("the side", r.Side, Right), count("m", r.M), count("n", r.N), count("the size of the batch", r.Batch),
		r.A.check(r.Side.order(r.M, r.N)), r.B.check("B", r.M, r.N), alike(r.A.Type, r.B.Type, r.Alpha.Type))
}

// Run implements Routine.
func (r Trsm) Run(mem simext.Memory) error { return calculate(r.A.Type, mem, calculator.trsm, r) }

func (u unit[T]) trsm(r Trsm) {
	if r.M == 0 || r.N == 0 || r.Batch == 0 {
		return
	}
	alpha := u.scalar(r.Alpha)
	for i := 0; i < r.Batch && u.err == nil; i++ {
		out := u.member(r.B.view(r.M, r.N), i)
		b := u.scaled(alpha, out)
		if alpha != 0 {
			u.divide(b, r.M, r.N, r.Side, r.A, i)
		}
		u.store(out, b)
	}
}

// divide solves for b, which is m by n, with a member of t. For gonum all is transposed, so sides and triangles change places.
func (u unit[T]) divide(b []T, m, n int, side Side, t Triangular, member int) {
	order := side.order(m, n)
	if a := u.triangle(u.member(t.view(order, order), member), t.Fill, t.Diag); u.err == nil {
		u.solve([...]blas.Side{Left: blas.Right, Right: blas.Left}[side], [...]blas.Uplo{Lower: blas.Upper, Upper: blas.Lower}[t.Fill],
			transposes[t.Op], [...]blas.Diag{NonUnit: blas.NonUnit, Unit: blas.Unit}[t.Diag], n, m, 1, a, order, b, m)
	}
}

// Symm is C = alpha A B + beta C, or alpha B A + beta C, where A is symmetric and the others are M by N.
type Symm struct {
	Side        Side
	Fill        Fill
	M, N        int
	Alpha, Beta Scalar
	A, B, C     Matrix
}

// Check implements Routine.
func (r Symm) Check() error {
	order := r.Side.order(r.M, r.N)
	return cmp.Or(choice("the side", r.Side, Right), choice("the fill mode", r.Fill, Upper), count("m", r.M), count("n", r.N),
		r.A.check("A", order, order), r.B.check("B", r.M, r.N), r.C.check("C", r.M, r.N), alike(r.A.Type, r.B.Type, r.C.Type, r.Alpha.Type, r.Beta.Type))
}

// Run implements Routine.
func (r Symm) Run(mem simext.Memory) error { return calculate(r.A.Type, mem, calculator.symm, r) }

func (u unit[T]) symm(r Symm) {
	if r.M == 0 || r.N == 0 {
		return
	}
	order, alpha, c := r.Side.order(r.M, r.N), u.scalar(r.Alpha), u.scaled(u.scalar(r.Beta), r.C.view(r.M, r.N))
	if alpha != 0 {
		a, b := u.triangle(r.A.view(order, order), r.Fill, NonUnit), u.load(r.B.view(r.M, r.N))
		for j := range order {
			for i := range j {
				both := a[j*order+i] + a[i*order+j] // of which one is 0
				a[j*order+i], a[i*order+j] = both, both
			}
		}
		if r.Side == Right {
			a, b = b, a
		}
		u.addProduct(c, r.M, r.N, order, alpha, NoTrans, a, NoTrans, b)
	}
	u.store(r.C.view(r.M, r.N), c)
}

// Syrk is C = alpha op(A) op(A)^T + beta C in one triangle of C, where op(A) is N by K.
type Syrk struct {
	Fill        Fill
	Op          Op
	N, K        int
	Alpha, Beta Scalar
	A, C        Matrix
}

// Check implements Routine.
func (r Syrk) Check() error {
	if r.Op == ConjTrans && r.A.Type.complex() {
		return invalid("a symmetric update takes no conjugate of A")
	}
	return cmp.Or(choice("the fill mode", r.Fill, Upper), count("n", r.N), count("k", r.K), r.A.checkOp("A", r.Op, r.N, r.K),
		r.C.check("C", r.N, r.N), alike(r.A.Type, r.C.Type, r.Alpha.Type, r.Beta.Type))
}

// Run implements Routine.
func (r Syrk) Run(mem simext.Memory) error { return calculate(r.A.Type, mem, calculator.syrk, r) }

func (u unit[T]) syrk(r Syrk) {
	if r.N == 0 {
		return
	}
	alpha, beta, product := u.scalar(r.Alpha), u.scalar(r.Beta), make([]T, r.N*r.N)
	if alpha != 0 && r.K > 0 {
		a, other := u.load(r.A.viewOp(r.Op, r.N, r.K)), NoTrans
		if r.Op == NoTrans {
			other = Trans
		}
		u.addProduct(product, r.N, r.N, r.K, alpha, r.Op, a, other, a)
	}
	for j := 0; j < r.N && u.err == nil; j++ {
		first, part := r.C.view(r.N, r.N).columnOf(r.Fill, NonUnit, j)
		c := u.scaled(beta, part)
		for i := range c {
			c[i] += product[j*r.N+first+i]
		}
		u.store(part, c)
	}
}

// Geam is C = alpha op(A) + beta op(B), where C is M by N.
type Geam struct {
	OpA, OpB    Op
	M, N        int
	Alpha, Beta Scalar
	A, B, C     Matrix
}

// Check implements Routine.
func (r Geam) Check() error {
	inPlace := func(name string, m Matrix, op Op) error {
		if m.Ptr == r.C.Ptr && r.M > 0 && r.N > 0 && (op != NoTrans || m.Lead != r.C.Lead) {
			return invalid("%s is C, so it must have C's leading dimension and no operation", name)
		}
		return nil
	}
	return cmp.Or(count("m", r.M), count("n", r.N), r.A.checkOp("A", r.OpA, r.M, r.N), r.B.checkOp("B", r.OpB, r.M, r.N), r.C.check("C", r.M, r.N),
		inPlace("A", r.A, r.OpA), inPlace("B", r.B, r.OpB), alike(r.A.Type, r.B.Type, r.C.Type, r.Alpha.Type, r.Beta.Type))
}

// Run implements Routine.
func (r Geam) Run(mem simext.Memory) error { return calculate(r.A.Type, mem, calculator.geam, r) }

func (u unit[T]) geam(r Geam) {
	if r.M == 0 || r.N == 0 {
		return
	}
	c := make([]T, r.M*r.N)
	add := func(factor T, m Matrix, op Op) {
		if factor == 0 {
			return
		}
		for i, v := range u.load(m.viewOp(op, r.M, r.N)) {
			if op != NoTrans {
				i = i%r.N*r.M + i/r.N
			}
			if op == ConjTrans {
				v = u.conj(v)
			}
			c[i] += factor * v
		}
	}
	add(u.scalar(r.Alpha), r.A, r.OpA)
	add(u.scalar(r.Beta), r.B, r.OpB)
	u.store(r.C.view(r.M, r.N), c)
}
