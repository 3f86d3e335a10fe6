// One kernel for each kind of parameter. Each stores what it was given, for a test to read back.
#include <cuComplex.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <stdint.h>

#include "shapes.cuh"

__constant__ float weights[4];
__device__ Particle first_particle;

extern "C" __global__ void saxpy(int n, float a, const float *__restrict__ x, float *y) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i] * weights[i % 4];
}

__global__ void scalars(double *out, bool flag, signed char tiny, unsigned short small, int64_t big, size_t len, double real, Mode mode) {
    double all[] = {double(flag), double(tiny), double(small), double(big), double(len), real, double(int(mode))};
    for (int i = 0; i < 7; i++) out[i] = all[i];
}

__global__ void halves(float *out, __half h, __nv_bfloat16 b, const __half2 *pairs, float4 v) {
    out[0] = h, out[1] = b, out[2] = pairs->y, out[3] = v.w;
}

__global__ void move_particle(Particle *out, char, Particle p) {
    p.position.x += p.mass + float(p.charge) + p.grid[1][2] + p.id;
    *out = first_particle = p;
}

__global__ void awkward(int *out, Packed packed, Either either, Flags flags, Empty, Tagged<short> tagged) {
    out[0] = packed.value, out[1] = either.whole, out[2] = flags.after, out[3] = tagged.value;
}

// Its parameters have the names of Go's keywords, and of what the generated code uses.
__global__ void close(int *type, int func, int s, int config, int m, int cu, int int32) { *type = func + s + config + m + cu + int32; }

__global__ void pointers(int *out, const void *any, float **rows, const int *optional, Node *list, cudaTextureObject_t texture) {
    *out = optional ? *optional : -1;
}

struct Cell { struct { int row, column; }; union { int whole; float real; }; const int &step; };

__global__ void references(int &out, const Cell &cell, int Particle::*) { out = cell.column + cell.whole + cell.step; }

__global__ void complexes(cuDoubleComplex *out, cuComplex z, float2 pair) { *out = make_cuDoubleComplex(z.y, pair.x); }

template <class T, int N> __global__ void fill(T *out, T value) { out[threadIdx.x] = value * N; }
template __global__ void fill<float, 2>(float *, float);
template __global__ void fill<unsigned, 3>(unsigned *, unsigned);

template <class... T> __global__ void sum(int *out, T... terms) { *out = (terms + ...); }
template __global__ void sum<int, short>(int *, int, short);

__global__ void twice(int *x, int n) { x[n] *= 2; }
__global__ void twice(float *x, int n) { x[n] *= 2; }

namespace left { __global__ void side(int *out) { *out = 1; } }
namespace right { __global__ void side(int *out) { *out = 2; } }
namespace { __global__ void hidden(int *out) { *out = 3; } }
void keep() { hidden<<<1, 1>>>(nullptr); }
