package vector

import (
	"math/bits"
	"unsafe"
)

// Device memory is hidden from Go's race detector, as it is in assembly: a race
// between a kernel's threads is the kernel's, and no fault of the program's Go.

// Integer is the type of a value in memory; its sign says how a load extends it.
type Integer interface {
	int8 | uint8 | int16 | uint16 | int32 | uint32 | uint64
}

// Gather loads an M from mem at the offset of each lane in mask. The offsets
// must have been checked. The mask's length gives the number of warps.
//
//go:norace
func Gather[M Integer, R uint32 | uint64](lanes, mem unsafe.Pointer, offsets, mask []uint32) {
	all := view[R](lanes, len(mask))
	for w, m := range mask {
		out, at := (*[Warp]R)(all[w*Warp:]), (*[Warp]uint32)(offsets[w*Warp:])
		if m == allLanes {
			for i := 0; i < Warp-3; i += 4 {
				out[i] = R(*(*M)(unsafe.Add(mem, at[i])))
				out[i+1] = R(*(*M)(unsafe.Add(mem, at[i+1])))
				out[i+2] = R(*(*M)(unsafe.Add(mem, at[i+2])))
				out[i+3] = R(*(*M)(unsafe.Add(mem, at[i+3])))
			}
			continue
		}
		for ; m != 0; m &= m - 1 {
			i := bits.TrailingZeros32(m) % Warp
			out[i] = R(*(*M)(unsafe.Add(mem, at[i])))
		}
	}
}

// Scatter is the reverse of Gather. Where lanes collide, the highest wins.
//
//go:norace
func Scatter[M Integer, R uint32 | uint64](lanes, mem unsafe.Pointer, offsets, mask []uint32) {
	all := view[R](lanes, len(mask))
	for w, m := range mask {
		in, at := (*[Warp]R)(all[w*Warp:]), (*[Warp]uint32)(offsets[w*Warp:])
		if m == allLanes {
			for i, offset := range at {
				*(*M)(unsafe.Add(mem, offset)) = M(in[i])
			}
			continue
		}
		for ; m != 0; m &= m - 1 {
			i := bits.TrailingZeros32(m) % Warp
			*(*M)(unsafe.Add(mem, at[i])) = M(in[i])
		}
	}
}

// Copy copies n bytes.
//
//go:norace
func Copy(dst, src unsafe.Pointer, n int) {
	copy(unsafe.Slice((*byte)(dst), n), unsafe.Slice((*byte)(src), n))
}

func portableSet() Set {
	return Set{
		Fill: fill, Ramp32: ramp[uint32], Ramp64: ramp[uint64],
		Locate32: locate[uint32], Locate64: locate[uint64],
		Stream: stream, CopyRows: copyRows, SplatRows: splatRows,
		Records: portableRecords(), Permute: permute, Swap: permute,
		Gather32:  func(d, a, b, c ptr, n int) { Gather[uint32, uint32](d, a, view[uint32](b, n), predicates(c, n)) },
		Scatter32: func(d, a, b, c ptr, n int) { Scatter[uint32, uint32](d, a, view[uint32](b, n), predicates(c, n)) },
	}
}

func fill(d ptr, pattern uint64, n int) {
	chunk := [4]uint64{pattern, pattern, pattern, pattern}
	out := unsafe.Slice((*[4]uint64)(d), n/32)
	for i := range out {
		out[i] = chunk
	}
}

func ramp[T uint32 | uint64](d, x, y ptr, base, dx, dy uint64, warps int) {
	out, xs, ys := view[T](d, warps), view[uint32](x, warps), view[uint32](y, warps)
	for i := range out {
		out[i] = T(base) + T(xs[i])*T(dx) + T(ys[i])*T(dy)
	}
}

func locate[T uint32 | uint64](offsets, hit, addrs ptr, w *Window, warps int) {
	out, in, hits := view[uint32](offsets, warps), view[T](addrs, warps), predicates(hit, warps)
	bias, limit, skew, align := T(w.Bias), T(w.Limit), w.Skew, w.Align
	for warp := range hits {
		out, in := (*[Warp]uint32)(out[warp*Warp:]), (*[Warp]T)(in[warp*Warp:])
		hits[warp] = allLanes
		for i := range Warp {
			offset := in[i] + bias
			if out[i] = uint32(offset); offset > limit || (uint32(offset)+skew)&align != 0 {
				hits[warp] &^= 1 << i
			}
		}
	}
}

func stream(dst, src, _ ptr, n int) { Copy(dst, src, n) }

func copyRows(r *Rows) {
	for i := range r.Count {
		Copy(unsafe.Add(r.Dst, i*r.DstPitch), unsafe.Add(r.Src, i*r.SrcPitch), r.Bytes)
	}
}

func splatRows(r *Rows, size int) {
	if size == 4 {
		splat[uint32](r)
	} else {
		splat[uint64](r)
	}
}

//go:norace
func splat[T uint32 | uint64](r *Rows) {
	for i := range r.Count {
		x := *(*T)(unsafe.Add(r.Src, i*r.SrcPitch))
		row := unsafe.Slice((*T)(unsafe.Add(r.Dst, i*r.DstPitch)), r.Bytes/int(unsafe.Sizeof(x)))
		for j := range row {
			row[j] = x
		}
	}
}

func permute(d, a, b, _ ptr, warps int) {
	out, in := view[uint32](d, warps), view[uint32](a, warps)
	for ; len(out) > 0; out, in = out[Warp:], in[Warp:] {
		out, in := (*[Warp]uint32)(out), [Warp]uint32(in)
		for lane, from := range (*[Warp]uint32)(b) {
			out[lane] = in[from%Warp]
		}
	}
}

// CopyLanes copies a T from src to dst, at the offset of each lane in mask.
func CopyLanes[T any](dst, src unsafe.Pointer, offsets, mask []uint32) {
	for w, m := range mask {
		for at := (*[Warp]uint32)(offsets[w*Warp:]); m != 0; m &= m - 1 {
			offset := at[bits.TrailingZeros32(m)%Warp]
			*(*T)(unsafe.Add(dst, offset)) = *(*T)(unsafe.Add(src, offset))
		}
	}
}

// Collect fills an array with the record of 1 to 16 bytes that each lane in mask points to.
func Collect(records unsafe.Pointer, pointers []unsafe.Pointer, mask []uint32, size int) {
	recordMovers[bits.TrailingZeros(uint(size))](records, pointers, mask, false)
}

// Distribute is the reverse of Collect. Where lanes collide, the highest wins.
func Distribute(records unsafe.Pointer, pointers []unsafe.Pointer, mask []uint32, size int) {
	recordMovers[bits.TrailingZeros(uint(size))](records, pointers, mask, true)
}

var recordMovers = [...]func(ptr, []ptr, []uint32, bool){
	moveRecords[uint8], moveRecords[uint16], moveRecords[uint32], moveRecords[uint64], moveRecords[[2]uint64],
}

//go:norace
func moveRecords[T any](records ptr, pointers []ptr, mask []uint32, store bool) {
	all := view[T](records, len(mask))
	for w, m := range mask {
		in, at := (*[Warp]T)(all[w*Warp:]), (*[Warp]ptr)(pointers[w*Warp:])
		for ; m != 0; m &= m - 1 {
			if i := lowest(m); store {
				*(*T)(at[i]) = in[i]
			} else {
				in[i] = *(*T)(at[i])
			}
		}
	}
}

func lowest(m uint32) int { return bits.TrailingZeros32(m) & (Warp - 1) }
