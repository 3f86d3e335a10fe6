//go:build linux && cgo

package nvidia

/*
#include "api_gen.h"

// cw_launch makes the driver's array of pointers here, where Go's rules for
// pointers do not apply. There are slots of them, and those past count point to
// the end of the arguments. With no slots the arguments go as one buffer. config
// is a CUlaunchConfig, or NULL for a launch with no attributes. It holds the address
// of attrs, which is a parameter only so that cgo pins it.
static inline int32_t cw_launch(uintptr_t table, uintptr_t context, uintptr_t function, uintptr_t stream, uint32_t *config, int32_t *attrs,
		uint32_t gx, uint32_t gy, uint32_t gz, uint32_t bx, uint32_t by, uint32_t bz, uint32_t shared,
		uint8_t *args, size_t size, uint32_t *offsets, int count, int slots) {
	enum {
		BUFFER = 1, // CU_LAUNCH_PARAM_BUFFER_POINTER_AS_INT
		BUFFER_SIZE = 2, // CU_LAUNCH_PARAM_BUFFER_SIZE_AS_INT
	};
	void *pointers[slots + 1];
	for (int i = 0; i < slots; i++)
		pointers[i] = args + (i < count ? offsets[i] : size);
	void *packed[] = {(void *)BUFFER, args, (void *)BUFFER_SIZE, &size, NULL};
	void *params = slots ? pointers : NULL, *extra = !slots && size ? packed : NULL;
	if (config)
		return cw_cuLaunchKernelEx(table, context, config, function, params, extra);
	return cw_cuLaunchKernel(table, context, function, gx, gy, gz, bx, by, bz, shared, stream, params, extra);
}

static void cw_set_attr(uint64_t *attr, uint64_t id, uint64_t low, uint64_t high) {
	attr[0] = id, attr[1] = low, attr[2] = high;
	attr[3] = attr[4] = attr[5] = attr[6] = attr[7] = attr[8] = 0;
}

// cw_launch_short takes one or two attributes by value, each as its id and the first two words
// of its value, so that Go needs no memory that stays in place.
static int32_t cw_launch_short(uintptr_t table, uintptr_t context, uintptr_t function, uintptr_t stream,
		uint32_t gx, uint32_t gy, uint32_t gz, uint32_t bx, uint32_t by, uint32_t bz, uint32_t shared, uint32_t attr_count,
		uint64_t id0, uint64_t low0, uint64_t high0, uint64_t id1, uint64_t low1, uint64_t high1,
		uint8_t *args, size_t size, uint32_t *offsets, int count) {
	uint64_t attrs[2][9];
	cw_set_attr(attrs[0], id0, low0, high0);
	if (attr_count > 1)
		cw_set_attr(attrs[1], id1, low1, high1);
	struct { uint32_t shape[7]; uintptr_t stream; void *attrs; uint32_t count; } config = // a CUlaunchConfig
		{{gx, gy, gz, bx, by, bz, shared}, stream, attrs, attr_count};
	return cw_launch(table, context, function, 0, config.shape, NULL, 0, 0, 0, 0, 0, 0, 0, args, size, offsets, count, count);
}
*/
import "C"

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/abi"
)

const opLaunch = "Stream.Launch"

func (s *stream) Launch(arg cu.Function, config cu.LaunchConfig, list ...any) error {
	// The usual launch needs no storage, and runs none of the user's code, so it needs no defer either.
	if f, ok := arg.(*function); ok && f.module.drv == s.drv && len(config.Attrs) <= len(shortAttrs{}) {
		args, sig := reused(list), f.known.Load()
		var attrs shortAttrs
		if args != nil && sig.describes(args) && attrs.set(config.Attrs) && s.acquire() {
			if f.module.acquire() {
				var err error
				if len(config.Attrs) == 0 {
					err = s.submit(f, &config, nil, args.Bytes(), sig.offsets, len(sig.offsets))
				} else {
					err = s.submitShort(f, &config, &attrs, args.Bytes(), sig.offsets)
				}
				f.module.release()
				s.release()
				return err
			}
			s.release()
		}
	}
	return s.launch(arg, &config, list)
}

func (s *stream) launch(arg cu.Function, config *cu.LaunchConfig, list []any) error {
	if !s.acquire() {
		return s.errClosed(opLaunch)
	}
	defer s.release()
	f, err := hold[*function](&s.handle, opLaunch, arg, "function")
	if err != nil {
		return err
	}
	defer f.module.release()
	l := newLaunch()
	defer l.done()
	if len(config.Attrs) > 0 {
		if err := l.configure(opLaunch, &s.handle, config, s.raw); err != nil {
			return err
		}
	}
	if args, sig := reused(list), f.known.Load(); args != nil && sig.describes(args) {
		return s.submit(f, config, l, args.Bytes(), sig.offsets, len(sig.offsets))
	}
	return l.run(s, f, config, list)
}

// reused returns the arguments if they are converted already.
func reused(list []any) (args *cu.Args) {
	if len(list) == 1 {
		args, _ = list[0].(*cu.Args)
	}
	return args
}

// arguments converts and checks them. It says whether the driver knows the parameters.
func (l *launch) arguments(f *function, list []any) (args *cu.Args, checked bool, err error) {
	if args = reused(list); args == nil {
		args = &l.args
		if err := args.Reset(list...); err != nil {
			return nil, false, err
		}
	}
	sig, err := f.signature()
	switch size := len(args.Bytes()); {
	case err != nil:
	case size > cu.MaxArgBytes:
		err = errorf(opLaunch, cu.ErrInvalidValue, "the arguments of %v take %d bytes; the limit is %d", f, size, cu.MaxArgBytes)
	case sig.params != nil:
		return args, true, args.Check(f.name, sig.params)
	}
	return args, false, err
}

// spareArgs is how many arguments of zeros follow the real ones where the driver
// cannot say what a kernel takes, so that too few do not make it follow wild pointers.
const spareArgs = 1024

func (l *launch) run(s *stream, f *function, config *cu.LaunchConfig, list []any) error {
	args, checked, err := l.arguments(f, list)
	if err != nil {
		return err
	}
	l.offsets = appendOffsets(l.offsets[:0], args.Layout())
	data, slots := args.Bytes(), len(l.offsets)
	if !checked && !args.Packed() {
		clear(l.padded)
		l.padded = append(slices.Grow(l.padded[:0], len(data)+cu.MaxArgBytes), data...)
		data, slots = l.padded, slots+spareArgs
	}
	return s.submit(f, config, l, data, l.offsets, slots)
}

// submit launches f. If config has attributes, l holds them in C's form.
func (s *stream) submit(f *function, config *cu.LaunchConfig, l *launch, data []byte, offsets []uint32, slots int) error {
	op := "cuLaunchKernel"
	var withAttrs *C.uint32_t
	var attrs *C.int32_t
	if len(config.Attrs) > 0 {
		op, withAttrs, attrs = "cuLaunchKernelEx", (*C.uint32_t)(&l.config.Grid.X), (*C.int32_t)(&l.attrs[0].ID)
	}
	grid, block := abi.Dim3Of(config.Grid), abi.Dim3Of(config.Block)
	code := cu.Result(C.cw_launch(C.uintptr_t(s.api.table), C.uintptr_t(s.api.context), C.uintptr_t(f.raw), C.uintptr_t(s.raw),
		withAttrs, attrs, C.uint32_t(grid.X), C.uint32_t(grid.Y), C.uint32_t(grid.Z),
		C.uint32_t(block.X), C.uint32_t(block.Y), C.uint32_t(block.Z), C.uint32_t(toUint32(config.SharedBytes)),
		(*C.uint8_t)(unsafe.SliceData(data)), C.size_t(len(data)), (*C.uint32_t)(unsafe.SliceData(offsets)), C.int(len(offsets)), C.int(slots)))
	if code == cu.Success {
		return nil
	}
	return s.launchFailure(status{op, code}, f, config)
}

func (s *stream) submitShort(f *function, config *cu.LaunchConfig, attrs *shortAttrs, data []byte, offsets []uint32) error {
	grid, block := abi.Dim3Of(config.Grid), abi.Dim3Of(config.Block)
	code := cu.Result(C.cw_launch_short(C.uintptr_t(s.api.table), C.uintptr_t(s.api.context), C.uintptr_t(f.raw), C.uintptr_t(s.raw),
		C.uint32_t(grid.X), C.uint32_t(grid.Y), C.uint32_t(grid.Z), C.uint32_t(block.X), C.uint32_t(block.Y), C.uint32_t(block.Z),
		C.uint32_t(toUint32(config.SharedBytes)), C.uint32_t(len(config.Attrs)),
		C.uint64_t(attrs[0].id), C.uint64_t(attrs[0].low), C.uint64_t(attrs[0].high), C.uint64_t(attrs[1].id), C.uint64_t(attrs[1].low), C.uint64_t(attrs[1].high),
		(*C.uint8_t)(unsafe.SliceData(data)), C.size_t(len(data)), (*C.uint32_t)(unsafe.SliceData(offsets)), C.int(len(offsets))))
	if code == cu.Success {
		return nil
	}
	return s.launchFailure(status{"cuLaunchKernelEx", code}, f, config)
}

func (s *stream) launchFailure(st status, f *function, config *cu.LaunchConfig) error {
	return s.failure(st, func() string { return fmt.Sprintf("%v with %s", f, config.String()) })
}
