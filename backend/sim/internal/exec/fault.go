package exec

import (
	"os"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
)

var faultCodes = [...]cu.Result{
	watch.IllegalAddress: cu.ErrIllegalAddress, watch.MisalignedAddress: cu.ErrMisalignedAddress,
	watch.InvalidAddressSpace: cu.ErrInvalidAddressSpace, watch.Trap: cu.ErrLaunchFailed, watch.Assert: cu.ErrAssert,
	watch.StackOverflow: cu.ErrHardwareStackError, watch.IllegalInstruction: cu.ErrIllegalInstruction,
	watch.InvalidPC: cu.ErrInvalidPC, watch.StepLimit: cu.ErrLaunchTimeout, watch.Deadlock: cu.ErrLaunchTimeout,
}

// tell gives the sink a fault, in a batch that is empty.
func (op *Op) tell(b *effect.Batch, f effect.Fault) {
	b.Continues, b.Faults = true, []effect.Fault{f}
	op.in.Machine.emit(b, &op.Actor, effect.Done)
}

// fault is tell for a fault that ends the context.
func (op *Op) fault(b *effect.Batch, code cu.Result, f effect.Fault) {
	op.tell(b, f)
	if f.At == nil {
		op.in.Poison(apierr.New(code, "%v; %v", f.What, op))
	} else {
		op.in.Poison(apierr.New(code, "%v; %v, in %v", f.What, op, f.At.Describe()))
	}
}

// stop ends the context with what has stopped a kernel.
func (k *kernel) stop(f *watch.Fault) {
	op, a := k.op, f.Access
	fault := effect.Fault{What: effect.Textf("%v", f.Kind)}
	if a != nil {
		fault.What = fault.What.Addf(": %v", a)
	}
	if f.Detail != "" {
		fault.What = fault.What.Addf(": %s", f.Detail)
	}
	if a != nil && a.Space == syntax.Shared {
		if name, offset, size := k.SharedAt(a.Address); name != nil {
			fault.What = fault.What.Addf("; the address is offset %d of %v, which has %s", offset, name, effect.Count(size, "byte"))
		}
	}
	switch misaligned := f.Kind == watch.MisalignedAddress; {
	case a != nil && (misaligned || f.Kind == watch.IllegalAddress) && (a.Space == syntax.Global || a.Space == syntax.Const || a.Space == syntax.Generic):
		fault = op.badAccess(cu.DevicePtr(a.Address), a.Size, a.Write, misaligned)
	case a != nil && f.Kind == watch.IllegalAddress:
		fault.Cause = effect.OutOfBounds
	case misaligned:
		fault.Cause = effect.Misaligned
	case f.Starves:
		fault.Cause, fault.What, fault.Copy = effect.StarvedBarrier, effect.Textf("%s, so it never ends", f.Detail), f.Copy
	case f.Kind == watch.Deadlock:
		fault.Cause = effect.StuckBarrier
	default:
		if f.Kind == watch.StepLimit {
			fault.What = fault.What.Addf(" (see sim.WithStepLimit)")
		}
		if len(f.Output) > 0 {
			_, _ = os.Stderr.Write(f.Output) // the error repeats it
		}
		op.in.fail(faultCodes[f.Kind], "%v; %v, in %v", fault.What, op, f.Describe())
		return
	}
	fault.At = &f.Location
	op.fault(k.batch, faultCodes[f.Kind], fault)
}

// badAccess says what is wrong with an access to device memory that faults.
func (op *Op) badAccess(ptr cu.DevicePtr, size int, write, misaligned bool) effect.Fault {
	space, what := op.in.Machine.Space, "a read of "+effect.Count(size, "byte")
	if write {
		what = "a write of " + effect.Count(size, "byte")
	}
	r, offset := space.Nearest(ptr)
	unmapped, isUnmapped := space.Unmapped(ptr)
	var refusal error
	if p, live := space.Find(ptr); live {
		r, offset, isUnmapped, refusal = &p.Region, p.Offset, false, op.in.Permits(p, write)
	}
	f := effect.Fault{Verb: effect.Verb(write), Region: r}
	switch {
	case misaligned && r != nil:
		f.Cause, f.What = effect.Misaligned, effect.Textf("%s at %v is not aligned", what, r.Place(offset))
	case misaligned:
		f.Cause, f.What = effect.Misaligned, effect.Textf("%s at %v is not aligned", what, ptr)
	case isUnmapped:
		f.Cause, f.What, f.Region = effect.UnmappedAddress, effect.Textf("%s at %v", what, unmapped), nil
	case r == nil:
		near, where := space.Around(ptr)
		f.Cause, f.What, f.Region = effect.WildAddress, effect.Textf("%s at %v is in neither device memory nor pinned memory%v", what, ptr, where), near
	case r.Freed != nil:
		f.Cause, f.What = effect.FreedAddress, effect.Textf("%s at offset %d of %v, which was freed", what, offset, r.Name)
	case refusal != nil:
		why, _ := vm.Why(refusal)
		f.Cause, f.What = effect.NoAccess, effect.Textf("%s is refused: %v", what, why)
	default:
		f.Cause, f.What = effect.OutOfBounds, effect.Textf("%s at %v is outside it", what, r.Place(offset))
	}
	return f
}
