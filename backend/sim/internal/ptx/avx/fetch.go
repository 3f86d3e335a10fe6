package avx

// pair loads two pieces of 16 bytes.
func (e *emitter) pair(d int8, low, high operand) {
	e.vex(moveIn128, d, 0, low, 0)
	e.vex(Insert128, d, d, high, 1)
}

// fetch leaves eight records in the frame. Those of 8 bytes lie as in LoadHalf, and those of 16 as lanes 0 and 4, 1 and 5, and so on.
func (e *emitter) fetch(v Value, x *node) {
	f := &e.fetches[x.imm]
	out := e.slot(max(f.Size/4, 1))
	if e.home[v] = out; f.Pattern >= InRow {
		e.scalar(mov64, rcx, argAt(f.Memory))
		for i, places := range [...]Arg{Xs, Ys} {
			e.scalar(mov64, rax, argAt(places))
			e.scalar(mov32, rax, indexed(rax, rLane, 4, 0))
			e.scalar(mul64, rax, argAt(f.Memory+Arg(i+1)))
			e.scalar(add64, rcx, register(rax))
		}
		e.inRow(out, at(rcx, f.Skip), f)
		return
	}
	offsets := e.inRegister(x.a, x)
	if !e.home[x.a].memory {
		e.home[x.a] = e.slot(1)
		e.vex(moveOut, offsets, 0, e.home[x.a], 0)
	}
	e.scalar(mov64, rcx, argAt(f.Memory))
	lane := func(i int) operand { return e.address(f, e.home[x.a].plus(4*i)) }

	// Offsets that no rule foresaw often follow each other, or are all the same.
	e.vex(splats[4], scratch, 0, register(offsets), 0)
	e.vex(Sub, scratch, offsets, register(scratch), 0)
	e.vex(Equal, scratch2, scratch, e.anywhere(x.b), 0)
	e.vex(signs, rax, 0, register(scratch2), 0)
	e.immediate(opCmp, rax, 0xff)
	apart := []int{e.jump(ifNotZero)}
	if f.Pattern == Paged {
		e.scalar(mov32, rax, e.home[x.a])
		e.immediate(opAnd, rax, 1<<PageShift-1)
		e.immediate(opCmp, rax, int32(1<<PageShift-Lanes*f.Size))
		apart = append(apart, e.jump(ifAbove))
	}
	e.inRow(out, lane(0), f)
	done := []int{e.jump(always)}
	for _, jump := range apart {
		e.land(jump, len(e.code))
	}
	e.vex(testBits, scratch, 0, register(scratch), 0)
	differ := e.jump(ifNotZero)
	e.inRow(out, lane(0), &Fetch{Pattern: Repeated, Size: f.Size})
	done = append(done, e.jump(always))
	e.land(differ, len(e.code))
	e.gather(out, lane, f.Size)
	for _, jump := range done {
		e.land(jump, len(e.code))
	}
}

var testBits = unary(p66, t38, 0x17, 0)

// address returns where the record at an offset is, until the next call.
func (e *emitter) address(f *Fetch, offset operand) operand {
	e.scalar(mov32, rax, offset)
	if f.Pattern != Paged {
		return indexed(rcx, rax, 1, f.Skip)
	}
	e.scalar(mov32, rdx, register(rax))
	e.shiftRight(rdx, PageShift)
	e.scalar(mov64, rdx, indexed(rcx, rdx, 8, 0))
	return indexed(rdx, rax, 1, 0)
}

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
		e.vex(moveOut, scratch, 0, out.plus(i*vectorBytes), 0)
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
		e.vex(moveOut, scratch, 0, out.plus(i*vectorBytes), 0)
	}
}
