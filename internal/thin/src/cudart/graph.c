// The nodes whose parameters the two APIs write differently. Each belongs to the current context.

#include "runtime.h"

static result read_kernel(struct CUDA_KERNEL_NODE_PARAMS *to, const struct cudaKernelNodeParams *params) {
	NOT_NULL(params);
	handle kernel;
	bool is_function;
	TRY(find_kernel(&kernel, &is_function, params->func));
	struct dim3 g = params->gridDim, b = params->blockDim;
	*to = (struct CUDA_KERNEL_NODE_PARAMS){0, g.x, g.y, g.z, b.x, b.y, b.z, params->sharedMemBytes, params->kernelParams, params->extra};
	if (is_function)
		to->func = kernel;
	else
		to->kern = kernel, to->ctx = self.context;
	return 0;
}

result rtGraphAddKernelNode(handle *node, handle graph, const handle *after, size_t count, const struct cudaKernelNodeParams *params) {
	struct CUDA_KERNEL_NODE_PARAMS p;
	return read_kernel(&p, params) ?: cuGraphAddKernelNode_v2(node, graph, after, count, &p);
}

result rtGraphKernelNodeSetParams(handle node, const struct cudaKernelNodeParams *params) {
	struct CUDA_KERNEL_NODE_PARAMS p;
	return read_kernel(&p, params) ?: cuGraphKernelNodeSetParams_v2(node, &p);
}

result rtGraphExecKernelNodeSetParams(handle exec, handle node, const struct cudaKernelNodeParams *params) {
	struct CUDA_KERNEL_NODE_PARAMS p;
	return read_kernel(&p, params) ?: cuGraphExecKernelNodeSetParams_v2(exec, node, &p);
}

result rtGraphKernelNodeGetParams(handle node, struct cudaKernelNodeParams *params) {
	NOT_NULL(params);
	struct CUDA_KERNEL_NODE_PARAMS p = {0};
	TRY(cuGraphKernelNodeGetParams_v2(node, &p));
	const void *func = host_function(p.func) ?: (const void *)p.kern;
	if (!func)
		return refuse(cudaErrorInvalidDeviceFunction, "the node's kernel was not registered with this runtime");
	*params = (struct cudaKernelNodeParams){
	    func, {p.gridDimX, p.gridDimY, p.gridDimZ}, {p.blockDimX, p.blockDimY, p.blockDimZ}, p.sharedMemBytes, p.kernelParams, p.extra};
	return 0;
}

static result box_to_symbol(box *b, const void *symbol, address src, size_t count, size_t offset, int32_t kind) {
	address dst;
	return place_in_symbol(&dst, symbol, count, offset, kind, cudaMemcpyHostToDevice) ?: box_of_line(b, dst, src, count, kind);
}

static result box_from_symbol(box *b, address dst, const void *symbol, size_t count, size_t offset, int32_t kind) {
	address src;
	return place_in_symbol(&src, symbol, count, offset, kind, cudaMemcpyDeviceToHost) ?: box_of_line(b, dst, src, count, kind);
}

// Each returns the result of a call with the box b that make fills in.
#define ADD_COPY(make) \
	box b;         \
	return (make) ?: cuGraphAddMemcpyNode(node, graph, after, count, &b, self.context)
#define SET_COPY(make) \
	box b;         \
	return (make) ?: cuGraphMemcpyNodeSetParams(node, &b)
#define SET_EXEC_COPY(make) \
	box b;              \
	return (make) ?: cuGraphExecMemcpyNodeSetParams(exec, node, &b, self.context)

result rtGraphAddMemcpyNode(handle *node, handle graph, const handle *after, size_t count, const struct cudaMemcpy3DParms *parms) {
	ADD_COPY(box_of_parms(&b, parms));
}

result rtGraphAddMemcpyNode1D(handle *node, handle graph, const handle *after, size_t count, address dst, address src, size_t size, int32_t kind) {
	ADD_COPY(box_of_line(&b, dst, src, size, kind));
}

result rtGraphAddMemcpyNodeToSymbol(handle *node, handle graph, const handle *after, size_t count, const void *symbol, address src, size_t size, size_t offset, int32_t kind) {
	ADD_COPY(box_to_symbol(&b, symbol, src, size, offset, kind));
}

result rtGraphAddMemcpyNodeFromSymbol(handle *node, handle graph, const handle *after, size_t count, address dst, const void *symbol, size_t size, size_t offset, int32_t kind) {
	ADD_COPY(box_from_symbol(&b, dst, symbol, size, offset, kind));
}

result rtGraphMemcpyNodeSetParams(handle node, const struct cudaMemcpy3DParms *parms) { SET_COPY(box_of_parms(&b, parms)); }

result rtGraphMemcpyNodeSetParams1D(handle node, address dst, address src, size_t size, int32_t kind) {
	SET_COPY(box_of_line(&b, dst, src, size, kind));
}

result rtGraphMemcpyNodeSetParamsToSymbol(handle node, const void *symbol, address src, size_t size, size_t offset, int32_t kind) {
	SET_COPY(box_to_symbol(&b, symbol, src, size, offset, kind));
}

result rtGraphMemcpyNodeSetParamsFromSymbol(handle node, address dst, const void *symbol, size_t size, size_t offset, int32_t kind) {
	SET_COPY(box_from_symbol(&b, dst, symbol, size, offset, kind));
}

result rtGraphExecMemcpyNodeSetParams(handle exec, handle node, const struct cudaMemcpy3DParms *parms) { SET_EXEC_COPY(box_of_parms(&b, parms)); }

result rtGraphExecMemcpyNodeSetParams1D(handle exec, handle node, address dst, address src, size_t size, int32_t kind) {
	SET_EXEC_COPY(box_of_line(&b, dst, src, size, kind));
}

result rtGraphExecMemcpyNodeSetParamsToSymbol(handle exec, handle node, const void *symbol, address src, size_t size, size_t offset, int32_t kind) {
	SET_EXEC_COPY(box_to_symbol(&b, symbol, src, size, offset, kind));
}

result rtGraphExecMemcpyNodeSetParamsFromSymbol(handle exec, handle node, address dst, const void *symbol, size_t size, size_t offset, int32_t kind) {
	SET_EXEC_COPY(box_from_symbol(&b, dst, symbol, size, offset, kind));
}

result rtGraphMemcpyNodeGetParams(handle node, struct cudaMemcpy3DParms *parms) {
	NOT_NULL(parms);
	box b = {0};
	return cuGraphMemcpyNodeGetParams(node, &b) ?: parms_of_box(parms, &b);
}

result rtGraphAddMemsetNode(handle *node, handle graph, const handle *after, size_t count, const void *params) {
	return cuGraphAddMemsetNode(node, graph, after, count, params, self.context);
}

result rtGraphExecMemsetNodeSetParams(handle exec, handle node, const void *params) {
	return cuGraphExecMemsetNodeSetParams(exec, node, params, self.context);
}

_Static_assert(sizeof(struct CUgraphNodeParams) == sizeof(struct cudaGraphNodeParams), "one is copied to the other");

static result read_node(struct CUgraphNodeParams *to, const struct cudaGraphNodeParams *params) {
	NOT_NULL(params);
	memcpy(to, params, sizeof *to);
	switch (params->type) {
	case cudaGraphNodeTypeKernel:
		return read_kernel(&to->kernel, &params->kernel);
	case cudaGraphNodeTypeMemcpy:
		to->memcpy.copyCtx = self.context;
		return box_of_parms(&to->memcpy.copyParams, &params->memcpy.copyParams);
	case cudaGraphNodeTypeMemset:
		to->memset.ctx = self.context;
		break;
	case cudaGraphNodeTypeConditional:
		to->conditional.ctx = self.context;
	}
	return 0;
}

result rtGraphAddNode(handle *node, handle graph, const handle *after, const void *edges, size_t count, struct cudaGraphNodeParams *params) {
	struct CUgraphNodeParams p;
	TRY(read_node(&p, params) ?: cuGraphAddNode_v2(node, graph, after, edges, count, &p));
	// These two give something back: an address, and the graphs of the bodies.
	if (p.type == cudaGraphNodeTypeConditional)
		p.conditional.ctx = 0;
	if (p.type == cudaGraphNodeTypeConditional || p.type == cudaGraphNodeTypeMemAlloc)
		memcpy(params, &p, sizeof p);
	return 0;
}

result rtGraphAddNodeWithPlainEdges(handle *node, handle graph, const handle *after, size_t count, struct cudaGraphNodeParams *params) {
	return rtGraphAddNode(node, graph, after, NULL, count, params);
}

result rtGraphNodeSetParams(handle node, const struct cudaGraphNodeParams *params) {
	struct CUgraphNodeParams p;
	return read_node(&p, params) ?: cuGraphNodeSetParams(node, &p);
}

result rtGraphExecNodeSetParams(handle exec, handle node, const struct cudaGraphNodeParams *params) {
	struct CUgraphNodeParams p;
	return read_node(&p, params) ?: cuGraphExecNodeSetParams(exec, node, &p);
}

result rtGraphConditionalHandleCreate(uint64_t *condition, handle graph, uint32_t initial, uint32_t flags) {
	return cuGraphConditionalHandleCreate(condition, graph, self.context, initial, flags);
}
