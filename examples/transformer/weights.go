package main

import (
	"math"
	"math/rand/v2"

	"github.com/cutwin/cutwin/half"
)

// The model reads bytes, and has one block. The kernels need a width and a length of one warp.
const (
	vocabulary = 256
	length     = 32
	width      = 32
	heads      = 4
	headWidth  = width / heads
	hidden     = 4 * width
	epsilon    = 1e-5
)

// table has a row of weights for each output.
type table struct {
	rows, columns int
	values        []half.Float16
}

// weights has the tables, on the host or on the device.
type weights[T any] struct {
	tokens, positions, query, key, value, mix, up, down T
}

// randomWeights stands in for a trained model's.
func randomWeights(seed uint64) weights[table] {
	random := rand.New(rand.NewPCG(seed, 0))
	next := func(rows, columns int) table {
		t := table{rows, columns, make([]half.Float16, rows*columns)}
		for i := range t.values {
			t.values[i] = half.F16(random.NormFloat64() / math.Sqrt(float64(columns)))
		}
		return t
	}
	return weights[table]{
		tokens: next(vocabulary, width), positions: next(length, width),
		query: next(width, width), key: next(width, width), value: next(width, width), mix: next(width, width),
		up: next(hidden, width), down: next(width, hidden),
	}
}
