// Package matrix gives the meaning of PTX's warp-wide matrix instructions: wmma, mma, ldmatrix,
// stmatrix and movmatrix.
//
// PTX leaves open the order and the rounding of the sum in a product of narrow floats. Here they are
// those of the device's generation: see [core]. The layout of wmma's fragments is left open too. Here
// it is the one that ptxas uses for sm_80.
package matrix

import (
	"fmt"
	"strings"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/alu"
)

// Lanes is the number of threads in a warp. All of them take part in every instruction here.
const Lanes = 32

// Reg is one register across a warp, each lane's value zero-extended.
type Reg = [Lanes]uint64

// Role is what an instruction does with an operand.
type Role uint8

// The roles of operands.
const (
	// Dst is a fragment that is written.
	Dst Role = iota
	// Src is a fragment, a register or a constant that is read.
	Src
	// Address is a memory operand, "[p+8]", given as one Reg with each lane's address.
	Address
	// Stride is the last operand of wmma.load and wmma.store. It is read, and may be left out.
	Stride
)

// Operand describes one operand of an instruction.
type Operand struct {
	Role Role
	// Regs is the number of registers between its braces. A single one may have no braces.
	Regs int
	// Type is the type of each register.
	Type alu.Type
}

// Memory is the state space that an instruction names. Its errors are returned unchanged.
type Memory interface {
	// Read fills p from addr on behalf of a lane. It faults unless addr is a multiple of align.
	Read(lane int, addr uint64, align int, p []byte) error
	// Write stores p at addr, in the same way.
	Write(lane int, addr uint64, align int, p []byte) error
}

// Op is a decoded instruction. It is safe for concurrent use.
type Op struct {
	// Operands describes the operands in source order.
	Operands []Operand
	// Space is the state space of the address: "global", "shared", or "" for a generic one.
	Space string

	run     func(args [][]Reg, mem Memory, capability int) error
	product *product // nil unless it is one
}

// Lookup decodes an instruction, given as for alu.Lookup: ("wmma", ["load", "a", "sync", ...]).
// Its errors match alu.ErrUnknown, alu.ErrInvalid or alu.ErrNotImplemented.
func Lookup(opcode string, modifiers []string) (*Op, error) {
	var decode func(*spelling) *Op
	switch opcode {
	case "wmma":
		decode = decodeWMMA
	case "mma":
		decode = decodeMMA
	case "ldmatrix":
		decode = decodeLdmatrix
	case "stmatrix":
		decode = decodeStmatrix
	case "movmatrix":
		decode = decodeMovmatrix
	default:
		return nil, alu.ErrUnknown
	}
	if len(modifiers) > maxModifiers {
		return nil, fmt.Errorf("%s: %w", opcode, &alu.Refusal{Kind: alu.ErrInvalid, Reason: fmt.Sprintf("more than %d modifiers", maxModifiers)})
	}
	s := newSpelling(modifiers)
	op := decode(s)
	if err := s.finish(); err != nil {
		return nil, fmt.Errorf("%s: %w", strings.Join(append([]string{opcode}, modifiers...), "."), err)
	}
	return op, nil
}

// Run executes the instruction for one warp. It takes the registers of each operand, as
// op.Operands describes them, and overwrites those of Dst, which may be the same as a source's.
// The memory may be nil if there is no Address. The capability is the device's, such as 90. Besides
// the memory's errors, it returns one for
// operands that PTX forbids, such as a wmma address that differs between lanes.
func (op *Op) Run(args [][]Reg, mem Memory, capability int) error {
	want := op.Operands
	if last := len(want) - 1; len(args) == last && want[last].Role == Stride {
		want = want[:last]
	}
	if len(args) != len(want) {
		return fmt.Errorf("%w: %d operands are required, not %d", alu.ErrInvalid, len(want), len(args))
	}
	for i, o := range want {
		if len(args[i]) != o.Regs {
			return fmt.Errorf("%w: operand %d must have %d registers, not %d", alu.ErrInvalid, i+1, o.Regs, len(args[i]))
		}
	}
	return op.run(args, mem, capability)
}
