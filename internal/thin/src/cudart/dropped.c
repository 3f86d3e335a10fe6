// A launch with <<<...>>> returns nothing. If it fails and the program never asks, a run with no findings proves nothing.

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "runtime.h"

// A thread's first such launch since it last asked. It outlives the thread.
struct dropped {
	_Atomic pid_t process; // 0 once the thread has asked
	char cause[512];
	struct dropped *next;
};

static struct dropped *_Atomic all;
static __thread struct dropped *mine;

const char *cudaGetErrorName(result);

// The program hears of a sticky error or a broken capture from its later calls.
static bool comes_again(result r) {
	return r >= cudaErrorIllegalAddress && r != cudaErrorLaunchOutOfResources && r != cudaErrorNotSupported && r != cudaErrorInvalidClusterSize;
}

void drop(result r, const char *kernel) {
	if (comes_again(r))
		return;
	if (!mine && (mine = calloc(1, sizeof *mine)))
		for (mine->next = all; !atomic_compare_exchange_weak(&all, &mine->next, mine);)
			;
	if (!mine || mine->process)
		return;
	char name[300];
	cutwinSignature(name, sizeof name, kernel);
	snprintf(mine->cause, sizeof mine->cause, "kernel \"%s\" never ran: its launch failed with %s, and the program did not call cudaGetLastError",
	         name, cudaGetErrorName(r));
	mine->process = getpid();
}

void forget_dropped(void) {
	if (mine)
		mine->process = 0;
}

__attribute__((destructor)) static void report_dropped(void) {
	for (struct dropped *d = all; d; d = d->next)
		if (d->process == getpid())
			cutwinUnchecked(d->cause);
}
