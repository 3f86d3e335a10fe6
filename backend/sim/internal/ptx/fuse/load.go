package fuse

import (
	"math/bits"
	"slices"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// gather is a group's addresses, and what it has fetched.
type gather struct {
	address          *operand
	aligned, offsets vector
	records          []record
}

// record is some bytes at each lane's address plus an offset. To fetch one costs much the same whatever its size,
// so the fields of a struct are fetched together.
type record struct {
	offset, size int64
	words        [4]vector
}

func (r *record) holds(o *ir.Op) bool {
	t, at := o.Inst.(*ir.Transfer), int64(o.Offset)-r.offset
	return at >= 0 && at+int64(t.Size()) <= r.size && at%min(int64(t.Element.Size), 4) == 0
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
	c.Loads = append(c.Loads, Load{Op: c.End, Group: index})
	var from *record
	if !g.flat {
		from = c.fetch(index, o)
		c.work += 1 + 2*bit(g.Gather || c.state.Gaps || g.pattern == avx.Strided || g.step > int64(t.Size()))
	}
	for n, r := range o.Dst {
		out := &operand{class: c.block.classOf(r), varying: !g.flat, reg: noReg}
		if g.flat {
			p := step{kind: peeks, d: c.newValue(affine.Value{}), x: int32(index), y: int32(int64(o.Offset)-g.first) + int32(n*size), z: int32(n), op: o}
			c.state.peek(&p)
			c.steps, out.value = append(c.steps, p), p.d
		} else if at := int(int64(o.Offset)-from.offset) + n*size; size == 8 {
			out.lanes = lanes{lo: from.words[at/4], hi: from.words[at/4+1]}
		} else if int(from.size) == size && !t.Element.Signed {
			out.lanes = c.resize(word(from.words[0]), 32, false, max(int(t.Widths[n]), 32))
		} else {
			out.lanes = c.resize(word(c.With(avx.RightU, uint8(at%4*8), from.words[at/4])), 8*size, t.Element.Signed, int(t.Widths[n]))
		}
		c.write(o, n, out)
	}
	return true
}

// join returns the group that a load has joined, or -1.
func (c *compiler) join(o *ir.Op, t *ir.Transfer, address *operand) int {
	size, offset := int64(t.Size()), int64(o.Offset)
	for i, g := range c.Groups {
		if c.gathers[i].address == address && g.Space == t.Space && (offset-g.first)%size == 0 && c.stretch(i, offset, size, uint64(size)) {
			return i
		}
	}
	return -1
}

// stretch makes a group's check of bounds cover some more bytes, and reports whether it could.
func (c *compiler) stretch(index int, offset, size int64, align uint64) bool {
	const widest = 1 << 16
	g := c.Groups[index]
	g.Lo, g.Hi, g.align = min(g.Lo, offset), max(g.Hi, offset+size), max(g.align, align)
	if g.Hi-g.Lo > widest || !g.Gather && !c.state.reach(index, &g, c.machine) {
		return false
	}
	c.Groups[index] = g
	return true
}

func (c *compiler) newGroup(o *ir.Op, t *ir.Transfer, address *operand) int {
	// Steps up to this are those of types, and so the same in every launch.
	const longestStep = 128
	index, offset := len(c.Groups), int64(o.Offset)
	g := Group{
		Op: c.End, Space: t.Space, Address: -1, Advice: c.block.advice[c.End], Lo: offset, Hi: offset + int64(t.Size()), Gather: true,
		line: o.Line, first: offset, align: uint64(t.Size()), wide: address.class == ir.ClassWide, args: c.NewArgs(gatherArgs),
	}
	if t.Space == syntax.Local {
		g.Advice = Private
	}
	if !address.varying {
		g.Address = c.valueOf(address)
		v := c.state.Values[g.Address]
		if g.flat, g.pattern = v.Flat(), avx.Strided; v.DX+longestStep <= 2*longestStep {
			g.pattern, g.step = avx.Stepped, int64(v.DX)
		}
		if g.Gather = !c.state.reach(index, &g, c.machine); g.Gather {
			g.flat, g.pattern = false, avx.Gathered
		}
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

// fetch returns a record that holds what a load reads.
func (c *compiler) fetch(index int, o *ir.Op) *record {
	g, found, size := &c.Groups[index], &c.gathers[index], o.Inst.(*ir.Transfer).Size()
	if g.Gather && size > 1 {
		c.Require(c.is(c.and(c.LowBits(found.aligned, bits.Len(uint(size-1))), uint32(size-1)), 0))
	}
	for i := range found.records {
		if r := &found.records[i]; r.holds(o) {
			return r
		}
	}
	r := record{offset: int64(o.Offset), size: int64(size)}
	if g.pattern != avx.Stepped || g.step != 0 && g.step != r.size {
		if wider := c.widest(o, g.Gather); wider.holds(o) && c.stretch(index, wider.offset, wider.size, 1) {
			r = wider
		}
	}
	r.words = c.Fetch(avx.Fetch{
		Pattern: g.pattern, Size: int(r.size), Step: int(g.step), Memory: g.args + argMemory, Offsets: found.offsets,
		Skip: int32(r.offset - g.first), Ahead: g.Space <= ir.Device,
	})
	found.records = append(found.records, r)
	return &found.records[len(found.records)-1]
}

// widest returns a record for a load and for the next ones near its address. If it is to be exact, it ends within what they read.
func (c *compiler) widest(o *ir.Op, exact bool) record {
	const ahead = 64
	var near []record
	for i := c.End; i < c.End+ahead && c.block.fusable(i); i++ {
		next := &c.block.ops[i]
		if t, ok := next.Inst.(*ir.Transfer); ok && next.Src[0] == o.Src[0] && t.Space == o.Inst.(*ir.Transfer).Space {
			near = append(near, record{offset: int64(next.Offset), size: int64(t.Size())})
		}
		if slices.Contains(next.Dst, o.Src[0]) {
			break
		}
	}
	lo, hi := near[0].offset, near[0].offset+near[0].size
	for _, r := range near {
		if from, to := min(lo, r.offset), max(hi, r.offset+r.size); to-from <= ir.MaxAccess {
			lo, hi = from, to
		}
	}
	if exact {
		return record{offset: lo, size: 1 << (bits.Len64(uint64(hi-lo)) - 1)}
	}
	return record{offset: lo, size: 1 << bits.Len64(uint64(hi-lo-1))}
}
