#ifndef CUTWIN_PROCESS_H
#define CUTWIN_PROCESS_H

#include <stddef.h>
#include <stdint.h>

#pragma GCC visibility push(hidden)

// The return addresses of a call, from the innermost. Libraries such as Thrust put many before the user's.
enum { CW_MOST_FRAMES = 32 };
struct cw_stack {
	int depth;
	uintptr_t pcs[CW_MOST_FRAMES];
};

// cw_take_stack notes those of the named call, which cw_stack returns until this thread's next. That may be NULL.
void cw_take_stack(const char *name);
const struct cw_stack *cw_stack(void);

// A call of the simulator. They are numbered from 1, in the order in which they begin.
struct cw_call {
	const char *name;
	uint64_t number;
};

// cw_call returns this thread's call, whose number is 0 if there is none.
struct cw_call cw_call(void);
void cw_begin_call(const char *name);
// cw_end_call returns its argument.
int32_t cw_end_call(int32_t result);

// cw_start_runtime lets Go's runtime start, and returns an errno or 0.
int cw_start_runtime(void);
int cw_runtime_started(void);
void cw_mark_runtime_thread(void);

// cw_mend_signal_stack gives this thread a signal stack if it has none.
void cw_mend_signal_stack(void);
void cw_move_handlers_to_signal_stack(void);

// cw_run_folder returns the folder of the "cutwin run" that we are in, or "".
const char *cw_run_folder(void);
// cw_join_run has the run wait for this process.
void cw_join_run(void);
// cw_unchecked fails the run, or outside one says why on standard error.
void cw_unchecked(const char *cause);

// cw_in_callback reports whether this thread runs a function that the program gave us.
int cw_in_callback(void);
void cw_set_in_callback(int inside);

// A thread that runs none of the program's code for now.
struct cw_inside {
	int32_t tid;
	// The number is 0 for a thread of our Go runtime.
	struct cw_call call;
	int64_t age_ns;
};

// cw_list_inside fills in up to room threads, and returns how many there are.
size_t cw_list_inside(struct cw_inside *threads, size_t room);

#pragma GCC visibility pop

#endif
