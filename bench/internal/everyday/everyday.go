// Package everyday holds kernels of kinds that people write every day, each beside a scalar loop in C.
package everyday

//go:generate nvcc -ptx -arch=compute_80 -o tuned.ptx tuned.cu
//go:generate nvcc -ptx -arch=compute_80 -o unseen.ptx unseen.cu

// #cgo CFLAGS: -O2
// #cgo LDFLAGS: -lm
// #include <stdlib.h>
// #include "loop.h"
// static void run(loop f, void *a, void *b, void *c, void *out, int n) { f(a, b, c, out, n); }
import "C"

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
)

// Kernel is a kernel, its loop and their inputs.
type Kernel struct {
	Name, Kind string

	n           int
	grid, block cu.Dim3
	inputs      []input
	outBytes    int
	// tolerance, unless it is 0, says that the output is floats, and how far they may be from the loop's as a share of the largest.
	tolerance float64
	// textured says that the kernel takes its first input as a filtered texture of n by n floats.
	textured bool
}

// Set is the kernels of one module.
type Set struct {
	PTX     []byte
	Kernels []Kernel
}

// Job is a kernel that is ready to run.
type Job struct {
	*Kernel
	loop C.loop
	in   [3][]byte
	out  []byte
}

// Prepare makes the inputs.
func (k *Kernel) Prepare() (*Job, error) {
	name := C.CString(k.Name)
	defer C.free(unsafe.Pointer(name))
	j := &Job{Kernel: k, loop: C.find_loop(name), out: make([]byte, k.outBytes)}
	if j.loop == nil {
		return nil, fmt.Errorf("kernel %s has no loop", k.Name)
	}
	for i, in := range k.inputs {
		j.in[i] = in(newRand(i))
	}
	return j, nil
}

// Loop runs the loop in C.
func (j *Job) Loop() error {
	at := func(b []byte) unsafe.Pointer { return unsafe.Pointer(unsafe.SliceData(b)) }
	C.run(j.loop, at(j.in[0]), at(j.in[1]), at(j.in[2]), at(j.out), C.int(j.n))
	return nil
}

// On gives a context the inputs, runs the kernel once, and compares its output with the loop's.
// The function runs it again. The memory lasts as long as the context.
func (j *Job) On(ctx context.Context, gpu cu.Context, module cu.Module) (launch func() error, err error) {
	clear(j.out)
	s := gpu.DefaultStream()
	var args [4]uint64
	for i, data := range append(j.in[:], j.out) {
		if args[i], err = j.upload(ctx, gpu, data, i == 0 && j.textured); err != nil {
			return nil, err
		}
	}
	f, err := module.Function(j.Name)
	if err != nil {
		return nil, err
	}
	launch = func() error {
		err := s.Launch(f, cu.LaunchConfig{Grid: j.grid, Block: j.block}, args[0], args[1], args[2], args[3], int32(j.n))
		return errors.Join(err, s.Synchronize(ctx))
	}
	got := make([]byte, len(j.out))
	if err := errors.Join(launch(), s.Download(ctx, got, cu.DevicePtr(args[3])), j.Loop()); err != nil {
		return nil, err
	}
	if !j.agrees(got) {
		return nil, fmt.Errorf("kernel %s and its loop have different outputs", j.Name)
	}
	return launch, nil
}

func (j *Job) upload(ctx context.Context, gpu cu.Context, data []byte, texture bool) (uint64, error) {
	switch s := gpu.DefaultStream(); {
	case data == nil:
		return 0, nil
	case texture:
		a, err := gpu.NewArray(cu.ArrayDesc{Width: j.n, Height: j.n, Format: cu.FormatFloat32, Channels: 1})
		if err != nil {
			return 0, err
		}
		t, err := gpu.NewTexture(cu.ArrayResource{Array: a}, cu.TextureDesc{Filter: cu.FilterLinear}, nil)
		if err != nil {
			return 0, err
		}
		return t.Object(), s.UploadArray(ctx, cu.ArrayPlace{Array: a}, data, cu.Extent{Width: 4 * j.n, Height: j.n, Depth: 1})
	default:
		ptr, err := gpu.Alloc(len(data))
		if err != nil {
			return 0, err
		}
		return uint64(ptr), s.Upload(ctx, ptr, data)
	}
}

func (j *Job) agrees(got []byte) bool {
	if j.tolerance == 0 {
		return bytes.Equal(got, j.out)
	}
	at := func(b []byte, i int) float64 { return float64(math.Float32frombits(binary.LittleEndian.Uint32(b[i:]))) }
	var largest, furthest float64
	for i := 0; i < len(got); i += 4 {
		largest, furthest = max(largest, math.Abs(at(j.out, i))), max(furthest, math.Abs(at(got, i)-at(j.out, i)))
	}
	return furthest <= j.tolerance*largest
}
