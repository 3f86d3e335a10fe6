// Kernels for the kind nan. Compile with scripts/ptx.sh.
#include <math.h>

#define KERNEL extern "C" __global__ void

KERNEL softmax(float *x, int n, bool subtractMax) {
    __shared__ float s[256];
    int i = threadIdx.x;
    float score = i < n ? x[i] : -INFINITY, top = -INFINITY, sum = 0;
    s[i] = score;
    __syncthreads();
#pragma unroll 1
    for (int j = 0; j < n; j++) top = fmaxf(top, s[j]);
    if (!subtractMax) top = 0;
#pragma unroll 1
    for (int j = 0; j < blockDim.x; j++) sum += expf(s[j] - top);
    x[i] = expf(score - top) / sum;
}
