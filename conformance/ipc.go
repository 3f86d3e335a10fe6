package conformance

import (
	"bytes"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/cu"
)

// A case has one process, so these are the rules that the exporter alone can see.

func (t *scene) interprocessEvent() cu.Event {
	return keep(t, must(t.gpu.NewEvent(cu.EventInterprocess|cu.EventDisableTiming)))
}

func ipcCases() []Case {
	ipc := has(cu.AttrIPCEventSupported)
	return []Case{
		rule("ipc/memory/export", "an export waits for no work and changes no byte, and may be repeated", documented, func(t *scene) {
			want := noise(4096, 1)
			ptr := t.holding(want)
			open := t.hold(t.s)
			ok(t.s.Fill(ptr, cu.Pattern8(7), 100))
			must(t.gpu.ExportMemory(ptr))
			must(t.gpu.ExportMemory(ptr))
			open()
			copy(want, bytes.Repeat([]byte{7}, 100))
			t.holds(ptr, want)
		}, ipc),
		rule("ipc/memory/unique", "new memory has a new ticket, even at the address of freed memory", documented, func(t *scene) {
			first := must(t.gpu.Alloc(4 << 20))
			ticket := must(t.gpu.ExportMemory(first))
			ok(t.gpu.Free(first))
			assert.NotEqual(t, ticket, must(t.gpu.ExportMemory(t.alloc(4<<20))))
		}, ipc),
		rule("ipc/memory/refused", "only live memory from a plain allocation has a ticket", inferred, func(t *scene) {
			pooled := must(t.s.Alloc(64))
			t.sync(t.s)
			for _, ptr := range []cu.DevicePtr{0, wild, t.words.Ptr(), t.managed(64).Ptr(), pooled, t.mapped(t.physical(1)).Ptr()} {
				t.invalid(errOf(t.gpu.ExportMemory(ptr)), "%v", ptr)
			}
			ok(t.s.Free(pooled))
		}, ipc, has(cu.AttrMemoryPoolsSupported), has(cu.AttrVirtualMemoryManagementSupported), has(cu.AttrManagedMemory)),
		rule("ipc/own-process", "a process cannot import its own tickets", inferred, func(t *scene) {
			t.refused(cu.ErrInvalidContext, errOf(t.gpu.ImportMemory(must(t.gpu.ExportMemory(t.alloc(64))))))
			t.refused(cu.ErrInvalidContext, errOf(t.gpu.ImportEvent(must(t.interprocessEvent().Export()))))
		}, ipc),
		rule("ipc/no-ticket", "zeros are no ticket", inferred, func(t *scene) {
			t.invalid(errOf(t.gpu.ImportMemory(cu.MemoryTicket{})))
			t.invalid(errOf(t.gpu.ImportEvent(cu.EventTicket{})))
		}, ipc).isolated(),
		rule("ipc/event/refused", "an event that is not for other processes has no ticket", inferred, func(t *scene) {
			t.refused(cu.ErrInvalidHandle, errOf(t.event().Export()))
		}, ipc),
		rule("ipc/event/exported", "an exported event still orders the streams of its own process", documented, func(t *scene) {
			e, other := t.interprocessEvent(), t.stream()
			must(e.Export())
			open := t.hold(t.s)
			ok(t.s.Record(e))
			ok(other.WaitEvent(e))
			t.staysBusy(e, other)
			open()
			t.sync(other)
			assert.True(t, must(e.Query()))
		}, ipc),
	}
}
