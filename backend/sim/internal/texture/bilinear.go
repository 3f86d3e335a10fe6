package texture

import (
	"math"
	"sync"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
)

// bilinear is sampleInside in machine code, for whole warps.
type bilinear struct {
	*avx.Code
	// Its arguments. Those that come in pairs are for x and y, or for the upper and the lower row.
	at, rows, scale, limit, layout, room, out, read avx.Arg
}

var bilinearCode = sync.OnceValue(func() (b bilinear) {
	if !avx.Supported {
		return b
	}
	g := avx.NewGraph()
	b.at, b.rows, b.read = g.NewArgs(2), g.NewArgs(2), g.NewArgs(4)
	b.scale, b.limit, b.layout, b.room, b.out = g.NewArgs(1), g.NewArgs(1), g.NewArgs(1), g.NewArgs(1), g.NewArgs(1)
	do, word := g.Do, g.Word
	upTo := func(x, most avx.Value) avx.Value {
		within := do(avx.MinU, x, most)
		g.Require(do(avx.Equal, x, within))
		return within
	}

	const toFloor, atLeast = 1, 13
	var whole, part [2]avx.Value
	for axis := range 2 {
		x, _ := g.Split([2]avx.Value{g.LoadHalf(b.at+avx.Arg(axis), 0), g.LoadHalf(b.at+avx.Arg(axis), 1)})
		x = do(avx.Single.Mul, do(avx.Single.Mul, x, g.Splat(b.scale, axis)), word(math.Float32bits(unit)))
		floor := g.With(avx.Single.Round, toFloor, x)
		up := g.With(avx.Single.Compare, atLeast, do(avx.Single.Sub, x, floor), word(math.Float32bits(0.5)))
		p := upTo(do(avx.Sub, do(avx.Sub, do(avx.SingleToInt, floor), up), word(unit/2)), g.Splat(b.limit, axis))
		whole[axis], part[axis] = g.With(avx.RightU, 8, p), do(avx.And, p, word(unit-1))
	}
	pitch := g.Splat(b.layout, 0)
	first := do(avx.Add, do(avx.Mul, whole[1], pitch), g.With(avx.Left, 2, whole[0]))
	offsets := upTo(do(avx.Add, first, g.Splat(b.layout, 1)), g.Splat(b.room, 0))
	top := g.Fetch(avx.Fetch{Size: 8, Memory: b.rows, Offsets: offsets})
	bottom := g.Fetch(avx.Fetch{Size: 8, Memory: b.rows + 1, Offsets: offsets})

	share := func(x, y avx.Value) avx.Value {
		return g.With(avx.RightU, 8, do(avx.Add, do(avx.Mul, x, y), word(unit/2)))
	}
	left := do(avx.Sub, word(unit), part[0])
	w0, w3 := share(left, do(avx.Sub, word(unit), part[1])), share(part[0], part[1])
	weights := [...]avx.Value{w0, do(avx.Sub, part[0], w3), do(avx.Sub, left, w0), w3}
	texels, greatest := [...]avx.Value{top[0], top[1], bottom[0], bottom[1]}, word(0)
	first = do(avx.Add, first, g.Splat(b.room, 1))
	var counts, places [4]avx.Value
	var some avx.Value // the place of a texel that has a weight
	for i, weight := range weights {
		counts[i], places[i] = do(avx.Greater, weight, word(0)), do(avx.Add, first, do(avx.Add, do(avx.And, pitch, word(-uint32(i>>1))), word(uint32(i&1*4))))
		texels[i] = do(avx.Select, word(signBit), texels[i], counts[i])
		if greatest = do(avx.MaxU, do(avx.And, texels[i], word(infinity)), greatest); i == 0 {
			some = places[i]
		}
		some = do(avx.Select, some, places[i], counts[i])
	}
	g.Require(do(avx.Greater, word(infinity), greatest))

	var sums [2]avx.Value
	for i, bits := range texels {
		g.Store(b.read+avx.Arg(i), do(avx.Select, some, places[i], counts[i]))
		exponent := do(avx.And, bits, word(infinity))
		drop := do(avx.MaxS, do(avx.Sub, g.With(avx.RightU, mantissaBits, do(avx.Sub, greatest, exponent)), word(uint32(single.precision()-mantissaBits))), word(0))
		gone := do(avx.Or, do(avx.Greater, drop, word(mantissaBits)), do(avx.Equal, exponent, word(0)))
		bits = do(avx.And, bits, do(avx.Select, do(avx.LeftBy, word(math.MaxUint32), drop), word(signBit), gone))
		for half, order := range [...]uint8{0b1000, 0b1101} { // as in LoadHalf
			term := do(avx.Double.Mul, do(avx.SingleToDouble, g.With(avx.Permute64, order, bits)), do(avx.IntToDouble, g.With(avx.Permute64, order, weights[i])))
			if i > 0 {
				term = do(avx.Double.Add, sums[half], term)
			}
			sums[half] = term
		}
	}
	const extra, below = 52 - mantissaBits, 1
	for half, sum := range sums {
		sum = do(avx.Double.Mul, sum, g.Wide(math.Float64bits(1.0/unit)))
		size := do(avx.And, sum, g.Wide(math.MaxInt64))
		sum = do(avx.AndNot, do(avx.And, g.With(avx.Double.Compare, below, size, g.Wide(math.Float64bits(0x1p-126))), g.Wide(math.MaxInt64)), sum)
		sum = do(avx.And, do(avx.Add64, sum, g.Wide(1<<(extra-1))), g.Wide(1<<64-1<<extra))
		g.StoreHalf(b.out, half, do(avx.Unpack32, do(avx.DoubleToSingle, sum)))
	}
	b.Code = g.Compile()
	return b
})

// sampleAll serves a whole warp if sampleInside would, and reports whether it has.
func (w *Warp) sampleAll() bool {
	t, size, b := w.t, &w.t.images[0].size, bilinearCode()
	if b.Code == nil || w.Active != math.MaxUint32 || t.watch != nil && t.watchAll == nil || min(size[0], size[1]) < 2 || w.origin+size[1]*w.pitch > math.MaxInt32 {
		return false
	}
	scale := [2]float32{1, 1}
	if t.normalized {
		scale = [2]float32{float32(size[0]), float32(size[1])}
	}
	row := math.Float32frombits(uint32(w.At[1][0])) * scale[1]
	if !(row >= 0.5 && row < float32(size[1]-1)) {
		return false
	}
	if w.seek(w.origin + int(row-0.5)*w.pitch); len(w.data) < w.pitch+8 {
		return false
	}
	pair := func(x, y int) uint64 { return uint64(uint32(x)) | uint64(uint32(y))<<32 }
	w.frame.Fit(b.Code)
	f, n := w.frame, len(Lanes{})
	w.read = append(w.read, make([]uint32, 4*n)...)
	f[avx.First], f[avx.End], f[b.scale] = 0, uint64(n), pair(int(math.Float32bits(scale[0])), int(math.Float32bits(scale[1])))
	f[b.limit], f[b.layout] = pair((size[0]-1)*unit-1, (size[1]-1)*unit-1), pair(w.pitch, w.origin-w.start)
	f[b.room] = pair(min(len(w.data)-w.pitch-8, math.MaxInt32), w.origin)
	f.Point(avx.Active, unsafe.Pointer(&w.Active))
	f.Point(b.out, unsafe.Pointer(&w.Out[0]))
	for i := range 2 {
		f.Point(b.at+avx.Arg(i), unsafe.Pointer(w.At[i]))
		f.Point(b.rows+avx.Arg(i), unsafe.Pointer(&w.data[i*w.pitch]))
	}
	for i := range 4 {
		f.Point(b.read+avx.Arg(i), unsafe.Pointer(&w.read[i*n]))
	}
	served := b.Run(f)
	if !served || t.watch == nil {
		w.read = w.read[:0]
	}
	return served
}
