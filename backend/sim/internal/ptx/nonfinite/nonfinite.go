// Package nonfinite finds where a kernel first makes a NaN or an infinity.
//
// Compilers compute both sides of a selection, and the math library overflows on purpose and then picks
// another value. So such a result only marks its register. The mark follows all that is computed from it, and
// is reported when that leaves the thread. A selection, a clamp or a comparison that drops the value drops the mark.
package nonfinite

import (
	"math/bits"
	"sync"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/cu"
)

const warpSize = 32

// Threads is the threads of a block that are about to run an instruction.
type Threads interface {
	Lanes() effect.Mask
	// Frame returns that of their function, or with up set that of its caller.
	Frame(up bool) Frame
	// Warp returns a register's values. They last until the next call with that n, which is below ir.MaxSources.
	Warp(r ir.Reg, warp, n int) *[warpSize]uint64
	Locate(o *ir.Op, lane int) effect.Location
}

// Frame is one call of a function.
type Frame struct {
	ID       any
	Function *ir.Function
	Base     int    // its place in each thread's stack
	Call     *ir.Op // nil for the kernel
}

// Launch is what the blocks of a launch share.
type Launch struct {
	Threads cu.Dim3 // of each block
	// Report is called once for each instruction, from any goroutine.
	Report           func(effect.Fault)
	reported, guards sync.Map // by instruction, and by function
}

// Tracker follows one block. A nil one does nothing.
type Tracker struct {
	launch  *Launch
	threads Threads
	frames  map[any][]marks // by register
	stack   map[granule]*origin
	guards  map[*ir.Function]map[*ir.Op]guard
	told    map[*ir.Op]bool
	origins int

	mathNames map[*ir.Function]string
	calls     []mathCall // by thread
}

// NewTracker returns nil if l is.
func (l *Launch) NewTracker(threads Threads) *Tracker {
	if l == nil {
		return nil
	}
	return &Tracker{
		launch: l, threads: threads, frames: map[any][]marks{}, stack: map[granule]*origin{},
		guards: map[*ir.Function]map[*ir.Op]guard{}, told: map[*ir.Op]bool{}, mathNames: map[*ir.Function]string{},
	}
}

// granule is two bytes of a thread's stack.
type granule struct {
	lane int
	at   uint64
}

// marks is a register's. A mark is not taken off when its block ends, but by the next block's write.
type marks struct {
	lanes   [ir.MaxBlockThreads / warpSize]uint32
	origins []*origin
}

func (m *marks) warp(w int) uint32 {
	if m == nil {
		return 0
	}
	return m.lanes[w]
}

func (m *marks) at(lane int) *origin {
	if m.warp(lane/warpSize)>>(lane%warpSize)&1 == 0 {
		return nil
	}
	return m.origins[lane]
}

// registers is the marks of one frame, which has none until it gets its first.
type registers struct {
	Frame
	tracker *Tracker
	all     []marks
}

func (t *Tracker) registers(up bool) registers {
	f := t.threads.Frame(up)
	return registers{f, t, t.frames[f.ID]}
}

func (r *registers) of(reg ir.Reg) *marks {
	if int(reg) >= len(r.all) {
		return nil
	}
	return &r.all[reg]
}

func (r *registers) set(reg ir.Reg, lane int, from *origin) {
	if from == nil {
		r.clear(reg, lane/warpSize, 1<<(lane%warpSize))
		return
	}
	if r.all == nil {
		r.all = make([]marks, len(r.Function.Classes))
		r.tracker.frames[r.ID] = r.all
	}
	m := &r.all[reg]
	if m.origins == nil {
		m.origins = make([]*origin, len(r.tracker.threads.Lanes())*warpSize)
	}
	m.origins[lane] = from
	m.lanes[lane/warpSize] |= 1 << (lane % warpSize)
}

func (r *registers) clear(reg ir.Reg, warp int, lanes uint32) {
	if m := r.of(reg); m != nil {
		m.lanes[warp] &^= lanes
	}
}

// marked returns the lanes of a warp that have a mark in any of some registers.
func (r *registers) marked(regs []ir.Reg, warp int) (lanes uint32) {
	for _, reg := range regs {
		lanes |= r.of(reg).warp(warp)
	}
	return lanes
}

func lowest(lanes uint32) int { return bits.TrailingZeros32(lanes) }

// Before follows an instruction that is about to run.
func (t *Tracker) Before(o *ir.Op) {
	if t == nil {
		return
	}
	regs := t.registers(false)
	if x, ok := o.Inst.(*ir.Arith); ok {
		t.compute(&regs, o, x)
		return
	}
	if x, ok := o.Inst.(*ir.Call); ok {
		t.enter(&regs, o, x)
	} else if o.Inst == ir.Return {
		defer t.returned(&regs, o)
	}
	if len(t.frames) == 0 {
		return
	}
	switch x := o.Inst.(type) {
	case *ir.Transfer:
		t.transfer(&regs, o, x)
	case *ir.Call:
		if x.Callee != nil && x.Callee.Builtin != 0 {
			t.leave(&regs, o)
		}
	default:
		t.other(&regs, o)
	}
}

func (t *Tracker) other(regs *registers, o *ir.Op) {
	switch o.Inst {
	case ir.Move:
		for w, lanes := range t.threads.Lanes() {
			for m := lanes & (regs.marked(o.Src, w) | regs.marked(o.Dst, w)); m != 0; m &= m - 1 {
				lane := w*warpSize + lowest(m)
				regs.set(o.Dst[0], lane, regs.of(o.Src[0]).at(lane))
			}
		}
	case ir.Receive:
		caller := t.registers(true)
		t.pass(side{regs, regs.Function.Params, o.Dst}, side{&caller, regs.Call.Inst.(*ir.Call).Args, regs.Call.Src})
	case ir.Return:
		caller := t.registers(true)
		t.pass(side{&caller, regs.Call.Inst.(*ir.Call).Results, regs.Call.Dst}, side{regs, regs.Function.Results, o.Src})
	default:
		t.leave(regs, o)
	}
}

// leave is for an instruction that takes its operands out of their thread, and brings in its results.
func (t *Tracker) leave(regs *registers, o *ir.Op) {
	for w, lanes := range t.threads.Lanes() {
		for _, r := range o.Src {
			if m := lanes & regs.of(r).warp(w); m != 0 && regs.Function.Classes[r] != ir.ClassPred {
				t.report(regs.of(r).at(w*warpSize+lowest(m)), o)
			}
		}
		for _, r := range o.Dst {
			regs.clear(r, w, lanes)
		}
	}
}

func (t *Tracker) transfer(regs *registers, o *ir.Op, x *ir.Transfer) {
	if x.Space != syntax.Local && x.Space != syntax.Generic {
		t.leave(regs, o)
		return
	}
	data, size := o.Dst, int(x.Element.Size)
	if x.Write {
		data = o.Src[1:]
	}
	for w, lanes := range t.threads.Lanes() {
		if len(t.stack) == 0 {
			lanes &= regs.marked(data, w)
		}
		if lanes == 0 {
			continue
		}
		addresses := t.threads.Warp(o.Src[0], w, 0)
		for ; lanes != 0; lanes &= lanes - 1 {
			lane, space, addr := w*warpSize+lowest(lanes), x.Space, addresses[lowest(lanes)]+o.Offset
			if space == syntax.Generic {
				space, addr = ir.SpaceOf(addr)
			}
			for i, r := range data {
				switch at := uint64(uint32(addr)) + uint64(i*size); {
				case space == syntax.Local && x.Write:
					t.store(lane, at, size, regs.of(r).at(lane))
				case space == syntax.Local:
					regs.set(r, lane, t.load(lane, at, size))
				case x.Write:
					t.report(regs.of(r).at(lane), o)
				default:
					regs.set(r, lane, nil)
				}
			}
		}
	}
}

func (t *Tracker) store(lane int, addr uint64, size int, from *origin) {
	for at := addr / 2; at < (addr+uint64(size)+1)/2; at++ {
		if from == nil {
			delete(t.stack, granule{lane, at})
		} else {
			t.stack[granule{lane, at}] = from
		}
	}
}

func (t *Tracker) load(lane int, addr uint64, size int) (from *origin) {
	for at := addr / 2; from == nil && at < (addr+uint64(size)+1)/2; at++ {
		from = t.stack[granule{lane, at}]
	}
	return from
}

// side is the arguments or the results of a call, as the caller or the callee has them.
type side struct {
	regs     *registers
	places   []ir.Place
	operands []ir.Reg
}

func (t *Tracker) pass(to, from side) {
	for i := range min(len(to.places), len(from.places)) {
		dst, src := to.places[i], from.places[i]
		dstAt, srcAt := uint64(to.regs.Base+dst.Offset), uint64(from.regs.Base+src.Offset)
		for lane := range t.threads.Lanes().All() {
			var whole *origin
			if src.Operand > 0 {
				whole = from.regs.of(from.operands[src.Operand-1]).at(lane)
			}
			switch {
			case dst.Operand > 0 && src.Operand > 0:
				to.regs.set(to.operands[dst.Operand-1], lane, whole)
			case dst.Operand > 0:
				to.regs.set(to.operands[dst.Operand-1], lane, t.load(lane, srcAt, src.Size))
			case src.Operand > 0:
				t.store(lane, dstAt, dst.Size, whole)
			default:
				for at := uint64(0); len(t.stack) > 0 && at < uint64(min(dst.Size, src.Size)); at += 2 {
					t.store(lane, dstAt+at, 2, t.load(lane, srcAt+at, 2))
				}
			}
		}
	}
}
