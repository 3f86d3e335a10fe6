// Package vector holds the engine's inner loops, each over all the lanes of
// some warps, in plain Go and in AVX2. Both give the bits that package alu gives.
//
// A register of up to 32 bits is an array of zero-extended uint32s, one of 64
// bits is an array of uint64s, and a predicate is one uint32 for each warp.
package vector

import "unsafe"

// Warp is the number of lanes in a warp.
const Warp = 32

const allLanes = 1<<Warp - 1

// Func computes d from up to three sources for one or more warps. The
// destination may be a source of the same width; an unused source may be nil.
type Func func(d, a, b, c unsafe.Pointer, warps int)

// Kernel is an instruction's loop, and what its caller must do around it.
type Kernel struct {
	Run Func
	// Flush says to apply Set.Flush to the sources, and to the result unless it is a predicate.
	Flush bool
	// Narrow says to apply Set.Narrow to the result.
	Narrow bool
	// RedoNaN says that lanes with a 64-bit NaN result may have the wrong payload.
	RedoNaN bool
}

// Window is a range of addresses to check accesses against.
type Window struct {
	Bias  uint64 // added to an address to give its offset in the range
	Limit uint32 // the greatest valid offset, below 2^31
	Skew  uint32 // added to an offset before its alignment is tested
	Align uint32 // the bits that must then be clear
}

// Rows is a rectangle of memory to copy.
type Rows struct {
	Dst, Src           unsafe.Pointer
	DstPitch, SrcPitch int
	Bytes              int // in each row of Dst; positive
	Count              int // positive
}

// Set is one implementation of the loops.
type Set struct {
	kernels map[string]Kernel
	Records

	// Select32 and Select64 set d to a where the predicate c holds, and to b elsewhere.
	Select32, Select64 Func
	// Flush turns subnormal float32s into zeros of the same sign.
	Flush Func
	// Narrow keeps the low 16 bits of each lane.
	Narrow Func
	// Widen zero-extends 32 bits to 64, and Truncate does the reverse.
	Widen, Truncate Func
	// Extend sign-extends the low 1 or 2 bytes of each lane to 32 bits, or its 4 bytes to 64.
	Extend [3]Func
	// Add32 sets d to a + b.
	Add32 Func
	// Permute sets each lane of d to the lane of a's warp that the same lane of b, which is one warp, names.
	Permute Func
	// Swap is Permute where each eight lanes name only lanes of one eight.
	Swap Func
	// Gather32 and Scatter32 are Gather and Scatter for 32 bits: d holds the lanes, a is the memory, b the offsets and c the mask.
	Gather32, Scatter32 Func
	// Equal32 and Equal64 set the predicate d where a and b are equal.
	Equal32, Equal64 Func
	// Ordered64 sets the predicate d where neither a nor b is a float64 NaN.
	Ordered64 Func
	// Fill repeats a pattern over n bytes, a positive multiple of 128.
	Fill func(d unsafe.Pointer, pattern uint64, n int)
	// Ramp32 and Ramp64 set d to base + x*dx + y*dy, for 32-bit x and y.
	Ramp32, Ramp64 func(d, x, y unsafe.Pointer, base, dx, dy uint64, warps int)
	// Locate32 and Locate64 turn addresses into 32-bit offsets in a window, and
	// set the predicate hit where they are inside it and aligned.
	Locate32, Locate64 func(offsets, hit, addrs unsafe.Pointer, w *Window, warps int)
	// Stream copies n bytes, and may prefetch the n that follow those at memory, which the next block is likely to use.
	Stream func(dst, src, memory unsafe.Pointer, n int)
	// CopyRows copies rows.
	CopyRows func(r *Rows)
	// SplatRows fills each row of Dst with the first 4 or 8 bytes of the row of Src.
	SplatRows func(r *Rows, size int)
}

var portable, fastest = newSets()

// Portable returns the loops in plain Go.
func Portable() *Set { return portable }

// Fastest returns the loops in AVX2 where the processor has it, and otherwise Portable.
func Fastest() *Set { return fastest }

// Lookup returns the loop for an instruction spelt as in "add.rn.f32". Run is
// nil if there is none. Each register must be exactly as wide as its operand.
func (s *Set) Lookup(mnemonic string) Kernel { return s.kernels[mnemonic] }

func newSets() (plain, fast *Set) {
	s, l := portableSet(), portableLoops()
	plain = s.with(l)
	if !accelerate(&s, &l) {
		return plain, plain
	}
	return plain, s.with(l)
}

func (s Set) with(l loops) *Set {
	s.kernels = l.spellings()
	s.Extend, s.Add32, s.Equal32, s.Equal64 = [...]Func{l.extend8, l.extend16, l.signExtend}, l.add32, l.equal32, l.equal64
	s.Select32, s.Select64, s.Flush, s.Narrow = l.select32, l.select64, l.flush, l.narrow
	s.Widen, s.Truncate, s.Ordered64 = l.zeroExtend, l.low, l.compareF64.ordered
	return &s
}

func view[T any](p unsafe.Pointer, warps int) []T { return unsafe.Slice((*T)(p), warps*Warp) }

func predicates(p unsafe.Pointer, warps int) []uint32 { return unsafe.Slice((*uint32)(p), warps) }
