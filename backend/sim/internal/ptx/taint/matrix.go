package taint

import (
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
)

// A tile at the edge of a matrix has rows that nothing wrote, and whose results nothing stores.
// So a matrix instruction passes taints on as any other does. It is run again on tags, which name them.

// Arriving is the taints of words that the running instruction moves, by their address.
type Arriving map[uint64]Value

// Add notes the bytes of a load at an address, given a bit for each that is unwritten.
func (a Arriving) Add(addr uint64, x *Value, unwritten uint16) {
	for skip := 0; skip < int(x.From.Size); skip += wordSize {
		a[addr+uint64(skip)] = x.Part(unwritten, skip, wordSize)
	}
}

// Warp is one warp at a matrix instruction. Registers are numbered through the operands that are read, or that are written.
type Warp struct {
	Source func(register, lane int) *Value
	Result func(register, lane int, x *Value)
	Use    func(lane int, x *Value, excuse Flags)
	// Find returns the memory and the offset that an address leads to, and its key in Arriving. Device memory is nil.
	Find     func(lane int, addr uint64) (m *Memory, offset int, key uint64)
	Arriving Arriving

	tagged []Value
}

// Follow moves the taints of an instruction that has just run on args.
func (w *Warp) Follow(op *matrix.Op, args [][]matrix.Reg) {
	tags, register := slices.Clone(args), 0
	for i, arg := range args {
		role := op.Operands[i].Role
		data := i < op.Fragments() && role != matrix.Address
		if data {
			tags[i] = make([]matrix.Reg, len(arg))
		}
		for n := 0; n < len(arg) && role != matrix.Dst; n, register = n+1, register+1 {
			for lane := range matrix.Lanes {
				if x := w.Source(register, lane); x != nil && data {
					tags[i][n][lane] = w.tag(x)
				} else if x != nil {
					w.Use(lane, x, Partial)
				}
			}
		}
	}
	multiplies := op.Fragments() > 2
	if !multiplies || len(w.tagged) > 0 {
		op.Tag(tags, args, w)
	}
	clear(w.Arriving)
	for n := 0; n < len(tags[0]) && op.Operands[0].Role == matrix.Dst; n++ {
		for lane, bytes := range tags[0][n] {
			x := w.value(bytes)
			if multiplies {
				x.Flags = Computed
			}
			w.Result(n, lane, &x)
		}
	}
}

// tag returns a register with a tag for x in each byte that has undefined bits. Those that came with defined ones are excused.
func (w *Warp) tag(x *Value) uint64 {
	if x.Bits == 0 || x.Is(Partial) {
		return 0
	}
	if n := len(w.tagged); n == 0 || n < math.MaxUint8 && w.tagged[n-1].From != x.From {
		w.tagged = append(w.tagged, *x)
	}
	return uint64(len(w.tagged)) * 0x0101010101010101 & BitsOf(BytesOf(x.Bits))
}

func (w *Warp) value(tags uint64) (x Value) {
	for rest := tags; rest != 0; rest >>= 8 {
		if tag := uint8(rest); tag != 0 {
			x = w.tagged[tag-1]
		}
	}
	x.Bits = BitsOf(BytesOf(tags))
	return x
}

// Read implements [matrix.Memory].
func (w *Warp) Read(lane int, addr uint64, _ int, tags []byte) error {
	for done := 0; done < len(tags); done += wordSize {
		m, offset, key := w.Find(lane, addr+uint64(done))
		x := w.Arriving[key]
		if m != nil && x.Bits == 0 {
			x = m.Read(lane, offset, wordSize)
		}
		for i, word := 0, w.tag(&x); i < wordSize; i++ {
			tags[done+i] = byte(word >> (8 * i))
		}
	}
	return nil
}

// Write implements [matrix.Memory].
func (w *Warp) Write(lane int, addr uint64, _ int, tags []byte) error {
	for done := 0; done < len(tags); done += wordSize {
		var word uint64
		for i := range wordSize {
			word |= uint64(tags[done+i]) << (8 * i)
		}
		x := w.value(word)
		if m, offset, _ := w.Find(lane, addr+uint64(done)); m != nil {
			m.Write(lane, offset, wordSize, &x)
		} else {
			w.Use(lane, &x, 0)
		}
	}
	return nil
}
