package exec

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

// A worker sees what was written before its slice, and its own stores. So it may take for unwritten
// what another has just stored, and what it says is weighed when the slice is committed.

// unwritten is what a worker has learnt in a slice of an allocation's bytes with no value.
type unwritten struct {
	// blamed is those that it has read, and used the offset and size of those whose value then mattered.
	blamed shadow.Set
	used   [][2]int
	// undefined is those to which its last store gave no value.
	undefined shadow.Set
	// reread says that it has read some of those back.
	reread bool
	copies []*unwrittenCopy
}

// unwrittenCopy is the bytes to which one instruction's unwritten reads were copied, and the first such read.
type unwrittenCopy struct {
	bytes shadow.Set
	at    effect.Location
	from  watch.Access
}

func (f *accessSet) stored(lo, hi int) bool {
	return f.sets[effect.Store].Any(lo, hi) || f.sets[effect.StrongStore].Any(lo, hi) || f.sets[effect.Exchange].Any(lo, hi)
}

// redefine is for any access, and takes count rows of what it stores from the undefined bytes.
func (f *accessSet) redefine(t effect.AccessKind, lo, n, pitch, count int) {
	for ; count > 0 && t != effect.Load && !t.Polls(); lo, count = lo+pitch, count-1 {
		f.undefined.Remove(lo, lo+n)
	}
}

// Unwritten implements [watch.Recorder].
func (r *recorder) Unwritten(addr uint64, size int) (bytes uint16) {
	f := r.at(addr)
	if f == nil || f.written == nil {
		return 0
	}
	lo := int(addr - f.base)
	hi := min(lo+size, int(f.size))
	reread := !f.undefined.Empty() && f.undefined.Any(lo, hi)
	switch f.reread = f.reread || reread; {
	case f.written.All(lo, hi) || !reread && f.sets[effect.Store].All(lo, hi):
	case !f.written.Any(lo, hi) && !f.stored(lo, hi):
		f.blamed.Add(lo, hi)
		return 1<<(hi-lo) - 1
	default:
		for at := lo; at < hi; at++ {
			if f.lacks(at) {
				f.blamed.Add(at, at+1)
				bytes |= 1 << (at - lo)
			}
		}
	}
	return bytes
}

// Lacks implements [watch.Recorder].
func (r *recorder) Lacks(addr uint64) bool {
	f := r.at(addr)
	if f == nil || f.written == nil {
		return f == nil
	}
	return f.lacks(int(addr - f.base))
}

func (f *accessSet) lacks(at int) bool {
	return !f.written.Any(at, at+1) && (!f.stored(at, at+1) || f.undefined.Any(at, at+1))
}

// Used implements [watch.Recorder].
func (r *recorder) Used(a watch.Access) {
	if f := r.at(a.Address); f != nil {
		f.used = append(f.used, [2]int{int(a.Address - f.base), a.Size})
	}
}

// Undefine implements [watch.Recorder].
func (r *recorder) Undefine(addr uint64, n int) {
	if f := r.at(addr); f != nil && f.written != nil && !f.mem.Exposed() {
		f.undefined.Add(int(addr-f.base), int(addr-f.base)+n)
	}
}

// Copied implements [watch.Recorder].
func (r *recorder) Copied(addr uint64, n int, at effect.Location, from watch.Access) (enough bool) {
	f := r.at(addr)
	if f == nil || f.written == nil {
		return false
	}
	i := slices.IndexFunc(f.copies, func(c *unwrittenCopy) bool { return c.at.Line == at.Line })
	if i < 0 {
		i, f.copies = len(f.copies), append(f.copies, &unwrittenCopy{at: at, from: from})
		source := r.at(from.Address)
		enough = source != nil && source.written != nil && !source.written.Any(0, int(source.size)) && !source.stored(0, int(source.size))
	}
	f.copies[i].bytes.Add(int(addr-f.base), int(addr-f.base)+n)
	return enough
}

// views returns each worker's accesses to some bytes, at each address of theirs. The slice must have ended.
func (k *kernel) views(written *shadow.Written) []*accessSet {
	c := &k.copying
	if c.views == nil {
		c.views = make(map[*shadow.Written][]*accessSet)
		for _, r := range k.recorders {
			for _, f := range r.all {
				c.views[f.written] = append(c.views[f.written], f)
			}
		}
	}
	return c.views[written]
}

// UninitializedRead implements [watch.Watcher]. Bytes that some worker stored to may have had a
// value where the reader could not see it. If all who stored had first used them, the earliest was right.
func (k *kernel) UninitializedRead(at effect.Location, a watch.Access) {
	k.later(func() {
		p, ok := k.find(a.Address, false)
		if !ok || !p.Watched() {
			return
		}
		for _, f := range k.views(p.Shadow.Initialized()) {
			if f.stored(p.Offset, p.Offset+a.Size) && !slices.Contains(f.used, [2]int{p.Offset, a.Size}) || f.reread && k.doubt() {
				return
			}
		}
		k.batch.Add(effect.Use, effect.Line(&p.Region, p.Offset, a.Size)).At = &at
	})
}

// doubt reports whether the undefined bytes that the launch has stored may in truth have a value.
func (k *kernel) doubt() bool {
	c := &k.copying
	for _, r := range k.recorders {
		c.doubtful = c.doubtful || slices.ContainsFunc(r.all, k.mistaken)
	}
	return c.doubtful
}

// mistaken reports whether some of what a worker took for unwritten may have been stored by another.
func (k *kernel) mistaken(f *accessSet) bool {
	if f.blamed.Empty() {
		return false
	}
	for lo, hi := range f.blamed.Runs() {
		for _, other := range k.views(f.written) {
			if other != f && other.stored(lo, hi) {
				return true
			}
		}
	}
	return false
}

// copying is what a launch has done with bytes that have no value, over all its slices.
type copying struct {
	// doubtful says that all the bytes which it stores count as written, whatever its workers take them for.
	doubtful bool
	// sound holds the allocations, of those that are partly written, in which it has read bytes with a value.
	sound map[*shadow.Written]bool
	// reads holds one unwritten read for each line and allocation that it has copied from.
	reads []effect.Undefined
	// views is nil until it is needed for a slice.
	views map[*shadow.Written][]*accessSet
}

// flushUndefined moves to a batch the undefined bytes that a slice has stored. It comes before the accesses are moved.
func (k *kernel) flushUndefined(b *effect.Batch, all []*accessSet, goesOn bool) {
	c := &k.copying
	k.doubt()
	for _, f := range all {
		for _, each := range f.copies {
			k.noteCopy(b, f, each)
		}
	}
	for _, f := range all {
		if (goesOn || len(c.reads) > 0) && !f.written.Full() && !c.sound[f.written] && f.readsValues() {
			if c.sound == nil {
				c.sound = make(map[*shadow.Written]bool)
			}
			c.sound[f.written] = true
		}
	}
	// An input of which the launch reads nothing that has a value is not just partly filled.
	for _, u := range c.reads {
		if !goesOn && !c.doubtful && !c.sound[u.From.Region.Shadow.Initialized()] {
			b.Add(effect.Use, u.From).At = u.At
		}
	}
	// Once a mistake is reported, what follows from it is not.
	c.doubtful = c.doubtful || slices.ContainsFunc(b.Effects, func(e effect.Effect) bool { return e.Kind == effect.Use })
	for _, f := range all {
		if !c.doubtful && !f.undefined.Empty() {
			b.Undefined = append(b.Undefined, effect.Undefined{Region: &f.mem.Region, Bytes: k.lastUndefined(f)})
		}
		f.unwritten = unwritten{}
	}
	c.views = nil
}

func (k *kernel) noteCopy(b *effect.Batch, to *accessSet, c *unwrittenCopy) {
	p, ok := k.find(c.from.Address, false)
	if !ok || !p.Watched() || k.copying.doubtful {
		return
	}
	u := effect.Undefined{Region: &to.mem.Region, Bytes: &c.bytes, From: effect.Line(&p.Region, p.Offset, c.from.Size), At: &c.at}
	b.Undefined = append(b.Undefined, u)
	known := func(x effect.Undefined) bool { return x.At.Line == c.at.Line && x.From.Region == u.From.Region }
	switch {
	case to.mem.Host || k.blank(p.Shadow.Initialized(), p.Size): // the host's memory cannot keep the state
		b.Add(effect.Use, u.From).At = u.At
	case !slices.ContainsFunc(k.copying.reads, known):
		k.copying.reads = append(k.copying.reads, u)
	}
}

// readsValues reports whether the worker may have loaded a byte that has a value.
func (f *accessSet) readsValues() bool {
	for _, kind := range [...]effect.AccessKind{effect.Load, effect.StrongLoad, effect.Glance} {
		for lo, hi := range f.sets[kind].Bounds() {
			if f.written.Any(lo, hi) || f.stored(lo, hi) {
				return true
			}
		}
	}
	return false
}

func (k *kernel) blank(written *shadow.Written, size int) bool {
	for _, f := range k.views(written) {
		if f.stored(0, size) {
			return false
		}
	}
	return !written.Any(0, size)
}

// lastUndefined returns a worker's undefined bytes, less those that another may have stored to since.
func (k *kernel) lastUndefined(f *accessSet) *shadow.Set {
	left, views := new(shadow.Set), k.views(f.written)
	for lo, hi := range f.undefined.Runs() {
		if !slices.ContainsFunc(views, func(other *accessSet) bool { return other != f && other.stored(lo, hi) }) {
			left.Add(lo, hi)
		}
	}
	return left
}
