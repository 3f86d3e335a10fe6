// Programs that end with something left to do.

#include "../clients/check.h"

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

// The second stream never waited for the first, and nobody waits for either.
static void queue_race(void) {
	start();
	CUdeviceptr word = device_memory(4);
	OK(cuMemsetD32Async(word, 1, 1, new_stream(CU_STREAM_NON_BLOCKING)));
	OK(cuMemsetD32Async(word, 2, 1, new_stream(CU_STREAM_NON_BLOCKING)));
}

TEST(race_then_return) { queue_race(); }

static void race_then_exit(void *unused) {
	queue_race();
	exit(0);
}

TEST(race_then_exit_on_a_thread) { on_new_thread(race_then_exit, NULL); }

static void just_exit(void *unused) { exit(0); }

TEST(race_then_exit_on_a_thread_that_made_no_call) {
	queue_race();
	on_new_thread(just_exit, NULL);
}

TEST(race_then_exit_in_a_host_function) {
	queue_race();
	CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
	OK(cuLaunchHostFunc(stream, just_exit, NULL));
	OK(cuStreamSynchronize(stream));
}

TEST(race_in_an_exit_handler) {
	atexit(queue_race);
	start();
}

TEST(race_then_fork) {
	queue_race();
	int status;
	if (!fork())
		exit(0);
	wait(&status);
	EQUAL(status, 0);
}

static void launch(const char *ptx, const char *name, void **args) {
	CUmodule module;
	CUfunction kernel;
	OK(cuModuleLoadData(&module, ptx));
	OK(cuModuleGetFunction(&kernel, module, name));
	OK(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, 0, args, NULL));
}

#define PTX ".version 8.0\n.target sm_70\n.address_size 64\n"
#define OF_POINTER(name, body) PTX ".entry " name "(.param .u64 p) { .reg .u64 a; .reg .u32 v; .reg .pred z; ld.param.u64 a, [p]; " body " }"

TEST(overrun_then_return) {
	start();
	CUdeviceptr word = device_memory(4);
	launch(OF_POINTER("overrun", "st.global.u32 [a+4], 1;"), "overrun", (void *[]){&word});
}

TEST(assert_then_return) {
	start();
	launch(PTX ".extern .func __assertfail(.param .b64 a, .param .b64 b, .param .b32 c, .param .b64 d, .param .b64 e);\n"
	           ".global .b8 text[] = {110, 32, 62, 32, 48, 0};\n" // n > 0
	           ".global .b8 file[] = {107, 46, 99, 117, 0};\n"    // k.cu
	           ".entry picky() { .reg .u64 t, f; cvta.global.u64 t, text; cvta.global.u64 f, file;\n"
	           ".param .b64 a; .param .b64 b; .param .b32 c; .param .b64 d; .param .b64 e;\n"
	           "st.param.b64 [a], t; st.param.b64 [b], f; st.param.b32 [c], 7; st.param.b64 [d], f; st.param.b64 [e], 1;\n"
	           "call __assertfail, (a, b, c, d, e); }",
	       "picky", NULL);
}

TEST(leak_then_return) {
	start();
	device_memory(1000);
}

TEST(parked_stream_then_return) {
	start();
	OK(cuStreamWaitValue32(0, DEVICE(pinned_words(1)), 1, CU_STREAM_WAIT_VALUE_EQ));
}

TEST(polling_kernel_then_return) {
	start();
	CUdeviceptr flag = DEVICE(pinned_words(1));
	launch(OF_POINTER("poll", "L: ld.volatile.global.u32 v, [a]; setp.eq.u32 z, v, 0; @z bra L;"), "poll", (void *[]){&flag});
}

TEST(endless_kernel_then_return) {
	start();
	CUdeviceptr count = DEVICE(pinned_words(1));
	launch(OF_POINTER("count", "mov.u32 v, 0; L: add.u32 v, v, 1; st.global.u32 [a], v; bra L;"), "count", (void *[]){&count});
}

static void *wait_for_ever(void *stream) {
	cuStreamSynchronize(stream);
	return NULL;
}

TEST(waiting_thread_then_return) {
	start();
	pthread_t thread;
	CUstream stream = new_stream(CU_STREAM_NON_BLOCKING);
	OK(cuStreamWaitValue32(stream, DEVICE(pinned_words(1)), 1, CU_STREAM_WAIT_VALUE_EQ));
	EQUAL(pthread_create(&thread, NULL, wait_for_ever, stream), 0);
	usleep(50000);
}
