// Package hopper has a warp-specialised GEMM of tensor copies and wgmma, for the suite and the benchmark.
package hopper

import (
	_ "embed"
	"encoding/binary"
	"math"
	"math/rand/v2"

	"github.com/cutwin/cutwin/cu"
)

// PTX comes from "ARCH=90a scripts/ptx.sh gemm.cu".
//
//go:embed gemm.ptx
var PTX []byte

const (
	tile, depth, stages = 128, 64, 3
	sharedBytes         = stages * (2*tile*depth*2 + 16)
)

// Factor returns a seeded n × n matrix of eighths from -2 to 2, and the same in f16. A product of two is exact in float32.
func Factor(n int, seed uint64) (values []float32, halves []byte) {
	from := rand.NewPCG(seed, 1)
	for range n * n {
		x := float32(int(from.Uint64()%33)-16) / 8
		var half uint32
		if raw := math.Float32bits(x); x != 0 {
			half = raw>>31<<15 | (raw<<1>>14 - (127-15)<<10)
		}
		values, halves = append(values, x), binary.LittleEndian.AppendUint16(halves, uint16(half))
	}
	return values, halves
}

// Multiply launches c = a × transposed b, with the module of [PTX]. All are n × n, where 8 divides n.
func Multiply(gpu cu.Context, s cu.Stream, m cu.Module, a, b, c cu.DevicePtr, n int) error {
	f, err := m.Function("gemm")
	if err != nil {
		return err
	}
	if err := f.SetAttribute(cu.FuncMaxDynamicSharedBytes, sharedBytes); err != nil {
		return err
	}
	var maps [2]cu.TensorMap
	for i, factor := range []cu.DevicePtr{a, b} {
		maps[i], err = gpu.EncodeTensorMap(cu.TensorDesc{
			Type: cu.TensorFloat16, Ptr: factor, Dims: []int{n, n}, Strides: []int{2 * n}, Box: cu.TiledBox{Size: []int{depth, tile}}, Swizzle: cu.Swizzle128,
		})
		if err != nil {
			return err
		}
	}
	tiles := (n + tile - 1) / tile
	return s.Launch(f, cu.LaunchConfig{Grid: cu.Dim3{X: tiles, Y: tiles}, Block: cu.Dim3{X: 384}, SharedBytes: sharedBytes}, maps[0], maps[1], c, int32(n))
}
