package isa

import (
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// A class is what a type says of its values. PTX converts nothing between integers and floats.
type class uint8

const (
	either class = iota // bits, predicates, and the packed and narrow types
	integer
	float
)

var classNames = [...]string{integer: "an integer", float: "a float"}

func classOf(t syntax.Type) class {
	switch {
	case t.Kind == syntax.Signed || t.Kind == syntax.Unsigned:
		return integer
	case t.Name == "f32" || t.Name == "f64":
		return float
	}
	return either
}

// uniform are the opcodes whose operands, but for addresses and predicates, are all of their one type's class.
var uniform = strings.Fields(`add addc sub subc mul mul24 mad madc mad24 fma div rem abs neg min max sad shr bfe
	rcp sqrt rsqrt sin cos lg2 ex2 tanh copysign testp selp setp mov ld ldu st atom red`)

// classes are those of an instruction's first operand and of the rest.
type classes struct {
	first, rest class
	predicated  bool // the last operand is a predicate, which may be written as a number
}

func classesOf(words []string) classes {
	predicated := words[0] == "selp" || strings.HasPrefix(words[0], "set") && slices.ContainsFunc(words, func(w string) bool { return w == "and" || w == "or" || w == "xor" })
	var types []class
	for _, word := range words[1:] {
		if t, ok := syntax.ParseType(word); ok {
			types = append(types, classOf(t))
		}
	}
	switch {
	case len(types) == 1 && slices.Contains(uniform, words[0]) && !slices.Contains(words, "L2::cache_hint"):
		return classes{types[0], types[0], predicated}
	case len(types) == 2 && (words[0] == "cvt" || words[0] == "set"):
		return classes{types[0], types[1], predicated}
	}
	return classes{}
}

// registers holds the types of the registers in scope.
type registers struct {
	singles, ranges map[string][]*syntax.Variable // by name or prefix, the innermost last
	declared        [float + 1]int                // by class
	// plain counts the singles that start with %. While there are none, recent has the classes of some ranges.
	plain  int
	recent [16]rangeClass
}

type rangeClass struct {
	prefix string
	class  class
}

// count notes that v has come into scope, or with -1 that it has left it.
func (r *registers) count(v *syntax.Variable, n int) {
	if r.declared[classOf(v.Type)] += n; v.Count > 0 {
		clear(r.recent[:])
	} else if strings.HasPrefix(v.Name, "%") {
		r.plain += n
	}
}

// classOf returns that of typeOf.
func (r *registers) classOf(name string) class {
	cut := len(name)
	for cut > 0 && name[cut-1]-'0' < 10 {
		cut--
	}
	if cut == len(name) || name[0] != '%' || r.plain > 0 {
		return classOf(r.typeOf(name))
	}
	known := &r.recent[(int(name[cut-1])+5*cut)%len(r.recent)]
	if known.prefix != name[:cut] {
		*known = rangeClass{name[:cut], classOf(r.typeOf(name))}
	}
	return known.class
}

func (r *registers) tableOf(v *syntax.Variable) map[string][]*syntax.Variable {
	if v.Count > 0 {
		return r.ranges
	}
	return r.singles
}

func (r *registers) declare(v *syntax.Variable) {
	table := r.tableOf(v)
	table[v.Name] = append(table[v.Name], v)
	r.count(v, 1)
}

func (r *registers) forget(v *syntax.Variable) {
	table := r.tableOf(v)
	table[v.Name] = table[v.Name][:len(table[v.Name])-1]
	r.count(v, -1)
}

// typeOf returns a register's type, or none if the name is something else or could mean several.
func (r *registers) typeOf(name string) syntax.Type {
	found := r.singles[name]
	if prefix := strings.TrimRight(name, "0123456789"); prefix != name && len(r.ranges[prefix]) > 0 {
		if len(found) > 0 {
			return syntax.Type{}
		}
		found = r.ranges[prefix]
	}
	if len(found) != 1 || found[0].Space != syntax.Reg || found[0].Vector > 1 {
		return syntax.Type{}
	}
	return found[0].Type
}

// operand refuses an integer where a float belongs, and the reverse.
func (c *Checker) operand(in *syntax.Instruction, o *syntax.Operand, want class) {
	var have class
	switch {
	case o.Kind == syntax.Integer:
		have = integer
	case o.Kind == syntax.Float32 || o.Kind == syntax.Float64:
		have = float
	case o.Kind == syntax.Name && c.registers.declared[integer+float-want] > 0:
		have = c.registers.classOf(o.Name)
	}
	if have != either && have != want && c.err == nil {
		c.err = o.Errorf("%s needs %s here, not %s", in.Mnemonic, classNames[want], classNames[have])
	}
}
