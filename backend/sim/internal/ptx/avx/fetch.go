package avx

// Pattern is how the lanes of a Fetch find their memory.
type Pattern uint8

// The patterns.
const (
	// Gathered adds each lane's offset to the pointer in Memory.
	Gathered Pattern = iota
	// Stepped adds Step times each lane's column, and the argument Pitch times its row. Each eight lanes must be in one row.
	Stepped
	// Strided is that with the argument Stride in place of Step.
	Strided
)

// The arguments that follow Memory, unless it is Gathered.
const (
	Pitch Arg = iota + 1
	Stride
	Onward // how far on to prefetch
)

// Fetch is a load of a record for each lane, whether or not it is active. It checks nothing.
type Fetch struct {
	Pattern Pattern
	Size    int // 1, 2, 4, 8 or 16
	Step    int
	Memory  Arg
	Offsets Value
	Skip    int32 // added to each address
	Ahead   bool  // it is worth prefetching for
}

// Fetch returns the words of each lane's record. One of under four bytes is zero-extended.
func (g *Graph) Fetch(f Fetch) (words [4]Value) {
	n, step := node{kind: fetch, a: f.Offsets, imm: int32(len(g.fetches))}, uint32(f.Size)
	if g.fetches = append(g.fetches, f); f.Pattern == Gathered {
		n.b = g.Vector([Lanes]uint32{0, step, 2 * step, 3 * step, 4 * step, 5 * step, 6 * step, 7 * step})
	}
	all := g.add(n)
	part := func(i int32) Value { return g.add(node{kind: fetched, a: all, imm: i}) }
	switch f.Size {
	case 16:
		low, high := [2]Value{g.Do(ZipLow, part(0), part(1)), g.Do(ZipLow, part(2), part(3))}, [2]Value{g.Do(ZipHigh, part(0), part(1)), g.Do(ZipHigh, part(2), part(3))}
		return [4]Value{g.Do(ZipLow64, low[:]...), g.Do(ZipHigh64, low[:]...), g.Do(ZipLow64, high[:]...), g.Do(ZipHigh64, high[:]...)}
	case 8:
		words[0], words[1] = g.Split([2]Value{part(0), part(1)})
	default:
		words[0] = g.Do(And, part(0), g.Word(1<<(8*f.Size)-1))
	}
	return words
}

// pair loads two pieces of 16 bytes.
func (e *emitter) pair(d int8, low, high operand) {
	e.vex(moveIn128, d, 0, low, 0)
	e.vex(Insert128, d, d, high, 1)
}

// fetch leaves eight records in the scratch register, or if they do not fit in the frame. Those of 8 bytes lie
// as in LoadHalf, and those of 16 as lanes 0 and 4, 1 and 5, and so on.
func (e *emitter) fetch(v Value, x *node) {
	f := &e.fetches[x.imm]
	if f.Size > 4 {
		e.home[v] = e.slot(f.Size / 4)
	}
	switch out, first := e.home[v], at(rcx, f.Skip); f.Pattern {
	case Stepped:
		e.point(f)
		e.stepped(out, first, f.Size, f.Step)
	case Strided:
		e.point(f)
		e.scalar(mov64, rdx, argAt(f.Memory+Stride))
		e.gather(out, f.Size, func(i int) operand {
			if i == 0 {
				return first
			} else if i&(i-1) == 0 {
				return indexed(rcx, rdx, uint8(i), f.Skip)
			}
			e.multiply(rax, register(rdx), i)
			return indexed(rcx, rax, 1, f.Skip)
		})
	case Gathered:
		e.gathered(out, x, f)
	}
}

func (e *emitter) gathered(out operand, x *node, f *Fetch) {
	offsets := e.inRegister(x.a, x)
	if !e.home[x.a].memory {
		e.home[x.a] = e.slot(1)
		e.vex(moveOut, offsets, 0, e.home[x.a], 0)
	}
	lane := func(i int) operand {
		e.scalar(mov32, rax, e.home[x.a].plus(4*i))
		return indexed(rcx, rax, 1, f.Skip)
	}
	e.scalar(mov64, rcx, argAt(f.Memory))
	e.pointed = 0

	// Offsets that no rule foresaw often follow each other, or are all the same.
	e.vex(splats[4], scratch, 0, register(offsets), 0)
	e.vex(Sub, scratch, offsets, register(scratch), 0)
	e.vex(Xor, scratch2, scratch, e.anywhere(x.b), 0)
	var done [2]int
	for i, step := range [...]int{f.Size, 0} {
		e.vex(testBits, scratch2-int8(i), 0, register(scratch2-int8(i)), 0)
		other := e.jump(ifNotZero)
		first := lane(0)
		if e.stepped(out, first, f.Size, step); f.Ahead && step != 0 {
			e.scalar(prefetch, 1, first.plus(32*f.Size))
		}
		done[i] = e.jump(always)
		e.land(other, len(e.code))
	}
	e.gather(out, f.Size, lane)
	for _, jump := range done {
		e.land(jump, len(e.code))
	}
}

// point makes rcx the first lane's address.
func (e *emitter) point(f *Fetch) {
	if e.pointed == f.Memory {
		return
	}
	e.pointed = f.Memory
	e.scalar(mov64, rcx, argAt(f.Memory+Pitch))
	e.scalar(mul64, rcx, register(rY))
	e.scalar(add64, rcx, argAt(f.Memory))
	switch step := f.Step; {
	case f.Pattern == Strided:
		e.scalar(mov64, rax, argAt(f.Memory+Stride))
		e.scalar(mul64, rax, register(rX))
		e.scalar(add64, rcx, register(rax))
	case step > 0 && step <= 8 && step&(step-1) == 0:
		e.scalar(lea, rcx, indexed(rcx, rX, uint8(step), 0))
	case step != 0:
		e.multiply(rax, register(rX), step)
		e.scalar(add64, rcx, register(rax))
	}
	for line := 0; f.Ahead && f.Step <= 16 && line < Lanes*f.Step; line += 64 {
		e.scalar(mov64, rax, argAt(f.Memory+Onward))
		e.scalar(prefetch, 1, indexed(rcx, rax, 1, int32(line)))
	}
}

var testBits = unary(p66, t38, 0x17, 0)

func (e *emitter) stepped(out, first operand, size, step int) {
	if step != 0 && step != size {
		e.gather(out, size, func(i int) operand { return first.plus(i * step) })
		return
	}
	for i := range max(size/4, 1) {
		switch {
		case step == 0:
			e.vex(splats[size], scratch, 0, first, 0)
		case size <= 4:
			e.vex([...]Op{1: unpack8, 2: Unpack16, 4: moveIn}[size], scratch, 0, first, 0)
		default:
			e.pair(scratch, first.plus(16*i), first.plus(16*i+4*size))
		}
		e.keep(out, i)
	}
}

// gather loads lane by lane, which is as quick as VPGATHERDD at its best, and far quicker than at its worst.
func (e *emitter) gather(out operand, size int, lane func(int) operand) {
	words := max(size/4, 1) // of a record, which is also the number of vectors
	each := Lanes / words
	for i := range words {
		for j := range each {
			from := lane(j/(each/2)*4 + i*each/2 + j%(each/2))
			if j == 0 {
				e.vex(splats[size], scratch, 0, from, 0)
				continue
			}
			e.vex(splats[size], scratch2, 0, from, 0)
			e.vex(Blend, scratch, scratch, register(scratch2), (1<<words-1)<<(j*words))
		}
		e.keep(out, i)
	}
}

func (e *emitter) keep(out operand, i int) {
	if out.memory {
		e.vex(moveOut, scratch, 0, out.plus(i*vectorBytes), 0)
	}
}
