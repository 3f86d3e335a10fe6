// Times calls of the runtime, and the driver calls beneath them, as a peer. Each request is "NAME COUNT".

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "../../integration/testdata/cudart/calls.h"

result cuStreamQuery(handle), cuEventRecord(handle, handle), cuMemcpyDtoDAsync_v2(address, address, size_t, handle);
result cuMemAlloc_v2(address *, size_t), cuMemFree_v2(address);
result cuLaunchKernel(handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, handle, void **, void **);

static long long now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	return t.tv_sec * 1000000000LL + t.tv_nsec;
}

int main(void) {
	static const struct wrapper wrapper = WRAP(put_ptx);
	static char put;
	__cudaRegisterFunction(__cudaRegisterFatBinary(&wrapper), &put, "put", "put");
	handle s, event, f;
	address p, q;
	if (cudaStreamCreateWithFlags(&s, 1) || cudaEventCreate(&event) || cudaGetFuncBySymbol(&f, &put) || cudaMalloc(&p, 64) ||
	    cudaMemsetAsync(p, 0, 64, s) || cudaDeviceSynchronize())
		return 1;
	puts("\"13\"");
	char name[64];
	for (long n; !fflush(stdout) && scanf(" \"%63s %ld\"", name, &n) == 2;) {
		result r = 0;
		long long start = now();
#define TIME(title, call)         \
	if (!strcmp(name, title)) \
		while (n-- && !r) \
	r = (call)
		TIME("cudaStreamQuery", cudaStreamQuery(s));
		TIME("cuStreamQuery", cuStreamQuery(s));
		TIME("cudaEventRecord", cudaEventRecord(event, s));
		TIME("cuEventRecord", cuEventRecord(event, s));
		TIME("cudaMemcpyAsync", cudaMemcpyAsync(p, p + 32, 32, cudaMemcpyDeviceToDevice, s));
		TIME("cuMemcpyDtoDAsync", cuMemcpyDtoDAsync_v2(p, p + 32, 32, s));
		TIME("cudaMalloc", cudaMalloc(&q, 64) ?: cudaFree(q));
		TIME("cuMemAlloc", cuMemAlloc_v2(&q, 64) ?: cuMemFree_v2(q));
		TIME("cudaLaunchKernel", launch(&put, p, s));
		TIME("cuLaunchKernel", cuLaunchKernel(f, 1, 1, 1, 1, 1, 1, 0, s, (void *[]){&p}, NULL));
		long long took = now() - start;
		if (r || n >= 0 || cudaDeviceSynchronize())
			return 1;
		printf("%lld\n", took);
	}
	return cudaFree(p);
}
