//go:build cgo

package nvrtc

/*
#cgo LDFLAGS: -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>

#include "library.h"

// Returns the name of the first function that the library lacks, or NULL.
static const char *rtc_resolve(void *handle, rtc_table *table) {
#define RTC_RESOLVE(name, parameters, arguments) \
	if ((table->name = dlsym(handle, #name)) == NULL) return #name;
	RTC_FUNCTIONS(RTC_RESOLVE)
	return NULL;
}

static const char *rtc_file(const rtc_table *table) {
	Dl_info info;
	return dladdr(table->nvrtcVersion, &info) ? info.dli_fname : NULL;
}
*/
import "C"

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/dl"
)

func checkBuild() error { return nil }

// load opens a file, or a bare name on the loader's path.
func load(name string) (*Compiler, error) {
	handle, err := dl.Open(name)
	if err != nil {
		return nil, err
	}
	table := new(C.rtc_table)
	if missing := C.rtc_resolve(handle, table); missing != nil {
		C.dlclose(handle)
		return nil, fmt.Errorf("%s: has no function %s", name, C.GoString(missing))
	}
	c := &Compiler{
		path:    cmp.Or(C.GoString(C.rtc_file(table)), name),
		compile: func(src Source) (*Program, error) { return compile(table, src) },
	}
	if err := c.describe(table); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	builtins := "libnvrtc-builtins.so." + c.version.String()
	preload(builtins, c.path)
	if err := c.warmUp(); err != nil {
		return nil, fmt.Errorf("%s: cannot compile, for which it needs %s beside it: %w", name, builtins, err)
	}
	return c, nil
}

func (c *Compiler) describe(table *C.rtc_table) error {
	var major, minor, count C.int
	if err := check("nvrtcVersion", C.rtc_nvrtcVersion(table, &major, &minor)); err != nil {
		return err
	}
	c.version = cu.Version(1000*major + 10*minor)
	if err := check("nvrtcGetNumSupportedArchs", C.rtc_nvrtcGetNumSupportedArchs(table, &count)); err != nil {
		return err
	}
	architectures := make([]C.int, count)
	if err := check("nvrtcGetSupportedArchs", C.rtc_nvrtcGetSupportedArchs(table, unsafe.SliceData(architectures))); err != nil {
		return err
	}
	for _, a := range architectures {
		c.architectures = append(c.architectures, int(a))
	}
	slices.Sort(c.architectures)
	return nil
}

// preload loads the library of that name from beside another one, if it is there. libnvrtc opens its
// builtins by their bare name, which fails outside the loader's path unless they are loaded already.
func preload(name, beside string) {
	places := []string{beside}
	if target, err := filepath.EvalSymlinks(beside); err == nil {
		places = append(places, target)
	}
	for _, place := range places {
		if _, err := dl.Open(filepath.Dir(place) + "/" + name); err == nil {
			return
		}
	}
}

// signalsMu keeps one warm-up from saving the handlers that another has displaced.
var signalsMu sync.Mutex

// warmUp compiles an empty source, which shows that the library works.
//
// Its first compilation also borrows three signals, and gives Go's handlers back without SA_ONSTACK.
// Left so, the next Ctrl-C that interrupted Go code would crash the process.
func (c *Compiler) warmUp() error {
	signalsMu.Lock()
	defer signalsMu.Unlock()
	for _, signal := range []C.int{C.SIGINT, C.SIGTERM, C.SIGXFSZ} {
		saved := (*C.struct_sigaction)(C.malloc(C.sizeof_struct_sigaction))
		defer C.free(unsafe.Pointer(saved))
		C.sigaction(signal, nil, saved)
		defer C.sigaction(signal, saved, nil)
	}
	_, err := c.Compile(Source{})
	return err
}
