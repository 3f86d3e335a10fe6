package matrix

import (
	"encoding/binary"
	"math"
	"slices"
	"sync"

	"golang.org/x/sys/cpu"
)

// A wgmma's row is one block of its core. If no exponent is extreme, each product is exact in a
// float32, and the aligned ones add up in an int32. That gives the same bits, eight at a time.

// The powers of two that a factor and a sum may have, besides zero.
const (
	leastFactor, greatestFactor = 0x1p-45, 0x1p45
	leastSum, greatestSum       = leastFactor * leastFactor, 0x1p100
)

// singles is a factor in float32, with [powerOf] each element.
type singles struct{ value, power []float32 }

// singleWorkspace has a warp's rows of A, and B by band, then k, then column with the even ones first.
type singleWorkspace struct {
	a, b   singles
	places []int32 // for each element of A, the offset of its row in a band
}

// eightRows is the part of a product that two registers hold. The assembly reads it.
type eightRows struct {
	even, odd            *Words
	a, aPower, b, bPower *float32
	places               *int32
	depth                int
	keep                 uint64 // of a float64
	grain, floor         float32
}

// addRows is [core.accumulate] for each of the rows.
//
//go:noescape
func addRows(r *eightRows)

// powersWithin is powerOf for n numbers, a multiple of 8. It reports whether each is 0 or from lo to hi.
//
//go:noescape
func powersWithin(powers, values *float32, n int, leastNormal, lo, hi float32) bool

// sumsWithin is that report for a register.
//
//go:noescape
func sumsWithin(sums *Words, lo, hi float32) bool

func (s *singles) resize(n int) {
	s.value, s.power = slices.Grow(s.value[:0], n)[:n], slices.Grow(s.power[:0], n)[:n]
}

func (s *singles) moderate(e element) bool {
	greatest := float32(greatestFactor)
	if e == f16 {
		greatest = 0x1p15 // see singleOfHalf
	}
	return powersWithin(&s.power[0], &s.value[0], len(s.value), float32(e.leastNormal()), leastFactor, greatest)
}

// singleOfHalf converts the low half of a word. An infinity or a NaN gives 2^16 or more.
func singleOfHalf(raw uint32) float32 {
	return math.Float32frombits(raw&0x8000<<16|raw&0x7fff<<13) * 0x1p112
}

var singlesOfFP8 = sync.OnceValue(func() (all *[2][256]float32) {
	all = new([2][256]float32)
	for raw := range uint64(256) {
		all[0][raw], all[1][raw] = float32(e4m3.value(raw)), float32(e5m2.value(raw))
	}
	return all
})

// spread converts the elements of a chunk, and puts them a step apart.
func (e element) spread(to []float32, step int, chunk *[chunkBytes]byte) {
	switch e {
	case f16:
		for i := range chunkBytes / 2 {
			to[i*step] = singleOfHalf(uint32(binary.LittleEndian.Uint16(chunk[2*i:])))
		}
	case bf16:
		for i := range chunkBytes / 2 {
			to[i*step] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(chunk[2*i:])) << 16)
		}
	case tf32:
		for i := range chunkBytes / 4 {
			to[i*step] = math.Float32frombits(binary.LittleEndian.Uint32(chunk[4*i:]) >> 13 << 13)
		}
	default:
		table := &singlesOfFP8()[e-e4m3]
		for i, raw := range chunk {
			to[i*step] = table[raw]
		}
	}
}

// prepareSingles loads B, and reports whether addSingles can serve.
func (p *Warpgroup) prepareSingles(w *groupWorkspace, b *Factor, shared []byte) bool {
	if p.d != f32 || !cpu.X86.HasAVX2 {
		return false
	}
	to, each := &w.singles.b, 8*chunkBytes/p.b.bits()
	to.resize(p.n * p.k)
	if b.Transposed {
		for i, at := range b.Chunks {
			var x [width]float32
			p.b.spread(x[:], 1, (*[chunkBytes]byte)(shared[at:]))
			*(*[width]float32)(to.value[i*width:]) = [...]float32{x[0], x[2], x[4], x[6], x[1], x[3], x[5], x[7]}
		}
		return to.moderate(p.b)
	}
	chunks := b.Chunks
	for column := range p.n {
		first := column/width*width*p.k + column%2*width/2 + column%width/2
		for k := 0; k < p.k; k, chunks = k+each, chunks[1:] {
			p.b.spread(to.value[first+k*width:], width, (*[chunkBytes]byte)(shared[chunks[0]:]))
		}
	}
	return to.moderate(p.b)
}

func (p *Warpgroup) loadSinglesOfA(w *groupWorkspace, in *Operands, warp int, shared []byte) bool {
	to, depth, n := &w.singles.a, p.a.cols, len(in.A.Chunks)/GroupWarps
	if to.resize(warpRows * depth); n == 0 {
		w.values = p.a.decode(w.values, in.Warps[warp].Fragment[:])
		for i, x := range w.values {
			to.value[i] = float32(x)
		}
	}
	for i, at := range in.A.Chunks[warp*n:][:n] {
		first, step := i*depth/(rowBytes/chunkBytes), 1
		if in.A.Transposed {
			first, step = i/depth*8*depth+i%depth, depth
		}
		p.a.elem.spread(to.value[first:], step, (*[chunkBytes]byte)(shared[at:]))
	}
	for i := 0; in.A.Negated != in.B.Negated && i < len(to.value); i++ {
		to.value[i] = -to.value[i]
	}
	return to.moderate(p.a.elem)
}

// addSingles does a warp's part of Run, unless some exponent is extreme.
func (p *Warpgroup) addSingles(w *groupWorkspace, in *Operands, warp int, shared []byte, regs []*Words) bool {
	for _, sums := range regs {
		for lane := 0; in.Warps[warp].Adds != math.MaxUint32 && lane < Lanes; lane++ {
			sums[lane] *= in.Warps[warp].Adds >> lane & 1
		}
		if !sumsWithin(sums, leastSum, greatestSum) {
			return false
		}
	}
	if !p.loadSinglesOfA(w, in, warp, shared) {
		return false
	}
	s, depth, kept := &w.singles, p.a.cols, p.keptColumns(in, warp)
	s.places = slices.Grow(s.places[:0], warpRows*depth)[:warpRows*depth]
	for i := range s.places {
		k := i & (depth - 1)
		if kept != nil {
			k = kept[i]
		}
		s.places[i] = int32(k * width * 4)
	}
	r := eightRows{depth: depth, keep: ^uint64(0) << (52 - p.tensors.kept), grain: float32(p.tensors.grain), floor: leastSum}
	for i := range len(regs) / 2 {
		rows, band := i%2*8*depth, i/2*width*p.k
		r.even, r.odd, r.b, r.bPower = regs[2*i], regs[2*i+1], &s.b.value[band], &s.b.power[band]
		r.a, r.aPower, r.places = &s.a.value[rows], &s.a.power[rows], &s.places[rows]
		addRows(&r)
	}
	return true
}
