//go:build linux && cgo

package capi

import (
	"maps"
	"slices"
	"sync"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

var modules = newTable[abi.Module]("module", func(m *module) *liveContext { return m.owner })

type module struct {
	cu.Module
	handle    abi.Module
	owner     *liveContext
	functions byName[abi.Function]
	// references is held while one is given its handle.
	references sync.Mutex
}

// byName gives each function of a module, or kernel of a library, one handle.
type byName[H any] struct {
	mu      sync.Mutex
	handles map[string]H
}

func (b *byName[H]) get(name string, add func() H) H {
	b.mu.Lock()
	defer b.mu.Unlock()
	h, ok := b.handles[name]
	if !ok {
		if b.handles == nil {
			b.handles = map[string]H{}
		}
		h = add()
		b.handles[name] = h
	}
	return h
}

func (b *byName[H]) all() []H {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Collect(maps.Values(b.handles))
}

// cName is a name with a NUL after it. C may use it for as long as we keep it.
type cName []byte

func newName(name string) cName { return append(cName(name), 0) }

func (n cName) give(out **byte) error {
	// Stored as a number, because Go allows no pointer of its own in C's memory.
	*(*uintptr)(unsafe.Pointer(out)) = abi.Addr(&n[0])
	return nil
}

// giveHandles stores the handles of the first room elements of all.
func giveHandles[T, H any](out *H, room uint32, all []T, handle func(T) H) {
	places := unsafe.Slice(out, min(int(room), len(all)))
	for i := range places {
		places[i] = handle(all[i])
	}
}

func addModule(loaded cu.Module, owner *liveContext) *module {
	m := &module{Module: loaded, owner: owner}
	m.handle = modules.Add(m)
	return m
}

func (m *module) forget() {
	functions.Drop(m.functions.all()...)
	forgetReferences(m)
	modules.Drop(m.handle)
}

func (m *module) handleOf(f cu.Function) abi.Function {
	return m.functions.get(f.Name(), func() abi.Function { return functions.Add(&function{Function: f, module: m, name: newName(f.Name())}) })
}

func (c call) loadModule(out *abi.Module, j *jit, read func() ([]byte, error)) error {
	return c.onContext(0, func(live *liveContext) error {
		return j.run(func() (string, error) {
			image, err := read()
			if err != nil {
				return "", err
			}
			loaded, err := live.LoadModule(image, j.opts...)
			if err != nil {
				return "", aboutCode(err)
			}
			*out = addModule(loaded, live).handle
			return loaded.Log(), nil
		})
	})
}

func (c call) cuModuleLoad(out *abi.Module, path *byte) error {
	return c.loadModule(out, new(jit), func() ([]byte, error) { return imageFile(path) })
}

func (c call) cuModuleLoadData(out *abi.Module, image unsafe.Pointer) error {
	return c.cuModuleLoadDataEx(out, image, 0, nil, nil)
}

func (c call) cuModuleLoadFatBinary(out *abi.Module, image unsafe.Pointer) error {
	return c.cuModuleLoadData(out, image)
}

func (c call) cuModuleLoadDataEx(out *abi.Module, image unsafe.Pointer, count uint32, options *cu.JITOption, values *uintptr) error {
	j, err := c.readJIT(count, options, values)
	if err != nil {
		return err
	}
	return c.loadModule(out, j, func() ([]byte, error) { return imageAt(uintptr(image)) })
}

func (call) cuModuleUnload(h abi.Module) error {
	return modules.Use(h, func(m *module) error {
		err := m.Close()
		if err == nil {
			m.forget()
		}
		return err
	})
}

func (call) cuModuleGetLoadingMode(mode *cu.LoadingMode) error {
	return give(mode)(driver.LoadingMode())
}

func (call) cuModuleGetFunction(out *abi.Function, h abi.Module, name *byte) error {
	return modules.Use(h, func(m *module) error {
		f, err := m.Function(abi.String(name))
		if err == nil {
			*out = m.handleOf(f)
		}
		return err
	})
}

func (call) cuModuleGetFunctionCount(count *uint32, h abi.Module) error {
	return given(modules, h, func(m *module) error {
		all, err := m.Functions()
		return give(count)(uint32(len(all)), err)
	})
}

func (call) cuModuleEnumerateFunctions(out *abi.Function, room uint32, h abi.Module) error {
	return given(modules, h, func(m *module) error {
		all, err := m.Functions()
		giveHandles(out, room, all, m.handleOf)
		return err
	})
}

func giveVariable(ptr *cu.DevicePtr, bytes *int, name *byte, find func(string) (cu.DevicePtr, int, error)) error {
	if ptr == nil && bytes == nil {
		return invalid("ptr and bytes are both NULL")
	}
	at, size, err := find(abi.String(name))
	if err == nil {
		set(ptr, at)
		set(bytes, size)
	}
	return err
}

func (call) cuModuleGetGlobalV2(ptr *cu.DevicePtr, bytes *int, h abi.Module, name *byte) error {
	return modules.Use(h, func(m *module) error { return giveVariable(ptr, bytes, name, m.Global) })
}
