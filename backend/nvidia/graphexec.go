//go:build linux && cgo

package nvidia

import (
	"errors"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

type graphExecBase struct{ cu.UnimplementedGraphExec }

type graphExec struct {
	graphExecBase
	handle
	raw   abi.GraphExec
	owner *gpuContext
	// inUse admits one call at a time, and comes before driver.graphs. A launch can
	// wait for room in its stream, so it takes no lock that other graphs need.
	inUse sync.Mutex
	// hostFuncs holds the last function that SetParams gave each host node.
	hostFuncs map[abi.Node]uintptr
}

func (g *graph) Instantiate(flags cu.InstantiateFlags) (cu.GraphExec, error) {
	const op = "Graph.Instantiate"
	return edited(&g.handle, op, func() (cu.GraphExec, error) {
		if flags&^(cu.InstantiateAutoFree|cu.InstantiateNodePriority) != 0 {
			return nil, errorf(op, cu.ErrInvalidValue, "%v has an unknown flag", flags)
		}
		var raw abi.GraphExec
		if err := g.check(g.api.cuGraphInstantiateWithFlags(&raw, g.raw, uint64(flags)), flags.String); err != nil {
			return nil, err
		}
		x := &graphExec{raw: raw, owner: g.owner, hostFuncs: map[abi.Node]uintptr{}}
		x.refusable = true
		return x, g.owner.adopt(op, &x.handle, "executable graph", func() error { return x.check(x.api.cuGraphExecDestroy(raw), nil) })
	})
}

func (x *graphExec) As(target any) bool { return as(x, target) }

// use is guard for a call on x.
func (x *graphExec) use(op string, body func() error) error {
	if insideHostFunc() {
		return errInHostFunc(op)
	}
	return x.guard(op, func() error {
		x.inUse.Lock()
		defer x.inUse.Unlock()
		return body()
	})
}

func (x *graphExec) Flags() (cu.InstantiateFlags, error) {
	var flags uint64
	err := x.use("GraphExec.Flags", func() error { return x.check(x.api.cuGraphExecGetFlags(x.raw, &flags), nil) })
	return cu.InstantiateFlags(flags), err
}

func (x *graphExec) Update(from cu.Graph) error {
	const op = "GraphExec.Update"
	return x.use(op, func() error {
		g, err := hold[*graph](&x.handle, op, from, "graph")
		if err != nil {
			return err
		}
		defer g.release()
		return g.edit(op, func() error {
			var info abi.UpdateResult
			err := x.check(x.api.cuGraphExecUpdate(x.raw, g.raw, &info), g.String)
			if e := (*cu.Error)(nil); errors.As(err, &e) && e.Code == cu.ErrGraphExecUpdateFailure {
				e.Cause = &cu.UpdateError{Reason: info.Reason, Node: g.findNode(info.Node), From: g.findNode(info.From)}
			}
			return err
		})
	})
}

// findNode returns the node of g or of a graph within it, or nil.
func (g *graph) findNode(raw abi.Node) cu.Node {
	if raw == 0 {
		return nil
	}
	nodes, _ := g.list(func(nodes *abi.Node, count *int) status { return g.api.cuGraphGetNodes(g.raw, nodes, count) })
	if n := g.nodes[raw]; n != nil {
		return n
	}
	for _, each := range nodes {
		n := each.(*node)
		for _, body := range n.bodies() {
			if found := body.findNode(raw); found != nil {
				return found
			}
		}
		if kind, _ := n.kind(g.api); kind != cu.NodeChild {
			continue
		}
		if _, err := n.decode(g.api); err == nil {
			if found := n.child.findNode(raw); found != nil {
				return found
			}
		}
	}
	return nil
}

func (x *graphExec) SetParams(arg cu.Node, params cu.NodeParams) error {
	const op = "GraphExec.SetParams"
	return x.use(op, func() error {
		return x.owner.withParams(&x.handle, op, params, []cu.Node{arg}, func(p *encoded, raws []abi.Node) error {
			n := raws[0]
			switch {
			case len(p.attrs) > 0:
				return errorf(op, cu.ErrInvalidValue, "only Update can change a kernel's attributes")
			case p.host == nil:
				return x.check(p.setExec(x.raw, n), p.String)
			}
			p.host.Data = addHostFunc(hostFunc{core: x.owner.core, f: params.(cu.HostNode).Func, kept: true, replaces: x.hostFuncs[n]})
			if err := x.check(p.setExec(x.raw, n), p.String); err != nil {
				dropHostFunc(p.host.Data)
				return err
			}
			x.hostFuncs[n] = p.host.Data
			return nil
		})
	})
}

func (x *graphExec) onNode(op string, arg cu.Node, call func(abi.Node) status) error {
	return x.use(op, func() error {
		return x.withNodes(op, []cu.Node{arg}, func(raws []abi.Node) error { return x.check(call(raws[0]), nil) })
	})
}

func (x *graphExec) SetEnabled(arg cu.Node, enabled bool) error {
	return x.onNode("GraphExec.SetEnabled", arg, func(n abi.Node) status {
		return x.api.cuGraphNodeSetEnabled(x.raw, n, uint32(abi.Bool(enabled)))
	})
}

func (x *graphExec) Enabled(arg cu.Node) (bool, error) {
	var enabled uint32
	err := x.onNode("GraphExec.Enabled", arg, func(n abi.Node) status { return x.api.cuGraphNodeGetEnabled(x.raw, n, &enabled) })
	return enabled != 0, err
}

func (s *stream) withExec(op string, arg cu.GraphExec, call func(api, abi.GraphExec, abi.Stream) status) error {
	return with(&s.handle, op, arg, "executable graph", func(x *graphExec) status {
		if !x.inUse.TryLock() {
			// The other call may be waiting for this very host function.
			if insideHostFunc() {
				return status{op, codeInHostFunc}
			}
			x.inUse.Lock()
		}
		defer x.inUse.Unlock()
		return call(s.api, x.raw, s.raw)
	})
}

func (s *stream) LaunchGraph(exec cu.GraphExec) error {
	return s.withExec("Stream.LaunchGraph", exec, api.cuGraphLaunch)
}

func (s *stream) UploadGraph(exec cu.GraphExec) error {
	return s.withExec("Stream.UploadGraph", exec, api.cuGraphUpload)
}
