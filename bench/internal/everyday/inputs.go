package everyday

import (
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/cu"
)

// input makes the bytes of one.
type input func(*rand.Rand) []byte

func newRand(seed int) *rand.Rand { return rand.New(rand.NewPCG(uint64(seed), 1)) }

func inputOf[T any](n int, next func(*rand.Rand) T) input {
	return func(r *rand.Rand) []byte {
		all := make([]T, n)
		for i := range all {
			all[i] = next(r)
		}
		return bytesOf(all)
	}
}

func bytesOf[T any](all []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(&all[0])), len(all)*int(unsafe.Sizeof(all[0])))
}

func floats(n int) input { return inputOf(n, func(r *rand.Rand) float32 { return 2*r.Float32() - 1 }) }

func doubles(n int) input { return inputOf(n, (*rand.Rand).Float64) }

// nearOne is floats from 0.5 to 1.5.
func nearOne(n int) input { return inputOf(n, func(r *rand.Rand) float32 { return 0.5 + r.Float32() }) }

// wholes are floats whose sums and products need no rounding, if the limit is small.
func wholes(n, limit int) input {
	return inputOf(n, func(r *rand.Rand) float32 { return float32(r.IntN(limit)) })
}

// halves are normal, and below 2.
func halves(n int) input {
	return inputOf(n, func(r *rand.Rand) uint16 { return uint16(r.Uint32()&0x8fff | 0x3000) })
}

func words(n int) input { return inputOf(n, (*rand.Rand).Uint32) }

func below(n, limit int) input {
	return inputOf(n, func(r *rand.Rand) int32 { return r.Int32N(int32(limit)) })
}

// rising starts at 0, and goes up by less than step.
func rising(n, step int) input {
	return func(r *rand.Rand) []byte {
		var next int32
		return inputOf(n, func(r *rand.Rand) (now int32) {
			now, next = next, next+r.Int32N(int32(step))
			return now
		})(r)
	}
}

func bases(n int) input { return inputOf(n, func(r *rand.Rand) byte { return "ACGT"[r.IntN(4)] }) }

// graph is where the edges of each of n nodes start, where the last end, and then the edges. They go, in order, to some of the next 64 nodes.
func graph(n int) input {
	return func(r *rand.Rand) []byte {
		starts, edges := make([]int32, n+1), []int32(nil)
		for from := range n {
			degree := r.IntN(32)
			for to := from + 1; to <= from+64 && to < n; to++ {
				if r.IntN(64) < degree {
					edges = append(edges, int32(to))
				}
			}
			starts[from+1] = int32(len(edges))
		}
		return bytesOf(append(starts, edges...))
	}
}

// sorted is numbers below the limit, in order.
func sorted(n, limit int) input {
	return func(r *rand.Rand) []byte {
		all := make([]int32, n)
		for i := range all {
			all[i] = r.Int32N(int32(limit))
		}
		slices.Sort(all)
		return bytesOf(all)
	}
}

func spins(n int) input { return inputOf(n, func(r *rand.Rand) int8 { return int8(2*r.IntN(2) - 1) }) }

// prose is letters, spaces and ends of lines.
func prose(n int) input {
	const letters = "abcdefghijklmnopqrstuvwxyz     \n"
	return inputOf(n, func(r *rand.Rand) byte { return letters[r.IntN(len(letters))] })
}

// forest is the parent of each of n nodes: an earlier node, or for one in 16 itself.
func forest(n int) input {
	return func(r *rand.Rand) []byte {
		parents := make([]int32, n)
		for i := range parents {
			parents[i] = int32(i)
			if i > 0 && r.IntN(16) > 0 {
				parents[i] = r.Int32N(int32(i))
			}
		}
		return bytesOf(parents)
	}
}

// hashTable is 2^16 slots of a key and a row, filled by linear probing with n keys below the limit. An empty slot's key is -1.
func hashTable(n, limit int) input {
	return func(r *rand.Rand) []byte {
		slots := slices.Repeat([][2]int32{{-1, 0}}, 1<<16)
		for row, key := range r.Perm(limit)[:n] {
			slot := uint16(uint32(key) * 0x9e3779b1 >> 16)
			for slots[slot][0] != -1 {
				slot++
			}
			slots[slot] = [2]int32{int32(key), int32(row)}
		}
		return bytesOf(slots)
	}
}

func dim(sizes ...int) cu.Dim3 {
	sizes = append(sizes, 1, 1)
	return cu.Dim3{X: sizes[0], Y: sizes[1], Z: sizes[2]}
}

// shape is a launch's grid and block, and the size that the kernel is given.
type shape struct {
	n           int
	grid, block cu.Dim3
}

// line has a thread for each of n items.
func line(n int) shape { return shape{n, dim((n + 255) / 256), dim(256)} }

// square has a thread for each of n by n items.
func square(n int) shape { return shape{n, dim(n/16, n/16), dim(16, 16)} }

func exact(name, kind string, s shape, outBytes int, inputs ...input) Kernel {
	return Kernel{Name: name, Kind: kind, n: s.n, grid: s.grid, block: s.block, inputs: inputs, outBytes: outBytes}
}

func approximate(name, kind string, s shape, outFloats int, inputs ...input) Kernel {
	k := exact(name, kind, s, 4*outFloats, inputs...)
	k.tolerance = 1e-4
	return k
}

func textured(k Kernel) Kernel {
	k.textured, k.tolerance = true, 1e-2 // a card rounds each of the four weights to 8 bits
	return k
}
