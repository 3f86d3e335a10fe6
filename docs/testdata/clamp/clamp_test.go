package clamp

import (
	"errors"
	"fmt"
	"testing"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/half"
)

//go:generate go tool cutwin bind kernels.cu

func TestClamp(t *testing.T) {
	gpu := cutest.Open(t)
	kernels, err1 := LoadKernels(gpu)
	in, err2 := cu.Alloc[float32](gpu, 3)
	out, err3 := cu.Alloc[half.Float16](gpu, 3)
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	defer kernels.Close()
	defer in.Close()
	defer out.Close()

	s, got := gpu.DefaultStream(), make([]half.Float16, 3)
	err := errors.Join(
		in.Upload(t.Context(), s, []float32{-5, 0.1, 5}),
		kernels.Clamp(s, cu.Cover(cu.Dim3{X: 3}, cu.Dim3{X: 32}), out, in, 3, Range{Low: -1, High: 1}),
		out.Download(t.Context(), s, got))
	if err != nil || fmt.Sprint(got) != "[-1 0.1 1]" {
		t.Fatal(got, err)
	}
}
