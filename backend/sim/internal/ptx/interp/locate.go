package interp

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

func (b *block) locate(fn *function, o *op, lane int) effect.Location {
	c := effect.Cluster{Kernel: b.run.kernel.Name, Threads: b.run.launch.Block}
	at := watch.Describe(fn.Function, o.Op)
	return c.Locate(&at, b.id, lane)
}

// fault returns a fault of one lane of the running group.
func (b *block) fault(kind watch.FaultKind, at *op, lane int, format string, args ...any) *watch.Fault {
	return &watch.Fault{Kind: kind, Location: b.locate(b.frame.fn, at, lane), Detail: fmt.Sprintf(format, args...)}
}
