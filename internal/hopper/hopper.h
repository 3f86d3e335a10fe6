// Hopper's asynchronous instructions. They are macros, so that line information names their user.
#define PTX(text, ...) asm volatile(text :: __VA_ARGS__ : "memory")
#define SHARED(p) unsigned(__cvta_generic_to_shared(p))
#define T threadIdx.x

struct alignas(64) TensorMap { char bytes[128]; };
typedef unsigned long long u64;

#define INIT(bar, count) PTX("mbarrier.init.shared::cta.b64 [%0], %1;", "r"(SHARED(bar)), "r"(count))
#define ARRIVE(bar) PTX("mbarrier.arrive.shared::cta.b64 _, [%0];", "r"(SHARED(bar)))
#define EXPECT(bar, bytes) PTX("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;", "r"(SHARED(bar)), "r"(unsigned(bytes)))
#define WAIT(bar, parity) PTX("{ .reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again; }", "r"(SHARED(bar)), "r"(unsigned(parity)))
#define PROXY_FENCE() PTX("fence.proxy.async;")
#define CLUSTER_SYNC() PTX("barrier.cluster.arrive; barrier.cluster.wait;")

#define LOAD(to, from, bytes, bar) PTX("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];", \
    "r"(SHARED(to)), "l"(from), "r"(unsigned(bytes)), "r"(SHARED(bar)))
#define LOAD_BOX(to, map, x, y, bar) PTX("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];", \
    "r"(SHARED(to)), "l"(map), "r"(x), "r"(y), "r"(SHARED(bar)))
#define STORE(to, from, bytes) PTX("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;", "l"(to), "r"(SHARED(from)), "r"(unsigned(bytes)))
#define COMMIT_STORES() PTX("cp.async.bulk.commit_group;")
#define AWAIT_READS(but) PTX("cp.async.bulk.wait_group.read " #but ";")
#define AWAIT_STORES(but) PTX("cp.async.bulk.wait_group " #but ";")

#define FENCE_PRODUCTS() PTX("wgmma.fence.sync.aligned;")
#define COMMIT_PRODUCTS() PTX("wgmma.commit_group.sync.aligned;")
#define AWAIT_PRODUCTS(but) PTX("wgmma.wait_group.sync.aligned " #but ";")

// A matrix descriptor. The swizzle is 0 for none and 1 for 128 bytes.
#define DESCRIBE(p, leading, stride, swizzle) ((SHARED(p) & 0x3ffff) >> 4 | u64(leading) >> 4 << 16 | u64(stride) >> 4 << 32 | u64(swizzle) << 62)

// The address that something in shared memory has in the block with a rank.
#define REMOTE(p, rank) ({ unsigned at; asm("mapa.shared::cluster.u32 %0, %1, %2;" : "=r"(at) : "r"(SHARED(p)), "r"(unsigned(rank))); at; })
