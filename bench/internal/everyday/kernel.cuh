#include <cuda_fp16.h>
#include <mma.h>
#include <stdint.h>

// Every kernel takes three inputs, an output and a size.
#define KERNEL extern "C" __global__ void
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
#define COLUMN INDEX
#define ROW (blockIdx.y * blockDim.y + threadIdx.y)

__device__ inline float warp_sum(float x) {
  for (int d = 16; d > 0; d /= 2) x += __shfl_xor_sync(~0u, x, d);
  return x;
}
