// The frame of every call into the driver. Include api_gen.h, not this.

#include <stddef.h>
#include <stdint.h>

typedef struct {
	char bytes[64];
} cw_ticket;

// Results of our own, where the driver was not called.
enum {
	CW_MISSING = -1,
	CW_IN_HOST_FUNC = -2,
	CW_BAD_DST = -3,
	CW_BAD_SRC = -4,
};

// Set on a thread while it runs a host function.
extern __thread int cw_in_host_func;

#define CW_FN(index, params) ((int32_t(*) params)((void **)table)[index])

// The thread is always left as it was found. Leaving our context current would
// be quicker, but another library on that thread would take it for its own.
#define CW_CALL(index, params, args)                                            \
	if (cw_in_host_func)                                                    \
		return CW_IN_HOST_FUNC;                                         \
	if (!CW_FN(index, params))                                              \
		return CW_MISSING;                                              \
	uintptr_t before = 0;                                                   \
	int32_t result = 0;                                                     \
	if (context)                                                            \
		result = CW_FN(CW_cuCtxGetCurrent, (uintptr_t *))(&before);     \
	if (!result && before != context)                                       \
		result = CW_FN(CW_cuCtxSetCurrent, (uintptr_t))(context);       \
	if (result)                                                             \
		return result;                                                  \
	result = CW_FN(index, params) args;                                     \
	if (before != context)                                                  \
		CW_FN(CW_cuCtxSetCurrent, (uintptr_t))(before);                 \
	return result
