package effect

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/internal/cxx"
)

// Subject is what a report can name: a handle, some memory, a kernel or a device.
type Subject interface {
	fmt.Stringer
	// Labels returns the user's own names within what String returns.
	Labels() []string
}

// Text is a part of a report, which knows the labels of the subjects that it names, and the calls that it mentions.
type Text struct {
	text   string
	labels []string
	calls  *mentions
}

// mentions is a list that texts share, from its last.
type mentions struct {
	site.Mention
	before *mentions
}

// Mentioner is a subject whose name says where some calls were made.
type Mentioner interface{ Mentions() []site.Mention }

// mostMentions bounds a text's, since a deadlock may name any number of calls.
const mostMentions = 16

// Mentions implements Mentioner.
func (t Text) Mentions() (all []site.Mention) {
	for m := t.calls; m != nil; m = m.before {
		all = append(all, m.Mention)
	}
	slices.Reverse(all)
	return all
}

// Mentioning returns t with more calls. It keeps each once, and none that is unknown.
func (t Text) Mentioning(calls ...site.Mention) Text {
	for _, m := range calls {
		if all := t.Mentions(); m.Known() && len(all) < mostMentions && !slices.Contains(all, m) {
			t.calls = &mentions{m, t.calls}
		}
	}
	return t
}

// Textf formats as [fmt.Sprintf] does.
func Textf(format string, args ...any) Text { return Text{}.Addf(format, args...) }

// TextOf returns what s is called now.
func TextOf(s Subject) Text { return Text{text: s.String()}.About(s.Labels()...) }

// Addf returns t with more after it.
func (t Text) Addf(format string, args ...any) Text {
	t.text += fmt.Sprintf(format, args...)
	for _, arg := range args {
		if s, ok := arg.(Subject); ok {
			t = t.About(s.Labels()...)
		}
		switch m := arg.(type) {
		case site.Mention:
			t = t.Mentioning(m)
		case Mentioner:
			t = t.Mentioning(m.Mentions()...)
		}
	}
	return t
}

// About returns t with more labels. It keeps each once, and none that is empty.
func (t Text) About(labels ...string) Text {
	for _, label := range labels {
		if label != "" && !slices.Contains(t.labels, label) {
			t.labels = append(slices.Clip(t.labels), label)
		}
	}
	return t
}

func (t Text) String() string { return t.text }

// Labels implements Subject.
func (t Text) Labels() []string { return t.labels }

// Kernel is the symbol of a kernel, as a Subject.
type Kernel string

func (k Kernel) String() string { return "kernel " + strconv.Quote(cxx.Signature(string(k))) }

// Labels implements Subject.
func (k Kernel) Labels() []string { return cxx.Spellings(string(k)) }

// Describe names the thread and its instruction, in a report that has named the kernel.
func (l Location) Describe() Text {
	return Textf("block %v, thread %v, %v", l.Block, l.Thread, l.DescribeLine())
}

// DescribeLine is Describe with no thread.
func (l Location) DescribeLine() Text {
	t := Textf("PTX line %d", l.Line)
	if l.Function != l.Kernel {
		t = t.Addf(" in %q", cxx.Signature(l.Function)).About(cxx.Spellings(l.Function)...)
	}
	if l.SourceFile != "" {
		t = t.Addf(", %s:%d", l.SourceFile, l.SourceLine)
	}
	return t
}

// Count returns "1 byte" or "2 bytes".
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(n) + " " + noun + "s"
}
