package imaging

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
)

type sampling ir.Sample

// Sample returns tex or tld4.
func Sample(x ir.Sample) *Op {
	o := &Op{Geometry: x.Geometry, Tells: x.Tells, Apply: (*sampling)(&x).apply}
	switch {
	case x.Channel >= 0 || x.Result.Name == "f16" || x.Result.Name == "f16x2":
	case !x.Integers:
		o.whole = (*texture.Texture).SampleWarp
	case x.Mip != "level":
		o.whole = (*texture.Texture).FetchWarp
	}
	return o
}

func (f *sampling) sample(v *Visit) texture.Result {
	layer, offset := uint32(v.In[0]), v.integers(firstOffset)
	if f.Integers {
		var level int32
		if f.Mip == "level" {
			level = int32(v.In[firstDetail])
		}
		return v.Texture.Fetch(texture.Index{At: v.integers(firstCoordinate), Layer: layer, Offset: offset}, level)
	}
	c := texture.Coord{At: v.floats(firstCoordinate), Layer: layer, Offset: offset}
	switch {
	case f.Channel >= 0:
		return v.Texture.Gather(c, f.Channel)
	case f.Mip == "level":
		return v.Texture.SampleLevel(c, v.floats(firstDetail)[0])
	case f.Mip == "grad":
		return v.Texture.SampleGrad(c, v.floats(firstDetail), v.floats(firstDetail+3))
	}
	return v.Texture.Sample(c)
}

func (f *sampling) apply(v *Visit) (bool, error) {
	r := f.sample(v)
	switch f.Result.Name {
	case "f16":
		for i, h := range r.Halves() {
			v.Out[i] = uint64(h)
		}
	case "f16x2":
		h := r.Halves()
		v.Out[0], v.Out[1] = uint64(h[0])|uint64(h[1])<<16, uint64(h[2])|uint64(h[3])<<16
	default:
		for i, bits := range r.Bits {
			v.Out[i] = uint64(bits)
		}
	}
	return r.Resident, nil
}
