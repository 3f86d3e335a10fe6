package conformance

import (
	"encoding/binary"
	"math"

	"github.com/stretchr/testify/assert"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/hopper"
)

// onHopper is for code of sm_90a, which no later card runs.
func onHopper(t *scene) string {
	if t.capability() != 90 {
		return "needs compute capability 9.0"
	}
	return ""
}

// bulkRule makes a case of a kernel of bulk.cu. Each thread of each block leaves one word.
func bulkRule(name, kernel, text string, want func(block, thread int) int) Case {
	return rule("bulk/"+name, text, documented, func(t *scene) {
		const words = 256
		var counting, expected []byte
		for i := range words {
			counting = binary.LittleEndian.AppendUint32(counting, uint32(i+1))
			expected = binary.LittleEndian.AppendUint32(expected, uint32(want(i/128, i%128)))
		}
		out := t.zeroed(4 * words)
		m := must(t.gpu.EncodeTensorMap(cu.TensorDesc{Type: cu.TensorUint32, Ptr: out, Dims: []int{4, 4}, Strides: []int{16}, Box: cu.TiledBox{Size: []int{4, 4}}}))
		ok(t.s.Launch(must(t.loadFile("bulk.ptx").Function(kernel)), shape(2, 128), out, t.holding(counting), t.holding(append(m[:], m[:]...))))
		assert.Equal(t, expected, t.read(out, 4*words))
	}, onHopper, driverSince(12030))
}

func bulkCases() []Case {
	own := func(block, thread int) int { return 1000*(block+1) + thread }
	return []Case{
		bulkRule("load", "load", "a phase ends once the copies of several threads have brought its bytes",
			func(_, i int) int { return 32*(3-i/32) + i%32 + 1 }),
		bulkRule("multicast", "multicast", "a multicast writes and signals at the same offsets in each block of its mask",
			func(_, i int) int { return i + 1 }),
		bulkRule("between", "between", "a copy to another block signals that block's mbarrier",
			func(b, i int) int { return own(1-b, i) }),
		bulkRule("reduce/between", "reduce_between", "a reduction to another block combines with what is there",
			func(_, i int) int { return own(0, i) + own(1, i) }),
		bulkRule("reduce/global", "reduce", "reductions of several blocks to the same memory all count",
			func(_, i int) int { return own(0, i) + own(1, i) }),
		bulkRule("groups", "groups", "an empty group counts, a wait with .read frees the source, and one without it shows the result", own),
		bulkRule("async/store", "store_async", "st.async counts its bytes on the mbarrier",
			func(b, i int) int { return i + 1 - b }),
		bulkRule("async/reduce", "reduce_async", "red.async counts its bytes on the mbarrier",
			func(b, i int) int { return own(b, i) + (1-i/64)*(4*i+1) }),
		bulkRule("async/arrive", "arrive", "cp.async.mbarrier.arrive holds up the phase until the thread's copies are done",
			func(_, i int) int { return 128 - i }),
		bulkRule("replace", "replace", "a kernel can change a map in global or in shared memory, and use it after the fences", func(_, i int) int {
			if x, y := i%16, i/16; x < 12 && y < 6 {
				return 20*y + x + 1
			}
			return 0
		}),
		rule("bulk/gemm", "a warp-specialised GEMM of swizzled tensor copies and wgmma is exact, also where its tiles overhang", documented, func(t *scene) {
			const n = 200
			a, aHalves := hopper.Factor(n, 1)
			b, bHalves := hopper.Factor(n, 2)
			out := t.alloc(4 * n * n)
			ok(hopper.Multiply(t.gpu, t.s, keep(t, must(t.gpu.LoadModule(hopper.PTX))), t.holding(aHalves), t.holding(bHalves), out, n))
			raw := t.read(out, 4*n*n)
			for i := range n * n {
				var want float32
				for k, x := range a[i/n*n:][:n] {
					want += x * b[i%n*n+k]
				}
				if got := math.Float32frombits(binary.LittleEndian.Uint32(raw[4*i:])); got != want {
					t.expect(false, "element %d, %d is %v, and not %v", i/n, i%n, got, want)
				}
			}
		}, onHopper),
	}
}
