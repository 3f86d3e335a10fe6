//go:build linux && cgo

package capi

import (
	"fmt"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

func (c call) cuGraphAddKernelNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.OldKernelNode) error {
	return c.addNode(out, g, deps, nil, count, c.kernelParams(p.New()))
}

func (c call) cuGraphKernelNodeSetParams(n abi.Node, p *abi.OldKernelNode) error {
	return setParams(n, c.kernelParams(p.New()))
}

func (c call) cuGraphExecKernelNodeSetParams(x abi.GraphExec, n abi.Node, p *abi.OldKernelNode) error {
	return setExecParams(x, n, c.kernelParams(p.New()))
}

func (c call) cuGraphAddKernelNodeV2(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.KernelNode) error {
	return c.addNode(out, g, deps, nil, count, c.kernelParams(p))
}

func (c call) cuGraphKernelNodeSetParamsV2(n abi.Node, p *abi.KernelNode) error {
	return setParams(n, c.kernelParams(p))
}

func (c call) cuGraphExecKernelNodeSetParamsV2(x abi.GraphExec, n abi.Node, p *abi.KernelNode) error {
	return setExecParams(x, n, c.kernelParams(p))
}

func (c call) cuGraphAddMemcpyNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.Memcpy3D, ctx abi.Context) error {
	return c.addNode(out, g, deps, nil, count, c.in(ctx, c.copyParams(p)))
}

func (c call) cuGraphMemcpyNodeSetParams(n abi.Node, p *abi.Memcpy3D) error {
	return setParams(n, c.copyParams(p))
}

func (c call) cuGraphExecMemcpyNodeSetParams(x abi.GraphExec, n abi.Node, p *abi.Memcpy3D, ctx abi.Context) error {
	return setExecParams(x, n, c.in(ctx, c.copyParams(p)))
}

func (c call) cuGraphAddMemsetNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.FillNode, ctx abi.Context) error {
	return c.addNode(out, g, deps, nil, count, c.in(ctx, fillParams(p)))
}

func (call) cuGraphMemsetNodeSetParams(n abi.Node, p *abi.FillNode) error {
	return setParams(n, fillParams(p))
}

func (c call) cuGraphExecMemsetNodeSetParams(x abi.GraphExec, n abi.Node, p *abi.FillNode, ctx abi.Context) error {
	return setExecParams(x, n, c.in(ctx, fillParams(p)))
}

func (c call) cuGraphAddHostNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.HostNode) error {
	return c.addNode(out, g, deps, nil, count, hostParams(p))
}

func (call) cuGraphHostNodeSetParams(n abi.Node, p *abi.HostNode) error {
	return setParams(n, hostParams(p))
}

func (call) cuGraphExecHostNodeSetParams(x abi.GraphExec, n abi.Node, p *abi.HostNode) error {
	return setExecParams(x, n, hostParams(p))
}

func (c call) cuGraphAddBatchMemOpNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.MemOpsNode) error {
	return c.addNode(out, g, deps, nil, count, c.memOpsParams(p))
}

func (c call) cuGraphBatchMemOpNodeSetParams(n abi.Node, p *abi.MemOpsNode) error {
	return setParams(n, c.memOpsParams(p))
}

func (c call) cuGraphExecBatchMemOpNodeSetParams(x abi.GraphExec, n abi.Node, p *abi.MemOpsNode) error {
	return setExecParams(x, n, c.memOpsParams(p))
}

func (c call) cuGraphAddEventRecordNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, e abi.Event) error {
	return c.addNode(out, g, deps, nil, count, recordParams(e))
}

func (call) cuGraphEventRecordNodeSetEvent(n abi.Node, e abi.Event) error {
	return setParams(n, recordParams(e))
}

func (call) cuGraphExecEventRecordNodeSetEvent(x abi.GraphExec, n abi.Node, e abi.Event) error {
	return setExecParams(x, n, recordParams(e))
}

func (c call) cuGraphAddEventWaitNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, e abi.Event) error {
	return c.addNode(out, g, deps, nil, count, waitParams(e))
}

func (call) cuGraphEventWaitNodeSetEvent(n abi.Node, e abi.Event) error {
	return setParams(n, waitParams(e))
}

func (call) cuGraphExecEventWaitNodeSetEvent(x abi.GraphExec, n abi.Node, e abi.Event) error {
	return setExecParams(x, n, waitParams(e))
}

func (c call) cuGraphAddChildGraphNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, child abi.Graph) error {
	return c.addNode(out, g, deps, nil, count, childParams(child))
}

func (call) cuGraphExecChildGraphNodeSetParams(x abi.GraphExec, n abi.Node, child abi.Graph) error {
	return setExecParams(x, n, childParams(child))
}

func (c call) cuGraphAddMemFreeNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, ptr cu.DevicePtr) error {
	return c.addNode(out, g, deps, nil, count, plain(cu.FreeNode{Ptr: ptr}, nil))
}

func (c call) cuGraphAddEmptyNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int) error {
	return c.addNode(out, g, deps, nil, count, plain(cu.EmptyNode{}, nil))
}

func (c call) cuGraphAddMemAllocNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.AllocNode) error {
	if err := c.addNode(out, g, deps, nil, count, allocParams(p)); err != nil {
		return err
	}
	return giveAddress(*out, p)
}

func (c call) cuGraphAddNode(out *abi.Node, g abi.Graph, deps *abi.Node, count int, p *abi.AnyNode) error {
	return c.cuGraphAddNodeV2(out, g, deps, nil, count, p)
}

func (c call) cuGraphAddNodeV2(out *abi.Node, g abi.Graph, deps *abi.Node, data *abi.EdgeData, count int, p *abi.AnyNode) error {
	switch err := c.addNode(out, g, deps, data, count, c.anyParams(p)); {
	case err == nil && p.Type == cu.NodeAlloc:
		return giveAddress(*out, abi.NodeMember[abi.AllocNode](p))
	case err == nil && p.Type == cu.NodeConditional:
		return giveBodies(*out, abi.NodeMember[abi.ConditionalNode](p))
	default:
		return err
	}
}

func (c call) cuGraphNodeSetParams(n abi.Node, p *abi.AnyNode) error {
	return setParams(n, c.anyParams(p))
}

func (c call) cuGraphExecNodeSetParams(x abi.GraphExec, n abi.Node, p *abi.AnyNode) error {
	return setExecParams(x, n, c.anyParams(p))
}

func (call) cuGraphNodeGetType(h abi.Node, kind *cu.NodeType) error {
	return given(nodes, h, func(n *node) error { return give(kind)(n.Type()) })
}

func (c call) cuGraphNodeGetDependencies(h abi.Node, out *abi.Node, count *int) error {
	return c.cuGraphNodeGetDependenciesV2(h, out, nil, count)
}

func (call) cuGraphNodeGetDependenciesV2(h abi.Node, out *abi.Node, data *abi.EdgeData, count *int) error {
	return given(nodes, h, func(n *node) error {
		others, err := n.Dependencies()
		if err != nil {
			return err
		}
		var edges []cu.Edge
		for _, other := range others {
			edges = append(edges, cu.Edge{From: other, To: n.Node})
		}
		return giveEdges(out, data, count, edges, startOf)
	})
}

func (c call) cuGraphNodeGetDependentNodes(h abi.Node, out *abi.Node, count *int) error {
	return c.cuGraphNodeGetDependentNodesV2(h, out, nil, count)
}

func (call) cuGraphNodeGetDependentNodesV2(h abi.Node, out *abi.Node, data *abi.EdgeData, count *int) error {
	return given(nodes, h, func(n *node) error {
		others, err := n.Dependents()
		if err != nil {
			return err
		}
		var edges []cu.Edge
		for _, other := range others {
			edges = append(edges, cu.Edge{From: n.Node, To: other})
		}
		return giveEdges(out, data, count, edges, endOf)
	})
}

func (call) cuGraphKernelNodeGetAttribute(h abi.Node, id cu.LaunchAttrID, value *abi.AttrValue) error {
	return given(nodes, h, func(n *node) error {
		attr, err := n.Attr(id)
		if err != nil {
			return err
		}
		var a abi.LaunchAttr
		err = a.Set(attr, eventHandle)
		return give(value)(a.Value, err)
	})
}

func (c call) cuGraphKernelNodeSetAttribute(h abi.Node, id cu.LaunchAttrID, value *abi.AttrValue) error {
	return given(nodes, h, func(n *node) error {
		if id == abi.LaunchAttrPreferredCluster || id == abi.LaunchAttrDeviceUpdatable {
			return c.unsupported(fmt.Sprintf("launch attribute %d", id))
		}
		attr, err := (&abi.LaunchAttr{ID: id, Value: *value}).Get(findEvent)
		if err != nil {
			return err
		}
		return n.SetAttr(attr)
	})
}

func (call) cuGraphKernelNodeCopyAttributes(dst, src abi.Node) error {
	return given(nodes, dst, func(to *node) error {
		return given(nodes, src, func(from *node) error { return to.CopyAttrs(from.Node) })
	})
}
