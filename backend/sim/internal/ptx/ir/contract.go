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
	// at is the time of the mul. overwritten says that a factor's register changes between that and some sum.
	at          int32
	overwritten bool
	// kept says that something needs it rounded.
	kept    bool
	copied  bool  // to another register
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
	writtenIn := make([]int32, len(fn.Classes))
	for i, run := range runs {
		number := int32(i + 1)
		fn.eachOpOf(run, func(o *Op, guarded bool) {
			for _, r := range o.Src {
				if r >= 0 && writtenIn[r] != number {
					crosses[r] = true
				}
			}
			for _, r := range o.Dst {
				if !guarded {
					writtenIn[r] = number
				}
			}
		})
	}
	search := sumSearch{holds: make([]term, len(fn.Classes)), written: writtenIn}
	clear(search.written)
	for _, run := range runs {
		fn.eachOpOf(run, search.step)
		search.endRun(crosses)
	}
	fn.fuse(search.sums)
}

func (t term) keep() {
	if t.product != nil {
		t.kept = true
	}
}

// sumSearch finds the additions that read a product, one run at a time.
type sumSearch struct {
	sums    []sum
	holds   []term  // by register
	holders []Reg   // those that have held a product in this run
	written []int32 // when each register last was
	now     int32
}

func (s *sumSearch) term(r Reg) term {
	if r < 0 {
		return term{}
	}
	return s.holds[r]
}

func (s *sumSearch) step(o *Op, guarded bool) {
	var result term
	opcode := ""
	a, _ := o.Inst.(*Arith)
	if s.now++; a != nil && a.fusible.typ != "" {
		opcode = a.Opcode
	}
	switch {
	case opcode == "add" || opcode == "sub":
		terms := [2]term{s.term(o.Src[0]), s.term(o.Src[1])}
		for _, t := range terms {
			if t.product != nil {
				t.sums, t.kept = t.sums+1, t.kept || t.kind != a.fusible
				t.overwritten = slices.ContainsFunc(t.mul.Src, func(r Reg) bool { return r >= 0 && s.written[r] >= t.at })
			}
		}
		if terms != [2]term{} {
			s.sums = append(s.sums, sum{o, terms})
		}
	case o.Inst == Move && !guarded:
		if result = s.term(o.Src[0]); result.product != nil {
			result.copied = true
		}
	case opcode == "neg" && !guarded:
		if result = s.term(o.Src[0]); result.product != nil {
			result.negated, result.copied = !result.negated, true
			result.kept = result.kept || result.kind.typ != a.fusible.typ
		}
	default:
		for _, r := range o.Src {
			s.term(r).keep()
		}
		if opcode == "mul" && !guarded {
			result.product = &product{mul: o, kind: a.fusible, at: s.now}
		}
	}
	for _, r := range o.Dst {
		if guarded {
			s.holds[r].keep()
		}
		if s.holds[r], s.written[r] = result, s.now; result.product != nil {
			s.holders = append(s.holders, r)
		}
	}
}

func (s *sumSearch) endRun(crosses []bool) {
	for _, r := range s.holders {
		if crosses[r] {
			s.holds[r].keep()
		}
		s.holds[r] = term{}
	}
	s.holders = s.holders[:0]
}

func (t term) fuses() bool { return t.product != nil && !t.kept }

// fuse rewrites the sums. A product that only dead copies still read is pruned later.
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
		if !t.overwritten {
			t.factors = t.mul.Src
		} else if t.factors == nil {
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
	for _, s := range sums {
		for _, t := range s.terms {
			if t.fuses() && !t.copied {
				t.mul.Inst = nil
			}
		}
	}
	for i := 0; i < len(fn.Blocks) && len(sums) > 0; i++ {
		fn.Blocks[i].Ops = splice(fn.Blocks[i].Ops, before)
	}
}

// splice drops the ops that have no Inst, and inserts others, in the room of those if it can.
func splice(old []Op, before map[*Op][]Op) []Op {
	ops, inPlace := old[:0], true
	for j := range old {
		extra := before[&old[j]]
		if inPlace && len(ops)+len(extra) > j {
			ops, inPlace = slices.Grow(slices.Clip(ops), len(old)-j+len(extra)), false
		}
		switch ops = append(ops, extra...); {
		case old[j].Inst == nil:
		case inPlace && len(ops) == j:
			ops = ops[:j+1]
		default:
			ops = append(ops, old[j])
		}
	}
	return slices.Clip(ops)
}
