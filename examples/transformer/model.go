package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"sync"

	"github.com/cutwin/cutwin/blas"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
)

//go:generate go run ../../cmd/cutwin bind layers.cu

var errLength = fmt.Errorf("the text must have 1 to %d bytes", length)

// model runs the whole forward pass as one graph, from pinned memory to pinned memory.
type model struct {
	mu     sync.Mutex
	stream cu.Stream
	graph  cu.GraphExec
	text   *cu.Pinned[byte]
	out    *cu.Pinned[float32]
	owned  []io.Closer
	err    error // the first of the setup
}

// own returns a function that keeps a handle, or else the error of making it.
func own[T io.Closer](m *model) func(T, error) T {
	return func(handle T, err error) T {
		if err == nil {
			m.owned = append(m.owned, handle)
		} else if m.err == nil {
			m.err = err
		}
		return handle
	}
}

// tensor is a row-major matrix that has its own memory.
type tensor[T blas.Element] struct {
	blas.Matrix[T]
	data *cu.Buffer[T]
}

func newTensor[T blas.Element](m *model, label string, rows, columns int) tensor[T] {
	data := own[*cu.Buffer[T]](m)(cu.Alloc[T](m.stream.Context(), rows*columns))
	if m.err == nil {
		m.err = data.SetLabel(label)
	}
	return tensor[T]{blas.RowMajor(data, rows, columns), data}
}

func newModel(ctx context.Context, gpu cu.Context, w weights[table]) (*model, error) {
	m := &model{}
	if m.stream = own[cu.Stream](m)(gpu.NewStream(cu.StreamConfig{Label: "model"})); m.err != nil {
		return nil, m.err
	}
	upload := func(label string, t table) tensor[half.Float16] {
		on := newTensor[half.Float16](m, label, t.rows, t.columns)
		if m.err == nil {
			m.err = on.data.Upload(ctx, m.stream, t.values)
		}
		return on
	}
	m.text = own[*cu.Pinned[byte]](m)(cu.AllocPinned[byte](gpu, length, cu.HostDeviceMap))
	m.out = own[*cu.Pinned[float32]](m)(cu.AllocPinned[float32](gpu, length*vocabulary, 0))
	forward := m.forward(weights[tensor[half.Float16]]{
		upload("tokens", w.tokens), upload("positions", w.positions), upload("query weights", w.query), upload("key weights", w.key),
		upload("value weights", w.value), upload("mix", w.mix), upload("up", w.up), upload("down", w.down),
	})
	if m.err == nil {
		graph := own[cu.Graph](m)(cu.Capture(m.stream, cu.CaptureRelaxed, forward))
		if m.err == nil {
			m.graph = own[cu.GraphExec](m)(graph.Instantiate(0))
		}
	}
	if m.err != nil {
		return nil, errors.Join(m.err, m.Close())
	}
	return m, nil
}

// forward makes what a pass needs, and returns the function that submits one.
func (m *model) forward(w weights[tensor[half.Float16]]) func() error {
	s, h, layers := m.stream, own[*blas.Handle](m)(blas.New(m.stream)), own[*Layers](m)(LoadLayers(m.stream.Context()))
	halves := func(label string, rows, columns int) tensor[half.Float16] {
		return newTensor[half.Float16](m, label, rows, columns)
	}
	var (
		x, norm         = newTensor[float32](m, "x", length, width), halves("normalized", length, width)
		q, k, v         = halves("queries", length, width), halves("keys", length, width), halves("values", length, width)
		scores, weights = newTensor[float32](m, "scores", heads*length, length), halves("attention", heads*length, length)
		mixed           = halves("mixed", length, width)
		up, active      = newTensor[float32](m, "hidden", length, hidden), halves("activations", length, hidden)
		logits          = newTensor[float32](m, "logits", length, vocabulary)
	)
	// A head has some columns of each row.
	byHead := func(t tensor[half.Float16]) blas.Matrix[half.Float16] {
		return blas.RowMajor(t.data, length, headWidth).WithLead(width).Batch(heads, headWidth)
	}
	rows := func(batch, threads int) cu.LaunchConfig {
		return cu.LaunchConfig{Grid: cu.Dim3{X: length, Y: batch}, Block: cu.Dim3{X: threads}}
	}
	normalize := func() error { return layers.RmsNorm(s, rows(1, width), norm.data, x.data, epsilon) }
	return func() error {
		return errors.Join(
			layers.Embed(s, rows(1, width), x.data, m.text, w.tokens.data, w.positions.data),

			normalize(),
			blas.Gemm(h, 1, norm.Matrix, w.query.T(), 0, q.Matrix),
			blas.Gemm(h, 1, norm.Matrix, w.key.T(), 0, k.Matrix),
			blas.Gemm(h, 1, norm.Matrix, w.value.T(), 0, v.Matrix),
			blas.Gemm(h, 1/math.Sqrt(headWidth), byHead(q), byHead(k).T(), 0, blas.RowMajor(scores.data, length, length).Batch(heads, length*length)),
			layers.CausalSoftmax(s, rows(heads, length), weights.data, scores.data),
			blas.Gemm(h, 1, blas.RowMajor(weights.data, length, length).Batch(heads, length*length), byHead(v), 0, byHead(mixed)),
			blas.Gemm(h, 1, mixed.Matrix, w.mix.T(), 1, x.Matrix),

			normalize(),
			blas.Gemm(h, 1, norm.Matrix, w.up.T(), 0, up.Matrix),
			layers.Gelu(s, rows(1, hidden), active.data, up.data),
			blas.Gemm(h, 1, active.Matrix, w.down.T(), 1, x.Matrix),

			normalize(),
			blas.Gemm(h, 1, norm.Matrix, w.tokens.T(), 0, logits.Matrix),
			cu.Copy(s, m.out, logits.data),
		)
	}
}

// logits returns the score of each byte that could follow the text.
func (m *model) logits(ctx context.Context, text []byte) ([]float32, error) {
	if len(text) == 0 || len(text) > length {
		return nil, errLength
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	// The pass of a request that was cancelled may still be reading its text.
	if err := m.stream.Synchronize(ctx); err != nil {
		return nil, err
	}
	clear(m.text.Data()[copy(m.text.Data(), text):])
	if err := errors.Join(m.stream.LaunchGraph(m.graph), m.stream.Synchronize(ctx)); err != nil {
		return nil, err
	}
	return slices.Clone(m.out.Data()[(len(text)-1)*vocabulary:][:vocabulary]), nil
}

func (m *model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.stream.Synchronize(context.Background())
	for _, handle := range slices.Backward(m.owned) {
		err = errors.Join(err, handle.Close())
	}
	return err
}
