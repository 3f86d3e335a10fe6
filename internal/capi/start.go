//go:build linux && cgo

package capi

// // The C here only passes calls on, and there is much of it to compile.
// #cgo CFLAGS: -ftls-model=initial-exec -Og -g0
// #include "exports.h"
import "C"

import (
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/capi/process"
	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/procfs"
	"github.com/cutwin/cutwin/internal/rundir"
	"github.com/cutwin/cutwin/internal/simext"
)

// Backend is the simulator that the exports call.
type Backend struct {
	// Open serves cuInit, and must return a driver that has a [simext.Extension].
	// Kernels print to stdout.
	Open func(getenv func(name string) string, stdout io.Writer) (cu.Driver, error)
	// Stalled is the cause of the error of a wait that cannot end.
	Stalled error
}

// Serve sets the backend. Call it from an init function.
func Serve(b Backend) { backend = b }

// The process's one simulator. No export reaches Go before start has set these.
var (
	backend  Backend
	starting sync.Mutex
	driver   cu.Driver
	ext      simext.Extension
	devices  []*device
)

//export cutwin_start
func cutwin_start() C.int32_t { return C.int32_t(start()) }

//export cutwin_exit
func cutwin_exit() { ext.Exit() }

//export cutwin_log
func cutwin_log(message *C.char) { errorLog.add(C.GoString(message)) }

//export cutwin_signature
func cutwin_signature(symbol *C.char) *C.char { return C.CString(cxx.Signature(C.GoString(symbol))) }

func start() cu.Result {
	starting.Lock()
	defer starting.Unlock()
	if driver != nil {
		return cu.Success
	}
	settings, anyVisible := visibleSettings()
	if !anyVisible {
		return cu.ErrNoDevice
	}
	drv, err := backend.Open(settings, process.Stdout{})
	if err == nil {
		devices, err = openDevices(drv)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "cutwin: cuInit:", err)
		if process.RunFolder() != "" {
			process.Unchecked("its cuInit failed: " + detailOf(err))
		}
		return cu.Code(err)
	}
	driver = drv
	drv.As(&ext)
	ext.NameCalls(process.CurrentCall)
	ext.SetThread(process.CapturingThread)
	ext.WatchThreads(othersMayAct)
	return cu.Success
}

// Beside the program's threads there are its signal handlers, and any process that shares
// the memory that it registered.
func othersMayAct() bool {
	return procfs.HandlerMayRun(process.Inside()) || procfs.MayAct(process.Inside) || procfs.AnyShared(registered())
}

// visibleSettings returns a getenv in which CUTWIN_DEVICES has only the devices that
// CUDA_VISIBLE_DEVICES names, in its order. As with NVIDIA's driver, that list ends
// at the first entry that is no device's ordinal.
func visibleSettings() (getenv func(name string) string, anyVisible bool) {
	const variable = "CUTWIN_DEVICES"
	profiles, _ := process.LookupEnv(variable)
	visible := strings.Split(profiles, ",")
	if ordinals, limited := process.LookupEnv("CUDA_VISIBLE_DEVICES"); limited {
		all := visible
		visible = nil
		for text := range strings.SplitSeq(ordinals, ",") {
			i, err := strconv.Atoi(strings.TrimSpace(text))
			if err != nil || i < 0 || i >= len(all) {
				break
			}
			visible = append(visible, all[i])
		}
	}
	return func(name string) string {
		switch name {
		case variable:
			return strings.Join(visible, ",")
		case rundir.Variable:
			return process.RunFolder()
		}
		value, _ := process.LookupEnv(name)
		return value
	}, len(visible) > 0
}
