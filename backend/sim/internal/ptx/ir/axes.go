package ir

import (
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/affine"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"
)

// Axes is how a kernel depends on the way that its grid is cut into blocks.
type Axes struct {
	// Free says that it uses tid and ctaid along an axis only in tid + ctaid*ntid, and that the threads of a block share
	// nothing. It then computes the same if ctaid is 0 and tid is that sum, whichever threads run together.
	Free [3]bool
	// Assumes is the number that it has in the place of ntid, if any.
	Assumes [3]uint64
	// UsesWarps says that it matters which threads make a warp.
	UsesWarps bool
	// SplitsIndex says that it takes some index apart into a warp and a lane.
	SplitsIndex bool
}

// coordinate is what a register has of a thread's coordinates along one axis. The zero value is nothing.
type coordinate struct {
	axis  int16
	parts parts
}

type parts uint8

const (
	partThread parts = 1 << iota // tid
	partOrigin                   // ctaid*ntid
	partOther                    // something else is added, so the sum may have wrapped
	partBlock                    // ctaid, alone
	partSize                     // ntid, alone
)

func (t coordinate) open() bool { return t.parts&(partThread|partOrigin|partBlock) != 0 }

type axesFinder struct {
	*Axes
	fn          *Function
	coordinates []coordinate
	read        []bool // so far; a read may be laid out before its write
}

// noteAxes works on virtual registers.
func (fn *Function) noteAxes(defs []int32) {
	f := axesFinder{&fn.Axes, fn, make([]coordinate, len(fn.Classes)), make([]bool, len(fn.Classes))}
	alone := len(fn.shared) == 0 && !fn.reservedShared
	f.Free = [3]bool{alone, alone, alone}
	fn.eachOp(func(o *Op) {
		if !f.isSolitary(o) {
			f.Free = [3]bool{}
		}
		if f.Free == [3]bool{} {
			return
		}
		switch t := f.follow(o); {
		case t.parts == 0:
		case defs[o.Dst[0]] == 1 && !f.read[o.Dst[0]]:
			f.coordinates[o.Dst[0]] = t
		default:
			f.pin(t)
		}
	})
}

// isSolitary reports whether an op does the same in any block. An atomic that gives a result may pass on order, which depends on the block.
func (f *axesFinder) isSolitary(o *Op) bool {
	ok := true
	for _, r := range o.Src {
		if r >= 0 {
			f.read[r] = true
			continue
		}
		kind := f.fn.Constants[^r].Special.Kind
		inWarp := kind == LaneID || kind == LaneMask
		f.UsesWarps, f.SplitsIndex, ok = f.UsesWarps || inWarp, f.SplitsIndex || kind == LaneID || kind == WarpID, ok && (kind <= GridSize || inWarp)
	}
	switch x := o.Inst.(type) {
	case *Arith:
		f.SplitsIndex = f.SplitsIndex || f.splitsWarps(o, x)
	case *Transfer:
		return ok && !x.Strong && !x.Async && x.Space != syntax.Shared
	case *Atomic:
		return ok && len(o.Dst) == 0 && x.Scope == DeviceScope && x.Space != syntax.Shared && o.Widening == NotWidened
	case *Warp:
		f.UsesWarps = true
	case Simple:
		return ok && (x == Move || x >= Jump && x <= Trap)
	case Sample, *Surface, ImageQuery:
	default:
		return false
	}
	return ok
}

func (f *axesFinder) literal(r Reg) uint64 {
	if r >= 0 {
		return 0
	}
	c := f.fn.Constants[^r]
	return c.Bits * bit(c == Constant{Width: c.Width, Bits: c.Bits})
}

func (f *axesFinder) splitsWarps(o *Op, x *Arith) bool {
	switch x.Rule.Operation {
	case affine.And:
		return f.literal(o.Src[1]) == warpSize-1
	case affine.Shr:
		return 1<<f.literal(o.Src[1]) == warpSize
	case affine.Div, affine.Rem:
		return f.literal(o.Src[1]) == warpSize
	default:
		return false
	}
}

func (f *axesFinder) of(r Reg) coordinate {
	if r >= 0 {
		return f.coordinates[r]
	}
	if x := f.fn.Constants[^r].Special; x.Kind >= ThreadID && x.Kind <= BlockID {
		return coordinate{x.N, [...]parts{ThreadID: partThread, BlockSize: partSize, BlockID: partBlock}[x.Kind]}
	}
	return coordinate{}
}

// pin is for a coordinate that is used in some other way.
func (f *axesFinder) pin(t coordinate) coordinate {
	if t.open() {
		f.Free[t.axis] = false
	}
	return coordinate{}
}

// follow returns the coordinate of an op's result.
func (f *axesFinder) follow(o *Op) coordinate {
	if o.Inst == Move {
		return f.of(o.Src[0])
	}
	if x, ok := o.Inst.(*Arith); ok {
		switch first := f.of(o.Src[0]); x.Rule.Operation {
		case affine.Convert:
			if !x.Rule.Widens || first.parts&partOther == 0 {
				return first
			}
		case affine.Add:
			return f.sum(first, f.of(o.Src[1]))
		case affine.Mul:
			return f.product(first, f.of(o.Src[1]), f.literal(o.Src[1]))
		case affine.Mad:
			return f.sum(f.product(first, f.of(o.Src[1]), f.literal(o.Src[1])), f.of(o.Src[2]))
		case affine.Shl:
			if by := f.literal(o.Src[1]); by > 0 && by < 32 {
				return f.product(first, coordinate{}, 1<<by)
			}
		case affine.And:
			if first == (coordinate{0, partThread}) && f.splitsWarps(o, x) {
				f.UsesWarps = true
				return coordinate{}
			}
		default:
		}
	}
	for _, r := range o.Src {
		f.pin(f.of(r))
	}
	return coordinate{}
}

// product takes the value of y if that is a literal, and else 0.
func (f *axesFinder) product(x, y coordinate, literal uint64) coordinate {
	switch {
	case x.axis == y.axis && x.parts|y.parts == partBlock|partSize:
	case x.parts == partBlock && literal != 0 && (f.Assumes[x.axis] == 0 || f.Assumes[x.axis] == literal):
		f.Assumes[x.axis] = literal
	default:
		f.pin(x)
		return f.pin(y)
	}
	return coordinate{x.axis, partOrigin}
}

func (f *axesFinder) sum(x, y coordinate) coordinate {
	if !x.open() {
		x, y = y, x
	}
	switch {
	case !x.open():
		return coordinate{}
	case x.parts == partBlock:
	case !y.open():
		return coordinate{x.axis, x.parts | partOther}
	case x.axis == y.axis && (x.parts^y.parts)&^partOther == partThread|partOrigin:
		return coordinate{}
	}
	f.pin(x)
	return f.pin(y)
}
