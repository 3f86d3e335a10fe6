package allocator

import (
	"cmp"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/cu"
)

// slice is a range of an allocation that has a label of its own.
type slice struct{ start, size int }

// LabelRange names some bytes of a, which start at ptr. An empty label takes the name away.
func (a *Allocation) LabelRange(ptr cu.DevicePtr, bytes int, label string) error {
	s := slice{int(ptr - a.Addr), bytes}
	if in := a.Info(); bytes < 1 || bytes > in.Bytes-int(ptr-in.Base) {
		return apierr.Invalid("%d bytes at offset %d are no range of the %d of %v", bytes, s.start, a.Size, a)
	}
	if a.slices == nil {
		a.slices = map[slice]string{}
	}
	if a.slices[s] = label; label == "" {
		delete(a.slices, s)
	}
	return nil
}

// SliceOf implements [effect.Sliced].
func (a *Allocation) SliceOf(lo, hi int) (name effect.Subject, start int) {
	var best slice
	for s := range a.slices {
		if s.start <= lo && hi-s.start <= s.size && (best.size == 0 || cmp.Or(s.size-best.size, best.start-s.start) < 0) {
			best = s
		}
	}
	if best.size == 0 {
		return nil, 0
	}
	return effect.Textf("slice %q", a.slices[best]).About(a.slices[best]), best.start
}
