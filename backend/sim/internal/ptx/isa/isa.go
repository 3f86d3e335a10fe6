// Package isa refuses what ptxas refuses although it could be run: what a module's .version or .target
// lacks and modifiers that do not go together, by the table in rules.txt, and operands of the wrong class.
package isa

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// lastMinor is the last release of each major version of the ISA that is complete.
var lastMinor = map[int]int{0: -1, 1: 5, 2: 3, 3: 2, 4: 3, 5: 1, 6: 5, 7: 8, 8: 8}

// Check returns a *syntax.Error for the first thing in a module that the rules refuse.
func Check(m *syntax.Module) error {
	c := NewChecker(m)
	target := strings.Replace(m.Target, "compute", "sm", 1)
	if last, ok := lastMinor[m.Version.Major]; ok && m.Version.Minor > last {
		return m.Errorf("there is no PTX of .version %v", m.Version)
	}
	if rules()[target] == nil {
		return m.Errorf("there is no .target %s", m.Target)
	}
	c.name(m.Pos, target)
	for _, v := range m.Variables {
		c.variable(v)
	}
	for _, a := range m.Aliases {
		c.name(a.Pos, ".alias")
	}
	for _, f := range m.Functions {
		c.function(f)
	}
	return c.err
}

// Checker checks the functions of one module, and judges each form of an instruction once.
type Checker struct {
	module *syntax.Module
	at     level
	passed map[string]*spelling // by mnemonic
	err    error

	opaque    map[string]bool // the names of textures, samplers and surfaces
	registers registers
}

// NewChecker is for the bodies that were deferred when m passed [Check].
func NewChecker(m *syntax.Module) *Checker {
	c := &Checker{module: m, passed: map[string]*spelling{}, opaque: map[string]bool{}}
	c.registers = registers{singles: map[string][]*syntax.Variable{}, ranges: map[string][]*syntax.Variable{}}
	c.at = level{versionOf(m.Version), m.SM, strings.HasSuffix(m.Target, "a") || strings.HasSuffix(m.Target, "f")}
	for _, v := range m.Variables {
		if v.Type.Kind == syntax.Opaque {
			c.opaque[v.Name] = true
		}
	}
	return c
}

// Function is [Check] for one function. After an error c is of no more use.
func (c *Checker) Function(f *syntax.Function) error {
	c.function(f)
	return c.err
}

// spelling is what is known of a mnemonic.
type spelling struct {
	classes
	last  form // the latest to pass
	forms map[form]bool
}

// A form is all that the rules can ask of an instruction's operands.
type form struct {
	operands int
	traits   uint8 // a bit for each of traitNames
}

var traitNames = [...]string{"#pair", "#sink", "#list", "#whole", "#ragged", "#handle", "#predicate"}

func (c *Checker) formOf(in *syntax.Instruction) form {
	f := form{operands: len(in.Operands)}
	if f.operands == 0 {
		return f
	}
	first, last := &in.Operands[0], &in.Operands[f.operands-1]
	note := func(i int, holds bool) {
		if holds {
			f.traits |= 1 << i
		}
	}
	note(0, first.Kind == syntax.Pair)
	note(1, first.Name == "_")
	note(2, first.Kind == syntax.Vector || last.Kind == syntax.Vector)
	note(3, f.operands > 2 && in.Operands[2].Bits == 16)
	note(4, last.Kind == syntax.Integer && last.Bits%32 != 0)
	note(5, c.at.version < 31 && slices.ContainsFunc(in.Operands, c.isHandle)) // no later version asks
	note(6, f.operands > 3 && strings.HasPrefix(in.Mnemonic, "cp.") && c.registers.typeOf(in.Operands[3].Name).Kind == syntax.Pred)
	return f
}

// isHandle reports whether an address starts with something other than a texture or a surface by name.
func (c *Checker) isHandle(o syntax.Operand) bool {
	return o.Kind == syntax.Address && len(o.Elems) > 0 && !c.opaque[o.Elems[0].Name]
}

func (c *Checker) refuse(pos syntax.Pos, what, problem string) {
	if problem != "" && c.err == nil {
		c.err = pos.Errorf("%s %s; the module has .version %v and .target %s", what, problem, c.module.Version, c.module.Target)
	}
}

// name checks a target, a directive, a type or a special register.
func (c *Checker) name(pos syntax.Pos, name string) { c.refuse(pos, name, judge(c.at, name, nil, nil)) }

func (c *Checker) variable(v *syntax.Variable) {
	if v.Type.Kind == syntax.Opaque {
		c.opaque[v.Name] = true
	}
	if v.Managed {
		c.name(v.Pos, ".managed")
	}
	if v.Type.Width == 128 {
		c.name(v.Pos, ".b128")
	}
}

func (c *Checker) function(f *syntax.Function) {
	directives := slices.Sorted(maps.Keys(f.Directives))
	kind := ".func"
	if f.Entry {
		kind = ".entry"
	}
	c.refuse(f.Pos, kind+" "+f.Name, judge(c.at, kind, directives, nil))
	for _, d := range directives {
		c.name(f.Pos, "."+d)
	}
	if f.Body != nil {
		c.block(f.Body, slices.Concat(f.Params, f.Results))
	}
}

// block checks a scope that starts with some variables.
func (c *Checker) block(b *syntax.Block, scope []*syntax.Variable) {
	for _, v := range scope {
		c.variable(v)
		c.registers.declare(v)
	}
	for _, s := range b.Statements {
		switch s := s.(type) {
		case *syntax.Instruction:
			c.instruction(s)
		case *syntax.Variable:
			c.variable(s)
			c.registers.declare(s)
			scope = append(scope, s)
		case *syntax.Block:
			c.block(s, nil)
		}
	}
	for _, v := range scope {
		c.registers.forget(v)
	}
}

func (c *Checker) instruction(in *syntax.Instruction) {
	f, s := c.formOf(in), c.passed[in.Mnemonic]
	if s == nil || s.last != f && !s.forms[f] {
		words, operands := strings.Split(in.Mnemonic, "."), []string{"#" + strconv.Itoa(f.operands)}
		for i, name := range traitNames {
			if f.traits>>i&1 != 0 {
				operands = append(operands, name)
			}
		}
		c.refuse(in.Pos, in.Mnemonic, judge(c.at, words[0], words[1:], operands))
		if s == nil {
			s = &spelling{classes: classesOf(words), forms: map[form]bool{}}
			c.passed[in.Mnemonic] = s
		}
		s.forms[f] = true
	}
	want := s.classes
	s.last = f
	for i := range in.Operands {
		if want.first != either && (!want.predicated || i < len(in.Operands)-1) {
			c.operand(in, &in.Operands[i], want.first)
		}
		want.first = want.rest
		// Compilers' own registers, such as %rd12, have a digit by their fifth byte.
		if o := &in.Operands[i]; len(o.Name) > 5 && o.Name[0] == '%' && o.Name[4] > '9' {
			name, _, _ := strings.Cut(o.Name, ".")
			c.name(o.Pos, name)
		}
	}
}
