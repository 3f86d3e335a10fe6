package conformance

import (
	"context"
	"fmt"
	"maps"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"

	"github.com/cutwin/cutwin/cu"
)

// scene is the state of one running case. It is a require.TestingT.
type scene struct {
	ctx context.Context
	cfg Config
	drv cu.Driver
	dev cu.Device
	// gpu is a context of the case's own, and s a non-blocking stream in it.
	gpu cu.Context
	s   cu.Stream
	// words is made before any wait, when a card may not let memory be allocated.
	words    cu.HostBuffer
	nextWord int
	// misses counts the wrong answers of a sweep.
	misses int

	mu       sync.Mutex
	failures []string
	skipped  string
	answers  map[string]string
	releases []func()
	released bool
	// closers end what the case made, when it has ended.
	closers []func() error
}

// Errorf fails the case.
func (t *scene) Errorf(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failures = append(t.failures, strings.TrimSpace(fmt.Sprintf(format, args...)))
}

// stop is the panic that ends a case early.
type stop struct{ why string }

// FailNow ends the case, which has failed.
func (t *scene) FailNow() { panic(stop{}) }

// skip ends the case, which cannot run here.
func (t *scene) skip(why string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.skipped = why
	panic(stop{})
}

// must ends the case if a call that is not under test fails.
func must[T any](v T, err error) T {
	stopOn(err)
	return v
}

// ok is must for a call with no result.
func ok(err error) { stopOn(err) }

func stopOn(err error) {
	if err != nil {
		_, file, line, _ := runtime.Caller(2)
		panic(stop{fmt.Sprintf("%s:%d: %v", path.Base(file), line, err)})
	}
}

// protect turns the panics of f into failures.
func (t *scene) protect(f func()) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case stop:
			if r.why != "" {
				t.Errorf("%s", r.why)
			}
		default:
			t.Errorf("panic: %v\n%s", r, debug.Stack())
		}
	}()
	f()
}

func (t *scene) play(c Case) {
	t.drv = must(t.cfg.open())
	t.dev = must(t.drv.Device(t.cfg.Device))
	for _, need := range c.needs {
		if why := need(t); why != "" {
			t.skip(why)
		}
	}
	switch {
	case c.bare:
		c.run(t)
		return
	case c.primary:
		t.gpu = must(t.dev.PrimaryContext())
	default:
		t.gpu = must(t.dev.NewContext(0))
	}
	t.s = t.stream()
	t.words = keep(t, must(t.gpu.AllocHost(maxWords*8, cu.HostPortable|cu.HostDeviceMap)))
	clear(t.words.Bytes())
	c.run(t)
}

// onRelease adds something that ends a wait. It runs when the case hangs, and
// again when it ends. A case that goes on after a hang is released at once.
func (t *scene) onRelease(f func()) {
	t.mu.Lock()
	t.releases = append(t.releases, f)
	released := t.released
	t.mu.Unlock()
	if released {
		f()
	}
}

func (t *scene) release() {
	t.mu.Lock()
	releases := t.releases
	t.released = true
	t.mu.Unlock()
	for _, f := range releases {
		t.protect(f)
	}
}

func (t *scene) tearDown() {
	t.release()
	t.tidy()
	if t.drv != nil {
		ok(t.drv.Close())
	}
}

// answer records what a probe found. An error stands for its code.
func (t *scene) answer(question string, value any) {
	switch v := value.(type) {
	case nil:
		value = cu.Success
	case error:
		value = cu.Code(v)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.answers == nil {
		t.answers = map[string]string{}
	}
	t.answers[question] = fmt.Sprint(value)
}

func (t *scene) result(c Case) Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	r := Result{Name: c.Name, Status: Passed, Rule: c.Rule, Evidence: c.Evidence, Answers: maps.Clone(t.answers)}
	switch {
	case len(t.failures) > 0:
		r.Status, r.Message = Failed, strings.Join(t.failures, "\n")
	case t.skipped != "":
		r.Status, r.Message = Skipped, t.skipped
	case c.IsProbe():
		r.Status = Probed
	}
	return r
}
