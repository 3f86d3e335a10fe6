//go:build linux && cgo

package capi

import (
	"errors"
	"math"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/simext"
)

var execs = newTable[abi.GraphExec, graphExec]("executable graph", nil)

type graphExec struct{ cu.GraphExec }

func (c call) cuGraphInstantiateWithFlags(out *abi.GraphExec, h abi.Graph, flags uint64) error {
	return given(graphs, h, func(g *graph) error {
		switch {
		case flags > math.MaxUint32:
			return invalid("the flags %#x hold an unknown one", flags)
		case flags&abi.InstantiateDeviceLaunch != 0:
			return c.unsupported("launches from the device")
		}
		x, err := g.Instantiate(cu.InstantiateFlags(flags))
		if err == nil {
			*out = execs.Add(&graphExec{x})
		}
		return err
	})
}

// onCycle returns a node of the cycle that err is about, or 0.
func onCycle(err error) abi.Node {
	if cycle := (*simext.CycleError)(nil); errors.As(err, &cycle) {
		return nodeHandle(cycle.Node)
	}
	return 0
}

func (c call) cuGraphInstantiateV2(out *abi.GraphExec, h abi.Graph, culprit *abi.Node, log *byte, size int) error {
	err := c.cuGraphInstantiateWithFlags(out, h, 0)
	set(culprit, onCycle(err))
	if log != nil && size > 0 {
		text := ""
		if err != nil {
			text = err.Error()
		}
		putString(log, size, text)
	}
	return err
}

func (c call) cuGraphInstantiateWithParams(out *abi.GraphExec, h abi.Graph, p *abi.InstantiateParams) error {
	var made abi.GraphExec
	err := c.cuGraphInstantiateWithFlags(&made, h, p.Flags&^abi.InstantiateUpload)
	if err == nil && p.Flags&abi.InstantiateUpload != 0 {
		if err = c.cuGraphUpload(made, p.Upload); err != nil {
			err = errors.Join(err, c.cuGraphExecDestroy(made))
		}
	}
	switch p.Node = onCycle(err); {
	case err == nil:
		p.Result = abi.InstantiateDone
	case errors.Is(err, simext.ErrUnusedCondition):
		p.Result = abi.InstantiateUnusedCondition
	case p.Node != 0:
		p.Result = abi.InstantiateBadStructure
	default:
		p.Result = abi.InstantiateFailed
	}
	return give(out)(made, err)
}

func (call) cuGraphExecGetFlags(h abi.GraphExec, out *uint64) error {
	return given(execs, h, func(x *graphExec) error {
		flags, err := x.Flags()
		return give(out)(uint64(flags), err)
	})
}

func (call) cuGraphExecDestroy(h abi.GraphExec) error {
	return given(execs, h, func(x *graphExec) error {
		if err := x.Close(); err != nil {
			return err
		}
		_, err := execs.Remove(h)
		return err
	})
}

func (call) cuGraphExecUpdateV2(h abi.GraphExec, from abi.Graph, info *abi.UpdateResult) error {
	err := given(execs, h, func(x *graphExec) error {
		return given(graphs, from, func(g *graph) error { return x.Update(g.Graph) })
	})
	*info = abi.UpdateResult{}
	if refusal := (*cu.UpdateError)(nil); errors.As(err, &refusal) {
		*info = abi.UpdateResult{Reason: refusal.Reason, Node: nodeHandle(refusal.Node), From: nodeHandle(refusal.From)}
	} else if err != nil {
		info.Reason = cu.UpdateFailed
	}
	return err
}

func (c call) cuGraphExecUpdate(h abi.GraphExec, from abi.Graph, culprit *abi.Node, reason *cu.UpdateReason) error {
	var info abi.UpdateResult
	err := c.cuGraphExecUpdateV2(h, from, &info)
	set(culprit, info.Node)
	*reason = info.Reason
	return err
}

func onExecNode(hx abi.GraphExec, hn abi.Node, body func(cu.GraphExec, cu.Node) error) error {
	return given(execs, hx, func(x *graphExec) error {
		return given(nodes, hn, func(n *node) error { return body(x.GraphExec, n.Node) })
	})
}

func (call) cuGraphNodeSetEnabled(hx abi.GraphExec, hn abi.Node, enabled uint32) error {
	return onExecNode(hx, hn, func(x cu.GraphExec, n cu.Node) error { return x.SetEnabled(n, enabled != 0) })
}

func (call) cuGraphNodeGetEnabled(hx abi.GraphExec, hn abi.Node, out *uint32) error {
	return onExecNode(hx, hn, func(x cu.GraphExec, n cu.Node) error {
		enabled, err := x.Enabled(n)
		return give(out)(uint32(abi.Bool(enabled)), err)
	})
}

func (c call) submitGraph(hx abi.GraphExec, hs abi.Stream, submit func(cu.Stream, cu.GraphExec) error) error {
	return given(execs, hx, func(x *graphExec) error {
		return c.onStream(hs, func(s *stream) error { return submit(s.Stream, x.GraphExec) })
	})
}

func (c call) cuGraphLaunch(hx abi.GraphExec, hs abi.Stream) error {
	return c.submitGraph(hx, hs, cu.Stream.LaunchGraph)
}

func (c call) cuGraphUpload(hx abi.GraphExec, hs abi.Stream) error {
	return c.submitGraph(hx, hs, cu.Stream.UploadGraph)
}
