//go:build cgo

package dl

/*
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

// The loader's message belongs to the thread, so it is copied before Go can move to another.
static void *dl_open(const char *path, char **message) {
	void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (handle == NULL) *message = strdup(dlerror());
	return handle;
}
*/
import "C"

import (
	"errors"
	"unsafe"
)

// Open loads a file, or a bare name on the loader's path, and keeps its symbols from other libraries.
func Open(path string) (handle unsafe.Pointer, err error) {
	name := C.CString(path)
	defer C.free(unsafe.Pointer(name))
	var message *C.char
	if handle = C.dl_open(name, &message); handle == nil { //nolint:gocritic // the report is about code that cgo generates
		defer C.free(unsafe.Pointer(message))
		return nil, errors.New(C.GoString(message))
	}
	return handle, nil
}

// Find returns the address of a library's symbol, or nil.
func Find(handle unsafe.Pointer, symbol string) unsafe.Pointer {
	name := C.CString(symbol)
	defer C.free(unsafe.Pointer(name))
	return C.dlsym(handle, name)
}
