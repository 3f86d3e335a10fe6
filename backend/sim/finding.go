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
	// NaN is a NaN or an infinity that a kernel makes from finite values. It alone is off by default: see [WithMoreChecks].
	NaN = Kind(report.NaN)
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

// usualKinds are those that are on by default.
var usualKinds = slices.DeleteFunc(Kinds(), func(k Kind) bool { return k == NaN })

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
	// devices, shared variables and kernels. A kernel of C++ has several, from its symbol to its bare name.
	Labels []string `json:"labels,omitempty"`
	// Stacks are those of the calls that the message names, in its order. The sides of a race come first.
	// A graph's node is followed by its graph's launch, and two threads of one launch share a stack.
	Stacks []Stack `json:"stacks,omitempty"`
}

// Stack says where in the user's program a call of the driver was made.
type Stack struct {
	// Action is what the call did to Subject: "submitted", "called", "allocated", "freed" and the like.
	Action  string `json:"action"`
	Subject string `json:"subject"`
	// Call and Number name a call from C.
	Call   string `json:"call,omitempty"`
	Number uint64 `json:"number,omitempty"`
	// Frames holds up to four of the user's, from the innermost.
	Frames []Frame `json:"frames,omitempty"`
}

// Frame is one call in a [Stack]. What is not known is zero.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Object is the program or library that holds machine code with no lines, and Offset the call's address in it.
	Object string `json:"object,omitempty"`
	Offset uint64 `json:"offset,omitempty"`
}

func stacksOf(f *report.Finding) (all []Stack) {
	for _, m := range f.Mentions() {
		s := Stack{Action: m.Verb, Subject: m.Subject, Call: m.Call().Name, Number: m.Call().Number}
		for _, frame := range m.Frames() {
			s.Frames = append(s.Frames, Frame(frame))
		}
		all = append(all, s)
	}
	return all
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
