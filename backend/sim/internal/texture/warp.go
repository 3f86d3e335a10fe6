package texture

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
	"github.com/cutwin/cutwin/cu"
)

// Lanes is one operand of each thread of a warp.
type Lanes = [32]uint64

// Warp is one instruction of a warp, with no offsets. It holds what may be kept between its threads.
// It must be on the heap, as must its lanes, since machine code reads them.
type Warp struct {
	Active uint32
	Layer  *Lanes
	At     [3]*Lanes
	Out    *[4]Lanes

	t                    *Texture
	window               *array.Window
	origin, pitch, slice int // of texels in the window
	data                 []byte
	start                int      // where data is in the window
	read                 []uint32 // the offsets of the texels, if they are watched
	frame                avx.Frame
}

// Plain reports whether [Texture.SampleWarp] and [Texture.FetchWarp] serve a texture: it has one level, which is all resident and not compressed.
func (t *Texture) Plain() bool {
	im := &t.images[0]
	return len(t.images) == 1 && !t.format.compressed && !t.geometry.IsCube() &&
		(im.level == nil && im.pitch*im.size[1]+im.size[0]*t.format.bytes < 1<<31 || im.level != nil && im.level.Whole() != nil)
}

func (w *Warp) begin(t *Texture) {
	im := &t.images[0]
	w.t, w.window, w.origin, w.pitch, w.slice, w.data, w.read = t, im.rows, 0, im.pitch, 0, nil, w.read[:0]
	if l := im.level; l != nil {
		w.window, w.origin, w.pitch, w.slice = l.Whole(), l.Offset(0, 0, 0), l.RowPitch(), l.SlicePitch()
	}
	clear(w.Out[t.format.channels:])
}

func (w *Warp) end() {
	t, base := w.t, 0
	if t.images[0].level == nil {
		base = t.offset
	}
	if t.watchAll != nil {
		t.watchAll(base, w.read, t.format.bytes)
		return
	}
	for _, off := range w.read {
		t.watch(base+int(off), t.format.bytes, Read)
	}
}

// bytes returns the memory from an offset in the window on.
func (w *Warp) bytes(off int) []byte {
	if w.t.watch != nil {
		w.read = append(w.read, uint32(off))
	}
	if uint(off-w.start) >= uint(len(w.data)) {
		w.seek(off)
	}
	return w.data[off-w.start:]
}

func (w *Warp) seek(off int) {
	const usualSpan = 1 << 20
	w.start = off &^ (usualSpan - 1)
	if w.data = w.window.At(w.start, false); off-w.start >= len(w.data) {
		w.start, w.data = off, w.window.At(off, false)
	}
}

// load reads a texel, given indexes that may be outside.
func (w *Warp) load(x, y, z, layer int, v *texel) {
	if x|y|z < 0 {
		*v = w.t.border
	} else if data := w.bytes(w.origin + (z+layer)*w.slice + y*w.pitch + x*w.t.format.bytes); w.t.format.kinds[0] == single && w.t.format.channels == 1 {
		v[0] = int32(binary.LittleEndian.Uint32(data))
	} else {
		w.t.format.unpack(data, v)
	}
}

func (w *Warp) unfiltered(lane int, v *texel) {
	for c, k := range w.t.format.kinds[:w.t.format.channels] {
		w.Out[c][lane] = uint64(k.read(v[c]))
	}
}

// FetchWarp is [Texture.Fetch] of level 0.
func (t *Texture) FetchWarp(w *Warp) {
	w.begin(t)
	size := &t.images[0].size
	for m := w.Active; m != 0; m &= m - 1 {
		i := bits.TrailingZeros32(m) % len(Lanes{})
		var v texel
		if x, y, z := int(int32(w.At[0][i])), int(int32(w.At[1][i])), int(int32(w.At[2][i])); x|y|z >= 0 && x < size[0] && y < size[1] && z < size[2] {
			w.load(x, y, z, t.layer(uint32(w.Layer[i])), &v)
		}
		w.unfiltered(i, &v)
	}
	w.end()
}

// SampleWarp is [Texture.Sample].
func (t *Texture) SampleWarp(w *Warp) {
	w.begin(t)
	r, im, axes := reader{t: t}, &t.images[0], t.axes()
	var prints [2]footprint
	usual := t.linear && t.geometry == array.Plain2D && t.format.kinds[0] == single && t.format.bytes == 4
	if usual && w.sampleAll() {
		w.end()
		return
	}
	for m := w.Active; m != 0; m &= m - 1 {
		if usual {
			if m = w.sampleInside(m); m == 0 {
				break
			}
		}
		i := bits.TrailingZeros32(m) % len(Lanes{})
		var near, far [3]int
		var fraction [3]int32
		for axis := range axes {
			r.at[axis] = math.Float32frombits(uint32(w.At[axis][i]))
			x, size, mode := float64(r.at[axis]), im.size[axis], t.address[axis]
			if t.normalized || !(x > -farthest && x < farthest) {
				x = r.scaled(im, axis)
			}
			if !t.linear {
				near[axis] = address(floor(x), size, mode)
				continue
			}
			p := floor(x*unit+0.5) - unit/2
			if mode == cu.AddressClamp {
				p = min(max(p, 0), (size-1)*unit)
			}
			if near[axis], far[axis], fraction[axis] = p>>8, p>>8+1, int32(p&(unit-1)); p < 0 || far[axis] >= size {
				near[axis], far[axis] = address(near[axis], size, mode), address(far[axis], size, mode)
			}
		}
		layer := t.layer(uint32(w.Layer[i]))
		if !t.linear {
			w.load(near[0], near[1], near[2], layer, &prints[0].texels[0])
			w.unfiltered(i, &prints[0].texels[0])
			continue
		}
		n, z := 0, near[2]
		lower, upper := split(unit, fraction[2])
		for _, share := range [...]int32{lower, upper} {
			if share != 0 {
				w.footprint(&prints[n], spread(share, fraction[0], fraction[1]), [2]int{near[0], far[0]}, [2]int{near[1], far[1]}, z, layer)
				n++
			}
			z = far[2]
		}
		for c, k := range t.format.kinds[:t.format.channels] {
			if k == single {
				w.Out[c][i] = uint64(blendSingles(prints[:n], c))
			} else {
				w.Out[c][i] = uint64(k.blend(prints[:n], c))
			}
		}
	}
	w.end()
}

func floor(x float64) int {
	n := int(x)
	if float64(n) > x {
		n--
	}
	return n
}

// footprint leaves as they were the texels that have no weight.
func (w *Warp) footprint(p *footprint, weights [4]int32, xs, ys [2]int, z, layer int) {
	p.weights = weights
	for i, weight := range weights {
		if weight != 0 {
			w.load(xs[i&1], ys[i>>1], z, layer, &p.texels[i])
		}
	}
}

// sampleInside filters a plane of float32s for lanes whose four texels are finite and at hand. It returns the lanes from the first that is not such a one.
func (w *Warp) sampleInside(m uint32) uint32 {
	t, size := w.t, &w.t.images[0].size
	scale, limit := [2]float32{1, 1}, [2]float64{float64(size[0]-1) * unit, float64(size[1]-1) * unit}
	if t.normalized {
		scale = [2]float32{float32(size[0]), float32(size[1])}
	}
	for ; m != 0; m &= m - 1 {
		i := bits.TrailingZeros32(m) % len(Lanes{})
		u := float64(float32(math.Float32frombits(uint32(w.At[0][i]))*scale[0]))*unit + 0.5 - unit/2
		v := float64(float32(math.Float32frombits(uint32(w.At[1][i]))*scale[1]))*unit + 0.5 - unit/2
		if !(u >= 0 && u < limit[0] && v >= 0 && v < limit[1]) {
			break
		}
		x, y := int(u), int(v)
		first := w.origin + y>>8*w.pitch + x>>8*4
		at := first - w.start
		if at < 0 || at+w.pitch+8 > len(w.data) {
			break
		}
		top, bottom := binary.LittleEndian.Uint64(w.data[at:]), binary.LittleEndian.Uint64(w.data[at+w.pitch:])
		right, down := int32(x&(unit-1)), int32(y&(unit-1))
		w0, w3 := ((unit-right)*(unit-down)+unit/2)>>8, (right*down+unit/2)>>8
		w1, w2 := right-w3, unit-right-w0
		a, b, c, d := counted(uint32(top), w0), counted(uint32(top>>32), w1), counted(uint32(bottom), w2), counted(uint32(bottom>>32), w3)
		greatest := max(a&infinity, b&infinity, c&infinity, d&infinity)
		if greatest == infinity {
			break
		}
		w.Out[0][i] = uint64(single.round((term(a, w0, greatest) + term(b, w1, greatest) + term(c, w2, greatest) + term(d, w3, greatest)) / unit))
		for j, weight := range [...]int32{w0, w1, w2, w3} {
			if t.watch == nil {
				break
			} else if weight != 0 {
				w.read = append(w.read, uint32(first+j&1*4+j>>1*w.pitch))
			}
		}
	}
	return m
}

// counted returns a texel if it has a weight, and else the zero that changes no sum.
func counted(bits uint32, weight int32) uint32 { return (bits^signBit)&uint32(-weight>>31) ^ signBit }

// kept has the bits that alignment keeps of a float32, by how far its exponent is below the greatest. The last is for subnormals.
var kept = func() (masks [256]uint32) {
	for below := range masks {
		masks[below] = truncate(^uint32(infinity)|1<<mantissaBits, 1+below-single.precision()) | infinity
		if below-single.precision() > 0 {
			masks[below] = signBit
		}
	}
	return masks
}()

// term weighs a finite float32, once it is aligned to the greatest exponent.
func term(bits uint32, weight int32, greatest uint32) float64 {
	exponent := bits & infinity
	below := (greatest-exponent)>>mantissaBits | uint32(int32(exponent-1)>>31)
	return float64(weight) * float64(math.Float32frombits(bits&kept[uint8(below)]))
}

// blendSingles is blendFloats for float32s.
func blendSingles(prints []footprint, c int) uint32 {
	sum := math.Copysign(0, -1)
	for i := range prints {
		p := &prints[i]
		var values [4]uint32
		var greatest uint32
		for j := range values {
			values[j] = counted(uint32(p.texels[j][c&3]), p.weights[j])
			greatest = max(greatest, values[j]&infinity)
		}
		if greatest == infinity {
			return single.blendFloats(prints, c)
		}
		for j, bits := range values {
			sum += term(bits, p.weights[j], greatest)
		}
	}
	return single.round(sum / unit)
}
