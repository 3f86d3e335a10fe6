package scalar_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
)

func TestAtomicsAreTheirLanesInTurn(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	odd := []uint64{0, 1, 3, 1 << 31, 0x007fffff, 0x80800000, 0x00800001, 27 << 23, 1<<31 | 27<<23 | 1, 26 << 23, 0x3f800000, 0xbf800000, 0x7f800000, 0xff800000, 0x7fc00001, 1 << 63}
	for spelling := range strings.FieldsSeq("add.u32 add.u64 add.f32 shared.add.f32 add.f64 add.noftz.f16 inc.u32 dec.u32 min.s32 max.s32 min.u32 max.u64 min.s64 cas.b32 cas.b16 exch.b64 or.b32 and.b32 xor.b64") {
		c, err := alu.LookupCombiner("atom", strings.Split(spelling, "."))
		require.NoError(t, err)
		word := scalar.Element{Size: uint8(c.Type.Bits() / 8)}
		register := scalar.Element{Size: max(word.Size, 4)}
		number := func() uint64 {
			return []uint64{odd[r.IntN(len(odd))], r.Uint64()}[r.IntN(4)/3] & (1<<c.Type.Bits() - 1)
		}
		for round := range 200 {
			var memory, xs, ys, olds, wantOlds [64]uint64
			at := func(lanes *[64]uint64, i int) unsafe.Pointer {
				return unsafe.Add(unsafe.Pointer(lanes), i*int(register.Size))
			}
			a := scalar.Atomics{
				Combiner: &c, Adds: strings.Contains(spelling, "add"), Private: round&1 != 0, Mem: unsafe.Pointer(&memory),
				Lanes: []uint32{r.Uint32(), ^uint32(0)}, Offsets: make([]uint32, 64), X: unsafe.Pointer(&xs), Y: unsafe.Pointer(&ys),
			}
			for i := range memory {
				memory[i], a.Offsets[i] = number(), 8*r.Uint32N(1+uint32(round%64))
				register.Poke(at(&xs, i), number())
				register.Poke(at(&ys, i), number())
			}
			before, want := memory, memory
			for i, offset := range a.Offsets {
				if a.Lanes[i/32]>>(i%32)&1 != 0 {
					register.Poke(at(&wantOlds, i), want[offset/8])
					want[offset/8] = c.Apply(want[offset/8], register.Peek(at(&xs, i)), register.Peek(at(&ys, i)))
				}
			}
			if round&2 != 0 {
				a.Olds = unsafe.Pointer(&olds)
			}
			changed := a.Run()
			require.True(t, want == memory && (changed || before == memory) && (a.Olds == nil || wantOlds == olds), "%s, round %d", spelling, round)
		}
	}
}
