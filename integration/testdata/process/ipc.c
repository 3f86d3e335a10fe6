// Two processes that share memory and events. Each test forks before cuInit.

#include "../clients/check.h"

#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static int line;
static pid_t child;

// split reports whether this is the child.
static int split(void) {
	int ends[2];
	EQUAL(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	TRUE((child = fork()) >= 0);
	line = ends[!child];
	close(ends[!!child]);
	alarm(120);
	start();
	return !child;
}

#define TELL(x) EQUAL(write(line, &(x), sizeof(x)), sizeof(x))
#define HEAR(x) EQUAL(recv(line, &(x), sizeof(x), MSG_WAITALL), sizeof(x))

static void meet(void) {
	char here = 0;
	TELL(here);
	HEAR(here);
}

static void join(int want) {
	int status;
	EQUAL(waitpid(child, &status, 0), child);
	EQUAL(status, want);
}

// pass_file sends a descriptor and closes it, or for -1 returns the one that comes.
static int pass_file(int fd) {
	union {
		struct cmsghdr head;
		char bytes[CMSG_SPACE(sizeof fd)];
	} control = {{.cmsg_len = CMSG_LEN(sizeof fd), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS}};
	struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1}, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
	memcpy(CMSG_DATA(&control.head), &fd, sizeof fd);
	EQUAL(fd < 0 ? recvmsg(line, &message, 0) : sendmsg(line, &message, 0), 1);
	if (fd >= 0)
		return close(fd);
	return memcpy(&fd, CMSG_DATA(&control.head), sizeof fd), fd;
}

static uint32_t word_at(CUdeviceptr ptr) {
	uint32_t word;
	OK(cuMemcpyDtoH(&word, ptr, 4));
	return word;
}

static CUdeviceptr offer_zeros(size_t words) {
	CUipcMemHandle handle;
	CUdeviceptr ptr = device_memory(4 * words);
	OK(cuMemsetD32(ptr, 0, words));
	OK(cuCtxSynchronize());
	OK(cuIpcGetMemHandle(&handle, ptr));
	TELL(handle);
	return ptr;
}

static CUdeviceptr take_memory(CUipcMemHandle *handle) {
	CUdeviceptr ptr;
	HEAR(*handle);
	OK(cuIpcOpenMemHandle(&ptr, *handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));
	return ptr;
}

static CUevent offer_event(void) {
	CUipcEventHandle handle;
	CUevent event;
	OK(cuEventCreate(&event, CU_EVENT_INTERPROCESS | CU_EVENT_DISABLE_TIMING));
	OK(cuIpcGetEventHandle(&handle, event));
	TELL(handle);
	return event;
}

static CUevent take_event(void) {
	CUipcEventHandle handle;
	CUevent event;
	HEAR(handle);
	OK(cuIpcOpenEventHandle(&event, handle));
	return event;
}

// Each fills the other's slot, raises its flag, and keeps what it got. One stream sends and another receives.
TEST(ipc_flags_pass_data_both_ways) {
	enum { FULL = 0, EMPTY = 4, SLOT = 8, WORDS = 16, ROUNDS = 20 };
	int rank = split();
	CUipcMemHandle handle;
	CUdeviceptr mine = offer_zeros(2 + WORDS), theirs = take_memory(&handle), kept = device_memory(4 * WORDS * ROUNDS);
	CUstream sending = new_stream(CU_STREAM_NON_BLOCKING), receiving = new_stream(CU_STREAM_NON_BLOCKING);
	for (int round = 0; round < ROUNDS; round++) {
		OK(cuStreamWaitValue32(sending, mine + EMPTY, round, CU_STREAM_WAIT_VALUE_GEQ));
		OK(cuMemsetD32Async(theirs + SLOT, 100 * rank + round, WORDS, sending));
		OK(cuStreamWriteValue32(sending, theirs + FULL, round + 1, 0));
		OK(cuStreamWaitValue32(receiving, mine + FULL, round + 1, CU_STREAM_WAIT_VALUE_GEQ));
		OK(cuMemcpyDtoDAsync(kept + 4 * WORDS * round, mine + SLOT, 4 * WORDS, receiving));
		OK(cuStreamWriteValue32(receiving, theirs + EMPTY, round + 1, 0));
	}
	OK(cuCtxSynchronize());
	for (int round = 0; round < ROUNDS; round++)
		EQUAL(word_at(kept + 4 * WORDS * round), 100 * !rank + round);
	OK(cuIpcCloseMemHandle(theirs));
	FAILS(cuIpcCloseMemHandle(theirs), INVALID_VALUE);
	meet();
	OK(cuMemFree(mine));
	OK(cuMemFree(kept));
	meet();
	FAILS(cuIpcOpenMemHandle(&theirs, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS), INVALID_VALUE);
	if (child)
		join(0);
}

// The exporter never waits for its own work.
TEST(ipc_event_orders_the_importer) {
	CUipcMemHandle handle;
	if (split()) {
		CUdeviceptr ptr = take_memory(&handle);
		CUevent event = take_event();
		meet();
		OK(cuStreamWaitEvent(NULL, event, 0));
		EQUAL(word_at(ptr), 7);
		OK(cuIpcCloseMemHandle(ptr));
		return;
	}
	CUdeviceptr ptr = offer_zeros(1);
	CUevent event = offer_event();
	OK(cuMemsetD32Async(ptr, 7, 1, NULL));
	OK(cuEventRecord(event, NULL));
	meet();
	join(0);
	OK(cuMemFree(ptr));
}

TEST(ipc_files_carry_allocations_and_pools) {
	enum { GRAIN = 2 << 20, FILES = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR };
	const CUmemLocation device = {CU_MEM_LOCATION_TYPE_DEVICE};
	const CUmemAccessDesc access = {device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
	CUmemGenericAllocationHandle mem;
	CUmemoryPool pool;
	CUmemPoolPtrExportData ticket;
	CUdeviceptr mapped, pooled;
	int fd, importer = split();
	if (importer) {
		OK(cuMemImportFromShareableHandle(&mem, (void *)(intptr_t)pass_file(-1), FILES));
		OK(cuMemPoolImportFromShareableHandle(&pool, (void *)(intptr_t)pass_file(-1), FILES, 0));
		OK(cuMemPoolSetAccess(pool, &access, 1));
		HEAR(ticket);
		OK(cuMemPoolImportPointer(&pooled, pool, &ticket));
	} else {
		OK(cuMemCreate(&mem, GRAIN, &(CUmemAllocationProp){CU_MEM_ALLOCATION_TYPE_PINNED, FILES, device}, 0));
		OK(cuMemExportToShareableHandle(&fd, mem, FILES, 0));
		pass_file(fd);
		OK(cuMemPoolCreate(&pool, &(CUmemPoolProps){CU_MEM_ALLOCATION_TYPE_PINNED, FILES, device}));
		OK(cuMemPoolExportToShareableHandle(&fd, pool, FILES, 0));
		pass_file(fd);
		OK(cuMemAllocFromPoolAsync(&pooled, 4, pool, NULL));
		OK(cuMemPoolExportPointer(&ticket, pooled));
		TELL(ticket);
	}
	OK(cuMemAddressReserve(&mapped, GRAIN, 0, 0, 0));
	OK(cuMemMap(mapped, GRAIN, 0, mem, 0));
	OK(cuMemSetAccess(mapped, GRAIN, &access, 1));
	OK(cuMemsetD32(importer ? mapped : pooled, 5 + importer, 1));
	OK(cuCtxSynchronize());
	meet();
	EQUAL(word_at(importer ? pooled : mapped), 6 - importer);
	if (!importer)
		join(0);
	OK(cuMemFree(pooled));
	OK(cuMemPoolDestroy(pool));
	OK(cuMemUnmap(mapped, GRAIN));
	OK(cuMemRelease(mem));
	OK(cuMemAddressFree(mapped, GRAIN));
}

TEST(ipc_exporter_is_killed) {
	if (split()) {
		CUdeviceptr flag = offer_zeros(1);
		CUevent event = offer_event();
		OK(cuStreamWaitValue32(NULL, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
		OK(cuEventRecord(event, NULL));
		meet();
		pause();
	}
	CUipcMemHandle handle;
	CUdeviceptr flag = take_memory(&handle), again;
	CUevent event = take_event();
	meet();
	FAILS(cuEventQuery(event), NOT_READY);
	kill(child, SIGKILL);
	join(SIGKILL);
	FAILS(cuIpcOpenMemHandle(&again, handle, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS), INVALID_VALUE);
	FAILS(cuEventQuery(event), LAUNCH_TIMEOUT);
	FAILS(cuEventSynchronize(event), LAUNCH_TIMEOUT);
	OK(cuStreamWaitValue32(NULL, flag, 1, CU_STREAM_WAIT_VALUE_EQ));
	FAILS(cuStreamSynchronize(NULL), LAUNCH_TIMEOUT);
	puts("nothing hung");
}
