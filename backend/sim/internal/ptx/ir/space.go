package ir

import "github.com/cutwin/cutwin/backend/sim/internal/ptx/syntax"

// MaxAccess is the size of the widest access, and so the strictest alignment.
const MaxAccess = 16

const warpSize = 32

// Device is the last of the spaces that are, or may be, device memory.
const Device = syntax.Shared - 1

// Generic addresses below 1<<WindowShift are device addresses, of .global and
// .const alike. Each other space has a window above them.
const (
	WindowShift     = 48
	sharedWindow    = 1 << WindowShift
	localWindow     = 2 << WindowShift
	paramWindow     = 3 << WindowShift
	functionWindow  = 4 << WindowShift
	WorkspaceWindow = 5 << WindowShift // the barrier of a cooperative grid

	functionSpacing = 16
	// RankShift places a block's rank in its cluster within a shared address.
	RankShift = 24
	rankBits  = 0xff << RankShift
)

func windowOf(space syntax.Space) uint64 {
	switch space {
	case syntax.Shared:
		return sharedWindow
	case syntax.Local:
		return localWindow
	case syntax.Param:
		return paramWindow
	}
	return 0
}

// SpaceOf splits a generic address.
func SpaceOf(addr uint64) (syntax.Space, uint64) {
	switch window := addr >> 32 << 32; window {
	case sharedWindow:
		return syntax.Shared, addr - window
	case localWindow:
		return syntax.Local, addr - window
	case paramWindow:
		return syntax.Param, addr - window
	}
	return syntax.Global, addr
}

const (
	// ReservedShared is the start of a block's shared memory, which belongs to NVIDIA's libraries.
	ReservedShared = 1024
	// CallOverhead is the stack that a call takes besides its variables.
	CallOverhead = 16
)
