// The functions that need no driver. NAMED gives them the prefix of one library or the other.

#include "cublas.h"

__attribute__((noinline)) int32_t missing(const char *name, int *said) {
	if (!__atomic_exchange_n(said, 1, __ATOMIC_RELAXED))
		fprintf(stderr, "cutwin: %s is not supported by the simulator\n", name);
	return NOT_SUPPORTED;
}

static const char *describe(uint32_t status, int column) {
	static const char *const statuses[][2] = {
		[0] = {"CUBLAS_STATUS_SUCCESS", "success"},
		[1] = {"CUBLAS_STATUS_NOT_INITIALIZED", "the library is not initialized"},
		[3] = {"CUBLAS_STATUS_ALLOC_FAILED", "an allocation failed"},
		[7] = {"CUBLAS_STATUS_INVALID_VALUE", "an argument is invalid"},
		[8] = {"CUBLAS_STATUS_ARCH_MISMATCH", "the device lacks a feature"},
		[11] = {"CUBLAS_STATUS_MAPPING_ERROR", "an access to device memory failed"},
		[13] = {"CUBLAS_STATUS_EXECUTION_FAILED", "the work failed to run"},
		[14] = {"CUBLAS_STATUS_INTERNAL_ERROR", "the library has an internal error"},
		[15] = {"CUBLAS_STATUS_NOT_SUPPORTED", "the call is not supported"},
		[16] = {"CUBLAS_STATUS_LICENSE_ERROR", "a licence is lacking"},
	};
	return status < sizeof statuses / sizeof *statuses && statuses[status][0] ? statuses[status][column] : "<unknown>";
}

EXPORT const char *NAMED(GetStatusName)(uint32_t status) { return describe(status, 0); }

EXPORT const char *NAMED(GetStatusString)(uint32_t status) { return describe(status, 1); }

EXPORT size_t NAMED(GetCudartVersion)(void) { return RUNTIME_VERSION; }

EXPORT int32_t NAMED(GetProperty)(uint32_t property, int32_t *value) {
	if (property > 2 || !value)
		return INVALID_VALUE;
	*value = (int32_t[]){MAJOR, MINOR, 0}[property];
	return 0;
}
