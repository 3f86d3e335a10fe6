package watch

import (
	"fmt"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// FaultKind is why a kernel stopped.
type FaultKind uint8

// The kinds of fault.
const (
	IllegalAddress FaultKind = iota + 1
	MisalignedAddress
	InvalidAddressSpace // an atomic on local memory, for one
	Trap
	Assert
	StackOverflow
	IllegalInstruction
	InvalidPC
	StepLimit
	Deadlock // every thread waits at a barrier that cannot complete
)

var faultNames = [...]string{
	IllegalAddress: "illegal address", MisalignedAddress: "misaligned address",
	InvalidAddressSpace: "invalid address space", Trap: "trap", Assert: "assertion failed",
	StackOverflow: "stack overflow", IllegalInstruction: "illegal instruction",
	InvalidPC: "invalid program counter", StepLimit: "step limit reached", Deadlock: "barrier deadlock",
}

func (k FaultKind) String() string {
	if k == 0 || int(k) >= len(faultNames) {
		return fmt.Sprintf("fault %d", uint8(k))
	}
	return faultNames[k]
}

// Access is a memory access that faulted.
type Access struct {
	// Space is the one that Address is in; a generic address has been resolved.
	// An address in Global or Const is a device address.
	Space   syntax.Space
	Address uint64
	Size    int
	Write   bool
}

func (a Access) String() string {
	verb := "read"
	if a.Write {
		verb = "write"
	}
	return fmt.Sprintf("%d-byte %s at %s address %#x", a.Size, verb, a.Space, a.Address)
}

// Fault is the error that ends a kernel.
type Fault struct {
	Kind FaultKind
	effect.Location
	Access *Access // nil unless an access faulted
	Detail string  // for Assert, the assertion with its file, line and function
	// Starves says that a Deadlock is for bytes that the Location expects. Copy, if set, has brought the last.
	Starves bool
	Copy    *effect.Location
	Output  []byte // for Assert, what a card prints: a line for each thread that failed with this one
}

func (f *Fault) Error() string {
	parts := []string{f.Kind.String()}
	if f.Access != nil {
		parts = append(parts, f.Access.String())
	}
	if f.Detail != "" {
		parts = append(parts, f.Detail)
	}
	return strings.Join(parts, ": ") + "; " + f.String()
}
