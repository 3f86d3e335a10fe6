package fuse

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
)

// The limits of a trace. Its loop should fit the processor's cache of instructions.
const (
	MaxGroups        = 32
	maxOps, maxLoads = 384, 64
)

// operand is what a register holds at some point of a trace.
type operand struct {
	class   ir.Class
	varying bool
	value   int32 // in State.Values; -1 for an input that no step has needed yet
	lanes   lanes // none until some vector code needs them
	reg     ir.Reg
}

// compiler makes a trace, by running its steps on the block that has asked for it.
type compiler struct {
	builder
	*Trace
	block   *Block
	machine Machine
	state   State
	regs    map[ir.Reg]*operand
	until   map[ir.Reg]int32 // for those that it has written, the last op that reads them
	gathers []gather         // by group
	work    int              // the loops over lanes that it saves
}

var traces atomic.Uint32

func (b *Block) compile(at int, shape Shape, watched bool, m Machine) (_ *Trace, leastWarps int32) {
	c := &compiler{
		builder: builder{avx.NewGraph()}, Trace: &Trace{ID: traces.Add(1), Watched: watched}, block: b, machine: m,
		state: State{Shape: shape}, regs: make(map[ir.Reg]*operand), until: make(map[ir.Reg]int32),
	}
	full := false
	for c.End = at; b.fusable(c.End); c.End++ {
		if full = c.End-at == maxOps || len(c.Loads) == maxLoads || len(c.Groups) == MaxGroups; full || !c.take(&b.ops[c.End]) {
			break
		}
	}
	c.Next, c.values = b.entryFrom(c.End+bit(!full)), len(c.state.Values)
	// To start a trace costs about as much as some dispatches, which a short one must make up for in its loop.
	const leastWork, ampleWork, warpsPerDispatch = 3, 6, 4
	if c.work >= leastWork {
		c.finish()
		c.code, c.Certain = c.Compile(), !c.MayFail() && (!watched || len(c.Loads) == 0)
		leastWarps = int32(max(ampleWork-c.work, 0) * warpsPerDispatch)
	}
	return c.Trace, leastWarps
}

func (c *compiler) finish() {
	var slots [ir.ClassCount]uint16
	for _, r := range slices.Sorted(maps.Keys(c.until)) {
		switch x := c.regs[r]; {
		case int(c.until[r]) < c.End:
		case x.varying:
			c.Outputs = append(c.Outputs, Port{r, int32(c.store(x)), true, x.class, slots[x.class]})
			slots[x.class]++
		default:
			c.Outputs = append(c.Outputs, Port{Reg: r, At: c.valueOf(x)})
		}
	}
	for i := range c.Loads {
		l := &c.Loads[i]
		g, o := &c.Groups[l.Group], &c.block.ops[l.Op]
		l.Skip, l.Leads = int32(int64(o.Offset)-g.Lo), l.Op == g.Op
		for n, size := 0, int(o.Inst.(*ir.Transfer).Element.Size); n < len(o.Dst); n++ {
			if o.Unread>>n&1 == 0 {
				g.Runs = append(g.Runs, Run{int(l.Skip) + n*size, size})
			}
		}
	}
	for i := range c.Groups {
		c.Groups[i].Runs = joined(c.Groups[i].Runs)
	}
	c.values = len(c.state.Values)
}

func joined(runs []Run) (out []Run) {
	const longest = 64
	slices.SortFunc(runs, func(a, b Run) int { return cmp.Compare(a.Skip, b.Skip) })
	for _, r := range runs {
		if n := len(out) - 1; n >= 0 && r.Skip <= out[n].Skip+out[n].Size && r.Skip+r.Size-out[n].Skip <= longest {
			out[n].Size = max(out[n].Size, r.Skip+r.Size-out[n].Skip)
		} else {
			out = append(out, r)
		}
	}
	return out
}

func (c *compiler) store(x *operand) avx.Arg {
	at, v := c.NewArgs(1), c.exact(x.lanes)
	switch x.class {
	case ir.ClassPred:
		c.StoreBits(at, v.lo)
	case ir.ClassWord:
		c.Store(at, v.lo)
	default:
		for half, h := range c.Join(v.lo, v.hi) {
			c.StoreHalf(at, half, h)
		}
	}
	return at
}

func (c *compiler) read(r ir.Reg) *operand {
	x := c.regs[r]
	if x != nil {
		return x
	}
	x = &operand{class: c.block.classOf(r), value: -1, reg: r}
	c.regs[r] = x
	if _, x.varying = c.machine.Register(r); !x.varying {
		return x
	}
	at := c.NewArgs(1)
	c.Inputs = append(c.Inputs, Port{Reg: r, At: int32(at), Varying: true})
	switch x.class {
	case ir.ClassPred:
		x.lanes.lo = c.LoadBits(at)
	case ir.ClassWord:
		x.lanes.lo = c.Load(at)
	default:
		x.lanes.lo, x.lanes.hi = c.Split([2]vector{c.LoadHalf(at, 0), c.LoadHalf(at, 1)})
	}
	return x
}

func (c *compiler) write(o *ir.Op, n int, x *operand) {
	c.regs[o.Dst[n]], c.until[o.Dst[n]] = x, c.block.lastRead[c.End][n]
}

func (c *compiler) newValue(v affine.Value) int32 {
	c.state.Values = append(c.state.Values, v)
	return int32(len(c.state.Values) - 1)
}

// valueOf is for an operand that is not varying.
func (c *compiler) valueOf(x *operand) int32 {
	if x.value < 0 {
		v, _ := c.machine.Register(x.reg)
		x.value = c.newValue(v)
		c.Inputs = append(c.Inputs, Port{Reg: x.reg, At: x.value})
	}
	return x.value
}

// lanesOf returns no lanes for a value that is too steep.
func (c *compiler) lanesOf(x *operand) lanes {
	if x.lanes.lo != 0 {
		return x.lanes
	}
	wide := x.class == ir.ClassWide
	if k, ok := c.block.fn.Literal(x.reg); ok {
		x.lanes = c.wide(k)
	} else {
		f := feed{value: c.valueOf(x), at: c.NewArgs(2), wide: wide}
		v := &c.state.Values[f.value]
		if wide && !gentle(v) {
			return lanes{}
		}
		f.slope = slopeOf(v)
		c.feeds, x.lanes = append(c.feeds, f), c.ramp(f)
	}
	if !wide {
		x.lanes.hi = 0
	}
	if x.class == ir.ClassPred {
		x.lanes = c.neg(x.lanes)
	}
	return x.lanes
}

func (c *compiler) ramp(f feed) lanes {
	base, rise := lanes{lo: c.Splat(f.at, 0), hi: c.Splat(f.at, 1)}, c.Word(0)
	for axis, places := range [...]avx.Arg{avx.Xs, avx.Ys} {
		if f.slope>>axis&1 != 0 {
			rise = c.Do(avx.Add, c.Do(avx.Mul, c.Load(places), c.Splat(f.at+1, axis)), rise)
		}
	}
	switch {
	case f.slope == 0:
		return base
	case f.wide:
		return c.add(c.widen(rise, true), base)
	}
	return word(c.Do(avx.Add, base.lo, rise))
}

// take adds an op to the trace, and reports whether it could.
func (c *compiler) take(o *ir.Op) bool {
	switch x := o.Inst.(type) {
	case *ir.Arith:
		return c.arith(o, x)
	case *ir.Transfer:
		return c.load(o, x)
	}
	x := c.read(o.Src[0])
	c.work += bit(x.varying)
	c.write(o, 0, x)
	return true
}

const noReg = -1

// dear is the instructions whose loops in the interpreter are slow, or gain most by leaving out idle lanes.
var dear = []string{"div", "rem", "popc", "clz", "brev", "prmt"}

func (c *compiler) arith(o *ir.Op, a *ir.Arith) bool {
	sources, varying := make([]*operand, len(o.Src)), false
	for i, r := range o.Src {
		sources[i] = c.read(r)
		varying = varying || sources[i].varying
	}
	out := &operand{class: c.block.classOf(o.Dst[0]), reg: noReg}
	if !varying {
		at := func(i int) int32 { return c.valueOf(sources[i*bit(i < len(sources))]) }
		p := step{x: at(0), y: at(1), z: at(2), w: at(3), d: c.newValue(affine.Value{}), arith: a}
		if a.Rule.Operation == affine.Add {
			p.kind = adds + stepKind(bit(a.Rule.Narrow))
		}
		if out.value = p.d; c.state.compute(&p) {
			c.steps = append(c.steps, p)
			c.write(o, 0, out)
			return true
		}
	}
	in := make([]lanes, len(sources))
	for i, x := range sources {
		if in[i] = c.lanesOf(x); in[i].lo == 0 {
			return false
		}
	}
	if out.varying, out.lanes = true, c.instruction(a, in); out.lanes.lo == 0 {
		return false
	}
	c.work += 1 + 4*bit(slices.Contains(dear, a.Opcode))
	c.write(o, 0, out)
	return true
}
