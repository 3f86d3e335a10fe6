// The comments name lines for coverage_test.go.
#include <cuda_fp16.h>

__device__ __forceinline__ void mark(int *out, int v) {
    if (v == 7)
        atomicAdd(out, 70); // inner rare
    atomicAdd(out, 1); // inner always
}

__device__ __forceinline__ void markTwice(int *out, int v) {
    mark(out, v); // middle
}

__device__ __noinline__ void apart(int *out) {
    atomicAdd(out, 5); // apart
}

extern "C" __global__ void walk(int *out, int n) { // walk
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return; // early
    markTwice(out, i); // call
    if (n > 100)
        apart(out); // call apart
#pragma unroll 1
    for (int k = 0; k < n; k++) {
        if (k == 3)
            break;
        atomicAdd(out + 1, k); // loop
    }
}

template <class T> __global__ void idle(T *x) { // idle
    *x = __float2half(3 * __half2float(*x)); // idle body
}
template __global__ void idle<__half>(__half *);
