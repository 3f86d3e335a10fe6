package ir

import (
	"maps"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/isa"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// deferral holds the kernels whose bodies are parsed, checked and lowered at their first use.
type deferral struct {
	linker  *linker
	waiting map[*Function]*Symbol
	spare   *lowerer // that of the last kernel, with its tables
}

// postpone reports whether a function's body can wait. It cannot if it may use a name that nothing
// defines, which is a reason to refuse the module.
func (k *linker) postpone(s *Symbol, complete bool) bool {
	if s.decl.Deferred == nil || !complete {
		return false
	}
	p := k.program
	if p.deferral == nil {
		p.deferral = &deferral{linker: k, waiting: map[*Function]*Symbol{}}
	}
	p.deferral.waiting[s.fn] = s
	return true
}

// complete reports whether each name that a module declares has a definition.
func (k *linker) complete(module int) bool {
	for _, s := range k.scopes[module] {
		if !s.defined && s.fn == nil && !s.dynamicShared() {
			return false
		}
	}
	return true
}

// deferredFunction lowers a function whose body has not been parsed.
func (l *lowerer) deferredFunction(decl syntax.Function) {
	if l.dialect == nil {
		l.dialect = isa.NewChecker(l.linker.modules[l.module])
	}
	l.err = decl.Deferred.Parse(func(body *syntax.Block) error {
		decl.Body = body
		if l.function(&decl); l.err != nil {
			return l.err
		}
		return l.dialect.Function(&decl)
	})
}

// lower readies a kernel for its plan, and returns why it is invalid, if so.
func (d *deferral) lower(p *Program, kernel *Function) error {
	s := d.waiting[kernel]
	if s == nil {
		return kernel.invalid
	}
	delete(d.waiting, kernel)
	l := d.spare
	if d.spare = nil; l == nil || l.module != s.module {
		l = newLowerer(d.linker, s.module)
	}
	l.fn = kernel
	if l.deferredFunction(*s.decl); l.err == nil {
		p.noteWidened([]*Function{kernel})
		if l.ops, l.in, l.onReturn = nil, nil, nil; len(d.waiting) > 0 {
			d.spare = l
		}
	}
	kernel.invalid = l.err
	return l.err
}

// lowerAll finds the functions whose address any kernel takes. An invalid kernel fails at its own use.
func (d *deferral) lowerAll(p *Program) {
	for _, kernel := range slices.SortedFunc(maps.Keys(d.waiting), func(a, b *Function) int { return a.ID - b.ID }) {
		_ = d.lower(p, kernel)
	}
}
