// Right and wrong uses of the CUDA runtime. Each section prints what it is answered, and nothing that
// depends on the model of card. answers.13.txt and answers.12.txt are what it must print.
// With no argument, each section runs in a process of its own.

#include <cooperative_groups.h>
#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstring>
#include <thread>

#define DO(...) printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName((cudaError_t)(__VA_ARGS__)))
#define IS(...) printf("%s = %lld\n", #__VA_ARGS__, (long long)(__VA_ARGS__))
#define TEXT(...) printf("%s = %s\n", #__VA_ARGS__, __VA_ARGS__)
#define LAUNCH(...) (cudaGetLastError(), __VA_ARGS__, printf("%s: %s\n", #__VA_ARGS__, cudaGetErrorName(cudaGetLastError())))

const auto H2D = cudaMemcpyHostToDevice, D2H = cudaMemcpyDeviceToHost, D2D = cudaMemcpyDeviceToDevice, H2H = cudaMemcpyHostToHost,
           ANY = cudaMemcpyDefault;

__device__ int counter = 7;
__constant__ int table[4] = {1, 2, 3, 4};
__managed__ int both = 5;

__global__ void empty() {}
__global__ void put(int *p, int v) { p[threadIdx.x] = v + threadIdx.x; }
__global__ void globals(int *p) { *p = counter + table[2] + both++; }
__global__ void __launch_bounds__(64) bounded(int *p) { *p = 1; }
__global__ void staged(int *p) {
	__shared__ int s[64];
	s[threadIdx.x] = threadIdx.x;
	__syncthreads();
	p[threadIdx.x] = s[63 - threadIdx.x];
}
__global__ void together(int *p) {
	p[blockIdx.x] = blockIdx.x + 1;
	cooperative_groups::this_grid().sync();
	if (!blockIdx.x)
		p[2] = p[0] + p[1];
}
__global__ void sample(float *p, cudaTextureObject_t t, float x, float y) { *p = tex2D<float>(t, x, y); }
__global__ void fetch(int *p, cudaTextureObject_t t, int i) { *p = tex1Dfetch<int>(t, i); }
__global__ void level(float *p, cudaTextureObject_t t, float lod) { *p = tex2DLod<float>(t, .5f, .5f, lod); }
__global__ void paint(cudaSurfaceObject_t s) { surf2Dwrite(42.f, s, 4, 1); }
__global__ void count_to(int *p, int end, cudaGraphConditionalHandle go_on) { cudaGraphSetConditional(go_on, ++*p < end); }
template <class T> __global__ void twice(T *p) { *p += *p; }

template <class T> T *room(size_t n = 256) {
	T *p = nullptr;
	cudaMalloc(&p, n * sizeof(T));
	cudaMemset(p, 0, n * sizeof(T));
	cudaDeviceSynchronize();
	return p;
}

template <class T> T peek(const T *p) {
	T v{};
	cudaMemcpy(&v, p, sizeof v, D2H);
	return v;
}

void not_a_kernel() {}

void errors() {
	for (int code : {0, 1, 2, 3, 4, 9, 12, 13, 20, 21, 26, 35, 52, 98, 100, 101, 200, 201, 209, 218, 400, 500, 600, 700, 701, 704, 709, 710, 712, 713, 716, 719, 720, 800, 801, 900, 901, 999, 12345, -1})
		printf("%d %s: %s\n", code, cudaGetErrorName((cudaError_t)code), cudaGetErrorString((cudaError_t)code));
	DO(cudaGetLastError());
	DO(cudaSetDevice(99));
	DO(cudaPeekAtLastError());
	DO(cudaFree(0));
	DO(cudaPeekAtLastError());
	DO(cudaMalloc((void **)nullptr, 4));
	std::thread([] { DO(cudaGetLastError()); }).join();
	DO(cudaGetLastError());
	DO(cudaGetLastError());
	int v;
	DO(cudaRuntimeGetVersion(nullptr));
	DO(cudaDriverGetVersion(nullptr));
	DO(cudaRuntimeGetVersion(&v)), IS(v);
	DO(cudaDriverGetVersion(&v)), IS(v);
}

void sticky() {
	int *d = room<int>(), v;
	void *p;
	cudaStream_t s;
	cudaDeviceProp prop;
	LAUNCH(put<<<1, 1>>>(nullptr, 0));
	DO(cudaDeviceSynchronize());
	DO(cudaPeekAtLastError());
	DO(cudaGetLastError());
	DO(cudaGetLastError());
	DO(cudaPeekAtLastError());
	DO(cudaMalloc(&p, 4));
	DO(cudaMalloc(&p, 0));
	DO(cudaFree(d));
	DO(cudaFree(0));
	DO(cudaStreamCreate(&s));
	DO(cudaGetDevice(&v));
	DO(cudaGetDeviceCount(&v));
	DO(cudaGetDeviceProperties(&prop, 0));
	DO(cudaSetDevice(0));
	LAUNCH(empty<<<1, 1>>>());
}

void devices() {
	int v = -5, active;
	unsigned flags;
	size_t size;
	CUcontext context;
	DO(cudaGetDeviceCount(nullptr));
	DO(cudaGetDeviceCount(&v)), IS(v);
	DO(cudaGetDevice(nullptr));
	DO(cudaGetDevice(&v)), IS(v);
	DO(cudaGetDeviceFlags(&flags)), IS(flags);
	DO(cudaDeviceGetAttribute(&v, cudaDevAttrWarpSize, 0)), IS(v);
	DO(cudaDeviceGetAttribute(&v, cudaDevAttrWarpSize, 1));
	DO(cudaDeviceGetAttribute(&v, (cudaDeviceAttr)9999, 0));
	DO(cudaDeviceGetAttribute(nullptr, cudaDevAttrWarpSize, 0));
	cuCtxGetCurrent(&context), cuDevicePrimaryCtxGetState(0, &flags, &active), IS(!!context), IS(active);
	DO(cudaSetDeviceFlags(3));
	DO(cudaSetDeviceFlags(0x100));
	DO(cudaSetDeviceFlags(cudaDeviceScheduleBlockingSync | cudaDeviceMapHost));
	DO(cudaGetDeviceFlags(&flags)), IS(flags);
	cuCtxGetCurrent(&context), cuDevicePrimaryCtxGetState(0, &flags, &active), IS(!!context), IS(active), IS(flags);
	DO(cudaSetDevice(-1));
	DO(cudaSetDevice(1));
	DO(cudaSetDevice(0));
	cuCtxGetCurrent(&context), cuDevicePrimaryCtxGetState(0, &flags, &active), IS(!!context), IS(active);
	DO(cudaSetDeviceFlags(cudaDeviceScheduleYield));
	DO(cudaGetDeviceFlags(&flags)), IS(flags);
	DO(cudaGetDeviceFlags(nullptr));
	DO(cudaInitDevice(0, 0, 0));
	DO(cudaInitDevice(1, 0, 0));
	DO(cudaInitDevice(0, 0, 2));
	DO(cudaInitDevice(0, cudaDeviceScheduleSpin, cudaInitDeviceFlagsAreValid));
	DO(cudaGetDeviceFlags(&flags)), IS(flags);
	int list[] = {0, 1};
	DO(cudaSetValidDevices(list, 1));
	DO(cudaSetValidDevices(list + 1, 1));
	DO(cudaSetValidDevices(list, 2));
	DO(cudaSetValidDevices(nullptr, 0));
	DO(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
	DO(cudaDeviceGetLimit(&size, cudaLimitStackSize)), IS(size);
	DO(cudaDeviceGetLimit(&size, cudaLimitMallocHeapSize)), IS(size);
	DO(cudaDeviceGetLimit(&size, (cudaLimit)99));
	cudaFuncCache cache;
	DO(cudaDeviceSetCacheConfig(cudaFuncCachePreferL1));
	DO(cudaDeviceGetCacheConfig(&cache)), IS(cache);
	DO(cudaDeviceGetStreamPriorityRange(&v, &active)), IS(v), IS(active < 0);
	char bus[32];
	DO(cudaDeviceGetPCIBusId(bus, sizeof bus, 0));
	DO(cudaDeviceGetByPCIBusId(&v, bus)), IS(v);
	DO(cudaDeviceCanAccessPeer(&v, 0, 0)), IS(v);
	DO(cudaDeviceCanAccessPeer(&v, 0, 1));
	DO(cudaDeviceEnablePeerAccess(0, 0));
	DO(cudaDeviceEnablePeerAccess(1, 0));
	DO(cudaDeviceDisablePeerAccess(0));
	DO(cudaDeviceGetP2PAttribute(&v, cudaDevP2PAttrAccessSupported, 0, 0));
	auto desc = cudaCreateChannelDesc<float>();
	DO(cudaDeviceGetTexture1DLinearMaxWidth(&size, &desc, 0)), IS(size);
}

void properties() {
	cudaDeviceProp p;
	memset(&p, 0xff, sizeof p);
	DO(cudaGetDeviceProperties(nullptr, 0));
	DO(cudaGetDeviceProperties(&p, 1));
	DO(cudaGetDeviceProperties(&p, 0));
	int chosen = -1;
	size_t total, free;
	DO(cudaChooseDevice(&chosen, &p)), IS(chosen);
	DO(cudaMemGetInfo(&free, &total)), IS(total == p.totalGlobalMem);
	DO(cudaMemGetInfo(nullptr, nullptr));
#define SAME(field, attribute) \
	{ int v = -9; cudaDeviceGetAttribute(&v, cudaDevAttr##attribute, 0); printf(#field " is " #attribute ": %d\n", (long long)p.field == v); }
	SAME(sharedMemPerBlock, MaxSharedMemoryPerBlock) SAME(regsPerBlock, MaxRegistersPerBlock) SAME(memPitch, MaxPitch)
	SAME(totalConstMem, TotalConstantMemory) SAME(multiProcessorCount, MultiProcessorCount) SAME(ECCEnabled, EccEnabled)
	SAME(pciBusID, PciBusId) SAME(pciDeviceID, PciDeviceId) SAME(pciDomainID, PciDomainId) SAME(asyncEngineCount, AsyncEngineCount)
	SAME(memoryBusWidth, GlobalMemoryBusWidth) SAME(l2CacheSize, L2CacheSize) SAME(persistingL2CacheMaxSize, MaxPersistingL2CacheSize)
	SAME(multiGpuBoardGroupID, MultiGpuBoardGroupID) SAME(pageableMemoryAccess, PageableMemoryAccess)
	SAME(accessPolicyMaxWindowSize, MaxAccessPolicyWindowSize) SAME(gpuDirectRDMASupported, GPUDirectRDMASupported)
	SAME(gpuDirectRDMAFlushWritesOptions, GPUDirectRDMAFlushWritesOptions) SAME(gpuDirectRDMAWritesOrdering, GPUDirectRDMAWritesOrdering)
	SAME(memoryPoolSupportedHandleTypes, MemoryPoolSupportedHandleTypes) SAME(ipcEventSupported, IpcEventSupport)
	SAME(timelineSemaphoreInteropSupported, TimelineSemaphoreInteropSupported) SAME(hostRegisterReadOnlySupported, HostRegisterReadOnlySupported)
#if CUDART_VERSION >= 13000
	SAME(deviceNumaConfig, NumaConfig) SAME(deviceNumaId, NumaId) SAME(mpsEnabled, MpsEnabled) SAME(hostNumaId, HostNumaId)
#else
	SAME(clockRate, ClockRate) SAME(memoryClockRate, MemoryClockRate) SAME(singleToDoublePrecisionPerfRatio, SingleToDoublePrecisionPerfRatio)
	IS(p.deviceOverlap), IS(p.kernelExecTimeoutEnabled), IS(p.computeMode), IS(p.maxTexture1DLinear);
#endif
#define TWO(field) printf(#field " = %d, %d\n", p.field[0], p.field[1])
#define THREE(field) printf(#field " = %d, %d, %d\n", p.field[0], p.field[1], p.field[2])
	IS(p.major), IS(p.minor), IS(p.warpSize), IS(p.maxThreadsPerBlock), THREE(maxThreadsDim), THREE(maxGridSize);
	IS(p.textureAlignment), IS(p.texturePitchAlignment), IS(p.surfaceAlignment), IS(p.integrated), IS(p.canMapHostMemory);
	IS(p.maxTexture1D), IS(p.maxTexture1DMipmap), TWO(maxTexture2D), TWO(maxTexture2DMipmap), THREE(maxTexture2DLinear);
	TWO(maxTexture2DGather), THREE(maxTexture3D), THREE(maxTexture3DAlt), IS(p.maxTextureCubemap), TWO(maxTexture1DLayered);
	THREE(maxTexture2DLayered), TWO(maxTextureCubemapLayered), IS(p.maxSurface1D), TWO(maxSurface2D), THREE(maxSurface3D);
	TWO(maxSurface1DLayered), THREE(maxSurface2DLayered), IS(p.maxSurfaceCubemap), TWO(maxSurfaceCubemapLayered);
	IS(p.concurrentKernels), IS(p.tccDriver), IS(p.unifiedAddressing), IS(p.maxThreadsPerMultiProcessor), IS(p.streamPrioritiesSupported);
	IS(p.globalL1CacheSupported), IS(p.localL1CacheSupported), IS(p.sharedMemPerMultiprocessor), IS(p.regsPerMultiprocessor);
	IS(p.managedMemory), IS(p.isMultiGpuBoard), IS(p.hostNativeAtomicSupported), IS(p.concurrentManagedAccess);
	IS(p.computePreemptionSupported), IS(p.canUseHostPointerForRegisteredMem), IS(p.cooperativeLaunch), IS(p.sharedMemPerBlockOptin);
	IS(p.pageableMemoryAccessUsesHostPageTables), IS(p.directManagedMemAccessFromHost), IS(p.maxBlocksPerMultiProcessor);
	IS(p.reservedSharedMemPerBlock), IS(p.hostRegisterSupported), IS(p.sparseCudaArraySupported), IS(p.memoryPoolsSupported);
	IS(p.deferredMappingCudaArraySupported), IS(p.clusterLaunch);
}

void reset() {
	int *d = room<int>(), v = 9, active;
	unsigned flags;
	CUcontext before, after;
	cudaSetDeviceFlags(cudaDeviceScheduleYield);
	cudaMemcpyToSymbol(counter, &v, 4);
	cuCtxGetCurrent(&before);
	DO(cudaSetDevice(9));
	DO(cudaDeviceReset());
	DO(cudaGetLastError());
	cuCtxGetCurrent(&after), cuDevicePrimaryCtxGetState(0, &flags, &active), IS(after == before), IS(active), IS(flags);
	DO(cudaGetDevice(&v)), IS(v);
	DO(cudaDeviceReset());
	DO(cudaFree(d));
	DO(cudaMemcpyFromSymbol(&v, counter, 4)), IS(v);
	d = room<int>();
	LAUNCH(put<<<1, 1>>>(d, 3)), IS(peek(d));
	DO(cuDevicePrimaryCtxReset(0));
	DO(cudaMalloc(&d, 4));
	LAUNCH(put<<<1, 1>>>(d, 4)), IS(peek(d));
	std::thread([] { DO(cudaDeviceReset()); }).join();
	DO(cudaMalloc(&d, 4));
	LAUNCH(put<<<1, 1>>>(d, 5)), IS(peek(d));
}

void mixed() {
	CUcontext own, current;
	CUdeviceptr ptr;
	cuInit(0);
#if CUDA_VERSION >= 13000
	DO(cuCtxCreate(&own, nullptr, 0, 0));
#else
	DO(cuCtxCreate(&own, 0, 0));
#endif
	DO(cuMemAlloc(&ptr, 64));
	int *d = (int *)ptr, v = 1;
	LAUNCH(put<<<1, 1>>>(d, 3)), IS(peek(d));
	cuCtxGetCurrent(&current), IS(current == own);
	DO(cudaMemcpyToSymbol(counter, &v, 4));
	DO(cudaSetDevice(0));
	cuCtxGetCurrent(&current), IS(current == own);
	DO(cudaMemcpyFromSymbol(&v, counter, 4)), IS(v);
	d = room<int>();
	cudaFunction_t f;
	cudaKernel_t k;
	void *args[] = {&d, &v};
	DO(cudaGetFuncBySymbol(&f, (void *)put));
	DO(cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, 0, args, 0)), IS(peek(d));
	DO(cudaGetKernel(&k, put));
	v = 11;
	DO(cudaLaunchKernel((void *)k, 1, 1, args)), IS(peek(d));
	v = 12;
	DO(cudaLaunchKernel((void *)f, 1, 1, args)), IS(peek(d));
	DO(cudaGetKernel(&k, (void *)not_a_kernel));
	DO(cudaGetFuncBySymbol(&f, (void *)not_a_kernel));
	DO(cuCtxSetCurrent(own));
	DO(cuCtxDestroy(own));
	DO(cudaMalloc(&d, 4));
	void *entry;
	cudaDriverEntryPointQueryResult status;
	DO(cudaGetDriverEntryPointByVersion("cuMemAlloc", &entry, 12000, 0, &status)), IS(status), IS(entry != nullptr);
	DO(cudaGetDriverEntryPointByVersion("cuNothing", &entry, 12000, 0, &status)), IS(status), IS(entry != nullptr);
	DO(cudaGetDriverEntryPointByVersion("cuLibraryLoadData", &entry, 11000, 0, &status)), IS(status);
	DO(cudaGetDriverEntryPointByVersion("cuMemAlloc", &entry, 99000, 0, &status));
	DO(cudaGetDriverEntryPointByVersion("cuMemAlloc", &entry, 12000, 9, &status));
}

void describe(const char *what, const void *p) {
	cudaPointerAttributes a;
	memset(&a, 0xff, sizeof a);
	cudaError_t e = cudaPointerGetAttributes(&a, p);
	auto which = [&](void *q) { return !q ? "null" : q == p ? "same" : "other"; };
	printf("%s: %s, type %d, device %d, on the device %s, on the host %s\n", what, cudaGetErrorName(e), a.type, a.device, which(a.devicePointer), which(a.hostPointer));
}

void memory() {
	void *p = &p, *q;
	char *d, *pinned, *managed;
	size_t pitch = 1;
	unsigned flags;
	alignas(4096) static char plain[8192];
	DO(cudaMalloc(&p, 0)), IS(!p);
	DO(cudaMalloc(&(p = &p), 1ull << 50)), IS(!p);
	DO(cudaMalloc(&p, SIZE_MAX));
	DO(cudaMallocHost(&(p = &p), 0)), IS(!p);
	DO(cudaMallocManaged(&(p = &p), 0)), IS(!p);
	DO(cudaMallocManaged(&p, 4, 9));
	DO(cudaMallocPitch(&(p = &p), &pitch, 0, 4)), IS(!p), IS(pitch);
	DO(cudaMallocPitch(&p, &pitch, 100, 4)), IS(pitch);
	DO(cudaFree(p));
	DO(cudaFree(p));
	DO(cudaFree(plain));
	DO(cudaFreeHost(nullptr));
	DO(cudaFreeHost(plain));
	DO(cudaHostAlloc(&p, 4, 0x80));
	DO(cudaMalloc(&d, 1024));
	DO(cudaMallocHost(&pinned, 1024));
	DO(cudaMallocManaged(&managed, 1024));
	DO(cudaFree(d + 4));
	DO(cudaFree(pinned));
	DO(cudaFreeHost(d));
	DO(cudaHostGetFlags(&flags, pinned)), IS(flags);
	DO(cudaHostGetFlags(&flags, plain));
	DO(cudaHostGetDevicePointer(&q, pinned, 0)), IS(q == pinned);
	DO(cudaHostGetDevicePointer(&q, plain, 0));
	DO(cudaHostGetDevicePointer(&q, pinned, 1));
	describe("device", d + 8), describe("pinned", pinned + 8), describe("managed", managed + 8), describe("plain", plain), describe("null", nullptr), describe("freed", p);
	DO(cudaPointerGetAttributes(nullptr, d));
	DO(cudaHostRegister(plain, 4096, 0));
	describe("registered", plain);
	DO(cudaHostRegister(plain, 4096, 0));
	DO(cudaHostRegister(plain + 4096, 0, 0));
	DO(cudaHostUnregister(plain));
	DO(cudaHostUnregister(plain));
	cudaPitchedPtr box;
	DO(cudaMalloc3D(&box, {10, 3, 2})), IS(box.pitch), IS(box.xsize), IS(box.ysize);
	DO(cudaMemset3D(box, 1, {10, 3, 2}));
	DO(cudaMemset3D(box, 2, {4, 2, 2}));
	for (int row = 0; row < 6; row++)
		IS(peek((char *)box.ptr + row * box.pitch + 3));
	DO(cudaMemset3D(box, 2, {4, 4, 2}));
	DO(cudaMemset3D(box, 2, {600, 2, 2}));
	DO(cudaMalloc3D(&box, {10, 0, 2})), IS(!box.ptr), IS(box.pitch), IS(box.xsize);
	DO(cudaMemset(d, 0x1234, 1024)), IS(peek(d));
	DO(cudaMemset(d, 0, 1025));
	DO(cudaMemset(nullptr, 0, 0));
	DO(cudaMemset(nullptr, 0, 4));
	DO(cudaMemset(plain, 0, 4));
	DO(cudaMemset(pinned, 3, 4)), IS(pinned[0]);
	DO(cudaMemset2D(d, 8, 0, 16, 2));
	DO(cudaMemset2D(d, 8, 0, 16, 1));
	DO(cudaMemset2D(d, 10, 5, 3, 2)), IS(peek(d + 12));
	cudaStream_t s;
	cudaMemPool_t pool;
	uint64_t used;
	cudaStreamCreate(&s);
	DO(cudaMallocAsync(&(p = &p), 0, s)), IS(!p);
	DO(cudaFreeAsync(nullptr, s));
	DO(cudaMallocAsync(&p, 512, s));
	describe("pooled", p);
	DO(cudaDeviceGetDefaultMemPool(&pool, 0));
	DO(cudaMemPoolGetAttribute(pool, cudaMemPoolAttrUsedMemCurrent, &used)), IS(used);
	DO(cudaFreeAsync(p, s));
	DO(cudaMemPoolDestroy(pool));
	cudaMemPoolProps props{};
	props.allocType = cudaMemAllocationTypePinned, props.location.type = cudaMemLocationTypeDevice;
	DO(cudaMemPoolCreate(&pool, &props));
	DO(cudaMallocFromPoolAsync(&p, 512, pool, s));
	DO(cudaFreeAsync(p, s));
	DO(cudaStreamSynchronize(s));
	DO(cudaMemPoolTrimTo(pool, 0));
	DO(cudaMemPoolDestroy(pool));
	int mostly = 0;
#if CUDART_VERSION >= 13000
	cudaMemLocation first{cudaMemLocationTypeDevice, 0}, none{cudaMemLocationTypeDevice, 5};
	DO(cudaMemPrefetchAsync(managed, 1024, first, 0, s));
	DO(cudaMemPrefetchAsync(managed, 1024, none, 0, s));
#else
	int first = 0;
	DO(cudaMemPrefetchAsync(managed, 1024, first, s));
	DO(cudaMemPrefetchAsync(managed, 1024, 5, s));
#endif
	DO(cudaMemAdvise(managed, 1024, cudaMemAdviseSetReadMostly, first));
	DO(cudaMemRangeGetAttribute(&mostly, 4, cudaMemRangeAttributeReadMostly, managed, 1024)), IS(mostly);
	DO(cudaStreamAttachMemAsync(s, managed));
}

void copies() {
	int *d = room<int>(), *e = room<int>(), h[256], g[256] = {};
	for (int i = 0; i < 256; i++)
		h[i] = i;
	DO(cudaMemcpy(d, h, 1024, H2D));
	DO(cudaMemcpy(e, d, 1024, D2D));
	DO(cudaMemcpy(g, e, 1024, ANY)), IS(g[255]);
	DO(cudaMemcpy(g, h + 1, 4, H2H)), IS(g[0]);
	DO(cudaMemcpy(d, h, 1028, H2D));
	DO(cudaMemcpy(d, h, 4, (cudaMemcpyKind)7));
	DO(cudaMemcpy(d, h, 0, (cudaMemcpyKind)7));
	DO(cudaMemcpy(nullptr, nullptr, 0, H2D));
	DO(cudaMemcpy(nullptr, h, 4, H2D));
	DO(cudaMemcpy(d, nullptr, 4, H2D));
	DO(cudaMemcpy(nullptr, d, 4, D2H));
	DO(cudaMemcpy(g, d, 4, H2D));
	DO(cudaMemcpy(d, h, 4, D2H));
	DO(cudaMemcpy(d, h, 4, D2D));
	DO(cudaMemcpy(g, d, 4, D2D));
	DO(cudaMemcpy(g, h, 4, H2D));
	DO(cudaMemcpy(g, h, 4, D2H));
	DO(cudaMemcpy(e, d, 4, H2D));
	DO(cudaMemcpy(e, d, 4, D2H));
	DO(cudaMemcpy(d, h, 4, H2H));
	DO(cudaMemcpyAsync(g, d, 4, H2D));
	DO(cudaMemcpyAsync(d, h, 4, D2D));
	DO(cudaMemcpyAsync(g, d + 9, 4, D2H)), IS(g[0]);
	DO(cudaMemcpyPeer(e, 0, d + 3, 0, 4)), IS(peek(e));
	DO(cudaMemcpyPeer(e, 1, d, 0, 4));
	DO(cudaMemcpy2D(g, 8, d, 40, 8, 3, D2H)), IS(g[5]);
	DO(cudaMemcpy2D(g, 4, d, 40, 8, 3, D2H));
	DO(cudaMemcpy2D(g, 8, d, 4, 8, 3, D2H));
	DO(cudaMemcpy2D(g, 4, d, 4, 8, 1, D2H));
	DO(cudaMemcpy2D(g, 0, d, 0, 8, 1, D2H));
	DO(cudaMemcpy2D(g, 4, d, 4, 8, 0, D2H));
	DO(cudaMemcpy2D(g, 8, d, 512, 8, 3, D2H));
	DO(cudaMemcpy2D(g, 8, d, 40, 8, 3, (cudaMemcpyKind)7));
	DO(cudaMemcpy2D(g, 8, h, 40, 8, 3, H2H)), IS(g[4]);
	DO(cudaMemcpy2D(e, 12, d, 20, 4, 3, D2D)), IS(peek(e + 6));
	cudaMemcpy3DParms p{}, q;
	p.srcPtr = {d, 16, 16, 4}, p.dstPtr = {g, 8, 8, 2}, p.srcPos = {4, 1, 1}, p.extent = {8, 2, 2}, p.kind = D2H;
	DO(cudaMemcpy3D(&p)), IS(g[0]), IS(g[7]);
	DO(cudaMemcpy3D(nullptr));
	DO(q = p, q.dstPtr.ptr = nullptr, cudaMemcpy3D(&q));
	DO(q = p, q.dstPtr.pitch = 4, cudaMemcpy3D(&q));
	DO(q = p, q.dstPtr.ysize = 1, cudaMemcpy3D(&q));
	DO(q = p, q.dstPtr.ysize = 0, q.extent.depth = 1, cudaMemcpy3D(&q));
	DO(q = p, q.srcPos.x = 12, cudaMemcpy3D(&q));
	DO(q = p, q.extent.depth = 0, cudaMemcpy3D(&q));
	DO(q = p, q.kind = (cudaMemcpyKind)7, cudaMemcpy3D(&q));
	cudaMemcpy3DPeerParms peers{};
	peers.srcPtr = p.srcPtr, peers.dstPtr = {e, 8, 8, 2}, peers.extent = p.extent;
	DO(cudaMemcpy3DPeer(&peers)), IS(peek(e + 7));
}

void symbols() {
	int *d = room<int>(), v = 0, local;
	size_t size;
	void *p;
	IS(both);
	LAUNCH(globals<<<1, 1>>>(d)), IS(peek(d)), IS(both);
	DO(cudaGetSymbolSize(&size, table)), IS(size);
	DO(cudaGetSymbolSize(&size, both)), IS(size);
	DO(cudaGetSymbolAddress(&p, both)), IS(p == &both);
	describe("both", p);
	DO(cudaGetSymbolAddress(&p, counter)), IS(peek((int *)p));
	describe("counter", p);
	DO(cudaFree(p));
	DO(cudaGetSymbolAddress(&p, local));
	DO(cudaGetSymbolAddress(&p, (const void *)nullptr));
	DO(cudaGetSymbolAddress(&p, (const void *)put));
	DO(cudaGetSymbolAddress(&p, (const void *)"counter"));
	DO(cudaMemcpyFromSymbol(&v, table, 4, 12)), IS(v);
	DO(cudaMemcpyFromSymbol(&v, table, 4, 13));
	DO(cudaMemcpyFromSymbol(&v, table, 0, 99));
	DO(cudaMemcpyFromSymbol(&v, table, 4, 0, H2D));
	DO(cudaMemcpyFromSymbol(&v, local, 4));
	DO(cudaMemcpyFromSymbol(&v, local, 0));
	DO(cudaMemcpyFromSymbol(d, table, 4, 4, D2D)), IS(peek(d));
	DO(cudaMemcpyToSymbol(table, &v, 4, 8));
	DO(cudaMemcpyToSymbol(table, &v, 4, 8, D2H));
	DO(cudaMemcpyToSymbol(counter, &v, 8));
	DO(cudaMemcpyToSymbolAsync(both, &v, 4));
	LAUNCH(globals<<<1, 1>>>(d)), IS(peek(d));
	DO(cudaMemcpyFromSymbolAsync(&v, both, 4)), cudaDeviceSynchronize(), IS(v);
}

int nested(int *d) {
	put<<<1, 2>>>(d + 8, 20);
	return 30;
}

void launches() {
	int *d = room<int>(), v = 5;
	void *args[] = {&d, &v};
	LAUNCH(put<<<1, 4>>>(d, nested(d))), IS(peek(d + 3)), IS(peek(d + 9)), IS(peek(d + 10));
	LAUNCH(twice<<<1, 1>>>(d)), IS(peek(d));
	LAUNCH(empty<<<0, 1>>>());
	LAUNCH(empty<<<1, 0>>>());
	LAUNCH(empty<<<1, 1025>>>());
	LAUNCH(empty<<<1, dim3(32, 33)>>>());
	LAUNCH(empty<<<1, dim3(1, 1, 65)>>>());
	LAUNCH(empty<<<dim3(1, 65536), 1>>>());
	LAUNCH(empty<<<1, 1, 49153>>>());
	LAUNCH(empty<<<1, 1, 1ull << 31>>>());
	LAUNCH(bounded<<<1, 65>>>(d));
	DO(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, 100000));
	LAUNCH(empty<<<1, 1, 100000>>>());
	DO(cudaFuncSetAttribute(empty, cudaFuncAttributeMaxDynamicSharedMemorySize, 1000000));
	DO(cudaFuncSetAttribute(empty, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
	DO(cudaFuncSetAttribute(empty, (cudaFuncAttribute)0, 1));
	DO(cudaFuncSetAttribute(not_a_kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 50));
	DO(cudaFuncSetCacheConfig(empty, cudaFuncCachePreferShared));
	DO(cudaLaunchKernel((void *)put, 1, 1, args)), IS(peek(d));
	DO(cudaLaunchKernel((void *)put, 1, 1, nullptr));
	DO(cudaLaunchKernel((void *)empty, 1, 1, nullptr));
	DO(cudaLaunchKernel((void *)nullptr, 1, 1, args));
	DO(cudaLaunchKernel((void *)not_a_kernel, 1, 1, args));
	DO(cudaLaunchCooperativeKernel((void *)together, 2, 1, args)), IS(peek(d + 2));
	DO(cudaLaunchCooperativeKernel((void *)together, 100000, 1, args));
	cudaLaunchAttribute attribute{};
	attribute.id = cudaLaunchAttributeClusterDimension, attribute.val.clusterDim = {2, 1, 1};
	cudaLaunchConfig_t config{dim3(2), dim3(1), 0, 0, &attribute, 1};
	DO(cudaLaunchKernelEx(&config, empty));
	DO(cudaOccupancyMaxActiveClusters(&v, empty, &config)), IS(v > 0);
	DO(config.gridDim = 3, cudaLaunchKernelEx(&config, empty));
	DO(config.gridDim = 0, cudaLaunchKernelEx(&config, empty));
	DO(cudaLaunchKernelExC(nullptr, (void *)empty, nullptr));
	cudaFuncAttributes a;
	DO(cudaFuncGetAttributes(&a, staged)), IS(a.sharedSizeBytes), IS(a.localSizeBytes), IS(a.maxThreadsPerBlock), IS(a.ptxVersion), IS(a.binaryVersion);
	IS(a.maxDynamicSharedSizeBytes), IS(a.preferredShmemCarveout), IS(a.cacheModeCA), IS(a.clusterDimMustBeSet), IS(a.requiredClusterWidth);
	DO(cudaFuncGetAttributes(&a, empty)), IS(a.maxDynamicSharedSizeBytes), IS(a.preferredShmemCarveout);
	DO(cudaFuncGetAttributes(&a, bounded)), IS(a.maxThreadsPerBlock);
	DO(cudaFuncGetAttributes(&a, not_a_kernel));
	DO(cudaFuncGetAttributes(&a, (void *)nullptr));
	DO(cudaFuncGetAttributes(nullptr, empty));
	const char *name;
	size_t offset, size;
	DO(cudaFuncGetName(&name, put)), TEXT(name);
	DO(cudaFuncGetParamInfo((void *)put, 1, &offset, &size)), IS(offset), IS(size);
	DO(cudaFuncGetParamInfo((void *)put, 2, &offset, &size));
	int grid;
	DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&v, put, 256, 0)), IS(v);
	DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&v, put, 64, 40000)), IS(v);
	DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&v, put, 0, 0));
	DO(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&v, not_a_kernel, 32, 0));
	DO(cudaOccupancyMaxPotentialBlockSize(&grid, &v, put)), IS(v);
	DO(cudaOccupancyAvailableDynamicSMemPerBlock(&size, put, 8, 128)), IS(size);
	DO(cudaDeviceSynchronize());
}

void streams() {
	cudaStream_t s, t;
	cudaEvent_t a, b, untimed;
	unsigned flags;
	int v;
	float ms;
	unsigned long long id, other;
	DO(cudaStreamCreate(nullptr));
	DO(cudaStreamCreateWithFlags(&s, 8));
	DO(cudaStreamCreate(&s));
	DO(cudaStreamCreateWithPriority(&t, cudaStreamNonBlocking, -1));
	DO(cudaStreamGetFlags(t, &flags)), IS(flags);
	DO(cudaStreamGetFlags(cudaStreamPerThread, &flags)), IS(flags);
	DO(cudaStreamGetPriority(t, &v)), IS(v);
	DO(cudaStreamGetDevice(t, &v)), IS(v);
	DO(cudaStreamGetId(0, &id)), cudaStreamGetId(cudaStreamLegacy, &other), IS(id == other);
	DO(cudaStreamDestroy(0));
	DO(cudaStreamDestroy(cudaStreamPerThread));
	cudaStreamAttrValue value{};
	value.syncPolicy = cudaSyncPolicyYield;
	DO(cudaStreamSetAttribute(s, cudaStreamAttributeSynchronizationPolicy, &value));
	DO(cudaStreamCopyAttributes(t, s));
	DO(value = {}, cudaStreamGetAttribute(t, cudaStreamAttributeSynchronizationPolicy, &value)), IS(value.syncPolicy);
	DO(cudaStreamGetAttribute(t, (cudaStreamAttrID)77, &value));
	DO(cudaEventCreateWithFlags(&a, 0x40));
	DO(cudaEventCreateWithFlags(&a, cudaEventInterprocess));
	DO(cudaEventCreate(&a)), DO(cudaEventCreate(&b)), DO(cudaEventCreateWithFlags(&untimed, cudaEventDisableTiming));
	DO(cudaEventQuery(a));
	DO(cudaEventElapsedTime(&ms, a, b));
	DO(cudaEventRecord(nullptr));
	DO(cudaEventDestroy(nullptr));
	DO(cudaStreamWaitEvent(s, nullptr));
	DO(cudaStreamWaitEvent(s, a, 9));
	static volatile bool open;
	static cudaError_t inside, status = cudaErrorUnknown;
	cudaEventRecord(a, s);
	DO(cudaLaunchHostFunc(s, [](void *) {
		void *p;
		inside = cudaMalloc(&p, 4);
		for (int i = 0; i < 2000 && !open; i++)
			usleep(1000);
	}, nullptr));
	DO(cudaStreamAddCallback(s, [](cudaStream_t, cudaError_t e, void *) { status = e; }, nullptr, 0));
	cudaEventRecord(b, s), cudaEventRecord(untimed, s), cudaGetLastError();
	DO(cudaStreamQuery(s));
	DO(cudaGetLastError());
	DO(cudaEventQuery(b));
	DO(cudaGetLastError());
	DO(cudaEventElapsedTime(&ms, a, b));
	DO(cudaGetLastError());
	open = true;
	DO(cudaStreamSynchronize(s)), DO(inside), DO(status);
	DO(cudaGetLastError());
	DO(cudaEventElapsedTime(&ms, a, b)), IS(ms >= 0);
	DO(cudaEventElapsedTime(&ms, a, untimed));
	DO(cudaLaunchHostFunc(s, nullptr, nullptr));
	DO(cudaStreamAddCallback(s, [](cudaStream_t, cudaError_t, void *) {}, nullptr, 1));
	DO(cudaEventDestroy(a)), DO(cudaStreamDestroy(s));
}

void arrays() {
	cudaArray_t a, b;
	cudaChannelFormatDesc f = cudaCreateChannelDesc<float>(), got;
	cudaExtent size;
	unsigned flags;
	float h[64], g[64] = {};
	for (int i = 0; i < 64; i++)
		h[i] = i;
	for (auto odd : {cudaChannelFormatDesc{8, 8, 8, 0, cudaChannelFormatKindUnsigned}, {8, 16, 0, 0, cudaChannelFormatKindSigned}, {8, 0, 0, 0, cudaChannelFormatKindFloat}, {64, 0, 0, 0, cudaChannelFormatKindFloat}, {0, 0, 0, 0, cudaChannelFormatKindNone}, {32, 0, 0, 0, cudaChannelFormatKindUnsignedNormalized8X1}})
		DO(cudaMallocArray(&a, &odd, 4, 4));
	DO(cudaMallocArray(&a, nullptr, 4, 4));
	DO(cudaMallocArray(&a, &f, 0, 4));
	DO(cudaMallocArray(&a, &f, 4, 4, cudaArrayLayered));
	DO(cudaMalloc3DArray(&a, &f, {4, 0, 4}));
	DO(cudaMalloc3DArray(&a, &f, {4, 4, 5}, cudaArrayCubemap));
	DO(cudaFreeArray(nullptr)), DO(cudaFreeMipmappedArray(nullptr));
	DO(cudaMallocArray(&a, &f, 8, 4, cudaArraySurfaceLoadStore)), DO(cudaMallocArray(&b, &f, 6, 6));
	DO(cudaArrayGetInfo(&got, &size, &flags, a)), IS(got.x), IS(got.y), IS(got.f), IS(size.width), IS(size.height), IS(size.depth), IS(flags);
	DO(cudaArrayGetInfo(nullptr, nullptr, nullptr, a));
	DO(cudaGetChannelDesc(&got, nullptr));
	DO(cudaMemcpy2DToArray(a, 0, 0, h, 32, 32, 4, H2D));
	DO(cudaMemcpy2DToArray(a, 0, 0, h, 32, 32, 4, D2H));
	DO(cudaMemcpy2DToArray(a, 0, 0, h, 16, 32, 4, H2D));
	DO(cudaMemcpy2DToArray(a, 4, 0, h, 32, 32, 4, H2D));
	DO(cudaMemcpy2DToArray(nullptr, 0, 0, h, 32, 32, 4, H2D));
	DO(cudaMemcpy2DFromArray(g, 8, a, 4, 1, 8, 2, D2H)), IS(g[0]), IS(g[3]);
	DO(cudaMemcpy2DFromArray(g, 8, a, 4, 1, 8, 2, H2D));
	DO(cudaMemcpy2DFromArray(g, 8, a, 8, 1, 8, 2, ANY)), IS(g[0]);
	DO(cudaMemcpyFromArray(g, a, 24, 0, 80, D2H)), IS(g[0]), IS(g[19]);
	DO(cudaMemcpyFromArray(g, a, 24, 0, 128, D2H));
	DO(cudaMemcpyToArray(b, 0, 0, h + 20, 144, H2D));
	DO(cudaMemcpyArrayToArray(b, 4, 0, a, 8, 0, 64, D2D));
	DO(cudaMemcpy2DArrayToArray(b, 0, 5, a, 0, 3, 8, 1));
	DO(cudaMemcpy2DArrayToArray(b, 0, 5, a, 0, 3, 8, 1, H2D));
	DO(cudaMemcpyFromArray(g, b, 0, 0, 144, D2H)), IS(g[0]), IS(g[1]), IS(g[16]), IS(g[17]), IS(g[31]);
	cudaArray_t cube;
	cudaMemcpy3DParms p{};
	DO(cudaMalloc3DArray(&cube, &f, {4, 4, 4}));
	p.srcPtr = {h, 16, 4, 4}, p.dstArray = cube, p.extent = {4, 4, 4}, p.kind = H2D;
	DO(cudaMemcpy3D(&p));
	DO(p.dstPtr = p.srcPtr, cudaMemcpy3D(&p));
	p = {}, p.srcArray = cube, p.srcPos = {1, 2, 3}, p.dstPtr = {g, 8, 2, 2}, p.dstPos = {4, 0, 0}, p.extent = {1, 2, 1}, p.kind = D2H;
	DO(cudaMemcpy3D(&p)), IS(g[1]), IS(g[3]);
	DO(p.kind = H2D, cudaMemcpy3D(&p));
	auto bc1 = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>();
	cudaArray_t packed;
	DO(cudaMallocArray(&packed, &bc1, 16, 8));
	DO(cudaArrayGetInfo(&got, &size, &flags, packed)), IS(got.x), IS(got.w), IS(got.f), IS(size.width);
	DO(cudaMemcpy2DToArray(packed, 0, 0, h, 32, 32, 2, H2D));
	p = {}, p.srcArray = packed, p.srcPos = {4, 4, 0}, p.dstPtr = {g, 64, 0, 8}, p.extent = {8, 4, 1}, p.kind = D2H, memset(g, 0, sizeof g);
	DO(cudaMemcpy3D(&p)), IS(g[0]), IS(g[3]), IS(g[4]), IS(g[16]);
	cudaArraySparseProperties sparse;
	cudaArrayMemoryRequirements needs;
	cudaMipmappedArray_t mipmap;
	DO(cudaArrayGetSparseProperties(&sparse, a));
	DO(cudaMallocArray(&b, &f, 512, 512, cudaArraySparse));
	DO(cudaArrayGetSparseProperties(&sparse, b)), IS(sparse.tileExtent.width), IS(sparse.tileExtent.height), IS(sparse.tileExtent.depth), IS(sparse.miptailSize), IS(sparse.flags);
	DO(cudaMallocMipmappedArray(&mipmap, &f, {512, 512, 0}, 10, cudaArraySparse));
	DO(cudaMipmappedArrayGetSparseProperties(&sparse, mipmap)), IS(sparse.miptailFirstLevel), IS(sparse.miptailSize);
	DO(cudaGetMipmappedArrayLevel(&b, mipmap, 10));
	DO(cudaFreeMipmappedArray(mipmap));
	DO(cudaMallocArray(&b, &f, 512, 512, cudaArrayDeferredMapping));
	DO(cudaArrayGetMemoryRequirements(&needs, b, 0)), IS(needs.size), IS(needs.alignment);
	DO(cudaFreeArray(b));
}

void textures() {
	float h[32], *out = room<float>();
	for (int i = 0; i < 32; i++)
		h[i] = 2 * i;
	cudaArray_t a, bytes;
	auto f = cudaCreateChannelDesc<float>(), u8 = cudaCreateChannelDesc<unsigned char>();
	cudaMallocArray(&a, &f, 8, 4, cudaArraySurfaceLoadStore), cudaMemcpy2DToArray(a, 0, 0, h, 32, 32, 4, H2D);
	cudaMallocArray(&bytes, &u8, 8, 4), cudaMemcpy2DToArray(bytes, 0, 0, h, 8, 8, 4, H2D);
	cudaResourceDesc r{}, back;
	cudaTextureDesc t{}, again;
	cudaResourceViewDesc view{};
	cudaTextureObject_t tex;
	r.resType = cudaResourceTypeArray, r.res.array.array = a, t.filterMode = cudaFilterModeLinear, t.addressMode[0] = cudaAddressModeBorder, t.borderColor[0] = 9;
	DO(cudaCreateTextureObject(&tex, &r, &t, nullptr));
	LAUNCH(sample<<<1, 1>>>(out, tex, 2, 1.5f)), IS(peek(out));
	LAUNCH(sample<<<1, 1>>>(out, tex, -3, 1.5f)), IS(peek(out));
	DO(cudaGetTextureObjectResourceDesc(&back, tex)), IS(back.resType), IS(back.res.array.array == a);
	DO(cudaGetTextureObjectTextureDesc(&again, tex)), IS(again.readMode), IS(again.filterMode), IS(again.addressMode[0]), IS(again.normalizedCoords), IS(again.borderColor[0]);
	DO(cudaGetTextureObjectResourceViewDesc(&view, tex));
	DO(cudaDestroyTextureObject(tex));
	DO(cudaDestroyTextureObject(0)), DO(cudaDestroySurfaceObject(0));
	DO(cudaCreateTextureObject(&tex, nullptr, &t, nullptr));
	DO(cudaCreateTextureObject(&tex, &r, nullptr, nullptr));
	DO(t.readMode = cudaReadModeNormalizedFloat, cudaCreateTextureObject(&tex, &r, &t, nullptr));
	DO(r.res.array.array = bytes, t.normalizedCoords = 1, cudaCreateTextureObject(&tex, &r, &t, nullptr));
	DO(cudaGetTextureObjectTextureDesc(&again, tex)), IS(again.readMode), IS(again.normalizedCoords);
	DO(t.readMode = cudaReadModeElementType, cudaCreateTextureObject(&tex, &r, &t, nullptr));
	DO(t = {}, t.mipmapFilterMode = cudaFilterModeLinear, cudaCreateTextureObject(&tex, &r, &t, nullptr));
	t = {}, view = {}, view.format = cudaResViewFormatUnsignedInt1, view.width = 8, view.height = 4, r.res.array.array = a;
	DO(cudaCreateTextureObject(&tex, &r, &t, &view));
	DO(view = {}, cudaGetTextureObjectResourceViewDesc(&view, tex)), IS(view.format), IS(view.width);
	DO(t.filterMode = cudaFilterModeLinear, cudaCreateTextureObject(&tex, &r, &t, &view));
	cudaSurfaceObject_t surface;
	DO(cudaCreateSurfaceObject(&surface, &r));
	LAUNCH(paint<<<1, 1>>>(surface)), cudaMemcpy2DFromArray(h, 4, a, 4, 1, 4, 1, D2H), IS(h[0]);
	DO(cudaGetSurfaceObjectResourceDesc(&back, surface)), IS(back.res.array.array == a);
	DO(cudaDestroySurfaceObject(surface));
	DO(r.res.array.array = bytes, cudaCreateSurfaceObject(&surface, &r));
	int *d = room<int>(1024);
	put<<<1, 256>>>(d, 100);
	t = {}, r = {}, r.resType = cudaResourceTypeLinear, r.res.linear = {d, cudaCreateChannelDesc<int>(), 1024};
	DO(cudaCreateTextureObject(&tex, &r, &t, nullptr));
	LAUNCH(fetch<<<1, 1>>>((int *)out, tex, 7)), IS(peek((int *)out));
	DO(cudaGetTextureObjectResourceDesc(&back, tex)), IS(back.res.linear.devPtr == d), IS(back.res.linear.desc.x), IS(back.res.linear.desc.f), IS(back.res.linear.sizeInBytes);
	DO(r.res.linear.devPtr = d + 1, cudaCreateTextureObject(&tex, &r, &t, nullptr));
	DO(r.res.linear.desc.x = 5, cudaCreateTextureObject(&tex, &r, &t, nullptr));
	r = {}, r.resType = cudaResourceTypePitch2D, r.res.pitch2D = {d, f, 5, 3, 64};
	DO(cudaCreateTextureObject(&tex, &r, &t, nullptr));
	DO(cudaGetTextureObjectResourceDesc(&back, tex)), IS(back.res.pitch2D.width), IS(back.res.pitch2D.height), IS(back.res.pitch2D.pitchInBytes);
	DO(r.resType = (cudaResourceType)9, cudaCreateTextureObject(&tex, &r, &t, nullptr));
	cudaMipmappedArray_t mipmap;
	DO(cudaMallocMipmappedArray(&mipmap, &f, {2, 2, 0}, 2));
	for (int i = 0; i < 2; i++)
		cudaGetMipmappedArrayLevel(&a, mipmap, i), cudaMemcpy2DToArray(a, 0, 0, h + 10 * (i + 1), 8, 8 >> i, 2 >> i, H2D);
	r = {}, r.resType = cudaResourceTypeMipmappedArray, r.res.mipmap.mipmap = mipmap, t.normalizedCoords = 1, t.maxMipmapLevelClamp = 1;
	DO(cudaCreateTextureObject(&tex, &r, &t, nullptr));
	LAUNCH(level<<<1, 1>>>(out, tex, 1)), IS(peek(out));
}

void graphs() {
	int *d = room<int>(), v = 5, *h;
	cudaStream_t s;
	cudaGraph_t g;
	cudaGraphExec_t exec;
	cudaGraphNode_t nodes[4], n;
	cudaStreamCaptureStatus status;
	size_t count = 4;
	cudaMallocHost(&h, 64), cudaStreamCreate(&s);
	DO(cudaStreamBeginCapture(0, cudaStreamCaptureModeGlobal));
	DO(cudaStreamEndCapture(s, &g));
	DO(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
	LAUNCH(put<<<1, 2, 0, s>>>(d, 40));
	DO(cudaMemcpyAsync(h, d, 8, D2H, s));
	DO(cudaMemsetAsync(d, 0, 0, s));
	DO(cudaStreamGetCaptureInfo(s, &status)), IS(status);
	DO(cudaStreamEndCapture(s, &g));
	DO(cudaGraphGetNodes(g, nodes, &count)), IS(count);
	cudaKernelNodeParams k;
	cudaMemcpy3DParms c;
	DO(cudaGraphKernelNodeGetParams(nodes[0], &k)), IS(k.func == (void *)put), IS(k.blockDim.x), IS(*(int *)k.kernelParams[1]);
	DO(cudaGraphMemcpyNodeGetParams(nodes[1], &c)), IS(c.kind), IS(c.extent.width), IS(c.extent.height), IS(c.srcPtr.ptr == d), IS(c.dstPtr.ptr == h), IS(c.srcPtr.pitch), IS(c.srcPtr.xsize), IS(c.srcPtr.ysize);
	DO(cudaGraphKernelNodeGetParams(nodes[1], &k));
	DO(cudaGraphInstantiate(&exec, g));
	DO(cudaGraphLaunch(exec, s)), cudaStreamSynchronize(s), IS(h[1]);
	void *args[] = {&d, &v};
	k = {(void *)put, dim3(1), dim3(2), 0, args, nullptr};
	DO(cudaGraphExecKernelNodeSetParams(exec, nodes[0], &k));
	DO(cudaGraphExecMemcpyNodeSetParams1D(exec, nodes[1], h + 2, d, 8, D2H));
	DO(cudaGraphLaunch(exec, s)), cudaStreamSynchronize(s), IS(h[3]);
	cudaGraphExecUpdateResultInfo info;
	DO(cudaGraphExecUpdate(exec, g, &info)), IS(info.result);
	DO(cudaGraphAddMemcpyNodeFromSymbol(&n, g, nodes + 1, 1, h + 4, table, 4, 4, D2H));
	DO(cudaGraphExecUpdate(exec, g, &info)), IS(info.result);
	DO(cudaGraphAddMemcpyNodeToSymbol(&n, g, nodes + 1, 1, counter, h, 8, 0, H2D));
	DO(cudaGraphAddMemcpyNodeToSymbol(&n, g, nodes + 1, 1, counter, h, 4, 0, H2D));
	DO(cudaGraphAddMemcpyNode1D(&n, g, nullptr, 0, d, h, 4, (cudaMemcpyKind)7));
	cudaMemsetParams fill{d + 8, 0, 77, 4, 2, 1};
	DO(cudaGraphAddMemsetNode(&n, g, nullptr, 0, &fill));
	DO(fill = {}, cudaGraphMemsetNodeGetParams(n, &fill)), IS(fill.value), IS(fill.width);
	DO(k.func = (void *)not_a_kernel, cudaGraphAddKernelNode(&n, g, nullptr, 0, &k));
	DO(k.func = (void *)put, k.blockDim = 2000, cudaGraphAddKernelNode(&n, g, nullptr, 0, &k));
	DO(cudaGraphAddKernelNode(&n, g, nullptr, 0, nullptr));
#if CUDART_VERSION >= 13000
#define ADD(after, count, params) cudaGraphAddNode(&n, g, after, nullptr, count, params)
#else
#define ADD(after, count, params) cudaGraphAddNode(&n, g, after, count, params)
#endif
	cudaGraphNodeParams alloc{cudaGraphNodeTypeMemAlloc}, kernel{cudaGraphNodeTypeKernel}, copy{cudaGraphNodeTypeMemcpy}, set{cudaGraphNodeTypeMemset}, release{cudaGraphNodeTypeMemFree};
	alloc.alloc.poolProps.allocType = cudaMemAllocationTypePinned, alloc.alloc.poolProps.location.type = cudaMemLocationTypeDevice, alloc.alloc.bytesize = 64;
	DO(ADD(nullptr, 0, &alloc));
	int *made = (int *)alloc.alloc.dptr;
	set.memset = {made, 0, 3, 4, 16, 1}, args[0] = &made, v = 60;
	kernel.kernel.func = (void *)put, kernel.kernel.gridDim = 1, kernel.kernel.blockDim = 1, kernel.kernel.kernelParams = args;
	copy.memcpy.copyParams.srcPtr = {made, 8, 8, 1}, copy.memcpy.copyParams.dstPtr = {h + 8, 8, 8, 1}, copy.memcpy.copyParams.extent = {8, 1, 1}, copy.memcpy.copyParams.kind = D2H;
	release.free.dptr = made;
	for (auto *params : {&set, &kernel, &copy, &release})
		DO(nodes[3] = n, ADD(nodes + 3, 1, params));
	DO(cudaGraphExecDestroy(exec));
	DO(cudaGraphInstantiate(&exec, g));
	DO(cudaGraphLaunch(exec, s)), cudaStreamSynchronize(s), IS(h[4]), IS(h[8]), IS(h[9]), IS(peek(d + 9));
	DO(cudaMemcpyFromSymbol(&v, counter, 4)), IS(v);
	DO(cudaGraphLaunch(nullptr, s));
	DO(cudaGraphDestroy(nullptr));
	DO(cudaGraphExecDestroy(exec)), DO(cudaGraphDestroy(g));
	DO(cudaStreamBeginCapture(s, cudaStreamCaptureModeGlobal));
	LAUNCH(staged<<<1, 64, 0, s>>>(d));
	DO(cudaMemcpyToSymbolAsync(table, h, 4, 0, H2D, s));
	DO(cudaMalloc(&d, 4));
	DO(cudaStreamIsCapturing(s, &status)), IS(status);
	LAUNCH(empty<<<1, 1, 0, s>>>());
	DO(cudaStreamEndCapture(s, &g)), IS(!g);
}

void conditions() {
	int *d = room<int>();
	cudaGraph_t g;
	cudaGraphNode_t n;
	cudaGraphExec_t exec;
	cudaStream_t s;
	cudaGraphNodeParams loop{cudaGraphNodeTypeConditional};
	cudaGraphCreate(&g, 0), cudaStreamCreate(&s);
	DO(cudaGraphConditionalHandleCreate(&loop.conditional.handle, g, 1, cudaGraphCondAssignDefault));
	loop.conditional.type = cudaGraphCondTypeWhile, loop.conditional.size = 1;
	DO(ADD(nullptr, 0, &loop));
	DO(cudaStreamBeginCaptureToGraph(s, loop.conditional.phGraph_out[0], nullptr, nullptr, 0, cudaStreamCaptureModeGlobal));
	LAUNCH(count_to<<<1, 1, 0, s>>>(d, 5, loop.conditional.handle));
	DO(cudaStreamEndCapture(s, nullptr));
	DO(cudaGraphInstantiate(&exec, g));
	DO(cudaGraphLaunch(exec, s)), IS(peek(d));
}

void forked() {
	room<int>();
	fflush(stdout);
	if (!fork()) {
		void *p;
		int v;
		DO(cudaMalloc(&p, 4));
		DO(cudaGetDevice(&v));
		DO(cudaSetDevice(0));
		LAUNCH(empty<<<1, 1>>>());
		fflush(stdout);
		_exit(0);
	}
	wait(nullptr);
	LAUNCH(empty<<<1, 1>>>());
}

void hidden() {
	setenv("CUDA_VISIBLE_DEVICES", "", 1);
	int v = 5;
	void *p;
	DO(cudaGetDeviceCount(&v)), IS(v);
	DO(cudaGetDevice(&v));
	DO(cudaSetDevice(0));
	DO(cudaMalloc(&p, 4));
	LAUNCH(empty<<<1, 1>>>());
	DO(cudaDriverGetVersion(&v));
}

int main(int argc, char **argv) {
#define SECTION(name) {#name, name}
	struct {
		const char *name;
		void (*run)();
	} sections[] = {SECTION(errors), SECTION(sticky), SECTION(devices), SECTION(properties), SECTION(reset), SECTION(mixed), SECTION(memory), SECTION(copies), SECTION(symbols), SECTION(launches), SECTION(streams), SECTION(arrays), SECTION(textures), SECTION(graphs), SECTION(conditions), SECTION(forked), SECTION(hidden)};
	setvbuf(stdout, nullptr, _IOLBF, 0);
	for (auto s : sections) {
		if (argc > 1 && strcmp(argv[1], s.name))
			continue;
		printf("== %s\n", s.name);
		int status;
		if (!fork()) {
			alarm(30);
			s.run();
			return 0;
		}
		if (wait(&status) < 0 || status)
			printf("the process ended with status %d\n", status);
	}
}
