package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/cutwin/cutwin/cu"
	"github.com/cutwin/cutwin/internal/corpus"
)

// scalables is the work whose cost must grow no faster than its size. prepare makes the
// inputs, which do not count, and returns the work.
var scalables = []struct {
	title   string
	usual   int
	prepare func(r *rig, n int) (work func())
}{
	{"Streams parked on one word", 10_000, parkedStreams},
	{"Streams chained by events", 10_000, chainedStreams},
	{"Streams that read one buffer", 10_000, readingStreams},
	{"Operations on one stream", 100_000, writes},
	{"Operations in ping-pong", 100_000, pingPong},
	{"Operations of a ring buffer", 100_000, ringBuffer},
	{"Allocations, all live at once", 10_000, liveAllocations},
	{"Allocations, each freed at once", 10_000, briefAllocations},
	{"Graph nodes, added", 10_000, addedNodes},
	{"Graph nodes, captured", 10_000, capturedNodes},
	{"Graph nodes, instantiated", 10_000, instantiatedNodes},
	{"Graph nodes, launched in a chain", 10_000, func(r *rig, n int) func() { return launchedNodes(r, n, 1) }},
	{"Graph nodes, launched in layers of 100", 10_000, func(r *rig, n int) func() { return launchedNodes(r, n, 100) }},
	{"Graph nodes, launched with no edges", 10_000, func(r *rig, n int) func() { return launchedNodes(r, n, n) }},
	{"Threads of saxpy", 1 << 20, streamingThreads},
	{"Threads of a histogram", 1 << 18, atomicThreads},
	{"Threads that gather at random", 1 << 18, gatheringThreads},
	{"Launches that gather, each waited for", 300, func(r *rig, n int) func() { return gatheringLaunches(r, n, true) }},
	{"Launches that gather, none waited for", 300, func(r *rig, n int) func() { return gatheringLaunches(r, n, false) }},
	{"Words filled at random", 10_000, scatteredFills},
	{"Padded records, copied", 1 << 20, paddedRecords},
	{"Untouched pages, a word read of each", 1 << 15, untouchedPages},
	{"Streams, each closed at once", 10_000, briefStreams},
	{"Textures, each closed at once", 1_000, briefTextures},
	{"Bytes of PTX, many kernels", 1_000_000, func(r *rig, n int) func() { return longPTX(r, n, false) }},
	{"Bytes of PTX, one kernel", 1_000_000, func(r *rig, n int) func() { return longPTX(r, n, true) }},
}

// parkedStreams submits the stream that must run first last.
func parkedStreams(r *rig, n int) func() {
	word := r.words(1, 0)
	return func() {
		for i := uint32(n); i > 0; i-- {
			check(r.stream().MemOps(cu.Wait32(word, cu.GEQ, i-1), cu.Write32(word, i)))
		}
		r.expect(word, uint32(n))
	}
}

func chainedStreams(r *rig, n int) func() {
	word, e := r.words(1, 0), must(r.gpu.NewEvent(cu.EventDisableTiming))
	return func() {
		for i := range uint32(n) {
			s := r.stream()
			check(s.WaitEvent(e))
			check(s.Fill(word, cu.Pattern32(i+1), 1))
			check(s.Record(e))
		}
		r.expect(word, uint32(n))
	}
}

// readingStreams has no order among its streams, so the checks must remember every reader.
func readingStreams(r *rig, n int) func() {
	src, dst := r.words(1, 7), r.words(n, 0)
	return func() {
		for i := range n {
			check(r.stream().Copy(dst.Add(4*i), src, 4))
		}
		r.expect(dst.Add(4*(n-1)), 7)
	}
}

func writes(r *rig, n int) func() {
	s, word := r.stream(), r.words(1, 0)
	return func() {
		for i := range uint32(n) {
			check(s.MemOps(cu.Write32(word, i+1)))
		}
		r.expect(word, uint32(n))
	}
}

func pingPong(r *rig, n int) func() {
	streams, word, turns := []cu.Stream{r.stream(), r.stream()}, r.words(1, 0), uint32(n/2)
	return func() {
		for i := range turns {
			check(streams[i%2].MemOps(cu.Wait32(word, cu.GEQ, i), cu.Write32(word, i+1)))
		}
		r.expect(word, turns)
	}
}

// In ringBuffer the host never waits, so it learns nothing that would let the checks forget.
func ringBuffer(r *rig, n int) func() {
	const slots, slotWords, opsPerRound = 8, 64, 6
	producer, consumer, filled, drained := r.stream(), r.stream(), r.words(1, 0), r.words(1, slots)
	ring, out, rounds := r.words(slots*slotWords, 0), r.words(slotWords, 0), uint32(n/opsPerRound)
	return func() {
		for i := uint32(1); i <= rounds; i++ {
			slot := ring.Add(int(i) % slots * slotWords * 4)
			check(producer.MemOps(cu.Wait32(drained, cu.GEQ, i)))
			check(producer.Fill(slot, cu.Pattern32(i), slotWords))
			check(producer.MemOps(cu.Write32(filled, i)))
			check(consumer.MemOps(cu.Wait32(filled, cu.GEQ, i)))
			check(consumer.Copy(out, slot, slotWords*4))
			check(consumer.MemOps(cu.Write32(drained, i+slots)))
		}
		r.expect(out, rounds)
	}
}

func liveAllocations(r *rig, n int) func() {
	ptrs := make([]cu.DevicePtr, n)
	return func() {
		for i := range ptrs {
			ptrs[i] = r.words(64, uint32(i))
		}
		r.expect(ptrs[n-1], uint32(n-1))
		for _, ptr := range ptrs {
			check(r.gpu.Free(ptr))
		}
	}
}

func briefAllocations(r *rig, n int) func() {
	return func() {
		for range n {
			check(r.gpu.Free(r.words(64, 1)))
		}
	}
}

func (r *rig) function(name string) cu.Function {
	return must(must(r.gpu.LoadModule(must(corpus.Module{Name: name}.PTX(corpus.Optimized)))).Function(name))
}

func threads(n int) cu.LaunchConfig { return cu.Cover(cu.Dim3{X: n}, cu.Dim3{X: 256}) }

func streamingThreads(r *rig, n int) func() {
	saxpy, x, out := r.function("saxpy"), r.words(n, math.Float32bits(2)), r.words(n, 0)
	return func() {
		check(r.stream().Launch(saxpy, threads(n), int32(n), float32(3), x, x, out))
		r.expect(out.Add(4*(n-1)), math.Float32bits(8))
	}
}

// In atomicThreads every block adds to the same four counters.
func atomicThreads(r *rig, n int) func() {
	histogram, data, bins := r.function("histogram"), r.words(n/4, 0x03020100), r.words(256, 0)
	return func() {
		check(r.stream().Launch(histogram, threads(n), int32(n), data, bins))
		r.expect(bins, uint32(n/4))
	}
}

// gatheringThreads multiplies a vector by a sparse matrix that shuffles it.
func gatheringThreads(r *rig, n int) func() {
	starts := make([]int32, n+1)
	for i := range starts {
		starts[i] = int32(i)
	}
	columns := slices.Clone(starts[:n])
	rand.New(rand.NewPCG(1, 2)).Shuffle(n, func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
	spmv, threes, y := r.function("spmv"), upload(r, slices.Repeat([]float64{3}, n)), r.words(2*n, 0)
	args := must(cu.NewArgs(int32(n), upload(r, starts), upload(r, columns), threes, threes, y))
	return func() {
		check(args.Launch(r.stream(), spmv, threads(n)))
		r.expect(y.Add(8*n-4), uint32(math.Float64bits(9)>>32))
	}
}

func upload[T int32 | float64](r *rig, data []T) cu.DevicePtr {
	buffer := must(cu.Alloc[T](r.gpu, len(data)))
	check(buffer.Upload(context.Background(), r.gpu.DefaultStream(), data))
	return buffer.Ptr()
}

func longPTX(r *rig, n int, oneKernel bool) func() {
	ptx, one, err := corpus.LongPTX(n)
	if check(err); oneKernel {
		ptx = one
	}
	return func() { r.launchAll(must(r.gpu.LoadModule(ptx))) }
}

// launchAll gives each kernel of a module from corpus.LongPTX no elements, so that it
// is compiled and does nothing.
func (r *rig) launchAll(module cu.Module) {
	var null cu.DevicePtr
	s, single := r.stream(), cu.Cover(cu.Dim3{X: 1}, cu.Dim3{X: 1})
	for _, f := range must(module.Functions()) {
		check(s.Launch(f, single, int32(0), float32(0), float32(0), null, null, null, null, null))
	}
	r.finish()
}
