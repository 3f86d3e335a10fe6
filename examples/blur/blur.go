package main

import (
	"context"
	_ "embed"
	"errors"
	"image"
	"math"

	"github.com/cutwin/cutwin/backend/nvidia/nvrtc"
	"github.com/cutwin/cutwin/cu"
)

//go:generate go run ../../cmd/cutwin bind blur.cu

//go:embed blur.cu
var source string

// These match blur.cu. The weights reach out three standard deviations.
const (
	maxSigma     = 32
	blockThreads = 256
)

// compile returns the kernels' PTX, and says where it came from.
func compile() (ptx []byte, origin string, err error) {
	compiler, err := nvrtc.Open()
	if err != nil {
		return []byte(blurPTX), "compiled ahead, since there is no NVRTC here", nil //nolint:nilerr // the fallback
	}
	program, err := compiler.Compile(nvrtc.Source{Name: "blur.cu", Text: source, Options: []string{"-lineinfo"}})
	if err != nil {
		return nil, "", err
	}
	return program.PTX, "compiled by NVRTC " + compiler.Version().String(), nil
}

// gaussian returns the weights from the centre outwards. Both sides together sum to 1.
func gaussian(sigma float64) []float32 {
	weights, total := make([]float32, int(math.Ceil(3*sigma))+1), float32(-1)
	for i := range weights {
		z := float64(i) / sigma
		weights[i] = float32(math.Exp(-z * z / 2))
		total += 2 * weights[i]
	}
	for i := range weights {
		weights[i] /= total
	}
	return weights
}

// blur blurs img, whose rows have no gap, in place.
func blur(ctx context.Context, gpu cu.Context, ptx []byte, img *image.RGBA, sigma float64) error {
	module, err := gpu.LoadModule(ptx)
	if err != nil {
		return err
	}
	kernels, err := NewBlur(gpu, module)
	if err != nil {
		return err
	}
	defer kernels.Close()
	pixels, err := cu.Alloc[[4]byte](gpu, len(img.Pix)/4)
	if err != nil {
		return err
	}
	defer pixels.Close()
	between, err := cu.Alloc[[4]float32](gpu, len(img.Pix)/4)
	if err != nil {
		return err
	}
	defer between.Close()

	s, weights, size := gpu.DefaultStream(), gaussian(sigma), img.Rect.Size()
	if err := errors.Join(kernels.Vars.Weights.Upload(ctx, s, weights), s.Upload(ctx, pixels.Ptr(), img.Pix)); err != nil {
		return err
	}
	config := cu.Cover(cu.Dim3{X: size.X, Y: size.Y}, cu.Dim3{X: blockThreads})
	width, height, radius := int32(size.X), int32(size.Y), int32(len(weights)-1)
	if err := kernels.BlurRows(s, config, between, pixels, width, radius); err != nil {
		return err
	}
	if err := kernels.BlurColumns(s, config, pixels, between, width, height, radius); err != nil {
		return err
	}
	return s.Download(ctx, img.Pix, pixels.Ptr())
}
