package allocator

import (
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/mempool"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

// Submit queues a command on a stream, as op.
type Submit func(op *exec.Op, cmd command.Command) error

// Alloc returns memory whose life op begins. The stream s is on the device dev.
func (p *Pool) Alloc(bytes int, op *exec.Op, dev *Device, s *exec.Stream, submit Submit) (ptr cu.DevicePtr, err error) {
	if err := p.Account.Grow(p, bytes, s); err != nil {
		return 0, err
	}
	var a *Allocation
	if p.Device != nil {
		a, err = p.Device.newMemory(vm.Pooled, bytes)
	} else {
		a, err = dev.NewHostMemory(vm.Pooled, bytes)
	}
	if err == nil {
		err = submit(op, command.Alloc{Region: &a.Region})
	}
	if err != nil {
		return 0, err
	}
	a.allocatedBy = op
	p.adopt(a)
	return a.Addr, nil
}

// adopt tracks an allocation of the pool.
func (p *Pool) adopt(a *Allocation) {
	a.Pool, a.Grants, a.Managed = p, p.grants, p.Kind.Managed
	a.Track(nil)
	p.live[a.ID] = a
	if !a.borrowed() {
		p.Account.Use(a.Size)
	}
}

// FreeOn frees a in the order of s, as op.
func (a *Allocation) FreeOn(op *exec.Op, s *exec.Stream, submit Submit) error {
	if a.OfGraph != nil {
		return a.OfGraph.freeOn(op, submit)
	}
	var cmd command.FreeOne
	if !a.IsAlias() {
		cmd.Region = &a.Region
	}
	if err := submit(op, cmd); err != nil {
		return err
	}
	op.OnEnd(func() { a.linger(op.Site) })
	if a.beginFree(); a.Pool != nil && !a.borrowed() {
		a.Pool.Account.Await(mempool.Free{Op: op, Stream: s, Bytes: a.Size})
	}
	return nil
}

// FreeNow frees the memory of a pool or a graph from the host. As on a card, it waits for no work.
func (a *Allocation) FreeNow(call string) error {
	if a.OfGraph != nil {
		return a.OfGraph.freeNow(call)
	}
	m := a.Device.all.Machine
	if a.beginFree(); !a.IsAlias() {
		// Only its accesses need be done, and allocating it is none.
		m.HostAccess(call, effect.Free, &a.Region, a.allocatedBy)
	}
	if a.linger(m.Here()); a.Pool.closed {
		a.Pool.retire()
	}
	return nil
}

// beginFree is what a call that frees a does at once.
func (a *Allocation) beginFree() {
	a.freeing = true
	a.endArenas()
	if a.Owner != nil {
		delete(a.Owner.memory, a)
	}
	if a.Pool != nil {
		if delete(a.Pool.live, a.ID); !a.borrowed() {
			a.Pool.Account.Use(-a.Size)
		}
	}
}

// maxLingering bounds the freed allocations that keep their address.
const maxLingering = 4096

// linger frees a, but lets a kernel that still uses it find it, as on a card, so that
// the checks can say whether that is a race or a use after the free.
func (a *Allocation) linger(at site.Site) {
	m := a.Device.all
	m.MarkFreed(&a.Region, at)
	a.disinherit()
	switch a.allocatedBy = nil; {
	case a.IsAlias():
		a.unplace()
	case a.Host:
		a.unplace()
		m.Checker.Quarantine(&a.Region)
	default:
		a.Block.Reset()
		check.Define(&a.Region) // which drops its bits: any use is reported anyway
		if len(m.lingering) == maxLingering {
			m.lingering[0].unplace()
			m.lingering[0], m.lingering = nil, m.lingering[1:]
		}
		m.lingering = append(m.lingering, a)
	}
}

// resetLingering gives back what work has touched of memory that was already freed.
func (m *Allocator) resetLingering() {
	for _, a := range m.lingering {
		m.Machine.Sched.Claim(&a.Region)
		a.Block.Reset()
	}
}
