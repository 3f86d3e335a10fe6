package interp

import (
	"math"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/taint"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
)

type matrixOp ir.Matrix

func (x *matrixOp) finish(b *block, o *op, _ *value) error {
	w := b.worker
	if n := len(o.Src) + len(o.Dst); len(w.fragments) < n {
		w.fragments = make([]matrix.Reg, n)
	}
	results, sources := w.fragments[:len(o.Dst)], w.fragments[len(o.Dst):]
	var args [][]matrix.Reg
	address, written, read := -1, 0, 0
	for _, spec := range x.Operands {
		switch spec.Role {
		case matrix.Dst:
			args, written = append(args, results[written:written+spec.Regs]), written+spec.Regs
		case matrix.Address:
			args, address, read = append(args, sources[read:read+1]), read, read+1
		default:
			args, read = append(args, sources[read:read+spec.Regs]), read+spec.Regs
		}
	}

	for warp := b.Lo; warp < b.Hi; warp++ {
		if b.active[warp] == 0 {
			continue
		}
		if b.active[warp] != math.MaxUint32 {
			return b.fault(watch.IllegalInstruction, o, warp*warpSize+lowest(b.active[warp]),
				"a matrix instruction needs all 32 threads of a warp, and has the lanes %#08x", b.active[warp])
		}
		for i, r := range o.Src[1:] {
			sources[i] = *b.readWarp(&b.regs[r], warp, &sources[i])
		}
		for lane := 0; address >= 0 && lane < warpSize; lane++ {
			sources[address][lane] += o.Offset
		}
		rows := w.newCopy()
		if err := x.Op.Run(args, warpMemory{b, o, rows, x.Space, warp}, b.run.launch.Capability); err != nil {
			return err
		}
		if err := b.finishCopy(rows, o, warp); err != nil {
			return err
		}
		if x.Op.Judge(args, b.floats.Sums(o.Op, warp*warpSize)); b.taints != nil {
			b.followMatrix(x, o, warp*warpSize).Follow(x.Op, args)
		}
		for n := range o.Dst {
			b.writeWarp(b.result(o, n), warp, &results[n])
		}
	}
	if b.sink != nil { // which lane moves which element is the card's secret
		b.syncWarps(&b.regs[o.Src[0]], b.active)
	}
	b.commitResults(o)
	return nil
}

func (b *block) followMatrix(x *matrixOp, o *op, first int) *taint.Warp {
	return &taint.Warp{
		Arriving: b.taints.arriving,
		Source:   func(n, lane int) *taint.Value { return b.regs[o.Src[1+n]].Taint.At(first + lane) },
		Result:   func(n, lane int, v *taint.Value) { b.setTaint(&b.regs[o.Dst[n]], first+lane, v) },
		Use:      func(lane int, v *taint.Value, excuse taint.Flags) { b.useLane(first+lane, v, excuse) },
		Find: func(lane int, addr uint64) (*taint.Memory, int, uint64) {
			r, offset, _ := b.reach(&access{Space: x.Space, Size: 1, Align: 1}, o, first+lane, addr) // the instruction has reached it
			return b.taintsIn(r), int(offset), r.Base + offset
		},
	}
}

// warpMemory is a state space as one warp sees it.
type warpMemory struct {
	block *block
	op    *op
	rows  *warpCopy
	space syntax.Space
	warp  int
}

func (m warpMemory) Read(lane int, addr uint64, align int, p []byte) error {
	a := access{Space: m.space, Align: uint64(align), Atomic: true, Uses: ir.Loads}
	m.rows.add(&a, lane, addr, len(p))
	return m.block.copyBytes(a, m.op, m.warp*warpSize+lane, addr, p)
}

func (m warpMemory) Write(lane int, addr uint64, align int, p []byte) error {
	m.rows.add(&access{Space: m.space, Align: uint64(align), Atomic: true, Write: true, Kind: effect.Store, Uses: ir.Stores}, lane, addr, len(p))
	copy(m.rows.row(lane), p)
	return nil
}
