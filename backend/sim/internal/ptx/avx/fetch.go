package avx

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
	out := e.home[v]
	if f.Pattern >= InRow {
		e.point(f)
		e.inRow(out, at(rcx, f.Skip), f)
		return
	}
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
	e.vex(splats[4], scratch, 0, register(offsets), 0)
	var done []int
	var spread int
	if e.pointed = 0; f.Pattern == Paged {
		e.vex(Xor, scratch2, offsets, register(scratch), 0)
		e.vex(testBits, scratch2, 0, e.anywhere(x.c), 0)
		spread = e.jump(ifNotZero)
		e.scalar(mov32, rax, e.home[x.a])
		e.shiftRight(rax, PageShift)
		e.scalar(mov64, rcx, indexed(rcx, rax, 8, 0))
	}

	// Offsets that no rule foresaw often follow each other, or are all the same.
	e.vex(Sub, scratch, offsets, register(scratch), 0)
	e.vex(Xor, scratch2, scratch, e.anywhere(x.b), 0)
	for i, pattern := range [...]Pattern{InRow, Repeated} {
		e.vex(testBits, scratch2-int8(i), 0, register(scratch2-int8(i)), 0)
		other := e.jump(ifNotZero)
		first := lane(0)
		if e.inRow(out, first, &Fetch{Pattern: pattern, Size: f.Size}); f.Ahead && pattern == InRow {
			e.scalar(prefetch, 1, first.plus(32*f.Size))
		}
		done = append(done, e.jump(always))
		e.land(other, len(e.code))
	}
	if e.gather(out, lane, f.Size); f.Pattern == Paged {
		done = append(done, e.jump(always))
		e.land(spread, len(e.code))
		e.gather(out, func(i int) operand {
			lane(i)
			e.scalar(mov32, rdx, register(rax))
			e.shiftRight(rdx, PageShift)
			e.scalar(mov64, rdx, indexed(rcx, rdx, 8, 0))
			return indexed(rdx, rax, 1, 0)
		}, f.Size)
	}
	for _, jump := range done {
		e.land(jump, len(e.code))
	}
}

// point makes rcx the first lane's record in a row.
func (e *emitter) point(f *Fetch) {
	if e.pointed == f.Memory {
		return
	}
	e.pointed = f.Memory
	e.scalar(mov64, rcx, argAt(f.Memory+1))
	e.scalar(mul64, rcx, register(rY))
	if e.scalar(add64, rcx, argAt(f.Memory)); f.Pattern != InRow {
		return
	}
	for left := f.Size; left > 0; left -= 8 {
		e.scalar(lea, rcx, indexed(rcx, rX, uint8(min(left, 8)), 0))
	}
	for line := 0; f.Ahead && line < Lanes*f.Size; line += 64 {
		e.scalar(mov64, rax, argAt(f.Memory+2))
		e.scalar(prefetch, 1, indexed(rcx, rax, 1, int32(line)))
	}
}

var testBits = unary(p66, t38, 0x17, 0)

func (e *emitter) inRow(out, first operand, f *Fetch) {
	for i := range max(f.Size/4, 1) {
		switch {
		case f.Pattern == Repeated:
			e.vex(splats[f.Size], scratch, 0, first, 0)
		case f.Size <= 4:
			e.vex([...]Op{1: unpack8, 2: Unpack16, 4: moveIn}[f.Size], scratch, 0, first, 0)
		default:
			e.pair(scratch, first.plus(16*i), first.plus(16*i+4*f.Size))
		}
		e.keep(out, i)
	}
}

// gather loads lane by lane, which is as quick as VPGATHERDD at its best, and far quicker than at its worst.
func (e *emitter) gather(out operand, lane func(int) operand, size int) {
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
