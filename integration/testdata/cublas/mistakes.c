// What only the simulator can answer. The first argument names a mistake, and a second asks for its corrected twin.

#include <sys/wait.h>
#include <unistd.h>

#include "declarations.h"

#define IS(name) !strcmp(argv[1], name)
#define WANT(status, call) MUST((call) != status)

int main(int argc, char **argv) {
	int fixed = argc > 2;
	void *h, *s, *other, *graph, *exec;
	float one = 1, zero = 0, host[64];
	for (int i = 0; i < 64; i++) host[i] = i % 9 == 0;
	MUST(cublasCreate_v2(&h));
	MUST(cuStreamCreate(&s, 1));
	MUST(cuStreamCreate(&other, 1));
	MUST(cublasSetStream_v2(h, s));
	float *a = upload(host, 256), *b = upload(host, 256), *c = allocate(256);
	void **list = upload((void *[]){a, b, c}, 24), *beside = fixed ? s : other;
	if (IS("race")) {
		MUST(cublasSgemm_v2(h, N, N, 4, 4, 4, &one, a, 8, b, 8, &zero, c, 8));
		MUST(cuMemsetD8Async(c + (fixed ? 12 : 11), 0, 8L, other)); // the gap between two columns is free
	} else if (IS("scalar")) {
		MUST(cublasSetPointerMode_v2(h, 1));
		MUST(cuMemsetD8Async(b, 1, 4L, beside));
		MUST(cublasSscal_v2(h, 8, b, a, 1));
	} else if (IS("addresses")) {
		MUST(cublasSgemmBatched(h, N, N, 4, 4, 4, &one, list, 8, list + 1, 8, &zero, list + 2, 8, 1));
		MUST(cuMemcpyHtoDAsync_v2(list, (void *[]){a, b, c}, 24L, beside));
	} else if (IS("graph")) {
		MUST(cuStreamBeginCapture_v2(s, 0));
		MUST(cublasSaxpy_v2(h, 8, &one, a, 1, b, 1));
		MUST(cuStreamEndCapture(s, &graph));
		MUST(cuGraphInstantiateWithFlags(&exec, graph, 0L));
		MUST(cuGraphLaunch(exec, s));
		MUST(cuMemsetD8Async(a, 0, 32L, beside));
	} else if (IS("unwritten")) {
		MUST(cuMemsetD8Async(c, 0, 60L, s));
		MUST(cublasSgemm_v2(h, N, N, 4, 4, 4, &one, a, 8, b, 8, fixed ? &zero : &one, c, 4));
	} else if (IS("triangle")) {
		MUST(cublasSetVector(2, 4, host, 1, c, 1) || cublasSetVector(1, 4, host, 1, c + 3, 1) || cuCtxSynchronize());
		MUST(cublasStrsm_v2(h, 0, fixed ? LOWER : UPPER, N, 0, 2, 2, &one, c, 2, b, 2));
	} else if (IS("overrun")) {
		MUST(cublasSgemm_v2(h, N, N, 8, 8, 8, &one, a, 8, b, 8, &zero, c, fixed ? 8 : 9));
	} else if (IS("mappings")) {
		struct { int type, handles, location, id; void *more[2]; } kind = {1, 0, 1};
		size_t page = 2 << 20;
		char *base;
		MUST(cuMemAddressReserve(&base, 2 * page, 0L, NULL, 0L));
		for (size_t i = 0, memory; i <= fixed; i++)
			MUST(cuMemCreate(&memory, page, &kind, 0L) || cuMemMap(base + i * page, page, 0L, memory, 0L) || cuMemSetAccess(base + i * page, page, (int[]){1, 0, 3}, 1L));
		MUST(cublasSgemm_v2(h, N, N, 8, 8, 8, &one, a, 8, b, 8, &zero, base + page - 100, 10));
		MUST(fixed && (cublasSasum_v2(h, 8, base + page - 100, 11, &one) || one != 8));
	} else if (IS("context")) {
		void *second;
		MUST(cuCtxCreate_v2(&second, 0, 0));
		MUST(fixed && cublasCreate_v2(&h));
		WANT(!fixed, cublasSscal_v2(h, 8, &one, upload(host, 256), 1));
	} else if (IS("arguments") && !fixed) {
		WANT(7, cublasSscal_v2(h, 8, b, a, 1));
		WANT(7, cublasSaxpy_v2(h, 8, (void *)0x10000, a, 1, b, 1));
		WANT(7, cublasSdot_v2(h, 8, a, 1, b, 1, "read-only"));
		WANT(15, cublasSgbmv_v2());
		WANT(1, cublasSscal_v2(a, 8, &one, a, 1));
		int status;
		if (!fork()) _exit(cublasSscal_v2(h, 8, &one, a, 1));
		WANT(1, (wait(&status), WEXITSTATUS(status)));
		MUST(cuStreamDestroy_v2(s));
		WANT(13, cublasSscal_v2(h, 8, &one, a, 1));
		MUST(cublasDestroy_v2(h));
		WANT(1, cublasDestroy_v2(h));
	}
	return cuCtxSynchronize() && fixed;
}
