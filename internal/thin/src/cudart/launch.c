// Launches, and what can be asked of a kernel.

#include <stdlib.h>

#include "runtime.h"

// What stands between <<< and >>>, until the kernel's stub takes it. The arguments are worked out in
// between, and may launch kernels of their own.
struct pending {
	struct dim3 grid, block;
	size_t shared;
	handle stream;
	bool set;
	struct pending *outer;
};

static __thread struct pending pending;

EXPORT uint32_t __cudaPushCallConfiguration(struct dim3 grid, struct dim3 block, size_t shared, handle stream) {
	struct pending *outer = NULL;
	if (pending.set) {
		if (!(outer = malloc(sizeof *outer)))
			return self.last_error = cudaErrorMemoryAllocation;
		*outer = pending;
	}
	pending = (struct pending){grid, block, shared, stream, true, outer};
	return 0;
}

EXPORT result __cudaPopCallConfiguration(struct dim3 *grid, struct dim3 *block, size_t *shared, handle *stream) {
	struct pending top = pending;
	if (!top.set)
		return self.last_error = cudaErrorMissingConfiguration;
	*grid = top.grid, *block = top.block, *shared = top.shared, *stream = top.stream;
	pending = top.outer ? *top.outer : (struct pending){0};
	free(top.outer);
	self.chevrons = true;
	return 0;
}

static result check_shared(size_t bytes) {
	return bytes > UINT32_MAX ? refuse(cudaErrorInvalidValue, "%zu bytes of dynamic shared memory", bytes) : 0;
}

static bool fits(struct dim3 size, int32_t first_limit, int32_t device) {
	uint32_t sides[] = {size.x, size.y, size.z}, limit;
	for (int i = 0; i < 3; i++)
		if (!sides[i] || (!cuDeviceGetAttribute(&limit, first_limit + i, device) && sides[i] > limit))
			return false;
	return true;
}

// CUDA 12 has an error of its own for a shape that no kernel could have.
static result explain(result r, struct dim3 grid, struct dim3 block) {
	int32_t device;
	uint32_t threads;
	if (MAJOR > 12 || r != cudaErrorInvalidValue || rtGetDevice(&device) ||
	    cuDeviceGetAttribute(&threads, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, device))
		return r;
	bool possible = fits(grid, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, device) && fits(block, CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, device) &&
	                block.x * block.y * block.z <= threads;
	return possible ? r : cudaErrorInvalidConfiguration;
}

// A __global__ function runs on the current device, where a kernel's handle runs on that of its stream.
static result launchable(handle *kernel, const void *func, size_t shared, handle stream) {
	bool is_function;
	TRY(find_kernel(kernel, &is_function, func) ?: check_shared(shared));
	return *kernel == (handle)func ? 0 : check_stream_is_here(stream);
}

result rtLaunchKernel(const void *func, struct dim3 grid, struct dim3 block, void **args, size_t shared, handle stream) {
	handle k;
	result r = launchable(&k, func, shared, stream)
	               ?: explain(cuLaunchKernel(k, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, args, NULL), grid, block);
	// An empty grid is refused too, but leaves no work undone.
	if (r && self.chevrons && grid.x && grid.y && grid.z)
		drop(r, kernel_name(func));
	self.chevrons = false;
	return r;
}

result rtLaunchCooperativeKernel(const void *func, struct dim3 grid, struct dim3 block, void **args, size_t shared, handle stream) {
	handle k;
	TRY(launchable(&k, func, shared, stream));
	return explain(cuLaunchCooperativeKernel(k, grid.x, grid.y, grid.z, block.x, block.y, block.z, shared, stream, args), grid, block);
}

static result read_config(struct CUlaunchConfig *to, const struct cudaLaunchConfig_t *config) {
	NOT_NULL(config);
	struct dim3 g = config->gridDim, b = config->blockDim;
	*to = (struct CUlaunchConfig){g.x, g.y, g.z, b.x, b.y, b.z, config->dynamicSmemBytes, config->stream, config->attrs, config->numAttrs};
	return check_shared(config->dynamicSmemBytes);
}

result rtLaunchKernelExC(const struct cudaLaunchConfig_t *config, const void *func, void **args) {
	struct CUlaunchConfig c;
	handle k;
	TRY(read_config(&c, config));
	TRY(launchable(&k, func, 0, config->stream));
	return explain(cuLaunchKernelEx(&c, k, args, NULL), config->gridDim, config->blockDim);
}

// WITH_FUNCTION returns the result of a call in which f is the driver's function for func.
#define WITH_FUNCTION(call) \
	handle f;           \
	return find_function(&f, func) ?: (call)

result rtFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *func) {
#define FIELD(name, attribute) {offsetof(struct cudaFuncAttributes, name), sizeof attributes->name, CU_FUNC_ATTRIBUTE_##attribute}
	static const struct property fields[] = {
	    FIELD(sharedSizeBytes, SHARED_SIZE_BYTES),
	    FIELD(constSizeBytes, CONST_SIZE_BYTES),
	    FIELD(localSizeBytes, LOCAL_SIZE_BYTES),
	    FIELD(maxThreadsPerBlock, MAX_THREADS_PER_BLOCK),
	    FIELD(numRegs, NUM_REGS),
	    FIELD(ptxVersion, PTX_VERSION),
	    FIELD(binaryVersion, BINARY_VERSION),
	    FIELD(cacheModeCA, CACHE_MODE_CA),
	    FIELD(maxDynamicSharedSizeBytes, MAX_DYNAMIC_SHARED_SIZE_BYTES),
	    FIELD(preferredShmemCarveout, PREFERRED_SHARED_MEMORY_CARVEOUT),
	    FIELD(clusterDimMustBeSet, CLUSTER_SIZE_MUST_BE_SET),
	    FIELD(requiredClusterWidth, REQUIRED_CLUSTER_WIDTH),
	    FIELD(requiredClusterHeight, REQUIRED_CLUSTER_HEIGHT),
	    FIELD(requiredClusterDepth, REQUIRED_CLUSTER_DEPTH),
	    FIELD(clusterSchedulingPolicyPreference, CLUSTER_SCHEDULING_POLICY_PREFERENCE),
	    FIELD(nonPortableClusterSizeAllowed, NON_PORTABLE_CLUSTER_SIZE_ALLOWED),
	};
	NOT_NULL(attributes);
	handle f;
	TRY(find_function(&f, func));
	struct cudaFuncAttributes got = {0};
	for (const struct property *p = fields; p < fields + COUNT(fields); p++) {
		int32_t value;
		TRY(cuFuncGetAttribute(&value, p->attribute, f));
		put_property(&got, p, value);
	}
	*attributes = got;
	return 0;
}

result rtFuncSetAttribute(const void *func, int32_t attribute, int32_t value) { WITH_FUNCTION(cuFuncSetAttribute(f, attribute, value)); }

result rtFuncSetCacheConfig(const void *func, int32_t config) { WITH_FUNCTION(cuFuncSetCacheConfig(f, config)); }

result rtFuncSetSharedMemConfig(const void *func, int32_t config) { WITH_FUNCTION(cuFuncSetSharedMemConfig(f, config)); }

result rtFuncGetName(const char **name, const void *func) { WITH_FUNCTION(cuFuncGetName(name, f)); }

result rtFuncGetParamInfo(const void *func, size_t index, size_t *offset, size_t *size) {
	WITH_FUNCTION(cuFuncGetParamInfo(f, index, offset, size));
}

result rtKernelSetAttributeForDevice(handle kernel, int32_t attribute, int32_t value, int32_t device) {
	return cuKernelSetAttribute(attribute, value, kernel, device);
}

result rtOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int32_t *blocks, const void *func, int32_t threads, size_t shared, uint32_t flags) {
	WITH_FUNCTION(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, f, threads, shared, flags));
}

result rtOccupancyMaxActiveBlocksPerMultiprocessor(int32_t *blocks, const void *func, int32_t threads, size_t shared) {
	return rtOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, func, threads, shared, 0);
}

result rtOccupancyAvailableDynamicSMemPerBlock(size_t *shared, const void *func, int32_t blocks, int32_t threads) {
	WITH_FUNCTION(cuOccupancyAvailableDynamicSMemPerBlock(shared, f, blocks, threads));
}

result rtOccupancyMaxPotentialClusterSize(int32_t *size, const void *func, const struct cudaLaunchConfig_t *config) {
	struct CUlaunchConfig c;
	WITH_FUNCTION(read_config(&c, config) ?: cuOccupancyMaxPotentialClusterSize(size, f, &c));
}

result rtOccupancyMaxActiveClusters(int32_t *count, const void *func, const struct cudaLaunchConfig_t *config) {
	struct CUlaunchConfig c;
	WITH_FUNCTION(read_config(&c, config) ?: cuOccupancyMaxActiveClusters(count, f, &c));
}
