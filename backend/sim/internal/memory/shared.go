package memory

import "github.com/cutwin/cutwin/backend/sim/internal/machine"

// Backing is bytes that other processes have too. They stay readable for as long as it can be reached.
type Backing interface {
	Bytes() []byte
	Close()
}

// mostPoisoned is the size up to which a block that is shared keeps its poison where nothing has
// written. That takes real memory, so a larger one reads as zeros there.
const mostPoisoned = 64 << 20

// NewShared returns device memory whose bytes another process has made.
func (u *Budget) NewShared(with Backing) *Block {
	return &Block{size: len(with.Bytes()), budget: u, backing: with, shared: with.Bytes()}
}

// Share moves the bytes of device memory that nothing is using into zeros of its size.
func (b *Block) Share(with Backing) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refund()
	b.backing, b.shared, b.slab, b.placed = with, with.Bytes(), nil, true
	for i := range (b.size + chunkSize - 1) / chunkSize {
		c := b.chunk(i)
		old := c.data
		c.recall()
		if c.data = nil; old == nil && (c.word == 0 || c.word == Poison && b.size > mostPoisoned) {
			continue
		}
		if data := b.backShared(i); old != nil {
			copy(data, old)
		} else {
			repeat(data, c.word)
		}
	}
}

// backShared charges the budget for chunk i, when this process first uses it. It needs b.mu.
func (b *Block) backShared(i int) []byte {
	c, n := b.chunk(i), b.chunkLen(i)
	if c.data == nil {
		if !b.budget.charge(n) {
			return b.budget.refuse(n)
		}
		machine.Share(n)
		c.data = b.shared[i*chunkSize:][:n:n]
	}
	return c.data
}

// unshare needs b.mu.
func (b *Block) unshare() {
	if b.shared != nil {
		for _, c := range b.chunks {
			machine.Share(-len(c.data))
		}
		b.backing.Close()
		b.shared, b.chunks = nil, nil
	}
}

// Foreign reports whether another process may use some of the block, or once could.
func (b *Block) Foreign() bool { return b.backing != nil || b.parts != nil && b.foreignPart() }

func (b *Block) foreignPart() bool {
	for _, p := range b.parts {
		if p.block.Foreign() {
			return true
		}
	}
	return false
}

// WrapShared is [Wrap] for words that other processes store to.
func WrapShared(with Backing) *Block {
	b := Wrap(with.Bytes())
	b.backing = with
	return b
}
