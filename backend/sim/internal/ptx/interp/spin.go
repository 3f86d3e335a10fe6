package interp

import (
	"hash/maphash"
	"slices"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Two tests tell waiting from working. A cheap guess, spin.Loops, makes a loop
// give way to other threads, and costs only time when it is wrong. A strict
// one, cluster.repeats, lets a Step say that nothing is happening.

// notePoll records a read that another thread is meant to change.
func (b *block) notePoll(r *region, p unsafe.Pointer) {
	w, c := &b.laps, b.cluster
	w.Poll(uintptr(p), b.Count)
	switch r.Space {
	case syntax.Global:
		w.PolledGlobal, c.polled, c.polledGlobal = true, true, true
	case syntax.Shared:
		w.PolledShared, c.polled = true, true
	}
}

// noteStrongLoad is notePoll for a load. At a grid's barrier a block counts itself in and then polls the count. The last
// one gives way too: if it ran on to the next barrier, the others would acquire that arrival, which hides a missing barrier.
func (b *block) noteStrongLoad(r *region, p unsafe.Pointer) {
	b.notePoll(r, p)
	if c := b.cluster; p == c.arrivedAt && c.acted && b.run.total <= b.run.capacity {
		c.givesWay, b.stop = true, b.steps
	}
}

func (b *block) noteWrite(r *region) {
	switch r.Space {
	case syntax.Global:
		b.laps.WroteGlobal, b.cluster.acted = true, true
	case syntax.Shared:
		b.laps.WroteShared = true
	}
}

// repeats reports whether the cluster, which has done nothing but poll for a
// turn, is in a state that it has been in since it last acted.
func (c *cluster) repeats(w *worker) bool {
	const patience, memory = 2, 64
	if c.quietTurns++; c.quietTurns <= patience {
		return false
	}
	d := digest{seed: c.run.seed}
	for _, b := range c.blocks {
		d.block(b)
	}
	w.steps += d.work / warpSize
	if slices.Contains(c.states, d.sum) {
		return true
	}
	if len(c.states) == memory {
		c.states = c.states[:0]
	}
	c.states = append(c.states, d.sum)
	return false
}

// digest hashes all that decides what a block does next, device memory aside.
type digest struct {
	seed maphash.Seed
	sum  uint64
	work int64
}

func (d *digest) word(x uint64) {
	d.sum = (d.sum ^ x) * 0x9e3779b97f4a7c15
	d.sum ^= d.sum >> 29
	d.work++
}

func (d *digest) memory(r *region, n int) {
	d.word(maphash.Bytes(d.seed, r.Slice(0, n)))
	d.work += int64(n / 16)
}

func (d *digest) block(b *block) {
	d.memory(&b.shared, int(b.shared.Size))
	if b.stackInUse {
		d.memory(&b.stack, b.stack.Stride*b.warps*warpSize)
	}
	var groups uint64 // a sum, because their order means nothing
	for _, g := range b.groups {
		one := digest{sum: uint64(g.state)}
		one.group(b, g)
		groups, d.work = groups+one.sum, d.work+one.work
	}
	d.word(groups)
}

func (d *digest) group(b *block, g *group) {
	for _, word := range g.lanes {
		d.word(uint64(word))
	}
	for f, pc := g.frame, g.pc; f != nil; f, pc = f.parent, f.resume {
		d.word(uint64(f.fn.ID)<<32 | uint64(pc))
		for slot := range f.fn.blocks[pc].Live.All() {
			v := &f.regs[slot]
			if !v.Varying {
				d.word(v.Base)
				d.word(v.DX)
				d.word(v.DY)
				continue
			}
			for lane := range g.lanes.All() {
				d.word(b.lane(v, lane))
			}
		}
	}
}
