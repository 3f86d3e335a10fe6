//go:build linux && cgo

package nvidia

import (
	"slices"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

// launch is the storage for one launch, kept for the next.
type launch struct {
	config  *abi.LaunchConfig // apart, because cgo refuses a pointer into anything that holds Go pointers
	attrs   []abi.LaunchAttr
	events  []*event // held until done
	args    cu.Args
	offsets []uint32
	padded  []byte
}

var launches = sync.Pool{New: func() any { return &launch{config: new(abi.LaunchConfig)} }}

func newLaunch() *launch { return launches.Get().(*launch) }

func (l *launch) done() {
	for i, e := range l.events {
		e.release()
		l.events[i] = nil
	}
	l.events = l.events[:0]
	launches.Put(l)
}

// configure fills l.config for a call on h, during which l.attrs must be pinned.
func (l *launch) configure(op string, h *handle, config *cu.LaunchConfig, stream abi.Stream) error {
	*l.config = abi.LaunchConfig{
		Grid: abi.Dim3Of(config.Grid), Block: abi.Dim3Of(config.Block), Shared: toUint32(config.SharedBytes),
		Stream: stream, AttrCount: toUint32(len(config.Attrs)),
	}
	if len(config.Attrs) == 0 {
		return nil
	}
	l.attrs = slices.Grow(l.attrs[:0], len(config.Attrs))[:len(config.Attrs)]
	l.config.Attrs = abi.Addr(&l.attrs[0])
	holdEvent := func(arg cu.Event) (abi.Event, error) {
		e, err := hold[*event](h, op, arg, "event")
		if err != nil {
			return 0, err
		}
		l.events = append(l.events, e)
		return e.raw, nil
	}
	for i, attr := range config.Attrs {
		if err := l.attrs[i].Set(attr, holdEvent); err != nil {
			return err
		}
	}
	return nil
}

// shortAttrs is attributes whose values fit in two words, in C's form.
type shortAttrs [2]shortAttr

type shortAttr struct{ id, low, high uint64 }

// set reports false for an attribute that is wrong or longer, or has an event to hold.
func (s *shortAttrs) set(attrs []cu.LaunchAttr) bool {
	for i, attr := range attrs {
		// The commonest are one int, which is the low half of a word on every host of CUDA.
		switch to := &s[i]; attr := attr.(type) {
		case cu.Priority:
			to.id, to.low = uint64(cu.LaunchAttrPriority), uint64(uint32(attr))
		case cu.ProgrammaticOverlap:
			to.id, to.low = uint64(cu.LaunchAttrProgrammaticOverlap), uint64(abi.Bool(bool(attr)))
		case cu.Cooperative:
			to.id, to.low = uint64(cu.LaunchAttrCooperative), uint64(abi.Bool(bool(attr)))
		default:
			if !to.set(attr) {
				return false
			}
		}
	}
	return true
}

func (s *shortAttr) set(attr cu.LaunchAttr) bool {
	var a abi.LaunchAttr
	err := a.Set(attr, func(cu.Event) (abi.Event, error) { return 0, cu.ErrNotSupported })
	v := &a.Value
	s.id, s.low, s.high = uint64(a.ID), v[0], v[1]
	return err == nil && v[2]|v[3]|v[4]|v[5]|v[6]|v[7] == 0
}
