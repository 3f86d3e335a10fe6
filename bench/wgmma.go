package main

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/gonum"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/bench/internal/timing"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/hopper"
)

// wgmma measures a warp-specialised GEMM beside gonum's, whose result it must equal.
func (b *bench) wgmma() error {
	n := 1024
	if b.tiny {
		n = 128
	}
	left, leftHalves := hopper.Factor(n, 1)
	right, rightHalves := hopper.Factor(n, 2)
	want := make([]float32, n*n)
	sgemm := onCores(1, func() error {
		gonum.Implementation{}.Sgemm(blas.NoTrans, blas.Trans, n, n, n, 1, left, n, right, n, 0, want, n)
		return nil
	})
	prepare := func(r *rig) (side timing.Side, verify func()) {
		s, module, out := r.gpu.DefaultStream(), must(r.gpu.LoadModule(hopper.PTX)), must(r.gpu.Alloc(4*n*n))
		upload := func(data []byte) cu.DevicePtr {
			ptr := must(r.gpu.Alloc(len(data)))
			check(s.Upload(context.Background(), ptr, data))
			return ptr
		}
		x, y := upload(leftHalves), upload(rightHalves)
		side = onCores(1, func() error {
			return errors.Join(hopper.Multiply(r.gpu, s, module, x, y, out, n), s.Synchronize(context.Background()))
		})
		return side, func() {
			raw := make([]byte, 4*n*n)
			check(s.Download(context.Background(), raw, out))
			for i, sum := range want {
				if math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:])) != sum {
					check(errors.New("the product is not gonum's"))
				}
			}
		}
	}
	return simulate(func(unchecked *rig) {
		check(simulate(func(checked *rig) {
			off, verifyOff := prepare(unchecked)
			on, verifyOn := prepare(checked)
			ns := must(b.plan(10*time.Millisecond, 8*time.Second).Compare(off, on, sgemm))
			verifyOff()
			verifyOn()
			b.ratio("A `wgmma` GEMM of 1024 cubed, checks off", ns[0], "gonum's SGEMM", ns[2], timesAtMost(8))
			b.ratio("A `wgmma` GEMM of 1024 cubed, checks on", ns[1], "gonum's SGEMM", ns[2], timesAtMost(16))
		}))
	}, sim.WithChecks())
}
