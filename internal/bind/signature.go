package bind

import (
	"cmp"
	"debug/dwarf"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// module is what a unit offers.
type module struct {
	Source, Type, Load, New, Constant string
	Image                             []byte
	Kernels                           []*kernel
	Variables                         []variable
}

type kernel struct {
	Method string
	symbol
	Params []param
}

type param struct{ Name, Type string }

// Argument returns what a launch passes for p.
func (p param) Argument() string {
	if strings.HasPrefix(p.Type, "cu.Span[") {
		return "cu.OrNull(" + p.Name + ")"
	}
	return p.Name
}

type variable struct{ Field, Symbol, Element string }

// declared is a parameter or a variable as DWARF has it.
type declared struct {
	name, symbol string
	typ          dwarf.Type
}

// attrLinkageName is DW_AT_MIPS_linkage_name, which DWARF 2 uses.
const attrLinkageName dwarf.Attr = 0x2007

// describe returns the parameters of the wanted functions, and the wanted variables.
func describe(data *dwarf.Data, wanted map[string]bool) (params map[string][]declared, variables []declared, err error) {
	params = map[string][]declared{}
	var open []string // for each entry that is open, its symbol if it is a wanted function
	for r := data.Reader(); ; {
		e, err := r.Next()
		if e == nil || err != nil {
			return params, variables, err
		}
		if e.Tag == 0 {
			open = open[:max(len(open)-1, 0)]
			continue
		}
		name, _ := e.Val(dwarf.AttrName).(string)
		mangled, _ := cmp.Or(e.Val(attrLinkageName), e.Val(dwarf.AttrLinkageName)).(string)
		if !wanted[mangled] {
			mangled = string(withoutPathHashes([]byte(mangled)))
		}
		d, owner, function := declared{name: name, symbol: cmp.Or(mangled, name)}, "", ""
		if len(open) > 0 {
			owner = open[len(open)-1]
		}
		isParam, isVariable := e.Tag == dwarf.TagFormalParameter && owner != "", e.Tag == dwarf.TagVariable && mangled != "" && wanted[mangled]
		if offset, ok := e.Val(dwarf.AttrType).(dwarf.Offset); ok && (isParam || isVariable) {
			if d.typ, err = data.Type(offset); err != nil {
				return nil, nil, err
			}
			if isParam {
				params[owner] = append(params[owner], d)
			} else {
				variables = append(variables, d)
			}
		}
		if e.Tag == dwarf.TagSubprogram && wanted[d.symbol] && params[d.symbol] == nil {
			function = d.symbol
		}
		if e.Children {
			open = append(open, function)
		}
	}
}

func (t *types) module(u *unit) (*module, error) {
	entries, wanted, err := declarations(u.image)
	if err != nil {
		return nil, err
	}
	if len(entries) == 0 {
		return nil, errors.New("it defines no kernel; a template needs an instance, such as: template __global__ void scale<float>(float *);")
	}
	for _, e := range entries {
		wanted[e.name] = true
	}
	var params map[string][]declared
	var variables []declared
	data, err := debugInfo(u.debug)
	if data != nil {
		params, variables, err = describe(data, wanted)
	}
	if err != nil {
		return nil, fmt.Errorf("its debugging information is damaged: %w", err)
	}
	m := &module{Source: u.source, Image: u.image}
	for _, e := range entries {
		k := &kernel{symbol: parseSymbol(e.name)}
		if k.Params, err = t.params(e, k.symbol, params[e.name]); err != nil {
			return nil, fmt.Errorf("kernel %s: %w", k.Signature(), err)
		}
		m.Kernels = append(m.Kernels, k)
	}
	nameMethods(m.Kernels)
	fields := scope{}
	for _, v := range variables {
		// The toolkit's headers define tags and tables of their own, and a function may have a static.
		s := parseSymbol(v.symbol)
		if s.ofToolkit() || strings.HasPrefix(v.symbol, "_ZZ") {
			continue
		}
		element := v.typ
		if array, ok := bare(element).(*dwarf.ArrayType); ok {
			element = array.Type
		}
		if element.Size() > 0 {
			m.Variables = append(m.Variables, variable{fields.take(exported(s.base + " " + s.arguments)), v.symbol, t.value(element, v.name).name})
		}
	}
	return m, t.err
}

var numbered = regexp.MustCompile(`(^|_)param_?\d+$`)

// params types a kernel's parameters from the best that there is: DWARF, the mangled name, or PTX.
func (t *types) params(e entry, s symbol, c []declared) ([]param, error) {
	if c != nil && len(c) != len(e.params) {
		return nil, fmt.Errorf("it has %d parameters, and %d with -G", len(e.params), len(c))
	}
	params, names := make([]param, len(e.params)), scope{"m": true, "s": true, "config": true, "cu": true}
	for i, slot := range e.params {
		p := &params[i]
		if !numbered.MatchString(slot.name) {
			p.Name = strings.TrimPrefix(slot.name, e.name+"_")
		}
		switch {
		case c != nil && c[i].typ.Size() < 0: // such as a pointer to a member
			p.Name, p.Type = c[i].name, slot.goType()
		case c != nil && c[i].typ.Size() != slot.size:
			return nil, fmt.Errorf("parameter %d has %d bytes, and %d with -G", i, slot.size, c[i].typ.Size())
		case c != nil:
			p.Name, p.Type = c[i].name, t.argument(c[i].typ, c[i].name)
		case len(s.params) == len(e.params):
			p.Type = spelled(s.params[i], slot)
		default:
			p.Type = slot.goType()
		}
		p.Name = names.take(local(p.Name, i))
	}
	return params, nil
}
