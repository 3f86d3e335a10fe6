package exec

import (
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/command"
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/hb"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/interp"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// A programmatic dependent runs after its prerequisites here. A card may run its prologue
// beside their tails, so those accesses are kept apart, for the sink to compare.

// maxTails bounds a chain of kernels that each let the next start before they have waited themselves.
const maxTails = 16

// Overlap lets op, before it is submitted, start once other has triggered. It must follow other too.
func (op *Op) Overlap(other *Op) { op.heavy().triggers = append(op.heavy().triggers, other) }

func (op *Op) tails() []*effect.Tail {
	if op.Notes == nil {
		return nil
	}
	return op.Notes.Tails
}

// overlaps reports whether op, which is beginning, needs only the trigger of one that it follows.
func (op *Op) overlaps(other *Op) bool {
	if op.isHeavy() && slices.Contains(op.rare.heavy.triggers, other) {
		return true
	}
	if other != op.prior() {
		return false
	}
	switch cmd := op.cmd.(type) {
	case *command.Launch:
		return cmd.Overlaps || other.Kernel == nil && other.Notes != nil && other.Notes.Programmatic
	case *command.Record:
		return cmd.Programmatic
	}
	return false
}

// inheritTails finds the tails that op, which is beginning, may run beside.
func (op *Op) inheritTails() {
	var all []*Op
	if op.prior() != nil {
		all = append(all, op.prior())
	}
	if op.rare != nil {
		all = append(all, op.rare.more...)
	}
	_, joins := op.cmd.(command.Join)
	var tails []*effect.Tail
	var ordered hb.Clock
	ordered.After(op.Submitted)
	for _, other := range all {
		// A wait for a programmatic event hands the overlap on to the kernel behind it.
		passes := joins && other != op.prior() && other.Notes != nil && other.Notes.Programmatic
		if passes || op.overlaps(other) {
			tails = append(tails, other.tails()...)
		} else {
			ordered.Join(&other.Clock)
		}
	}
	tails = slices.DeleteFunc(tails, func(t *effect.Tail) bool { return ordered.Follows(&t.Actor.Clock) })
	if len(tails) > 0 {
		op.Note().Tails = tails[max(len(tails)-maxTails, 0):]
		op.Notes.Programmatic = op.Kernel == nil
	}
}

// phases is what a kernel has done in its prologue and after its trigger.
type phases struct {
	recorders [watch.Phases][]*recorder
	// stores has all its plain ones.
	stores []effect.Effect
}

// watchPhases has the launch tell apart what can overlap other kernels.
func (k *kernel) watchPhases(l *interp.Launch) {
	wanted := [watch.Phases]bool{watch.Prologue: len(k.op.tails()) > 0, watch.Epilogue: k.cmd.Kernel.PTX.Plan().Triggers}
	for phase, wanted := range wanted {
		if !wanted || !k.m.Watched {
			continue
		}
		if k.phases == nil {
			k.phases = new(phases)
		}
		l.Phases[phase] = func() watch.Recorder {
			r := k.newRecorder()
			k.phases.recorders[phase] = append(k.phases.recorders[phase], r)
			return r
		}
	}
}

func (p *phases) noteStores(b *effect.Batch) {
	for _, e := range b.Effects {
		if e.Kind == effect.ThreadAccess && e.Access == effect.Store && e.Set != nil {
			p.stores = append(p.stores, e)
		}
	}
}

func (p *phases) flush(b *effect.Batch, phase watch.Phase) {
	for _, r := range p.recorders[phase] {
		for _, f := range r.all {
			for kind := range f.sets {
				if !f.sets[kind].Empty() {
					b.AddSet(&f.mem.Region, effect.AccessKind(kind), &f.sets[kind])
				}
			}
		}
	}
}

// endPhases tells the sink of the prologue of a kernel that has ended, and leaves its tail for its dependents.
func (k *kernel) endPhases() {
	op, b := k.op, k.batch
	if k.phases.flush(b, watch.Prologue); len(b.Effects) > 0 {
		k.m.emit(b, &op.Actor, effect.Prologue)
	}
	triggered, early := k.run.Triggered()
	if !early {
		op.Note().Tails = nil
	}
	if !triggered {
		return
	}
	var tail effect.Batch
	if k.phases.flush(&tail, watch.Epilogue); k.run.Fence() == effect.NoFence { // the trigger itself makes no store visible
		tail.Effects = append(tail.Effects, k.phases.stores...)
	}
	k.m.triggered = true
	who := op.Actor
	who.Notes = nil // or each kernel would keep all before it
	op.Note().Tails = append(slices.Clip(op.tails()), &effect.Tail{Actor: who, Effects: tail.Effects})
}
