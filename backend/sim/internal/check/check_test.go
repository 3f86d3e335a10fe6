package check_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
	"github.com/cutwin/cutwin/cu"
)

// scene is a checker with no simulator around it.
type scene struct {
	check.Checker
	found   []*report.Finding
	context effect.Context
}

func newScene() *scene {
	s := new(scene)
	s.Host, s.Log = new(hb.Host), &report.Log{Wanted: report.Kinds(), Emit: func(f *report.Finding) { s.found = append(s.found, f) }}
	return s
}

// verdict returns the kind and the first label of each finding.
func (s *scene) verdict() (all []string) {
	s.Finish()
	for _, f := range s.found {
		all = append(all, fmt.Sprint(f.Kind, " ", f.Labels()[0]))
	}
	return all
}

// label is a subject whose text does not show its label, so that nothing could parse that out of a message.
type label string

func (label) String() string     { return "it" }
func (l label) Labels() []string { return []string{string(l)} }

func (s *scene) region(name string, size int, host bool) *effect.Region {
	r := &effect.Region{Name: label(name), Size: size, Block: memory.Wrap(make([]byte, size)), Host: host}
	s.Track(r)
	return r
}

// fresh returns device memory that nothing wrote, and ready such memory with a value.
func (s *scene) fresh(name string) *effect.Region { return s.region(name, 256, false) }

func (s *scene) ready(name string) *effect.Region {
	r := s.fresh(name)
	check.Define(r)
	return r
}

func (s *scene) pinned(name string) *effect.Region { return s.region(name, 256, true) }

// submit returns work on a stream of its own, which follows the host and the given work.
func (s *scene) submit(name string, after ...*effect.Actor) *effect.Actor {
	a := &effect.Actor{Name: name, Owner: label(name), Context: &s.context, Submitted: s.Host.Submit()}
	a.Clock.After(a.Submitted)
	for _, other := range after {
		a.Clock.Join(&other.Clock)
	}
	return a
}

func (s *scene) tell(a *effect.Actor, stage effect.Stage, effects ...effect.Effect) {
	s.Consume(&effect.Batch{Actor: a, Stage: stage, Effects: effects})
}

func (s *scene) do(a *effect.Actor, effects ...effect.Effect) *effect.Actor {
	s.tell(a, effect.Starting, effects...)
	s.tell(a, effect.Done, effects...)
	return a
}

// put is do for an effect that leaves a value in its first word.
func (s *scene) put(a *effect.Actor, e effect.Effect, value uint64) *effect.Actor {
	s.tell(a, effect.Starting, e)
	e.Region.Block.Store(e.Offset, 4, value)
	s.tell(a, effect.Done, e)
	return a
}

// copy is a transfer, in which src or dst may have no region.
func (s *scene) copy(a *effect.Actor, dst, src effect.Span) *effect.Actor {
	s.Consume(&effect.Batch{
		Actor: a, Stage: effect.Done, Moves: []effect.Move{{Dst: dst, Src: src}},
		Effects: []effect.Effect{{Kind: effect.Read, Span: src}, {Kind: effect.Write, Span: dst, Moved: true}},
	})
	return a
}

func on(kind effect.Kind, r *effect.Region, offset, n int) effect.Effect {
	return effect.Effect{Kind: kind, Span: effect.Line(r, offset, n)}
}

func all(kind effect.Kind, r *effect.Region) effect.Effect { return on(kind, r, 0, r.Size) }

func threads(access effect.AccessKind, r *effect.Region, n int) effect.Effect {
	e := on(effect.ThreadAccess, r, 0, n)
	e.Access = access
	return e
}

func waitFor(r *effect.Region, value uint64) effect.Effect {
	e := on(effect.Wait, r, 0, 4)
	e.Word = &effect.Word{Region: r, Size: 4, Cond: cu.GEQ, Value: value}
	return e
}

// stripes is 4 rows of 8 bytes, with 8 between them.
func stripes(r *effect.Region, offset int) effect.Span {
	return effect.Span{Region: r, Offset: offset, Extent: cu.Extent{Width: 8, Height: 4, Depth: 1}, Pitch: 16}
}

// stories maps a name to some effects, and to the findings that they must give.
type stories map[string]struct {
	tell func(s *scene)
	want []string
}

func (all stories) run(t *testing.T) {
	for name, story := range all {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			story.tell(s)
			assert.Equal(t, story.want, s.verdict())
		})
	}
}

func finds(findings ...string) []string { return findings }

func TestTwoAccessesRaceUnlessOrdered(t *testing.T) {
	x := func(kind effect.Kind, offset, n int) func(*effect.Region) effect.Effect {
		return func(r *effect.Region) effect.Effect { return on(kind, r, offset, n) }
	}
	by := func(access effect.AccessKind) func(*effect.Region) effect.Effect {
		return func(r *effect.Region) effect.Effect { return threads(access, r, 16) }
	}
	rows := func(offset int) func(*effect.Region) effect.Effect {
		return func(r *effect.Region) effect.Effect {
			return effect.Effect{Kind: effect.Write, Span: stripes(r, offset)}
		}
	}
	for name, c := range map[string]struct {
		first, second func(*effect.Region) effect.Effect
		race          bool
	}{
		"write, read":            {x(effect.Write, 0, 16), x(effect.Read, 15, 16), true},
		"read, write":            {x(effect.Read, 0, 16), x(effect.Write, 0, 16), true},
		"reads":                  {x(effect.Read, 0, 16), x(effect.Read, 0, 16), false},
		"neighbours":             {x(effect.Write, 0, 16), x(effect.Write, 16, 16), false},
		"rows between rows":      {rows(0), rows(8), false},
		"rows that share a byte": {rows(0), rows(7), true},
		"store, load":            {by(effect.Store), by(effect.Load), true},
		"store, strong load":     {by(effect.Store), by(effect.StrongLoad), false},
		"atomics":                {by(effect.Reduce), by(effect.ReadModifyWrite), false},
		"atomic, load":           {by(effect.Reduce), by(effect.Load), true},
		"signals":                {x(effect.Signal, 0, 4), x(effect.Signal, 0, 4), false},
		"poll, signal":           {x(effect.Read, 0, 4), x(effect.Signal, 0, 4), false},
		"poll of 8, signal":      {x(effect.Read, 0, 8), x(effect.Signal, 0, 8), false},
		"odd read, signal":       {x(effect.Read, 2, 4), x(effect.Signal, 0, 4), true},
		"long read, signal":      {x(effect.Read, 0, 16), x(effect.Signal, 0, 4), true},
		"read, free":             {x(effect.Read, 0, 16), x(effect.Free, 0, 256), true},
	} {
		for order, want := range map[string]bool{"none": c.race, "an edge": false, "the host": false} {
			s := newScene()
			r := s.ready("x")
			a := s.do(s.submit("a"), c.first(r))
			if order == "the host" {
				s.Host.See(&a.Clock)
			}
			b := s.submit("b")
			if order == "an edge" {
				b = s.submit("b", a)
			}
			s.do(b, c.second(r))
			assert.Equal(t, want, len(s.verdict()) > 0, "%s, ordered by %s", name, order)
		}
	}
}

func TestARaceReadsTheSameWhicheverRanFirst(t *testing.T) {
	var texts []string
	for _, swapped := range []bool{false, true} {
		s := newScene()
		x, work := s.ready("x"), []*effect.Actor{s.submit("a"), s.submit("b")}
		if swapped {
			work[0], work[1] = work[1], work[0]
		}
		s.do(work[0], all(effect.Write, x))
		s.do(work[1], all(effect.Write, x))
		require.Len(t, s.found, 1)
		texts = append(texts, s.found[0].String())
	}
	assert.Equal(t, texts[0], texts[1])
}

func TestFindingsCarryTheLabelsOfWhatTheyName(t *testing.T) {
	s := newScene()
	x, b, kernel := s.ready("x \"quoted\"\n"), s.submit("b"), effect.Kernel("scale")
	b.Kernel = &kernel
	s.do(s.submit("a"), all(effect.Write, x))
	s.do(b, threads(effect.Load, x, 16))
	require.Len(t, s.found, 1)
	assert.ElementsMatch(t, []string{"x \"quoted\"\n", "a", "b", "scale"}, s.found[0].Labels())
	assert.NotContains(t, s.found[0].String(), "quoted")
}

// One actor writes data and then a flag. Another, which was submitted meanwhile, reads the flag and then the data.
func TestWhichFlagsOrderWork(t *testing.T) {
	word := func(kind effect.Kind) func(*effect.Region) effect.Effect {
		return func(r *effect.Region) effect.Effect { return on(kind, r, 0, 4) }
	}
	by := func(access effect.AccessKind) func(*effect.Region) effect.Effect {
		return func(r *effect.Region) effect.Effect { return threads(access, r, 4) }
	}
	wait := func(r *effect.Region) effect.Effect { return waitFor(r, 1) }
	both := finds("race flag", "race data")
	for name, c := range map[string]struct {
		raise, see func(*effect.Region) effect.Effect
		value      uint64
		want       []string
	}{
		"signal, wait":           {signal, wait, 1, nil},
		"store, wait":            {by(effect.Store), wait, 1, nil},
		"signal, download":       {signal, word(effect.Read), 1, nil},
		"store, strong load":     {by(effect.Store), by(effect.StrongLoad), 1, nil},
		"sum, atomic":            {by(effect.Reduce), by(effect.ReadModifyWrite), 1, nil},
		"strong store, exchange": {by(effect.StrongStore), by(effect.Exchange), 1, nil},
		"upload, atomic":         {word(effect.Write), by(effect.ReadModifyWrite), 1, nil},
		"clearing, atomic":       {word(effect.Write), by(effect.ReadModifyWrite), 0, both},
		"upload, sum":            {word(effect.Write), by(effect.Reduce), 1, both},
		"upload, download":       {word(effect.Write), word(effect.Read), 1, nil},
		"sum, download":          {by(effect.Reduce), word(effect.Read), 1, nil},
		"clearing, download":     {word(effect.Write), word(effect.Read), 0, both},
		"store, download":        {by(effect.Store), word(effect.Read), 1, both},
		"signal, plain load":     {signal, by(effect.Load), 1, both},
		"sum, sum":               {by(effect.Reduce), by(effect.Reduce), 1, finds("race data")},
	} {
		s := newScene()
		// Regions of one size and no call site count as one mistake.
		data, flag, a, b := s.ready("data"), s.region("flag", 4, false), s.submit("a"), s.submit("b")
		check.Define(flag)
		s.tell(b, effect.Submitted, c.see(flag))
		s.put(s.do(a, all(effect.Write, data)), c.raise(flag), c.value)
		s.do(s.do(b, c.see(flag)), all(effect.Read, data))
		assert.Equal(t, c.want, s.verdict(), name)
	}
}

func TestWaits(t *testing.T) {
	// early submits a wait before the write that ends it, and then lets edit change the scene.
	early := func(host bool, edit func(waiter, writer *effect.Actor, flag *effect.Region)) func(*scene) {
		return func(s *scene) {
			flag, b, a := s.region("flag", 4, host), s.submit("b"), s.submit("a")
			check.Define(flag)
			s.tell(b, effect.Submitted, waitFor(flag, 1))
			s.put(a, on(effect.Signal, flag, 0, 4), 1)
			edit(b, a, flag)
			s.do(b, waitFor(flag, 1))
		}
	}
	stories{
		"follows only the first write that could end it": {func(s *scene) {
			data, flag, a, b := s.ready("data"), s.ready("flag"), s.submit("a"), s.submit("b")
			s.tell(b, effect.Submitted, waitFor(flag, 1))
			s.put(a, on(effect.Signal, flag, 0, 4), 1)
			s.put(s.do(a, all(effect.Write, data)), on(effect.Signal, flag, 0, 4), 2)
			s.do(s.do(b, waitFor(flag, 1)), all(effect.Read, data))
		}, finds("race data")},
		"sees writes from before it was submitted": {func(s *scene) {
			data, flag, a := s.ready("data"), s.ready("flag"), s.submit("a")
			s.put(a, on(effect.Write, flag, 0, 4), 1)
			s.put(s.do(a, all(effect.Write, data)), on(effect.Write, flag, 0, 4), 2)
			b := s.submit("b")
			s.tell(b, effect.Submitted, waitFor(flag, 1))
			s.do(s.do(b, waitFor(flag, 1)), all(effect.Read, data))
		}, finds("race data")},
		"on a word that nothing wrote": {func(s *scene) { s.tell(s.submit("a"), effect.Starting, waitFor(s.fresh("flag"), 1)) }, finds("uninitialized flag")},
		"on a word that was freed": {func(s *scene) {
			flag := s.ready("flag")
			flag.Freed = new(site.Site)
			s.tell(s.submit("a"), effect.Starting, waitFor(flag, 1))
		}, finds("use-after-free flag")},
		"before its write":                 {early(false, func(_, _ *effect.Actor, _ *effect.Region) {}), finds("wait-order flag")},
		"before a write to pinned memory":  {early(true, func(_, _ *effect.Actor, _ *effect.Region) {}), finds("wait-order flag")},
		"before another context's write":   {early(false, func(_, a *effect.Actor, _ *effect.Region) { a.Context = new(effect.Context) }), nil},
		"before its own node's write":      {early(false, func(b, a *effect.Actor, _ *effect.Region) { a.Owner = b.Owner }), nil},
		"that the CPU may have ended, too": {early(true, func(_, _ *effect.Actor, flag *effect.Region) { flag.Block.Store(0, 4, 7) }), nil},
		"that the CPU ended first": {func(s *scene) {
			flag, b, a := s.pinned("flag"), s.submit("b"), s.submit("a")
			s.tell(b, effect.Submitted, waitFor(flag, 1))
			flag.Block.Store(0, 4, 1)
			s.put(a, on(effect.Signal, flag, 0, 4), 2)
			s.do(b, waitFor(flag, 1))
		}, nil},
	}.run(t)
}

func TestTheHostFollowsOnlyFlagsInItsMemory(t *testing.T) {
	for name, c := range map[string]struct {
		kind        effect.Kind
		access      effect.AccessKind
		bytes       int
		value       uint64
		host, order bool
	}{
		"a signal":                  {effect.Signal, 0, 4, 1, true, true},
		"a signal in device memory": {effect.Signal, 0, 4, 1, false, false},
		"a copy of a word":          {effect.Write, 0, 4, 1, true, true},
		"a copy of a zero":          {effect.Write, 0, 8, 0, true, true},
		"a longer copy":             {effect.Write, 0, 16, 1, true, false},
		"a routine's scalar result": {effect.ThreadAccess, effect.Store, 8, 1, true, false},
		"a kernel's output":         {effect.ThreadAccess, effect.Store, 12, 1, true, false},
		"many atomics":              {effect.ThreadAccess, effect.Reduce, 256, 1, true, true},
	} {
		s := newScene()
		data := s.ready("data")
		raise := on(c.kind, s.region("flag", 256, c.host), 0, c.bytes)
		raise.Access = c.access
		s.put(s.do(s.submit("a"), all(effect.Write, data)), raise, c.value)
		s.do(s.submit("b"), all(effect.Read, data))
		assert.Equal(t, c.order, len(s.verdict()) == 0, name)
	}
}

func TestOnlyAReadOfAFlagFollowsTheHost(t *testing.T) {
	for name, c := range map[string]struct {
		access            effect.AccessKind
		bytes             int
		spun, host, order bool
	}{
		"a load of a word":              {effect.Load, 8, false, true, false},
		"input":                         {effect.Load, 12, false, true, false},
		"loads of a kernel that polls":  {effect.Load, 256, true, true, true},
		"strong loads":                  {effect.StrongLoad, 256, false, true, true},
		"strong loads of device memory": {effect.StrongLoad, 4, false, false, false},
		"a sum":                         {effect.Reduce, 4, false, true, false},
	} {
		s := newScene()
		data, b := s.ready("data"), s.submit("b")
		s.Host.See(&s.do(s.submit("a"), all(effect.Write, data)).Clock)
		batch, bytes := effect.Batch{Actor: b, Stage: effect.Done, Spun: c.spun}, new(shadow.Set)
		bytes.Add(0, c.bytes)
		batch.AddSet(s.region("flag", 256, c.host), c.access, bytes)
		s.Consume(&batch)
		s.do(b, all(effect.Read, data))
		assert.Equal(t, c.order, len(s.verdict()) == 0, name)
	}
}

func TestTheCPUsStoresShowInTheBytes(t *testing.T) {
	// pending changes a byte under a copy, after meanwhile.
	pending := func(meanwhile func(s *scene, a *effect.Actor, staging *effect.Region)) func(*scene) {
		return func(s *scene) {
			staging, a := s.pinned("staging"), s.submit("a")
			s.tell(a, effect.Submitted, all(effect.Read, staging))
			meanwhile(s, a, staging)
			staging.Block.Flat()[255]++
			s.do(a, all(effect.Read, staging))
		}
	}
	// freed changes a byte of memory in quarantine, after meanwhile.
	freed := func(meanwhile func(s *scene, staging *effect.Region)) func(*scene) {
		return func(s *scene) {
			staging := s.pinned("staging")
			s.Quarantine(staging)
			meanwhile(s, staging)
			staging.Block.Flat()[255]++
		}
	}
	stories{
		"under a copy":                       {pending(func(*scene, *effect.Actor, *effect.Region) {}), finds("race staging")},
		"under a copy that follows the host": {pending(func(s *scene, a *effect.Actor, _ *effect.Region) { a.Clock.After(s.Host.Tick()) }), nil},
		"while a kernel reads pinned input": {pending(func(s *scene, _ *effect.Actor, _ *effect.Region) {
			s.do(s.submit("b"), threads(effect.Load, s.pinned("input"), 256))
		}), finds("race staging")},
		"that earlier work explains": {pending(func(s *scene, a *effect.Actor, staging *effect.Region) {
			earlier := &effect.Actor{Name: "earlier"}
			a.Clock.Join(&s.do(earlier, all(effect.Write, staging)).Clock)
		}), nil},
		"after a free":                     {freed(func(*scene, *effect.Region) {}), finds("use-after-free staging")},
		"after a free, that work explains": {freed(func(s *scene, staging *effect.Region) { s.do(s.submit("a"), all(effect.Write, staging)) }), nil},
		"that never come":                  {func(s *scene) { s.Quarantine(s.pinned("staging")) }, nil},
	}.run(t)
}

func TestACopyRacesWithItselfWhereItsSidesOverlap(t *testing.T) {
	within := func(dst, src int) func(*scene) {
		return func(s *scene) {
			x := s.ready("x")
			s.copy(s.submit("a"), stripes(x, dst), stripes(x, src))
		}
	}
	stories{
		"by a byte":        {within(7, 0), finds("race x")},
		"between the rows": {within(8, 0), nil},
		"in place":         {within(0, 0), nil},
		"through an alias": {func(s *scene) {
			x, alias := s.ready("x"), &effect.Region{Name: label("alias"), Size: 256}
			check.TrackAlias(alias, x)
			s.copy(s.submit("a"), effect.Line(alias, 1, 16), effect.Line(x, 0, 16))
		}, finds("race alias")},
	}.run(t)
}

// done is work that has run if it is true.
type done bool

func (d *done) Done() bool { return bool(*d) }

func TestUsesOfMemoryWithNoValue(t *testing.T) {
	// copied uses 4 bytes of a copy of memory whose first 16 have a value.
	copied := func(offset int) func(*scene) {
		return func(s *scene) {
			x, y, a := s.fresh("x"), s.fresh("y"), s.submit("a")
			s.copy(s.do(a, on(effect.Write, x, 0, 16)), effect.Line(y, 0, 256), effect.Line(x, 0, 256))
			s.do(a, on(effect.Use, y, offset, 4))
		}
	}
	downloaded := func(offset int) func(*scene) {
		return func(s *scene) {
			x, a := s.fresh("x"), s.submit("a")
			s.copy(s.do(a, on(effect.Write, x, 0, 16)), effect.Line(nil, 0, 32), effect.Line(x, offset, 32))
		}
	}
	// pending reads memory with no value while other work, which then writes the named memory, has yet to run.
	pending := func(same bool) func(*scene) {
		return func(s *scene) {
			x, other, b, ran := s.fresh("x"), s.fresh("other"), s.submit("b"), new(done)
			s.Pending = func(effect.Subject) []check.Work { return []check.Work{ran} }
			s.do(s.submit("a"), on(effect.Use, x, 0, 4), threads(effect.Load, x, 4))
			if s.Settle(); same {
				other = x
			}
			s.do(b, all(effect.Write, other))
			*ran = true
		}
	}
	stories{
		"a copy carries the lack of a value": {copied(16), finds("uninitialized y")},
		"one byte excuses padding":           {copied(15), nil},
		"a download":                         {downloaded(16), finds("uninitialized x")},
		"a download with padding":            {downloaded(15), nil},
		"the gaps between rows": {func(s *scene) {
			x := s.fresh("x")
			s.do(s.do(s.submit("a"), effect.Effect{Kind: effect.Write, Span: stripes(x, 0)}), on(effect.Use, x, 8, 8))
		}, finds("uninitialized x")},
		"an allocation takes the value": {func(s *scene) {
			x := s.ready("x")
			s.do(s.do(s.submit("a"), all(effect.Alloc, x)), all(effect.Use, x))
		}, finds("uninitialized x")},
		"the CPU may have written its memory": {func(s *scene) { s.do(s.submit("a"), all(effect.Use, s.pinned("x"))) }, nil},
		"a race is the better report":         {pending(true), finds("race x")},
		"pending work that writes elsewhere":  {pending(false), finds("uninitialized x")},
	}.run(t)
}

func TestLifetimes(t *testing.T) {
	mapped := func(s *scene) (one, two *effect.Region) {
		x := s.ready("x")
		one, two = &effect.Region{Name: label("one"), Size: x.Size}, &effect.Region{Name: label("two"), Size: x.Size}
		check.TrackMapping(one, x)
		check.TrackMapping(two, x)
		s.do(s.submit("a"), all(effect.Write, one))
		return one, two
	}
	stories{
		"after a free in stream order": {func(s *scene) {
			x := s.ready("x")
			s.do(s.submit("b", s.do(s.submit("a"), all(effect.Free, x))), all(effect.Read, x))
		}, finds("use-after-free x")},
		"after the host's free": {func(s *scene) {
			x := s.fresh("x")
			x.Freed = new(site.Site)
			check.Forget(x)
			s.do(s.submit("a"), all(effect.Use, x), all(effect.Read, x))
		}, finds("use-after-free x")},
		"before the allocation": {func(s *scene) {
			x := s.fresh("x")
			check.AwaitAlloc(x)
			s.do(s.submit("a"), all(effect.Write, x))
		}, finds("use-after-free x")},
		"after the allocation": {func(s *scene) {
			x := s.fresh("x")
			check.AwaitAlloc(x)
			s.do(s.do(s.submit("a"), all(effect.Alloc, x)), all(effect.Write, x))
		}, nil},
		"a texture closed under its kernel": {func(s *scene) {
			texture := s.ready("texture")
			s.do(s.submit("a"), all(effect.Read, texture))
			texture.Object, texture.Freed = true, new(site.Site)
			s.do(s.submit("b"), all(effect.Free, texture))
		}, finds("use-after-free texture")},
		"unmapping an address in use": {func(s *scene) {
			one, _ := mapped(s)
			s.do(s.submit("b"), all(effect.Unmap, one))
		}, finds("race one")},
		"unmapping the other address": {func(s *scene) {
			_, two := mapped(s)
			s.do(s.submit("b"), all(effect.Unmap, two))
		}, nil},
		"a use of the other address": {func(s *scene) {
			_, two := mapped(s)
			s.do(s.submit("b"), all(effect.Read, two))
		}, finds("race two")},
	}.run(t)
}

func TestLeaksOfOneSortAreOneFinding(t *testing.T) {
	for end, fails := range map[string]bool{"its context": true, check.EndOfProgram: false} {
		s := newScene()
		s.Leaks(end, []check.Leak{
			{Name: label("s"), Kind: "stream", ID: 1},
			{Name: label("y"), Kind: "buffer", ID: 3, Bytes: 8},
			{Name: label("x"), Kind: "buffer", ID: 2, Bytes: 8},
		})
		require.Equal(t, finds("leak x", "leak s"), s.verdict())
		assert.Contains(t, s.found[0].String(), "16 bytes in all")
		assert.Equal(t, []bool{!fails, true}, []bool{s.found[0].Warning, s.found[1].Warning}, end)
	}
}
