#include <cuda_fp16.h>
#include <stdio.h>

struct Range {
    float low, high;
};

__global__ void clamp(__half *out, const float *in, int n, Range range) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    if (isnan(in[i]))
        printf("element %d is not a number\n", i);
    out[i] = fminf(fmaxf(in[i], range.low), range.high);
}
