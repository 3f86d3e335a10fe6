package driver

import (
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/allocator"
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/ipcevent"
	"github.com/cutwin/cutwin/cu"
)

type importedBase struct{ cu.UnimplementedImportedMemory }

type importedMemory struct {
	importedBase
	handle
	owner *gpuContext
	mem   *allocator.Allocation
	ptr   atomic.Uint64
}

func (c *gpuContext) ExportMemory(ptr cu.DevicePtr) (cu.MemoryTicket, error) {
	return get(c, "cuIpcGetMemHandle", func() (cu.MemoryTicket, error) { return c.drv.mem.Export(ptr) })
}

func (c *gpuContext) ImportMemory(ticket cu.MemoryTicket) (cu.ImportedMemory, error) {
	return get(c, "cuIpcOpenMemHandle", func() (cu.ImportedMemory, error) {
		a, err := c.mem.Import(ticket)
		if err != nil {
			return nil, err
		}
		m := &importedMemory{owner: c, mem: a}
		m.ptr.Store(uint64(a.Addr))
		c.adopt(m, "imported memory")
		return m, nil
	})
}

func (m *importedMemory) As(target any) bool { return as(m, target) }

func (m *importedMemory) Ptr() cu.DevicePtr { return cu.DevicePtr(m.ptr.Load()) }

func (m *importedMemory) SetLabel(label string) {
	m.label.Set(label)
	m.mem.Label.Set(label)
}

func (m *importedMemory) drop() {
	m.owner.disown(m)
	m.ptr.Store(0)
	m.mem.Unimport()
}

func (m *importedMemory) Close() error {
	const op = "cuIpcCloseMemHandle"
	return m.close(op, func() error {
		err := m.core.drain(op)
		if err == nil && !m.closed {
			m.drop()
		}
		return err
	})
}

func (e *event) Export() (cu.EventTicket, error) {
	return get(e, "cuIpcGetEventHandle", func() (_ cu.EventTicket, err error) {
		switch {
		case e.flags&cu.EventInterprocess == 0:
			err = apierr.New(cu.ErrInvalidHandle, "%v was made without %v", e, cu.EventInterprocess)
		case e.shared == nil:
			if e.shared, err = ipcevent.New(&e.drv.mem.Shares, e); err == nil && e.op != nil {
				e.record = e.shared.Record(e.op)
			}
		case e.shared.Imported():
			err = apierr.Invalid("%v is another process's: pass on the handle that it was opened with", e)
		}
		if err != nil {
			return cu.EventTicket{}, err
		}
		return e.shared.Ticket(), nil
	})
}

func (c *gpuContext) ImportEvent(ticket cu.EventTicket) (cu.Event, error) {
	return get(c, "cuIpcOpenEventHandle", func() (_ cu.Event, err error) {
		e := &event{owner: c, flags: cu.EventInterprocess | cu.EventDisableTiming}
		if e.shared, err = ipcevent.Open(&c.drv.mem.Shares, ticket, e); err != nil {
			return nil, err
		}
		c.adopt(e, "event")
		return e, nil
	})
}

// recorded makes op, which runs mark, the event's last record.
func (e *event) recorded(op *exec.Op, mark *command.Record) {
	if e.op, e.mark, e.captured = op, mark, nil; e.shared != nil && !e.closed {
		e.record = e.shared.Record(op)
	}
}

// elsewhere returns the number of the last record if another handle made that, and else 0.
func (e *event) elsewhere() uint64 {
	if e.shared != nil && !e.closed { // a graph keeps an event that is closed
		if latest := e.shared.Latest(); latest != e.record {
			return latest
		}
	}
	return 0
}

// awaitedBy returns the command with which op, which is about to be submitted, waits for the event.
func (e *event) awaitedBy(op *exec.Op) command.Command {
	if record := e.elsewhere(); record != 0 {
		return e.shared.Wait(op, record)
	}
	op.Follow(e.op)
	return command.Join{Record: e.op.AsActor()}
}
