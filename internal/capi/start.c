//go:build linux && cgo

// The life of the library: cuInit, fork and exit.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "_cgo_export.h"
#include "exports.h"

// backend/nvidia looks for this, so that no report takes us for a card.
const int cutwinSimulator = 1;

_Atomic int cw_initialized;
static int forked;

static void after_fork(void) {
	forked = cw_runtime_started();
	cw_initialized = 0;
}

__attribute__((constructor)) static void watch_forks(void) { pthread_atfork(NULL, NULL, after_fork); }

int32_t cw_refusal(void) {
	if (!cw_initialized)
		return CW_NOT_INITIALIZED;
	return cw_in_callback() ? CW_NOT_PERMITTED : 0;
}

// See internal/thin/src/thin.h.
void cutwinLog(const char *message) {
	if (cw_refusal())
		return;
	cw_begin_call("cutwinLog");
	cutwin_log((char *)message);
	cw_end_call(0);
}

void cutwinSignature(char *name, size_t size, const char *symbol) {
	char *signature = NULL;
	if (!cw_refusal()) {
		cw_begin_call("cutwinSignature");
		signature = cutwin_signature((char *)symbol);
		cw_end_call(0);
	}
	snprintf(name, size, "%s", signature ? signature : symbol);
	free(signature);
}

void cutwinUnchecked(const char *cause) { cw_unchecked(cause); }

// A destructor runs after the program's own exit handlers, which may still call the driver.
__attribute__((destructor)) static void at_exit(void) {
	if (!cw_initialized)
		return;
	cw_mend_signal_stack();
	cutwin_exit();
}

int32_t cw_cuInit(uint32_t flags) {
	if (flags)
		return CW_INVALID_VALUE;
	if (forked)
		return CW_NOT_INITIALIZED;
	if (cw_initialized)
		return cw_refusal();
	if (cw_start_runtime())
		return CW_OUT_OF_MEMORY;
	cw_move_handlers_to_signal_stack();
	int32_t result = cutwin_start();
	if (!result) {
		cw_join_run();
		cw_initialized = 1;
	}
	return result;
}
