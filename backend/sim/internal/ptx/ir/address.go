package ir

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
)

var wideSums = func() map[string]*Arith {
	all := map[string]*Arith{}
	for _, t := range []string{"s32", "u32"} {
		o, _ := alu.Lookup("mad", []string{"wide", t})
		all["mul.wide."+t] = newArith("mad.wide."+t, o)
	}
	return all
}()

// joinAddresses makes one op of a mul.wide and the add that follows it and alone reads it, as most addresses are computed.
func (fn *Function) joinAddresses(reads []int32) {
	for b := range fn.Blocks {
		ops, joined := fn.Blocks[b].Ops, false
		for i := 1; i < len(ops); i++ {
			mul, add := &ops[i-1], &ops[i]
			x, _ := mul.Inst.(*Arith)
			y, _ := add.Inst.(*Arith)
			if x == nil || y == nil || y.Mnemonic != "add.s64" || wideSums[x.Mnemonic] == nil || reads[mul.Dst[0]] != 1 {
				continue
			}
			if at := slices.Index(add.Src, mul.Dst[0]); at >= 0 {
				add.Inst, add.Src, mul.Inst, joined = wideSums[x.Mnemonic], []Reg{mul.Src[0], mul.Src[1], add.Src[1-at]}, nil, true
			}
		}
		if joined {
			fn.Blocks[b].Ops = slices.DeleteFunc(ops, func(o Op) bool { return o.Inst == nil })
		}
	}
}
