package linalg

import (
	"cmp"
	"slices"

	"github.com/cutwin/cutwin/internal/simext"
)

// Gemm is C = alpha op(A) op(B) + beta C for each of a batch, where op(A) is M by K and op(B) is K by N.
//
// The type of the scalars is the type that the product is computed in. A product in Float16 is summed in Float32 here.
type Gemm struct {
	OpA, OpB       Op
	M, N, K, Batch int
	Alpha, Beta    Scalar
	A, B, C        Matrix
}

// gemmTypes lists the types of the scalars, of the factors and of C that go together.
var gemmTypes = [][3]Type{
	{Float16, Float16, Float16}, {Int32, Int8, Int32}, {Float64, Float64, Float64},
	{Float32, Float32, Float32}, {Float32, Int8, Float32},
	{Float32, Float16, Float16}, {Float32, Float16, Float32}, {Float32, BFloat16, BFloat16}, {Float32, BFloat16, Float32},
	{Complex64, Complex64, Complex64}, {Complex128, Complex128, Complex128},
}

// Check implements Routine.
func (r Gemm) Check() error {
	err := cmp.Or(count("m", r.M), count("n", r.N), count("k", r.K), count("the size of the batch", r.Batch),
		r.A.checkOp("A", r.OpA, r.M, r.K), r.B.checkOp("B", r.OpB, r.K, r.N), r.C.check("C", r.M, r.N))
	switch packed := func(m Matrix) bool { return m.Lead%4 == 0 && m.Ptr%4 == 0 }; {
	case err != nil || r.empty():
		return err
	case r.A.Type != r.B.Type || r.Alpha.Type != r.Beta.Type || !slices.Contains(gemmTypes, [3]Type{r.Alpha.Type, r.A.Type, r.C.Type}):
		return unsupported("there is no product in %v of A in %v and B in %v that gives C in %v", r.Alpha.Type, r.A.Type, r.B.Type, r.C.Type)
	case r.C.Type == Int32 && (!packed(r.A) || !packed(r.B)):
		return unsupported("for a product of integers, the addresses and leading dimensions of A and B must be multiples of 4")
	case r.C.Ptr == 0 && r.Beta.Ptr == 0 && r.Beta.Value != 1:
		return invalid("C is NULL")
	}
	return nil
}

func (r Gemm) empty() bool { return r.M == 0 || r.N == 0 || r.Batch == 0 }

// Run implements Routine. A product of integers is exact in Float64.
func (r Gemm) Run(mem simext.Memory) error {
	return calculate(r.Alpha.Type.Working(), mem, calculator.gemm, r)
}

func (u unit[T]) gemm(r Gemm) {
	if r.empty() {
		return
	}
	alpha, beta := u.scalar(r.Alpha), u.scalar(r.Beta)
	multiplies := alpha != 0 && r.K > 0
	for i := 0; i < r.Batch && u.err == nil && (multiplies || beta != 1); i++ {
		out := u.member(r.C.view(r.M, r.N), i)
		c := u.scaled(beta, out)
		if multiplies {
			a, b := u.load(u.member(r.A.viewOp(r.OpA, r.M, r.K), i)), u.load(u.member(r.B.viewOp(r.OpB, r.K, r.N), i))
			u.addProduct(c, r.M, r.N, r.K, alpha, r.OpA, a, r.OpB, b)
		}
		u.store(out, c)
	}
}

// Compute is a cublasComputeType_t. Before CUDA 11 that was a [Type], which it may still be.
type Compute int32

var computeTypes = map[Compute]Type{
	64: Float16, 65: Float16, 72: Int32, 73: Int32, 70: Float64, 71: Float64, 79: Float64,
	68: Float32, 69: Float32, 74: Float32, 75: Float32, 77: Float32, 78: Float32,
}

// Scalars returns the type of alpha and beta in a product whose C is of the given type.
func (c Compute) Scalars(of Type) (Type, error) {
	t, ok := computeTypes[c]
	if !ok {
		if t = Type(c); t.Size() == 0 {
			return t, unsupported("there is no compute type %d", c)
		}
	}
	if t == of.Real() {
		return of, nil
	}
	return t, nil
}
