package ir

import (
	"math/bits"
	"slices"
)

// A card has no atomics on bytes and few on halves, so compilers, libraries and programmers use the word
// that holds them. Such an access shows by an address that is rounded down, or by an operand that is
// shifted by a number of whole bytes. With -G those reach the instruction through calls.

// Widening says whether an access may stand for a narrower one. For a call it says so of the arguments.
type Widening uint8

// The degrees of Widening.
const (
	NotWidened      Widening = iota
	WidenedByCaller          // only where the call of its function is widened too
	Widened
)

// clues is what a register may hold, on any path.
type clues uint8

const (
	lowBits     clues = 1 << iota // the offset of a byte in its word
	bitOfByte                     // a number of bytes, in bits
	rounded                       // an address less its low bits
	shifted                       // a value moved to some byte of a word
	roundedThen                   // those two, in a parameter
	shiftedThen
)

func (c clues) passed() clues { return c&(rounded|shifted)<<2 | c&(roundedThen|shiftedThen) }

func (c clues) widening() Widening {
	if c&(rounded|shifted) != 0 {
		return Widened
	}
	return Widening(bit(c.passed() != 0))
}

// wideningSearch spreads clues over some functions.
type wideningSearch struct {
	regs    map[*Function][]clues // by register
	callers map[*Function][]*Function
	work    []*Function
	queued  map[*Function]bool
}

// noteWidened comes before any of the functions is compiled. It has been called for the others that they call.
func (p *Program) noteWidened(functions []*Function) {
	s := wideningSearch{regs: map[*Function][]clues{}, callers: map[*Function][]*Function{}, queued: map[*Function]bool{}}
	for _, fn := range functions {
		if fn.unsupported != nil {
			continue
		}
		s.regs[fn] = make([]clues, len(fn.Classes))
		if p.deferral != nil && !fn.kernel { // a kernel that has not been read may pass it anything
			for _, param := range fn.Blocks[0].Ops[0].Dst {
				s.regs[fn][param] = roundedThen | shiftedThen
			}
		}
		s.queue(fn)
		for _, callee := range fn.callees {
			s.callers[callee] = append(s.callers[callee], fn)
		}
	}
	for ; len(s.work) > 0; s.work = s.work[1:] {
		s.queued[s.work[0]] = false
		s.spread(s.work[0])
	}
	for _, fn := range functions {
		if slices.ContainsFunc(s.regs[fn], func(c clues) bool { return c.passed() != 0 }) {
			fn.markWidened(s.regs[fn])
		}
	}
}

func (s *wideningSearch) queue(fn *Function) {
	if !s.queued[fn] {
		s.queued[fn], s.work = true, append(s.work, fn)
	}
}

func cluesOf(regs []clues, of ...Reg) (c clues) {
	for _, r := range of {
		if r >= 0 {
			c |= regs[r]
		}
	}
	return c
}

func (s *wideningSearch) spread(fn *Function) {
	const mostSweeps = 4 // blocks are seldom written before those that lead to them
	regs, before := s.regs[fn], fn.returns
	for sweep, changed := 0, true; changed && sweep < mostSweeps; sweep++ {
		changed = false
		fn.eachOp(func(o *Op) {
			var c clues
			switch x := o.Inst.(type) {
			case *Arith:
				c = fn.cluesFrom(x, o.Src, regs)
			case *Call:
				c = s.call(x, o, regs)
			case Simple:
				switch x {
				case Move:
					c = cluesOf(regs, o.Src[0])
				case Return:
					fn.returns |= cluesOf(regs, o.Src...) &^ (roundedThen | shiftedThen)
				}
			}
			for _, r := range o.Dst {
				changed, regs[r] = changed || c&^regs[r] != 0, regs[r]|c
			}
		})
	}
	if fn.returns != before {
		for _, caller := range s.callers[fn] {
			s.queue(caller)
		}
	}
}

// call hands the arguments' clues to the callee, and returns those of its results.
func (s *wideningSearch) call(site *Call, o *Op, regs []clues) clues {
	to := site.Callee
	if to == nil {
		return 0
	}
	if s.regs[to] == nil {
		return to.returns
	}
	for i, arg := range site.Args {
		if i < len(to.Params) && arg.Operand > 0 && to.Params[i].Operand > 0 {
			param := &s.regs[to][to.Blocks[0].Ops[0].Dst[to.Params[i].Operand-1]]
			if c := cluesOf(regs, o.Src[arg.Operand-1]).passed(); c&^*param != 0 {
				*param |= c
				s.queue(to)
			}
		}
	}
	return to.returns
}

// immediate returns the value of an operand that is a plain number.
func (fn *Function) immediate(r Reg) (uint64, bool) {
	if r >= 0 {
		return 0, false
	}
	c := fn.Constants[^r]
	return c.Bits & WidthMask(c.Width), c == Constant{Width: c.Width, Bits: c.Bits}
}

func (fn *Function) cluesFrom(a *Arith, src []Reg, regs []clues) clues {
	const address, value = rounded | roundedThen, shifted | shiftedThen
	all, last := cluesOf(regs, src...), cluesOf(regs, src[len(src)-1])
	n, known := fn.immediate(src[len(src)-1])
	when := func(test bool, c clues) clues { return c * clues(bit(test)) }
	switch a.Opcode {
	case "and":
		dropped := ^n & WidthMask(a.Dst.Bits())
		return all&^address | when(known && n < 8, lowBits) | when(known && dropped != 0 && dropped < 8, rounded)
	case "add", "sub", "xor":
		return all&(address|bitOfByte) | when(a.Opcode == "xor", all&value) | when(a.Opcode != "add" && last&lowBits != 0, rounded)
	case "neg":
		return all&value | when(all&lowBits != 0, rounded)
	case "shl", "mul":
		if a.Opcode == "mul" {
			known, n = known && bits.OnesCount64(n) == 1, uint64(bits.TrailingZeros64(n))
		}
		return when(known && n >= 3 && n <= 5, bitOfByte) | when(a.Opcode == "shl" && last&bitOfByte != 0, shifted)
	case "prmt":
		return when(!known, shifted)
	case "bfi":
		return when(len(src) > 2 && cluesOf(regs, src[2])&bitOfByte != 0, shifted)
	case "or", "not", "lop3":
		return all & value
	case "cvt", "selp":
		return all
	}
	return 0
}

// markWidened marks the atomics that can leave a byte as it is, the calls that may lead to them, the strong
// loads from a rounded address, and the loads that begin a loop of compare-and-swap.
func (fn *Function) markWidened(regs []clues) {
	source := make([]Reg, len(regs)) // what each is a copy of
	for r := range source {
		source[r] = Reg(r)
	}
	root := func(r Reg) Reg {
		if r < 0 {
			return r
		}
		return source[r]
	}
	swapped := make(map[Reg]Widening)
	fn.eachOp(func(o *Op) {
		switch x := o.Inst.(type) {
		case *Atomic:
			if x.Compares && x.Size < MaxAccess || x.Bitwise != 0 || x.Adds && !x.Global.Type.Float() {
				o.Widening = (cluesOf(regs, o.Src[0])&(rounded|roundedThen) | cluesOf(regs, o.Src[len(o.Src)-1])&(shifted|shiftedThen)).widening()
			}
			if x.Compares {
				swapped[root(o.Src[0])] = max(swapped[root(o.Src[0])], o.Widening)
			}
		case *Call:
			if o.Widening = cluesOf(regs, o.Src...).widening(); len(o.Src) >= 3 && x.Callee != nil && x.Callee.swaps(3) {
				for _, r := range o.Src {
					swapped[root(r)] = max(swapped[root(r)], o.Widening)
				}
			}
		case Simple:
			if x == Move {
				source[o.Dst[0]] = root(o.Src[0])
			}
		}
	})
	fn.eachOp(func(o *Op) {
		if t, ok := o.Inst.(*Transfer); ok && !t.Write && t.Length == 1 && t.Element.Size > 1 {
			if o.Widening = swapped[root(o.Src[0])]; t.Strong {
				o.Widening = max(o.Widening, (cluesOf(regs, o.Src[0]) & (rounded | roundedThen)).widening())
			}
		}
	})
}

// swaps reports whether a short function, or one up to so many calls below it, has a compare-and-swap.
func (fn *Function) swaps(depth int) bool {
	const mostBlocks, mostOps = 8, 64
	if len(fn.Blocks) > mostBlocks {
		return false
	}
	for _, bb := range fn.Blocks {
		for _, o := range bb.Ops[:min(len(bb.Ops), mostOps)] {
			if a, ok := o.Inst.(*Atomic); ok && a.Compares {
				return true
			}
		}
	}
	return depth > 0 && slices.ContainsFunc(fn.callees, func(callee *Function) bool { return callee.swaps(depth - 1) })
}
