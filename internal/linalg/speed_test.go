package linalg_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/linalg"
	"github.com/cutwin/cutwin/internal/simext"
)

// BenchmarkGemm reports the best time of a product of order 512 on a stream, with all checks on, over the best of gonum's Sgemm.
func BenchmarkGemm(b *testing.B) {
	const n = 512
	for typ, one := range map[linalg.Type]uint32{linalg.Float32: 0x3f800000, linalg.Float16: 0x3c003c00} {
		b.Run(typ.String(), func(b *testing.B) {
			drv, err := sim.New()
			require.NoError(b, err)
			b.Cleanup(func() { _ = drv.Close() })
			var ext simext.Extension
			require.True(b, drv.As(&ext))
			dev, err := drv.Device(0)
			require.NoError(b, err)
			gpu, err := dev.PrimaryContext()
			require.NoError(b, err)
			s, words, host, out := gpu.DefaultStream(), make([]uint32, n*n), make([]float32, n*n), make([]float32, n*n)
			for i := range words {
				words[i], host[i] = one, 1
			}
			matrix := func() linalg.Matrix {
				buf, err := cu.Alloc[uint32](gpu, n*n)
				require.NoError(b, err)
				b.Cleanup(func() { _ = buf.Close() })
				require.NoError(b, buf.Upload(b.Context(), s, words))
				return linalg.Matrix{Array: linalg.Array{Ptr: buf.Ptr(), Type: typ}, Lead: n}
			}
			r := linalg.Gemm{M: n, N: n, K: n, Batch: 1, Alpha: linalg.Scalar{Value: 1}, A: matrix(), B: matrix(), C: matrix()}
			ours, theirs := time.Hour, time.Hour
			for b.Loop() {
				start := time.Now()
				require.NoError(b, ext.Routine("gemm", s, r.Run))
				require.NoError(b, s.Synchronize(b.Context()))
				between := time.Now()
				gonum.Implementation{}.Sgemm(blas.NoTrans, blas.NoTrans, n, n, n, 1, host, n, host, n, 0, out, n)
				ours, theirs = min(ours, between.Sub(start)), min(theirs, time.Since(between))
			}
			b.ReportMetric(float64(ours)/float64(theirs), "x-gonum")
		})
	}
}
