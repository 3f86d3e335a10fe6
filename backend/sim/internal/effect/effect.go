// Package effect is the vocabulary between the code that runs work and the code that judges it.
// Work says what it did, as a [Batch] of effects, and a [Sink] consumes that.
package effect

import (
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

// Kind is what an effect does to its bytes.
type Kind uint8

// The kinds of effect.
const (
	// Read and Write are a transfer's, whose bytes move in no order.
	Read Kind = iota
	Write
	// Signal stores to a Word, and Wait waits for it.
	Signal
	Wait
	// ThreadAccess is by the threads of a kernel, in the way that Access says.
	ThreadAccess
	// Use says that the bytes' value matters, as it was before the batch.
	Use
	// Alloc and Free begin and end the life of a region's bytes, and Unmap that of one address of theirs.
	Alloc
	Free
	Unmap
)

// Effect is one use of memory.
type Effect struct {
	Kind   Kind
	Access AccessKind
	// Moved says that the bytes which it stores to have a value only where the batch's Moves give them one.
	Moved bool
	Span
	// Set, if not nil, takes the place of the span's box. It must not change afterwards.
	Set *shadow.Set
	// Word is set for a Signal and a Wait.
	Word *Word
	// At is the thread behind a Use, if that is known.
	At *Location
}

// Stores reports whether the effect changes its bytes.
func (e *Effect) Stores() bool {
	return e.Kind == Write || e.Kind == Signal || e.Kind == ThreadAccess && e.Access != Load && !e.Access.Polls()
}

// Move says that the bytes of Dst are as initialized as those of Src, which has the same extent.
type Move struct{ Dst, Src Span }

// Undefined says that a kernel has copied bytes with no value to some of a region's, which it also stores to.
type Undefined struct {
	Region *Region
	Bytes  *shadow.Set
	// At, if set, says only that they are no padding of a struct, and names a thread that read From for one of them.
	At   *Location
	From Span
}

// Stage is how far a batch's work has got.
type Stage uint8

// The stages. Only work that waits or uses host memory needs the first. Work that cannot know its effects
// beforehand tells at the first only of the host memory that it names, and at the second of that which it may store to.
const (
	Submitted Stage = iota
	// Starting comes before any byte changes. A Wait starts each time that it looks at its word.
	Starting
	Done
	// Delivered says that a Write which was withheld has reached host memory.
	Delivered
	// Prologue has, again, what a kernel with [Notes.Tails] did before it waited for those.
	Prologue
)

// Fence is for whom an actor has ordered its accesses before its later ones.
type Fence uint8

// The fences. One for a block or a cluster is none to other work.
const (
	NoFence Fence = iota
	DeviceFence
	SystemFence
)

// Batch is what an actor does in one step, with no order among the effects: all follow
// what any of them acquires. A sink must not keep it.
type Batch struct {
	Actor *Actor
	Stage Stage
	// Continues says that nobody can tell the batch from the actor's last, so they share an epoch.
	Continues bool
	// Resumed says that the actor is a kernel that has made accesses in an earlier batch.
	Resumed bool
	// Spun says that the actor has been seen to poll exposed memory, so its plain loads may be of flags.
	Spun bool
	// Counts says that the actor is a kernel whose atomics only count, and so poll nothing that the CPU stores.
	Counts bool
	// StandIn says that its reads are Go code's, and no transfer's.
	StandIn bool
	// Fence is the widest that any of its threads has made, alone or as part of a release.
	Fence Fence
	// Awaited says that the host is waiting for the actor.
	Awaited bool
	// Withheld, if not nil, has the bytes of the batch's Write, which the CPU cannot see yet.
	Withheld  *memory.Block
	Effects   []Effect
	Moves     []Move
	Undefined []Undefined
	Faults    []Fault
}

// Add appends an effect on a span, and returns it until the next Add.
func (b *Batch) Add(kind Kind, span Span) *Effect {
	e := b.next()
	e.Kind, e.Span = kind, span
	return e
}

// next appends an effect whose pointers are nil, and whose Kind and Span are anything.
func (b *Batch) next() *Effect {
	n := len(b.Effects)
	if n == cap(b.Effects) {
		b.Effects = append(b.Effects, Effect{})
	}
	b.Effects = b.Effects[:n+1]
	e := &b.Effects[n]
	e.Access, e.Moved = 0, false
	return e
}

// AddWord appends a Signal or a Wait.
func (b *Batch) AddWord(kind Kind, w *Word) {
	e := b.next()
	e.Kind, e.Word, e.Region, e.Offset, e.Pitch, e.Slice = kind, w, w.Region, w.Offset, 0, 0
	e.Width, e.Height, e.Depth = w.Size, 1, 1
}

// AddSet appends threads' accesses to a set of bytes.
func (b *Batch) AddSet(r *Region, access AccessKind, bytes *shadow.Set) {
	e := b.Add(ThreadAccess, Span{Region: r})
	e.Access, e.Set = access, bytes
}

// Reset empties the batch, so that it keeps nothing alive but a little room.
func (b *Batch) Reset() {
	const keep = 256
	if cap(b.Effects)+cap(b.Moves) > keep {
		*b = Batch{}
		return
	}
	for i := range b.Effects { // these are cheaper than clear
		e := &b.Effects[i]
		e.Region, e.Set, e.Word, e.At = nil, nil, nil, nil
	}
	for i := range b.Moves {
		b.Moves[i].Dst.Region, b.Moves[i].Src.Region = nil, nil
	}
	b.Effects = b.Effects[:0]
	b.Moves = b.Moves[:0]
	if b.Actor = nil; b.Withheld != nil || b.Faults != nil || b.Undefined != nil {
		b.Withheld, b.Faults, b.Undefined = nil, nil, nil
	}
	b.Continues, b.Resumed, b.Spun, b.Counts, b.StandIn, b.Awaited, b.Fence = false, false, false, false, false, false, NoFence
}

// Sink hears what work does. It returns nothing, so it cannot steer.
type Sink interface {
	Consume(*Batch)
	// Blocks returns the sinks for what happens within the blocks of a's kernel, or nil. Those run
	// on its workers, and hand to later what must wait for the end of the slice. Only that may call find,
	// whose span has no region if the memory is gone.
	Blocks(a *Actor, later func(func()), in Addresses) BlockSinks
}
