package check

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/report"
)

// notFinite reports a NaN or an infinity that a kernel has made, once for each line of it.
func (c *Checker) notFinite(a *effect.Actor, f *effect.Fault) {
	help := "look for a division by zero, an argument outside its function's domain, or a value too large for its type"
	if f.Cause == effect.NaNOfInfinity {
		if c.madeNotFinite { // which is likely to be where this one's infinity came from
			return
		}
		help = "the infinity is an input or a constant: a row that is masked whole, for one, needs a case of its own"
	}
	c.madeNotFinite = c.madeNotFinite || f.Cause == effect.NotFinite
	r := report.New(report.NaN, fmt.Sprint(a.Symbol(), f.At.Source()), "%v", f.What).Line("made by %v", a).Line("in %v", f.At.Describe())
	if f.Exit != nil {
		r.Line("the thread hands on what came of it at %v", f.Exit.DescribeLine())
	}
	c.Log.Add(r.Help(help))
}
