// What a program from nvcc takes from the CUDA runtime, for tests that have no toolkit.

#define MAJOR 13
#include "../../../internal/thin/src/cudart/types.h"

struct wrapper {
	int32_t magic, version;
	const void *image, *more;
};

// The driver tells PTX from a fatbin, so the tests can do without one.
#define WRAP(image) {0x466243b1, 1, image, NULL}

#define CALLS(X)                                                                                         \
	X(void *, __cudaRegisterFatBinary, const struct wrapper *)                                       \
	X(void, __cudaRegisterFunction, void *, const void *, const char *, const char *)                \
	X(void, __cudaRegisterVar, void *, const void *, const char *, const char *)                     \
	X(void, __cudaRegisterManagedVar, void *, int **, const char *, const char *, int, size_t)       \
	X(char, __cudaInitModule, void *)                                                                \
	X(void, __cudaUnregisterFatBinary, void *)                                                       \
	X(unsigned, __cudaPushCallConfiguration, struct dim3, struct dim3, size_t, handle)               \
	X(result, __cudaPopCallConfiguration, struct dim3 *, struct dim3 *, size_t *, handle *)          \
	X(result, __cudaGetKernel, handle *, const void *)                                               \
	X(result, __cudaLaunchKernel, handle, struct dim3, struct dim3, void **, size_t, handle)         \
	X(result, cudaLaunchKernel, const void *, struct dim3, struct dim3, void **, size_t, handle)     \
	X(result, cudaGetFuncBySymbol, handle *, const void *)                                           \
	X(result, cudaGetLastError, void)                                                                \
	X(result, cudaPeekAtLastError, void)                                                             \
	X(result, cudaSetDevice, int)                                                                    \
	X(result, cudaGetDevice, int *)                                                                  \
	X(result, cudaDeviceEnablePeerAccess, int, unsigned)                                             \
	X(result, cudaDeviceSynchronize, void)                                                           \
	X(result, cudaDeviceReset, void)                                                                 \
	X(result, cudaMalloc, address *, size_t)                                                         \
	X(result, cudaFree, address)                                                                     \
	X(result, cudaMemcpy, address, address, size_t, int)                                             \
	X(result, cudaMemcpyAsync, address, address, size_t, int, handle)                                \
	X(result, cudaMemcpyPeer, address, int, address, int, size_t)                                    \
	X(result, cudaMemcpyFromSymbol, void *, const void *, size_t, size_t, int)                       \
	X(result, cudaMemcpyToSymbol, const void *, const void *, size_t, size_t, int)                   \
	X(result, cudaMemsetAsync, address, int, size_t, handle)                                         \
	X(result, cudaMemsetAsync_ptsz, address, int, size_t, handle)                                    \
	X(result, cudaMemset_ptds, address, int, size_t)                                                 \
	X(result, cudaStreamCreateWithFlags, handle *, unsigned)                                         \
	X(result, cudaStreamDestroy, handle)                                                             \
	X(result, cudaStreamQuery, handle)                                                               \
	X(result, cudaStreamGetId, handle, uint64_t *)                                                   \
	X(result, cudaStreamGetId_ptsz, handle, uint64_t *)                                              \
	X(result, cudaStreamSynchronize_ptsz, handle)                                                    \
	X(result, cudaEventCreate, handle *)                                                             \
	X(result, cudaEventRecord, handle, handle)                                                       \
	X(result, cudaGraphLaunch, handle, handle)                                                       \
	X(result, cudaFreeArray, handle)                                                                 \
	X(result, cudaLogsDumpToMemory, void *, char *, size_t *, unsigned)                              \
	X(result, cudaGraphicsMapResources, int, void *, handle)

#ifndef DECOY
#define DECLARE(type, name, ...) type name(__VA_ARGS__);
CALLS(DECLARE)

// put(p) stores the variable value at p.
static const char put_ptx[] = ".version 8.0\n.target sm_75\n.address_size 64\n.global .u32 value = 7;\n"
                              ".visible .entry put(.param .u64 p) {\n.reg .u64 %a; .reg .u32 %v;\n"
                              "ld.param.u64 %a, [p]; ld.global.u32 %v, [value]; st.u32 [%a], %v; ret;\n}\n";

static const struct dim3 one = {1, 1, 1};

// What nvcc 13 makes of kernel<<<1, 1, 0, stream>>>(p).
static inline result launch(const void *kernel, address p, handle stream) {
	struct dim3 grid, block;
	size_t shared;
	handle k;
	__cudaPushCallConfiguration(one, one, 0, stream);
	__cudaGetKernel(&k, kernel);
	result r = __cudaPopCallConfiguration(&grid, &block, &shared, &stream) ?: __cudaLaunchKernel(k, grid, block, (void *[]){&p}, shared, stream);
	return r ? cudaPeekAtLastError() : 0;
}
#endif
