// Package taint follows the undefined bits of a value, from the load of memory that nothing
// wrote to wherever they go. It has the rules and the storage; an interpreter applies them.
package taint

import "math/bits"

// Origin is the load by which one thread got undefined bits.
type Origin struct {
	Addr   uint64 // in device memory, or else whatever names the load to the check of shared memory
	Site   uint32 // the interpreter's number for a load of device memory, and 0 for shared memory
	Thread uint16 // in the cluster
	Size   uint8
}

// Flags says what a value has been through.
type Flags uint8

// The flags.
const (
	// Computed bits are no longer a copy of the bytes that were loaded.
	Computed Flags = 1 << iota
	// Merged bits share their register with data that is defined.
	Merged
	// Partial bits came with others that are defined, in one load.
	Partial
	// Surplus bits are Partial ones that went through floating point, as the spare elements of an array's last vector do.
	Surplus
)

// Value is the taint of one thread's register, or of some bytes. The zero Value is clean.
type Value struct {
	Bits  uint64 // those that are undefined
	From  Origin
	Also  Origin // another load of device memory that has a part in it, if its Site is set
	Flags Flags
}

// Is reports whether v has any of some flags.
func (v *Value) Is(f Flags) bool { return v.Flags&f != 0 }

// Join makes v depend on what x depends on. It leaves the bits to the caller.
func (v *Value) Join(x *Value) {
	if v.From == (Origin{}) {
		v.From, v.Also, v.Flags = x.From, x.Also, x.Flags
		return
	}
	other := x.From
	if v.Is(Partial) && !x.Is(Partial) {
		v.From, other = x.From, v.From
	}
	if v.Also.Site == 0 && other.Site != v.From.Site && v.Is(Partial) == x.Is(Partial) {
		v.Also = other
	}
	all := v.Flags | x.Flags
	if v.Flags&x.Flags&Partial == 0 {
		all &^= Partial | Surplus
	}
	v.Flags = all
}

// Part returns the taint of size bytes that lie skip into v's load, given a bit for each of its unwritten bytes.
func (v *Value) Part(unwritten uint16, skip, size int) Value {
	part, bytes := *v, unwritten>>skip&uint16(Ones(size))
	if part.Bits = BitsOf(bytes); bytes == 0 || !v.Is(Partial) {
		return part
	}
	first := bits.TrailingZeros16(bytes)
	part.From.Addr, part.From.Size = v.From.Addr+uint64(skip+first), uint8(bits.TrailingZeros16(^(bytes >> first)))
	if part.Bits != Ones(8*size) {
		part.Flags |= Merged
	}
	return part
}

// Ones returns a mask of so many low bits.
func Ones(n int) uint64 { return 1<<uint(n) - 1 }

// BitsOf turns a bit for each of up to eight bytes into the bits of those bytes.
func BitsOf(bytes uint16) (set uint64) {
	for i := 0; bytes != 0 && i < 8; i, bytes = i+1, bytes>>1 {
		set |= uint64(bytes&1) * 0xff << (8 * i)
	}
	return set
}

// BytesOf returns a bit for each byte that has any bit set.
func BytesOf(set uint64) (bytes uint16) {
	for i := 0; set != 0; i, set = i+1, set>>8 {
		if set&0xff != 0 {
			bytes |= 1 << i
		}
	}
	return bytes
}

// WholeBytes returns a bit for each byte that has all its bits set.
func WholeBytes(set uint64) uint16 { return ^BytesOf(^set) & 0xff }

// Runs yields the start and the end of each run of set bits.
func Runs(set uint16) func(func(lo, hi int) bool) {
	return func(yield func(lo, hi int) bool) {
		for rest := uint32(set); rest != 0; rest &= rest + rest&-rest {
			lo := bits.TrailingZeros32(rest)
			if !yield(lo, lo+bits.TrailingZeros32(^(rest>>lo))) {
				return
			}
		}
	}
}
