//go:build unix

package avx

import (
	"unsafe"

	"golang.org/x/sys/cpu"
	"golang.org/x/sys/unix"
)

// Supported says whether this machine can run the code.
var Supported = cpu.X86.HasAVX2 && cpu.X86.HasFMA

// mapCode returns a copy in memory that is never writable and executable at once, or nil.
func mapCode(image []byte) []byte {
	memory, err := unix.Mmap(-1, 0, len(image), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return nil
	}
	if copy(memory, image); unix.Mprotect(memory, unix.PROT_READ|unix.PROT_EXEC) != nil {
		unmapCode(memory)
		return nil
	}
	return memory
}

func unmapCode(memory []byte) { _ = unix.Munmap(memory) }

//go:noescape
func call(entry unsafe.Pointer, frame *uint64)
