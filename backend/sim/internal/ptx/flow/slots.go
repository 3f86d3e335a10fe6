package flow

import (
	"errors"
	"iter"
	"math"
	"math/bits"
	"slices"
)

// MaxLiveness bounds the sum, over basic blocks, of the registers live at each.
const MaxLiveness = 1 << 27

// ErrTooLarge is returned for a function past MaxLiveness.
var ErrTooLarge = errors.New("too many registers are live across too many branches")

// Set is a set of slots.
type Set []uint64

// Has reports whether slot is in the set.
func (s Set) Has(slot int32) bool { return s[slot>>6]>>(slot&63)&1 != 0 }

// All yields the slots in the set.
func (s Set) All() iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(int32(i<<6 + bits.TrailingZeros64(word))) {
					return
				}
			}
		}
	}
}

// Allocator packs registers into as few slots as their lifetimes allow, which
// keeps a block's registers in the processor's cache. Describe the code in its
// final order with Block, Step, Use and Def, and then call Assign.
type Allocator struct {
	regs   []lifetime
	links  []link
	succs  [][]int32
	starts []int32 // by block
	now    int32
}

type lifetime struct {
	class       uint8
	first, last int32
	exposed     list // blocks that read it before they write it
	defined     list // blocks that write it
}

// list is the index of a link, or 0 if it is empty.
type list int32

type link struct {
	block int32
	rest  list
}

func (a *Allocator) push(l *list, block int32) {
	a.links = append(a.links, link{block, *l})
	*l = list(len(a.links) - 1)
}

func (l *lifetime) cover(step int32) {
	l.first, l.last = min(l.first, step), max(l.last, step)
}

// NewAllocator returns an allocator for registers of the given classes. Only
// registers of one class share a slot.
func NewAllocator(classes []uint8) *Allocator {
	a := &Allocator{regs: make([]lifetime, len(classes)), links: make([]link, 1, 1+len(classes)*5/4)}
	a.links[0].block = -1
	for r, class := range classes {
		a.regs[r] = lifetime{class: class, first: math.MaxInt32, last: -1}
	}
	return a
}

// Block starts the next basic block.
func (a *Allocator) Block(succs []int32) {
	a.Step()
	a.succs, a.starts = append(a.succs, succs), append(a.starts, a.now)
}

// Step starts the next instruction. Its uses come before its definitions.
func (a *Allocator) Step() { a.now++ }

// Use records a read of a register.
func (a *Allocator) Use(reg int32) {
	l, block := &a.regs[reg], len(a.starts)-1
	if l.last < a.starts[block] {
		a.push(&l.exposed, int32(block))
	}
	l.cover(a.now)
}

// Def records a write of a register.
func (a *Allocator) Def(reg int32) {
	l, block := &a.regs[reg], int32(len(a.starts)-1)
	if a.links[l.defined].block != block {
		a.push(&l.defined, block)
	}
	l.cover(a.now)
}

// Assignment is the result of allocation.
type Assignment struct {
	Slot    []int32 // by register; meaningless for one that never appears
	Classes []uint8 // by slot
	LiveIn  []Set   // by block
}

// Assign gives every register a slot.
func (a *Allocator) Assign() (Assignment, error) {
	live, err := a.liveness()
	if err != nil {
		return Assignment{}, err
	}
	out := a.scan()
	words := (len(out.Classes) + 63) / 64
	if words*len(live) > MaxLiveness/4 {
		return Assignment{}, ErrTooLarge
	}
	store := make(Set, words*len(live))
	for b, regs := range live {
		set := store[b*words : (b+1)*words]
		for _, r := range regs {
			set[out.Slot[r]>>6] |= 1 << (out.Slot[r] & 63)
		}
		out.LiveIn = append(out.LiveIn, set)
	}
	return out, nil
}

// liveness walks back from each register's uses to its definitions, so its cost
// is that of its result. It returns the registers live into each block.
func (a *Allocator) liveness() ([][]int32, error) {
	preds := predecessors(a.succs)
	ends := append(slices.Clone(a.starts[1:]), a.now+1)
	live := make([][]int32, len(preds))
	defines, reached := make([]int, len(preds)), make([]int, len(preds)) // hold a register, plus 1
	var work []int32
	total := 0
	for r := range a.regs {
		l, mark := &a.regs[r], r+1
		for at := l.exposed; at != 0; at = a.links[at].rest {
			work = append(work, a.links[at].block)
		}
		for at := l.defined; at != 0 && len(work) > 0; at = a.links[at].rest {
			defines[a.links[at].block] = mark
		}
		for len(work) > 0 {
			b := work[len(work)-1]
			if work = work[:len(work)-1]; reached[b] == mark {
				continue
			}
			reached[b], live[b] = mark, append(live[b], int32(r))
			l.cover(a.starts[b])
			for _, p := range preds[b] {
				if l.cover(ends[p] - 1); defines[p] != mark {
					work = append(work, p)
				}
			}
			total++
		}
		if total > MaxLiveness {
			return nil, ErrTooLarge
		}
	}
	return live, nil
}

// scan is linear-scan allocation with no limit on slots.
func (a *Allocator) scan() Assignment {
	byFirst := a.sorted(func(l *lifetime) int32 { return l.first })
	byLast := a.sorted(func(l *lifetime) int32 { return l.last })
	out := Assignment{Slot: make([]int32, len(a.regs))}
	var free [math.MaxUint8 + 1][]int32
	for _, r := range byFirst {
		l := &a.regs[r]
		for ; a.regs[byLast[0]].last < l.first; byLast = byLast[1:] {
			class := a.regs[byLast[0]].class
			free[class] = append(free[class], out.Slot[byLast[0]])
		}
		if slots := free[l.class]; len(slots) > 0 {
			out.Slot[r], free[l.class] = slots[len(slots)-1], slots[:len(slots)-1]
		} else {
			out.Slot[r], out.Classes = int32(len(out.Classes)), append(out.Classes, l.class)
		}
	}
	return out
}

// sorted returns the registers that appear, in the order of one of their steps.
func (a *Allocator) sorted(step func(*lifetime) int32) []int32 {
	places := make([]int32, a.now+2)
	for r := range a.regs {
		if l := &a.regs[r]; l.last >= 0 {
			places[step(l)+1]++
		}
	}
	for i := 1; i < len(places); i++ {
		places[i] += places[i-1]
	}
	order := make([]int32, places[a.now+1])
	for r := range a.regs {
		if l := &a.regs[r]; l.last >= 0 {
			order[places[step(l)]] = int32(r)
			places[step(l)]++
		}
	}
	return order
}
