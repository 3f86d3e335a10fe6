package driver

import (
	"cmp"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/capturing"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/device"
	"github.com/cutwin/cutwin/backend/sim/internal/exec"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/cu"
)

// capture turns the work of some streams into nodes of a graph.
type capture struct {
	capturing.State
	graph *gpuGraph
	// lent is set if the graph was the caller's before.
	lent bool
	// streams starts with the one that began it.
	streams []*stream
	// loose is the captured nodes that nothing was known to follow, and dismissed
	// those that SetCaptureNext or Disconnect let go of.
	loose, dismissed []*vertex
	ended            bool
}

// capturePoint is where a stream, or the last record of an event, stands in a capture.
type capturePoint struct {
	*capture
	next graph.Set[*action]
}

// intact refuses g, which may be nil, if it lies in a spoiled capture: a card may have destroyed it.
func (g *gpuGraph) intact() error {
	for ; g != nil; g = g.parent() {
		if g.capture != nil && g.capture.Spoiled() {
			return g.capture.Intact()
		}
	}
	return nil
}

func (c *capture) enlist(s *stream, next []*vertex) {
	c.streams = append(c.streams, s)
	s.captured = &capturePoint{c, graph.SetOf(next...)}
}

// end frees the streams and the graph.
func (c *capture) end() {
	for _, s := range c.streams {
		s.captured = nil
	}
	d := c.graph.drv
	d.captures = slices.DeleteFunc(d.captures, func(other *capture) bool { return other == c })
	c.ended, c.graph.capture, c.streams, c.loose, c.dismissed = true, nil, c.streams[:1:1], nil, nil
}

// abandon ends the capture with no result. Only a C program gets back a graph that it lent, and a body stays with its node.
func (c *capture) abandon() {
	if c.end(); !c.lent || c.graph.owner != nil && !c.graph.topology.IsBody {
		c.graph.drop()
	}
}

// leaveCapture is for a stream that is closing.
func (s *stream) leaveCapture() {
	if p := s.captured; p != nil && p.streams[0] == s {
		p.abandon()
	}
}

func (d *driver) caller() (c capturing.Caller) {
	if d.thread != nil {
		c.Thread, c.Mode = d.thread()
	}
	return c
}

func (s *stream) BeginCapture(config cu.CaptureConfig) error {
	var into *gpuGraph
	var bad error
	if config.Into != nil {
		into, bad = unwrap[*gpuGraph](config.Into, "graph")
	}
	return s.withNodes("cuStreamBeginCapture", config.After, func(after []*vertex) error {
		switch {
		case bad != nil:
			return bad
		case config.Mode < cu.CaptureGlobal || config.Mode > cu.CaptureRelaxed:
			return apierr.Invalid("there is no %v", config.Mode)
		case s.isLegacy():
			return apierr.New(cu.ErrStreamCaptureUnsupported, "the default stream cannot be captured")
		case s.captured != nil:
			return apierr.New(cu.ErrIllegalState, "%v is in %v already", s, s.captured.capture)
		case into == nil && len(after) > 0:
			return apierr.Invalid("After names nodes, and Into no graph")
		case into == nil && s.drv.thread != nil:
			into = s.drv.newGraph(nil)
		case into == nil:
			into = s.drv.newGraph(s.owner)
		case into.capture != nil || into.parent() != nil && !into.topology.IsBody:
			return apierr.New(cu.ErrIllegalState, "%v belongs to a capture or a child node", into)
		}
		if err := cmp.Or(s.accepts(into), into.topology.CheckDeps(after)); err != nil {
			return err
		}
		c := &capture{State: capturing.Begin(s, config.Mode, s.drv.caller(), s.drv.Here), graph: into, lent: config.Into != nil}
		c.enlist(s, after)
		into.capture, s.drv.captures = c, append(s.drv.captures, c)
		return nil
	})
}

func (s *stream) EndCapture() (cu.Graph, error) {
	return get(s, "cuStreamEndCapture", func() (cu.Graph, error) {
		p := s.captured
		switch {
		case p == nil:
			return nil, apierr.New(cu.ErrIllegalState, "%v is not being captured", s)
		case p.streams[0] != s:
			return nil, p.Spoil(cu.ErrStreamCaptureUnmatched, "%v only joined the capture, and cannot end it", s)
		}
		if err := cmp.Or(p.CheckEnd(s.drv.caller()), p.Intact(), p.checkJoined()); err != nil {
			p.abandon()
			return nil, err
		}
		p.end()
		return p.graph, nil
	})
}

// checkJoined returns an error if some captured work does not lead to p.
func (p *capturePoint) checkJoined() error {
	joined := graph.Ancestors(slices.Concat(p.next.List, p.dismissed)...)
	for _, n := range slices.Backward(p.loose) {
		if !joined.Add(n) {
			continue
		}
		where := ""
		for _, s := range p.streams {
			if slices.Contains(s.captured.next.List, n) {
				where = " on " + s.String()
			}
		}
		return apierr.New(cu.ErrStreamCaptureUnjoined, "%v has not waited for the %s%s%s: record an event after that, and wait for it before the end",
			p.streams[0], graph.Kinds[n.Action.Kind].Word, where, nodeOf(n).made.Phrase("submitted"))
	}
	return nil
}

func (s *stream) CaptureInfo() (cu.CaptureInfo, error) {
	return get(s, "cuStreamGetCaptureInfo", func() (cu.CaptureInfo, error) {
		switch p, blocked := s.captured, s.blockedBy(); {
		case len(blocked) > 0:
			return cu.CaptureInfo{}, apierr.New(cu.ErrStreamCaptureImplicit, "the default stream cannot be used while a blocking stream is in %v", blocked[0])
		case p == nil:
			return cu.CaptureInfo{}, nil
		case p.Spoiled():
			return cu.CaptureInfo{Status: cu.CaptureInvalidated}, nil
		default:
			return cu.CaptureInfo{Status: cu.CaptureActive, ID: p.ID, Graph: p.graph, Next: graph.Export(p.next.List)}, nil
		}
	})
}

func (s *stream) SetCaptureNext(args ...cu.Node) error {
	return s.withNodes("cuStreamUpdateCaptureDependencies", args, func(nodes []*vertex) error {
		p := s.captured
		if p == nil {
			return apierr.New(cu.ErrIllegalState, "%v is not being captured", s)
		}
		if err := cmp.Or(p.Intact(), p.graph.topology.Has(nodes...)); err != nil {
			return err
		}
		next := graph.SetOf(nodes...)
		for _, n := range p.next.List {
			if !next.Has(n) {
				p.dismissed = append(p.dismissed, n)
			}
		}
		p.next = next
		return nil
	})
}

// captureNode is where all captured work becomes a node. s is in a capture.
func (s *stream) captureNode(op *exec.Op, r *request) (*node, error) {
	p := s.captured
	if err := p.Intact(); err != nil {
		return nil, err
	}
	r.context = s.owner
	n, err := p.graph.add(r, p.next.List, op.Site)
	if err == nil {
		p.loose, p.next = append(p.loose, &n.vertex), graph.SetOf(&n.vertex)
	}
	return n, err
}

func (s *stream) captureWork(op *exec.Op, r *request) error {
	_, err := s.captureNode(op, r)
	return err
}

// captureSized is captureWork for a copy or a fill, which makes no node if it is empty.
func (s *stream) captureSized(op *exec.Op, r *request, size cu.Extent) error {
	if some, err := command.CheckExtent(size); !some {
		return err
	}
	return s.captureWork(op, r)
}

// captureLaunch gives the node the stream's attributes, and then the launch's own.
func (s *stream) captureLaunch(op *exec.Op, f *function, config cu.LaunchConfig, args *cu.Args, events []*event) error {
	r := &request{params: cu.KernelNode{Config: config, Args: args}, function: f}
	fresh := s.core.dev.FreshAttrs(0)
	for i, attr := range s.attrs.LaunchAttrs() {
		if attr != fresh.LaunchAttrs()[i] {
			r.attrs = append(r.attrs, attr)
		}
	}
	for _, attr := range config.Attrs {
		if !device.OnlyForStreams(attr) {
			r.attrs = append(r.attrs, attr)
		}
	}
	n, err := s.captureNode(op, r)
	if err == nil && slices.Contains(config.Attrs, cu.LaunchAttr(cu.ProgrammaticOverlap(true))) {
		n.Overlap()
	}
	for i := 0; i < len(events) && err == nil; i++ {
		err = s.captureRecord(events[i])
	}
	return err
}

func (s *stream) captureRecord(e *event) error {
	p := s.captured
	err := cmp.Or(s.recordable(e), p.Intact())
	if err == nil {
		// A stream only appends to its list or replaces it, so the event can share that.
		e.op, e.captured = nil, &capturePoint{p.capture, graph.Set[*action]{List: slices.Clip(p.next.List)}}
	}
	return err
}

// captureWait is a wait in which the stream or the event belongs to a capture.
func (s *stream) captureWait(e *event) error {
	p, at := s.captured, e.captured
	switch {
	case at != nil && at.ended:
		return e.errStale()
	case p != nil && p.Spoiled():
		return p.Intact()
	case at == nil && e.op == nil:
		return nil
	case at == nil:
		return p.Spoil(cu.ErrStreamCaptureIsolation, "%v waits for %v, which was recorded outside the capture", s, e)
	case at.Spoiled():
		return at.CheckEvent(e)
	case s.isLegacy():
		return at.Spoil(cu.ErrStreamCaptureImplicit, "the default stream waits for %v, and cannot join a capture", e)
	case p == nil:
		at.enlist(s, at.next.List)
		return nil
	case p.capture != at.capture:
		_ = at.Spoil(cu.ErrStreamCaptureMerge, "%v, of another capture, waits for %v", s, e)
		return p.Spoil(cu.ErrStreamCaptureMerge, "%v waits for %v, which was recorded in another capture", s, e)
	}
	for _, n := range at.next.List {
		p.next.Add(n)
	}
	return nil
}
