package driver

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/simext"
)

func (x extension) SetThread(thread simext.Thread) { x.drv.thread = thread }

func (x extension) WatchThreads(othersMayAct func() bool) { x.drv.waits.OthersMayAct = othersMayAct }

func (x extension) NewGraph() (cu.Graph, error) {
	return get(x.drv, "cuGraphCreate", func() (cu.Graph, error) { return x.drv.newGraph(nil), nil })
}

func (r *request) place(d *driver, p simext.Placed) (err error) {
	r.callback = p.Callback
	if p.Context != nil {
		r.context, err = unwrap[*gpuContext](p.Context, "context")
	}
	if p.Device != nil && err == nil {
		var dev *gpuDevice
		if dev, err = d.deviceOf(p.Device); err == nil {
			r.device = dev.mem
		}
	}
	return err
}

func (x extension) Params(arg cu.Node) (p simext.Placed, err error) {
	n, err := unwrap[*node](arg, "node")
	if err != nil {
		return p, err
	}
	return get(n, "Node.Params", func() (simext.Placed, error) {
		a := n.Action
		if p.Callback, p.Unified = a.callback, a.unified; a.context != nil {
			p.Context = a.context
		}
		if a.memory != nil {
			p.Device = x.drv.devices[a.memory.Device.Ordinal]
		}
		p.NodeParams, err = n.params()
		return p, err
	})
}

func (x extension) HostFunc(s cu.Stream, f func(), callback simext.Callback) error {
	const name = "cuLaunchHostFunc"
	own, err := x.stream(name, s)
	if err != nil {
		return err
	}
	return own.hostFunc(own.newOp(name), f, callback)
}

func (x extension) CaptureEvent(name string, s cu.Stream, params cu.NodeParams) error {
	own, err := x.stream(name, s)
	if err != nil {
		return err
	}
	op := own.newOp(name)
	r, bad := x.drv.request(params)
	return own.do(name, func() error {
		switch {
		case bad != nil:
			return bad
		case own.captured == nil:
			return cmp.Or(own.uncaptured(name), apierr.Invalid("the flag for an external event is valid only in a capture"))
		}
		return own.captureWork(op, r)
	})
}

func onGraph(op string, arg cu.Graph, body func(*gpuGraph) error) error {
	g, err := unwrap[*gpuGraph](arg, "graph")
	if err != nil {
		return err
	}
	return g.do(op, func() error { return body(g) })
}

func (extension) Retain(arg cu.Graph, object simext.UserObject, count int) error {
	return onGraph("cuGraphRetainUserObject", arg, func(g *gpuGraph) error {
		g.topology.Hold(object, count)
		return nil
	})
}

func (extension) Release(arg cu.Graph, object simext.UserObject, n int) error {
	return onGraph("cuGraphReleaseUserObject", arg, func(g *gpuGraph) error { return g.topology.LetGo(object, n) })
}

func (x extension) OnClose(arg cu.Graph, f func()) error {
	return onGraph("Extension.OnClose", arg, func(g *gpuGraph) error {
		g.onClose = f
		return nil
	})
}

func (x extension) EdgeData(e cu.Edge) simext.EdgeData {
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	return e.To.(*node).Data[&e.From.(*node).vertex]
}

func (x extension) SetEdgeData(e cu.Edge, data simext.EdgeData) {
	x.drv.Sched.Lock()
	defer x.drv.Sched.Unlock()
	e.To.(*node).SetData(&e.From.(*node).vertex, data)
}

func (extension) GraphOf(n cu.Node) cu.Graph { return n.(*node).in }
