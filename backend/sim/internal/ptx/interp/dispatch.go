package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

// execute runs ready groups until there are none, or the worker's quantum is spent.
func (b *block) execute(w *worker) error {
	b.worker = w
	b.stop = min(b.steps+w.stop-w.steps, b.run.launch.StepLimit)
	w.steps -= b.steps // so that b.now can add b.steps
	var err error
	if rest := b.rest; rest != nil {
		b.rest = nil
		err = b.interpret(rest)
	}
	for b.group != nil && b.steps < b.stop && err == nil && b.rest == nil {
		if b.run.shuffler != nil {
			b.peelWarp()
		}
		bb := &b.frame.fn.blocks[b.group.pc]
		b.at = bb
		if b.charge(bb); bb.bare && b.ordinary() {
			err = b.dispatch(bb.ops)
		} else {
			err = b.runBlock(bb, len(bb.ops))
		}
		if b.run.interrupted.Load() {
			break
		}
	}
	w.steps, w.instructions, b.instructions = w.steps+b.steps, w.instructions+b.instructions, 0
	if err == nil && b.steps >= b.run.launch.StepLimit && b.group != nil {
		return b.fault(watch.StepLimit, b.group.op(), b.First, "the block has not ended after %d steps", b.run.launch.StepLimit)
	}
	return err
}

func (b *block) charge(bb *basicBlock) {
	b.steps += int64(bb.Weight * (b.Hi - b.Lo))
	b.instructions += int64(bb.Weight * b.Count)
	if counts := b.worker.counts; counts != nil {
		counts[b.frame.fn.ID][b.group.pc] += uint64(b.Count)
	}
}

// ordinary reports whether nothing follows the block's ops.
func (b *block) ordinary() bool {
	return b.phases == nil && b.multiplying == nil && b.taints == nil && b.floats == nil
}

// runBlock runs the first ops of a basic block that the running threads begin.
func (b *block) runBlock(bb *basicBlock, end int) error {
	if bb.needs != nil && !b.prepared[b.group.pc] {
		b.prepare(bb)
	}
	if !b.ordinary() {
		if b.phases != nil {
			b.noteMeeting(bb)
		}
		if b.multiplying != nil {
			b.followProducts(bb.ops)
		}
	} else if bb.fused == nil || !bb.fused.Worth(b.Hi-b.Lo+b.run.heat) {
		return b.dispatch(bb.ops[:end])
	}
	return b.runFused(bb, end)
}

// suspend reports whether an interrupt puts off the rest of a basic block.
func (b *block) suspend(rest []op) bool {
	if !b.run.interrupted.Load() || len(rest) == 0 {
		return false
	}
	b.rest = rest
	return true
}

func (b *block) interpret(ops []op) error {
	if b.taints != nil || b.floats != nil {
		return b.follow(ops)
	}
	return b.dispatch(ops)
}

// follow is dispatch for a block that has taints, or whose floats are watched.
func (b *block) follow(ops []op) error {
	for i := range ops {
		if b.floats.Before(ops[i].Op); b.taints != nil {
			b.propagate(&ops[i])
		}
		if err := b.dispatch(ops[i : i+1]); err != nil {
			return err
		}
		if b.taints != nil {
			b.complete(&ops[i])
		}
		if b.suspend(ops[i+1:]) {
			return nil
		}
	}
	return nil
}

func (b *block) dispatch(ops []op) error {
	for i := range ops {
		o, regs := &ops[i], b.regs
		switch o.fastPath {
		case viaArith:
			if b.needed(o.d) {
				break
			}
			d, x, y, z := &regs[o.d], &regs[o.x], &regs[o.y], &regs[o.z]
			if x.Varying || y.Varying || z.Varying {
				if loop := o.arith.direct[b.loopSet%loopSetCount]; loop != nil && d.Lanes != nil && b.loaded(x) && b.loaded(y) && b.loaded(z) {
					d.Varying = true
					loop(b.start(d), b.start(x), b.start(y), b.start(z), b.Hi-b.Lo)
					continue
				}
				break
			}
			if x.DX|x.DY|y.DX|y.DY|z.DX|z.DY == 0 {
				result, _ := o.arith.Eval(x.Base, y.Base, z.Base, 0)
				d.Set(affine.Value{Base: result})
				continue
			}
			switch rule := &o.arith.Rule; {
			case rule.Operation == affine.Compare && b.compare(rule, o.d, x, y):
			case rule.Apply(&b.extent, &d.Value, &x.Value, &y.Value, &z.Value):
				d.Varying, d.Hi = false, 0
			default:
				o.arith.byLanes(b, o, x, y, z)
			}
			continue
		case viaRun:
			if !o.executor.(*transfer).run(b, o) {
				break
			}
			if b.taints != nil {
				return b.follow(ops[i+1:])
			}
			continue
		case viaBarrier:
			if len(b.groups) == 1 && b.barriersUsed == 0 {
				if b.sink != nil {
					b.sink.SyncBlock(b.rank)
				}
				b.group.pc, b.lastBarrier = b.at.Succs[0], o.Line
				return nil
			}
		case viaBranch:
			if p := &regs[o.x]; !p.Varying {
				b.jump(b.at.Succs[1-p.Base])
				return nil
			}
		case viaJump:
			b.jump(b.at.Succs[0])
			return nil
		case viaRepeat:
			return repeat(b, o)
		case viaShuffle:
			if b.Count == (b.Hi-b.Lo)*warpSize && b.taints == nil {
				o.executor.(*warpOp).shuffleAll(b, o)
				b.jump(b.at.Succs[0])
				return nil
			}
		case viaMove:
			if x := &regs[o.x]; !x.Varying && !b.needed(o.d) {
				regs[o.d].Set(x.Value)
				continue
			}
		}
		if err := o.exec(b, o); err != nil {
			return err
		}
		if b.suspend(ops[i+1:]) {
			return nil
		}
		if b.taints != nil {
			return b.follow(ops[i+1:])
		}
	}
	return nil
}

// guarded runs the straight code that a branch goes round, for the lanes
// in b.guard. It does what the scheduler would, with no new group.
func (b *block) guarded() error {
	g, bb := b.group, b.at
	after := bb.Succs[1-bb.guardedSide]
	active, covered, keep, diverged := b.active, b.Coverage, b.keep, b.diverged
	b.setLanes(b.guard)
	b.spare(b.frame.fn.blocks[after].Live, 1)
	g.pc = bb.Succs[bb.guardedSide]
	b.charge(bb.guards)
	err := b.runBlock(bb.guards, len(bb.guards.ops)-1)
	if b.rest != nil { // the lanes become a group after all, which has its jump still to make
		inside := b.split(g, b.guard)
		g.pc = after
		b.join(g)
		b.activate(inside)
		b.at, b.rest = bb.guards, b.rest[:len(b.rest)+1]
		return nil
	}
	if b.active, b.Coverage, b.keep, b.diverged = active, covered, keep, diverged; err == nil {
		b.jump(after)
	}
	return err
}
