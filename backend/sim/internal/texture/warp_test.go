package texture_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/texture"
	"github.com/cutwin/cutwin/cu"
)

func TestAWarpReadsAsItsThreadsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	shapes := []cu.ArrayDesc{floats(9, 0, 0, 0), floats(9, 5, 0, 0), floats(9, 5, 0, 0), floats(4, 3, 5, 0), floats(6, 0, 3, cu.ArrayLayered), floats(6, 4, 3, cu.ArrayLayered)}
	formats := []cu.ArrayFormat{cu.FormatFloat32, cu.FormatFloat32, cu.FormatFloat32, cu.FormatFloat16, cu.FormatUint8, cu.FormatInt16, cu.FormatUint32}
	odd := []float32{0, 1e-40, -1e-40, 1e30, -1e30, float32(math.Inf(1)), float32(math.NaN()), 0.5, 2}
	number := func(scale float64) uint32 {
		if r.IntN(6) == 0 {
			return math.Float32bits(odd[r.IntN(len(odd))])
		}
		return math.Float32bits(float32(r.NormFloat64() * scale))
	}
	for round := range 600 {
		shape := shapes[r.IntN(len(shapes))]
		shape.Format, shape.Channels = formats[r.IntN(len(formats))], []int{1, 1, 2, 4}[r.IntN(4)]
		e := shape.Extent()
		data := make([]uint32, e.Width*e.Height*e.Depth/4+1)
		for i := range data {
			data[i] = number(math.Exp2(float64(r.IntN(30))))
		}
		desc := cu.TextureDesc{Filter: cu.FilterMode(r.IntN(2)), Flags: cu.TextureNormalizedCoords * cu.TextureFlags(r.IntN(2)), Border: [4]float32{0.25, 1, 0, 0.5}}
		for i := range desc.Address {
			desc.Address[i] = cu.AddressMode(r.IntN(4))
		}
		read := map[int]int{}
		tex := open(t, filled(t, shape, encode(t, data...)[:e.Width*e.Height*e.Depth]...), desc).Watched(func(off, n int, _ texture.Access) { read[off] += n })
		require.True(t, tex.Plain())

		w := texture.Warp{Active: r.Uint32(), Layer: new(texture.Lanes), At: [3]*texture.Lanes{{}, {}, {}}, Out: new([4]texture.Lanes)}
		fetches, axes := round%4 == 0, 1+min(shape.Height, 1)+min(shape.Depth, 1)
		if shape.Flags != 0 {
			axes--
		}
		var want [4]texture.Lanes
		for lane := range w.Layer {
			var c texture.Coord
			var i texture.Index
			if shape.Flags != 0 {
				c.Layer = r.Uint32N(4)
			}
			for axis := range axes {
				bits := number([]float64{3, 0.4}[round%3/2])
				if fetches {
					bits = r.Uint32N(8) - 1
				}
				w.At[axis][lane], c.At[axis], i.At[axis] = uint64(bits), math.Float32frombits(bits), int32(bits)
			}
			if w.Layer[lane], i.Layer = uint64(c.Layer), c.Layer; w.Active>>lane&1 == 0 {
				continue
			}
			var result texture.Result
			if fetches {
				result = tex.Fetch(i, 0)
			} else {
				result = tex.Sample(c)
			}
			for channel, bits := range result.Bits {
				want[channel][lane] = uint64(bits)
			}
		}
		wantRead := read
		if read = map[int]int{}; fetches {
			tex.FetchWarp(&w)
		} else {
			tex.SampleWarp(&w)
		}
		require.Equal(t, want, *w.Out, "round %d: %v, %v", round, shape, desc)
		require.Equal(t, wantRead, read, "round %d", round)
	}
}

var onHeap *texture.Warp

// Only a whole warp that lies inside a plane of finite floats takes the quickest way.
func TestAWarpInsideAPlaneReadsAsItsThreadsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	const width, height = 9, 5
	for round := range 300 {
		data, spread := make([]uint32, width*height), []int{1, 8, 40, 255}[round%4]
		for i, least := 0, r.IntN(256-spread)*r.IntN(2); i < len(data); i++ {
			data[i] = r.Uint32()&^(0xff<<23) | uint32(least+r.IntN(spread))<<23
		}
		normalized, read := round%3 == 0, map[int]bool{}
		desc := cu.TextureDesc{Filter: cu.FilterLinear}
		if normalized {
			desc.Flags = cu.TextureNormalizedCoords
		}
		tex := open(t, filled(t, floats(width, height, 0, 0), encode(t, data...)...), desc).Watched(func(off, _ int, _ texture.Access) { read[off] = true })
		tex.WatchAll(func(base int, offsets []uint32, _ int) {
			for _, off := range offsets {
				read[base+int(off)] = true
			}
		})
		w := &texture.Warp{Active: math.MaxUint32, Layer: new(texture.Lanes), At: [3]*texture.Lanes{{}, {}, {}}, Out: new([4]texture.Lanes)}
		var want [4]texture.Lanes
		onHeap = w
		for lane := range w.Layer {
			var c texture.Coord
			for axis, size := range [...]float32{width, height} {
				if c.At[axis] = 0.5 + r.Float32()*(size-1.01); round%2 == 0 { // ties, and texels with no weight
					c.At[axis] = 0.5 + float32(r.IntN(int(size)-2)) + float32(r.IntN(4))/512
				}
				if normalized {
					c.At[axis] /= size
				}
				w.At[axis][lane] = uint64(math.Float32bits(c.At[axis]))
			}
			for channel, bits := range tex.Sample(c).Bits {
				want[channel][lane] = uint64(bits)
			}
		}
		wantRead := read
		read = map[int]bool{}
		tex.SampleWarp(onHeap)
		require.Equal(t, want, *w.Out, "round %d", round)
		require.Equal(t, wantRead, read, "round %d", round)
	}
}
