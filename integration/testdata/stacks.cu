// A race between two launches. stacks_test.go knows these lines by their numbers.

namespace nn {
template <class T> __global__ void put(T *to) { *to = 1; }

__attribute__((noinline)) void step(float *to, cudaStream_t stream) {
    put<<<1, 1, 0, stream>>>(to);
    if (cudaGetLastError()) abort();
}
}

int main() {
    float *x;
    cudaStream_t a, b;
    cudaMalloc(&x, sizeof *x);
    cudaStreamCreate(&a);
    cudaStreamCreate(&b);
    nn::step(x, a);
    nn::step(x, b);
    return cudaDeviceSynchronize();
}
