package allocator

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
)

// Variables is the memory of a loaded program's variables.
type Variables struct {
	Instance *ir.Instance
	// All follows the program's order. A library has nil for those that are not managed.
	All []*Allocation
	own []*Allocation
}

// Release frees those that are not shared.
func (vs *Variables) Release() {
	for _, a := range vs.own {
		a.Release()
	}
	vs.All, vs.own = nil, nil
}

// Load gives the variables of p their memory and their first values, but for the managed ones
// that shared has by name. With no owner it makes only the managed ones, for a library.
func (m *Allocator) Load(p *ir.Program, owner *Owner, shared map[string]*Allocation) (vs Variables, err error) {
	vs.All = make([]*Allocation, len(p.Variables))
	addresses := make([]uint64, len(p.Variables))
	var fresh []int
	for i, v := range p.Variables {
		switch {
		case v.Managed && shared[v.Name] != nil:
			vs.All[i] = shared[v.Name]
		case !v.Managed && owner == nil:
			continue
		default:
			if vs.All[i], err = m.newVariable(owner, v); err != nil {
				vs.Release()
				return vs, apierr.Within(err, "variable %q", v.Name)
			}
			vs.own, fresh = append(vs.own, vs.All[i]), append(fresh, i)
		}
		addresses[i] = uint64(vs.All[i].Addr)
	}
	if vs.Instance, err = p.Load(addresses); err != nil {
		vs.Release()
		return vs, err
	}
	for _, i := range fresh {
		a, first := vs.All[i], vs.Instance.InitialBytes(i)
		a.Block.Fill(0, a.Size, 0)
		memory.Copy(a.Block, 0, memory.Wrap(first), 0, len(first))
		check.Define(&a.Region)
	}
	return vs, nil
}

func (m *Allocator) newVariable(owner *Owner, v *ir.Variable) (a *Allocation, err error) {
	size, dev := max(int(v.Size), 1), m.devices[0]
	if owner != nil {
		dev = owner.device
	}
	if !v.Managed {
		a, err = owner.Alloc(vm.Variable, size)
	} else if a, err = dev.NewHostMemory(vm.Managed, size); err == nil {
		a.Track(owner)
	}
	if err == nil {
		a.Label.Set(v.Name)
		a.symbol = true
	}
	return a, err
}
