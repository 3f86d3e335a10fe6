package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
	"github.com/cutwin/cutwin/cu"
)

type (
	textureBase struct{ cu.UnimplementedTexture }
	surfaceBase struct{ cu.UnimplementedSurface }
)

// adoptImage makes ch, the handle of im, a child of c.
func (c *gpuContext) adoptImage(ch child, kind string, im *exec.Image) {
	c.adopt(ch, kind)
	c.addImage(im, ch, ch.base().made)
}

func (c *gpuContext) addImage(im *exec.Image, name effect.Subject, made site.Site) {
	im.Life = effect.Region{Name: name, Size: 1, Made: made, Shared: true, Object: true}
	c.drv.checker.Track(&im.Life)
	c.drv.Images.Add(c.core.Context, im)
}

// dropImage ends im with no wait. If a call names itself, the checks hear of that, and report a kernel that uses the
// image and that the host has not seen end.
func (h *handle) dropImage(im *exec.Image, call string) {
	if h.drv.mem.MarkFreed(&im.Life, h.drv.Here()); call != "" && im.Life.Watched() && h.core.Sticky == nil {
		h.drv.HostAccess(call, effect.Free, &im.Life, nil)
	}
	h.drv.Images.Remove(im, call == "")
}

type textureObject struct {
	textureBase
	handle
	image    exec.Image
	owner    *gpuContext
	resource cu.Resource
	desc     cu.TextureDesc
	view     *cu.ViewDesc
}

// ownResource returns a resource with the simulator's own handle. Call it before taking the lock.
func ownResource(resource cu.Resource) (cu.Resource, error) {
	switch r := resource.(type) {
	case cu.ArrayResource:
		a, err := unwrap[*gpuArray](r.Array, "array")
		return cu.ArrayResource{Array: a}, err
	case cu.MipmapResource:
		m, err := unwrap[*mipmap](r.Mipmap, "mipmap")
		return cu.MipmapResource{Mipmap: m}, err
	}
	return resource, nil
}

// owns returns why an array cannot back an image of c, if so.
func (c *gpuContext) owns(a child) error {
	err := c.accepts(a)
	if err == nil && a.base().core != c.core {
		err = apierr.New(cu.ErrInvalidHandle, "%v belongs to another context", a)
	}
	return err
}

// open makes im a texture over a resource from ownResource.
func (c *gpuContext) open(im *exec.Image, resource cu.Resource, desc cu.TextureDesc, view *cu.ViewDesc) (err error) {
	var source texture.Resource
	switch r := resource.(type) {
	case cu.ArrayResource:
		a, _ := r.Array.(*gpuArray)
		im.Store, source, err = &a.store.Storage, texture.Array{Level: a.level}, c.owns(a)
	case cu.MipmapResource:
		m, _ := r.Mipmap.(*mipmap)
		im.Store, source, err = &m.store.Storage, texture.Mipmap{Array: m.store.Array}, c.owns(m)
	case cu.LinearResource, cu.PitchedResource:
		im.Linear = &exec.Linear{Resource: resource, Desc: desc}
		source, err = im.Linear.Find(c.drv.Space)
	default:
		err = apierr.Invalid("the resource is a %T; it must be one of package cu's four, by value", resource)
	}
	if err == nil {
		im.Texture, err = texture.New(source, desc, view, c.core.dev.Attr)
	}
	return err
}

func (c *gpuContext) NewTexture(resource cu.Resource, desc cu.TextureDesc, view *cu.ViewDesc) (cu.Texture, error) {
	resource, foreign := ownResource(resource)
	return get(c, "cuTexObjectCreate", func() (cu.Texture, error) {
		if foreign != nil {
			return nil, foreign
		}
		t := &textureObject{owner: c, resource: resource, desc: desc}
		if view != nil {
			own := *view
			t.view = &own
		}
		if err := c.open(&t.image, resource, desc, t.view); err != nil {
			return nil, err
		}
		c.adoptImage(t, "texture", &t.image)
		if t.image.Texture.Anisotropic() && !c.drv.saidIsotropic {
			c.drv.saidIsotropic = true
			c.drv.Log("a texture has a MaxAnisotropy over 1: the simulator samples gradients without anisotropy, so its pictures are softer than a card's")
		}
		return t, nil
	})
}

func (t *textureObject) As(target any) bool { return as(t, target) }

func (t *textureObject) Object() uint64 { return t.image.Number.Load() }

func (t *textureObject) Resource() (cu.Resource, error) {
	return get(t, "cuTexObjectGetResourceDesc", func() (cu.Resource, error) { return t.resource, nil })
}

func (t *textureObject) Desc() (cu.TextureDesc, error) {
	return get(t, "cuTexObjectGetTextureDesc", func() (cu.TextureDesc, error) { return t.desc, nil })
}

func (t *textureObject) View() (cu.ViewDesc, error) {
	return get(t, "cuTexObjectGetResourceViewDesc", func() (cu.ViewDesc, error) {
		switch {
		case t.view != nil:
			return *t.view, nil
		case t.image.Store == nil: // as a card was seen to, whatever cuda.h says
			return cu.ViewDesc{}, nil
		}
		return cu.ViewDesc{}, apierr.Invalid("%v was made with no view", t)
	})
}

func (t *textureObject) drop() { t.end("") }

func (t *textureObject) end(call string) {
	t.owner.disown(t)
	t.resource = nil
	t.dropImage(&t.image, call)
}

func (t *textureObject) Close() error {
	const op = "cuTexObjectDestroy"
	return t.close(op, func() error {
		t.end(op)
		return nil
	})
}

type surfaceObject struct {
	surfaceBase
	handle
	image exec.Image
	owner *gpuContext
	array *gpuArray
}

func (c *gpuContext) openSurface(im *exec.Image, a *gpuArray) (err error) {
	if im.Store, err = &a.store.Storage, c.owns(a); err == nil {
		im.Surface, err = texture.NewSurface(a.level)
	}
	return err
}

func (c *gpuContext) NewSurface(arg cu.Array) (made cu.Surface, err error) {
	err = with(&c.handle, "cuSurfObjectCreate", arg, "array", func(a *gpuArray) error {
		s := &surfaceObject{owner: c, array: a}
		if err := c.openSurface(&s.image, a); err != nil {
			return err
		}
		c.adoptImage(s, "surface", &s.image)
		made = s
		return nil
	})
	return made, err
}

func (s *surfaceObject) As(target any) bool { return as(s, target) }

func (s *surfaceObject) Object() uint64 { return s.image.Number.Load() }

func (s *surfaceObject) Array() (cu.Array, error) {
	return get(s, "cuSurfObjectGetResourceDesc", func() (cu.Array, error) { return s.array, nil })
}

func (s *surfaceObject) drop() { s.end("") }

func (s *surfaceObject) end(call string) {
	s.owner.disown(s)
	s.array = nil
	s.dropImage(&s.image, call)
}

func (s *surfaceObject) Close() error {
	const op = "cuSurfObjectDestroy"
	return s.close(op, func() error {
		s.end(op)
		return nil
	})
}

func (d *gpuDevice) MaxLinearTexels(format cu.ArrayFormat, channels int) (int, error) {
	return get(d.drv, "cuDeviceGetTexture1DLinearMaxWidth", func() (int, error) {
		if err := array.CheckMemoryFormat(format, channels); err != nil {
			return 0, err
		}
		return array.Attrs(d.Attr).MaxLinearTexels(format, channels), nil
	})
}
