//go:build (amd64 || arm64) && !purego

package site

// link is what Go keeps at a frame pointer.
type link struct {
	caller *link
	pc     uintptr
}

// framePointer returns its caller's.
func framePointer() *link

func (t *trail) is(from *trail, pc uintptr) bool { return t != nil && t.step == step{from, pc} }

// walk follows frame pointers, as the runtime's tracer does. It stops at the
// runtime's own frames, so it never reaches C's.
//
//go:noinline
func walk() *stack {
	t, hash := &start, uintptr(0)
	for at := framePointer(); at != nil && !t.last; at = at.caller {
		hash = hash*31 + at.pc
		set := &recentTrails[hash%uintptr(len(recentTrails))]
		next := set[0].Load()
		if !next.is(t, at.pc) {
			if next = set[1].Load(); !next.is(t, at.pc) {
				next = t.extend(at.pc)
				set[1].Store(set[0].Swap(next))
			}
		}
		t = next
	}
	return t.found
}
