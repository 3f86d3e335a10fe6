package everyday

import _ "embed"

//go:embed unseen.ptx
var unseenPTX []byte

// Unseen returns the kernels that were written once the tuning was over.
func Unseen() Set {
	const n, few = 1 << 19, 1 << 15
	return Set{unseenPTX, []Kernel{
		approximate("groupnorm", "a block to a group", shape{1024, dim(192), dim(256)}, 192*4096, floats(192*4096), floats(32), floats(32)),
		approximate("nesterov", "an optimiser, in vectors", line(n/4), 2*n, floats(n), floats(n), floats(n)),
		approximate("dropout", "Philox", line(2*few), 8*few, floats(8*few), floats(8*few), words(2)),
		approximate("depthwise", "padded windows", shape{40, dim(400), dim(256)}, 64*40*40, floats(64*40*40), floats(9*64), floats(64)),
		approximate("embedding_grad", "atomics on rows", shape{384, dim(4096), dim(128)}, 384*1000, floats(384*4096), below(4096, 1000)),
		exact("conv_int8", "quantised dot products", shape{1024, dim(128), dim(32, 8)}, 32*1024, words(8*1026), words(32*24), below(32, 10000)),
		approximate("scores_wmma", "tensor cores, by heads", shape{64, dim(4), dim(128)}, 4*64*64, halves(4*64*64), halves(4*64*64)),
		approximate("decode_attention", "a running softmax", shape{320, dim(16), dim(128)}, 16*128, floats(16*128), halves(16*320*128), halves(16*320*128)),
		approximate("split_heads", "a permutation", shape{768, dim(3 * 768), dim(256)}, 768*2304, floats(768*2304), floats(2304)),
		approximate("gemv", "a vector in shared memory", shape{1280, dim(10), dim(128)}, 1280, floats(1280*1280), floats(1280), floats(1280)),
		approximate("cholesky", "a block to a matrix", shape{1024, dim(1024), dim(16, 16)}, 256*1024, floats(256*1024)),
		approximate("thomas", "a thread to a system", line(6000), 32*6000, floats(32*6000), nearOne(32*6000), floats(32*6000)),
		approximate("distances", "shared tiles", square(192), 192*192, floats(192*64), floats(192*64)),
		approximate("gaussian", "rows with halos", shape{512, dim(4, 512), dim(128)}, 512*512, floats(512*512)),
		textured(approximate("undistort", "texture", square(512), 512*512, nearOne(512*512))),
		exact("stereo", "differences of bytes", square(112), 112*112, words(112*28), words(112*28)),
		exact("blend", "packed pixels", square(640), 4*640*640, words(640*640), words(640*640)),
		approximate("biquad", "a thread to a channel", shape{1536, dim(12), dim(128)}, 512*1536, words(256*1536), nearOne(1536)),
		approximate("haar", "levels in shared memory", shape{2 * n, dim(n / 256), dim(256)}, 2*n, floats(2*n)),
		approximate("advect", "gathers, in blocks of 8 by 8 by 4", shape{56, dim(7, 7, 14), dim(8, 8, 4)}, 56*56*56, floats(56*56*56), floats(3*56*56*56)),
		exact("ising", "bytes, with wrapped edges", square(384), 384*384, spins(384*384), spins(384*384), floats(384*384)),
		approximate("deposit", "scattered float atomics", line(n), 128*128, floats(2*n), floats(n)),
		approximate("raymarch", "divergent loop", square(96), 96*96),
		approximate("potential", "blocks of 4 by 4 by 4", shape{20, dim(5, 5, 5), dim(4, 4, 4)}, 20*20*20, floats(4*32)),
		exact("bfs", "uneven rows, with early exits", line(2*few), 8*few, rising(2*few+1, 16), below(32*few, 2*few), below(2*few, 12)),
		exact("find_roots", "chains of pointers", line(2*few), 8*few, forest(2*few)),
		approximate("coo_spmv", "segmented sums by shuffles", line(n), few, sorted(n, few), below(n, few), floats(n+few)),
		exact("radix_sort", "votes and barriers", line(n), 4*n, words(n)),
		exact("blelloch", "a scan in shared memory", shape{4 * n, dim(4 * n / 512), dim(256)}, 16*n, below(4*n, 1000)),
		exact("argsort", "ranks by counting", shape{2 * few, dim(few / 32), dim(64)}, 8*few, floats(2*few)),
		exact("base64", "a table of bytes", line(n), 4*n, words(3*n/4)),
		exact("hash_strings", "strings of uneven length", line(2*few), 16*few, rising(2*few+1, 32), prose(64*few)),
		exact("count_words", "votes", shape{2 * n, dim(128), dim(256)}, 8, prose(2*n)),
		exact("hash_join", "linear probing", line(4*few), 16*few, hashTable(few, 2*few), below(4*few, 2*few)),
		exact("group_by", "64-bit atomics in shared memory", shape{n, dim(64), dim(256)}, 8*128, below(n, 64), below(n, 365), words(n)),
		exact("crosstab", "a search and `atomicInc`", line(n/2), 4*64*100, below(n/2, 3200), below(n/2, 100), rising(64, 100)),
		approximate("rolling_mean", "windows with nulls", line(4*few), 4*few, doubles(4*few), words(few/8)),
		approximate("implied_volatility", "divergent loop of library math", line(few/4), few/4, nearOne(few/4), nearOne(few/4), nearOne(few/4)),
		approximate("bonds", "uneven loops of doubles", line(few/4), few/2, doubles(few/4), below(few/4, 60), doubles(31)),
	}}
}
