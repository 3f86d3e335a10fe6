//go:build linux && cgo

package nvidia

import (
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

type importedBase struct{ cu.UnimplementedImportedMemory }

type importedMemory struct {
	importedBase
	handle
	ptr cu.DevicePtr
}

func (c *gpuContext) ExportMemory(ptr cu.DevicePtr) (ticket cu.MemoryTicket, err error) {
	err = c.do("Context.ExportMemory", func() status { return c.api.cuIpcGetMemHandle(&ticket, ptr) }, ptr.String)
	return ticket, err
}

func (c *gpuContext) ImportMemory(ticket cu.MemoryTicket) (cu.ImportedMemory, error) {
	const op = "Context.ImportMemory"
	return made(&c.handle, op, func() (cu.ImportedMemory, error) {
		var ptr cu.DevicePtr
		if err := c.check(c.api.cuIpcOpenMemHandle(&ptr, ticket, abi.IPCLazyPeerAccess), nil); err != nil {
			return nil, err
		}
		m := &importedMemory{ptr: ptr}
		m.beforeClose = m.drainContext
		return m, c.adopt(op, &m.handle, "imported memory", func() error { return m.check(m.api.cuIpcCloseMemHandle(ptr), ptr.String) })
	})
}

func (m *importedMemory) As(target any) bool { return as(m, target) }

func (m *importedMemory) Ptr() cu.DevicePtr {
	if m.closed() {
		return 0
	}
	return m.ptr
}

func (e *event) Export() (ticket cu.EventTicket, err error) {
	err = e.do("Event.Export", func() status { return e.api.cuIpcGetEventHandle(&ticket, e.raw) }, nil)
	return ticket, err
}

func (c *gpuContext) ImportEvent(ticket cu.EventTicket) (cu.Event, error) {
	const op = "Context.ImportEvent"
	return made(&c.handle, op, func() (cu.Event, error) {
		var raw abi.Event
		if err := c.check(c.api.cuIpcOpenEventHandle(&raw, ticket), nil); err != nil {
			return nil, err
		}
		return c.wrapEvent(op, raw)
	})
}
