package interp

import (
	"errors"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/imaging"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
	"github.com/cutwin/cutwin/cu"
)

func (b *block) images() Images {
	if b.worker.images == nil {
		b.worker.images = b.run.launch.Images()
	}
	return b.worker.images
}

// imageOp is an instruction on the texture or surface whose handle is Src[0].
type imageOp imaging.Op

func (x *imageOp) exec(b *block, o *op) error {
	if b.worker.visit == nil {
		b.worker.visit = new(imageVisit)
	}
	v := b.worker.visit
	v.Texture, v.Surface, v.Zeros = nil, nil, 0
	handles, bound := &b.regs[o.Src[0]], uint64(0)
	for w := b.Lo; w < b.Hi; w++ {
		for i, r := range o.Src[1:] {
			if from := &b.regs[r]; from.Uniform() && from.Base == 0 && !b.plain {
				v.Zeros |= 2 << i
			} else {
				v.Sources[i+1] = b.readWarp(from, w, &v.sources[i+1])
			}
		}
		for rest := b.active[w]; rest != 0; {
			lane, lanes := w*warpSize+lowest(rest), rest
			if handle := b.lane(handles, lane); lane == b.First || handle != bound {
				bound = handle
				if err := x.bind(b, o, lane, bound); err != nil {
					return err
				}
			}
			if !handles.Uniform() {
				v.Zeros, lanes = v.Zeros|imaging.Mixed, rest&-rest
			}
			if err := x.serve(b, o, w, lanes, bound); err != nil {
				return err
			}
			rest &^= lanes
		}
		for n := range o.Dst {
			b.writeWarp(b.result(o, n), w, &v.Results[n])
		}
	}
	b.commitResults(o)
	if x.Write {
		b.noteWrite(&region{Space: syntax.Global})
	}
	return nil
}

// bind looks up a lane's handle.
func (x *imageOp) bind(b *block, o *op, lane int, handle uint64) error {
	v, images := b.worker.visit, b.images()
	var have array.Geometry
	kind := "texture"
	if x.Surface {
		if kind, v.Surface = "surface", images.Surface(handle); v.Surface != nil {
			if have = v.Surface.Geometry(); have.IsCube() { // a surface's faces are its layers
				have = array.Layered2D
			}
		}
	} else if v.Texture = images.Texture(handle); v.Texture != nil {
		have = v.Texture.Geometry()
	}
	switch {
	case v.Texture == nil && v.Surface == nil:
		return b.fault(watch.IllegalAddress, o, lane, "%#x is not a %s object", handle, kind)
	case x.Geometry != "" && have.String() != string(x.Geometry):
		return b.fault(watch.IllegalInstruction, o, lane, "the instruction is .%s, and %s object %#x is .%s", x.Geometry, kind, handle, have)
	}
	return nil
}

func (x *imageOp) serve(b *block, o *op, w int, lanes uint32, handle uint64) error {
	missed, err := (*imaging.Op)(x).Serve(&b.worker.visit.Warp, lanes, len(o.Src), len(o.Dst))
	switch lane := w*warpSize + lowest(missed); {
	case err != nil:
		return surfaceFault(b, o, lane, err)
	case missed != 0 && !x.Tells && b.worker.unmapped != o:
		b.worker.unmapped = o
		if _, known := b.run.reported.LoadOrStore(o, struct{}{}); !known {
			b.images().Unmapped(handle, b.locate(b.frame.fn, o, lane), x.Write)
		}
	}
	return nil
}

type imageTest ir.ImageTest

func (t imageTest) exec(b *block, o *op) error {
	images := b.images()
	b.test(o, func(handle uint64) bool {
		return t == "texref" && images.Texture(handle) != nil || t == "surfref" && images.Surface(handle) != nil
	})
	return nil
}

func surfaceFault(b *block, o *op, lane int, err error) *watch.Fault {
	f := b.fault(watch.IllegalAddress, o, lane, "%v", err)
	if e := new(cu.Error); errors.As(err, &e) {
		f.Detail = e.Detail
	}
	if errors.Is(err, cu.ErrMisalignedAddress) {
		f.Kind = watch.MisalignedAddress
	}
	return f
}
