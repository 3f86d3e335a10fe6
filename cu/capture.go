package cu

import (
	"errors"
	"fmt"
)

// CaptureMode is a CUstreamCaptureMode: who may not, while a stream is captured,
// make the calls that a graph could not replay, such as [Context.Alloc] or a wait
// for any stream or event.
//
//cu:enum
type CaptureMode int32

// The capture modes. A goroutine is not a thread, so any goroutine may add to a
// capture or end it, and under CaptureThreadLocal none is restricted.
const (
	CaptureGlobal      CaptureMode = 0 // CU_STREAM_CAPTURE_MODE_GLOBAL
	CaptureThreadLocal CaptureMode = 1 // CU_STREAM_CAPTURE_MODE_THREAD_LOCAL
	CaptureRelaxed     CaptureMode = 2 // CU_STREAM_CAPTURE_MODE_RELAXED
)

// CaptureStatus is a CUstreamCaptureStatus.
//
//cu:enum
type CaptureStatus int32

// The states of a stream.
const (
	CaptureNone        CaptureStatus = 0 // CU_STREAM_CAPTURE_STATUS_NONE
	CaptureActive      CaptureStatus = 1 // CU_STREAM_CAPTURE_STATUS_ACTIVE
	CaptureInvalidated CaptureStatus = 2 // CU_STREAM_CAPTURE_STATUS_INVALIDATED
)

// CaptureConfig describes a capture. The zero value captures into a new graph.
type CaptureConfig struct {
	Mode CaptureMode
	// Into is a graph to add to, after its nodes After. It needs CUDA 12.3. A capture
	// that fails closes it, unless it is the body of a [ConditionalNode].
	Into  Graph
	After []Node
}

func (c CaptureConfig) String() string {
	return fmt.Sprintf("{Mode:%v Into:%v After:%v}", c.Mode, c.Into, c.After)
}

// CaptureInfo is the state of a stream's capture. All but Status is zero unless
// that is [CaptureActive].
type CaptureInfo struct {
	Status CaptureStatus
	// ID is never given to another capture of the process.
	ID uint64
	// Graph may be added to, but not closed, until the capture ends. It is nil, as is
	// Next, if another library began the capture.
	Graph Graph
	// Next is what the stream's next work will run after.
	Next []Node
}

func (i CaptureInfo) String() string {
	return fmt.Sprintf("{Status:%v ID:%d Graph:%v Next:%v}", i.Status, i.ID, i.Graph, i.Next)
}

// Capture returns a graph of the work that submit adds to s and to the streams that
// join it. The capture ends also if submit fails or panics.
func Capture(s Stream, mode CaptureMode, submit func() error) (graph Graph, err error) {
	switch {
	case s == nil:
		return nil, nilHandle("cu.Capture", "stream")
	case submit == nil:
		return nil, errorf("cu.Capture", ErrInvalidValue, "the function is nil")
	}
	if err := s.BeginCapture(CaptureConfig{Mode: mode}); err != nil {
		return nil, err
	}
	submitted := false
	defer func() {
		g, ended := s.EndCapture()
		switch err = errors.Join(err, ended); {
		case ended != nil:
		case submitted:
			graph = g
		default:
			err = errors.Join(err, g.Close())
		}
	}()
	err = submit()
	submitted = err == nil
	return nil, err
}
