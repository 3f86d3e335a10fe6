//go:build linux && cgo

package capi

import (
	"maps"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

var (
	libraries = newTable[abi.Library, library]("library", nil)
	kernels   = newTable[abi.Kernel, kernel]("kernel", nil)
)

type library struct {
	cu.Library
	handle  abi.Library
	kernels byName[abi.Kernel]

	mu      sync.Mutex
	modules map[*liveContext]*module
}

type kernel struct {
	cu.Kernel
	library *library
	name    cName
	// latest spares a launch two calls of the simulator.
	latest atomic.Pointer[placement]
}

// placement is a kernel's function in one context.
type placement struct {
	live     *liveContext
	function abi.Function
}

func (l *library) handleOf(k cu.Kernel) abi.Kernel {
	return l.kernels.get(k.Name(), func() abi.Kernel { return kernels.Add(&kernel{Kernel: k, library: l, name: newName(k.Name())}) })
}

func (l *library) moduleIn(live *liveContext) (*module, error) {
	loaded, err := l.Module(live.Context)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.modules[live] == nil {
		maps.DeleteFunc(l.modules, func(other *liveContext, _ *module) bool { return other.of.live.Load() != other })
		l.modules[live] = addModule(loaded, live)
	}
	return l.modules[live], nil
}

func (c call) checkLibraryOptions(options *abi.LibraryOption, count uint32) error {
	keys, err := listed("library options", options, count)
	for _, key := range keys {
		switch key {
		case abi.LibraryBinaryPreserved:
		case abi.LibraryHostTable:
			return c.unsupported("a table of host functions and data")
		default:
			return invalid("there is no library option %d", key)
		}
	}
	return err
}

func (c call) loadLibrary(out *abi.Library, options *cu.JITOption, values *uintptr, count uint32,
	own *abi.LibraryOption, ownCount uint32, read func() ([]byte, error),
) error {
	if err := c.checkLibraryOptions(own, ownCount); err != nil {
		return err
	}
	j, err := c.readJIT(count, options, values)
	if err != nil {
		return err
	}
	return j.run(func() (string, error) {
		image, err := read()
		if err != nil {
			return "", err
		}
		loaded, err := driver.LoadLibrary(image, j.opts...)
		if err == nil {
			l := &library{Library: loaded, modules: map[*liveContext]*module{}}
			l.handle = libraries.Add(l)
			*out = l.handle
		}
		return "", aboutCode(err)
	})
}

func (c call) cuLibraryLoadData(out *abi.Library, image unsafe.Pointer, options *cu.JITOption, values *uintptr, count uint32,
	own *abi.LibraryOption, _ *uintptr, ownCount uint32,
) error {
	return c.loadLibrary(out, options, values, count, own, ownCount, func() ([]byte, error) { return imageAt(uintptr(image)) })
}

func (c call) cuLibraryLoadFromFile(out *abi.Library, path *byte, options *cu.JITOption, values *uintptr, count uint32,
	own *abi.LibraryOption, _ *uintptr, ownCount uint32,
) error {
	return c.loadLibrary(out, options, values, count, own, ownCount, func() ([]byte, error) { return imageFile(path) })
}

func (call) cuLibraryUnload(h abi.Library) error {
	return asInvalid(libraries.Use(h, func(l *library) error {
		if err := l.Close(); err != nil {
			return err
		}
		kernels.Drop(l.kernels.all()...)
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, m := range l.modules {
			m.forget()
		}
		_, err := libraries.Remove(h)
		return err
	}))
}

func (call) cuLibraryGetKernel(out *abi.Kernel, h abi.Library, name *byte) error {
	return libraries.Use(h, func(l *library) error {
		k, err := l.Kernel(abi.String(name))
		if err == nil {
			*out = l.handleOf(k)
		}
		return err
	})
}

func (call) cuLibraryGetKernelCount(count *uint32, h abi.Library) error {
	return libraries.Use(h, func(l *library) error {
		all, err := l.Kernels()
		return give(count)(uint32(len(all)), err)
	})
}

func (call) cuLibraryEnumerateKernels(out *abi.Kernel, room uint32, h abi.Library) error {
	return libraries.Use(h, func(l *library) error {
		all, err := l.Kernels()
		giveHandles(out, room, all, l.handleOf)
		return err
	})
}

func (c call) cuLibraryGetModule(out *abi.Module, h abi.Library) error {
	return c.onContext(0, func(live *liveContext) error {
		return libraries.Use(h, func(l *library) error {
			m, err := l.moduleIn(live)
			if err == nil {
				*out = m.handle
			}
			return err
		})
	})
}

func (c call) cuLibraryGetGlobal(ptr *cu.DevicePtr, bytes *int, h abi.Library, name *byte) error {
	var m abi.Module
	if err := c.cuLibraryGetModule(&m, h); err != nil {
		return err
	}
	err := c.cuModuleGetGlobalV2(ptr, bytes, m, name)
	if cu.Code(err) == cu.ErrNotFound && c.cuLibraryGetKernel(new(abi.Kernel), h, name) == nil {
		return invalid("%q is a kernel, not a variable", abi.String(name))
	}
	return err
}

func (call) cuLibraryGetManaged(ptr *cu.DevicePtr, bytes *int, h abi.Library, name *byte) error {
	return libraries.Use(h, func(l *library) error { return giveVariable(ptr, bytes, name, l.Managed) })
}

func kernelIn(live *liveContext, out *abi.Function, h abi.Kernel) error {
	return kernels.Use(h, func(k *kernel) error { return k.functionIn(live, out) })
}

func (k *kernel) functionIn(live *liveContext, out *abi.Function) error {
	m, err := k.library.moduleIn(live)
	if err != nil {
		return err
	}
	f, err := k.Function(live.Context)
	if err == nil {
		*out = m.handleOf(f)
	}
	return err
}

// resolve is kernelIn for a call that goes on to use the function, which then reports a failed context.
func resolve(live *liveContext, h *abi.Function) error {
	return kernels.Use(abi.Kernel(*h), func(k *kernel) error {
		if p := k.latest.Load(); p != nil && p.live == live {
			*h = p.function
			return nil
		}
		err := k.functionIn(live, h)
		if err == nil {
			k.latest.Store(&placement{live, *h})
		}
		return err
	})
}

func (c call) cuKernelGetFunction(out *abi.Function, h abi.Kernel) error {
	return c.onContext(0, func(live *liveContext) error { return kernelIn(live, out, h) })
}

func (call) cuKernelGetLibrary(out *abi.Library, h abi.Kernel) error {
	return kernels.Use(h, func(k *kernel) error { return give(out)(k.library.handle, nil) })
}

func (call) cuKernelGetName(name **byte, h abi.Kernel) error {
	return asInvalid(kernels.Use(h, func(k *kernel) error { return k.name.give(name) }))
}

// cuKernelGetParamInfo needs a context, whose device decides where the parameters lie.
func (c call) cuKernelGetParamInfo(h abi.Kernel, index int, offset, size *int) error {
	return asInvalid(kernels.Use(h, func(k *kernel) error {
		return c.inContext(func(gpu cu.Context) error {
			return giveParam(index, offset, size, func() ([]cu.Param, error) { return ext.ParamsOn(k.Kernel, gpu.Device()) })
		})
	}))
}

func onKernel(h abi.Kernel, ordinal int32, body func(cu.Kernel, cu.Device) error) error {
	return kernels.Use(h, func(k *kernel) error {
		return onDevice(ordinal, func(d *device) error { return body(k.Kernel, d.Device) })
	})
}

func (call) cuKernelGetAttribute(value *int32, attr cu.FuncAttr, h abi.Kernel, ordinal int32) error {
	return onKernel(h, ordinal, func(k cu.Kernel, d cu.Device) error { return giveInt(value)(k.Attribute(d, attr)) })
}

func (call) cuKernelSetAttribute(attr cu.FuncAttr, value int32, h abi.Kernel, ordinal int32) error {
	return onKernel(h, ordinal, func(k cu.Kernel, d cu.Device) error { return k.SetAttribute(d, attr, int(value)) })
}

func (call) cuKernelSetCacheConfig(h abi.Kernel, config cu.CacheConfig, ordinal int32) error {
	return onKernel(h, ordinal, func(k cu.Kernel, d cu.Device) error { return k.SetCacheConfig(d, config) })
}
