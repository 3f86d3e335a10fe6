package check

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/shadow"
)

// Watches reports whether anything needs the history of memory.
func (c *Checker) Watches() bool {
	return c.Log.Timeline != nil ||
		slices.ContainsFunc([]report.Kind{report.Race, report.GlobalRace, report.Uninitialized, report.UseAfterFree, report.WaitOrder}, c.Log.Wants)
}

// Track gives a new region its shadow, if any check needs one. The CPU or another process may have written it.
func (c *Checker) Track(r *effect.Region) {
	if c.Watches() {
		if r.Shadow = (&state{Memory: shadow.New[*effect.Actor](r.Size, r.Block.Load)}); r.Exposed() {
			Define(r)
		}
	}
}

// TrackAlias is Track for a region that has the bytes of another, from their start.
func TrackAlias(r, of *effect.Region) {
	if of.Watched() {
		r.Shadow = &state{Memory: stateOf(of).Memory}
	}
}

// TrackMapping is TrackAlias for a region that an [effect.Unmap] will end.
func TrackMapping(r, of *effect.Region) {
	if TrackAlias(r, of); r.Watched() {
		stateOf(r).uses = shadow.New[*effect.Actor](1, nil)
	}
}

// Define says that all of a region has its first value.
func Define(r *effect.Region) {
	if r.Watched() {
		stateOf(r).Written.Add(0, r.Size)
	}
}

// unallocated stands for a free before a region's first [effect.Alloc].
var unallocated = new(effect.Actor)

// AwaitAlloc says that a region may not be used before an [effect.Alloc].
func AwaitAlloc(r *effect.Region) {
	if r.Watched() {
		stateOf(r).Record(nil, &access{Who: unallocated, Kind: shadow.Free}, 0, r.Size)
	}
}

// Renew begins a new history, in which the bytes keep their values. Aliases stay with the old one.
func Renew(r *effect.Region) {
	if r.Watched() {
		s := stateOf(r)
		written := s.Written
		s.Memory = shadow.New[*effect.Actor](r.Size, r.Block.Load)
		s.Written = written
	}
}

// Forget drops the history of a freed region, which its handle would keep. Work that still
// comes is a use after the free, and nothing else.
func Forget(r *effect.Region) {
	if r.Watched() {
		stateOf(r).Memory = shadow.New[*effect.Actor](r.Size, nil)
		Define(r)
	}
}

const helpFreed = "free it only after the work that uses it: synchronize that stream first, or free it on that stream"

// reportFreed reports an access that follows a free: in stream order by the given actor, or else by the host.
func (c *Checker) reportFreed(a *effect.Actor, r *effect.Region, kind shadow.Kind, free *effect.Actor) {
	key := a.Key() + r.Key()
	if !c.Log.IsNews(report.UseAfterFree, key) {
		return
	}
	if free == unallocated {
		c.Log.Add(report.New(report.UseAfterFree, key, "%v is used before its allocation node has run", r.Name).
			Line("%s by %v", verbs[kind], a).Line("%v", r.Origin()).Help("order this after that node, with an edge or by launching its graph first"))
		return
	}
	f := report.New(report.UseAfterFree, key, "%v is used after it was freed", r.Name).Line("%s by %v", verbs[kind], a)
	if free != nil {
		f.Line("freed by %v", free)
	}
	c.Log.Add(f.Line("%v", r.Origin()).Help(helpFreed))
}

// reportClosed reports that a uses a texture or surface that the host has closed.
func (c *Checker) reportClosed(a *effect.Actor, object *effect.Region) {
	c.Log.Add(report.New(report.UseAfterFree, a.Key()+object.Key(), "%v was closed before a kernel that uses it had ended", object.Name).
		Line("used by %v", a).Line("%v%s%s", object.Name, object.Made.Did("made", object.Name), object.Freed.Did("closed", object.Name)).
		Help("closing a texture or surface does not wait: synchronize the stream first"))
}
