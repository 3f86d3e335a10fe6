package exec

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/sched"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/hostfunc"
)

// StandIn is the command of Go code that stands in for device work.
type StandIn func(*Memory) error

// Declare implements [command.Command]. Its effects are known only as it runs.
func (StandIn) Declare(*effect.Batch) {}

// Doing implements [command.Command].
func (StandIn) Doing() string { return "runs a Go function that has not returned" }

// Memory is a stand-in's view of the device. Its methods take the lock.
type Memory struct {
	op       *Op
	meter    *effect.Meter
	batch    effect.Batch
	lastRead effect.Span
	ended    bool
}

func (op *Op) standIn(run StandIn) sched.Outcome {
	mem := &Memory{op: op, meter: op.heavy().meter}
	if op.Notes != nil {
		op.Notes.Tails = nil // it has no trigger
	}
	op.in.Machine.emit(&mem.batch, &op.Actor, effect.Done) // the epoch that its accesses share
	abort := func(why string) {
		mem.locked(func() { op.in.fail(cu.ErrLaunchFailed, "%v: it %s", op, why) })
	}
	return sched.Outcome{State: sched.Calling, Call: func() {
		defer mem.locked(func() {
			if mem.ended = true; mem.meter != nil {
				mem.meter.Complete = op.in.Sticky == nil
			}
		})
		hostfunc.Guard(func() {
			if err := run(mem); err != nil {
				abort("failed: " + err.Error())
			}
		}, abort)
	}}
}

func (mem *Memory) locked(body func()) {
	s := mem.op.in.Machine.Sched
	s.Lock()
	defer s.Unlock()
	body()
	s.HandOff()
}

// do is the frame of an access. mem may be nil.
func (mem *Memory) do(name string, body func(m *Machine)) (err error) {
	if mem == nil {
		return apierr.WithOp(name, apierr.New(cu.ErrInvalidHandle, "the Memory did not come from the simulator"))
	}
	mem.locked(func() {
		c := mem.op.in
		if err = c.Failure(); mem.ended {
			err = apierr.New(cu.ErrInvalidHandle, "the function that got this Memory has returned")
		}
		if err == nil {
			c.Machine.Sched.Observe()
			body(c.Machine)
			c.Machine.Budget.Spend(stepBytes)
			c.CheckBudget(mem.op)
			err = c.Sticky
		}
	})
	return apierr.WithOp(name, err)
}

func (mem *Memory) note(r *effect.Region, access effect.AccessKind, lo, hi int, used bool) {
	if used {
		mem.batch.Add(effect.Use, effect.Line(r, lo, hi-lo))
	}
	mem.batch.Add(effect.ThreadAccess, effect.Line(r, lo, hi-lo)).Access = access
}

func (mem *Memory) emit(stage effect.Stage) {
	mem.batch.Continues = true
	mem.op.in.Machine.emit(&mem.batch, &mem.op.Actor, stage)
}

// Move reads or writes the memory at ptr, which must be aligned to align. Errors call it by name.
func (mem *Memory) Move(name string, ptr cu.DevicePtr, raw []byte, align int, write bool) error {
	return mem.do(name, func(m *Machine) {
		for op := mem.op; len(raw) > 0 && op.in.Sticky == nil; {
			n := len(raw)
			p, ok := m.Space.Find(ptr)
			if ok && p.Kind == vm.Mapped {
				n = min(n, p.Size-p.Offset)
			}
			switch {
			case !ok || n > p.Size-p.Offset || op.in.Permits(p, write) != nil:
				op.fault(&mem.batch, cu.ErrIllegalAddress, op.badAccess(ptr, n, write, false))
			case ptr%cu.DevicePtr(align) != 0:
				op.fault(&mem.batch, cu.ErrMisalignedAddress, op.badAccess(ptr, align, write, true))
			default:
				if mem.move(p, raw[:n], write); mem.meter != nil {
					mem.meter.Add(uint64(ptr), n, 1)
				}
			}
			ptr, raw = ptr.Add(n), raw[n:]
		}
	})
}

// move is a transfer, as a download or an upload is. Go code has no fence to show and no loop,
// so its stores count as fenced, and it may be polling if it reads one word or the same bytes again.
func (mem *Memory) move(p vm.Place, raw []byte, write bool) {
	m, b, span := mem.op.in.Machine, &mem.batch, effect.Line(&p.Region, p.Offset, len(raw))
	m.Sched.Claim(&p.Region)
	if m.Need(&span); write {
		if p.Exposed() {
			m.glimpse(&mem.op.Clock)
		}
		b.Add(effect.Write, span)
		mem.emit(effect.Starting)
		memory.Copy(p.Block, p.Offset, memory.Wrap(raw), 0, len(raw))
		b.Add(effect.Write, span)
		b.Fence = effect.SystemFence
	} else {
		memory.Copy(memory.Wrap(raw), 0, p.Block, p.Offset, len(raw))
		b.Add(effect.Use, span)
		b.Add(effect.Read, span)
		b.StandIn, b.Spun, mem.lastRead = true, span == mem.lastRead, span
	}
	mem.emit(effect.Done)
}

// Sample has use read the texture with that number.
func (mem *Memory) Sample(name string, number uint64, use func(*texture.Texture) error) error {
	return useImage(mem, name, "texture", number, textureOf, use)
}

// OnSurface has use access the surface with that number. An error of use is a fault.
func (mem *Memory) OnSurface(name string, number uint64, use func(*texture.Surface) error) error {
	return useImage(mem, name, "surface", number, surfaceOf, use)
}

func useImage[T unit[T]](mem *Memory, name, kind string, number uint64, unitOf func(*Image) T, use func(T) error) error {
	return mem.do(name, func(m *Machine) {
		var none T
		op := mem.op
		im, fault := op.image(number)
		if fault != nil {
			op.tell(&mem.batch, *fault)
			op.in.Poison(apierr.New(cu.ErrIllegalAddress, "%#x is not a %s object; %v", number, kind, op))
		}
		if im == nil || unitOf(im) == none {
			op.in.fail(cu.ErrIllegalAddress, "%#x is not a %s object; %v", number, kind, op)
			return
		}
		im.each(m.Sched.Claim)
		im.each(m.needAll)
		if im.Life.Freed == nil {
			mem.note(&im.Life, effect.Load, 0, 1, false)
		} else if late := im.late(); late != nil {
			op.tell(&mem.batch, *late)
		}
		v := unitOf(im)
		if watch := im.watcher(mem.note, mem.meter); watch != nil {
			v = v.Watched(watch)
		}
		err := use(v)
		if mem.emit(effect.Done); err != nil {
			op.in.fail(cu.Code(err), "%s; %v", apierr.Detail(err), op)
		}
	})
}
