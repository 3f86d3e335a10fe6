package driver

import (
	"cmp"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/graph"
	"github.com/cutwin/cutwin/cu"
)

type nodeBase struct{ cu.UnimplementedNode }

type node struct {
	nodeBase
	handle
	vertex
}

func nodeOf(v *vertex) *node { return v.Handle.(*node) }

func (n *node) String() string { return n.handle.String() }

func (n *node) As(target any) bool { return as(n, target) }

func (n *node) drop() {
	n.setChild(nil)
	for _, body := range n.TakeBodies() {
		graphOf(body).drop()
	}
	n.closed, n.Action, n.Deps, n.vertex.Dependents = true, nil, nil, nil
}

func (n *node) setChild(child *gpuGraph) {
	var t *topology
	if child != nil {
		t = &child.topology
	}
	if old := n.SetChild(t); old != nil {
		graphOf(old).drop()
	}
}

func (n *node) Type() (cu.NodeType, error) {
	return get(n, "cuGraphNodeGetType", func() (cu.NodeType, error) { return n.Action.Kind, nil })
}

func (n *node) Params() (cu.NodeParams, error) { return get(n, "Node.Params", n.params) }

// params returns parameters that share no storage with the node.
func (n *node) params() (cu.NodeParams, error) {
	switch p := n.Action.Params.(type) {
	case nil:
		return nil, apierr.New(cu.ErrNotSupported, "%v stands for another library's work, from sim.Do", n)
	case cu.KernelNode:
		p.Args = cu.PackedArgs(n.Action.launch.Params)
		return p, nil
	case cu.ChildNode:
		return cu.ChildNode{Graph: graphOf(n.Child)}, nil
	case cu.ConditionalNode:
		return n.conditionalParams(p), nil
	case cu.AllocNode:
		p.Grants = slices.Clone(p.Grants)
		return p, nil
	case cu.MemOpsNode:
		return cu.MemOpsNode{Ops: slices.Clone(p.Ops)}, nil
	default:
		return p, nil
	}
}

// checkType returns why a node that does a cannot take the parameters of r, if so.
func (a *action) checkType(n *vertex, r *request) error {
	switch kind := r.params.NodeType(); {
	case kind != a.Kind:
		return apierr.Invalid("%v is a %v, and the parameters are those of a %v", n, a.Kind, kind)
	case kind == cu.NodeAlloc || kind == cu.NodeFree || kind == cu.NodeConditional:
		return apierr.New(cu.ErrNotSupported, "%v is a %v, which cannot be changed", n, kind)
	}
	return nil
}

// changed returns what r makes of a, in a call on h. Its context and attributes stay, unless r has others.
func (a *action) changed(h *handle, n *vertex, r *request) (*action, error) {
	if err := a.checkType(n, r); err != nil {
		return nil, err
	}
	r.attrs = slices.Concat(a.Attrs, r.attrs)
	return r.prepare(h, a.context)
}

func (n *node) SetParams(params cu.NodeParams) error {
	r, bad := n.drv.request(params)
	return n.do("cuGraphNodeSetParams", func() error {
		if bad != nil {
			return bad
		}
		a, err := n.Action.changed(&n.handle, &n.vertex, r)
		if err == nil && r.child != nil {
			if err = n.in.checkChild(0, r.child, n.Child); err == nil {
				n.setChild(r.child.copyInto(n.in))
			}
		}
		if err == nil {
			n.Action = a
		}
		return err
	})
}

func (n *node) Dependencies() ([]cu.Node, error) {
	return get(n, "cuGraphNodeGetDependencies", func() ([]cu.Node, error) { return graph.Export(n.Deps), nil })
}

func (n *node) Dependents() ([]cu.Node, error) {
	return get(n, "cuGraphNodeGetDependentNodes", func() ([]cu.Node, error) { return graph.Export(n.vertex.Dependents), nil })
}

func (n *node) checkKernel() error {
	if n.Action.launch == nil {
		return apierr.Invalid("%v is not a kernel node, and has no attributes", n)
	}
	return nil
}

func (n *node) Attr(id cu.LaunchAttrID) (cu.LaunchAttr, error) {
	return get(n, "cuGraphKernelNodeGetAttribute", func() (cu.LaunchAttr, error) {
		if err := n.checkKernel(); err != nil {
			return nil, err
		}
		l := n.Action.launch
		// The first match is the value in force.
		for _, attr := range slices.Concat(l.Attrs.LaunchAttrs(), []cu.LaunchAttr{cu.Cooperative(l.Cooperative), cu.Cluster(l.Cluster)},
			n.Action.Attrs, []cu.LaunchAttr{cu.ClusterDefault, cu.SharedCarveout(-1)}) {
			if attr.LaunchAttrID() == id {
				return attr, nil
			}
		}
		return nil, apierr.Invalid("a node has no %v", id)
	})
}

// setAttrs checks the node's launch again, with these attributes.
func (n *node) setAttrs(attrs []cu.LaunchAttr) error {
	if err := n.checkKernel(); err != nil {
		return err
	}
	params, _ := n.params()
	r := &request{params: params, function: n.Action.launch.f, attrs: attrs}
	a, err := r.prepare(&n.handle, nil)
	if err == nil {
		n.Action = a
	}
	return err
}

func (n *node) SetAttr(attr cu.LaunchAttr) error {
	return n.do("cuGraphKernelNodeSetAttribute", func() error { return n.setAttrs(append(slices.Clone(n.Action.Attrs), attr)) })
}

func (n *node) CopyAttrs(arg cu.Node) error {
	return with(&n.handle, "cuGraphKernelNodeCopyAttributes", arg, "source node", func(src *node) error {
		if err := cmp.Or(n.checkKernel(), src.checkKernel()); err != nil {
			return err
		}
		if src.Action.context.core != n.Action.context.core {
			return apierr.Invalid("%v and %v belong to different contexts", n, src)
		}
		return n.setAttrs(src.Action.Attrs)
	})
}
