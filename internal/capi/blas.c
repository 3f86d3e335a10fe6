//go:build linux && cgo

// The function through which libcublas makes all its calls.

#include "_cgo_export.h"
#include "exports.h"

CW_SIM(cutwinBlas, cutwinBlas, (char *name, char *symbol, uint64_t *words, int32_t count, int32_t *status),
       cutwin_blas(cw_current(), cw_thread_id(), name, symbol, words, count, status))
