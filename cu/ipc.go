package cu

// MemoryTicket is a CUipcMemHandle: it names an allocation to [Context.ImportMemory] in
// another process of the same user. Its bytes may go there in any way.
type MemoryTicket [64]byte

// EventTicket is a CUipcEventHandle, which names an event to [Context.ImportEvent] likewise.
type EventTicket [64]byte

func (MemoryTicket) String() string { return "MemoryTicket" }
func (EventTicket) String() string  { return "EventTicket" }

// ImportedMemory is an allocation of another process, which must not free it before this is closed.
type ImportedMemory interface {
	Labeled
	// Ptr returns its address in this process, or 0 after Close. [Context.PointerInfo] tells its size.
	Ptr() DevicePtr
	// Close waits for all work in the context. The last one of a ticket takes the address
	// away (cuIpcCloseMemHandle).
	Close() error

	mustEmbedUnimplementedImportedMemory()
}
