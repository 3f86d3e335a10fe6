package interp

import (
	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/async"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/taint"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/watch"
	"github.com/cutwin/cutwin/backend/sim/internal/tensormap"
)

// These take taints from memory and to it, and report the loads that they come from.

// trace taints what some lanes of a load of shared memory are about to get, for the MemorySink.
func (b *block) trace(o *op, traces []effect.Trace) {
	t, plain := o.Inst.(*ir.Transfer)
	for _, each := range traces {
		x := taint.Value{From: taint.Origin{Addr: uint64(each.Taint), Size: uint8(each.Size)}}
		if !plain {
			b.send(uint64(each.Address&^(each.Size-1)), &x, 1<<each.Size-1)
			continue
		}
		if o.Hoisted { // its value may come from a race, which no neighbour excuses
			x.Flags = taint.Computed
		}
		for i := range o.Dst {
			x.Bits = taint.Ones(8 * int(t.Element.Size))
			b.taintElement(o, t, i, each.Lane, &x)
		}
	}
}

// taintElement gives a load's nth register the taint of the bytes that it gets.
func (b *block) taintElement(o *op, t *ir.Transfer, n, lane int, x *taint.Value) {
	b.cluster.beginTaints()
	if width := 8 * int(t.Element.Size); t.Element.Signed && x.Bits>>(width-1) != 0 {
		x.Bits |= taint.Ones(int(t.Widths[n])) &^ taint.Ones(width)
	}
	b.setTaint(&b.regs[o.Dst[n]], lane, x)
}

// blame looks at one lane of a suspect access to device memory. It returns whether the other lanes need no look.
func (b *block) blame(a *access, o *op, lane int, addr uint64) bool {
	w, size := b.worker, int(a.Size)
	// A build with -G returns every exchange's result from a function, used or not.
	if a.Blind || w.blamed[o] {
		return true
	}
	unwritten := w.recorder.Unwritten(addr, size) &^ o.site.Unread
	if unwritten == 0 {
		return false
	}
	if b.probe.on {
		b.probe.tripped = true
		return true
	}
	x := taint.Value{From: b.origin(o, lane, addr, size)}
	if unwritten|o.site.Unread != uint16(taint.Ones(size)) {
		x.Flags = taint.Partial
	}
	switch t := o.Inst.(type) {
	case *ir.Transfer:
		for n, each := 0, int(t.Element.Size); n < len(o.Dst); n++ {
			if part := x.Part(unwritten, n*each, each); part.Bits != 0 {
				b.taintElement(o, t, n, lane, &part)
			}
		}
	case ir.AsyncCopy:
		b.send(uint64(uint32(b.addressAt(o, lane)+addr-t.FromOffset-b.lane(&b.regs[o.Src[1]], lane))), &x, unwritten)
	case *ir.Matrix:
		b.send(addr, &x, unwritten)
	default:
		if b.primed(o, lane) != nil {
			w.recorder.Range(effect.Exchange, addr, size, 0)
		} else if x.Flags == 0 {
			b.reportUse(x.From)
			return true
		}
	}
	return false
}

// send keeps the taints of what an asynchronous copy or a matrix instruction reads, until it has put that in its place.
func (b *block) send(key uint64, x *taint.Value, unwritten uint16) {
	b.cluster.beginTaints()
	b.taints.arriving.Add(key, x, unwritten)
}

// taintChunks gives a bulk copy's destination the taints of a suspect run. With none, it uses them.
func (t thread) taintChunks(to *async.Side, run tensormap.Run) {
	for done := 0; done < run.Bytes && !t.worker.blamed[t.op]; done += ir.MaxAccess {
		addr, n := run.Addr+uint64(done), min(run.Bytes-done, ir.MaxAccess)
		unwritten := t.worker.recorder.Unwritten(addr, n)
		if unwritten == 0 {
			continue
		}
		t.cluster.beginTaints()
		x := taint.Value{From: t.origin(t.op, t.lane, addr, n), Flags: taint.Partial * taint.Flags(bit(unwritten != uint16(taint.Ones(n))))}
		for skip := 0; skip < n; skip += 4 {
			if part := x.Part(unwritten, skip, 4); to != nil {
				t.cluster.blocks[to.Owner].taints.shared.Write(0, int(to.Chunks[(run.At+done)/ir.MaxAccess])+skip, 4, &part)
			} else {
				t.useLane(t.lane, &part, taint.Partial)
			}
		}
	}
}

func (b *block) clearChunks(to *async.Side) {
	for i := 0; b.taints != nil && i < 2*len(to.Chunks); i++ {
		b.cluster.blocks[to.Owner].taints.shared.Write(0, int(to.Chunks[i/2])+i%2*8, 8, nil)
	}
}

// useCopy uses the taints of what a bulk copy takes from the block's shared memory.
func (t thread) useCopy(c *async.Copy) {
	if t.taints != nil {
		for at, n := range c.Used() {
			t.useChunk(t.lane, at, n)
		}
	}
}

func (b *block) useChunk(lane int, offset uint32, n int) {
	for done := 0; done < n; done += 8 {
		x := b.taints.shared.Read(0, int(offset)+done, min(n-done, 8))
		b.useLane(lane, &x, taint.Partial)
	}
}

func (b *block) origin(o *op, lane int, addr uint64, size int) taint.Origin {
	c := b.cluster
	if n := len(c.loads); n == 0 || c.loads[c.lastLoad] != o {
		if c.loadNumbers == nil {
			c.loadNumbers = make(map[*op]int)
		}
		var known bool
		if c.lastLoad, known = c.loadNumbers[o]; !known {
			c.lastLoad, c.loadNumbers[o], c.loads = n, n, append(c.loads, o)
		}
	}
	return taint.Origin{Addr: addr, Site: uint32(c.lastLoad + 1), Thread: uint16(b.rank*len(b.xs) + lane), Size: uint8(size)}
}

// unwrittenRead describes a load of device memory.
func (b *block) unwrittenRead(from taint.Origin) (effect.Location, watch.Access) {
	o := b.cluster.loads[from.Site-1]
	what := watch.Access{Space: syntax.Global, Address: from.Addr, Size: int(from.Size)}
	if t, ok := o.Inst.(*ir.Transfer); ok && t.Space == syntax.Const {
		what.Space = syntax.Const
	}
	_, what.Write = o.Inst.(*ir.Atomic)
	return b.cluster.locate(o.site, int(from.Thread)/len(b.xs), int(from.Thread)%len(b.xs)), what
}

func (b *block) useLane(lane int, x *taint.Value, excuse taint.Flags) {
	if x == nil || x.Bits == 0 || x.Is(excuse) {
		return
	}
	if x.From != b.taints.swapped[lane] {
		b.reportUse(x.From)
	}
	if x.Also.Site != 0 && x.Also != b.taints.swapped[lane] {
		b.reportUse(x.Also)
	}
}

func (b *block) reportUse(from taint.Origin) {
	w := b.worker
	if from.Site == 0 {
		w.used = append(w.used[:0], effect.Taint(from.Addr))
		b.sink.Use(w.used)
	} else if o := b.cluster.loads[from.Site-1]; !w.blamed[o] {
		w.blamed[o] = true
		at, what := b.unwrittenRead(from)
		w.recorder.Used(what)
		if _, known := b.run.reported.LoadOrStore(at.Source(), struct{}{}); !known {
			b.run.launch.Watcher.UninitializedRead(at, what)
		}
	}
}

// taintsIn returns the taints of a region, or nil for device memory.
func (b *block) taintsIn(r *region) *taint.Memory {
	switch r.Space {
	case syntax.Local:
		return &b.taints.stack
	case syntax.Shared:
		return &b.cluster.blocks[r.Base>>ir.RankShift].taints.shared
	}
	return nil
}

// holdsTaints reports whether a space may have any.
func (b *block) holdsTaints(space syntax.Space) bool {
	d := b.taints
	shared := d.shared.Any() || len(b.cluster.blocks) > 1
	return space == syntax.Shared && shared || space == syntax.Local && d.stack.Any() || space == syntax.Generic && (shared || d.stack.Any())
}

// eachPlace calls f with the memory of each running lane's access, until one would fault.
func (b *block) eachPlace(a *access, o *op, f func(lane int, r *region, offset int)) {
	for lane := range b.active.All() {
		r, offset, err := b.reach(a, o, lane, b.addressAt(o, lane))
		if err != nil {
			return
		}
		f(lane, r, int(offset))
	}
}

func (b *block) followLoad(o *op, t *ir.Transfer) {
	if b.untaint(o.Dst); !b.holdsTaints(t.Space) {
		return
	}
	size := int(t.Element.Size)
	b.eachPlace(&o.executor.(*transfer).access, o, func(lane int, r *region, offset int) {
		for n, m := 0, b.taintsIn(r); m != nil && n < len(o.Dst); n++ {
			if x := m.Read(lane, offset+n*size, size); x.Bits != 0 {
				b.taintElement(o, t, n, lane, &x)
			}
		}
	})
}

func (b *block) followStore(o *op, t *ir.Transfer) {
	data, size, tainted := o.Src[1:], int(t.Element.Size), false
	for _, r := range data {
		tainted = tainted || b.regs[r].Taint.Any()
	}
	if space, _ := ir.SpaceOf(b.addressAt(o, b.First)); !tainted && !b.holdsTaints(t.Space) && (t.Space >= syntax.Shared || space != syntax.Global) {
		return
	}
	b.eachPlace(&o.executor.(*transfer).access, o, func(lane int, r *region, offset int) {
		m := b.taintsIn(r)
		for n, src := range data {
			if x := b.regs[src].Taint.At(lane); m != nil {
				m.Write(lane, offset+n*size, size, x)
			} else {
				b.storeOut(o, t, lane, r.Base+uint64(offset+n*size), x)
			}
		}
	})
}

// storeOut judges one element that a lane has stored to device memory. What was computed from undefined
// bits is a use of them. What was only copied stays undefined there, and is judged with its neighbours.
func (b *block) storeOut(o *op, t *ir.Transfer, lane int, addr uint64, x *taint.Value) {
	d, size, recorder := b.taints, int(t.Element.Size), b.worker.recorder
	record := &d.records[lane]
	switch {
	case x == nil:
	case x.Bits&taint.Ones(8*size) == 0 || x.From == d.swapped[lane]:
		x = nil
	case x.Flags&(taint.Computed|taint.Partial) == taint.Computed:
		b.useLane(lane, x, 0)
		x = nil
	}
	if !record.Adjoins(addr, size) {
		first := record.Hi == 0
		b.closeRecord(lane)
		// The thread may have stored the members before this one while there were no taints.
		record.Sound = x != nil && first && d.late && recorder != nil && !b.abuts(o, t, lane) && !recorder.Lacks(addr-1)
	}
	if record.Add(addr, size, x); x == nil || x.From.Site == 0 || !record.Sound && record.Altered {
		return
	}
	for lo, hi := range taint.Runs(taint.WholeBytes(x.Bits & taint.Ones(8*size))) {
		recorder.Undefine(addr+uint64(lo), hi-lo)
	}
}

// abuts reports whether what a lane stores touches what its neighbour does, so that it is no member of a struct.
func (b *block) abuts(o *op, t *ir.Transfer, lane int) bool {
	for _, other := range [...]int{lane - 1, lane + 1} {
		if other >= b.First && other <= b.Last && b.active.Has(other) {
			if x, y := b.addressAt(o, lane), b.addressAt(o, other); max(x, y)-min(x, y) <= uint64(t.Size()) {
				return true
			}
		}
	}
	return false
}

func (b *block) closeRecord(lane int) {
	switch r := &b.taints.records[lane]; {
	case !r.Lacking():
	case r.Altered || r.Held.From.Site == 0:
		b.useLane(lane, &r.Held, 0)
	default:
		at, what := b.unwrittenRead(r.Held.From)
		if b.worker.recorder.Copied(r.Lo, int(r.Hi-r.Lo), at, what) {
			b.worker.blamed[b.cluster.loads[r.Held.From.Site-1]] = true
		}
	}
	b.taints.records[lane] = taint.Record{}
}

// followCopy is for the bytes of shared memory or the stack that any other instruction or a builtin reads or writes.
func (b *block) followCopy(a *access, lane int, r *region, addr uint64) {
	m := b.taintsIn(r)
	if m == nil {
		return
	}
	excuse, offset := taint.Partial, int(uint32(addr)-uint32(r.Base))
	if a.Unwatched { // it is printed
		excuse = 0
	}
	for done := 0; done < int(a.Size); done += 4 {
		if n := min(int(a.Size)-done, 4); a.Write {
			x := b.taints.arriving[uint64(uint32(addr))+uint64(done)]
			delete(b.taints.arriving, uint64(uint32(addr))+uint64(done))
			m.Write(lane, offset+done, n, &x)
		} else {
			x := m.Read(lane, offset+done, n)
			b.useLane(lane, &x, excuse)
		}
	}
}

// primed returns the taint of what a compare-and-swap expects, if that is a word that was only loaded.
func (b *block) primed(o *op, lane int) *taint.Value {
	if x, ok := o.Inst.(*ir.Atomic); ok && x.Compares && x.Size < ir.MaxAccess {
		if expected := b.regs[o.Src[1]].Taint.At(lane); expected != nil && !expected.Is(taint.Computed) {
			return expected
		}
	}
	return nil
}

// followAtomic uses what an atomic is given and what it finds, except for the bits that a compare-and-swap only puts back.
func (b *block) followAtomic(o *op, x *ir.Atomic) {
	b.use(o.Src[:1], taint.Surplus)
	widened := b.widened(o)
	b.eachPlace(&o.executor.(*atomicOp).access, o, func(lane int, r *region, offset int) {
		expected := b.primed(o, lane)
		if expected == nil {
			for _, src := range o.Src[1:] {
				b.useLane(lane, b.regs[src].Taint.At(lane), taint.Partial)
			}
		} else {
			switch next := b.regs[o.Src[2]].Taint.At(lane); {
			case next == nil || next.From == expected.From && !next.Is(taint.Computed):
			case widened && taint.BytesOf(next.Bits)&b.changes(o, x, lane) != 0:
				b.useLane(lane, next, 0)
			default:
				b.useLane(lane, next, taint.Partial)
			}
			b.taints.swapped[lane] = expected.From // the loop goes on to compare it with the result
		}
		for done, m := 0, b.taintsIn(r); m != nil && done < x.Size; done += 8 {
			if old := m.Read(lane, offset+done, min(x.Size, 8)); expected == nil && !x.Exchanges && !widened {
				b.useLane(lane, &old, taint.Partial)
			}
			m.Write(lane, offset+done, min(x.Size, 8), nil)
		}
	})
}
