#include "check.h"

#include <cudaTypedefs.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

static void *symbol(const char *name) {
	void *found = dlsym(dlopen("libcuda.so.1", RTLD_NOW), name);
	TRUE(found);
	return found;
}

TEST(before_init) {
	CUcontext context;
	const char *text;
	int n;
	FAILS(cuCtxGetCurrent(&context), NOT_INITIALIZED);
	FAILS(cuDeviceGetCount(&n), NOT_INITIALIZED);
	OK(cuDriverGetVersion(&n));
	EQUAL(n, CUDA_VERSION);
	OK(cuGetErrorName(CUDA_ERROR_NOT_READY, &text));
	TRUE(!strcmp(text, "CUDA_ERROR_NOT_READY"));
	OK(cuGetErrorString(CUDA_ERROR_OUT_OF_MEMORY, &text));
	TRUE(!strcmp(text, "out of memory"));
	FAILS(cuGetErrorName(12345, &text), INVALID_VALUE);
	EQUAL(text, NULL);
	FAILS(cuInit(1), INVALID_VALUE);
}

TEST(settings_are_read_at_init) {
	char name[8];
	int n;
	setenv("CUTWIN_DEVICES", "nonsense", 1);
	SAYS("CUTWIN_DEVICES=\"nonsense\"");
	FAILS(cuInit(0), INVALID_VALUE);
	setenv("CUTWIN_DEVICES", "t4,t4,t4", 1);
	OK(cuInit(0));
	OK(cuDeviceGetCount(&n));
	EQUAL(n, 3);
	OK(cuDeviceGetName(name, 6, 2));
	TRUE(!strcmp(name, "Tesla"));
	FAILS(cuDeviceGetName(name, sizeof name, 3), INVALID_DEVICE);
	FAILS(cuDeviceGetCount(NULL), INVALID_VALUE);
}

TEST(device_by_pci_address) {
	char address[16];
	CUdevice device;
	OK(cuInit(0));
	OK(cuDeviceGetPCIBusId(address, sizeof address, 1));
	OK(cuDeviceGetByPCIBusId(&device, address));
	EQUAL(device, 1);
	FAILS(cuDeviceGetByPCIBusId(&device, "ffff:ff:1f.0"), INVALID_DEVICE);
}

static void finds(const char *name, int version, int flags, const char *want) {
	void *fn;
	CUdriverProcAddressQueryResult status;
	OK(cuGetProcAddress(name, &fn, version, flags, &status));
	EQUAL(status, CU_GET_PROC_ADDRESS_SUCCESS);
	EQUAL(fn, symbol(want));
	OK(((PFN_cuGetProcAddress_v11030)symbol("cuGetProcAddress"))(name, &fn, version, flags));
	EQUAL(fn, symbol(want));
}

TEST(proc_address) {
	const int per_thread = CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
	finds("cuCtxCreate", 11030, 0, "cuCtxCreate_v2");
	finds("cuCtxCreate", 12000, 0, "cuCtxCreate_v3");
	finds("cuCtxCreate", 13000, per_thread, "cuCtxCreate_v4");
	finds("cuCtxSynchronize", 12090, 0, "cuCtxSynchronize");
	finds("cuCtxSynchronize", 13000, 0, "cuCtxSynchronize_v2");
	finds("cuStreamWriteValue32", 11060, 0, "cuStreamWriteValue32");
	finds("cuStreamWriteValue32", 11070, CU_GET_PROC_ADDRESS_LEGACY_STREAM, "cuStreamWriteValue32_v2");
	finds("cuStreamWriteValue32", 12000, per_thread, "cuStreamWriteValue32_v2_ptsz");
	finds("cuMemcpyHtoD", 12000, per_thread, "cuMemcpyHtoD_v2_ptds");
	finds("cuGetProcAddress", 12000, 0, "cuGetProcAddress_v2");

	void *fn = &fn;
	CUdriverProcAddressQueryResult status;
	OK(cuGetProcAddress("cuMemAlloc_v2", &fn, 13000, 0, &status));
	EQUAL(fn, NULL);
	EQUAL(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
	OK(cuGetProcAddress("cuCtxSetFlags", &fn, 12000, 0, &status));
	EQUAL(status, CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT);
	FAILS(cuGetProcAddress("cuInit", &fn, 13010, 0, NULL), INVALID_VALUE);
	FAILS(cuGetProcAddress(NULL, &fn, 13000, 0, NULL), INVALID_VALUE);
}

TEST(not_supported_is_said_once) {
	start();
	PFN_cuStreamWriteValue32_v8000 old_write = symbol("cuStreamWriteValue32");
	const void *table = &table;
	SAYS("cuStreamWriteValue32 is not supported");
	SAYS("cuCheckpointProcessLock is not supported");
	SAYS("cuGetExportTable is not supported");
	for (int i = 0; i < 3; i++) {
		FAILS(old_write(0, device_memory(4), 1, 0), NOT_SUPPORTED);
		FAILS(cuCheckpointProcessLock(getpid(), NULL), NOT_SUPPORTED);
		FAILS(cuGetExportTable(&table, &(CUuuid){0}), NOT_SUPPORTED);
		EQUAL(table, NULL);
	}
}

TEST(what_is_not_simulated_is_refused_by_name) {
	start();
	CUgreenCtx green;
	CUmemGenericAllocationHandle multicast;
	CUexternalSemaphore semaphore;
	int offered;
	SAYS("cuGreenCtxCreate is not supported");
	FAILS(cuGreenCtxCreate(&green, NULL, 0, CU_GREEN_CTX_DEFAULT_STREAM), NOT_SUPPORTED);
	SAYS("cuMulticastCreate is not supported");
	FAILS(cuMulticastCreate(&multicast, &(CUmulticastObjectProp){.numDevices = 1, .size = 2 << 20}), NOT_SUPPORTED);
	SAYS("cuImportExternalSemaphore is not supported");
	FAILS(cuImportExternalSemaphore(&semaphore, &(CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC){CU_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD}), NOT_SUPPORTED);
	OK(cuDeviceGetAttribute(&offered, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, 0));
	EQUAL(offered, 0);
}

TEST(forked_child_is_refused) {
	start();
	CUdeviceptr ptr;
	int status;
	pid_t child = fork();
	if (!child) {
		alarm(60);
		FAILS(cuMemAlloc(&ptr, 4), NOT_INITIALIZED);
		FAILS(cuInit(0), NOT_INITIALIZED);
		_exit(0);
	}
	EQUAL(waitpid(child, &status, 0), child);
	EQUAL(status, 0);
	OK(cuMemAlloc(&ptr, 4));
}

TEST(log_explains_errors) {
	start();
	CUlogIterator at;
	CUdeviceptr ptr;
	char log[1024];
	size_t size = sizeof log;
	FAILS(cuMemFree(1234), INVALID_VALUE);
	OK(cuLogsCurrent(&at, 0));
	FAILS(cuMemAlloc(&ptr, (size_t)-1), OUT_OF_MEMORY);
	OK(cuLogsDumpToMemory(&at, log, &size, 0));
	EQUAL(size, strlen(log));
	TRUE(strstr(log, "cuMemAlloc returned CUDA_ERROR_OUT_OF_MEMORY") == log);
	size = sizeof log;
	OK(cuLogsDumpToMemory(&at, log, &size, 0));
	EQUAL(size, 0);
}

TEST(stall_is_a_timeout) {
	setenv("CUTWIN_STALL", "50ms", 1);
	start();
	CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
	volatile uint32_t *word = pinned_words(1);
	OK(cuStreamWaitValue32(stream, DEVICE(word), 1, CU_STREAM_WAIT_VALUE_EQ));
	FAILS(cuStreamSynchronize(stream), LAUNCH_TIMEOUT);
	*word = 1;
	OK(cuStreamSynchronize(stream));
}

TEST(visible_devices) {
	char name[8];
	int n;
	setenv("CUTWIN_DEVICES", "h100,l4,t4", 1);
	setenv("CUDA_VISIBLE_DEVICES", "", 1);
	FAILS(cuInit(0), NO_DEVICE);
	setenv("CUDA_VISIBLE_DEVICES", "-1,0", 1);
	FAILS(cuInit(0), NO_DEVICE);
	setenv("CUDA_VISIBLE_DEVICES", "2,0,3,1", 1);
	OK(cuInit(0));
	OK(cuDeviceGetCount(&n));
	EQUAL(n, 2);
	OK(cuDeviceGetName(name, 6, 0));
	TRUE(!strcmp(name, "Tesla"));
}

TEST(log_says_what_it_left_out) {
	start();
	CUlogIterator at;
	static char log[25600];
	size_t size = 8;
	OK(cuLogsCurrent(&at, 0));
	for (int i = 1; i <= 3; i++)
		FAILS(cuStreamDestroy((CUstream)(uintptr_t)(0x100 * i)), INVALID_HANDLE);
	FAILS(cuLogsDumpToMemory(&at, log, &size, 0), INVALID_VALUE);
	EQUAL(size, 0);
	size = 200;
	OK(cuLogsDumpToMemory(&at, log, &size, 0));
	TRUE(strstr(log, "left out") && strstr(log, "0x300") && !strstr(log, "0x100"));

	for (int i = 0; i < 101; i++)
		FAILS(cuStreamDestroy(NULL), INVALID_HANDLE);
	char path[4096];
	snprintf(path, sizeof path, "%s/log", getenv("TMPDIR"));
	OK(cuLogsDumpToFile(&at, path, 0));
	FILE *file = fopen(path, "r");
	TRUE(file && fgets(log, sizeof log, file) && strstr(log, "left out"));
	TRUE(fgets(log, sizeof log, file) && strstr(log, "cuStreamDestroy returned"));
	FAILS(cuLogsDumpToFile(NULL, getenv("TMPDIR"), 0), INVALID_VALUE);
}

static void count_message(void *count, CUlogLevel level, char *message, size_t length) {
	EQUAL(level, CU_LOG_LEVEL_ERROR);
	EQUAL(length, strlen(message));
	TRUE(strstr(message, "cuMemFree returned") == message);
	FAILS(cuMemFree(1234), NOT_PERMITTED);
	++*(int *)count;
}

TEST(log_callback) {
	start();
	CUlogsCallbackHandle callback;
	int count = 0;
	FAILS(cuLogsRegisterCallback(NULL, NULL, NULL), INVALID_VALUE);
	OK(cuLogsRegisterCallback(count_message, &count, &callback));
	FAILS(cuMemFree(1234), INVALID_VALUE);
	OK(cuLogsUnregisterCallback(callback));
	FAILS(cuLogsUnregisterCallback(callback), INVALID_VALUE);
	EQUAL(count, 1);
}
