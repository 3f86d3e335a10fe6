package main

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// reference is [model.logits] on the CPU, in float64.
func reference(w weights[table], text []byte) []float64 {
	var x []float64
	var keys, values [][]float64
	for position, token := range text {
		x = floats.AddTo(make([]float64, width), w.tokens.row(int(token)), w.positions.row(position))
		keys, values = append(keys, w.key.times(normalized(x))), append(values, w.value.times(normalized(x)))
	}
	query, mixed := w.query.times(normalized(x)), make([]float64, width)
	for lo := 0; lo < width; lo += headWidth {
		hi, scores := lo+headWidth, make([]float64, len(text))
		for i, key := range keys {
			scores[i] = floats.Dot(query[lo:hi], key[lo:hi]) / math.Sqrt(headWidth)
		}
		for i, value := range values {
			floats.AddScaled(mixed[lo:hi], math.Exp(scores[i]-floats.LogSumExp(scores)), value[lo:hi])
		}
	}
	floats.Add(x, w.mix.times(mixed))
	up := w.up.times(normalized(x))
	for i, v := range up {
		up[i] = v * math.Erfc(-v/math.Sqrt2) / 2
	}
	floats.Add(x, w.down.times(up))
	return w.tokens.times(normalized(x))
}

func normalized(x []float64) []float64 {
	return floats.ScaleTo(slices.Clone(x), 1/math.Sqrt(floats.Dot(x, x)/width+epsilon), x)
}

func (t table) row(i int) (row []float64) {
	for _, v := range t.values[i*t.columns:][:t.columns] {
		row = append(row, float64(v.Float32()))
	}
	return row
}

func (t table) times(x []float64) (y []float64) {
	for i := range t.rows {
		y = append(y, floats.Dot(t.row(i), x))
	}
	return y
}
