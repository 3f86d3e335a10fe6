package allocator

import (
	"github.com/cutwin/cutwin/backend/sim/internal/apierr"
	"github.com/cutwin/cutwin/backend/sim/internal/check"
	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/memory"
	"github.com/cutwin/cutwin/backend/sim/internal/texture/array"
)

// Storage is the texels of an array or a mipmap.
type Storage struct {
	command.Storage
	effect.Subject
	device *Device
	own    *memory.Block // nil if it is mapped
}

// NewStorage gives a its memory. If there is room, it calls adopt for the name.
func (d *Device) NewStorage(a *array.Array, adopt func() effect.Subject) (*Storage, error) {
	if err := d.makeRoom(a.OwnBytes()); err != nil {
		return nil, apierr.Within(err, "%v", a.Desc())
	}
	d.used += memory.Footprint(a.OwnBytes())
	m, s := d.all, &Storage{Subject: adopt(), device: d}
	if s.Array = a; !s.Mapped() {
		s.own = m.Machine.Budget.NewBlock(a.OwnBytes())
		a.Own(s.own)
	}
	s.Region = effect.Region{Name: s, Size: a.Bytes(), Made: m.Machine.Here(), Shared: true}
	if m.Checker.Track(&s.Region); a.PastReach() {
		m.Checker.PastReach(&s.Region, a.NameTexel(array.SampleReach))
	}
	return s, nil
}

// NameRange implements [effect.RangeNamer].
func (s *Storage) NameRange(lo, hi int) effect.Text {
	if s.Mapped() {
		return effect.Textf("the mapping of %s of %v", s.NameTile(lo), s)
	}
	return effect.Textf("%s from %s of %v", effect.Count(hi-lo, "byte"), s.NameTexel(lo), s)
}

// Release frees it, and lets go of the pools that it has mapped.
func (s *Storage) Release() {
	m := s.device.all
	s.device.used -= memory.Footprint(s.OwnBytes())
	if m.MarkFreed(&s.Region, m.Machine.Here()); s.own != nil {
		s.own.Reset()
		s.own.Release()
	}
	s.Forget()
	check.Forget(&s.Region)
	for _, pool := range s.Pools {
		pool.Release()
	}
}
