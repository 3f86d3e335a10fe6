package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
	"github.com/cutwin/cutwin/cu"
)

type (
	arrayBase  struct{ cu.UnimplementedArray }
	mipmapBase struct{ cu.UnimplementedMipmap }
)

// adoptStorage makes ch, the handle of a new array, a child of c.
func (c *gpuContext) adoptStorage(ch child, kind string, a *array.Array) (*allocator.Storage, error) {
	return c.core.dev.mem.NewStorage(a, func() effect.Subject {
		c.adopt(ch, kind)
		return ch.base()
	})
}

// gpuArray is a plain array, or a level of a mipmap.
type gpuArray struct {
	arrayBase
	handle
	store *allocator.Storage
	level *array.Level
	// owner is nil for a level.
	owner *gpuContext
}

func (c *gpuContext) NewArray(desc cu.ArrayDesc) (cu.Array, error) {
	return get(c, "cuArray3DCreate", func() (cu.Array, error) {
		texels, err := array.New(desc, c.core.dev.Attr)
		if err != nil {
			return nil, err
		}
		a := &gpuArray{owner: c}
		if a.level, err = texels.Level(0); err != nil {
			return nil, err
		}
		if a.store, err = c.adoptStorage(a, "array", texels); err != nil {
			return nil, err
		}
		return a, nil
	})
}

func (a *gpuArray) As(target any) bool { return as(a, target) }

func (a *gpuArray) Desc() (cu.ArrayDesc, error) {
	return get(a, "cuArray3DGetDescriptor", func() (cu.ArrayDesc, error) { return a.level.Desc(), nil })
}

func (a *gpuArray) heldBytes() int { return a.store.OwnBytes() }

func (a *gpuArray) drop() {
	a.owner.disown(a)
	a.store.Release()
}

func (a *gpuArray) Close() error {
	const op = "cuArrayDestroy"
	if a.owner == nil {
		return a.close(op, func() error { return nil })
	}
	return a.closeWaiting(op, a)
}

type mipmap struct {
	mipmapBase
	handle
	store  *allocator.Storage
	owner  *gpuContext
	levels []*gpuArray // nil until asked for
}

func (c *gpuContext) NewMipmap(desc cu.ArrayDesc, levels int) (cu.Mipmap, error) {
	return get(c, "cuMipmappedArrayCreate", func() (cu.Mipmap, error) {
		texels, err := array.NewMipmapped(desc, levels, c.core.dev.Attr)
		if err != nil {
			return nil, err
		}
		if c.core.dev.SingleMipTail {
			texels.ShareTail()
		}
		m := &mipmap{owner: c, levels: make([]*gpuArray, texels.Levels())}
		if m.store, err = c.adoptStorage(m, "mipmap", texels); err != nil {
			return nil, err
		}
		return m, nil
	})
}

func (m *mipmap) As(target any) bool { return as(m, target) }

func (m *mipmap) Levels() int { return len(m.levels) }

func (m *mipmap) Level(level int) (cu.Array, error) {
	return get(m, "cuMipmappedArrayGetLevel", func() (cu.Array, error) {
		l, err := m.store.Level(level)
		if err != nil {
			return nil, err
		}
		if m.levels[level] == nil {
			m.levels[level] = &gpuArray{store: m.store, level: l}
			m.levels[level].init(m.core, "mip level")
		}
		return m.levels[level], nil
	})
}

func (m *mipmap) heldBytes() int { return m.store.OwnBytes() }

func (m *mipmap) drop() {
	for _, a := range m.levels {
		if a != nil {
			a.closed = true
		}
	}
	m.owner.disown(m)
	m.store.Release()
}

func (m *mipmap) Close() error { return m.closeWaiting("cuMipmappedArrayDestroy", m) }
