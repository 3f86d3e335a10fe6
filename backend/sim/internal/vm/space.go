package vm

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/cu"
)

// Space is the addresses of one simulator.
type Space struct {
	live     memory.Space[*Allocation]
	reserved memory.Space[Reservation]
	freed    graveyard
	// aliased is set once some bytes have had two addresses.
	aliased bool
}

// Reservation is a range of addresses to map memory into.
type Reservation struct {
	Name effect.Subject
	Addr cu.DevicePtr
	Size int
}

// New returns an empty space. Spaces with different salts give out different addresses.
func New(salt uint64) *Space { return &Space{live: *memory.NewSpace[*Allocation](salt)} }

func errNoAddresses(bytes int) error {
	return apierr.New(cu.ErrOutOfMemory, "no range of %d addresses is free", bytes)
}

// NewAddress finds a place for device memory.
func (s *Space) NewAddress(bytes int) (cu.DevicePtr, error) {
	addr, ok := s.live.Reserve(bytes)
	if !ok {
		return 0, errNoAddresses(bytes)
	}
	return cu.DevicePtr(addr), nil
}

// Insert gives a its address.
func (s *Space) Insert(a *Allocation) {
	if a.Host || a.Kind == Mapped { // the only addresses that come back soon
		s.freed.forget(a.Addr, a.Size)
	}
	s.aliased = s.aliased || a.Aliases != nil && a.Aliases.Len() > 1
	s.live.Insert(uint64(a.Addr), a.Size, a)
}

// Remove takes a freed allocation's address away.
func (s *Space) Remove(a *Allocation) {
	s.live.Remove(uint64(a.Addr))
	if of := a.Aliases; of != nil {
		of.all = slices.Delete(of.all, of.index(a), of.index(a)+1)
	}
	if a.Kind == Registered { // it is the user's own again
		return
	}
	s.freed.add(a)
}

// Within returns the allocations that overlap n bytes at ptr, in order.
func (s *Space) Within(ptr cu.DevicePtr, n int) []*Allocation { return s.live.Within(uint64(ptr), n) }

// Find returns the allocation that holds ptr.
func (s *Space) Find(ptr cu.DevicePtr) (Place, bool) {
	a, offset, ok := s.live.Before(uint64(ptr))
	if !ok || offset >= uint64(a.Size) {
		return Place{}, false
	}
	return Place{a, int(offset)}, true
}

// FindFreed returns what was lately freed at ptr, or nil. It has no address.
func (s *Space) FindFreed(ptr cu.DevicePtr) (r *effect.Region, offset int) {
	if f, at, ok := s.freed.index().Before(uint64(ptr)); ok && at < uint64(f.size) {
		if f.region == nil {
			f.region = &effect.Region{Name: f.name, Size: f.size, Made: f.made, Freed: f.freed}
		}
		return f.region, int(at)
	}
	return nil, 0
}

// Resolve returns the allocation that holds all n bytes at ptr, or one that stands for the mappings that do.
func (s *Space) Resolve(ptr cu.DevicePtr, n int) (Place, error) {
	p, ok := s.Find(ptr)
	switch {
	case !ok:
		return p, apierr.Invalid("%s", s.Explain(ptr))
	case p.Kind == Heap:
		return p, apierr.Invalid("%v came from a kernel's malloc, and only kernels can use it", p)
	case n > p.Size-p.Offset && p.Kind == Mapped:
		return s.join(p, n)
	case n > p.Size-p.Offset:
		return p, apierr.Invalid("%d bytes at %v overrun its %d bytes", n, p, p.Size)
	}
	return p, nil
}

func (s *Space) join(first Place, n int) (Place, error) {
	all := &Allocation{Region: effect.Region{Name: first.Name, Addr: first.Addr, Made: first.Made, Shared: true}, Kind: Mapped, Home: first.Home}
	var blocks []memory.Piece
	for p, ok := first, true; all.Size-first.Offset < n; p, ok = s.Find(first.Addr.Add(all.Size)) {
		if !ok || p.Kind != Mapped {
			return first, apierr.Invalid("%d bytes at %v overrun the %d that are mapped from there", n, first, all.Size-first.Offset)
		}
		all.pieces, all.Pieces = append(all.pieces, p.Allocation), append(all.Pieces, &p.Region)
		blocks, all.Size = append(blocks, memory.Piece{Block: p.Block, Size: p.Size}), all.Size+p.Size
	}
	all.Block = memory.Join(blocks...)
	return Place{all, first.Offset}, nil
}

// EachAlias calls each with the other addresses of n bytes at addr.
func (s *Space) EachAlias(addr uint64, n int, each func(addr uint64, n int)) {
	if !s.aliased {
		return
	}
	for _, a := range s.live.Within(addr, n) {
		if a.Aliases == nil {
			continue
		}
		lo, hi := max(0, int(addr-uint64(a.Addr))), min(a.Size, int(addr-uint64(a.Addr))+n)
		for _, other := range a.Aliases.all {
			if other != a && lo < other.Size {
				each(uint64(other.Addr)+uint64(lo), min(hi, other.Size)-lo)
			}
		}
	}
}

// Reserve takes a range of addresses, at hint if they are free there. align is a power of two.
func (s *Space) Reserve(name effect.Subject, bytes, align int, hint cu.DevicePtr) (cu.DevicePtr, error) {
	addr, ok := s.live.Hold(bytes, uint64(align), uint64(hint))
	if !ok {
		return 0, errNoAddresses(bytes)
	}
	s.reserved.Insert(addr, bytes, Reservation{name, cu.DevicePtr(addr), bytes})
	return cu.DevicePtr(addr), nil
}

// Unreserve frees what Reserve returned.
func (s *Space) Unreserve(ptr cu.DevicePtr) {
	s.reserved.Remove(uint64(ptr))
	s.live.Unhold(uint64(ptr))
}

// ReservationAt returns the reservation that holds ptr.
func (s *Space) ReservationAt(ptr cu.DevicePtr) (Reservation, bool) {
	r, offset, ok := s.reserved.Before(uint64(ptr))
	return r, ok && offset < uint64(r.Size)
}

// CheckReserved returns why a range is not all in reservations, which may be several that touch.
func (s *Space) CheckReserved(ptr cu.DevicePtr, bytes int) error {
	if bytes < 1 {
		return apierr.Invalid("the size must be at least 1, not %d", bytes)
	}
	for at := ptr; uint64(at-ptr) < uint64(bytes); {
		r, ok := s.ReservationAt(at)
		if !ok {
			return apierr.Invalid("of the %d bytes at %v, %v is in no reservation", bytes, ptr, at)
		}
		at = r.Addr.Add(r.Size)
	}
	return nil
}

// Nearest returns the region, live or freed, that an address outside all live ones was
// most likely meant for, or nil, and its offset there, which may be negative.
func (s *Space) Nearest(ptr cu.DevicePtr) (r *effect.Region, offset int) {
	if r, offset = s.FindFreed(ptr); r != nil {
		return r, offset
	}
	// Further off than the gap between two allocations, it is anybody's guess.
	const reach = 1 << 20
	best := uint64(reach)
	if a, distance, ok := s.live.Before(uint64(ptr)); ok && distance < uint64(a.Size)+max(reach, uint64(a.Size)) {
		r, offset, best = &a.Region, int(distance), distance-min(distance, uint64(a.Size))
	}
	if a, distance, ok := s.live.After(uint64(ptr)); ok && distance < min(best, reach)/4 {
		r, offset = &a.Region, -int(distance)
	}
	return r, offset
}

// Around returns the live region that is nearest to a wild address, however far, and a clause that says how far.
// There is none for a null pointer, nor if nothing is allocated.
func (s *Space) Around(ptr cu.DevicePtr) (r *effect.Region, clause effect.Text) {
	// Linux maps nothing this low.
	const nullPages = 64 << 10
	below, offset, isBelow := s.live.Before(uint64(ptr))
	above, distance, isAbove := s.live.After(uint64(ptr))
	// The toolkit's headers leave empty objects in a module, which no address is meant for.
	isTag := func(a *Allocation) bool { return a.Kind == Variable && a.Size == 1 }
	for isBelow && isTag(below) {
		if below, _, isBelow = s.live.Before(uint64(below.Addr) - 1); isBelow {
			offset = uint64(ptr - below.Addr)
		}
	}
	for isAbove && isTag(above) {
		if above, _, isAbove = s.live.After(uint64(above.Addr) + 1); isAbove {
			distance = uint64(above.Addr - ptr)
		}
	}
	switch {
	case ptr == 0:
		return nil, effect.Textf(": it is a null pointer")
	case ptr < nullPages:
		return nil, effect.Textf(": it is %s past a null pointer", effect.Count(int(ptr), "byte"))
	case isBelow && offset >= uint64(below.Size) && (!isAbove || offset-uint64(below.Size) <= distance):
		return &below.Region, effect.Textf(": it is %d bytes past the end of the nearest, %v", offset-uint64(below.Size), below.Name)
	case isAbove:
		return &above.Region, effect.Textf(": it is %d bytes before the nearest, %v", distance, above.Name)
	}
	return nil, clause
}

// Unmapped describes an address that no allocation holds, if a reservation does and
// nothing is known to have been freed there.
func (s *Space) Unmapped(ptr cu.DevicePtr) (effect.Text, bool) {
	in, reserved := s.ReservationAt(ptr)
	if r, _ := s.Nearest(ptr); !reserved || r != nil && r.Freed != nil {
		return effect.Text{}, false
	}
	return effect.Textf("offset %d of %v, where nothing is mapped", int(ptr-in.Addr), in.Name), true
}

// Explain says what is known of an address that no allocation holds.
func (s *Space) Explain(ptr cu.DevicePtr) string {
	if where, ok := s.Unmapped(ptr); ok {
		return fmt.Sprintf("%v is %v", ptr, where)
	}
	switch r, offset := s.Nearest(ptr); {
	case r == nil:
		_, where := s.Around(ptr)
		return fmt.Sprintf("%v is neither device memory nor pinned memory%v", ptr, where)
	case r.Freed != nil:
		return fmt.Sprintf("%v is offset %d of %v%s", ptr, offset, r.Name, cmp.Or(r.Freed.Phrase("freed"), ", freed earlier"))
	case offset < 0:
		return fmt.Sprintf("%v is %s before %v", ptr, effect.Count(-offset, "byte"), r.Name)
	default:
		return fmt.Sprintf("%v is offset %d of %v, past its %d bytes", ptr, offset, r.Name, r.Size)
	}
}

// Granularity is that of mappings: both the least and the recommended one, as on every card that is known.
const Granularity = 2 << 20

// WholeMappings returns the mappings in a range, which must cut none of them.
func (s *Space) WholeMappings(ptr cu.DevicePtr, bytes int) ([]*Allocation, error) {
	if err := s.CheckReserved(ptr, bytes); err != nil {
		return nil, err
	}
	all := s.Within(ptr, bytes)
	for _, a := range all {
		if a.Addr < ptr || a.Addr.Add(a.Size) > ptr.Add(bytes) {
			return nil, apierr.Invalid("%d bytes at %v are only part of the %d of %v", bytes, ptr, a.Size, a.Name)
		}
	}
	if ptr%Granularity != 0 || bytes%Granularity != 0 {
		return nil, apierr.Invalid("%d bytes at %v: both must be multiples of the granularity, %d", bytes, ptr, Granularity)
	}
	return all, nil
}

// CheckGranular refuses a size that cannot be mapped.
func CheckGranular(bytes int) error {
	if bytes < 1 || bytes%Granularity != 0 {
		return apierr.Invalid("asked for %d bytes: the size must be a multiple of the granularity, %d, and not 0", bytes, Granularity)
	}
	return nil
}
