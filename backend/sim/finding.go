package sim

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
)

// Kind is a kind of finding. docs/findings.md shows each one.
type Kind string

// The kinds of finding. The last three are always warnings.
const (
	// Race is two unordered accesses to a byte, of which one writes.
	Race = Kind(report.Race)
	// GlobalRace is a race between two threads of one launch, in global memory.
	GlobalRace = Kind(report.GlobalRace)
	// SharedRace is a race between threads of a block, in shared memory.
	SharedRace = Kind(report.SharedRace)
	// RegisterRace is a read of a wgmma's accumulator before the wait for it.
	RegisterRace = Kind(report.RegisterRace)
	// Deadlock is a wait of the host that could not end.
	Deadlock = Kind(report.Deadlock)
	// OutOfBounds is a kernel's access outside the memory that it may use.
	OutOfBounds = Kind(report.OutOfBounds)
	// Misaligned is a kernel's access that is not aligned to its size.
	Misaligned = Kind(report.Misaligned)
	// UseAfterFree is a use of memory, or of a texture, that is gone.
	UseAfterFree = Kind(report.UseAfterFree)
	// Uninitialized is a use of memory that nothing wrote.
	Uninitialized = Kind(report.Uninitialized)
	// Barrier is a barrier that some threads of a block never reach, or an mbarrier that expects the wrong bytes.
	Barrier = Kind(report.Barrier)
	// Fault is a failure of work, such as a trap, a failed assert or the step limit, that no
	// call returned before its context ended.
	Fault = Kind(report.Fault)
	// Leak is what is still open when its context ends. Of a handle that holds no
	// memory it is a warning.
	Leak = Kind(report.Leak)
	// WaitOrder is an order of submission that can hang a card.
	WaitOrder = Kind(report.WaitOrder)
	// Window is an access policy window that cannot do what it asks.
	Window = Kind(report.Window)
	// UnmappedTile is a use of a part of an array that reads as zero.
	UnmappedTile = Kind(report.UnmappedTile)
)

var kinds = func() (all []Kind) {
	for _, kind := range report.Kinds() {
		all = append(all, Kind(kind))
	}
	return all
}()

// Kinds returns every kind.
func Kinds() []Kind { return slices.Clone(kinds) }

func (k Kind) check() error {
	if !slices.Contains(kinds, k) {
		return apierr.Invalid("unknown check %q; there is %q", k, kinds)
	}
	return nil
}

// Finding is a mistake that the simulator saw in a program.
type Finding struct {
	Kind Kind `json:"kind"`
	// Warning marks what is legal, but risky or wasteful.
	Warning bool `json:"warning"`
	// Message says what happened, who did it, and what to change. It is for people.
	Message string `json:"message"`
	// Labels are those of the handles and memory that it is about, and the names of its
	// kernels and devices.
	Labels []string `json:"labels,omitempty"`
}

func (f Finding) String() string {
	if f.Warning {
		return string(f.Kind) + " (warning): " + f.Message
	}
	return string(f.Kind) + ": " + f.Message
}

// Names reports whether the finding is about something with that label, or about
// the kernel of that name.
func (f Finding) Names(label string) bool { return slices.Contains(f.Labels, label) }
