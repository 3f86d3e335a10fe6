package fuse

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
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

// gather is a group's addresses.
type gather struct {
	address          *operand
	aligned, offsets vector
}

var traces atomic.Uint32

func (b *Block) compile(at int, shape Shape, watched bool, m Machine) *Trace {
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
	const leastWork = 3
	if c.work >= leastWork {
		c.finish()
		c.code = c.Compile()
	}
	return c.Trace
}

func (c *compiler) finish() {
	for _, r := range slices.Sorted(maps.Keys(c.until)) {
		switch x := c.regs[r]; {
		case int(c.until[r]) < c.End:
		case x.varying:
			c.Outputs = append(c.Outputs, Port{r, int32(c.store(x)), true})
		default:
			c.Outputs = append(c.Outputs, Port{r, c.valueOf(x), false})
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
	c.Inputs = append(c.Inputs, Port{r, int32(at), true})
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
		c.Inputs = append(c.Inputs, Port{x.reg, x.value, false})
	}
	return x.value
}

// lanesOf returns no lanes for a value that is too steep.
func (c *compiler) lanesOf(x *operand) lanes {
	if x.lanes.lo != 0 {
		return x.lanes
	}
	wide := x.class == ir.ClassWide
	if k, ok := c.block.literal(x.reg); ok {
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
	c.work++
	c.write(o, 0, out)
	return true
}

func (c *compiler) load(o *ir.Op, t *ir.Transfer) bool {
	address := c.read(o.Src[0])
	index := c.join(o, t, address)
	if index < 0 {
		if index = c.newGroup(o, t, address); index < 0 {
			return false
		}
	}
	g, size := &c.Groups[index], int(t.Element.Size)
	skip := int32(int64(o.Offset) - g.first)
	c.Loads = append(c.Loads, Load{Op: c.End, Group: index})
	var words [4]vector
	if !g.flat {
		words = c.fetch(g, &c.gathers[index], t.Size(), skip)
		c.work += 1 + 2*bit(g.Gather)
	}
	for n, r := range o.Dst {
		out := &operand{class: c.block.classOf(r), varying: !g.flat, reg: noReg}
		switch {
		case g.flat:
			p := step{kind: peeks, d: c.newValue(affine.Value{}), x: int32(index), y: skip + int32(n*size), z: int32(n), op: o}
			c.state.peek(&p)
			c.steps, out.value = append(c.steps, p), p.d
		case size == 8:
			out.lanes = lanes{lo: words[2*n], hi: words[2*n+1]}
		case t.Size() == size && !t.Element.Signed:
			out.lanes = c.resize(word(words[0]), 32, false, max(int(t.Widths[n]), 32))
		default:
			out.lanes = c.resize(word(c.With(avx.RightU, uint8(n*size%4*8), words[n*size/4])), 8*size, t.Element.Signed, int(t.Widths[n]))
		}
		c.write(o, n, out)
	}
	return true
}

// join returns the group that a load has joined, or -1.
func (c *compiler) join(o *ir.Op, t *ir.Transfer, address *operand) int {
	const widest = 1 << 16
	size, offset := int64(t.Size()), int64(o.Offset)
	for i := range c.Groups {
		g := c.Groups[i]
		if c.gathers[i].address != address || g.Space != t.Space || (offset-g.first)%size != 0 || !g.flat && !g.Gather && g.align != uint64(size) {
			continue
		}
		g.Lo, g.Hi, g.align = min(g.Lo, offset), max(g.Hi, offset+size), max(g.align, uint64(size))
		if g.Hi-g.Lo <= widest && (g.Gather || c.state.reach(i, &g, o, c.machine)) {
			c.Groups[i] = g
			return i
		}
	}
	return -1
}

func (c *compiler) newGroup(o *ir.Op, t *ir.Transfer, address *operand) int {
	index, offset := len(c.Groups), int64(o.Offset)
	g := Group{
		Op: c.End, Space: t.Space, Address: -1, Advice: c.block.advice[c.End], Lo: offset, Hi: offset + int64(t.Size()), Gather: true,
		first: offset, align: uint64(t.Size()), wide: address.class == ir.ClassWide, args: c.NewArgs(gatherArgs),
	}
	if t.Space == syntax.Local {
		g.Advice = Private
	}
	if !address.varying {
		g.Address = c.valueOf(address)
		v := c.state.Values[g.Address]
		g.flat, g.pattern = v.Flat(), avx.InRow+avx.Pattern(bit(v.DX == 0))
		g.Gather = !c.state.reach(index, &g, o, c.machine)
		g.flat = g.flat && !g.Gather
	}
	found := gather{address: address}
	switch {
	case !g.Gather:
		c.steps = append(c.steps, step{kind: reaches, x: int32(index)})
	case g.Advice == Apart || c.lanesOf(address).lo == 0:
		return -1
	default:
		c.Gathers = true
		c.locate(&g, &found)
	}
	c.Groups, c.gathers = append(c.Groups, g), append(c.gathers, found)
	return index
}

// locate checks a gather's bounds. It brings the lanes that are not running within them, so that they can load too.
func (c *compiler) locate(g *Group, found *gather) {
	address, base := c.exact(c.lanesOf(found.address)), lanes{lo: c.Splat(g.args+argBase, 0), hi: c.Splat(g.args+argBase, 1)}
	offsets := c.add(address, c.neg(base))
	if !g.wide || g.Space == syntax.Shared {
		offsets = c.sub(word(address.lo), word(base.lo))
	}
	found.aligned, found.offsets = c.Do(avx.Add, address.lo, c.Word(uint32(g.first))), c.Do(avx.MinU, offsets.lo, c.Splat(g.args+argLimit, 0))
	inside := c.Do(avx.Equal, offsets.lo, found.offsets)
	if offsets.hi != 0 {
		inside = c.Do(avx.And, inside, c.is(offsets.hi, 0))
	}
	c.Require(inside)
	switch {
	case g.Advice == Private:
		found.offsets = c.Do(avx.Add, found.offsets, c.Load(g.args+argStacks))
	case c.Watched:
		g.Offsets = c.NewArgs(1)
		c.Store(g.Offsets, found.offsets)
	}
}

func (c *compiler) fetch(g *Group, found *gather, size int, skip int32) [4]vector {
	f := avx.Fetch{Pattern: g.pattern, Size: size, Memory: g.args + argMemory, Skip: skip, Ahead: g.Space <= ir.Device}
	if !g.Gather {
		return c.Fetch(f)
	}
	if size > 1 {
		c.Require(c.is(c.and(c.LowBits(found.aligned, bits.Len(uint(size-1))), uint32(size-1)), 0))
	}
	if f.Pattern, f.Offsets = avx.Gathered, found.offsets; g.Advice == Paged { // no lane, running or not, may cross a page
		f.Pattern, f.Skip, f.Offsets = avx.Paged, 0, c.and(c.Do(avx.Add, f.Offsets, c.Do(avx.Add, c.Splat(g.args+argLead, 0), c.Word(uint32(skip)))), -uint32(size))
	}
	return c.Fetch(f)
}
