// Package linalg is cuBLAS's routines as plain values: their rules for arguments, and their arithmetic over gonum.
// Matrices are column-major, as in cuBLAS.
package linalg

import (
	"fmt"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// Routine is one call with its arguments. It never changes, so a graph can run it many times.
type Routine interface {
	// Check returns [cu.ErrInvalidValue] or [cu.ErrNotSupported] where cuBLAS refuses the call. It reads no memory.
	Check() error
	// Run does the work of a routine that has passed Check. Its only errors are those of mem.
	Run(mem simext.Memory) error
}

// MaxElements limits one matrix or vector, which is copied to the host's memory while a routine runs.
const MaxElements = 1 << 28

// Type is a cudaDataType.
type Type int32

// The types of element.
const (
	Float32    Type = 0
	Float64    Type = 1
	Float16    Type = 2
	Int8       Type = 3
	Complex64  Type = 4
	Complex128 Type = 5
	Int32      Type = 10
	BFloat16   Type = 14
	Int64      Type = 24
)

var types = map[Type]struct {
	name string
	size int
}{
	Float32: {"CUDA_R_32F", 4}, Float64: {"CUDA_R_64F", 8}, Float16: {"CUDA_R_16F", 2}, Int8: {"CUDA_R_8I", 1}, Complex64: {"CUDA_C_32F", 8},
	Complex128: {"CUDA_C_64F", 16}, Int32: {"CUDA_R_32I", 4}, BFloat16: {"CUDA_R_16BF", 2}, Int64: {"CUDA_R_64I", 8},
}

// Size returns the bytes of an element, or 0 for a type that no routine takes.
func (t Type) Size() int { return types[t].size }

func (t Type) String() string {
	if t.Size() == 0 {
		return fmt.Sprintf("data type %d", int32(t))
	}
	return types[t].name
}

// Real returns the type of an element's real part.
func (t Type) Real() Type {
	switch t {
	case Complex64:
		return Float32
	case Complex128:
		return Float64
	default:
		return t
	}
}

func (t Type) complex() bool { return t != t.Real() }

// wide returns the type in which sums over a vector are kept. A card's tree of sums is nearer that than a loop in float32.
func (t Type) wide() Type {
	if t.complex() {
		return Complex128
	}
	return Float64
}

// Op is a cublasOperation_t.
type Op int32

// What is done to a matrix before it is used.
const (
	NoTrans Op = iota
	Trans
	ConjTrans
)

// shape returns the rows and columns of a matrix that has so many once the operation is done.
func (op Op) shape(rows, columns int) (int, int) {
	if op == NoTrans {
		return rows, columns
	}
	return columns, rows
}

// Fill is a cublasFillMode_t: the triangle of a matrix that is stored.
type Fill int32

// The triangles.
const (
	Lower Fill = iota
	Upper
)

// Side is a cublasSideMode_t: where the triangular or symmetric matrix stands in a product.
type Side int32

// The sides.
const (
	Left Side = iota
	Right
)

// Diag is a cublasDiagType_t.
type Diag int32

// A Unit diagonal is not read.
const (
	NonUnit Diag = iota
	Unit
)

// Array is where the elements of an operand are, for each member of a batch.
type Array struct {
	Ptr  cu.DevicePtr
	Type Type
	// Stride is the elements from one member to the next.
	Stride int
	// Indirect says that Ptr leads to the members' addresses, in device memory.
	Indirect bool
}

// Matrix has Lead elements from one column to the next.
type Matrix struct {
	Array
	Lead int
}

// Vector has Inc elements from one to the next. With a negative Inc its first element is at the highest address.
type Vector struct {
	Array
	Inc int
}

// Scalar is a number that is known at the call, or else is read from Ptr when the routine runs.
type Scalar struct {
	Type  Type
	Value complex128
	Ptr   cu.DevicePtr
}

// Result is where a routine leaves a number: in Host, unless that is nil.
type Result struct {
	Type Type
	Ptr  cu.DevicePtr
	Host []byte
}
