package exec

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/internal/cxx"
)

// SharedAt implements [effect.Addresses].
func (k *kernel) SharedAt(addr uint64) (name effect.Subject, offset, size int) {
	v, offset, ok := k.cmd.Kernel.PTX.Plan().SharedAt(addr, k.op.in.Card.Capability())
	if !ok {
		return nil, 0, 0
	}
	kind, label := "shared variable", cxx.Unqualified(v.Name)
	if v.Dynamic {
		kind, v.Size = "dynamic shared variable", k.cmd.Shared
	}
	return effect.Textf("%s %q", kind, label).About(label), offset, v.Size
}
