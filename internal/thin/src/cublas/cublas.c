// libcublas hands each call to libcuda.so.1, whose package cublas does the rest.

#define NAMED(name) cublas##name
#include "about.inc"

int32_t cuInit(uint32_t flags);
int32_t cutwinBlas(const char *name, const char *symbol, uint64_t *words, int32_t count, int32_t *status);

int32_t forward(const char *name, const char *symbol, uint64_t *words, int32_t count) {
	int32_t status = NOT_INITIALIZED;
	const char *outer = cutwinCallAs(name);
	if (!cuInit(0))
		cutwinBlas(name, symbol, words, count, &status);
	cutwinCallAs(outer);
	return status;
}

EXPORT int32_t cublasGetVersion_v2(void *handle, int32_t *version) {
	if (!version)
		return INVALID_VALUE;
	*version = VERSION;
	return 0;
}
