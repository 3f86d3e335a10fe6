package main

import (
	"errors"
	"image"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/cu"
)

func open(t *testing.T) (cu.Context, cu.Stream) {
	t.Helper()
	cutest.FailOnWarnings(t)
	gpu := cutest.Open(t)
	s, err := gpu.NewStream(cu.StreamConfig{})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return gpu, s
}

// openPager returns a pager that may use only some of its pool, so that a small texture fills it.
func openPager(t *testing.T, s cu.Stream, size, tiles int) *pager {
	t.Helper()
	p, err := newPager(t.Context(), s, size, 2<<20)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Close()) })
	p.free = p.free[:tiles]
	return p
}

func openRenderer(t *testing.T, p *pager, m cu.Mipmap) *renderer {
	t.Helper()
	r, err := newRenderer(p.stream, m, p.tiling, len(p.pages), image.Pt(96, 64))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r
}

func count(picture *image.RGBA, c color.RGBA) (n int) {
	for pixel := range slices.Chunk(picture.Pix, 4) {
		if (color.RGBA{R: pixel[0], G: pixel[1], B: pixel[2], A: pixel[3]}) == c {
			n++
		}
	}
	return n
}

// Each of these looks at another quarter of the texture, the last across the edges of tiles.
var corners = []Camera{{U: 0.2, V: 0.2, Height: 0.004}, {U: 0.7, V: 0.9, Height: 0.004}, {U: 0.5, V: 0.52, Height: 0.004, Heading: 1}}

func TestPagedFrameIsThatOfTheWholeTexture(t *testing.T) {
	gpu, s := open(t)
	p := openPager(t, s, 1024, 5)
	paged := openRenderer(t, p, p.mipmap)
	_, err := fly(t.Context(), p, paged, corners)
	require.NoError(t, err)
	assert.Positive(t, p.evicted)
	assert.LessOrEqual(t, len(p.resident), 5)

	desc := p.tiling.Desc
	desc.Flags = 0
	whole, err := gpu.NewMipmap(desc, p.tiling.Levels)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, whole.Close()) })
	for level := range whole.Levels() {
		require.NoError(t, load(t.Context(), s, whole, p.tiling.Level(level, 0)))
	}
	reference := openRenderer(t, p, whole)
	require.NoError(t, reference.draw(t.Context(), corners[2]))
	assert.True(t, slices.Equal(reference.frame.Pix, paged.frame.Pix), "the frames differ")
	require.NoError(t, reference.draw(t.Context(), corners[1]))
	assert.False(t, slices.Equal(reference.frame.Pix, paged.frame.Pix), "the camera makes no difference")
	assert.Zero(t, count(drawResidency(p, paged.wants), refused))
}

func TestCoarseLevelsStandInForWhatDoesNotFit(t *testing.T) {
	_, s := open(t)
	p := openPager(t, s, 1024, 2)
	r := openRenderer(t, p, p.mipmap)
	_, err := fly(t.Context(), p, r, corners[2:])
	require.NoError(t, err)
	require.Len(t, p.resident, 2)
	for _, pg := range p.resident {
		assert.Equal(t, 1, pg.Level)
	}
	assert.Positive(t, count(drawResidency(p, r.wants), refused))
	// A hole would be black, but for the haze, which is faint in the last row.
	for x := range r.frame.Rect.Dx() {
		c := r.frame.RGBAAt(x, r.frame.Rect.Dy()-1)
		assert.Greater(t, int(c.R)+int(c.G)+int(c.B), 60, "pixel %d", x)
	}
}

func TestTheLargestTextureTakesOnlyItsBudget(t *testing.T) {
	gpu, s := open(t)
	before, _, err := gpu.MemInfo()
	require.NoError(t, err)
	p := openPager(t, s, 32768, 0)
	after, _, err := gpu.MemInfo()
	require.NoError(t, err)
	assert.Greater(t, p.tiling.TotalBytes(), 680<<20)
	assert.InDelta(t, 2<<20, before-after, 32<<20)
}

func TestCommand(t *testing.T) {
	t.Setenv("CUTWIN_REPORT", filepath.Join(t.TempDir(), "findings"))
	dir := filepath.Join(t.TempDir(), "new")
	var out strings.Builder
	require.NoError(t, run(t.Context(), []string{"--backend", "sim", "--size", "512", "--width", "64", dir}, &out))
	assert.Contains(t, out.String(), "backend   sim (the simulator)")
	for name, width := range map[string]int{"view.png": 64, "residency.png": 1576} {
		file, err := os.Open(filepath.Join(dir, name))
		require.NoError(t, err)
		config, err := png.DecodeConfig(file)
		require.NoError(t, errors.Join(err, file.Close()))
		assert.Equal(t, width, config.Width, name)
	}
	findings, _ := os.ReadFile(os.Getenv("CUTWIN_REPORT"))
	assert.Empty(t, string(findings))

	for want, args := range map[string][]string{
		"power of two": {"--size", "1000"}, "granularity": {"--budget", "3"}, "32768": {"--size", "65536"}, "8192": {"--width", "0"}, "usage": {"--budget", "-1"},
	} {
		require.ErrorContains(t, run(t.Context(), append(args, "--backend", "sim", dir), &out), want)
	}
}
