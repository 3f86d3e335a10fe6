package effect

import "github.com/cutwin/cutwin/cu"

// Parts knows the pieces that a program's own allocator has made of its memory.
type Parts interface {
	// PartAt returns the piece that holds addr, for the work that runs. The name is nil if none does.
	PartAt(addr cu.DevicePtr) (name Subject, start cu.DevicePtr, size int)
}

func (r *Region) partAt(offset int) (name Subject, start cu.DevicePtr, size int) {
	if r.Parts == nil {
		return nil, 0, 0
	}
	return r.Parts.PartAt(r.Addr.Add(offset))
}

// Sliced is the name of a region whose ranges may have labels of their own.
type Sliced interface {
	// SliceOf returns the smallest that holds all of [lo, hi), or a nil name.
	SliceOf(lo, hi int) (name Subject, start int)
}

func (r *Region) sliceOf(lo, hi int) (name Subject, start int) {
	if s, ok := r.Name.(Sliced); ok {
		return s.SliceOf(lo, hi)
	}
	return nil, 0
}

// part returns the piece that holds the byte of r that is nearest to lo, or the slice that holds all of [lo, hi), or else all of r.
func (r *Region) part(lo, hi int) (name Subject, start, size int) {
	if name, addr, size := r.partAt(max(0, min(lo, r.Size-1))); name != nil {
		return Textf("%v in %v", name, r.Name), int(addr - r.Addr), size
	}
	if name, start := r.sliceOf(lo, hi); name != nil {
		return Textf("%v in %v", name, r.Name), start, r.Size - start
	}
	return r.Name, 0, r.Size
}

// Place names an offset, by its piece or slice if it has one.
func (r *Region) Place(offset int) Text {
	name, start, _ := r.part(offset, offset+1)
	return Textf("offset %d of %v", offset-start, name)
}

// BytesOf names [lo, hi) of a subject.
func BytesOf(name Subject, lo, hi int) Text {
	if hi-lo == 1 {
		return Textf("byte %d of %v", lo, name)
	}
	return Textf("bytes %d to %d of %v", lo, hi-1, name)
}

// Addresses knows what a launch's addresses lead to.
type Addresses interface {
	// BytesAt returns up to n bytes of global memory, or no region.
	BytesAt(addr uint64, n int) Span
	// SharedAt returns the shared variable that an address was most likely meant for, or a nil name. The offset may lie outside it.
	SharedAt(addr uint64) (name Subject, offset, size int)
}
