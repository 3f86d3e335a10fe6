package cu_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/cu"
)

func TestErrorText(t *testing.T) {
	require.EqualError(t, &cu.Error{Code: cu.ErrNotReady}, "CUDA_ERROR_NOT_READY")
	require.EqualError(t, &cu.Error{Op: "cuMemAlloc", Code: cu.ErrOutOfMemory, Cause: io.EOF, Detail: "100%"},
		"cuMemAlloc: CUDA_ERROR_OUT_OF_MEMORY: EOF: 100%")
}

func TestErrorMatchesItsCodeAndCause(t *testing.T) {
	err := fmt.Errorf("training: %w", &cu.Error{Code: cu.ErrOutOfMemory, Cause: io.EOF})
	require.ErrorIs(t, err, cu.ErrOutOfMemory)
	require.ErrorIs(t, err, io.EOF)
	require.NotErrorIs(t, err, cu.ErrInvalidValue)
	require.NotErrorIs(t, err, errors.ErrUnsupported)
	require.ErrorIs(t, &cu.Error{Code: cu.ErrNotSupported}, errors.ErrUnsupported)
}

func TestCode(t *testing.T) {
	assert.Equal(t, cu.Success, cu.Code(nil))
	assert.Equal(t, cu.ErrUnknown, cu.Code(context.Canceled))
	assert.Equal(t, cu.ErrAssert, cu.Code(errors.Join(io.EOF, &cu.Error{Code: cu.ErrAssert, Cause: cu.ErrNotReady})))
}

func TestStickyCodes(t *testing.T) {
	var sticky []cu.Result
	for code := range cu.Result(1000) {
		if cu.IsSticky(&cu.Error{Code: code}) {
			sticky = append(sticky, code)
		}
	}
	assert.Equal(t, []cu.Result{226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911}, sticky)
	assert.False(t, cu.IsSticky(nil))
}

func TestUnimplementedMethodsSaySo(t *testing.T) {
	var s cu.Stream = cu.UnimplementedStream{}
	err := s.MemOps(cu.Barrier(cu.BarrierGPU))
	require.ErrorIs(t, err, cu.ErrNotSupported)
	require.ErrorContains(t, err, "MemOps")
}

func TestAnErrorGivesItsReasonOnce(t *testing.T) {
	cause, inner := errors.New("no PTX"), &cu.Error{Code: cu.ErrInvalidValue, Detail: "too long"}
	for want, err := range map[string]*cu.Error{
		"no PTX: only cubins":  {Cause: cause, Detail: "only cubins"},
		"the image has no PTX": {Cause: cause, Detail: "the image has no PTX"},
		"no PTX":               {Cause: cause},
		"copy 2: too long":     {Cause: inner, Detail: "copy 2: too long"},
	} {
		err.Code = cu.ErrInvalidValue
		assert.Equal(t, "CUDA_ERROR_INVALID_VALUE: "+want, err.Error())
		assert.ErrorIs(t, err, err.Cause)
	}
}
