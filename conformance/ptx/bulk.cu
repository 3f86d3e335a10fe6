// Asynchronous copies between memories and blocks. Each kernel runs as 2 blocks of 128 threads, and in holds 1, 2, 3...
// Made by "ARCH=90a VERSION=8.3 scripts/ptx.sh".
#include "../../internal/hopper/hopper.h"

#define KERNEL(name) extern "C" __global__ void __cluster_dims__(2) name(unsigned *out, const unsigned *in, TensorMap *maps)
#define B blockIdx.x
#define BEGIN(count)                               \
    __shared__ alignas(128) unsigned tile[256];    \
    __shared__ u64 bar;                            \
    tile[T] = tile[128 + T] = 1000 * (B + 1) + T;  \
    if (T == 0) INIT(&bar, count);                 \
    PROXY_FENCE();                                 \
    CLUSTER_SYNC()
#define END()                  \
    WAIT(&bar, 0);             \
    out[128 * B + T] = tile[T]; \
    CLUSTER_SYNC()

KERNEL(load) {
    BEGIN(1);
    if (T == 0) EXPECT(&bar, 512);
    if (T < 4) {
        PTX("cp.async.bulk.prefetch.L2.global [%0], 128;", "l"(in));
        LOAD(&tile[32 * T], &in[32 * (3 - T)], 128, &bar);
    }
    END();
}

// Each block fetches a half for both.
KERNEL(multicast) {
    BEGIN(1);
    if (T == 0) {
        EXPECT(&bar, 512);
        PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], 256, [%2], %3;",
            "r"(SHARED(&tile[64 * B])), "l"(&in[64 * B]), "r"(SHARED(&bar)), "h"((unsigned short)3));
    }
    END();
}

KERNEL(between) {
    BEGIN(1);
    if (T == 0) {
        EXPECT(&bar, 512);
        PTX("cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [%0], [%1], 512, [%2];",
            "r"(REMOTE(tile, 1 - B)), "r"(SHARED(&tile[128])), "r"(REMOTE(&bar, 1 - B)));
    }
    END();
}

KERNEL(reduce_between) {
    BEGIN(1);
    if (T == 0) {
        EXPECT(&bar, 512);
        PTX("cp.reduce.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes.add.u32 [%0], [%1], 512, [%2];",
            "r"(REMOTE(tile, 1 - B)), "r"(SHARED(&tile[128])), "r"(REMOTE(&bar, 1 - B)));
    }
    END();
}

// A store's source is reused as soon as it has been read, and its destination is loaded once it has been written.
KERNEL(groups) {
    BEGIN(1);
    if (T == 0) {
        STORE(&out[128 * B], tile, 256);
        COMMIT_STORES();
        COMMIT_STORES();
        AWAIT_READS(1);
        tile[0] = 0;
        AWAIT_STORES(0);
        for (int i = 0; i < 64; i++) out[128 * B + 64 + i] = out[128 * B + i] + 64;
    }
}

KERNEL(reduce) {
    BEGIN(1);
    if (T < 2) {
        PTX("cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%0], [%1], 512;", "l"(&out[128 * T]), "r"(SHARED(tile)));
        COMMIT_STORES();
        AWAIT_READS(0);
    }
}

KERNEL(store_async) {
    BEGIN(1);
    if (T == 0) EXPECT(&bar, 512);
    if (T < 64) PTX("st.async.shared::cluster.mbarrier::complete_tx::bytes.u32 [%0], %1, [%2];", "r"(REMOTE(&tile[T], 1 - B)), "r"(T + B), "r"(REMOTE(&bar, 1 - B)));
    else if (T % 4 == 0)
        PTX("st.async.shared::cluster.mbarrier::complete_tx::bytes.v4.u32 [%0], {%1, %2, %3, %4}, [%5];",
            "r"(REMOTE(&tile[T], 1 - B)), "r"(T + B), "r"(T + B + 1), "r"(T + B + 2), "r"(T + B + 3), "r"(REMOTE(&bar, 1 - B)));
    END();
}

KERNEL(reduce_async) {
    BEGIN(1);
    if (T == 0) EXPECT(&bar, 512);
    PTX("red.async.relaxed.cluster.shared::cluster.mbarrier::complete_tx::bytes.add.u32 [%0], %1, [%2];",
        "r"(REMOTE(&tile[T / 2], 1 - B)), "r"(T), "r"(REMOTE(&bar, 1 - B)));
    END();
}

// Half of the threads count their arrival in advance, and half add it.
KERNEL(arrive) {
    BEGIN(128);
    PTX("cp.async.ca.shared.global [%0], [%1], 4;", "r"(SHARED(&tile[127 - T])), "l"(&in[T]));
    if (T < 64) {
        PTX("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];", "r"(SHARED(&bar)));
    } else {
        PTX("cp.async.mbarrier.arrive.shared.b64 [%0];", "r"(SHARED(&bar)));
        ARRIVE(&bar);
    }
    END();
}

// The maps come for 4 x 4 boxes of out. Block 0 changes its own in place and block 1 in shared
// memory, to a box of 16 x 8 in 12 x 6 of in, whose rows are 20 elements apart.
#define REPLACE(space, kind, at)                                                                   \
    PTX("tensormap.replace.tile.global_address." space ".b1024.b64 [%0], %1;", kind(at), "l"(in)); \
    PTX("tensormap.replace.tile.box_dim." space ".b1024.b32 [%0], 0, 16;", kind(at));              \
    PTX("tensormap.replace.tile.box_dim." space ".b1024.b32 [%0], 1, 8;", kind(at));               \
    PTX("tensormap.replace.tile.global_dim." space ".b1024.b32 [%0], 0, 12;", kind(at));           \
    PTX("tensormap.replace.tile.global_dim." space ".b1024.b32 [%0], 1, 6;", kind(at));            \
    PTX("tensormap.replace.tile.global_stride." space ".b1024.b64 [%0], 0, 80;", kind(at))

KERNEL(replace) {
    __shared__ alignas(128) TensorMap copy;
    BEGIN(1);
    if (T < 32 && B == 1) {
        ((unsigned *)&copy)[T] = ((unsigned *)&maps[1])[T];
        __syncwarp();
        if (T == 0) { REPLACE("shared::cta", "r", SHARED(&copy)); }
        __syncwarp();
        PTX("tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned [%0], [%1], 128;", "l"(&maps[1]), "r"(SHARED(&copy)));
    } else if (T == 0) {
        REPLACE("global", "l", maps);
        PTX("fence.proxy.tensormap::generic.release.gpu;");
    }
    if (T == 0) {
        PTX("fence.proxy.tensormap::generic.acquire.gpu [%0], 128;", "l"(&maps[B]));
        PTX("prefetch.tensormap [%0];", "l"(&maps[B]));
        PTX("cp.async.bulk.prefetch.tensor.2d.L2.global [%0, {%1, %1}];", "l"(&maps[B]), "r"(0));
        EXPECT(&bar, 512);
        LOAD_BOX(tile, &maps[B], 0, 0, &bar);
    }
    END();
}
