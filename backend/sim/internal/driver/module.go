package driver

import (
	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/loader"
	"github.com/cutwin/cutwin/cu"
)

type moduleBase struct{ cu.UnimplementedModule }

type module struct {
	moduleBase
	handle
	*loader.Code
	// owner is the handle that loaded it, and its parent unless it belongs to a library.
	owner     *gpuContext
	library   *library
	variables allocator.Variables
	functions map[*loader.Entry]*function
	// bound has the images of references, by the index of their variable.
	bound map[int]*exec.Image
}

func (c *gpuContext) LoadModule(image []byte, opts ...cu.ModuleOption) (cu.Module, error) {
	const op = "cuModuleLoadDataEx"
	compiled, err := c.core.dev.target().Compile(image, opts)
	return get(c, op, func() (cu.Module, error) {
		if err == nil {
			err = c.idled(op)
		}
		if err != nil {
			return nil, err
		}
		m := &module{Code: compiled, owner: c}
		if err := m.load(nil); err != nil {
			return nil, err
		}
		c.adopt(m, "module")
		c.drv.Coverage.Load(m.Program)
		return m, nil
	})
}

// load makes the variables, but for those of its library.
func (m *module) load(shared map[string]*allocator.Allocation) (err error) {
	m.functions, m.bound = map[*loader.Entry]*function{}, map[int]*exec.Image{}
	m.variables, err = m.owner.drv.mem.Load(m.Program, &m.owner.mem, shared)
	return err
}

func (m *module) As(target any) bool { return as(m, target) }

func (m *module) Log() string { return "" }

func (m *module) function(e *loader.Entry) *function {
	f := m.functions[e]
	if f == nil {
		f = &function{module: m, Entry: e, loaded: m.drv.config.Loading == cu.LoadEager}
		m.functions[e] = f
	}
	return f
}

func (m *module) lookedUp(e *loader.Entry) *function {
	f := m.function(e)
	f.named = true
	return f
}

func (m *module) Function(name string) (cu.Function, error) {
	const op = "cuModuleGetFunction"
	return get(m, op, func() (cu.Function, error) {
		e, err := m.Kernel(m, name)
		if err != nil {
			return nil, err
		}
		return m.lookedUp(e), nil
	})
}

func (m *module) Functions() ([]cu.Function, error) {
	return get(m, "cuModuleEnumerateFunctions", func() ([]cu.Function, error) {
		all := make([]cu.Function, len(m.Entries))
		for i, e := range m.Entries {
			all[i] = m.function(e)
		}
		return all, nil
	})
}

func (m *module) Global(name string) (ptr cu.DevicePtr, bytes int, err error) {
	err = m.do("cuModuleGetGlobal", func() error {
		i, err := m.Variable(m, name)
		if err == nil {
			ptr, bytes = m.variables.All[i].Addr, int(m.Program.Variables[i].Size)
		}
		return err
	})
	return ptr, bytes, err
}

func (m *module) unload() {
	m.closed = true
	for variable := range m.bound {
		m.unbind(variable)
	}
	m.variables.Release()
	delete(m.core.libraries, m.library)
}

func (m *module) drop() {
	m.unload()
	m.owner.disown(m)
}

func (m *module) Close() error {
	const op = "cuModuleUnload"
	return m.close(op, func() error {
		if m.library != nil {
			return apierr.New(cu.ErrNotPermitted, "%v belongs to %v: close that", m, m.library)
		}
		err := m.core.drain(op)
		if err == nil && !m.closed {
			m.drop()
		}
		return err
	})
}
