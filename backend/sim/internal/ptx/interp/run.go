package interp

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// Status is what a Step achieved.
type Status uint8

const (
	// Progress means that there is more to do.
	Progress Status = iota
	// Spinning means that every resident thread is polling memory in a loop that
	// changes nothing. Only a write from outside can end that.
	Spinning
	// Done means that every thread has exited.
	Done
)

func (s Status) String() string { return [...]string{"progress", "spinning", "done"}[s] }

const (
	// quantum is the most steps in a turn.
	quantum      = 1 << 15
	shortQuantum = 1 << 12
	// pollingQuantum is enough for most loops that poll to come round to a yield.
	pollingQuantum = 1 << 17
	// soloSteps is the work below which another goroutine costs more than it saves.
	soloSteps = 1 << 12
	// fewestSteps is what a warp of almost any kernel takes.
	fewestSteps = 8
)

// Step runs for about budget steps, over all workers together. A step is one
// instruction of one warp, and mostly takes 1 to 100 ns. The error is a *Fault,
// which ends the run: later calls return it again.
func (r *Run) Step(budget int64) (Status, error) {
	r.epoch, r.idle, r.moved, r.worked = r.epoch+1, 0, false, false
	spent := r.steps
	budget = max(budget, 1)
	workers := min(r.launch.Workers, r.resident+r.total-r.next)
	if workers > 1 && spent < soloSteps && r.total < soloSteps/(fewestSteps*len(r.layout.Everyone)*r.clusterSize.Count()) {
		r.work(1, min(budget, soloSteps))
		budget -= r.steps - spent
	}
	if r.hasWork() && budget > 0 {
		r.work(min(workers, r.resident+r.total-r.next), budget)
	}
	interrupted := r.interrupted.Swap(false)
	switch {
	case r.err != nil:
		return Done, r.err
	case r.resident == 0 && r.next == r.total:
		if r.workers != nil && r.launch.Sinks != nil {
			r.launch.Sinks.End()
		}
		r.recycle()
		return Done, nil
	case !r.moved && !interrupted:
		return Spinning, nil
	}
	return Progress, nil
}

// Interrupt ends the Step that is under way, or else the next, once each worker has finished
// its instruction. That Step still makes some progress. Any goroutine may call it.
func (r *Run) Interrupt() { r.interrupted.Store(true) }

// work spends a budget on n workers, one of them the caller.
func (r *Run) work(n int, budget int64) {
	r.budget = budget
	for len(r.workers) < n {
		r.workers = append(r.workers, r.newWorker())
	}
	if n > 1 {
		workTogether(r.workers[:n])
	} else {
		r.workers[0].work()
	}
	for _, w := range r.workers[:n] {
		r.steps, r.instructions = r.steps+w.steps, r.instructions+w.instructions
		r.clock, r.timed, r.worked = max(r.clock, w.timeAt(w.steps), w.latest), r.timed || w.timed, r.worked || w.worked
	}
}

func workTogether(workers []*worker) {
	// The others end at much the same time, and to sleep until then would take longer than to wait.
	const patience = 1 << 10
	var wg sync.WaitGroup
	var done atomic.Int32
	for _, w := range workers[1:] {
		wg.Go(func() {
			w.work()
			done.Add(1)
		})
	}
	workers[0].work()
	for i := 0; i < patience && int(done.Load()) < len(workers)-1; i++ {
		runtime.Gosched()
	}
	wg.Wait()
}

// Workers and blocks are most of what a small launch would allocate. Those in the pools are zero, but for scratch space.
var (
	spareWorkers = sync.Pool{New: func() any { return new(worker) }}
	spareBlocks  = sync.Pool{New: func() any { return new(block) }}
)

// recycle gives up what a run that is done no longer needs.
func (r *Run) recycle() {
	for _, w := range r.workers {
		*w = worker{}
		spareWorkers.Put(w)
	}
	for _, c := range r.spare {
		for _, b := range c.blocks {
			b.stock.Add(b.root.regs)
			*b = block{temp: b.temp, stock: b.stock, offsets: b.offsets, warps: b.warps}
			spareBlocks.Put(b)
		}
	}
	r.workers, r.spare = nil, nil
}

func (r *Run) newWorker() *worker {
	w := spareWorkers.Get().(*worker)
	w.run = r
	if r.launch.Watcher != nil {
		w.recorder, w.blamed = r.launch.Watcher.NewRecorder(), make(map[*op]bool)
	}
	if r.launch.Counts != nil {
		w.counts = r.launch.Counts(len(r.workers))
	}
	if r.launch.Phased() {
		w.addPhases()
	}
	return w
}

func (w *worker) work() {
	r := w.run
	w.steps, w.instructions, w.clock, w.worked = 0, 0, r.clock, false
	if w.spans.Reset(&r.memory); w.fusing != nil {
		w.fusing.Forget()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	var c *cluster
	for last := finished; ; {
		if c = r.take(c, last); c == nil {
			return
		}
		// Turns shorten towards the end of the budget, so that the workers stop together.
		granted, epoch := min(max(r.budget, 1), max(r.budget/int64(2*len(r.workers)), shortQuantum), quantum), r.epoch
		if c.polled && !c.acted && !c.readClock { // a turn cut short would look like progress
			granted = pollingQuantum
		}
		r.budget, w.stop = r.budget-granted, w.steps+granted
		index, begun := c.index, !c.fresh
		r.mu.Unlock()
		out, err := w.turn(c)
		r.mu.Lock()
		r.budget += w.stop - w.steps
		if r.err == nil {
			r.err = err
		}
		r.settle(c, out, epoch)
		if last = out; out == paused && begun && c.index == index {
			r.shareRest(c)
		}
	}
}

func (w *worker) turn(c *cluster) (outcome, error) {
	if c.blocks == nil {
		c.makeBlocks()
	}
	if c.asleep(w) {
		return idle, nil
	}
	var before [ir.MaxClusterBlocks]blockMark
	for i, b := range c.blocks {
		before[i] = blockMark{b.steps, b.clock}
	}
	c.wrote, c.awaited, c.timed = false, false, false
	out, err := c.turn(w)
	if c.sink != nil {
		c.sink.Pause(out != paused || err != nil)
	}
	c.account(w, out, before[:])
	return out, err
}

func (r *Run) canStart() bool { return r.next < r.total && r.resident < r.capacity }

func (r *Run) hasWork() bool { return r.err == nil && (r.canStart() || r.idle < r.resident) }

// take returns the cluster for a worker whose last turn, with previous, ended
// in last. A worker stays with one cluster for as long as that gets on; when it
// waits, a new one starts if there is room, in case that is what it waits for.
func (r *Run) take(previous *cluster, last outcome) *cluster {
	proceed := r.hasWork() && (r.budget > 0 || !r.moved) // only a full round can show a stall
	proceed = proceed && (previous == nil || !r.interrupted.Load())
	switch {
	case previous == nil:
	case last == paused && proceed:
		return previous
	case last == paused:
		r.queue = append([]*cluster{previous}, r.queue...)
	case last == finished:
		r.spare = append(r.spare, previous)
	default:
		r.queue = append(r.queue, previous)
	}
	switch {
	case !proceed:
	case r.canStart() && (len(r.queue) == 0 || last >= blocked || r.queue[0].last >= blocked):
		return r.start()
	case len(r.queue) > 0:
		c := r.queue[0]
		r.queue = r.queue[1:]
		return c
	}
	return nil
}

// start makes the next clusters of the grid resident, as one that takes them in turn.
func (r *Run) start() *cluster {
	// Blocks are taken many at a time, which spares the lock and keeps each worker to memory of its own. That is only
	// for those that cannot wait for later ones: they have no way to, or their grid is too large to be resident.
	// Those that wait for the clock must do so side by side.
	const most, sharesPerWorker = 64, 3
	n := max((r.total-r.next)/(r.launch.Workers*sharesPerWorker), 1)
	switch {
	case r.polls || r.shuffler != nil:
		n = 1
	case !r.plan.Signals && !r.plan.ReadsAtomics && !r.plan.Timed && !r.launch.Cooperative:
	case r.total > r.capacity:
		n = min(n, most)
	default:
		n = 1
	}
	index := r.next
	if r.shuffler != nil {
		index = r.shuffler.Cluster(r.next, r.total, r.capacity)
	}
	r.next += n
	return r.admit(index, index+n)
}

// admit makes a range of the grid resident.
func (r *Run) admit(index, end int) *cluster {
	var c *cluster
	if last := len(r.spare) - 1; last >= 0 {
		c, r.spare = r.spare[last], r.spare[:last]
	} else {
		c = &cluster{run: r}
	}
	c.index, c.end, c.fresh = index, end, true
	r.resident++
	return c
}

// shareRest gives a worker that has nothing to do the blocks that come after one which
// has taken a whole turn. That one may be waiting for them after all, with plain loads.
func (r *Run) shareRest(c *cluster) {
	if c.index+1 < c.end && r.next == r.total && r.resident < min(r.launch.Workers, r.capacity) {
		r.queue, c.end = append(r.queue, r.admit(c.index+1, c.end)), c.index+1
	}
}

// settle records the outcome of a turn that began in the given epoch.
func (r *Run) settle(c *cluster, out outcome, epoch int64) {
	c.last, r.polls = out, r.polls || out >= blocked
	if out == finished {
		r.resident--
	}
	if out != idle {
		r.epoch, r.idle, r.moved = r.epoch+1, 0, true
	} else if epoch == r.epoch && c.idleSince != epoch {
		c.idleSince, r.idle = epoch, r.idle+1
	}
}

// Where returns the place of a thread that is still running, for reports of a
// hang. It is false if none has started or none is left.
func (r *Run) Where() (effect.Location, bool) {
	for _, c := range r.queue {
		if b, _ := c.census(); b != nil && r.err == nil {
			_, at := b.where()
			return at, true
		}
	}
	return effect.Location{}, false
}

// Instructions returns how many PTX instructions the threads have executed, all together.
func (r *Run) Instructions() int64 { return r.instructions }
