package everyday

import _ "embed"

//go:embed unseen.ptx
var unseenPTX []byte

// Unseen returns the kernels that were written once the tuning was over.
func Unseen() Set {
	const n, few = 1 << 19, 1 << 15
	return Set{unseenPTX, []Kernel{
		approximate("layernorm_grad", "two sums over a block", shape{1024, dim(768), dim(256)}, 768*1024, floats(768*1024), floats(768*1024), floats(1024)),
		approximate("gemm_int8", "quantised tiles", square(128), 128*128, words(128*32), words(128*32), floats(128)),
		approximate("linear_wmma", "tensor cores, from shared memory", shape{96, dim(3, 3), dim(128)}, 96*96, halves(96*96), halves(96*96), floats(96)),
		exact("im2col", "padded copies", shape{96, dim(16 * 96 * 96 / 512), dim(512)}, 4*9*16*96*96, floats(16*96*96)),
		approximate("lstm_cell", "fused gates", line(few), 2*few, floats(4*few), floats(2048), floats(few)),
		approximate("route", "top 4 by shuffles", shape{4096, dim(1024), dim(32, 4)}, 4096*128, floats(4096*128)),
		exact("nms", "masks of overlapping boxes", shape{768, dim(12, 12), dim(64)}, 8*12*768, wholes(4*768, 256)),
		textured(approximate("zoom_blur", "texture, in a loop", square(256), 256*256, floats(256*256))),
		approximate("fft", "butterflies in shared memory", shape{256, dim(256), dim(256)}, 256*1024, floats(256*1024)),
		approximate("dct", "blocks of 8 by 8", shape{400, dim(50, 50), dim(8, 8)}, 400*400, words(400*100), floats(64)),
		exact("nv12_to_rgba", "video pixels", shape{720, dim(23, 90), dim(32, 8)}, 4*720*720, words(720*180), words(720*90)),
		approximate("bilateral", "a window of exponentials", square(128), 128*128, floats(128*128)),
		approximate("fdtd", "blocks of 8 by 8 by 8", shape{72, dim(9, 9, 9), dim(8, 8, 8)}, 3*72*72*72, floats(3*72*72*72), floats(3*72*72*72)),
		approximate("lennard_jones", "lists of neighbours", shape{8192, dim(64), dim(128)}, 3*8192, floats(4*8192), rising(8193, 64), below(64*8192, 8192)),
		approximate("boltzmann", "tables in constant memory", shape{256, dim(4, 64), dim(64, 4)}, 9*256*256, nearOne(9*256*256)),
		approximate("kepler", "divergent loop of doubles", line(few/2), few/2, doubles(few/2), doubles(few/2)),
		exact("triangles", "divergent loops and 64-bit atomics", shape{2048, dim(16), dim(128)}, 8*2048, graph(2048)),
		approximate("aggregate", "gathers of rows, by shuffles", shape{4096, dim(512), dim(256)}, 64*4096, rising(4097, 40), below(40*4096, 4096), floats(64*4096)),
		exact("compact", "votes", line(n), 4*n, words(n)),
		exact("merge", "merge path", shape{n / 2, dim(n / 8 / 128), dim(128)}, 4*n, rising(n/2, 64), rising(n/2, 64)),
		exact("voxels", "`atomicInc` on a grid", line(n/2), 4*32*32*32, floats(3*n/2)),
		exact("find_text", "early exits and votes", line(n), n/8, bases(n), bases(8)),
		exact("sha1", "unrolled rotations", shape{8192, dim(64), dim(128)}, 20*8192, words(16*8192)),
		exact("bloom", "scattered `atomicOr`", shape{n, dim(128), dim(256)}, 1<<19, words(n)),
		approximate("binomial", "a barrier to a step", shape{256, dim(256), dim(128)}, 256, nearOne(256), nearOne(256), nearOne(256)),
		approximate("asian", "random paths", shape{4096, dim(32), dim(128)}, 4096, words(4096)),
	}}
}
