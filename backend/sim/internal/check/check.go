// Package check judges work by its effects. It knows nothing of handles, of scheduling or of
// PTX, and nothing that it does changes a byte or an error.
package check

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/check/piece"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

// Checker is the sink of one simulator's effects.
type Checker struct {
	Log  *report.Log
	Host *hb.Host
	// Budget bounds the shadow memory, and may be nil.
	Budget *memory.Budget
	// Pieces is nil until the program makes an arena.
	Pieces *piece.Checker
	// Pending returns the last work of each busy queue but the owner's. It may be nil.
	Pending func(but effect.Subject) []Work

	// withinLaunch is the races between a kernel's threads in the slice whose batch comes next.
	withinLaunch []threadRace
	disputed     bool // some region has had disputes

	suspects   []suspect
	earlyLooks []*look
	deferring  []deferral // oldest first
	deferred   int        // their bytes
	quarantine quarantine
	// madeNotFinite says that a kernel has made a NaN or an infinity from finite values.
	madeNotFinite bool
}

// Work is what has been submitted.
type Work interface{ Done() bool }

type (
	access   = shadow.Access[*effect.Actor]
	conflict = shadow.Conflict[*effect.Actor]
)

// state is a region's shadow.
type state struct {
	// Memory is shared by the regions that have the same bytes.
	*shadow.Memory[*effect.Actor]
	// uses is set for a mapping. Its one byte has the accesses through this address.
	uses *shadow.Memory[*effect.Actor]
	// races counts those on the region.
	races  uint64
	stores storeLog
	lines  hostLines
	// looks is by offset.
	looks map[int]*look
	// disputes is where the threads of a kernel have stored different values in no order, by offset.
	disputes []dispute
	// copies is where kernels have put what they read from unwritten memory.
	copies []unwrittenCopy
}

func (s *state) Initialized() *shadow.Written { return &s.Written }

// stateOf takes a region that is watched.
func stateOf(r *effect.Region) *state { return r.Shadow.(*state) }

// Consume implements [effect.Sink].
func (c *Checker) Consume(b *effect.Batch) {
	if b.Stage == effect.Delivered { // which may come in the middle of another batch
		c.delivered(b)
		return
	}
	c.Pieces.Enter(b.Actor)
	switch b.Stage {
	case effect.Submitted:
		c.submitted(b)
	case effect.Starting:
		c.starting(b)
	case effect.Done:
		c.done(b)
	case effect.Prologue:
		c.checkPrologue(b)
	}
}

func (c *Checker) submitted(b *effect.Batch) {
	for i := range b.Effects {
		switch e := &b.Effects[i]; {
		case !e.Region.Watched():
		case e.Kind == effect.Wait:
			word := stateOf(e.Region).Word(e.Offset, e.Width)
			noticeHostStores(e)
			word.Expect()
		case e.Kind == effect.ThreadAccess:
			stateOf(e.Region).lines.watch(&e.Span, c.Host.Now())
		case e.Region.Host && (e.Kind == effect.Read || e.Kind == effect.Write):
			c.takeFingerprint(b.Actor, e)
		}
	}
}

func (c *Checker) starting(b *effect.Batch) {
	if c.Pieces != nil {
		c.Pieces.Judge(b)
	}
	if b.Actor.Notes != nil {
		c.checkFingerprints(b)
	}
	for i := range b.Effects {
		switch e := &b.Effects[i]; {
		case e.Kind == effect.Wait:
			c.checkWait(b.Actor, e)
		case e.Region.Watched() && e.Stores():
			if e.Region.Host {
				stateOf(e.Region).lines.notice(e.Region, e.Offset, e.End(), c.Host.Now())
			}
			if noticeHostStores(e); e.Kind == effect.Write && b.Withheld == nil {
				noteStore(e) // a large transfer is done only much later
			}
			if e.Kind == effect.Signal || isWord(e) {
				stateOf(e.Region).Word(e.Offset, e.Width) // so that its history has the value before
			}
		}
	}
}

func (c *Checker) done(b *effect.Batch) {
	for i := range b.Effects {
		if e := &b.Effects[i]; e.Kind != effect.Write && e.Kind != effect.Signal {
			c.acquire(b, e)
		}
		if e := &b.Effects[i]; e.Set != nil && e.Region.Foreign() && isFlag(b, e) {
			b.Actor.Note().Told = true
		}
	}
	if !b.Continues {
		c.Host.Advance(&b.Actor.Clock)
	}
	if c.Pieces != nil {
		c.Pieces.Judge(b)
	}
	if c.withinLaunch != nil || c.disputed {
		c.judgeLaunch(b)
	}
	if len(b.Moves) > 0 {
		c.checkOverlap(b)
	}
	var unfenced bool
	var fetched *effect.Region
	if b.Actor.Kernel != nil {
		unfenced, fetched = raisesUnfenced(b), fetchesFor(b)
	}
	for i := range b.Effects {
		if e := &b.Effects[i]; e.Kind != effect.Wait && e.Kind != effect.Use && (!unfenced || !isData(b, e)) {
			c.access(b, e, fetched)
		}
	}
	if unfenced { // the flags have not released these
		raised := b.Actor.Clock
		b.Actor.Note().Unfenced = &raised
		c.Host.Advance(&b.Actor.Clock)
		for i := range b.Effects {
			if e := &b.Effects[i]; isData(b, e) {
				c.access(b, e, fetched)
			}
		}
	}
	if len(b.Moves) > 0 {
		c.move(b)
	}
	for i := range b.Undefined {
		undefine(b.Actor, &b.Undefined[i])
	}
	for i := range b.Faults {
		c.fault(b.Actor, &b.Faults[i])
	}
	if b.Actor.Notes != nil {
		c.watchFingerprints(b)
	}
}

func (c *Checker) access(b *effect.Batch, e *effect.Effect, fetched *effect.Region) {
	kind := kindOf(b, e)
	if c.record(b.Actor, e, kind); e.Region != nil && e.Region.Exposed() {
		noteStore(e)
		c.release(b, e, kind, fetched)
	}
	initialize(e)
}

func (c *Checker) delivered(b *effect.Batch) {
	for i := range b.Effects {
		if e := &b.Effects[i]; e.Region.Watched() && e.Region.Freed == nil {
			noticeHostStores(e)
			noteStore(e)
			c.release(b, e, kindOf(b, e), nil)
		}
	}
}

// Settle reports what was held back for work that has since run.
func (c *Checker) Settle() {
	if len(c.deferring) > 0 {
		c.trimDeferrals()
	}
	if len(c.suspects) > 0 {
		c.settle(false)
	}
}

// Finish reports all that was held back.
func (c *Checker) Finish() {
	c.Host.Glimpse(nil)
	c.Conclude()
	c.settle(true)
	c.endQuarantine(len(c.quarantine.held))
}

// NoteOnce returns what tells log of each bound, the first time that it makes the checks assume order.
func NoteOnce(log func(string)) func(hb.Bound) {
	var told []hb.Bound
	return func(past hb.Bound) {
		if !slices.Contains(told, past) {
			told = append(told, past)
			log(string(past) + ", so the checks assume that the oldest are ordered, and may miss a race")
		}
	}
}
