// Package ipcevent is what processes share of an event: how many records have been submitted,
// and which of those have run.
package ipcevent

import (
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/share"
	"github.com/cutwin/cutwin/cu"
)

// slots is how many records can be pending without a wait taking a later one for its own.
const slots = 4095

// state is the segment. Records of several streams end in any order, so each has a slot for its number.
type state struct {
	ended     [slots]atomic.Uint64
	submitted atomic.Uint64
}

// Event is one simulator's view of it.
type Event struct {
	segment *share.Segment
	state   *state
	region  effect.Region
	// holders counts handles and pending work.
	holders int
}

func newEvent(segment *share.Segment, name effect.Subject) *Event {
	mem := segment.Bytes()
	e := &Event{segment: segment, state: (*state)(unsafe.Pointer(&mem[0])), holders: 1}
	e.region, segment.Of = effect.Region{Name: name, Size: len(mem), Block: memory.WrapShared(segment)}, e
	return e
}

// New returns an event with no record.
func New(files *share.Files, name effect.Subject) (*Event, error) {
	segment, err := files.NewSegment(share.Info{Kind: share.Event}, int(unsafe.Sizeof(state{})))
	if err != nil {
		return nil, err
	}
	return newEvent(segment, name), nil
}

// Open returns another process's event.
func Open(files *share.Files, ticket cu.EventTicket, name effect.Subject) (*Event, error) {
	segment, err := files.OpenTicket(ticket[:], share.Event)
	switch {
	case err != nil:
		return nil, err
	case !segment.Opened:
		return nil, apierr.New(cu.ErrInvalidContext, "the handle is this process's own: use the event itself")
	case segment.Of != nil:
		e := segment.Of.(*Event)
		e.holders++
		return e, nil
	case len(segment.Bytes()) != int(unsafe.Sizeof(state{})):
		segment.Close()
		return nil, apierr.Invalid("the handle is that of another version of the simulator")
	}
	return newEvent(segment, name), nil
}

// Imported reports whether another process made it.
func (e *Event) Imported() bool { return e.segment.Opened }

// Ticket returns what other processes open it by.
func (e *Event) Ticket() (ticket cu.EventTicket) {
	e.segment.PutTicket(ticket[:])
	return ticket
}

// Release ends a handle's use.
func (e *Event) Release() {
	if e.holders--; e.holders == 0 {
		e.segment.Close()
	}
}

// Record makes op the latest record in all processes, and returns its number.
func (e *Event) Record(op *exec.Op) uint64 {
	n := e.state.submitted.Add(1)
	end := func() {
		// Another process may wait for it, and then tell this one's host.
		op.In().Machine.Saw(exec.PointOf(op))
		slot := &e.state.ended[n%slots]
		for old := slot.Load(); old < n && !slot.CompareAndSwap(old, n); {
			old = slot.Load()
		}
		e.Release()
	}
	if e.holders++; op.Done() {
		end()
	} else {
		op.OnEnd(end)
	}
	return n
}

// Latest returns the number of the latest record, or 0.
func (e *Event) Latest() uint64 { return e.state.submitted.Load() }

// Query reports whether a record has ended. It fails if nobody is left to end it.
func (e *Event) Query(record uint64) (bool, error) {
	ended := func() bool { return e.state.ended[record%slots].Load() >= record }
	if !ended() && e.segment.Company().Lost && !ended() {
		return false, apierr.New(cu.ErrLaunchTimeout, "the process that recorded %v ended before its work did", e.region.Name)
	}
	return ended(), nil
}

// Wait returns the command with which op, which is about to be submitted, waits for a record.
func (e *Event) Wait(op *exec.Op, record uint64) command.Command {
	e.holders++
	op.OnEnd(e.Release)
	word := effect.Word{Region: &e.region, Offset: int(record%slots) * 8, Size: 8, Cond: cu.GEQ, Value: record}
	return &command.MemOps{Entries: []command.MemOp{{Type: cu.OpWait64, Word: word}}}
}
