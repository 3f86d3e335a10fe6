package exec

import (
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/cu"
)

// Arenas hears of each command that is held to the pieces of a program's own allocators.
type Arenas interface {
	// Submit takes a kernel's parameters too. It may return a function for when the command has ended.
	Submit(a *effect.Actor, params []byte) (end func())
}

func (m *Machine) tellArenas(op *Op) {
	var params []byte
	switch cmd := op.cmd.(type) {
	case command.Discard: // which is what an allocator does to memory that is free
		return
	case *command.Launch:
		params = cmd.Params
	}
	if end := m.Arenas.Submit(&op.Actor, params); end != nil {
		op.OnEnd(end)
	}
}

// Then calls f with the clock of all of p, once that has ended. It is no operation, so no program can tell.
func (p Point) Then(f func(hb.Clock)) {
	clock, left := p.done, len(p.ops)+1
	arrive := func(c *hb.Clock) {
		clock.Join(c)
		if left--; left == 0 {
			f(clock)
		}
	}
	for _, op := range p.ops {
		switch {
		case op == nil:
			left--
		case op.cmd == nil:
			arrive(&op.Clock)
		default:
			op.OnEnd(func() { arrive(&op.Clock) })
		}
	}
	arrive(new(hb.Clock))
}

// Values is which bytes have a value, by address.
type Values struct{ *Machine }

func (v Values) each(lo, hi cu.DevicePtr, f func(r *effect.Region, lo, hi int)) {
	for _, a := range v.Space.Within(lo, int(hi-lo)) {
		f(&a.Region, int(max(lo, a.Addr)-a.Addr), min(a.Size, int(hi-a.Addr)))
	}
}

// Claim takes [lo, hi) from the slice that is out, if that has it.
func (v Values) Claim(lo, hi cu.DevicePtr) {
	v.each(lo, hi, func(r *effect.Region, _, _ int) { v.Sched.Claim(r) })
}

// Define gives [lo, hi) a value.
func (v Values) Define(lo, hi cu.DevicePtr) {
	v.each(lo, hi, func(r *effect.Region, lo, hi int) {
		if r.Watched() {
			r.Shadow.Initialized().Add(lo, hi)
		}
	})
}

// Undefine takes it away, unless the CPU or another process could give it another unseen.
func (v Values) Undefine(lo, hi cu.DevicePtr) {
	v.each(lo, hi, func(r *effect.Region, lo, hi int) {
		if r.Watched() && !r.Exposed() {
			r.Shadow.Undefine(lo, hi)
		}
	})
}
