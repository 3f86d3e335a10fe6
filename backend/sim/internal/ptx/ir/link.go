package ir

import (
	"errors"
	"fmt"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/isa"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
)

// Link checks modules and resolves the names that they share. The error is a *LinkError.
func Link(modules ...*syntax.Module) (*Program, error) {
	k := &linker{program: &Program{kernels: make(map[string]*Kernel)}, modules: modules, exported: make(map[string]*Symbol), forms: make(map[string]form), decode: decode}
	for _, pass := range []func(int, *syntax.Module) error{k.declare, k.resolve, k.alias, k.translate, checkDialect} {
		for i, m := range modules {
			if err := pass(i, m); err != nil {
				return nil, &LinkError{Module: i, Err: err}
			}
		}
	}
	return k.program, nil
}

func checkDialect(_ int, m *syntax.Module) error { return isa.Check(m) }

// declare collects a module's names and offers its definitions to the others.
func (k *linker) declare(index int, m *syntax.Module) error {
	if m.AddressSize != 64 {
		return fmt.Errorf("%w: the module has 32-bit addresses; it needs .address_size 64", errors.ErrUnsupported)
	}
	p := k.program
	if v := m.Version; v.Major > p.Version.Major || v.Major == p.Version.Major && v.Minor > p.Version.Minor {
		p.Version = v
	}
	if m.SM >= p.SM {
		p.Target, p.SM = m.Target, m.SM
	}

	var symbols []*Symbol
	for _, v := range m.Variables {
		if v.Space != syntax.Global && v.Space != syntax.Const && v.Space != syntax.Shared {
			return v.Errorf("%s variable %s must be declared inside a function", v.Space, v.Name)
		}
		symbols = append(symbols, &Symbol{name: v.Name, pos: v.Pos, linkage: v.Linkage, defined: v.Linkage != syntax.Extern, variable: v})
	}
	for _, f := range m.Functions {
		symbols = append(symbols, &Symbol{name: f.Name, pos: f.Pos, linkage: f.Linkage, defined: f.Defined(), decl: f})
	}
	scope := make(map[string]*Symbol, len(symbols))
	k.scopes, k.declared = append(k.scopes, scope), append(k.declared, symbols)
	for _, s := range symbols {
		s.module = index
		old := scope[s.name]
		if s.first = s.pos; old != nil {
			s.first = old.first
		}
		if old != nil && old.defined && s.defined {
			return s.pos.Errorf("%s is already defined at line %d", s.name, old.pos.Line)
		}
		if old == nil || s.defined {
			scope[s.name] = s
		}
		if err := k.export(s); err != nil {
			return err
		}
	}
	return nil
}

func (k *linker) export(s *Symbol) error {
	if !s.defined || s.linkage == syntax.Internal {
		return nil
	}
	switch old := k.exported[s.name]; {
	case old == nil, old.linkage == syntax.Weak && s.linkage != syntax.Weak:
		k.exported[s.name] = s
	case s.linkage != syntax.Weak:
		return fmt.Errorf("%w: %s is defined at line %d of input %d and at line %d of input %d",
			ErrDuplicateSymbol, s.name, old.pos.Line, old.module+1, s.pos.Line, s.module+1)
	}
	return nil
}

// resolve points a module's names at the definitions that won, and numbers its own winners.
func (k *linker) resolve(index int, _ *syntax.Module) error {
	scope := k.scopes[index]
	for _, s := range k.declared[index] {
		if scope[s.name] != s {
			continue
		}
		if winner := k.exported[s.name]; winner != nil && winner != s && s.linkage != syntax.Internal {
			if winner.Space() != s.Space() {
				return s.pos.Errorf("%s is declared differently at line %d of input %d", s.name, winner.pos.Line, winner.module+1)
			}
			scope[s.name] = winner
			continue
		}
		switch {
		case s.decl != nil && (s.defined || isRuntime(s.name)):
			s.fn = &Function{ID: len(k.program.Functions), Name: s.name, kernel: s.decl.Entry, defined: s.defined}
			if !s.defined {
				s.fn.Builtin = builtins[s.name]
			}
			k.program.Functions = append(k.program.Functions, s.fn)
			if err := s.fn.layOutSignature(s.decl); err != nil {
				return err
			}
		case s.defined:
			k.allocate(s)
		}
	}
	return nil
}

// isRuntime reports whether the driver or NVIDIA's device runtime supplies a function.
func isRuntime(name string) bool {
	_, ok := builtins[name]
	return ok || strings.HasPrefix(strings.TrimLeft(name, "_"), "cuda") || strings.HasPrefix(name, "cnp")
}

func (k *linker) alias(index int, m *syntax.Module) error {
	scope := k.scopes[index]
	for _, a := range m.Aliases {
		target := scope[a.Target]
		if target == nil || target.fn == nil {
			return a.Errorf("alias %s names %s, which is not a function with a body", a.Name, a.Target)
		}
		if old := scope[a.Name]; old != nil && old.linkage != syntax.Internal {
			for _, other := range k.scopes {
				if s := other[a.Name]; s != nil && !s.defined {
					other[a.Name] = target
				}
			}
		}
		scope[a.Name] = target
	}
	return nil
}

// translate lowers the module's functions and binds the names in its initial values.
func (k *linker) translate(index int, m *syntax.Module) error {
	l, complete := newLowerer(k, index), k.complete(index)
	for _, s := range k.declared[index] {
		if k.scopes[index][s.name] != s || !s.defined {
			continue
		}
		if l.fn = s.fn; s.decl == nil {
			l.bindInitializers(s)
		} else {
			s.fn.Files, s.fn.debug = m.Files, m.Debug
			if s.decl.Body != nil {
				l.function(s.decl)
			} else if !k.postpone(s, complete) {
				l.deferredFunction(*s.decl)
			}
		}
		if l.err != nil {
			return l.err
		}
		if s.decl != nil && s.decl.Entry {
			p, kernel := k.program, newKernel(k.program, s)
			p.Kernels, p.kernels[s.name] = append(p.Kernels, kernel), kernel
		}
	}
	return nil
}

func newKernel(p *Program, s *Symbol) *Kernel {
	directives := s.decl.Directives
	extent := func(name string) cu.Dim3 {
		if v := directives[name]; len(v) > 0 {
			v = append(v[:len(v):len(v)], 1, 1)
			return cu.Dim3{X: v[0], Y: v[1], Z: v[2]}
		}
		return cu.Dim3{}
	}
	k := &Kernel{
		Name: s.name, ParamBytes: s.fn.signatureBytes, program: p, entry: s.fn,
		MaxThreads: extent("maxntid"), RequiredThreads: extent("reqntid"), RequiredCluster: extent("reqnctapercluster"),
		MaxClusterRank: extent("maxclusterrank").X, MinBlocksPerSM: extent("minnctapersm").X, MaxRegisters: extent("maxnreg").X,
	}
	_, k.ExplicitCluster = directives["explicitcluster"]
	for i, v := range s.decl.Params {
		typ := "." + v.Type.Name
		for _, n := range v.Dims {
			typ += fmt.Sprintf("[%d]", n)
		}
		at := s.fn.Params[i]
		k.Params = append(k.Params, Param{Name: v.Name, Type: typ, Offset: at.Offset, Size: at.Size, Align: v.Align})
	}
	return k
}
