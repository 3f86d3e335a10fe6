package everyday

import _ "embed"

//go:embed unseen.ptx
var unseenPTX []byte

// Unseen returns the kernels that were written once the tuning was over.
func Unseen() Set {
	const n, few = 1 << 19, 1 << 15
	return Set{unseenPTX, []Kernel{
	}}
}
