// Package imaging gives the meaning, for one thread, of PTX's instructions on textures and surfaces.
package imaging

import (
	"math"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
)

// The most operands of an instruction: those of tex.grad after its handle, and four channels with a predicate.
const (
	MaxSources = 16
	MaxResults = 5
)

// Op is an instruction on a texture or a surface.
type Op struct {
	Surface  bool
	Geometry ir.Geometry // or empty for any
	Write    bool
	Tells    bool // its last result is the residency predicate
	// Apply serves one thread.
	Apply func(v *Visit) (resident bool, err error)
	whole func(*texture.Texture, *texture.Warp) // serves a warp, if it is set
}

// Visit is one thread's operands, with the object that its handle names.
type Visit struct {
	Texture *texture.Texture
	Surface *texture.Surface
	In      [MaxSources]uint64
	Out     [MaxResults]uint64
	bytes   [ir.MaxAccess]byte
}

// Query returns txq or suq.
func Query(x ir.ImageQuery) *Op {
	q, _ := texture.ParseQuery(x.Attribute)
	return &Op{Surface: x.Surface, Apply: func(v *Visit) (bool, error) {
		if v.Surface != nil {
			v.Out[0] = uint64(v.Surface.Query(q))
		} else {
			v.Out[0] = uint64(v.Texture.Query(q, int32(v.In[0])))
		}
		return true, nil
	}}
}

const (
	firstCoordinate = 1
	firstOffset     = 4
	firstDetail     = 7
)

func (v *Visit) floats(i int) [3]float32 {
	return [3]float32{math.Float32frombits(uint32(v.In[i])), math.Float32frombits(uint32(v.In[i+1])), math.Float32frombits(uint32(v.In[i+2]))}
}

func (v *Visit) integers(i int) [3]int32 {
	return [3]int32{int32(v.In[i]), int32(v.In[i+1]), int32(v.In[i+2])}
}
