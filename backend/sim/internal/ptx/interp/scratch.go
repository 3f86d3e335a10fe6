package interp

import (
	"unsafe"

	"github.com/cutwin/cutwin/backend/sim/internal/ptx/collective"
	"github.com/cutwin/cutwin/backend/sim/internal/ptx/imaging"
)

// scattering is a worker's scratch space for that.
type scattering struct {
	pointers []unsafe.Pointer // by lane
	regions  []*region        // those that have offsets for the Recorder
}

// warpCopy is an access in which some lanes of one warp each move a row of bytes. It lets
// the instructions that go lane by lane tell the MemorySink of the whole warp at once.
type warpCopy struct {
	access
	lanes [1]uint32
	addrs warpValues
	bytes int    // of each row
	data  []byte // the rows to write, by lane
}

// wiring is kept for as long as a shuffle's operands stay the same.
type wiring struct {
	collective.Wiring
	key uint32 // of the uniform operands that it was made for, or 0
}

// imageVisit is the operands of an image instruction.
type imageVisit struct {
	imaging.Warp
	sources [imaging.MaxSources + 1]warpValues
}
