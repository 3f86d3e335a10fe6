// The few OpenCL 1.2 functions that the benchmark calls. They are found at run time, so
// that it builds where OpenCL is not installed.

#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

typedef uintptr_t handle;

enum {
	PLATFORM_VERSION = 0x0901,
	DEVICE_TYPE_CPU = 1 << 1,
	PARTITION_EQUALLY = 0x1086,
	MEM_READ_WRITE = 1,
};

static void *library;

static int load(void) {
  const char *path = getenv("CUTWIN_BENCH_OPENCL");
  return (library = dlopen(path ? path : "libOpenCL.so.1", RTLD_NOW)) != NULL;
}

#define BIND(result, name, parameters, arguments)             \
	static result name parameters {                       \
		static result(*found) parameters;             \
		if (!found) found = dlsym(library, #name);    \
		return found arguments;                       \
	}

BIND(int, clGetPlatformIDs, (unsigned n, handle *out, unsigned *count), (n, out, count))
BIND(int, clGetPlatformInfo, (handle p, unsigned what, size_t n, char *out, size_t *size), (p, what, n, out, size))
BIND(int, clGetDeviceIDs, (handle p, uint64_t kind, unsigned n, handle *out, unsigned *count), (p, kind, n, out, count))
BIND(int, clCreateSubDevices, (handle d, intptr_t *how, unsigned n, handle *out, unsigned *count), (d, how, n, out, count))
BIND(handle, clCreateContext, (intptr_t *how, unsigned n, handle *d, void *f, void *user, int *err), (how, n, d, f, user, err))
BIND(handle, clCreateCommandQueue, (handle c, handle d, uint64_t how, int *err), (c, d, how, err))
BIND(handle, clCreateProgramWithSource, (handle c, unsigned n, char **text, size_t *sizes, int *err), (c, n, text, sizes, err))
BIND(int, clBuildProgram, (handle p, unsigned n, handle *d, char *options, void *f, void *user), (p, n, d, options, f, user))
BIND(handle, clCreateKernel, (handle p, char *name, int *err), (p, name, err))
BIND(handle, clCreateBuffer, (handle c, uint64_t how, size_t size, void *host, int *err), (c, how, size, host, err))
BIND(int, clSetKernelArg, (handle k, unsigned i, size_t size, void *value), (k, i, size, value))
BIND(int, clFinish, (handle q), (q))
BIND(int, clEnqueueWriteBuffer,
     (handle q, handle b, unsigned block, size_t at, size_t size, void *host, unsigned n, handle *after, handle *event),
     (q, b, block, at, size, host, n, after, event))
BIND(int, clEnqueueReadBuffer,
     (handle q, handle b, unsigned block, size_t at, size_t size, void *host, unsigned n, handle *after, handle *event),
     (q, b, block, at, size, host, n, after, event))
BIND(int, clEnqueueNDRangeKernel,
     (handle q, handle k, unsigned dims, size_t *at, size_t *all, size_t *group, unsigned n, handle *after, handle *event),
     (q, k, dims, at, all, group, n, after, event))
