package scalar

import "github.com/cutwin/cutwin/backend/sim/internal/ptx/ir"

// Packing is how a transfer's registers relate to the memory of a dense access.
type Packing uint8

// The packings.
const (
	Unpackable Packing = iota
	AsIs               // its one register has the layout of memory
	InFields           // each register is an element, or a 32-bit lane with a narrower element
	Widening           // it loads one element of up to 32 bits into a register of 64
)

// PackingOf returns that of a load or a store, given the widths of its registers.
func PackingOf(e Element, widths []uint8, write bool) Packing {
	if len(widths) == 1 && widths[0] == 64 && e.Size < 8 && !write {
		return Widening
	}
	for _, width := range widths {
		if ir.LaneBytes[ir.ClassOf(int(width))] != max(int(e.Size), 4) || !write && e.Signed && e.Size < 4 && width != 32 {
			return Unpackable
		}
	}
	switch {
	case len(widths) == 1 && e.Size >= 4:
		return AsIs
	case len(widths) > 4:
		return Unpackable
	}
	return InFields
}
