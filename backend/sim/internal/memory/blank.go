package memory

import (
	"sync"
	"sync/atomic"
	"weak"
)

// A chunk that holds one repeated word is read from a blank, which all such chunks share.

// minBlank is the size below which a chunk is cheaper to back than a blank is to make.
const minBlank = 16 << 10

// blanks holds the latest blanks, for as long as something reads them.
var blanks struct {
	sync.Mutex
	all [8]struct {
		word uint32
		data weak.Pointer[[chunkSize]byte]
	}
	next int
}

// blank returns nil if the machine has no room for it.
func (u *Budget) blank(word uint32) []byte {
	blanks.Lock()
	defer blanks.Unlock()
	for _, b := range &blanks.all {
		if b.word == word {
			if data := b.data.Value(); data != nil {
				return data[:]
			}
		}
	}
	data := u.make(chunkSize)
	if data != nil {
		repeat(data, word)
		b := &blanks.all[blanks.next]
		b.word, b.data = word, weak.Make((*[chunkSize]byte)(data))
		blanks.next = (blanks.next + 1) % len(blanks.all)
	}
	return data
}

// ReadSpan is [Block.Span] for a reader, to whom untouched memory costs nothing. If stale
// is not nil, data only stands in for the memory, until stale becomes true.
func (b *Block) ReadSpan(off int) (start int, data []byte, stale *atomic.Bool) {
	if b.flat == nil {
		home, at := b.home(off)
		if data, stale = home.lend(at / chunkSize); data != nil {
			return off &^ (chunkSize - 1), data, stale
		}
	}
	start, data = b.Span(off)
	return start, data, nil
}

// lend returns what can be read for chunk i, or nil if that must be backed.
func (b *Block) lend(i int) (data []byte, stale *atomic.Bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	c, n := b.chunk(i), b.chunkLen(i)
	if c.data != nil || n < minBlank || b.shared != nil || b.budget.Exceeded() {
		return c.data, nil
	}
	if data = b.budget.blank(c.word); data == nil {
		return nil, nil
	}
	if c.stale == nil {
		c.stale = new(atomic.Bool)
	}
	return data[:n], c.stale
}

// recall tells those who read a blank for the chunk that it is about to change.
func (c *chunk) recall() {
	if c.stale != nil {
		c.stale.Store(true)
		c.stale = nil
	}
}
