package cu

import (
	"context"
	"time"
)

// Event stands for the work that a stream held at the last [Stream.Record]. One
// that was never recorded stands for no work.
type Event interface {
	Labeled
	// Query reports whether the work is done, without waiting (cuEventQuery).
	Query() (done bool, err error)
	// Synchronize waits for the work (cuEventSynchronize).
	Synchronize(ctx context.Context) error
	// Since returns the time from start to this event (cuEventElapsedTime). If
	// either was never recorded or has [EventDisableTiming] it fails with
	// [ErrInvalidHandle], and if either is pending with [ErrNotReady]. The
	// simulator's times do not predict a card's.
	Since(start Event) (time.Duration, error)
	// Export returns a ticket for [Context.ImportEvent] (cuIpcGetEventHandle). Without
	// [EventInterprocess] it is [ErrInvalidHandle].
	Export() (EventTicket, error)
	// Close returns at once; streams that wait for the event still do
	// (cuEventDestroy).
	Close() error

	mustEmbedUnimplementedEvent()
}

// EventFlags is a set of CUevent_flags.
//
//cu:flags
type EventFlags uint32

// The flags of an event.
const (
	EventDefault       EventFlags = 0x0 // CU_EVENT_DEFAULT
	EventBlockingSync  EventFlags = 0x1 // CU_EVENT_BLOCKING_SYNC
	EventDisableTiming EventFlags = 0x2 // CU_EVENT_DISABLE_TIMING
	EventInterprocess  EventFlags = 0x4 // CU_EVENT_INTERPROCESS
)
