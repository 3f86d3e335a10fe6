//go:build linux && cgo

package process

/*
#include "process.h"

static _Atomic uint64_t last_capture_thread;
static __thread uint64_t capture_thread;
static __thread int32_t capture_mode;

static uint64_t get_capture_thread(void) { return capture_thread ? capture_thread : (capture_thread = ++last_capture_thread); }
static int32_t *get_capture_mode(void) { return &capture_mode; }

struct traced_call {
	struct cw_call call;
	const struct cw_stack *stack;
};

static struct traced_call traced_call(void) { return (struct traced_call){cw_call(), cw_stack()}; }
*/
import "C"

import (
	"time"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/procfs"
	"github.com/cutwin/cutwin/internal/simext"
	"github.com/cutwin/cutwin/internal/symbol"
)

// An export runs on its caller's thread, so the next three are about the caller.

// CurrentCall returns this thread's call, whose number is 0 if there is none.
func CurrentCall() (name string, number uint64, stack simext.Stack) {
	c := C.traced_call()
	if c.call.number != 0 && c.stack != nil {
		stack = symbol.Intern(unsafe.Slice((*byte)(unsafe.Pointer(&c.stack.pcs)), int(c.stack.depth)*C.sizeof_uintptr_t))
	}
	return C.GoString(c.call.name), uint64(c.call.number), stack
}

// CaptureMode returns where this thread keeps its mode of stream capture.
func CaptureMode() *cu.CaptureMode { return (*cu.CaptureMode)(unsafe.Pointer(C.get_capture_mode())) }

// CapturingThread returns a number that only this thread ever has, and its mode.
func CapturingThread() (uint64, cu.CaptureMode) {
	return uint64(C.get_capture_thread()), *CaptureMode()
}

// Inside returns the threads that run none of the program's code for now, by id.
func Inside() map[int]procfs.Call {
	list := make([]C.struct_cw_inside, 1)
	for {
		n := int(C.cw_list_inside(&list[0], C.size_t(len(list))))
		if n <= len(list) {
			list = list[:n]
			break
		}
		list = make([]C.struct_cw_inside, 2*n)
	}
	calls := map[int]procfs.Call{}
	for _, t := range list {
		calls[int(t.tid)] = procfs.Call{Name: C.GoString(t.call.name), Number: uint64(t.call.number), Age: time.Duration(t.age_ns)}
	}
	return calls
}
