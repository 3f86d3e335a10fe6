package main

import (
	"context"
	"errors"
	"image"
	"io"
	"slices"

	"github.com/cutwin/cutwin/cu"
)

//go:generate go run ../../cmd/cutwin bind render.cu

// renderer draws frames of a mipmap, and learns which of its tiles they want.
type renderer struct {
	stream  cu.Stream
	kernels *Render
	texture cu.Texture
	layout  Pages
	pixels  *cu.Buffer[[4]byte]
	wanted  *cu.Buffer[byte]
	owned   []io.Closer

	// frame and wants are those of the latest draw, with a byte for each page.
	frame *image.RGBA
	wants []byte
}

func newRenderer(s cu.Stream, m cu.Mipmap, tiling cu.Tiling, pages int, size image.Point) (*renderer, error) {
	tile := tiling.Sparse.Tile
	r := &renderer{
		stream: s, frame: image.NewRGBA(image.Rectangle{Max: size}), wants: make([]byte, pages),
		layout: Pages{int32(tiling.Desc.Width), int32(tile.Width), int32(tile.Height), int32(tiling.Sparse.TailFirstLevel)},
	}
	if err := r.setUp(s.Context(), m); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *renderer) setUp(gpu cu.Context, m cu.Mipmap) (err error) {
	if r.kernels, err = LoadRender(gpu); err != nil {
		return err
	}
	r.owned = append(r.owned, r.kernels)
	trilinear := cu.TextureDesc{Filter: cu.FilterLinear, MipFilter: cu.FilterLinear, Flags: cu.TextureNormalizedCoords, MaxLevel: float32(m.Levels())}
	if r.texture, err = gpu.NewTexture(cu.MipmapResource{Mipmap: m}, trilinear, nil); err != nil {
		return err
	}
	r.owned = append(r.owned, r.texture)
	if r.pixels, err = cu.Alloc[[4]byte](gpu, len(r.frame.Pix)/4); err != nil {
		return err
	}
	r.owned = append(r.owned, r.pixels)
	if r.wanted, err = cu.Alloc[byte](gpu, len(r.wants)); err != nil {
		return err
	}
	r.owned = append(r.owned, r.wanted)
	return nil
}

func (r *renderer) draw(ctx context.Context, from Camera) error {
	if err := r.stream.Fill(r.wanted.Ptr(), cu.Pattern8(0), r.wanted.Len()); err != nil {
		return err
	}
	size := r.frame.Rect.Max
	config := cu.Cover(cu.Dim3{X: size.X, Y: size.Y}, cu.Dim3{X: 32, Y: 8})
	if err := r.kernels.Render(r.stream, config, r.texture, r.layout, from, int32(size.X), int32(size.Y), r.pixels, r.wanted); err != nil {
		return err
	}
	if err := r.wanted.Download(ctx, r.stream, r.wants); err != nil {
		return err
	}
	return r.stream.Download(ctx, r.frame.Pix, r.pixels.Ptr())
}

// Close goes backwards, so that freeing the buffers waits for any kernel that still uses the texture.
func (r *renderer) Close() (err error) {
	for _, c := range slices.Backward(r.owned) {
		err = errors.Join(err, c.Close())
	}
	return err
}

// fly draws a frame from each camera, paging in what the one before it wanted, and
// draws the last again until it has all that it can get. It returns the number of frames.
func fly(ctx context.Context, p *pager, r *renderer, path []Camera) (frames int, err error) {
	for changed := true; changed || frames < len(path); frames++ {
		if err := r.draw(ctx, path[min(frames, len(path)-1)]); err != nil {
			return frames, err
		}
		if changed, err = p.serve(ctx, r.wants); err != nil {
			return frames, err
		}
	}
	return frames, nil
}
