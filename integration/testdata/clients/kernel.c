#include "check.h"

#include <unistd.h>

// The tests run in the module's root.
#define CODE(file) "conformance/ptx/" file

static char *contents(const char *path) {
	static char text[4][1 << 16];
	static int used;
	FILE *file = fopen(path, "rb");
	TRUE(file && fread(text[used], 1, sizeof text[0] - 1, file));
	return text[used++];
}

static CUfunction function_of(CUmodule module, const char *name) {
	CUfunction function;
	OK(cuModuleGetFunction(&function, module, name));
	return function;
}

static CUfunction kernel(const char *name) {
	CUmodule module;
	OK(cuModuleLoad(&module, CODE("kernels.ptx")));
	return function_of(module, name);
}

static CUresult launch(CUfunction f, CUstream stream, void **params) {
	return cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, stream, params, NULL);
}

static uint32_t word_at(CUdeviceptr ptr) {
	uint32_t word;
	OK(cuMemcpyDtoH(&word, ptr, 4));
	return word;
}

static uint32_t stored_by(CUfunction store, uint32_t value) {
	CUdeviceptr out = device_memory(4);
	OK(launch(store, NULL, (void *[]){&out, &value}));
	return word_at(out);
}

TEST(launch_with_pointers_or_a_buffer) {
	start();
	CUfunction echo = kernel("echo");
	struct {
		CUdeviceptr out;
		uint8_t a;
		double b;
		uint16_t c;
		struct { uint32_t count; uint64_t at; float scale; } s;
		float d;
		int64_t e;
	} args = {device_memory(64), 1, 2.0, 3, {4, 5, 2.0f}, 1.0f, -7};
	uint64_t got[8], want[] = {1, 0x4000000000000000, 3, 4, 5, 0x40000000, 0x3f800000, -7};
	size_t size = sizeof args;
	void *params[] = {&args.out, &args.a, &args.b, &args.c, &args.s, &args.d, &args.e};
	void *extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &args, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
	for (int packed = 0; packed < 2; packed++) {
		OK(cuMemsetD8(args.out, 0, sizeof got));
		OK(cuLaunchKernel(echo, 1, 1, 1, 1, 1, 1, 0, NULL, packed ? NULL : params, packed ? extra : NULL));
		OK(cuMemcpyDtoH(got, args.out, sizeof got));
		TRUE(!memcmp(got, want, sizeof got));
	}

	FAILS(cuLaunchKernel(echo, 1, 1, 1, 1, 1, 1, 0, NULL, params, extra), INVALID_VALUE);
	FAILS(cuLaunchKernel(echo, 1, 0, 1, 1, 1, 1, 0, NULL, params, NULL), INVALID_VALUE);
	FAILS(launch(echo, NULL, NULL), INVALID_VALUE);
	FAILS(launch(NULL, NULL, params), INVALID_HANDLE);
	size = 8;
	FAILS(cuLaunchKernel(echo, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, extra), INVALID_VALUE);
	params[3] = NULL;
	FAILS(launch(echo, NULL, params), INVALID_VALUE);
}

TEST(launch_with_attributes) {
	start();
	CUmodule module;
	OK(cuModuleLoad(&module, CODE("cluster.ptx")));
	CUfunction ranks = function_of(module, "ranks");
	CUdeviceptr out = device_memory(16);
	CUlaunchAttribute attrs[] = {
		{CU_LAUNCH_ATTRIBUTE_IGNORE},
		{CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION, .value.clusterDim = {2, 1, 1}},
		{CU_LAUNCH_ATTRIBUTE_SYNCHRONIZATION_POLICY, .value.syncPolicy = CU_SYNC_POLICY_SPIN},
	};
	CUlaunchConfig config = {4, 1, 1, 1, 1, 1, .attrs = attrs, .numAttrs = 2};
	int n;
	OK(cuLaunchKernelEx(&config, ranks, (void *[]){&out}, NULL));
	EQUAL(word_at(out + 12), 201);
	OK(cuOccupancyMaxActiveClusters(&n, ranks, &config));
	TRUE(n > 0);
	OK(cuOccupancyMaxPotentialClusterSize(&n, ranks, &config));
	EQUAL(n, 8);
	config.numAttrs = 3;
	FAILS(cuLaunchKernelEx(&config, ranks, (void *[]){&out}, NULL), INVALID_VALUE);

	OK(cuMemsetD32(out, 0, 1));
	OK(cuLaunchCooperativeKernel(kernel("meet"), 5, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&out}));
	EQUAL(word_at(out), 5);
	FAILS(cuLaunchCooperativeKernel(kernel("nothing"), 1 << 20, 1, 1, 1, 1, 1, 0, NULL, NULL), COOPERATIVE_LAUNCH_TOO_LARGE);
}

TEST(module_from_each_source) {
	start();
	CUmodule module, owner;
	OK(cuModuleLoadData(&module, contents(CODE("kernels.ptx"))));
	EQUAL(stored_by(function_of(module, "store"), 1), 1);
	OK(cuModuleLoadFatBinary(&module, contents(CODE("zstd.fatbin"))));
	CUfunction store = function_of(module, "store");
	EQUAL(stored_by(store, 2), 2);
	EQUAL(function_of(module, "store"), store);
	OK(cuFuncGetModule(&owner, store));
	EQUAL(owner, module);

	CUdeviceptr counter;
	size_t size;
	OK(cuModuleGetGlobal(&counter, NULL, module, "counter"));
	EQUAL(word_at(counter), 7);
	OK(cuModuleGetGlobal(NULL, &size, module, "blank"));
	EQUAL(size, 40);
	FAILS(cuModuleGetGlobal(NULL, NULL, module, "blank"), INVALID_VALUE);

	const char *name;
	OK(cuModuleUnload(module));
	FAILS(launch(store, NULL, NULL), INVALID_HANDLE);
	FAILS(cuFuncGetName(&name, NULL), INVALID_VALUE);
	FAILS(cuModuleLoad(&module, CODE("missing.ptx")), FILE_NOT_FOUND);
	SAYS("PTX");
	FAILS(cuModuleLoad(&module, CODE("foreign.cubin")), NO_BINARY_FOR_GPU);
}

TEST(compiler_fills_its_logs) {
	start();
	CUmodule module;
	char log[32];
	memset(log, 'x', sizeof log);
	CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_WALL_TIME};
	void *values[] = {log, (void *)16, NULL};
	FAILS(cuModuleLoadDataEx(&module, ".version 8.0\n.target sm_60\n.address_size 64\n.entry k( {", 3, options, values), INVALID_PTX);
	EQUAL(strlen(log), 15);
	EQUAL(values[1], 15);
	EQUAL(log[16], 'x');
	TRUE(*(float *)&values[2] > 0);
}

TEST(link_files_and_data) {
	start();
	CUlinkState link;
	CUmodule module;
	char *callee = contents(CODE("callee.ptx"));
	void *image;
	OK(cuLinkCreate(0, NULL, NULL, &link));
	OK(cuLinkAddFile(link, CU_JIT_INPUT_PTX, CODE("caller.ptx"), 0, NULL, NULL));
	FAILS(cuLinkAddFile(link, CU_JIT_INPUT_PTX, CODE("missing.ptx"), 0, NULL, NULL), FILE_NOT_FOUND);
	FAILS(cuLinkAddData(link, CU_JIT_INPUT_PTX, callee, strlen(callee), NULL, 1, &(CUjit_option){CU_JIT_TARGET}, &(void *){(void *)90}), INVALID_VALUE);
	OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, callee, strlen(callee) + 1, NULL, 0, NULL, NULL));
	OK(cuLinkComplete(link, &image, NULL));
	OK(cuModuleLoadData(&module, image));
	OK(cuLinkDestroy(link));
	FAILS(cuLinkDestroy(link), INVALID_HANDLE);
	EQUAL(stored_by(function_of(module, "store"), 2), 1006);
}

TEST(library_kernel_serves_as_a_function) {
	CUlibrary library, owner;
	CUkernel count, first;
	OK(cuInit(0));
	OK(cuLibraryLoadFromFile(&library, CODE("kernels.ptx"), NULL, NULL, 0, NULL, NULL, 0));
	OK(cuLibraryGetKernel(&count, library, "count"));
	OK(cuKernelGetLibrary(&owner, count));
	EQUAL(owner, library);
	OK(cuLibraryEnumerateKernels(&first, 1, library));
	FAILS(launch((CUfunction)count, NULL, NULL), INVALID_CONTEXT);

	start();
	CUdeviceptr counter;
	CUmodule module;
	OK(launch((CUfunction)count, NULL, NULL));
	OK(cuLibraryGetGlobal(&counter, NULL, library, "counter"));
	EQUAL(word_at(counter), 10);
	OK(cuLibraryGetModule(&module, library));
	FAILS(cuModuleUnload(module), NOT_PERMITTED);
	OK(cuLibraryUnload(library));
	FAILS(launch((CUfunction)first, NULL, NULL), INVALID_HANDLE);
	FAILS(cuLibraryUnload(library), INVALID_VALUE);
}

static size_t much_for_large_blocks(int threads) { return threads > 256 ? 1 << 20 : 0; }

TEST(block_size_with_varying_shared_memory) {
	start();
	int grid, block, blocks, multiprocessors;
	CUfunction f = kernel("nothing");
	OK(cuOccupancyMaxPotentialBlockSize(&grid, &block, f, much_for_large_blocks, 0, 0));
	EQUAL(block, 256);
	OK(cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&blocks, f, block, 0, CU_OCCUPANCY_DISABLE_CACHING_OVERRIDE));
	OK(cuDeviceGetAttribute(&multiprocessors, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 0));
	EQUAL(grid, blocks * multiprocessors);
	FAILS(cuOccupancyMaxPotentialBlockSizeWithFlags(&grid, &block, f, NULL, 0, 0, 2), INVALID_VALUE);
}

static void expect_fault(CUstream stream, CUresult status, void *called) {
	EQUAL(status, CUDA_ERROR_LAUNCH_FAILED);
	*(int *)called = 1;
}

TEST(fault_lasts_until_the_context_is_reset) {
	start();
	volatile uint32_t *gate = pinned_words(1);
	static volatile int called;
	CUfunction stop = kernel("stop");
	CUdeviceptr ptr;
	OK(cuFuncLoad(stop));
	OK(cuStreamWaitValue32(NULL, DEVICE(gate), 1, CU_STREAM_WAIT_VALUE_EQ));
	OK(launch(stop, NULL, NULL));
	OK(cuStreamAddCallback(NULL, expect_fault, (void *)&called, 0));
	*gate = 1;
	FAILS(cuCtxSynchronize(), LAUNCH_FAILED);
	FAILS(cuMemAlloc(&ptr, 4), LAUNCH_FAILED);
	while (!called)
		usleep(100);
	OK(cuDevicePrimaryCtxReset(0));
	start();
	EQUAL(stored_by(kernel("store"), 1), 1);
}

TEST(kernel_prints_in_the_programs_order) {
	start();
	char path[4096];
	snprintf(path, sizeof path, "%s/out", getenv("TMPDIR"));
	TRUE(freopen(path, "w", stdout));
	CUmodule module;
	OK(cuModuleLoad(&module, "internal/corpus/ptx/optimized/printf.ptx"));
	printf("before\n");
	OK(launch(function_of(module, "greet"), NULL, (void *[]){&(int){-7}, &(double){2.5}}));
	OK(cuCtxSynchronize());
	TRUE(strstr(contents(path), "before\nblock 0 thread 0: -7 2.50"));
}

// Each context has its own variable, so its count shows where the launches of a library's kernel ran.
static void count_once_more(CUlibrary library, CUkernel k, unsigned want) {
	CUdeviceptr count;
	unsigned got;
	OK(launch((CUfunction)k, NULL, NULL));
	OK(cuLibraryGetGlobal(&count, NULL, library, "count"));
	OK(cuMemcpyDtoH(&got, count, sizeof got));
	EQUAL(got, want);
}

TEST(a_kernel_runs_in_the_context_of_each_launch) {
	CUcontext first = start(), second;
	CUlibrary library;
	CUkernel k;
	OK(cuLibraryLoadData(&library, ".version 8.0\n.target sm_75\n.address_size 64\n.visible .global .u32 count;\n"
	                               ".visible .entry k() { red.global.add.u32 [count], 1; ret; }", NULL, NULL, 0, NULL, NULL, 0));
	OK(cuLibraryGetKernel(&k, library, "k"));
	OK(cuDevicePrimaryCtxRetain(&second, 1));
	for (unsigned round = 0; round < 2; round++)
		for (int i = 0; i < 2; i++) {
			OK(cuCtxSetCurrent(i ? second : first));
			count_once_more(library, k, 2 * round + 1);
			count_once_more(library, k, 2 * round + 2);
		}
	// The handle stays the same, but the module is gone.
	OK(cuDevicePrimaryCtxReset(1));
	OK(cuDevicePrimaryCtxRetain(&second, 1));
	count_once_more(library, k, 1);
	OK(cuLibraryUnload(library));
	FAILS(launch((CUfunction)k, NULL, NULL), INVALID_HANDLE);
}
