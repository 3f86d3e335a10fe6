package memory

import (
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/machine"
)

// Budget bounds the real memory behind device memory. A nil Budget has no bound.
//
// A write cannot fail, so one past the bound is lost, and its maker asks afterwards.
type Budget struct {
	// limit is 0 if the bound is the machine's.
	limit    int64
	used     atomic.Int64
	exceeded atomic.Bool
	// idle is the bytes of slabs that nothing has touched.
	idle atomic.Int64
	// sink takes the writes that are lost.
	sink     []byte
	makeSink sync.Once
}

// NewBudget returns a budget of limit bytes of device memory, or nil for 0.
func NewBudget(limit int) *Budget {
	if limit == 0 {
		return nil
	}
	return &Budget{limit: int64(limit)}
}

// MachineBudget returns a budget that lasts for as long as the machine has room for the process.
func MachineBudget() *Budget { return new(Budget) }

func (u *Budget) followsMachine() bool { return u != nil && u.limit == 0 }

// NewBlock is [NewDevice] for memory that counts against the budget once it is touched.
func (u *Budget) NewBlock(size int) *Block { return &Block{size: size, budget: u} }

// make returns n new bytes, or nil if they are the machine's to give and it has no room.
func (u *Budget) make(n int) []byte {
	if u.followsMachine() {
		return machine.Make(n)
	}
	return make([]byte, n)
}

// makeAligned counts on Go to align an object whose size is a multiple of 64 well enough for any access.
func (u *Budget) makeAligned(n int) []byte {
	if data := u.make((n + 63) &^ 63); data != nil {
		return data[:n]
	}
	return nil
}

// fits reports whether there is room for a slab of size bytes, of which n are about to be written. The
// process holds the rest too, so that is bounded over all slabs, or it would crowd out what is touched.
func (u *Budget) fits(size, n int) bool {
	const mostIdle, sharesOfMachine = 128 << 20, 8
	if u == nil {
		return true
	}
	idle := u.idle.Load()
	if n < size && idle+int64(size-n) > int64(min(mostIdle, machine.Size()/sharesOfMachine)) {
		return false
	}
	return u.followsMachine() && !u.Exceeded() || u.used.Load()+idle+int64(size) <= u.limit
}

// setIdle needs b.mu.
func (b *Block) setIdle(n int) {
	if b.budget != nil {
		b.budget.idle.Add(int64(n - b.idle))
	}
	b.idle = n
}

// take returns the data for a chunk of n bytes, from the start of a slab unless that is empty, or else the sink.
func (u *Budget) take(n int, slab []byte) (data []byte, ok bool) {
	if u == nil || u.used.Add(int64(n)) <= u.limit || u.followsMachine() && !u.Exceeded() {
		if data = slab; len(slab) == 0 {
			data = u.makeAligned(n)
		} else if u.followsMachine() && !u.Spend(n) { // the system gives a slab its pages only now
			data = nil
		}
		if data != nil {
			return data[:n], true
		}
	}
	return u.refuse(n), false
}

// charge is take for n bytes that are not Go's. If it fails, the caller calls refuse.
func (u *Budget) charge(n int) bool {
	return u == nil || u.used.Add(int64(n)) <= u.limit || u.followsMachine() && u.Spend(n)
}

// refuse takes a charge back, and returns the sink.
func (u *Budget) refuse(n int) []byte {
	u.used.Add(-int64(n))
	u.exceeded.Store(true)
	u.makeSink.Do(func() { u.sink = make([]byte, chunkSize) })
	return u.sink[:n]
}

// Spend announces some n bytes that are not device memory, such as the checks' records,
// which only the machine bounds. It reports whether the budget still holds.
func (u *Budget) Spend(n int) bool {
	if u.followsMachine() && !u.Exceeded() && !machine.Grow(n) {
		u.exceeded.Store(true)
	}
	return !u.Exceeded()
}

// Exceeded reports whether memory was refused since the last Acknowledge.
func (u *Budget) Exceeded() bool { return u != nil && u.exceeded.Load() }

// Acknowledge is Exceeded, which it then makes false.
func (u *Budget) Acknowledge() bool { return u.Exceeded() && u.exceeded.Swap(false) }

// refund needs b.mu.
func (b *Block) refund() {
	if b.setIdle(0); b.budget == nil {
		return
	}
	for _, c := range b.chunks {
		b.budget.used.Add(-int64(len(c.data)))
	}
}

// Release takes a block that was freed off its budget. Work that still has it keeps its bytes, unless they were shared.
func (b *Block) Release() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.setIdle(0); !b.budget.followsMachine() {
		b.refund()
		b.budget = nil
	}
	b.unshare()
}

// Reset makes device memory new again: poisoned, and costing nothing.
func (b *Block) Reset() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refund()
	for i := range b.chunks {
		b.chunks[i].recall()
	}
	b.unshare()
	b.chunks, b.slab, b.backed, b.placed = nil, nil, 0, false
}

// NewScratch returns host memory for the simulator's own use, or nil if the machine has no room for it.
func (u *Budget) NewScratch(size int) *Block {
	if mem := u.make(size); mem != nil {
		return Wrap(mem)
	}
	return nil
}
