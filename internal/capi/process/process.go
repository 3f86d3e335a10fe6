//go:build linux && cgo

// Package process is what a Go library must do to live in a C program: share its signals,
// threads, environment and output, call it back, and find the "cutwin run" around it.
package process

/*
// Go has made our thread-local storage static anyway, and this is the fast way to it.
#cgo CFLAGS: -ftls-model=initial-exec
#cgo LDFLAGS: -Wl,--wrap=pthread_create -static-libgcc
#include <stdio.h>
#include <stdlib.h>
#include "process.h"

static void print(const void *text, size_t length) {
	fwrite(text, 1, length, stdout);
	fflush(stdout);
}
*/
import "C"

import "unsafe"

// Stdout is C's standard output, in which text keeps its place among the program's own.
type Stdout struct{}

func (Stdout) Write(text []byte) (int, error) {
	C.print(unsafe.Pointer(unsafe.SliceData(text)), C.size_t(len(text)))
	return len(text), nil
}

// LookupEnv asks C, because Go keeps the environment as it was when we were loaded.
func LookupEnv(name string) (value string, found bool) {
	key := C.CString(name)
	defer C.free(unsafe.Pointer(key))
	text := C.getenv(key)
	return C.GoString(text), text != nil
}

// RunFolder returns the folder of the "cutwin run" that we are in, or "".
func RunFolder() string { return C.GoString(C.cw_run_folder()) }

// Unchecked fails the run, or outside one says why on standard error.
func Unchecked(cause string) {
	text := C.CString(cause)
	defer C.free(unsafe.Pointer(text))
	C.cw_unchecked(text)
}
