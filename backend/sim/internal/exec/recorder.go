package exec

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
	"github.com/cutwin/cutwin/backend/sim/internal/vm"
)

// recorder gathers one worker's accesses during a slice, for the checks to take in
// one piece at its end.
type recorder struct {
	kernel *kernel
	meter  *effect.Meter
	// unwritten says that reads of unwritten memory are wanted.
	unwritten bool
	// recent is a small cache of all, which is in the order of first use.
	recent [4]*accessSet
	next   int
	room   int
	all    []*accessSet
	byMem  map[*vm.Allocation]*accessSet
}

// accessSet is the bytes of one allocation that a worker has accessed, by the kind of access.
type accessSet struct {
	mem *vm.Allocation
	// base and size are mem's, and written its initialized bytes, or nil if it is not watched.
	base, size uint64
	written    *shadow.Written
	sets       [effect.Glance + 1]shadow.Set
	valid      [4][2]int // the last ranges that it was found to have, in this slice
	unwritten
}

// A worker's journals of reads take so many bytes at most. A small table needs none, since it is soon all read.
const journalRoom, smallTable = 16 << 20, 4 << 10

// NewRecorder implements watch.Watcher.
func (k *kernel) NewRecorder() watch.Recorder {
	r := k.newRecorder()
	r.meter, r.unwritten, k.recorders = k.meter.Fork(), k.m.Blames, append(k.recorders, r)
	return r
}

func (k *kernel) newRecorder() *recorder {
	return &recorder{kernel: k, room: journalRoom}
}

// at returns nil if another worker has just freed the memory.
func (r *recorder) at(addr uint64) *accessSet {
	for _, f := range &r.recent {
		if f != nil && addr-f.base < f.size {
			return f
		}
	}
	r.kernel.m.Sched.Enter()
	defer r.kernel.m.Sched.Leave()
	p, ok := r.kernel.find(addr, false)
	if !ok {
		return nil
	}
	f := r.find(p.Allocation)
	if f == nil {
		if f = (&accessSet{mem: p.Allocation, base: uint64(p.Addr), size: uint64(p.Size)}); p.Watched() {
			if f.written = p.Shadow.Initialized(); p.Size > smallTable && p.Shadow.Defers() && !p.Exposed() && r.kernel.phases == nil {
				f.sets[effect.Load].Postpone(&r.room)
			}
		}
		if r.all = append(r.all, f); r.byMem != nil {
			r.byMem[p.Allocation] = f
		}
	}
	r.recent[r.next], r.next = f, (r.next+1)%len(r.recent)
	return f
}

// find returns nil for memory that is new to r. Few kernels use enough to need the map.
func (r *recorder) find(mem *vm.Allocation) *accessSet {
	const few = 16
	if len(r.all) == few && r.byMem == nil {
		r.byMem = map[*vm.Allocation]*accessSet{}
		for _, f := range r.all {
			r.byMem[f.mem] = f
		}
	}
	if r.byMem != nil {
		return r.byMem[mem]
	}
	for _, f := range r.all {
		if f.mem == mem {
			return f
		}
	}
	return nil
}

func reads(t effect.AccessKind) bool {
	return t != effect.Store && t != effect.StrongStore && t != effect.Exchange
}

// Range implements watch.Recorder.
func (r *recorder) Range(t effect.AccessKind, addr uint64, n, times int) (suspect bool) {
	if r.meter != nil {
		r.meter.Add(addr, n, times)
	}
	f := r.at(addr)
	if f == nil || f.written == nil {
		return false
	}
	lo := int(addr - f.base)
	if f.sets[t].Add(lo, lo+n); !f.undefined.Empty() {
		f.redefine(t, lo, n, 0, 1)
	}
	return r.unwritten && reads(t) && !f.written.All(lo, lo+n) && (!f.sets[effect.Store].All(lo, lo+n) || !f.undefined.Empty())
}

// Rows implements watch.Recorder.
func (r *recorder) Rows(t effect.AccessKind, addr uint64, n, times, pitch, count int) (suspect bool) {
	if pitch == n {
		return r.Range(t, addr, n*count, times)
	}
	if f := r.at(addr); f != nil && f.written != nil && r.meter == nil {
		lo, reach := int(addr-f.base), (count-1)*pitch
		if !r.unwritten || !reads(t) || f.written.All(lo+min(reach, 0), lo+max(reach, 0)+n) || f.undefined.Empty() && f.has(lo+min(reach, 0), lo+max(reach, 0)+n) {
			if f.sets[t].AddRows(lo, n, pitch, count); !f.undefined.Empty() {
				f.redefine(t, lo, n, pitch, count)
			}
			return false
		}
	}
	for i := range count {
		suspect = r.Range(t, addr+uint64(i*pitch), n, times) || suspect
	}
	return suspect
}

// Scatter implements watch.Recorder.
func (r *recorder) Scatter(t effect.AccessKind, base uint64, offsets []uint32, lanes effect.Mask, size int) (suspect bool) {
	all := shadow.Lanes{Offsets: offsets, Active: lanes, Size: size}
	if r.meter != nil {
		for lo, hi := range all.Runs {
			for ; lo < hi; lo += uint32(size) {
				r.meter.Add(base+uint64(lo), size, 1)
			}
		}
	}
	f := r.at(base)
	if f == nil || f.written == nil {
		return false
	}
	origin := int(base - f.base)
	var least, most int
	if !f.sets[t].PostponeScatter(origin, &all) {
		least, most = f.sets[t].Scatter(origin, &all)
	} else if !f.written.Full() {
		least, most = all.Hull(origin)
	}
	if !f.undefined.Empty() {
		for lo, hi := range all.Runs {
			f.redefine(t, origin+int(lo), int(hi-lo), 0, 1)
		}
	}
	return r.unwritten && reads(t) && !f.written.Full() && (!f.undefined.Empty() || !f.has(least, most) && !f.covers(origin, &all))
}

// has reports whether some bytes were written before the slice, or stored in it. It may miss a range that is made of many of each.
func (f *accessSet) has(lo, hi int) bool {
	for _, known := range &f.valid {
		if lo >= known[0] && hi <= known[1] {
			return true
		}
	}
	const ahead = 1 << 10 // the next lanes mostly read on from here
	if hi-lo > 64*ahead {
		return f.written.Begins(hi)
	}
	to := f.written.Gap(lo, hi+ahead)
	if to < hi {
		to = f.sets[effect.Store].Gap(to, hi+ahead)
	}
	if to >= hi {
		f.valid = [...][2]int{{lo, to}, f.valid[0], f.valid[1], f.valid[2]}
	}
	return to >= hi
}

func (f *accessSet) covers(origin int, lanes *shadow.Lanes) bool {
	for lo, hi := range lanes.Runs {
		if !f.has(origin+int(lo), origin+int(hi)) {
			return false
		}
	}
	return true
}

// flushAccesses moves a slice's accesses to a batch.
//
// While a kernel uses no flag, nothing can tell its slices apart. Its reads then gather
// until one does or the kernel stops, so that scattered ones are checked only once.
func (k *kernel) flushAccesses(b *effect.Batch, goesOn bool) {
	var all []*accessSet
	for _, r := range k.recorders {
		for _, f := range r.all {
			clear(f.valid[:])
			// What the kernel itself has freed was alive when it was accessed.
			if f.written != nil && (f.mem.Kind != vm.Heap || f.mem.Freed == nil) {
				all = append(all, f)
			}
		}
		k.meter.Take(r.meter)
		r.recent = [len(r.recent)]*accessSet{}
	}
	k.flushUndefined(b, all, goesOn)
	hold := goesOn && b.Fence == effect.NoFence && !slices.ContainsFunc(all, (*accessSet).mayOrder)
	for _, f := range all {
		for kind := range f.sets {
			if kind := effect.AccessKind(kind); !f.sets[kind].Empty() && (kind != effect.Load || !hold) {
				set := f.sets[kind]
				b.AddSet(&f.mem.Region, kind, &set)
				f.sets[kind] = shadow.Set{}
			}
		}
	}
	if b.Continues, k.holding = hold && k.holding, hold; !hold {
		for _, r := range k.recorders {
			r.all, r.byMem = nil, nil
		}
	}
}

// mayOrder reports whether the accesses may order the kernel with other work.
func (f *accessSet) mayOrder() bool {
	stored := &f.sets[effect.Store]
	return f.mem.Exposed() || f.mem.Kind == vm.Heap || !stored.Empty() && (f.mem.Shadow.HasWords() || stored.IsWord()) ||
		slices.ContainsFunc(f.sets[effect.StrongLoad:], func(s shadow.Set) bool { return !s.Empty() })
}
