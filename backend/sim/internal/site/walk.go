//go:build (amd64 || arm64) && !purego

package site

// link is what Go keeps at a frame pointer.
type link struct {
	caller *link
	pc     uintptr
}

// framePointer returns its caller's.
func framePointer() *link

// walk follows frame pointers, as the runtime's tracer does. It stops at the
// runtime's own frames, so it never reaches C's.
//
//go:noinline
func walk() *stack {
	var w walker
	for at := framePointer(); at != nil && w.visit(addressAt(at.pc)); {
		at = at.caller
	}
	return w.stack()
}
