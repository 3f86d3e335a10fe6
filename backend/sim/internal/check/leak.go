package check

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
	"github.com/cutwin/cutwin/backend/sim/internal/site"
)

// Leak is something that is still open when its context or driver ends.
type Leak struct {
	Name effect.Subject
	Kind string
	ID   uint64
	Made site.Site
	// Bytes is 0 for a handle that holds no memory.
	Bytes int
	// Swept says that the program asked for all to be freed, so that it is only a warning.
	Swept bool
}

// EndOfProgram is the end at which a leak is only a warning, since the system takes all back.
const EndOfProgram = "the program"

// Leaks reports what is open at the named end: one finding for all that one line made.
func (c *Checker) Leaks(end string, all []Leak) {
	if len(all) == 0 || !c.Log.Wants(report.Leak) {
		return
	}
	slices.SortFunc(all, func(a, b Leak) int { return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.ID, b.ID)) })
	var keys []string
	groups := map[string][]Leak{}
	for _, l := range all {
		// In a C program, things of one kind and size are taken to come from one line.
		key := fmt.Sprint(l.Kind, l.Bytes > 0, cmp.Or(l.Made.Line(), fmt.Sprint(l.Bytes)))
		if groups[key] == nil {
			keys = append(keys, key)
		}
		groups[key] = append(groups[key], l)
	}
	for _, key := range keys {
		group := groups[key]
		c.Log.Add(leaked(end, key, group))
		for i := 1; i < len(group) && c.Log.IsNews(report.Leak, key); i++ {
			c.Log.Add(leaked(end, key, group[i:i+1]))
		}
	}
}

func leaked(end, key string, group []Leak) *report.Finding {
	first, total := group[0], 0
	for _, l := range group {
		total += l.Bytes
	}
	f := report.New(report.Leak, key, "%v is still open when %s ends", first.Name, end)
	if f.Warning = total == 0 || end == EndOfProgram || first.Swept; total == 0 {
		f.Line("it holds no memory%s", first.Made.Did("made", first.Name))
	} else {
		f.Line("it holds %s%s", effect.Count(first.Bytes, "byte"), first.Made.Did("allocated", first.Name))
	}
	if n := len(group) - 1; n > 0 && total > 0 {
		f.Line("so are %d more like it, with %s in all", n, effect.Count(total, "byte"))
	} else if n > 0 {
		f.Line("so are %d more like it", n)
	}
	return f.Help("close or free it, on error paths too")
}
