// Package fuse turns a run of arithmetic and loads into one loop of machine code, whose values stay in the processor's registers.
//
// A [Trace] is made for what its inputs were when it became hot: each is affine or varying. What is affine is still
// computed once for the block, before the loop. A trace changes nothing until it has succeeded, so whenever it meets
// something unusual, such as an address out of bounds, the interpreter can run the same instructions instead.
package fuse

import (
	"sync/atomic"
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/avx"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/scalar"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Trace stands for some ops of a basic block.
type Trace struct {
	// End is the op after its last, and Next the one at which another trace may start.
	End, Next int
	ID        uint32
	Watched   bool // it keeps the offsets of its gathers
	Inputs    []Port
	Outputs   []Port
	Loads     []Load
	Groups    []Group
	Gathers   bool // some group needs Aim
	Certain   bool // once it is prepared, its results will stand

	code    *avx.Code // nil if the interpreter is as quick
	younger atomic.Pointer[Trace]
	values  int
	steps   []step
	feeds   []feed
}

// Port is a register that a trace reads or writes. If it is varying, At is the argument that
// points to its lanes. Otherwise it is an index in State.Values.
type Port struct {
	Reg     ir.Reg
	At      int32
	Varying bool
	Class   ir.Class
	Slot    uint16 // how many varying outputs of that class come before it
}

// Load is one of a trace's loads.
type Load struct {
	Op, Group int
	Skip      int32 // from the group's lowest byte
	Leads     bool  // it is the group's first
}

// Group is loads whose addresses differ by constants, so that one check of bounds serves all.
type Group struct {
	Op      int // the first
	Space   syntax.Space
	Address int32 // in State.Values, or -1 if it is varying
	Advice  Advice
	// Lo and Hi are what the loads add to an address to reach their lowest byte, and the one after their highest.
	Lo, Hi int64
	// Gather says that the code checks each lane, and leaves the offset of its lowest byte where Offsets points.
	Gather  bool
	Offsets avx.Arg
	// Runs is the bytes that a lane reads, from its lowest.
	Runs []Run

	line    int32
	first   int64 // what the first load adds
	align   uint64
	wide    bool
	pattern avx.Pattern
	step    int64 // from lane to lane, if it is Stepped
	flat    bool
	args    avx.Arg
}

// Run is some bytes that follow each other.
type Run struct{ Skip, Size int }

// The arguments of a gather. Other groups have as many.
const (
	argMemory = iota
	argBase
	argLimit
	argStacks // points to the offset of each lane's stack
	gatherArgs
)

// Shape is a block's threads, and which of them run.
type Shape struct {
	Extent affine.Block
	// The bounds of the columns and rows in the groups of eight that have a running lane.
	X0, X1, Y0, Y1 int64
	// Gaps says that the running lanes are no rectangle, so that the interpreter must gather what they load.
	Gaps bool
}

// Cover describes the lanes from first to last, given each one's column and row. With planes, the block has several.
func (s *Shape) Cover(extent affine.Block, planes bool, xs, ys []uint32, first, last int) {
	s.Extent, s.X0, s.X1, s.Y0, s.Y1 = extent, 0, extent.MaxX, int64(ys[first]), int64(ys[last])
	if planes {
		s.Y0, s.Y1 = 0, extent.MaxY
	} else if s.Y0 == s.Y1 {
		s.X0, s.X1 = int64(xs[first]&^(avx.Lanes-1)), int64(xs[last]|(avx.Lanes-1))
	}
}

// Machine is the block that runs a trace.
type Machine interface {
	// Register returns a register's value, unless it is varying.
	Register(r ir.Reg) (v affine.Value, varying bool)
	// Reach returns n bytes that all threads can read at an address, or nil.
	Reach(group int, in syntax.Space, line int32, addr, n uint64) unsafe.Pointer
}

// State is one worker's room for running traces.
type State struct {
	Shape
	Values []affine.Value
	Frame  avx.Frame
	memory [MaxGroups]unsafe.Pointer // by group, where its first load reads, if it is flat
}

// Idle reports whether the trace only says to interpret its ops.
func (t *Trace) Idle() bool { return t.code == nil }

// Fit makes room for a trace.
func (s *State) Fit(t *Trace) {
	if len(s.Values) < t.values {
		s.Values = make([]affine.Value, 2*t.values)
	}
	if t.code != nil {
		s.Frame.Fit(t.code)
	}
}

// step is what is done once for the block. Its operands are in State.Values.
type step struct {
	kind       stepKind
	d, x, y, z int32
	arith      *ir.Arith
	op         *ir.Op
	w          int32
}

type stepKind uint8

const (
	computes stepKind = iota
	adds
	addsWords
	reaches // the group x
	peeks   // at y bytes from the first load of the group x, for the element z of its op
)

// feed makes arguments of an affine value.
type feed struct {
	value int32
	at    avx.Arg
	slope slope
	wide  bool
}

// slope is which of a lane's column and row a value may depend on.
type slope uint8

func slopeOf(v *affine.Value) slope { return slope(bit(v.DX != 0) | bit(v.DY != 0)<<1) }

// gentle reports whether the steps of a value, summed over any block, fit in a signed word.
func gentle(v *affine.Value) bool {
	const most = 1 << 20
	return (v.DX+most)|(v.DY+most) < 2*most
}

// Prepare does what is done once for the block, given the inputs. It reports whether the values are of the kinds that the code is for.
func (t *Trace) Prepare(s *State, m Machine) bool {
	values := s.Values
	for i := range t.steps {
		switch p := &t.steps[i]; p.kind {
		case adds:
			values[p.d] = values[p.x].Plus(values[p.y])
		case addsWords:
			values[p.d] = values[p.x].Plus(values[p.y]).Word()
		case computes:
			if !s.compute(p) {
				return false
			}
		case reaches:
			if !s.reach(int(p.x), &t.Groups[p.x], m) {
				return false
			}
		case peeks:
			s.peek(p)
		}
	}
	for _, f := range t.feeds {
		v := &values[f.value]
		if slopeOf(v)&^f.slope != 0 || f.wide && !gentle(v) {
			return false
		}
		if s.Frame[f.at] = v.Base; f.slope != 0 {
			s.Frame[f.at+1] = v.DY<<32 | v.DX&ones
		}
	}
	return true
}

func (s *State) peek(p *step) {
	t := p.op.Inst.(*ir.Transfer)
	s.Values[p.d] = affine.Value{Base: scalar.Element(t.Element).Peek(unsafe.Add(s.memory[p.x], p.y)) & ir.WidthMask(int(t.Widths[p.z]))}
}

// compute reports whether some arithmetic has an affine result.
func (s *State) compute(p *step) (ok bool) {
	a, d, x, y, z, w := p.arith, &s.Values[p.d], &s.Values[p.x], &s.Values[p.y], &s.Values[p.z], &s.Values[p.w]
	switch {
	case x.DX|x.DY|y.DX|y.DY|z.DX|z.DY|w.DX|w.DY == 0:
		d.DX, d.DY = 0, 0
		d.Base, _ = a.Eval(x.Base, y.Base, z.Base, w.Base)
	case a.Selects && z.Base == 0:
		*d = *y
	case a.Selects:
		*d = *x
	case a.Rule.Operation == affine.Compare:
		var step affine.Step
		if !a.Rule.Compare(&step, s.Extent, true, x, y) {
			return false
		}
		d.DX, d.DY = 0, 0
		d.Base, ok = step.Uniform()
		return ok
	default:
		return a.Rule.Apply(&s.Extent, d, x, y, z)
	}
	return true
}

// reach checks the bounds of a group whose addresses are affine.
func (s *State) reach(index int, g *Group, m Machine) bool {
	v := &s.Values[g.Address]
	dx, dy := int64(v.DX), int64(v.DY)
	if g.pattern == avx.Stepped && dx != g.step || g.flat && dy != 0 || !g.flat && !s.inRows(v) || (v.Base+uint64(g.first)|v.DX|v.DY)&(g.align-1) != 0 {
		return false
	}
	lo, hi := min(dx*s.X0, dx*s.X1)+min(dy*s.Y0, dy*s.Y1)+g.Lo, max(dx*s.X0, dx*s.X1)+max(dy*s.Y0, dy*s.Y1)+g.Hi
	addr := v.Base + uint64(lo)
	if !g.wide {
		addr &= ones
	}
	p := m.Reach(index, g.Space, g.line, addr, uint64(hi-lo))
	switch {
	case p == nil:
		return false
	case g.flat:
		s.memory[index] = unsafe.Add(p, g.first-lo)
	case s.Frame != nil:
		args, onward := s.Frame[g.args:][:gatherArgs], dx*(s.Extent.MaxX+1) // the next tile mostly reads on from there
		if onward == dy {
			onward *= s.Extent.MaxY + 1
		}
		args[0], args[avx.Pitch], args[avx.Stride], args[avx.Onward] = uint64(uintptr(p))+uint64(g.first-lo), v.DY, v.DX, uint64(onward)
	}
	return true
}

// inRows reports whether each eight lanes are in one row, and lanes and rows not too far apart to compute with.
func (s *State) inRows(v *affine.Value) bool {
	const farthest = 1 << 30
	return (s.Extent.MaxX+1)%avx.Lanes == 0 && (v.DX+farthest)|(v.DY+farthest) < 2*farthest
}

// Window is the memory that a gather may read.
type Window struct {
	Base, Size uint64
	Data       unsafe.Pointer
	// Stacks has, for a group with the advice Private, where each lane's memory starts.
	Stacks []uint32
}

// Aim gives a gather its memory, and reports whether the code can use that.
func (s *State) Aim(g *Group, w *Window) bool {
	base, limit := w.Base-uint64(g.Lo), w.Size-uint64(g.Hi-g.Lo)
	if w.Size < uint64(g.Hi-g.Lo) {
		return false
	}
	args := s.Frame[g.args:][:gatherArgs]
	args[argBase], args[argLimit] = base, limit
	args[argMemory], args[argStacks] = uint64(uintptr(w.Data))+uint64(g.first-g.Lo), uint64(uintptr(unsafe.Pointer(unsafe.SliceData(w.Stacks))))
	return true
}

// Run runs the loop, and reports whether it met nothing unusual.
func (t *Trace) Run(s *State, active, xs, ys []uint32, first, last int) bool {
	f := s.Frame
	f[avx.First], f[avx.End] = uint64(first&^(avx.Lanes-1)), uint64(last|(avx.Lanes-1)+1)
	f.Point(avx.Active, unsafe.Pointer(&active[0]))
	f.Point(avx.Xs, unsafe.Pointer(&xs[0]))
	f.Point(avx.Ys, unsafe.Pointer(&ys[0]))
	return t.code.Run(f)
}
