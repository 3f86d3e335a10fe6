package interp

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

func (b *block) locate(fn *function, o *op, lane int) effect.Location {
	at := watch.Describe(fn.Function, o.Op)
	return b.cluster.locate(&at, b.rank, lane)
}

func (c *cluster) locate(at *effect.Instruction, rank, lane int) effect.Location {
	about := effect.Cluster{Kernel: c.run.kernel.Name, Tiling: c.run.layout.Tiling}
	return about.Locate(at, c.blocks[rank].id, lane)
}

// fault returns a fault of one lane of the running group.
func (b *block) fault(kind watch.FaultKind, at *op, lane int, format string, args ...any) *watch.Fault {
	return &watch.Fault{Kind: kind, Location: b.locate(b.frame.fn, at, lane), Detail: fmt.Sprintf(format, args...)}
}
