// Package loader finds the PTX in an image, and links it for a device.
package loader

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/fatbin"
)

// newestPTX is the PTX ISA of the newest toolkit, which programs ship long before the driver's functions of that version matter.
var newestPTX = syntax.Version{Major: 9, Minor: 3}

// deferredFrom is the length of PTX from which a kernel is read at its first use. A compiler
// wrote such text, and a program uses few of its kernels.
const deferredFrom = 64 << 10

// Code is an image made ready for one model of device. It never changes.
type Code struct {
	Program *ir.Program
	Entries []*Entry
	byName  map[string]*Entry
	// machineOnly is why the image itself cannot run, if only Go kernels stand for it.
	machineOnly error
}

// Entry is a kernel: PTX, a Go function, or a Go function that replaces PTX.
type Entry struct {
	Name   string
	Params []cu.Param
	PTX    *ir.Kernel
	// StandIn says that a Go function runs in its place.
	StandIn bool
	// maxRegisters is the limit that the compiler was given, or 0.
	maxRegisters int
	// shifted says that Params has other offsets than PTX has.
	shifted bool
}

// Target is what an image is loaded for.
type Target struct {
	*device.Device
	// StandIns holds, for each kernel that a Go function stands in for, arguments of that function's types.
	StandIns map[string]*cu.Args
}

func checkModuleOptions(opts []cu.ModuleOption) error {
	for _, o := range opts {
		if !o.Valid() || o.Option() == cu.JITOptimizationLevel && o.Value() > 4 {
			return apierr.Invalid("%v is no option of the compiler, or is out of its range", o)
		}
	}
	return nil
}

func registerLimit(opts []cu.ModuleOption) (limit int) {
	for _, o := range opts {
		if o.Option() == cu.JITMaxRegisters {
			limit = o.Value()
		}
	}
	return limit
}

// source is the PTX of one input, with the name that errors give it.
type source struct {
	name   string
	text   []byte
	parsed *syntax.Module
	// maxRegisters is the limit of the link that it came through, or 0.
	maxRegisters int
	// note follows the text in a linked image.
	note []byte
}

// read finds and parses the PTX of an image. It needs no lock. The bodies of kernels may be deferred
// only for sources that will be linked once.
func (d Target) read(name string, image []byte, mayDefer bool) ([]source, error) {
	if len(image) == 0 {
		return nil, apierr.New(cu.ErrInvalidImage, "the image is empty")
	}
	texts, maxRegisters, err := unbundle(image)
	code := fatbin.Code{Texts: texts}
	if texts == nil && err == nil {
		code, err = fatbin.PTX(image, d.Capability())
	}
	switch {
	case errors.Is(err, fatbin.ErrNoPTX), errors.Is(err, fatbin.ErrTarget):
		return nil, &cu.Error{Code: cu.ErrNoBinaryForGPU, Detail: err.Error(), Cause: err}
	case err != nil:
		return nil, apierr.New(cu.ErrInvalidImage, "%v", err)
	}
	sources := make([]source, len(code.Texts))
	for i, text := range code.Texts {
		s, parse := &sources[i], syntax.Parse
		if mayDefer && len(text) >= deferredFrom {
			parse = syntax.ParseDeclarations
		}
		s.name, s.text, s.maxRegisters = name, text, maxRegisters
		if s.parsed, err = parse(text); err != nil {
			if !bytes.Contains(text, []byte(".version")) && !bytes.Contains(text, []byte(".target")) {
				return nil, s.refuse(cu.ErrInvalidImage, fmt.Errorf("the text is not PTX: %w", err))
			}
			return nil, s.refuse(cu.ErrInvalidPTX, err)
		}
		note := substituteNote(d.Capability())
		if code.Substitute {
			s.note = note
		}
		if err := d.canRun(s, code.Substitute || texts != nil && bytes.HasSuffix(text, note)); err != nil {
			return nil, err
		}
	}
	return sources, nil
}

func (s *source) refuse(code cu.Result, why error) error {
	if s.name == "" {
		return apierr.New(code, "%v", why)
	}
	return apierr.New(code, "%q: %v", s.name, why)
}

func (d Target) canRun(s *source, substitute bool) error {
	m, cc := s.parsed, d.Capability()
	switch v := m.Version; {
	case v.Major > newestPTX.Major || v.Major == newestPTX.Major && v.Minor > newestPTX.Minor:
		return s.refuse(cu.ErrUnsupportedPTXVersion,
			fmt.Errorf("the PTX has .version %d.%d, and the newest that this driver takes is %d.%d", v.Major, v.Minor, newestPTX.Major, newestPTX.Minor))
	case !substitute && (m.SM > cc || m.SM != cc && strings.HasSuffix(m.Target, "a")):
		return s.refuse(cu.ErrInvalidPTX, fmt.Errorf("the PTX has .target %s, and %v is sm_%d", m.Target, d, cc))
	}
	return nil
}

// link joins sources. unresolved is the code for a name that has no definition.
func link(sources []source, unresolved cu.Result) (*ir.Program, error) {
	parsed := make([]*syntax.Module, len(sources))
	for i, s := range sources {
		parsed[i] = s.parsed
	}
	program, err := ir.Link(parsed...)
	var refusal *ir.LinkError
	switch {
	case !errors.As(err, &refusal):
		return program, err
	case errors.Is(err, ir.ErrUnresolvedSymbol):
		return nil, sources[refusal.Module].refuse(unresolved, err)
	case errors.Is(err, errors.ErrUnsupported):
		return nil, sources[refusal.Module].refuse(cu.ErrNotSupported, err)
	}
	return nil, sources[refusal.Module].refuse(cu.ErrInvalidPTX, err)
}

// Compile makes an image ready to load. It needs no lock.
func (d Target) Compile(image []byte, opts []cu.ModuleOption) (*Code, error) {
	if err := checkModuleOptions(opts); err != nil {
		return nil, err
	}
	c, goKernels := &Code{byName: map[string]*Entry{}}, d.StandIns
	sources, err := d.read("", image, true)
	if errors.Is(err, fatbin.ErrNoPTX) && len(goKernels) > 0 {
		c.Program, c.machineOnly = new(ir.Program), err
		for _, name := range slices.Sorted(maps.Keys(goKernels)) {
			c.add(&Entry{Name: name, Params: goKernels[name].Layout(), StandIn: true})
		}
		return c, nil
	}
	if err == nil {
		c.Program, err = link(sources, cu.ErrInvalidPTX)
	}
	if err == nil {
		err = d.checkRoom(c.Program)
	}
	if err != nil {
		return nil, err
	}
	for _, k := range c.Program.Kernels {
		e := &Entry{Name: k.Name, PTX: k, StandIn: goKernels[k.Name] != nil, maxRegisters: cmp.Or(sources[0].maxRegisters, registerLimit(opts))}
		if e.setParams(d.Capability()); e.StandIn {
			if err := goKernels[k.Name].Check(k.Name, e.Params); err != nil {
				return nil, apierr.Invalid("the fields of the Go kernel's arguments do not fit: %s", apierr.Detail(err))
			}
		}
		c.add(e)
	}
	return c, nil
}

// checkRoom refuses what NVIDIA's compiler finds too large. A kernel's shared memory is
// known only once it is compiled, so its launch checks that.
func (d Target) checkRoom(p *ir.Program) error {
	mostParams := cu.MaxArgBytes
	if v := p.Version; p.SM < 70 || v.Major < 8 || v.Major == 8 && v.Minor == 0 {
		mostParams = smallParams
	}
	for _, k := range p.Kernels {
		if k.ParamBytes > mostParams {
			return apierr.New(cu.ErrInvalidPTX, "the parameters of kernel %q take %d bytes, and PTX %v for %s allows %d", k.Name, k.ParamBytes, p.Version, p.Target, mostParams)
		}
	}
	var constants int64
	for _, v := range p.Variables {
		if v.Space == syntax.Const {
			constants += v.Size
		}
	}
	if most := d.Attr(cu.AttrTotalConstantMemory); constants > int64(most) {
		return apierr.New(cu.ErrInvalidPTX, "the constants take %d bytes, and %v has %d", constants, d, most)
	}
	return nil
}

// On returns a kernel of c as a device sees it, with no settings.
func (c *Code) On(dev *device.Device, e *Entry) device.Kernel {
	return device.Kernel{Name: e.Name, PTX: e.PTX, Program: c.Program, MaxRegisters: e.maxRegisters, Device: dev}
}

func (c *Code) add(e *Entry) { c.Entries, c.byName[e.Name] = append(c.Entries, e), e }

// Kernel finds a kernel of the module or library that holder names.
func (c *Code) Kernel(holder fmt.Stringer, name string) (*Entry, error) {
	if e := c.byName[name]; e != nil {
		return e, nil
	}
	if c.machineOnly != nil {
		return nil, apierr.New(cu.ErrNotFound, "there is no Go kernel %q, and the %s", name, apierr.Detail(c.machineOnly))
	}
	const most = 8
	var names []string
	for _, e := range c.Entries {
		if name != "" && strings.HasPrefix(e.Name, "_Z") && strings.Contains(e.Name, fmt.Sprint(len(name), name)) {
			return nil, apierr.New(cu.ErrNotFound, `%v has no kernel %q but has %q: use that name, or declare it extern "C"`, holder, name, e.Name)
		}
		if len(names) < most {
			names = append(names, e.Name)
		}
	}
	return nil, apierr.New(cu.ErrNotFound, "%v has no kernel %q among its %d, such as %q", holder, name, len(c.Entries), names)
}

// Variable returns the index of a variable in the program.
func (c *Code) Variable(holder fmt.Stringer, name string) (int, error) {
	i := slices.IndexFunc(c.Program.Variables, func(v *ir.Variable) bool { return v.Name == name && v.Reference == "" })
	if i < 0 {
		return 0, apierr.New(cu.ErrNotFound, "%v has no variable %q", holder, name)
	}
	return i, nil
}

// Reference is Variable for a texture or surface reference.
func (c *Code) Reference(holder fmt.Stringer, name string, surface bool) (int, error) {
	kind := "texref"
	if surface {
		kind = "surfref"
	}
	i := slices.IndexFunc(c.Program.Variables, func(v *ir.Variable) bool { return v.Name == name && v.Reference == kind })
	if i < 0 {
		return 0, apierr.New(cu.ErrNotFound, "%v has no .%s %q", holder, kind, name)
	}
	return i, nil
}
