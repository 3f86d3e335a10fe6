//go:build linux && cgo

package capi

import (
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/capi/handle"
	"github.com/cutwin/cutwin/internal/simext"
)

var (
	textureReferences = newReferences("texture reference")
	surfaceReferences = newReferences("surface reference")
)

type referenceTable = handle.Table[abi.Reference, reference]

func newReferences(kind string) *referenceTable {
	return newTable[abi.Reference](kind, func(r *reference) *liveContext { return r.owner })
}

// reference is a texture or surface reference, which a kernel names instead of taking it as an argument.
type reference struct {
	owner *liveContext
	// module is nil for one from cuTexRefCreate, which no kernel can use.
	module  *module
	name    string
	surface bool

	mu sync.Mutex
	referenceState
}

type referenceState struct {
	// resource has the format even while it has no memory.
	resource abi.Resource
	desc     cu.TextureDesc
}

func (r *reference) bind(op string, s referenceState) (err error) {
	if r.module == nil {
		return nil
	}
	to := simext.Reference{Name: r.name, Surface: r.surface, Desc: s.desc}
	if s.resource.At != 0 {
		if to.Resource, err = resourceOf(&s.resource); err != nil {
			return err
		}
	}
	if s.resource.Type == abi.ResourceLinear { // fetches are neither filtered nor addressed
		to.Desc = cu.TextureDesc{Flags: s.desc.Flags & cu.TextureReadAsInteger}
	}
	return ext.Bind(op, r.module.Module, to)
}

func newReference(owner *liveContext) *reference {
	return &reference{owner: owner, referenceState: referenceState{resource: abi.Resource{Format: cu.FormatFloat32, Channels: 1}}}
}

func (c call) getReference(t *referenceTable, out *abi.Reference, h abi.Module, name *byte) error {
	return modules.Use(h, func(m *module) error {
		r := newReference(m.owner)
		r.module, r.name, r.surface = m, abi.String(name), t == surfaceReferences
		m.references.Lock()
		defer m.references.Unlock()
		if known := t.Find(func(o *reference) bool { return o.module == m && o.name == r.name }); known != 0 {
			return give(out)(known, nil)
		}
		if err := r.bind(c.name, r.referenceState); err != nil {
			return err
		}
		return give(out)(t.Add(r), nil)
	})
}

func forgetReferences(m *module) {
	for _, t := range []*referenceTable{textureReferences, surfaceReferences} {
		t.RemoveIf(func(r *reference) bool { return r.module == m })
	}
}

func (c call) cuModuleGetTexRef(out *abi.Reference, h abi.Module, name *byte) error {
	return c.getReference(textureReferences, out, h, name)
}

func (c call) cuModuleGetSurfRef(out *abi.Reference, h abi.Module, name *byte) error {
	return c.getReference(surfaceReferences, out, h, name)
}

func (c call) cuTexRefCreate(out *abi.Reference) error {
	return c.onContext(0, func(live *liveContext) error { return give(out)(textureReferences.Add(newReference(live)), nil) })
}

func (call) cuTexRefDestroy(h abi.Reference) error {
	return onReference(textureReferences, h, func(r *reference) error {
		if r.module != nil {
			return invalid("the texture reference %q belongs to its module", r.name)
		}
		textureReferences.Drop(h)
		return nil
	})
}

// A launch uses all the references of its module, as they are bound then.
func (call) cuParamSetTexRef(f abi.Function, _ int32, h abi.Reference) error {
	return functions.Use(f, func(*function) error {
		return onReference(textureReferences, h, func(*reference) error { return nil })
	})
}

func onReference(t *referenceTable, h abi.Reference, body func(*reference) error) error {
	return asInvalid(t.Use(h, func(r *reference) error {
		r.mu.Lock()
		defer r.mu.Unlock()
		return body(r)
	}))
}

// change binds a reference in a new state. Settings come one at a time, so a state that makes no
// texture is kept, and binds nothing.
func (c call) change(h abi.Reference, valid bool, edit func(*referenceState)) error {
	return onReference(textureReferences, h, func(r *reference) error {
		if !valid {
			return invalid("the setting is out of its range")
		}
		if edit(&r.referenceState); r.bind(c.name, r.referenceState) == nil {
			return nil
		}
		return r.bind(c.name, referenceState{})
	})
}

// attach gives a reference memory, which must make a texture with the plainest of settings.
func (c call) attach(t *referenceTable, h abi.Reference, edit func(*abi.Resource) error) error {
	return onReference(t, h, func(r *reference) error {
		s := r.referenceState
		if err := edit(&s.resource); err != nil {
			return err
		}
		if r.bind(c.name, s) != nil {
			if err := r.bind(c.name, referenceState{s.resource, cu.TextureDesc{Flags: cu.TextureReadAsInteger}}); err != nil {
				return err
			}
			r.referenceState = s
			return r.bind(c.name, referenceState{})
		}
		r.referenceState = s
		return nil
	})
}

func (c call) cuTexRefSetAddressV2(offset *int, h abi.Reference, ptr cu.DevicePtr, bytes int) error {
	return c.inContext(func(gpu cu.Context) error {
		align, err := gpu.Device().Attribute(cu.AttrTextureAlignment)
		if err != nil {
			return err
		}
		skipped := int(ptr) % align
		if skipped != 0 && offset == nil {
			return invalid("%v is not aligned to %d bytes, and the offset is NULL", ptr, align)
		}
		return give(offset)(skipped, c.attach(textureReferences, h, func(r *abi.Resource) error {
			*r = abi.Resource{Type: abi.ResourceLinear, At: uint64(ptr.Add(-skipped)), Width: bytes + skipped, Format: r.Format, Channels: r.Channels}
			return nil
		}))
	})
}

func (c call) cuTexRefSetAddress2DV3(h abi.Reference, desc *abi.ArrayDesc2D, ptr cu.DevicePtr, pitch int) error {
	return c.attach(textureReferences, h, func(r *abi.Resource) error {
		*r = abi.Resource{
			Type: abi.ResourcePitched, At: uint64(ptr), Format: desc.Format, Channels: desc.Channels,
			Width: desc.Width, Height: desc.Height, Pitch: pitch,
		}
		return nil
	})
}

func (c call) attachArray(t *referenceTable, h abi.Reference, array abi.Array) error {
	return c.attach(t, h, func(r *abi.Resource) error {
		var desc abi.ArrayDesc
		err := c.cuArray3DGetDescriptorV2(&desc, array)
		*r = abi.Resource{Type: abi.ResourceArray, At: uint64(array), Format: desc.Format, Channels: desc.Channels}
		return err
	})
}

func (c call) cuTexRefSetArray(h abi.Reference, array abi.Array, flags uint32) error {
	if flags > abi.OverrideFormat {
		return invalid("the flags must be CU_TRSA_OVERRIDE_FORMAT, not %#x", flags)
	}
	return c.attachArray(textureReferences, h, array)
}

func (c call) cuSurfRefSetArray(h abi.Reference, array abi.Array, flags uint32) error {
	if err := noFlags(flags); err != nil {
		return err
	}
	return c.attachArray(surfaceReferences, h, array)
}

func (c call) cuTexRefSetMipmappedArray(h abi.Reference, m abi.Mipmap, flags uint32) error {
	return c.attach(textureReferences, h, func(r *abi.Resource) error {
		if flags > abi.OverrideFormat || m == 0 {
			return invalid("the flags must be CU_TRSA_OVERRIDE_FORMAT, and the mipmap not NULL")
		}
		r.Type, r.At = abi.ResourceMipmap, uint64(m)
		return nil
	})
}

func (c call) cuTexRefSetFormat(h abi.Reference, format cu.ArrayFormat, channels int32) error {
	return c.change(h, (channels == 1 || channels == 2 || channels == 4) && format.ElementBytes(int(channels)) > 0, func(s *referenceState) {
		s.resource.Format, s.resource.Channels = format, uint32(channels)
	})
}

func isAxis(axis int32) bool { return axis >= 0 && axis < 3 }

func isFilter(mode cu.FilterMode) bool { return mode == cu.FilterPoint || mode == cu.FilterLinear }

func (c call) cuTexRefSetAddressMode(h abi.Reference, axis int32, mode cu.AddressMode) error {
	return c.change(h, isAxis(axis) && mode >= cu.AddressWrap && mode <= cu.AddressBorder, func(s *referenceState) { s.desc.Address[axis] = mode })
}

func (c call) cuTexRefSetFilterMode(h abi.Reference, mode cu.FilterMode) error {
	return c.change(h, isFilter(mode), func(s *referenceState) { s.desc.Filter = mode })
}

func (c call) cuTexRefSetMipmapFilterMode(h abi.Reference, mode cu.FilterMode) error {
	return c.change(h, isFilter(mode), func(s *referenceState) { s.desc.MipFilter = mode })
}

func (c call) cuTexRefSetMipmapLevelBias(h abi.Reference, bias float32) error {
	return c.change(h, true, func(s *referenceState) { s.desc.LevelBias = bias })
}

func (c call) cuTexRefSetMipmapLevelClamp(h abi.Reference, least, most float32) error {
	return c.change(h, true, func(s *referenceState) { s.desc.MinLevel, s.desc.MaxLevel = least, most })
}

func (c call) cuTexRefSetMaxAnisotropy(h abi.Reference, most uint32) error {
	return c.change(h, true, func(s *referenceState) { s.desc.MaxAnisotropy = int(most) })
}

func (c call) cuTexRefSetBorderColor(h abi.Reference, color *float32) error {
	return c.change(h, true, func(s *referenceState) { s.desc.Border = *abi.At[[4]float32](abi.Addr(color)) })
}

func (c call) cuTexRefSetFlags(h abi.Reference, flags uint32) error {
	return c.change(h, true, func(s *referenceState) { s.desc.Flags = cu.TextureFlags(flags) })
}

// giveSetting stores what get reads of a texture reference.
func giveSetting[T any](out *T, h abi.Reference, get func(*reference) T) error {
	return onReference(textureReferences, h, func(r *reference) error { return give(out)(get(r), nil) })
}

// giveBound stores the address or handle of a reference's memory, which must be of one of two types.
func giveBound[T ~uint64 | ~uintptr](t *referenceTable, out *T, h abi.Reference, a, b abi.ResourceType) error {
	return onReference(t, h, func(r *reference) error {
		if r.resource.At == 0 || r.resource.Type != a && r.resource.Type != b {
			return invalid("the %s %q is not bound to memory of that kind", t.Kind, r.name)
		}
		return give(out)(T(r.resource.At), nil)
	})
}

func (call) cuTexRefGetAddressV2(out *cu.DevicePtr, h abi.Reference) error {
	return giveBound(textureReferences, out, h, abi.ResourceLinear, abi.ResourcePitched)
}

func (call) cuTexRefGetArray(out *abi.Array, h abi.Reference) error {
	return giveBound(textureReferences, out, h, abi.ResourceArray, abi.ResourceArray)
}

func (call) cuSurfRefGetArray(out *abi.Array, h abi.Reference) error {
	return giveBound(surfaceReferences, out, h, abi.ResourceArray, abi.ResourceArray)
}

func (call) cuTexRefGetMipmappedArray(out *abi.Mipmap, h abi.Reference) error {
	return giveBound(textureReferences, out, h, abi.ResourceMipmap, abi.ResourceMipmap)
}

func (call) cuTexRefGetAddressMode(out *cu.AddressMode, h abi.Reference, axis int32) error {
	if !isAxis(axis) {
		return invalid("there is no dimension %d", axis)
	}
	return giveSetting(out, h, func(r *reference) cu.AddressMode { return r.desc.Address[axis] })
}

func (call) cuTexRefGetFilterMode(out *cu.FilterMode, h abi.Reference) error {
	return giveSetting(out, h, func(r *reference) cu.FilterMode { return r.desc.Filter })
}

func (call) cuTexRefGetMipmapFilterMode(out *cu.FilterMode, h abi.Reference) error {
	return giveSetting(out, h, func(r *reference) cu.FilterMode { return r.desc.MipFilter })
}

func (call) cuTexRefGetFormat(format *cu.ArrayFormat, channels *int32, h abi.Reference) error {
	return giveSetting(format, h, func(r *reference) cu.ArrayFormat {
		set(channels, int32(r.resource.Channels))
		return r.resource.Format
	})
}

func (call) cuTexRefGetMipmapLevelBias(out *float32, h abi.Reference) error {
	return giveSetting(out, h, func(r *reference) float32 { return r.desc.LevelBias })
}

func (call) cuTexRefGetMipmapLevelClamp(least, most *float32, h abi.Reference) error {
	return giveSetting(least, h, func(r *reference) float32 {
		*most = r.desc.MaxLevel
		return r.desc.MinLevel
	})
}

func (call) cuTexRefGetMaxAnisotropy(out *int32, h abi.Reference) error {
	return giveSetting(out, h, func(r *reference) int32 { return int32(r.desc.MaxAnisotropy) })
}

func (call) cuTexRefGetBorderColor(out *float32, h abi.Reference) error {
	return giveSetting(abi.At[[4]float32](abi.Addr(out)), h, func(r *reference) [4]float32 { return r.desc.Border })
}

func (call) cuTexRefGetFlags(out *uint32, h abi.Reference) error {
	return giveSetting(out, h, func(r *reference) uint32 { return uint32(r.desc.Flags) })
}
