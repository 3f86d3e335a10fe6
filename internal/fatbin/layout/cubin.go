package layout

import (
	"bytes"
	"strings"
)

// CubinCapability returns the compute capability (10*major + minor) that a cubin was compiled for.
// The cubin must have passed [Check].
func CubinCapability(cubin []byte) int {
	const abiVersionAt, flagsAt = 8, 48
	if cubin[abiVersionAt] >= 8 { // as CUDA 13 writes them
		return int(cubin[flagsAt+1])
	}
	return int(cubin[flagsAt])
}

// CarriedPTX returns the PTX that ptxas leaves in a cubin for debuggers: one text for each
// file that was linked. Lines keep their numbers, but .loc and .file are gone.
func CarriedPTX(cubin []byte) (texts [][]byte, err error) {
	err = eachSection(cubin, func(name string) bool { return strings.HasPrefix(name, ".nv_debug_ptx_txt") }, func(lines []byte) {
		texts = append(texts, bytes.ReplaceAll(lines, []byte{0}, []byte{'\n'}))
	})
	return texts, err
}
