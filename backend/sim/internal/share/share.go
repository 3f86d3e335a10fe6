// Package share turns memory into files and tickets that other processes can open, and back.
//
// On Linux an exported file is a [Segment]. Elsewhere it is the writing end of a pipe, which only
// the same simulator knows. Either way the simulator can tell when every copy of it is closed,
// and so when it no longer keeps its memory.
package share

import (
	"errors"
	"os"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
)

// Shared is what a file can stand for.
type Shared interface {
	Retain()
	Release()
}

// share has a segment, or else the reading end of a pipe.
type share struct {
	what    Shared
	file    os.FileInfo
	segment *Segment
	reader  *os.File
}

func (s share) ended() bool {
	if s.segment != nil {
		return !s.segment.exported()
	}
	return hasNoWriter(s.reader)
}

// Files is those that one simulator has exported, and the segments that it has.
type Files struct {
	all      []share
	sweepAt  int
	segments map[Token]*Segment
}

// Export returns a new file that retains what. Its segment is nil unless those are [Supported].
func (s *Files) Export(what Shared, segment *Segment) (file *os.File, err error) {
	if len(s.all) >= s.sweepAt {
		s.Sweep()
		s.sweepAt = 2*len(s.all) + 8
	}
	one := share{what: what, segment: segment}
	if segment == nil {
		one.reader, file, err = newPipe()
	} else {
		file, err = segment.export()
	}
	if err != nil {
		return nil, err
	}
	if one.file, err = file.Stat(); err != nil {
		_ = one.reader.Close() // which may be nil
		return nil, apierr.New(cu.ErrOperatingSystem, "%v", errors.Join(err, file.Close()))
	}
	if segment == nil || !slices.ContainsFunc(s.all, func(other share) bool { return other.segment == segment }) {
		what.Retain()
		s.all = append(s.all, one)
	}
	return file, nil
}

// Import returns what a file stands for, if this simulator has that, and else the file's segment.
func Import[T Shared](from *Files, file *os.File, kind Kind) (what T, opened *Segment, err error) {
	info, err := file.Stat()
	if err != nil {
		return what, nil, apierr.Invalid("the file is nil or closed: %v", err)
	}
	for _, s := range from.all {
		if found, ok := s.what.(T); ok && os.SameFile(s.file, info) {
			return found, nil, nil
		}
	}
	if opened, err = from.OpenFile(file, kind); err == nil && opened.Of != nil {
		return opened.Of.(T), nil, nil
	}
	return what, opened, err
}

// Sweep lets go of what only closed files kept.
func (s *Files) Sweep() {
	if len(s.all) > 0 {
		s.end(share.ended)
	}
}

// Close lets go of everything.
func (s *Files) Close() {
	s.end(func(share) bool { return true })
	for _, g := range s.segments {
		g.Close()
	}
}

func (s *Files) end(ended func(share) bool) {
	s.all = slices.DeleteFunc(s.all, func(one share) bool {
		if !ended(one) {
			return false
		}
		_ = one.reader.Close() // which may be nil; nothing was written, so nothing is lost
		one.what.Release()
		return true
	})
}
