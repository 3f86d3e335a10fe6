package block

import (
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/check/causality"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Kind is a kind of mistake, or a set of them.
type Kind uint8

// The kinds of mistake.
const (
	Uninitialized Kind = 1 << iota // a use of shared memory that nothing wrote
	SharedRace
	Barrier // a barrier that some threads never reach
	GlobalRace
	RegisterRace // a use of a wgmma's accumulator before the wait for it

	// Disputed and Assumed are no mistakes, and come with the races.
	Disputed // Races has the stores of different values that would be one if something read them
	Assumed  // Detail names a bound that has made the checks assume order

	All = Uninitialized | SharedRace | Barrier | GlobalRace | RegisterRace
)

func (k Kind) String() string {
	return map[Kind]string{
		Uninitialized: "uninitialized read", SharedRace: "shared-memory race", Barrier: "divergent barrier",
		GlobalRace: "global-memory race", RegisterRace: "register race", Disputed: "disputed stores", Assumed: "assumed order",
	}[k]
}

// Access is one thread's access.
type Access struct {
	Address uint64
	Size    int
	Write   bool
	Atomic  bool              // it is strong
	Flight  effect.FlightKind // what made it, if not the thread itself
}

func newAccess(addr uint64, size int, kind effect.AccessKind) *Access {
	return &Access{Address: addr, Size: size, Write: kind != effect.Load && kind != effect.StrongLoad, Atomic: kind != effect.Load && kind != effect.Store}
}

func (a Access) String() string {
	verb := "read"
	if a.Write {
		verb = "write"
	}
	if a.Address <= math.MaxUint32 {
		return fmt.Sprintf("%d-byte %s at shared address %#x", a.Size, verb, a.Address)
	}
	return fmt.Sprintf("%d-byte %s at %#x", a.Size, verb, a.Address)
}

// Finding is a mistake that does not stop a kernel, and changes none of its results. A launch
// reports at most one of a kind for each instruction, or for each source line where the PTX names
// those. A race counts against the side that writes.
type Finding struct {
	Kind Kind
	effect.Location
	Access *Access // nil for Barrier, RegisterRace and an exit
	// Other is the earlier side of a race, or a thread that did not come to the barrier.
	Other       *effect.Location
	OtherAccess *Access
	Link        causality.Link // what a race lacks
	InFlight    bool           // the earlier side is an asynchronous copy that nobody has waited for
	Exits       bool           // the race is between the exit of a block, and another's use of its memory
	Overwrites  bool           // the RegisterRace is with a write
	Miscounts   bool           // the barrier is an mbarrier, told here to expect fewer bytes than the Other brings
	Detail      string
	Races       []Finding
}

func (f Finding) String() string {
	var s strings.Builder
	side := func(a *Access, at effect.Location) {
		if a != nil {
			fmt.Fprintf(&s, "%s by ", a)
		}
		s.WriteString(at.String())
	}
	fmt.Fprintf(&s, "%s: ", f.Kind)
	side(f.Access, f.Location)
	if f.Other != nil {
		s.WriteString("; and ")
		side(f.OtherAccess, *f.Other)
	}
	if f.Detail != "" {
		fmt.Fprintf(&s, ": %s", f.Detail)
	}
	return s.String()
}

// reporter passes on the findings of one launch, each once.
type reporter struct {
	kinds Kind
	to    func(Finding)
	seen  sync.Map // of keys, and of bounds
}

// key is what makes two findings duplicates.
type key struct {
	kind Kind
	at   effect.SourceLine
}

func (r *reporter) report(f Finding) {
	k := key{f.Kind, f.Source()}
	if f.OtherAccess != nil && !f.Access.Write {
		k.at = f.Other.Source()
	}
	if _, known := r.seen.LoadOrStore(k, struct{}{}); !known {
		r.to(f)
	}
}

func (r *reporter) assume(bound string) {
	if _, known := r.seen.Load(bound); !known {
		r.seen.Store(bound, struct{}{})
		r.to(Finding{Kind: Assumed, Detail: bound})
	}
}
