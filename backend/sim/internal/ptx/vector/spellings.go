package vector

import (
	"strings"
	"unsafe"
)

// loops are the distinct loops behind the instructions. A nil one is left to package alu.
type loops struct {
	add32, sub32, mul32, mad32, mulHiS32, mulHiU32, neg32, abs32   Func
	minS32, maxS32, minU32, maxU32, divS32, divU32, remS32, remU32 Func
	and, or, xor, not, shl32, shrS32, shrU32, funnelL, funnelR     Func
	add64, sub64, mul64, mad64, neg64, shl64, shrS64, shrU64       Func
	mulWideS, mulWideU, madWideS, madWideU                         Func
	signExtend, zeroExtend, low, high, pack                        Func
	select32, select64, narrow, flush                              Func

	addF32, subF32, mulF32, fmaF32, divF32, sqrtF32, rcpF32         Func
	addFlushed, mulFlushed                                          Func
	fmaDown, fmaUp, fmaZero                                         Func
	negF32, absF32, minF32, maxF32, copysignF32, saturate           Func
	rint, floor, ceil, trunc                                        Func
	floatS32, floatU32, truncS32, rintS32, widenF32, narrowF64      Func
	rsqrtF32, exp2F32, doubleS32                                    Func
	addF64, subF64, mulF64, fmaF64, divF64, sqrtF64, negF64, absF64 Func
	rintF64, floorF64, ceilF64, truncF64, truncF64S32, rintF64S32   Func
	minF64, maxF64, rcpF64, roughRcpF64, roughRsqrtF64              Func
	sinF32, cosF32, log2F32                                         Func
	addF16, subF16, mulF16, fmaF16, widenF16, narrowF16             Func

	extend8, extend16, highHalf, zip16, lessS16, mulWideS16, minS16, maxS16 Func

	equal32, lessS32, lessU32, equal64, lessS64, lessU64 Func
	compareF32, compareF64                               floatComparisons

	keepsPayloads bool // the float64 loops give the right NaNs
}

// floatComparisons are false where either operand is a NaN.
type floatComparisons struct{ equal, unequal, less, lessEqual, ordered Func }

type table map[string]Kernel

// add enters a kernel under each spelling of a pattern such as "add.{s,u}32 or.b{16,32}".
func (t table) add(patterns string, k Kernel) {
	if k.Run == nil {
		return
	}
	for pattern := range strings.FieldsSeq(patterns) {
		head, rest, found := strings.Cut(pattern, "{")
		if !found {
			t[pattern] = k
			continue
		}
		choices, tail, _ := strings.Cut(rest, "}")
		for choice := range strings.SplitSeq(choices, ",") {
			t.add(head+choice+tail, k)
		}
	}
}

func (t table) addAll(k Kernel, runs map[string]Func) {
	for patterns, run := range runs {
		k.Run = run
		t.add(patterns, k)
	}
}

func (l *loops) spellings() table {
	t := make(table)
	spellRare(t) // first, so that a faster loop can take a spelling over
	l.spellIntegers(t)
	l.spellFloats(t)
	l.spellHalves(t)
	t.addAll(Kernel{}, map[string]Func{
		"and.pred": logic(func(a, b uint32) uint32 { return a & b }),
		"or.pred":  logic(func(a, b uint32) uint32 { return a | b }),
		"xor.pred": logic(func(a, b uint32) uint32 { return a ^ b }),
		"not.pred": func(d, a, _, _ unsafe.Pointer, warps int) { invert(d, a, warps) },
	})
	t.addOrdering("{u,b}{16,32}", l.equal32, l.lessU32)
	t.addOrdering("s32", l.equal32, l.lessS32)
	t.addOrdering("s16", l.equal32, l.lessS16)
	t.addOrdering("{u,b}64", l.equal64, l.lessU64)
	t.addOrdering("s64", l.equal64, l.lessS64)
	t.addFloatOrdering("f32", false, l.compareF32)
	t.addFloatOrdering("ftz.f32", true, l.compareF32)
	t.addFloatOrdering("f64", false, l.compareF64)
	return t
}

func (l *loops) spellIntegers(t table) {
	t.addAll(Kernel{}, map[string]Func{
		"add.{s,u}32": l.add32, "sub.{s,u}32": l.sub32, "neg.s32": l.neg32, "abs.s32": l.abs32,
		"mul.lo.{s,u}32 mul.wide.u16": l.mul32, "mad.lo.{s,u}32 mad.wide.u16": l.mad32,
		"mul.hi.s32": l.mulHiS32, "mul.hi.u32": l.mulHiU32,
		"div.s32": l.divS32, "div.u32": l.divU32, "rem.s32": l.remS32, "rem.u32": l.remU32,
		"min.s32": l.minS32, "max.s32": l.maxS32, "min.u{16,32}": l.minU32, "max.u{16,32}": l.maxU32,
		"and.b{16,32}": l.and, "or.b{16,32}": l.or, "xor.b{16,32}": l.xor, "not.b32": l.not,
		"shl.b32": l.shl32, "shr.s32": l.shrS32, "shr.{u,b}{16,32}": l.shrU32,
		"shf.l.wrap.b32": l.funnelL, "shf.r.wrap.b32": l.funnelR,
		"selp.{b,u,s}{16,32} selp.f32": l.select32, "selp.{b,u,s,f}64": l.select64,
		"cvt.{u,s}16.{u,s}32 cvt.{u,s}32.u16": l.narrow,

		"add.{s,u}64": l.add64, "sub.{s,u}64": l.sub64, "neg.s64": l.neg64,
		"mul.lo.{s,u}64": l.mul64, "mad.lo.{s,u}64": l.mad64,
		"and.b64": twice(l.and), "or.b64": twice(l.or), "xor.b64": twice(l.xor), "not.b64": twice(l.not),
		"shl.b64": l.shl64, "shr.s64": l.shrS64, "shr.{u,b}64": l.shrU64,
		"mul.wide.s32": l.mulWideS, "mul.wide.u32": l.mulWideU,
		"mad.wide.s32": l.madWideS, "mad.wide.u32": l.madWideU,
		"cvt.{s,u}64.s32": l.signExtend, "cvt.{s,u}64.u{16,32}": l.zeroExtend, "cvt.{s,u}32.{s,u}64": l.low,
		High: l.high, Pack: l.pack, HighHalf: l.highHalf, PackHalves: l.zip16,
		"cvt.{s,u}32.s16": l.extend16, "mul.wide.s16": l.mulWideS16, "min.s16": l.minS16, "max.s16": l.maxS16,
	})
	t.addAll(Kernel{Narrow: true}, map[string]Func{
		"add.{s,u}16": l.add32, "sub.{s,u}16": l.sub32, "neg.s16": l.neg32, "not.b16": l.not,
		"mul.lo.{s,u}16": l.mul32, "mad.lo.{s,u}16": l.mad32, "shl.b16": l.shl32,
		"div.u16": l.divU32, "rem.u16": l.remU32,
	})
}

// The spellings of the loops that serve mov and are not instructions.
const (
	High       = "high"   // the upper half of 64 bits
	Pack       = "pack"   // 64 bits from a lower and an upper half
	HighHalf   = "high16" // the same two for 32 bits
	PackHalves = "pack16"
)

func (l *loops) spellFloats(t table) {
	for stem, run := range map[string]Func{
		"add{,.rn}": l.addF32, "sub{,.rn}": l.subF32, "mul{,.rn}": l.mulF32, "{fma,mad}.rn": l.fmaF32,
		"fma.rm": l.fmaDown, "fma.rp": l.fmaUp, "fma.rz": l.fmaZero,
		"div.{rn,full}": l.divF32, "sqrt.{rn,approx}": l.sqrtF32, "rcp.{rn,approx}": l.rcpF32,
		"neg": l.negF32, "abs": l.absF32, "min": l.minF32, "max": l.maxF32,
		"rsqrt.approx": l.rsqrtF32, "ex2.approx": l.exp2F32, "lg2.approx": l.log2F32, "cos.approx": l.cosF32,
	} {
		t.add(stem+".f32", Kernel{Run: run})
		t.add(stem+".ftz.f32", Kernel{Run: run, Flush: true})
	}
	t.addAll(Kernel{}, map[string]Func{"add{,.rn}.ftz.f32": l.addFlushed, "mul{,.rn}.ftz.f32": l.mulFlushed})
	t.addAll(Kernel{}, map[string]Func{
		"copysign.f32": l.copysignF32, "cvt.sat.f32.f32": l.saturate,
		"cvt.rni.f32.f32": l.rint, "cvt.rmi.f32.f32": l.floor, "cvt.rpi.f32.f32": l.ceil, "cvt.rzi.f32.f32": l.trunc,
		"cvt.rn.f32.{s32,u16}": l.floatS32, "cvt.rn.f32.u32": l.floatU32,
		"cvt.rzi{,.ftz}.s32.f32": l.truncS32, "cvt.rni{,.ftz}.s32.f32": l.rintS32,
		"cvt.rn.f32.f64": l.narrowF64, "cvt.rn.f64.s32": l.doubleS32,
		"rcp.approx.ftz.f64": l.roughRcpF64, "rsqrt.approx.ftz.f64": l.roughRsqrtF64,
		"cvt.rzi.s32.f64": l.truncF64S32, "cvt.rni.s32.f64": l.rintF64S32,
	})
	t.addAll(Kernel{Flush: true}, map[string]Func{
		"cvt.ftz.sat.f32.f32": l.saturate, "sin.approx{,.ftz}.f32": l.sinF32,
		"cvt.rni.ftz.f32.f32": l.rint, "cvt.rmi.ftz.f32.f32": l.floor, "cvt.rpi.ftz.f32.f32": l.ceil, "cvt.rzi.ftz.f32.f32": l.trunc,
	})
	t.addAll(Kernel{RedoNaN: !l.keepsPayloads}, map[string]Func{
		"min.f64": l.minF64, "max.f64": l.maxF64, "rcp.rn.f64": l.rcpF64,
		"add{,.rn}.f64": l.addF64, "sub{,.rn}.f64": l.subF64, "mul{,.rn}.f64": l.mulF64,
		"{fma,mad}.rn.f64": l.fmaF64, "div.rn.f64": l.divF64, "sqrt.rn.f64": l.sqrtF64, "cvt.f64.f32": l.widenF32,
		"neg.f64": l.negF64, "abs.f64": l.absF64,
		"cvt.rni.f64.f64": l.rintF64, "cvt.rmi.f64.f64": l.floorF64, "cvt.rpi.f64.f64": l.ceilF64, "cvt.rzi.f64.f64": l.truncF64,
	})
}

func (l *loops) spellHalves(t table) {
	for stem, run := range map[string]Func{"add{,.rn}": l.addF16, "sub{,.rn}": l.subF16, "mul{,.rn}": l.mulF16, "fma.rn": l.fmaF16} {
		t.add(stem+".f16x2", Kernel{Run: run})
		t.add(stem+".f16", Kernel{Run: run, Narrow: true})
	}
	t.addAll(Kernel{}, map[string]Func{"cvt.f32.f16": l.widenF16, "cvt.rn.f16.f32": l.narrowF16})
}

func (t table) addOrdering(types string, equal, less Func) {
	t.add("setp.eq."+types, Kernel{Run: equal})
	t.add("setp.ne."+types, Kernel{Run: inverted(equal)})
	if less == nil {
		return
	}
	types = strings.Replace(types, "{u,b}", "u", 1)
	t.add("setp.lt."+types, Kernel{Run: less})
	t.add("setp.gt."+types, Kernel{Run: swapped(less)})
	t.add("setp.ge."+types, Kernel{Run: inverted(less)})
	t.add("setp.le."+types, Kernel{Run: inverted(swapped(less))})
}

func (t table) addFloatOrdering(typ string, flush bool, c floatComparisons) {
	for _, row := range []struct {
		name, opposite string
		run            Func
	}{
		{"eq", "neu", c.equal}, {"ne", "equ", c.unequal}, {"num", "nan", c.ordered},
		{"lt", "geu", c.less}, {"gt", "leu", swapped(c.less)},
		{"le", "gtu", c.lessEqual}, {"ge", "ltu", swapped(c.lessEqual)},
	} {
		t.add("setp."+row.name+"."+typ, Kernel{Run: row.run, Flush: flush})
		t.add("setp."+row.opposite+"."+typ, Kernel{Run: inverted(row.run), Flush: flush})
	}
}

// twice applies a bitwise loop to registers twice as wide.
func twice(f Func) Func {
	return func(d, a, b, c unsafe.Pointer, warps int) { f(d, a, b, c, 2*warps) }
}

func swapped(f Func) Func {
	return func(d, a, b, c unsafe.Pointer, warps int) { f(d, b, a, c, warps) }
}

func inverted(f Func) Func {
	return func(d, a, b, c unsafe.Pointer, warps int) {
		f(d, a, b, c, warps)
		invert(d, d, warps)
	}
}

func invert(d, a unsafe.Pointer, warps int) {
	out := predicates(d, warps)
	for i, word := range predicates(a, warps) {
		out[i] = ^word
	}
}

func logic(f func(a, b uint32) uint32) Func {
	return func(d, a, b, _ unsafe.Pointer, warps int) {
		out, x, y := predicates(d, warps), predicates(a, warps), predicates(b, warps)
		for i := range out {
			out[i] = f(x[i], y[i])
		}
	}
}
