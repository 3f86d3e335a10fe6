package affine_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
)

// Whenever a rule gives a result, it is what package alu gives each thread.
func TestRulesAgreeWithEachThread(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...int64) uint64 { return uint64(choices[rng.IntN(len(choices))]) }
	for _, stem := range strings.Fields("add sub mul.lo mul.wide mad.lo mad.wide shl or and cvt.s64 neg not min max shr div rem setp.eq setp.ne setp.lt setp.le setp.gt setp.ge") {
		served := 0
		for _, typ := range strings.Fields("b32 u32 s32 b64 u64 s64") {
			words := strings.Split(stem+"."+typ, ".")
			op, err := alu.Lookup(words[0], words[1:])
			if err != nil {
				continue
			}
			rule := affine.RuleOf(strings.TrimSuffix(stem, ".s64"), &op)
			for range 200 {
				var in [3]affine.Value
				for i, t := range op.Src {
					in[i].Base = pick(0, 1, 3, 5, 31, 64, 255, 1024, -1, -7, -8, 8, 7, math.MaxInt32-3, math.MaxInt64-3)
					if rng.IntN(2+2*i) == 0 {
						in[i].DX, in[i].DY = pick(0, 1, 1, 4, -1), pick(0, 8, 32, -8)
					}
					if t.Bits() == 32 {
						in[i] = in[i].Word()
					}
				}
				for i := len(op.Src); i < len(in); i++ {
					in[i] = in[0]
				}
				if check(t, &rule, &op, in) {
					served++
				}
			}
		}
		require.Greater(t, served, 20, stem)
	}
}

// check compares a rule with the instruction, in a block of 8 by 5, and reports whether it applies.
func check(t *testing.T, rule *affine.Rule, op *alu.Op, in [3]affine.Value) bool {
	b := affine.Block{MaxX: 7, MaxY: 4}
	var step affine.Step
	var out affine.Value
	ok := rule.Apply(&b, &out, &in[0], &in[1], &in[2])
	if rule.Operation == affine.Compare {
		ok = rule.Compare(&step, b, false, &in[0], &in[1])
	}
	for lane := 0; ok && lane < 40; lane++ {
		at := func(v affine.Value, t alu.Type) uint64 {
			return v.At(uint32(lane%8), uint32(lane/8)) << (64 - t.Bits()) >> (64 - t.Bits())
		}
		var args [3]uint64
		for i, t := range op.Src {
			args[i] = at(in[i], t)
		}
		want, _ := op.Eval(args[0], args[1], args[2], 0)
		got := at(out, op.Dst)
		if rule.Operation == affine.Compare {
			var warps [2]uint32
			step.Fill(warps[:], 0)
			got = uint64(warps[lane/32] >> (lane % 32) & 1)
		}
		if got != want {
			require.Equal(t, want, got, "%+v of %+v, lane %d", *rule, in, lane)
		}
	}
	return ok
}
