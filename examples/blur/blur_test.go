package main

import (
	"bytes"
	"image"
	"image/png"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
)

// reference is one byte of the blurred image, by the definition.
func reference(img *image.RGBA, at int, sigma float64) float64 {
	w, h, r := img.Rect.Dx(), img.Rect.Dy(), int(math.Ceil(3*sigma))
	var sum, total float64
	for dy := -r; dy <= r; dy++ {
		for dx := -r; dx <= r; dx++ {
			x, y := min(max(at/4%w+dx, 0), w-1), min(max(at/4/w+dy, 0), h-1)
			weight := math.Exp(-float64(dx*dx+dy*dy) / (2 * sigma * sigma))
			sum, total = sum+weight*float64(img.Pix[4*(y*w+x)+at%4]), total+weight
		}
	}
	return sum / total
}

func TestBlurFollowsTheDefinition(t *testing.T) {
	if toolkit := os.Getenv("CUTWIN_TEST_CUDA"); toolkit != "" {
		t.Setenv("CUDA_HOME", toolkit)
	}
	current, _, err := compile()
	require.NoError(t, err)
	cutest.FailOnWarnings(t)
	gpu := cutest.Open(t)
	for _, c := range []struct {
		width, height int
		sigma         float64
	}{{1, 1, 1}, {300, 9, 1.5}, {3, 4, maxSigma}} {
		in := image.NewRGBA(image.Rect(0, 0, c.width, c.height))
		_, err := rand.NewChaCha8([32]byte{}).Read(in.Pix)
		require.NoError(t, err)
		for _, ptx := range [][]byte{[]byte(blurPTX), current} {
			out := &image.RGBA{Pix: slices.Clone(in.Pix), Stride: in.Stride, Rect: in.Rect}
			require.NoError(t, blur(t.Context(), gpu, ptx, out, c.sigma))
			for i, got := range out.Pix {
				require.InDelta(t, reference(in, i, c.sigma), got, 0.501, "byte %d of %+v", i, c)
			}
		}
	}
}

func TestCommand(t *testing.T) {
	in, out := filepath.Join(t.TempDir(), "in.png"), filepath.Join(t.TempDir(), "out.png")
	dot := image.NewGray(image.Rect(0, 0, 9, 9))
	dot.Pix[40] = 255
	var file bytes.Buffer
	require.NoError(t, png.Encode(&file, dot))
	require.NoError(t, os.WriteFile(in, file.Bytes(), 0o666))

	for want, args := range map[string][]string{
		"usage": {in}, "--sigma": {"--sigma=NaN", in, out}, "not a PNG": {"blur.cu", out}, "unknown backend": {"--backend=x", in, out},
	} {
		require.ErrorContains(t, run(t.Context(), args, io.Discard), want)
		require.NoFileExists(t, out)
	}
	require.NoError(t, run(t.Context(), []string{"--sigma=1", in, out}, io.Discard))
	img, err := readPNG(out)
	require.NoError(t, err)
	assert.InDelta(t, 255/(2*math.Pi), img.RGBAAt(4, 4).R, 1)
}
