package abi

// Reference is a CUtexref or a CUsurfref.
type Reference uintptr

// OverrideFormat makes a texture reference take its array's format.
const OverrideFormat = 1 // CU_TRSA_OVERRIDE_FORMAT

// DeviceProperties is a CUdevprop.
type DeviceProperties struct {
	MaxThreads    int32    `c:"maxThreadsPerBlock"`
	MaxBlock      [3]int32 `c:"maxThreadsDim"`
	MaxGrid       [3]int32 `c:"maxGridSize"`
	SharedBytes   int32    `c:"sharedMemPerBlock"`
	ConstantBytes int32    `c:"totalConstantMemory"`
	WarpSize      int32    `c:"SIMDWidth"`
	MaxPitch      int32    `c:"memPitch"`
	Registers     int32    `c:"regsPerBlock"`
	ClockRate     int32    `c:"clockRate"`
	TextureAlign  int32    `c:"textureAlign"`
}
