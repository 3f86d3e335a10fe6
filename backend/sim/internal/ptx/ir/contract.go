package ir

import (
	"slices"
	"strings"
)

// ptxas makes one fused multiply-add of a mul and an add or sub that have no rounding mode. It does so within
// straight code, if all that reads the product can be fused. Copies, negations, guards and barriers do not stop it.

// stretch is a block in the order of the text.
type stretch struct {
	block   int32
	label   bool // other blocks may jump to it
	guarded bool // it belongs to an instruction with a guard
	apart   bool // it follows a branch or a call
}

// fusible is what a mul and an add must have in common to be fused, or zero.
type fusible struct{ ftz, typ string }

func fusibleOf(words []string) (f fusible) {
	if !slices.Contains([]string{"mul", "add", "sub", "neg"}, words[0]) {
		return f
	}
	for _, word := range words[1:] {
		switch {
		case word == "ftz":
			f.ftz = ".ftz"
		case word == "sat" && words[0] != "mul":
		case f.typ == "" && slices.Contains([]string{"f32", "f64", "f16", "f16x2", "bf16", "bf16x2"}, word):
			f.typ = "." + word
		default:
			return fusible{}
		}
	}
	return f
}

type product struct {
	mul  *Op
	kind fusible
	sums int
	// kept says that something needs it rounded.
	kept    bool
	factors []Reg // once it is fused
}

// term is a register's value, if that is a product.
type term struct {
	*product
	negated bool
}

type sum struct {
	op    *Op
	terms [2]term
}

// straightRuns splits the function where ptxas has basic blocks.
func (fn *Function) straightRuns() (runs [][]stretch) {
	entries := make([]int32, len(fn.Blocks))
	for i := range fn.Blocks {
		for _, s := range fn.Blocks[i].Succs {
			entries[s]++
		}
	}
	start := 0
	for i, s := range fn.written {
		if s.apart || s.label && entries[s.block] > 1 {
			runs, start = append(runs, fn.written[start:i]), i
		}
	}
	return append(runs, fn.written[start:])
}

func (fn *Function) eachOpOf(run []stretch, f func(o *Op, guarded bool)) {
	for _, s := range run {
		for i := range fn.Blocks[s.block].Ops {
			f(&fn.Blocks[s.block].Ops[i], s.guarded)
		}
	}
}

// contract fuses what ptxas would. It works on virtual registers, before blocks are joined.
func (fn *Function) contract() {
	multiplies := false
	fn.eachOp(func(o *Op) {
		a, _ := o.Inst.(*Arith)
		multiplies = multiplies || a != nil && a.Opcode == "mul" && a.fusible.typ != ""
	})
	if !multiplies || fn.debug {
		return
	}
	runs := fn.straightRuns()
	crosses := make([]bool, len(fn.Classes)) // whether a run reads what another has left in it
	writtenIn := make([]int, len(fn.Classes))
	for i, run := range runs {
		fn.eachOpOf(run, func(o *Op, guarded bool) {
			for _, r := range o.Src {
				if r >= 0 && writtenIn[r] != i+1 {
					crosses[r] = true
				}
			}
			for _, r := range o.Dst {
				if !guarded {
					writtenIn[r] = i + 1
				}
			}
		})
	}
	var sums []sum
	for _, run := range runs {
		sums = fn.findSums(sums, run, crosses)
	}
	fn.fuse(sums)
}

func (t term) keep() {
	if t.product != nil {
		t.kept = true
	}
}

// findSums appends the additions of a run that read a product.
func (fn *Function) findSums(sums []sum, run []stretch, crosses []bool) []sum {
	holds := map[Reg]term{}
	fn.eachOpOf(run, func(o *Op, guarded bool) {
		var result term
		a, _ := o.Inst.(*Arith)
		is := func(opcode string) bool { return a != nil && a.Opcode == opcode && a.fusible.typ != "" }
		switch {
		case is("add") || is("sub"):
			s := sum{o, [2]term{holds[o.Src[0]], holds[o.Src[1]]}}
			for _, t := range s.terms {
				if t.product != nil {
					t.sums, t.kept = t.sums+1, t.kept || t.kind != a.fusible
				}
			}
			if s.terms != [2]term{} {
				sums = append(sums, s)
			}
		case o.Inst == Move && !guarded:
			result = holds[o.Src[0]]
		case is("neg") && !guarded:
			if result = holds[o.Src[0]]; result.product != nil {
				result.negated, result.kept = !result.negated, result.kept || result.kind.typ != a.fusible.typ
			}
		default:
			for _, r := range o.Src {
				holds[r].keep()
			}
			if is("mul") && !guarded {
				result.product = &product{mul: o, kind: a.fusible}
			}
		}
		for _, r := range o.Dst {
			if guarded {
				holds[r].keep()
			}
			if delete(holds, r); result.product != nil {
				holds[r] = result
			}
		}
	})
	for r, t := range holds {
		if crosses[r] {
			t.keep()
		}
	}
	return sums
}

func (t term) fuses() bool { return t.product != nil && !t.kept }

// fuse rewrites the sums. A product that nothing reads any more is pruned later.
func (fn *Function) fuse(sums []sum) {
	for _, s := range sums {
		// Of two products the one with fewer uses is fused, or else the first.
		if first, second := s.terms[0], s.terms[1]; first.fuses() && second.fuses() {
			s.terms[bit(first.sums <= second.sums)].keep()
		}
	}
	before, forms := map[*Op][]Op{}, map[string]Inst{}
	inst := func(mnemonic string) Inst {
		if forms[mnemonic] == nil {
			forms[mnemonic] = decode(mnemonic).(*Arith)
		}
		return forms[mnemonic]
	}
	insert := func(at *Op, x Inst, src Reg) Reg {
		fn.Classes = append(fn.Classes, fn.Classes[at.Dst[0]])
		dst := Reg(len(fn.Classes) - 1)
		before[at] = append(before[at], Op{Inst: x, Dst: []Reg{dst}, Src: []Reg{src}, Line: at.Line, Loc: at.Loc})
		return dst
	}
	for _, s := range sums {
		side := slices.IndexFunc(s.terms[:], term.fuses)
		if side < 0 {
			continue
		}
		t, o := s.terms[side], s.op
		if t.factors == nil { // their registers may change before the sum
			t.factors = []Reg{insert(t.mul, Move, t.mul.Src[0]), insert(t.mul, Move, t.mul.Src[1])}
		}
		add, src := o.Inst.(*Arith), []Reg{t.factors[0], t.factors[1], o.Src[1-side]}
		subtracts := add.Opcode == "sub"
		if t.negated != (subtracts && side == 1) {
			src[0] = insert(o, inst("neg"+t.kind.typ), src[0])
		}
		if subtracts && side == 0 {
			src[2] = insert(o, inst("neg"+t.kind.typ), src[2])
		}
		mnemonic := "fma.rn" + t.kind.ftz
		if strings.Contains(add.Mnemonic, ".sat") {
			mnemonic += ".sat"
		}
		o.Inst, o.Src = inst(mnemonic+t.kind.typ), src
	}
	for i := range fn.Blocks {
		old, ops := fn.Blocks[i].Ops, []Op(nil)
		copied := 0
		for j := range old {
			if extra := before[&old[j]]; extra != nil {
				ops, copied = append(append(ops, old[copied:j]...), extra...), j
			}
		}
		if ops != nil {
			fn.Blocks[i].Ops = slices.Clip(append(ops, old[copied:]...))
		}
	}
}
