package blas

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/capi/cublas"
	"github.com/cutwin/cutwin/internal/foreign"
	"github.com/cutwin/cutwin/internal/toolkit"
)

// card is a cublasHandle_t of a library that was loaded.
type card struct {
	lender  foreign.Lender
	library *library
	handle  uint64
}

func openCard(op string, lender foreign.Lender) (*card, error) {
	search := toolkit.Search{Sonames: []string{"libcublas.so.13", "libcublas.so.12"}}
	if driver := lender.Simulator(); driver != "" { // which NVIDIA's libraries refuse
		search.AddPath(filepath.Dir(driver))
	} else {
		search.AddUsual()
	}
	c := &card{lender: lender}
	return c, lender.Lend(func(stream uintptr) error {
		for _, path := range search.Candidates {
			// One that is newer than the driver loads, and then makes no handle.
			err := c.create(op, path)
			if err == nil {
				return c.configure(op, stream)
			}
			if cu.Code(err) == cu.ErrOutOfMemory {
				return err
			}
			search.Attempts = append(search.Attempts, fmt.Errorf("%s: %w", path, err))
		}
		return &cu.Error{Op: op, Code: cu.ErrNotSupported, Cause: ErrNoLibrary, Detail: "install cuBLAS of CUDA 12 or 13 (it is in the CUDA toolkit, " +
			"and in conda-forge's libcublas), and set CUDA_HOME to the folder above its lib\n" + errors.Join(search.Attempts...).Error()}
	})
}

func (c *card) create(op, path string) (err error) {
	if c.library, err = load(path); err != nil {
		return err
	}
	var status int32
	c.handle, status, err = c.library.call("cublasCreate_v2", []uint64{0}, map[int][]byte{0: make([]byte, 8)})
	return cmp.Or(err, errorOf(op, "cublasCreate", status))
}

// configure destroys the handle if it fails.
func (c *card) configure(op string, stream uintptr) error {
	// CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION: by default a product that is split along k may add its parts as halves.
	const fullSums = 16
	err := cmp.Or(c.invoke(op, "cublasSetStream_v2", c.handle, uint64(stream)), c.invoke(op, "cublasSetMathMode", c.handle, fullSums))
	if err != nil {
		return errors.Join(err, c.invoke(op, "cublasDestroy_v2", c.handle))
	}
	return nil
}

func (c *card) invoke(op, symbol string, words ...uint64) error {
	_, status, err := c.library.call(symbol, words, nil)
	return cmp.Or(err, errorOf(op, symbol, status))
}

func (c *card) submit(op string, gpu cu.Context, r *cublas.Request) error {
	r.Words["handle"] = c.handle
	words, scalars := r.Arguments()
	// No routine has both scalars, which are the host's, and a result, which is the device's.
	const onHost, onDevice = 0, 1
	mode := uint64(onHost)
	if r.Words["result"] != 0 {
		mode = onDevice
	}
	return c.lender.Lend(func(uintptr) error {
		if err := c.invoke(op, "cublasSetPointerMode_v2", c.handle, mode); err != nil {
			return err
		}
		_, status, err := c.library.call(r.Symbol, words, scalars)
		if status != 0 {
			return cmp.Or(gpu.Err(), errorOf(op, r.Symbol, status))
		}
		return err
	})
}

// close uses the default stream, since the handle's own may be closed. A context that is gone has taken the handle's memory along.
func (c *card) close(gpu cu.Context) error {
	var lender foreign.Lender
	gpu.DefaultStream().As(&lender)
	err := lender.Lend(func(uintptr) error { return c.invoke("blas.Handle.Close", "cublasDestroy_v2", c.handle) })
	if errors.Is(err, cu.ErrInvalidHandle) {
		return nil
	}
	return err
}

var statuses = map[int32]struct {
	name string
	code cu.Result
}{
	1: {"NOT_INITIALIZED", cu.ErrNotInitialized}, 3: {"ALLOC_FAILED", cu.ErrOutOfMemory}, 7: {"INVALID_VALUE", cu.ErrInvalidValue},
	8: {"ARCH_MISMATCH", cu.ErrNotSupported}, 11: {"MAPPING_ERROR", cu.ErrMapFailed}, 13: {"EXECUTION_FAILED", cu.ErrUnknown},
	14: {"INTERNAL_ERROR", cu.ErrUnknown}, 15: {"NOT_SUPPORTED", cu.ErrNotSupported},
}

func errorOf(op, symbol string, status int32) error {
	if status == 0 {
		return nil
	}
	s := statuses[status]
	return errorf(op, cmp.Or(s.code, cu.ErrUnknown), "%s returned CUBLAS_STATUS_%s", symbol, cmp.Or(s.name, fmt.Sprint(status)))
}
