//go:build linux && cgo

package capi

import (
	"maps"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

// imports has a handle for each time that C has opened an address.
var imports = struct {
	sync.Mutex
	at map[cu.DevicePtr][]cu.ImportedMemory
	// sweepAt is the size at which it next forgets those that ended with their contexts.
	sweepAt int
}{at: map[cu.DevicePtr][]cu.ImportedMemory{}}

func (c call) cuIpcGetMemHandle(out *cu.MemoryTicket, ptr cu.DevicePtr) error {
	return c.inContext(func(gpu cu.Context) error { return give(out)(gpu.ExportMemory(ptr)) })
}

func (c call) cuIpcOpenMemHandleV2(out *cu.DevicePtr, ticket cu.MemoryTicket, flags uint32) error {
	return c.inContext(func(gpu cu.Context) error {
		if flags&^abi.IPCLazyPeerAccess != 0 {
			return invalid("the flags %#x hold an unknown one", flags)
		}
		m, err := gpu.ImportMemory(ticket)
		if err == nil {
			*out = m.Ptr()
			keepImport(m)
		}
		return err
	})
}

func keepImport(m cu.ImportedMemory) {
	imports.Lock()
	defer imports.Unlock()
	if len(imports.at) >= imports.sweepAt {
		maps.DeleteFunc(imports.at, func(_ cu.DevicePtr, all []cu.ImportedMemory) bool { return all[len(all)-1].Ptr() == 0 })
		imports.sweepAt = 2*len(imports.at) + 64
	}
	imports.at[m.Ptr()] = append(imports.at[m.Ptr()], m)
}

// takeImport returns nil if ptr is not open.
func takeImport(ptr cu.DevicePtr) cu.ImportedMemory {
	imports.Lock()
	defer imports.Unlock()
	all := imports.at[ptr]
	last := len(all) - 1
	if last < 0 || all[last].Ptr() == 0 {
		return nil
	}
	if imports.at[ptr] = all[:last]; last == 0 {
		delete(imports.at, ptr)
	}
	return all[last]
}

func (c call) cuIpcCloseMemHandle(ptr cu.DevicePtr) error {
	return c.inContext(func(cu.Context) error {
		m := takeImport(ptr)
		if m == nil {
			return invalid("%v is no address that cuIpcOpenMemHandle returned, or is closed", ptr)
		}
		err := m.Close()
		if m.Ptr() != 0 {
			keepImport(m)
		}
		return err
	})
}

func (call) cuIpcGetEventHandle(out *cu.EventTicket, h abi.Event) error {
	return events.Use(h, func(e *event) error { return give(out)(e.Export()) })
}

func (c call) cuIpcOpenEventHandle(out *abi.Event, ticket cu.EventTicket) error {
	return c.onContext(0, func(live *liveContext) error {
		e, err := live.ImportEvent(ticket)
		if err == nil {
			*out = events.Add(&event{e, live})
		}
		return err
	})
}
