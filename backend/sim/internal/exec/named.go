package exec

import (
	"encoding/binary"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// namedBytes is how far beyond a pointer a flag is looked for.
const namedBytes = 64

// tellNamed tells the sink of the host memory that a launch's arguments and managed variables
// point to, so that it can see whether the CPU stores there before the kernel reads.
func (op *Op) tellNamed(cmd *command.Launch) {
	m := op.in.Machine
	name := func(addr uint64) {
		if p, ok := m.Space.Find(cu.DevicePtr(addr)); ok && p.Host {
			m.batch.Add(effect.ThreadAccess, effect.Line(&p.Region, p.Offset, min(namedBytes, p.Size-p.Offset)))
		}
	}
	for rest := cmd.Params; len(rest) >= 8; rest = rest[8:] {
		name(binary.LittleEndian.Uint64(rest))
	}
	if !cmd.Kernel.StandIn {
		for _, v := range cmd.Kernel.PTX.Plan().Managed {
			name(cmd.Instance.Address(v.Symbol) + v.Bits)
		}
	}
	if len(m.batch.Effects) > 0 {
		m.emit(&m.batch, &op.Actor, effect.Submitted)
	}
}
