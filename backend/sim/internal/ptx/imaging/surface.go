package imaging

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
)

type surfaceAccess struct {
	*ir.Surface
	bounds  texture.Bounds
	element scalar.Element
}

// Access returns suld, sust or sured.
func Access(x *ir.Surface) *Op {
	f := &surfaceAccess{x, map[string]texture.Bounds{"clamp": texture.Clamp, "zero": texture.Zero}[x.Bounds], scalar.Element{Size: uint8(x.Size)}}
	apply := map[string]func(*Visit) (bool, error){"suld": f.load, "sust": f.store, "sured": f.reduce}[x.Opcode]
	return &Op{Surface: true, Geometry: x.Geometry, Write: x.Opcode != "suld", Apply: apply}
}

const firstValue = 4

func (f *surfaceAccess) spot(v *Visit) texture.Spot {
	at := v.integers(firstCoordinate)
	return texture.Spot{X: at[0], Y: at[1], Z: at[2], Layer: uint32(v.In[0]), Bounds: f.bounds}
}

func (f *surfaceAccess) load(v *Visit) (bool, error) {
	size := f.Size
	resident, err := v.Surface.Load(f.spot(v), v.bytes[:f.Length*size])
	for i := range f.Length {
		v.Out[i] = f.element.Peek(unsafe.Pointer(&v.bytes[i*size]))
	}
	return resident, err
}

func (f *surfaceAccess) store(v *Visit) (bool, error) {
	var channels [4]uint32
	size := f.Size
	for i, x := range v.In[firstValue:][:f.Length] {
		channels[i] = uint32(x)
		f.element.Poke(unsafe.Pointer(&v.bytes[i*size]), x)
	}
	if f.Formatted {
		return v.Surface.StoreFormatted(f.spot(v), channels)
	}
	return v.Surface.Store(f.spot(v), v.bytes[:f.Length*size])
}

func (f *surfaceAccess) reduce(v *Visit) (bool, error) {
	const firstSigned, lastSigned = 0x10d7, 0x10d9 // as suq.channel_data_type gives them
	at, c := f.spot(v), &f.Unsigned
	if f.Formatted {
		at.X = int32(min(max(int64(at.X)*int64(v.Surface.ElementBytes()), -1<<30), 1<<30))
		if t := v.Surface.Query(texture.ChannelDataType); t >= firstSigned && t <= lastSigned {
			c = &f.Signed
		}
	}
	return v.Surface.Reduce(at, f.Size, v.In[firstValue], func(old, x uint64) uint64 { return c.Apply(old, x, 0) })
}
