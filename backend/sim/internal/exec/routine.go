package exec

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// Routine is the command of a library's call that the simulator does itself. Unlike a
// user's stand-in it is sure to end, and its accesses are as plain as a kernel's.
type Routine func(simext.Memory) error

// Declare implements [command.Command]. Its effects are known only as it runs.
func (Routine) Declare(*effect.Batch) {}

// Doing implements [command.Command].
func (Routine) Doing() string { return "runs a library's routine" }

// lockedBytes is the most that a routine moves while it has the lock.
const lockedBytes = 1 << 20

// Read implements [simext.Memory].
func (mem *Memory) Read(dst []byte, from simext.Rows, used bool) error {
	return mem.eachBox(from, dst, false, func(p vm.Place, span effect.Span, raw []byte) {
		for y := range span.Height {
			memory.Copy(memory.Wrap(raw), y*span.Width, p.Block, span.At(y, 0), span.Width)
		}
		if used && p.Watched() {
			mem.noteUnwritten(span, from.Element)
		}
		mem.batch.Add(effect.ThreadAccess, span).Access = effect.Load
	})
}

// noteUnwritten tells of the first run of elements in a span that have no value.
func (mem *Memory) noteUnwritten(span effect.Span, element int) {
	written := span.Region.Shadow.Initialized()
	for y := range span.Height {
		lo, end := span.At(y, 0), span.At(y, 0)+span.Width
		if written.All(lo, end) {
			continue
		}
		for lo < end && written.Any(lo, lo+element) {
			lo += element
		}
		hi := lo
		for hi < end && !written.Any(hi, hi+element) {
			hi += element
		}
		if hi > lo {
			mem.batch.Add(effect.Use, effect.Line(span.Region, lo, hi-lo))
			return
		}
	}
}

// Write implements [simext.Memory].
func (mem *Memory) Write(to simext.Rows, src []byte) error {
	return mem.eachBox(to, src, true, func(p vm.Place, span effect.Span, raw []byte) {
		if p.Host {
			mem.op.in.Machine.glimpse(&mem.op.Clock)
			mem.batch.Add(effect.ThreadAccess, span).Access = effect.Store
			mem.emit(effect.Starting)
		}
		for y := range span.Height {
			memory.Copy(p.Block, span.At(y, 0), memory.Wrap(raw), y*span.Width, span.Width)
		}
		mem.batch.Add(effect.ThreadAccess, span).Access = effect.Store
	})
}

// eachBox calls move, under the lock, for each part of r that lies in one allocation or mapping. It gets that part of raw.
func (mem *Memory) eachBox(r simext.Rows, raw []byte, write bool, move func(vm.Place, effect.Span, []byte)) (err error) {
	op := mem.op
	for done := 0; done < len(raw) && err == nil; {
		err = mem.do(op.Name, func(m *Machine) {
			x, y := done%r.Width, done/r.Width
			ptr := r.Ptr.Add(y*r.Pitch + x)
			p, ok := m.Space.Find(ptr)
			switch {
			case !ok || op.in.Permits(p, write) != nil:
				op.fault(&mem.batch, cu.ErrIllegalAddress, op.badAccess(ptr, r.Element, write, false))
				return
			case ptr%cu.DevicePtr(r.Element) != 0:
				op.fault(&mem.batch, cu.ErrMisalignedAddress, op.badAccess(ptr, r.Element, write, true))
				return
			}
			room := p.Size - p.Offset
			if extent := (r.Height-1-y)*r.Pitch + r.Width - x; extent > room && p.Kind != vm.Mapped {
				op.fault(&mem.batch, cu.ErrIllegalAddress, op.badAccess(ptr, extent, write, false))
				return
			}
			span := effect.Line(&p.Region, p.Offset, min(r.Width-x, room, lockedBytes))
			if span.Width == r.Width && r.Height > 1 {
				// A short row costs as much as a cache line.
				span.Height, span.Pitch = min(r.Height-y, (room-r.Width)/r.Pitch+1, lockedBytes/max(r.Width, 64)), r.Pitch
			}
			m.Sched.Claim(&p.Region)
			m.Need(&span)
			n := span.Width * span.Height
			if move(p, span, raw[done:][:n]); mem.meter != nil {
				mem.meter.Add(uint64(ptr), n, 1)
			}
			mem.emit(effect.Done)
			done += n
		})
	}
	return err
}
