// The layers of a transformer block that are no matrix product. Each block of threads takes one row.
#include <cuda_fp16.h>

__global__ void embed(float *x, const unsigned char *text, const __half *tokens, const __half *positions) {
    int row = blockIdx.x, width = blockDim.x, i = threadIdx.x;
    x[row * width + i] = float(tokens[text[row] * width + i]) + float(positions[row * width + i]);
}

// A row of the next two is one warp wide.
template <class Op> __device__ float across_warp(float v, Op op) {
    for (int distance = 16; distance > 0; distance /= 2)
        v = op(v, __shfl_xor_sync(~0u, v, distance));
    return v;
}

__global__ void rms_norm(__half *out, const float *x, float epsilon) {
    int at = blockIdx.x * warpSize + threadIdx.x;
    float squares = across_warp(x[at] * x[at], [](float a, float b) { return a + b; });
    out[at] = x[at] * rsqrtf(squares / warpSize + epsilon);
}

__global__ void causal_softmax(__half *out, const float *scores) {
    int position = blockIdx.x, at = (blockIdx.y * gridDim.x + position) * warpSize + threadIdx.x;
    float score = threadIdx.x <= position ? scores[at] : -INFINITY;
    float weight = expf(score - across_warp(score, [](float a, float b) { return fmaxf(a, b); }));
    out[at] = weight / across_warp(weight, [](float a, float b) { return a + b; });
}

__global__ void gelu(__half *out, const float *x) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    out[at] = x[at] * normcdff(x[at]);
}
