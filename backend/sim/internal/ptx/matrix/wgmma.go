package matrix

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
)

const (
	// GroupWarps is the warps of a warpgroup.
	GroupWarps = 4
	// FragmentRegs is the registers in which a thread holds its part of a warpgroup's A.
	FragmentRegs = 4

	warpRows = 16
	// rowBytes is what a row of A takes, and one of B unless A is sparse.
	rowBytes = 32
)

// Warpgroup is a decoded wgmma.mma_async. It is safe for concurrent use.
type Warpgroup struct {
	// Accumulator describes the first operand.
	Accumulator Operand
	// Selectors is the number of values that the sparsity selector can have, or 0 for a dense product.
	Selectors int
	// Scales and Transposes say whether it has operands that negate and transpose its factors.
	Scales, Transposes bool

	n, k    int
	d, b    element
	a       fragment // one warp's rows
	finite  bool
	tensors core
}

// LookupWarpgroup decodes the modifiers that follow wgmma.mma_async. Its errors are those of [Lookup].
func LookupWarpgroup(modifiers []string) (*Warpgroup, error) {
	s := newSpelling(modifiers[:min(len(modifiers), maxModifiers)])
	p := decodeWarpgroup(s)
	if err := s.finish(); err != nil {
		return nil, fmt.Errorf("wgmma.mma_async.%s: %w", strings.Join(modifiers, "."), err)
	}
	return p, nil
}

func decodeWarpgroup(s *spelling) *Warpgroup {
	if !s.check(len(s.types) == 3, "three types are required") {
		return nil
	}
	d, a, b := s.types[0], s.types[1], s.types[2]
	if !s.check(a.pairsWith(b) && a.accumulatesIn(d) && a != f64 && a.bits() != 4, "the types do not go together") {
		return nil
	}
	p := &Warpgroup{Scales: !a.integer(), Transposes: a.bits() == 16, n: s.shape.n, k: 8 * rowBytes / a.bits(), d: d, b: b}
	p.a = shape{m: warpRows, k: p.k}.fragmentA(a)
	switch {
	case a == b1:
		s.need("and")
		s.need("popc")
	case s.take("sp") != "":
		p.k, p.Selectors = 2*p.k, min(a.bits()/8, 2)
	}
	if a.bits() == 8 && a.integer() {
		p.finite = s.take("satfinite") != ""
	}
	step := 8
	if a.integer() && p.n > 32 {
		step = 16
	}
	s.check(s.shape.m == GroupWarps*warpRows && s.shape.k == p.k && p.n > 0 && p.n <= 256 && p.n%step == 0, "the shape does not go with the types")
	p.Accumulator = Operand{Role: Dst, Regs: p.n / 2 / d.perReg(), Type: elements[d].reg}
	if !a.integer() {
		p.tensors = coreFor(90, a, d)
	}
	return p
}

// Words is one 32-bit register across a warp.
type Words = [Lanes]uint32

// Factor is A or B of one execution.
type Factor struct {
	// Chunks has the offset in shared memory of each 16 bytes. Those of A are by warp, in equal parts.
	Chunks              []uint32
	Transposed, Negated bool
}

// Operands is what one execution of a wgmma reads, but for memory and its accumulators.
type Operands struct {
	A, B     Factor // A has no chunks if it is in registers
	Selector uint64
	Warps    [GroupWarps]WarpOperands
	Judge    Judge // may be nil
}

// WarpOperands is one warp's share of those.
type WarpOperands struct {
	Fragment [FragmentRegs]Reg
	Metadata Reg
	Adds     uint32 // the lanes whose accumulators are added
}

// ChunksOfA appends the shared addresses that a descriptor gives to the 16-byte chunks of A.
func (p *Warpgroup) ChunksOfA(chunks []uint32, bits uint64, transposed bool) []uint32 {
	return chunksOf(chunks, bits, transposed, GroupWarps*warpRows, p.a.cols, p.a.elem)
}

// ChunksOfB is the same for B.
func (p *Warpgroup) ChunksOfB(chunks []uint32, bits uint64, transposed bool) []uint32 {
	return chunksOf(chunks, bits, transposed, p.n, p.k, p.b)
}

func chunksOf(chunks []uint32, bits uint64, transposed bool, rows, depth int, e element) []uint32 {
	d := decodeDescriptor(bits)
	if transposed {
		return d.acrossK(chunks, uint32(rows), uint32(depth))
	}
	return d.alongK(chunks, uint32(rows), uint32(depth*e.bits()/8/chunkBytes))
}

// unpack appends the elements of some chunks, in the order in which they lie there.
func (e element) unpack(values []float64, shared []byte, chunks []uint32) []float64 {
	bits := e.bits()
	for _, at := range chunks {
		chunk := (*[chunkBytes]byte)(shared[at:])
		for i := 0; i < chunkBytes; i += 4 {
			switch word := uint64(binary.LittleEndian.Uint32(chunk[i:])); e {
			case f16:
				values = append(values, halfValue(word&0xffff), halfValue(word>>16))
			case bf16:
				values = append(values, float64(math.Float32frombits(uint32(word<<16))), float64(math.Float32frombits(uint32(word&^0xffff))))
			default:
				for shift := 0; shift < 32; shift += bits {
					values = append(values, e.value(word>>shift&(1<<bits-1)))
				}
			}
		}
	}
	return values
}

// steps returns how far apart neighbours are among 8 rows of unpacked elements: across the rows, and along k.
func (f *Factor) steps(depth int) (row, k int) {
	if f.Transposed {
		return 1, 8
	}
	return depth, 1
}

func (f *Factor) sign() float64 {
	if f.Negated {
		return -1
	}
	return 1
}

// groupWorkspace holds the matrices of one execution.
type groupWorkspace struct {
	values  []float64
	strips  []strip
	terms   []term
	singles singleWorkspace
}

var groupWorkspaces = sync.Pool{New: func() any { return new(groupWorkspace) }}

// Run adds the product to the accumulators, which are by warp and then by register. A warp that has none is left out.
func (p *Warpgroup) Run(in *Operands, shared []byte, accumulators *[GroupWarps][]*Words) {
	w := groupWorkspaces.Get().(*groupWorkspace)
	defer groupWorkspaces.Put(w)
	singles, loaded := p.prepareSingles(w, &in.B, shared), false
	for warp, regs := range accumulators {
		if len(regs) == 0 || singles && p.addSingles(w, in, warp, shared, regs) {
			continue
		}
		if !loaded {
			p.loadB(w, &in.B, shared)
			loaded = true
		}
		p.addPortably(w, in, warp, shared, regs)
	}
}

// addPortably does a warp's part of Run, for any types and values.
func (p *Warpgroup) addPortably(w *groupWorkspace, in *Operands, warp int, shared []byte, regs []*Words) {
	p.loadA(w, in, warp, shared)
	for band := range p.n / width {
		for row := range warpRows {
			var sums [width]float64
			terms, strips := w.terms[row*p.a.cols:][:p.a.cols], w.strips[band*p.k:][:p.k]
			// Four lanes hold the row, with two neighbours each.
			held, lane := regs[(2*band+row/8)*2/p.d.perReg():], row%8*4
			p.gather(&sums, held, lane, in.Warps[warp].Adds>>lane)
			switch {
			case p.d == s32:
				addExactly(&sums, terms, strips)
			case in.Judge == nil:
				p.tensors.accumulate(&sums, terms, strips)
			default:
				before := sums
				p.tensors.accumulate(&sums, terms, strips)
				p.judge(in.Judge, warp*warpRows+row, band, &before, &sums, terms, strips)
			}
			p.scatter(held, lane, &sums)
		}
	}
}

func (p *Warpgroup) loadB(w *groupWorkspace, b *Factor, shared []byte) {
	w.values = p.b.unpack(w.values[:0], shared, b.Chunks)
	w.strips = slices.Grow(w.strips[:0], len(w.values)/width)[:len(w.values)/width]
	across, along := b.steps(p.k)
	least, sign := p.b.leastNormal(), b.sign()
	for band := range p.n / width {
		values := w.values[band*width*p.k:]
		for k := range p.k {
			s := &w.strips[band*p.k+k]
			for j := range width {
				x := values[j*across+k*along]
				s.value[j], s.power[j] = sign*x, powerOf(x, least)
			}
		}
	}
}

func (p *Warpgroup) loadA(w *groupWorkspace, in *Operands, warp int, shared []byte) {
	a, depth := &in.A, p.a.cols
	if n := len(a.Chunks) / GroupWarps; n > 0 {
		w.values = p.a.elem.unpack(w.values[:0], shared, a.Chunks[warp*n:][:n])
	} else {
		w.values = p.a.decode(w.values, in.Warps[warp].Fragment[:])
	}
	kept := p.keptColumns(in, warp)
	across, along := a.steps(depth)
	least, sign := p.a.elem.leastNormal(), a.sign()
	w.terms = w.terms[:0]
	for row := range warpRows {
		for k := range depth {
			x := w.values[row/8*8*depth+row%8*across+k*along]
			t := term{sign * x, powerOf(x, least), k}
			if kept != nil {
				t.strip = kept[row*depth+k]
			}
			w.terms = append(w.terms, t)
		}
	}
}

// keptColumns returns the column that each of a warp's elements of A stands for, or nil for a dense product.
func (p *Warpgroup) keptColumns(in *Operands, warp int) (kept []int) {
	if p.Selectors > 0 {
		kept, _ = p.a.keptColumns(&in.Warps[warp].Metadata, in.Selector) // the selector is below p.Selectors
	}
	return kept
}

func addExactly(sums *[width]float64, terms []term, strips []strip) {
	for _, t := range terms {
		for j, x := range &strips[t.strip].value {
			sums[j] += t.value * x
		}
	}
}

func (p *Warpgroup) gather(sums *[width]float64, regs []*Words, lane int, adds uint32) {
	for i := range width / 2 {
		switch x := regs[0][lane+i]; {
		case adds>>i&1 == 0:
		case p.d == f32:
			sums[2*i], sums[2*i+1] = float64(math.Float32frombits(x)), float64(math.Float32frombits(regs[1][lane+i]))
		case p.d == f16:
			sums[2*i], sums[2*i+1] = halfValue(uint64(x&0xffff)), halfValue(uint64(x>>16))
		default:
			sums[2*i], sums[2*i+1] = float64(int32(x)), float64(int32(regs[1][lane+i]))
		}
	}
}

func (p *Warpgroup) scatter(regs []*Words, lane int, sums *[width]float64) {
	for i := range width / 2 {
		switch x, y := sums[2*i], sums[2*i+1]; {
		case p.d == f32 && x == x && y == y:
			regs[0][lane+i], regs[1][lane+i] = math.Float32bits(float32(x)), math.Float32bits(float32(y))
		case p.d == f16:
			regs[0][lane+i] = uint32(f16.encode(x, false) | f16.encode(y, false)<<16)
		default:
			regs[0][lane+i], regs[1][lane+i] = uint32(p.d.encode(x, p.finite)), uint32(p.d.encode(y, p.finite))
		}
	}
}
