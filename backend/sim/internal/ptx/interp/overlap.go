package interp

import (
	"slices"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// triggers counts the blocks that have run griddepcontrol.launch_dependents.
type triggers struct {
	blocks atomic.Int64
	// late says that some thread did so after its prologue.
	late atomic.Bool
}

// Triggered reports whether some block has let dependents start, and whether all did so in their prologues.
func (r *Run) Triggered() (some, allEarly bool) {
	n := r.triggers.blocks.Load()
	return n > 0, n == int64(r.launch.Grid.Count()) && !r.triggers.late.Load()
}

// phases is which of a block's threads are in each phase.
type phases struct {
	in [watch.Phases]mask
	// met is the threads that may have synchronized with one that has waited.
	met    mask
	waited bool
}

// beginPhases is part of begin.
func (b *block) beginPhases() {
	if b.phases == nil {
		b.phases = &phases{in: [watch.Phases]mask{b.newMasks(1), b.newMasks(1)}, met: b.newMasks(1)}
	}
	p := b.phases
	copy(p.in[watch.Prologue], b.run.layout.Everyone)
	clear(p.in[watch.Epilogue])
	clear(p.met)
	p.waited = false
}

// awaitGrids is griddepcontrol.wait. The grids have ended already, so only the checks can tell.
func awaitGrids(b *block, _ *op) error {
	p := b.phases
	if p == nil {
		return nil
	}
	if !b.cluster.waited() { // a meeting that is over has passed on no wait
		clear(p.met)
		for _, g := range b.groups {
			if g.state != ready {
				p.met.Add(g.lanes)
			}
		}
	}
	p.in[watch.Prologue].Remove(b.active)
	p.waited = true
	return nil
}

func (c *cluster) waited() bool {
	return slices.ContainsFunc(c.blocks, func(b *block) bool { return b.phases.waited })
}

// launchDependents is griddepcontrol.launch_dependents.
func launchDependents(b *block, _ *op) error {
	p := b.phases
	if p == nil {
		return nil
	}
	if p.in[watch.Epilogue].First() < 0 {
		b.run.triggers.blocks.Add(1)
	}
	if b.updatePrologue(); !b.active.Within(p.in[watch.Prologue]) {
		b.run.triggers.late.Store(true)
	}
	p.in[watch.Epilogue].Add(b.active)
	return nil
}

// noteMeeting is told of each basic block that the running threads begin.
func (b *block) noteMeeting(bb *basicBlock) {
	if slices.ContainsFunc(bb.ops, func(o op) bool { return acquires(o.Op) }) {
		b.phases.met.Add(b.active)
	}
}

// acquires reports whether an op may order its threads after others.
func acquires(o *ir.Op) bool {
	switch x := o.Inst.(type) {
	case ir.Barrier, ir.Mbarrier, *ir.Warp:
		return true
	case *ir.Transfer:
		return x.Strong && !x.Write
	case *ir.Atomic:
		return len(o.Dst) > 0
	}
	return o.Inst == ir.ClusterWait
}

func (b *block) updatePrologue() {
	if b.cluster.waited() {
		b.phases.in[watch.Prologue].Remove(b.phases.met)
	}
}

// notePhases comes before an access to r is recorded.
func (b *block) notePhases(o *op, r *region) {
	rec := b.worker.phased
	b.updatePrologue()
	for phase, to := range rec.Of {
		some, others := b.active.Overlap(b.phases.in[phase])
		if rec.Whole[phase] = to != nil && !others; to != nil && some && others {
			b.recordSome(to, o, r, b.phases.in[phase])
		}
	}
	if acquires(o.Op) { // a flag in device memory is another way to wait
		b.phases.in[watch.Prologue].Remove(b.active)
	}
}

// recordSome tells of the running lanes in m, if each has an address of its own.
func (b *block) recordSome(to watch.Recorder, o *op, r *region, m mask) {
	t, ok := o.executor.(*transfer)
	if !ok {
		return
	}
	for lane := range b.active.All() {
		if addr := b.addressAt(o, lane); m.Has(lane) && addr-r.Base < r.Size && t.access.Size <= r.Base+r.Size-addr {
			to.Range(t.access.Recorded(), addr, int(t.access.Size), 1)
		}
	}
}

// addPhases is part of newWorker.
func (w *worker) addPhases() {
	w.phased = &watch.Phased{Recorder: w.recorder}
	for phase, newRecorder := range w.run.launch.Phases {
		if newRecorder != nil {
			w.phased.Of[phase] = newRecorder()
		}
	}
	w.recorder = w.phased
}
