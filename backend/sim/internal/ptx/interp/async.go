package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/space"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// asyncCopy completes at once, which is one of the orders that PTX allows.
type asyncCopy ir.AsyncCopy

func (x asyncCopy) exec(b *block, o *op) error {
	read, write := space.Plain(syntax.Global, x.Size, false), space.Plain(syntax.Shared, x.Size, true)
	write.Async = true
	for w := b.Lo; w < b.Hi; w++ {
		c := b.worker.newCopy()
		for m := b.active[w]; m != 0; m &= m - 1 {
			lane := w*warpSize + lowest(m)
			c.add(&write, lowest(m), b.addressAt(o, lane), x.Size)
			row, n := c.row(lowest(m)), min(b.lane(&b.regs[o.Src[2]], lane), uint64(x.Size))
			clear(row)
			if err := b.copyBytes(read, o, lane, b.lane(&b.regs[o.Src[1]], lane)+x.FromOffset, row[:n]); err != nil {
				return err
			}
		}
		if err := b.finishCopy(c, o, w); err != nil {
			return err
		}
	}
	return nil
}

// commitCopies is cp.async.commit_group.
func commitCopies(b *block, _ *op) error {
	if b.sink != nil {
		b.sink.CommitCopies(b.threads())
	}
	return nil
}

type awaitCopies ir.AwaitCopies

func (n awaitCopies) exec(b *block, _ *op) error {
	if b.sink != nil {
		b.sink.AwaitCopies(b.threads(), int(n))
	}
	return nil
}
