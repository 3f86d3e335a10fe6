package effect

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
)

// Actor is a command, or a call of the host, as effects and reports name it. Shadow memory
// keeps it after it has ended. Its size sets the cost of a call, so rare fields are in Notes.
type Actor struct {
	// Name is the driver function that submitted it, and Site that function's caller.
	Name string
	Site site.Site
	// Kernel is nil unless it runs one.
	Kernel *Kernel
	// Owner is its stream or graph node. That and Context are nil for a call of the host.
	Owner   Subject
	Context *Context

	Submitted hb.Time
	// Clock is all that happens before it. It is complete from its first step on.
	Clock hb.Clock
	Notes *Notes
}

// Context is the identity of a context.
type Context struct {
	Device  Subject
	Ordinal int
}

// Notes is what sinks keep of a few actors.
type Notes struct {
	// Row is its row of the timeline, or 0, and Start and End are where it lies there.
	Row        int
	Start, End int64
	// Fingerprint is of the host memory that it is to use.
	Fingerprint hb.Watcher
	// Unfenced is its clock when it last stored to a flag with no fence before, or nil.
	Unfenced *hb.Clock
	// Tails is what may run beside its start or, once it has ended, beside that of a programmatic dependent.
	Tails []*Tail
	// Programmatic says that it only hands those on, as an event does.
	Programmatic bool
	// Told and Heard say that it has stored to a flag that other processes share, and has read one.
	Told, Heard bool
}

// Tail is the accesses of a kernel that its trigger does not order before its dependents.
type Tail struct {
	Actor   Actor
	Effects []Effect
}

// Note returns a.Notes, which it makes if need be.
func (a *Actor) Note() *Notes {
	if a.Notes == nil {
		a.Notes = new(Notes)
	}
	return a.Notes
}

// Title is the kernel, or else the function that the program called.
func (a *Actor) Title() string {
	if a.Kernel != nil {
		return a.Kernel.String()
	}
	return a.Site.Called(a.Name)
}

// Symbol is Title for finding duplicates: it is cheap, and never cut short.
func (a *Actor) Symbol() string {
	if a.Kernel != nil {
		return string(*a.Kernel)
	}
	return a.Name
}

// Mention returns the call that made a.
func (a *Actor) Mention() site.Mention {
	m := site.Mention{Site: a.Site, Verb: "called", Subject: a.Site.Called(a.Name), Turn: uint64(a.Submitted)}
	if a.Owner != nil {
		m.Verb, m.Subject = "submitted", fmt.Sprintf("%s on %v", a.Title(), a.Owner)
	}
	if a.Kernel != nil {
		m.Kernel = string(*a.Kernel)
	}
	return m
}

func (a *Actor) String() string {
	m := a.Mention()
	return m.Subject + m.String()
}

// Mentions implements Mentioner.
func (a *Actor) Mentions() []site.Mention {
	if owner, ok := a.Owner.(Mentioner); ok {
		return append([]site.Mention{a.Mention()}, owner.Mentions()...)
	}
	return []site.Mention{a.Mention()}
}

// Labels implements Subject.
func (a *Actor) Labels() (labels []string) {
	if a.Kernel != nil {
		labels = a.Kernel.Labels()
	}
	if a.Owner != nil {
		labels = append(labels, a.Owner.Labels()...)
	}
	return labels
}

// Key is what the actors of one line in a loop have in common, for finding duplicates.
func (a *Actor) Key() string { return a.Symbol() + " " + a.Site.Line() + ";" }

// OrderAdviser is an owner whose work is ordered in a way of its own.
type OrderAdviser interface {
	// AdviseOrder says how to order other's work before its own, if it can.
	AdviseOrder(other Subject) (Text, bool)
}
