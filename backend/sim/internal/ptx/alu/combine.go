package alu

import (
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/softfloat"
)

// Combiner is the arithmetic of an atom, red or redux instruction.
type Combiner struct {
	// Type is the type of the word in memory and of the operands: of one element, for a vector.
	Type Type
	// Operation is as PTX spells it, if the type is an integer.
	Operation string
	// Sources is the number of operands after the address: 2 for cas, and otherwise 1.
	Sources int
	// Apply returns the word's new value from its old one and the operands, all zero-extended.
	// For redux, it folds b into the running result.
	Apply func(old, b, c uint64) uint64
}

// LookupCombiner decodes the operation and type of "atom", "red" or "redux", given as in Lookup.
//
// It skips the modifiers that are the caller's business: state space, ordering, scope, cache hint,
// vector length and "sync". Only the state space can change the result: add.f32 flushes subnormals
// unless it is "shared", so for a generic address the caller may look up both ways.
// The 128-bit exch and cas do not fit Apply, and are reported as not implemented.
func LookupCombiner(opcode string, modifiers []string) (Combiner, error) {
	s := newSpelling(opcode, modifiers)
	var c Combiner
	switch opcode {
	case "atom", "red":
		c = decodeAtomic(s)
	case "redux":
		c = decodeRedux(s)
	default:
		return Combiner{}, ErrUnknown
	}
	if err := s.finish(); err != nil {
		return Combiner{}, fmt.Errorf("%s: %w", spell(opcode, modifiers), err)
	}
	return c, nil
}

func decodeRedux(s *spelling) Combiner {
	s.flag("sync")
	if slices.Contains(s.types, F32) {
		s.tooNew("type .f32")
	}
	if operation := s.option("and", "or", "xor"); operation != "" {
		return integerCombiner(operation, s.typ(1<<B32))
	}
	return integerCombiner(s.choice("add", "min", "max"), s.typ(int32Types))
}

func decodeAtomic(s *spelling) Combiner {
	space := s.option("global", "shared", "shared::cta", "shared::cluster")
	s.option("relaxed", "acquire", "release", "acq_rel")
	s.option("cta", "cluster", "gpu", "sys")
	s.flag("L2::cache_hint")
	vector := s.option("v2", "v4", "v8") != ""

	operations := []string{"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"}
	if s.opcode == "red" {
		operations = operations[:len(operations)-2]
	}
	operation := s.choice(operations...)
	t := s.typ(atomicTypes(operation, vector))
	switch {
	case t == B128:
		s.fail(ErrNotImplemented, "a 128-bit word")
	case halfTypes.has(t):
		s.require("noftz")
	case !t.Float():
		return integerCombiner(operation, t)
	}
	f := floatMinMax(t.format(), operation == "max", false)
	if operation == "add" {
		f = exact("add", t, softfloat.NearestEven)
	}
	f = pairwise(t, flushing(t, t == F32 && (space == "" || space == "global"), f))
	return Combiner{Type: t, Sources: 1, Apply: func(old, b, _ uint64) uint64 {
		x, _ := f(old, b, 0, 0)
		return x
	}}
}

func atomicTypes(operation string, vector bool) typeSet {
	switch operation {
	case "add":
		if vector {
			return halfTypes | 1<<F32
		}
		return floatTypes | int32Types | 1<<U64
	case "min", "max":
		if vector {
			return halfTypes
		}
		return wideIntTypes
	case "inc", "dec":
		return 1 << U32
	case "exch":
		return wideBitTypes | 1<<B128
	case "cas":
		return bitTypes | 1<<B128
	}
	return wideBitTypes
}

func integerCombiner(operation string, t Type) Combiner {
	c := Combiner{Type: t, Operation: operation, Sources: 1}
	mask, sign := t.mask(), t.signBit()
	switch operation {
	case "add":
		c.Apply = func(old, b, _ uint64) uint64 { return (old + b) & mask }
	case "min":
		c.Apply = func(old, b, _ uint64) uint64 { return min(old^sign, b^sign) ^ sign }
	case "max":
		c.Apply = func(old, b, _ uint64) uint64 { return max(old^sign, b^sign) ^ sign }
	case "inc":
		c.Apply = func(old, b, _ uint64) uint64 { return pick(0, old+1, bit(old >= b)) }
	case "dec":
		c.Apply = func(old, b, _ uint64) uint64 { return pick(b, old-1, bit(old == 0 || old > b)) }
	case "and":
		c.Apply = func(old, b, _ uint64) uint64 { return old & b }
	case "or":
		c.Apply = func(old, b, _ uint64) uint64 { return old | b }
	case "xor":
		c.Apply = func(old, b, _ uint64) uint64 { return old ^ b }
	case "exch":
		c.Apply = func(_, b, _ uint64) uint64 { return b }
	case "cas":
		c.Sources = 2
		c.Apply = func(old, b, next uint64) uint64 { return pick(next, old, bit(old == b)) }
	}
	return c
}
