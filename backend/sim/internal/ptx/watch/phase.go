package watch

import "github.com/cutwin/cutwin/backend/sim/internal/effect"

// Phase is a part of a thread's life in which a card may run it beside another grid of its stream.
type Phase uint8

// The phases.
const (
	// Prologue lasts until the thread may follow a griddepcontrol.wait: its own, or another's.
	Prologue Phase = iota
	// Epilogue begins at its griddepcontrol.launch_dependents.
	Epilogue
	Phases
)

// Phased tells each access to the launch's Recorder, and to those of the phases that it is in.
type Phased struct {
	Recorder
	Of [Phases]Recorder // nil for one that nobody wants
	// Whole says which phases all threads of the current access are in.
	Whole [Phases]bool
}

// Each calls f with the Recorder of each phase that is Whole.
func (p *Phased) Each(f func(Recorder)) {
	for phase, to := range p.Of {
		if p.Whole[phase] {
			f(to)
		}
	}
}

// Range implements [Recorder].
func (p *Phased) Range(t effect.AccessKind, addr uint64, n, times int) bool {
	p.Each(func(to Recorder) { to.Range(t, addr, n, times) })
	return p.Recorder.Range(t, addr, n, times)
}

// Rows implements [Recorder].
func (p *Phased) Rows(t effect.AccessKind, addr uint64, n, times, pitch, count int) bool {
	p.Each(func(to Recorder) { to.Rows(t, addr, n, times, pitch, count) })
	return p.Recorder.Rows(t, addr, n, times, pitch, count)
}

// Scatter implements [Recorder].
func (p *Phased) Scatter(t effect.AccessKind, base uint64, offsets []uint32, lanes effect.Mask, size int) bool {
	p.Each(func(to Recorder) { to.Scatter(t, base, offsets, lanes, size) })
	return p.Recorder.Scatter(t, base, offsets, lanes, size)
}
