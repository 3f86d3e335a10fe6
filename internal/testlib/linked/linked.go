//go:build linux && cgo

// Package linked gives a test the simulator's C API within its own process. A shared library
// needs all its packages compiled anew, the standard ones too, and this does not.
package linked

/*
#cgo LDFLAGS: -rdynamic -ldl
#define _GNU_SOURCE
#include <dlfcn.h>
*/
import "C"

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/capi"
	"github.com/cutwin/cutwin/internal/simext"
	"github.com/cutwin/cutwin/internal/testlib"
)

func init() { capi.Serve(capi.Backend{Open: open, Stalled: sim.ErrStalled}) }

func open(getenv func(name string) string, stdout io.Writer) (cu.Driver, error) {
	drv, err := sim.New(sim.WithOutput(stdout), sim.FromEnv(getenv))
	return oneHeap{drv}, err
}

// oneHeap is a simulator whose freed pinned memory may become its caller's pageable memory.
type oneHeap struct{ cu.Driver }

type extension struct{ simext.Extension }

func (d oneHeap) As(target any) bool {
	ok := d.Driver.As(target)
	if x, extends := target.(*simext.Extension); ok && extends {
		*x = extension{*x}
	}
	return ok
}

// MayBePageable goes by the address alone: those of devices lie above all others.
func (extension) MayBePageable(ptr cu.DevicePtr) bool { return ptr >= 4096 && ptr < 1<<47 }

// Libcuda returns [testlib.Libcuda] in a run that builds it. In others it returns a library
// that only this process can load, whose functions are those that are linked into the test.
func Libcuda(t testing.TB) string {
	t.Helper()
	if testlib.BuildsLibcuda() {
		return testlib.Libcuda(t)
	}
	source, err := forwarders()
	require.NoError(t, err)
	return testlib.C(t, "libcuda.so.1", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", testlib.File(t, "forward.c", source), "-ldl")
}

// forwarders returns C that defines each function of the API as the program's own.
var forwarders = sync.OnceValues(func() (string, error) {
	self, err := elf.Open("/proc/self/exe")
	if err != nil {
		return "", err
	}
	symbols, err := self.DynamicSymbols()
	exported := regexp.MustCompile(`^cu(twin)?[A-Z]`)
	var source strings.Builder
	source.WriteString(`#define _GNU_SOURCE
#include <dlfcn.h>
const int cutwinSimulator = 1;
#define FORWARD(name) \
	static void *find_##name(void) { return dlsym(RTLD_DEFAULT, #name); } \
	void name(void) __attribute__((ifunc("find_" #name)));
`)
	for _, s := range symbols {
		if elf.ST_TYPE(s.Info) == elf.STT_FUNC && s.Section != elf.SHN_UNDEF && exported.MatchString(s.Name) {
			fmt.Fprintf(&source, "FORWARD(%s)\n", s.Name)
		}
	}
	return source.String(), errors.Join(err, self.Close())
})

// Load loads a library so that it calls the libcuda.so.1 beside it, and not the functions of this process.
func Load(t testing.TB, path string) {
	t.Helper()
	require.NotNil(t, C.dlopen((*C.char)(unsafe.Pointer(unsafe.StringData(path+"\x00"))), C.RTLD_NOW|C.RTLD_DEEPBIND), path)
}
