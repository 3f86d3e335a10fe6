// A race between two calls of one helper. stacks_test.go knows these lines by their numbers.

#include <stdint.h>
#include <stdlib.h>

int cuInit(unsigned), cuCtxCreate_v2(void **, unsigned, int), cuMemAlloc_v2(uint64_t *, size_t), cuStreamCreate(void **, unsigned);
int cuMemsetD32Async(uint64_t, unsigned, size_t, void *), cuCtxSynchronize(void);

static uint64_t words, other;

static inline __attribute__((always_inline)) void submit(uint64_t to, void *stream) {
	if (cuMemsetD32Async(to, 1, 2, stream))
		abort();
}

__attribute__((noinline)) void fill(uint64_t to, void *stream) { submit(to, stream); }

int main(void) {
	void *context, *a, *b;
	if (cuInit(0) || cuCtxCreate_v2(&context, 0, 0) || cuMemAlloc_v2(&other, 8) || cuStreamCreate(&a, 1) || cuStreamCreate(&b, 1))
		return 1;
	if (cuMemAlloc_v2(&words, 8))
		return 1;
	// Only the second turn races, when the library has seen both stacks before.
	for (volatile int turn = 0; turn < 2; turn++) {
		fill(words, a);
		fill(turn ? words : other, b);
	}
	return cuCtxSynchronize();
}
