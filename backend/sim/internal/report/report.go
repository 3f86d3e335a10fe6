// Package report holds findings: their kinds, their text, and which of them are duplicates.
package report

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
)

// Kind is a kind of finding. Package sim says what each means.
type Kind string

// The kinds.
const (
	Race          Kind = "race"
	GlobalRace    Kind = "global-race"
	SharedRace    Kind = "shared-race"
	RegisterRace  Kind = "register-race"
	Deadlock      Kind = "deadlock"
	OutOfBounds   Kind = "out-of-bounds"
	Misaligned    Kind = "misaligned"
	UseAfterFree  Kind = "use-after-free"
	Uninitialized Kind = "uninitialized"
	Barrier       Kind = "barrier"
	Fault         Kind = "fault"
	Leak          Kind = "leak"
	NaN           Kind = "nan"
	WaitOrder     Kind = "wait-order"
	Window        Kind = "window"
	UnmappedTile  Kind = "unmapped-tile"
)

// Kinds returns every kind.
func Kinds() []Kind {
	return []Kind{
		Race, GlobalRace, SharedRace, RegisterRace, Deadlock, OutOfBounds, Misaligned, UseAfterFree, Uninitialized, Barrier, Fault, Leak, NaN,
		WaitOrder, Window, UnmappedTile,
	}
}

// Finding is a mistake in a program.
type Finding struct {
	Kind    Kind
	Warning bool
	// Key is the same for all findings that one change would cure.
	Key string
	// Text has the message, and the labels of what it names.
	effect.Text
}

// New begins a finding with its headline.
func New(kind Kind, key, format string, args ...any) *Finding {
	return &Finding{kind, kind == WaitOrder || kind == Window || kind == UnmappedTile, key, effect.Textf(format, args...)}
}

// Line adds a line.
func (f *Finding) Line(format string, args ...any) *Finding {
	f.Text = f.Addf("\n  "+format, args...)
	return f
}

// Help adds the line that says what to change.
func (f *Finding) Help(text string) *Finding { return f.Line("help: %s", text) }

// maxFindings bounds what one log passes on of each kind.
const maxFindings = 1000

// Log passes on the first finding of each key.
type Log struct {
	Wanted []Kind
	Emit   func(*Finding)
	// Repeat, if set, gets the later ones, with the message of the first.
	Repeat   func(first string, again *Finding)
	Timeline *Timeline

	firsts map[Kind]map[string]string
}

// Wants reports whether findings of that kind are looked for.
func (l *Log) Wants(kind Kind) bool { return slices.Contains(l.Wanted, kind) }

// IsNews reports whether a finding would be passed on, and so is worth writing.
func (l *Log) IsNews(kind Kind, key string) bool {
	if _, known := l.firsts[kind][key]; known {
		return l.Repeat != nil
	}
	return l.Wants(kind) && len(l.firsts[kind]) < maxFindings
}

// Add passes a finding on, if it is news.
func (l *Log) Add(f *Finding) {
	if !l.IsNews(f.Kind, f.Key) {
		return
	}
	if first, known := l.firsts[f.Kind][f.Key]; known {
		l.Repeat(first, f)
		return
	}
	if l.firsts == nil {
		l.firsts = map[Kind]map[string]string{}
	}
	if l.firsts[f.Kind] == nil {
		l.firsts[f.Kind] = map[string]string{}
	}
	if len(l.firsts[f.Kind]) == maxFindings-1 {
		f.Line("note: that makes %d findings of this kind, and no more will be reported", maxFindings)
	}
	l.firsts[f.Kind][f.Key] = f.String()
	l.Timeline.finding(f)
	l.Emit(f)
}
