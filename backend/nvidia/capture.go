//go:build linux && cgo

package nvidia

import (
	"cmp"
	"runtime"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

// capture is one that this backend began.
type capture struct {
	origin *stream
	mode   cu.CaptureMode
	id     uint64
	// graph is held until the capture ends.
	graph  *graph
	thread thread
}

// thread runs calls on an OS thread that nothing else uses. The driver wants a
// capture ended by the thread that began it, and restricts that thread meanwhile;
// a goroutine that came to run there would be refused at random.
type thread chan func()

func newThread() thread {
	t := make(thread)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for f := range t {
			f()
		}
	}()
	return t
}

func (t thread) run(call func() status) status {
	result := make(chan status)
	t <- func() { result <- call() }
	return <-result
}

func (s *stream) BeginCapture(config cu.CaptureConfig) error {
	const op = "Stream.BeginCapture"
	c := &capture{origin: s, mode: config.Mode}
	if config.Into != nil {
		into, err := hold[*graph](&s.handle, op, config.Into, "graph")
		if err != nil {
			return err
		}
		defer into.release()
		c.graph = into
	}
	return s.withNodes(op, config.After, func(after []abi.Node) error {
		switch {
		case c.graph == nil && len(after) > 0:
			return errorf(op, cu.ErrInvalidValue, "After names nodes, and Into no graph")
		case c.graph != nil && c.graph.borrowed.Load() && !c.graph.isBody:
			return errorf(op, cu.ErrIllegalState, "%v belongs to a capture or a child node", c.graph)
		}
		c.thread = newThread()
		err := c.begin(op, after)
		if err != nil {
			close(c.thread)
		}
		return err
	})
}

func (c *capture) begin(op string, after []abi.Node) error {
	s := c.origin
	err := s.check(c.thread.run(func() status {
		if c.graph != nil {
			return s.api.cuStreamBeginCaptureToGraph(s.raw, c.graph.raw, unsafe.SliceData(after), nil, len(after), c.mode)
		}
		return s.api.cuStreamBeginCapture(s.raw, c.mode)
	}), c.mode.String)
	if err != nil {
		return err
	}
	var state cu.CaptureStatus
	var id uint64
	var raw abi.Graph
	if s.api.cuStreamGetCaptureInfoV2(s.raw, &state, &id, &raw, nil, nil); state != cu.CaptureActive {
		id, raw = 0, 0 // it is spoiled already
	}
	if c.id = id; c.graph == nil {
		c.graph, err = s.owner.wrapGraph(op, &s.owner.handle, raw, true)
	}
	if err != nil || !c.graph.acquire() {
		_ = c.stop(c.graph.borrowed.Load() && !c.graph.isBody)
		return s.errClosed(op)
	}
	c.graph.borrowed.Store(true)
	if s.drv.graphs.captures == nil {
		s.drv.graphs.captures = map[*capture]struct{}{}
	}
	s.drv.graphs.captures[c], s.capture = struct{}{}, c
	return nil
}

// intact refuses h if the driver may have destroyed it, though it is held: a child graph
// ends with its node, and a capture's graph may when that is spoiled. It needs
// driver.graphs locked.
func (h *handle) intact(op string) error {
	if h.closed() {
		return h.errClosed(op)
	}
	for c := range h.drv.graphs.captures {
		for above := h; above != nil; above = above.parent {
			if above != &c.graph.handle {
				continue
			}
			var state cu.CaptureStatus
			s := c.origin
			if err := s.check(s.api.cuStreamIsCapturing(s.raw, &state), nil); err != nil || state == cu.CaptureActive {
				return err
			}
			return errorf(op, cu.ErrStreamCaptureInvalidated, "%v belongs to the capture of %v, which was spoiled", h, s)
		}
	}
	return nil
}

// stop ends the capture in the driver.
func (c *capture) stop(destroy bool) error {
	s := c.origin
	var raw abi.Graph
	err := s.check(c.thread.run(func() status { return s.api.cuStreamEndCapture(s.raw, &raw) }), nil)
	if err == nil && destroy {
		err = s.check(s.api.cuGraphDestroy(raw), nil)
	}
	return err
}

// end returns the graph, or else closes it. Whether the driver destroys the caller's
// graph after a failure is not documented, so it is never touched again.
func (c *capture) end(discard bool) (cu.Graph, error) {
	g := c.graph
	err := c.stop(discard && !g.isBody)
	close(c.thread)
	delete(g.drv.graphs.captures, c)
	c.origin.capture = nil
	defer g.release()
	switch failed := err != nil || discard; {
	case failed && g.isBody:
		return nil, err
	case failed:
		return nil, cmp.Or(g.shut(), err)
	}
	g.borrowed.Store(g.isBody)
	return g, nil
}

func (s *stream) EndCapture() (cu.Graph, error) {
	const op = "Stream.EndCapture"
	return edited(&s.handle, op, func() (cu.Graph, error) {
		if s.capture != nil {
			return s.capture.end(false)
		}
		// The driver refuses this, unless another library began the capture.
		var raw abi.Graph
		if err := s.check(s.api.cuStreamEndCapture(s.raw, &raw), nil); err != nil {
			return nil, err
		}
		return s.owner.wrapGraph(op, &s.owner.handle, raw, false)
	})
}

// abandonCaptures ends those that began on h or a stream below it. They would keep
// their threads, and could make the driver refuse to free memory.
func (h *handle) abandonCaptures() {
	h.drv.graphs.Lock()
	defer h.drv.graphs.Unlock()
	for c := range h.drv.graphs.captures {
		for above := &c.origin.handle; above != nil; above = above.parent {
			if above == h {
				_, _ = c.end(true) // that it was spoiled no longer matters
			}
		}
	}
}

// drainContext waits for the context ahead of a call that frees something. That
// would spoil a capture, so under one that allows the call it leaves the wait to it.
func (h *handle) drainContext() error {
	if h.drv.capturesAllowFrees() {
		return nil
	}
	return h.check(h.api.cuCtxSynchronize(), nil)
}

// capturesAllowFrees reports whether there are captures, and none forbids other threads to free.
func (d *driver) capturesAllowFrees() bool {
	d.graphs.Lock()
	defer d.graphs.Unlock()
	for c := range d.graphs.captures {
		if c.mode == cu.CaptureGlobal {
			return false
		}
	}
	return len(d.graphs.captures) > 0
}

// uncaptured has the driver refuse, and spoil the capture, if s is in one.
func (s *stream) uncaptured() error {
	var state cu.CaptureStatus
	if st := s.api.cuStreamIsCapturing(s.raw, &state); st.code == cu.Success && state == cu.CaptureNone {
		return nil
	}
	return s.check(s.api.cuStreamSynchronize(s.raw), nil)
}

func (s *stream) CaptureInfo() (cu.CaptureInfo, error) {
	return edited(&s.handle, "Stream.CaptureInfo", func() (cu.CaptureInfo, error) {
		var state cu.CaptureStatus
		var id uint64
		var raw abi.Graph
		var next *abi.Node
		var count int
		var st status
		if s.drv.hasEdgeData() {
			st = s.api.cuStreamGetCaptureInfo(s.raw, &state, &id, &raw, &next, new(*abi.EdgeData), &count)
		} else {
			st = s.api.cuStreamGetCaptureInfoV2(s.raw, &state, &id, &raw, &next, &count)
		}
		err := s.check(st, nil)
		info := cu.CaptureInfo{Status: state}
		if err == nil && state == cu.CaptureActive {
			info.ID = id
			// Another library's graph could end at any time.
			for c := range s.drv.graphs.captures {
				if c.id == id && c.graph.raw == raw {
					info.Graph, info.Next = c.graph, c.graph.wrapAll(unsafe.Slice(next, count))
				}
			}
		}
		return info, err
	})
}

func (s *stream) SetCaptureNext(nodes ...cu.Node) error {
	return s.withNodes("Stream.SetCaptureNext", nodes, func(raws []abi.Node) error {
		return s.check(s.api.cuStreamUpdateCaptureDependencies(s.raw, unsafe.SliceData(raws), len(raws), abi.CaptureSetNext), nil)
	})
}
