package everyday

import _ "embed"

//go:embed tuned.ptx
var tunedPTX []byte

// Tuned returns the kernels that the engine was tuned with.
func Tuned() Set {
	const n, few = 1 << 19, 1 << 15
	return Set{tunedPTX, []Kernel{
		approximate("spmv", "rows of uneven length", line(few), few, rising(few+1, 32), below(32*few, few), floats(33*few)),
		exact("gather", "random reads", line(n), 4*n, floats(2*n), below(n, 2*n)),
		approximate("scatter_add", "float atomics", line(n), few, floats(n), below(n, few)),
		exact("count_keys", "`atomicInc`", shape{n, dim(64), dim(256)}, 4*4096, below(n, 4096)),
		exact("sum_by_key", "64-bit atomics", line(n), 8*4096, below(n, 4096), words(n)),
		approximate("heat3d", "blocks of 8 by 8 by 4", shape{80, dim(10, 10, 20), dim(8, 8, 4)}, 80*80*80, floats(80*80*80)),
		exact("gcd", "divergent loop", line(few), 4*few, words(few), words(few)),
		exact("search", "binary search", line(few), 4*few, rising(few, 64), below(few, 32*few)),
		approximate("matvec_q4", "quantised dot products", shape{2048, dim(512), dim(32, 4)}, 2048, words(2048*256), halves(2048*64), words(512)),
		approximate("gemm_wmma", "tensor cores", shape{128, dim(2, 4), dim(128, 2)}, 128*128, halves(128*128), halves(128*128)),
		textured(approximate("bilinear", "texture", square(256), 256*256, floats(256*256))),
		exact("transpose", "shared tiles", shape{800, dim(25, 25), dim(32, 8)}, 4*800*800, floats(800*800)),
		approximate("softmax", "a warp to a row", shape{500, dim(125), dim(128)}, 500*500, floats(500*500)),
		approximate("rmsnorm", "a block to a row", shape{2048, dim(256), dim(256)}, 256*2048, floats(256*2048), floats(2048)),
		exact("scan", "shuffles and vectors", shape{n, dim(n / 1024), dim(256)}, 4*n, words(n)),
		exact("bitonic", "sort in shared memory", line(few/2), 2*few, words(few/2)),
		approximate("blur", "bytes, with clamped edges", square(256), 256*256, words(256*64), floats(25)),
		approximate("nbody", "broadcasts", shape{768, dim(6), dim(128)}, 3*768, floats(4*768)),
		approximate("nearest", "arrays of structs", line(few), few, floats(8*few), floats(128)),
		exact("hash64", "64-bit products", line(n/2), 4*n, words(n)),
		approximate("sgemm", "register tiles", shape{192, dim(3, 3), dim(256)}, 192*192, floats(192*192), floats(192*192)),
		exact("grey", "packed pixels", line(n), n, words(3*n/4)),
		exact("maxpool", "indexes by division", shape{300, dim(704), dim(256)}, 4*8*150*150, floats(8*300*300)),
		exact("median", "local arrays", line(few/2), 2*few, words(few/2+8)),
		approximate("gelu", "library math", line(128*768), 128*768, floats(128*768), floats(768)),
		approximate("adam", "updates in place", shape{n / 2, dim(128), dim(256)}, n/2, floats(n/2), floats(n)),
		exact("embedding", "rows by index", shape{1024, dim(1024), dim(128)}, 4*384*1024, floats(384*4096), below(1024, 4096)),
		approximate("rope", "sines of pairs", shape{512, dim(512), dim(64, 4)}, 512*512, floats(512*512)),
		exact("life", "bytes, with wrapped edges", square(400), 400*400, words(400*100)),
		approximate("sobel", "tiles with halos", square(400), 400*400, floats(400*400)),
		approximate("column_means", "doubles", line(700), 700, doubles(700*700)),
		exact("argmax", "a tree in shared memory", shape{2000, dim(256), dim(128)}, 4*256, floats(256*2000)),
		exact("monte_carlo", "integer loop", line(few/2), 2*few, words(few/2)),
		exact("relax", "`atomicMax` on a graph", line(4*few), 16*few, below(4*few, 1000), below(16*few, 4*few), below(16*few, 100)),
		exact("crc32", "a table in shared memory", line(few), 4*few, words(8*few), words(256)),
		approximate("spheres", "branches in a loop", square(256), 256*256, floats(64)),
		exact("quantize", "shuffles", line(n/2), 2*n, floats(n/2)),
		approximate("conv2d", "nested loops", shape{96, dim(6, 6, 4), dim(16, 16)}, 4*96*96, floats(8*96*96), floats(4*8*9)),
		approximate("swiglu", "activation in halves", line(n/2), n/2, halves(n/2), halves(n/2)),
		approximate("batchnorm", "channels by division", line(16*32*784), 16*32*784, floats(16*32*784), floats(32), floats(32)),
		approximate("cross_entropy", "a warp to a row", shape{1000, dim(64), dim(32, 4)}, 256, floats(256*1000), below(256, 1000)),
		approximate("dot", "a tree and an atomic", shape{n, dim(64), dim(256)}, 1, floats(n), floats(n)),
		approximate("attention", "a thread to a query", shape{256, dim(4), dim(64)}, 256*16, floats(256*16), floats(256*16), floats(256*16)),
		approximate("resize", "bilinear, from memory", square(400), 400*400, floats(300*300)),
		approximate("fir", "a sliding window", line(2*few), 2*few, floats(2*few+32), floats(32)),
		approximate("wave", "a stencil of doubles", shape{512, dim(16, 64), dim(32, 8)}, 512*512, doubles(512*512), doubles(512*512)),
		approximate("particles", "structs with branches", line(2*few), 12*few, floats(12*few)),
		exact("digits", "histograms in shared memory", shape{n, dim(n / 2048), dim(256)}, 4*16*n/2048, words(n)),
		exact("hamming", "counts of bits", line(few/4), few, words(2*few), words(8*32)),
		exact("primes", "trial division", line(few), few),
		exact("edit_distance", "a row in registers", line(2048), 4*2048, words(4*2048), words(4)),
		approximate("pagerank", "a warp to a node", shape{8192, dim(1024), dim(256)}, 8192, rising(8193, 96), below(96*8192, 8192), floats(8192)),
	}}
}
