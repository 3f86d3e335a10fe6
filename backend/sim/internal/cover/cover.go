// Package cover turns the counts of basic blocks into the coverage of source lines.
package cover

import (
	"fmt"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/internal/cxx"
	"github.com/cutwin/cutwin/internal/lcov"
)

// Collector adds one simulator's coverage to a file. A nil one does nothing. The simulator's lock guards it.
//
// It writes whenever there are new lines or a line is first run, so a process that is
// killed, or never closes its driver, loses only some of the counts of lines that it has covered.
type Collector struct {
	path string
	log  func(string)
	// programs holds those that have run lately, and pending what is not yet in the file.
	programs map[*ir.Program]*Program
	pending  lcov.Profile
	failed   bool
}

// mostPrograms bounds the programs that a collector keeps alive.
const mostPrograms = 64

// Open returns nil for an empty path. log hears of images with no lines, and of a file that cannot be written.
func Open(path string, log func(string)) (*Collector, error) {
	if path == "" {
		return nil, nil
	}
	if err := new(lcov.Profile).AddTo(path); err != nil {
		return nil, err
	}
	return &Collector{path: path, log: log, programs: map[*ir.Program]*Program{}}, nil
}

// Load counts all the lines of a program's kernels as not yet covered.
func (c *Collector) Load(p *ir.Program) {
	if c == nil || len(p.Kernels) == 0 {
		return
	}
	m := mapOf(p)
	for _, fn := range m.functions {
		fn.addTo(&c.pending, 0, make([]uint64, len(fn.lines)))
	}
	for _, kernel := range m.unmeasured {
		c.pending.AddUnmeasured(kernel)
	}
	if n := len(m.unmeasured); n > 0 {
		names := fmt.Sprintf("kernel %q", cxx.Signature(m.unmeasured[0]))
		if n > 1 {
			names += fmt.Sprintf(" and %d more", n-1)
		}
		c.log("coverage leaves out " + names + ": the image has no line information, so compile it with -lineinfo")
	}
	c.Flush()
}

// Program is what the launches of one program have run.
type Program struct {
	collector *Collector
	source    *ir.Program
	lines     *sourceMap
	// workers holds each one's counts. Only one slice runs at a time, so launches share them.
	workers []ir.Counts
	totals  map[*function]*totals
}

type totals struct {
	blocks []uint64
	// What has been passed on.
	entered uint64
	lines   []uint64
}

// Of returns where the launches of a program count, or nil.
func (c *Collector) Of(p *ir.Program) *Program {
	if c == nil {
		return nil
	}
	if c.programs[p] == nil {
		if len(c.programs) >= mostPrograms {
			c.Flush()
			clear(c.programs)
		}
		c.programs[p] = &Program{collector: c, source: p, lines: mapOf(p), totals: map[*function]*totals{}}
	}
	return c.programs[p]
}

// Counts returns those of the nth worker of a launch, with room for all that its kernel can reach.
func (p *Program) Counts(k *ir.Kernel, n int) ir.Counts {
	for len(p.workers) <= n {
		p.workers = append(p.workers, make(ir.Counts, len(p.source.Functions)))
	}
	const cacheLine = 8 // counts, which keeps workers off each other's
	for _, fn := range k.Plan().Functions {
		if p.workers[n][fn.ID] == nil {
			p.workers[n][fn.ID] = make([]uint64, len(fn.Blocks), len(fn.Blocks)+cacheLine)
		}
	}
	return p.workers[n]
}

// Commit takes the counts of a kernel's slice, which has ended. p may be nil.
func (p *Program) Commit(k *ir.Kernel) {
	if p == nil {
		return
	}
	news := false
	for _, from := range k.Plan().Functions {
		fn := p.lines.functions[from]
		if fn == nil {
			continue
		}
		t := p.totals[fn]
		if t == nil {
			t = &totals{blocks: make([]uint64, len(from.Blocks)), lines: make([]uint64, len(fn.lines))}
			p.totals[fn] = t
		}
		for _, counts := range p.workers {
			for i, n := range counts[from.ID] {
				news = news || n > 0 && t.blocks[i] == 0
				t.blocks[i] += n
			}
			clear(counts[from.ID])
		}
	}
	c := p.collector
	if c.programs[p.source] != p { // it was dropped while this launch ran
		p.passOn()
	}
	if news {
		c.Flush()
	}
}

// passOn adds to the pending profile what it has not yet had. A line counts as the busiest block that has some of it.
func (p *Program) passOn() {
	for fn, t := range p.totals {
		now, more := make([]uint64, len(fn.lines)), false
		for block, lines := range fn.blocks {
			for _, i := range lines {
				now[i] = max(now[i], t.blocks[block])
			}
		}
		for i, n := range now {
			now[i], t.lines[i], more = n-t.lines[i], n, more || n != t.lines[i]
		}
		if more {
			fn.addTo(&p.collector.pending, t.blocks[0]-t.entered, now)
			t.entered = t.blocks[0]
		}
	}
}

// Flush brings the file up to date.
func (c *Collector) Flush() {
	if c == nil {
		return
	}
	for _, p := range c.programs {
		p.passOn()
	}
	if c.pending.Files == nil && c.pending.Unmeasured == nil {
		return
	}
	switch err := c.pending.AddTo(c.path); {
	case err == nil:
		c.pending = lcov.Profile{}
	case !c.failed:
		c.failed = true
		c.log("coverage is not saved: " + err.Error())
	}
}
