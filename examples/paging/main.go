// Command paging flies over a compressed texture that is far larger than its memory
// budget, and pages in the tiles that each frame asks for.
//
//	go run ./examples/paging [--backend sim|nvidia] [--budget MIB] [--size TEXELS] [--width PIXELS] [DIR]
//
// It writes two files to DIR, by default the current folder. view.png is the last
// frame. residency.png has a panel for each level and one for the mip tail, where a
// tile is green if that frame used it, amber if it is left from an earlier one, and
// red if it was wanted and did not fit.
package main

import (
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/cutwin/cutwin/backend"
	"github.com/cutwin/cutwin/backend/nvidia"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/examples/internal/pngfile"
)

const usage = "usage: paging [--backend sim|nvidia] [--budget MIB] [--size TEXELS] [--width PIXELS] [DIR]"

func main() {
	if err := run(context.Background(), os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "paging:", err)
		os.Exit(2)
	}
}

// flight is what to draw.
type flight struct {
	size, budget int
	frame        image.Point
	path         []Camera
}

// descent is a path that comes down over the terrain while it turns.
func descent(frames int) []Camera {
	path := make([]Camera, frames)
	for i := range path {
		left := float32(frames-1-i) / float32(frames)
		path[i] = Camera{U: 0.5 - 0.05*left, V: 0.62 + 0.12*left, Height: 0.014 + 0.01*left, Heading: 0.4 * left}
	}
	return path
}

func run(ctx context.Context, args []string, stdout io.Writer) (err error) {
	flags := pflag.NewFlagSet("paging", pflag.ContinueOnError)
	flags.Usage = func() {}
	name := flags.String("backend", backend.NameFromEnv(backend.Sim), "sim or nvidia")
	budget := flags.Uint16("budget", 2, "MiB of device memory for the texture")
	size := flags.Int("size", 32768, "the texture's width and height")
	width := flags.Int("width", 640, "the picture's width")
	switch err := flags.Parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		_, err := fmt.Fprintln(stdout, usage)
		return err
	case err != nil:
		return fmt.Errorf("%w\n%s", err, usage)
	case flags.NArg() > 1:
		return fmt.Errorf("%d folders were named, and it takes one\n%s", flags.NArg(), usage)
	case *size < 512 || *size&(*size-1) != 0:
		return fmt.Errorf("the size is %d; it must be a power of two, from 512 on", *size)
	case *width < 16 || *width > 8192:
		return fmt.Errorf("the width is %d; it must be from 16 to 8192", *width)
	}
	dir := filepath.Clean(flags.Arg(0))
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}

	drv, err := backend.Open(*name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, drv.Close()) }()
	var note string
	if lib := (nvidia.Library{}); drv.Name() == backend.Sim || drv.As(&lib) && lib.Simulated {
		note = " (the simulator)"
	}
	dev, err := drv.Device(0)
	if err != nil {
		return err
	}
	gpu, err := dev.PrimaryContext()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, gpu.Close()) }()

	got, err := flight{size: *size, budget: int(*budget) << 20, frame: image.Pt(*width, *width*9/16), path: descent(4)}.take(ctx, gpu)
	if err != nil {
		return err
	}
	view, residency := filepath.Join(dir, "view.png"), filepath.Join(dir, "residency.png")
	if err := errors.Join(pngfile.Save(view, got.view), pngfile.Save(residency, got.residency)); err != nil {
		return err
	}
	_, err = fmt.Fprintf(stdout, `backend   %s%s
texture   %d x %[3]d in BC1, %d MiB with all its levels
budget    %d MiB
frames    %d, which loaded %d tiles and evicted %d
last one  wanted %d tiles, of which %d did not fit
wrote     %s and %s
`, drv.Name(), note, *size, got.fullBytes>>20, *budget, got.frames, got.loaded, got.evicted, got.wanted, got.refused, view, residency)
	return err
}

// outcome is the end of a flight.
type outcome struct {
	view, residency                    *image.RGBA
	fullBytes, frames, loaded, evicted int
	// wanted and refused count the last frame's tiles.
	wanted, refused int
}

func (f flight) take(ctx context.Context, gpu cu.Context) (got outcome, err error) {
	s, err := gpu.NewStream(cu.StreamConfig{Label: "frames"})
	if err != nil {
		return got, err
	}
	defer func() { err = errors.Join(err, s.Close()) }()
	p, err := newPager(ctx, s, f.size, f.budget)
	if err != nil {
		return got, err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	r, err := newRenderer(s, p.mipmap, p.tiling, len(p.pages), f.frame)
	if err != nil {
		return got, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()

	if got.frames, err = fly(ctx, p, r, f.path); err != nil {
		return got, err
	}
	got.view, got.residency = r.frame, drawResidency(p, r.wants)
	got.fullBytes, got.loaded, got.evicted = p.tiling.TotalBytes(), p.loaded, p.evicted
	for i, want := range r.wants {
		if got.wanted += int(want); want != 0 && !p.pages[i].resident {
			got.refused++
		}
	}
	return got, nil
}
