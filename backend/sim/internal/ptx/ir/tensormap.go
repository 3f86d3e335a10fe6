package ir

import (
	"math"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

// tensorTypes has the types in the order in which PTX numbers them.
var tensorTypes = [...]cu.TensorType{
	cu.TensorUint8, cu.TensorUint16, cu.TensorUint32, cu.TensorInt32, cu.TensorUint64, cu.TensorInt64, cu.TensorFloat16, cu.TensorFloat32,
	cu.TensorFloat32FTZ, cu.TensorFloat64, cu.TensorBFloat16, cu.TensorTFloat32, cu.TensorTFloat32FTZ,
}

// mapFields has what tensormap.replace can change. A field whose value is a constant has the greatest of sm_90.
var mapFields = map[string]struct {
	field      tensormap.Field
	typ        string
	list, most int
}{
	"global_address": {tensormap.FieldPtr, "b64", 0, 0}, "rank": {tensormap.FieldRank, "b32", 0, 0},
	"box_dim": {tensormap.FieldBox, "b32", 1, 0}, "global_dim": {tensormap.FieldDim, "b32", 1, 0},
	"global_stride": {tensormap.FieldStride, "b64", 1, 0}, "element_stride": {tensormap.FieldStep, "b32", 1, 0},
	"elemtype": {tensormap.FieldType, "b32", 0, len(tensorTypes) - 1}, "interleave_layout": {tensormap.FieldInterleave, "b32", 0, 2},
	"swizzle_mode": {tensormap.FieldSwizzle, "b32", 0, 3}, "fill_mode": {tensormap.FieldFill, "b32", 0, 1},
}

func decodeTensorMap(s *spelling) form {
	if s.choice("replace", "cp_fenceproxy") == "cp_fenceproxy" {
		for _, word := range []string{"global", "shared::cta", "tensormap::generic", "release", "sync", "aligned"} {
			s.choice(word)
		}
		return publishMap(s.choice("cta", "cluster", "gpu", "sys"))
	}
	if s.flag("swizzle_atomicity") {
		return s.unsupported("the swizzles of targets after sm_90")
	}
	f, known := mapFields[s.take(func(word string) bool { return mapFields[word].typ != "" })]
	if !known {
		s.fail("needs a field")
		return nil
	}
	s.choice("tile")
	s.choice("b1024")
	space, want := s.space(), operandOf(s.typ(f.typ))
	if space != syntax.Generic && space != syntax.Global && space != syntax.Shared {
		s.fail("needs global or shared memory")
	}
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if !l.count(operands, 2+f.list, 2+f.list) {
			return
		}
		x, last := EditMap{Space: space, Field: f.field}, &operands[len(operands)-1]
		if f.list > 0 {
			x.Index = l.number(&operands[1], 0, tensormap.MaxRank-1)
		}
		value := l.source(last, want)
		switch {
		case f.field == tensormap.FieldRank:
			value = l.add(value, 32, 1)
		case f.field == tensormap.FieldType:
			value = l.immediate(32, uint64(tensorTypes[l.number(last, 0, f.most)]))
		case f.most > 0:
			l.number(last, 0, f.most)
		}
		l.emit(x, nil, []Reg{l.pointer(&operands[0], space), value})
	})
}

// publishMap is tensormap.cp_fenceproxy. Each lane of the warp copies one word.
func publishMap(scope string) form {
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		if !l.count(operands, 3, 3) {
			return
		}
		l.number(&operands[2], tensormap.Size, tensormap.Size)
		lane, _ := l.special("%laneid", 32)
		word := func(o *syntax.Operand, space syntax.Space) (first Reg, mine address) {
			first = l.pointer(o, space)
			if first >= 0 && l.fn.Classes[first] == ClassWord {
				first = l.resize(register{first, 32}, 64).id
			}
			return first, address{base: l.compute("mad.wide.u32", lane.id, l.immediate(32, 4), first), space: space}
		}
		meet := func() { l.suspend(&Warp{Synced: true}, nil, []Reg{l.immediate(32, math.MaxUint32)}) }
		typ, _ := syntax.ParseType("b32")
		data := []register{{l.temp(32), 32}}
		published, to := word(&operands[0], syntax.Global)
		_, from := word(&operands[1], syntax.Shared)
		meet()
		(&transferForm{typ: typ, length: 1}).emitRegisters(l, data, from)
		(&transferForm{typ: typ, length: 1, write: true}).emitRegisters(l, data, to)
		meet()
		l.emit(PublishMap, nil, []Reg{published})
		l.form("fence.acq_rel."+scope).lower(l, nil)
	})
}

// decodeProxyFence decodes fence.proxy and membar.proxy.
func decodeProxyFence(s *spelling) form {
	maps, acquires := s.flag("tensormap::generic"), s.flag("acquire")
	async, global := s.option("async", "async::generic") != "", s.flag("global")
	shared := slices.ContainsFunc(s.rest(), func(word string) bool { return strings.Contains(word, "shared") })
	return formFunc(func(l *lowerer, operands []syntax.Operand) {
		switch {
		case async:
			if !global {
				l.emit(FenceProxy, nil, nil)
			}
			if !shared {
				l.emit(FenceGlobalProxy, nil, nil)
			}
		case maps && !acquires:
			l.emit(ReleaseMaps, nil, nil)
		case maps && l.count(operands, 2, 2):
			l.number(&operands[1], tensormap.Size, tensormap.Size)
			l.emit(AcquireMap, nil, []Reg{l.pointer(&operands[0], syntax.Generic)})
		}
	})
}

// mapsInParams returns a function that finds the tensor of a map, if its address is plainly that of a parameter.
func (fn *Function) mapsInParams() func(Reg) (tensor Constant, ok bool) {
	defs, several := make(map[Reg]*Op), new(Op)
	fn.eachOp(func(o *Op) {
		for _, r := range o.Dst {
			if _, again := defs[r]; again {
				defs[r] = several
			} else if fn.Classes[r] == ClassWide {
				defs[r] = o
			}
		}
	})
	return func(r Reg) (Constant, bool) {
		var offset uint64
		for range mostSweeps {
			if r < 0 {
				c := fn.Constants[^r]
				if c.Symbol == nil || !c.Symbol.kernelParam {
					break
				}
				at := uint64(uint32(offset+c.Bits)) + uint64(c.Symbol.Offset) + tensormap.PtrOffset // without the window of a generic address
				return Constant{Width: 64, Param: Element{Size: 8}, Bits: at}, at%8 == 0 && at+8 <= uint64(fn.signatureBytes)
			}
			o := defs[r]
			if o == nil {
				break
			}
			step, known := uint64(0), o.Inst == Move
			if a, computes := o.Inst.(*Arith); computes && a.Rule.Operation == affine.Add {
				step, known = fn.immediate(o.Src[1])
			}
			if !known {
				break
			}
			r, offset = o.Src[0], offset+step
		}
		return Constant{}, false
	}
}
