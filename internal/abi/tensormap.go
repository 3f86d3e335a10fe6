package abi

// TensorMapAlign is what the address of a CUtensorMap is a multiple of.
const TensorMapAlign = 64

// The modes of a wide im2col map.
const (
	WideW    int32 = 0 // CU_TENSOR_MAP_IM2COL_WIDE_MODE_W
	WideW128 int32 = 1 // CU_TENSOR_MAP_IM2COL_WIDE_MODE_W128
)
