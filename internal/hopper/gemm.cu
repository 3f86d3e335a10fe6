// C = A x B for f16 factors whose rows run along k. A block makes 128 x 128 of C: one thread fetches
// tiles into a ring of stages, and two warpgroups multiply them.
#include "hopper.h"

constexpr int TILE = 128, DEPTH = 64, STAGES = 3;
struct Stage { short a[TILE * DEPTH], b[TILE * DEPTH]; };

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define ACCUMULATORS SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)

extern "C" __global__ void __launch_bounds__(384, 1) gemm(const __grid_constant__ TensorMap a, const __grid_constant__ TensorMap b, float *c, int n) {
    extern __shared__ __align__(1024) Stage stages[];
    u64 *full = (u64 *)(stages + STAGES), *empty = full + STAGES;
    int top = blockIdx.y * TILE, left = blockIdx.x * TILE, steps = (n + DEPTH - 1) / DEPTH;
    if (T < STAGES) {
        INIT(&full[T], 1);
        INIT(&empty[T], 2);
    }
    __syncthreads();
    if (T < 128) {
        PTX("setmaxnreg.dec.sync.aligned.u32 40;");
        for (int step = 0; T == 0 && step < steps; step++) {
            int s = step % STAGES;
            WAIT(&empty[s], (step / STAGES + 1) % 2);
            EXPECT(&full[s], sizeof(Stage));
            LOAD_BOX(stages[s].a, &a, step * DEPTH, top, &full[s]);
            LOAD_BOX(stages[s].b, &b, step * DEPTH, left, &full[s]);
        }
        return;
    }
    PTX("setmaxnreg.inc.sync.aligned.u32 232;");
    int half = T / 128 - 1, t = T % 128;
    float d[64] = {};
#pragma unroll 1
    for (int step = 0; step < steps; step++) {
        Stage &stage = stages[step % STAGES];
        WAIT(&full[step % STAGES], step / STAGES % 2);
        FENCE_PRODUCTS();
#pragma unroll
        for (int k = 0; k < DEPTH; k += 16)
            asm volatile("wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 {"
                "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, "
                "%26, %27, %28, %29, %30, %31, %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, "
                "%50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63 "
                "}, %64, %65, 1, 1, 1, 0, 0;"
                : ACCUMULATORS : "l"(DESCRIBE(&stage.a[half * 64 * DEPTH + k], 16, 1024, 1)), "l"(DESCRIBE(&stage.b[k], 16, 1024, 1)) : "memory");
        COMMIT_PRODUCTS();
        AWAIT_PRODUCTS(1);
        if (step > 0 && t == 0) ARRIVE(&empty[(step - 1) % STAGES]);
    }
    asm volatile("wgmma.wait_group.sync.aligned 0;" : ACCUMULATORS :: "memory");
#pragma unroll
    for (int i = 0; i < 64; i += 2) {
        int row = top + half * 64 + t / 32 * 16 + t % 32 / 4 + i / 2 % 2 * 8, col = left + i / 4 * 8 + t % 4 * 2;
        if (row < n && col < n) *(float2 *)&c[row * n + col] = make_float2(d[i], d[i + 1]);
    }
}
