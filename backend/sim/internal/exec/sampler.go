package exec

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
	"github.com/cutwin/cutwin/backend/sim/internal/texture"
)

// sampler is one worker's textures and surfaces during a slice. It is the interpreter's Images.
type sampler struct {
	op       *Op
	textures map[uint64]*texture.Texture
	surfaces map[uint64]*texture.Surface
	tally    effect.Tally
	meter    *effect.Meter // nil if nobody wants the counts
	faults   []effect.Fault
	// unwritten has each region's first read of bytes with no value.
	unwritten []effect.Span
}

func (k *kernel) newSampler() interp.Images {
	s := &sampler{op: k.op, meter: k.meter.Fork(), textures: map[uint64]*texture.Texture{}, surfaces: map[uint64]*texture.Surface{}}
	k.m.Sched.Enter()
	defer k.m.Sched.Leave()
	k.samplers = append(k.samplers, s)
	return s
}

func bind[T unit[T]](s *sampler, bound map[uint64]T, number uint64, unitOf func(*Image) T) T {
	v, known := bound[number]
	if known {
		return v
	}
	scheduler := s.op.in.Machine.Sched
	scheduler.Enter()
	defer scheduler.Leave()
	switch im, fault := s.op.image(number); {
	case fault != nil:
		s.faults = append(s.faults, *fault)
	case im != nil && unitOf(im) != v:
		if im.each(func(r *effect.Region) { s.op.kernel().lease(r, false) }); im.Life.Watched() && im.Life.Freed == nil {
			s.tally.Of(&im.Life, effect.Load).Add(0, 1)
		} else if late := im.late(); late != nil {
			s.faults = append(s.faults, *late)
		}
		v = unitOf(im).Watched(im.watcher(s.note, s.meter))
		if t, ok := any(v).(*texture.Texture); ok && s.meter == nil && im.Life.Watched() {
			s.watchAll(im, t)
		}
	}
	bound[number] = v
	return v
}

// watchAll lets a texture tell of many reads at once, if all that it can read is written.
func (s *sampler) watchAll(im *Image, t *texture.Texture) {
	var r *effect.Region
	switch {
	case im.Store == nil && im.Linear.at.Pieces == nil:
		r = &im.Linear.at.Region
	case im.Store != nil && !im.Store.Mapped():
		r = &im.Store.Region
	default:
		return
	}
	if r.Shadow.Initialized().Full() {
		t.WatchAll(func(base int, offsets []uint32, n int) {
			if len(offsets) > 0 {
				s.tally.Of(r, effect.Load).Scatter(base, &shadow.Lanes{Offsets: offsets, Size: n})
			}
		})
	}
}

// Texture implements [interp.Images].
func (s *sampler) Texture(number uint64) *texture.Texture {
	return bind(s, s.textures, number, textureOf)
}

// Surface implements [interp.Images].
func (s *sampler) Surface(number uint64) *texture.Surface {
	return bind(s, s.surfaces, number, surfaceOf)
}

// Unmapped implements [interp.Images].
func (s *sampler) Unmapped(number uint64, at effect.Location, write bool) {
	m := s.op.in.Machine
	m.Sched.Enter()
	defer m.Sched.Leave()
	im := m.Images.byNumber[number]
	f := im.Store.Unmapped("a tile", write)
	f.At, f.Through = &at, im.Life.Name
	s.faults = append(s.faults, f)
}

func (s *sampler) note(r *effect.Region, access effect.AccessKind, lo, hi int, used bool) {
	if used && !r.Shadow.Initialized().Any(lo, hi) && !s.tally.Stored(r, lo, hi) &&
		!slices.ContainsFunc(s.unwritten, func(u effect.Span) bool { return u.Region == r }) {
		s.unwritten = append(s.unwritten, effect.Line(r, lo, hi-lo))
	}
	s.tally.Of(r, access).Add(lo, hi)
}

// flushImages moves what a slice did with textures and surfaces to a batch.
func (k *kernel) flushImages(b *effect.Batch) {
	for _, s := range k.samplers {
		for _, u := range s.unwritten {
			// Another worker may have stored there first, and so may any through the memory's address.
			if !slices.ContainsFunc(k.samplers, func(other *sampler) bool { return other != s && other.tally.Stored(u.Region, u.Offset, u.End()) }) &&
				!slices.ContainsFunc(b.Effects, func(e effect.Effect) bool { return e.Region == u.Region && e.Stores() && e.Set.Any(u.Offset, u.End()) }) {
				b.Add(effect.Use, u)
			}
		}
	}
	for _, s := range k.samplers {
		s.tally.Flush(b)
		k.meter.Take(s.meter)
		b.Faults, s.faults, s.unwritten = append(b.Faults, s.faults...), nil, nil
		// An image may be closed before the next slice.
		clear(s.textures)
		clear(s.surfaces)
	}
}
