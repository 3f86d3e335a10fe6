package everyday

import (
	_ "embed"
	"math/rand/v2"
)

//go:embed unseen.ptx
var unseenPTX []byte

// Unseen returns the kernels that were written once the tuning was over.
func Unseen() Set {
	const n, few = 1 << 19, 1 << 15
	return Set{unseenPTX, []Kernel{
		approximate("gelu", "library math", line(128*768), 128*768, floats(128*768), floats(768)),
		approximate("adam", "updates in place", shape{n / 2, dim(128), dim(256)}, n/2, floats(n/2), floats(n)),
		exact("embedding", "rows by index", shape{1024, dim(1024), dim(128)}, 4*384*1024, floats(384*4096), below(1024, 4096)),
		approximate("rope", "sines of pairs", shape{512, dim(512), dim(64, 4)}, 512*512, floats(512*512)),
		exact("life", "bytes, with wrapped edges", square(400), 400*400, words(400*100)),
		approximate("sobel", "tiles with halos", square(400), 400*400, floats(400*400)),
		approximate("column_means", "doubles", line(700), 700, inputOf(700*700, (*rand.Rand).Float64)),
		exact("argmax", "a tree in shared memory", shape{2000, dim(256), dim(128)}, 4*256, floats(256*2000)),
		exact("monte_carlo", "integer loop", line(few/2), 2*few, words(few/2)),
		exact("relax", "`atomicMax` on a graph", line(4*few), 16*few, below(4*few, 1000), below(16*few, 4*few), below(16*few, 100)),
		exact("crc32", "a table in shared memory", line(few), 4*few, words(8*few), words(256)),
		approximate("spheres", "branches in a loop", square(256), 256*256, floats(64)),
		exact("quantize", "shuffles", line(n/2), 2*n, floats(n/2)),
		approximate("conv2d", "nested loops", shape{96, dim(6, 6, 4), dim(16, 16)}, 4*96*96, floats(8*96*96), floats(4*8*9)),
	}}
}
