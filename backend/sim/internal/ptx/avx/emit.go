package avx

import (
	le "encoding/binary"
	"slices"
)

const (
	vectorBytes = 32
	// The last two vector registers are scratch space.
	registers, scratch, scratch2 = 14, 14, 15
)

// emitter assigns registers as it goes. When it has none, it spills the value whose next use is furthest.
type emitter struct {
	assembler
	*Graph
	uses    [][]Value // by value, the nodes that have yet to read it
	in      []int8    // by value, its register plus 1
	home    []operand // by value, where it is in memory, if it is
	holds   [registers]Value
	spare   []operand
	frame   int32 // its bytes so far
	pinned  []Arg // the pointers that are in the registers of pins
	pointed Arg   // the Memory of the row that rcx points to
	failure int   // a jump, or 0
}

// assemble returns the constants followed by the code, where that starts, and the bytes of its frame.
func (g *Graph) assemble() (image []byte, entry, frame int) {
	if g.required[1] != 0 || g.required[0] != 0 {
		g.add(node{kind: require, a: g.both(g.required[0], g.required[1])})
	}
	n := len(g.nodes)
	e := &emitter{Graph: g, uses: make([][]Value, n), in: make([]int8, n), home: make([]operand, n)}
	e.frame = (8*int32(g.args) + vectorBytes - 1) &^ (vectorBytes - 1)
	var before, inside []Value
	for v := Value(n - 1); v > 0; v-- {
		x := &g.nodes[v]
		switch {
		case len(e.uses[v]) == 0 && (x.kind < store || x.kind == fetch):
			continue
		case x.kind == constant:
			e.home[v] = at(rPool, x.imm*vectorBytes)
		case g.invariant[v]:
			before = append(before, v)
		default:
			inside = append(inside, v)
		}
		for _, source := range [...]Value{x.a, x.b, x.c} {
			e.uses[source] = append(e.uses[source], v)
		}
	}
	for _, c := range g.constants {
		for _, word := range c {
			e.code = le.LittleEndian.AppendUint32(e.code, word)
		}
	}
	entry = len(e.code)
	e.bytes(0x4c, 0x8d, 0x0d) // LEA from RIP to rPool
	e.word(int32(-len(e.code) - 4))
	for _, v := range slices.Backward(before) {
		e.emit(v)
	}
	for r := range int8(registers) {
		e.evict(r)
	}
	e.loop(inside)
	return e.code, entry, int(e.frame)
}

func (e *emitter) loop(body []Value) {
	e.scalar(mov64, rLane, argAt(First))
	e.scalar(mov32, rGroup, register(rLane))
	e.shiftRight(rGroup, 3)
	steps := slices.ContainsFunc(e.fetches, func(f Fetch) bool { return f.Pattern != Gathered })
	e.pin(body, steps)
	top := len(e.code)
	e.scalar(movByte, rMask, indexed(e.pointer(Active), rGroup, 1, 0))
	e.scalar(test32, rMask, register(rMask))
	skip := e.jump(ifZero)
	for i, r := range [...]int8{rX, rY} {
		if steps {
			e.scalar(mov32, r, indexed(e.pointer(Xs+Arg(i)), rLane, 4, 0))
		}
	}
	for _, v := range slices.Backward(body) {
		e.emit(v)
	}
	e.land(skip, len(e.code))
	e.scalar(lea, rLane, at(rLane, Lanes))
	e.scalar(lea, rGroup, at(rGroup, 1))
	e.scalar(cmp64, rLane, argAt(End))
	e.land(e.jump(ifBelow), top)
	e.scalar(xor32, rMask, register(rMask))
	if e.failure != 0 {
		e.land(e.failure, len(e.code))
	}
	e.scalar(put64, rMask, argAt(failed))
	e.bytes(0xc5, 0xf8, 0x77, 0xc3) // VZEROUPPER, RET
}

// pins are the general registers that the loop has no other use for. The last two have one if it steps.
var pins = [...]int8{12, 13, 15, rX, rY}

// pin loads them with the first pointers that the loop needs.
func (e *emitter) pin(body []Value, steps bool) {
	room := len(pins)
	if e.pinned = []Arg{Active}; steps {
		e.pinned, room = append(e.pinned, Xs, Ys), room-2
	}
	for _, v := range body {
		if x := &e.nodes[v]; x.kind >= load && x.arg != 0 && len(e.pinned) < room && !slices.Contains(e.pinned, x.arg) {
			e.pinned = append(e.pinned, x.arg)
		}
	}
	for i, a := range e.pinned {
		e.scalar(mov64, pins[i], argAt(a))
	}
}

// pointer returns a register that holds an argument.
func (e *emitter) pointer(a Arg) int8 {
	if i := slices.Index(e.pinned, a); i >= 0 {
		return pins[i]
	}
	e.scalar(mov64, rax, argAt(a))
	return rax
}

// slot returns room in the frame for some vectors.
func (e *emitter) slot(n int) operand {
	if last := len(e.spare) - 1; n == 1 && last >= 0 {
		o := e.spare[last]
		e.spare = e.spare[:last]
		return o
	}
	e.frame += int32(n * vectorBytes)
	return at(rFrame, e.frame).plus(-n * vectorBytes)
}

func (e *emitter) evict(r int8) {
	v := e.holds[r]
	if v != 0 && !e.home[v].memory {
		e.home[v] = e.slot(1)
		e.vex(moveOut, r, 0, e.home[v], 0)
	}
	e.holds[r], e.in[v] = 0, 0
}

// take gives v a register that holds no source of a node.
func (e *emitter) take(v Value, of *node) int8 {
	best, furthest := int8(0), Value(-1)
	for r, held := range e.holds {
		if held == 0 {
			best = int8(r)
			break
		}
		if next := e.uses[held]; held != of.a && held != of.b && held != of.c && next[len(next)-1] > furthest {
			best, furthest = int8(r), next[len(next)-1]
		}
	}
	e.evict(best)
	e.holds[best], e.in[v] = v, best+1
	return best
}

func (e *emitter) anywhere(v Value) operand {
	if e.in[v] > 0 {
		return register(e.in[v] - 1)
	}
	return e.home[v]
}

func (e *emitter) inRegister(v Value, of *node) int8 {
	if e.in[v] == 0 {
		e.vex(moveIn, e.take(v, of), 0, e.home[v], 0)
	}
	return e.in[v] - 1
}

// release frees the sources that a node is the last to read. Their slots wait until it is emitted.
func (e *emitter) release(v Value, x *node) (slots []operand) {
	for _, s := range [...]Value{x.a, x.b, x.c} {
		if s == 0 {
			continue
		}
		i := len(e.uses[s]) - 1
		for e.uses[s][i] != v { // the nodes before the loop go out of turn
			i--
		}
		if e.uses[s] = slices.Delete(e.uses[s], i, i+1); len(e.uses[s]) > 0 {
			continue
		}
		if e.in[s] > 0 {
			e.holds[e.in[s]-1], e.in[s] = 0, 0
		}
		if e.home[s].memory && !e.invariant[s] && e.nodes[s].kind != fetch {
			slots = append(slots, e.home[s])
		}
	}
	return slots
}

func (e *emitter) emit(v Value) {
	x := &e.nodes[v]
	if x.kind == instruction {
		e.instruction(v, x)
		return
	}
	var array int8
	if x.kind >= load && x.arg != 0 {
		array = e.pointer(x.arg)
	}
	half := indexed(array, rLane, 8, 16*x.imm)
	switch x.kind {
	case argument:
		e.vex(splats[4], e.take(v, x), 0, argAt(x.arg).plus(4*int(x.imm)), 0)
	case load:
		e.vex(moveIn, e.take(v, x), 0, indexed(array, rLane, 4, 0), 0)
	case loadHalf:
		e.pair(e.take(v, x), half, half.plus(32))
	case loadBits:
		e.vex(splats[1], e.take(v, x), 0, indexed(array, rGroup, 1, 0), 0)
	case store:
		e.vex(moveOut, e.inRegister(x.a, x), 0, indexed(array, rLane, 4, 0), 0)
	case storeHalf:
		r := e.inRegister(x.a, x)
		e.vex(moveOut128, r, 0, half, 0)
		e.vex(extract128, r, 0, half.plus(32), 1)
	case storeBits:
		e.vex(signs, rdx, 0, register(e.inRegister(x.a, x)), 0)
		e.scalar(putByte, rdx, indexed(array, rGroup, 1, 0))
	case require:
		e.vex(signs, rdx, 0, register(e.inRegister(x.a, x)), 0)
		e.immediate(opXor, rdx, 0xff)
		e.scalar(test32, rdx, register(rMask))
		e.failure = e.jump(ifNotZero)
	case fetch:
		e.fetch(v, x)
	case fetched:
		if all := e.home[x.a]; all.memory {
			e.home[v] = all.plus(int(x.imm) * vectorBytes)
		} else {
			e.vex(moveIn, e.take(v, x), 0, register(scratch), 0)
		}
	default:
	}
	e.spare = append(e.spare, e.release(v, x)...)
}

func (e *emitter) instruction(v Value, x *node) {
	var a, c int8
	if x.op.form != unaryForm {
		a = e.inRegister(x.a, x)
	}
	if x.op.form == selectForm {
		c = e.inRegister(x.c, x)
	}
	var d int8
	// A fused result starts as its third source, so it needs a register of its own unless that ends here.
	early := x.op.form == fusedForm && (e.in[x.c] == 0 || len(e.uses[x.c]) > 1)
	if early {
		d = e.take(v, x)
		e.vex(moveIn, d, 0, e.anywhere(x.c), 0)
	}
	first, second, third := e.anywhere(x.a), e.anywhere(x.b), e.anywhere(x.c)
	slots := e.release(v, x)
	switch {
	case early:
	case x.op.form == fusedForm:
		d = third.base
		e.holds[d], e.in[v] = v, d+1
	default:
		d = e.take(v, x)
	}
	switch x.op.form {
	case unaryForm:
		e.vex(x.op, d, 0, first, x.imm)
	case shiftForm:
		e.vex(x.op, int8(x.op.digit), d, first, x.imm)
	case reversedForm:
		e.vex(x.op, a, 0, register(d), x.imm)
	case selectForm:
		e.vex(x.op, d, a, second, int32(c)<<4)
	default:
		e.vex(x.op, d, a, second, x.imm)
	}
	e.spare = append(e.spare, slots...)
}
