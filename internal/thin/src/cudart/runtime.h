// The CUDA runtime, as calls of the driver API. Its streams, events, arrays, pools and graphs are the
// driver's own handles, and both APIs number their errors alike.
//
// internal/entry/runtime.txt lists the exports. Each is a wrapper in exports_gen.c that starts what
// the function needs, calls the driver or a function rtName of these files, and keeps the last error.

#ifndef CUTWIN_CUDART_RUNTIME_H
#define CUTWIN_CUDART_RUNTIME_H

#include <stdbool.h>
#include <string.h>

#include "../thin.h"
#include "types.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

// TRY returns a failure to the caller.
#define TRY(call)                  \
	do {                       \
		result failed_ = (call); \
		if (failed_)       \
			return failed_;  \
	} while (0)

#define NOT_NULL(pointer) TRY((pointer) ? 0 : refuse(cudaErrorInvalidValue, #pointer " is NULL"))

// What lasts for one call. A callback may make another inside it.
struct call {
	const char *name;
	// In the _ptsz and _ptds exports, stream 0 is the thread's own. declarations_gen.h acts on this.
	bool per_thread, revived;
};

struct thread {
	struct call call;
	result last_error;
	// The launch to come is one of <<<...>>>, whose result the program does not get.
	bool chevrons;
	// The device to use while no context is current.
	int32_t device;
	// The context that need_context found current, and the count of resets at that time.
	handle context;
	uint64_t resets;
};

#pragma GCC visibility push(hidden)

extern __thread struct thread self;

// call.c
struct outer {
	struct call call;
	const char *name;
};
struct outer enter(const char *name, bool per_thread);
result leave(struct outer, result);
// refuse puts the cause in the driver's log, and returns code.
result refuse(result code, const char *format, ...) __attribute__((format(printf, 2, 3)));
result missing(const char *name, int *said);

// dropped.c
// drop notes the error of a launch that did not run, until this thread asks for its last error.
void drop(result, const char *kernel);
void forget_dropped(void);

// context.c
static inline result need_nothing(void) { return 0; }
result need_driver(void);
// need_context makes a context current, and leaves it in self.context.
result need_context(void);
// revive restarts a primary context that was reset through the driver API, and reports whether to try again.
bool revive(void);
result check_device(int32_t device);
result check_stream_is_here(handle stream);
result primary_context(handle *context, int32_t device);

// registry.c
// find_kernel gives a CUkernel or a CUfunction, either of which the driver launches.
result find_kernel(handle *kernel, bool *is_function, const void *func);
// find_function gives a CUfunction of the current context.
result find_function(handle *function, const void *func);
const char *kernel_name(const void *func);
// host_function returns the registered function that a CUfunction was made from, or NULL.
const void *host_function(handle function);
result find_symbol(address *ptr, size_t *size, const void *symbol);

// array.c
struct format {
	struct cudaChannelFormatDesc desc;
	int32_t format;
	uint32_t channels;
	// A block is one element, or 4 by 4 of a compressed format.
	uint32_t block_bytes, block_side;
};
result format_of_desc(const struct format **, const struct cudaChannelFormatDesc *);
result format_of_driver(const struct format **, int32_t format, uint32_t channels);
result format_of_array(const struct format **, struct CUDA_ARRAY3D_DESCRIPTOR *, handle array);

// copy.c
typedef struct CUDA_MEMCPY3D_PEER box;
result box_of_line(box *, address dst, address src, size_t count, int32_t kind);
result box_of_parms(box *, const struct cudaMemcpy3DParms *);
result parms_of_box(struct cudaMemcpy3DParms *, const box *);
// place_in_symbol checks a copy to or from a symbol, and gives the address of its first byte there.
result place_in_symbol(address *, const void *symbol, size_t count, size_t offset, int32_t kind, int32_t direction);

// device.c
// A field that holds one of the driver's attributes.
struct property {
	uint16_t offset, size, attribute;
};
void put_property(void *fields, const struct property *, int32_t value);

// exports_gen.c, where each list ends with a zero entry
struct error {
	result code;
	const char *name, *text;
};
extern const struct error errors[];
extern const struct property properties[];

#pragma GCC visibility pop

#include "declarations_gen.h"

#define CALL(symbol, name, per_thread, need, params, body)            \
	EXPORT result symbol params {                                 \
		struct outer outer = enter(name, per_thread);         \
		result r;                                             \
		do                                                    \
			r = need() ?: body;                           \
		while (r == cudaErrorContextIsDestroyed && revive()); \
		return leave(outer, r);                               \
	}

#define MISSING(symbol, name)                \
	EXPORT result symbol(void) {         \
		static int said;             \
		return missing(name, &said); \
	}

#endif
