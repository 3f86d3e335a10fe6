package fuse

import (
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// Advice is what running a load has shown about its gathers.
type Advice uint8

// The advice.
const (
	Single  Advice = iota // its lanes read one span
	Private               // each reads its own stack
	Apart                 // it is for the interpreter
)

// Block holds the traces of a basic block. It is safe for concurrent use.
type Block struct {
	// First is the first op at which a trace may start.
	First int

	fn      *ir.Function
	ops     []ir.Op
	succs   []int32
	entries []entry // by op

	mu       sync.Mutex // guards the rest
	advice   []Advice
	lastRead [][maxResults]int32 // by op and result, the op that reads it last; past the end if another block may
}

const maxResults = 4

// entry is the traces that start at an op.
type entry struct {
	first atomic.Pointer[Trace]
	heat  atomic.Int32 // how much has been interpreted for want of another
	made  atomic.Int32
	least atomic.Int32 // the warps below which the newest is slower than the interpreter
	skip  int32        // where the next may start, if none serves
}

// NewBlock returns nil if no trace could start in it.
func NewBlock(fn *ir.Function, bb *ir.Block) *Block {
	if !avx.Supported {
		return nil
	}
	b := Block{fn: fn, ops: bb.Ops, succs: bb.Succs}
	first := b.entryFrom(0)
	if first == len(b.ops) {
		return nil
	}
	entries, next, skip := make([]entry, len(b.ops)), len(b.ops), len(b.ops)
	for i := len(entries) - 1; i >= 0; i-- {
		if !b.fusable(i) {
			skip = next
		} else if b.starts(i) {
			next = i
		}
		entries[i].skip = int32(skip)
	}
	return &Block{First: first, fn: fn, ops: bb.Ops, succs: bb.Succs, entries: entries}
}

func (b *Block) fusable(i int) bool {
	const farthest = 1 << 30
	switch o := &b.ops[i]; x := o.Inst.(type) {
	case *ir.Arith:
		return len(o.Dst) == 1 && len(o.Src) <= ir.MaxSources
	case *ir.Transfer:
		return !x.Write && !x.Strong && !x.Coherent && o.Widening == ir.NotWidened && len(o.Dst) <= maxResults && o.Offset+farthest < 2*farthest
	default:
		return x == ir.Move
	}
}

// starts reports whether a trace is worth trying at an op that is not the last.
func (b *Block) starts(i int) bool {
	_, loads := b.ops[i].Inst.(*ir.Transfer)
	return b.fusable(i) && (loads || b.fusable(i+1) && (b.fusable(i+2) || b.starts(i+1)))
}

func (b *Block) entryFrom(i int) int {
	for i < len(b.ops) && !b.starts(i) {
		i++
	}
	return i
}

func (b *Block) classOf(r ir.Reg) ir.Class {
	if slots := len(b.fn.Classes); int(r) >= slots {
		return ir.ClassOf(b.fn.Constants[int(r)-slots].Width)
	}
	return b.fn.Classes[r]
}

// Oldest returns the first of the traces that start at an op, or nil.
func (b *Block) Oldest(at int) *Trace { return b.entries[at].first.Load() }

// Younger returns the next that starts at the same op, or nil.
func (t *Trace) Younger() *Trace { return t.younger.Load() }

// link returns what points to a trace, or else the end of the list.
func (e *entry) link(t *Trace) *atomic.Pointer[Trace] {
	link := &e.first
	for link.Load() != nil && link.Load() != t {
		link = &link.Load().younger
	}
	return link
}

// Skip returns where a trace may start, after an op at which none has served.
func (b *Block) Skip(at int) int { return int(b.entries[at].skip) }

// Worth reports whether the block may have a trace that pays.
func (b *Block) Worth(warps int) bool {
	return b.Pays(b.First, warps) || b.Skip(b.First) < len(b.entries)
}

// Pays reports whether a trace at an op may be quicker than the interpreter, for so many warps.
func (b *Block) Pays(at, warps int) bool { return warps >= int(b.entries[at].least.Load()) }

// Hot is the weight at which interpreting has cost about as much as compiling would.
const Hot = 1 << 11

// Warm notes that no trace at an op has served, and reports whether to make another.
func (b *Block) Warm(at, weight int) bool {
	const most = 8
	e := &b.entries[at]
	made := e.made.Load()
	return made < most && e.heat.Add(int32(weight)) >= Hot<<(made/2)
}

// Compile adds a trace for a block as it is now, and reports whether it did.
func (b *Block) Compile(at int, shape Shape, watched bool, m Machine) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	e := &b.entries[at]
	if e.heat.Swap(0) < Hot { // another worker has just done so
		return false
	}
	if b.advice == nil {
		b.advice = make([]Advice, len(b.ops))
		b.findLastReads()
	}
	t, least := b.compile(at, shape, watched, m)
	e.link(nil).Store(t)
	e.least.Store(least)
	e.made.Add(1)
	return true
}

// Advise replaces a trace by one that will take some advice for a group, or with no group by one that is idle.
func (b *Block) Advise(at int, t *Trace, g *Group, advice Advice) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch link := b.entries[at].link(t); {
	case link.Load() != t:
	case g == nil:
		idle := &Trace{End: t.End, Next: t.Next, Watched: t.Watched, Inputs: t.Inputs}
		idle.younger.Store(t.Younger())
		link.Store(idle)
	default:
		if b.advice[g.Op] < advice { // which happens only so often
			b.entries[at].made.Add(-1)
		}
		b.advice[g.Op] = max(b.advice[g.Op], advice)
		link.Store(t.Younger())
	}
}

func (b *Block) findLastReads() {
	b.lastRead = make([][maxResults]int32, len(b.ops))
	last := make(map[ir.Reg]int32)
	for i, o := range slices.Backward(b.ops) {
		for n, r := range slices.Backward(o.Dst) {
			at, known := last[r]
			if !known && slices.ContainsFunc(b.succs, func(s int32) bool { return b.fn.Blocks[s].Live.Has(r) }) {
				at = math.MaxInt32
			}
			if last[r] = 0; n < maxResults {
				b.lastRead[i][n] = at
			}
		}
		for _, r := range o.Src {
			if at, known := last[r]; known {
				last[r] = max(at, int32(i))
			} else if int(r) >= len(b.fn.Classes) || !slices.ContainsFunc(b.succs, func(s int32) bool { return b.fn.Blocks[s].Live.Has(r) }) {
				last[r] = int32(i)
			}
		}
	}
}
