package cutest

import (
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

// watcher gathers the findings of one test, and judges them at its end.
type watcher struct {
	// schedule is set by Explore, before the test's body runs.
	schedule sim.Option

	mu                sync.Mutex
	drivers           []cu.Driver
	findings          []sim.Finding
	expected, ignored []pattern
	strict            bool
	// repeats holds, by a finding's message, those of its mistake with other labels. Through a
	// helper one line serves many buffers, and ignoring one must not hide the rest.
	repeats map[string][]sim.Finding
	noted   map[repeat]bool
}

type repeat struct{ first, labels string }

// maxRepeats bounds the sets of labels that are kept for one finding.
const maxRepeats = 1000

// watchers maps each running test to its watcher.
var watchers sync.Map

// watch returns the test's watcher. Being made first, it is cleaned up after all drivers.
func watch(t testing.TB) *watcher {
	t.Helper()
	found, known := watchers.LoadOrStore(t, &watcher{repeats: map[string][]sim.Finding{}, noted: map[repeat]bool{}})
	w := found.(*watcher)
	if !known {
		t.Cleanup(func() {
			t.Helper()
			watchers.Delete(t)
			w.judge(t)
		})
	}
	return w
}

func (w *watcher) locked(body func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	body()
}

func (w *watcher) add(f sim.Finding) { w.locked(func() { w.findings = append(w.findings, f) }) }

func (w *watcher) addRepeat(first, again string, labels []string) {
	key := repeat{first, fmt.Sprintf("%q", labels)}
	w.locked(func() {
		if !w.noted[key] && len(w.repeats[first]) < maxRepeats {
			w.noted[key], w.repeats[first] = true, append(w.repeats[first], sim.Finding{Message: again, Labels: labels})
		}
	})
}

// forms returns f and its repeats.
func (w *watcher) forms(f sim.Finding) []sim.Finding {
	all := []sim.Finding{f}
	for _, again := range w.repeats[f.Message] {
		all = append(all, sim.Finding{Kind: f.Kind, Warning: f.Warning, Message: again.Message, Labels: again.Labels})
	}
	return all
}

func (w *watcher) excuses(f sim.Finding) (excused bool) {
	w.locked(func() { excused = anyOf(w.ignored)(f) || anyOf(w.expected)(f) })
	return excused
}

func (w *watcher) has(kind sim.Kind) (found bool) {
	w.locked(func() { found = slices.ContainsFunc(w.findings, pattern{kind: kind}.matches) })
	return found
}

func (w *watcher) judge(t testing.TB) {
	t.Helper()
	w.mu.Lock()
	defer w.mu.Unlock()
	var all []sim.Finding
	for _, f := range w.findings {
		forms := w.forms(f)
		all = append(all, forms...)
		switch left := slices.DeleteFunc(slices.Clone(forms), anyOf(w.ignored)); {
		case len(left) == 0 || slices.ContainsFunc(forms, anyOf(w.expected)):
		case f.Warning && !w.strict:
			t.Log(left[0])
		default:
			t.Error(left[0])
		}
	}
	for _, p := range w.expected {
		switch {
		case len(w.drivers) == 0:
			t.Errorf("cutest: expected %v, but no simulator was opened with this test's t", p)
		case slices.ContainsFunc(all, p.matches):
		case p.kind == sim.NaN:
			t.Errorf("cutest: expected %v, and there was none; that check needs sim.WithMoreChecks(sim.NaN)", p)
		default:
			t.Errorf("cutest: expected %v, and there was none", p)
		}
	}
}

// pattern is the findings of a kind that name all of some labels.
type pattern struct {
	kind   sim.Kind
	labels []string
}

func newPattern(t testing.TB, kind sim.Kind, labels []string) pattern {
	t.Helper()
	if !slices.Contains(sim.Kinds(), kind) {
		t.Fatalf("cutest: %q is no kind of finding; there is %q", kind, sim.Kinds())
	}
	return pattern{kind, slices.Clone(labels)}
}

func (p pattern) matches(f sim.Finding) bool {
	return f.Kind == p.kind && !slices.ContainsFunc(p.labels, func(label string) bool { return !f.Names(label) })
}

func anyOf(patterns []pattern) func(sim.Finding) bool {
	return func(f sim.Finding) bool {
		return slices.ContainsFunc(patterns, func(p pattern) bool { return p.matches(f) })
	}
}

func (p pattern) String() string {
	if len(p.labels) == 0 {
		return fmt.Sprintf("a finding of kind %s", p.kind)
	}
	return fmt.Sprintf("a finding of kind %s that names %q", p.kind, p.labels)
}

// Expect makes the test pass only if, by its end, there is a finding of that kind that
// names all the labels, which are those of handles and memory or the names of kernels.
// On a card, which reports nothing and which the mistake could hang, it skips the test.
func Expect(t testing.TB, kind sim.Kind, labels ...string) {
	t.Helper()
	p := newPattern(t, kind, labels)
	if onCard() {
		t.Skipf("cutest: only the simulator can give %v", p)
	}
	w := watch(t)
	w.locked(func() { w.expected = append(w.expected, p) })
}

// Ignore drops the findings of that kind that name all the labels. If the same lines make
// that mistake under other labels too, it is reported for those.
func Ignore(t testing.TB, kind sim.Kind, labels ...string) {
	t.Helper()
	p, w := newPattern(t, kind, labels), watch(t)
	w.locked(func() { w.ignored = append(w.ignored, p) })
}

// FailOnWarnings makes warnings fail the test too.
func FailOnWarnings(t testing.TB) {
	t.Helper()
	w := watch(t)
	w.locked(func() { w.strict = true })
}

// Findings returns what has been found so far, ignored or not. Work is checked when it
// runs, so synchronize first; a leak is found when its context or driver closes, and an
// unused window when it is taken off. Reading excuses no finding and changes no later one.
func Findings(t testing.TB) (all []sim.Finding) {
	t.Helper()
	w := watch(t)
	var drivers []cu.Driver
	w.locked(func() { drivers = slices.Clone(w.drivers) })
	for _, drv := range drivers {
		var x simext.Extension
		if drv.As(&x) {
			x.CheckFreed()
		}
	}
	w.locked(func() { all = slices.Clone(w.findings) })
	return all
}
