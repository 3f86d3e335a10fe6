package everyday

import _ "embed"

//go:embed unseen.ptx
var unseenPTX []byte

// Unseen returns the kernels that were written once the tuning was over.
func Unseen() Set {
	const n, few = 1 << 19, 1 << 15
	return Set{unseenPTX, []Kernel{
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
