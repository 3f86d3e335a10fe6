package memory

import "github.com/cutwin/cutwin/backend/sim/internal/ordered"

// Device addresses lie where neither x86-64 nor Go's heap has user memory, so
// they cannot be taken for a host pointer, and a CPU that follows one faults.
const (
	deviceStart uint64 = 0x8000_0000_0000
	deviceEnd   uint64 = 0xa000_0000_0000
	// MaxDeviceBytes is the most memory that a device can have.
	MaxDeviceBytes = 1 << 42
)

// Space maps ranges of addresses to values.
type Space[T any] struct {
	ranges ordered.Map[uint64, entry[T]]
	// held is the sizes of ranges that their holder fills itself. It is nil until there is one.
	held *ordered.Map[uint64, int]
	next uint64
	// recent is the range that Before last found, and recentBase its address.
	recent     entry[T]
	recentBase uint64
}

type entry[T any] struct {
	size  uint64
	value T
}

// NewSpace returns an empty space. Spaces with different salts give out different
// addresses, so that a pointer from one is wild in another.
func NewSpace[T any](salt uint64) *Space[T] {
	return &Space[T]{next: deviceStart + salt%((deviceEnd-deviceStart)/2)&^(1<<21-1)}
}

// Footprint returns the device memory that an allocation takes.
func Footprint(size int) int { return (size + Align - 1) &^ (Align - 1) }

// stride returns the addresses that an allocation takes with the gap after it, which
// is wide enough that a wrong index seldom lands in a neighbour.
func stride(size int) uint64 { return uint64(Footprint(size + min(max(size, 1<<20), 1<<30))) }

// Reserve finds a device address for size bytes. A gap follows each allocation,
// and a freed address comes back only once all others have been used.
func (s *Space[T]) Reserve(size int) (addr uint64, ok bool) { return s.reserve(size, Align) }

func (s *Space[T]) reserve(size int, align uint64) (addr uint64, ok bool) {
	if uint64(size) >= deviceEnd-deviceStart || align > deviceStart {
		return 0, false
	}
	need := stride(size)
	for _, from := range [...]uint64{s.next, deviceStart} {
		for {
			if from = (from + align - 1) &^ (align - 1); from+need > deviceEnd {
				break
			}
			end := s.takenUntil(from+need, stride)
			if end <= from {
				s.next = from + need
				return from, true
			}
			from = end
		}
	}
	return 0, false
}

// takenUntil returns where the last range that starts below limit ends.
func (s *Space[T]) takenUntil(limit uint64, extent func(size int) uint64) (end uint64) {
	s.ranges.Descend(limit-1, func(base uint64, e entry[T]) bool {
		if base >= deviceStart {
			end = base + extent(int(e.size))
		}
		return false
	})
	if s.held == nil {
		return end
	}
	s.held.Descend(limit-1, func(base uint64, size int) bool {
		end = max(end, base+extent(size))
		return false
	})
	return end
}

// Hold is Reserve for addresses that stay taken, with or without ranges in them, until
// Unhold. They are at hint if they are free there. align is a power of two.
func (s *Space[T]) Hold(size int, align, hint uint64) (addr uint64, ok bool) {
	addr = hint
	ok = IsDeviceAddr(hint) && hint%align == 0 && uint64(size) <= deviceEnd-hint &&
		s.takenUntil(hint+uint64(size), func(size int) uint64 { return uint64(size) }) <= hint
	if !ok {
		addr, ok = s.reserve(size, align)
	}
	if ok {
		if s.held == nil {
			s.held = new(ordered.Map[uint64, int])
		}
		s.held.Set(addr, size)
	}
	return addr, ok
}

// Unhold frees what Hold returned.
func (s *Space[T]) Unhold(addr uint64) { s.held.Delete(addr) }

// Insert maps size bytes at addr to v.
func (s *Space[T]) Insert(addr uint64, size int, v T) {
	s.ranges.Set(addr, entry[T]{uint64(size), v})
	s.recent = entry[T]{}
}

// Remove unmaps the range that starts at addr.
func (s *Space[T]) Remove(addr uint64) {
	s.ranges.Delete(addr)
	s.recent = entry[T]{}
}

// Before returns the range that starts at addr or nearest below it, and how far
// from its start addr is.
func (s *Space[T]) Before(addr uint64) (v T, offset uint64, ok bool) {
	if addr-s.recentBase < s.recent.size {
		return s.recent.value, addr - s.recentBase, true
	}
	s.ranges.Descend(addr, func(base uint64, e entry[T]) bool {
		v, offset, ok, s.recent, s.recentBase = e.value, addr-base, true, e, base
		return false
	})
	return v, offset, ok
}

// After returns the range that starts nearest above addr, and how far away that is.
func (s *Space[T]) After(addr uint64) (v T, distance uint64, ok bool) {
	s.ranges.Ascend(addr, func(base uint64, e entry[T]) bool {
		v, distance, ok = e.value, base-addr, true
		return false
	})
	return v, distance, ok
}

// Within returns the values of the ranges that overlap the n addresses from addr, in order.
func (s *Space[T]) Within(addr uint64, n int) (values []T) {
	s.ranges.Descend(addr, func(base uint64, e entry[T]) bool {
		if base < addr && addr-base < e.size {
			values = append(values, e.value)
		}
		return false
	})
	s.ranges.Ascend(addr, func(base uint64, e entry[T]) bool {
		more := base-addr < uint64(n)
		if more {
			values = append(values, e.value)
		}
		return more
	})
	return values
}

// IsDeviceAddr reports whether addr lies where device memory is allocated.
func IsDeviceAddr(addr uint64) bool { return addr >= deviceStart && addr < deviceEnd }
