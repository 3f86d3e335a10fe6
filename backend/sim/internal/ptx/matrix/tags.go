package matrix

import "slices"

// Loads reports whether the instruction fills its fragment from memory.
func (op *Op) Loads() bool { return op.Operands[0].Role == Dst && op.Operands[1].Role == Address }

// Fragments returns how many of the first operands are matrices or an address. The others say how to use those.
func (op *Op) Fragments() int {
	if op.product != nil {
		return argMetadata
	}
	return 2
}

// Tag shows where the bytes of a Run that has ended went. It is a Run on tags, which are args with a
// byte that is not zero in place of each byte of a matrix that is of interest, and mem likewise.
// An element of a product gets a tag of any element that it depends on.
func (op *Op) Tag(tags, args [][]Reg, mem Memory) {
	p := op.product
	if p == nil {
		_ = op.run(tags, mem, 0) // it has succeeded on these addresses
		return
	}
	a, b, d := p.a.tagsOf(tags[argA]), p.b.tagsOf(tags[argB]), p.c.tagsOf(tags[argC])
	var kept []int
	if p.sparse {
		kept, _ = p.a.keptColumns(&args[argMetadata][0], args[argSelector][0][0])
	}
	// An integer times zero is zero. A float might be a NaN.
	var valuesA, valuesB []float64
	if p.a.elem.integer() && p.a.elem != b1 {
		valuesA, valuesB = p.a.decode(nil, args[argA]), p.b.decode(nil, args[argB])
	}
	m, n, depth := p.c.rows/p.batches, p.c.cols, p.a.cols
	for cell := range d {
		row, column := cell/n*depth, (cell/n/m*n+cell%n)*p.b.cols
		for k := 0; k < depth && d[cell] == 0; k++ {
			i, j := row+k, column+k
			if kept != nil {
				j = column + kept[i]
			}
			if valuesA == nil || (a[i] != 0 || valuesA[i] != 0) && (b[j] != 0 || valuesB[j] != 0) {
				d[cell] = max(a[i], b[j])
			}
		}
		d[cell] = d[cell] * 0x0101010101010101 >> (64 - p.d.elem.bits())
	}
	p.d.scatter(tags[argD], d)
}

// tagsOf returns one tag for each element, in row-major order.
func (f *fragment) tagsOf(regs []Reg) []uint64 {
	tags, bits, per := make([]uint64, f.size()), f.elem.bits(), f.elem.perReg()
	if !slices.ContainsFunc(regs, func(r Reg) bool { return r != Reg{} }) {
		return tags
	}
	for i := range f.cells {
		for lane, cell := range &f.cells[i] {
			for at := i % per * bits; at < (i%per+1)*bits; at += 8 {
				tags[cell] = max(tags[cell], regs[i/per][lane]>>(at&^7)&0xff)
			}
		}
	}
	return tags
}
