package interp

import (
	"math"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/flow"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// op returns the instruction that the group is at.
func (g *group) op() *op {
	if g.waits != nil {
		return g.waits
	}
	return &g.frame.fn.blocks[g.pc].ops[0]
}

func (b *block) newGroup() *group {
	var g *group
	if n := len(b.spareGroups); n > 0 {
		g, b.spareGroups = b.spareGroups[n-1], b.spareGroups[:n-1]
		g.position = position{}
	} else {
		g = &group{lanes: b.newMasks(1)}
	}
	b.groups = append(b.groups, g)
	return g
}

func (b *block) drop(g *group) {
	last := len(b.groups) - 1
	b.groups[slices.Index(b.groups, g)] = b.groups[last]
	b.groups, b.spareGroups = b.groups[:last], append(b.spareGroups, g)
}

// split moves the lanes of g that are in m to a new group.
func (b *block) split(g *group, m mask) *group {
	part := b.newGroup()
	part.position = g.position
	for w, word := range g.lanes {
		part.lanes[w], g.lanes[w] = word&m[w], word&^m[w]
	}
	return part
}

// join merges g into any group at its position.
func (b *block) join(g *group) {
	for _, other := range b.groups {
		if other.pc == g.pc && other != g && other.position == g.position {
			other.lanes.Add(g.lanes)
			b.drop(g)
			return
		}
	}
}

// jump moves the running group forward.
func (b *block) jump(pc int32) {
	if b.group.pc = pc; pc >= b.horizon {
		b.join(b.group)
		b.schedule()
	}
}

// wait parks the running group at the op that ends its basic block.
func (b *block) wait(s state, o *op) {
	g := b.group
	g.pc, g.state, g.waits = b.at.Succs[0], s, o
	b.join(g)
}

// waiting returns the groups in a state, cut down to the lanes in m. The slice
// is valid until the next call.
func (b *block) waiting(s state, m mask) []*group {
	found := b.worker.found[:0]
	for _, g := range b.groups {
		if g.state != s {
			continue
		}
		if some, others := g.lanes.Overlap(m); some && others {
			found = append(found, b.split(g, m))
		} else if some {
			found = append(found, g)
		}
	}
	b.worker.found = found
	return found
}

// release makes groups ready. The caller then schedules.
func (b *block) release(groups []*group) {
	for _, g := range groups {
		g.state, g.waits = ready, nil
		b.join(g)
	}
}

// schedule runs the ready group that is furthest behind: the deepest in calls,
// and then the earliest in the code. The others wait for it to catch up.
func (b *block) schedule() {
	var next *group
	for _, g := range b.groups {
		if g.state == ready && (next == nil || g.frame.depth > next.frame.depth || g.frame.depth == next.frame.depth && g.pc < next.pc) {
			next = g
		}
	}
	if b.group = next; next != nil {
		b.activate(next)
	} else if b.run.shuffler != nil && b.releaseWarp() {
		b.schedule()
	}
}

// activate makes g the running group.
func (b *block) activate(g *group) {
	b.group, b.frame, b.regs = g, g.frame, g.frame.regs
	b.setLanes(g.lanes)
	b.horizon, b.diverged = noHorizon, false
	for _, other := range b.groups {
		if other != g {
			b.protect(other)
		}
	}
}

// setLanes makes some lanes the running ones.
func (b *block) setLanes(m mask) {
	b.active = m
	b.Cover(m, &b.run.layout.Lanes)
}

// spare adds slots to those that other threads need. It builds any union in b.keeps[room].
func (b *block) spare(live flow.Set, room int) {
	if !b.diverged {
		b.keep, b.diverged = live, true
		return
	}
	union := slices.Grow(b.keeps[room][:0], len(live))[:len(live)]
	for i, word := range live {
		union[i] = b.keep[i] | word
	}
	b.keep, b.keeps[room] = union, union
}

// protect notes which of the running frame's slots another group will read.
func (b *block) protect(g *group) {
	f, pc := g.frame, g.pc
	for f.depth > b.frame.depth {
		f, pc = f.parent, f.resume
	}
	if f != b.frame {
		return
	}
	b.spare(f.fn.blocks[pc].Live, 0)
	switch {
	case g.frame != f:
	case g.state == ready:
		b.horizon = min(b.horizon, pc)
	case g.state == atWarp || g.state == atWarpgroup:
		b.spare(b.keep, 0) // a copy, to add to
		for _, r := range g.waits.Src {
			if int(r) < len(f.fn.Classes) {
				b.keep[r>>6] |= 1 << (r & 63)
			}
		}
	}
}

// peel returns the first running lane's value of r, and leaves behind the lanes
// that differ. They come to the op later, so it must be the first of its block.
func (b *block) peel(r ir.Reg) uint64 {
	v := &b.regs[r]
	want := b.lane(v, b.First)
	if v.Uniform() {
		return want
	}
	clear(b.pending)
	for lane := range b.active.All() {
		b.pending[lane/warpSize] |= uint32(bit(b.lane(v, lane) != want)) << (lane % warpSize)
	}
	if b.pending.First() >= 0 {
		b.split(b.group, b.pending)
		b.activate(b.group)
	}
	return want
}

// newMasks returns room for n masks, on cache lines of its own.
func (b *block) newMasks(n int) mask { return make(mask, n*b.warps, alignUp(n*b.warps, 16)) }

const noHorizon = math.MaxInt32
