// Runs the test that its argument names. It prints only what is wrong.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "calls.h"

#define EQUAL(got, want)                                                                \
	do {                                                                            \
		long long got_ = (got);                                                 \
		if (got_ != (long long)(want))                                          \
			printf("line %d: %s is %lld\n", __LINE__, #got, got_), exit(3); \
	} while (0)
#define OK(call) EQUAL(call, 0)

// Only their addresses matter.
static char put, value;
static void *image;

__attribute__((constructor)) static void register_put(void) {
	static const struct wrapper wrapper = WRAP(put_ptx);
	image = __cudaRegisterFatBinary(&wrapper);
	__cudaRegisterFunction(image, &put, "put", "put");
	__cudaRegisterVar(image, &value, "value", "value");
}

static address word(void) {
	address p;
	OK(cudaMalloc(&p, 4));
	return p;
}

static int take(address p) {
	int v;
	OK(cudaMemcpy((address)&v, p, 4, cudaMemcpyDeviceToHost));
	OK(cudaFree(p));
	return v;
}

static void launches(void) {
	address p = word();
	OK(launch(&put, p, 0));
	EQUAL(take(p), 7);
}

static void on_threads(void (*run)(void), int count) {
	pthread_t threads[count];
	for (int i = 0; i < count; i++)
		OK(pthread_create(&threads[i], NULL, (void *(*)(void *))(void *)run, NULL));
	for (int i = 0; i < count; i++)
		OK(pthread_join(threads[i], NULL));
}

static void starts_on_many_threads(void) { on_threads(launches, 16); }

static void on_device_0(void) {
	int device;
	OK(cudaGetDevice(&device));
	EQUAL(device, 0);
}

static void has_two_devices(void) {
	int nine = 9, device;
	address first = word();
	handle of_first;
	OK(cudaStreamCreateWithFlags(&of_first, 0));
	OK(cudaSetDevice(1));
	EQUAL(launch(&put, first, of_first), cudaErrorInvalidResourceHandle);
	OK(cudaStreamDestroy(of_first));
	on_threads(on_device_0, 1);
	OK(cudaGetDevice(&device));
	EQUAL(device, 1);
	OK(cudaMemcpyToSymbol(&value, &nine, 4, 0, cudaMemcpyHostToDevice));
	OK(cudaDeviceEnablePeerAccess(0, 0));
	EQUAL(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
	address second = word();
	OK(launch(&put, first, 0));
	OK(cudaMemcpyPeer(second, 1, first, 0, 4));
	EQUAL(take(second), 9);
	OK(cudaDeviceReset());
	OK(cudaSetDevice(0));
	EQUAL(take(first), 9);
	launches();
}

static const char *logged(void) {
	static char text[1 << 14];
	OK(cudaLogsDumpToMemory(NULL, text, &(size_t){sizeof text}, 0));
	return text;
}

static void has_damaged_images(void) {
	static const char cut[16] = "\x50\xed\x55\xba\x01\x00\x10";
	static const void *const inputs[] = {put_ptx, NULL};
	static const struct wrapper wrappers[] = {WRAP("no PTX"), WRAP(cut), WRAP(NULL), {0}, {0x466243b1, 2, cut, inputs}};
	static char kernels[5];
	int *managed[5] = {0};
	void *images[5];
	for (int i = 0; i < 5; i++) {
		images[i] = __cudaRegisterFatBinary(&wrappers[i]);
		__cudaRegisterFunction(images[i], &kernels[i], "put", "put");
		__cudaRegisterManagedVar(images[i], &managed[i], "m", "m", 0, 4);
	}
	launches();
	OK(cudaGetLastError());
	EQUAL(*logged(), 0);
	for (int i = 0; i < 5; i++) {
		result r = launch(&kernels[i], 0, 0);
		EQUAL(r == cudaErrorInvalidKernelImage || r == cudaErrorInvalidPtx || r == cudaErrorNoKernelImageForDevice, 1);
		EQUAL(__cudaInitModule(images[i]), 0);
		EQUAL(*managed[i], 0);
		__cudaUnregisterFatBinary(images[i]);
	}
	launches();
}

static void unloads_a_library(void) {
	launches();
	__cudaUnregisterFatBinary(image);
	EQUAL(launch(&put, 0, 0), cudaErrorInvalidResourceHandle);
	EQUAL(cudaMemcpyFromSymbol(&(int){0}, &value, 4, 0, cudaMemcpyDeviceToHost), cudaErrorInvalidSymbol);
	register_put();
	launches();
}

static void has_bad_handles(void) {
	handle stream, wild = 0xdead0000;
	OK(cudaStreamCreateWithFlags(&stream, 0));
	OK(cudaStreamDestroy(stream));
	EQUAL(cudaStreamQuery(stream), cudaErrorInvalidResourceHandle);
	EQUAL(launch(&put, 0, wild), cudaErrorInvalidResourceHandle);
	EQUAL(launch((void *)wild, 0, 0), cudaErrorInvalidResourceHandle);
	EQUAL(cudaEventRecord(stream, 0), cudaErrorInvalidResourceHandle);
	EQUAL(cudaFreeArray(wild), cudaErrorInvalidResourceHandle);
	EQUAL(cudaGraphLaunch(wild, 0), cudaErrorInvalidResourceHandle);
	EQUAL(cudaMemcpy(0, 0, 4, 9), cudaErrorInvalidMemcpyDirection);
	EQUAL(cudaGetLastError(), cudaErrorInvalidMemcpyDirection);
	EQUAL(!strstr(logged(), "cudaStreamQuery returned"), 0);
	EQUAL(!strstr(logged(), "cudaMemcpy returned cudaErrorInvalidMemcpyDirection: there is no kind of copy 9"), 0);
	struct dim3 size;
	EQUAL(__cudaPopCallConfiguration(&size, &size, &wild, &stream), cudaErrorMissingConfiguration);
}

static void in_child(void (*run)(void)) {
	int status;
	if (!fork())
		run(), exit(0);
	wait(&status);
	OK(status);
}

static void refused(void) {
	EQUAL(cudaMalloc(&(address){0}, 4), cudaErrorInitializationError);
	EQUAL(launch(&put, 0, 0), cudaErrorInitializationError);
	EQUAL(cudaDeviceReset(), cudaErrorInitializationError);
	__cudaUnregisterFatBinary(image);
}

static void forks(void) {
	in_child(launches);
	launches();
	in_child(refused);
	launches();
}

static uint64_t ids[4];
static address shared;

static void use_own_stream(void) {
	static _Atomic int next;
	OK(cudaStreamGetId_ptsz(0, &ids[next++]));
}

static void has_a_stream_for_each_thread(void) {
	use_own_stream();
	on_threads(use_own_stream, 1);
	OK(cudaStreamGetId(0, &ids[2]));
	OK(cudaStreamGetId(2, &ids[3]));
	EQUAL(ids[0] != ids[1] && ids[0] != ids[2] && ids[0] == ids[3], 1);
	OK(cudaDeviceReset());
}

static void waits_for_ever(void) {
	int (*wait_for)(handle, address, unsigned, unsigned) = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamWaitValue32_v2");
	address p = word();
	OK(cudaMemsetAsync(p, 0, 4, 0));
	OK(wait_for(0, p, 1, 0));
	cudaFree(p);
}

static void fill_on_own_stream(void) { OK(cudaMemset_ptds(shared, 1, 64)); }

static void races(void) {
	OK(cudaMalloc(&shared, 64));
	OK(cudaMemsetAsync_ptsz(shared, 0, 64, 0));
	on_threads(fill_on_own_stream, 1);
	OK(cudaDeviceSynchronize());
	OK(cudaFree(shared));
}

static void *look_up(const char *library, const char *name) {
	void *loaded = dlopen(library, RTLD_NOW), *found = loaded ? dlsym(loaded, name) : NULL;
	if (!found)
		puts(dlerror()), exit(3);
	return found;
}

// None of these files exists.
static void loads_every_library(void) {
	result (*version)(int *) = look_up("/opt/cuda/libcudart.so.12.4.127", "cudaRuntimeGetVersion");
	result (*fill)(address, int, size_t) = look_up("libcudart-9335f6a2.so.12", "cudaMemset");
	result (*copy)(address, address, size_t) = look_up("/usr/lib/libcuda.so.580.95.05", "cuMemcpyDtoD_v2");
	int v;
	OK(version(&v));
	EQUAL(v / 1000, 12);
	EQUAL(look_up("libcudart.so", "cudaMalloc") == (void *)cudaMalloc, 1);
	EQUAL(dlopen("libcudart.so.9.0", RTLD_NOW) || dlopen("libcudart-extra.so.12", RTLD_NOW), 0);
	address p = word(), q = word();
	OK(fill(p, 1, 4));
	OK(copy(q, p, 4));
	EQUAL(take(q), 0x01010101);
	OK(cudaFree(p));
}

static void resets(void) {
	word();
	OK(cudaDeviceReset());
	launches();
}

static void calls_what_is_left_out(void) {
	launches();
	EQUAL(cudaGraphicsMapResources(0, NULL, 0), cudaErrorNotSupported);
	EQUAL(cudaGraphicsMapResources(0, NULL, 0), cudaErrorNotSupported);
	EQUAL(cudaGetLastError(), cudaErrorNotSupported);
}

// This is what nvcc makes of put<<<1, 2000>>>(0).
static void drops_a_launch(void) {
	static char fill;
	static const struct wrapper wrapper = WRAP(".version 8.0\n.target sm_75\n.address_size 64\n.visible .entry _Z4fillIiEvPT_(.param .u64 p) { ret; }");
	__cudaRegisterFunction(__cudaRegisterFatBinary(&wrapper), &fill, "_Z4fillIiEvPT_", "_Z4fillIiEvPT_");
	struct dim3 grid = {1, 1, 1}, block = {2000, 1, 1};
	size_t shared;
	handle stream;
	OK(__cudaPushCallConfiguration(grid, block, 0, 0) || __cudaPopCallConfiguration(&grid, &block, &shared, &stream));
	cudaLaunchKernel(&fill, grid, block, (void *[]){&(address){0}}, shared, 0);
}

static void hears_of_a_launch(void) {
	drops_a_launch();
	EQUAL(cudaGetLastError(), cudaErrorInvalidValue);
}

int main(int argc, char **argv) {
#define TEST(name)                  \
	if (!strcmp(argv[1], #name)) \
	return name(), 0
	TEST(launches);
	TEST(starts_on_many_threads);
	TEST(has_two_devices);
	TEST(has_damaged_images);
	TEST(unloads_a_library);
	TEST(has_bad_handles);
	TEST(forks);
	TEST(has_a_stream_for_each_thread);
	TEST(waits_for_ever);
	TEST(races);
	TEST(loads_every_library);
	TEST(resets);
	TEST(drops_a_launch);
	TEST(hears_of_a_launch);
	TEST(calls_what_is_left_out);
	return 2;
}
