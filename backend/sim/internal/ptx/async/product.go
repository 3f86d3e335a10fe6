package async

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
)

const (
	blockWarps = ir.MaxBlockThreads / effect.WarpSize
	// mostUnrun bounds the operands that a warpgroup's products hold.
	mostUnrun = 64
)

// Product is one warpgroup's wgmma.
type Product struct {
	Inst   *ir.Product
	Flight effect.Flight
	Run    func() // reads shared memory, and updates the accumulators
	// These have a bit for each warp of the block: it has waited; it has moved an accumulator to another register.
	waited, moved uint32
}

// Products is those of one block. A warpgroup's run in order, at its first wait for one of them.
// If an instruction touches an accumulator before that, they run then, since ptxas would put a wait there.
type Products struct {
	// Busy has a bit for each warp that has some to wait for.
	Busy uint32

	groups [blockWarps]Groups[*Product]
	unrun  [blockWarps / matrix.GroupWarps][]*Product
	// holders has, by register and warp, the latest product whose accumulator it is, or is a copy of.
	holders []*[blockWarps]*Product
}

// Issue begins a product of some warps of one warpgroup.
func (ps *Products) Issue(p *Product, warps uint32, accumulators []ir.Reg) {
	first := effect.Lowest(warps)
	if len(ps.unrun[first/matrix.GroupWarps]) == mostUnrun {
		ps.run(first, nil)
	}
	ps.unrun[first/matrix.GroupWarps] = append(ps.unrun[first/matrix.GroupWarps], p)
	for ps.Busy |= warps; warps != 0; warps &= warps - 1 {
		warp := effect.Lowest(warps)
		for _, dropped := range ps.groups[warp].Add(p) {
			dropped.waited |= 1 << warp
		}
		for _, r := range accumulators {
			ps.hold(r, warp, p)
		}
	}
}

// Commit is wgmma.commit_group.
func (ps *Products) Commit(warp int) { ps.groups[warp].Commit() }

// Wait is wgmma.wait_group. It returns the products that the warp had not waited for.
func (ps *Products) Wait(warp, but int) []*Product {
	done := ps.groups[warp].Wait(but)
	for _, p := range done {
		if p.waited |= 1 << warp; p.Run != nil {
			ps.run(warp, p)
		}
	}
	if ps.groups[warp].Empty() {
		ps.Busy &^= 1 << warp
	}
	return done
}

// run runs the products of a warp's warpgroup, up to last or else all.
func (ps *Products) run(warp int, last *Product) {
	for list := &ps.unrun[warp/matrix.GroupWarps]; len(*list) > 0; {
		p := (*list)[0]
		*list = (*list)[1:]
		if once(&p.Run); p == last {
			return
		}
	}
}

func (ps *Products) hold(r ir.Reg, warp int, p *Product) {
	if grow := int(r) + 1 - len(ps.holders); grow > 0 {
		ps.holders = append(ps.holders, make([]*[blockWarps]*Product, grow)...)
	}
	if ps.holders[r] == nil {
		ps.holders[r] = new([blockWarps]*Product)
	}
	ps.holders[r][warp] = p
}

// holder returns the product that a warp must wait for before it touches a register, or nil.
func (ps *Products) holder(r ir.Reg, warp int) *Product {
	if int(r) >= len(ps.holders) || ps.holders[r] == nil {
		return nil
	}
	if p := ps.holders[r][warp]; p != nil && p.waited>>warp&1 == 0 {
		return p
	}
	return nil
}

// Follow comes before a busy warp runs an op. It returns a product whose result the op reads or overwrites too early, or nil.
func (ps *Products) Follow(fn *ir.Function, o *ir.Op, warp int) (early *Product, writes bool) {
	for _, r := range o.Inputs() {
		if p := ps.holder(r, warp); p != nil {
			early = p
		}
	}
	_, calls := o.Inst.(*ir.Call)
	leaves := calls || o.Inst == ir.Return // for other registers
	if early != nil || leaves {
		ps.run(warp, nil)
	}
	for r := 0; leaves && r < len(ps.holders); r++ {
		if ps.holders[r] != nil {
			ps.holders[r][warp] = nil
		}
	}
	var copied *Product
	if early != nil && fn.OnlyMoves(o) {
		copied, early = early, nil
		copied.moved |= 1 << warp
	}
	if _, chains := o.Inst.(*ir.Product); chains {
		return early, false
	}
	for _, r := range o.Dst {
		p := ps.holder(r, warp)
		if p != nil {
			if ps.run(warp, nil); early == nil && p.moved>>warp&1 == 0 && fn.Overwrites(o, p.Inst) {
				early, writes = p, true
			}
		}
		if p != nil || copied != nil {
			ps.hold(r, warp, copied)
		}
	}
	return early, writes
}
