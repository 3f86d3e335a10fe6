// Bulk copies and wgmma. Each kernel is correct unless bad is set. It runs as 2 blocks of
// 128 threads. Both buffers have 1024 words, and maps has two of 16 x 8 boxes of in.
#include "../../../../internal/hopper/hopper.h"

#define KERNEL(name, ...) extern "C" __global__ void __VA_ARGS__ name(int *out, int *in, TensorMap *maps, bool bad)
#define B blockIdx.x
#define I (128 * B + T)
#define BEGIN(count)                        \
    __shared__ alignas(128) int tile[512];  \
    __shared__ u64 full, empty;             \
    if (T == 0) INIT(&full, count);         \
    if (T == 0) INIT(&empty, 1);            \
    __syncthreads()
// The tile serves as A, and its first rows as B.
#define MULTIPLY(d) asm volatile("wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%0, %1, %2, %3}, %4, %4, 1;" \
    : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w) : "l"(DESCRIBE(tile, 128, 256, 0)) : "memory")
#define FINISH(d) asm volatile("wgmma.wait_group.sync.aligned 0;" : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w) :: "memory")

// A tile that is read before its phase ends.
KERNEL(tileReadBeforeItsPhaseEnds) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 512);
    if (T == 0) LOAD_BOX(tile, &maps[B], 0, 0, &full);
    if (bad) __syncthreads();
    else WAIT(&full, 0);
    out[I] = tile[T];
    WAIT(&full, 0);
}
KERNEL(waitForTheWrongParity) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 2048);
    if (T == 0) LOAD(tile, in, 2048, &full);
    __syncthreads();
    WAIT(&full, bad);
    int4 d = {};
    FENCE_PRODUCTS();
    MULTIPLY(d);
    COMMIT_PRODUCTS();
    FINISH(d);
    out[I] = d.x;
}
KERNEL(consumerKeepsItsParity) {
    BEGIN(1);
#pragma unroll 1
    for (int step = 0; T == 0 && step < 2; step++) {
        WAIT(&empty, 1 - step);
        EXPECT(&full, 512);
        LOAD(tile, in + 128 * step, 512, &full);
    }
#pragma unroll 1
    for (int step = 0; T == 32 && step < 2; step++) {
        WAIT(&full, bad ? 0 : step);
        out[I] += tile[step];
        ARRIVE(&empty);
    }
}
KERNEL(oneThreadWaitsForTheTile) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 512);
    if (T == 0) LOAD(tile, in, 512, &full);
    __syncthreads();
    if (T == 0) WAIT(&full, 0);
    if (!bad) __syncthreads();
    out[I] = tile[T];
}
KERNEL(copyReadBeforeItsArrival) {
    BEGIN(128);
    PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(SHARED(&tile[T])), "l"(&in[T]));
    PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(SHARED(&full)));
    if (bad) __syncthreads();
    else WAIT(&full, 0);
    out[I] = tile[127 - T];
}
KERNEL(remoteStoreReadBeforeItsPhaseEnds, __cluster_dims__(2)) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 512);
    CLUSTER_SYNC();
    PTX("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];", "r"(REMOTE(&tile[T], 1 - B)), "r"(T), "r"(REMOTE(&full, 1 - B)));
    CLUSTER_SYNC();
    if (!bad) WAIT(&full, 0);
    out[I] = tile[T];
}

// A stage that is overwritten while it is read.
KERNEL(stageReleasedUnderAWgmma) {
    BEGIN(1);
    int4 d = {};
    for (int step = 0; step < 2; step++) {
        if (T == 0) {
            WAIT(&empty, 1 - step);
            EXPECT(&full, 2048);
            LOAD(tile, in + 512 * step, 2048, &full);
        }
        WAIT(&full, step);
        FENCE_PRODUCTS();
        MULTIPLY(d);
        COMMIT_PRODUCTS();
        if (bad) AWAIT_PRODUCTS(1);
        else AWAIT_PRODUCTS(0);
        if (T == 0) ARRIVE(&empty);
    }
    FINISH(d);
    out[I] = d.x;
}
KERNEL(stageOverwrittenUnderAStore) {
    BEGIN(1);
    for (int step = 0; step < 2; step++) {
        tile[T] = T + step;
        PROXY_FENCE();
        __syncthreads();
        if (T == 0) {
            STORE(&out[256 * B + 128 * step], tile, 512);
            COMMIT_STORES();
            if (bad) AWAIT_READS(1);
            else AWAIT_READS(0);
        }
        __syncthreads();
    }
    AWAIT_READS(0);
}
KERNEL(stageLoadedUnderItsReaders) {
    BEGIN(1);
    for (int step = 0; step < 2; step++) {
        if (T == 0) EXPECT(&full, 512);
        if (T == 0) LOAD(tile, in + 128 * step, 512, &full);
        WAIT(&full, step);
        PTX("bar.sync 1, 128;");
        out[I] += tile[T];
        if (!bad) __syncthreads();
    }
}
KERNEL(sourceOverwrittenUnderALoad) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 512);
    if (T == 0) LOAD(tile, &in[128 * B], 512, &full);
    __syncthreads();
    if (!bad) WAIT(&full, 0);
    in[I] = T;
    WAIT(&full, 0);
    out[I] = tile[T];
}
KERNEL(storeReadBeforeItIsWritten) {
    BEGIN(1);
    tile[T] = T;
    PROXY_FENCE();
    __syncthreads();
    if (T == 0) {
        STORE(&in[128 * B], tile, 512);
        COMMIT_STORES();
        if (bad) AWAIT_READS(0);
        else AWAIT_STORES(0);
    }
    __syncthreads();
    out[I] = in[I];
}

// An accumulator that is touched before its wait.
KERNEL(accumulatorReadBeforeItsWait) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 2048);
    if (T == 0) LOAD(tile, in, 2048, &full);
    WAIT(&full, 0);
    int4 d = {};
    FENCE_PRODUCTS();
    MULTIPLY(d);
    COMMIT_PRODUCTS();
    if (!bad) FINISH(d);
    out[I] = d.x + d.y;
    FINISH(d);
}
KERNEL(accumulatorClearedBeforeItsWait) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 2048);
    if (T == 0) LOAD(tile, in, 2048, &full);
    WAIT(&full, 0);
    int4 d = {};
    FENCE_PRODUCTS();
    asm volatile("{ .reg .pred p; setp.ne.u32 p, %5, 0;\n"
        "wgmma.mma_async.sync.aligned.m64n8k32.s32.u8.u8 {%0, %1, %2, %3}, %4, %4, 1;\n"
        "wgmma.commit_group.sync.aligned;\n @!p wgmma.wait_group.sync.aligned 0;\n mov.b32 %1, 0;\n wgmma.wait_group.sync.aligned 0; }"
        : "+r"(d.x), "+r"(d.y), "+r"(d.z), "+r"(d.w) : "l"(DESCRIBE(tile, 128, 256, 0)), "r"(int(bad)) : "memory");
    out[I] = d.x + d.y;
}
KERNEL(wgmmaNeverCommitted) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, 2048);
    if (T == 0) LOAD(tile, in, 2048, &full);
    WAIT(&full, 0);
    int4 d = {};
    FENCE_PRODUCTS();
    MULTIPLY(d);
    if (!bad) COMMIT_PRODUCTS();
    FINISH(d);
    out[I] = d.x;
}

// Missing proxy fences.
KERNEL(storeWithNoProxyFence) {
    BEGIN(1);
    tile[T] = T;
    if (!bad) PROXY_FENCE();
    __syncthreads();
    if (T == 0) STORE(&out[128 * B], tile, 512);
    COMMIT_STORES();
    AWAIT_STORES(0);
}
KERNEL(proxyFenceOfOneThreadBeforeTheBarrier) {
    BEGIN(1);
    ((int4 *)tile)[T] = make_int4(T, 1, 2, 3);
    if (bad && T == 0) PROXY_FENCE();
    __syncthreads();
    if (!bad) PROXY_FENCE();
    int4 d = {};
    FENCE_PRODUCTS();
    MULTIPLY(d);
    COMMIT_PRODUCTS();
    FINISH(d);
    out[I] = d.x;
}
KERNEL(loadWithAProxyFenceForOtherMemory) {
    BEGIN(1);
    in[I] = T;
    if (bad) PTX("fence.proxy.async.shared::cta;");
    else PTX("fence.proxy.async.global;");
    __syncthreads();
    if (T == 0) EXPECT(&full, 512);
    if (T == 0) LOAD(tile, &in[128 * B], 512, &full);
    WAIT(&full, 0);
    out[I] = tile[T];
}
KERNEL(mapUsedWithNoFence) {
    BEGIN(1);
    if (T == 0) {
        PTX("tensormap.replace.tile.global_address.global.b1024.b64 [%0], %1;", "l"(&maps[B]), "l"(in + 128));
        PTX("fence.proxy.tensormap::generic.release.gpu;");
        if (!bad) PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(&maps[B]));
        EXPECT(&full, 512);
        LOAD_BOX(tile, &maps[B], 0, 0, &full);
    }
    WAIT(&full, 0);
    out[I] = tile[T];
}

// Wrong counts of bytes.
KERNEL(tooFewBytesExpected) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, bad ? 256 : 512); // half of the box is outside the tensor
    if (T == 0) LOAD_BOX(tile, &maps[B], -8, 0, &full);
    WAIT(&full, 0);
    out[I] = tile[T];
}
KERNEL(tooManyBytesExpected) {
    BEGIN(1);
    if (T == 0) EXPECT(&full, bad ? 2048 : 512);
    if (T == 0) LOAD(tile, in, 512, &full);
    WAIT(&full, 0);
    out[I] = tile[T];
}

// A block that exits too soon.
KERNEL(exitUnderARemoteLoad, __cluster_dims__(2)) {
    BEGIN(1);
    tile[T] = T;
    CLUSTER_SYNC();
    int theirs;
    asm volatile("ld.shared::cluster.u32 %0, [%1];" : "=r"(theirs) : "r"(REMOTE(&tile[T], 1 - B)) : "memory");
    out[I] = theirs;
    if (!bad) CLUSTER_SYNC();
}
KERNEL(exitUnderItsOwnCopy, __cluster_dims__(2)) {
    BEGIN(1);
    tile[T] = T;
    PROXY_FENCE();
    CLUSTER_SYNC();
    if (B == 0 && T == 0)
        PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];", "r"(REMOTE(tile, 1)), "r"(SHARED(tile)), "r"(REMOTE(&full, 1)));
    if (B == 1) {
        if (T == 0) EXPECT(&full, 512);
        WAIT(&full, 0);
        out[I] = tile[T];
    }
    if (!bad) CLUSTER_SYNC();
}
