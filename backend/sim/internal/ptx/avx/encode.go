package avx

import (
	le "encoding/binary"
	"math/bits"
)

// The general registers. Go's own, R14 and BP among them, are left alone.
const (
	rax, rcx, rdx = 0, 1, 2
	rLane, rFrame = 6, 7
	rGroup, rPool = 8, 9  // the lane over 8, and the constants
	rX, rY        = 11, 3 // the column and the row of the first lane
	rMask         = 10
	none          = -1
)

// operand is a register, or else base + index*scale + offset.
type operand struct {
	memory      bool
	base, index int8
	scale       uint8
	offset      int32
}

func register(r int8) operand            { return operand{base: r, index: none} }
func at(base int8, offset int32) operand { return operand{true, base, none, 1, offset} }
func argAt(a Arg) operand                { return at(rFrame, 8*int32(a)) }

func indexed(base, index int8, scale uint8, offset int32) operand {
	return operand{true, base, index, scale, offset}
}

func (o operand) plus(n int) operand {
	o.offset += int32(n)
	return o
}

// extension returns the bits R, X and B of a prefix.
func (o operand) extension(reg int8) byte { return byte(reg>>3<<2 | max(o.index, 0)>>3<<1 | o.base>>3) }

type assembler struct{ code []byte }

func (a *assembler) bytes(b ...byte) { a.code = append(a.code, b...) }
func (a *assembler) word(x int32)    { a.code = le.LittleEndian.AppendUint32(a.code, uint32(x)) }

func (a *assembler) modRM(reg int8, o operand) {
	first, small := byte(reg&7<<3), o.offset == int32(int8(o.offset))
	switch {
	case !o.memory:
		a.bytes(0xc0 | first | byte(o.base&7))
		return
	case small:
		first |= 0x40
	default:
		first |= 0x80
	}
	if o.index == none { // no base is RSP or R12
		a.bytes(first | byte(o.base&7))
	} else {
		a.bytes(first|4, byte(bits.TrailingZeros8(o.scale)<<6)|byte(o.index&7<<3|o.base&7))
	}
	if small {
		a.bytes(byte(o.offset))
	} else {
		a.word(o.offset)
	}
}

// vex emits an instruction. Its second register is 0 if it has none.
func (a *assembler) vex(op Op, reg, second int8, o operand, imm int32) {
	last, ext := byte(^second&15)<<3|op.prefix, o.extension(reg)
	if op.flags&short == 0 {
		last |= 4
	}
	switch {
	case op.flags&setsW != 0:
		a.bytes(0xc4, ^ext<<5|op.table, 0x80|last, op.code)
	case ext&3 == 0 && op.table == t0F:
		a.bytes(0xc5, ^ext>>2<<7|last, op.code)
	default:
		a.bytes(0xc4, ^ext<<5|op.table, last, op.code)
	}
	if a.modRM(reg, o); op.flags&hasImmediate != 0 || op.form == selectForm {
		a.bytes(byte(imm))
	}
}

// scalar is an instruction on general registers: whether it has 64 bits, and its opcode.
type scalar struct {
	w    byte
	code string
}

var (
	mov32, mov64, movByte = scalar{0, "\x8b"}, scalar{8, "\x8b"}, scalar{0, "\x0f\xb6"}
	put64, putByte        = scalar{8, "\x89"}, scalar{0, "\x88"}
	add64, mul64, cmp64   = scalar{8, "\x03"}, scalar{8, "\x0f\xaf"}, scalar{8, "\x3b"}
	prefetch              = scalar{0, "\x0f\x18"}
	lea                   = scalar{8, "\x8d"}
	test32, xor32         = scalar{0, "\x85"}, scalar{0, "\x33"}
)

func (a *assembler) scalar(op scalar, reg int8, o operand) {
	if rex := op.w | o.extension(reg); rex != 0 {
		a.bytes(0x40 | rex)
	}
	a.code = append(a.code, op.code...)
	a.modRM(reg, o)
}

// opXor is an operation with an immediate.
const opXor = 6

func (a *assembler) immediate(operation, reg int8, x int32) {
	a.scalar(scalar{0, "\x81"}, operation, register(reg))
	a.word(x)
}

func (a *assembler) multiply(reg int8, o operand, by int) {
	a.scalar(scalar{8, "\x69"}, reg, o)
	a.word(int32(by))
}

func (a *assembler) shiftRight(reg int8, n byte) {
	a.scalar(scalar{0, "\xc1"}, 5, register(reg))
	a.bytes(n)
}

// The jumps.
const always, ifBelow, ifZero, ifNotZero = "\xe9", "\x0f\x82", "\x0f\x84", "\x0f\x85"

// jump returns a place for land.
func (a *assembler) jump(when string) int {
	a.code = append(a.code, when...)
	a.word(0)
	return len(a.code)
}

func (a *assembler) land(jump, target int) {
	le.LittleEndian.PutUint32(a.code[jump-4:], uint32(target-jump))
}
