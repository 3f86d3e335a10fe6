package linalg

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/cu"
)

func invalid(format string, args ...any) error {
	return &cu.Error{Code: cu.ErrInvalidValue, Detail: fmt.Sprintf(format, args...)}
}

func unsupported(format string, args ...any) error {
	return &cu.Error{Code: cu.ErrNotSupported, Detail: fmt.Sprintf(format, args...)}
}

// maxExtent keeps the arithmetic on addresses from overflowing. No device has so many elements.
const maxExtent = 1 << 44

func count(name string, n int) error {
	if n < 0 {
		return invalid("%s is %d, and must not be negative", name, n)
	}
	return nil
}

func choice[T ~int32](name string, value, last T) error {
	if value < 0 || value > last {
		return invalid("%s is %d, and must be from 0 to %d", name, value, last)
	}
	return nil
}

func fits(name string, rows, columns, lead int) error {
	switch {
	case rows <= 0 || columns <= 0:
	case rows > MaxElements/columns:
		return unsupported("%s has %d by %d elements, and the simulator's limit is %d in all", name, rows, columns, MaxElements)
	case lead > maxExtent/columns || lead < -maxExtent/columns:
		return invalid("%s spans more memory than there is", name)
	}
	return nil
}

// check judges a matrix that is stored with so many rows and columns.
func (m Matrix) check(name string, rows, columns int) error {
	if m.Lead < max(rows, 1) {
		return invalid("the leading dimension of %s is %d, and must be at least %d", name, m.Lead, max(rows, 1))
	}
	return fits(name, rows, columns, m.Lead)
}

// checkOp is check for the shape that the matrix has after op.
func (m Matrix) checkOp(name string, op Op, rows, columns int) error {
	rows, columns = op.shape(rows, columns)
	return cmp.Or(choice("the operation on "+name, op, ConjTrans), m.check(name, rows, columns))
}

// check judges a vector of a routine that has a matrix too.
func (v Vector) check(name string, n int) error {
	if v.Inc == 0 {
		return invalid("the increment of %s is 0", name)
	}
	return fits(name, 1, n, v.Inc)
}

// alike refuses operands that differ in type, or that are of none of the usual four.
func alike(first Type, others ...Type) error {
	if first.Real() != Float32 && first.Real() != Float64 || slices.ContainsFunc(others, func(t Type) bool { return t != first }) {
		return unsupported("the operands are of %v and %v, and must all be of one type of 32 or 64 bits", first, others)
	}
	return nil
}

// Working returns the least type in which arithmetic on elements of t is done.
func (t Type) Working() Type {
	if t == Float16 || t == BFloat16 {
		return Float32
	}
	return t
}

// vectors judges the operands of a routine of level 1.
func vectors(n int, x Vector, more ...Vector) error {
	err := cmp.Or(alike(x.Type.Working()), fits("x", 1, n, x.Inc))
	for _, y := range more {
		if err = cmp.Or(err, fits("y", 1, n, y.Inc)); err == nil && y.Type != x.Type {
			err = unsupported("x is of %v, and y of %v", x.Type, y.Type)
		}
	}
	return err
}

// typed refuses a scalar or a result that is of none of some types.
func typed(name string, t Type, allowed ...Type) error {
	if !slices.Contains(allowed, t) {
		return unsupported("%s is of %v, and must be of %v", name, t, allowed[0])
	}
	return nil
}
