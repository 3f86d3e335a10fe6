package matrix

import (
	"math"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/softfloat"
)

// A product computes D = A × B + C.
type product struct {
	d, a, b, c fragment
	// batches is the number of independent products, whose matrices are stacked in each fragment.
	batches int
	// dot adds the product of a row of A and a column of B to an element of C.
	dot func(sum float64, row, col []float64) float64
	// ordinary says that dot is the function of that name.
	ordinary bool
	// longestBlock, unless zero, is the k of the machine instructions that the product is split into.
	longestBlock int
	// finite is .satfinite.
	finite bool
	// sparse says that A holds half of its elements, and that two more operands say which.
	sparse bool
}

// The operands of a product.
const (
	argD = iota
	argA
	argB
	argC
	argMetadata
	argSelector
)

// productTypes returns the types of D, A, B and C, and whether they go together.
func (s *spelling) productTypes() (d, a, b, c element, ok bool) {
	if !s.check(len(s.types) == 4, "four types are required") {
		return d, a, b, c, false
	}
	d, a, b, c = s.types[argD], s.types[argA], s.types[argB], s.types[argC]
	return d, a, b, c, s.check(a.pairsWith(b) && a.accumulatesIn(c) && a.accumulatesIn(d), "the types do not go together")
}

// newProduct takes the modifiers that say how elements of type a are multiplied and summed.
func newProduct(s *spelling, a element) *product {
	p := &product{batches: 1, dot: dot, ordinary: a != b1 && a != f64}
	switch {
	case a == b1:
		if s.need("and", "xor") == "xor" {
			p.dot = countDifferences
		}
		s.need("popc")
	case a == f64:
		p.dot = fusedDot(s.take("rn", "rz", "rm", "rp"))
	case a.integer():
		p.finite = s.take("satfinite") != ""
	}
	return p
}

// dot serves integers, whose sums are exact in a float64.
func dot(sum float64, row, col []float64) float64 {
	col = col[:len(row)]
	for i, x := range row {
		sum += x * col[i]
	}
	return sum
}

// fourDots is dot for four neighbouring columns, whose sums do not wait for each other.
func fourDots(sums *[4]float64, row, cols []float64) {
	n := len(row)
	c0, c1, c2, c3 := cols[:n], cols[n:][:n], cols[2*n:][:n], cols[3*n:][:n]
	s0, s1, s2, s3 := sums[0], sums[1], sums[2], sums[3]
	for i, x := range row {
		s0, s1, s2, s3 = s0+x*c0[i], s1+x*c1[i], s2+x*c2[i], s3+x*c3[i]
	}
	*sums = [...]float64{s0, s1, s2, s3}
}

func countDifferences(sum float64, row, col []float64) float64 {
	for i, x := range row {
		sum += math.Abs(x - col[i])
	}
	return sum
}

func fusedDot(rounding string) func(sum float64, row, col []float64) float64 {
	fma := softfloat.FMA64
	directed := map[string]softfloat.Rounding{"rz": softfloat.TowardZero, "rm": softfloat.Down, "rp": softfloat.Up}
	if r, ok := directed[rounding]; ok {
		fma = func(a, b, c uint64) uint64 { return softfloat.F64.FMA(a, b, c, r) }
	}
	return func(sum float64, row, col []float64) float64 {
		raw := math.Float64bits(sum)
		for i, x := range row {
			raw = fma(math.Float64bits(x), math.Float64bits(col[i]), raw)
		}
		return math.Float64frombits(raw)
	}
}

func (p *product) op() *Op {
	op := &Op{Operands: []Operand{p.d.operand(Dst), p.a.operand(Src), p.b.operand(Src), p.c.operand(Src)}, run: p.run, product: p}
	if p.sparse {
		word := Operand{Role: Src, Regs: 1, Type: alu.B32}
		op.Operands = append(op.Operands, word, word)
	}
	return op
}

// maxK is the most elements that a row of A holds in a product of floats.
const maxK = 32

// A workspace holds the matrices of one product, in row-major order and with B transposed.
type workspace struct {
	a, b, c []float64
	strips  []strip
	terms   [maxK]term
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (p *product) run(args [][]Reg, _ Memory, capability int) error {
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	w.a, w.b, w.c = p.a.decode(w.a, args[argA]), p.b.decode(w.b, args[argB]), p.c.decode(w.c, args[argC])

	var kept []int // for a sparse A, the column that each of its elements came from
	if p.sparse {
		var err error
		if kept, err = p.a.keptColumns(&args[argMetadata][0], args[argSelector][0][0]); err != nil {
			return err
		}
	}
	if p.a.elem.integer() || p.a.elem == f64 {
		p.multiplyExactly(w, kept)
	} else {
		p.multiplyFloats(w, kept, capability)
	}
	var d [maxCommon]uint64
	for i, sum := range w.c {
		if p.d.elem == f32 && math.Abs(sum) <= math.MaxFloat32 {
			d[i] = uint64(math.Float32bits(float32(sum)))
		} else {
			d[i] = p.d.elem.encode(sum, p.finite)
		}
	}
	p.d.scatter(args[argD], d[:])
	return nil
}

// multiplyExactly adds A × B to C for the types whose result PTX defines.
func (p *product) multiplyExactly(w *workspace, kept []int) {
	var picked []float64
	if p.sparse {
		picked = make([]float64, p.a.cols)
	}
	n := p.c.cols
	for i := range p.c.rows {
		row := w.a[i*p.a.cols:][:p.a.cols]
		if p.ordinary && !p.sparse {
			for j := 0; j < n; j += 4 {
				fourDots((*[4]float64)(w.c[i*n+j:]), row, w.b[j*p.b.cols:])
			}
			continue
		}
		for j := range n {
			col := w.b[j*p.b.cols:][:p.b.cols]
			if p.sparse {
				for k := range picked {
					picked[k] = col[kept[i*p.a.cols+k]]
				}
				col = picked
			}
			w.c[i*n+j] = p.dot(w.c[i*n+j], row, col)
		}
	}
}
