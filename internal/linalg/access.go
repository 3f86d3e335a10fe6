package linalg

import (
	"slices"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// view is one matrix in memory. A vector is a matrix of one row, whose lead may be negative or 0.
type view struct {
	Array
	rows, columns, lead int
}

func (m Matrix) view(rows, columns int) view { return view{m.Array, rows, columns, m.Lead} }

// viewOp is view for the shape that the matrix has after op.
func (m Matrix) viewOp(op Op, rows, columns int) view { return m.view(op.shape(rows, columns)) }

func (v Vector) view(n int) view { return view{v.Array, 1, max(n, 0), v.Inc} }

func (v view) count() int { return v.rows * v.columns }

// columnOf returns the part of column j that is in a triangle, and its first row.
func (v view) columnOf(fill Fill, diag Diag, j int) (first int, part view) {
	end := j + 1 - int(diag)
	if fill == Lower {
		first, end = j+int(diag), v.rows
	}
	v.Ptr, v.rows, v.columns = v.Ptr.Add((j*v.lead+first)*v.Type.Size()), end-first, 1
	return first, v
}

func (v view) bytes() simext.Rows {
	size := v.Type.Size()
	r := simext.Rows{Ptr: v.Ptr, Width: v.rows * size, Pitch: max(v.lead, -v.lead) * size, Height: v.columns, Element: size}
	if r.Pitch == r.Width {
		r.Width, r.Height = r.Width*r.Height, 1
	}
	if v.lead == 0 {
		r.Height = 1
	}
	return r
}

// access is a routine's use of memory. After its first error it does nothing.
type access struct {
	mem simext.Memory
	err error
}

// member returns the view of the ith member of a batch.
func (a *access) member(v view, i int) view {
	if !v.Indirect {
		v.Ptr = v.Ptr.Add(i * v.Stride * v.Type.Size())
		return v
	}
	var address [1]cu.DevicePtr
	a.read(bytesOf(address[:]), view{Array{Ptr: v.Ptr.Add(8 * i), Type: Int64}, 1, 1, 1}, true)
	v.Ptr = address[0]
	return v
}

func reverse(raw []byte, size int) {
	slices.Reverse(raw)
	for element := range slices.Chunk(raw, size) {
		slices.Reverse(element)
	}
}

// read fills raw with a view's elements. used says that their values matter, and are not only moved.
func (a *access) read(raw []byte, v view, used bool) {
	if a.err != nil || len(raw) == 0 {
		return
	}
	r := v.bytes()
	a.err = a.mem.Read(raw[:r.Width*r.Height], r, used)
	for done := r.Width * r.Height; done < len(raw); done *= 2 { // an increment of 0 repeats one element
		copy(raw[done:], raw[:done])
	}
	if v.lead < 0 {
		reverse(raw, r.Element)
	}
}

// write may change raw.
func (a *access) write(v view, raw []byte) {
	if a.err != nil || len(raw) == 0 {
		return
	}
	r := v.bytes()
	if v.lead < 0 {
		reverse(raw, r.Element)
	}
	a.err = a.mem.Write(r, raw[len(raw)-r.Width*r.Height:])
}

func (a *access) give(r Result, v complex128) {
	if raw := Encode(r.Type, v); r.Host != nil {
		copy(r.Host, raw)
	} else {
		a.write(view{Array{Ptr: r.Ptr, Type: r.Type}, 1, 1, 1}, raw)
	}
}
