package driver

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/loader"
	"github.com/cutwin/cutwin/cu"
)

type libraryBase struct{ cu.UnimplementedLibrary }

type library struct {
	libraryBase
	handle
	image []byte
	opts  []cu.ModuleOption
	// first is the code for the first device that can run it, and compiled that for each capability.
	first     *loader.Code
	compiled  map[int]*loader.Code
	variables allocator.Variables
	managed   map[string]*allocator.Allocation
	kernels   map[string]*libraryKernel
}

func (d *driver) LoadingMode() (cu.LoadingMode, error) {
	return get(d, "cuModuleGetLoadingMode", func() (cu.LoadingMode, error) { return d.config.Loading, nil })
}

func (d *driver) LoadLibrary(image []byte, opts ...cu.ModuleOption) (cu.Library, error) {
	l := &library{
		image: bytes.Clone(image), opts: slices.Clone(opts), compiled: map[int]*loader.Code{},
		managed: map[string]*allocator.Allocation{}, kernels: map[string]*libraryKernel{},
	}
	var err error
	tried := map[int]bool{}
	for _, dev := range d.devices {
		if cc := dev.Capability(); l.first == nil && !tried[cc] {
			tried[cc] = true
			l.first, err = dev.target().Compile(l.image, opts)
			l.compiled[cc] = l.first
		}
	}
	return get(d, "cuLibraryLoadData", func() (cu.Library, error) {
		if err == nil {
			err = l.makeManaged(d)
		}
		if err != nil {
			return nil, err
		}
		d.adopt(l, "library")
		d.Coverage.Load(l.first.Program)
		return l, nil
	})
}

// makeManaged makes the variables that all contexts share.
func (l *library) makeManaged(d *driver) (err error) {
	l.variables, err = d.mem.Load(l.first.Program, nil, nil)
	for i, a := range l.variables.All {
		if a != nil {
			l.managed[l.first.Program.Variables[i].Name] = a
		}
	}
	return err
}

func (l *library) codeFor(dev *gpuDevice) (c *loader.Code, err error) {
	if c = l.compiled[dev.Capability()]; c == nil {
		c, err = dev.target().Compile(l.image, l.opts)
		l.compiled[dev.Capability()] = c
	}
	return c, err
}

func (l *library) As(target any) bool { return as(l, target) }

// inContext is do for a call that needs the library loaded into a context.
func (l *library) inContext(op string, arg cu.Context, body func(*module) error) error {
	return with(&l.handle, op, arg, "context", func(c *gpuContext) error {
		if err := c.usable(); err != nil {
			return err
		}
		m := c.core.libraries[l]
		if m == nil {
			compiled, err := l.codeFor(c.core.dev)
			if err != nil {
				return err
			}
			m = &module{Code: compiled, owner: c, library: l}
			if err := m.load(l.managed); err != nil {
				return err
			}
			m.init(c.core, "module")
			if c.core.libraries == nil {
				c.core.libraries = map[*library]*module{}
			}
			c.core.libraries[l] = m
		}
		return body(m)
	})
}

func (l *library) Module(gpu cu.Context) (found cu.Module, err error) {
	err = l.inContext("cuLibraryGetModule", gpu, func(m *module) error {
		found = m
		return nil
	})
	return found, err
}

func (l *library) kernel(e *loader.Entry) *libraryKernel {
	if l.kernels[e.Name] == nil {
		l.kernels[e.Name] = &libraryKernel{library: l, entry: e, settings: map[*gpuDevice]device.Settings{}}
	}
	return l.kernels[e.Name]
}

func (l *library) Kernel(name string) (cu.Kernel, error) {
	return get(l, "cuLibraryGetKernel", func() (cu.Kernel, error) {
		e, err := l.first.Kernel(l, name)
		if err != nil {
			return nil, err
		}
		return l.kernel(e), nil
	})
}

func (l *library) Kernels() ([]cu.Kernel, error) {
	return get(l, "cuLibraryEnumerateKernels", func() ([]cu.Kernel, error) {
		all := make([]cu.Kernel, len(l.first.Entries))
		for i, e := range l.first.Entries {
			all[i] = l.kernel(e)
		}
		return all, nil
	})
}

func (l *library) Managed(name string) (ptr cu.DevicePtr, bytes int, err error) {
	err = l.do("cuLibraryGetManaged", func() error {
		a := l.managed[name]
		if a == nil {
			return apierr.New(cu.ErrNotFound, "%v has no managed variable %q", l, name)
		}
		ptr, bytes = a.Addr, a.Size
		return nil
	})
	return ptr, bytes, err
}

func (l *library) drop() {
	for _, c := range l.drv.contexts {
		if m := c.libraries[l]; m != nil {
			m.unload()
		}
	}
	l.variables.Release()
	l.drv.disown(l)
}

func (l *library) Close() error {
	const op = "cuLibraryUnload"
	return l.close(op, func() error {
		for _, c := range slices.Clone(l.drv.contexts) {
			if c.libraries[l] == nil {
				continue
			}
			if err := c.drain(op); err != nil {
				return err
			}
		}
		l.drop()
		return nil
	})
}

type libraryKernel struct {
	cu.UnimplementedKernel
	library  *library
	entry    *loader.Entry
	settings map[*gpuDevice]device.Settings
}

func (k *libraryKernel) As(target any) bool  { return as(k, target) }
func (k *libraryKernel) String() string      { return fmt.Sprintf("kernel %q", k.entry.Name) }
func (k *libraryKernel) Name() string        { return k.entry.Name }
func (k *libraryKernel) Library() cu.Library { return k.library }

func (k *libraryKernel) Function(gpu cu.Context) (f cu.Function, err error) {
	err = k.library.inContext("cuKernelGetFunction", gpu, func(m *module) error {
		e, err := m.Kernel(k.library, k.entry.Name)
		if err == nil {
			f = m.lookedUp(e)
		}
		return err
	})
	return f, err
}

func (k *libraryKernel) Params() ([]cu.Param, error) {
	return get(k.library, "cuKernelGetParamInfo", func() ([]cu.Param, error) { return slices.Clone(k.entry.Params), nil })
}

func (extension) ParamsOn(arg cu.Kernel, dev cu.Device) (params []cu.Param, err error) {
	k, err := unwrap[*libraryKernel](arg, "kernel")
	if err == nil {
		err = k.onDevice("cuKernelGetParamInfo", dev, func(v device.Kernel) error {
			e, err := k.library.compiled[v.Device.Capability()].Kernel(k.library, v.Name)
			if err == nil {
				params = slices.Clone(e.Params)
			}
			return err
		})
	}
	return params, err
}

// onDevice is do for a call about the kernel on one device.
func (k *libraryKernel) onDevice(op string, arg cu.Device, body func(device.Kernel) error) error {
	dev, err := k.library.drv.deviceOf(arg)
	return k.library.do(op, func() error {
		if err != nil {
			return err
		}
		c, err := k.library.codeFor(dev)
		if err != nil {
			return err
		}
		e, err := c.Kernel(k.library, k.entry.Name)
		if err != nil {
			return err
		}
		if k.settings[dev] == nil {
			k.settings[dev] = device.Settings{}
		}
		v := c.On(dev.Device, e)
		v.Own = k.settings[dev]
		return body(v)
	})
}

func (k *libraryKernel) Attribute(dev cu.Device, attr cu.FuncAttr) (value int, err error) {
	err = k.onDevice("cuKernelGetAttribute", dev, func(v device.Kernel) (err error) {
		value, err = v.Attribute(attr)
		return err
	})
	return value, err
}

func (k *libraryKernel) SetAttribute(dev cu.Device, attr cu.FuncAttr, value int) error {
	return k.onDevice("cuKernelSetAttribute", dev, func(v device.Kernel) error { return v.Set(attr, value) })
}

func (k *libraryKernel) SetCacheConfig(dev cu.Device, config cu.CacheConfig) error {
	return k.onDevice("cuKernelSetCacheConfig", dev, func(device.Kernel) error { return device.CheckCacheConfig(config) })
}
