package blas_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/blas"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
)

// The results of the routines are cases of package conformance.

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type rig struct {
	t   *testing.T
	gpu cu.Context
}

func open(t *testing.T) rig {
	t.Helper()
	gpu := must(must(cutest.OpenDriver(t).Device(0)).NewContext(0))
	t.Cleanup(func() { assert.NoError(t, gpu.Close()) })
	return rig{t, gpu}
}

func (r rig) handle(label string) (*blas.Handle, cu.Stream) {
	s := must(r.gpu.NewStream(cu.StreamConfig{Label: label}))
	h := must(blas.New(s))
	r.t.Cleanup(func() {
		assert.NoError(r.t, h.Close())
		assert.NoError(r.t, s.Close())
	})
	return h, s
}

func buffer[T any](r rig, label string, n int) *cu.Buffer[T] {
	b := must(cu.Alloc[T](r.gpu, n))
	require.NoError(r.t, b.SetLabel(label))
	r.t.Cleanup(func() { assert.NoError(r.t, b.Close()) })
	return b
}

func TestFindingsNameTheCallAndItsCaller(t *testing.T) {
	r := open(t)
	h, s := r.handle("compute")
	_, other := r.handle("upload")
	w, y := buffer[float32](r, "w", 4), buffer[float32](r, "y", 4)
	require.NoError(t, w.Fill(other, 1))
	require.NoError(t, blas.Gemm(h, 1, blas.RowMajor(w, 2, 2), blas.RowMajor(w, 2, 2), 0, blas.RowMajor(y, 2, 2)))
	require.NoError(t, other.Synchronize(t.Context()))
	require.NoError(t, s.Synchronize(t.Context()))
	cutest.Expect(t, sim.Race, "w")
	assert.Regexp(t, `read by blas.Gemm on stream "compute", submitted at blas_test.go:\d+\n`, cutest.Findings(t)[0].Message)
}

func TestAnOutputThatIsAddedToNeedsAValue(t *testing.T) {
	r := open(t)
	h, s := r.handle("compute")
	x, y := buffer[half.Float16](r, "x", 4), buffer[half.Float16](r, "y", 4)
	require.NoError(t, x.Fill(s, half.F16(1.5)))
	require.NoError(t, blas.Axpy(h, 2, blas.Vec(x), blas.Vec(y)))
	require.NoError(t, s.Synchronize(t.Context()))
	cutest.Expect(t, sim.Uninitialized, "y")
}

func TestRefusalsSayWhy(t *testing.T) {
	r := open(t)
	h, _ := r.handle("compute")
	f, g, z, i := buffer[float32](r, "f", 12), buffer[float32](r, "g", 12), buffer[complex64](r, "z", 12), buffer[int32](r, "i", 16)
	bytes, closed := blas.ColMajor(buffer[int8](r, "bytes", 16), 4, 4), buffer[float32](r, "closed", 12)
	require.NoError(t, closed.Close())
	a, c, zs := blas.RowMajor(f, 3, 3), blas.RowMajor(g, 3, 3), blas.RowMajor(z, 3, 3)
	for want, err := range map[string]error{
		"INVALID_VALUE: a matrix of 3 by 4 times one of 3 by 3":      blas.Gemm(h, 1, blas.RowMajor(f, 3, 4), a, 0, c),
		"INVALID_VALUE: A spans 13 elements, and its memory has 12":  blas.Gemm(h, 1, a.WithLead(5), a, 0, c),
		"INVALID_VALUE: B spans 18446744073709551616 elements":       blas.Gemm(h, 1, a, a.WithLead(math.MaxInt), 0, c),
		"INVALID_VALUE: the lead of B is 2, and must be at least 3":  blas.Gemm(h, 1, a, a.WithLead(2), 0, c),
		"INVALID_VALUE: B overlaps the output":                       blas.Gemm(h, 1, a, c, 0, c),
		"INVALID_VALUE: the members of the output's batch":           blas.Gemm(h, 1, a, a, 0, c.Batch(2, 0)),
		"INVALID_VALUE: A overlaps the output":                       blas.Gemm(h, 1, blas.RowMajor(must(g.Slice(3, 12)), 3, 3), a, 0, c),
		"the output's batch overlap, at a stride of 3":               blas.Gemm(h, 1, a, a, 0, c.Batch(2, 3)),
		"INVALID_VALUE: C has a negative size or stride":             blas.Gemm(h, 1, a, a, 0, c.Batch(2, -1)),
		"INVALID_VALUE: alpha is 0.5, and must be an int32":          blas.Gemm(h, 0.5, bytes, bytes, 0, blas.ColMajor(i, 4, 4)),
		"NOT_SUPPORTED: there is no product in CUDA_C_32F":           blas.Gemm(h, 1, a, a, 0, zs),
		"INVALID_HANDLE: the memory of A is nil or closed":           blas.Gemm(h, 1, blas.RowMajor(closed, 3, 3), a, 0, c),
		"INVALID_HANDLE: the memory of C is nil or closed":           blas.Gemm(h, 1, blas.Matrix[float32]{}.WithLead(1), blas.Matrix[float32]{}, 0, blas.RowMajor[float32](nil, 0, 0)),
		"INVALID_HANDLE: the handle is nil":                          blas.Gemm(nil, 1, a, a, 0, c),
		"NOT_SUPPORTED: cuBLAS cannot conjugate A":                   blas.Gemv(h, 1, zs.H(), blas.Strided(z, 3, 1), 0, blas.Strided(z, 3, 2)),
		"NOT_SUPPORTED: it takes no batch":                           blas.Scal(h, 2, blas.Strided(f, 3, 1).Batch(2, 3)),
		"NOT_SUPPORTED: a batch must be one of addresses":            blas.Trsm(h, blas.Left, 1, a.Lower(), c.Batch(2, 1)),
		"INVALID_VALUE: x has 12 elements, and y 3":                  blas.Axpy(h, 1, blas.Vec(f), blas.Strided(g, 3, 1)),
		"INVALID_VALUE: the step of x is -1":                         blas.Scal(h, 2, blas.Strided(f, 3, -1)),
		"INVALID_VALUE: the step of y is 0":                          blas.Copy(h, blas.Strided(f, 3, 1), blas.Strided(g, 3, 0)),
		"INVALID_VALUE: the result is a complex64":                   blas.Nrm2(h, blas.Vec(z), z),
		"INVALID_HANDLE: the memory of result is nil":                blas.Dot(h, blas.Vec(f), blas.Vec(g), nil),
		"INVALID_VALUE: C is symmetric, and cannot have a unit diag": blas.Syrk(h, 1, a, 0, c.Lower().Unit()),
	} {
		require.ErrorContains(t, err, want)
	}
	_, err := blas.New(nil)
	require.ErrorIs(t, err, cu.ErrInvalidHandle)
}

func TestAnEmptySumScalesTheOutput(t *testing.T) {
	r := open(t)
	h, s := r.handle("compute")
	none, y, got := buffer[float32](r, "none", 1), buffer[float32](r, "y", 2), make([]float32, 2)
	require.NoError(t, y.Fill(s, 1))
	require.NoError(t, blas.Gemm(h, 1, blas.RowMajor(none, 2, 0), blas.RowMajor(none, 0, 1), 3, blas.RowMajor(y, 2, 1)))
	require.NoError(t, y.Download(t.Context(), s, got))
	assert.Equal(t, []float32{3, 3}, got)
}

func TestGoroutinesShareAHandle(t *testing.T) {
	r := open(t)
	h, s := r.handle("compute")
	x, got := buffer[float64](r, "x", 1), make([]float64, 1)
	require.NoError(t, x.Upload(t.Context(), s, []float64{1}))
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { assert.NoError(t, blas.Scal(h, 2, blas.Vec(x))) })
	}
	wg.Wait()
	require.NoError(t, x.Download(t.Context(), s, got))
	assert.Equal(t, []float64{256}, got)
}

// A layer of two outputs with half weights, applied to one input of three features.
func ExampleGemm() {
	ctx, drv := context.Background(), must(sim.New())
	defer drv.Close()
	gpu := must(must(drv.Device(0)).PrimaryContext())
	s := gpu.DefaultStream()
	x, w, y := must(cu.Alloc[half.Float16](gpu, 3)), must(cu.Alloc[half.Float16](gpu, 6)), must(cu.Alloc[float32](gpu, 2))
	h, got := must(blas.New(s)), make([]float32, 2)

	fmt.Println(errors.Join(
		x.Upload(ctx, s, half.F16s([]float32{1, 2, 3})),
		w.Upload(ctx, s, half.F16s([]float32{1, 0, 0.5, -1, 1, 1})),
		blas.Gemm(h, 1, blas.RowMajor(x, 1, 3), blas.RowMajor(w, 2, 3).T(), 0, blas.RowMajor(y, 1, 2)),
		y.Download(ctx, s, got),
		h.Close(), x.Close(), w.Close(), y.Close(),
	), got)
	// Output: <nil> [2.5 4]
}
