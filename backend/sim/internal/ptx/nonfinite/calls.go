package nonfinite

import (
	"regexp"
	"slices"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// With -G the math library is called and not inlined. A call is then judged as one instruction, however it builds its result.

const mathNames = `a?(?:sin|cos|tan)h?|(?:sin|cos)pi|exp(?:2|10|m1)?|log(?:2|10|1p|b)?|pow|r?sqrt|rcbrt|r?hypot|r?norm[34]d|` +
	`fmod|remainder|fdim|[lt]gamma|erfc?inv|erfcx|normcdfinv|y[01]|cyl_bessel_i[01]`

// mathFunction matches those of floats alone that can leave the finite, as C names them or as C++ overloads them.
var mathFunction = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:((?:` + mathNames + `)f?)|_Z(?:St|L)?\d+(` + mathNames + `)[fd]+)$`)
})

// mathName returns "" for a function that is not the library's.
func (t *Tracker) mathName(fn *ir.Function) string {
	name, known := t.mathNames[fn]
	if !known {
		if m := mathFunction().FindStringSubmatch(fn.Name); m != nil && len(fn.Results) == 1 && len(fn.Params) > 0 && len(fn.Params) <= ir.MaxSources {
			name = m[1] + m[2]
		}
		t.mathNames[fn] = name
	}
	return name
}

// mathCall is a thread's call of the library that has not returned.
type mathCall struct {
	op       *ir.Op
	at       effect.Location
	operands [ir.MaxSources]float64
}

func floatAt(p ir.Place) alu.Type {
	if p.Size == 8 {
		return alu.F64
	}
	return alu.F32
}

// enter notes the arguments of a call of the library, unless they have a mark to pass on.
func (t *Tracker) enter(regs *registers, o *ir.Op, x *ir.Call) {
	if x.Callee == nil || t.mathName(x.Callee) == "" || t.mathName(regs.Function) != "" ||
		slices.ContainsFunc(x.Args, func(p ir.Place) bool { return p.Operand == 0 }) {
		return
	}
	if t.calls == nil {
		t.calls = make([]mathCall, len(t.threads.Lanes())*warpSize)
	}
	for lane := range t.threads.Lanes().All() {
		c := &t.calls[lane]
		if *c = (mathCall{}); firstMark(regs, o.Src, lane) != nil {
			continue
		}
		c.op, c.at = o, t.threads.Locate(o, lane)
		for i, p := range x.Args {
			c.operands[i] = value(floatAt(p), t.threads.Warp(o.Src[p.Operand-1], lane/warpSize, 0)[lane%warpSize], 0)
		}
	}
}

// returned replaces the marks that a function of the library leaves on its result.
func (t *Tracker) returned(regs *registers, o *ir.Op) {
	name := t.mathName(regs.Function)
	if name == "" || t.calls == nil || len(o.Src) != 1 || len(regs.Call.Dst) != 1 {
		return
	}
	caller, typ := t.registers(true), floatAt(regs.Function.Results[0])
	for lane := range t.threads.Lanes().All() {
		c := &t.calls[lane]
		if c.op != regs.Call {
			continue
		}
		var from *origin
		result, operands := value(typ, t.threads.Warp(o.Src[0], lane/warpSize, 0)[lane%warpSize], 0), c.operands[:len(regs.Function.Params)]
		if isNew(result, operands) {
			from = t.origin(o, lane, name+" of %s", result, operands)
			from.op, from.at, from.wide = c.op, c.at, typ == alu.F64
			if !slices.Contains(operands, 0) {
				from.least = overflowOf(typ, result)
			}
		}
		caller.set(regs.Call.Dst[0], lane, from)
	}
}
