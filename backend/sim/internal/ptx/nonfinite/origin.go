package nonfinite

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/effect"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/matrix"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/softfloat"
)

// origin is where a value that is not finite was made.
type origin struct {
	op *ir.Op
	at effect.Location
	// order counts a block's origins.
	order int
	// how has a verb for the operands, such as "div.rn.f32 of %s".
	how      string
	operands []float64
	result   float64
	wide     bool // the operands need more digits than a float32 has
	// fromInfinity says that it is a NaN, and that an operand was infinite.
	fromInfinity bool
	// least is a magnitude that the marked value would have at least, had nothing overflowed, or 0.
	least float64
}

func finite(x float64) bool { return x-x == 0 }

func allFinite(values []float64) bool {
	return !slices.ContainsFunc(values, func(x float64) bool { return !finite(x) })
}

// isNew reports whether a result is an infinity where no operand is one, or a NaN where none is.
func isNew(result float64, operands []float64) bool {
	return !finite(result) && (allFinite(operands) || math.IsNaN(result) && !slices.ContainsFunc(operands, math.IsNaN))
}

func (t *Tracker) origin(o *ir.Op, lane int, how string, result float64, operands []float64) *origin {
	t.origins++
	return &origin{op: o, at: t.threads.Locate(o, lane), order: t.origins, how: how, operands: slices.Clone(operands), result: result, fromInfinity: !allFinite(operands)}
}

func (x *origin) String() string {
	var texts []string
	for _, v := range x.operands {
		size := 32
		if x.wide || float64(float32(v)) != v {
			size = 64
		}
		texts = append(texts, strconv.FormatFloat(v, 'g', -1, size))
	}
	list := texts[len(texts)-1]
	if len(texts) > 1 {
		list = strings.Join(texts[:len(texts)-1], ", ") + " and " + list
	}
	return fmt.Sprintf(x.how+" gives %v", list, x.result)
}

// report does nothing for no origin. exit is where the value leaves its thread, or nil if that is where it is made.
func (t *Tracker) report(x *origin, exit *ir.Op) {
	if x == nil || t.told[x.op] {
		return
	}
	t.told[x.op] = true
	if exit == nil {
		t.launch.report(x, nil)
		return
	}
	at := t.threads.Locate(exit, 0)
	t.launch.report(x, &at)
}

func (l *Launch) report(x *origin, exit *effect.Location) {
	if _, known := l.reported.LoadOrStore(x.op, true); known {
		return
	}
	f, what := effect.Fault{Cause: effect.NotFinite, Verb: "made", At: &x.at, Exit: exit}, "an infinity is made from finite values"
	if x.fromInfinity {
		f.Cause, what = effect.NaNOfInfinity, "a NaN is made from an infinity"
	} else if math.IsNaN(x.result) {
		what = "a NaN is made from finite values"
	}
	f.What = effect.Textf("%s: %v", what, x)
	l.Report(f)
}

// layout is how a type holds its floats.
type layout struct {
	format      softfloat.Format // zero for an integer
	bits, count int
}

func layoutOf(t alu.Type) layout {
	switch t {
	case alu.F16, alu.F16x2:
		return layout{softfloat.F16, 16, t.Bits() / 16}
	case alu.BF16, alu.BF16x2:
		return layout{softfloat.BF16, 16, t.Bits() / 16}
	case alu.F32, alu.TF32:
		return layout{softfloat.F32, 32, 1}
	case alu.F64:
		return layout{softfloat.F64, 64, 1}
	case alu.E4M3x2:
		return layout{softfloat.E4M3, 8, 2}
	case alu.E5M2x2:
		return layout{softfloat.E5M2, 8, 2}
	}
	return layout{0, t.Bits(), 1}
}

// value returns the nth element of a register, or its only one.
func value(t alu.Type, raw uint64, n int) float64 {
	l := layoutOf(t)
	switch raw = raw >> (n % l.count * l.bits) & ir.WidthMask(l.bits); {
	case l.format == softfloat.F32:
		return float64(math.Float32frombits(uint32(raw)))
	case l.format != 0:
		return l.format.Float64(raw)
	case t.Signed():
		return float64(int64(raw) << (64 - l.bits) >> (64 - l.bits))
	}
	return float64(raw)
}

// isFinite reports whether all of a register's elements are.
func isFinite(t alu.Type, raw uint64) bool {
	return finite(value(t, raw, 0)) && (layoutOf(t).count == 1 || finite(value(t, raw, 1)))
}

// combined returns the origin of what a reduction makes of a word in memory, or nil.
func combined(c *alu.Combiner, what string, old, operand uint64) *origin {
	now := c.Apply(old, operand, 0)
	for n := range layoutOf(c.Type).count {
		if result, in := value(c.Type, now, n), [...]float64{value(c.Type, old, n), value(c.Type, operand, n)}; isNew(result, in[:]) {
			return &origin{
				how: what + "." + c.Type.String() + " of %s", operands: slices.Clone(in[:]), result: result, wide: c.Type == alu.F64, fromInfinity: !allFinite(in[:]),
			}
		}
	}
	return nil
}

// Combined judges the atomics of some lanes of a warp, by what they found in memory.
func (t *Tracker) Combined(o *ir.Op, warp int, lanes uint32, olds, operands *[warpSize]uint64) {
	if t == nil {
		return
	}
	c := &o.Inst.(*ir.Atomic).Global
	for ; lanes != 0 && c.Type.Float(); lanes &= lanes - 1 {
		if x := combined(c, "an atomic add", olds[lowest(lanes)], operands[lowest(lanes)]); x != nil {
			x.op, x.at = o, t.threads.Locate(o, warp*warpSize+lowest(lanes))
			t.report(x, nil)
		}
	}
}

// Reduction returns a bulk copy's combiner, which may be nil, made to judge its results whenever it runs.
func (t *Tracker) Reduction(o *ir.Op, lane int, c *alu.Combiner) *alu.Combiner {
	if t == nil || c == nil || !c.Type.Float() {
		return c
	}
	judged, at := *c, t.threads.Locate(o, lane)
	judged.Apply = func(old, operand, _ uint64) uint64 {
		if x := combined(c, "a bulk add", old, operand); x != nil {
			x.op, x.at = o, at
			t.launch.report(x, nil)
		}
		return c.Apply(old, operand, 0)
	}
	return &judged
}

// Sums returns what judges the matrix product of a warp or a warpgroup that begins at a lane, or nil.
func (t *Tracker) Sums(o *ir.Op, first int) matrix.Judge {
	if t == nil {
		return nil
	}
	// A wgmma runs later, when other threads may be the running ones.
	at, extent := t.threads.Locate(o, first), t.launch.Threads
	return func(s matrix.Sum) {
		if !isNew(s.Result, s.Inputs) {
			return
		}
		x := &origin{op: o, at: at, operands: s.Greatest[:], result: s.Result, fromInfinity: !allFinite(s.Inputs)}
		x.how = fmt.Sprintf("the matrix product of %s at row %d, column %d, whose accumulator and greatest factors are %%s,", s.Type, s.Row, s.Column)
		x.at.Thread = effect.Nth(extent, first+s.Lane)
		t.launch.report(x, nil)
	}
}
