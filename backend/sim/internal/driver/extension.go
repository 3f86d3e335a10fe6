package driver

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// extension implements [simext.Extension].
type extension struct{ drv *driver }

func (x extension) stream(op string, arg cu.Stream) (*stream, error) {
	s, err := unwrap[*stream](arg, "stream")
	return s, apierr.WithOp(op, err)
}

func ownSide(s simext.Side) side {
	if s.Array != nil {
		return sideOf(*s.Array)
	}
	return side{Volume: s.Volume, pageable: s.Pageable, lent: s.Lent, peer: s.Peer, unified: s.Unified}
}

func (x extension) Copy(op string, s cu.Stream, dst, src simext.Side, size cu.Extent) error {
	own, err := x.stream(op, s)
	if err != nil {
		return err
	}
	return own.copyAsync(own.newOp(op), ownSide(dst), ownSide(src), size)
}

func (x extension) NotePlain(s cu.Stream, ptrs ...cu.DevicePtr) error {
	own, err := unwrap[*stream](s, "stream")
	if err != nil {
		return err
	}
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	for _, ptr := range ptrs {
		if p, ok := x.drv.mem.Find(ptr); ok && own.Last != nil && own.captured == nil {
			p.Plain = append(slices.DeleteFunc(p.Plain, func(op *exec.Op) bool { return op.Owner == own.Last.Owner }), own.Last)
		}
	}
	return nil
}

func (x extension) AddCallback(s cu.Stream, f func(sticky error)) error {
	const name = "cuStreamAddCallback"
	own, err := x.stream(name, s)
	if err != nil {
		return err
	}
	op := own.newOp(name)
	op.Always = true
	return own.hostFunc(op, func() {
		x.drv.Sched.Lock()
		sticky := own.core.Failure()
		x.drv.returned(own.core, sticky)
		x.drv.Sched.Unlock()
		f(sticky)
	}, simext.Callback{})
}

func (x extension) Poison(gpu cu.Context, sticky error) {
	if c, err := unwrap[*gpuContext](gpu, "context"); err == nil {
		x.drv.Sched.Lock()
		defer x.drv.leave()
		c.core.Poison(sticky)
	}
}

func (x extension) Sweep(gpu cu.Context) {
	if c, err := unwrap[*gpuContext](gpu, "context"); err == nil {
		x.drv.Sched.Lock()
		defer x.drv.Sched.Unlock()
		c.core.swept = true
	}
}

func (x extension) Find(ptr cu.DevicePtr) (simext.Allocation, bool) {
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	p, ok := x.drv.mem.Find(ptr)
	if !ok {
		return simext.Allocation{}, false
	}
	a := simext.Allocation{PointerInfo: p.Info(), HostFlags: p.HostFlags, Own: cu.Range{Ptr: p.Addr, Bytes: p.Size}, Exportable: p.Kind == vm.Device}
	switch {
	case p.Mapping != nil:
		a.Shareable = p.Mapping.Physical.Config.Shareable
	case p.Pool != nil && !p.Pool.Name.(*pool).closed:
		a.Pool, a.Shareable = p.Pool.Name.(*pool), p.Pool.Shareable
	}
	if p.Owner != nil {
		a.Owner = p.Owner.Handle
	}
	return a, true
}

func (x extension) Explain(ptr cu.DevicePtr) string {
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	return x.drv.Space.Explain(ptr)
}

func (x extension) MayBePageable(ptr cu.DevicePtr) bool {
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	freed, _ := x.drv.Space.FindFreed(ptr)
	return ptr >= 4096 && !memory.IsDeviceAddr(uint64(ptr)) && freed == nil
}

func (x extension) NameCalls(current func() (name string, number uint64, stack simext.Stack)) {
	x.drv.Caller = func() site.Call {
		name, number, stack := current()
		return site.Call{Name: name, Number: number, Stack: stack}
	}
}

func (x extension) Unattended() { x.drv.waits.Unattended = true }

func (x extension) CheckFreed() {
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	x.drv.Sched.Observe()
	x.drv.checker.CheckFreed()
}

func (x extension) NoteRepeats(f func(first, again string, labels []string)) {
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	x.drv.checker.Log.Repeat = func(first string, again *report.Finding) { f(first, again.String(), again.Labels()) }
}

// Exit runs and judges what a C program leaves behind.
func (x extension) Exit() {
	d := x.drv
	d.Sched.Lock()
	defer d.Sched.Unlock()
	d.Exiting = true
	d.waits.Exit()
	d.Coverage.Flush()
	d.checker.Finish()
	end, leaks := "the last context", d.contextlessLeaks()
	for _, c := range d.contexts {
		end = check.EndOfProgram
		c.reportUntold()
		c.windows.Finish()
		if c.Sticky == nil && len(c.Group.Tails()) == 0 {
			leaks = append(leaks, slices.DeleteFunc(c.leaks(), func(l check.Leak) bool { return l.Bytes == 0 })...)
		}
	}
	d.checker.Leaks(end, leaks)
}
