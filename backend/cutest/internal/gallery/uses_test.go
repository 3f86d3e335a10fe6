package gallery

import (
	_ "embed"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/cutest"
	"github.com/cutwin/cutwin/backend/sim"
	"github.com/cutwin/cutwin/cu"
)

// Both come from uses.cu, by "scripts/ptx.sh": the first with NVCC_APPEND_FLAGS=-DLIBRARY, and the second with -G
// there. That leaves out libcu++, which would be half a megabyte.
var (
	//go:embed uses.ptx
	usesPTX []byte
	//go:embed uses_debug.ptx
	usesDebugPTX []byte
)

var useBugs = slices.Concat(
	bugsOf(sim.Uninitialized, unsetMemberChosen, unsetBitField, byteCounterNeverCleared, spareCapacityDownloaded),
	bugsOf(sim.OutOfBounds, byteAtomicPastTheEnd), bugsOf(sim.Race, byteAtomicUnderAStore, vectorElementOverwritten),
)

// uses is a stream for the kernels of one build of uses.cu, and two buffers that nothing has written.
type uses struct {
	*scene
	module  cu.Module
	s       cu.Stream
	config  cu.LaunchConfig
	out, in *cu.Buffer[byte]
}

func (g *scene) uses(ptx []byte, blocks int) *uses {
	m, err := g.LoadModule(ptx)
	u := &uses{scene: g, module: keep(g, m, err), s: g.stream("s"), config: block}
	u.config.Grid.X = blocks
	u.out, u.in = fresh[byte](g, "output", 8*n*blocks), fresh[byte](g, "input", 8*n*blocks)
	return u
}

func (u *uses) kernel(name string) cu.Function {
	f, err := u.module.Function(name)
	u.ok(err)
	return f
}

func (u *uses) download(bytes int) {
	u.may(u.s.Download(u.t.Context(), make([]byte, bytes), u.out.Ptr()))
}

func (u *uses) cleared(label string, size int) *cu.Buffer[byte] {
	b := fresh[byte](u.scene, label, size)
	u.ok(b.Upload(u.t.Context(), u.DefaultStream(), make([]byte, size)))
	return b
}

func unsetMemberChosen(g *scene) {
	u := g.uses(usesPTX, 1)
	g.ok(u.s.Launch(u.kernel("make_maybe"), block, u.out, u.in, false))
	g.ok(u.s.Launch(u.kernel("choose_sum"), block, u.out, u.in, !g.fixed))
}

func unsetBitField(g *scene) {
	u := g.uses(usesPTX, 1)
	g.ok(u.s.Launch(u.kernel("make_bits"), block, u.out, u.in, false))
	g.ok(u.s.Launch(u.kernel("test_bits"), block, u.out, u.in, !g.fixed))
}

func byteCounterNeverCleared(g *scene) {
	u := g.uses(usesPTX, 1)
	g.ok(u.s.Launch(u.kernel("library_in"), block, u.out, u.in, false))
	g.ok(u.s.Launch(u.kernel("library_add"), block, u.out, u.in, !g.fixed))
}

func spareCapacityDownloaded(g *scene) {
	u := g.uses(usesPTX, 1)
	g.ok(u.s.Launch(u.kernel("make_some"), block, u.out, u.in, false))
	g.ok(u.s.Launch(u.kernel("copy"), block, u.out, u.in, false))
	u.download(4 * pick(g, 101, 100))
}

func byteAtomicPastTheEnd(g *scene) {
	u := g.uses(usesPTX, 1)
	g.ok(u.s.Launch(u.kernel("library_at"), thread, u.cleared("counts", 101), pick[int32](g, 101, 100)))
}

func byteAtomicUnderAStore(g *scene) {
	u := g.uses(usesPTX, 1)
	counts := u.cleared("counts", 8)
	g.ok(u.s.Launch(u.kernel("or_at"), thread, counts, int32(5)))
	g.ok(g.stream("other").Launch(u.kernel("store_at"), thread, counts, pick[int32](g, 5, 6)))
}

func vectorElementOverwritten(g *scene) {
	u := g.uses(usesPTX, 1)
	points := u.cleared("points", 16*n)
	g.ok(u.s.Launch(u.kernel("sum_xyz"), block, u.out, points, false))
	g.ok(g.stream("other").Launch(u.kernel("set_member"), block, points, !g.fixed))
}

// inEachBuild requires that a program gives one finding of a kind, or none for "", and that its twin gives none.
func inEachBuild(t *testing.T, name string, kind sim.Kind, blocks int, program func(*uses)) {
	for build, ptx := range map[string][]byte{"optimized": usesPTX, "debug": usesDebugPTX} {
		if strings.Contains(name, "library") && !strings.Contains(string(ptx), "library") {
			continue
		}
		for _, fixed := range []bool{true, false} {
			t.Run(name+"/"+build+map[bool]string{true: "/twin"}[fixed], func(t *testing.T) {
				drv := cutest.OpenDriver(t)
				for _, kind := range sim.Kinds() {
					cutest.Ignore(t, kind)
				}
				g := newScene(t, drv, fixed)
				program(g.uses(ptx, blocks))
				g.strike()
				g.may(drv.Close())
				found := cutest.Findings(t)
				if fixed || kind == "" {
					assert.Empty(t, found)
					return
				}
				require.Len(t, found, 1)
				assert.Equal(t, kind, found[0].Kind, found[0].Message)
				if kind == sim.Uninitialized {
					assert.Contains(t, found[0].String(), "PTX line", "it names the load")
				}
			})
		}
	}
}

// inTurn runs kernels that take the two buffers, and downloads so many bytes of the output.
// A minus sign swaps the buffers, for that kernel and those after it.
func inTurn(kernels string, bytes int) func(*uses) {
	return func(u *uses) {
		for _, name := range strings.Fields(kernels) {
			name, swaps := strings.CutPrefix(name, "-")
			if swaps {
				u.out, u.in = u.in, u.out
			}
			u.ok(u.s.Launch(u.kernel(name), u.config, u.out, u.in, !u.fixed))
		}
		u.download(bytes)
	}
}

func TestUnwrittenBitsCountWhenUsed(t *testing.T) {
	onSimulator(t)
	for _, kernels := range []string{
		"make_maybe choose", "make_maybe choose_pair", "make_maybe choose_sum", "make_maybe branch_on_it", "make_maybe index_by_it",
		"make_maybe through_shared", "make_maybe through_a_call", "make_maybe through_a_shuffle",
		"make_maybe copy_maybe -choose_sum", "make_maybe copy_members -choose_sum", "make_maybe copy_bytes -choose_sum",
		"make_some twice", "make_some low_byte", "make_some either", "make_some copy -twice", "make_floats last_vector",
		"make_bits read_bits", "make_bits test_bits", "make_bits copy -read_bits",
		"swap_in swap_add", "swap_in mask_or", "mask_in swap_add", "swap_in_shared",
		"library_in library_add", "library_in library_load", "library_in library_compare",
	} {
		inEachBuild(t, kernels, sim.Uninitialized, 1, inTurn(kernels, 400))
	}
	for _, kernels := range []string{"make_maybe copy_maybe", "make_maybe copy_members", "make_maybe copy_bytes", "make_bits copy"} {
		inEachBuild(t, kernels, "", 2, inTurn(kernels, 8*n))
	}
	inEachBuild(t, "in the last of many blocks", sim.Uninitialized, 80, inTurn("make_maybe last_thread_slips", 4))
}

func TestACopyOfAnInputThatNothingWroteIsReported(t *testing.T) {
	onSimulator(t)
	for _, kernel := range []string{"copy", "copy_maybe", "copy_bytes"} {
		inEachBuild(t, kernel, sim.Uninitialized, 2, func(u *uses) {
			if u.fixed {
				u.ok(u.in.Fill(u.s, 1))
			}
			inTurn(kernel, 4)(u)
		})
	}
}

func TestAWidenedAtomicCountsForItsOwnBytes(t *testing.T) {
	onSimulator(t)
	for kernel, size := range map[string]int{"swap_at": 1, "or_at": 1, "swap_by_index_at": 1, "library_at": 1, "add_half_at": 2} {
		for _, last := range []int{0, 100} {
			inEachBuild(t, kernel+" at the end", sim.OutOfBounds, 1, func(u *uses) {
				u.ok(u.s.Launch(u.kernel(kernel), pick(u.scene, thread, block), u.cleared("x", last+size), int32(pick(u.scene, last+size, last))))
			})
		}
		inEachBuild(t, kernel+" beside a store", sim.Race, 1, func(u *uses) {
			x := u.cleared("x", 8)
			u.ok(u.s.Launch(u.kernel(kernel), thread, x, int32(6)))
			u.ok(u.stream("other").Launch(u.kernel("store_at"), thread, x, pick[int32](u.scene, 6, 5)))
		})
		inEachBuild(t, kernel+" after a store", sim.Race, 1, func(u *uses) {
			x, other := u.cleared("x", 8), u.stream("other")
			u.ok(other.Launch(u.kernel("store_at"), thread, x, pick[int32](u.scene, 6, 5)))
			u.ok(u.s.Launch(u.kernel(kernel), thread, x, int32(6)))
		})
		inEachBuild(t, kernel+" at the end of a piece", sim.OutOfBounds, 1, func(u *uses) {
			heap := u.arena(cu.ArenaConfig{})
			u.ok(heap.Declare(heap.base, 100+size, "piece"))
			u.ok(u.s.Fill(heap.base, cu.Pattern8(0), 100+size))
			u.ok(u.s.Launch(u.kernel(kernel), thread, heap.base, int32(pick(u.scene, 100+size, 100))))
		})
	}
	for _, kernel := range []string{"add_word_at", "or_word_at"} {
		inEachBuild(t, kernel, sim.OutOfBounds, 1, func(u *uses) {
			u.ok(u.s.Launch(u.kernel(kernel), thread, u.cleared("x", pick(u.scene, 101, 104)), int32(100)))
		})
	}
}

func TestAnElementThatNothingReadsDoesNotRace(t *testing.T) {
	onSimulator(t)
	for _, kernel := range []string{"sum_xyz", "gather_xyz"} {
		inEachBuild(t, kernel, sim.Race, 1, func(u *uses) {
			points := u.cleared("points", 16*n)
			u.ok(u.s.Launch(u.kernel(kernel), block, u.out, points, false))
			u.ok(u.stream("other").Launch(u.kernel("set_member"), block, points, !u.fixed))
		})
	}
}

func TestAnEarlyReturnThatEndsAsTheKernelDoesIsSilent(t *testing.T) {
	onSimulator(t)
	inEachBuild(t, "leave_early", "", 1, inTurn("leave_early", 4*n))
}
