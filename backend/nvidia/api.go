//go:build linux && cgo

package nvidia

/*
#cgo CFLAGS: -D_GNU_SOURCE
#cgo LDFLAGS: -ldl
#include <dlfcn.h>
#include <stdlib.h>
#include "api_gen.h"

static const char *cw_path(void *symbol) {
	Dl_info info;
	return dladdr(symbol, &info) ? info.dli_fname : "";
}
*/
import "C"

import (
	"fmt"
	"strings"
	"sync"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
	"github.com/cutwin/cutwin/internal/dl"
)

// api calls the driver with a context current, or with none if that is 0. Its
// methods are generated.
type api struct {
	table   uintptr
	context abi.Context
}

// status is a call's result with the function's name.
type status struct {
	op   string
	code cu.Result
}

const (
	codeMissing    = cu.Result(C.CW_MISSING)
	codeInHostFunc = cu.Result(C.CW_IN_HOST_FUNC)
	codeBadDst     = cu.Result(C.CW_BAD_DST)
	codeBadSrc     = cu.Result(C.CW_BAD_SRC)
)

// driverLibrary is a loaded driver. It is never unloaded: its threads outlive any Close.
type driverLibrary struct {
	Library
	api api
	// arenaCalls is nil but for the simulator.
	arenaCalls *arenaCalls
}

var libraries struct {
	sync.Mutex
	loaded map[unsafe.Pointer]*driverLibrary
}

func noDriver(format string, args ...any) error {
	return &cu.Error{Op: "nvidia.Open", Code: cu.ErrSharedObjectInitFailed, Cause: ErrNoDriver, Detail: fmt.Sprintf(format, args...) +
		"; install NVIDIA's driver (in a container, start it with --gpus all), or use the simulator (CUTWIN_BACKEND=sim)"}
}

func load(path string) (*driverLibrary, error) {
	if path == "" || strings.Contains(path, "\x00") {
		return nil, errorf("nvidia.Open", cu.ErrInvalidValue, "%q is not a library's path", path)
	}
	handle, err := dl.Open(path)
	if err != nil {
		return nil, noDriver("%v", err)
	}
	libraries.Lock()
	defer libraries.Unlock()
	if lib := libraries.loaded[handle]; lib != nil {
		return lib, nil
	}
	find := func(symbol string) unsafe.Pointer { return dl.Find(handle, symbol) }
	for _, symbol := range []string{"cuInit", "cuDriverGetVersion", "cuCtxGetCurrent", "cuCtxSetCurrent"} {
		if find(symbol) == nil {
			return nil, noDriver("%s has no %s", path, symbol)
		}
	}
	table := (*[len(symbols)]unsafe.Pointer)(C.calloc(C.size_t(len(symbols)), C.size_t(unsafe.Sizeof(handle))))
	for i, symbol := range symbols {
		table[i] = find(symbol)
	}
	lib := &driverLibrary{
		Library: Library{Path: C.GoString(C.cw_path(find("cuInit"))), Simulated: find("cutwinSimulator") != nil},
		api:     api{table: abi.Addr(table)},

		arenaCalls: findArenaCalls(find),
	}
	if libraries.loaded == nil {
		libraries.loaded = map[unsafe.Pointer]*driverLibrary{}
	}
	libraries.loaded[handle] = lib
	return lib, nil
}

// cString returns s with a NUL after it, in Go memory.
func cString(s string) *byte { return &append([]byte(s), 0)[0] }
