package async

import (
	"encoding/binary"
	"iter"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/vector"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
	"github.com/cutwin/cutwin/cu"
)

const chunkBytes = tensormap.ChunkBytes

// Global returns global memory from an address to the end of its span, or nothing if it is gone.
type Global func(addr uint64) []byte

// Side is where a copy reads or writes.
type Side struct {
	Owner  int
	Shared []byte // nil for global memory
	Chunks []uint32
}

// Copy is the data of a bulk copy or reduction.
type Copy struct {
	From, To Side
	// Runs are the parts of it that lie in global memory. A load gives the rest the Filler.
	Runs   []tensormap.Run
	Filler uint16
	Rounds bool          // to tf32
	Reduce *alu.Combiner // nil for a copy

	data []byte
}

// NewCopy returns the copy that an instruction's sources ask for, or why a card refuses it. Its chunks
// are shared addresses less their rank, and the caller finds the memory for them.
func NewCopy(x *ir.BulkCopy, in []uint64, encoded *cu.TensorMap) (Copy, error) {
	const ranked = 1 << ir.RankShift
	c, near, far := Copy{Reduce: x.Reduce}, in[ir.BulkTo], in[ir.BulkFrom]
	side := &c.To
	if x.To == syntax.Global {
		near, far, side = far, near, &c.From
	}
	if x.Rank == 0 {
		n := int(min(in[ir.BulkBytes], tensormap.MaxBoxBytes))
		if n%chunkBytes != 0 {
			return c, apierr.Invalid("a bulk copy of %d bytes, which is not a multiple of %d", n, chunkBytes)
		}
		box := tensormap.Line(uint32(near%ranked), far, n)
		if side.Chunks, c.Runs = box.Chunks, box.Runs; x.From == x.To {
			c.From.Chunks, c.Runs = tensormap.Line(uint32(far%ranked), 0, n).Chunks, nil
		}
		return c, nil
	}
	m, err := tensormap.Decode(encoded)
	if err != nil {
		return c, err
	}
	if c.Reduce = x.ByType[m.Type]; x.Operation != "" && c.Reduce == nil {
		return c, apierr.Invalid("a tensor of %v cannot be reduced with .%s", m.Type, x.Operation)
	}
	operands := tensormap.Copy{Mode: x.Mode, Store: x.To == syntax.Global, Rank: x.Rank, Shared: uint32(near % ranked)}
	for i := range x.Rank {
		operands.At[i] = int(int32(in[ir.BulkCoordinates+i]))
	}
	for i := range x.Rank - 2 {
		operands.Offsets[i] = int(uint16(in[ir.BulkCoordinates+x.Rank+i]))
	}
	box, err := m.Walk(&operands)
	side.Chunks, c.Runs, c.Filler, c.Rounds = box.Chunks, box.Runs, m.Filler(), m.Rounds()
	return c, err
}

// Footprints appends the shared memory that a lane's copy uses, with what it writes last.
func (c *Copy) Footprints(all []effect.Footprint, lane int) []effect.Footprint {
	for _, s := range [...]*Side{&c.From, &c.To} {
		if len(s.Chunks) > 0 {
			all = append(all, effect.Footprint{Owner: s.Owner, Write: s == &c.To, Chunks: s.Chunks, Lane: lane, Warps: 1})
		}
	}
	return all
}

// Takeoff returns the copy's flight.
func (c *Copy) Takeoff(by effect.Thread, mbarrier uint32) *effect.Flight {
	f := &effect.Flight{At: by.At, Kind: effect.BulkCopy, Rank: by.Rank, Lane: by.Lane, Mbarrier: mbarrier}
	if c.Reduce != nil {
		f.Kind = effect.BulkReduction
	}
	if len(c.From.Chunks) > 0 || len(c.Runs) == 0 {
		return f
	}
	runs, lo, hi := c.Runs, c.Runs[0].Addr, uint64(0)
	for _, r := range runs {
		lo, hi = min(lo, r.Addr), max(hi, r.Addr+uint64(r.Bytes))
	}
	f.Source = func(addr uint64, bytes int) bool {
		end := addr + uint64(bytes)
		return addr < hi && lo < end && slices.ContainsFunc(runs, func(r tensormap.Run) bool { return addr < r.Addr+uint64(r.Bytes) && r.Addr < end })
	}
	return f
}

// Used yields the offset and the size of each piece of shared memory that gets to the destination.
func (c *Copy) Used() iter.Seq2[uint32, int] {
	return func(yield func(uint32, int) bool) {
		runs := c.Runs
		if len(c.To.Chunks) > 0 {
			runs = []tensormap.Run{{Bytes: len(c.To.Chunks) * chunkBytes}}
		}
		for _, r := range runs {
			for done := 0; done < r.Bytes; done += chunkBytes {
				if !yield(c.From.Chunks[(r.At+done)/chunkBytes], min(r.Bytes-done, chunkBytes)) {
					return
				}
			}
		}
	}
}

// move is copy, for memory that a kernel with a race may be using.
func move(to, from []byte) { vector.Copy(unsafe.Pointer(&to[0]), unsafe.Pointer(&from[0]), len(to)) }

// Read takes the data from the source.
func (c *Copy) Read(global Global) {
	c.data = make([]byte, max(len(c.From.Chunks), len(c.To.Chunks))*chunkBytes)
	for i, at := range c.From.Chunks {
		*(*[chunkBytes]byte)(c.data[i*chunkBytes:]) = [chunkBytes]byte(c.From.Shared[at:])
	}
	if len(c.From.Chunks) > 0 {
		return
	}
	for i := 0; c.Filler != 0 && i < len(c.data); i += 2 {
		binary.LittleEndian.PutUint16(c.data[i:], c.Filler)
	}
	for _, r := range c.Runs {
		data := c.Data(r)
		for rest := data; len(rest) > 0; {
			mem := global(r.Addr)
			n := min(len(rest), len(mem))
			if n == 0 {
				break
			}
			move(rest[:n], mem)
			rest, r.Addr = rest[n:], r.Addr+uint64(n)
		}
		for i := 0; c.Rounds && i < len(data); i += 4 {
			binary.LittleEndian.PutUint32(data[i:], nearestTF32(binary.LittleEndian.Uint32(data[i:])))
		}
	}
}

func nearestTF32(x uint32) uint32 {
	const dropped, infinity = 13, 0xff << 23
	if x<<1>>1 > infinity {
		return 0x7fffe000
	}
	return (x + 1<<(dropped-1) - 1 + x>>dropped&1) >> dropped << dropped
}

// Write gives the data to a destination in shared memory.
func (c *Copy) Write() {
	for i, at := range c.To.Chunks {
		if chunk := c.data[i*chunkBytes:][:chunkBytes]; c.Reduce == nil {
			*(*[chunkBytes]byte)(c.To.Shared[at:]) = [chunkBytes]byte(chunk)
		} else {
			Put(c.To.Shared[at:][:chunkBytes], chunk, c.Reduce)
		}
	}
}

// Data returns what has been read of a run.
func (c *Copy) Data(r tensormap.Run) []byte { return c.data[r.At:][:r.Bytes] }

// Put stores data, or combines it atomically with each element of mem.
func Put(mem, data []byte, reduce *alu.Combiner) {
	if reduce == nil {
		move(mem, data)
		return
	}
	e := scalar.Element{Size: uint8(reduce.Type.Bits() / 8)}
	for i := 0; i < len(data); i += int(e.Size) {
		p, x := unsafe.Pointer(&mem[i]), e.Peek(unsafe.Pointer(&data[i]))
		for done := false; !done; {
			old := e.Load(p)
			done = e.Swap(p, old, reduce.Apply(old, x, 0))
		}
	}
}
