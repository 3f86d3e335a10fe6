package ir

import (
	"fmt"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

func (l *lowerer) placeOf(prefix string) int {
	if prefix == "" { // after an error
		return 0
	}
	return (int(prefix[len(prefix)-1]) + 5*len(prefix)) % len(l.recent)
}

// tableOf returns the table of a binding that is about to change.
func (l *lowerer) tableOf(b *binding) (table map[string]*binding, single int) {
	if b.registers != nil && b.registers.Count > 0 {
		l.recent[l.placeOf(b.name)] = nil
		return l.ranges, 0
	}
	return l.names, int(bit(strings.HasPrefix(b.name, "%")))
}

func (l *lowerer) bind(pos syntax.Pos, name string, b *binding) {
	b.name, b.depth = name, l.depth
	table, single := l.tableOf(b)
	if b.shadowed = table[name]; b.shadowed != nil && b.shadowed.depth == l.depth {
		l.invalid(pos, "%s is declared twice", name)
	}
	table[name], l.scope, l.singles = b, append(l.scope, b), l.singles+single
}

func (l *lowerer) unbind(mark int) {
	for _, b := range slices.Backward(l.scope[mark:]) {
		table, single := l.tableOf(b)
		if table[b.name], l.singles = b.shadowed, l.singles-single; b.shadowed == nil {
			delete(table, b.name)
		}
	}
	l.scope = l.scope[:mark]
}

func (l *lowerer) declareRegister(v *syntax.Variable) {
	if len(v.Dims) > 0 {
		l.invalid(v.Pos, "register %s cannot be an array", v.Name)
	}
	// Tables are quicker than maps, but their room must stay in proportion to the code.
	n := max(min(v.Count, l.tableRoom), 1)
	l.tableRoom = max(l.tableRoom-n, 0)
	l.bind(v.Pos, v.Name, &binding{registers: v, first: make([]Reg, n)})
}

// reserve makes room in the frame until the end of the scope.
func (l *lowerer) reserve(pos syntax.Pos, size, align int) int {
	offset := alignUp(l.frameTop, align)
	l.frameTop = offset + size
	l.fn.FrameBytes, l.fn.FrameAlign = max(l.fn.FrameBytes, l.frameTop), max(l.fn.FrameAlign, align)
	if l.frameTop > MaxFrameBytes {
		l.invalid(pos, "%s needs more than %d bytes of local memory", l.fn.Name, MaxFrameBytes)
	}
	return offset
}

// lookup returns the innermost binding of a name, and its index if that is a range such as %r<n>.
func (l *lowerer) lookup(name string) (found *binding, index int) {
	if l.singles > 0 || !strings.HasPrefix(name, "%") {
		found = l.names[name]
	}
	cut := len(name)
	for scale := 1; cut > 1 && name[cut-1]-'0' < 10 && scale <= syntax.MaxRegisterCount; scale *= 10 {
		cut--
		index += int(name[cut]-'0') * scale
	}
	if cut == len(name) {
		return found, 0
	}
	recent := &l.recent[l.placeOf(name[:cut])]
	if *recent == nil || (*recent).name != name[:cut] {
		*recent = l.ranges[name[:cut]]
	}
	b := *recent
	for b != nil && index >= b.registers.Count {
		b = b.shadowed
	}
	if b != nil && (found == nil || b.depth > found.depth) {
		return b, index
	}
	return found, 0
}

// elements returns the registers that make up a declared one: several for a
// vector, and two halves for 128 bits.
func (l *lowerer) elements(b *binding, index int) (first register, count int) {
	first.width, count = b.registers.Type.Width, b.registers.Vector
	if first.width == 128 {
		first.width, count = 64, 2*count
	}
	var known Reg
	if index < len(b.first) {
		known = b.first[index]
	} else {
		known = b.others[index]
	}
	if first.id = known - 1; known > 0 {
		return first, count
	}
	switch first.id = Reg(len(l.fn.Classes)); {
	case index < len(b.first):
		b.first[index] = first.id + 1
	case b.others == nil:
		b.others = map[int]Reg{index: first.id + 1}
	default:
		b.others[index] = first.id + 1
	}
	for range count {
		l.temp(first.width)
	}
	return first, count
}

// register looks a name up as a scalar register, or one element of a vector.
func (l *lowerer) register(o *syntax.Operand) (register, bool) {
	name, suffix := o.Name, ""
	for i := range len(name) { // which is too short for a call to pay
		if name[i] == '.' {
			name, suffix = name[:i], name[i+1:]
			break
		}
	}
	b, index := l.lookup(name)
	if o.Kind != syntax.Name || b == nil || b.registers == nil {
		return register{}, false
	}
	r, count := l.elements(b, index)
	element := 0
	if suffix != "" || count > 1 {
		element = max(strings.Index("xyzw", suffix), strings.Index("rgba", suffix))
		if len(suffix) != 1 || element < 0 || element >= count {
			l.invalid(o.Pos, "%s is not a scalar register or an element of a vector", o.Name)
			return r, true
		}
	}
	r.id += Reg(element)
	return r, true
}

// symbol looks a name up as a variable or a function, whose address is wanted.
func (l *lowerer) symbol(o *syntax.Operand) *Symbol {
	s := l.callee(o)
	switch {
	case s == nil:
	case s.fn != nil:
		s.fn.addressTaken = true
	case s.Space() == syntax.Shared && l.fn != nil && !slices.Contains(l.fn.shared, s):
		l.fn.shared = append(l.fn.shared, s)
	}
	return s
}

// callee is symbol without the effects of taking an address.
func (l *lowerer) callee(o *syntax.Operand) *Symbol {
	s := l.linker.scopes[l.module][o.Name]
	if b := l.names[o.Name]; b != nil {
		s = b.symbol
	}
	switch {
	case s == nil:
		l.invalid(o.Pos, "%s is not a declared register, variable or function", o.Name)
	case !s.defined && s.fn == nil && !s.dynamicShared():
		if l.err == nil {
			l.err = fmt.Errorf("%w: %s is used at line %d, and no input defines it", ErrUnresolvedSymbol, o.Name, o.Line)
		}
		return nil
	}
	return s
}

func (l *lowerer) label(pos syntax.Pos, name string) int32 {
	b := l.names[name]
	if b == nil || b.label == 0 {
		l.invalid(pos, "%q is not a label", name)
		return 0
	}
	return b.label
}
