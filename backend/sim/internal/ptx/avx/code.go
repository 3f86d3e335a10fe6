package avx

import (
	"runtime"
	"sync/atomic"
	"unsafe"
)

// Frame is a loop's arguments, followed by its scratch space. Whoever puts a pointer there keeps its memory alive, on the heap.
type Frame []uint64

// Point makes an argument a pointer.
func (f Frame) Point(a Arg, p unsafe.Pointer) { f[a] = uint64(uintptr(p)) }

// Fit makes the frame large enough for some code, and may lose what it held.
func (f *Frame) Fit(c *Code) {
	const alignment = vectorBytes / 8
	if len(*f) < c.words {
		room := make(Frame, 2*c.words+alignment)
		*f = room[-uintptr(unsafe.Pointer(&room[0]))/8%alignment:]
	}
}

// Code is a loop in executable memory, which is freed with it. Many goroutines may run it at once.
type Code struct {
	entry unsafe.Pointer
	words int
}

// The code of a whole process is bounded, as is the number of its mappings.
const mostBytes, leastCharge = 256 << 20, 16 << 10

var charged atomic.Int64

// Compile returns nil if the system gives no executable memory, or the bound is reached.
func (g *Graph) Compile() *Code {
	image, entry, frame := g.assemble()
	charge := int64(max(len(image), leastCharge))
	var memory []byte
	if charged.Add(charge) <= mostBytes {
		memory = mapCode(image)
	}
	if memory == nil {
		charged.Add(-charge)
		return nil
	}
	c := &Code{unsafe.Pointer(&memory[entry]), frame / 8}
	runtime.AddCleanup(c, func(memory []byte) {
		unmapCode(memory)
		charged.Add(-charge)
	}, memory)
	return c
}

// Run reports whether the active lanes met all that the graph requires. If not, it has stored anything or nothing.
func (c *Code) Run(f Frame) bool {
	call(c.entry, &f[:c.words][0])
	runtime.KeepAlive(c)
	return f[failed] == 0
}
