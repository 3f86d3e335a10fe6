//go:build linux && cgo

// What needs no simulator: the version, errors and entry points.

#include <stdio.h>
#include <string.h>

#include "exports.h"

enum {
	VERSION = 13000, // CUDA_VERSION
	PER_THREAD = 2, // CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM
	FOUND = 0, // CU_GET_PROC_ADDRESS_SUCCESS
	UNKNOWN_NAME = 1, // CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND
	VERSION_TOO_LOW = 2, // CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT
};

int32_t cw_cuDriverGetVersion(int32_t *version) {
	if (!version)
		return CW_INVALID_VALUE;
	*version = VERSION;
	return cw_in_callback() ? CW_NOT_PERMITTED : 0;
}

static int first_time(int *said) { return !__atomic_exchange_n(said, 1, __ATOMIC_RELAXED); }

int32_t cw_missing(const char *name, int *said) {
	if (first_time(said))
		fprintf(stderr, "cutwin: %s is not supported by the simulator\n", name);
	return CW_NOT_SUPPORTED;
}

// The tables are private to NVIDIA's libraries, and we give none. The id only tells who asks:
// the runtime gives up without its table, and NVRTC does as well without its own.
int32_t cw_cuGetExportTable(const void **table, const void *id) {
	static const char runtime[] = "\x6b\xd5\xfb\x6c\x5b\xf4\xe7\x4a\x89\x87\xd9\x39\x12\xfd\x9d\xf9";
	static const char nvrtc[] = "\xda\x91\x51\xd3\x3a\xe6\xcc\x41\xa5\xc0\x4f\x26\xd5\x33\xe3\x28";
	static int said, refused;
	if (table)
		*table = NULL;
	if (id && !memcmp(id, runtime, 16)) {
		if (first_time(&refused))
			cw_unchecked("it holds NVIDIA's CUDA runtime, which refuses any driver but NVIDIA's. Link it with -cudart shared "
			             "(in CMake, CMAKE_CUDA_RUNTIME_LIBRARY=Shared), and cutwin run gives it a runtime that works.");
	} else if (!id || memcmp(id, nvrtc, 16)) {
		cw_missing("cuGetExportTable", &said);
	}
	return CW_NOT_SUPPORTED;
}

static int32_t describe(int32_t code, const char **out, int want_name) {
	if (!out)
		return CW_INVALID_VALUE;
	const struct cw_error *e = cw_errors;
	while (e->name && e->code != code)
		e++;
	*out = want_name ? e->name : e->text;
	return e->name ? 0 : CW_INVALID_VALUE;
}

int32_t cw_cuGetErrorName(int32_t code, const char **name) { return describe(code, name, 1); }

int32_t cw_cuGetErrorString(int32_t code, const char **text) { return describe(code, text, 0); }

int32_t cw_cuGetProcAddress_v2(const char *name, void **fn, int32_t version, uint64_t flags, int32_t *status) {
	if (!name || !fn || version > VERSION || flags > PER_THREAD)
		return CW_INVALID_VALUE;
	// The newest of each kind that the version allows; the table is in ascending order.
	void *newest[2] = {NULL, NULL};
	int known = 0;
	for (const struct cw_proc *p = cw_procs; p->name; p++) {
		if (strcmp(p->name, name))
			continue;
		known = 1;
		if (p->since <= version)
			newest[p->per_thread] = p->fn;
	}
	*fn = flags == PER_THREAD && newest[1] ? newest[1] : newest[0];
	if (status)
		*status = *fn ? FOUND : known ? VERSION_TOO_LOW : UNKNOWN_NAME;
	return 0;
}

int32_t cw_cuGetProcAddress(const char *name, void **fn, int32_t version, uint64_t flags) {
	int32_t result = cw_cuGetProcAddress_v2(name, fn, version, flags, NULL);
	return result || *fn ? result : CW_NOT_FOUND;
}
