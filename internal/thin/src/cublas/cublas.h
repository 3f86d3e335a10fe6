// What libcublas and libcublasLt have in common.

#include <stddef.h>
#include <stdio.h>

#include "../thin.h"

enum { NOT_INITIALIZED = 1, INVALID_VALUE = 7, NOT_SUPPORTED = 15 };

// The newest release of each major version whose functions are all here.
enum { MINOR = MAJOR == 12 ? 9 : 1, VERSION = MAJOR * 10000 + MINOR * 100, RUNTIME_VERSION = MAJOR == 12 ? 12090 : 13000 };

int32_t forward(const char *name, const char *symbol, uint64_t *words, int32_t count);
int32_t missing(const char *name, int *said);

#define FORWARD(symbol, name, params, ...)                                      \
	EXPORT int32_t symbol params {                                          \
		uint64_t words[] = {__VA_ARGS__};                               \
		return forward(name, #symbol, words, sizeof words / sizeof *words); \
	}

#define MISSING(symbol, name)                  \
	EXPORT int32_t symbol(void) {          \
		static int said;               \
		return missing(name, &said);   \
	}
