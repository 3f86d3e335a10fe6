package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/cutwin/cutwin/bench/internal/peer"
	"github.com/cutwin/cutwin/bench/internal/timing"
	"github.com/cutwin/cutwin/internal/thin"
)

// runtime measures calls of our CUDA runtime beside the driver calls that they make, both from C.
func (b *bench) runtime() (err error) {
	dir := filepath.Join(b.scratch, "runtime")
	program, driver := filepath.Join(dir, "calls"), filepath.Join(dir, thin.Driver)
	if err := errors.Join(os.Mkdir(dir, 0o777), thin.Build(context.Background(), dir)); err != nil {
		return err
	}
	for _, line := range [][]string{
		{"go", "-C", "..", "build", "-buildvcs=false", "-buildmode=c-shared", "-ldflags=-extldflags=-Wl,-soname," + thin.Driver, "-o", driver, "./cmd/libcuda"},
		{"gcc", "-O2", "-o", program, "testdata/runtime.c", filepath.Join(dir, "libcudart.so.13"), driver},
	} {
		if out, err := exec.Command(line[0], line[1:]...).CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", line[0], err, out)
		}
	}
	calls, err := peer.Start([]string{"LD_LIBRARY_PATH=" + dir, "CUTWIN_REPORT=" + os.DevNull}, program)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, calls.Close()) }()
	side := func(name string) timing.Side {
		return func(n int) (time.Duration, error) { return peer.Ask[time.Duration](calls, fmt.Sprint(name, " ", n)) }
	}
	for _, c := range []struct{ ours, beneath, more string }{
		{"cudaStreamQuery", "cuStreamQuery", ""},
		{"cudaEventRecord", "cuEventRecord", ""},
		{"cudaMemcpyAsync", "cuMemcpyDtoDAsync", ""},
		{"cudaMalloc", "cuMemAlloc", " and its free"},
		{"cudaLaunchKernel", "cuLaunchKernel", ""},
	} {
		ns, err := b.plan(200*time.Microsecond, time.Second).Compare(side(c.ours), side(c.beneath))
		if err != nil {
			return err
		}
		b.ratio("`"+c.ours+"`"+c.more, ns[0], "`"+c.beneath+"`"+c.more, ns[1], timesAtMost(1.3))
	}
	return nil
}
