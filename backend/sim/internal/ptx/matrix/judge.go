package matrix

import (
	"math"
	"slices"
)

// Judge hears of each element of a product that is not finite.
type Judge func(Sum)

// Sum is such an element.
type Sum struct {
	Type        string
	Row, Column int
	// Lane holds it. In a warpgroup it counts from the first warp.
	Lane   int
	Result float64
	// Inputs holds the accumulator, and then the two factors of each product. It is valid only during the call.
	Inputs []float64
	// Greatest is the accumulator, and the factors of the greatest product.
	Greatest [3]float64
}

func (j Judge) hear(s Sum) {
	s.Greatest[0] = s.Inputs[0]
	most := -1.0
	for pair := range slices.Chunk(s.Inputs[1:], 2) {
		if size := math.Abs(pair[0] * pair[1]); size > most || math.IsNaN(size) {
			most, s.Greatest[1], s.Greatest[2] = size, pair[0], pair[1]
		}
	}
	j(s)
}

func finite(x float64) bool { return x-x == 0 }

// Judge looks at the operands of a Run that has ended, if Dst was none of its sources. j may be nil.
func (op *Op) Judge(args [][]Reg, j Judge) {
	p := op.product
	if j == nil || p == nil || p.d.elem.integer() {
		return
	}
	d := p.d.decode(nil, args[argD])
	if !slices.ContainsFunc(d, func(x float64) bool { return !finite(x) }) {
		return
	}
	a, b, c := p.a.decode(nil, args[argA]), p.b.decode(nil, args[argB]), p.c.decode(nil, args[argC])
	var kept []int
	if p.sparse {
		kept, _ = p.a.keptColumns(&args[argMetadata][0], args[argSelector][0][0]) // the Run has checked them
	}
	m, n, depth := p.c.rows/p.batches, p.c.cols, p.a.cols
	for _, cells := range p.d.cells {
		for lane, cell := range cells {
			if finite(d[cell]) {
				continue
			}
			row, col := int(cell)/n, int(cell)%n
			inputs, column := []float64{c[cell]}, b[(row/m*n+col)*p.b.cols:]
			for k, x := range a[row*depth:][:depth] {
				if kept != nil {
					k = kept[row*depth+k]
				}
				inputs = append(inputs, x, column[k])
			}
			j.hear(Sum{Type: elements[p.a.elem].name, Row: row % m, Column: col, Lane: lane, Result: d[cell], Inputs: inputs})
		}
	}
}

// judge looks at the sums of a row of the warpgroup in one band of columns.
func (p *Warpgroup) judge(j Judge, row, band int, before, sums *[width]float64, terms []term, strips []strip) {
	for i, sum := range sums {
		result := p.d.value(p.d.encode(sum, false))
		if finite(result) {
			continue
		}
		inputs := []float64{before[i]}
		for _, t := range terms {
			inputs = append(inputs, t.value, strips[t.strip].value[i])
		}
		j.hear(Sum{Type: elements[p.a.elem].name, Row: row, Column: band*width + i, Lane: row/warpRows*Lanes + row%8*4 + i/2, Result: result, Inputs: inputs})
	}
}
