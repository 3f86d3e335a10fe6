//go:build linux && cgo

// The return addresses of each call. Programs are built with no frame pointers, and the unwinder takes
// microseconds. So a thread remembers where on its stack each address lay, and mostly need only look there again.

#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

#include "process.h"

enum { SETS = 32, WAYS = 4 };

struct known {
	// Where the walk began. It is NULL if the addresses cannot be looked up again.
	const void *top;
	const uintptr_t *slots[CW_MOST_FRAMES];
	struct cw_stack stack;
};

struct cache {
	const struct cw_stack *current;
	struct {
		unsigned next;
		struct known ways[WAYS];
	} sets[SETS];
};

// It is not itself thread-local, since a library that is loaded late gets little such storage.
static __thread struct cache *cache;
static pthread_key_t key;

static void forget(void *old) {
	cache = NULL;
	free(old);
}

__attribute__((constructor(101))) static void make_key(void) { pthread_key_create(&key, forget); }

static _Unwind_Reason_Code visit(struct _Unwind_Context *frame, void *arg) {
	struct known *k = arg;
	int interrupted = 0;
	uintptr_t pc = _Unwind_GetIPInfo(frame, &interrupted);
	// That is the stack pointer at the call, below which x86-64 keeps the return address.
	const uintptr_t *slot = (const uintptr_t *)_Unwind_GetCFA(frame) - 1;
	if (!pc)
		return _URC_END_OF_STACK;
	if ((const void *)slot < k->top)
		return _URC_NO_REASON;
#ifdef __x86_64__
	if (interrupted || *slot != pc)
#endif
		k->top = NULL;
	k->slots[k->stack.depth] = slot;
	k->stack.pcs[k->stack.depth++] = pc;
	return k->stack.depth == CW_MOST_FRAMES ? _URC_END_OF_STACK : _URC_NO_REASON;
}

// Each address that is still there shows that the next frame is too, so no other memory is read.
static int still_holds(const struct known *k) {
	for (int i = 0; i < k->stack.depth; i++)
		if (*k->slots[i] != k->stack.pcs[i])
			return 0;
	return 1;
}

__attribute__((noinline)) void cw_take_stack(const char *name) {
	if (!cache) {
		if (!(cache = calloc(1, sizeof *cache)))
			return;
		pthread_setspecific(key, cache);
	}
	const void *top = __builtin_frame_address(0);
	uint64_t hash = ((uintptr_t)top ^ (uintptr_t)name << 16) * 0x9e3779b97f4a7c15u;
	__auto_type set = &cache->sets[(hash >> 40) % SETS];
	for (struct known *k = set->ways; k < set->ways + WAYS; k++) {
		if (k->top == top && still_holds(k)) {
			cache->current = &k->stack;
			return;
		}
	}
	struct known *k = &set->ways[set->next++ % WAYS];
	k->top = top;
	k->stack.depth = 0;
	_Unwind_Backtrace(visit, k);
	cache->current = &k->stack;
}

const struct cw_stack *cw_stack(void) { return cache ? cache->current : NULL; }
