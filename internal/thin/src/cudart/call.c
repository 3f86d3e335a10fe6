// What every call does, and the errors that it leaves.

#include <stdarg.h>
#include <stdio.h>

#include "runtime.h"

__thread struct thread self;

struct outer enter(const char *name, bool per_thread) {
	struct outer outer = {self.call, cutwinCallAs(name)};
	self.call = (struct call){name, per_thread};
	return outer;
}

result leave(struct outer outer, result r) {
	cutwinCallAs(outer.name);
	self.call = outer.call;
	if (r && r != cudaErrorNotReady)
		self.last_error = r;
	return r;
}

static const struct error *find_error(result code) {
	static const struct error unknown = {0, "unrecognized error code", "unrecognized error code"};
	for (const struct error *e = errors; e->name; e++)
		if (e->code == code)
			return e;
	return &unknown;
}

result refuse(result code, const char *format, ...) {
	char message[1024];
	int n = snprintf(message, sizeof message, "%s returned %s: ", self.call.name, find_error(code)->name);
	va_list args;
	va_start(args, format);
	vsnprintf(message + n, sizeof message - n, format, args);
	va_end(args);
	cutwinLog(message);
	return code;
}

result missing(const char *name, int *said) {
	if (!__atomic_exchange_n(said, 1, __ATOMIC_RELAXED))
		fprintf(stderr, "cutwin: %s is not supported by the simulator\n", name);
	return self.last_error = cudaErrorNotSupported;
}

EXPORT const char *cudaGetErrorName(result code) { return find_error(code)->name; }

EXPORT const char *cudaGetErrorString(result code) { return find_error(code)->text; }

EXPORT result cudaPeekAtLastError(void) {
	forget_dropped();
	return self.last_error;
}

EXPORT result cudaGetLastError(void) {
	result r = self.last_error;
	forget_dropped();
	self.last_error = 0;
	return r;
}

// The newest release of each major version whose functions are all here.
enum { VERSION = MAJOR == 12 ? 12090 : 13000 };

result rtRuntimeGetVersion(int32_t *version) {
	NOT_NULL(version);
	*version = VERSION;
	return 0;
}

result rtGetDriverEntryPointByVersion(const char *name, void **function, uint32_t version, uint64_t flags, int32_t *status) {
	if (flags == cudaEnableDefault && self.call.per_thread)
		flags = cudaEnablePerThreadDefaultStream;
	return cuGetProcAddress_v2(name, function, version, flags, status);
}

result rtGetDriverEntryPoint(const char *name, void **function, uint64_t flags, int32_t *status) {
	return rtGetDriverEntryPointByVersion(name, function, VERSION, flags, status);
}
