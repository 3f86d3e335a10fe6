package matrix

import (
	"math"
	"slices"
)

// A fragment says how a matrix is spread over a warp's registers. B is always described as its
// transpose, n by k, so that A and B have the same form.
type fragment struct {
	elem       element
	rows, cols int
	// slots is the number of elements that each lane holds.
	slots int
	// cells gives the index, row × cols + col, of the element in each slot of each lane.
	cells [][Lanes]uint16
}

// newFragment tabulates a layout, which gives the position of a lane's i-th element.
func newFragment(elem element, rows, cols int, layout func(lane, i int) (row, col int)) fragment {
	f := fragment{elem: elem, rows: rows, cols: cols, cells: make([][Lanes]uint16, rows*cols/Lanes)}
	f.slots = len(f.cells)
	for i := range f.cells {
		for lane := range Lanes {
			row, col := layout(lane, i)
			f.cells[i][lane] = uint16(row*cols + col)
		}
	}
	return f
}

// tiled is the layout of nearly every fragment. The matrix is cut into tiles of 8 rows, where each
// row belongs to four neighbouring lanes that hold a run of elements each. The tiles go down a band
// of rows, then across it, then on to the next band.
func tiled(cols, run, band int) func(lane, i int) (row, col int) {
	down, across := band/8, cols/(4*run)
	return func(lane, i int) (row, col int) {
		tile := i / run
		row = tile/(down*across)*band + tile%down*8 + lane/4
		col = (tile/down%across*4+lane%4)*run + i%run
		return row, col
	}
}

func transposed(layout func(lane, i int) (row, col int)) func(lane, i int) (row, col int) {
	return func(lane, i int) (row, col int) {
		col, row = layout(lane, i)
		return row, col
	}
}

// tall reports whether a shape is computed as it stands. The one that is not, m8n32, is computed
// as its transpose, with the layouts of A and B exchanged.
func (s shape) tall() bool { return s.m >= s.n }

func (s shape) fragmentA(elem element) fragment {
	return newFragment(elem, s.m, s.k, tiled(s.k, elem.perReg(), min(s.m, 16)))
}

func (s shape) fragmentB(elem element) fragment {
	band := 16
	if s.tall() {
		band = 8
	}
	return newFragment(elem, s.n, s.k, tiled(s.k, elem.perReg(), band))
}

func (s shape) accumulator(elem element) fragment {
	if s.tall() {
		return newFragment(elem, s.m, s.n, tiled(s.n, 2, min(s.m, 16)))
	}
	return newFragment(elem, s.m, s.n, transposed(tiled(s.m, 2, 16)))
}

func (f *fragment) size() int { return f.rows * f.cols }

func (f *fragment) operand(role Role) Operand {
	return Operand{Role: role, Regs: f.slots / f.elem.perReg(), Type: elements[f.elem].reg}
}

// gather copies the raw elements out of the registers, in row-major order.
func (f *fragment) gather(raw []uint64, regs []Reg) {
	bits, per := f.elem.bits(), f.elem.perReg()
	mask := uint64(1)<<bits - 1
	for i := range f.cells {
		reg, shift := &regs[i/per], i%per*bits&63
		for lane, cell := range &f.cells[i] {
			raw[cell] = reg[lane] >> shift & mask
		}
	}
}

// scatter is the inverse of gather. Slots beyond the matrix repeat it.
func (f *fragment) scatter(regs []Reg, raw []uint64) {
	clear(regs)
	bits, per := f.elem.bits(), f.elem.perReg()
	for i := range f.slots {
		reg, shift := &regs[i/per], i%per*bits&63
		for lane, cell := range &f.cells[i%len(f.cells)] {
			reg[lane] |= raw[cell] << shift
		}
	}
}

// maxCommon is the size of the largest matrix of 16-bit elements. Up to it, working space is on the stack.
const maxCommon = 512

// scratch returns n zeroed values, in room if they fit.
func scratch[T uint64 | float64](room *[maxCommon]T, n int) []T {
	if n <= len(room) {
		return room[:n]
	}
	return make([]T, n)
}

// decode returns the matrix in row-major order, in room if it fits.
func (f *fragment) decode(room []float64, regs []Reg) []float64 {
	values := slices.Grow(room[:0], f.size())[:f.size()]
	bits, per := f.elem.bits(), f.elem.perReg()
	mask := uint64(1)<<bits - 1
	for i := range f.cells {
		reg, shift, cells := &regs[i/per], i%per*bits&63, &f.cells[i]
		switch f.elem {
		case f32:
			for lane, cell := range cells {
				values[cell] = float64(math.Float32frombits(uint32(reg[lane])))
			}
		case f16:
			for lane, cell := range cells {
				values[cell] = halfValue(reg[lane] >> shift & mask)
			}
		case s8:
			for lane, cell := range cells {
				values[cell] = float64(int8(reg[lane] >> shift))
			}
		case s32:
			for lane, cell := range cells {
				values[cell] = float64(int32(reg[lane]))
			}
		default:
			for lane, cell := range cells {
				values[cell] = f.elem.value(reg[lane] >> shift & mask)
			}
		}
	}
	return values
}

// halfValue is f16.value, made short for normal numbers.
func halfValue(raw uint64) float64 {
	if magnitude := raw & 0x7fff; magnitude-0x400 < 0x7800 {
		return math.Float64frombits(raw>>15<<63 | (magnitude<<42 + (1023-15)<<52))
	}
	return f16.value(raw)
}
