package check

import (
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/cu"
)

const (
	helpBounds  = "check the index against the length, in the threads past the end of the data too"
	helpBarrier = "every thread of the block must reach the same barrier: move it out of the branch or loop"
)

var causes = [...]struct {
	kind report.Kind
	help string
}{
	effect.OutOfBounds:       {report.OutOfBounds, helpBounds},
	effect.Misaligned:        {report.Misaligned, "align the address to the size of the access, vector types included"},
	effect.WildAddress:       {report.OutOfBounds, "pass an address that the driver allocated, and check the index for an overflow or a wrong sign"},
	effect.UnmappedAddress:   {report.OutOfBounds, "map memory there and set its access first"},
	effect.FreedAddress:      {report.UseAfterFree, helpFreed},
	effect.NoAccess:          {report.OutOfBounds, "give this device access to the memory, or copy it"},
	effect.LostAccess:        {report.OutOfBounds, "keep the access for as long as the graph is launched"},
	effect.FreedTexels:       {report.UseAfterFree, "a texture or surface does not keep its memory alive: free that last"},
	effect.UnreachableTexels: {report.OutOfBounds, "keep all of a texture's memory mapped, and give this device access to it"},
	effect.UnmappedTile:      {report.UnmappedTile, "map it first, with Stream.MapTiles on this stream"},
}

func (c *Checker) fault(a *effect.Actor, f *effect.Fault) {
	key := a.Key()
	switch f.Cause {
	case effect.NotFinite, effect.NaNOfInfinity:
		c.notFinite(a, f)
		return
	case effect.ClosedObject:
		c.reportClosed(a, f.Region)
		return
	case effect.StuckBarrier:
		c.Log.Add(report.New(report.Barrier, a.Symbol(), "%v", f.What).Line("in %v", a).Line("at %v", f.At.Describe()).Help(helpBarrier))
		return
	case effect.StarvedBarrier:
		c.miscounted(a, f.What, f.At, f.Copy)
		return
	case effect.FreedTexels, effect.UnmappedTile:
		key += f.Region.Key()
	}
	cause := causes[f.Cause]
	finding := report.New(cause.kind, key, "%v", f.What).Line("%s %v", strings.TrimSpace(f.Verb+" by"), a)
	switch {
	case f.Through != nil:
		finding.Line("in %v, through %v", f.At.Describe(), f.Through)
		cause.help = "map it first, or sample with the form that tells whether the texels are resident"
	case f.At != nil:
		finding.Line("in %v", f.At.Describe())
	}
	if f.Region != nil && f.Cause != effect.UnmappedTile {
		finding.Line("%v", f.Region.Origin())
	}
	c.Log.Add(finding.Help(cause.help))
}

// Untold reports a failure of work that no call returned before its context ended.
func (c *Checker) Untold(code cu.Result, what effect.Text) {
	c.Log.Add(report.New(report.Fault, what.String(), "work failed with %v, and no call returned that error", code).
		Line("%v", what).Help("synchronize before the end, and check the result"))
}

// PastReach warns of an array whose texels, from the named one on, lie where cards do not read.
func (c *Checker) PastReach(r *effect.Region, texel string) {
	c.Log.Add(report.New(report.UnmappedTile, r.Key(), "cards read zeros from %s of %v on, where it passes 4 GiB", texel, r.Name).
		Line("%v", r.Origin()).Help("split the mipmap, or give it a smaller size or format: the limit holds for sparse ones too"))
}
