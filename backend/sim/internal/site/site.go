// Package site remembers where in the user's source a call was made.
package site

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/cutwin/cutwin/internal/simext"
)

// Site is a short stack of the user's calls, or a call from C. The zero Site is unknown.
type Site struct{ *stack }

// stack is shared by all Go calls that come the same way, and is made anew for each from C.
type stack struct {
	*inGo
	call Call
}

// inGo is the user's calls from the innermost, whose line it has.
type inGo struct {
	frames []simext.Frame
	line   string
}

// Call is a call from C. Its Stack may be nil.
type Call struct {
	Name   string
	Number uint64
	Stack  simext.Stack
}

// Caller returns the call from C that is under way on this thread, or the number 0.
type Caller func() Call

// Here returns the nearest callers outside this module's libraries. The Caller may be nil.
func Here(c Caller) Site {
	if c != nil {
		return Site{&stack{call: c()}}
	}
	return Site{walk()}
}

// Line returns "file.go:line" of the innermost caller, or "" if there is none or it is C.
func (s Site) Line() string {
	if s.stack == nil || s.inGo == nil {
		return ""
	}
	return s.line
}

// Mention is a site as a report names it.
type Mention struct {
	Site
	// Verb is what the call did to Subject, such as "allocated".
	Verb, Subject string
	// Kernel is the symbol of the one that it launched, if so.
	Kernel string
	// Turn tells apart the calls of a loop.
	Turn uint64
}

// Did returns the mention of what s did to a subject.
func (s Site) Did(verb string, subject fmt.Stringer) Mention {
	return Mention{Site: s, Verb: verb, Subject: subject.String()}
}

// Phrase is the text of a mention.
func (s Site) Phrase(verb string) string { return Mention{Site: s, Verb: verb}.String() }

// Known reports whether there is anything to say of s.
func (s Site) Known() bool { return s.stack != nil && (s.inGo != nil || s.call.Number != 0) }

// Call returns the call from C, or the number 0.
func (s Site) Call() Call {
	if s.stack == nil {
		return Call{}
	}
	return s.call
}

// Called returns what the program called to reach a driver function: that function, or one of
// a library over the driver, such as cudaMemset.
func (s Site) Called(function string) string {
	if outer := s.Call().Name; isDriver(function) && strings.HasPrefix(outer, "cu") && !isDriver(outer) {
		return outer
	}
	return function
}

func isDriver(name string) bool {
	return len(name) > 2 && name[:2] == "cu" && 'A' <= name[2] && name[2] <= 'Z'
}

// Frames returns the user's calls, from the innermost. For C it reads the program's symbols.
func (m Mention) Frames() (frames []simext.Frame) {
	switch {
	case m.stack == nil:
	case m.inGo != nil:
		frames = slices.Clone(m.frames)
	case m.call.Stack != nil && strings.Contains(m.call.Name, "cuda"):
		frames = m.call.Stack.Frames(m.Kernel)
	case m.call.Stack != nil:
		frames = m.call.Stack.Frames("")
	}
	return frames[:min(len(frames), simext.MostFrames)]
}

// String returns ", verb" and the Place, or "" if that is unknown.
func (m Mention) String() string {
	if !m.Known() {
		return ""
	}
	return ", " + m.Verb + m.Place()
}

// Place returns " at file.go:line (from main.go:line)", its like for a call from C, or "".
func (m Mention) Place() (text string) {
	fromC := m.Call().Number != 0
	if fromC {
		text = fmt.Sprintf(" in call %d (%s)", m.call.Number, m.call.Name)
	}
	var places []string
	for _, f := range m.Frames() {
		at := lineOf(f)
		if f.File == "" {
			at = fmt.Sprintf("%s+%#x", path.Base(f.Object), f.Offset)
		}
		if fromC && f.Function != "" {
			at += " in " + f.Function
		}
		places = append(places, at)
	}
	if len(places) > 0 {
		text += " at " + places[0]
	}
	if len(places) > 1 {
		text += " (from " + strings.Join(places[1:], ", ") + ")"
	}
	return text
}

func lineOf(f simext.Frame) string { return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line) }
