package cxx

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNames(t *testing.T) {
	for symbol, want := range map[string][]string{
		"plain":                        {},
		"_Zbroken":                     {},
		"_Z5scalePfi":                  {"scale(float*, int)", "scale"},
		"_ZN2nn4gemmIfLi4EEEvPKT_":     {"nn::gemm<float, 4>(float const*)", "nn::gemm<float, 4>", "nn::gemm", "gemm"},
		"_ZN12_GLOBAL__N_14fillEPi":    {"fill(int*)", "fill"},
		"_ZN16_INTERNAL_1_a_cu1fEv":    {"f()", "f"},
		"_ZZ7reverseE4tile":            {"reverse::tile", "tile"},
		"_ZZ7reverseIfEvPT_E4tile_0":   {"reverse<float>(float*)::tile", "reverse(float*)::tile", "tile"},
		"_Z4stepPf.constprop.0.isra.0": {"step(float*)", "step"},
	} {
		assert.Equal(t, append([]string{symbol}, want...), Spellings(symbol))
		assert.Equal(t, append(want, symbol)[0], Signature(symbol))
	}
}

func TestALongNameLosesItsArguments(t *testing.T) {
	long := fmt.Sprint(longest, strings.Repeat("T", longest))
	assert.Equal(t, "k<int>", Signature("_Z1kIiEv"+long))
	assert.Equal(t, "k", Signature("_Z1kI"+long+"Evi"))
}

func TestForeign(t *testing.T) {
	for _, file := range []string{
		"/usr/local/cuda/bin/../targets/x86_64-linux/include/cuda_runtime.h", "/opt/cuda-12.4/include/cub/block/block_scan.cuh", "cuda_fp16.hpp",
		`C:\Program Files\NVIDIA GPU Computing Toolkit\CUDA\v13.0\include\crt\mma.hpp`, "/usr/include/c++/12/thread", "sm_30_intrinsics.hpp",
		"/tmp/tmpxft_0000_00000000-6_k.cudafe1.stub.c", "/x/targets/x86_64-linux/include/cccl/thrust/reduce.h", "device_atomic_functions.hpp",
		"<system>/cmath",
	} {
		assert.True(t, Foreign(file), file)
	}
	for _, file := range []string{"k.cu", "/src/app/include/reduce.cuh", "/src/cuda/k.cu", "/src/cuda/include/mine.cuh", "cuda_utils.h", "/src/device_code.h"} {
		assert.False(t, Foreign(file), file)
	}
}

func TestABoundImagesOwnNamespaceIsLeftOut(t *testing.T) {
	assert.Equal(t, "twice(float)", Signature("_ZN9_INTERNAL5twiceEf"))
}
