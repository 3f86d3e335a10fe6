//go:build linux && cgo

// What each thread is doing: a call, a callback, or the work of our Go runtime.

#define _GNU_SOURCE
#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "process.h"

#define LOAD(field) atomic_load_explicit(&(field), memory_order_acquire)
#define STORE(field, value) atomic_store_explicit(&(field), value, memory_order_release)

struct activity {
	LIST_ENTRY(activity) link;
	int32_t tid;
	int listed, of_runtime;
	// The call of another library of ours that this thread is in, and its number once it has one.
	const char *outer;
	uint64_t outer_number;
	// Other threads read these.
	const char *_Atomic name;
	_Atomic uint64_t number;
	_Atomic int64_t began;
	_Atomic int in_callback;
};

static __thread struct activity self;
static LIST_HEAD(, activity) all;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t key;

static void unlist(void *arg) {
	struct activity *a = arg;
	pthread_mutex_lock(&lock);
	LIST_REMOVE(a, link);
	pthread_mutex_unlock(&lock);
}

// The lock may be held for ever in a forked child.
static void after_fork(void) { pthread_setspecific(key, NULL); }

// A priority puts this before Go's initializer, which may start threads.
__attribute__((constructor(101))) static void make_key(void) {
	pthread_key_create(&key, unlist);
	pthread_atfork(NULL, NULL, after_fork);
}

static void list(void) {
	self.listed = 1;
	self.tid = syscall(SYS_gettid);
	if (pthread_setspecific(key, &self))
		return;
	pthread_mutex_lock(&lock);
	LIST_INSERT_HEAD(&all, &self, link);
	pthread_mutex_unlock(&lock);
}

void cw_mark_runtime_thread(void) {
	self.of_runtime = 1;
	list();
}

static int64_t now(void) {
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &t);
	return t.tv_sec * 1000000000 + t.tv_nsec;
}

// That takes a system call for each signal, so it is done ten times a second at most.
static void mend_handlers(int64_t tick) {
	static _Atomic int64_t next;
	if (tick < LOAD(next))
		return;
	STORE(next, tick + 100000000);
	cw_move_handlers_to_signal_stack();
}

struct cw_call cw_call(void) { return (struct cw_call){LOAD(self.name), LOAD(self.number)}; }

void cw_begin_call(const char *name) {
	static _Atomic uint64_t calls;
	if (!self.listed)
		list();
	cw_take_stack(name);
	int64_t tick = now();
	if (tick != LOAD(self.began)) {
		cw_mend_signal_stack();
		mend_handlers(tick);
	}
	if (self.outer && !self.outer_number)
		self.outer_number = ++calls;
	STORE(self.name, self.outer ?: name);
	STORE(self.began, tick);
	STORE(self.number, self.outer ? self.outer_number : ++calls);
}

// See internal/thin/src/thin.h.
const char *cutwinCallAs(const char *name) {
	const char *before = self.outer;
	self.outer = name;
	self.outer_number = 0;
	return before;
}

int32_t cw_end_call(int32_t result) {
	STORE(self.number, 0);
	return result;
}

void cw_set_in_callback(int inside) { STORE(self.in_callback, inside); }

int cw_in_callback(void) { return LOAD(self.in_callback); }

size_t cw_list_inside(struct cw_inside *threads, size_t room) {
	size_t n = 0;
	struct activity *a;
	pthread_mutex_lock(&lock);
	LIST_FOREACH(a, &all, link) {
		uint64_t number = LOAD(a->number);
		if (LOAD(a->in_callback) || !(number || a->of_runtime))
			continue;
		if (n < room)
			threads[n] = (struct cw_inside){a->tid, {LOAD(a->name), number}, now() - LOAD(a->began)};
		n++;
	}
	pthread_mutex_unlock(&lock);
	return n;
}
